/* The JSON report. */
#include "runtime/telemetry/report.h"

#include "runtime/core/util.h"
#include "runtime/telemetry/events.h"

#include <stdlib.h>
#include <tactus/table.h>

enum {
    REPORT_VERSION = 1
};

#define WORD(words, index) ((size_t)(index) < COUNT_OF(words) ? (words)[index] : NULL)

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
    static const char *const whens[] = {
        [TCT_WHEN_NORMAL] = "normal", [TCT_WHEN_FAULT] = "fault", [TCT_WHEN_ALWAYS] = "always"};
    json_t *object =
        json_pack("{ss ss? sb so}", "name", record->head.name, "when", WORD(whens, record->when), "stand_in",
                  stats.stand_in, "budget_ns", number_if(stats.budget_ns > 0, stats.budget_ns));
    TCT_TASK_COUNTERS(WITH_COUNTER)
    return json_with(object, "exec_ns", distribution_json(&stats.exec_ns));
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
    if (!WORD(states, sync->state))
        return json_null();
    return json_pack("{ss so so}", "state", states[sync->state], "error_ns", json_integer(sync->error_ns), "trim_ppb",
                     json_integer(sync->trim_ppb));
}

static json_t *cycle_json(const struct run_record *run, const struct cycle_record *record, json_t *tasks)
{
    const struct tct_cycle_stats stats = record_cycle_stats(record);
    json_t *object =
        json_pack("{ss so so ss si so so so}", "name", record->head.name, "period_ns", json_integer(stats.period_ns),
                  "deadline_ns", json_integer(stats.deadline_ns), "policy", policy_name(run, stats.priority),
                  "priority", stats.priority, "cpu", number_if(stats.cpu >= 0, stats.cpu), "numa_node",
                  number_if(record->numa_node >= 0, record->numa_node), "spin_ns", json_integer(stats.spin_ns));
    static const char *const sources[] = {
        [RELEASED_BY_TIMER] = "timer", [RELEASED_BY_FD] = "fd", [RELEASED_BY_STAND_IN] = "stand-in"};
    uint32_t source = atomic_load_explicit(&record->release_source, memory_order_relaxed);
    object =
        json_with_all(object, json_pack("{ss? so}", "trigger", WORD(sources, source), "sync", sync_json(&stats.sync)));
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

static json_t *channel_json(const struct channel_record *record)
{
    static const char *const kinds[] = {
        [TCT_CHANNEL_LATEST] = "latest", [TCT_CHANNEL_FIFO] = "fifo", [TCT_CHANNEL_TOPIC] = "topic"};
    const struct tct_channel_stats stats = record_channel_stats(record);
    const bool is_queue = record->kind != TCT_CHANNEL_LATEST;
    json_t *object =
        json_pack("{ss ss? so so so}", "name", record->head.name, "kind", WORD(kinds, record->kind), "size_bytes",
                  count(record->size_bytes), "capacity", number_if(is_queue, (int64_t)record->capacity), "depth",
                  number_if(is_queue, (int64_t)stats.depth));
    TCT_CHANNEL_COUNTERS(WITH_COUNTER)
    return object;
}

static json_t *fault_json(const struct fault_latch *latch)
{
    struct tct_fault_info fault;
    if (!fault_read(latch, &fault))
        return json_null();
    return json_pack("{ss ss? ss? si so ss}", "reason", tct_fault_reason_name(fault.reason), "cycle",
                     *fault.cycle ? fault.cycle : NULL, "task", *fault.task ? fault.task : NULL, "code", fault.code,
                     "time_ns", json_integer(fault.time_ns), "message", fault.message);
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
    json_t *channels = json_array();
    for (size_t i = 0; i < live_count;) {
        if (live[i]->kind == RECORD_CHANNEL) {
            channels = json_with_item(channels, channel_json((const struct channel_record *)live[i++]));
            continue;
        }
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
    json_t *fault = fault_json(&run->fault);
    const char *state = run->running ? "running" : "stopped";
    return json_pack("{si ss ss sb ss sb so ss? so so s{ss so} so so so so so}", "tactus", REPORT_VERSION, "name",
                     run->head.name, "state", json_is_object(fault) ? "faulted" : state, "running", run->running,
                     "time", run->is_virtual ? "virtual" : "real", "realtime",
                     realtime && json_array_size(not_granted) == 0, "fault", fault, "stuck",
                     run->stuck[0] ? run->stuck : NULL, "epoch_ns", json_integer(run->epoch_ns), "elapsed_ns",
                     json_integer(elapsed_ns), "memory", "locked", lock_names[run->memory_lock], "own_bytes",
                     count(run->own_bytes), "not_granted", not_granted, "cycles", cycles, "executors", executors,
                     "channels", channels, "events", events_json(&run->events));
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
