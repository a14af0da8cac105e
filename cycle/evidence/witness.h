/* What a loop notes of each tick: spans for the flight recorder, and what it takes to explain a miss. All of it is the
 * loop's, and makes no system call but for hal_usage, before the sleep and after a miss. */
#ifndef CYCLE_EVIDENCE_WITNESS_H
#define CYCLE_EVIDENCE_WITNESS_H

#include "hal/usage.h"
#include "runtime/telemetry/events.h"

struct witness {
    struct recording recording;

    /* Of the tick under way. */
    int64_t woke_ns;
    int64_t usual_ns, most_excess_ns;
    uint64_t slowest, at_hand; /* who */
    struct hal_usage baseline; /* on virtual time, moved by tct_sim_lose */

    /* Of earlier ticks. */
    int64_t carried;       /* ticks since the kernel was asked for the baseline */
    int64_t sleep_cost_ns; /* the CPU time that going to sleep and waking take */
    bool is_quiet, has_baseline, baseline_is_fresh, was_faulted, was_late;
    int64_t ended_ns;
    int64_t usual_queue_ns, usual_caller_ns;
    struct miss previous_miss;
    int64_t worst_late_ns;
};

struct tct_cycle;

/* Before a thread's first tick of a run. */
void witness_restart(struct witness *witness);

/* Before the wait for a release. */
void witness_rest(struct tct_cycle *cycle);

/* Before a task, the queue or the caller's code. It is inline, since a call into another page would be the dearest part
 * of the way from the release to the first task. */
static inline void witness_enter(struct cycle_record *record, uint64_t who, int64_t now_ns)
{
    counter_set(&record->running_since_ns, (uint64_t)now_ns);
    counter_set(&record->running_who, who);
}

/* After it. `*usual_ns` is that one's own. */
void witness_leave(struct tct_cycle *cycle, uint64_t who, int64_t began_ns, int64_t *usual_ns);

/* Records the tick, and if it missed its deadline counts, explains and reports that. */
void witness_end_tick(struct tct_cycle *cycle);

/* From any thread. Writes the name of a more urgent cycle on the same CPU that has been in one task since then, or "".
 */
void witness_find_holder(const struct tct_cycle *cycle, int64_t since_ns, char name[TCT_NAME_SIZE]);

void witness_describe_miss(const struct event_source *source, char *text, size_t size);

#endif
