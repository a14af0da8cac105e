/* The JSON report. */
#include "telemetry/reports/report.h"

#include "base/text.h"
#include "base/util.h"

#include <inttypes.h>
#include <tactus/table.h>

enum {
    BUCKETS_IN_A_BAR = 16 /* which gives four bars for each power of two */
};

static const char *word_at(const char *const *words, size_t count, size_t index)
{
    return index < count && words[index] ? words[index] : "unknown";
}

#define WORD(words, index) word_at(words, COUNT_OF(words), (size_t)(index))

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
    return json_pack("{so so so so so so so so}", "count", count(all->count), "total", json_integer(all->total), "min",
                     json_integer(all->min), "mean", json_integer(all->mean), "p50", json_integer(all->p50), "p99",
                     json_integer(all->p99), "p999", json_integer(all->p999), "max", json_integer(all->max));
}

/* Adds the samples in each bar that has any, under the bar's lowest value. */
static json_t *with_histogram(json_t *distribution, const struct histogram *histogram,
                              const struct tct_distribution *all)
{
    if (all->count == 0)
        return distribution;
    json_t *bars = json_object();
    for (size_t first = histogram_bucket((uint64_t)all->min) / BUCKETS_IN_A_BAR * BUCKETS_IN_A_BAR;
         first <= histogram_bucket((uint64_t)all->max); first += BUCKETS_IN_A_BAR) {
        uint64_t samples = 0;
        for (size_t bucket = first; bucket < first + BUCKETS_IN_A_BAR; bucket++)
            samples += counter_read(&histogram->buckets[bucket]);
        char lowest[24];
        text_format(lowest, sizeof lowest, "%" PRId64, histogram_bucket_start(first));
        bars = samples ? json_with(bars, lowest, count(samples)) : bars;
    }
    return json_with(distribution, "histogram", bars);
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

static json_t *task_json(const struct view_entry *entry)
{
    const struct task_record *record = entry->record;
    const struct tct_task_stats stats = record_task_stats(record);
    static const char *const whens[] = {[TCT_WHEN_NORMAL] = "normal",
                                        [TCT_WHEN_FAULT] = "fault",
                                        [TCT_WHEN_ALWAYS] = "always",
                                        [TCT_WHEN_STOPPING] = "stopping"};
    json_t *object = json_pack("{ss ss sb so}", "name", entry->head.name, "when", WORD(whens, record->when), "stand_in",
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
    if (sync->state == TCT_SYNC_OFF)
        return json_null();
    return json_pack("{ss so so}", "state", WORD(states, sync->state), "error_ns", json_integer(sync->error_ns),
                     "trim_ppb", json_integer(sync->trim_ppb));
}

static json_t *causes_json(const uint64_t *counts, int cause_count)
{
    json_t *causes = json_object();
    for (int cause = 0; cause < cause_count; cause++)
        causes = json_with(causes, tct_skip_cause_name(cause), count(counts[cause]));
    return causes;
}

static json_t *blame_json(const struct view *view, const struct view_entry *cycle, uint64_t cause, uint64_t who,
                          uint64_t rival)
{
    return json_pack("{ss ss? ss?}", "cause", tct_skip_cause_name((int)cause), "task",
                     view_name(view, cycle->head.serial, who), "by", view_name(view, 0, rival));
}

static json_t *miss_json(const struct view *view, const struct view_entry *cycle, size_t slot)
{
    struct miss miss;
    words_load(&miss, ((const struct cycle_record *)cycle->record)->recent_misses[slot], WORDS_IN(miss));
    return json_with_all(json_pack("{so so so}", "slot", count(miss.slot), "time_ns", json_integer(miss.time_ns),
                                   "late_ns", json_integer(miss.late_ns)),
                         blame_json(view, cycle, miss.cause, miss.who, miss.rival));
}

static json_t *skip_json(const struct view *view, const struct view_entry *cycle, size_t slot)
{
    struct skip skip;
    words_load(&skip, ((const struct cycle_record *)cycle->record)->recent_skips[slot], WORDS_IN(skip));
    return json_with_all(json_pack("{so so so}", "slot", count(skip.slot), "time_ns", json_integer(skip.time_ns),
                                   "count", count(skip.count)),
                         blame_json(view, cycle, skip.cause, skip.who, skip.rival));
}

/* The entries of a ring of misses or skips that were not overwritten while they were read. */
static json_t *recent_json(const struct view *view, const struct view_entry *cycle, const struct counter *written,
                           json_t *(*entry_json)(const struct view *, const struct view_entry *, size_t slot))
{
    const uint64_t end = counter_read(written);
    json_t *list = json_array();
    for (uint64_t number = end >= RECORD_MISS_SLOTS ? end - RECORD_MISS_SLOTS + 1 : 0; number < end; number++) {
        json_t *entry = json_with_all(json_pack("{so}", "sequence", count(number)),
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

static json_t *cycle_json(const struct view *view, const struct view_entry *entry)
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
                  "priority", stats.priority, "cpu", number_if(stats.cpu >= 0, stats.cpu), "numa_node",
                  number_if(record->numa_node >= 0, record->numa_node), "spin_ns", json_integer(stats.spin_ns));
    static const char *const sources[] = {
        [RELEASED_BY_TIMER] = "timer", [RELEASED_BY_FD] = "fd", [RELEASED_BY_STAND_IN] = "stand_in"};
    uint32_t source = atomic_load_explicit(&record->release_source, memory_order_relaxed);
    object =
        json_with_all(object, json_pack("{ss so}", "trigger", WORD(sources, source), "sync", sync_json(&stats.sync)));
    TCT_CYCLE_COUNTERS(WITH_COUNTER)
    const uint64_t stack_bytes = counter_read(&record->stack_bytes);
    object = json_with_all(object, json_pack("{so so so so}", "stop_ticks", count(stats.stop_ticks), "worst_wake_ns",
                                             number_if(stats.latency_ns.count > 0, stats.latency_ns.max), "stack_bytes",
                                             count(stack_bytes), "stack_used_bytes",
                                             number_if(stats.stack_used_bytes > 0, (int64_t)stats.stack_used_bytes)));
    return json_with_all(
        object,
        json_pack("{so so so so so so so so so}", "miss_causes", causes_json(stats.miss_causes, TCT_MISS_CAUSE_COUNT),
                  "skip_causes", causes_json(stats.skip_causes, TCT_SKIP_CAUSE_COUNT), "latency_ns",
                  with_histogram(distribution_json(&stats.latency_ns), &record->latency_ns, &stats.latency_ns),
                  "exec_ns", with_histogram(distribution_json(&stats.exec_ns), &record->exec_ns, &stats.exec_ns),
                  "tasks", tasks, "queue", queue_json(&stats.queue), "unfinished", unfinished_json(view, entry),
                  "recent_misses", recent_json(view, entry, &record->deadline_misses, miss_json), "recent_skips",
                  recent_json(view, entry, &record->skips, skip_json)));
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

static json_t *executor_json(const struct view_entry *entry)
{
    const struct executor_record *record = entry->record;
    static const char *const states[] = {
        [TCT_WORKER_RUNNING] = "running",   [TCT_WORKER_STOPPING] = "stopping", [TCT_WORKER_STOPPED] = "stopped",
        [TCT_WORKER_FINISHED] = "finished", [TCT_WORKER_FAILED] = "failed",
    };
    json_t *object = json_pack("{ss}", "name", entry->head.name);
    if (record->backend == TCT_BACKEND_POOL)
        return json_with_all(object, pool_json(&record->pool));
    if (record->backend == TCT_BACKEND_LOW_LATENCY) {
        const struct tct_queue_stats queue = record_queue_stats(&record->queue);
        return json_with_all(object, json_pack("{ss so}", "backend", "low_latency", "queue", queue_json(&queue)));
    }
    const struct tct_worker_status worker = record_worker_status(record);
    return json_with_all(
        object, json_pack("{ss ss si}", "backend", "worker", "state", WORD(states, worker.state), "code", worker.code));
}

static json_t *channel_json(const struct view_entry *entry)
{
    const struct channel_record *record = entry->record;
    static const char *const kinds[] = {
        [TCT_CHANNEL_LATEST] = "latest", [TCT_CHANNEL_FIFO] = "fifo", [TCT_CHANNEL_TOPIC] = "topic"};
    const struct tct_channel_stats stats = record_channel_stats(record);
    const bool is_queue = record->kind != TCT_CHANNEL_LATEST;
    json_t *object =
        json_pack("{ss ss so so so}", "name", entry->head.name, "kind", WORD(kinds, record->kind), "size_bytes",
                  count(record->size_bytes), "capacity", number_if(is_queue, (int64_t)record->capacity), "depth",
                  number_if(is_queue, (int64_t)stats.depth));
    TCT_CHANNEL_COUNTERS(WITH_COUNTER)
    return object;
}

static json_t *text_if_any(const char *text, size_t size)
{
    return *text ? view_text(text, size) : json_null();
}

static json_t *gpu_json(const struct view_entry *entry)
{
    static const char *const states[] = {[TCT_GPU_STOPPED] = "stopped",
                                         [TCT_GPU_READY] = "ready",
                                         [TCT_GPU_UNAVAILABLE] = "unavailable",
                                         [TCT_GPU_FAILED] = "failed"};
    const struct gpu_record *record = entry->record;
    const struct tct_gpu_status stats = record_gpu_status(record);
    const struct tct_gpu_device *about = &stats.device;
    json_t *device = *about->name ? json_pack("{so so so si si sb}", "name", view_text(about->name, sizeof about->name),
                                              "memory_bytes", count(about->memory_bytes), "compute_capability",
                                              json_sprintf("%d.%d", about->compute_major, about->compute_minor),
                                              "multiprocessors", about->multiprocessors, "driver_version",
                                              about->driver_version, "integrated", about->is_integrated)
                                  : json_null();
    json_t *object = json_pack("{ss ss so so so so so}", "name", entry->head.name, "state", WORD(states, stats.state),
                               "reason", text_if_any(stats.reason, sizeof stats.reason), "device", device, "capacity",
                               count(counter_read(&record->capacity)), "queued", count(stats.queued), "running",
                               count(stats.running));
    TCT_GPU_COUNTERS(WITH_COUNTER)
    return object;
}

static json_t *stage_json(const struct view_entry *entry)
{
    static const char *const backends[] = {[TCT_STAGE_NONE] = "none", [TCT_STAGE_GPU] = "gpu", [TCT_STAGE_CPU] = "cpu"};
    const struct stage_record *record = entry->record;
    const struct tct_stage_stats stats = record_stage_stats(record);
    const int64_t deadline_ns = (int64_t)counter_read(&record->deadline_ns);
    const int64_t budget_ns = (int64_t)counter_read(&record->budget_ns);
    json_t *object =
        json_pack("{ss ss sb so sb sb so so}", "name", entry->head.name, "backend", WORD(backends, stats.backend),
                  "fell_back", stats.fell_back, "reason", text_if_any(record->reason, sizeof record->reason), "graph",
                  stats.is_graph, "stand_in", stats.stand_in, "deadline_ns", number_if(deadline_ns > 0, deadline_ns),
                  "budget_ns", number_if(budget_ns > 0, budget_ns));
#define WITH_PHASE(name) object = json_with(object, #name, distribution_json(&stats.name));
    TCT_STAGE_COUNTERS(WITH_COUNTER)
    TCT_STAGE_PHASES(WITH_PHASE)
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

static json_t *crash_json(const struct crash_record *crash)
{
    const int signal = (int)atomic_load(&crash->signal);
    if (signal == 0)
        return json_null();
    return json_pack(
        "{so so so so}", "signal", json_sprintf("SIG%s", sigabbrev_np(signal) ? sigabbrev_np(signal) : "?"), "thread",
        view_text(crash->thread, sizeof crash->thread), "cycle", text_if_any(crash->cycle, sizeof crash->cycle), "task",
        text_if_any(crash->task, sizeof crash->task));
}

static void add_event(const struct tct_event *event, void *list)
{
    json_t *object =
        json_pack("{so so ss so so so}", "sequence", count(event->sequence), "time_ns", json_integer(event->time_ns),
                  "kind", tct_event_kind_name(event->kind), "source", view_text(event->source, sizeof event->source),
                  "count", count(event->count), "message", view_text(event->message, sizeof event->message));
    *(json_t **)list = json_with_item(*(json_t **)list, object);
}

static json_t *events_json(const struct view *view)
{
    json_t *counts = json_object();
    for (enum tct_event_kind kind = 0; kind < TCT_EVENT_KIND_COUNT; kind++)
        if (kind != TCT_EVENT_LOG)
            counts =
                json_with(counts, tct_event_kind_name(kind), count(counter_read(&view->run->events.occurrences[kind])));
    json_t *recent = json_array();
    view_events(view, add_event, &recent);
    return json_pack("{so so}", "counts", counts, "recent", recent);
}

static json_t *log_json(const struct view *view)
{
    json_t *recent = json_array();
    view_log(view, add_event, &recent);
    return json_pack("{so so so}", "written", count(counter_read(&view->run->log.written)), "dropped",
                     count(counter_read(&view->run->log.dropped)), "recent", recent);
}

static json_t *with_refusals(json_t *list, const struct refusal *refusals, size_t refusal_count)
{
    for (size_t i = 0; i < refusal_count; i++)
        if (refusals[i].text[0])
            list = json_with_item(list, view_text(refusals[i].text, sizeof refusals[i].text));
    return list;
}

static json_t *list_json(const struct view *view, enum record_kind kind)
{
    static json_t *(*const builders[RECORD_KINDS])(const struct view_entry *entry) = {[RECORD_EXECUTOR] = executor_json,
                                                                                      [RECORD_CHANNEL] = channel_json,
                                                                                      [RECORD_GPU] = gpu_json,
                                                                                      [RECORD_STAGE] = stage_json};
    json_t *list = json_array();
    for (const struct view_entry *entry = view->entries; entry && entry < view->entries + view->count; entry++)
        if (entry->head.kind == kind)
            list = json_with_item(list, kind == RECORD_CYCLE ? cycle_json(view, entry) : builders[kind](entry));
    return list;
}

static json_t *host_json(const struct view *view)
{
    static const char *const locks[] = {[MEMORY_UNLOCKED] = "none",
                                        [MEMORY_OWN_LOCKED] = "own",
                                        [MEMORY_TOUCHED_LOCKED] = "touched",
                                        [MEMORY_PROCESS_LOCKED] = "process"};
    const struct run_record *run = view->run;
    bool realtime = run->memory_lock != MEMORY_UNLOCKED;
    json_t *not_granted = with_refusals(json_array(), run->refusals, RUN_SETTINGS);
    for (const struct view_entry *entry = view->entries; entry && entry < view->entries + view->count; entry++) {
        const struct cycle_record *cycle = entry->record;
        if (entry->head.kind == RECORD_CYCLE) {
            not_granted = with_refusals(not_granted, cycle->refusals, LOOP_SETTINGS);
            realtime &= atomic_load_explicit(&cycle->priority, memory_order_relaxed) > 0;
        }
    }
    return json_pack("{sb so s{ss so} so}", "realtime", realtime && json_array_size(not_granted) == 0, "pid",
                     number_if(!run->is_virtual, run->head.identity.pid), "memory", "locked",
                     WORD(locks, run->memory_lock), "own_bytes", count(run->own_bytes), "not_granted", not_granted);
}

json_t *report_build(const struct view *view)
{
    const struct run_record *run = view->run;
    const int64_t epoch_ns = view_time(run->epoch_ns);
    const bool was_running = run->running;
    const int64_t elapsed_ns = view_time(run->finished_ns) + (was_running ? max_i64(view->now_ns - epoch_ns, 0) : 0);
    json_t *fault = fault_json(&run->fault);
    const char *state = was_running ? "running" : "stopped";
    state = json_is_object(fault) ? "faulted" : state;

    json_t *report =
        json_pack("{si ss ss sb ss so so so so so so}", "tactus", REPORT_VERSION, "name", view->name, "state",
                  view->is_dead ? "dead" : state, "running", was_running && !view->is_dead, "time",
                  run->is_virtual ? "virtual" : "real", "fault", fault, "stuck",
                  text_if_any(run->stuck, sizeof run->stuck), "opened_ns", json_integer(run->opened_ns), "epoch_ns",
                  json_integer(epoch_ns), "now_ns", json_integer(view->now_ns), "elapsed_ns", json_integer(elapsed_ns));
    report = json_with_all(report, json_pack("{so sb so}", "silent_ns", json_integer(view->silent_ns), "stopping",
                                             was_running && !view->is_dead && counter_read(&run->stopping), "crash",
                                             crash_json(&run->crash)));
    report = json_with_all(report, host_json(view));
    return json_with_all(report,
                         json_pack("{so so so so so so so}", "cycles", list_json(view, RECORD_CYCLE), "executors",
                                   list_json(view, RECORD_EXECUTOR), "channels", list_json(view, RECORD_CHANNEL),
                                   "gpus", list_json(view, RECORD_GPU), "stages", list_json(view, RECORD_STAGE),
                                   "events", events_json(view), "log", log_json(view)));
}
