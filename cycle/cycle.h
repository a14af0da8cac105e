/* One cycle: its tasks, its inbox, and the state of the loop that runs it.
 *
 * Two sides share it. The control side holds the manager's lock. The loop side is one thread at a time, and owns the
 * fields marked so from when its state becomes LOOP_RUNNING until it is no longer inside. */
#ifndef CYCLE_CYCLE_H
#define CYCLE_CYCLE_H

#include "base/context.h"
#include "cycle/evidence/tick_trace.h"
#include "cycle/guarding.h"
#include "cycle/hooks/stop_hooks.h"
#include "cycle/journal.h"
#include "cycle/placement.h"
#include "cycle/run.h"
#include "cycle/timing/input_watch.h"
#include "cycle/timing/sync.h"
#include "cycle/timing/tally.h"
#include "cycle/timing/trigger.h"
#include "cycle/timing/waiter.h"
#include "cycle/watch.h"
#include "data/params/bindings.h"
#include "executor/inbox.h"

struct task {
    _Atomic(struct task *) next;
    _Atomic(const struct tct_binding *) offered; /* for the loop to take before the task next runs */
    struct task_record *record;                  /* NULL while this slot is free */
    struct tick_part part;                       /* `who` is its record's serial; the usual time is the loop's */
    uint64_t every;
    enum tct_when when;
    enum tct_on_error on_error;
    bool is_replayed;
    uint16_t id; /* in the black box, if it is replayed */

    /* The loop's. */
    const struct tct_binding *binding;
    bool has_run, is_first;
    bool was_held; /* by a backlog, since it last ran */
    uint64_t due_slot;
    int64_t previous_release_ns;
    uint64_t previous_skipped;
    tct_tick_fn *journaled_run; /* the function that it had when it was last recorded, or NULL */

    /* The control side's. */
    struct tct_cycle *cycle;
    struct task *started_before;
    struct stop_hook *hook;         /* while it is started */
    struct tct_binding bindings[2]; /* the one in force, and room for the next */
    unsigned in_force;

    struct event_source errors;
};

/* What the loop has been told to do. */
enum loop_state {
    LOOP_WAITING,
    LOOP_RUNNING,
    LOOP_HALTED
};

/* Where the loop side is. */
enum presence {
    PRESENCE_OUTSIDE,
    PRESENCE_INSIDE, /* in a tick, or waiting for one */
    PRESENCE_PAUSED, /* waiting for its turn in a stop, and back inside if that does not come */
};

enum phase {
    PHASE_AT_REST,
    PHASE_LAUNCHED, /* its thread waits for LOOP_RUNNING */
    PHASE_OPEN,     /* the loop was let go, and has not been seen to leave since */
    PHASE_LEFT,     /* it is halted and has left; its thread and backlog are still to be reaped */
};

/* What a loop is doing when it is not in the task with that index. */
enum {
    DOING_NOTHING = -1,
    DOING_QUEUE = -2,
    DOING_CALLERS_CODE = -3,
    DOING_UNATTACHED = -4, /* only as watch_pending_tick sees it */
};

struct tct_cycle {
    struct executor executor;
    struct inbox inbox;

    /* Fixed. */
    struct tct_runtime *runtime;
    struct run *run;
    struct cycle_record *record;
    struct history_record *history;
    struct tct_cycle_config config; /* with defaults, and without its tasks and irqs */
    struct overrun_rule rule;
    int64_t period_ns;
    struct hal_region region; /* this struct, then the inbox's cells */
    bool ticks_unattached;    /* a caller's cycle does, on virtual time */

    /* Between the two sides. */
    _Atomic(struct task *) tasks;
    _Atomic uint32_t state;
    _Atomic uint32_t wakes; /* raised after any change that the loop should see; it sleeps on it */
    _Atomic int presence;
    atomic_bool is_lingering;   /* it is running its `always` and `fault` tasks until its turn in a stop */
    atomic_bool is_given_up;    /* by a stop, so it starts nothing more */
    atomic_bool must_hand_over; /* to a thread that is attaching */
    atomic_bool has_new_params; /* for the loop to take before its next tick */
    atomic_bool is_awaited;     /* by an edit, which ends a simulated hang */
    _Atomic int task_counts[TCT_WHEN_STOPPING + 1];
    _Atomic int replayed_count;
    struct readers task_readers; /* the loop, while it may hold a pointer to a task */
    _Atomic int doing;
    bool is_triggered; /* by a descriptor or by channels, in this run */
    atomic_bool sync_is_lost;
    _Atomic uint32_t lost;         /* a bit for each loop_setting that the supervisor cannot get back */
    struct loop_settings settings; /* changed under `thread_lock` while the loop runs */

