/* Accounting for every slot of a run: each either has a tick or is skipped, for a cause. For the loop, and for the
 * control side once the loop has left. */
#ifndef CYCLE_SKIPS_H
#define CYCLE_SKIPS_H

#include "cycle/cycle.h"

/* The run begins with the cycle's next slot. */
void skips_restart(struct tct_cycle *cycle);

/* The cycle's current slot has had its tick. */
static inline void skips_note_tick(struct tct_cycle *cycle)
{
    cycle->accounted = cycle->current.slot + 1;
    cycle->accounted_ns = cycle->current.at_ns + 1;
    cycle->accounted_grid = cycle->current.grid;
}

/* Counts the slots that have been passed over on the way to the cycle's next, as far as they belong to the run. `blame`
 * gives their cause, task and rival. */
void skips_count(struct tct_cycle *cycle, const struct miss *blame);

/* After the run: counts the slots before `until_ns` that are left. */
void skips_count_rest(struct tct_cycle *cycle, int64_t until_ns);

void skips_describe(const struct event_source *source, char *text, size_t size);

#endif
