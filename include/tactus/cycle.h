/* Cycles in code: adding and removing them and their tasks, and running one in the caller's own loop. */
#ifndef TACTUS_CYCLE_H
#define TACTUS_CYCLE_H

#include <tactus/table.h>

TCT_BEGIN_DECLS

struct tct_cycle;

/* Adds a cycle, checked as a table's would be. In a running runtime its tasks must come bound, and it joins the
 * common epoch at its next slot. blocking */
TCT_API enum tct_status tct_cycle_add(struct tct_runtime *runtime, const struct tct_cycle_config *config,
                                      struct tct_error *error);

/* Stops one cycle as tct_stop would but with no wind-down, and removes it. The others run on. After TCT_STUCK, call
 * again. Like tct_task_remove, it then waits for every thread that is inside an rt-safe call to leave it. blocking */
TCT_API enum tct_status tct_cycle_remove(struct tct_runtime *runtime, const char *name, struct tct_error *error);

/* Appends a task to a cycle, between two ticks. In a running runtime it must come bound. blocking */
TCT_API enum tct_status tct_task_add(struct tct_runtime *runtime, const char *cycle,
                                     const struct tct_task_config *config, struct tct_error *error);

/* Removes a task between two ticks and runs its stop hook. After TCT_OK, Tactus no longer uses its context. After
 * TCT_STUCK the task is still in place. blocking */
TCT_API enum tct_status tct_task_remove(struct tct_runtime *runtime, const char *cycle_dot_task,
                                        struct tct_error *error);

/* Gives the calling thread the policy, priority and CPU of a cycle with `thread: caller`, before or after tct_start.
 * One thread to a cycle, and one cycle to a thread. blocking */
TCT_API enum tct_status tct_cycle_attach(struct tct_runtime *runtime, const char *name, struct tct_cycle **cycle,
                                         struct tct_error *error);

/* Ends the current tick (running the queue), waits for the next release, runs any bound tasks and gives the tick:
 *
 *     while (tct_cycle_wait(servo, &tick) == TCT_OK) { ... }
 *
 * Until the next call the thread is a loop thread, and its code is part of that tick. Returns TCT_NOT_RUNNING before a
 * start and after a stop. Only for the attached thread. Apart from its sleep, and reading the thread's own usage before
 * it, rt-wake */
TCT_API enum tct_status tct_cycle_wait(struct tct_cycle *cycle, struct tct_tick *tick);

/* Ends the current tick and gives the thread its old settings back. Only for the attached thread, outside the
 * cycle's tasks; elsewhere it does nothing. Takes NULL. blocking */
TCT_API void tct_cycle_detach(struct tct_cycle *cycle);

TCT_END_DECLS

#endif
