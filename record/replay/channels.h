/* The values that replayed tasks read.
 *
 * A read gives what it gave in the recording, unless a replayed task wrote that value and has now written another in
 * its place. The runtime's own channels are kept in step beside that. They take over once replayed tasks have written
 * a channel more often or less often than they did, and they answer a read that the recording lacks. */
#ifndef RECORD_REPLAY_CHANNELS_H
#define RECORD_REPLAY_CHANNELS_H

#include "data/kinds/channels.h"
#include "record/replay/replay.h"

struct replayed_channel {
    struct replayed_channel *next;
    struct channel_item *item;
    struct tct_type *type; /* its own, or one for its plain bytes */
    bool has_diverged;

    /* The latest writes of replayed tasks: see channels.c. */
    char *history;
    size_t depth;
    uint64_t written;
};

enum tct_status replayed_channels_open(struct replay *replay, struct tct_error *error);
void replayed_channels_close(struct replay *replay);

/* The first is for a port of the runtime's. The second returns NULL if the runtime has no such channel. */
struct replayed_channel *replayed_channel_of(const struct port *port);
struct replayed_channel *replayed_channel_named(const struct replay *replay, const char *name, size_t size);

/* Writes a value that no replayed task wrote, at its time. Not from inside a task. */
void replayed_channel_inject(struct replayed_channel *channel, const struct tct_message *message);

/* A replayed task has written `value` in place of the entry's. It returns a number for the second call, which says
 * that the channel refused that write. */
uint64_t replayed_channel_note_write(struct replayed_channel *channel, const struct entry *entry, const void *value,
                                     bool differs);
void replayed_channel_take_back(struct replayed_channel *channel, uint64_t number);

/* Takes an ENTRY_READ that gave a value. Returns the value for the replay, which lasts until that reader's next entry;
 * or NULL if the recording lacks it. */
const void *replayed_channel_read(struct replayed_channel *channel, struct actor *actor, const struct entry *entry);

#endif
