/* A cycle that follows another clock. */
#include "cycle/follow.h"

#include "base/journal.h"
#include "base/text.h"
#include "base/util.h"
#include "cycle/config.h"

#include <inttypes.h>
#include <math.h>
#include <tactus/units.h>

/* A look that took this long is taken to have slept. */
static const int64_t LEAST_SLEEP_NS = 10 * TCT_US;

/* Each release is a grid of its own, on which no slot is ever skipped. */
static void plan(struct tct_cycle *cycle, uint64_t slot)
{
    const int64_t due_ns = trigger_due_ns(&cycle->trigger);
    cycle->next = (struct release){slot, due_ns, time_after(due_ns, cycle->period_ns), {{cycle->period_ns, 1}, 0, 0}};
}

void follow_restart(struct tct_cycle *cycle, int64_t from_ns)
{
    if (cycle->is_triggered) {
        trigger_restart(&cycle->trigger, from_ns);
        cycle->input_watch = input_watch_start(cycle->period_ns, from_ns);
        plan(cycle, cycle->following_slot);
    }
    sync_restart(&cycle->sync, &cycle->config.sync, period_of(&cycle->config));
    counter_set(&cycle->record->sync.state, cycle->sync.state);
    atomic_store_explicit(&cycle->sync_is_lost, false, memory_order_relaxed);
    /* Half a period at the full trim, four times over. */
    double pull_in_ns = 2e9 * (double)cycle->period_ns / (double)max_i64(cycle->config.sync.max_trim_ppb, 1);
    cycle->lock_by_ns = from_ns + (int64_t)fmin(fmax(pull_in_ns, 10 * TCT_S), 3600 * TCT_S);
}

/* Fault and stopping tasks cannot wait for a robot that has nothing to say. */
static void note_safe_state(struct tct_cycle *cycle)
{
    struct trigger *trigger = &cycle->trigger;
    trigger->is_faulted = fault_is_latched(&cycle->runtime->fault);
    const bool is_normal = !trigger->is_faulted && cycle->now_ns < run_wind_ns(cycle->run);
    trigger->safe_since_ns = is_normal ? TCT_FOREVER : min_i64(trigger->safe_since_ns, cycle->now_ns);
}

bool follow_await_trigger(struct tct_cycle *cycle, int64_t end_ns)
{
    struct trigger *trigger = &cycle->trigger;
    struct kernel *kernel = cycle->runtime->kernel;
    const int64_t from_ns = cycle->now_ns = kernel_now(kernel);
    if (from_ns < trigger->heard_ns && trigger->is_fresh) { /* the run has yet to begin */
        const uint32_t wakes = atomic_load(&cycle->wakes);
        kernel_wait(kernel, &cycle->wakes, wakes, trigger->heard_ns);
        return false;
    }
    note_safe_state(cycle);
    if (trigger_is_undecided(trigger)) {
        const int64_t wind_ns = run_wind_ns(cycle->run);
        const int64_t until_ns = min_i64(trigger_due_ns(trigger), from_ns < wind_ns ? wind_ns : end_ns);
        watch_expect(&cycle->watch, trigger_due_ns(trigger));
        trigger_look(trigger, from_ns, until_ns);
        cycle->now_ns = kernel_now(kernel);
        cycle->waiter.sleeps += cycle->now_ns - from_ns >= LEAST_SLEEP_NS;
        waiter_note_sleep(&cycle->waiter, from_ns, cycle->now_ns);
        note_safe_state(cycle);
    }
    plan(cycle, cycle->next.slot);
    watch_expect(&cycle->watch, cycle->next.at_ns);
    return !trigger_is_undecided(trigger) || (trigger->has_looked && cycle->now_ns >= cycle->next.at_ns) ||
           (cycle->now_ns >= end_ns && cycle->next.at_ns >= end_ns);
}

static void watch_for_bursts(struct tct_cycle *cycle)
{
    const struct bursts bursts = input_watch_count(&cycle->input_watch, cycle->now_ns);
    if (bursts.releases > 0)
        event_raise(&cycle->bursts,
                    &(struct occurrence){TCT_FULL, .slot = (uint64_t)bursts.releases, .amount_ns = bursts.within_ns});
}

static void end_backlog(struct tct_cycle *cycle)
{
    input_watch_catch_up(&cycle->input_watch);
    cycle->tick.backlog = false;
}

static void watch_backlog(struct tct_cycle *cycle)
{
    const bool is_faulted = fault_is_latched(&cycle->runtime->fault);
    const int64_t lasted_ns = input_watch_backlog(&cycle->input_watch, cycle->now_ns, is_faulted);
    if (lasted_ns > 0)
        event_raise(&cycle->follow_events, &(struct occurrence){.status = TCT_FULL, .amount_ns = lasted_ns});
}

void follow_begin_triggered(struct tct_cycle *cycle)
{
    const int64_t timeout_ns = trigger_timeout_ns(&cycle->trigger);
    const struct trigger_release release = trigger_begin_tick(&cycle->trigger, cycle->tick.release_ns, cycle->now_ns);
    cycle->tick.timed_out = release.by_timer;
    cycle->tick.faulted |= release.by_timer && !cycle->tick.stopping; /* even if a re-arm has just come */
    cycle->tick.backlog = release.is_backlog;
    if (release.is_backlog && !release.by_timer)
        watch_backlog(cycle);
    else
        end_backlog(cycle);
    watch_for_bursts(cycle);
    if (release.silence && !cycle_is_lingering(cycle))
        watch_fault(cycle, DOING_NOTHING, &(struct fault_cause){TCT_FAULT_TIMEOUT, .amount = timeout_ns},
                    release.silence);
}

