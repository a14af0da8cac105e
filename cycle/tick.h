/* One period of a cycle. Own threads, attached threads and virtual time all run it through these functions. */
#ifndef CYCLE_TICK_H
#define CYCLE_TICK_H

#include "cycle/cycle.h"

/* Puts the cycle on the run's grid, from its first slot at or after `from_ns`. Before the gate opens. */
void tick_prepare(struct tct_cycle *cycle, int64_t from_ns);

/* Passes over the slots that are released already, as skipped: for a thread that joins a run in progress. */
void tick_join(struct tct_cycle *cycle);

/* Waits for the next release and runs the tasks. Gives false, with no tick begun, once the cycle is to stop. */
bool tick_begin(struct tct_cycle *cycle);

/* Runs the queue, counts the tick and chooses the next slot. */
void tick_end(struct tct_cycle *cycle);

/* Counts as skipped the slots before `time_ns` that have been passed over, or with `final` all that have not run. */
void tick_account(struct tct_cycle *cycle, int64_t time_ns, bool final);

#endif
