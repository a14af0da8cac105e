/* Start and stop hooks. */
#include "cycle/manager/hooks.h"

#include "cycle/manager/loop.h"
#include "runtime/core/error.h"

#include <unistd.h>

enum tct_status hooks_check_bound(struct tct_cycle *cycle, struct tct_error *error)
{
    for (struct task *task = task_first(cycle); task; task = task_next(task))
        if (!task_binding(task)->run)
            return FAIL(error, TCT_UNBOUND, "task \"%s.%s\" has no function; bind one before it is to run",
                        cycle->config.name, task_name(task));
    if (cycle->config.trigger == TCT_TRIGGER_FD && atomic_load(&cycle->trigger.fd) == -1)
        return FAIL(error, TCT_UNBOUND,
                    "cycle \"%s\" has \"trigger: fd\" and no descriptor; call tct_trigger_bind first",
                    cycle->config.name);
    return TCT_OK;
}

static void leave_start_hook(struct manager **manager)
{
    atomic_store(&(*manager)->start_hook_tid, 0);
}

static int call_start(struct manager *starting, const struct tct_binding *binding)
{
    ON_EXIT(leave_start_hook) struct manager *manager = starting;
    atomic_store(&manager->start_hook_tid, gettid());
    return binding->start(binding->context);
}

enum tct_status hooks_start_binding(struct task *task, const struct tct_binding *binding, struct stop_hook **owed,
                                    struct tct_error *error)
{
    struct tct_cycle *cycle = task->cycle;
    if (run_is_cut(cycle->run) || atomic_load(&cycle->gate) == GATE_HALTED)
        return FAIL(error, TCT_CANCELLED, "task \"%s.%s\" was not started, since its cycle is stopping",
                    cycle->config.name, task_name(task));
    const int code = binding->start ? call_start(manager_of(cycle->runtime), binding) : 0;
    if (code != 0)
        return FAIL(error, TCT_TASK_FAILED, "task \"%s.%s\": its start hook returned %d", cycle->config.name,
                    task_name(task), code);
    *owed = stop_hooks_add(&cycle->hooks, (int64_t)task->serial, binding);
    if (run_is_cut(cycle->run))
        cycle_wake(cycle); /* its thread may have run the others already */
    return TCT_OK;
}

enum tct_status hooks_start_task(struct manager *manager, struct task *task, struct tct_error *error)
{
    enum tct_status status = hooks_start_binding(task, task_binding(task), &task->hook, error);
    if (status == TCT_OK) {
        task->started_before = manager->last_started;
        manager->last_started = task;
    }
    return status;
}

enum tct_status hooks_start_cycle(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error)
{
    enum tct_status status = TCT_OK;
    for (struct task *task = task_first(cycle); task && status == TCT_OK; task = task_next(task))
        status = hooks_start_task(manager, task, error);
    return status;
}

void hooks_stop_task(struct manager *manager, struct task *task)
{
    struct task **link = &manager->last_started;
    while (*link && *link != task)
        link = &(*link)->started_before;
    if (!*link)
        return;
    *link = task->started_before;
    stop_hooks_run_one(&task->cycle->hooks, task->hook, (int64_t)task->serial);
}

/* Asks the cycle's thread to run this task's hook, and those of its cycle that follow it directly. */
static void invite(const struct task *task)
{
    const struct task *last = task;
    while (last->started_before && last->started_before->cycle == task->cycle)
        last = last->started_before;
    if (atomic_exchange(&task->cycle->invited_from, (int64_t)last->serial) != (int64_t)last->serial)
        cycle_wake(task->cycle);
}

/* A thread of the runtime's has the rest of the stop to do, and must not be caught in a hook that hangs. So it leaves
 * hooks to their cycle's thread, unless that has been caught in one itself. */
static bool is_for_cycles_thread(const struct task *task, int64_t now_ns)
{
    const struct tct_cycle *cycle = task->cycle;
    const bool is_caught = now_ns - cycle->runtime->stop_timeout_ns >= atomic_load(&cycle->own_hook_ns);
    return task->hook->stop && ((const struct context *)context_address())->thread && cycle->thread.started &&
           !is_caught && !atomic_load(&cycle->lost_thread);
}

/* Returns once the task's hook has returned, or has had its `stop_timeout`, whichever thread ran it. */
static void take_turn(struct manager *manager, const struct task *task)
{
    struct stop_hooks *hooks = &task->cycle->hooks;
    const int64_t serial = (int64_t)task->serial;
    for (;;) {
        const int64_t state = atomic_load(&task->hook->state);
        const int64_t now_ns = manager_now(manager);
        if (state != serial && !(state == -serial && stop_hooks_are_busy(hooks, now_ns)))
            return;
        manager_begin_step(manager, 0);
        if (state == serial && is_for_cycles_thread(task, now_ns))
            invite(task);
        else if (state == serial && stop_hooks_try_run_next(hooks))
            continue;
        kernel_pause(manager->runtime.kernel, TCT_FOREVER);
    }
}

void hooks_stop_in_turn(struct manager *manager, const struct tct_cycle *only)
{
    for (struct task **link = &manager->last_started; *link;) {
        struct task *task = *link;
        if ((only && task->cycle != only) || !loop_end_ticks(task->cycle)) {
            link = &task->started_before;
            continue;
        }
        take_turn(manager, task);
        *link = task->started_before;
    }
}
