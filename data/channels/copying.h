/* Reading by copying from feeds: all that a reader at a peer does, and how one in the owner's process gets what peers
 * have written. Nothing here waits, and each call makes a bounded number of tries. */
#ifndef DATA_CHANNELS_COPYING_H
#define DATA_CHANNELS_COPYING_H

#include "data/channels/port.h"

/* The memory that a reader needs for its copies, and giving it that. */
size_t copying_memory_size(const struct channel_shape *shape);
void copying_init(struct tct_reader *reader, const struct channel_shape *shape, char *memory);

/* For a reader that is opened, or has taken a newer store. That of a topic begins at `ends`, the end of each feed. */
void copying_restart(struct tct_reader *reader, const struct feed_ends *ends);

static inline uint64_t copying_next(const struct tct_reader *reader, size_t feed)
{
    return atomic_load_explicit(&reader->next[feed], memory_order_relaxed);
}

static inline void copying_set_next(struct tct_reader *reader, size_t feed, uint64_t position)
{
    atomic_store_explicit(&reader->next[feed], position, memory_order_relaxed);
}

/* After a reader has made a whole copy from a feed. */
static inline void copying_tell_box(const struct tct_reader *reader, const struct feed *feed, uint64_t position)
{
    if (reader->port.channel && feed->is_peers && port_tap(&reader->port))
        tap_put_peers(port_tap(&reader->port), reader->port.store, feed, position, reader->copy);
}

/* For a `latest`: see newest.c. */
reader_find_fn copying_newest;

/* The oldest value of all the feeds that a reader of a fifo or topic follows, by its time. */
struct feed_choice {
    struct feed_value found; /* whose cell is NULL if there is none */
    size_t feed;
    uint64_t from;  /* where the reader looked from; what lies in between has been pushed out */
    uint64_t taken; /* the word that a peer has to replace in order to take it */
    bool takes;
};

struct feed_choice copying_choose(struct tct_reader *reader);

/* Returns the reader's copy, or NULL if the value has been lost or another reader has taken it. */
const struct cell *copying_take(struct tct_reader *reader, const struct feed_choice *choice);

enum {
    COPYING_TRIES = 16
};

/* For a reader whose tries have run out: one that waits is to look again soon. */
void copying_put_off(struct tct_reader *reader);

#endif
