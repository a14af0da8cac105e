/* The one validator: each field against the schema, then the rules between fields. */
#include "cycle/table/validate.h"

#include "base/error.h"
#include "base/text.h"
#include "cycle/cycle.h"
#include "cycle/table/defaults.h"
#include "cycle/table/schema.h"
#include "data/channel.h"
#include "executor/backends/low_latency.h"
#include "executor/pool/pool.h"

#include <string.h>

#define COMPLAIN(complaint, at, ...) ((complaint)->field = (at), FAIL(&(complaint)->error, TCT_BAD_TABLE, __VA_ARGS__))

/* Among structs whose first field is their name, and whose names are valid. */
static const void *find_named(const void *items, size_t count, size_t size, const char *name)
{
    for (const char *item = items; count-- > 0; item += size)
        if (strcmp(*(const char *const *)(const void *)item, name) == 0)
            return item;
    return NULL;
}

#define FIND(items, count, name) find_named(items, count, sizeof *(items), name)

/* Puts `cycle "servo": ` before a complaint's message. */
static enum tct_status within(const struct section *section, const char *name, struct complaint *complaint)
{
    const struct tct_error inner = complaint->error;
    return FAIL(&complaint->error, TCT_BAD_TABLE, "%s \"%s\": %s", section->noun, name, inner.message);
}

static enum tct_status check_name(const struct section *section, const char *const *field, struct complaint *complaint)
{
    const char *name = *field;
    bool is_table = section == &table_section;
    if (!name)
        return is_table ? TCT_OK : COMPLAIN(complaint, field, "a %s needs a name", section->noun);
    const char *objection = text_objection_to_name(name, is_table ? '/' : '.');
    if ((section == &cycle_section || section == &low_latency_section || section == &gpu_section) &&
        strcmp(name, "default") == 0)
        objection = "is reserved for the pool";
    return objection ? COMPLAIN(complaint, field, "the name \"%.64s\" %s", name, objection) : TCT_OK;
}

static enum tct_status check_cpus(const struct key *key, const void *object, struct complaint *complaint)
{
    const char *const *field = key_field(key, object);
    cpu_set_t cpus;
    if (!*field || (cpus_parse(*field, &cpus) && CPU_COUNT(&cpus) > 0))
        return TCT_OK;
    return COMPLAIN(complaint, field, "%s: \"%.64s\" is not a list of CPUs, such as 0,2-3", key->name, *field);
}

static enum tct_status check_list(const struct key *key, const void *object, struct complaint *complaint)
{
    struct list list = key_get_list(key, object);
    if (list.count > (size_t)key->max)
        return COMPLAIN(complaint, key_field(key, object), "%zu %s are too many; the limit is %d", list.count,
                        key->name, (int)key->max);
    if (list.count > 0 && !list.items)
        return COMPLAIN(complaint, key_field(key, object), "%s is NULL but its count is %zu", key->name, list.count);
    return TCT_OK;
}

static enum tct_status check_value(const struct key *key, const void *object, struct complaint *complaint)
{
    int64_t value;
    struct tct_error cause;
    if (!key_get(key, object, &value) || key_word(key, value) || key_check_range(key, value, &cause) == TCT_OK)
        return TCT_OK;
    return COMPLAIN(complaint, key_field(key, object), "%s: %s", key->name, cause.message);
}

/* All but the name, which the message of any other complaint quotes and so is checked first. */
static enum tct_status check_fields(const struct section *section, const void *object, struct complaint *complaint)
{
    enum tct_status status = TCT_OK;
    for (const struct key *key = section->keys; key < section->keys + section->key_count && status == TCT_OK; key++) {
        if (key->type == KEY_SECTION)
            status = check_fields(key->section, key_field(key, object), complaint);
        else if (key->type == KEY_LIST)
            status = check_list(key, object, complaint);
        else if (key->type == KEY_CPUS)
            status = check_cpus(key, object, complaint);
        else if (key->type != KEY_VERSION && key->type != KEY_NAME)
            status = check_value(key, object, complaint);
    }
    return status;
}

