/* Getting one cycle going, and bringing it to rest. */
#include "cycle/manager/loop.h"

#include "cycle/manager/host.h"
#include "cycle/tick.h"
#include "hal/privilege.h"
#include "runtime/core/error.h"
#include "runtime/core/poll.h"
#include "runtime/core/rcu.h"
#include "runtime/core/text.h"

#include <unistd.h>

int loop_prepare_thread(const struct tct_cycle *cycle)
{
    rcu_prepare_thread();
    hal_minimize_timer_slack();
    return cycle->config.flush_denormals ? hal_flush_denormals() : 0;
}

static void run_loop(void *argument)
{
    struct tct_cycle *cycle = argument;
    const struct manager *manager = manager_of(cycle->runtime);
    cycle->setup_errno = loop_prepare_thread(cycle);
    if (!cycle->setup_errno && manager->table.drop_capabilities)
        cycle->setup_errno = hal_drop_capabilities(false);
    atomic_store(&cycle->tid, gettid());

    /* Acquire: the gate publishes the grid and the waiter. Pairs with the store in loop_open. */
    uint32_t gate;
    while ((gate = atomic_load_explicit(&cycle->gate, memory_order_acquire)) == GATE_SHUT)
        hal_wait(&cycle->gate, GATE_SHUT, TCT_FOREVER);
    watch_begin(&cycle->watch, max_i64(cycle->next.at_ns, hal_now()));
    while (gate == GATE_OPEN && tick_begin(cycle))
        tick_end(cycle);

    /* Ending a thread takes locks and frees memory, which is no work for a real-time priority. */
    hal_demote(0, &manager->exit_cpus);
    atomic_store(&cycle->inside, false);
}

static enum tct_status start_thread(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error)
{
    const char *name = cycle->config.name;
    int failure =
        cycle->stack.base ? 0 : hal_stack_map(&cycle->stack, (size_t)cycle->config.stack_bytes + hal_tls_size());
    if (failure)
        return FAIL_OS(error, failure, "cycle \"%s\": cannot map its stack", name);

    atomic_store(&cycle->inside, true);
    failure = hal_thread_start(&cycle->thread, name, cycle->stack, &manager->spare_cpus, run_loop, cycle);
    if (failure) {
        atomic_store(&cycle->inside, false);
        return FAIL_OS(error, failure, "cycle \"%s\": cannot start its thread", name);
    }
    cycle->has_thread = true;
    while (atomic_load(&cycle->tid) == 0)
        poll_pause(TCT_FOREVER);
    if (cycle->setup_errno)
        return FAIL_OS(error, cycle->setup_errno, "cycle \"%s\": cannot apply flush_denormals or drop_capabilities",
                       name);
    return host_grant_thread(manager, cycle, error);
}

static void join_thread(struct tct_cycle *cycle)
{
    if (!cycle->has_thread)
        return;
    hal_thread_join(&cycle->thread);
    cycle->has_thread = false;
    atomic_store(&cycle->tid, 0);
}

/* Tries a caller's settings on a thread of our own, so that a refusal fails the start and not a later attach. */
static enum tct_status rehearse(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error)
{
    enum tct_status status = start_thread(manager, cycle, error);
    if (cycle->has_thread)
        hal_demote(atomic_load(&cycle->tid), &manager->spare_cpus);
    loop_halt(cycle);
    join_thread(cycle);
    hal_stack_unmap(cycle->stack);
    cycle->stack = (struct hal_region){0};
    atomic_store_explicit(&cycle->record->priority, 0, memory_order_relaxed);
    atomic_store_explicit(&cycle->record->cpu, -1, memory_order_relaxed);
    return status;
}

enum tct_status loop_launch(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error)
{
    cycle->phase = PHASE_LAUNCHED;
    atomic_store(&cycle->gate, GATE_SHUT);
    watch_expect(&cycle->watch, TCT_FOREVER);
    if (manager_is_virtual(manager)) {
        cycle->waiter = waiter_make(&manager->runtime.clock, (struct waiter_setup){0});
        return TCT_OK;
    }
    if (cycle->config.thread == TCT_THREAD_OWN)
        return start_thread(manager, cycle, error);
    bool unproven = manager->table.realtime == TCT_REALTIME_REQUIRED && atomic_load(&cycle->tid) == 0;
    return unproven ? rehearse(manager, cycle, error) : TCT_OK;
}

static void set_gate(struct tct_cycle *cycle, enum gate gate)
{
    atomic_store(&cycle->gate, gate);
    cycle->runtime->clock.wake(&cycle->gate);
}

void loop_open(struct tct_cycle *cycle, int64_t from_ns)
{
    tick_prepare(cycle, from_ns);
    cycle->phase = PHASE_OPEN;
    const int64_t first_ns = cycle->next.at_ns;
    set_gate(cycle, GATE_OPEN);
    watch_begin(&cycle->watch, max_i64(first_ns, clock_now(&cycle->runtime->clock)));
    runtime_alert_supervisor(cycle->runtime);
}

void loop_halt(struct tct_cycle *cycle)
{
    if (cycle->runtime->clock.is_virtual && atomic_load(&cycle->gate) == GATE_OPEN)
        watch_raise_held(cycle, clock_now(&cycle->runtime->clock)); /* a real stop would wait for that tick */
    queue_close(&cycle->inbox.queue);
    set_gate(cycle, GATE_HALTED);
    trigger_interrupt(&cycle->trigger);
}

int64_t loop_patience_ends(struct tct_cycle *cycle, int64_t from_ns)
{
    int64_t until_ns = from_ns + cycle->runtime->stop_timeout_ns + cycle->config.queue.budget_ns;
    for (struct task *task = task_first(cycle); task; task = task_next(task))
        until_ns += task->budget_ns;
    return until_ns;
}

bool loop_await(struct tct_cycle *cycle, int64_t until_ns)
{
    while (atomic_load(&cycle->inside))
        if (!poll_pause(until_ns))
            return false;
    return true;
}

void loop_demote(struct manager *manager, struct tct_cycle *cycle)
{
    if (cycle->has_thread)
        hal_demote(atomic_load(&cycle->tid), &manager->cpus.allowed);
}

void loop_describe_stuck(struct tct_cycle *cycle, char *text, size_t size)
{
    int doing = cycle_doing(cycle);
    const char *name = cycle->config.name;
    if (*cycle_task_name(cycle, doing))
        text_join(text, size, "; ", "task \"%s.%s\" has not returned", name, cycle_task_name(cycle, doing));
    else if (doing != DOING_NOTHING || atomic_load(&cycle->inside))
        text_join(text, size, "; ", "cycle \"%s\": %s", name, cycle_doing_text(doing));
    else
        text_join(text, size, "; ", "a thread is frozen in a dispatch to cycle \"%s\"", name);
}

bool loop_reap(struct tct_cycle *cycle, int64_t until_ns)
{
    join_thread(cycle);
    while (!inbox_try_drop_backlog(&cycle->inbox))
        if (!poll_pause(until_ns))
            return false;
    return true;
}
