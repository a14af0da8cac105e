/* One period of a cycle. Own threads and attached threads run it through these functions, on either kernel. */
#ifndef CYCLE_TICK_H
#define CYCLE_TICK_H

#include "cycle/cycle.h"

/* Puts the cycle on the run's grid, from its first slot at or after `from_ns`. Call it before the loop is let go. */
void tick_prepare(struct tct_cycle *cycle, int64_t from_ns);

/* Both pass over the slots that have been released already: for a thread that joins a run in progress, and for a loop
 * that goes back to its ticks during a stop. */
void tick_join(struct tct_cycle *cycle);
void tick_resume(struct tct_cycle *cycle);

/* Waits for the next release and runs the tasks. Returns false, with no tick begun, once the loop is to leave. */
bool tick_begin(struct tct_cycle *cycle);

/* Runs the queue, counts the tick and chooses the next slot. */
void tick_end(struct tct_cycle *cycle);

/* Tells the calling thread that it is in a tick of this cycle, or with NULL in none. */
void tick_set_context(struct tct_cycle *cycle);

#endif
