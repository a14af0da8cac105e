/* Routing: from a call and its options to an executor, or to the reason why not. It never guesses. */
#include "runtime/work/router.h"

#include "runtime/core/text.h"
#include "runtime/work/inbox.h"

#include <string.h>
#include <tactus/dispatch.h>

static HAL_THREAD_LOCAL struct tct_routing_decision last_decision;

/* The executor that last_decision says accepted the task, or 0. A run of calls to one executor thus records its
 * decision once, and finds it by name with one comparison. */
static HAL_THREAD_LOCAL struct tct_executor_handle last_accepted;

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
    last_accepted.id = 0;
    last_decision = (struct tct_routing_decision){
        .backend = executor ? executor->backend : TCT_BACKEND_NONE,
        .reason = refusals[status].reason,
        .status = status,
    };
    text_copy(last_decision.executor, TCT_NAME_SIZE, executor ? executor->name : asked_for);

    bool executor_counted_it = status == TCT_FULL || status == TCT_NOT_RUNNING;
    if (runtime && !executor_counted_it)
        event_raise(&runtime->rejections,
                    &(struct occurrence){.status = status, .task = task, .executor = last_decision.executor});
}

__attribute__((noinline)) static void accept(const struct executor *executor)
{
    last_accepted.id = executor->id;
    last_decision =
        (struct tct_routing_decision){.backend = executor->backend, .reason = TCT_REASON_PREFERRED_EXECUTOR};
    memcpy(last_decision.executor, executor->name, TCT_NAME_SIZE);
}

/* Against this thread's own copy, which takes no pin. */
static bool names_last_accepted(const char *name)
{
    for (const char *known = last_decision.executor; *name == *known; name++, known++)
        if (*known == '\0')
            return true;
    return false;
}

/* Hands the task to a pinned executor, records the decision and unpins. */
__attribute__((always_inline)) static inline enum tct_status hand_over(struct tct_runtime *runtime,
                                                                       struct executor *executor,
                                                                       const struct tct_task_options *options,
                                                                       const struct tct_task *task, bool intent_fits)
{
    const struct tct_executor_handle handle = {executor->id};
    enum tct_status status = TCT_WRONG_INTENT;
    if (intent_fits)
        status = is_dispatchable(options, task) ? inbox_put(executor->inbox, options, task) : TCT_INVALID;
    if (UNLIKELY(status != TCT_OK))
        refuse(runtime, executor, NULL, options->name, status);
    else if (UNLIKELY(last_accepted.id != handle.id))
        accept(executor);
    registry_unpin(&runtime->registry, handle);
    return status;
}

__attribute__((cold)) static enum tct_status refuse_unrouted(struct tct_runtime *runtime,
                                                             const struct tct_task_options *options)
{
    enum tct_status status = runtime && options->preferred_executor ? TCT_NOT_FOUND : TCT_INVALID;
    if (options->intent != TCT_INTENT_REALTIME_QUEUE && options->intent != TCT_INTENT_LOW_LATENCY)
        status = TCT_WRONG_INTENT;
    refuse(runtime, NULL, options->preferred_executor, options->name, status);
    return status;
}

static const struct tct_task_options no_options;

struct tct_dispatch_result tct_dispatch_auto(struct tct_runtime *runtime, const struct tct_task_options *options,
                                             const struct tct_task *task)
{
    options = options ? options : &no_options;
    const char *name = options->preferred_executor;
    struct executor *executor = NULL;
    if (runtime && name && names_last_accepted(name))
        executor = registry_pin(&runtime->registry, last_accepted);
    if (UNLIKELY(!executor) && runtime && name)
        executor = registry_pin(&runtime->registry, registry_resolve(&runtime->registry, name));

    enum tct_status status = executor ? hand_over(runtime, executor, options, task, executor->intent == options->intent)
                                      : refuse_unrouted(runtime, options);
    return (struct tct_dispatch_result){status == TCT_OK, last_decision};
}

enum tct_status tct_dispatch_to(struct tct_runtime *runtime, struct tct_executor_handle handle,
                                const struct tct_task_options *options, const struct tct_task *task)
{
    options = options ? options : &no_options;
    struct executor *executor = runtime ? registry_pin(&runtime->registry, handle) : NULL;
    if (UNLIKELY(!executor)) {
        refuse(runtime, NULL, NULL, options->name, runtime ? TCT_NOT_FOUND : TCT_INVALID);
        return last_decision.status;
    }
    return hand_over(runtime, executor, options, task, true);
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
    *handle = registry_resolve(&runtime->registry, name);
    return handle->id != 0 ? TCT_OK : TCT_NOT_FOUND;
}

size_t tct_executor_capabilities(struct tct_runtime *runtime, struct tct_capabilities *list, size_t capacity)
{
    return runtime ? registry_describe(&runtime->registry, list, list ? capacity : 0) : 0;
}
