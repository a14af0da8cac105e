/* Keeping a grid in phase with another clock, from reports of the phase error. All pure.
 *
 * It is a critically damped PI loop. The integral is the other clock's drift, which carries the grid through a gap. The
 * proportional part is a distance still to be moved, not a rate, so that it runs out by itself when reports stop. */
#ifndef CYCLE_TIMING_SYNC_H
#define CYCLE_TIMING_SYNC_H

#include "cycle/timing/grid.h"

#include <tactus/follow.h>

struct reading {
    int64_t value, release_ns;
    int64_t added_ns; /* for the clock's wraps up to then */
};

/* What is known of the numbers that are reported. They may be the phase error itself, or the readings of a clock. */
struct readings {
    bool has_previous;
    struct reading previous;
    struct reading sound; /* the latest that kept pace */
    int64_t width_ns;     /* after which the clock wraps, once it has been seen to */
    int advances;         /* reports in a row that were most of a period past the one before, up to a limit */
};

struct sync {
    struct tct_sync_config config;
    struct period period;
    enum tct_sync_state state;

    double drift;      /* how much longer the other clock's period is than ours, as a share */
    double owed_ns;    /* what the latest report asked for and the grid has not been moved yet */
    double carried_ns; /* less than a nanosecond, left over from earlier moves */
    double error_ns;   /* smoothed */

    bool has_report;
    int64_t reported_ns, spacing_ns; /* the latest report's time, and the usual distance between two */
    int64_t confirmed_ns;            /* the latest report that was in lock */
    int64_t settled_ns;              /* how long it has been in lock, while searching */
    int doubts;                      /* reports in a row that said that the clock is not being followed */
    struct readings readings;
};

/* For each run, on a struct that is zeroed at first. The other clock goes on between runs, so its wraps are kept.
 * `config` has its defaults. */
void sync_restart(struct sync *sync, const struct tct_sync_config *config, struct period period);

struct sync_step {
    bool left_lock; /* with this report */
    int64_t error_ns;
};

/* The release at `release_ns` was this much after its place on the other clock, give or take whole periods. */
struct sync_step sync_report(struct sync *sync, int64_t release_ns, int64_t phase_error_ns);

/* After each tick: brings the state up to date, and gives how much later the grid is to lie `slots` further on. */
int64_t sync_advance(struct sync *sync, int64_t release_ns, uint64_t slots);

#endif
