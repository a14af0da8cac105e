/* A simulated kernel. Its threads are fibers, which run while the stepping thread waits in one of the kernel's calls.
 * The stepping thread is any thread that is none of those fibers, and only one may be in the kernel at a time; `now`
 * and `wake` are for any thread.
 *
 * Code takes no time. A thread takes time with sim_spend, and threads that are pinned to one CPU then share it by
 * fixed priority, as under SCHED_FIFO. A thread that is not pinned has a CPU to itself. The same calls always give the
 * same schedule. Ordinary threads that keep making work for each other would stop the clock, so after some thousands
 * of turns at one instant each rests for a millisecond. */
#ifndef HAL_SIM_SIM_H
#define HAL_SIM_SIM_H

#include "hal/kernel.h"

/* 73 years, which keeps every sum of times far from overflowing. The clock never passes it. */
#define SIM_HORIZON_NS (INT64_C(1) << 61)

enum {
    SIM_LOCALS_BYTES = 96
};

struct sim_setup {
    /* Returns the calling thread's SIM_LOCALS_BYTES of thread-local data. Each fiber has its own, at first zeroed. */
    void *(*locals)(void);

    /* Called before each choice of a thread, to wake those whose work comes without a wake. */
    void (*look_for_work)(void *context);
    void *context;
};

/* Returns NULL when out of memory. Its threads must have been joined before it is destroyed. */
struct kernel *sim_create(struct sim_setup setup);
void sim_destroy(struct kernel *kernel);

/* Uses the calling thread's CPU for this long, not counting time for which it is preempted. */
void sim_spend(struct kernel *kernel, int64_t duration_ns);

/* Uses the CPU while *word is `expected`, for at most this long. */
void sim_spin(struct kernel *kernel, const _Atomic uint32_t *word, uint32_t expected, int64_t duration_ns);

enum sim_loss {
    SIM_BLOCKED,
    SIM_PREEMPTED, /* by a thread that the simulation does not know */
    SIM_PAGE_FAULT,
};

/* Takes this long without using CPU time, and counts the reason in the thread's usage. */
void sim_lose(struct kernel *kernel, enum sim_loss loss, int64_t duration_ns);

/* Sets the clock forward. Each thread whose sleep would have ended on the way wakes once, late. */
void sim_skip_to(struct kernel *kernel, int64_t time_ns);

/* From now on, waits for a release end this much late. */
void sim_set_wake_latency(struct kernel *kernel, int64_t latency_ns);

#endif
