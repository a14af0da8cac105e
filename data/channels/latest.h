/* The newest of one writer's values, for several readers in its process. Every call ends in a bounded number of its own
 * steps.
 *
 * Values lie in cells. One word names the current cell and counts the readers that have entered it, so a reader finds
 * and pins it in one step, and the writer learns in one step how many hold the cell that it replaces. Readers count
 * themselves out again; a cell is free once the two counts agree.
 *
 * A value may be published ahead of the time from which it shows. Its cell then names the older ones that readers still
 * need, and pinning it pins those too.
 *
 * Other processes pin nothing. They follow a ring of one slot, which names the current cell too: see feed.h. */
#ifndef DATA_CHANNELS_LATEST_H
#define DATA_CHANNELS_LATEST_H

#include "data/channels/ring.h"

enum {
    LATEST_MAX_READERS = 16,
    LATEST_RESTING = 2, /* replaced values that are left alone, so that other processes have time to copy them */
    LATEST_IN_TURN = LATEST_RESTING + 2, /* with the newest and the draft */
    LATEST_MAX_CELLS = (LATEST_MAX_READERS + 1) * (CELL_MAX_OLDER + 1) + 1 + LATEST_RESTING,
    LATEST_NO_CELL = 0xff,
};

struct latest {
    struct cells cells;
    _Atomic uint64_t *shared_slot; /* or NULL */
    bool shows_later;              /* a value's `shown_ns` can lie ahead of a reader's clock */

    /* One line, so that a write fetches one. The counts are modulo 256, which is more than can be inside. */
    alignas(HAL_CACHE_LINE) _Atomic uint32_t current; /* readers entered, above the cell's index */
    _Atomic uint8_t left[LATEST_MAX_CELLS];

    /* The writer's own. */
    alignas(HAL_CACHE_LINE) uint64_t position; /* of the newest value */
    uint64_t pinned;                           /* a bit for each replaced cell that readers may still hold */
    uint8_t newest, draft;
    uint8_t resting[LATEST_RESTING];
    uint8_t entered[LATEST_MAX_CELLS];
};

/* The cells are that many, zeroed, and have prefixes. The first stands for no value yet, with a position of 0. */
size_t latest_cell_count(size_t readers, bool shows_later, bool is_shared);
void latest_init(struct latest *latest, struct cells cells, bool shows_later, _Atomic uint64_t *shared_slot);

/* The writer begins the draft, fills its value and two times, and publishes it. No reader's clock is before
 * `earliest_ns`. */
static inline struct cell *latest_draft(const struct latest *latest)
{
    return cell_at(&latest->cells, latest->draft);
}

void latest_publish(struct latest *latest, int64_t earliest_ns);

/* A reader's `*held` starts as LATEST_NO_CELL. Holding returns the newest cell, which stays as it is until the reader's
 * next call. */
const struct cell *latest_hold(struct latest *latest, uint8_t *held);
void latest_let_go(struct latest *latest, uint8_t *held);

/* Of the newest cell and its older ones, returns the one for a time that was read after it was found. If a later one is
 * waiting to show, `*next_ns` is set to when. */
const struct cell *latest_shown(const struct cells *cells, const struct cell *newest, int64_t now_ns, int64_t *next_ns);

/* Has every value that is still waiting show from now on. From any thread. */
void latest_show_all(struct latest *latest, int64_t now_ns);

#endif
