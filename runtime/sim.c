/* A runtime on the simulated kernel, and the public calls that step it. */
#include "runtime/sim.h"

#include "executor/backends/backends.h"
#include "hal/sim/sim.h"
#include "runtime/manager.h"

#include <assert.h>
#include <tactus/sim.h>

enum {
    /* Callbacks may make work, and work more callbacks. What is left after this many turns waits for the next tick. */
    MOST_TURNS = 16
};

static_assert(sizeof(struct context) == SIM_LOCALS_BYTES, "the simulated kernel swaps the whole of a thread's context");

static bool has_background_work(struct manager *manager, bool has_news)
{
    const struct tct_runtime *runtime = &manager->runtime;
    return atomic_load_explicit(&runtime->has_virtual_work, memory_order_relaxed) ||
           backends_next_due_ns(runtime) < manager->background.due_ns || (has_news && manager->gpus.stages.count > 0);
}

/* Submitting a task or raising an event makes no wake that the kernel would see. */
static void look_for_work(void *context, bool has_news)
{
    struct manager *manager = context;
    struct background *background = &manager->background;
    struct events *events = &manager->runtime.events;
    if (has_news)
        background->turns = 0;
    if (!background->is_ready || background->turns == MOST_TURNS)
        return;
    const bool has_work = has_background_work(manager, has_news);
    /* The supervisor runs ahead of an instant's ticks, and events that are due then should have theirs counted. */
    const bool is_ahead = thread_context.thread == &manager->supervisor.thread && !atomic_load(&events->raised);
    const bool has_events = !is_ahead && events_due(events);
    if (has_work)
        kernel_signal(manager->runtime.kernel, &background->wakes);
    if (has_events)
        service_wake(&manager->runtime.service);
    background->turns += has_work || has_events;
}

struct kernel *sim_kernel_for(struct manager *manager)
{
    return sim_create((struct sim_setup){context_address, look_for_work, manager});
}

/* Returns when they next have something to do. */
static int64_t step_executors(struct manager *manager)
{
    backends_step(&manager->runtime);
    return min_i64(gpus_step(&manager->gpus), backends_next_due_ns(&manager->runtime));
}

static void do_background_work(void *argument)
{
    struct manager *manager = argument;
    struct background *background = &manager->background;
    thread_context.serving = NULL; /* each executor says so for its own tasks */
    for (uint32_t wakes; wakes = atomic_load(&background->wakes), !background->quits;) {
        background->due_ns = manager_now(manager) < run_end_ns(&manager->run) ? step_executors(manager) : TCT_FOREVER;
        kernel_wait(manager->runtime.kernel, &background->wakes, wakes, background->due_ns);
    }
}

int sim_start_background(struct manager *manager)
{
    const struct side_thread_setup setup = {"tct-background", .cpus = &manager->spare_cpus};
    int failure = side_thread_start(&manager->background.thread, &manager->runtime, setup, do_background_work, manager);
    manager->background.is_ready = !failure;
    return failure;
}

void sim_end_background(struct manager *manager)
{
    struct background *background = &manager->background;
    if (!background->is_ready)
        return;
    background->is_ready = false;
    background->quits = true;
    kernel_signal(manager->runtime.kernel, &background->wakes);
    side_thread_join(&background->thread, TCT_FOREVER);
}

void sim_end_step(struct manager *manager, uint32_t changes)
{
    const bool is_over = manager_now(manager) == run_end_ns(&manager->run);
    if (is_over) {
        runtime_alert(&manager->runtime);
        run_wake_loops(&manager->run);
    }
    if (is_over || events_due(&manager->runtime.events))
        kernel_wait(manager->runtime.kernel, &manager->changes, changes, manager_now(manager));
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

enum tct_status tct_sim_spend(struct tct_runtime *runtime, int64_t duration_ns)
{
    const bool hangs = duration_ns == TCT_FOREVER;
    if (!cycle_ticking(runtime) || !fits(runtime, hangs ? 0 : duration_ns))
        return TCT_INVALID;
    if (hangs)
        hang(cycle_ticking(runtime));
    else
        sim_spend(runtime->kernel, duration_ns);
    return TCT_OK;
}

enum tct_status tct_sim_lose(struct tct_runtime *runtime, enum tct_miss_cause cause, int64_t duration_ns)
{
    const bool is_loss = cause == TCT_MISS_BLOCKED || cause == TCT_MISS_PREEMPTED || cause == TCT_MISS_PAGE_FAULT;
    if (!is_loss || !cycle_ticking(runtime) || !fits(runtime, duration_ns))
        return TCT_INVALID;
    static const enum sim_loss losses[] = {
        [TCT_MISS_BLOCKED] = SIM_BLOCKED, [TCT_MISS_PREEMPTED] = SIM_PREEMPTED, [TCT_MISS_PAGE_FAULT] = SIM_PAGE_FAULT};
    sim_lose(runtime->kernel, losses[cause], duration_ns);
    return TCT_OK;
}

enum tct_status tct_sim_wake_latency(struct tct_runtime *runtime, int64_t latency_ns)
{
    if (!fits(runtime, latency_ns))
        return TCT_INVALID;
    sim_set_wake_latency(runtime->kernel, latency_ns);
    return TCT_OK;
}
