/* A cycle's keys, defaults and rules. */
#include "cycle/config.h"

#include "cycle/cycle.h"
#include "cycle/timing/tally.h"
#include "table/keys.h"

#include <assert.h>

#define CYCLE(field) offsetof(struct tct_cycle_config, field)
#define QUEUE(field) offsetof(struct tct_queue_config, field)
#define SYNC(field) offsetof(struct tct_sync_config, field)
#define MISS_LIMIT(field) offsetof(struct tct_miss_limit, field)
#define TASK(field) offsetof(struct tct_task_config, field)

enum {
    DEFAULT_MAX_CATCH_UP = 4,
    DEFAULT_STACK_BYTES = 512 * 1024,
    DEFAULT_CAPACITY = 256,
    DEFAULT_PER_TICK = 64,
    DEFAULT_ARGS_BYTES = 64,
    DEFAULT_TIMEOUT_PERIODS = 10,
    DEFAULT_MAX_TRIM_PPB = 500 * 1000,
};

static const struct word thread_words[] = {{"own", TCT_THREAD_OWN}, {"caller", TCT_THREAD_CALLER}, {0}};
static const struct word overrun_words[] = {
    {"skip", TCT_OVERRUN_SKIP}, {"catch-up", TCT_OVERRUN_CATCH_UP}, {"rebase", TCT_OVERRUN_REBASE}, {0}};
static const struct word spin_words[] = {{"auto", TCT_SPIN_AUTO}, {"off", TCT_SPIN_OFF}, {"false", TCT_SPIN_OFF}, {0}};
static const struct word off_words[] = {{"off", TCT_OFF}, {"false", TCT_OFF}, {0}};
static const struct word trigger_words[] = {
    {"timer", TCT_TRIGGER_TIMER}, {"fd", TCT_TRIGGER_FD}, {"channel", TCT_TRIGGER_CHANNEL}, {0}};
static const struct word when_words[] = {{"normal", TCT_WHEN_NORMAL},
                                         {"fault", TCT_WHEN_FAULT},
                                         {"always", TCT_WHEN_ALWAYS},
                                         {"stopping", TCT_WHEN_STOPPING},
                                         {0}};
static const struct word on_error_words[] = {{"fault", TCT_ON_ERROR_FAULT}, {"count", TCT_ON_ERROR_COUNT}, {0}};

static const struct key task_keys[] = {
    {"name", KEY_NAME, .offset = TASK(name)},
    {"budget", KEY_NUMBER, TASK(budget_ns), DURATION(1, HOUR)},
    {"every", KEY_NUMBER, TASK(every), COUNT(1, 1000000)},
    {"when", KEY_CHOICE, TASK(when), .words = when_words},
    {"on_error", KEY_CHOICE, TASK(on_error), .words = on_error_words},
    {"replay", KEY_FLAG, TASK(replay), .words = flag_words},
};

static void fill_task_defaults(void *config)
{
    fill(&((struct tct_task_config *)config)->every, 1);
}

const struct section task_section = {"task", "under a task", SECTION_OF(struct tct_task_config, task_keys),
                                     .fill_defaults = fill_task_defaults};

static const struct key queue_keys[] = {
    {"capacity", KEY_OPTIONAL, QUEUE(capacity), COUNT(1, QUEUE_MAX_CAPACITY)},
    {"per_tick", KEY_NUMBER, QUEUE(per_tick), COUNT(1, QUEUE_MAX_CAPACITY)},
    {"args", KEY_OPTIONAL, QUEUE(args_bytes), SIZE(0, 64 * KIB)},
    {"budget", KEY_NUMBER, QUEUE(budget_ns), DURATION(1, HOUR)},
};
static const struct section queue_section = {"queue", "under a cycle's queue",
                                             SECTION_OF(struct tct_queue_config, queue_keys)};

static const struct key sync_keys[] = {
    {"max_trim", KEY_NUMBER, SYNC(max_trim_ppb), RATIO(1000, 100000000)},
    {"lock_within", KEY_NUMBER, SYNC(lock_within_ns), DURATION(1, HOUR)},
    {"holdover", KEY_NUMBER, SYNC(holdover_ns), DURATION(1, 10 * HOUR)},
};
static const struct section sync_section = {"sync", "under a cycle's sync",
                                            SECTION_OF(struct tct_sync_config, sync_keys)};

