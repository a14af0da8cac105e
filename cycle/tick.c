/* One period of a cycle. Nothing here allocates, locks or makes a system call, but for the sleep and the one wake that
 * hands cleanups over. */
#include "cycle/tick.h"

#include "cycle/table/defaults.h"
#include "runtime/core/context.h"
#include "runtime/core/util.h"

#include <tactus/units.h>

void tick_prepare(struct tct_cycle *cycle, int64_t from_ns)
{
    const struct grid grid = {period_of(&cycle->config), cycle->run->epoch_ns + cycle->config.offset_ns, 0};
    cycle->current = cycle->next = grid_release(&grid, grid_first_from(&grid, from_ns));
    cycle->has_ticked = false;
    cycle->accounted = cycle->next.slot;
    cycle->accounted_ns = 0;
    cycle->skipped = cycle->skipped_before_tick = 0;
    cycle->now_ns = clock_now(&cycle->runtime->clock);
    for (struct task *task = task_first(cycle); task; task = task_next(task)) {
        task->has_run = false;
        task->due_slot = 0;
    }
}

void tick_join(struct tct_cycle *cycle)
{
    cycle->now_ns = clock_now(&cycle->runtime->clock);
    if (cycle->now_ns > cycle->next.at_ns)
        cycle->next = grid_release(&cycle->current.grid, grid_first_from(&cycle->current.grid, cycle->now_ns));
}

static void skip_to(struct tct_cycle *cycle, uint64_t slot)
{
    if (slot <= cycle->accounted)
        return;
    counter_add(&cycle->record->skipped, slot - cycle->accounted);
    cycle->skipped += slot - cycle->accounted;
    cycle->accounted = slot;
    cycle->accounted_ns = grid_release(&cycle->current.grid, slot - 1).at_ns + 1;
}

void tick_account(struct tct_cycle *cycle, int64_t time_ns, bool final)
{
    if (!final && cycle->accounted == cycle->next.slot)
        return;
    time_ns = min_i64(time_ns, atomic_load_explicit(&cycle->run->end_ns, memory_order_relaxed));
    if (!final)
        time_ns = min_i64(time_ns, atomic_load_explicit(&cycle->run->stop_ns, memory_order_relaxed));
    uint64_t slot = grid_first_from(&cycle->current.grid, time_ns);
    skip_to(cycle, final || slot < cycle->next.slot ? slot : cycle->next.slot);
}

static void set_doing(struct tct_cycle *cycle, int doing)
{
    atomic_store_explicit(&cycle->doing, doing, memory_order_relaxed);
}

/* The tick as a task sees it that did not run in the previous one. */
static struct tct_tick own_view(const struct tct_cycle *cycle, struct task *task)
{
    struct tct_tick tick = cycle->tick;
    tick.period_ns *= (int64_t)task->every;
    tick.dt_ns = task->has_run ? tick.release_ns - task->previous_release_ns : tick.period_ns;
    tick.skipped = task->has_run ? cycle->skipped - task->previous_skipped : 0;

    task->has_run = true;
    task->previous_release_ns = tick.release_ns;
    task->previous_skipped = cycle->skipped;
    task->due_slot = (tick.slot / task->every + 1) * task->every; /* if that slot is skipped, the next tick serves */
    return tick;
}

static void run_task(struct tct_cycle *cycle, struct task *task)
{
    struct tct_tick view;
    const struct tct_tick *tick = &cycle->tick;
    if (task->every > 1 || !task->has_run) {
        view = own_view(cycle, task);
        tick = &view;
    }
    set_doing(cycle, (int)(task - cycle->task_places));
    int code = task->binding.run(tick, task->binding.context);

    int64_t began_ns = cycle->now_ns;
    cycle->now_ns = clock_now(&cycle->runtime->clock);
    histogram_record(&task->record->exec_ns, cycle->now_ns - began_ns);
    if (task->budget_ns > 0 && cycle->now_ns - began_ns > task->budget_ns)
        counter_add(&task->record->over_budget, 1);
    if (code != 0) {
        counter_add(&task->record->errors, 1);
        event_raise(&task->errors, &(struct occurrence){.status = TCT_TASK_FAILED, .code = code, .slot = tick->slot});
    }
}

static void describe_tick(struct tct_cycle *cycle)
{
    const struct release *next = &cycle->next;
    cycle->tick = (struct tct_tick){
        .slot = next->slot,
        .skipped = cycle->skipped + (next->slot - cycle->accounted) - cycle->skipped_before_tick,
        .release_ns = next->at_ns,
        .deadline_ns = next->at_ns + cycle->config.deadline_ns,
        .period_ns = cycle->period_ns,
        .dt_ns = cycle->has_ticked ? next->at_ns - cycle->current.at_ns : cycle->period_ns,
    };
}

static bool is_past_end(const struct tct_cycle *cycle)
{
    return cycle->next.at_ns >= atomic_load_explicit(&cycle->run->end_ns, memory_order_relaxed);
}

