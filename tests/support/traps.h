/* Catches a thread allocating, locking or entering the kernel. The first two with the guard's traps;
 * the last with a seccomp filter that shows each system call to another thread and then lets it through. */
#ifndef TESTS_SUPPORT_TRAPS_H
#define TESTS_SUPPORT_TRAPS_H

struct caught {
    int allocations;
    int locks;
    int sleeps; /* absolute futex waits on the monotonic clock */
    int polls;
    int usage_readings;
    int wakes;
    int other_calls;
    int last_other_call;
};

const char *need_traps(void);

/* In this order, for one thread a process. The first is called before that thread is watched. */
void traps_start_monitor(void);
void traps_watch_this_thread(void);
void traps_arm(void);
struct caught traps_disarm(void);

/* Fails the test if anything was caught but that many wakes. */
void traps_judge(struct caught caught, int wakes_allowed, const char *what);

#endif
