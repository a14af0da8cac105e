/* The way into and out of a public call that changes what a runtime holds. */
#ifndef RUNTIME_EDIT_H
#define RUNTIME_EDIT_H

#include "runtime/manager.h"

enum tct_status edit_enter(struct tct_runtime *runtime, const char *function, struct tct_error *error);

/* Returns `status`, so that it can wrap the call that needed the lock. */
enum tct_status edit_leave(struct tct_runtime *runtime, enum tct_status status);

/* The same for ON_EXIT, in a call that runs hooks. */
void edit_leave_scope(struct manager **manager);

/* Waits, without the lock, until no reader can have what has been unlisted. `executor` is that, or NULL if it
 * is none. */
void edit_await_readers(struct manager *manager, const struct executor *executor);

/* Sets `error` to say that there is no such task, and which there are. Returns TCT_NOT_FOUND. */
enum tct_status edit_no_such_task(struct manager *manager, const char *cycle_dot_task, struct tct_error *error);

#endif
