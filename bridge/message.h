/* Messages as plain CDR bytes, so that Cyclone DDS needs no description of a type, and never parses a message. */
#ifndef BRIDGE_MESSAGE_H
#define BRIDGE_MESSAGE_H

#include <dds/dds.h>
#include <dds/ddsi/ddsi_serdata.h>

struct message {
    struct ddsi_serdata base;
    uint64_t sequence; /* as its writer numbered it, from 1; or 0 if it has not crossed the network */
    size_t sent_size;  /* more than `size` if it was too large to be of the topic's type */
    size_t size;
    _Alignas(8) unsigned char bytes[];
};

/* What a topic's messages are made for. It lasts as long as the topic. */
struct ddsi_sertype;

/* Creates a topic whose messages take at most `most_bytes`. Returns it, or a negative DDS return code. */
dds_entity_t message_create_topic(dds_entity_t participant, const char *name, const char *type_name, size_t most_bytes,
                                  const struct ddsi_sertype **type);

/* A message with room for the topic's `most_bytes`, or NULL. */
struct message *message_create(const struct ddsi_sertype *type);

/* Sends the first `size` bytes, and frees the message. Returns false if the writer refused it. */
bool message_send(struct message *message, size_t size, dds_entity_t writer, int64_t wall_time_ns);

/* Returns the reader's next message, to free with message_free, or NULL. */
struct message *message_take(dds_entity_t reader, dds_sample_info_t *info);
void message_free(struct message *message);

#endif
