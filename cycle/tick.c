/* One period of a cycle. Nothing here allocates, locks or makes a system call, but for the wait for the release, the
 * tick trace's, and the wakes that hand over cleanups or a fault. */
#include "cycle/tick.h"

#include "cycle/config.h"
#include "cycle/follow.h"
#include "cycle/misses.h"

/* The tasks start afresh, as if they had never run. */
static void forget_ticks(struct tct_cycle *cycle)
{
    cycle->has_ticked = false;
    cycle->armed_state = UINT64_MAX;
    tick_trace_restart(&cycle->trace);
}

void tick_prepare(struct tct_cycle *cycle, int64_t from_ns)
{
    const struct grid grid = {period_of(&cycle->config), cycle->run->epoch_ns + cycle->config.offset_ns, 0};
    cycle->current = cycle->next = grid_release(&grid, grid_first_from(&grid, from_ns));
    cycle->following_slot = cycle->trimmed_slot = cycle->next.slot;
    cycle->tick_was_cut = cycle->has_requested = false;
    cycle->now_ns = kernel_now(cycle->runtime->kernel);
    cycle->is_triggered = trigger_has_source(&cycle->trigger);
    misses_restart(cycle);
    journal_restart(cycle);
    forget_ticks(cycle);
    follow_restart(cycle, from_ns);
    watch_restart(&cycle->watch);
}

void tick_resume(struct tct_cycle *cycle)
{
    cycle->now_ns = kernel_now(cycle->runtime->kernel);
    if (cycle->is_triggered)
        follow_end_triggered(cycle, cycle->next.slot);
    else if (cycle->now_ns > cycle->next.at_ns && !cycle_is_lingering(cycle)) /* that has been silent long enough */
        cycle->next = grid_release(&cycle->next.grid, grid_first_from(&cycle->next.grid, cycle->now_ns));
    watch_expect(&cycle->watch, max_i64(cycle->next.at_ns, cycle->now_ns));
}

void tick_join(struct tct_cycle *cycle)
{
    forget_ticks(cycle);
    if (cycle->is_triggered)
        follow_restart(cycle, max_i64(kernel_now(cycle->runtime->kernel), cycle->trigger.heard_ns));
    tick_resume(cycle);
    misses_count_skips(cycle, &(struct miss){.cause = TCT_SKIP_DETACHED});
}

static void set_doing(struct tct_cycle *cycle, int doing)
{
    atomic_store_explicit(&cycle->doing, doing, memory_order_release);
}

/* Once in the safe state, a tick stays in it, so that a re-arm cannot make it pass over both kinds of task. */
static void look_for_trouble(struct tct_cycle *cycle)
{
    if (UNLIKELY(watch_is_overdue(&cycle->watch, cycle->now_ns)))
        watch_overdue(cycle);
    cycle->tick.faulted |= fault_is_latched(&cycle->runtime->fault);
    cycle->tick_was_cut |= atomic_load_explicit(&cycle->is_given_up, memory_order_relaxed);
}

static void start_afresh(struct task *task)
{
    task->has_run = false;
    task->due_slot = 0;
}

/* A slow cycle may have slept through the whole of a fault, so this goes by the latch's count. */
static void look_for_rearm(struct tct_cycle *cycle)
{
    const uint64_t state = fault_state(&cycle->runtime->fault);
    if (cycle->has_ticked && (state == cycle->armed_state || (state & 1)))
        return;
    cycle->armed_state = state;
    cycle->tick.is_first = true;
    for (struct task *task = task_first(cycle); task; task = task_next(task)) {
        task->is_first = true;
        if (!cycle->has_ticked)
            start_afresh(task);
    }
}

/* The tick as a task sees it that did not run in the previous one, or for which this is a first run. */
static struct tct_tick own_view(const struct tct_cycle *cycle, struct task *task)
{
    struct tct_tick tick = cycle->tick;
    tick.period_ns *= (int64_t)task->every;
    tick.dt_ns = task->has_run ? tick.release_ns - task->previous_release_ns : tick.period_ns;
    tick.skipped = task->has_run ? cycle->skipped - task->previous_skipped : 0;
    tick.is_first = task->is_first;

