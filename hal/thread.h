/* Threads and their settings. Functions give 0 or an errno. */
#ifndef HAL_THREAD_H
#define HAL_THREAD_H

#include "hal/cpus.h"
#include "hal/memory.h"

#include <fenv.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/types.h>

/* Initial-exec, so that not even a thread's first access allocates when the library was loaded by dlopen. */
#define HAL_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

struct hal_thread {
    pthread_t id;
    void (*run)(void *argument);
    void *argument;
    char name[16];
    cpu_set_t cpus;
};

/* Starts a SCHED_OTHER thread that inherits none of the caller's policy, CPUs, signal mask or floating-point mode.
 * `thread` must stay in place until it is joined. */
int hal_thread_start(struct hal_thread *thread, const char *name, struct hal_region stack, const cpu_set_t *cpus,
                     void (*run)(void *argument), void *argument);
void hal_thread_join(struct hal_thread *thread);

/* Each of these reads the setting back, and fails unless the kernel has exactly what was asked. `tid` 0 is the caller,
 * and priority 0 is SCHED_OTHER. */
int hal_set_fifo(pid_t tid, int priority);
int hal_pin(pid_t tid, int cpu);

/* Moves a thread to these CPUs, and makes it an ordinary one there, as far as the host allows. */
void hal_move(pid_t tid, const cpu_set_t *cpus);
void hal_demote(pid_t tid, const cpu_set_t *cpus);

/* The thread's SCHED_FIFO priority, or 0 under another policy. */
int hal_fifo_priority(pid_t tid);

/* Timers of an ordinary thread may otherwise fire 50 us late by design. */
void hal_minimize_timer_slack(void);

/* Makes the calling thread treat subnormal floats as zero. */
int hal_flush_denormals(void);

/* What a borrowed thread gets back. */
struct hal_thread_state {
    int policy;
    struct sched_param parameters;
    cpu_set_t cpus;
    int timer_slack_ns;
    femode_t float_mode;
};

int hal_thread_save(struct hal_thread_state *state);
int hal_thread_restore(const struct hal_thread_state *state);

#endif
