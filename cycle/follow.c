/* A cycle that follows another clock. */
#include "cycle/follow.h"

#include "cycle/table/defaults.h"
#include "runtime/core/text.h"
#include "runtime/core/util.h"

#include <math.h>
#include <tactus/units.h>

enum {
    BACKLOG_PERIODS = 100 /* for which a descriptor may stay readable before that is worth an event */
};

/* A look that took this long is taken to have slept. */
static const int64_t LEAST_SLEEP_NS = 10 * TCT_US;

void follow_restart(struct tct_cycle *cycle, int64_t from_ns)
{
    if (cycle->is_triggered) {
        trigger_restart(&cycle->trigger, from_ns);
        follow_plan(cycle, cycle->accounted);
    }
    cycle->sync = sync_make(&cycle->config.sync, period_of(&cycle->config));
    counter_set(&cycle->record->sync.state, cycle->sync.state);
    /* Half a period at the full trim, four times over. */
    double pull_in_ns = 2e9 * (double)cycle->period_ns / (double)max_i64(cycle->config.sync.max_trim_ppb, 1);
    cycle->lock_by_ns = from_ns + (int64_t)fmin(fmax(pull_in_ns, 10 * TCT_S), 3600 * TCT_S);
}

/* Each release is a grid of its own, on which no slot is ever skipped. */
void follow_plan(struct tct_cycle *cycle, uint64_t slot)
{
    const struct grid grid = {{cycle->period_ns, 1}, max_i64(trigger_due_ns(&cycle->trigger), cycle->now_ns), slot};
    cycle->next = grid_release(&grid, slot);
}

void follow_look(struct tct_cycle *cycle, int64_t timeout_ns)
{
    if (!cycle->trigger.has_news) {
        const int64_t from_ns = clock_now(&cycle->runtime->clock);
        trigger_look(&cycle->trigger, timeout_ns);
        cycle->now_ns = max_i64(cycle->now_ns, clock_now(&cycle->runtime->clock));
        cycle->waiter.sleeps += cycle->now_ns - from_ns >= LEAST_SLEEP_NS;
        trigger_stamp(&cycle->trigger, cycle->now_ns);
    }
    follow_plan(cycle, cycle->next.slot);
}

void follow_begin_triggered(struct tct_cycle *cycle)
{
    /* Silence is paced from when each tick began, so that a long one is not followed by a burst. */
    const char *silence = trigger_release(&cycle->trigger, cycle->now_ns);
    cycle->tick.timed_out = silence != NULL;
    const int64_t backlog_ns = cycle->now_ns - cycle->trigger.emptied_ns;
    if (!silence && backlog_ns > BACKLOG_PERIODS * cycle->period_ns) {
        cycle->trigger.emptied_ns = cycle->now_ns;
        event_raise(&cycle->astray, &(struct occurrence){.status = TCT_FULL, .amount_ns = backlog_ns});
    }
    if (silence)
        watch_fault(cycle, DOING_NOTHING, &(struct fault_cause){TCT_FAULT_TIMEOUT, .amount = cycle->config.timeout_ns},
                    silence);
}

void follow_describe_astray(const struct event_source *source, char *text, size_t size)
{
    if (source->first.status == TCT_FULL)
        text_format(text, size,
                    "its trigger has been readable after every tick for %s: no task reads it, or too much is arriving",
                    tct_duration_format(source->first.amount_ns).text);
    else if (source->first.status == TCT_EMPTY)
        text_format(text, size, "sync has not locked: no task has called tct_sync_report");
    else
        text_format(text, size,
                    "sync has not locked: the phase error, now %s, does not stay within lock_within; check its sign, "
                    "its noise and max_trim",
                    tct_duration_format(source->first.amount_ns).text);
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
    if (sync->state == TCT_SYNC_LOST) {
        bool reports_came = sync->reported_ns > sync->confirmed_ns;
        watch_fault(cycle, DOING_NOTHING, &(struct fault_cause){TCT_FAULT_SYNC, .amount = sync->config.holdover_ns},
                    reports_came ? "its phase error is past lock_within" : "no phase error was reported");
    } else if (sync->state == TCT_SYNC_SEARCHING && release_ns >= cycle->lock_by_ns) {
        cycle->lock_by_ns = TCT_FOREVER;
        event_raise(&cycle->astray, &(struct occurrence){.status = sync->has_report ? TCT_TIMED_OUT : TCT_EMPTY,
                                                         .amount_ns = (int64_t)sync->error_ns});
    }
}

enum tct_status tct_sync_report(struct tct_runtime *runtime, int64_t phase_error_ns, enum tct_sync_state *state)
{
    struct tct_cycle *cycle = cycle_ticking(runtime);
    if (!cycle || !cycle->config.sync.enabled)
        return TCT_INVALID;
    sync_report(&cycle->sync, cycle->tick.release_ns, phase_error_ns);
    if (state)
        *state = cycle->sync.state;
    return TCT_OK;
}