    /* The loop's. */
    struct waiter waiter;
    struct release current; /* of the latest tick */
    struct release next;
    struct tct_tick tick;
    bool has_ticked, tick_was_cut;
    uint64_t following_slot; /* the one after the latest tick's */
    int64_t awaited_ns;      /* the release that it slept for, which it may then have skipped */
    uint64_t armed_state;    /* of the fault latch, when the tasks last started afresh */
    struct slot_tally tally;
    uint64_t skipped;
    bool has_requested;   /* a stop, in this run */
    int64_t requested_ns; /* the release of the latest tick that did */
    int64_t now_ns;       /* the latest reading of the clock */
    struct tick_trace trace;
    struct tick_part queue_part, callers_part;
    struct watch watch; /* this and the trigger have parts for other threads too */
    struct trigger trigger;
    struct input_watch input_watch;
    struct sync sync;
    uint64_t trimmed_slot; /* the grid has been trimmed up to here */
    int64_t lock_by_ns;    /* when a search for the lock is worth an event */
    struct miss_window miss_window;
    struct cycle_journal journal;

    struct task
        task_slots[TCT_MAX_TASKS]; /* here, so that the first ones are on the page that the loop has just used */

    struct param_bindings params;
    struct guarding guarding;

    /* The control side's. */
    char irq_names[TCT_MAX_IRQS][TCT_NAME_SIZE];
    struct placement placement;
    enum phase phase;
    struct side_thread thread;
    struct hal_region painted; /* of its thread's stack */

    /* For a stop: see leaving.h. */
    _Atomic int64_t halted_ns;    /* or TCT_FOREVER */
    _Atomic int64_t left_ns;      /* when the loop last left its ticks */
    _Atomic int64_t invited_from; /* the stop asks the cycle's thread to run the hooks from this serial up */
    _Atomic int64_t own_hook_ns;  /* since when that thread has been in a hook, or TCT_FOREVER */
    atomic_bool lost_thread;      /* that thread has crashed, or is exiting the process */
    atomic_bool is_released;      /* that thread may end */
    struct stop_hooks hooks;

    pthread_mutex_t thread_lock; /* held to change a running thread's settings, and to detach it */
    _Atomic pid_t tid;           /* of the thread that runs its ticks, or 0 */
    atomic_bool is_attached;     /* a thread of the program's is */
    struct hal_loan loan;
    struct hal_region callers_painted; /* of that thread's stack */

    struct event_source misses, skips, follow_events, bursts;
    struct event_source lost_settings, mended_settings, irq_events;
    char irq_news[320]; /* what the last of those has to say */
    struct event_source refusals[LOOP_SETTINGS];
};

/* For both, `config` is valid and has its defaults. The footprint is all the memory that the cycle keeps locked. */
size_t cycle_footprint(const struct tct_cycle_config *config, const struct tct_telemetry_config *telemetry);
enum tct_status cycle_create(struct tct_runtime *runtime, struct run *run, const struct tct_cycle_config *config,
                             struct tct_cycle **created, struct tct_error *error);

/* Only once it is reaped and out of every reader's reach. */
void cycle_destroy(struct tct_cycle *cycle);

/* While no cycle runs. Unless it has ticked, makes room in its flight recorder for tasks that have been added. */
enum tct_status cycle_fit_history(struct tct_cycle *cycle, struct tct_error *error);

/* Inside an RCU section, or on the control side. NULL if there is none. */
struct tct_cycle *cycle_find(struct tct_runtime *runtime, const char *name);
struct task *cycle_find_task(struct tct_cycle *cycle, const char *name);
struct task *cycle_find_dotted(struct tct_runtime *runtime, const char *cycle_dot_task);

enum tct_status cycle_bind_trigger(struct tct_cycle *cycle, int fd, struct tct_error *error);

/* A task whose stop hook is running, or NULL. */
const struct task *cycle_stopping_task(struct tct_cycle *cycle);

