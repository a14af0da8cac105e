/* The signal handlers of tct_handle_signals. They are installed while any runtime has asked for them. */
#ifndef RUNTIME_SIGNALS_H
#define RUNTIME_SIGNALS_H

#include "runtime/manager.h"

/* For a runtime that is being closed. With the last one, the program gets its own handlers back. */
void signals_release(struct manager *manager);

/* The same in a forked child, for all of them. */
void signals_forget(void);

/* Whether a signal has asked for the runtime's stop so recently that a request now is taken for the same one. */
bool signals_have_just_asked(const struct manager *manager);

/* Does not return if a thread has crashed, so that the process dies of that and does not exit first. */
void signals_yield_to_crash(void);

#endif
