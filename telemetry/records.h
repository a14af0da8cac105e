/* The layout of the telemetry block: a run record, then one for each cycle, task, executor and so on, each
 * starting on a page and giving its own size. Nothing here is a pointer, so a copy of the bytes, or another process's
 * mapping, reads the same.
 */
#ifndef TELEMETRY_RECORDS_H
#define TELEMETRY_RECORDS_H

#include "hal/clock.h"
#include "hal/memory.h"
#include "telemetry/fault.h"
#include "telemetry/histogram.h"
#include "telemetry/log.h"
#include "telemetry/recorder.h"
#include "telemetry/sharing.h"

#include <jansson.h>
#include <stdalign.h>
#include <tactus/events.h>
#include <tactus/executor.h>
#include <tactus/metrics.h>

/* The records that this folder lays out. Those of other types are numbered from RECORD_FIRST_TYPE on. */
enum record_kind {
    RECORD_RUN,
    RECORD_CYCLE,
    RECORD_TASK,
    RECORD_HISTORY,
    RECORD_FIRST_TYPE,
    RECORD_KINDS = 32,
};

/* A sort of record that a folder above lays out, such as a channel's. It begins with a struct record. */
struct record_type {
    const char *noun;
    size_t size;
    /* Its row in the report, without the name, or NULL when out of memory. Safe on any bytes at all. */
    json_t *(*report)(const void *record);
    struct tct_metric_group metrics; /* whose list the row goes in */

    /* For a type whose row has rows inside it: the members that hold those, and their metrics. Otherwise zeros. */
    json_t *(*report_inner)(const void *record, int64_t now_ns);
    struct tct_metric_group inner_metrics;
};

/* All of those, in an order that is the same for a block's owner and its readers. */
struct record_types {
    size_t count;
    const struct record_type *each[RECORD_KINDS - RECORD_FIRST_TYPE];
};

/* For the lists of counters and distributions in the public headers. The last two need `stats` and `record`. */
#define RECORD_COUNTER(name, help) struct counter name;
#define RECORD_HISTOGRAM(name, help) struct histogram name;
#define READ_COUNTER(name, help) stats.name = counter_read(&record->name);
#define READ_HISTOGRAM(name, help) stats.name = histogram_summarize(&record->name);

struct record {
    struct block_identity identity; /* in the first record only */
    uint32_t kind;
    uint32_t size;
    uint64_t serial; /* rises in order of creation; 0 while the record is spare */
    uint64_t parent; /* the cycle or stage of a task or a history, by serial */
    char name[TCT_NAME_SIZE];
};

/* Why a setting was not granted and how to get it, or "". */
struct refusal {
    char text[320];
};

enum run_setting {
    RUN_MEMORY_LOCK,
    RUN_CPU_LATENCY,
    RUN_OTHER_CPUS,
    RUN_SUPERVISOR,
    RUN_SETTINGS
};
enum loop_setting {
    LOOP_CPU,
    LOOP_POLICY,
    LOOP_IRQS,
    LOOP_SETTINGS
};
struct event_log {
    struct counter occurrences[TCT_EVENT_KIND_COUNT];
    struct counter begun, written;
    _Atomic uint64_t history[TCT_EVENT_HISTORY][WORDS_IN(struct tct_event)];
};

struct crash_record {
    _Atomic uint32_t signal; /* 0 until the rest has been written */
    char thread[16];
    char cycle[TCT_NAME_SIZE], task[TCT_NAME_SIZE]; /* whose tick that thread was in, or "" */
};

struct run_record {
    struct record head;
    struct counter changes;     /* odd while the owner changes what is not atomic, in any record */
    struct counter block_size;  /* of all whole records */
    struct counter is_replaced; /* this is a copy, and a newer one has its name; see telemetry/copy.h */
    struct counter heard_ns;    /* the owner's latest sign of life. A copy has the original's fields from here on */
    struct counter closed;
    int64_t opened_ns;
    uint32_t is_virtual, running;
    uint32_t memory_lock;
    uint64_t own_bytes;  /* what the runtime needs locked for itself */
    int64_t epoch_ns;    /* of the latest run */
    int64_t finished_ns; /* the length of all runs that have ended */
    struct refusal refusals[RUN_SETTINGS];
    char stuck[400];                      /* what the latest stop could not end, or "" */
    struct counter stopping;              /* the run is winding down or being stopped */
    struct counter supervisor_is_demoted; /* and has not got its priority back */
    struct crash_record crash;
    struct event_log events;
    struct fault_latch fault; /* a copy */
    struct log log;
};

