/* Stopping. A stop goes: wind-down, ticks in progress, the fault handler, stop hooks, counts, threads, backlogs, other
 * executors. Any of the program's code can hold it up at any step. The loops do not depend on it: see leaving.h. */
#include "runtime/stop.h"

#include "base/error.h"
#include "base/journal.h"
#include "base/rcu.h"
#include "base/text.h"
#include "cycle/misses.h"
#include "executor/backends/backends.h"
#include "record/replay/replay.h"
#include "runtime/ending.h"
#include "runtime/hooks.h"
#include "runtime/host.h"
#include "runtime/items.h"
#include "runtime/loop.h"
#include "runtime/params.h"
#include "runtime/signals.h"

#include <tactus/runtime.h>

enum {
    STACK_BYTES = 1024 * 1024
};

/* At a planned end, for a loop that is a little behind to run its last slots. */
static const int64_t LAST_SLOTS_NS = 100 * TCT_MS;

/* For the loops that a stuck one was starving, once it is out of their way. */
static const int64_t AFTER_DEMOTION_NS = 100 * TCT_MS;

/* How long a crashed cycle's hooks wait for the fault handler. */
static const int64_t HANDLER_FIRST_NS = 7 * TCT_MS;

/* Waits until each loop has ended the tick that it was in, and gives up on those that do not. */
static void await_ticks(struct manager *manager, struct cycles cycles)
{
    const int64_t from_ns = manager_now(manager);
    for (size_t i = 0; i < cycles.count; i++)
        if (!loop_await_tick(cycles.at[i], loop_patience_ends(cycles.at[i], from_ns)))
            loop_demote(cycles.at[i]);
    const int64_t until_ns = manager_now(manager) + AFTER_DEMOTION_NS;
    for (size_t i = 0; i < cycles.count; i++)
        if (!loop_await_tick(cycles.at[i], until_ns))
            loop_give_up(cycles.at[i]);
}

/* A stop can come between a loop's look at the run and its tick, so the run ends after the last slot that any loop
 * counted. Every cycle is then made up to that same time, unless it had left before the wind-down. */
static void count_last_slots(struct manager *manager, struct cycles cycles, bool ends_run)
{
    bool ran[TCT_MAX_CYCLES];
    for (size_t i = 0; i < cycles.count; i++) {
        struct tct_cycle *cycle = cycles.at[i];
        const enum phase phase = cycle->phase;
        ran[i] = loop_try_retire(cycle) && phase == PHASE_OPEN;
        if (ran[i] && ends_run)
            manager->stopped_ns = max_i64(manager->stopped_ns, cycle->tally.before_ns);
    }
    for (size_t i = 0; i < cycles.count; i++) {
        const int64_t halted_ns = atomic_load(&cycles.at[i]->halted_ns);
        const bool left_early = halted_ns < manager->stopped_ns && halted_ns < run_end_ns(&manager->run);
        if (ran[i])
            misses_count_last_skips(cycles.at[i],
                                    left_early ? min_i64(run_wind_ns(&manager->run), halted_ns) : manager->stopped_ns);
    }
}

static void reap(struct manager *manager, struct cycles cycles, char *stuck, size_t size)
{
    const int64_t until_ns = manager_now(manager) + manager->runtime.stop_timeout_ns;
    for (size_t i = 0; i < cycles.count; i++) /* so that a stuck one does not use up the others' time */
        loop_release_thread(cycles.at[i]);
    for (size_t i = 0; i < cycles.count; i++)
        if (!loop_reap(cycles.at[i], until_ns))
            loop_describe_stuck(cycles.at[i], stuck, size);
}

static enum tct_status fail_if_stuck(const struct manager *manager, const char *stuck, struct tct_error *error)
{
    if (!*stuck)
        return TCT_OK;
    return FAIL(error, TCT_STUCK, "%s; the stop gave up after stop_timeout (%s) and left its memory alone", stuck,
                tct_duration_format(manager->runtime.stop_timeout_ns).text);
}

