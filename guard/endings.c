/* The last chances to report: before a process ends, and before a library whose frames may need naming is unloaded. */
#include "guard/guard.h"
#include "guard/traps/trap.h"
#include "guard/watch.h"

#include <stdlib.h>

HAL_FIND_NEXT(exit)
HAL_FIND_NEXT(_exit)
HAL_FIND_NEXT(quick_exit)
HAL_FIND_NEXT(dlclose)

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

/* A handler that is added this early runs after those of the program, and after all destructors. */
__attribute__((constructor)) static void watch_for_exit(void)
{
    on_exit(amend_status, NULL);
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

STAND_IN(int, dlclose, (void *library))
{
    HAL_NEXT(int, dlclose, (void *));
    guard_report();
    return next(library);
}