/* For a struct whose first field is its name. */
static enum tct_status check_named(const struct section *section, const char *const *object,
                                   struct complaint *complaint)
{
    if (check_name(section, object, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    return check_fields(section, object, complaint) == TCT_OK ? TCT_OK : within(section, *object, complaint);
}

enum tct_status validate_task(const struct tct_task_config *task, struct complaint *complaint)
{
    return check_named(&task_section, &task->name, complaint);
}

enum tct_status validate_low_latency(const struct tct_low_latency_config *executor, struct complaint *complaint)
{
    return check_named(&low_latency_section, &executor->name, complaint);
}

/* A key that is given where it would do nothing, or the opposite of what another says. */
struct misfit {
    bool found;
    const void *field;
    const char *why;
};

static enum tct_status check_misfits(const struct misfit *misfits, size_t count, struct complaint *complaint)
{
    for (size_t i = 0; i < count; i++)
        if (misfits[i].found)
            return COMPLAIN(complaint, misfits[i].field, "%s", misfits[i].why);
    return TCT_OK;
}

enum tct_status validate_channel(const struct tct_channel_config *channel, struct complaint *complaint)
{
    if (check_named(&channel_section, &channel->name, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    const bool is_latest = channel->kind == TCT_CHANNEL_LATEST;
    const struct misfit misfits[] = {
        {!channel->kind, channel, "needs a kind: latest, fifo or topic"},
        {!channel->size_bytes, channel, "needs the size of its values"},
        {channel->publish && !is_latest, &channel->publish, "publish applies only with kind: latest"},
        {channel->capacity && is_latest, &channel->capacity, "a latest keeps one value, so it takes no capacity"},
        {channel->writers && is_latest, &channel->writers, "a latest has one writer"},
        {channel->when_full && channel->kind != TCT_CHANNEL_FIFO, &channel->when_full,
         "when_full applies only with kind: fifo; the others lose their oldest value"},
    };
    return check_misfits(misfits, COUNT_OF(misfits), complaint) == TCT_OK
               ? TCT_OK
               : within(&channel_section, channel->name, complaint);
}

enum tct_status validate_gpu(const struct tct_gpu_config *gpu, struct complaint *complaint)
{
    return check_named(&gpu_section, &gpu->name, complaint);
}

enum tct_status validate_stage(const struct tct_stage_config *stage, struct complaint *complaint)
{
    if (check_named(&stage_section, &stage->name, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    const struct misfit misfits[] = {
        {!stage->gpu, stage, "needs the name of its gpu"},
        {!stage->input || !stage->output, stage, "needs an input and an output channel"},
        {stage->input && stage->output && strcmp(stage->input, stage->output) == 0, &stage->output,
         "its output is its own input"},
        {stage->deadline_ns && stage->budget_ns > stage->deadline_ns, &stage->budget_ns,
         "its budget is longer than its deadline"},
    };
    return check_misfits(misfits, COUNT_OF(misfits), complaint) == TCT_OK
               ? TCT_OK
               : within(&stage_section, stage->name, complaint);
}

static enum tct_status check_within_period(const struct tct_cycle_config *cycle, const char *key, const int64_t *field,
                                           struct complaint *complaint)
{
    int64_t period_ns = period_whole_ns(period_of(cycle));
    if (*field <= period_ns)
        return TCT_OK;
    return COMPLAIN(complaint, field, "the %s %s is longer than the period %s", key, tct_duration_format(*field).text,
                    tct_duration_format(period_ns).text);
}

static enum tct_status check_cycle_misfits(const struct tct_cycle_config *cycle, struct complaint *complaint)
{
    const bool by_fd = cycle->trigger == TCT_TRIGGER_FD;
    const bool has_grace = optional_is_set(cycle->grace_ns);
    const int64_t period_ns = period_whole_ns(period_of(cycle));
    const struct tct_sync_config *sync = &cycle->sync;
    const struct tct_miss_limit *limit = &cycle->fault_after;
    const struct misfit misfits[] = {
        {has_grace && cycle->overrun != TCT_OVERRUN_SKIP, &cycle->grace_ns, "grace applies only with overrun: skip"},
        {cycle->max_catch_up && cycle->overrun != TCT_OVERRUN_CATCH_UP, &cycle->max_catch_up,
         "max_catch_up applies only with overrun: catch-up"},
        {by_fd && cycle->overrun, &cycle->overrun, "overrun applies only with trigger: timer"},
        {by_fd && has_grace, &cycle->grace_ns, "grace applies only with trigger: timer"},
        {by_fd && cycle->offset_ns, &cycle->offset_ns, "offset applies only with trigger: timer"},
        {by_fd && cycle->spin_ns > 0, &cycle->spin_ns, "spin applies only with trigger: timer"},
        {by_fd && has_sync(cycle), sync, "has both trigger: fd and sync; one of the two is enough to follow a clock"},
        {!by_fd && cycle->timeout_ns, &cycle->timeout_ns,
         "timeout applies only with trigger: fd; for a tick that does not end, use watchdog"},
        {cycle->timeout_ns > 0 && cycle->timeout_ns <= period_ns, &cycle->timeout_ns,
         "the timeout must be longer than the period"},
        {!by_fd && cycle->first_timeout_ns, &cycle->first_timeout_ns, "first_timeout applies only with trigger: fd"},
        {cycle->first_timeout_ns > 0 && cycle->first_timeout_ns <= period_ns, &cycle->first_timeout_ns,
         "first_timeout must be longer than the period"},
        {!by_fd && cycle->gather_ns, &cycle->gather_ns, "gather applies only with trigger: fd"},
        {cycle->gather_ns >= period_ns, &cycle->gather_ns, "gather must be shorter than the period"},
        {has_sync(cycle) && cycle->overrun == TCT_OVERRUN_REBASE, &cycle->overrun,
         "overrun: rebase would throw away the phase that sync keeps"},
        {sync->lock_within_ns > period_ns / 4, &sync->lock_within_ns,
         "lock_within can be at most a quarter of the period"},
        {sync->holdover_ns && sync->holdover_ns <= period_ns, &sync->holdover_ns,
         "the holdover must be longer than the period"},
        {limit->in && !limit->misses, &limit->in, "fault_after needs its misses"},
        {limit->in && limit->in < limit->misses, &limit->in, "fault_after can never count more misses than ticks"},
    };
    return check_misfits(misfits, COUNT_OF(misfits), complaint);
}

static enum tct_status check_timing(const struct tct_cycle_config *cycle, struct complaint *complaint)
{
    if (cycle->period_ns && cycle->rate_uhz) {
        complaint->rival = &cycle->period_ns;
        return COMPLAIN(complaint, &cycle->rate_uhz, "has both a period and a rate; give one of the two");
    }
    if (!cycle->period_ns && !cycle->rate_uhz)
        return COMPLAIN(complaint, cycle, "needs a period or a rate");
    if (check_cycle_misfits(cycle, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    if (check_within_period(cycle, "deadline", &cycle->deadline_ns, complaint) != TCT_OK ||
        check_within_period(cycle, "grace", &cycle->grace_ns.value, complaint) != TCT_OK ||
        check_within_period(cycle, "queue budget", &cycle->queue.budget_ns, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    if (cycle->spin_ns >= period_whole_ns(period_of(cycle)))
        return COMPLAIN(complaint, &cycle->spin_ns, "the spin %s leaves no time to sleep; make it less than the period",
                        tct_duration_format(cycle->spin_ns).text);
    return TCT_OK;
}

static enum tct_status check_tasks(const struct tct_cycle_config *cycle, struct complaint *complaint)
{
    for (size_t i = 0; i < cycle->task_count; i++) {
        const struct tct_task_config *task = &cycle->tasks[i];
        if (validate_task(task, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
        if (FIND(cycle->tasks, i, task->name))
            return COMPLAIN(complaint, task, "two tasks are named \"%s\"", task->name);
    }
    return TCT_OK;
}

enum tct_status validate_cycle(const struct tct_cycle_config *cycle, struct complaint *complaint)
{
    if (check_named(&cycle_section, &cycle->name, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    if (check_timing(cycle, complaint) != TCT_OK || check_tasks(cycle, complaint) != TCT_OK)
        return within(&cycle_section, cycle->name, complaint);
    return TCT_OK;
}

enum tct_status validate_stopping(const struct tct_task_config *tasks, size_t count, int64_t wind_down_ns,
                                  struct complaint *complaint)
{
    for (size_t i = 0; i < count && wind_down_ns == 0; i++)
        if (tasks[i].when == TCT_WHEN_STOPPING)
            return COMPLAIN(complaint, &tasks[i].when,
                            "task \"%s\" has \"when: stopping\" and would never run; give the table a wind_down, such "
                            "as \"wind_down: 3s\"",
                            tasks[i].name);
    return TCT_OK;
}

enum tct_status validate_memory(size_t bytes, const char *name, struct tct_error *error)
{
    if (bytes <= TABLE_MAX_MEMORY)
        return TCT_OK;
    return FAIL(error, TCT_BAD_TABLE,
                "\"%s\" brings the memory needed to %zuMiB; the limit is %zuMiB, so shrink stacks, queues, channels or "
                "the history",
                name, bytes >> 20, TABLE_MAX_MEMORY >> 20);
}

static bool is_name_taken(const struct tct_table *table, size_t earlier_executors, const char *name)
{
    return FIND(table->cycles, table->cycle_count, name) || FIND(table->low_latency, earlier_executors, name);
}

static enum tct_status check_memory(const void *field, size_t bytes, const char *name, struct complaint *complaint)
{
    complaint->field = field;
    return validate_memory(bytes, name, &complaint->error);
}

/* `bytes` is what the cycles need. */
static enum tct_status check_other_executors(const struct tct_table *table, size_t bytes, struct complaint *complaint)
{
    const struct tct_pool_config pool = table_with_defaults(table).pool;
    if (pool.threads.max < pool.threads.min)
        return COMPLAIN(complaint, &table->pool.threads.max, "the pool's max is below its min");
    bytes += pool_footprint(&pool);
    if (check_memory(&table->pool, bytes + (size_t)(pool.threads.max * pool.stack_bytes), "pool", complaint) != TCT_OK)
        return TCT_BAD_TABLE;

    for (size_t i = 0; i < table->low_latency_count; i++) {
        const struct tct_low_latency_config *executor = &table->low_latency[i];
        if (validate_low_latency(executor, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
        if (is_name_taken(table, i, executor->name))
            return COMPLAIN(complaint, executor, "two executors are named \"%s\"", executor->name);
        const struct tct_low_latency_config effective = low_latency_with_defaults(executor);
        bytes += low_latency_footprint(&effective);
        if (check_memory(executor, bytes, executor->name, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
    }
    return TCT_OK;
}

/* Adds what they need to `*bytes`. */
static enum tct_status check_channels(const struct tct_table *table, size_t *bytes, struct complaint *complaint)
{
    for (size_t i = 0; i < table->channel_count; i++) {
        const struct tct_channel_config *channel = &table->channels[i];
        if (validate_channel(channel, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
        if (FIND(table->channels, i, channel->name))
            return COMPLAIN(complaint, channel, "two channels are named \"%s\"", channel->name);

        const struct tct_channel_config effective = channel_with_defaults(channel);
        *bytes += channel_footprint(&effective);
        if (check_memory(channel, *bytes, channel->name, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
    }
    return TCT_OK;
}

static enum tct_status check_links(const struct tct_table *table, const struct tct_stage_config *stage,
                                   struct complaint *complaint)
{
    if (!FIND(table->gpus, table->gpu_count, stage->gpu))
        return COMPLAIN(complaint, &stage->gpu, "there is no GPU \"%.64s\" under gpus", stage->gpu);
    const char *const *const ends[] = {&stage->input, &stage->output};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const struct tct_channel_config *channel = FIND(table->channels, table->channel_count, *ends[i]);
        if (!channel || channel->kind != TCT_CHANNEL_LATEST)
            return COMPLAIN(complaint, ends[i], "there is no channel \"%.64s\" with kind: latest", *ends[i]);
    }
    for (const struct tct_stage_config *earlier = table->stages; earlier < stage; earlier++)
        if (strcmp(earlier->output, stage->output) == 0)
            return COMPLAIN(complaint, &stage->output, "stage \"%s\" writes that channel already", earlier->name);
    return TCT_OK;
}

static enum tct_status check_gpus_and_stages(const struct tct_table *table, struct complaint *complaint)
{
    for (size_t i = 0; i < table->gpu_count; i++) {
        const struct tct_gpu_config *gpu = &table->gpus[i];
        if (validate_gpu(gpu, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
        if (is_name_taken(table, table->low_latency_count, gpu->name) || FIND(table->gpus, i, gpu->name))
            return COMPLAIN(complaint, gpu, "two executors are named \"%s\"", gpu->name);
    }
    for (size_t i = 0; i < table->stage_count; i++) {
        const struct tct_stage_config *stage = &table->stages[i];
        if (validate_stage(stage, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
        if (FIND(table->stages, i, stage->name))
            return COMPLAIN(complaint, stage, "two stages are named \"%s\"", stage->name);
        if (check_links(table, stage, complaint) != TCT_OK)
            return within(&stage_section, stage->name, complaint);
    }
    return TCT_OK;
}

enum tct_status validate_table(const struct tct_table *table, struct complaint *complaint)
{
    if (check_name(&table_section, &table->name, complaint) != TCT_OK ||
        check_fields(&table_section, table, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    if (table->cpu_latency_ns.value % TCT_US != 0)
        return COMPLAIN(complaint, &table->cpu_latency_ns, "cpu_latency must be a whole number of microseconds");

    const struct tct_telemetry_config telemetry = table_with_defaults(table).telemetry;
    size_t bytes = 0;
    if (check_channels(table, &bytes, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    for (size_t i = 0; i < table->cycle_count; i++) {
        const struct tct_cycle_config *cycle = &table->cycles[i];
        if (validate_cycle(cycle, complaint) != TCT_OK ||
            validate_stopping(cycle->tasks, cycle->task_count, table->wind_down_ns, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
        if (FIND(table->cycles, i, cycle->name))
            return COMPLAIN(complaint, cycle, "two cycles are named \"%s\"", cycle->name);

        const struct tct_cycle_config effective = cycle_with_defaults(cycle);
        bytes += cycle_footprint(&effective, &telemetry);
        if (check_memory(cycle, bytes, cycle->name, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
    }
    return check_other_executors(table, bytes, complaint) == TCT_OK ? check_gpus_and_stages(table, complaint)
                                                                    : TCT_BAD_TABLE;
}
