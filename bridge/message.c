/* Cyclone DDS's interface for types that serialize themselves, which ROS 2 uses too. It changes between Cyclone's minor
 * versions, and this is the only file that depends on those changes.
 *
 * A ROS topic has no key, so all its messages belong to one instance, and a key is an empty message. */
#include "message.h"

#include <dds/ddsi/q_protocol.h>
#include <dds/ddsi/q_radmin.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORD = 4 /* a message on the wire is a whole number of these */
};

struct message_type {
    struct ddsi_sertype base;
    size_t room;
};

static size_t padded(size_t size)
{
    return (size + WORD - 1) / WORD * WORD;
}

static size_t smaller(size_t one, size_t other)
{
    return one < other ? one : other;
}

static size_t room_of(const struct ddsi_sertype *type)
{
    return ((const struct message_type *)type)->room;
}

/* What a sender has put past the type's room is never copied. */
static struct message *allocate(const struct ddsi_sertype *type, enum ddsi_serdata_kind kind, size_t sent_size)
{
    const size_t size = smaller(sent_size, room_of(type));
    struct message *message = malloc(sizeof *message + padded(size));
    if (!message)
        return NULL;
    *message = (struct message){.sent_size = sent_size, .size = size};
    memset(message->bytes + size, 0, padded(size) - size);
    ddsi_serdata_init(&message->base, type, kind);
    message->base.hash = type->serdata_basehash;
    return message;
}

/* Cyclone has already put the submessage's numbers in this host's byte order. */
static uint64_t sequence_of(const struct nn_rdata *fragment)
{
    Data_DataFrag_common_t submessage;
    memcpy(&submessage, NN_RMSG_PAYLOADOFF(fragment->rmsg, NN_RDATA_SUBMSG_OFF(fragment)), sizeof submessage);
    return (uint64_t)(uint32_t)submessage.writerSN.high << 32 | submessage.writerSN.low;
}

/* The fragments are in order and leave no gap, but they may overlap. */
static struct ddsi_serdata *from_fragments(const struct ddsi_sertype *type, enum ddsi_serdata_kind kind,
                                           const struct nn_rdata *fragment, size_t size)
{
    struct message *message = allocate(type, kind, size);
    if (!message)
        return NULL;
    message->sequence = sequence_of(fragment);
    size_t done = 0;
    for (; fragment && fragment->min <= done; fragment = fragment->nextfrag) {
        const size_t end = smaller(fragment->maxp1, message->size);
        if (end <= done)
            continue;
        const unsigned char *bytes = NN_RMSG_PAYLOADOFF(fragment->rmsg, NN_RDATA_PAYLOAD_OFF(fragment));
        memcpy(message->bytes + done, bytes + (done - fragment->min), end - done);
        done = end;
    }
    message->size = done;
    return &message->base;
}

static struct ddsi_serdata *from_pieces(const struct ddsi_sertype *type, enum ddsi_serdata_kind kind,
                                        ddsrt_msg_iovlen_t count, const ddsrt_iovec_t *pieces, size_t size)
{
    struct message *message = allocate(type, kind, size);
    if (!message)
        return NULL;
    size_t done = 0;
    for (const ddsrt_iovec_t *piece = pieces; piece < pieces + count; piece++) {
        const size_t length = smaller(piece->iov_len, message->size - done);
        memcpy(message->bytes + done, piece->iov_base, length);
        done += length;
    }
    return &message->base;
}

static struct ddsi_serdata *create_key(const struct ddsi_sertype *type)
{
    static unsigned char header[WORD] = {0, 1}; /* little-endian CDR */
    return from_pieces(type, SDK_KEY, 1, &(ddsrt_iovec_t){header, sizeof header}, sizeof header);
}

static struct ddsi_serdata *from_key_hash(const struct ddsi_sertype *type, const struct ddsi_keyhash *hash)
{
    return create_key(type);
}

/* The bridge has no samples, so Cyclone calls this only for a key. */
static struct ddsi_serdata *from_sample(const struct ddsi_sertype *type, enum ddsi_serdata_kind kind,
                                        const void *sample)
{
    return create_key(type);
}

/* The result can outlast the type. */
static struct ddsi_serdata *to_key(const struct ddsi_serdata *message)
{
    struct ddsi_serdata *key = create_key(message->type);
    if (key)
        key->type = NULL;
    return key;
}

static bool have_same_key(const struct ddsi_serdata *one, const struct ddsi_serdata *other)
{
    return true;
}

