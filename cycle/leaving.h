/* How a loop enters and leaves its ticks, and what it does for itself when a stop is held up.
 *
 * A cycle must never be both silent and without its stop hooks, whatever other threads do. So a loop that has left its
 * ticks waits only a moment for its turn in the stop. After that it goes back to its `always` and `fault` tasks until
 * its turn comes. If it has none, its thread runs its stop hooks out of turn. */
#ifndef CYCLE_LEAVING_H
#define CYCLE_LEAVING_H

#include "cycle/cycle.h"

/* Joins a run in progress. Returns false if the cycle is not running. */
bool leaving_try_enter(struct tct_cycle *cycle);

/* As tick_begin, for a thread that has entered. When it returns false, the thread has left. */
bool leaving_begin_tick(struct tct_cycle *cycle);

/* For a thread that leaves between two ticks of its own accord. */
void leaving_leave(struct tct_cycle *cycle);

/* The whole life of a cycle's own thread, from its launch until it is released. The thread of a caller's cycle is there
 * for the stop hooks. The argument is the cycle. */
void leaving_run_thread(void *argument);

#endif