/* `accepted` is a copy of the queue's own count: see inbox_publish. */
struct queue_counters {
    uint64_t capacity;
    struct counter peak;
    TCT_QUEUE_COUNTERS(RECORD_COUNTER)
    alignas(HAL_CACHE_LINE) struct { /* which producers write too */
        TCT_QUEUE_DROPS(RECORD_COUNTER)
    };
};

struct sync_counters {
    struct counter state, error_ns, trim_ppb;
};

enum release_source {
    RELEASED_BY_TIMER,
    RELEASED_BY_FD,
    RELEASED_BY_STAND_IN,
    RELEASED_BY_CHANNEL
};

#define RIVAL_UNKNOWN UINT64_MAX /* none of this runtime's cycles, so its neighbours if it has any */

struct miss {
    uint64_t slot;
    int64_t time_ns; /* the deadline */
    int64_t late_ns;
    uint64_t cause;
    uint64_t who;   /* as in a span */
    uint64_t rival; /* the cycle that preempted it, by serial; RIVAL_UNKNOWN; or 0 */
};

/* Slots in a row that did not run, for one reason. */
struct skip {
    uint64_t slot, count;
    int64_t time_ns;            /* the first one's release */
    uint64_t cause, who, rival; /* as in a miss */
};

enum {
    RECORD_MISS_SLOTS = 33 /* one of them may be being overwritten */
};

struct cycle_record {
    struct record head;
    _Atomic uint32_t release_source;
    int64_t period_ns, deadline_ns;
    _Atomic int32_t priority; /* as struct tct_cycle_stats has them */
    _Atomic int32_t cpu;
    _Atomic uint32_t lost; /* a bit for each loop_setting that it had, and has not got back */
    int32_t numa_node;     /* or -1 */
    struct refusal refusals[LOOP_SETTINGS];
    char neighbours[2 * TCT_NAME_SIZE]; /* other runtimes' loops that can take its CPU, as "arm/servo or base/servo" */
    alignas(HAL_CACHE_LINE) struct counter spin_ns;
    struct counter running_who, running_since_ns; /* so that a hang or a crash shows where it was */
    TCT_CYCLE_COUNTERS(RECORD_COUNTER)
    struct counter miss_causes[TCT_MISS_CAUSE_COUNT];
    _Atomic uint64_t recent_misses[RECORD_MISS_SLOTS][WORDS_IN(struct miss)];
    struct counter skip_causes[TCT_SKIP_CAUSE_COUNT];
    struct counter skips; /* how many have been written to the list below */
    _Atomic uint64_t recent_skips[RECORD_MISS_SLOTS][WORDS_IN(struct skip)];
    struct counter longest_rest_ns; /* the most own time that the queue and the caller's code took in one tick */
    struct counter stop_ticks, stack_bytes, stack_used_bytes;
    struct sync_counters sync;
    struct queue_counters queue;
    struct histogram latency_ns, exec_ns;
};

struct task_record {
    struct record head;
    int64_t budget_ns;
    uint32_t when;
    _Atomic uint32_t stand_in;
    TCT_TASK_COUNTERS(RECORD_COUNTER)
    struct coarse_histogram own_ns;
    struct histogram exec_ns;
};

/* Its recorder follows it. */
struct history_record {
    alignas(HAL_CACHE_LINE) struct record head;
};

static inline struct recorder *record_recorder(const struct history_record *record)
{
    return (struct recorder *)(record + 1);
}

/* Returns 0 for a kind that there is not. */
size_t record_least_size(const struct record_types *types, uint32_t kind);

/* Returns NULL for the kinds that are laid out here. */
static inline const struct record_type *record_type_of(const struct record_types *types, uint32_t kind)
{
    return kind - RECORD_FIRST_TYPE < types->count ? types->each[kind - RECORD_FIRST_TYPE] : NULL;
}

/* Such as "(queue)" for what is no task, or NULL. */
const char *record_part_name(uint64_t who);

/* These are rt-safe, and safe on any bytes at all. */
struct tct_queue_stats record_queue_stats(const struct queue_counters *record);
struct tct_cycle_stats record_cycle_stats(const struct cycle_record *record);
struct tct_task_stats record_task_stats(const struct task_record *record);

#endif
