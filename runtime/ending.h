/* The end of a process that has runtimes open: an exit stops them first, as a crash does. */
#ifndef RUNTIME_ENDING_H
#define RUNTIME_ENDING_H

#include "runtime/manager.h"

/* These see to it that an exit stops the runtime. A start calls the second before and after its hooks, since exit
 * handlers and static destructors run newest first. */
void ending_note_open(void);
void ending_note_start(bool has_run_hooks);

/* For a thread that is ending the process, by a crash or an exit. The first begins the runtime's stop, and relieves the
 * thread of whatever part it had in that. The second waits a bounded time for the stop hooks. */
void ending_begin(struct manager *manager);
void ending_await(struct manager *manager, void *unused);

/* After that, for all runtimes: has their recordings closed and their faults saved. Safe in a signal handler. */
void ending_finish_files(int64_t timeout_ns);

/* Whether no stop hook of the runtime is still to run, or to return in time. */
bool ending_hooks_are_settled(struct manager *manager);

/* Does not return to the main thread while another is exiting, so that the stop which that makes does not have `main`
 * return with a status of its own. */
void ending_yield_to_exit(void);

/* In a forked child. */
void ending_forget(void);

#endif
