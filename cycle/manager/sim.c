/* Stepping a runtime on virtual time. During a tick the clock shows that cycle's own time, which runs ahead as its
 * tasks spend it; between ticks it shows the common time, the latest release reached. */
#include "cycle/manager/sim.h"

#include "cycle/follow.h"
#include "cycle/manager/caller.h"
#include "cycle/tick.h"
#include "runtime/backends/backends.h"
#include "runtime/core/context.h"
#include "runtime/core/error.h"

#include <tactus/runtime.h>
#include <tactus/sim.h>
#include <tactus/units.h>

/* Ties go to the higher priority, then to the cycle that was declared first. */
static bool comes_before(const struct tct_cycle *a, const struct tct_cycle *b)
{
    if (a->next.at_ns != b->next.at_ns)
        return a->next.at_ns < b->next.at_ns;
    if (a->placement.priority != b->placement.priority)
        return a->placement.priority > b->placement.priority;
    return a->executor.id < b->executor.id;
}

static void sift_down(struct agenda *agenda, size_t at)
{
    struct tct_cycle **heap = agenda->heap;
    struct tct_cycle *sinking = heap[at];
    for (size_t child; (child = 2 * at + 1) < agenda->count; at = child) {
        child += child + 1 < agenda->count && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], sinking))
            break;
        heap[at] = heap[child];
    }
    heap[at] = sinking;
}

static void rebuild(struct manager *manager)
{
    struct agenda *agenda = &manager->agenda;
    agenda->count = agenda->triggered_count = 0;
    for (size_t i = 0; i < manager->cycle_count; i++) {
        struct tct_cycle *cycle = manager->cycles[i];
        if (cycle->phase == PHASE_OPEN)
            agenda->heap[agenda->count++] = cycle;
        if (cycle->phase == PHASE_OPEN && cycle->is_triggered)
            agenda->triggered[agenda->triggered_count++] = cycle;
    }
    for (size_t i = agenda->count / 2; i-- > 0;)
        sift_down(agenda, i);
    agenda->stale = false;
}

/* Descriptors are real even here. What has arrived on one releases its cycle now, or when that cycle is free. */
static void look_at_triggers(struct manager *manager)
{
    struct agenda *agenda = &manager->agenda;
    for (size_t i = 0; i < agenda->triggered_count; i++) {
        struct tct_cycle *cycle = agenda->triggered[i];
        const int64_t planned_ns = cycle->next.at_ns;
        if (planned_ns != TCT_FOREVER && cycle->now_ns <= agenda->now_ns)
            follow_look(cycle, 0);
        agenda->stale |= cycle->next.at_ns != planned_ns;
    }
}

/* When a cycle that is still in its tick will be free to look at its trigger. */
static int64_t next_look_ns(const struct agenda *agenda)
{
    int64_t next_ns = TCT_FOREVER;
    for (size_t i = 0; i < agenda->triggered_count; i++)
        if (agenda->triggered[i]->now_ns > agenda->now_ns)
            next_ns = min_i64(next_ns, agenda->triggered[i]->now_ns);
    return next_ns;
}

static void move_to(struct manager *manager, int64_t time_ns)
{
    manager->agenda.now_ns = max_i64(manager->agenda.now_ns, time_ns);
    clock_set(&manager->runtime.clock, manager->agenda.now_ns);
}

static int64_t run_end(const struct manager *manager)
{
    return min_i64(atomic_load_explicit(&manager->run.end_ns, memory_order_relaxed), CLOCK_HORIZON_NS);
}

static bool has_work(const struct tct_runtime *runtime, int64_t now_ns)
{
    return atomic_load_explicit(&runtime->has_virtual_work, memory_order_relaxed) ||
           backends_next_due_ns(runtime) <= now_ns;
}

/* All that happens between ticks. It may change anything. */
static void do_background(struct tct_runtime *runtime, int64_t now_ns)
{
    if (has_work(runtime, now_ns))
        backends_step(runtime);
    /* Callbacks may make work, and it more callbacks; what is left after a few turns waits for the next gap. */
    for (int turn = 0; service_step(&runtime->service) && turn < 16 && has_work(runtime, now_ns); turn++)
        backends_step(runtime);
}

/* The cycle whose tick comes next, if that is before `until_ns`. Timers and the supervisor's rounds that come due on
 * the way there have their turns. */
static struct tct_cycle *next_due(struct manager *manager, int64_t until_ns)
{
    struct agenda *agenda = &manager->agenda;
    for (;;) {
        if (supervisor_due_ns(&manager->supervisor) <= agenda->now_ns)
            supervisor_round(&manager->supervisor);
        do_background(&manager->runtime, agenda->now_ns);
        const int64_t stage_ns = manager->gpus.stage_count > 0 ? gpus_step(&manager->gpus) : TCT_FOREVER;
        if (agenda->stale)
            rebuild(manager);
        look_at_triggers(manager);
        if (agenda->stale)
            rebuild(manager);
        int64_t limit_ns = min_i64(until_ns, run_end(manager));
        int64_t tick_ns = agenda->count > 0 ? agenda->heap[0]->next.at_ns : TCT_FOREVER;
        int64_t timer_ns = min_i64(backends_next_due_ns(&manager->runtime), supervisor_due_ns(&manager->supervisor));
        timer_ns = min_i64(timer_ns, stage_ns);
        int64_t look_ns = next_look_ns(agenda);
        if (timer_ns >= min_i64(limit_ns, tick_ns) && (look_ns >= limit_ns || look_ns > tick_ns))
            return tick_ns < limit_ns ? agenda->heap[0] : NULL;
        move_to(manager, min_i64(timer_ns, look_ns));
    }
}

