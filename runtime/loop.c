/* Getting one cycle going, and bringing it to rest. */
#include "runtime/loop.h"

#include "base/error.h"
#include "base/poll.h"
#include "base/rcu.h"
#include "base/text.h"
#include "cycle/leaving.h"
#include "cycle/tick.h"
#include "hal/descriptor.h"
#include "runtime/host.h"

int loop_prepare_thread(struct tct_cycle *cycle, bool runs_ticks)
{
    struct kernel *kernel = cycle->runtime->kernel;
    rcu_prepare_thread();
    if (runs_ticks)
        cycle->trace.meter.schedstat_fd = kernel->host->schedstat_open();
    return cycle->config.flush_denormals ? kernel->host->flush_denormals(kernel) : 0;
}

static int prepare_own_thread(void *argument)
{
    struct tct_cycle *cycle = argument;
    thread_context.serving = NULL; /* its calls are judged as a tick's, or as a hook's */
    if (cycle->config.thread == TCT_THREAD_OWN)
        cycle->painted = cycle->runtime->kernel->host->stack_paint((size_t)cycle->config.stack_bytes);
    return loop_prepare_thread(cycle, cycle->config.thread == TCT_THREAD_OWN);
}

static void reset(struct tct_cycle *cycle)
{
    atomic_store(&cycle->state, LOOP_WAITING);
    atomic_store(&cycle->halted_ns, TCT_FOREVER);
    atomic_store(&cycle->left_ns, 0);
    atomic_store(&cycle->invited_from, INT64_MAX);
    atomic_store(&cycle->is_lingering, false);
    atomic_store(&cycle->is_given_up, false);
    atomic_store(&cycle->is_released, false);
    watch_expect(&cycle->watch, TCT_FOREVER);
}

enum tct_status loop_launch(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error)
{
    cycle->phase = PHASE_LAUNCHED;
    reset(cycle);
    bindings_launch(&cycle->params, params_of(cycle->runtime));
    const struct side_thread_setup setup = {cycle->config.name, (size_t)cycle->config.stack_bytes, &manager->spare_cpus,
                                            .is_punctual = true, .prepare = prepare_own_thread};
    int failure = side_thread_start(&cycle->thread, cycle->runtime, setup, leaving_run_thread, cycle);
    if (failure)
        return FAIL_OS(error, failure, "cycle \"%s\": cannot start its thread", cycle->config.name);
    return host_grant_own_thread(manager, cycle, error);
}

void loop_open(struct tct_cycle *cycle, int64_t from_ns)
{
    tick_prepare(cycle, from_ns);
    cycle->phase = PHASE_OPEN;
    const int64_t first_ns = cycle->next.at_ns;
    /* The state publishes the grid and the waiter. The thread halts by itself if the run is called off. */
    if (cycle->config.thread == TCT_THREAD_OWN)
        atomic_store(&cycle->presence, PRESENCE_INSIDE);
    if (!atomic_compare_exchange_strong(&cycle->state, &(uint32_t){LOOP_WAITING}, LOOP_RUNNING))
        atomic_store(&cycle->presence, PRESENCE_OUTSIDE);
    cycle_wake(cycle);
    watch_begin(&cycle->watch, max_i64(first_ns, kernel_now(cycle->runtime->kernel)));
    runtime_alert(cycle->runtime);
}

static int64_t budgets_ns(struct tct_cycle *cycle)
{
    int64_t sum_ns = cycle->config.queue.budget_ns;
    for (struct task *task = task_first(cycle); task; task = task_next(task))
        sum_ns += task->part.budget_ns;
    return sum_ns;
}

int64_t loop_patience_ends(struct tct_cycle *cycle, int64_t from_ns)
{
    return from_ns + cycle->runtime->stop_timeout_ns + budgets_ns(cycle);
}

static bool is_inside(const struct tct_cycle *cycle)
{
    return atomic_load(&cycle->presence) == PRESENCE_INSIDE;
}

bool loop_await_tick(struct tct_cycle *cycle, int64_t until_ns)
{
    while (is_inside(cycle) && !atomic_load(&cycle->is_lingering)) {
        manager_note_step(manager_of(cycle->runtime), until_ns);
        if (!kernel_pause(cycle->runtime->kernel, until_ns))
            return false;
    }
    return true;
}

