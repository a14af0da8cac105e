/* One period of a cycle. Nothing here allocates, locks or makes a system call, but for the wait for the release, the
 * witness's, and the wakes that hand over cleanups or a fault. */
#include "cycle/tick.h"

#include "cycle/follow.h"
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
    cycle->is_triggered = trigger_has_fd(&cycle->trigger);
    cycle->trimmed_slot = cycle->next.slot;
    follow_restart(cycle, from_ns);
    witness_restart(&cycle->witness);
    watch_restart(&cycle->watch);
}

void tick_join(struct tct_cycle *cycle)
{
    cycle->now_ns = clock_now(&cycle->runtime->clock);
    if (cycle->is_triggered)
        follow_restart(cycle, max_i64(cycle->now_ns, cycle->trigger.heard_ns));
    else if (cycle->now_ns > cycle->next.at_ns)
        cycle->next = grid_release(&cycle->next.grid, grid_first_from(&cycle->next.grid, cycle->now_ns));
    watch_expect(&cycle->watch, cycle->next.at_ns);
    witness_restart(&cycle->witness);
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
    if (cycle->is_triggered || (!final && cycle->accounted == cycle->next.slot))
        return;
    time_ns = min_i64(time_ns, atomic_load_explicit(&cycle->run->end_ns, memory_order_relaxed));
    if (!final)
        time_ns = min_i64(time_ns, atomic_load_explicit(&cycle->run->stop_ns, memory_order_relaxed));
    uint64_t slot = grid_first_from(&cycle->current.grid, time_ns);
    skip_to(cycle, final || slot < cycle->next.slot ? slot : cycle->next.slot);
}

static void set_doing(struct tct_cycle *cycle, int doing)
{
    atomic_store_explicit(&cycle->doing, doing, memory_order_release);
}

/* Once in the safe state, a tick stays in it, so that a re-arm cannot make it pass over both kinds of task. */
static void look_for_fault(struct tct_cycle *cycle)
{
    if (UNLIKELY(watch_is_overdue(&cycle->watch, cycle->now_ns)))
        cycle->tick.faulted |= watch_overdue(cycle);
    cycle->tick.faulted |= fault_is_latched(cycle->runtime->fault);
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
    witness_enter(cycle->record, task->serial, cycle->now_ns);
    const struct tct_binding *offered = atomic_load(&task->offered); /* see task_rebind */
    if (UNLIKELY(offered) && (offered = atomic_exchange(&task->offered, NULL)))
        task->binding = offered;
    int code = task->binding->run(tick, task->binding->context);

    int64_t began_ns = cycle->now_ns;
    cycle->now_ns = clock_now(&cycle->runtime->clock);
    if (UNLIKELY(cycle->now_ns >= CLOCK_HORIZON_NS))
        return;
    witness_leave(cycle, task->serial, began_ns, &task->usual_ns);
    histogram_record(&task->record->exec_ns, cycle->now_ns - began_ns);
    if (task->budget_ns > 0 && cycle->now_ns - began_ns > task->budget_ns)
        counter_add(&task->record->over_budget, 1);
    if (code != 0) {
        counter_add(&task->record->errors, 1);
        event_raise(&task->errors, &(struct occurrence){.status = TCT_TASK_FAILED, .code = code, .slot = tick->slot});
        if (task->on_error == TCT_ON_ERROR_FAULT)
            watch_fault(cycle, cycle_doing(cycle), &(struct fault_cause){TCT_FAULT_ERROR, .code = code}, NULL);
    }
}

