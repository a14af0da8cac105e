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

/* Makes a client's library outlast any dlclose. It takes the loader's lock, so call it with none of the guard's. */
void watch_keep_loaded(const struct guard_client *client);

/* True in an excused part of a tick too. */
bool watch_is_in_tick(void);

#endif