/* After the halt, the first look that finds the loop outside is final, even if it then seems inside for a moment. */
bool loop_end_ticks(struct tct_cycle *cycle)
{
    cycle_halt(cycle);
    if (!is_inside(cycle))
        return true;
    if (atomic_load(&cycle->is_given_up))
        return false;
    const int64_t until_ns = manager_begin_step(manager_of(cycle->runtime), budgets_ns(cycle));
    while (kernel_pause(cycle->runtime->kernel, until_ns))
        if (!is_inside(cycle))
            return true;
    loop_give_up(cycle);
    return false;
}

bool loop_try_retire(struct tct_cycle *cycle)
{
    if (cycle->phase == PHASE_AT_REST || cycle->phase == PHASE_LEFT || !loop_end_ticks(cycle) ||
        stop_hooks_next(&cycle->hooks) != 0)
        return false;
    cycle->phase = PHASE_LEFT;
    return true;
}

void loop_demote(struct tct_cycle *cycle)
{
    if (cycle->config.thread == TCT_THREAD_OWN && cycle->thread.started)
        kernel_demote(cycle->runtime->kernel, atomic_load(&cycle->thread.tid), &cycle->runtime->ordinary_cpus);
}

void loop_give_up(struct tct_cycle *cycle)
{
    const int doing = cycle_doing(cycle);
    cycle_halt(cycle);
    loop_demote(cycle);
    if (!atomic_exchange(&cycle->is_given_up, true) && cycle->config.watchdog_ns != TCT_OFF)
        watch_fault(cycle, doing, &(struct fault_cause){TCT_FAULT_WATCHDOG, .amount = cycle->runtime->stop_timeout_ns},
                    "that was the stop's own limit, stop_timeout");
}

void loop_describe_stuck(struct tct_cycle *cycle, char *text, size_t size)
{
    const int doing = cycle_doing(cycle);
    const char *name = cycle->config.name;
    const struct task *stopping = cycle_stopping_task(cycle);
    if (stopping)
        text_join(text, size, "; ", "the stop hook of task \"%s.%s\" has not returned", name, task_name(stopping));
    else if (*cycle_task_name(cycle, doing))
        text_join(text, size, "; ", "task \"%s.%s\" has not returned", name, cycle_task_name(cycle, doing));
    else if (doing != DOING_NOTHING || cycle->thread.started)
        text_join(text, size, "; ", "cycle \"%s\": %s", name, cycle_doing_text(doing));
    else
        text_join(text, size, "; ", "a thread is frozen in a dispatch to cycle \"%s\"", name);
}

void loop_measure_stack(struct tct_cycle *cycle)
{
    if (cycle->painted.base)
        counter_raise_shared(&cycle->record->stack_used_bytes,
                             (uint64_t)max_i64((int64_t)hal_stack_used(cycle->painted), 1));
}

void loop_release_thread(struct tct_cycle *cycle)
{
    if (cycle->phase != PHASE_LEFT)
        return;
    loop_measure_stack(cycle);
    cycle->painted = (struct hal_region){0};
    pthread_mutex_lock(&cycle->thread_lock);
    if (!atomic_load(&cycle->is_attached)) {
        atomic_store(&cycle->tid, 0);
        atomic_store(&cycle->settings.demoted, false);
    }
    pthread_mutex_unlock(&cycle->thread_lock);
    atomic_store(&cycle->is_released, true);
    cycle_wake(cycle);
}

bool loop_reap(struct tct_cycle *cycle, int64_t until_ns)
{
    if (cycle->phase != PHASE_LEFT)
        return cycle->phase == PHASE_AT_REST;
    if (!side_thread_join(&cycle->thread, until_ns))
        return false;
    if (cycle->config.thread == TCT_THREAD_OWN)
        hal_close(&cycle->trace.meter.schedstat_fd);
    while (stop_hooks_are_running(&cycle->hooks))
        if (!kernel_pause(cycle->runtime->kernel, until_ns))
            return false;
    /* A producer is a thread of the process, and so is waited for on the real clock. */
    for (const int64_t real_until_ns = hal_now() + until_ns - kernel_now(cycle->runtime->kernel);
         !inbox_try_drop_backlog(&cycle->inbox);)
        if (!poll_pause(real_until_ns))
            return false;
    bindings_rest(&cycle->params, params_of(cycle->runtime));
    cycle->phase = PHASE_AT_REST;
    return true;
}
