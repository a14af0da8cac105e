/* The cycle manager: a runtime together with its cycles, and the lock under which they are started, stopped and
 * changed. Ticks, dispatches and readers of counters never take that lock. */
#ifndef CYCLE_MANAGER_MANAGER_H
#define CYCLE_MANAGER_MANAGER_H

#include "cycle/safety/supervisor.h"
#include "gpu/gpus.h"
#include "runtime/channels/channels.h"
#include "runtime/core/util.h"

/* Virtual time's queue of cycles, soonest release first. */
struct agenda {
    struct tct_cycle *heap[TCT_MAX_CYCLES];
    size_t count;
    bool stale; /* the cycles or their priorities have changed */
    int64_t now_ns;
    struct tct_cycle *triggered[TCT_MAX_CYCLES]; /* those with a descriptor to look at */
    size_t triggered_count;
};

struct manager {
    struct tct_runtime runtime;
    struct run run;
    _Atomic uint32_t changes; /* starts and stops so far, so odd while running; tct_wait sleeps on it */
    atomic_bool closing;

    /* Fixed. */
    struct hal_region region;
    struct tct_table table; /* with defaults, and without what it pointed to */
    struct hal_cpus cpus;
    cpu_set_t exit_cpus; /* where a loop's thread goes to end */
    pid_t pid;

    pthread_mutex_t edit_lock; /* taken before `lock` by edits: see edit.c */
    pthread_mutex_t lock;
    _Atomic(const void *) holder;

    /* Under the lock. */
    struct tct_cycle *cycles[TCT_MAX_CYCLES];
    size_t cycle_count;
    cpu_set_t spare_cpus;
    struct task *last_started; /* the tasks whose stop hooks are owed, newest first */
    int64_t stopped_ns;        /* the latest run covered the slots released before this */
    struct tct_error stop_result;
    bool holds_cpu_latency;
    int cpu_latency_fd;
    struct event_source refusals[RUN_SETTINGS];

    struct supervisor supervisor;
    struct channels channels;
    struct gpus gpus;
    struct agenda agenda;
};

static inline struct manager *manager_of(struct tct_runtime *runtime)
{
    return CONTAINER_OF(runtime, struct manager, runtime);
}

static inline bool manager_is_virtual(const struct manager *manager)
{
    return manager->runtime.clock.is_virtual;
}

static inline bool manager_is_running(const struct manager *manager)
{
    return atomic_load(&manager->changes) % 2 == 1;
}

/* The way into a public call that starts, stops or changes anything: checks the context and takes the lock. */
enum tct_status manager_enter(struct tct_runtime *runtime, const char *function, struct tct_error *error);
void manager_leave(struct manager *manager);

/* Its two halves, for those that let go of the lock in between. */
enum tct_status manager_take_turn(struct tct_runtime *runtime, const char *function, struct tct_error *error);
void manager_lock(struct manager *manager);
bool manager_try_lock(struct manager *manager);
void manager_unlock(struct manager *manager);

/* As manager_enter without the lock, for calls that wait for the service thread and so cannot be made from it. */
enum tct_status manager_may_wait(struct tct_runtime *runtime, const char *function, struct tct_error *error);

/* The rest needs the lock. */

/* Takes a valid configuration into the list and the registry. It is not yet placed. */
enum tct_status manager_append(struct manager *manager, const struct tct_cycle_config *config, struct tct_error *error);
void manager_unlist(struct manager *manager, const struct tct_cycle *cycle);

/* Gives priorities to all cycles and CPUs to those without a thread, and moves other threads out of their way. */
void manager_place(struct manager *manager);

/* The memory that the runtime keeps locked for itself. */
size_t manager_footprint(const struct manager *manager);
void manager_record_footprint(struct manager *manager);

/* Sets `error` to say that a name is not there, and which are. Gives TCT_NOT_FOUND. */
enum tct_status manager_no_such_cycle(const struct manager *manager, const char *name, struct tct_error *error);

#endif
