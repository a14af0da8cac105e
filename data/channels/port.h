/* Readers and writers. They are the same in the owner's process and at a peer, but for where they find values.
 *
 * A peer's handle outlives the owner. When the owner has restarted, a thread of the peer's maps its new store and
 * offers it here, and the handle's user takes it at a later call. So no read or write ever waits for that. */
#ifndef DATA_CHANNELS_PORT_H
#define DATA_CHANNELS_PORT_H

#include "base/journal.h"
#include "data/channels/latest.h"
#include "data/channels/record.h"
#include "data/channels/store.h"

#include <tactus/channel.h>

/* What handles need of the runtime or the peer that opened them. */
struct port_host {
    struct kernel *kernel;
    const struct tct_runtime *runtime; /* only to tell its ticks from another's; or NULL */
    const bool *is_inherited;          /* this process is a child that was forked since */
    _Atomic uint32_t is_stopped;       /* so waits end as soon as there is nothing to read */
    int relay_edges; /* of a runtime that peers can reach: watches its crowded channels, as wakeup.h says */
};

struct port;

/* These may block. */
struct port_ops {
    enum tct_status (*close)(struct port *port);
    int (*watch_stores)(struct port *port); /* has `edges` watch the eventfd of each; returns 0 or an errno */
    void (*wake)(struct port *port);        /* from any thread: has its user look again if it is waiting */
};

struct port {
    struct store *store;
    _Atomic(struct store *) offered;
    struct port_host *host;
    struct channel *channel;       /* NULL at a peer */
    struct channel_counts *counts; /* NULL outside a runtime */
    const struct port_ops *ops;
    const char *name;
    int edges; /* -1 until it is polled */
    unsigned offers_taken;
};

/* Returns whether there was a newer store. Whoever offered it may free the earlier one at once. */
static inline bool port_take_offer(struct port *port)
{
    struct store *offered = atomic_load(&port->offered) ? atomic_exchange(&port->offered, NULL) : NULL;
    if (!offered)
        return false;
    port->store = offered;
    port->offers_taken++;
    return true;
}

/* Returns NULL unless the black box records its values. */
static inline struct tap *port_tap(const struct port *port)
{
    return port->counts && port->counts->tap.is_recorded ? &port->counts->tap : NULL;
}

/* The first line of a `blocking` call on a handle. */
enum tct_status port_may_block(const struct port *port, const char *function, struct tct_error *error);

/* Opens `edges` unless it is open. It is made on first use, so that readers in loops cost no descriptor. */
enum tct_status port_open_edges(struct port *port, struct tct_error *error);

struct tct_writer {
    struct port port;
    bool is_latest;
    size_t opened; /* in the owner's process, where all share one; under the channel's lock */

    bool is_abandoned;   /* at a peer: it is being closed after a failure */
    atomic_bool is_busy; /* at a peer: a thread is inside a write */

    alignas(HAL_CACHE_LINE) bool is_lent; /* a `latest`'s draft is being filled in place */
};

/* Whether nothing else gives the channel's values to the black box while it is open. */
static inline bool writer_is_alone(const struct tct_writer *writer)
{
    return writer->is_latest && writer->port.channel && writer->port.store->shape.peer_writers == 0;
}

/* Carries out a write that has come through a journal, and so leaves the black box to that. rt-wake */
enum tct_status writer_carry_out(struct tct_writer *writer, const struct journal_write *write);

/* Returns the cell of the value that a read gives, or NULL, and sets the reader's `sequence` to that value's. If it
 * has reason to read the clock, it leaves the time in `*now_ns`. */
typedef const struct cell *reader_find_fn(struct tct_reader *reader, int64_t *now_ns);

/* What a reader that copies a `latest` knows of its feeds. All zeros is nothing. */
struct newest {
    uint64_t slots[2];           /* the owner's and the peer's, as it last saw them */
    const struct cell *expected; /* to have the next value, or NULL */
    const struct feed *expected_feed;
    const struct cell *recent[LATEST_IN_TURN]; /* by position */
};

struct tct_reader {
    alignas(HAL_CACHE_LINE) struct port port;
    reader_find_fn *find;
    uint64_t sequence;
    uint64_t seen;         /* the sequence number of the value that it gave last */
    int64_t max_age_ns;    /* or 0 for the store's */
    int64_t look_again_ns; /* when there may be a value though nothing more is written; set by `find` */

    /* For a cycle's journal: the value that it recorded last from this reader, and when. */
    uint64_t journaled_sequence, journaled_era;
    uint8_t number; /* among this process's on the channel */

    /* In the owner's process. */
    struct ring ring; /* of a fifo or topic */
    uint32_t cell;    /* its own, with the value that it popped last */
    uint8_t pinned;   /* the cell of a `latest` that it holds */
    uint64_t next_popped;

    /* For copying from feeds: see copying.h. */
    bool only_watches;     /* a fifo, and takes nothing from it */
    bool has_copy;         /* of a `latest`'s value */
    bool is_copy_outdated; /* that is from an earlier store */
    int64_t store_id;
    int64_t taken_ns;        /* the time of what it took last from the owner's fifo, or -1 */
    uint64_t writers[FEEDS]; /* see feed_resume */
    struct newest newest;
    struct cell *copy, *spare;
    _Atomic uint64_t next[FEEDS]; /* positions; atomic only for the owner's count of what is waiting */
};

/* For a reader that is being opened, whose port has been filled in. A topic's begins at `ends`: see store_find_ends. */
void reader_begin(struct tct_reader *reader, const struct feed_ends *ends);

/* Whether a read would give a value that is new to it, as far as can be told without reading. */
bool reader_has_news(struct tct_reader *reader);

/* As tct_reader_borrow; with `only_new`, a value that the reader has had counts as none. rt-safe */
enum tct_status reader_take(struct tct_reader *reader, bool only_new, const void **value, struct tct_sample *sample);

/* The same with `only_new`, waiting until that time, or until `*interrupted` is set and the port woken. */
enum tct_status reader_await(struct tct_reader *reader, int64_t until_ns, const _Atomic uint32_t *interrupted,
                             const void **value, struct tct_sample *sample);

/* When a value that was taken from a `latest` began to show. */
static inline int64_t borrowed_shown_ns(const void *value)
{
    return cell_shown_ns((const void *)((const char *)value - offsetof(struct cell, value)));
}

#endif
