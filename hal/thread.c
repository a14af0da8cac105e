/* Threads and their settings. */
#include "hal/thread.h"

#include "hal/clock.h"
#include "hal/privilege.h"

#include <errno.h>
#include <sys/prctl.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <pmmintrin.h>
#endif

HAL_THREAD_LOCAL const struct hal_thread_state *hal_heritage;

cpu_set_t hal_program_cpus(void)
{
    if (hal_heritage)
        return hal_heritage->cpus;
    cpu_set_t cpus = {0};
    sched_getaffinity(getpid(), sizeof cpus, &cpus);
    return cpus;
}

HAL_THREAD_LOCAL bool hal_starts_unprivileged;

static void *enter(void *argument)
{
    struct hal_thread *thread = argument;
    /* If the CPUs have gone offline meanwhile, the thread still has to run somewhere. */
    sched_setaffinity(0, sizeof thread->cpus, &thread->cpus);
    prctl(PR_SET_NAME, thread->name);
    fesetenv(FE_DFL_ENV);
    if (thread->is_punctual)
        hal_minimize_timer_slack();
    if (thread->is_unprivileged)
        hal_drop_capabilities(false);
    hal_heritage = thread->heritage;
    hal_signal_stack_keep();
    thread->run(thread->argument);
    return NULL;
}

/* The program's signals are for its own threads. Faults stay open, so that its crash handlers still run. */
static sigset_t all_but_faults(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    return blocked;
}

static int describe(pthread_attr_t *attributes, struct hal_region stack)
{
    const sigset_t blocked = all_but_faults();
    pthread_attr_setinheritsched(attributes, PTHREAD_EXPLICIT_SCHED);
    pthread_attr_setschedpolicy(attributes, SCHED_OTHER);
    pthread_attr_setschedparam(attributes, &(struct sched_param){0});
    int failure = pthread_attr_setstack(attributes, stack.base, stack.size);
    return failure ? failure : pthread_attr_setsigmask_np(attributes, &blocked);
}

int hal_thread_start(struct hal_thread *thread)
{
    int failure = hal_stack_map(&thread->stack, thread->stack_bytes + hal_tls_size());
    if (failure)
        return failure;
    thread->is_unprivileged = hal_starts_unprivileged;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    failure = describe(&attributes, thread->stack);
    if (!failure)
        failure = pthread_create(&thread->id, &attributes, enter, thread);
    pthread_attr_destroy(&attributes);
    if (failure) {
        hal_stack_unmap(thread->stack);
        thread->stack = (struct hal_region){0};
    }
    return failure;
}

void hal_thread_join(struct hal_thread *thread)
{
    pthread_join(thread->id, NULL);
    hal_stack_unmap(thread->stack);
    thread->stack = (struct hal_region){0};
}

/* Always with SCHED_RESET_ON_FORK: once a thread has that, an unprivileged call that leaves it out is refused. */
int hal_set_fifo(pid_t tid, int priority)
{
    const int policy = (priority > 0 ? SCHED_FIFO : SCHED_OTHER) | SCHED_RESET_ON_FORK;
    if (sched_setscheduler(tid, policy, &(struct sched_param){.sched_priority = priority}) != 0)
        return errno;
    return hal_fifo_priority(tid) == priority ? 0 : EPERM;
}

int hal_fifo_priority(pid_t tid)
{
    struct sched_param parameters;
    bool fifo = (sched_getscheduler(tid) & ~SCHED_RESET_ON_FORK) == SCHED_FIFO;
    return fifo && sched_getparam(tid, &parameters) == 0 ? parameters.sched_priority : 0;
}

void hal_move(pid_t tid, const cpu_set_t *cpus)
{
    sched_setaffinity(tid, sizeof *cpus, cpus);
}

int hal_pin(pid_t tid, int cpu)
{
    const cpu_set_t wanted = cpus_only(cpu);
    cpu_set_t granted;
    if (sched_setaffinity(tid, sizeof wanted, &wanted) != 0 || sched_getaffinity(tid, sizeof granted, &granted) != 0)
        return errno;
    return CPU_EQUAL(&wanted, &granted) ? 0 : EINVAL;
}

int hal_pinned_cpu(pid_t tid)
{
    cpu_set_t cpus;
    return sched_getaffinity(tid, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) == 1 ? cpus_next(&cpus, 0) : -1;
}

void hal_minimize_timer_slack(void)
{
    prctl(PR_SET_TIMERSLACK, 1UL);
}

int hal_flush_denormals(void)
{
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    return 0;
#elif defined(__aarch64__)
    const uint64_t flush_to_zero = UINT64_C(1) << 24;
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(control | flush_to_zero));
    return 0;
#else
    return ENOTSUP;
#endif
}

int64_t hal_thread_cpu_ns(pid_t tid)
{
    /* The kernel's encoding of a thread's CPU clock. pthread_getcpuclockid gives the same, but not from a thread id. */
    const clockid_t clock = (clockid_t)(~(unsigned)tid << 3 | 6);
    struct timespec used = {0};
    clock_gettime(clock, &used);
    return used.tv_sec * HAL_NS_PER_S + used.tv_nsec;
}

bool hal_is_real_time(void)
{
    const int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
    return policy != SCHED_OTHER && policy != SCHED_BATCH && policy != SCHED_IDLE;
}

int hal_thread_save(struct hal_thread_state *state)
{
    state->timer_slack_ns = prctl(PR_GET_TIMERSLACK);
    fegetmode(&state->float_mode);
    pthread_sigmask(SIG_SETMASK, NULL, &state->blocked);
    state->policy = sched_getscheduler(0);
    bool known = state->policy >= 0 && sched_getparam(0, &state->parameters) == 0 &&
                 sched_getaffinity(0, sizeof state->cpus, &state->cpus) == 0;
    return known ? 0 : errno;
}

int hal_thread_adopt(const struct hal_thread_state *state)
{
    fesetmode(&state->float_mode);
    pthread_sigmask(SIG_SETMASK, &state->blocked, NULL);
    prctl(PR_SET_TIMERSLACK, (unsigned long)state->timer_slack_ns);
    return sched_setaffinity(0, sizeof state->cpus, &state->cpus) != 0 ? errno : 0;
}

/* The policy comes first, since the kernel ignores the slack of a real-time thread. Without privilege, a thread keeps
 * SCHED_RESET_ON_FORK for good. */
int hal_thread_restore(const struct hal_thread_state *state)
{
    const bool is_back = sched_setscheduler(0, state->policy, &state->parameters) == 0 ||
                         sched_setscheduler(0, state->policy | SCHED_RESET_ON_FORK, &state->parameters) == 0;
    const int failure = is_back ? 0 : errno;
    struct hal_thread_state rest = *state;
    pthread_sigmask(SIG_SETMASK, NULL, &rest.blocked); /* which the lender may have changed meanwhile */
    const int later_failure = hal_thread_adopt(&rest);
    return failure ? failure : later_failure;
}
