/* A runtime on the simulated kernel, and the public calls that step it. */
#include "runtime/sim.h"

#include "base/journal.h"
#include "executor/backends/backends.h"
#include "hal/sim/sim.h"
#include "runtime/manager.h"

#include <assert.h>
#include <tactus/sim.h>

static_assert(sizeof(struct context) == SIM_LOCALS_BYTES, "the simulated kernel swaps the whole of a thread's context");

/* Raising an event makes no wake that the kernel would see. */
static void look_for_work(void *context)
{
    struct manager *manager = context;
    struct events *events = &manager->runtime.events;
    /* The supervisor runs ahead of an instant's ticks, and events that are due then should have theirs counted. */
    const bool is_ahead = thread_context.thread == &manager->supervisor.thread && stack_is_empty(&events->raised);
    if (manager->runtime.service.thread.started && !is_ahead && events_due(events))
        service_wake(&manager->runtime.service);
}

struct kernel *sim_kernel_for(struct manager *manager)
{
    return sim_create((struct sim_setup){context_address, look_for_work, manager});
}

/* Whether the duration can be added to this runtime's clock. */
static bool fits(const struct tct_runtime *runtime, int64_t duration_ns)
{
    return runtime && runtime->kernel->is_virtual && duration_ns >= 0 &&
           duration_ns <= SIM_HORIZON_NS - kernel_now(runtime->kernel);
}

static enum tct_status advance(struct manager *manager, int64_t duration_ns)
{
    if (!fits(&manager->runtime, duration_ns))
        return TCT_INVALID;
    if (!manager_is_running(manager))
        return TCT_NOT_RUNNING;
    const int64_t until_ns = manager_now(manager) + duration_ns;
    const enum tct_status status = manager_await_stop(manager, until_ns, NULL);
    if (status != TCT_OK)
        return status == TCT_TIMED_OUT ? TCT_OK : status;
    const _Atomic uint32_t nobody_wakes = 0; /* the run has ended on the way */
    kernel_wait(manager->runtime.kernel, &nobody_wakes, 0, until_ns);
    return TCT_OK;
}

enum tct_status tct_sim_advance(struct tct_runtime *runtime, int64_t duration_ns)
{
    enum tct_status status = manager_may_wait(runtime, __func__, NULL);
    if (status == TCT_OK)
        status = runtime_take_turn(runtime, NULL);
    if (status != TCT_OK)
        return status;
    status = advance(manager_of(runtime), duration_ns);
    runtime_end_turn(runtime);
    return status;
}

/* No real thread is stuck, so unlike a real hang this one ends when a stop or an edit has to wait for it. */
static void hang(struct tct_cycle *cycle)
{
    struct kernel *kernel = cycle->runtime->kernel;
    for (uint32_t wakes; wakes = atomic_load(&cycle->wakes), !atomic_load(&cycle->is_awaited);) {
        const int64_t left_ns = min_i64(run_end_ns(cycle->run), SIM_HORIZON_NS) - kernel_now(kernel);
        cycle->tick_was_cut = left_ns <= 0 || atomic_load(&cycle->state) != LOOP_RUNNING;
        if (cycle->tick_was_cut)
            return;
        sim_spin(kernel, &cycle->wakes, wakes, left_ns);
    }
}

/* In a replay the clock follows the recording. */
static bool may_take_time(struct tct_runtime *runtime, int64_t duration_ns)
{
    return cycle_ticking(runtime) && fits(runtime, duration_ns) && !journal_is_replaying();
}

enum tct_status tct_sim_spend(struct tct_runtime *runtime, int64_t duration_ns)
{
    const bool hangs = duration_ns == TCT_FOREVER;
    const enum tct_status status = may_take_time(runtime, hangs ? 0 : duration_ns) ? TCT_OK : TCT_INVALID;
    const enum tct_status answer = journal_status(CALL_SPEND, status, NULL, 0);
    if (status == TCT_OK && hangs)
        hang(cycle_ticking(runtime));
    else if (status == TCT_OK)
        sim_spend(runtime->kernel, duration_ns);
    return answer;
}

enum tct_status tct_sim_lose(struct tct_runtime *runtime, enum tct_miss_cause cause, int64_t duration_ns)
{
    const bool is_loss = cause == TCT_MISS_BLOCKED || cause == TCT_MISS_PREEMPTED || cause == TCT_MISS_PAGE_FAULT;
    const enum tct_status status = is_loss && may_take_time(runtime, duration_ns) ? TCT_OK : TCT_INVALID;
    const enum tct_status answer = journal_status(CALL_SPEND, status, NULL, 0);
    static const enum sim_loss losses[] = {
        [TCT_MISS_BLOCKED] = SIM_BLOCKED, [TCT_MISS_PREEMPTED] = SIM_PREEMPTED, [TCT_MISS_PAGE_FAULT] = SIM_PAGE_FAULT};
    if (status == TCT_OK)
        sim_lose(runtime->kernel, losses[cause], duration_ns);
    return answer;
}

enum tct_status tct_sim_wake_latency(struct tct_runtime *runtime, int64_t latency_ns)
{
    if (!fits(runtime, latency_ns))
        return TCT_INVALID;
    sim_set_wake_latency(runtime->kernel, latency_ns);
    return TCT_OK;
}
