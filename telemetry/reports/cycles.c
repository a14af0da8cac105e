/* A cycle's row in the report. */
#include "telemetry/reports/cycles.h"

#include "telemetry/reports/values.h"

#include <tactus/table.h>

static const struct tct_metric cycle_metrics[] = {
    TCT_CYCLE_COUNTERS(COUNTER_METRIC){"miss_causes", TCT_METRIC_COUNTER, "Deadline misses by their cause",
                                       .label = "cause"},
    {"skip_causes", TCT_METRIC_COUNTER, "Skipped slots by their cause", .label = "cause"},
    {"stop_ticks", TCT_METRIC_COUNTER, .help = "Ticks that ran while a stop was held up"},
    {"stack_bytes", TCT_METRIC_GAUGE, .help = "The size of the loop's stack"},
    {"stack_used_bytes", TCT_METRIC_GAUGE, .help = "The high-water mark of the loop's stack"},
    {"period_ns", TCT_METRIC_DURATION, .help = "The time from one release to the next"},
    {"deadline_ns", TCT_METRIC_DURATION, .help = "The time that a tick has from its release"},
    {"latency_ns", TCT_METRIC_DISTRIBUTION, .help = "From a release to the tick's first task"},
    {"exec_ns", TCT_METRIC_DISTRIBUTION, .help = "From a tick's first task to its end"},
    {"sync.state", TCT_METRIC_STATE, "How far the cycle follows another clock", .label = "state"},
    {"sync.error_ns", TCT_METRIC_DURATION, .help = "The smoothed phase error against that clock"},
    {"sync.trim_ppb", TCT_METRIC_GAUGE, .help = "What is added to the period to match that clock's rate"},
    {0},
};

static const struct tct_metric task_metrics[] = {
    TCT_TASK_COUNTERS(COUNTER_METRIC){"budget_ns", TCT_METRIC_DURATION, .help = "The time that a run may take"},
    {"exec_ns", TCT_METRIC_DISTRIBUTION, .help = "From a call of the task to its return"},
    {"own_ns", TCT_METRIC_DISTRIBUTION, .help = "The same, less the time for which it was preempted"},
    {0},
};

const struct tct_metric_group cycle_metric_group = {"cycle", "cycles", "cycle", .metrics = cycle_metrics};
const struct tct_metric_group cycle_queue_metric_group = {"cycle", "cycles", "cycle", .metrics = queue_metrics};
const struct tct_metric_group task_metric_group = {"task", "cycles", "cycle", "tasks", .metrics = task_metrics};

static json_t *task_json(const struct view_entry *entry)
{
    const struct task_record *record = entry->record;
    const struct tct_task_stats stats = record_task_stats(record);
    static const char *const whens[] = {[TCT_WHEN_NORMAL] = "normal",
                                        [TCT_WHEN_FAULT] = "fault",
                                        [TCT_WHEN_ALWAYS] = "always",
                                        [TCT_WHEN_STOPPING] = "stopping"};
    json_t *object =
        json_pack("{ss ss sb so}", "name", entry->head.name, "when", REPORT_WORD(whens, record->when), "stand_in",
                  stats.stand_in, "budget_ns", report_number_if(stats.budget_ns > 0, stats.budget_ns));
    TCT_TASK_COUNTERS(REPORT_COUNTER)
    object = json_with(object, "own_ns", report_distribution(&stats.own_ns));
    return json_with(object, "exec_ns", report_distribution(&stats.exec_ns));
}

static const char *policy_name(const struct run_record *run, int priority)
{
    if (run->is_virtual)
        return "virtual";
    return priority > 0 ? "fifo" : "other";
}

static json_t *sync_json(const struct tct_sync_stats *sync)
{
    static const char *const states[] = {[TCT_SYNC_SEARCHING] = "searching",
                                         [TCT_SYNC_LOCKED] = "locked",
                                         [TCT_SYNC_HOLDOVER] = "holdover",
                                         [TCT_SYNC_LOST] = "lost"};
    if (sync->state == TCT_SYNC_OFF)
        return json_null();
    return json_pack("{ss so so}", "state", REPORT_WORD(states, sync->state), "error_ns", json_integer(sync->error_ns),
                     "trim_ppb", json_integer(sync->trim_ppb));
}

static json_t *causes_json(const uint64_t *counts, int cause_count)
{
    json_t *causes = json_object();
    for (int cause = 0; cause < cause_count; cause++)
        causes = json_with(causes, tct_skip_cause_name(cause), report_count(counts[cause]));
    return causes;
}

static json_t *blame_json(const struct view *view, const struct view_entry *cycle, uint64_t cause, uint64_t who,
                          uint64_t rival)
{
    const struct cycle_record *record = cycle->record;
    json_t *by = rival == RIVAL_UNKNOWN ? report_text_if_any(record->neighbours, sizeof record->neighbours)
                                        : json_pack("s?", view_name(view, 0, rival));
    return json_pack("{ss ss? so}", "cause", tct_skip_cause_name((int)cause), "task",
                     view_name(view, cycle->head.serial, who), "by", by);
}

