/* Tasks and workers that hold their threads until the test lets them go, and short forms of the pool's calls. */
#ifndef TESTS_SUPPORT_GATE_H
#define TESTS_SUPPORT_GATE_H

#include "rig.h"

#include <poll.h>

struct gate {
    _Atomic int entered;
    atomic_bool open;
};

static inline int wait_at_gate(void *context, const void *args, void *result)
{
    struct gate *gate = context;
    gate->entered++;
    await(gate->open);
    return 0;
}

static inline int poll_token(void *code, const struct tct_stop_token *stop)
{
    poll(&(struct pollfd){tct_stop_fd(stop), POLLIN, 0}, 1, -1);
    ck_assert(tct_stop_requested(stop));
    return code ? *(int *)code : 0;
}

static inline int run_until_cancelled(void *gate, const void *args, void *result)
{
    ((struct gate *)gate)->entered++;
    await(tct_task_cancelled());
    return 0;
}

static inline struct tct_task gated(struct gate *gate)
{
    return (struct tct_task){wait_at_gate, .context = gate};
}

static inline struct tct_future submit(struct tct_runtime *runtime, struct tct_task task)
{
    struct tct_future future;
    assert_ok(tct_submit_auto(runtime, NULL, &task, &future));
    return future;
}

/* Waits without limit, and releases. */
static inline enum tct_status outcome_of(struct tct_runtime *runtime, struct tct_future future)
{
    enum tct_status outcome = tct_future_wait(runtime, future, -1, NULL, 0);
    assert_ok(tct_future_release(runtime, future));
    return outcome;
}

static inline struct tct_pool_stats pool_stats(struct tct_runtime *runtime)
{
    struct tct_pool_stats stats;
    assert_ok(tct_pool_stats_read(runtime, &stats));
    return stats;
}

static inline struct tct_runtime *started(struct tct_runtime *runtime)
{
    assert_ok(tct_start(runtime, NULL));
    return runtime;
}

#define ONE_THREAD(keys) "pool: {threads: {min: 1, max: 1}, " keys "}"

/* A running runtime with one of its pool's threads held at the gate. */
static inline struct tct_runtime *start_held(struct gate *gate, const char *text)
{
    struct tct_runtime *runtime = started(open_real(text));
    assert_ok(tct_future_release(runtime, submit(runtime, gated(gate))));
    await(gate->entered);
    return runtime;
}

#endif
