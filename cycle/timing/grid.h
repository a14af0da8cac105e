/* When slots are released, and which one runs after an overrun or a late wake. All pure. */
#ifndef CYCLE_TIMING_GRID_H
#define CYCLE_TIMING_GRID_H

#include <tactus/table.h>

/* ns / divisor nanoseconds, exactly. */
struct period {
    int64_t ns;
    int64_t divisor;
};

/* Slot n is released at anchor_ns + (n - anchor_slot) × period, rounded down once. No error builds up. */
struct grid {
    struct period period;
    int64_t anchor_ns;
    uint64_t anchor_slot;
};

struct overrun_rule {
    enum tct_overrun policy;
    int64_t grace_ns;
    uint64_t max_catch_up;
};

struct release {
    uint64_t slot;
    int64_t at_ns;
    int64_t following_ns; /* the release of the slot after it */
    struct grid grid;     /* the one it lies on, which is a new one after a rebase */
};

static inline int64_t period_whole_ns(struct period period)
{
    return period.ns / period.divisor;
}

struct release grid_release(const struct grid *grid, uint64_t slot);

/* Moves it on to the next slot. */
void release_step(struct release *release);

/* The first slot that is released at `time_ns` or later, which is also how many come before that time. */
uint64_t grid_first_from(const struct grid *grid, int64_t time_ns);

/* The slot to run after the tick for `ran` ended at `now_ns`. */
struct release release_after(const struct release *ran, const struct overrun_rule *rule, int64_t now_ns);

/* The slot to run when the wait for `planned` ended at `now_ns`. */
struct release release_on_wake(const struct release *planned, const struct overrun_rule *rule, int64_t now_ns);

#endif
