/* What a periodic task is, and what it is told each time it runs. */
#ifndef TACTUS_TICK_H
#define TACTUS_TICK_H

#include <tactus/base.h>

TCT_BEGIN_DECLS

/* A task with `every: n` sees the cycle from its own side: `period_ns` is n periods, and `dt_ns` and `skipped`
 * reach back to its own previous run. */
struct tct_tick {
    uint64_t slot;       /* periods since the epoch */
    uint64_t skipped;    /* slots lost since the previous tick */
    int64_t release_ns;  /* when the tick was due */
    int64_t start_ns;    /* when it began; never before release_ns */
    int64_t deadline_ns; /* when it should have ended */
    int64_t period_ns;   /* rounded down where a rate does not give whole nanoseconds */
    int64_t dt_ns;       /* this release minus the previous one; one period the first time */
    bool faulted;        /* the runtime is in the safe state */
    bool timed_out;      /* the cycle's trigger is silent or, in a fault or wind-down, quiet: the timer released this */
    bool is_first;       /* this task's first run since a start, a swap or a re-arm */
    bool stopping;       /* in the wind-down, or with `faulted` while a stop is held up */
    bool backlog;        /* the trigger's input has been waiting, so what this tick reads may be old */
};

typedef int tct_tick_fn(const struct tct_tick *tick, void *context); /* 0, or the task's own error code */

/* The hooks run outside their cycle's ticks: `start` before the task's first tick of a run, `stop` after its last.
 * Each task that was started is stopped once, in reverse order, also when a later `start` fails or throws.
 *
 * They run on the thread that starts or stops the task. For a stop that was requested or timed, and for one that is
 * held up, a stop hook runs on its cycle's thread instead, with that thread's stack and at first its priority. When the
 * stop is held up it may overlap other cycles' ticks and hooks, the fault handler, and a start hook that is in
 * progress. From a hook, calls that start, stop or change the runtime return TCT_BUSY. */
struct tct_binding {
    tct_tick_fn *run;
    void *context;
    int (*start)(void *context); /* optional; nonzero fails the start */
    void (*stop)(void *context); /* optional */
    bool stand_in;               /* reports label the task as not being the real one */
    void *hooks_context;         /* optional; the hooks get it in place of `context` */
};

TCT_END_DECLS

#endif
