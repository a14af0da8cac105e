/* The last chances to report: before a process ends, and before a library whose frames may need naming is unloaded. */
#include "guard/guard.h"
#include "guard/traps/trap.h"
#include "guard/watch.h"

#include <stdlib.h>

HAL_FIND_NEXT(exit)
HAL_FIND_NEXT(_exit)
HAL_FIND_NEXT(quick_exit)
HAL_FIND_NEXT(dlclose)
HAL_FIND_NEXT(__assert_fail)

/* A task that calls it has left its tick for good. */
STAND_IN(void, exit, (int status))
{
    HAL_NEXT(void, exit, (int));
    watch_ignore(true);
    next(status);
}

/* glibc lets an exit handler call exit. It runs the remaining handlers, flushes the streams, and takes the new status.
 */
static void amend_status(int status, void *unused)
{
    (void)unused;
    const int amended = guard_exit_status(status);
    if (amended != status)
        stand_in_exit(amended);
}

/* Runs a function when the calling thread ends, which for the main thread is ahead of every exit handler. */
int at_thread_exit(void (*run)(void *), void *argument, void *address_in_library) __asm__("__cxa_thread_atexit_impl");

/* A `main` that returns from inside its own loop on virtual time is still in that tick. */
static void leave_tick(void *unused)
{
    (void)unused;
    watch_ignore(true);
}

/* A handler that is added this early runs after those of the program, and after all destructors. */
__attribute__((constructor)) static void watch_for_exit(void)
{
    static char in_library;
    on_exit(amend_status, NULL);
    at_thread_exit(leave_tick, NULL, &in_library);
}

STAND_IN(void, _exit, (int status))
{
    HAL_NEXT(void, _exit, (int));
    next(guard_exit_status(status));
}

STAND_IN(void, _Exit, (int status))
{
    stand_in__exit(status);
}

STAND_IN(void, quick_exit, (int status))
{
    HAL_NEXT(void, quick_exit, (int));
    next(guard_exit_status(status));
}

/* A test that fails an assertion still gets its places named. */
STAND_IN(void, __assert_fail, (const char *assertion, const char *file, unsigned line, const char *function))
{
    HAL_NEXT(void, __assert_fail, (const char *, const char *, unsigned, const char *));
    guard_report();
    next(assertion, file, line, function);
}

STAND_IN(int, dlclose, (void *library))
{
    HAL_NEXT(int, dlclose, (void *));
    guard_report();
    return next(library);
}