    task->has_run = true;
    task->is_first = task->was_held = false;
    task->due_slot = (tick.slot / task->every + 1) * task->every; /* if that slot is skipped, the next tick serves */
    return tick;
}

static void count_run(struct tct_cycle *cycle, struct task *task, int code)
{
    const int64_t began_ns = cycle->now_ns;
    cycle->now_ns = kernel_now(cycle->runtime->kernel);
    task->previous_release_ns = cycle->tick.release_ns;
    task->previous_skipped = cycle->skipped;
    histogram_record(&task->record->exec_ns, cycle->now_ns - began_ns);
    const int64_t own_ns = tick_trace_leave(&cycle->trace, &task->part, began_ns, &cycle->now_ns);
    coarse_histogram_record(&task->record->own_ns, own_ns);
    if (task->part.budget_ns > 0 && own_ns > task->part.budget_ns)
        counter_add(&task->record->over_budget, 1);
    look_for_trouble(cycle); /* a watchdog that has expired meanwhile is the earlier cause */
    if (code == 0)
        return;
    counter_add(&task->record->errors, 1);
    event_raise(&task->errors, &(struct occurrence){.status = TCT_TASK_FAILED, .code = code, .slot = cycle->tick.slot});
    if (task->on_error == TCT_ON_ERROR_FAULT) {
        watch_fault(cycle, cycle_doing(cycle), &(struct fault_cause){TCT_FAULT_ERROR, .code = code}, NULL);
        cycle->tick.faulted = true;
    }
}

static void run_task(struct tct_cycle *cycle, struct task *task)
{
    set_doing(cycle, (int)(task - cycle->task_slots));
    tick_trace_enter(cycle->record, task->part.who, cycle->now_ns);
    const struct tct_binding *offered = atomic_load(&task->offered); /* see task_rebind */
    if (UNLIKELY(offered) && (offered = atomic_exchange(&task->offered, NULL))) {
        task->binding = offered;
        task->is_first = true;
    }
    struct tct_tick view;
    const struct tct_tick *tick = &cycle->tick;
    if (task->every > 1 || !task->has_run || task->is_first || task->was_held) {
        view = own_view(cycle, task);
        tick = &view;
    }
    const struct tct_binding *binding = task->binding;
    count_run(cycle, task,
              task->is_replayed && !binding->stand_in ? journal_run_task(cycle, task, binding, tick)
                                                      : binding->run(tick, binding->context));
}

/* Which tasks run beside those with `when: always`. */
static enum tct_when when_now(const struct tct_cycle *cycle)
{
    if (!cycle->tick.faulted && !cycle->tick.stopping)
        return TCT_WHEN_NORMAL;
    return !cycle->tick.faulted && cycle_has_tasks(cycle, TCT_WHEN_STOPPING) ? TCT_WHEN_STOPPING : TCT_WHEN_FAULT;
}

static bool is_held_by_backlog(struct tct_cycle *cycle, const struct task *task)
{
    return UNLIKELY(cycle->tick.backlog) && task->when != TCT_WHEN_ALWAYS && !cycle->tick.faulted &&
           follow_holds_back(cycle);
}

/* A task that the state keeps from running starts afresh when its turn comes again. */
static void run_tasks(struct tct_cycle *cycle)
{
    look_for_rearm(cycle);
    if (UNLIKELY(cycle->guarding.is_attached))
        guarding_note_tick(cycle);
    look_for_trouble(cycle);
    for (struct task *task = task_first(cycle); task && !cycle->tick_was_cut; task = task_next(task)) {
        if (task->when != TCT_WHEN_ALWAYS && task->when != when_now(cycle))
            start_afresh(task);
        else if (cycle->tick.slot < task->due_slot)
            continue;
        else if (is_held_by_backlog(cycle, task))
            task->was_held = true;
        else
            run_task(cycle, task);
    }
}

