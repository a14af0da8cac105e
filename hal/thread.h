/* Threads and their settings. Functions give 0 or an errno. */
#ifndef HAL_THREAD_H
#define HAL_THREAD_H

#include "hal/cpus.h"
#include "hal/stack.h"

#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/types.h>

/* Initial-exec, so that not even a thread's first access allocates when the library was loaded by dlopen. */
#define HAL_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* A thread's settings: what a borrowed thread gets back, and what its offspring would inherit. */
struct hal_thread_state {
    int policy;
    struct sched_param parameters;
    cpu_set_t cpus;
    sigset_t blocked;
    int timer_slack_ns;
    femode_t float_mode;
};

/* Whether the calling thread has a real-time policy. */
bool hal_is_real_time(void);

int hal_thread_save(struct hal_thread_state *state);
int hal_thread_adopt(const struct hal_thread_state *state); /* all but the policy */
int hal_thread_restore(const struct hal_thread_state *state);

/* The settings for threads and processes that the calling thread starts, or NULL to pass on its own: see spawn.c. */
extern HAL_THREAD_LOCAL const struct hal_thread_state *hal_heritage;

/* While this is set, the threads that hal_thread_start starts from the calling one begin with hal_drop_capabilities. */
extern HAL_THREAD_LOCAL bool hal_starts_unprivileged;

/* The CPUs of the program's main thread, for a helper thread whose starter may be pinned to a loop's. */
cpu_set_t hal_program_cpus(void);

struct hal_thread {
    void (*run)(void *argument);
    void *argument;
    char name[16];
    size_t stack_bytes;
    cpu_set_t cpus;
    const struct hal_thread_state *heritage; /* outlives the thread */
    bool is_punctual;                        /* as after hal_minimize_timer_slack */

    pthread_t id;
    bool is_unprivileged;
    struct hal_region stack;
};

/* Starts a SCHED_OTHER thread that inherits none of the caller's policy, CPUs, signal mask or floating-point mode. The
 * caller fills in the fields above `id`, and `thread` must stay in place until it is joined. */
int hal_thread_start(struct hal_thread *thread);
void hal_thread_join(struct hal_thread *thread);

/* Each of these reads the setting back, and fails unless the kernel has exactly what was asked. `tid` 0 is the caller,
 * and priority 0 is SCHED_OTHER. What a real-time thread starts does not inherit its priority. */
int hal_set_fifo(pid_t tid, int priority);
int hal_pin(pid_t tid, int cpu);

/* The one CPU that the thread may run on, or -1. */
int hal_pinned_cpu(pid_t tid);

/* Moves a thread to these CPUs, as far as the host allows. */
void hal_move(pid_t tid, const cpu_set_t *cpus);

/* The thread's SCHED_FIFO priority, or 0 under another policy. */
int hal_fifo_priority(pid_t tid);

/* Timers of an ordinary thread may otherwise fire 50 us late by design. */
void hal_minimize_timer_slack(void);

/* Makes the calling thread treat subnormal floats as zero. */
int hal_flush_denormals(void);

/* The CPU time that a thread of this process has used, or 0 if it has ended. */
int64_t hal_thread_cpu_ns(pid_t tid);

#endif
