/* Start and stop hooks: each started task is stopped once, newest first. All of it needs the manager's lock. */
#ifndef RUNTIME_HOOKS_H
#define RUNTIME_HOOKS_H

#include "runtime/manager.h"

/* Returns TCT_UNBOUND, naming the first task of the cycle that has no function, or its trigger. */
enum tct_status hooks_check_bound(struct tct_cycle *cycle, struct tct_error *error);

/* One start hook by itself, for a binding that replaces another in a started task. On success its stop hook is owed,
 * as `*owed`. */
enum tct_status hooks_start_binding(struct task *task, const struct tct_binding *binding, struct stop_hook **owed,
                                    struct tct_error *error);

enum tct_status hooks_start_task(struct manager *manager, struct task *task, struct tct_error *error);
enum tct_status hooks_start_cycle(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error);

/* Stops one task if it was started. */
void hooks_stop_task(struct manager *manager, struct task *task);

/* Gives each started task its turn: of one cycle, or with NULL of all. A cycle is halted when its first turn comes, and
 * passed over if its loop does not leave. */
void hooks_stop_in_turn(struct manager *manager, const struct tct_cycle *only);

#endif