static const struct key miss_limit_keys[] = {
    {"misses", KEY_NUMBER, MISS_LIMIT(misses), COUNT(1, MOST_WINDOW_MISSES)},
    {"in", KEY_NUMBER, MISS_LIMIT(in), COUNT(1, 1000000)},
};
static const struct section miss_limit_section = {"fault_after", "under a cycle's fault_after",
                                                  SECTION_OF(struct tct_miss_limit, miss_limit_keys)};

static const struct key cycle_keys[] = {
    {"name", KEY_NAME, .offset = CYCLE(name)},
    {"period", KEY_NUMBER, CYCLE(period_ns), DURATION(10 * TCT_US, HOUR)},
    {"rate", KEY_NUMBER, CYCLE(rate_uhz), RATE(TCT_HZ / 3600 + 1, 100000 * TCT_HZ), .instead_of = "period"},
    {"deadline", KEY_NUMBER, CYCLE(deadline_ns), DURATION(1, HOUR)},
    {"offset", KEY_NUMBER, CYCLE(offset_ns), DURATION(0, HOUR)},
    {"priority", KEY_NUMBER, CYCLE(priority), COUNT(1, 98)}, /* the supervisor goes above it */
    {"cpu", KEY_OPTIONAL, CYCLE(cpu), COUNT(0, HAL_MAX_CPUS - 1)},
    {"irqs", KEY_NAMES, CYCLE(irqs), .max = TCT_MAX_IRQS, .count_offset = CYCLE(irq_count)},
    {"thread", KEY_CHOICE, CYCLE(thread), .words = thread_words},
    {"overrun", KEY_CHOICE, CYCLE(overrun), .words = overrun_words},
    {"grace", KEY_OPTIONAL, CYCLE(grace_ns), DURATION(0, HOUR)},
    {"max_catch_up", KEY_NUMBER, CYCLE(max_catch_up), COUNT(1, 1000000)},
    {"spin", KEY_NUMBER, CYCLE(spin_ns), DURATION(0, HOUR), .zero = TCT_SPIN_OFF, .words = spin_words},
    {"stack", KEY_NUMBER, CYCLE(stack_bytes), SIZE(128 * KIB, GIB)},
    {"flush_denormals", KEY_FLAG, CYCLE(flush_denormals), .words = flag_words},
    {"trigger", KEY_CHOICE, CYCLE(trigger), .words = trigger_words},
    {"inputs", KEY_NAMES, CYCLE(inputs), .max = TCT_MAX_INPUTS, .count_offset = CYCLE(input_count)},
    {"timeout", KEY_NUMBER, CYCLE(timeout_ns), DURATION(1, 10 * HOUR), .words = off_words},
    {"first_timeout", KEY_NUMBER, CYCLE(first_timeout_ns), DURATION(1, 10 * HOUR), .words = off_words},
    {"gather", KEY_NUMBER, CYCLE(gather_ns), DURATION(1, HOUR)},
    {"sync", KEY_SECTION, CYCLE(sync), .words = flag_words, .section = &sync_section, CYCLE(sync.enabled),
     .is_optional = true},
    {"watchdog", KEY_NUMBER, CYCLE(watchdog_ns), DURATION(100 * TCT_US, 10 * HOUR), .words = off_words},
    {"fault_after", KEY_SECTION, CYCLE(fault_after), .section = &miss_limit_section},
    {"queue", KEY_SECTION, CYCLE(queue), .section = &queue_section},
    {"tasks", KEY_LIST, CYCLE(tasks), .max = TCT_MAX_TASKS, .section = &task_section, CYCLE(task_count)},
};

static_assert(COUNT_OF(cycle_keys) <= SECTION_MAX_KEYS, "the reader keeps a fixed array of the keys it has seen");

struct period period_of(const struct tct_cycle_config *cycle)
{
    const int64_t second_over_microhertz = TCT_S * TCT_HZ;
    if (!cycle->rate_uhz)
        return (struct period){cycle->period_ns, 1};
    if (second_over_microhertz % cycle->rate_uhz == 0)
        return (struct period){second_over_microhertz / cycle->rate_uhz, 1};
    return (struct period){second_over_microhertz, cycle->rate_uhz};
}

