/* An ordinary thread of the runtime's, with its stack, that can be moved and joined within a time.
 * Whoever owns one keeps calls on it apart. */
#ifndef RUNTIME_CORE_SIDE_THREAD_H
#define RUNTIME_CORE_SIDE_THREAD_H

#include "hal/thread.h"

#include <stdatomic.h>
#include <tactus/base.h>

struct side_thread_setup {
    const char *name;
    size_t stack_bytes;
    const cpu_set_t *cpus;
    bool sets_priorities; /* so it keeps the capability for that */
};

struct side_thread {
    struct tct_runtime *runtime;
    void (*run)(void *argument);
    void *argument;
    bool sets_priorities;
    bool started; /* and not yet joined */
    _Atomic pid_t tid;
    int setup_errno; /* published by `tid` */
    atomic_bool returned;
    struct hal_thread thread;
    struct hal_region stack;
};

/* Gives 0, or an errno and then `run` is not called. */
int side_thread_start(struct side_thread *side, struct tct_runtime *runtime, struct side_thread_setup setup,
                      void (*run)(void *argument), void *argument);

/* Gives false if it is still running at `until_ns`. One that was never started counts as joined. */
bool side_thread_join(struct side_thread *side, int64_t until_ns);
void side_thread_move(struct side_thread *side, const cpu_set_t *cpus);

#endif