static void describe_tick(struct tct_cycle *cycle)
{
    const struct release *next = &cycle->next;
    cycle->tick = (struct tct_tick){
        .slot = next->slot,
        .skipped = next->slot - cycle->following_slot,
        .release_ns = next->at_ns,
        .deadline_ns = next->at_ns + cycle->config.deadline_ns,
        .period_ns = cycle->period_ns,
        .dt_ns = cycle->has_ticked ? next->at_ns - cycle->current.at_ns : cycle->period_ns,
        .faulted = cycle_is_lingering(cycle),
    };
}

/* The loop runs no slot that is released from then on. A cycle with nothing to do in a wind-down would be silent
 * through it, so one with stop hooks leaves at its beginning. */
static int64_t ends_ns(const struct tct_cycle *cycle)
{
    if (cycle_is_lingering(cycle))
        return run_patience_ends_ns(cycle->run);
    const int64_t wind_ns = run_wind_ns(cycle->run);
    if (wind_ns == TCT_FOREVER)
        return TCT_FOREVER;
    const bool has_work = cycle->config.thread == TCT_THREAD_CALLER || cycle_has_safe_tasks(cycle) ||
                          (cycle_has_tasks(cycle, TCT_WHEN_STOPPING) && !fault_is_latched(&cycle->runtime->fault));
    return has_work || atomic_load(&cycle->hooks.functions) == 0 ? run_end_ns(cycle->run) : wind_ns;
}

static bool must_leave(const struct tct_cycle *cycle)
{
    return atomic_load_explicit(&cycle->state, memory_order_relaxed) != LOOP_RUNNING || cycle->tick_was_cut ||
           (run_is_cut(cycle->run) && !cycle_is_lingering(cycle));
}

/* What can be done ahead is done before the spin, which also brings it back into the cache after the sleep. */
static void prefetch_tick(const struct tct_cycle *cycle, const struct task *first)
{
    if (first) {
        /* The binding itself may be being replaced if an offer is waiting. */
        const struct tct_binding *binding =
            atomic_load(&first->offered) ? &(const struct tct_binding){0} : first->binding;
        __builtin_prefetch(__extension__(const void *) binding->run);
        __builtin_prefetch(binding->context);
        __builtin_prefetch(&first->record->exec_ns, 1);
        for (size_t at = 0; at < sizeof *first; at += HAL_CACHE_LINE)
            __builtin_prefetch((const char *)first + at, 1);
    }
    __builtin_prefetch(&cycle->runtime->fault);
    __builtin_prefetch(&cycle->watch);
    __builtin_prefetch(&cycle->doing, 1);
    __builtin_prefetch(&cycle->record->running_who, 1);
    __builtin_prefetch(&cycle->record->latency_ns, 1);
    __builtin_prefetch(&cycle->record->exec_ns, 1);
    recording_prefetch(&cycle->trace.recording);
}

static void note_wait(struct tct_cycle *cycle)
{
    struct waiter *waiter = &cycle->waiter;
    const int64_t could_run_ns =
        cycle->is_triggered ? min_i64(cycle->next.at_ns, waiter->planned_ns) : waiter->planned_ns;
    meter_note_wait(&cycle->trace.meter, waiter->sleeps, waiter->spun_ns,
                    cycle->now_ns - could_run_ns - waiter->spun_ns);
    waiter->sleeps = waiter->spun_ns = 0;
}

/* The wake came so late that later slots have been released. */
static void move_on_after_late_wake(struct tct_cycle *cycle)
{
    const struct miss blame = misses_explain(cycle);
    cycle->next = release_on_wake(&cycle->next, &cycle->rule, cycle->now_ns);
    if (watch_is_overdue(&cycle->watch, cycle->now_ns))
        watch_overdue(cycle);
    misses_count_skips(cycle, &blame);
    describe_tick(cycle);
    cycle->tick.start_ns = cycle->now_ns;
}

