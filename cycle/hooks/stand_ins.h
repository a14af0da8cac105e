/* Threads that run stop hooks in place of a cycle's own, when that has crashed or is caught in an earlier hook. Each
 * hook that does not return catches one, so that the thread which is carrying the stop out stays free. */
#ifndef CYCLE_HOOKS_STAND_INS_H
#define CYCLE_HOOKS_STAND_INS_H

#include "cycle/hooks/stop_hooks.h"

enum {
    MOST_STAND_INS = 8
};

struct stand_in {
    atomic_bool is_taken; /* by whoever is giving it a hook, and until that has returned */
    _Atomic uint32_t order;
    struct stop_turn turn; /* published by `order` */
    struct side_thread thread;
};

struct stand_ins {
    struct stand_in each[MOST_STAND_INS];
};

/* Starts the first ahead of need, since a crash can leave malloc locked. Returns 0 or an errno. */
int stand_ins_prepare(struct stand_ins *stand_ins, struct tct_runtime *runtime);

/* Has the next hook begun, unless the hooks are busy. With no thread to be had, this one runs it. From any thread. */
void stand_ins_run_next(struct stand_ins *stand_ins, struct stop_hooks *hooks);

/* Once no hook is running. */
void stand_ins_end(struct stand_ins *stand_ins);

#endif
