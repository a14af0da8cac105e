/* Starting and stopping. A start goes: loop threads, supervisor, memory, other executors, hooks, epoch, gates. A stop
 * goes: intakes and gates, loops, counts, supervisor, hooks, backlogs, other executors. A failed start is undone by
 * that same stop. */
#include "cycle/manager/lifecycle.h"

#include "cycle/manager/admission.h"
#include "cycle/manager/hooks.h"
#include "cycle/manager/host.h"
#include "cycle/manager/loop.h"
#include "cycle/manager/sim.h"
#include "cycle/tick.h"
#include "runtime/backends/backends.h"
#include "runtime/core/error.h"
#include "runtime/core/text.h"
#include "runtime/pool/pool.h"

#include <tactus/runtime.h>
#include <tactus/units.h>

/* From opening the gates to the first release: time for each thread to get from its gate to its first sleep. */
static const int64_t LEAD_NS = 2 * TCT_MS;
static const int64_t LEAD_PER_CYCLE_NS = 50 * TCT_US;

/* In a virtual machine the kernel's tick can take 200 us, and the loop wakes up to 100 us before its release. */
static const int64_t PAST_KERNEL_TICK_NS = 300 * TCT_US;

static const int64_t LAST_SLOTS_NS = 100 * TCT_MS;

/* For the loops that a stuck one was starving, once it is out of their way. */
static const int64_t AFTER_DEMOTION_NS = 100 * TCT_MS;

struct cycles {
    struct tct_cycle *const *at;
    size_t count;
};

static struct cycles all_of(const struct manager *manager)
{
    return (struct cycles){manager->cycles, manager->cycle_count};
}

static bool is_active(const struct tct_cycle *cycle)
{
    return cycle->phase == PHASE_LAUNCHED || cycle->phase == PHASE_OPEN;
}

/* Halts the loops, and waits for each within its patience. */
static void await_loops(struct manager *manager, struct cycles cycles)
{
    int64_t from_ns = hal_now();
    for (size_t i = 0; i < cycles.count; i++)
        loop_halt(cycles.at[i]);
    for (size_t i = 0; i < cycles.count; i++)
        if (is_active(cycles.at[i]) && !loop_await(cycles.at[i], loop_patience_ends(cycles.at[i], from_ns)))
            loop_demote(manager, cycles.at[i]);
}

/* A stop can come between a loop's look at the flag and its tick, so the run ends after the last slot that any loop
 * counted. Every cycle is then made up to that same time. */
static void settle(struct manager *manager, struct cycles cycles, bool ends_run)
{
    bool ran[TCT_MAX_CYCLES];
    int64_t until_ns = hal_now() + AFTER_DEMOTION_NS;
    for (size_t i = 0; i < cycles.count; i++) {
        struct tct_cycle *cycle = cycles.at[i];
        bool left = is_active(cycle) && loop_await(cycle, until_ns);
        ran[i] = left && cycle->phase == PHASE_OPEN;
        if (ran[i] && ends_run)
            manager->stopped_ns = max_i64(manager->stopped_ns, cycle->accounted_ns);
        if (left)
            cycle->phase = PHASE_LEFT;
    }
    for (size_t i = 0; i < cycles.count; i++)
        if (ran[i])
            tick_account(cycles.at[i], manager->stopped_ns, true);
}

/* For halted loops. Can be repeated: each call takes every cycle as far as it will go, and appends the others to
 * `stuck`. */
static void bring_to_rest(struct manager *manager, struct cycles cycles, char *stuck, size_t size)
{
    hooks_stop_halted(manager);

    int64_t until_ns = hal_now() + manager->runtime.stop_timeout_ns;
    for (size_t i = 0; i < cycles.count; i++) {
        struct tct_cycle *cycle = cycles.at[i];
        if (cycle->phase == PHASE_LEFT && loop_reap(cycle, until_ns))
            cycle->phase = PHASE_AT_REST;
        if (cycle->phase != PHASE_AT_REST)
            loop_describe_stuck(cycle, stuck, size);
    }
    manager->agenda.stale = true;
}

