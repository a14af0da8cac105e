/* Making, finding and freeing a cycle. */
#include "cycle/cycle.h"

#include "base/error.h"
#include "base/rcu.h"
#include "base/text.h"
#include "base/util.h"
#include "cycle/config.h"
#include "cycle/follow.h"
#include "cycle/misses.h"
#include "data/kinds/channels.h"
#include "table/schema.h"

#include <string.h>

static struct tct_cycle *cycle_of(struct executor *executor)
{
    return CONTAINER_OF(executor, struct tct_cycle, executor);
}

static struct tct_cycle *find(struct tct_runtime *runtime, const char *name, size_t length)
{
    rcu_enter(); /* the control side keeps cycles in place, but not the workers beside them */
    struct executor *executor = registry_find(&runtime->registry, name, length);
    bool is_cycle = executor && executor->backend == TCT_BACKEND_CYCLE;
    rcu_leave();
    return is_cycle ? cycle_of(executor) : NULL;
}

struct tct_cycle *cycle_find(struct tct_runtime *runtime, const char *name)
{
    return name ? find(runtime, name, strnlen(name, TCT_NAME_SIZE)) : NULL;
}

struct task *cycle_find_task(struct tct_cycle *cycle, const char *name)
{
    struct task *task = task_first(cycle);
    while (task && strcmp(task_name(task), name) != 0)
        task = task_next(task);
    return task;
}

struct task *cycle_find_dotted(struct tct_runtime *runtime, const char *cycle_dot_task)
{
    const char *dot = cycle_dot_task ? strchr(cycle_dot_task, '.') : NULL;
    struct tct_cycle *cycle = dot ? find(runtime, cycle_dot_task, (size_t)(dot - cycle_dot_task)) : NULL;
    return cycle ? cycle_find_task(cycle, dot + 1) : NULL;
}

const char *cycle_doing_text(int doing)
{
    static const char *const texts[] = {
        [-DOING_NOTHING] = "its thread is not getting to run",
        [-DOING_QUEUE] = "a task that was dispatched to it has not returned",
        [-DOING_CALLERS_CODE] = "its thread has not come back to tct_cycle_wait",
        [-DOING_UNATTACHED] = "no thread is calling tct_cycle_wait",
    };
    return doing < 0 ? texts[-doing] : "a task has not returned";
}

const struct task *cycle_stopping_task(struct tct_cycle *cycle)
{
    for (struct task *task = task_first(cycle); task; task = task_next(task))
        if (task->hook && atomic_load(&task->hook->state) == -(int64_t)task->part.who)
            return task;
    return NULL;
}

void cycle_wake(struct tct_cycle *cycle)
{
    kernel_signal(cycle->runtime->kernel, &cycle->wakes);
    trigger_interrupt(&cycle->trigger);
}

void cycle_halt(struct tct_cycle *cycle)
{
    queue_close(&cycle->inbox.queue);
    atomic_compare_exchange_strong(&cycle->halted_ns, &(int64_t){TCT_FOREVER}, kernel_now(cycle->runtime->kernel));
    if (atomic_exchange(&cycle->state, LOOP_HALTED) != LOOP_HALTED)
        cycle_wake(cycle);
}

static const char *objection_to_descriptor(int failure)
{
    if (failure == ENOTSUP)
        return "is a channel's, which only a call that may block clears; give the cycle \"trigger: channel\"";
    if (failure == EPERM)
        return "is a plain file, one in /proc, or another kind that does not signal each arrival";
    return failure == EBADF ? "is not open for reading" : NULL;
}

enum tct_status cycle_bind_trigger(struct tct_cycle *cycle, int fd, struct tct_error *error)
{
    const char *name = cycle->config.name;
    const bool by_channel = cycle->config.trigger == TCT_TRIGGER_CHANNEL;
    if (cycle->config.trigger == TCT_TRIGGER_TIMER || (by_channel && fd != TCT_TRIGGER_STAND_IN))
        return FAIL(error, TCT_INVALID, "cycle \"%s\" ticks by %s; give it \"trigger: fd\"", name,
                    by_channel ? "its inputs" : "the timer");
    int failure = fd >= 0 || fd == TCT_TRIGGER_STAND_IN ? trigger_bind(&cycle->trigger, fd) : EBADF;
    if (objection_to_descriptor(failure))
        return FAIL(error, TCT_INVALID, "cycle \"%s\": descriptor %d %s", name, fd, objection_to_descriptor(failure));
    if (failure)
        return FAIL_OS(error, failure, "cycle \"%s\": cannot watch descriptor %d", name, fd);
    atomic_store_explicit(&cycle->record->release_source, fd >= 0 ? RELEASED_BY_FD : RELEASED_BY_STAND_IN,
                          memory_order_relaxed);
    return TCT_OK;
}

