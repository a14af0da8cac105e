/* For the tests of what a runtime does to the program around it. They link the shared library, since only that wraps
 * the calls that start threads. */
#ifndef TESTS_SUPPORT_PROGRAM_H
#define TESTS_SUPPORT_PROGRAM_H

#include "rig.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define SERVO "cycles: [{name: servo, period: 2ms, tasks: [{name: a}]}]\n"
#define ATTACHED_SERVO "cycles: [{name: servo, period: 2ms, thread: caller, tasks: [{name: a}]}]\n"

static struct tct_runtime *runtime;

static inline const char *need_plain_build(void)
{
    if (EMULATED)
        return "an emulator has its own idea of memory and processes";
    return SANITIZED ? "a sanitizer has its own idea of stacks and memory" : NULL;
}

/* For a child that starts threads, or is forked among them. */
static inline const char *need_forks(void)
{
    return SANITIZED || EMULATED ? "sanitizers and emulators do not keep their own locks safe across a fork" : NULL;
}

/* Returns the exit status, or the signal negated. A child that hangs is killed, since it may have blocked signals. */
static inline int end_of(pid_t child)
{
    int status;
    for (int naps = 0; waitpid(child, &status, WNOHANG) == 0; naps++, nap())
        if (naps == 50000)
            kill(child, SIGKILL);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

/* Check's assertions write to a file that the parent shares, so a child has its own. */
#define child_assert(condition)                                                        \
    do {                                                                               \
        if (!(condition)) {                                                            \
            dprintf(STDERR_FILENO, "line %d, in a child: %s\n", __LINE__, #condition); \
            _exit(1);                                                                  \
        }                                                                              \
    } while (0)

static inline void start_servo(const char *table, tct_tick_fn *task)
{
    runtime = open_real(table);
    assert_ok(tct_bind(runtime, "servo.a", task, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
}

static inline int return_zero(void *context, const void *args, void *result)
{
    return 0;
}

static inline void attach_for_a_tick(void)
{
    struct tct_cycle *cycle;
    assert_ok(tct_cycle_attach(runtime, "servo", &cycle, NULL));
    assert_ok(tct_cycle_wait(cycle, NULL));
    tct_cycle_detach(cycle);
}

#endif
