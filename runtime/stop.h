/* Stopping: a whole run, or one of its cycles. */
#ifndef RUNTIME_STOP_H
#define RUNTIME_STOP_H

#include "runtime/manager.h"

/* These need the manager's lock, and do not wind down. Each takes everything as far as it will go, returns TCT_STUCK
 * for the rest, and can then be called again. */
enum tct_status stop_run(struct manager *manager, struct tct_error *error);
enum tct_status stop_cycle(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error);

/* The thread that carries out stops which no caller is waiting in. It runs no stop hook
 * and no callback, so that neither can hold it up. Starting returns 0 or an errno. */
int stop_thread_start(struct manager *manager);
void stop_thread_end(struct manager *manager, bool waits);

#endif