/* Returns false if the tick is not to begin after all. */
static bool spin_to_release(struct tct_cycle *cycle, uint32_t wakes, int64_t end_ns)
{
    describe_tick(cycle);
    prefetch_tick(cycle, task_first(cycle));
    cycle->awaited_ns = cycle->next.at_ns;
    cycle->tick.start_ns = cycle->now_ns =
        waiter_spin(&cycle->waiter, cycle->trace.woke_ns, cycle->next.at_ns, &cycle->wakes, wakes);
    note_wait(cycle);
    if (UNLIKELY(cycle->now_ns >= cycle->next.following_ns) && !cycle->is_triggered)
        move_on_after_late_wake(cycle);
    cycle->tick.stopping = atomic_load_explicit(&cycle->run->asked_ns, memory_order_relaxed) != TCT_FOREVER ||
                           cycle->next.at_ns >= atomic_load_explicit(&cycle->run->planned_ns, memory_order_relaxed);
    return cycle->now_ns >= cycle->next.at_ns && cycle->next.at_ns < end_ns && !must_leave(cycle);
}

/* Not inlined: see context_address. */
__attribute__((noinline)) void tick_set_context(struct tct_cycle *cycle)
{
    thread_context.tick = cycle ? &cycle->tick : NULL;
    thread_context.lane = cycle ? cycle->journal.lane : NULL;
    atomic_signal_fence(__ATOMIC_RELEASE); /* a signal handler may call tct_fault */
    thread_context.ticking = cycle ? cycle->runtime : NULL;
}

static bool try_run_tasks(struct tct_cycle *cycle, uint32_t wakes, int64_t end_ns)
{
    readers_enter(&cycle->task_readers);
    const bool released = spin_to_release(cycle, wakes, end_ns);
    if (released) {
        tick_set_context(cycle);
        cycle->skipped += cycle->tick.skipped;
        if (cycle->is_triggered)
            follow_begin_triggered(cycle);
        run_tasks(cycle);
        set_doing(cycle, DOING_CALLERS_CODE);
        if (cycle->config.thread == TCT_THREAD_CALLER)
            tick_trace_enter(cycle->record, WHO_CALLER, cycle->now_ns);
    }
    readers_leave_alone(&cycle->task_readers);
    return released;
}

/* After its last slot the loop waits for the end itself, which can move meanwhile. Returns false once it has come. */
static bool await_end(struct tct_cycle *cycle, uint32_t wakes, int64_t end_ns)
{
    struct kernel *kernel = cycle->runtime->kernel;
    watch_expect(&cycle->watch, TCT_FOREVER);
    if (kernel_now(kernel) >= end_ns)
        return false;
    kernel_wait(kernel, &cycle->wakes, wakes, end_ns);
    watch_expect(&cycle->watch, max_i64(cycle->next.at_ns, kernel_now(kernel)));
    return true;
}

__attribute__((cold, noinline)) static void take_params(struct tct_cycle *cycle)
{
    atomic_store(&cycle->has_new_params, false);
    bindings_take(&cycle->params, params_of(cycle->runtime));
}

/* Flattened, so that the way from the spin to the first task is one run of code, which a sleep leaves cold. */
__attribute__((flatten)) bool tick_begin(struct tct_cycle *cycle)
{
    tick_trace_prepare(&cycle->trace, cycle->now_ns, cycle->next.at_ns);
    if (cycle_is_replayed(cycle))
        journal_between_ticks(cycle);
    for (uint32_t wakes;
         wakes = atomic_load(&cycle->wakes), !must_leave(cycle) && !atomic_load(&cycle->must_hand_over);) {
        if (UNLIKELY(atomic_load(&cycle->has_new_params)))
            take_params(cycle);
        const int64_t end_ns = ends_ns(cycle);
        if (cycle->is_triggered && !follow_await_trigger(cycle, end_ns))
            continue;
        if (cycle->next.at_ns >= end_ns) {
            if (!await_end(cycle, wakes, end_ns))
                break;
        } else if (waiter_sleep(&cycle->waiter, cycle->next.at_ns, &cycle->wakes, wakes, &cycle->trace.woke_ns) &&
                   try_run_tasks(cycle, wakes, end_ns)) {
            return true;
        }
    }
    watch_expect(&cycle->watch, TCT_FOREVER);
    trigger_rest(&cycle->trigger);
    return false;
}