static struct inbox_shape shape_of(const struct tct_cycle_config *config)
{
    return (struct inbox_shape){(size_t)config->queue.capacity.value, (size_t)config->queue.args_bytes.value};
}

static size_t region_size(const struct tct_cycle_config *config)
{
    return hal_page_round(sizeof(struct tct_cycle) + inbox_size(shape_of(config)));
}

/* One for each task, the queue, the tick and any caller's code.  */
static size_t spans_per_tick(const struct tct_cycle_config *config)
{
    return config->task_count + 2 + (config->thread == TCT_THREAD_CALLER);
}

size_t cycle_footprint(const struct tct_cycle_config *config, const struct tct_telemetry_config *telemetry)
{
    return telemetry_history_size((size_t)telemetry->history, spans_per_tick(config)) + region_size(config) +
           inbox_cleanups_size(shape_of(config)) + hal_page_round((size_t)config->stack_bytes) +
           telemetry_record_size(RECORD_CYCLE) + config->task_count * telemetry_record_size(RECORD_TASK);
}

enum tct_status cycle_fit_history(struct tct_cycle *cycle, struct tct_error *error)
{
    struct telemetry *telemetry = &cycle->runtime->telemetry;
    struct recording *recording = &cycle->trace.recording;
    struct history_record *earlier = cycle->history;
    const size_t spans = spans_per_tick(&cycle->config);
    if (recording->written > 0 || recording->kept_capacity >= spans * RECORDER_KEPT_TICKS)
        return TCT_OK;
    int failure = telemetry_add_history(telemetry, &cycle->record->head, spans, &cycle->history, recording);
    if (failure)
        return telemetry_explain(telemetry, failure, "cycle", cycle->config.name, error);
    telemetry_give_back(telemetry, &earlier->head);
    return TCT_OK;
}

static void take_record(struct tct_cycle *cycle)
{
    struct telemetry *telemetry = &cycle->runtime->telemetry;
    telemetry_begin_change(telemetry);
    struct cycle_record *record = (void *)telemetry_take(telemetry, RECORD_CYCLE, cycle->config.name, NULL);
    record->period_ns = cycle->period_ns;
    record->deadline_ns = cycle->config.deadline_ns;
    record->queue.capacity = shape_of(&cycle->config).capacity;
    record->numa_node = -1;
    counter_set(&record->stack_bytes, (uint64_t)cycle->config.stack_bytes);
    static const enum release_source sources[] = {[TCT_TRIGGER_TIMER] = RELEASED_BY_TIMER,
                                                  [TCT_TRIGGER_FD] = RELEASED_BY_FD,
                                                  [TCT_TRIGGER_CHANNEL] = RELEASED_BY_CHANNEL};
    atomic_init(&record->release_source, sources[cycle->config.trigger]);
    counter_set(&record->sync.state, cycle->config.sync.enabled ? TCT_SYNC_SEARCHING : TCT_SYNC_OFF);
    telemetry_end_change(telemetry);
    cycle->record = cycle->trace.record = record;
    cycle_set_cpu(cycle, -1);
    misses_init(cycle);
}

static void configure(struct tct_cycle *cycle, const struct tct_cycle_config *config)
{
    cycle->executor = (struct executor){
        .inbox = &cycle->inbox,
        .backend = TCT_BACKEND_CYCLE,
        .intent = TCT_INTENT_REALTIME_QUEUE,
        .ops = &inbox_ops,
    };
    text_copy(cycle->executor.name, TCT_NAME_SIZE, config->name);
    cycle->config = *config;
    cycle->config.name = cycle->executor.name;
    cycle->config.tasks = NULL;
    cycle->config.task_count = 0;
    cycle->config.irqs = cycle->config.inputs = NULL;
    for (size_t i = 0; i < config->irq_count; i++)
        text_copy(cycle->irq_names[i], TCT_NAME_SIZE, config->irqs[i]);
    cycle->rule = (struct overrun_rule){config->overrun, config->grace_ns.value, (uint64_t)config->max_catch_up};
    cycle->period_ns = period_whole_ns(period_of(config));
    cycle->placement = placement_of(config);
    pthread_mutex_init(&cycle->thread_lock, NULL);
    atomic_init(&cycle->doing, DOING_NOTHING);
    event_source_init(&cycle->follow_events, &cycle->runtime->events, TCT_EVENT_TIMEOUT, follow_describe_trouble,
                      cycle->executor.name);
    event_source_init(&cycle->bursts, &cycle->runtime->events, TCT_EVENT_TIMEOUT, follow_describe_bursts,
                      cycle->executor.name);
    trigger_init(&cycle->trigger,
                 (struct trigger_setup){cycle->runtime->kernel, cycle->period_ns, config->gather_ns,
                                        limit_or_forever(config->timeout_ns),
                                        limit_or_forever(config->first_timeout_ns), &cycle->run->arrivals_due_ns,
                                        trigger_look_ns(limit_or_forever(config->watchdog_ns))});
    cycle->trace = (struct tick_trace){.settings = &cycle->settings,
                                       .tick = &cycle->tick,
                                       .all = &cycle->run->traces,
                                       .meter = {.kernel = cycle->runtime->kernel, .schedstat_fd = -1}};
    cycle->queue_part.who = WHO_QUEUE;
    cycle->callers_part.who = WHO_CALLER;
    stop_hooks_init(&cycle->hooks, cycle->runtime);
    atomic_init(&cycle->own_hook_ns, TCT_FOREVER);
    cycle->ticks_unattached = config->thread == TCT_THREAD_CALLER && cycle->run->ticks_unattached;
    watch_init(cycle);
}