static bool is_stopping(const struct tct_cycle *cycle)
{
    return atomic_load_explicit(&cycle->gate, memory_order_relaxed) != GATE_OPEN ||
           atomic_load_explicit(&cycle->run->stop_ns, memory_order_relaxed) != TCT_FOREVER;
}

/* What can be done ahead is done before the spin, which also brings it back into the cache after the sleep. */
static bool await_release(struct tct_cycle *cycle)
{
    describe_tick(cycle);
    const struct task *first = task_first(cycle);
    if (first) {
        __builtin_prefetch(__extension__(const void *) first->binding.run);
        __builtin_prefetch(first->binding.context);
        __builtin_prefetch(&first->due_slot);
    }
    if (is_stopping(cycle))
        return false;

    cycle->now_ns = waiter_spin(&cycle->waiter, cycle->next.at_ns, &cycle->gate, GATE_OPEN);
    if (cycle->now_ns >= cycle->next.following_ns) {
        cycle->next = release_on_wake(&cycle->next, &cycle->rule, cycle->now_ns);
        describe_tick(cycle);
    }
    cycle->tick.start_ns = cycle->now_ns;
    return !is_stopping(cycle) && !is_past_end(cycle);
}

bool tick_begin(struct tct_cycle *cycle)
{
    if (is_stopping(cycle) || is_past_end(cycle) ||
        !waiter_sleep(&cycle->waiter, cycle->next.at_ns, &cycle->gate, GATE_OPEN))
        return false;

    uint64_t passes = atomic_load_explicit(&cycle->task_passes, memory_order_relaxed);
    atomic_store(&cycle->task_passes, passes + 1); /* see task_unlink */
    bool released = await_release(cycle);
    if (released) {
        context_ticking = cycle->runtime;
        skip_to(cycle, cycle->next.slot);
        for (struct task *task = task_first(cycle); task; task = task_next(task))
            if (cycle->tick.slot >= task->due_slot)
                run_task(cycle, task);
        set_doing(cycle, DOING_CALLERS_CODE);
    }
    /* Release: the tasks have been left. Pairs with the loads in task_unlink. */
    atomic_store_explicit(&cycle->task_passes, passes + 2, memory_order_release);
    return released;
}

static void run_queue(struct tct_cycle *cycle)
{
    const struct tct_queue_config *queue = &cycle->config.queue;
    struct inbox_limits limits = {
        .tasks = (uint64_t)queue->per_tick,
        .until_ns = cycle->tick.deadline_ns - cycle->config.deadline_ns / 10,
        .stop_ns = &cycle->run->stop_ns,
    };
    if (queue->budget_ns > 0)
        limits.until_ns = min_i64(limits.until_ns, cycle->now_ns + queue->budget_ns);
    set_doing(cycle, DOING_QUEUE);
    cycle->now_ns = inbox_run(&cycle->inbox, limits, cycle->now_ns);
}

static void count_tick(struct tct_cycle *cycle)
{
    const struct tct_tick *tick = &cycle->tick;
    struct cycle_record *record = cycle->record;
    histogram_record(&record->latency_ns, tick->start_ns - tick->release_ns);
    histogram_record(&record->exec_ns, cycle->now_ns - tick->start_ns);
    counter_add(&record->ticks, 1);
    counter_set(&record->spin_ns, (uint64_t)cycle->waiter.guard_ns);
    if (cycle->now_ns > cycle->current.following_ns)
        counter_add(&record->overruns, 1);
    if (cycle->now_ns > tick->deadline_ns) {
        counter_add(&record->deadline_misses, 1);
        event_raise(&cycle->misses, &(struct occurrence){.status = TCT_EXPIRED,
                                                         .slot = tick->slot,
                                                         .amount_ns = cycle->now_ns - tick->deadline_ns});
    }
}

void tick_end(struct tct_cycle *cycle)
{
    if (cycle->config.thread == TCT_THREAD_CALLER)
        cycle->now_ns = clock_now(&cycle->runtime->clock);
    if (!inbox_is_empty(&cycle->inbox))
        run_queue(cycle);

    cycle->current = cycle->next;
    cycle->has_ticked = true;
    cycle->accounted = cycle->current.slot + 1;
    cycle->accounted_ns = cycle->current.at_ns + 1;
    cycle->skipped_before_tick = cycle->skipped;
    count_tick(cycle);
    cycle->next = release_after(&cycle->current, &cycle->rule, cycle->now_ns);
    /* A virtual tick ends in its cycle's own future, so there the stepper counts these as its clock passes them. */
    if (!cycle->runtime->clock.is_virtual)
        tick_account(cycle, cycle->now_ns + 1, false);

    set_doing(cycle, DOING_NOTHING);
    context_ticking = NULL;
    inbox_wake_service(&cycle->inbox);
}
