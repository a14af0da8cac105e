/* Snapshots of records that are being written. */
#include "telemetry/records.h"

size_t record_least_size(enum record_kind kind)
{
    static const size_t sizes[RECORD_KINDS] = {
        [RECORD_RUN] = sizeof(struct run_record),
        [RECORD_CYCLE] = sizeof(struct cycle_record),
        [RECORD_TASK] = sizeof(struct task_record),
        [RECORD_EXECUTOR] = sizeof(struct executor_record),
        [RECORD_CHANNEL] = sizeof(struct channel_record),
        [RECORD_GPU] = sizeof(struct gpu_record),
        [RECORD_STAGE] = sizeof(struct stage_record),
        [RECORD_HISTORY] = sizeof(struct history_record) + sizeof(struct recorder),
    };
    return sizes[kind];
}

const char *record_part_name(uint64_t who)
{
    static const char *const names[] = {"launch", "compute", "(queue)", "(caller)"};
    return who >= WHO_LAUNCH ? names[who - WHO_LAUNCH] : NULL;
}

const char *tct_miss_cause_name(enum tct_miss_cause cause)
{
#define CAUSE_NAME(name, text) text,
    static const char *const names[] = {TCT_MISS_CAUSES(CAUSE_NAME)};
    return names[(size_t)cause < TCT_MISS_CAUSE_COUNT ? cause : TCT_MISS_UNKNOWN];
}

const char *tct_skip_cause_name(int cause)
{
    if (cause == TCT_SKIP_STOP)
        return "stop";
    return cause == TCT_SKIP_DETACHED ? "detached" : tct_miss_cause_name((enum tct_miss_cause)cause);
}

#define READ_COUNTER(name) stats.name = counter_read(&record->name);

struct tct_queue_stats record_queue_stats(const struct queue_counters *counters)
{
    struct tct_queue_stats stats = {.capacity = counters->capacity};
    stats.errors = counter_read(&counters->errors);
    stats.executed = counter_read(&counters->executed);
    stats.dropped.expired = counter_read(&counters->expired);
    stats.dropped.at_stop = counter_read(&counters->at_stop);
    stats.dropped.full = counter_read(&counters->full);
    stats.dropped.not_running = counter_read(&counters->not_running);

    /* Read last, `accepted` covers all that is counted above. It may also cover tasks that took the place of ones
     * finished since; those are left for the next snapshot. */
    uint64_t finished = stats.executed + stats.dropped.expired + stats.dropped.at_stop;
    uint64_t depth = counter_read(&counters->accepted) - finished;
    stats.depth = depth < stats.capacity ? depth : stats.capacity;
    stats.accepted = finished + stats.depth;
    uint64_t peak = counter_read(&counters->peak);
    stats.peak = peak > stats.depth ? peak : stats.depth;
    return stats;
}

/* Read in the opposite order to that in which they are raised, so that no difference is negative. */
struct tct_pool_stats record_pool_stats(const struct pool_counters *counters)
{
    struct tct_pool_stats stats = {
        .capacity = counters->capacity,
        .threads = counter_read(&counters->threads),
        .completed = counter_read(&counters->completed),
        .failed = counter_read(&counters->failed),
        .cancelled = counter_read(&counters->cancelled),
        .timed_out = counter_read(&counters->timed_out),
        .timer_runs_skipped = counter_read(&counters->timer_runs_skipped),
        .refused = {counter_read(&counters->full), counter_read(&counters->not_running)},
    };
    uint64_t started = counter_read(&counters->started);
    stats.accepted = counter_read(&counters->accepted);
    stats.running = started - stats.completed;
    stats.queued = stats.accepted - started;
    return stats;
}

struct tct_worker_status record_worker_status(const struct executor_record *record)
{
    enum tct_worker_state state = (enum tct_worker_state)atomic_load(&record->worker_state);
    return (struct tct_worker_status){state, state == TCT_WORKER_FAILED ? atomic_load(&record->worker_code) : 0};
}

