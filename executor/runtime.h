/* What every runtime has, whatever executors it holds. The cycle manager builds on it. */
#ifndef EXECUTOR_RUNTIME_H
#define EXECUTOR_RUNTIME_H

#include "executor/kind.h"
#include "executor/registry.h"
#include "executor/service.h"
#include "hal/kernel.h"
#include "telemetry/copy.h"
#include "telemetry/events.h"

enum {
    REJECTION_CAUSES = 6
};

struct tct_runtime {
    struct kernel *kernel;
    struct pool *pool;
    struct backends *backends;
    struct offload *offload;
    struct box *box;         /* or NULL */
    _Atomic uint32_t alerts; /* raised at a fault or a stop; the supervisor and the stop thread sleep on it */
    bool drop_capabilities;
    bool sets_irq_priorities;
    bool is_inherited;                /* this process is a child that was forked after it was opened */
    struct hal_thread_state heritage; /* for threads and processes that user code starts from the runtime's threads */
    cpu_set_t ordinary_cpus;          /* the process's own, as it was opened */
    atomic_bool has_crashed;
    alignas(HAL_CACHE_LINE) struct fault_latch fault;
    struct registry registry;
    struct telemetry telemetry;
    struct events events;
    struct event_source rejections[REJECTION_CAUSES];
    struct event_source log_overflow, name_lost;
    int64_t publication_due_ns; /* these three are the service's */
    enum publication publication;
    char name_lost_text[sizeof(struct tct_event){0}.message];
    struct service service;
    int64_t stop_timeout_ns;                 /* how long user code may keep a stop waiting */
    struct holding holdings[MOST_KINDS + 1]; /* in the order of the table's lists; they end with a NULL kind */
};

struct runtime_options {
    struct kernel *kernel;
    struct telemetry_options telemetry;
    bool drop_capabilities;
    bool sets_irq_priorities; /* so that the service and the stop thread keep the capability for that */
    bool gathers_events;      /* see events_init */
    int64_t stop_timeout_ns;
    service_duty_fn *duty;
};

/* `runtime` must be zeroed, and its service is left for the caller to start. After a failure too,
 * runtime_destroy frees what there is. */
enum tct_status runtime_init(struct tct_runtime *runtime, const struct runtime_options *options,
                             struct tct_error *error);
void runtime_begin_close(
    struct tct_runtime *runtime); /* ends the service, and leaves the counters as they are from then on */
void runtime_destroy(struct tct_runtime *runtime);

/* The service's: brings up to date what no loop or producer has time to write for readers in other processes, and
 * publishes the telemetry again if its file has been removed. */
void runtime_refresh_telemetry(struct tct_runtime *runtime);

/* For one that stuck code may still use: frees nothing, but starts no callback or cleanup from then on. */
void runtime_abandon(struct tct_runtime *runtime);

static inline bool runtime_is_abandoned(const struct tct_runtime *runtime)
{
    return atomic_load(&runtime->service.quitting);
}

/* Both are rt-wake, and safe in a signal handler. A fault gets its time here, and only the first is kept. */
void runtime_alert(struct tct_runtime *runtime);
void runtime_latch_fault(struct tct_runtime *runtime, struct fault_cause *cause);

/* Logs a line that has values in it. Where other users may read the telemetry, that gets `for_all`, and only this
 * process and its peers see `for_owner`. For one thread at a time. */
void runtime_log_values(struct tct_runtime *runtime, const char *for_all, const char *for_owner);

/* The first line of a `blocking` call that changes the runtime or waits for its threads: as context_may_block, and
 * TCT_INVALID for no runtime or one that belongs to the parent process. */
enum tct_status runtime_may_block(const struct tct_runtime *runtime, const char *function, struct tct_error *error);

/* See `try_take_turn` in struct kernel. A thread that cannot have one gets TCT_BUSY. */
enum tct_status runtime_take_turn(struct tct_runtime *runtime, struct tct_error *error);
void runtime_end_turn(struct tct_runtime *runtime);

/* Waits for pending cleanups and events. Never with a lock held that they might want. */
enum tct_status runtime_flush(struct tct_runtime *runtime, struct tct_error *error);

#endif
