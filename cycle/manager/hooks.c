/* Start and stop hooks. */
#include "cycle/manager/hooks.h"

#include "runtime/core/error.h"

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

enum tct_status hooks_call_start(const struct task *task, const struct tct_binding *binding, struct tct_error *error)
{
    int code = binding->start ? binding->start(binding->context) : 0;
    if (code == 0)
        return TCT_OK;
    return FAIL(error, TCT_TASK_FAILED, "task \"%s.%s\": its start hook returned %d", task->cycle->config.name,
                task_name(task), code);
}

void hooks_call_stop(const struct tct_binding *binding)
{
    if (binding->stop)
        binding->stop(binding->context);
}

enum tct_status hooks_start_task(struct manager *manager, struct task *task, struct tct_error *error)
{
    enum tct_status status = hooks_call_start(task, task_binding(task), error);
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

static void stop_at(struct task **link)
{
    struct task *task = *link;
    *link = task->started_before;
    hooks_call_stop(task_binding(task));
}

void hooks_stop_task(struct manager *manager, struct task *task)
{
    struct task **link = &manager->last_started;
    while (*link && *link != task)
        link = &(*link)->started_before;
    if (*link)
        stop_at(link);
}

void hooks_stop_halted(struct manager *manager)
{
    for (struct task **link = &manager->last_started; *link;) {
        if ((*link)->cycle->phase == PHASE_LEFT)
            stop_at(link);
        else
            link = &(*link)->started_before;
    }
}
