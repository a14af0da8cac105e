/* The guard, which names each place where a tick allocates, takes a lock, sleeps or does blocking I/O.
 *
 * It is a library of its own. It is on in a program that links tactus::guard, or that `tactus guard` or `tactus run
 * --guard` runs. It prints each place to standard error, and turns an exit status of 0 into 1. Excuses do nothing
 * while it is off, so they can stay in a robot's code. */
#ifndef TACTUS_GUARD_H
#define TACTUS_GUARD_H

#include <tactus/status.h>

TCT_BEGIN_DECLS

/* Whether this process has the guard. rt-safe */
TCT_API bool tct_guard_is_on(void);

/* Prints the places that have not been printed yet. Returns TCT_TASK_FAILED, with one of them in `error`, if a tick has
 * passed through any since the previous check. So that no test passes unwatched, it returns TCT_NOT_FOUND if the guard
 * is off, and TCT_NOT_RUNNING if no tick has run since then, or only ticks of stand-ins. blocking */
TCT_API enum tct_status tct_guard_check(struct tct_error *error);

/* Excuses the calls whose backtrace has this function, FILE, FILE:LINE or shared library. Leading namespaces and
 * directories may be left out, and *, ? and [] match as in a shell. Call it before those ticks run. blocking */
TCT_API enum tct_status tct_guard_excuse(const char *place, struct tct_error *error);

/* In a tick: excuses what follows, up to the matching tct_guard_excuse_end or the task's return. rt-safe */
TCT_API void tct_guard_excuse_begin(void);

/* Ends the innermost tct_guard_excuse_begin. rt-safe */
TCT_API void tct_guard_excuse_end(void);

TCT_END_DECLS

#endif