static json_t *miss_json(const struct view *view, const struct view_entry *cycle, size_t slot)
{
    struct miss miss;
    words_load(&miss, ((const struct cycle_record *)cycle->record)->recent_misses[slot], WORDS_IN(miss));
    return json_with_all(json_pack("{so so so}", "slot", report_count(miss.slot), "time_ns", json_integer(miss.time_ns),
                                   "late_ns", json_integer(miss.late_ns)),
                         blame_json(view, cycle, miss.cause, miss.who, miss.rival));
}

static json_t *skip_json(const struct view *view, const struct view_entry *cycle, size_t slot)
{
    struct skip skip;
    words_load(&skip, ((const struct cycle_record *)cycle->record)->recent_skips[slot], WORDS_IN(skip));
    return json_with_all(json_pack("{so so so}", "slot", report_count(skip.slot), "time_ns", json_integer(skip.time_ns),
                                   "count", report_count(skip.count)),
                         blame_json(view, cycle, skip.cause, skip.who, skip.rival));
}

/* The entries of a ring of misses or skips that were not overwritten while they were read. */
static json_t *recent_json(const struct view *view, const struct view_entry *cycle, const struct counter *written,
                           json_t *(*entry_json)(const struct view *, const struct view_entry *, size_t slot))
{
    const uint64_t end = counter_read(written);
    json_t *list = json_array();
    for (uint64_t number = end >= RECORD_MISS_SLOTS ? end - RECORD_MISS_SLOTS + 1 : 0; number < end; number++) {
        json_t *entry = json_with_all(json_pack("{so}", "sequence", report_count(number)),
                                      entry_json(view, cycle, number % RECORD_MISS_SLOTS));
        if (counter_read(written) - number < RECORD_MISS_SLOTS)
            list = json_with_item(list, entry);
        else
            json_decref(entry);
    }
    return list;
}

static json_t *unfinished_json(const struct view *view, const struct view_entry *cycle)
{
    int64_t since_ns;
    const uint64_t who = view_unfinished(view, cycle->record, &since_ns);
    if (who == WHO_NOBODY)
        return json_null();
    return json_pack("{ss? so}", "task", view_name(view, cycle->head.serial, who), "since_ns", json_integer(since_ns));
}

json_t *report_cycle(const struct view *view, const struct view_entry *entry)
{
    const struct run_record *run = view->run;
    const struct cycle_record *record = entry->record;
    json_t *tasks = json_array();
    for (const struct view_entry *task = entry + 1; view_belongs(view, task, entry); task++)
        if (task->head.kind == RECORD_TASK)
            tasks = json_with_item(tasks, task_json(task));
    const struct tct_cycle_stats stats = record_cycle_stats(record);
    json_t *object =
        json_pack("{ss so so ss si so so so}", "name", entry->head.name, "period_ns", json_integer(stats.period_ns),
                  "deadline_ns", json_integer(stats.deadline_ns), "policy", policy_name(run, stats.priority),
                  "priority", stats.priority, "cpu", report_number_if(stats.cpu >= 0, stats.cpu), "numa_node",
                  report_number_if(record->numa_node >= 0, record->numa_node), "spin_ns", json_integer(stats.spin_ns));
    static const char *const sources[] = {[RELEASED_BY_TIMER] = "timer",
                                          [RELEASED_BY_FD] = "fd",
                                          [RELEASED_BY_STAND_IN] = "stand_in",
                                          [RELEASED_BY_CHANNEL] = "channel"};
    uint32_t source = atomic_load_explicit(&record->release_source, memory_order_relaxed);
    object = json_with_all(
        object, json_pack("{ss so}", "trigger", REPORT_WORD(sources, source), "sync", sync_json(&stats.sync)));
    TCT_CYCLE_COUNTERS(REPORT_COUNTER)
    object = json_with(object, "longest_rest_ns", report_count(counter_read(&record->longest_rest_ns)));
    const uint64_t stack_bytes = counter_read(&record->stack_bytes);
    object =
        json_with_all(object, json_pack("{so so so so}", "stop_ticks", report_count(stats.stop_ticks), "worst_wake_ns",
                                        report_number_if(stats.latency_ns.count > 0, stats.latency_ns.max),
                                        "stack_bytes", report_count(stack_bytes), "stack_used_bytes",
                                        report_number_if(stats.stack_used_bytes > 0, (int64_t)stats.stack_used_bytes)));
    return json_with_all(
        object,
        json_pack("{so so so so so so so so so}", "miss_causes", causes_json(stats.miss_causes, TCT_MISS_CAUSE_COUNT),
                  "skip_causes", causes_json(stats.skip_causes, TCT_SKIP_CAUSE_COUNT), "latency_ns",
                  report_with_histogram(report_distribution(&stats.latency_ns), &record->latency_ns, &stats.latency_ns),
                  "exec_ns",
                  report_with_histogram(report_distribution(&stats.exec_ns), &record->exec_ns, &stats.exec_ns), "tasks",
                  tasks, "queue", report_queue(&stats.queue), "unfinished", unfinished_json(view, entry),
                  "recent_misses", recent_json(view, entry, &record->deadline_misses, miss_json), "recent_skips",
                  recent_json(view, entry, &record->skips, skip_json)));
}