enum tct_status stop_cycle(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error)
{
    char stuck[256] = "";
    const struct cycles one = {&cycle, 1};
    for (struct task *task = task_first(cycle); task; task = task_next(task))
        params_end_with(manager, task->hook); /* its hook may have bound variables of cycles that run on */
    cycle_halt(cycle);
    await_ticks(manager, one);
    hooks_stop_in_turn(manager, cycle);
    loop_try_retire(cycle);
    reap(manager, one, stuck, sizeof stuck);
    return fail_if_stuck(manager, stuck, error);
}

static void stop_cycles(struct manager *manager, char *stuck, size_t size)
{
    const struct cycles cycles = manager_cycles(manager);
    const bool was_running = manager_is_running(manager);
    run_cut_short(&manager->run);
    if (was_running)
        manager->stopped_ns = run_end_ns(&manager->run);
    for (size_t i = 0; i < cycles.count; i++)
        queue_close(&cycles.at[i]->inbox.queue);
    run_wake_loops(&manager->run);

    replay_stop(manager->replay);
    await_ticks(manager, cycles);
    /* Before the hooks that keep their turn, which may close what the handler uses. */
    supervisor_finish_duty(&manager->supervisor, manager_begin_step(manager, 0));
    hooks_stop_in_turn(manager, NULL);
    irqs_give_back(manager, NULL); /* after the hooks, which may need their devices, and before a crash ends all */
    atomic_store(&manager->has_run_hooks, true);
    while (
        atomic_load(&manager->runtime.has_crashed)) /* no caller may get to exit before the process has died of that */
        kernel_pause(manager->runtime.kernel, TCT_FOREVER);

    count_last_slots(manager, cycles, was_running);
    reap(manager, cycles, stuck, size);
    arrivals_stop(&manager->arrivals);
    if (!supervisor_stop(&manager->supervisor))
        text_join(stuck, size, "; ", "the fault handler or the heartbeat hook has not returned");
}

static void stop_other_executors(struct manager *manager, char *stuck, size_t size)
{
    backends_stop_sources(&manager->runtime);
    items_begin_stop(&manager->runtime, stuck, size);
    backends_stop_pool(&manager->runtime, stuck, size);
    items_end_stop(&manager->runtime, stuck, size);
}

enum tct_status stop_run(struct manager *manager, struct tct_error *error)
{
    struct telemetry *telemetry = &manager->runtime.telemetry;
    const bool was_running = manager_is_running(manager);
    const bool was_starting = atomic_load(&manager->is_starting);
    char stuck[sizeof telemetry->run->stuck] = "";
    stop_cycles(manager, stuck, sizeof stuck);
    if (was_running || was_starting)
        items_set_stopped(&manager->runtime, true);
    stop_other_executors(manager, stuck, sizeof stuck);
    host_release(manager);

    manager->stop_result.status = fail_if_stuck(manager, stuck, &manager->stop_result);
    telemetry_begin_change(telemetry);
    text_copy(telemetry->run->stuck, sizeof stuck, stuck);
    telemetry_end_change(telemetry);
    if (was_running)
        atomic_store(&manager->run.requests, 0);
    run_reset(&manager->run);
    if (was_running) {
        service_release_held(&manager->runtime.service);
        service_wake(&manager->runtime.service);
        manager_record_run(manager, false);
    }
    atomic_store(&manager->has_run_hooks, false);
    return error_pass(error, &manager->stop_result);
}

/* For a run whose end has come. */
static void finish_run(struct manager *manager)
{
    const int64_t until_ns = manager_now(manager) + LAST_SLOTS_NS;
    for (size_t i = 0; i < manager->cycle_count; i++)
        while (!run_is_cut(&manager->run) && !loop_await_tick(manager->cycles[i], 0) &&
               kernel_pause(manager->runtime.kernel, until_ns))
            continue;
    stop_run(manager, NULL);
}

static void await_alert(struct manager *manager, uint32_t alerts, int64_t until_ns)
{
    kernel_wait(manager->runtime.kernel, &manager->runtime.alerts, alerts, until_ns);
}

/* Returns a cycle that owes a hook which could begin now, and cannot look after itself, since its thread has crashed or
 * is exiting. It cannot be removed either, as that thread never ends, so the pointer stays good. */
