/* Getting one cycle going, and bringing it to rest. All of it needs the manager's lock. */
#ifndef CYCLE_MANAGER_LOOP_H
#define CYCLE_MANAGER_LOOP_H

#include "cycle/manager/manager.h"

/* What a thread does to itself before it runs a cycle. Gives 0 or an errno. */
int loop_prepare_thread(const struct tct_cycle *cycle);

/* Starts the cycle's thread, if it has its own, and gets it its settings. The thread waits at the gate.
 * After a failure too, the cycle has to be halted and reaped. */
enum tct_status loop_launch(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error);

/* Opens the gate. The first slot is the first at or after `from_ns`. */
void loop_open(struct tct_cycle *cycle, int64_t from_ns);

/* Closes the inbox, and has the loop leave after the tick that it is in. */
void loop_halt(struct tct_cycle *cycle);

/* When, on the real clock, a loop that was told to leave at `from_ns` counts as stuck. */
int64_t loop_patience_ends(struct tct_cycle *cycle, int64_t from_ns);

/* Waits for the loop to leave. */
bool loop_await(struct tct_cycle *cycle, int64_t until_ns);

/* Takes the CPU from a loop's own thread that will not leave, so that those below it can. */
void loop_demote(struct manager *manager, struct tct_cycle *cycle);

/* Appends to `text` what keeps the cycle from stopping. */
void loop_describe_stuck(struct tct_cycle *cycle, char *text, size_t size);

/* For a halted loop that has left: joins its thread and drops its backlog. Gives false if a producer is still inside
 * the inbox at `until_ns`; then it can be called again. */
bool loop_reap(struct tct_cycle *cycle, int64_t until_ns);

#endif