/* A task that the state keeps from running starts afresh when its turn comes again. */
static void run_tasks(struct tct_cycle *cycle)
{
    look_for_fault(cycle);
    for (struct task *task = task_first(cycle); task && cycle->now_ns < CLOCK_HORIZON_NS; task = task_next(task)) {
        if (task->when == (cycle->tick.faulted ? TCT_WHEN_NORMAL : TCT_WHEN_FAULT)) {
            task->has_run = false;
            task->due_slot = 0;
        } else if (cycle->tick.slot >= task->due_slot) {
            run_task(cycle, task);
            look_for_fault(cycle);
        }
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
        /* The binding itself may be being replaced if an offer is waiting. */
        const struct tct_binding *binding =
            atomic_load(&first->offered) ? &(const struct tct_binding){0} : first->binding;
        __builtin_prefetch(__extension__(const void *) binding->run);
        __builtin_prefetch(binding->context);
        for (size_t at = 0; at < sizeof *first; at += HAL_CACHE_LINE)
            __builtin_prefetch((const char *)first + at, 1);
    }
    __builtin_prefetch(cycle->runtime->fault);
    __builtin_prefetch(&cycle->watch);
    __builtin_prefetch(&cycle->doing, 1);
    __builtin_prefetch(&cycle->record->running_who, 1);
    recording_prefetch(&cycle->witness.recording);
    if (is_stopping(cycle))
        return false;

    cycle->now_ns = waiter_spin(&cycle->waiter, cycle->next.at_ns, &cycle->gate, GATE_OPEN);
    if (cycle->now_ns >= cycle->next.following_ns && !cycle->is_triggered) {
        struct counter *overslept_ns = &cycle->record->overslept_ns;
        counter_set(overslept_ns,
                    (uint64_t)max_i64((int64_t)counter_read(overslept_ns), cycle->now_ns - cycle->next.at_ns));
        cycle->next = release_on_wake(&cycle->next, &cycle->rule, cycle->now_ns);
        describe_tick(cycle);
    }
    cycle->tick.start_ns = cycle->now_ns;
    return !is_stopping(cycle) && !is_past_end(cycle);
}

/* On virtual time the stepper has looked already. */
static bool await_trigger(struct tct_cycle *cycle)
{
    const int64_t from_ns = cycle->now_ns;
    for (bool looked = cycle->runtime->clock.is_virtual; !looked || cycle->now_ns < cycle->next.at_ns; looked = true) {
        const int64_t end_ns = atomic_load_explicit(&cycle->run->end_ns, memory_order_relaxed);
        if (is_stopping(cycle) || cycle->now_ns >= end_ns)
            return false;
        if (cycle->trigger.has_news || cycle->runtime->clock.is_virtual)
            break;
        follow_look(cycle, min_i64(cycle->next.at_ns, end_ns) - cycle->now_ns);
    }
    waiter_note_sleep(&cycle->waiter, from_ns, cycle->now_ns);
    watch_expect(&cycle->watch, cycle->next.at_ns);
    return true;
}

static bool run_tasks_when_released(struct tct_cycle *cycle)
{
    witness_rest(cycle);
    if ((cycle->is_triggered && !await_trigger(cycle)) || is_stopping(cycle) || is_past_end(cycle) ||
        !waiter_sleep(&cycle->waiter, cycle->next.at_ns, &cycle->gate, GATE_OPEN, &cycle->witness.woke_ns))
        return false;

    uint64_t passes = atomic_load_explicit(&cycle->task_passes, memory_order_relaxed);
    atomic_store(&cycle->task_passes, passes + 1); /* see await_pass */
    bool released = await_release(cycle);
    if (released) {
        context_tick = &cycle->tick;
        atomic_signal_fence(__ATOMIC_RELEASE); /* a signal handler may call tct_fault */
        context_ticking = cycle->runtime;
        skip_to(cycle, cycle->next.slot);
        if (cycle->is_triggered)
            follow_begin_triggered(cycle);
        run_tasks(cycle);
        set_doing(cycle, DOING_CALLERS_CODE);
        if (cycle->config.thread == TCT_THREAD_CALLER && cycle->now_ns < CLOCK_HORIZON_NS)
            witness_enter(cycle->record, WHO_CALLER, cycle->now_ns);
    }
    /* Release: the tasks have been left. Pairs with the loads in await_pass. */
    atomic_store_explicit(&cycle->task_passes, passes + 2, memory_order_release);
    return released;
}

