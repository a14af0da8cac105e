/* Routing: from a call and its options to an executor, or to the reason why not. It never guesses. */
#include "executor/router.h"

#include "base/journal.h"
#include "base/text.h"
#include "executor/inbox.h"

#include <string.h>
#include <tactus/dispatch.h>

static HAL_THREAD_LOCAL struct tct_routing_decision last_decision;

/* The executor that last_decision says accepted the task, or 0. A run of calls to one executor thus records its
 * decision once, and finds it by name with one comparison. */
static HAL_THREAD_LOCAL struct tct_executor_handle last_accepted;

/* Each cause that is the caller's mistake has an event source of its own, so that one does not hide another. */
enum {
    COUNTED_BY_EXECUTOR = -1
};

static const struct {
    enum tct_reason reason;
    int source;
    const char *why;
} refusals[] = {
    [TCT_NOT_RUNNING] = {TCT_REASON_NOT_RUNNING, COUNTED_BY_EXECUTOR, "it is not running"},
    [TCT_FAULTED] = {TCT_REASON_NOT_RUNNING, COUNTED_BY_EXECUTOR, "a fault is latched"},
    [TCT_FULL] = {TCT_REASON_CAPACITY_PRESSURE, COUNTED_BY_EXECUTOR, "it is full"},
    [TCT_NOT_FOUND] = {TCT_REASON_BACKEND_UNAVAILABLE, 0, "there is no such executor"},
    [TCT_TOO_BIG] = {TCT_REASON_REJECTED, 1,
                     "the arguments or result are larger than its `args` or `result`, or the data than its `buffer`"},
    [TCT_WRONG_INTENT] =
        {TCT_REASON_REJECTED, 2,
         "the intent does not fit: dispatch to a cycle with REALTIME_QUEUE or to a low-latency "
         "executor with LOW_LATENCY, and submit with AUTO, GENERAL_CPU or, one task at a time, CPU_OR_GPU"},
    [TCT_INVALID] = {TCT_REASON_REJECTED, 3,
                     "the call lacks its executor's name, function or `args`, or has a bad deadline or priority, or is "
                     "a dispatch with a `result_size`, or breaks a rule of struct tct_gpu_work"},
    [TCT_STALE] = {TCT_REASON_REJECTED, 4, "a future that it was to wait for has been released"},
    [TCT_NO_GPU] = {TCT_REASON_BACKEND_UNAVAILABLE, COUNTED_BY_EXECUTOR, NULL},
    [TCT_WOULD_BLOCK] = {TCT_REASON_REJECTED, 5, NULL},
};

enum tct_reason router_reason_of(enum tct_status refusal)
{
    return refusals[refusal].reason;
}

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
    for (size_t i = 0; i < REJECTION_CAUSES; i++)
        event_source_init(&runtime->rejections[i], &runtime->events, TCT_EVENT_REJECTION, describe_rejection,
                          runtime->telemetry.run->head.name);
}

void router_reject_call(struct tct_runtime *runtime, const char *function)
{
    event_raise(&runtime->rejections[refusals[TCT_WOULD_BLOCK].source],
                &(struct occurrence){.status = TCT_WOULD_BLOCK, .task = function});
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

    if (runtime && refusals[status].source != COUNTED_BY_EXECUTOR)
        event_raise(&runtime->rejections[refusals[status].source],
                    &(struct occurrence){.status = status, .task = task, .executor = last_decision.executor});
}

__attribute__((noinline)) static void accept(const struct executor *executor, enum tct_reason reason)
{
    last_accepted.id = executor->id;
    last_decision = (struct tct_routing_decision){.backend = executor->backend, .reason = reason};
    memcpy(last_decision.executor, executor->name, TCT_NAME_SIZE);
}

void router_record_submission(struct tct_runtime *runtime, const struct executor *pool,
                              const struct tct_task_options *options, enum tct_status status)
{
    enum tct_reason reason =
        options->intent == TCT_INTENT_AUTO ? TCT_REASON_DEFAULT_POLICY : TCT_REASON_EXPLICIT_INTENT;
    if (UNLIKELY(status != TCT_OK))
        refuse(runtime, pool, NULL, options->name, status);
    else if (UNLIKELY(last_accepted.id != pool->id || last_decision.reason != reason))
        accept(pool, reason);
}

void router_record(const struct tct_routing_decision *decision)
{
    last_accepted.id = 0;
    last_decision = *decision;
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
    if (intent_fits && executor->inbox)
        status = is_dispatchable(options, task) ? inbox_put(executor->inbox, options, task) : TCT_INVALID;
    if (UNLIKELY(status != TCT_OK))
        refuse(runtime, executor, NULL, options->name, status);
    else if (UNLIKELY(last_accepted.id != handle.id))
        accept(executor, TCT_REASON_PREFERRED_EXECUTOR);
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

/* A replay's executors are not running, so they have refused the task. The caller gets what it got before. */
__attribute__((cold)) static enum tct_status answer(void)
{
    journal_answer(CALL_DISPATCH, &last_decision, sizeof last_decision);
    last_decision.executor[TCT_NAME_SIZE - 1] = '\0';
    last_accepted.id = 0;
    return last_decision.status;
}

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
    if (UNLIKELY(thread_context.journal))
        status = answer();
    return (struct tct_dispatch_result){status == TCT_OK, last_decision};
}

enum tct_status tct_dispatch_to(struct tct_runtime *runtime, struct tct_executor_handle handle,
                                const struct tct_task_options *options, const struct tct_task *task)
{
    options = options ? options : &no_options;
    struct executor *executor = runtime ? registry_pin(&runtime->registry, handle) : NULL;
    enum tct_status status = runtime ? TCT_NOT_FOUND : TCT_INVALID;
    if (UNLIKELY(!executor))
        refuse(runtime, NULL, NULL, options->name, status);
    else
        status = hand_over(runtime, executor, options, task, true);
    return UNLIKELY(thread_context.journal) ? answer() : status;
}

struct tct_routing_decision tct_last_routing_decision(void)
{
    return last_decision;
}

static const char *why_accepted(enum tct_reason reason)
{
    switch (reason) {
    case TCT_REASON_DEFAULT_POLICY:
        return "by default";
    case TCT_REASON_GPU_HEURISTIC:
        return "for its size and intensity";
    case TCT_REASON_ADAPTIVE_HISTORY:
        return "where it has been faster";
    case TCT_REASON_FALLBACK:
        return "since no GPU took it";
    default:
        return "as asked";
    }
}

const char *tct_routing_text(const struct tct_routing_decision *decision, char *text, size_t size)
{
    if (!decision || decision->reason == TCT_REASON_NONE)
        text_format(text, size, "nothing has been routed");
    else if (decision->status == TCT_OK)
        text_format(text, size, "accepted by \"%s\", %s", decision->executor, why_accepted(decision->reason));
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
