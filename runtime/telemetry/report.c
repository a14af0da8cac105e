/* The JSON report. */
#include "runtime/telemetry/report.h"

#include "runtime/core/util.h"
#include "runtime/telemetry/events.h"

#include <stdlib.h>

enum {
    REPORT_VERSION = 1
};

static json_t *count(uint64_t value)
{
    return json_integer((json_int_t)value);
}

static json_t *number_if(bool known, int64_t value)
{
    return known ? json_integer(value) : json_null();
}

#define WITH_COUNTER(name) object = json_with(object, #name, count(stats.name));

static json_t *distribution_json(const struct tct_distribution *all)
{
    if (all->count == 0)
        return json_null();
    return json_pack("{so so so so so so so}", "count", count(all->count), "min", json_integer(all->min), "mean",
                     json_integer(all->mean), "p50", json_integer(all->p50), "p99", json_integer(all->p99), "p999",
                     json_integer(all->p999), "max", json_integer(all->max));
}

static json_t *queue_json(const struct tct_queue_stats *queue)
{
    json_t *dropped =
        json_pack("{so so so so}", "full", count(queue->dropped.full), "not_running", count(queue->dropped.not_running),
                  "expired", count(queue->dropped.expired), "at_stop", count(queue->dropped.at_stop));
    return json_pack("{so so so so so so so}", "capacity", count(queue->capacity), "depth", count(queue->depth), "peak",
                     count(queue->peak), "accepted", count(queue->accepted), "executed", count(queue->executed),
                     "errors", count(queue->errors), "dropped", dropped);
}

static json_t *task_json(const struct task_record *record)
{
    const struct tct_task_stats stats = record_task_stats(record);
    json_t *object = json_pack("{ss sb so}", "name", record->head.name, "stand_in", stats.stand_in, "budget_ns",
                               number_if(stats.budget_ns > 0, stats.budget_ns));
    TCT_TASK_COUNTERS(WITH_COUNTER)
    return json_with(object, "exec_ns", distribution_json(&stats.exec_ns));
}

static const char *policy_name(const struct run_record *run, int priority)
{
    if (run->is_virtual)
        return "virtual";
    return priority > 0 ? "fifo" : "other";
}

static json_t *cycle_json(const struct run_record *run, const struct cycle_record *record, json_t *tasks)
{
    const struct tct_cycle_stats stats = record_cycle_stats(record);
    json_t *object =
        json_pack("{ss so so ss si so so so}", "name", record->head.name, "period_ns", json_integer(stats.period_ns),
                  "deadline_ns", json_integer(stats.deadline_ns), "policy", policy_name(run, stats.priority),
                  "priority", stats.priority, "cpu", number_if(stats.cpu >= 0, stats.cpu), "numa_node",
                  number_if(record->numa_node >= 0, record->numa_node), "spin_ns", json_integer(stats.spin_ns));
    TCT_CYCLE_COUNTERS(WITH_COUNTER)
    return json_with_all(object, json_pack("{so so so so}", "latency_ns", distribution_json(&stats.latency_ns),
                                           "exec_ns", distribution_json(&stats.exec_ns), "tasks", tasks, "queue",
                                           queue_json(&stats.queue)));
}

static json_t *pool_json(const struct pool_counters *counters)
{
    const struct tct_pool_stats pool = record_pool_stats(counters);
    return json_pack("{ss so so so so so so so so so so s{so so}}", "backend", "pool", "capacity", count(pool.capacity),
                     "threads", count(pool.threads), "accepted", count(pool.accepted), "queued", count(pool.queued),
                     "running", count(pool.running), "completed", count(pool.completed), "failed", count(pool.failed),
                     "cancelled", count(pool.cancelled), "timed_out", count(pool.timed_out), "timer_runs_skipped",
                     count(pool.timer_runs_skipped), "refused", "full", count(pool.refused.full), "not_running",
                     count(pool.refused.not_running));
}

static json_t *executor_json(const struct executor_record *record)
{
    static const char *const states[] = {
        [TCT_WORKER_RUNNING] = "running",   [TCT_WORKER_STOPPING] = "stopping", [TCT_WORKER_STOPPED] = "stopped",
        [TCT_WORKER_FINISHED] = "finished", [TCT_WORKER_FAILED] = "failed",
    };
    json_t *object = json_pack("{ss}", "name", record->head.name);
    if (record->backend == TCT_BACKEND_POOL)
        return json_with_all(object, pool_json(&record->pool));
    if (record->backend == TCT_BACKEND_LOW_LATENCY) {
        const struct tct_queue_stats queue = record_queue_stats(&record->queue);
        return json_with_all(object, json_pack("{ss so}", "backend", "low_latency", "queue", queue_json(&queue)));
    }
    const struct tct_worker_status worker = record_worker_status(record);
    return json_with_all(
        object, json_pack("{ss ss si}", "backend", "worker", "state", states[worker.state], "code", worker.code));
}

