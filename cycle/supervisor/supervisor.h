/* The supervisor: a thread above the loops that watches them from outside, runs the fault handler and beats the
 * heartbeat. It takes no lock that it could have to wait for. */
#ifndef CYCLE_SUPERVISOR_SUPERVISOR_H
#define CYCLE_SUPERVISOR_SUPERVISOR_H

#include "cycle/cycle.h"
#include "cycle/supervisor/settings.h"

enum {
    SUPERVISOR_STACK_BYTES = 256 * 1024
};

/* Whether it runs the fault handler and the heartbeat. It watches the loops for as long as its thread lives. */
enum duty {
    DUTY_WAITING, /* for the cycles to be let go; only a crash gets the handler */
    DUTY_ON,
    DUTY_FINISHING, /* one more round */
    DUTY_OVER,
};

struct supervisor {
    struct tct_runtime *runtime;
    struct run *run;

    /* Changed only while it is stopped. */
    tct_fault_fn *handler;
    void *handler_context;
    tct_heartbeat_fn *heartbeat;
    void *heartbeat_context;
    int64_t heartbeat_ns;

    _Atomic int duty;
    atomic_bool quitting;
    atomic_bool is_lost;      /* its thread has crashed, or is exiting the process */
    _Atomic uint64_t handled; /* the number of the latest fault whose handler has returned */
    pthread_mutex_t rearm_lock;
    struct side_thread thread;
    struct settings_watch settings;

    /* Its own. */
    uint64_t announced; /* the number of the latest fault that was raised as an event */
    uint64_t taken_up;  /* and of the latest whose handler was called */
    int64_t seen_asked_ns, seen_stop_ns;
    bool guards_against_throttling;
    int64_t throttle_looked_ns;
    int64_t next_beat_ns;
    struct event_source faults;
    struct tct_fault_info reported; /* what `faults` has to say */

    /* A fault that had no handler, on its way to the service thread. */
    atomic_bool has_unheard;
    struct tct_fault_info unheard;
};

/* These take turns, under the cycle manager's lock. */
void supervisor_init(struct supervisor *supervisor, struct tct_runtime *runtime, struct run *run);
void supervisor_destroy(struct supervisor *supervisor);

/* Starts the thread, as an ordinary one whose duty begins with supervisor_begin. Returns 0 or an errno. */
int supervisor_start(struct supervisor *supervisor, const cpu_set_t *cpus);
void supervisor_begin(struct supervisor *supervisor);

/* Lets it handle a fault that has latched by now, and no later one. Waits for that until `until_ns`. */
void supervisor_finish_duty(struct supervisor *supervisor, int64_t until_ns);

/* After that, has the handler run once more if a fault has come since, from the next alert. Safe in a
 * signal handler. */
void supervisor_resume_duty(struct supervisor *supervisor);

/* Ends the thread. Returns false if the handler or the heartbeat hook has still not returned. */
bool supervisor_stop(struct supervisor *supervisor);

/* The rest is for other threads. Whether the handler has returned for the latched fault, if it is going to run. */
bool supervisor_is_up_to_date(const struct supervisor *supervisor);

/* For the stop thread: runs the handler if the supervisor's own thread has been lost before it could. */
void supervisor_stand_in(struct supervisor *supervisor);

/* For the service thread: says on standard error what the program has no other way of hearing. */
void supervisor_print_unheard_fault(struct supervisor *supervisor);

/* tct_rearm, for a thread that may block. Returns TCT_STUCK if the handler has not returned within `patience_ns`. */
enum tct_status supervisor_rearm(struct supervisor *supervisor, int64_t patience_ns, struct tct_error *error);

#endif
