/* Start and stop hooks: each started task is stopped once, newest first. All of it needs the manager's lock. */
#ifndef CYCLE_MANAGER_HOOKS_H
#define CYCLE_MANAGER_HOOKS_H

#include "cycle/manager/manager.h"

/* Gives TCT_UNBOUND, naming the first task of the cycle that has no function, or its trigger. */
enum tct_status hooks_check_bound(struct tct_cycle *cycle, struct tct_error *error);

/* One hook by itself, for a binding that replaces another in a started task. */
enum tct_status hooks_call_start(const struct task *task, const struct tct_binding *binding, struct tct_error *error);
void hooks_call_stop(const struct tct_binding *binding);

enum tct_status hooks_start_task(struct manager *manager, struct task *task, struct tct_error *error);
enum tct_status hooks_start_cycle(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error);

/* Stops one task if it was started. */
void hooks_stop_task(struct manager *manager, struct task *task);

/* Stops every started task whose cycle is halted and whose loop has left. */
void hooks_stop_halted(struct manager *manager);

#endif