bool keeps_to_the_epoch(const struct tct_cycle_config *cycle)
{
    return cycle->trigger == TCT_TRIGGER_TIMER && !has_sync(cycle) && cycle->overrun != TCT_OVERRUN_REBASE &&
           period_of(cycle).divisor == 1;
}

int64_t stall_limit_ns(int64_t period_ns)
{
    return max_i64(100 * TCT_MS, 10 * period_ns);
}

bool has_sync(const struct tct_cycle_config *cycle)
{
    const struct tct_sync_config *sync = &cycle->sync;
    return sync->enabled || sync->max_trim_ppb || sync->lock_within_ns || sync->holdover_ns;
}

static void fill_sync(struct tct_sync_config *sync, int64_t period_ns)
{
    sync->enabled = true;
    fill(&sync->max_trim_ppb, DEFAULT_MAX_TRIM_PPB);
    fill(&sync->lock_within_ns, min_i64(max_i64(5 * TCT_US, period_ns / 200), period_ns / 8));
    fill(&sync->holdover_ns, stall_limit_ns(period_ns));
}

static void fill_defaults(void *config)
{
    struct tct_cycle_config *cycle = config;
    const struct period period = period_of(cycle);
    if (period.divisor == 1) {
        cycle->period_ns = period.ns;
        cycle->rate_uhz = 0;
    }
    fill(&cycle->deadline_ns, period_whole_ns(period));
    if (has_sync(cycle))
        fill_sync(&cycle->sync, period_whole_ns(period));
    fill(&cycle->fault_after.in, cycle->fault_after.misses);
    fill(&cycle->watchdog_ns, stall_limit_ns(period_whole_ns(period)));
    if (cycle->trigger != TCT_TRIGGER_TIMER) {
        fill(&cycle->timeout_ns, DEFAULT_TIMEOUT_PERIODS * period_whole_ns(period));
        fill(&cycle->first_timeout_ns, cycle->timeout_ns);
    } else if (cycle->overrun == TCT_OVERRUN_SKIP) {
        fill_optional(&cycle->grace_ns, period_whole_ns(period) / 4);
    }
    if (cycle->overrun == TCT_OVERRUN_CATCH_UP)
        fill(&cycle->max_catch_up, DEFAULT_MAX_CATCH_UP);
    fill(&cycle->stack_bytes, DEFAULT_STACK_BYTES);
    fill_optional(&cycle->queue.capacity, DEFAULT_CAPACITY);
    fill(&cycle->queue.per_tick, DEFAULT_PER_TICK);
    fill_optional(&cycle->queue.args_bytes, DEFAULT_ARGS_BYTES);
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

static enum tct_status check_cycle_rules(const struct tct_cycle_config *cycle, struct complaint *complaint)
{
    const bool by_input = cycle->trigger != TCT_TRIGGER_TIMER;
    const bool by_channel = cycle->trigger == TCT_TRIGGER_CHANNEL;
    const bool has_grace = optional_is_set(cycle->grace_ns);
    const int64_t period_ns = period_whole_ns(period_of(cycle));
    const struct tct_sync_config *sync = &cycle->sync;
    const struct tct_miss_limit *limit = &cycle->fault_after;
    const struct rule rules[] = {
        {has_grace && cycle->overrun != TCT_OVERRUN_SKIP, &cycle->grace_ns, "grace applies only with overrun: skip"},
        {cycle->max_catch_up && cycle->overrun != TCT_OVERRUN_CATCH_UP, &cycle->max_catch_up,
         "max_catch_up applies only with overrun: catch-up"},
        {by_input && cycle->overrun, &cycle->overrun, "overrun applies only with trigger: timer"},
        {by_input && has_grace, &cycle->grace_ns, "grace applies only with trigger: timer"},
        {by_input && cycle->offset_ns, &cycle->offset_ns, "offset applies only with trigger: timer"},
        {by_input && cycle->spin_ns > 0, &cycle->spin_ns, "spin applies only with trigger: timer"},
        {by_input && has_sync(cycle), sync, "has both a trigger and sync; one of the two is enough to follow a clock"},
        {!by_input && cycle->timeout_ns, &cycle->timeout_ns,
         "timeout applies only with trigger: fd or channel; for a tick that does not end, use watchdog"},
        {cycle->timeout_ns > 0 && cycle->timeout_ns <= period_ns, &cycle->timeout_ns,
         "the timeout must be longer than the period"},
        {!by_input && cycle->first_timeout_ns, &cycle->first_timeout_ns,
         "first_timeout applies only with trigger: fd or channel"},
        {cycle->first_timeout_ns > 0 && cycle->first_timeout_ns <= period_ns, &cycle->first_timeout_ns,
         "first_timeout must be longer than the period"},
        {!by_input && cycle->gather_ns, &cycle->gather_ns, "gather applies only with trigger: fd or channel"},
        {by_channel && cycle->input_count == 0, &cycle->trigger, "trigger: channel needs its inputs, as in [imu]"},
        {!by_channel && cycle->input_count > 0, &cycle->inputs, "inputs applies only with trigger: channel"},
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
    return validate_rules(rules, COUNT_OF(rules), complaint);
}

static enum tct_status check_timing(const struct tct_cycle_config *cycle, struct complaint *complaint)
{
    if (cycle->period_ns && cycle->rate_uhz) {
        complaint->rival = &cycle->period_ns;
        return COMPLAIN(complaint, &cycle->rate_uhz, "has both a period and a rate; give one of the two");
    }
    if (!cycle->period_ns && !cycle->rate_uhz)
        return COMPLAIN(complaint, cycle, "needs a period or a rate");
    if (check_cycle_rules(cycle, complaint) != TCT_OK)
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
        if (validate_item(&task_section, task, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
        if (FIND_NAMED(cycle->tasks, i, task->name))
            return COMPLAIN(complaint, task, "two tasks are named \"%s\"", task->name);
    }
    return TCT_OK;
}

static enum tct_status check(const void *config, struct complaint *complaint)
{
    return check_timing(config, complaint) == TCT_OK ? check_tasks(config, complaint) : TCT_BAD_TABLE;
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

enum tct_status cycle_fit_command(const struct tct_cycle_config *written, struct tct_cycle_config *effective,
                                  const char *command, size_t bytes, struct complaint *complaint)
{
    const struct tct_optional *given = &written->queue.args_bytes;
    if (optional_is_set(*given) && (size_t)given->value < bytes)
        return COMPLAIN(complaint, given,
                        "cycle \"%s\": its queue's args are %d bytes, and command \"%s\" needs %zu; raise args, or "
                        "leave it out",
                        written->name, (int)given->value, command, bytes);
    fill_optional(&effective->queue.args_bytes, DEFAULT_ARGS_BYTES);
    effective->queue.args_bytes.value = max_i64(effective->queue.args_bytes.value, (int64_t)bytes);
    return TCT_OK;
}

static enum tct_status check_in_table(const struct tct_table *table, const void *config, struct complaint *complaint)
{
    const struct tct_cycle_config *cycle = config;
    for (size_t i = 0; i < cycle->input_count; i++) {
        const struct tct_channel_config *channel = FIND_NAMED(table->channels, table->channel_count, cycle->inputs[i]);
        if (!channel)
            return COMPLAIN(complaint, &cycle->inputs, "inputs: there is no channel \"%s\"", cycle->inputs[i]);
        if (channel->publish == TCT_PUBLISH_AT_DEADLINE)
            return COMPLAIN(complaint, &cycle->inputs,
                            "inputs: channel \"%s\" publishes at deadlines; to run then, give a timed cycle an offset",
                            channel->name);
    }
    return validate_stopping(cycle->tasks, cycle->task_count, table->wind_down_ns, complaint);
}

static size_t footprint(const void *config, const struct tct_telemetry_config *telemetry)
{
    return cycle_footprint(config, telemetry);
}

const struct kind cycle_kind = {
    .section = {"cycle", "under a cycle", SECTION_OF(struct tct_cycle_config, cycle_keys),
                .fill_defaults = fill_defaults, .check = check, .check_in_table = check_in_table, .is_executor = true},
    .plural = "cycles",
    .footprint = footprint,
};

struct tct_cycle_config cycle_with_defaults(const struct tct_cycle_config *cycle)
{
    struct tct_cycle_config effective = *cycle;
    fill_defaults(&effective);
    return effective;
}

struct tct_task_config task_with_defaults(const struct tct_task_config *task)
{
    struct tct_task_config effective = *task;
    fill_task_defaults(&effective);
    return effective;
}
