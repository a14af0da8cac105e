/* The newest of one writer's values, for several readers. Every call ends in a bounded number of its own steps.
 *
 * Values lie in slots. One word names the current slot and counts the readers that have entered it, so a reader finds
 * and pins it in one step, and the writer learns in one step how many hold the slot that it replaces. Readers count
 * themselves out again; a slot is free once the two counts agree.
 *
 * A value may be published ahead of the time from which it shows. Its slot then names the older ones that readers still
 * need, and pinning it pins those too. */
#ifndef DATA_CHANNELS_LATEST_H
#define DATA_CHANNELS_LATEST_H

#include "hal/clock.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    LATEST_MAX_READERS = 16,
    LATEST_MAX_OLDER = 2,
    LATEST_MAX_SLOTS = (LATEST_MAX_READERS + 1) * (LATEST_MAX_OLDER + 1) + 1,
    LATEST_NO_SLOT = 0xff,
};

struct latest_slot {
    uint64_t sequence; /* 0 in the slot that stands for no value yet */
    int64_t time_ns;
    _Atomic int64_t shown_ns; /* atomic only for latest_show_all */
    uint8_t older_count;
    uint8_t older[LATEST_MAX_OLDER]; /* newest first */
    alignas(max_align_t) unsigned char value[];
};

struct latest_shape {
    size_t value_size;
    size_t readers;
    bool shows_later; /* a value's `shown_ns` can lie ahead of a reader's clock */
};

struct latest {
    char *slots;
    size_t slot_size, slot_count;
    bool shows_later;

    /* One line, so that a write fetches one. The counts are modulo 256, which is more than can be inside. */
    alignas(HAL_CACHE_LINE) _Atomic uint32_t current; /* readers entered, above the slot's index */
    _Atomic uint8_t left[LATEST_MAX_SLOTS];

    /* The writer's own. */
    alignas(HAL_CACHE_LINE) uint64_t sequence;
    uint64_t pinned; /* a bit for each replaced slot that readers may still hold */
    uint8_t newest, draft;
    bool is_lent; /* for its owner: the draft is being filled in place */
    uint8_t entered[LATEST_MAX_SLOTS];
};

/* `memory` is zeroed, aligned to a cache line, and latest_size bytes long. */
size_t latest_size(struct latest_shape shape);
void latest_init(struct latest *latest, struct latest_shape shape, void *memory);

static inline struct latest_slot *latest_slot(const struct latest *latest, uint8_t index)
{
    return (void *)(latest->slots + index * latest->slot_size);
}

static inline int64_t latest_shown_ns(const struct latest_slot *slot)
{
    return atomic_load_explicit(&slot->shown_ns, memory_order_relaxed);
}

static inline void latest_set_shown_ns(struct latest_slot *slot, int64_t time_ns)
{
    atomic_store_explicit(&slot->shown_ns, time_ns, memory_order_relaxed);
}

/* The writer fills the draft's value and two times, then publishes it. No reader's clock is before `earliest_ns`. */
static inline struct latest_slot *latest_draft(const struct latest *latest)
{
    return latest_slot(latest, latest->draft);
}

void latest_publish(struct latest *latest, int64_t earliest_ns);

/* A reader's `*held` starts as LATEST_NO_SLOT. Holding gives the newest slot, which stays as it is until the reader's
 * next call; of it and its older ones, latest_shown picks the one for a time that was read afterwards. */
const struct latest_slot *latest_hold(struct latest *latest, uint8_t *held);
void latest_let_go(struct latest *latest, uint8_t *held);
const struct latest_slot *latest_shown(const struct latest *latest, const struct latest_slot *newest, int64_t now_ns);

/* Has every value that is still waiting show from now on. From any thread. */
void latest_show_all(struct latest *latest, int64_t now_ns);

/* When the next value after `now_ns` shows, or INT64_MAX. */
int64_t latest_next_shown_ns(const struct latest *latest, const struct latest_slot *newest, int64_t now_ns);

#endif