/* Flattened, so that the way from the spin to the first task is one run of code, which a sleep leaves cold. */
__attribute__((flatten)) bool tick_begin(struct tct_cycle *cycle)
{
    bool released = run_tasks_when_released(cycle);
    if (!released)
        watch_expect(&cycle->watch, TCT_FOREVER);
    return released;
}

/* After the caller's code or the queue. */
static void end_part(struct tct_cycle *cycle, uint64_t who, int64_t now_ns, int64_t *usual_ns)
{
    const int64_t began_ns = cycle->now_ns;
    cycle->now_ns = now_ns;
    if (now_ns < CLOCK_HORIZON_NS)
        witness_leave(cycle, who, began_ns, usual_ns);
    look_for_fault(cycle);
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
    witness_enter(cycle->record, WHO_QUEUE, cycle->now_ns);
    end_part(cycle, WHO_QUEUE, inbox_run(&cycle->inbox, limits, cycle->now_ns), &cycle->witness.usual_queue_ns);
}

static void count_tick(struct tct_cycle *cycle)
{
    const struct tct_tick *tick = &cycle->tick;
    struct cycle_record *record = cycle->record;
    if (!cycle->is_triggered) /* a descriptor does not say when it became readable */
        histogram_record(&record->latency_ns, tick->start_ns - tick->release_ns);
    histogram_record(&record->exec_ns, cycle->now_ns - tick->start_ns);
    counter_add(&record->ticks, 1);
    counter_set(&record->spin_ns, (uint64_t)cycle->waiter.guard_ns);
    if (cycle->now_ns > cycle->current.following_ns)
        counter_add(&record->overruns, 1);
    if (cycle->now_ns > tick->deadline_ns)
        watch_note_miss(cycle);
    witness_end_tick(cycle);
}

/* On virtual time a tick can be past its watchdog, or hang, before the fault has latched. */
static bool may_run_queue(const struct tct_cycle *cycle)
{
    return cycle->now_ns < CLOCK_HORIZON_NS && (!cycle->tick.faulted || fault_is_latched(cycle->runtime->fault));
}

static void choose_next(struct tct_cycle *cycle)
{
    if (cycle->is_triggered)
        follow_plan(cycle, cycle->current.slot + 1);
    else
        cycle->next = release_after(&cycle->current, &cycle->rule, cycle->now_ns);
    if (cycle->config.sync.enabled)
        follow_trim(cycle);
    /* A loop that is catching up owes its next tick only from now. */
    watch_expect(&cycle->watch, max_i64(cycle->next.at_ns, cycle->now_ns));
    /* A virtual tick ends in its cycle's own future, so there the stepper counts these as its clock passes them. */
    if (!cycle->runtime->clock.is_virtual)
        tick_account(cycle, cycle->now_ns + 1, false);
}

void tick_end(struct tct_cycle *cycle)
{
    if (cycle->config.thread == TCT_THREAD_CALLER)
        end_part(cycle, WHO_CALLER, clock_now(&cycle->runtime->clock), &cycle->witness.usual_caller_ns);
    if (!inbox_is_empty(&cycle->inbox) && may_run_queue(cycle))
        run_queue(cycle);

    if (UNLIKELY(cycle->now_ns >= CLOCK_HORIZON_NS)) {
        cycle->next.at_ns = TCT_FOREVER; /* it hangs, on virtual time */
    } else {
        cycle->current = cycle->next;
        cycle->has_ticked = true;
        cycle->accounted = cycle->current.slot + 1;
        cycle->accounted_ns = cycle->current.at_ns + 1;
        cycle->skipped_before_tick = cycle->skipped;
        count_tick(cycle);
        choose_next(cycle);
    }
    set_doing(cycle, DOING_NOTHING);
    context_ticking = NULL;
    inbox_wake_service(&cycle->inbox);
    if (UNLIKELY(atomic_load_explicit(&cycle->demoted, memory_order_relaxed)))
        watch_tend_priority(cycle); /* the supervisor may be busy in the fault handler */
}
