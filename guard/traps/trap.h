/* Stand-ins for the functions that a tick must not call. Each tells of the call, and then passes it on.
 *
 * They keep no state across the call that they pass on, so an exception or a longjmp cannot leave them switched off.
 * Whoever links them defines the functions below: the guard does, and so do the tests of the runtime's own calls. */
#ifndef GUARD_TRAPS_TRAP_H
#define GUARD_TRAPS_TRAP_H

#include "hal/next.h"

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

enum trap_kind {
    TRAP_ALLOCATES,
    TRAP_FREES,
    TRAP_LOCKS,
    TRAP_TRIES_LOCK,
    TRAP_SLEEPS,
    TRAP_BLOCKS, /* in I/O */
    TRAP_SPAWNS,
};

/* Whether the calling thread is being watched. It may be called before any constructor has run. */
bool trap_is_set(void);

/* Only after that has returned true. It leaves errno as it is. `call` is a string literal. */
void trap_spring(enum trap_kind kind, const char *call);

/* Whether the runtime itself reads this descriptor in the calling thread's tick. Only descriptors.c asks. */
bool trap_is_own_descriptor(int fd);

/* Whether a call with this timeout, or this time to wait until, can wait at all. */
static inline bool trap_waits(const struct timespec *timeout)
{
    return !timeout || timeout->tv_sec != 0 || timeout->tv_nsec != 0;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */

/* Begins the definition of a stand-in. It has a name of its own in C, so that what the headers make of the real name,
 * be it a macro, an inline function or a promise that an argument is not NULL, does not matter. */
#define STAND_IN(type, name, parameters)                                                   \
    __attribute__((visibility("default"))) type stand_in_##name parameters __asm__(#name); \
    type stand_in_##name parameters

/* The condition is evaluated only for a thread that is watched. */
#define TRAP_AS(call, condition, kind, type, name, parameters, arguments) \
    HAL_FIND_NEXT(name)                                                   \
    STAND_IN(type, name, parameters)                                      \
    {                                                                     \
        HAL_NEXT(type, name, parameters);                                 \
        if (trap_is_set() && (condition))                                 \
            trap_spring(kind, call);                                      \
        return next arguments;                                            \
    }

#define TRAP_IF(condition, kind, type, name, parameters, arguments) \
    TRAP_AS(#name, condition, kind, type, name, parameters, arguments)
#define TRAP(kind, type, name, parameters, arguments) TRAP_AS(#name, true, kind, type, name, parameters, arguments)

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
