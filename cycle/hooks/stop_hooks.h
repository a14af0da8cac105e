/* The stop hooks that one cycle owes.
 *
 * The thread that is stopping the runtime and the cycle's own thread may both come to run them, and neither may wait
 * for a lock that the other holds. So each hook is claimed with a compare-and-swap, and runs once. They run newest
 * first and one at a time, except that a hook which has taken `stop_timeout` no longer holds the others back. */
#ifndef CYCLE_HOOKS_STOP_HOOKS_H
#define CYCLE_HOOKS_STOP_HOOKS_H

#include "executor/runtime.h"

struct stop_hook {
    _Atomic int64_t state;       /* its task's serial while it is owed, minus that while it runs, or 0 */
    void (*stop)(void *context); /* may be NULL: such a task still has its turn in a stop */
    void *context;
};

struct stop_hooks {
    struct tct_runtime *runtime;
    _Atomic size_t used;                      /* no later entry has ever been owed */
    _Atomic int functions;                    /* owed hooks that are not NULL */
    _Atomic int64_t began_ns;                 /* of the one that holds the others back, or TCT_FOREVER */
    _Atomic int64_t edit_began_ns;            /* of one that a removal or a swap is running, or TCT_FOREVER */
    _Atomic int64_t ended_ns;                 /* of the latest that has returned */
    struct stop_hook each[TCT_MAX_TASKS + 1]; /* a swap needs one more for a moment */
};

void stop_hooks_init(struct stop_hooks *hooks, struct tct_runtime *runtime);

/* These two need the manager's lock. The second runs one hook by itself, unless a stop has claimed it, and returns
 * when that has returned. */
struct stop_hook *stop_hooks_add(struct stop_hooks *hooks, int64_t serial, const struct tct_binding *binding);
void stop_hooks_run_one(struct stop_hooks *hooks, struct stop_hook *hook, int64_t serial);

/* The serial of the hook that is next, or 0 if none is owed. */
int64_t stop_hooks_next(const struct stop_hooks *hooks);

/* Whether a hook is running that the next has to wait for. */
bool stop_hooks_are_busy(const struct stop_hooks *hooks, int64_t now_ns);

/* Whether that, or one that an edit began, has yet to have its `stop_timeout`. The process must not end under it. */
bool stop_hooks_deserve_time(const struct stop_hooks *hooks, int64_t now_ns);

/* Whether any is running, however long it has taken. */
bool stop_hooks_are_running(const struct stop_hooks *hooks);

/* Runs the next hook, unless they are busy. The cycle must have left its ticks for good. */
void stop_hooks_run_next(struct stop_hooks *hooks);

/* The same in two steps, which different threads may take. */
struct stop_turn {
    struct stop_hooks *hooks;
    struct stop_hook *hook;
    int64_t began_ns;
};

bool stop_hooks_try_take(struct stop_hooks *hooks, struct stop_turn *turn);
void stop_hooks_run(const struct stop_turn *taken);

/* For a thread that is in one of the hooks and will never return from it. */
void stop_hooks_give_way(struct stop_hooks *hooks);

static inline void *hooks_context_of(const struct tct_binding *binding)
{
    return binding->hooks_context ? binding->hooks_context : binding->context;
}

#endif
