/* Stacks that take turns on one thread. */
#ifndef HAL_SIM_FIBER_H
#define HAL_SIM_FIBER_H

#include "hal/stack.h"

#include <setjmp.h>
#include <signal.h>

/* All zeros stands for the stack of whichever thread switches away from it. */
struct fiber {
    sigjmp_buf resume;
    void (*run)(void *argument); /* until it has been entered */
    void *argument;
    struct hal_region stack;
    struct hal_region bounds; /* the part of it that is used */

    /* For the sanitizers. */
    struct fiber *came_from;
    void *identity;
    sigset_t blocked_before;
};

/* `run` is called at the first switch to the fiber, and must end by switching away for good. Returns 0 or an errno. */
int fiber_create(struct fiber *fiber, size_t stack_bytes, void (*run)(void *argument), void *argument);
void fiber_destroy(struct fiber *fiber);

/* Returns when another fiber switches back to `from`, which may be on another thread. */
void fiber_switch(struct fiber *from, struct fiber *to);

#endif