/* Has the loop look again at the run and at its own state. From any thread. */
void cycle_wake(struct tct_cycle *cycle);

/* Closes the inbox and halts the loop, so that it leaves after the tick that it is in, for good. From any thread. */
void cycle_halt(struct tct_cycle *cycle);

static inline bool cycle_is_lingering(const struct tct_cycle *cycle)
{
    return atomic_load_explicit(&cycle->is_lingering, memory_order_relaxed);
}

static inline bool cycle_has_tasks(const struct tct_cycle *cycle, enum tct_when when)
{
    return atomic_load_explicit(&cycle->task_counts[when], memory_order_relaxed) > 0;
}

static inline bool cycle_is_replayed(const struct tct_cycle *cycle)
{
    return atomic_load_explicit(&cycle->replayed_count, memory_order_relaxed) > 0;
}

/* Whether it does anything in the safe state. */
static inline bool cycle_has_safe_tasks(const struct tct_cycle *cycle)
{
    return cycle_has_tasks(cycle, TCT_WHEN_ALWAYS) || cycle_has_tasks(cycle, TCT_WHEN_FAULT);
}

/* The real-time priority that it was granted, or 0. */
static inline int cycle_priority(const struct tct_cycle *cycle)
{
    return atomic_load_explicit(&cycle->settings.priority, memory_order_relaxed);
}

/* The CPU that it was granted, or -1. */
static inline int cycle_cpu(const struct tct_cycle *cycle)
{
    return atomic_load_explicit(&cycle->settings.cpu, memory_order_relaxed);
}

/* These two record a grant, and publish a copy. */
static inline void cycle_set_priority(struct tct_cycle *cycle, int priority)
{
    atomic_store_explicit(&cycle->settings.priority, priority, memory_order_relaxed);
    atomic_store_explicit(&cycle->record->priority, priority, memory_order_relaxed);
}

static inline void cycle_set_cpu(struct tct_cycle *cycle, int cpu)
{
    atomic_store_explicit(&cycle->settings.cpu, cpu, memory_order_relaxed);
    atomic_store_explicit(&cycle->record->cpu, cpu, memory_order_relaxed);
}

/* The cycle of this runtime whose tick the calling thread is in, or NULL. */
static inline struct tct_cycle *cycle_ticking(const struct tct_runtime *runtime)
{
    return runtime && thread_context.ticking == runtime ? CONTAINER_OF(thread_context.tick, struct tct_cycle, tick)
                                                        : NULL;
}

/* Acquire: the task that it names has been filled in. Pairs with the release in set_doing. */
static inline int cycle_doing(const struct tct_cycle *cycle)
{
    return atomic_load_explicit(&cycle->doing, memory_order_acquire);
}

/* What holds up a loop that is in none of its own tasks. */
const char *cycle_doing_text(int doing);

/* Sequentially consistent, as `task_readers` needs. */
static inline struct task *task_first(struct tct_cycle *cycle)
{
    return atomic_load(&cycle->tasks);
}

static inline struct task *task_next(struct task *task)
{
    return atomic_load(&task->next);
}

static inline const char *task_name(const struct task *task)
{
    return task->record->head.name;
}

/* The name of the task that `doing` stands for, or "". */
static inline const char *cycle_task_name(const struct tct_cycle *cycle, int doing)
{
    return doing >= 0 && cycle->task_slots[doing].record ? task_name(&cycle->task_slots[doing]) : "";
}

/* A task is created, then linked at the end of the list. The cycle must have a free slot. */
enum tct_status task_create(struct tct_cycle *cycle, const struct tct_task_config *config, struct task **created,
                            struct tct_error *error);
void task_link(struct task *task);

/* The control side's view. */
static inline const struct tct_binding *task_binding(const struct task *task)
{
    return &task->bindings[task->in_force];
}

/* Returns true once the loop cannot call the earlier binding any more. If that takes past `until_ns`, it stays in
 * force.
 */
bool task_rebind(struct task *task, const struct tct_binding *binding, int64_t until_ns);

/* Returns true once the loop cannot reach the task any more. If that takes past `until_ns`, the task stays linked. */
bool task_unlink(struct task *task, int64_t until_ns);
void task_destroy(struct task *task);

#endif
