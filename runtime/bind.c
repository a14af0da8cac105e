/* Giving a runtime the program's functions and descriptors. */
#include "base/error.h"
#include "runtime/edit.h"
#include "runtime/hooks.h"
#include "runtime/loop.h"
#include "runtime/params.h"
#include "runtime/start.h"

#include <tactus/runtime.h>
#include <tactus/units.h>

static bool has_same_hooks(const struct tct_binding *a, const struct tct_binding *b)
{
    return a->start == b->start && a->stop == b->stop && hooks_context_of(a) == hooks_context_of(b);
}

/* The new function is started before the old one is stopped, so that no tick goes without one. */
static enum tct_status swap(struct task *task, const struct tct_binding *binding, struct tct_error *error)
{
    struct tct_cycle *cycle = task->cycle;
    struct stop_hook *const old = task->hook;
    struct stop_hook *new = old;
    enum tct_status status =
        has_same_hooks(task_binding(task), binding) ? TCT_OK : hooks_start_binding(task, binding, &new, error);
    if (status != TCT_OK)
        return status;
    const bool swapped = task_rebind(task, binding, loop_patience_ends(cycle, kernel_now(cycle->runtime->kernel)));
    if (swapped) {
        task->hook = new;
    } else {
        char stuck[256] = "";
        loop_describe_stuck(cycle, stuck, sizeof stuck);
        status = FAIL(error, TCT_STUCK, "%s, so task \"%s\" keeps its function", stuck, task_name(task));
    }
    if (new == old) /* they are also the same if a stop has run the old hook meanwhile */
        return status;
    params_end_with(manager_of(cycle->runtime), swapped ? old : new);
    stop_hooks_run_one(&cycle->hooks, swapped ? old : new, (int64_t)task->part.who);
    return status;
}

static enum tct_status bind(struct manager *manager, const char *cycle_dot_task, const struct tct_binding *binding,
                            struct tct_error *error)
{
    struct task *task = cycle_find_dotted(&manager->runtime, cycle_dot_task);
    if (!task)
        return edit_no_such_task(manager, cycle_dot_task, error);
    if (!binding || !binding->run)
        return FAIL(error, TCT_INVALID, "task \"%s\": a binding needs a function", cycle_dot_task);
    if (task->cycle->phase == PHASE_OPEN)
        return swap(task, binding, error);
    task_rebind(task, binding, TCT_FOREVER);
    return TCT_OK;
}

enum tct_status tct_bind_hooks(struct tct_runtime *runtime, const char *cycle_dot_task,
                               const struct tct_binding *binding, struct tct_error *error)
{
    enum tct_status status = edit_enter(runtime, "tct_bind", error);
    if (status != TCT_OK)
        return status;
    ON_EXIT(edit_leave_scope) struct manager *manager = manager_of(runtime);
    return bind(manager, cycle_dot_task, binding, error);
}

enum tct_status tct_bind(struct tct_runtime *runtime, const char *cycle_dot_task, tct_tick_fn *run, void *context,
                         struct tct_error *error)
{
    return tct_bind_hooks(runtime, cycle_dot_task, &(struct tct_binding){.run = run, .context = context}, error);
}

static enum tct_status bind_trigger(struct manager *manager, const char *name, int fd, struct tct_error *error)
{
    struct tct_cycle *cycle = cycle_find(&manager->runtime, name);
    if (!cycle)
        return manager_no_such_cycle(manager, name, error);
    if (cycle->phase != PHASE_AT_REST && cycle->config.trigger != TCT_TRIGGER_TIMER &&
        (fd >= 0) != trigger_has_source(&cycle->trigger))
        return FAIL(error, TCT_RUNNING, "cycle \"%s\": while it runs, only a descriptor can replace a descriptor",
                    name);
    enum tct_status status = cycle_bind_trigger(cycle, fd, error);
    return status == TCT_OK && cycle->phase == PHASE_OPEN ? start_stamping(manager, cycle, error) : status;
}

enum tct_status tct_trigger_bind(struct tct_runtime *runtime, const char *cycle, int fd, struct tct_error *error)
{
    enum tct_status status = edit_enter(runtime, __func__, error);
    return status != TCT_OK ? status : edit_leave(runtime, bind_trigger(manager_of(runtime), cycle, fd, error));
}

/* On success the caller leaves. */
static enum tct_status enter_while_stopped(struct tct_runtime *runtime, const char *function, struct tct_error *error)
{
    enum tct_status status = edit_enter(runtime, function, error);
    if (status == TCT_OK && manager_of(runtime)->supervisor.thread.started)
        return edit_leave(runtime, FAIL(error, TCT_RUNNING, "%s has to be called before the start", function));
    return status;
}

enum tct_status tct_fault_handler(struct tct_runtime *runtime, tct_fault_fn *handler, void *context,
                                  struct tct_error *error)
{
    enum tct_status status = enter_while_stopped(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    struct supervisor *supervisor = &manager_of(runtime)->supervisor;
    supervisor->handler = handler;
    supervisor->handler_context = context;
    return edit_leave(runtime, TCT_OK);
}

enum tct_status tct_heartbeat_hook(struct tct_runtime *runtime, int64_t interval_ns, tct_heartbeat_fn *hook,
                                   void *context, struct tct_error *error)
{
    if (hook && (interval_ns < 100 * TCT_US || interval_ns > 3600 * TCT_S))
        return FAIL(error, TCT_INVALID, "a heartbeat's interval must be from 100us to 1h");
    enum tct_status status = enter_while_stopped(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    struct supervisor *supervisor = &manager_of(runtime)->supervisor;
    supervisor->heartbeat = hook;
    supervisor->heartbeat_context = context;
    supervisor->heartbeat_ns = interval_ns;
    return edit_leave(runtime, TCT_OK);
}

enum tct_status tct_rearm(struct tct_runtime *runtime, struct tct_error *error)
{
    enum tct_status status = runtime_may_block(runtime, __func__, error);
    if (status == TCT_OK)
        status = runtime_take_turn(runtime, error);
    if (status != TCT_OK)
        return status;
    status = supervisor_rearm(&manager_of(runtime)->supervisor, runtime->stop_timeout_ns, error);
    runtime_end_turn(runtime);
    return status;
}
