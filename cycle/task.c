/* A cycle's list of tasks, which the control side changes while the loop walks it. */
#include "base/error.h"
#include "base/text.h"
#include "cycle/config.h"
#include "cycle/cycle.h"

#include <inttypes.h>

static void describe_error(const struct event_source *source, char *text, size_t size)
{
    text_format(text, size, "returned %d in slot %" PRIu64, source->first.code, source->first.slot);
}

enum tct_status task_create(struct tct_cycle *cycle, const struct tct_task_config *config, struct task **created,
                            struct tct_error *error)
{
    struct telemetry *telemetry = &cycle->runtime->telemetry;
    int failure = telemetry_reserve(telemetry, RECORD_TASK, 1);
    if (failure)
        return telemetry_explain(telemetry, failure, "task", config->name, error);

    struct task *task = cycle->task_slots;
    while (task->record)
        task++;
    *task = (struct task){
        .cycle = cycle,
        .part.budget_ns = config->budget_ns,
        .every = (uint64_t)task_with_defaults(config).every,
        .when = config->when,
        .on_error = config->on_error,
        .is_replayed = config->replay && cycle->runtime->box,
        .is_first = true,
        .binding = task->bindings,
        .bindings = {config->binding},
    };
    telemetry_begin_change(telemetry);
    task->record = (void *)telemetry_take(telemetry, RECORD_TASK, config->name, &cycle->record->head);
    task->record->budget_ns = config->budget_ns;
    task->record->when = config->when;
    task->part.who = task->record->head.serial;
    atomic_store_explicit(&task->record->stand_in, config->binding.stand_in, memory_order_relaxed);
    telemetry_end_change(telemetry);

    event_source_init(&task->errors, &cycle->runtime->events, TCT_EVENT_TASK_ERROR, describe_error,
                      cycle->executor.name);
    task->errors.member = task_name(task);

    if (task->is_replayed)
        task->id = box_define(cycle->runtime->box,
                              &(struct box_definition){DEFINES_TASK, config->name, .cycle = cycle->config.name});
    atomic_fetch_add(&cycle->replayed_count, task->is_replayed);
    cycle->config.task_count++;
    *created = task;
    return TCT_OK;
}

void task_destroy(struct task *task)
{
    event_source_retire(&task->errors);
    telemetry_give_back(&task->cycle->runtime->telemetry, &task->record->head);
    task->record = NULL;
    atomic_fetch_sub(&task->cycle->replayed_count, task->is_replayed);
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
    atomic_fetch_add(&task->cycle->task_counts[task->when], 1);
    atomic_store(link_to(task->cycle, NULL), task);
}

/* A grace period. The loop does not hold an RCU section over its tasks, since one stuck task would then block every
 * removal in the process for good. */
static bool await_pass(struct tct_cycle *cycle, int64_t until_ns)
{
    const struct readers_look look = readers_look(&cycle->task_readers);
    if (readers_have_left(look))
        return true;
    atomic_store(&cycle->is_awaited, true);
    cycle_wake(cycle);
    const bool has_left = readers_await(look, cycle->runtime->kernel, until_ns);
    atomic_store(&cycle->is_awaited, false);
    return has_left;
}

bool task_unlink(struct task *task, int64_t until_ns)
{
    _Atomic(struct task *) *link = link_to(task->cycle, task);
    atomic_store(link, task_next(task));
    bool is_out_of_reach = await_pass(task->cycle, until_ns);
    if (is_out_of_reach)
        atomic_fetch_sub(&task->cycle->task_counts[task->when], 1);
    else
        atomic_store(link, task);
    return is_out_of_reach;
}

/* The loop takes an offer just before it runs the task, so one that it has taken has freed the earlier binding, and
 * one that it has not can be withdrawn. */
bool task_rebind(struct task *task, const struct tct_binding *binding, int64_t until_ns)
{
    struct tct_binding *spare = &task->bindings[!task->in_force];
    *spare = *binding;
    const bool earlier_never_ran = atomic_exchange(&task->offered, spare) != NULL;
    if (!earlier_never_ran && !await_pass(task->cycle, until_ns) && atomic_exchange(&task->offered, NULL))
        return false;
    task->in_force = !task->in_force;
    atomic_store_explicit(&task->record->stand_in, binding->stand_in, memory_order_relaxed);
    return true;
}