static enum tct_status fail_if_stuck(const struct manager *manager, const char *stuck, struct tct_error *error)
{
    if (!*stuck)
        return TCT_OK;
    return FAIL(error, TCT_STUCK, "%s; the stop gave up after stop_timeout (%s) and left its memory alone", stuck,
                tct_duration_format(manager->runtime.stop_timeout_ns).text);
}

static void record_run(struct manager *manager, bool running)
{
    struct telemetry *telemetry = &manager->runtime.telemetry;
    telemetry_begin_change(telemetry);
    telemetry->run->running = running;
    telemetry->run->epoch_ns = manager->run.epoch_ns;
    if (!running)
        telemetry->run->finished_ns += max_i64(manager->stopped_ns - manager->run.epoch_ns, 0);
    telemetry_end_change(telemetry);
    atomic_fetch_add(&manager->changes, 1);
    manager->runtime.clock.wake(&manager->changes);
}

static void mark_stop(struct manager *manager)
{
    int64_t never = TCT_FOREVER;
    atomic_compare_exchange_strong(&manager->run.stop_ns, &never, clock_now(&manager->runtime.clock));
}

static enum tct_status stop(struct manager *manager, struct tct_error *error)
{
    bool was_running = manager_is_running(manager);
    if (was_running) {
        mark_stop(manager);
        /* On virtual time, a task that asked for the stop may have been ahead of the common clock. */
        manager->stopped_ns = min_i64(atomic_load(&manager->run.stop_ns), clock_now(&manager->runtime.clock));
        manager->stopped_ns = min_i64(manager->stopped_ns, atomic_load(&manager->run.end_ns));
    }
    struct telemetry *telemetry = &manager->runtime.telemetry;
    char stuck[sizeof telemetry->run->stuck] = "";
    await_loops(manager, all_of(manager));
    settle(manager, all_of(manager), was_running);
    /* Before the stop hooks, which may close what the handler uses. */
    if (!supervisor_stop(&manager->supervisor, hal_now() + manager->runtime.stop_timeout_ns))
        text_copy(stuck, sizeof stuck, "the fault handler or the heartbeat hook has not returned");
    bring_to_rest(manager, all_of(manager), stuck, sizeof stuck);
    if (was_running)
        channels_set_stopped(&manager->channels, true);
    backends_stop_sources(&manager->runtime);
    gpus_begin_stop(&manager->gpus, stuck, sizeof stuck);
    backends_stop_pool(&manager->runtime, stuck, sizeof stuck);
    gpus_end_stop(&manager->gpus, stuck, sizeof stuck);
    backends_stop_low_latency(&manager->runtime, stuck, sizeof stuck);
    host_release(manager);
    manager->stop_result.status = fail_if_stuck(manager, stuck, &manager->stop_result);
    telemetry_begin_change(telemetry);
    text_copy(telemetry->run->stuck, sizeof stuck, stuck);
    telemetry_end_change(telemetry);
    if (was_running) {
        service_release_held(&manager->runtime.service);
        record_run(manager, false);
    }
    return error_pass(error, &manager->stop_result);
}

static bool stop_requested(const struct manager *manager)
{
    return atomic_load(&manager->run.stop_ns) != TCT_FOREVER;
}

static bool is_over(const struct manager *manager)
{
    return manager_is_running(manager) &&
           (stop_requested(manager) || clock_now(&manager->runtime.clock) >= atomic_load(&manager->run.end_ns));
}

static void finish_run(struct manager *manager)
{
    /* At a planned end the loops leave by themselves, and one that is a little behind still gets its last slots. */
    int64_t from_ns = hal_now();
    for (size_t i = 0; i < manager->cycle_count && !stop_requested(manager); i++)
        loop_await(manager->cycles[i], from_ns + LAST_SLOTS_NS);
    stop(manager, NULL);
}