void follow_end_triggered(struct tct_cycle *cycle, uint64_t slot)
{
    trigger_end_tick(&cycle->trigger, cycle->now_ns);
    plan(cycle, slot);
}

/* Without an `always` task, only the tasks that would be held back could work the backlog off. */
bool follow_holds_back(struct tct_cycle *cycle)
{
    if (!cycle_has_tasks(cycle, TCT_WHEN_ALWAYS))
        return false;
    if (trigger_check_empty(&cycle->trigger)) {
        end_backlog(cycle);
        return false;
    }
    const int64_t held_ns = input_watch_hold(&cycle->input_watch, cycle->now_ns, cycle->watch.watchdog_ns);
    if (held_ns > 0) {
        watch_fault(cycle, DOING_NOTHING,
                    &(struct fault_cause){TCT_FAULT_TIMEOUT, FAULT_CODE_BACKLOG, .amount = held_ns},
                    "no task reads it, or too much is arriving");
        cycle->tick.faulted = true;
    }
    return true;
}

void follow_describe_bursts(const struct event_source *source, char *text, size_t size)
{
    text_format(text, size,
                "its trigger released %" PRIu64 " ticks in %s, far more than its rate; if messages come in bursts, "
                "`gather` takes each burst in one tick",
                source->first.slot, tct_duration_format(source->first.amount_ns).text);
}

void follow_describe_trouble(const struct event_source *source, char *text, size_t size)
{
    if (source->first.status == TCT_FULL)
        text_format(text, size,
                    "its trigger has been readable after every tick for %s: no task reads it, or too much is arriving",
                    tct_duration_format(source->first.amount_ns).text);
    else if (source->first.status == TCT_STALE)
        text_format(
            text, size,
            "sync has left its lock: the other clock has stepped by %s or stopped; report a clock that wraps by "
            "its own reading, not by the rest of a division",
            tct_duration_format(source->first.amount_ns).text);
    else if (source->first.status == TCT_EMPTY)
        text_format(text, size, "sync has not locked: no task has called tct_sync_report");
    else
        text_format(text, size,
                    "sync has not locked: the phase error, now %s, does not stay within lock_within; check its sign, "
                    "its noise and max_trim",
                    tct_duration_format(source->first.amount_ns).text);
}

static const char *explain_loss(const struct sync *sync)
{
    if (sync->readings.previous.release_ns > sync->reported_ns)
        return "the readings of the other clock do not keep pace with this one";
    return sync->reported_ns > sync->confirmed_ns ? "its phase error is past lock_within"
                                                  : "no phase error was reported";
}

void follow_trim(struct tct_cycle *cycle)
{
    struct sync *sync = &cycle->sync;
    const int64_t release_ns = cycle->current.at_ns;
    struct grid grid = cycle->next.grid;
    /* From the slot that was planned last time, which is not the one that ran if the wake was late. */
    grid.anchor_ns += sync_advance(sync, release_ns, cycle->next.slot - cycle->trimmed_slot);
    cycle->next = grid_release(&grid, cycle->next.slot);
    cycle->trimmed_slot = cycle->next.slot;

    struct sync_counters *counters = &cycle->record->sync;
    counter_set(&counters->error_ns, (uint64_t)(int64_t)sync->error_ns);
    counter_set(&counters->trim_ppb, (uint64_t)(int64_t)(sync->drift * 1e9));
    counter_set(&counters->state, sync->state);
    atomic_store_explicit(&cycle->sync_is_lost, sync->state == TCT_SYNC_LOST, memory_order_relaxed);
    if (sync->state == TCT_SYNC_LOST) {
        watch_fault(cycle, DOING_NOTHING, &(struct fault_cause){TCT_FAULT_SYNC, .amount = sync->config.holdover_ns},
                    explain_loss(sync));
    } else if (sync->state == TCT_SYNC_SEARCHING && release_ns >= cycle->lock_by_ns) {
        cycle->lock_by_ns = TCT_FOREVER;
        event_raise(&cycle->follow_events, &(struct occurrence){.status = sync->has_report ? TCT_TIMED_OUT : TCT_EMPTY,
                                                                .amount_ns = (int64_t)sync->error_ns});
    }
}

enum tct_status tct_sync_report(struct tct_runtime *runtime, int64_t phase_error_ns, enum tct_sync_state *state)
{
    struct tct_cycle *cycle = cycle_ticking(runtime);
    if (!cycle || !cycle->config.sync.enabled)
        return TCT_INVALID;
    const struct sync_step step = sync_report(&cycle->sync, cycle->tick.release_ns, phase_error_ns);
    if (step.left_lock)
        event_raise(&cycle->follow_events, &(struct occurrence){.status = TCT_STALE, .amount_ns = step.error_ns});
    if (state)
        *state = cycle->sync.state;
    return journal_status(CALL_SYNC_REPORT, TCT_OK, state, sizeof *state);
}
