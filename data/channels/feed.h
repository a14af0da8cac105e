/* A ring that is read without being changed, which is how values cross between processes.
 *
 * A reader keeps its own position, copies a cell to its own memory, and checks the copy. So the writer knows nothing of
 * it, and it can be stopped or killed at any step.
 *
 * A peer that writes has a feed to itself. It takes the cells in turn, and publishes each by one store to a slot, so
 * the next peer can go on from wherever it was killed. It may also have written anything at all there. Readers check
 * each index, bound each loop, and hold each value against its checksum and its type; they move on only past a position
 * that both a slot and its cell have. */
#ifndef DATA_CHANNELS_FEED_H
#define DATA_CHANNELS_FEED_H

#include "data/channels/ring.h"

struct tct_type;

struct feed {
    struct ring ring;
    size_t value_size;
    bool is_peers;
    const struct tct_type *type; /* that a peer's values must fit, or NULL */
    uint64_t key;                /* of a peer's checksums, so that bytes from another feed or store do not pass */
};

/* A value that was there a moment ago. `cell` is NULL for none. */
struct feed_value {
    const struct cell *cell;
    uint64_t position;
};

/* The oldest value at or after a position. */
struct feed_value feed_oldest(const struct feed *feed, uint64_t from);

/* Begins to fetch the value that a slot names, if it names one. */
void feed_prefetch(const struct feed *feed, uint64_t slot);

/* The value of a feed with one slot. */
struct feed_value feed_newest(const struct feed *feed);

/* The position after the newest value, for a caller that knows it to be at least `least`. */
uint64_t feed_end(const struct feed *feed, uint64_t least);

enum feed_copy {
    FEED_WHOLE,
    FEED_OVERTAKEN, /* the cell is being used again, so there are newer values */
    FEED_DAMAGED,
};

/* `into` has a prefix, whose `shown_ns` is set only if the feed's cells have one. */
enum feed_copy feed_copy(const struct feed *feed, struct feed_value found, bool has_prefix, struct cell *into);

/* For the peer: it begins the cell for its next position, fills in its value, and publishes it with that value's hash.
 */
static inline struct cell *feed_draft(const struct feed *feed, uint64_t position)
{
    return cell_at(&feed->ring.cells, position % feed->ring.cells.count);
}

uint64_t feed_hash(const struct feed *feed, const void *value);
void feed_publish(const struct feed *feed, uint64_t position, uint64_t hash, int64_t time_ns, int64_t now_ns);

/* For the owner, once the peer of a `latest` has gone: publishes a value that it had finished, since a reader may have
 * had that already. */
void feed_publish_finished(const struct feed *feed);

/* For the owner, once the peer has gone and the tail is up to date: whether another can go on from the tail. */
bool feed_is_intact(const struct feed *feed);

/* Empties one that is not. Its positions go on from far beyond any that a reader has reached. */
void feed_reset(const struct feed *feed);

/* For the owner, before another writer goes on from that position. */
void feed_hand_over(const struct feed *feed, uint64_t position);

/* A writer may have put back what its feed held earlier, and so have left readers ahead of the next one. This returns
 * where a reader that has got to `next` goes on. It keeps `*writers` for the next call, and for the check below. */
static inline uint64_t feed_resume(const struct feed *feed, uint64_t *writers, uint64_t next)
{
    const uint64_t earlier = *writers;
    *writers = atomic_load(&feed->ring.marks->writers);
    const uint64_t resumed = *writers != earlier ? atomic_load(&feed->ring.marks->resumed) : next;
    return resumed < next ? resumed : next;
}

/* The same for a reader that takes values in order, which also passes over what the feed no longer holds. */
static inline uint64_t feed_resume_in_order(const struct feed *feed, uint64_t *writers, uint64_t next)
{
    const uint64_t resumed = feed_resume(feed, writers, next);
    const uint64_t first = atomic_load(&feed->ring.marks->first);
    return resumed > first ? resumed : first;
}

/* A reader moves on only while this holds, or it would go back over what it has had from the next writer. */
static inline bool feed_has_same_writer(const struct feed *feed, uint64_t writers)
{
    return atomic_load(&feed->ring.marks->writers) == writers;
}

/* How many values lie between two positions, as far as is known. */
uint64_t feed_distance(uint64_t from, uint64_t to);

#endif
