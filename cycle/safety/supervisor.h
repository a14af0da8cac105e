/* The supervisor: a thread above the loops that watches them from outside, runs the fault handler and beats the
 * heartbeat. It takes no lock that it could have to wait for. On virtual time there is no thread, and the stepper does
 * its rounds. */
#ifndef CYCLE_SAFETY_SUPERVISOR_H
#define CYCLE_SAFETY_SUPERVISOR_H

#include "cycle/cycle.h"

enum {
    SUPERVISOR_STACK_BYTES = 256 * 1024
};

struct supervisor {
    struct tct_runtime *runtime;
    const struct run *run;

    /* Changed only while it is stopped. */
    tct_fault_fn *handler;
    void *handler_context;
    tct_heartbeat_fn *heartbeat;
    void *heartbeat_context;
    int64_t heartbeat_ns;

    atomic_bool on_duty; /* from the moment the cycles are let go until they are at rest */
    atomic_bool quitting;
    _Atomic uint64_t handled; /* the number of the latest fault whose handler has returned */
    pthread_mutex_t rearm_lock;
    struct side_thread thread;

    /* Its own. */
    uint32_t alerts_seen;
    uint64_t taken_up; /* the number of the latest fault whose handler was called */
    int64_t next_round_ns;
    int64_t next_beat_ns;
    struct event_source faults;
    struct tct_fault_info reported; /* what `faults` has to say */
};

/* These take turns, under the cycle manager's lock. */
void supervisor_init(struct supervisor *supervisor, struct tct_runtime *runtime, const struct run *run);
void supervisor_destroy(struct supervisor *supervisor);

/* Starts the thread, as an ordinary one that does nothing until supervisor_begin. Gives 0 or an errno. */
int supervisor_start(struct supervisor *supervisor, const cpu_set_t *cpus);
void supervisor_begin(struct supervisor *supervisor);

/* After one last round. Gives false if the handler or the heartbeat is still running at `until_ns`. */
bool supervisor_stop(struct supervisor *supervisor, int64_t until_ns);

/* Virtual time only: a round, and when the next is due. */
void supervisor_round(struct supervisor *supervisor);

static inline int64_t supervisor_due_ns(const struct supervisor *supervisor)
{
    uint32_t alerts = atomic_load_explicit(&supervisor->runtime->alerts, memory_order_relaxed);
    return alerts != supervisor->alerts_seen ? 0 : supervisor->next_round_ns;
}

/* tct_rearm, for a thread that may block. */
enum tct_status supervisor_rearm(struct supervisor *supervisor, struct tct_error *error);

#endif
