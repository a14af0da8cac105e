/* A channel in the process that owns it: its store, its own readers and writer, and the state that no peer can reach.
 * All of its memory is mapped when it is made. */
#ifndef DATA_CHANNELS_CHANNEL_H
#define DATA_CHANNELS_CHANNEL_H

#include "data/channels/port.h"

#include <pthread.h>

enum {
    CHANNEL_MAX_PEERS = 64,
    CHANNEL_PEER_HANDLES = 64, /* that one peer can have open on one channel */
};

/* A reader or writer of a peer's, by the peer's number and the number that it has given the handle. */
struct place {
    uint8_t peer, handle;
    pid_t pid;
};

struct places {
    uint64_t readers[CHANNEL_MAX_PEERS]; /* a bit for each handle */
    uint32_t held_feeds;                 /* a bit for each feed_index */
    struct place holders[FEEDS];
    uint64_t refused[FEEDS];                   /* of each holder's values, how many have been counted */
    uint64_t granted_slot;                     /* what the slot of a `latest`'s feed held when its writer got it */
    uint64_t dropped;                          /* of what peers' readers have lost, how much has been counted */
    uint64_t written_at_wake, refused_at_wake; /* the counters, when all waiters were last woken */
};

struct channel {
    /* Fixed. */
    struct store store;
    struct port_host *host;
    struct channel_counts *counts;

    pthread_mutex_t lock; /* for opening and closing; guards the next two */
    struct places places;
    size_t ports; /* that are neither readers nor writers */

    struct latest latest;
    struct index_stack spare_cells; /* for writers to bring to a ring */
    struct tct_writer writer;
    struct tct_reader readers[]; /* as many as the shape has */
};

/* `channel` is that many zeroed bytes, aligned to a cache line. It maps its store itself, and goes by the name of the
 * record in `counts`. Returns 0 or an errno. */
size_t channel_own_size(const struct channel_shape *shape);
int channel_init(struct channel *channel, const struct channel_shape *shape, struct port_host *host,
                 struct channel_counts *counts);
void channel_destroy(struct channel *channel);

/* These may block. They give the port of a reader, that of the writer, and one that is only for waiting. Each is
 * closed through its `ops`. */
enum tct_status channel_open_reader(struct channel *channel, struct port **port, struct tct_error *error);
enum tct_status channel_open_writer(struct channel *channel, struct port **port, struct tct_error *error);
enum tct_status channel_open_port(struct channel *channel, struct port **port, struct tct_error *error);

/* Whether this process has any of those open. Peers do not count. */
bool channel_is_open(struct channel *channel);

#endif