static struct tct_cycle *find_orphan(struct manager *manager, bool *any_is_owed)
{
    size_t at = 0;
    struct tct_cycle *cycle;
    rcu_enter();
    while ((cycle = slots_next(&manager->run.cycles, &at))) {
        if (!atomic_load(&cycle->lost_thread) || stop_hooks_next(&cycle->hooks) == 0)
            continue;
        *any_is_owed = true;
        if (atomic_load(&cycle->presence) != PRESENCE_INSIDE &&
            !stop_hooks_are_busy(&cycle->hooks, manager_now(manager)))
            break;
    }
    rcu_leave();
    return cycle;
}

/* Returns when to look again. */
static int64_t stand_in_for_lost_threads(struct manager *manager)
{
    supervisor_stand_in(&manager->supervisor);
    bool any_is_owed = false;
    for (struct tct_cycle *orphan; (orphan = find_orphan(manager, &any_is_owed));) {
        const int64_t until_ns = manager_now(manager) + HANDLER_FIRST_NS;
        while (!supervisor_is_up_to_date(&manager->supervisor) && kernel_pause(manager->runtime.kernel, until_ns))
            continue;
        stand_ins_run_next(&manager->stand_ins, &orphan->hooks);
    }
    return any_is_owed ? manager_now(manager) + TCT_MS : TCT_FOREVER;
}

/* Returns when to look again. Whoever has the lock may be in a long start hook, and a caller of tct_stop runs the stop
 * hooks itself. */
static int64_t try_to_finish(struct manager *manager)
{
    if (!manager_is_running(manager))
        return TCT_FOREVER;
    if (manager_now(manager) < run_end_ns(&manager->run))
        return run_end_ns(&manager->run);
    if (atomic_load(&manager->stoppers) > 0 && !atomic_load(&manager->run.lost_stopper))
        return TCT_FOREVER;
    if (!manager_try_lock(manager))
        return manager_now(manager) + TCT_MS;
    if (manager_is_running(manager) && manager_now(manager) >= run_end_ns(&manager->run))
        finish_run(manager);
    manager_unlock(manager);
    return manager_now(manager);
}

static void carry_out_stops(void *argument)
{
    struct manager *manager = argument;
    thread_context.controlling = &manager->runtime;
    for (uint32_t alerts; alerts = atomic_load(&manager->runtime.alerts), !atomic_load(&manager->stop_thread_quits);) {
        if (atomic_load(&manager->run.asked_ns) != TCT_FOREVER)
            run_wake_loops(&manager->run); /* the supervisor does too, unless the fault handler is holding it up */
        const int64_t look_ns = stand_in_for_lost_threads(manager);
        await_alert(manager, alerts, min_i64(look_ns, try_to_finish(manager)));
    }
}

int stop_thread_start(struct manager *manager)
{
    const struct side_thread_setup setup = {"tct-stop", STACK_BYTES, &manager->spare_cpus,
                                            .sets_priorities = manager->runtime.sets_irq_priorities};
    return side_thread_start(&manager->stop_thread, &manager->runtime, setup, carry_out_stops, manager);
}

void stop_thread_end(struct manager *manager, bool waits)
{
    if (!manager->stop_thread.started)
        return;
    atomic_store(&manager->stop_thread_quits, true);
    runtime_alert(&manager->runtime);
    side_thread_join(&manager->stop_thread, waits ? TCT_FOREVER : manager_now(manager) + SIDE_THREAD_QUIT_NS);
    if (waits)
        stand_ins_end(&manager->stand_ins);
}

/* Not under the lock, which the service thread's callbacks may want. */
static enum tct_status flush(struct manager *manager, enum tct_status status, struct tct_error *error)
{
    /* A callback that stops a stopped runtime and causes an event would otherwise be called again at once, for ever. */
    if (!service_is_current(&manager->runtime.service))
        service_release_held(&manager->runtime.service);
    enum tct_status flushed = runtime_flush(&manager->runtime, status == TCT_OK ? error : NULL);
    return status == TCT_OK ? flushed : status;
}

