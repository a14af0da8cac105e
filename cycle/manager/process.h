/* What concerns the whole process: the list of its open runtimes, and what becomes of them at an exit or a fork. */
#ifndef CYCLE_MANAGER_PROCESS_H
#define CYCLE_MANAGER_PROCESS_H

#include "cycle/manager/manager.h"

void process_add(struct manager *manager);

/* Returns once no signal handler can be using the runtime. */
void process_remove(struct manager *manager);

/* From a start. Sees to it that an exit stops the runtime, and takes over the starting thread's signal mask for what
 * the runtime's threads will start. */
void process_note_start(struct manager *manager);
void process_note_first_tick(struct manager *manager);

/* Does not return to the main thread while another is exiting, so that the stop which that makes does not have `main`
 * return with a status of its own. */
void process_yield_to_exit(void);

/* Calls `visit` for each open runtime. Safe in a signal handler. */
void process_visit(void (*visit)(struct manager *manager, void *context), void *context);

/* These are for a thread that is ending the process, by a crash or an exit. The first begins the runtime's stop, and
 * relieves the thread of whatever part it had in that. The second waits a bounded time for the stop hooks. */
void process_begin_end(struct manager *manager);
void process_await_end(struct manager *manager);

/* Whether no stop hook of the runtime is still to run, or to return in time. */
bool process_hooks_are_settled(struct manager *manager);

#endif
