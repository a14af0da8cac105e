/* Counters and histograms, as structs and as JSON. They add up over restarts and can be read after a stop. */
#ifndef TACTUS_STATS_H
#define TACTUS_STATS_H

#include <stdio.h>
#include <tactus/follow.h>

TCT_BEGIN_DECLS

/* Percentiles are within 1%; the rest is exact. All zero without samples. */
struct tct_distribution {
    uint64_t count;
    int64_t min, mean, p50, p99, p999, max;
    int64_t total;
};

/* Each counter's name in these lists is also its field in a struct, and its key in reports. */
#define TCT_CYCLE_COUNTERS(X)                                       \
    X(ticks, "Slots that ran")                                      \
    X(skipped, "Slots that did not run")                            \
    X(overruns, "Ticks that ended after the next release")          \
    X(deadline_misses, "Ticks that ended after release + deadline") \
    X(stalls, "Ticks that had not ended after 100 ms and ten periods")

#define TCT_TASK_COUNTERS(X)                                       \
    X(errors, "Runs that returned nonzero")                        \
    X(over_budget, "Runs whose own time was more than the budget") \
    X(misses, "Deadline misses that were put down to the task")

#define TCT_QUEUE_COUNTERS(X)                   \
    X(accepted, "Tasks that entered the queue") \
    X(executed, "Tasks that ran")               \
    X(errors, "Tasks that ran and returned nonzero")

#define TCT_QUEUE_DROPS(X)                                               \
    X(full, "Refused for lack of room")                                  \
    X(not_running, "Refused while stopped, or while a fault is latched") \
    X(expired, "Accepted, and then past their deadline")                 \
    X(at_stop, "Accepted, and then dropped at a stop or a fault")

#define TCT_POOL_COUNTERS(X)                                                      \
    X(accepted, "Tasks that entered the pool")                                    \
    X(completed, "Tasks that have ended in any way, so including the next three") \
    X(failed, "Tasks that returned nonzero, or waited for one that failed")       \
    X(cancelled, "Tasks that were cancelled")                                     \
    X(timed_out, "Tasks that were dropped after their deadline or queue_timeout") \
    X(timer_runs_skipped, "Runs of periodic timers that were left out because an earlier one had not ended")

#define TCT_POOL_REFUSALS(X)            \
    X(full, "Refused for lack of room") \
    X(not_running, "Refused while stopped")

#define TCT_CHANNEL_COUNTERS(X)                                                      \
    X(written, "Values that were accepted")                                          \
    X(read, "Values that a reader got for the first time")                           \
    X(refused, "Values that were not accepted")                                      \
    X(dropped, "Queued values that were lost unread")                                \
    X(stale, "Reads of a value past max_age")                                        \
    X(late, "Values that were written after the deadline that they were to show at") \
    X(peer_dropped, "Values that readers in other processes fell too far behind to get")

#define TCT_PARAM_COUNTERS(X)                     \
    X(changes, "Sets that gave it another value") \
    X(refusals, "Sets that were refused for the value that they gave it")

#define TCT_COUNTER_FIELD(name, help) uint64_t name;
#define TCT_DISTRIBUTION_FIELD(name, help) struct tct_distribution name;

/* accepted = executed + dropped.expired + dropped.at_stop + depth, in every snapshot. */
struct tct_queue_stats {
    uint64_t capacity;
    uint64_t depth;
    uint64_t peak;
    TCT_QUEUE_COUNTERS(TCT_COUNTER_FIELD)
    struct {
        TCT_QUEUE_DROPS(TCT_COUNTER_FIELD)
    } dropped;
};

/* accepted = completed + queued + running, in every snapshot. */
struct tct_pool_stats {
    uint64_t capacity;
    uint64_t threads;
    uint64_t queued; /* ready, or waiting for other tasks */
    uint64_t running;
    TCT_POOL_COUNTERS(TCT_COUNTER_FIELD)
    struct {
        TCT_POOL_REFUSALS(TCT_COUNTER_FIELD)
    } refused;
};

#define TCT_MISS_CAUSES(X)                                                                   \
    X(TCT_MISS_LATE_WAKE, "late_wake")   /* the host woke the loop late */                   \
    X(TCT_MISS_COMPUTE, "compute")       /* a task used more CPU time than usual */          \
    X(TCT_MISS_PREEMPTED, "preempted")   /* another thread had the CPU */                    \
    X(TCT_MISS_BLOCKED, "blocked")       /* a task slept, or waited for a lock or for I/O */ \
    X(TCT_MISS_PAGE_FAULT, "page_fault") /* a task touched memory that was not there */      \
    X(TCT_MISS_UNKNOWN, "unknown")       /* the evidence does not say */

