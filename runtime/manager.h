/* The cycle manager: a runtime together with its cycles, and the lock under which they are started, stopped and
 * changed. Ticks, dispatches and readers of counters never take that lock. */
#ifndef RUNTIME_MANAGER_H
#define RUNTIME_MANAGER_H

#include "base/lock.h"
#include "base/util.h"
#include "cycle/hooks/stand_ins.h"
#include "cycle/supervisor/arrivals.h"
#include "cycle/supervisor/supervisor.h"
#include "data/types/catalog.h"
#include "runtime/irqs.h"
#include "runtime/neighbours.h"
#include "runtime/requests.h"
#include "runtime/upkeep.h"

struct manager {
    struct tct_runtime runtime;
    struct run run;
    _Atomic uint32_t changes; /* starts and stops so far, so odd while running; tct_wait sleeps on it */
    atomic_bool is_starting, closing;
    _Atomic int stoppers; /* threads in tct_stop */
    struct side_thread stop_thread;
    atomic_bool stop_thread_quits;
    struct stand_ins stand_ins;

    /* For signal handlers, and for a thread that ends the process. */
    _Atomic(struct manager *) next; /* of the process's */
    atomic_bool handles_signals;
    atomic_bool must_not_start;   /* after a signal, and while the process is ending */
    atomic_bool has_run_hooks;    /* the stop in progress has got past the stop hooks */
    _Atomic pid_t start_hook_tid; /* of the thread that is in one, or 0 */
    const struct task *starting;  /* whose hook that is; for that thread only */

    /* Fixed. */
    struct hal_region region;        /* this struct, then the state of each kind */
    struct tct_table table;          /* with defaults, and without what it pointed to */
    char ros_package[TCT_NAME_SIZE]; /* or "" */
    struct catalog catalog;          /* the types that items can name; it grows, under the lock */
    struct black_box *black_box;     /* or NULL */
    struct replay *replay;           /* if it is one */
    cpu_set_t inherited_cpus;        /* the process's own, at the open */
    unsigned serial;                 /* among the process's runtimes */
    bool has_threads;                /* of its own in the process: see process.h */
    struct close_hook *close_hooks;  /* the newest first */

    struct lock edit_lock; /* taken before `lock` by edits: see edit.c */
    struct lock lock;
    _Atomic pid_t holder;

    /* Under the lock. */
    const struct tct_runtime *outer_controlling; /* the holder's, from before it took the lock */
    struct tct_cycle *cycles[TCT_MAX_CYCLES];
    size_t cycle_count;
    struct hal_cpus cpus; /* as of the latest start */
    cpu_set_t spare_cpus;
    struct task *last_started; /* the tasks whose stop hooks are owed, newest first */
    int64_t stopped_ns;        /* the latest run covered the slots released before this */
    struct tct_error stop_result;
    int cpu_latency_fd; /* or -1 */
    struct event_source refusals[RUN_SETTINGS];

    struct irqs irqs;
    struct neighbours neighbours;
    struct upkeep upkeep;
    struct supervisor supervisor;
    struct arrivals arrivals;
    struct requests requests;
};

struct cycles {
    struct tct_cycle *const *at;
    size_t count;
};

static inline struct manager *manager_of(struct tct_runtime *runtime)
{
    return CONTAINER_OF(runtime, struct manager, runtime);
}

static inline const struct hal_host *manager_host(const struct manager *manager)
{
    return manager->runtime.kernel->host;
}

static inline int64_t manager_now(const struct manager *manager)
{
    return kernel_now(manager->runtime.kernel);
}

static inline bool manager_is_running(const struct manager *manager)
{
    return atomic_load(&manager->changes) % 2 == 1;
}

/* The way into a public call that starts, stops or changes anything: checks the context and takes the lock. */
enum tct_status manager_enter(struct tct_runtime *runtime, const char *function, struct tct_error *error);
void manager_leave(struct manager *manager);
void manager_leave_scope(struct manager **manager); /* the same for ON_EXIT, in a call that runs hooks */

/* Its two halves, for those that let go of the lock in between. */
enum tct_status manager_take_turn(struct tct_runtime *runtime, const char *function, struct tct_error *error);
void manager_lock(struct manager *manager);
bool manager_try_lock(struct manager *manager);
void manager_unlock(struct manager *manager);

/* As manager_enter without the lock, for calls that wait for the service thread and so cannot be made from it. */
enum tct_status manager_may_wait(struct tct_runtime *runtime, const char *function, struct tct_error *error);

/* Waits until the run in progress has stopped, or returns TCT_TIMED_OUT. On virtual time that steps the clock. */
enum tct_status manager_await_stop(struct manager *manager, int64_t until_ns, struct tct_error *error);

/* The manager's share of a service round. */
service_duty_fn manager_duty;

/* The rest needs the lock. */

static inline struct cycles manager_cycles(const struct manager *manager)
{
    return (struct cycles){manager->cycles, manager->cycle_count};
}

/* A run has begun, or has been stopped. */
void manager_record_run(struct manager *manager, bool running);

/* These tell the loops that are waiting for their turn how long a stop's present step may take: until a time, or
 * `stop_timeout` and `extra_ns` from now, which is the time that is returned. */
void manager_note_step(struct manager *manager, int64_t until_ns);
int64_t manager_begin_step(struct manager *manager, int64_t extra_ns);

/* Gives a valid configuration its defaults, with room in its queue for the commands that go to it. */
enum tct_status manager_complete_cycle(struct manager *manager, const struct tct_cycle_config *config,
                                       struct tct_cycle_config *effective, struct tct_error *error);

/* Takes a valid configuration into the list and the registry. It is not yet placed. */
enum tct_status manager_append(struct manager *manager, const struct tct_cycle_config *config, struct tct_error *error);
void manager_unlist(struct manager *manager, const struct tct_cycle *cycle);

/* Gives priorities to all cycles and CPUs to those without a thread, and moves other threads out of their way. */
void manager_place(struct manager *manager);

/* Only the last of those. */
void manager_move_threads(struct manager *manager);

/* The memory that the runtime keeps locked for itself. */
size_t manager_footprint(struct manager *manager);
void manager_record_footprint(struct manager *manager);

/* Sets `error` to say that a name is not there, and which are. Returns TCT_NOT_FOUND. An RCU section will do for
 * this one. */
enum tct_status manager_no_such_cycle(const struct manager *manager, const char *name, struct tct_error *error);

#endif
