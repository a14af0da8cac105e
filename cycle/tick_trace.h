/* What a loop notes of each tick: spans for the flight recorder, and what it takes to explain a miss. All of it is the
 * loop's, and makes no system call but for hal_usage, before the sleep and after a miss. */
#ifndef CYCLE_TICK_TRACE_H
#define CYCLE_TICK_TRACE_H

#include "hal/usage.h"
#include "telemetry/events.h"

struct tick_trace {
    struct recording recording;

    /* Of the tick under way. */
    int64_t woke_ns;
    int64_t usual_ns, most_excess_ns;
    uint64_t slowest, at_hand; /* tasks, as a span names them */
    struct hal_usage baseline;

    /* Of earlier ticks. */
    int64_t carried;       /* ticks since the kernel was asked for the baseline */
    int64_t sleep_cost_ns; /* the CPU time that going to sleep and waking take */
    bool is_quiet, has_baseline, baseline_is_fresh, was_faulted, was_late;
    int64_t ended_ns;
    int64_t usual_queue_ns, usual_caller_ns;
    struct miss previous_miss;
    int64_t worst_late_ns;
    uint64_t longest_skip;
};

struct tct_cycle;

/* Before a thread's first tick of a run. */
void tick_trace_restart(struct tick_trace *trace);

/* Before the wait for a release. */
void tick_trace_prepare(struct tct_cycle *cycle);

/* Before a task, the queue or the caller's code. It is inline, since a call into another page would be the dearest part
 * of the way from the release to the first task. */
static inline void tick_trace_enter(struct cycle_record *record, uint64_t who, int64_t now_ns)
{
    counter_set(&record->running_since_ns, (uint64_t)now_ns);
    counter_set(&record->running_who, who);
}

/* After it. `*usual_ns` is that one's own. */
void tick_trace_leave(struct tct_cycle *cycle, uint64_t who, int64_t began_ns, int64_t *usual_ns);

/* Records the tick, and if it `counts` and missed its deadline, explains and reports that. */
void tick_trace_end_tick(struct tct_cycle *cycle, bool counts);

/* Why the tick that is about to begin is so late. */
struct miss tick_trace_explain_wait(struct tct_cycle *cycle);

/* In an RCU section: the name of who ran, or of another cycle. NULL if it has been removed. */
const char *tick_trace_task_name(struct tct_cycle *cycle, uint64_t who);
const char *tick_trace_cycle_name(const struct tct_cycle *cycle, uint64_t serial);

/* Such as `preempted by cycle "servo" in control`. */
void tick_trace_describe_cause(const struct occurrence *occurrence, const char *cause, char *text, size_t size);

/* In an RCU section, on any thread: a more urgent cycle on the same CPU that has been in one task since then,
 * or NULL. */
const struct tct_cycle *tick_trace_find_holder(const struct tct_cycle *cycle, int64_t since_ns);

void tick_trace_describe_miss(const struct event_source *source, char *text, size_t size);

#endif