static void get_key_hash(const struct ddsi_serdata *message, struct ddsi_keyhash *hash, bool is_md5)
{
    *hash = (struct ddsi_keyhash){0};
}

static uint32_t get_size(const struct ddsi_serdata *message)
{
    return (uint32_t)padded(((const struct message *)message)->size);
}

static void copy_bytes(const struct ddsi_serdata *message, size_t offset, size_t size, void *bytes)
{
    memcpy(bytes, ((const struct message *)message)->bytes + offset, size);
}

static struct ddsi_serdata *lend_bytes(const struct ddsi_serdata *message, size_t offset, size_t size,
                                       ddsrt_iovec_t *loan)
{
    *loan = (ddsrt_iovec_t){((struct message *)message)->bytes + offset, size};
    return ddsi_serdata_ref(message);
}

static void end_loan(struct ddsi_serdata *message, const ddsrt_iovec_t *loan)
{
    ddsi_serdata_unref(message);
}

static void free_message(struct ddsi_serdata *message)
{
    free(message);
}

/* For Cyclone's trace. */
static size_t print_message(const struct ddsi_sertype *type, const struct ddsi_serdata *message, char *text,
                            size_t size)
{
    return (size_t)snprintf(text, size, "%u bytes", get_size(message));
}

static const struct ddsi_serdata_ops message_operations = {
    .eqkey = have_same_key,
    .get_size = get_size,
    .from_ser = from_fragments,
    .from_ser_iov = from_pieces,
    .from_keyhash = from_key_hash,
    .from_sample = from_sample,
    .to_ser = copy_bytes,
    .to_ser_ref = lend_bytes,
    .to_ser_unref = end_loan,
    .to_untyped = to_key,
    .free = free_message,
    .print = print_message,
    .get_keyhash = get_key_hash,
};

static void free_type(struct ddsi_sertype *type)
{
    ddsi_sertype_fini(type);
    free(type);
}

static void free_samples(const struct ddsi_sertype *type, void **samples, size_t count, dds_free_op_t what)
{
}

static bool are_same_type(const struct ddsi_sertype *one, const struct ddsi_sertype *other)
{
    return room_of(one) == room_of(other);
}

static uint32_t hash_type(const struct ddsi_sertype *type)
{
    return (uint32_t)room_of(type);
}

static const struct ddsi_sertype_ops type_operations = {
    .version = ddsi_sertype_v0,
    .free = free_type,
    .free_samples = free_samples,
    .equal = are_same_type,
    .hash = hash_type,
};

dds_entity_t message_create_topic(dds_entity_t participant, const char *name, const char *type_name, size_t most_bytes,
                                  const struct ddsi_sertype **type)
{
    struct message_type *made = calloc(1, sizeof *made);
    if (!made)
        return DDS_RETCODE_OUT_OF_RESOURCES;
    made->room = padded(most_bytes);
    struct ddsi_sertype *kept = &made->base; /* Cyclone swaps it for an equal one that it has already */
    ddsi_sertype_init_flags(kept, type_name, &type_operations, &message_operations, DDSI_SERTYPE_FLAG_TOPICKIND_NO_KEY);
    kept->allowed_data_representation = DDS_DATA_REPRESENTATION_FLAG_XCDR1;
    const dds_entity_t topic = dds_create_topic_sertype(participant, name, &kept, NULL, NULL, NULL);
    if (topic < 0)
        free_type(&made->base);
    else if (type)
        *type = kept;
    return topic;
}

struct message *message_create(const struct ddsi_sertype *type)
{
    return allocate(type, SDK_DATA, room_of(type));
}

bool message_send(struct message *message, size_t size, dds_entity_t writer, int64_t wall_time_ns)
{
    memset(message->bytes + size, 0, padded(size) - size);
    message->size = message->sent_size = size;
    message->base.timestamp.v = wall_time_ns;
    return dds_forwardcdr(writer, &message->base) == DDS_RETCODE_OK;
}

struct message *message_take(dds_entity_t reader, dds_sample_info_t *info)
{
    struct ddsi_serdata *taken;
    while (dds_takecdr(reader, &taken, 1, info, DDS_ANY_STATE) == 1) {
        if (info->valid_data)
            return (struct message *)taken;
        ddsi_serdata_unref(taken); /* it only tells that a writer has gone */
    }
    return NULL;
}

void message_free(struct message *message)
{
    ddsi_serdata_unref(&message->base);
}
