/* Deciding whether a trapped call comes from a tick, and taking its backtrace if it does. */
#ifndef GUARD_WATCH_H
#define GUARD_WATCH_H

#include "base/guard_interface.h"

/* Watches that client's ticks from now on. It may be added more than once, but by one thread at a time. */
void watch_add(struct guard_client *client);

/* Fails unless the process's calls reach the traps. */
enum tct_status watch_try_traps(struct tct_error *error);

/* Says whether to ignore the calling thread's calls, and returns what was said before. */
bool watch_ignore(bool ignores);

#endif
