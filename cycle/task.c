/* A cycle's list of tasks, which the control side changes while the loop walks it. */
#include "cycle/cycle.h"
#include "cycle/table/defaults.h"
#include "runtime/core/error.h"
#include "runtime/core/poll.h"
#include "runtime/core/text.h"

#include <inttypes.h>

static void describe_error(const struct event_source *source, char *text, size_t size)
{
    text_format(text, size, "returned %d in slot %" PRIu64, source->first.code, source->first.slot);
}

void task_bind(struct task *task, const struct tct_binding *binding)
{
    task->binding = *binding;
    atomic_store_explicit(&task->record->stand_in, binding->stand_in, memory_order_relaxed);
}

enum tct_status task_create(struct tct_cycle *cycle, const struct tct_task_config *config, struct task **created,
                            struct tct_error *error)
{
    struct telemetry *telemetry = &cycle->runtime->telemetry;
    int failure = telemetry_reserve(telemetry, RECORD_TASK, 1);
    if (failure)
        return FAIL_OS(error, failure, "task \"%s\": cannot make room for its counters", config->name);

    struct task *task = cycle->task_places;
    while (task->record)
        task++;
    *task = (struct task){
        .cycle = cycle,
        .budget_ns = config->budget_ns,
        .every = (uint64_t)task_with_defaults(config).every,
    };
    pthread_mutex_lock(&telemetry->lock);
    task->record = (void *)telemetry_take(telemetry, RECORD_TASK, config->name, &cycle->record->head);
    task->record->budget_ns = config->budget_ns;
    pthread_mutex_unlock(&telemetry->lock);
    task_bind(task, &config->binding);
    event_source_init(&task->errors, &cycle->runtime->events, TCT_EVENT_TASK_ERROR, describe_error,
                      cycle->executor.name);
    task->errors.member = task_name(task);

    cycle->config.task_count++;
    *created = task;
    return TCT_OK;
}

void task_destroy(struct task *task)
{
    event_source_retire(&task->errors);
    telemetry_give_back(&task->cycle->runtime->telemetry, &task->record->head);
    task->record = NULL;
    task->cycle->config.task_count--;
}

/* The pointer that leads to `task`, or with NULL the one that ends the list. */
static _Atomic(struct task *) *link_to(struct tct_cycle *cycle, const struct task *task)
{
    _Atomic(struct task *) *link = &cycle->tasks;
    for (struct task *other; (other = atomic_load_explicit(link, memory_order_relaxed)) != task;)
        link = &other->next;
    return link;
}

void task_link(struct task *task)
{
    atomic_store(link_to(task->cycle, NULL), task);
}

/* The loop does not hold an RCU section over its tasks, since one stuck task would then block every removal in the
 * process for good. It counts its passes instead. All four accesses are sequentially consistent, so either the loop's
 * next pass misses the task, or this sees that a pass is under way. */
bool task_unlink(struct task *task, int64_t until_ns)
{
    struct tct_cycle *cycle = task->cycle;
    _Atomic(struct task *) *link = link_to(cycle, task);
    atomic_store(link, task_next(task));

    uint64_t passes = atomic_load(&cycle->task_passes);
    while (passes % 2 == 1 && atomic_load(&cycle->task_passes) == passes) {
        if (!poll_pause(until_ns)) {
            atomic_store(link, task);
            return false;
        }
    }
    return true;
}
