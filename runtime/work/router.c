/* Routing: from a call and its options to an executor, or to the reason why not. It never guesses. */
#include "runtime/work/router.h"

#include "runtime/core/rcu.h"
#include "runtime/core/text.h"

#include <string.h>
#include <tactus/dispatch.h>

static HAL_THREAD_LOCAL struct tct_routing_decision last_decision;

static const struct {
    enum tct_reason reason;
    const char *why;
} refusals[] = {
    [TCT_NOT_FOUND] = {TCT_REASON_BACKEND_UNAVAILABLE, "there is no such executor"},
    [TCT_NOT_RUNNING] = {TCT_REASON_NOT_RUNNING, "it is not running"},
    [TCT_FULL] = {TCT_REASON_CAPACITY_PRESSURE, "its queue is full"},
    [TCT_TOO_BIG] = {TCT_REASON_REJECTED, "the arguments are larger than its queue's `args`"},
    [TCT_WRONG_INTENT] = {TCT_REASON_REJECTED, "a dispatch to a cycle needs TCT_INTENT_REALTIME_QUEUE"},
    [TCT_INVALID] = {TCT_REASON_REJECTED, "a dispatch needs an executor's name and a task with a function, with "
                                          "`args` if it has `args_size`, no `result_size` and no negative deadline"},
};

static const char *why_refused(enum tct_status status)
{
    bool listed = (size_t)status < sizeof refusals / sizeof *refusals && refusals[status].why;
    return listed ? refusals[status].why : tct_status_text(status);
}

static void describe_rejection(const struct event_source *source, char *text, size_t size)
{
    const struct occurrence *first = &source->first;
    if (first->status == TCT_WOULD_BLOCK) {
        text_format(text, size, "%s cannot be called from a task, hook, cleanup or callback", first->task);
        return;
    }
    text_format(text, size, "%s%s%s for \"%s\" was rejected: %s", *first->task ? "\"" : "a task", first->task,
                *first->task ? "\"" : "", first->executor, why_refused(first->status));
}

void router_init(struct tct_runtime *runtime)
{
    event_source_init(&runtime->rejections, &runtime->events, TCT_EVENT_REJECTION, describe_rejection,
                      runtime->telemetry.run->head.name);
}

static bool is_dispatchable(const struct tct_task_options *options, const struct tct_task *task)
{
    return task && task->run && (task->args || task->args_size == 0) && task->result_size == 0 &&
           options->deadline_ns >= 0;
}

/* `executor` is NULL if none was found. */
__attribute__((cold)) static void refuse(struct tct_runtime *runtime, const struct executor *executor,
                                         const char *asked_for, const char *task, enum tct_status status)
{
    last_decision = (struct tct_routing_decision){
        .backend = executor ? executor->ops->backend : TCT_BACKEND_NONE,
        .reason = refusals[status].reason,
        .status = status,
    };
    text_copy(last_decision.executor, TCT_NAME_SIZE, executor ? executor->name : asked_for);

    bool executor_counted_it = status == TCT_FULL || status == TCT_NOT_RUNNING;
    if (runtime && !executor_counted_it)
        event_raise(&runtime->rejections,
                    &(struct occurrence){.status = status, .task = task, .executor = last_decision.executor});
}

static inline void accept(struct tct_routing_decision *decision, const struct executor *executor)
{
    memcpy(decision->executor, executor->name, TCT_NAME_SIZE);
    decision->backend = executor->ops->backend;
    decision->reason = TCT_REASON_PREFERRED_EXECUTOR;
    decision->status = TCT_OK;
    decision->fell_back = false;
}

static inline enum tct_status hand_over(struct executor *executor, const struct tct_task_options *options,
                                        const struct tct_task *task)
{
    if (!executor)
        return TCT_NOT_FOUND;
    return is_dispatchable(options, task) ? executor->ops->dispatch(executor, options, task) : TCT_INVALID;
}

static inline enum tct_status dispatch_by_name(struct tct_runtime *runtime, const struct tct_task_options *options,
                                               const struct tct_task *task, struct executor **executor)
{
    const char *name = options->preferred_executor;
    if (runtime && name)
        *executor = registry_find(&runtime->registry, name, strnlen(name, TCT_NAME_SIZE));

    bool for_a_queue = options->intent == TCT_INTENT_REALTIME_QUEUE || options->intent == TCT_INTENT_LOW_LATENCY;
    if (*executor ? options->intent != (*executor)->ops->intent : !for_a_queue)
        return TCT_WRONG_INTENT;
    return runtime && name ? hand_over(*executor, options, task) : TCT_INVALID;
}

static const struct tct_task_options no_options;

struct tct_dispatch_result tct_dispatch_auto(struct tct_runtime *runtime, const struct tct_task_options *options,
                                             const struct tct_task *task)
{
    options = options ? options : &no_options;
    struct executor *executor = NULL;
    rcu_enter();
    enum tct_status status = dispatch_by_name(runtime, options, task, &executor);
    if (status == TCT_OK)
        accept(&last_decision, executor);
    else
        refuse(runtime, executor, options->preferred_executor, options->name, status);
    rcu_leave();
    return (struct tct_dispatch_result){status == TCT_OK, last_decision};
}

enum tct_status tct_dispatch_to(struct tct_runtime *runtime, struct tct_executor_handle handle,
                                const struct tct_task_options *options, const struct tct_task *task)
{
    options = options ? options : &no_options;
    rcu_enter();
    struct executor *executor = runtime ? registry_get(&runtime->registry, handle) : NULL;
    enum tct_status status = runtime ? hand_over(executor, options, task) : TCT_INVALID;
    if (status == TCT_OK)
        accept(&last_decision, executor);
    else
        refuse(runtime, executor, NULL, options->name, status);
    rcu_leave();
    return status;
}

struct tct_routing_decision tct_last_routing_decision(void)
{
    return last_decision;
}

const char *tct_routing_text(const struct tct_routing_decision *decision, char *text, size_t size)
{
    if (!decision || decision->reason == TCT_REASON_NONE)
        text_format(text, size, "nothing has been routed");
    else if (decision->status == TCT_OK)
        text_format(text, size, "accepted by \"%s\", as asked", decision->executor);
    else
        text_format(text, size, "refused for \"%s\": %s", decision->executor, why_refused(decision->status));
    return text;
}

enum tct_status tct_executor_resolve(struct tct_runtime *runtime, const char *name, struct tct_executor_handle *handle)
{
    if (!runtime || !name || !handle)
        return TCT_INVALID;
    rcu_enter();
    const struct executor *executor = registry_find(&runtime->registry, name, strnlen(name, TCT_NAME_SIZE));
    handle->id = executor ? executor->id : 0;
    rcu_leave();
    return executor ? TCT_OK : TCT_NOT_FOUND;
}

size_t tct_executor_capabilities(struct tct_runtime *runtime, struct tct_capabilities *list, size_t capacity)
{
    return runtime ? registry_describe(&runtime->registry, list, list ? capacity : 0) : 0;
}