/* After the caller's code or the queue. */
static void end_part(struct tct_cycle *cycle, struct tick_part *part, int64_t now_ns)
{
    const int64_t began_ns = cycle->now_ns;
    cycle->now_ns = now_ns;
    cycle->trace.rest_ns += tick_trace_leave(&cycle->trace, part, began_ns, &cycle->now_ns);
    look_for_trouble(cycle);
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
    tick_trace_enter(cycle->record, WHO_QUEUE, cycle->now_ns);
    end_part(cycle, &cycle->queue_part, inbox_run(&cycle->inbox, limits, cycle->now_ns));
}

static void count_tick(struct tct_cycle *cycle)
{
    const struct tct_tick *tick = &cycle->tick;
    struct cycle_record *record = cycle->record;
    histogram_record(&record->latency_ns, tick->start_ns - cycle->awaited_ns);
    histogram_record(&record->exec_ns, cycle->now_ns - tick->start_ns);
    counter_add(&record->ticks, 1);
    counter_set(&record->spin_ns, (uint64_t)cycle->waiter.guard_ns);
    if (cycle->now_ns > cycle->current.following_ns)
        counter_add(&record->overruns, 1);
    slot_tally_count(&cycle->tally, &cycle->current);
    if (cycle->now_ns <= tick->deadline_ns) {
        tick_trace_end_tick(&cycle->trace, cycle->now_ns, true, NULL);
        return;
    }
    const struct miss miss = misses_explain(cycle);
    misses_report(cycle, &miss);
    tick_trace_end_tick(&cycle->trace, cycle->now_ns, true, &miss);
}

static void choose_next(struct tct_cycle *cycle)
{
    if (cycle->is_triggered)
        follow_end_triggered(cycle, cycle->current.slot + 1);
    else if (cycle->now_ns <= cycle->current.following_ns)
        release_step(&cycle->next);
    else
        cycle->next = release_after(&cycle->current, &cycle->rule, cycle->now_ns);
    if (cycle->config.sync.enabled)
        follow_trim(cycle);
    /* A loop that is catching up owes its next tick only from now. */
    watch_expect(&cycle->watch, max_i64(cycle->next.at_ns, cycle->now_ns));
    if (UNLIKELY(cycle->next.slot != cycle->following_slot))
        misses_count_skips(cycle, &cycle->trace.previous_miss);
}

/* A tick that a stop has given up on is not counted: its slot is among those that the stop finds skipped. */
void tick_end(struct tct_cycle *cycle)
{
    const bool is_lingering = cycle_is_lingering(cycle);
    if (cycle->config.thread == TCT_THREAD_CALLER)
        end_part(cycle, &cycle->callers_part, kernel_now(cycle->runtime->kernel));
    if (!inbox_is_empty(&cycle->inbox) && !cycle->tick_was_cut && !is_lingering)
        run_queue(cycle);

    if (!cycle->tick_was_cut) {
        cycle->current = cycle->next;
        cycle->following_slot = cycle->current.slot + 1;
        cycle->has_ticked = true;
        if (is_lingering) {
            counter_add(&cycle->record->stop_ticks, 1);
            tick_trace_end_tick(&cycle->trace, cycle->now_ns, false, NULL);
        } else {
            count_tick(cycle);
        }
        choose_next(cycle);
        recording_prefetch(&cycle->trace.recording); /* for the next tick, which may come with no spin */
    }
    counter_set(&cycle->record->running_who, WHO_NOBODY);
    set_doing(cycle, DOING_NOTHING);
    tick_set_context(NULL);
    inbox_wake_service(&cycle->inbox);
    if (UNLIKELY(atomic_load_explicit(&cycle->settings.demoted, memory_order_relaxed)))
        watch_update_priority(cycle); /* the supervisor may be busy in the fault handler */
}