static void back_to_common_time(struct manager *manager)
{
    sift_down(&manager->agenda, 0);
    move_to(manager, 0);
}

/* A wake so late that it moves the cycle on to a later slot, which then has to wait its turn in the agenda. */
static bool oversleeps(struct tct_cycle *cycle)
{
    int64_t latency_ns = atomic_load_explicit(&cycle->runtime->clock.wake_latency_ns, memory_order_relaxed);
    int64_t woken_ns = cycle->next.at_ns + latency_ns;
    if (cycle->is_triggered || cycle->now_ns >= cycle->next.at_ns || woken_ns < cycle->next.following_ns)
        return false;
    cycle->now_ns = woken_ns;
    cycle->next = release_on_wake(&cycle->next, &cycle->rule, woken_ns);
    return true;
}

static bool begin_tick(struct manager *manager, struct tct_cycle *cycle)
{
    manager->agenda.now_ns = max_i64(manager->agenda.now_ns, cycle->next.at_ns);
    clock_set(&manager->runtime.clock, cycle->now_ns);
    watch_raise_held(cycle, manager->agenda.now_ns);
    if (!oversleeps(cycle) && tick_begin(cycle))
        return true;
    back_to_common_time(manager);
    return false;
}

void sim_end_tick(struct manager *manager, struct tct_cycle *cycle)
{
    tick_end(cycle);
    back_to_common_time(manager);
}

/* Runs ticks until `wanted` has begun one, which gives true, or until none is left before `until_ns`. */
static bool run_ticks(struct manager *manager, int64_t until_ns, const struct tct_cycle *wanted)
{
    for (struct tct_cycle *cycle; (cycle = next_due(manager, until_ns));) {
        if (!begin_tick(manager, cycle))
            continue;
        if (cycle == wanted)
            return true;
        sim_end_tick(manager, cycle);
    }
    if (!manager_is_running(manager))
        return false;

    move_to(manager, min_i64(until_ns, run_end(manager)));
    for (size_t i = 0; i < manager->agenda.count; i++)
        tick_account(manager->agenda.heap[i], manager->agenda.now_ns, false);
    if (manager->agenda.now_ns == run_end(manager))
        tct_request_stop(&manager->runtime);
    service_step(&manager->runtime.service);
    return false;
}

bool sim_begin_tick_of(struct manager *manager, struct tct_cycle *cycle)
{
    return cycle->phase == PHASE_OPEN && run_ticks(manager, TCT_FOREVER, cycle);
}

enum tct_status sim_run_until(struct manager *manager, int64_t until_ns, struct tct_error *error)
{
    enum tct_status status = runtime_take_turn(&manager->runtime, error);
    if (status != TCT_OK)
        return status;
    const struct tct_cycle *attached = caller_attached();
    if (manager_is_running(manager) && attached && attached->runtime == &manager->runtime)
        status = FAIL(error, TCT_BUSY, "this thread is attached to cycle \"%s\", so tct_cycle_wait steps the clock",
                      attached->config.name);
    else
        run_ticks(manager, until_ns, NULL);
    runtime_end_turn(&manager->runtime);
    return status;
}

/* Whether the duration can be added to this runtime's clock. */
static bool fits(const struct tct_runtime *runtime, int64_t duration_ns)
{
    return runtime && runtime->clock.is_virtual && duration_ns >= 0 &&
           duration_ns <= CLOCK_HORIZON_NS - clock_now(&runtime->clock);
}

static enum tct_status advance(struct manager *manager, int64_t duration_ns)
{
    if (!fits(&manager->runtime, duration_ns))
        return TCT_INVALID;
    bool was_running = manager_is_running(manager);
    int64_t until_ns = manager->agenda.now_ns + duration_ns;
    enum tct_status status = sim_run_until(manager, until_ns, NULL);
    if (status != TCT_OK)
        return status;
    if (was_running)
        move_to(manager, until_ns); /* even if the run ended on the way */
    return was_running ? TCT_OK : TCT_NOT_RUNNING;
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

enum tct_status tct_sim_spend(struct tct_runtime *runtime, int64_t duration_ns)
{
    const bool hangs = duration_ns == TCT_FOREVER;
    if (context_ticking != runtime || !fits(runtime, hangs ? 0 : duration_ns))
        return TCT_INVALID;
    clock_set(&runtime->clock, hangs ? CLOCK_HORIZON_NS : clock_now(&runtime->clock) + duration_ns);
    return TCT_OK;
}

enum tct_status tct_sim_lose(struct tct_runtime *runtime, enum tct_miss_cause cause, int64_t duration_ns)
{
    const bool is_loss = cause == TCT_MISS_BLOCKED || cause == TCT_MISS_PREEMPTED || cause == TCT_MISS_PAGE_FAULT;
    enum tct_status status = is_loss && fits(runtime, duration_ns) ? tct_sim_spend(runtime, duration_ns) : TCT_INVALID;
    if (status != TCT_OK)
        return status;
    struct hal_usage *baseline = &cycle_ticking(runtime)->witness.baseline;
    baseline->cpu_ns += duration_ns;
    baseline->waits -= cause != TCT_MISS_PREEMPTED;
    baseline->preemptions -= cause == TCT_MISS_PREEMPTED;
    baseline->major_faults -= cause == TCT_MISS_PAGE_FAULT;
    return TCT_OK;
}

enum tct_status tct_sim_wake_latency(struct tct_runtime *runtime, int64_t latency_ns)
{
    if (!fits(runtime, latency_ns))
        return TCT_INVALID;
    atomic_store_explicit(&runtime->clock.wake_latency_ns, latency_ns, memory_order_relaxed);
    return TCT_OK;
}