struct tct_cycle_stats record_cycle_stats(const struct cycle_record *record)
{
    struct tct_cycle_stats stats = {
        .latency_ns = histogram_summarize(&record->latency_ns),
        .exec_ns = histogram_summarize(&record->exec_ns),
        .queue = record_queue_stats(&record->queue),
        .period_ns = record->period_ns,
        .deadline_ns = record->deadline_ns,
        .spin_ns = (int64_t)counter_read(&record->spin_ns),
        .priority = atomic_load_explicit(&record->priority, memory_order_relaxed),
        .cpu = atomic_load_explicit(&record->cpu, memory_order_relaxed),
        .sync = {(enum tct_sync_state)counter_read(&record->sync.state), (int64_t)counter_read(&record->sync.error_ns),
                 (int64_t)counter_read(&record->sync.trim_ppb)},
    };
    TCT_CYCLE_COUNTERS(READ_COUNTER)
    stats.deadline_misses = stats.skipped = 0; /* so that they add up even if one is being counted just now */
    for (size_t cause = 0; cause < TCT_MISS_CAUSE_COUNT; cause++)
        stats.deadline_misses += stats.miss_causes[cause] = counter_read(&record->miss_causes[cause]);
    for (size_t cause = 0; cause < TCT_SKIP_CAUSE_COUNT; cause++)
        stats.skipped += stats.skip_causes[cause] = counter_read(&record->skip_causes[cause]);
    stats.stop_ticks = counter_read(&record->stop_ticks);
    stats.stack_used_bytes = counter_read(&record->stack_used_bytes);
    return stats;
}

struct tct_task_stats record_task_stats(const struct task_record *record)
{
    struct tct_task_stats stats = {
        .exec_ns = histogram_summarize(&record->exec_ns),
        .budget_ns = record->budget_ns,
        .stand_in = atomic_load_explicit(&record->stand_in, memory_order_relaxed),
    };
    TCT_TASK_COUNTERS(READ_COUNTER)
    return stats;
}

/* A value is counted as queued just after it can be read, so the depth may lag by the writes under way. */
struct tct_channel_stats record_channel_stats(const struct channel_record *record)
{
    struct tct_channel_stats stats = {0};
    TCT_CHANNEL_COUNTERS(READ_COUNTER)
    uint64_t queued = counter_read(&record->queued);
    stats.depth = queued > stats.read + stats.dropped ? queued - stats.read - stats.dropped : 0;
    return stats;
}

struct tct_gpu_status record_gpu_status(const struct gpu_record *record)
{
    struct tct_gpu_status stats = {.state = (enum tct_gpu_state)counter_read(&record->state), .device = record->device};
    memcpy(stats.reason, record->reason, sizeof stats.reason);
    const uint64_t withdrawn = counter_read(&record->withdrawn);
    TCT_GPU_COUNTERS(READ_COUNTER)
    stats.running = counter_read(&record->running);
    stats.accepted = counter_read(&record->accepted) - withdrawn; /* again, so that it covers all the rest */
    stats.queued =
        stats.accepted > stats.completed + stats.running ? stats.accepted - stats.completed - stats.running : 0;
    return stats;
}

struct tct_stage_stats record_stage_stats(const struct stage_record *record)
{
    struct tct_stage_stats stats = {
        .backend = (enum tct_stage_backend)counter_read(&record->backend),
        .is_graph = counter_read(&record->is_graph),
        .stand_in = counter_read(&record->stand_in),
    };
    stats.fell_back = stats.backend == TCT_STAGE_CPU;
#define READ_HISTOGRAM(name) stats.name = histogram_summarize(&record->name);
    TCT_STAGE_COUNTERS(READ_COUNTER)
    TCT_STAGE_PHASES(READ_HISTOGRAM)
    return stats;
}