enum tct_miss_cause {
#define TCT_MISS_ENUMERATOR(name, text) name,
    TCT_MISS_CAUSES(TCT_MISS_ENUMERATOR)
#undef TCT_MISS_ENUMERATOR
    TCT_MISS_CAUSE_COUNT
};

/* A slot is skipped for any of those causes, or for one of these. */
enum {
    TCT_SKIP_STOP = TCT_MISS_CAUSE_COUNT, /* a stop came between its release and its tick */
    TCT_SKIP_DETACHED,                    /* no thread was calling tct_cycle_wait */
    TCT_SKIP_CAUSE_COUNT
};

struct tct_channel_stats {
    TCT_CHANNEL_COUNTERS(TCT_COUNTER_FIELD)
    uint64_t depth; /* queued values; for a topic, in all its readers' queues */
    uint64_t peers; /* other processes that have it open, with these many readers and writers */
    uint64_t peer_readers, peer_writers;
    struct tct_distribution age_ns; /* when a reader in this runtime first got a value; percentiles are within 7% */
};

struct tct_sync_stats {
    enum tct_sync_state state;
    int64_t error_ns; /* the phase error, smoothed over some sixteen reports */
    int64_t trim_ppb; /* what is added to the period to match the other clock's rate */
};

struct tct_cycle_stats {
    TCT_CYCLE_COUNTERS(TCT_COUNTER_FIELD)
    struct tct_distribution latency_ns; /* from the release that the loop waited for to the first task */
    struct tct_distribution exec_ns;    /* from there to the end of the tick */
    struct tct_queue_stats queue;
    int64_t period_ns;
    int64_t deadline_ns;
    int64_t spin_ns; /* how long before a release the loop wakes at present */
    int priority;    /* the SCHED_FIFO priority read back from the kernel, or 0 */
    int cpu;         /* the CPU that the thread is pinned to, or -1 */
    struct tct_sync_stats sync;
    uint64_t miss_causes[TCT_MISS_CAUSE_COUNT]; /* they add up to deadline_misses */
    uint64_t skip_causes[TCT_SKIP_CAUSE_COUNT]; /* they add up to skipped */
    uint64_t stop_ticks;                        /* run while a stop was held up, and in no other counter */
    uint64_t stack_used_bytes;                  /* the high-water mark, or 0 if it is not known */
};

struct tct_task_stats {
    TCT_TASK_COUNTERS(TCT_COUNTER_FIELD)
    struct tct_distribution exec_ns; /* from call to return, so including any preemption */
    int64_t budget_ns;
    bool stand_in;
    struct tct_distribution own_ns; /* less the time for which it was preempted; percentiles are within 7% */
};

/* A few microseconds. See tct_thread_prepare about a thread's first call. rt-safe */
TCT_API enum tct_status tct_cycle_stats_read(struct tct_runtime *runtime, const char *cycle,
                                             struct tct_cycle_stats *stats);

/* The same for the task "cycle.task". rt-safe */
TCT_API enum tct_status tct_task_stats_read(struct tct_runtime *runtime, const char *cycle_dot_task,
                                            struct tct_task_stats *stats);

/* The same for the queue of a cycle or a low-latency executor. rt-safe */
TCT_API enum tct_status tct_queue_stats_read(struct tct_runtime *runtime, const char *executor,
                                             struct tct_queue_stats *stats);

/* The same for a channel. rt-safe */
TCT_API enum tct_status tct_channel_stats_read(struct tct_runtime *runtime, const char *channel,
                                               struct tct_channel_stats *stats);

/* The counts may follow a future's settling by a moment. rt-safe */
TCT_API enum tct_status tct_pool_stats_read(struct tct_runtime *runtime, struct tct_pool_stats *stats);

/* Writes everything as one JSON document and flushes `out`. blocking */
TCT_API enum tct_status tct_report_json(struct tct_runtime *runtime, FILE *out);

/* Writes the flight recorder as Chrome trace JSON, which Perfetto opens, and flushes `out`. blocking */
TCT_API enum tct_status tct_trace_json(struct tct_runtime *runtime, FILE *out);

/* The cause as reports spell it. rt-safe */
TCT_API const char *tct_miss_cause_name(enum tct_miss_cause cause);

/* The same for the cause of a skipped slot. rt-safe */
TCT_API const char *tct_skip_cause_name(int cause);

TCT_END_DECLS

#endif