int64_t lifecycle_duty(struct tct_runtime *runtime)
{
    struct manager *manager = manager_of(runtime);
    int64_t wanted_ns = pool_tend(runtime->pool);
    if (is_over(manager)) {
        /* Whoever has the lock may be waiting for a stuck task, and cleanups and events must go on meanwhile. */
        if (!manager_try_lock(manager))
            return hal_now() + TCT_MS;
        if (is_over(manager))
            finish_run(manager);
        manager_unlock(manager);
    }
    runtime_refresh_telemetry(runtime);
    return manager_is_running(manager) ? min_i64(wanted_ns, atomic_load(&manager->run.end_ns)) : wanted_ns;
}

static int64_t first_release_from_now(const struct manager *manager, struct cycles cycles)
{
    int64_t lead_ns = manager_is_virtual(manager) ? 0 : LEAD_NS + (int64_t)cycles.count * LEAD_PER_CYCLE_NS;
    return clock_now(&manager->runtime.clock) + lead_ns;
}

/* The kernel's own tick comes on whole milliseconds. A grid that happened to share its phase would meet it on release
 * after release, so the epoch puts the fastest cycle's releases clear of it. */
static int64_t choose_epoch(const struct manager *manager)
{
    int64_t earliest_ns = first_release_from_now(manager, all_of(manager));
    if (manager_is_virtual(manager) || manager->cycle_count == 0)
        return earliest_ns;
    const struct tct_cycle *fastest = manager->cycles[0];
    for (size_t i = 1; i < manager->cycle_count; i++)
        fastest = manager->cycles[i]->period_ns < fastest->period_ns ? manager->cycles[i] : fastest;
    int64_t phase_ns = min_i64(fastest->period_ns / 2, PAST_KERNEL_TICK_NS);
    return earliest_ns + TCT_MS - (earliest_ns + fastest->config.offset_ns - phase_ns) % TCT_MS;
}

static enum tct_status start_supervisor(struct manager *manager, struct tct_error *error)
{
    int failure = supervisor_start(&manager->supervisor, &manager->spare_cpus);
    return failure ? FAIL_OS(error, failure, "cannot start the supervisor's thread") : TCT_OK;
}

/* All that can fail. No task has ticked when it does, and the caller brings the cycles to rest. */
static enum tct_status make_ready(struct manager *manager, struct cycles cycles, struct tct_error *error)
{
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < cycles.count && status == TCT_OK; i++)
        status = admission_check(manager, cycles.at[i], NULL, error);
    for (size_t i = 0; i < cycles.count && status == TCT_OK; i++)
        status = hooks_check_bound(cycles.at[i], error);
    for (size_t i = 0; i < cycles.count && status == TCT_OK && !manager_is_running(manager); i++)
        status = cycle_fit_history(cycles.at[i], error);
    for (size_t i = 0; i < cycles.count && status == TCT_OK; i++)
        status = loop_launch(manager, cycles.at[i], error);
    if (status == TCT_OK && !manager_is_running(manager))
        status = start_supervisor(manager, error);
    if (status == TCT_OK)
        status = host_grant_supervisor(manager, error);
    if (status == TCT_OK && !manager_is_running(manager))
        status = host_acquire(manager, error);
    for (size_t i = 0; i < cycles.count && status == TCT_OK; i++)
        status = host_lock_cycle(manager, cycles.at[i], error);
    if (status == TCT_OK && !manager_is_running(manager))
        status = backends_start(&manager->runtime, error);
    if (status == TCT_OK && !manager_is_running(manager))
        status = gpus_start(&manager->gpus, &manager->spare_cpus, error);
    for (size_t i = 0; i < cycles.count && status == TCT_OK; i++)
        queue_open(&cycles.at[i]->inbox.queue); /* so that a start hook can send a first command */
    for (size_t i = 0; i < cycles.count && status == TCT_OK; i++)
        status = hooks_start_cycle(manager, cycles.at[i], error);
    return status;
}

static enum tct_status start(struct manager *manager, int64_t duration_ns, struct tct_error *error)
{
    if (atomic_load(&manager->closing))
        return FAIL(error, TCT_BUSY, "the runtime is being closed");
    if (manager_is_running(manager) && !is_over(manager))
        return FAIL(error, TCT_RUNNING, "the runtime is running already");
    enum tct_status status = stop(manager, error); /* whatever the previous run left */
    if (status != TCT_OK)
        return status;

