/* What the calling thread is doing, and so what it may call. */
#ifndef BASE_CONTEXT_H
#define BASE_CONTEXT_H

#include "hal/thread.h"

#include <tactus/status.h>
#include <tactus/tick.h>

/* What it is to a pool. */
struct pool_context {
    struct thread_slot *slot;
    struct pool *running_for; /* these two are NULL outside a task */
    struct node *running;
};

struct context {
    const struct tct_runtime *ticking; /* whose tick this thread is in, or NULL */
    const struct tct_tick *tick;       /* that tick, while there is one */
    struct box_lane *lane;             /* in the black box, which that tick has to itself; or NULL */
    struct journal *journal;           /* see journal.h */
    struct command_refusal *refusal;   /* where the command that is running may say why it refuses; or NULL */

    /* Whose pool, worker, other executor, stage or supervisor this thread is working for, or NULL. That runtime's stop
     * waits for the thread, so the thread must not wait for its stop. */
    const struct tct_runtime *serving;

    const struct tct_runtime *controlling; /* whose control lock it holds, or whose hooks it is there to run */
    struct stop_hooks *in_stop_hook;       /* one of which it is running, or NULL */
    const struct side_thread *thread;      /* if a runtime started it */
    struct pool_context pool;
};

/* The simulated kernel swaps this for each of its threads. */
extern HAL_THREAD_LOCAL struct context thread_context;

/* Returns its address. A simulated thread can resume on another pthread, and a compiler may keep the address of
 * thread-local data across a call. So a function that waits in the kernel uses this. */
void *context_address(void);

/* The first line of every `blocking` function: TCT_OK, or TCT_WOULD_BLOCK inside a tick. */
enum tct_status context_may_block(const char *function, struct tct_error *error);

#endif