static enum tct_status open_inputs(struct tct_cycle *cycle, const struct tct_cycle_config *config,
                                   struct tct_error *error)
{
    const int failure = config->input_count > 0 ? trigger_prepare_for_inputs(&cycle->trigger) : 0;
    enum tct_status status =
        failure ? FAIL_OS(error, failure, "cycle \"%s\": cannot make a descriptor", config->name) : TCT_OK;
    for (size_t i = 0; i < config->input_count && status == TCT_OK; i++) {
        struct port *port = NULL;
        status = channels_open_input(cycle->runtime, config->inputs[i], &port, error);
        if (status == TCT_OK)
            status = inputs_add(&cycle->trigger.inputs, port, error);
    }
    return status;
}

static enum tct_status fill(struct tct_cycle *cycle, const struct tct_cycle_config *config, struct tct_error *error)
{
    struct tct_runtime *runtime = cycle->runtime;
    int failure = telemetry_reserve(&runtime->telemetry, RECORD_CYCLE, 1);
    if (!failure)
        failure = telemetry_reserve(&runtime->telemetry, RECORD_TASK, config->task_count);
    if (!failure) {
        take_record(cycle);
        failure = telemetry_add_history(&runtime->telemetry, &cycle->record->head, spans_per_tick(config),
                                        &cycle->history, &cycle->trace.recording);
    }
    if (!failure)
        failure = inbox_init(&cycle->inbox, runtime, cycle->executor.name, shape_of(config), &cycle->record->queue,
                             cycle + 1);
    if (failure)
        return telemetry_explain(&runtime->telemetry, failure, "cycle", config->name, error);
    cycle->inbox.fault = &runtime->fault;
    journal_open(cycle);

    for (size_t i = 0; i < config->task_count; i++) {
        struct task *task;
        enum tct_status status = task_create(cycle, &config->tasks[i], &task, error);
        if (status != TCT_OK)
            return status;
        task_link(task);
    }
    const enum tct_status status = open_inputs(cycle, config, error);
    if (status != TCT_OK || !optional_is_set(config->trigger_fd))
        return status;
    return cycle_bind_trigger(cycle, (int)config->trigger_fd.value, error);
}

enum tct_status cycle_create(struct tct_runtime *runtime, struct run *run, const struct tct_cycle_config *config,
                             struct tct_cycle **created, struct tct_error *error)
{
    struct hal_region region;
    int failure = hal_region_map(&region, region_size(config));
    if (failure)
        return FAIL_OS(error, failure, "cycle \"%s\": cannot map %zuKiB", config->name, region_size(config) >> 10);

    struct tct_cycle *cycle = region.base;
    cycle->region = region;
    cycle->runtime = runtime;
    cycle->run = run;
    configure(cycle, config);
    enum tct_status status = fill(cycle, config, error);
    if (status == TCT_OK)
        status = guarding_open(cycle, error);
    if (status == TCT_OK)
        *created = cycle;
    else
        cycle_destroy(cycle);
    return status;
}

void cycle_destroy(struct tct_cycle *cycle)
{
    for (struct task *task = task_first(cycle); task; task = task_next(task))
        task_destroy(task);
    guarding_close(cycle);
    journal_close(cycle);
    inbox_destroy(&cycle->inbox);
    struct event_source *const sources[] = {&cycle->misses,          &cycle->skips,        &cycle->follow_events,
                                            &cycle->bursts,          &cycle->watch.stalls, &cycle->lost_settings,
                                            &cycle->mended_settings, &cycle->irq_events,   NULL};
    for (size_t i = 0; sources[i]; i++)
        event_source_retire(sources[i]);
    trigger_destroy(&cycle->trigger);
    for (size_t i = 0; i < LOOP_SETTINGS; i++)
        event_source_retire(&cycle->refusals[i]);
    if (cycle->history)
        telemetry_give_back(&cycle->runtime->telemetry, &cycle->history->head);
    if (cycle->record)
        telemetry_give_back(&cycle->runtime->telemetry, &cycle->record->head);
    pthread_mutex_destroy(&cycle->thread_lock);
    hal_region_unmap(cycle->region);
}