    atomic_store(&manager->run.stop_ns, TCT_FOREVER);
    channels_set_stopped(&manager->channels, false);
    status = make_ready(manager, all_of(manager), error);
    if (status != TCT_OK) {
        channels_set_stopped(&manager->channels, true);
        stop(manager, NULL);
        return status;
    }
    manager->run.epoch_ns = choose_epoch(manager);
    atomic_store(&manager->run.end_ns, time_after(manager->run.epoch_ns, duration_ns));
    supervisor_begin(&manager->supervisor);
    for (size_t i = 0; i < manager->cycle_count; i++)
        loop_open(manager->cycles[i], manager->run.epoch_ns);
    record_run(manager, true);
    return TCT_OK;
}

enum tct_status lifecycle_join(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error)
{
    const struct cycles one = {&cycle, 1};
    enum tct_status status = make_ready(manager, one, error);
    if (status == TCT_OK)
        loop_open(cycle, first_release_from_now(manager, one));
    else
        lifecycle_stop_cycle(manager, cycle, NULL);
    return status;
}

enum tct_status lifecycle_stop_cycle(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error)
{
    char stuck[256] = "";
    const struct cycles one = {&cycle, 1};
    await_loops(manager, one);
    settle(manager, one, false);
    bring_to_rest(manager, one, stuck, sizeof stuck);
    return fail_if_stuck(manager, stuck, error);
}

enum tct_status tct_start_for(struct tct_runtime *runtime, int64_t duration_ns, struct tct_error *error)
{
    if (duration_ns <= 0)
        return FAIL(error, TCT_INVALID, "the duration of a run must be more than 0");
    enum tct_status status = manager_enter(runtime, "tct_start", error);
    if (status != TCT_OK)
        return status;
    status = start(manager_of(runtime), duration_ns, error);
    manager_leave(manager_of(runtime));
    service_wake(&runtime->service); /* so that it learns of the end, or of a stop that a hook asked for */
    return status;
}

enum tct_status tct_start(struct tct_runtime *runtime, struct tct_error *error)
{
    return tct_start_for(runtime, TCT_FOREVER, error);
}

/* Lets go of the lock before it waits for the service thread, whose callbacks may want it. */
static enum tct_status leave_and_flush(struct manager *manager, struct tct_error *error)
{
    enum tct_status status = error_pass(error, &manager->stop_result);
    manager_leave(manager);
    /* A callback that stops a stopped runtime and causes an event would otherwise be called again at once, for ever. */
    if (!service_is_current(&manager->runtime.service))
        service_release_held(&manager->runtime.service);
    enum tct_status flushed = runtime_flush(&manager->runtime, status == TCT_OK ? error : NULL);
    return status == TCT_OK ? flushed : status;
}

enum tct_status tct_stop(struct tct_runtime *runtime, struct tct_error *error)
{
    enum tct_status status = manager_enter(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    stop(manager_of(runtime), NULL);
    return leave_and_flush(manager_of(runtime), error);
}

void tct_request_stop(struct tct_runtime *runtime)
{
    if (!runtime)
        return;
    mark_stop(manager_of(runtime));
    service_wake(&runtime->service);
}

enum tct_status tct_wait(struct tct_runtime *runtime, int64_t timeout_ns, struct tct_error *error)
{
    enum tct_status status = manager_may_wait(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    struct manager *manager = manager_of(runtime);
    int64_t until_ns = timeout_ends(clock_now(&runtime->clock), timeout_ns);
    const uint32_t changes = atomic_load(&manager->changes);
    bool running = changes % 2 == 1;
    if (manager_is_virtual(manager))
        status = sim_run_until(manager, until_ns, error);
    else
        while (running && atomic_load(&manager->changes) == changes && hal_now() < until_ns)
            hal_wait(&manager->changes, changes, until_ns);
    if (status != TCT_OK)
        return status;
    if (running && atomic_load(&manager->changes) == changes)
        return FAIL(error, TCT_TIMED_OUT, "the runtime is still running");

    status = manager_enter(runtime, __func__, error);
    return status != TCT_OK ? status : leave_and_flush(manager, error);
}