static json_t *events_json(const struct event_log *log)
{
    json_t *counts = json_object();
    for (enum tct_event_kind kind = 0; kind < TCT_EVENT_KIND_COUNT; kind++)
        counts = json_with(counts, tct_event_kind_name(kind), count(counter_read(&log->occurrences[kind])));

    json_t *recent = json_array();
    for (uint64_t sequence = event_log_oldest(log); sequence < log->written; sequence++) {
        const struct tct_event *event = &log->history[sequence % TCT_EVENT_HISTORY];
        recent = json_with_item(recent, json_pack("{so ss ss so ss}", "time_ns", json_integer(event->time_ns), "kind",
                                                  tct_event_kind_name(event->kind), "source", event->source, "count",
                                                  count(event->count), "message", event->message));
    }
    return json_pack("{so so}", "counts", counts, "recent", recent);
}

static json_t *with_refusals(json_t *list, const struct refusal *refusals, size_t refusal_count)
{
    for (size_t i = 0; i < refusal_count; i++)
        if (refusals[i].text[0])
            list = json_with_item(list, json_string(refusals[i].text));
    return list;
}

/* In order of creation, with each cycle followed by its tasks. */
static int compare_records(const void *left, const void *right)
{
    const struct record *a = *(struct record *const *)left;
    const struct record *b = *(struct record *const *)right;
    uint64_t a_cycle = a->parent ? a->parent : a->serial;
    uint64_t b_cycle = b->parent ? b->parent : b->serial;
    if (a_cycle != b_cycle)
        return a_cycle < b_cycle ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

static json_t *document(const struct run_record *run, const struct record **live, size_t live_count, int64_t now_ns)
{
    static const char *const lock_names[] = {
        [MEMORY_UNLOCKED] = "none", [MEMORY_OWN_LOCKED] = "own", [MEMORY_PROCESS_LOCKED] = "process"};

    bool realtime = run->memory_lock != MEMORY_UNLOCKED;
    json_t *not_granted = with_refusals(json_array(), run->refusals, RUN_SETTINGS);
    json_t *cycles = json_array();
    json_t *executors = json_array();
    for (size_t i = 0; i < live_count;) {
        if (live[i]->kind == RECORD_EXECUTOR) {
            executors = json_with_item(executors, executor_json((const struct executor_record *)live[i++]));
            continue;
        }
        const struct cycle_record *cycle = (const struct cycle_record *)live[i++];
        json_t *tasks = json_array();
        while (i < live_count && live[i]->kind == RECORD_TASK)
            tasks = json_with_item(tasks, task_json((const struct task_record *)live[i++]));
        cycles = json_with_item(cycles, cycle_json(run, cycle, tasks));
        not_granted = with_refusals(not_granted, cycle->refusals, LOOP_SETTINGS);
        realtime &= atomic_load_explicit(&cycle->priority, memory_order_relaxed) > 0;
    }

    int64_t elapsed_ns = run->finished_ns + (run->running ? max_i64(now_ns - run->epoch_ns, 0) : 0);
    return json_pack("{si ss ss ss sb sn ss? so so s{ss so} so so so so}", "tactus", REPORT_VERSION, "name",
                     run->head.name, "state", run->running ? "running" : "stopped", "time",
                     run->is_virtual ? "virtual" : "real", "realtime", realtime && json_array_size(not_granted) == 0,
                     "fault", "stuck", run->stuck[0] ? run->stuck : NULL, "epoch_ns", json_integer(run->epoch_ns),
                     "elapsed_ns", json_integer(elapsed_ns), "memory", "locked", lock_names[run->memory_lock],
                     "own_bytes", count(run->own_bytes), "not_granted", not_granted, "cycles", cycles, "executors",
                     executors, "events", events_json(&run->events));
}

json_t *report_build(const struct run_record *run, struct record *const *records, size_t count, int64_t now_ns)
{
    const struct record **live = calloc(count, sizeof(void *));
    if (!live)
        return NULL;
    size_t live_count = 0;
    for (size_t i = 0; i < count; i++)
        if (records[i]->serial != 0 && records[i]->kind != RECORD_RUN)
            live[live_count++] = records[i];
    qsort(live, live_count, sizeof(void *), compare_records);

    json_t *report = document(run, live, live_count, now_ns);
    free(live);
    return report;
}
