/* Start and stop hooks. */
#include "runtime/hooks.h"

#include "base/error.h"
#include "data/commands/commands.h"
#include "runtime/loop.h"
#include "runtime/params.h"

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
    return commands_check_bound(cycle->runtime, cycle->config.name, error);
}

static void leave_start_hook(struct manager **manager)
{
    atomic_store(&(*manager)->start_hook_tid, 0);
}

static int call_start(const struct task *task, const struct tct_binding *binding)
{
    ON_EXIT(leave_start_hook) struct manager *manager = manager_of(task->cycle->runtime);
    manager->starting = task;
    atomic_store(&manager->start_hook_tid, gettid());
    return binding->start(hooks_context_of(binding));
}

/* Those of a start hook that has failed or thrown. */
static void end_stray_params(struct manager **manager)
{
    params_end_with(*manager, *manager);
}

enum tct_status hooks_start_binding(struct task *task, const struct tct_binding *binding, struct stop_hook **owed,
                                    struct tct_error *error)
{
    struct tct_cycle *cycle = task->cycle;
    if (run_is_cut(cycle->run) || atomic_load(&cycle->state) == LOOP_HALTED)
        return FAIL(error, TCT_CANCELLED, "task \"%s.%s\" was not started, since its cycle is stopping",
                    cycle->config.name, task_name(task));
    ON_EXIT(end_stray_params) struct manager *manager = manager_of(cycle->runtime);
    const int code = binding->start ? call_start(task, binding) : 0;
    if (code != 0)
        return FAIL(error, TCT_TASK_FAILED, "task \"%s.%s\": its start hook returned %d", cycle->config.name,
                    task_name(task), code);
    *owed = stop_hooks_add(&cycle->hooks, (int64_t)task->part.who, binding);
    params_hand_to_hook(manager, *owed);
    cycle_wake(cycle); /* a stop may have come meanwhile, and the cycle's thread have run the others already */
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
    params_end_with(manager, task->hook);
    stop_hooks_run_one(&task->cycle->hooks, task->hook, (int64_t)task->part.who);
}

/* Asks the cycle's thread to run this task's hook, and those of its cycle that follow it directly. */
static void invite(const struct task *task)
{
    const struct task *last = task;
    while (last->started_before && last->started_before->cycle == task->cycle)
        last = last->started_before;
    if (atomic_exchange(&task->cycle->invited_from, (int64_t)last->part.who) != (int64_t)last->part.who)
        cycle_wake(task->cycle);
}

/* A thread of the runtime's has the rest of the stop to do, and must not be caught in a hook that hangs. So it leaves
 * hooks to their cycle's thread, or if that has been caught in one itself to a stand-in. */
static void have_hook_run(struct manager *manager, const struct task *task, int64_t now_ns)
{
    struct tct_cycle *cycle = task->cycle;
    const bool is_caught = now_ns - cycle->runtime->stop_timeout_ns >= atomic_load(&cycle->own_hook_ns);
    if (!task->hook->stop || !((const struct context *)context_address())->thread)
        stop_hooks_run_next(&cycle->hooks);
    else if (is_caught || !cycle->thread.started || atomic_load(&cycle->lost_thread))
        stand_ins_run_next(&manager->stand_ins, &cycle->hooks);
    else
        invite(task);
}

/* Returns once the task's hook has returned, or has had its `stop_timeout`, whichever thread ran it. */
static void take_turn(struct manager *manager, const struct task *task)
{
    const struct stop_hooks *hooks = &task->cycle->hooks;
    const int64_t serial = (int64_t)task->part.who;
    manager_begin_step(manager, 0);
    while (atomic_load(&task->hook->state) == serial) {
        have_hook_run(manager, task, manager_now(manager));
        if (atomic_load(&task->hook->state) == serial)
            kernel_pause(manager->runtime.kernel, TCT_FOREVER);
    }
    manager_begin_step(manager, 0);
    while (atomic_load(&task->hook->state) == -serial && stop_hooks_are_busy(hooks, manager_now(manager)))
        kernel_pause(manager->runtime.kernel, TCT_FOREVER);
}

/* Returns whether any task had its turn. */
static bool stop_those_that_have_left(struct manager *manager, const struct tct_cycle *only)
{
    bool any = false;
    for (struct task **link = &manager->last_started; *link;) {
        struct task *task = *link;
        if ((only && task->cycle != only) || !loop_end_ticks(task->cycle)) {
            link = &task->started_before;
            continue;
        }
        atomic_store(&task->cycle->is_given_up, false);
        take_turn(manager, task);
        *link = task->started_before;
        any = true;
    }
    return any;
}

/* A task that was given up on may return while other cycles' hooks are running. */
void hooks_stop_in_turn(struct manager *manager, const struct tct_cycle *only)
{
    while (stop_those_that_have_left(manager, only))
        continue;
}
