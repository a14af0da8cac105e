/* Copying a channel's values to the black box.
 *
 * What this process writes is copied by the writer. A peer cannot write to the box, so its values are copied by the
 * first reader here that gets each in its turn, and the rest by a thread that looks at the peers' feeds every few
 * milliseconds. Of another runtime's channel, the box gets what this one reads and writes. */
#ifndef DATA_CHANNELS_TAP_H
#define DATA_CHANNELS_TAP_H

#include "data/channels/store.h"
#include "record/box/box.h"

enum {
    TAP_RECENT = 32
};

struct tap {
    struct box *box; /* or NULL */
    uint16_t id;
    bool is_recorded;
    size_t size;
    struct replayed_channel *replayed;                 /* what a replay knows of the channel */
    alignas(HAL_CACHE_LINE) _Atomic uint64_t sequence; /* of the latest value */

    /* For peers' feeds. Whoever finds the flag set leaves the value to the sweep, and so nobody waits. */
    atomic_bool is_busy;
    uint64_t next[FEEDS];    /* the position in each peer's feed up to which it has been copied */
    uint64_t writers[FEEDS]; /* see feed_resume */

    /* For another runtime's channel: the latest values that went to the box, by their times and who had them. */
    _Atomic int64_t newest_ns;
    _Atomic unsigned recent_count;
    struct recent_value {
        _Atomic int64_t time_ns;
        _Atomic(const void *) user; /* or NULL */
    } recent[TAP_RECENT];
};

/* `box` and `type` may be NULL. */
void tap_init(struct tap *tap, struct box *box, const char *channel, size_t size, const struct tct_type *type);

/* The rest but for the last is rt-safe, and is only for a tap that `is_recorded`. */

static inline uint64_t tap_next_sequence(struct tap *tap, bool has_one_writer)
{
    if (!has_one_writer)
        return atomic_fetch_add_explicit(&tap->sequence, 1, memory_order_relaxed) + 1;
    const uint64_t sequence = atomic_load_explicit(&tap->sequence, memory_order_relaxed) + 1;
    atomic_store_explicit(&tap->sequence, sequence, memory_order_relaxed);
    return sequence;
}

void tap_put(struct tap *tap, uint64_t sequence, const void *value, int64_t time_ns, int64_t now_ns);

/* For a copy that a reader has just made from a peer's feed of the store. */
void tap_put_peers(struct tap *tap, const struct store *store, const struct feed *feed, uint64_t position,
                   const struct cell *copy);

/* For a value that is new to a reader of another runtime's channel, and for one that is about to be written to it. */
void tap_put_remote(struct tap *tap, const void *reader, const struct cell *copy, int64_t now_ns);
void tap_note_remote_write(struct tap *tap, const void *writer, int64_t time_ns);

/* Copies what peers have written and no reader has. Returns how full the fullest feed was, from 0 to 1 or more. */
double tap_sweep(struct tap *tap, const struct store *store);

#endif
