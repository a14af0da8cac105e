/* Wrappers for the C library's calls that start a thread or a process, which the shared library exports.
 *
 * What a thread starts inherits its CPUs, signal mask and floating-point mode, and the kernel can reset none of them.
 * So a thread of the runtime's takes on the program's settings for the length of such a call. For any other thread the
 * wrappers only pass the call on. A new thread also gets a stack for signal handlers, if they are wanted. */
#include "hal/next.h"
#include "hal/thread.h"

#include <errno.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
#define WRAP(linkage, wrapper, type, name, parameters, arguments) \
    HAL_FIND_NEXT(name)                                           \
    linkage type wrapper parameters                               \
    {                                                             \
        HAL_NEXT(type, name, parameters);                         \
        if (!hal_heritage)                                        \
            return next arguments;                                \
        struct hal_thread_state own;                              \
        hal_thread_save(&own);                                    \
        hal_thread_adopt(hal_heritage);                           \
        type result = next arguments;                             \
        const int call_errno = errno;                             \
        hal_thread_adopt(&own);                                   \
        errno = call_errno;                                       \
        return result;                                            \
    }

#define EXPORTED __attribute__((visibility("default")))
#define EXPORT(type, name, parameters, arguments) WRAP(EXPORTED, name, type, name, parameters, arguments)

#define SPAWN_PARAMETERS                                                                                     \
    (pid_t * pid, const char *path, const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *how, \
     char *const arguments[], char *const environment[])

/* clang-format off */
WRAP(static, create_thread, int, pthread_create,
     (pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *argument), (thread, how, run, argument))
EXPORT(int, thrd_create, (thrd_t *thread, thrd_start_t run, void *argument), (thread, run, argument))
EXPORT(int, posix_spawn, SPAWN_PARAMETERS, (pid, path, actions, how, arguments, environment))
EXPORT(int, posix_spawnp, SPAWN_PARAMETERS, (pid, path, actions, how, arguments, environment))
EXPORT(int, system, (const char *command), (command))
EXPORT(FILE *, popen, (const char *command, const char *mode), (command, mode))
/* clang-format on */

struct routine {
    void *(*run)(void *);
    void *argument;
};

static void *run_with_signal_stack(void *allocated)
{
    const struct routine routine = *(struct routine *)allocated;
    free(allocated);
    hal_signal_stack_keep();
    return routine.run(routine.argument);
}

/* A sanitizer's own wrapper comes before this one. Nothing may run in a new thread until that has set it up. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming) */
__attribute__((weak, visibility("default"))) void __sanitizer_set_report_path(const char *path);

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *argument)
{
    const bool needs_stack = atomic_load(&hal_threads_want_signal_stacks) && !__sanitizer_set_report_path;
    struct routine *routine = needs_stack ? malloc(sizeof *routine) : NULL;
    if (!routine)
        return create_thread(thread, how, run, argument);
    *routine = (struct routine){run, argument};
    const int failure = create_thread(thread, how, run_with_signal_stack, routine);
    if (failure)
        free(routine);
    return failure;
}
/* NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