static void ask_if_active(struct manager *manager)
{
    if (!manager_is_running(manager) && !atomic_load(&manager->is_starting))
        return;
    run_ask_to_stop(&manager->run);
    run_wake_loops(&manager->run);
}

/* If a stop hook has thrown, the stop thread does the rest. */
static void leave_stop(struct manager **manager)
{
    atomic_fetch_sub(&(*manager)->stoppers, 1);
    runtime_alert(&(*manager)->runtime);
    manager_leave(*manager);
}

static enum tct_status wind_down_and_stop(struct manager *stopping, struct tct_error *error)
{
    atomic_fetch_add(&stopping->stoppers, 1);
    ask_if_active(stopping); /* before the lock, so that the loops need not wait for whoever has it */
    manager_lock(stopping);
    ON_EXIT(leave_stop) struct manager *manager = stopping;
    ask_if_active(manager); /* it may be another run by now */
    for (uint32_t alerts; alerts = atomic_load(&manager->runtime.alerts),
                          manager_is_running(manager) && manager_now(manager) < run_end_ns(&manager->run);)
        await_alert(manager, alerts, run_end_ns(&manager->run));
    if (manager_is_running(manager))
        finish_run(manager);
    else
        stop_run(manager, NULL);
    return error_pass(error, &manager->stop_result);
}

enum tct_status tct_stop(struct tct_runtime *runtime, struct tct_error *error)
{
    enum tct_status status = manager_take_turn(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    return flush(manager_of(runtime), wind_down_and_stop(manager_of(runtime), error), error);
}

/* Whether the calling task, or the caller's own loop, also asked in its previous run. */
static bool is_repeated_by_task(struct tct_cycle *cycle)
{
    const int doing = cycle_doing(cycle);
    const int64_t previous_ns = doing >= 0 ? cycle->task_slots[doing].previous_release_ns : cycle->current.at_ns;
    const bool is_repeated = cycle->has_requested && cycle->requested_ns >= previous_ns;
    cycle->has_requested = true;
    cycle->requested_ns = cycle->tick.release_ns;
    return is_repeated;
}

/* A program that passes a signal on, or that asks for as long as some condition holds, means one request. */
void tct_request_stop(struct tct_runtime *runtime)
{
    journal_status(CALL_REQUEST_STOP, TCT_OK, NULL, 0);
    if (!runtime || journal_is_replaying()) /* the recording has the wind-down that followed */
        return;
    struct tct_cycle *cycle = cycle_ticking(runtime);
    const bool is_same = (cycle && is_repeated_by_task(cycle)) || signals_have_just_asked(manager_of(runtime));
    run_request_stop(&manager_of(runtime)->run, !is_same);
}

bool tct_stop_is_pending(struct tct_runtime *runtime)
{
    if (!runtime)
        return false;
    const struct manager *manager = manager_of(runtime);
    const bool is_pending = atomic_load(&manager->run.requests) > 0 || atomic_load(&manager->must_not_start) ||
                            atomic_load(&manager->stoppers) > 0 || manager_now(manager) >= run_wind_ns(&manager->run);
    return journal_status(CALL_STOP_IS_PENDING, is_pending ? TCT_OK : TCT_EMPTY, NULL, 0) == TCT_OK;
}

void tct_wind_down_done(struct tct_runtime *runtime)
{
    struct manager *manager = runtime ? manager_of(runtime) : NULL;
    if (manager && manager_now(manager) >= run_wind_ns(&manager->run) && !run_is_cut(&manager->run))
        run_cut_short(&manager->run);
}

enum tct_status tct_wait(struct tct_runtime *runtime, int64_t timeout_ns, struct tct_error *error)
{
    enum tct_status status = manager_may_wait(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    struct manager *manager = manager_of(runtime);
    status = manager_await_stop(manager, timeout_ends(manager_now(manager), timeout_ns), error);
    if (status == TCT_OK)
        status = manager_enter(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    status = error_pass(error, &manager->stop_result);
    manager_leave(manager);
    status = flush(manager, status, error);
    ending_yield_to_exit();
    return status;
}
