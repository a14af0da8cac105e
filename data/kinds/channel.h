/* One channel, with its writer and readers. All of its memory is mapped when it is made. */
#ifndef DATA_KINDS_CHANNEL_H
#define DATA_KINDS_CHANNEL_H

#include "base/indices.h"
#include "data/channels/latest.h"
#include "data/channels/record.h"
#include "data/channels/ring.h"
#include "executor/runtime.h"

#include <tactus/channel.h>

struct cell {
    int64_t time_ns;
    alignas(max_align_t) unsigned char value[];
};

struct tct_writer {
    struct channel *channel;
    size_t opened; /* under the channels' lock */
};

struct tct_reader {
    alignas(HAL_CACHE_LINE) struct channel *channel;
    struct ring *ring;
    uint32_t cell;                     /* its own, with the value that it took last */
    uint8_t slot;                      /* the one of a `latest` that it holds */
    uint64_t seen;                     /* the sequence number of the value that it had last */
    uint64_t taken, taken_before_open; /* the number in its ring of the last value taken */
    int edges;                         /* of the channel's eventfd, or -1 */
};

enum channel_event {
    CHANNEL_REFUSED,
    CHANNEL_DROPPED,
    CHANNEL_STALE,
    CHANNEL_EVENTS
};

struct channel {
    /* Fixed. */
    struct tct_runtime *runtime;
    struct tct_channel_config config; /* with defaults */
    struct channel_record *record;
    struct hal_region region; /* this struct, then its rings, slots and cells */
    struct ring *rings;       /* a fifo's one, or a topic's for each reader */
    char *cells;
    size_t cell_size;

    _Atomic uint32_t open_readers; /* a bit for each; changed under the channels' lock */
    _Atomic uint32_t arms, rung;   /* see waiting.c */
    int wake_fd;                   /* -1 until a reader waits */

    struct latest latest;
    struct index_stack spare_cells; /* for writers to bring to a ring */
    struct tct_writer writer;
    struct tct_reader readers[LATEST_MAX_READERS];
    struct event_source events[CHANNEL_EVENTS];
};

/* For both, `config` is valid and has its defaults. The footprint is all the memory that the channel keeps locked. */
size_t channel_footprint(const struct tct_channel_config *config);
enum tct_status channel_create(struct tct_runtime *runtime, const struct tct_channel_config *config,
                               struct channel **created, struct tct_error *error);
void channel_destroy(struct channel *channel);

/* Under the channels' lock. Opening returns NULL if every reader is taken. */
struct tct_reader *channel_open_reader(struct channel *channel);
void channel_close_reader(struct tct_reader *reader);

/* As tct_reader_borrow; with `only_new`, a value that the reader has had counts as none. rt-safe */
enum tct_status channel_take(struct tct_reader *reader, bool only_new, const void **value, struct tct_sample *sample);

/* The same with `only_new`, waiting until that time, or until `*interrupted` is set and the channel woken. */
enum tct_status channel_await(struct tct_reader *reader, int64_t until_ns, const _Atomic uint32_t *interrupted,
                              const void **value, struct tct_sample *sample);

/* For a reader of a `latest` that has looked since `asked_ns`: when a value that is written already will show, or
 * TCT_FOREVER; and when the one that it took did. */
int64_t channel_next_shown_ns(const struct tct_reader *reader, int64_t asked_ns);
int64_t channel_shown_ns(const struct tct_reader *reader, const struct tct_sample *taken);

/* Publishes a `latest`'s draft from outside a tick. rt-wake */
void channel_publish_at(struct channel *channel, int64_t time_ns, int64_t now_ns);

/* After a write: wakes the readers that wait. rt-wake */
void channel_wake(struct channel *channel);

#endif
