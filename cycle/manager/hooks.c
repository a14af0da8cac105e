/* Start and stop hooks. */
#include "cycle/manager/hooks.h"

#include "runtime/core/error.h"

enum tct_status hooks_check_bound(struct tct_cycle *cycle, struct tct_error *error)
{
    for (struct task *task = task_first(cycle); task; task = task_next(task))
        if (!task->binding.run)
            return FAIL(error, TCT_UNBOUND, "task \"%s.%s\" has no function; bind one before it is to run",
                        cycle->config.name, task_name(task));
    return TCT_OK;
}

enum tct_status hooks_start_task(struct manager *manager, struct task *task, struct tct_error *error)
{
    int code = task->binding.start ? task->binding.start(task->binding.context) : 0;
    if (code != 0)
        return FAIL(error, TCT_TASK_FAILED, "task \"%s.%s\": its start hook returned %d", task->cycle->config.name,
                    task_name(task), code);
    task->started_before = manager->last_started;
    manager->last_started = task;
    return TCT_OK;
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
    if (task->binding.stop)
        task->binding.stop(task->binding.context);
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
