/* A channel's memory, as one process has it mapped. A private channel has the same layout as a shared one.
 *
 * It is in two segments. Only the owner can write the first, which has the values that its own threads write. The
 * second has a page that every peer can write, and then a feed for each peer that writes, which only that one maps for
 * writing. The owner trusts nothing in the second. Each process works the layout out from the shape, and keeps it to
 * itself. */
#ifndef DATA_CHANNELS_STORE_H
#define DATA_CHANNELS_STORE_H

#include "data/channels/feed.h"
#include "hal/kernel.h"
#include "hal/memory.h"

#include <tactus/table.h>

enum {
    STORE_PEER_WRITERS = 8,
};

enum feed_index {
    FEED_QUEUE,  /* a fifo's own ring, for peers that take from it */
    FEED_OWNERS, /* a `latest`'s value; or for peers, a copy of each that the owner writes to a fifo or topic */
    FEED_FIRST_PEERS,
    FEEDS = FEED_FIRST_PEERS + STORE_PEER_WRITERS,
};

/* X(name). Numbers only, so that it can be sent to a peer. */
#define CHANNEL_SHAPE(X) \
    X(kind)              \
    X(size)              \
    X(readers)           \
    X(writers)           \
    X(capacity)          \
    X(peer_writers)      \
    X(keeps_history)     \
    X(is_shared)         \
    X(shows_later)       \
    X(rejects)           \
    X(max_age_ns)

struct channel_shape {
#define SHAPE_FIELD(name) size_t name;
    CHANNEL_SHAPE(SHAPE_FIELD)
#undef SHAPE_FIELD
};

/* At the start of the owner's segment. */
struct store_header {
    int64_t id; /* tells it from the stores that the channel's name had before */
    _Atomic uint32_t is_closed;
    _Atomic uint32_t own_readers; /* a bit for each that is open in the owner's process */
    _Atomic uint32_t peers_take;  /* it is a fifo, and the owner has never had a reader of it */
    _Atomic uint32_t is_watched;  /* peers are reading */
    _Atomic uint32_t is_crowded;  /* so many that the owner relays their wakes */
    _Atomic uint32_t has_inputs;  /* it triggers a cycle of the owner's, or did */
    _Atomic uint32_t peer_feeds;  /* a bit for each that has ever had a writer, by its feed_index */

    _Atomic uint64_t abandoned_before; /* a `latest`'s values before this position are from a peer that has died */

    /* While it is watched or has inputs, the owner's writes are counted. One that finds a poller armed leaves its
     * time first. */
    alignas(HAL_CACHE_LINE) _Atomic uint64_t writes;
    _Atomic int64_t written_ns;
};

/* See wakeup.h. */
struct sleepers {
    _Atomic uint32_t futex;
    _Atomic uint64_t armed;
};

/* At the start of the peers' segment. All but the futexes are sealed: see sealed.h. */
struct store_board {
    struct sleepers direct, relayed;
    _Atomic uint64_t pollers_on_owner, pollers_on_peers;
    alignas(HAL_CACHE_LINE) _Atomic uint64_t taken[FEEDS];   /* of a fifo: the head, as peers have moved it */
    alignas(HAL_CACHE_LINE) _Atomic uint64_t refused[FEEDS]; /* by the feed's present writer */
    alignas(HAL_CACHE_LINE) _Atomic uint64_t dropped;        /* values that peers' readers have been too slow for */
};

/* Where a reader that begins now stands in each feed. */
struct feed_ends {
    uint64_t positions[FEEDS];
    uint64_t writers[FEEDS]; /* see feed_resume */
};

struct store {
    struct channel_shape shape;
    struct kernel *kernel;
    struct store_header *header;
    struct store_board *board;
    int wake_fd;         /* an eventfd, which a private channel gets only when it is polled */
    atomic_bool is_lost; /* at a peer: the owner has gone */
    struct feed feeds[FEEDS];
    struct hal_region owners, peers;
    int owners_fd, peers_fd; /* for the owner of a shared one; otherwise -1 */

    /* At a peer: where each feed ended when it was mapped, and the writer's state. */
    struct feed_ends ends;
    const struct feed *own_feed;
    uint64_t next_position, refused;
};

size_t store_size(const struct channel_shape *shape);
size_t store_cell_count(const struct channel_shape *shape); /* in the owner's segment */

/* These two return 0 or an errno. After a failure too, store_destroy frees what there is. */
int store_create(struct store *store, const struct channel_shape *shape, struct kernel *kernel, const char *name);

/* For a peer, with the feed that it may write or 0. It keeps only `wake_fd`, also after a failure. */
struct store_descriptors {
    int owners_fd, peers_fd, wake_fd;
};
int store_map(struct store *store, const struct channel_shape *shape, struct store_descriptors from, size_t own_feed);

/* For a peer that has yet to meet the owner: a store of its own, which is lost from the start. */
int store_create_stand_in(struct store *store, enum tct_channel_kind kind, size_t size, bool is_written);
void store_destroy(struct store *store);

/* Has what peers write held against the type, which outlasts the store. */
void store_set_type(struct store *store, const struct tct_type *type);

/* For a peer that has lost its place: what its writer still stores stays in its own process. */
void store_lose(struct store *store);

/* For the owner: a fifo's ring, or that of a topic's reader. */
struct ring store_ring(const struct store *store, size_t index);

static inline size_t store_feed_count(const struct store *store)
{
    return FEED_FIRST_PEERS + store->shape.peer_writers;
}

static inline bool store_is_lost(const struct store *store)
{
    return atomic_load(&store->is_lost) || atomic_load(&store->header->is_closed);
}

static inline bool store_lets_peers_take(const struct store *store)
{
    return atomic_load(&store->header->peers_take);
}

void store_find_ends(const struct store *store, struct feed_ends *ends);

/* Of a fifo: the first position in that feed which nobody has taken. */
uint64_t store_head(const struct store *store, size_t feed);

/* A copy of a cell in private memory takes this much, and lies that far into it. */
size_t store_copy_size(const struct channel_shape *shape);

enum {
    STORE_COPY_OFFSET = sizeof(struct cell_prefix)
};

#endif
