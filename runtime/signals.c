/* Signals: those that ask for a stop, and those of a crash.
 *
 * A crash is a fault followed by a stop, which other threads carry out while the crashed one waits in its handler. That
 * thread runs none of the program's code meanwhile, so it can always end the process in time. */
#include "runtime/signals.h"

#include "base/error.h"
#include "base/rcu.h"
#include "base/text.h"
#include "runtime/ending.h"
#include "runtime/process.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <tactus/runtime.h>
#include <unistd.h>

/* `timeout` signals both its child and their group, and a terminal that closes sends two hang-ups. */
static const int64_t SAME_REQUEST_NS = 20 * TCT_MS;

/* After this long, another signal ends a program that has stopped its runtimes and still has not exited. */
static const int64_t INSISTING_NS = TCT_S;

/* The fault tasks get two periods of the slowest cycle within these bounds, or the wind-down if that is longer. */
static const int64_t LEAST_CRASH_NS = 100 * TCT_MS;
static const int64_t MOST_CRASH_NS = TCT_S;

/* Short, since a restart waits for it. */
static const int64_t FILES_AT_CRASH_NS = 2 * TCT_S;

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

/* The others that would end the process, without and with a core. These are taken only if the program has no use for
 * them. */
static const int stray_stop_signals[] = {SIGPIPE, SIGUSR1, SIGUSR2, SIGALRM, SIGPWR};
static const int stray_crash_signals[] = {SIGQUIT, SIGTRAP, SIGSYS, SIGXCPU, SIGXFSZ};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the next two */
static int users;
static struct sigaction earlier[NSIG];

static _Atomic int64_t first_signal_ns, latest_signal_ns; /* or 0 */
static _Atomic pid_t crashed_tid;

/* Returns whether the program had a handler. */
static bool call_earlier(int number, siginfo_t *info, void *context)
{
    const struct sigaction *action = &earlier[number];
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN)
        return false;
    if (action->sa_flags & SA_SIGINFO)
        action->sa_sigaction(number, info, context);
    else
        action->sa_handler(number);
    return true;
}

/* The signal is blocked in its handler, and so is delivered when that returns, with the registers as they were. */
static void die_of(int number)
{
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(number);
}

/* The same signal, marked as Tactus's own. It only interrupts the system call that the thread is waiting in. */
static void interrupt_thread(pid_t tid, int number)
{
    siginfo_t info = {.si_signo = number, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = earlier;
    syscall(SYS_rt_tgsigqueueinfo, getpid(), tid, number, &info);
}

static bool is_interruption(const siginfo_t *info)
{
    return info->si_code == SI_QUEUE && info->si_value.sival_ptr == earlier;
}

struct stop_signal {
    int number;
    bool may_cut_short;
    bool all_have_stopped;
};

static void request_stop(struct manager *manager, void *context)
{
    struct stop_signal *signal = context;
    if (!atomic_load(&manager->handles_signals))
        return;
    const bool was_signalled = atomic_exchange(&manager->must_not_start, true);
    const bool is_over = !manager_is_running(manager) || manager_now(manager) >= run_end_ns(&manager->run);
    signal->all_have_stopped &= was_signalled && is_over && ending_hooks_are_settled(manager);
    run_request_stop(&manager->run, signal->may_cut_short);
    const pid_t starting = atomic_load(&manager->start_hook_tid);
    if (starting != 0 && starting != gettid())
        interrupt_thread(starting, signal->number);
}

static void on_stop_signal(int number, siginfo_t *info, void *context)
{
    if (is_interruption(info))
        return;
    const int interrupted_errno = errno;
    const int64_t now_ns = hal_now();
    atomic_compare_exchange_strong(&first_signal_ns, &(int64_t){0}, now_ns);
    const bool is_new = now_ns - atomic_exchange(&latest_signal_ns, now_ns) >= SAME_REQUEST_NS;
    struct stop_signal signal = {number, is_new && number != SIGHUP, true};
    process_visit(request_stop, &signal);
    if (!call_earlier(number, info, context) && signal.all_have_stopped &&
        now_ns - atomic_load(&first_signal_ns) >= INSISTING_NS)
        die_of(number);
    errno = interrupted_errno;
}

static void on_stray_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    const int interrupted_errno = errno;
    const int64_t now_ns = hal_now();
    if (atomic_compare_exchange_strong(&first_signal_ns, &(int64_t){0}, now_ns)) /* later ones must not mask a Ctrl-C */
        atomic_store(&latest_signal_ns, now_ns);
    if (!is_interruption(info))
        process_visit(request_stop, &(struct stop_signal){.number = number});
    errno = interrupted_errno;
}

bool signals_have_just_asked(const struct manager *manager)
{
    return atomic_load(&manager->must_not_start) && hal_now() - atomic_load(&latest_signal_ns) < SAME_REQUEST_NS;
}

/* The task in whose start or stop hook the calling thread is, or NULL. */
static const struct task *task_in_hook(struct manager *manager)
{
    struct stop_hooks *hooks = thread_context.in_stop_hook;
    if (hooks && hooks->runtime == &manager->runtime)
        return cycle_stopping_task(CONTAINER_OF(hooks, struct tct_cycle, hooks));
    return atomic_load(&manager->start_hook_tid) == gettid() ? manager->starting : NULL;
}

static void record_crash(struct manager *manager, void *signal)
{
    if (atomic_exchange(&manager->runtime.has_crashed, true))
        return;
    const int number = *(int *)signal;
    struct crash_record *crash = &manager->runtime.telemetry.run->crash;
    const struct task *hooked = task_in_hook(manager);
    const struct tct_cycle *cycle = hooked ? hooked->cycle : cycle_ticking(&manager->runtime);
    prctl(PR_GET_NAME, crash->thread);
    if (cycle) {
        text_copy(crash->cycle, sizeof crash->cycle, cycle->config.name);
        text_copy(crash->task, sizeof crash->task,
                  hooked ? task_name(hooked) : cycle_task_name(cycle, cycle_doing(cycle)));
    }
    atomic_store(&crash->signal, (uint32_t)number);

    struct fault_cause cause = {TCT_FAULT_CRASH, number, .note = "in thread "};
    text_copy(cause.cycle, sizeof cause.cycle, crash->cycle);
    text_copy(cause.task, sizeof cause.task, crash->task);
    text_copy(strchr(cause.note, '\0'), sizeof crash->thread, crash->thread);
    runtime_latch_fault(&manager->runtime, &cause);
}

static int64_t time_for_fault_tasks(const struct manager *manager)
{
    int64_t time_ns = LEAST_CRASH_NS;
    size_t at = 0;
    rcu_enter();
    for (const struct tct_cycle *cycle; (cycle = slots_next(&manager->run.cycles, &at));)
        if (cycle_has_safe_tasks(cycle))
            time_ns = max_i64(time_ns, 2 * cycle->period_ns);
    rcu_leave();
    return max_i64(min_i64(time_ns, MOST_CRASH_NS), manager->table.wind_down_ns);
}

/* Every runtime of the process dies with it, whichever of them asked for the signals. */
static void begin_crash(struct manager *manager, void *context)
{
    (void)context;
    if (thread_context.in_stop_hook) /* that has left its drives live */
        supervisor_resume_duty(&manager->supervisor);
    if (manager_is_running(manager) && manager_now(manager) < run_end_ns(&manager->run))
        atomic_store(&manager->run.wind_down_ns, time_for_fault_tasks(manager));
    ending_begin(manager);
}

void signals_yield_to_crash(void)
{
    for (pid_t tid; (tid = atomic_load(&crashed_tid)) != 0 && tid != gettid();)
        pause();
}

static void on_crash(int number, siginfo_t *info, void *context)
{
    pid_t first = 0;
    atomic_compare_exchange_strong(&crashed_tid, &first, gettid());
    if (first != gettid()) { /* or it is the program's own handler that has crashed now */
        process_visit(record_crash, &number);
        process_visit_threaded(begin_crash, NULL);
        signals_yield_to_crash();
        process_visit_threaded(ending_await, NULL);
        ending_finish_files(FILES_AT_CRASH_NS);
        call_earlier(number, info, context);
    }
    die_of(number);
}

/* Without SA_RESTART, so that a program that is waiting in a system call gets to see the stop. */
static void install(const int *numbers, size_t count, void (*handler)(int, siginfo_t *, void *), bool only_if_unused)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaddset(&action.sa_mask, stop_signals[i]);
    for (size_t i = 0; i < count; i++) {
        sigaction(numbers[i], NULL, &earlier[numbers[i]]);
        const bool is_nohup = numbers[i] == SIGHUP && earlier[SIGHUP].sa_handler == SIG_IGN;
        if (only_if_unused ? earlier[numbers[i]].sa_handler == SIG_DFL : !is_nohup)
            sigaction(numbers[i], &action, NULL);
    }
}

/* One that the program has set since stays. */
static void uninstall(void)
{
    atomic_store(&hal_threads_want_signal_stacks, false);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction present;
        if (sigaction(number, NULL, &present) == 0 &&
            (present.sa_sigaction == on_stop_signal || present.sa_sigaction == on_stray_signal ||
             present.sa_sigaction == on_crash))
            sigaction(number, &earlier[number], NULL);
    }
}

static void forget_request(struct manager *manager)
{
    if (!manager_try_lock(manager))
        return;
    if (!manager_is_running(manager)) {
        atomic_store(&manager->run.requests, 0);
        run_reset(&manager->run);
    }
    manager_unlock(manager);
}

enum tct_status tct_handle_signals(struct tct_runtime *runtime, struct tct_error *error)
{
    enum tct_status status = runtime_may_block(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    int failure = hal_signal_stack_keep();
    if (failure)
        return FAIL_OS(error, failure, "cannot make a stack for signal handlers");

    struct manager *manager = manager_of(runtime);
    status = runtime_take_turn(runtime, error);
    if (status != TCT_OK)
        return status;
    failure = stand_ins_prepare(&manager->stand_ins, runtime);
    runtime_end_turn(runtime);
    if (failure)
        return FAIL_OS(error, failure, "cannot start a thread for stop hooks");

    pthread_mutex_lock(&lock);
    atomic_store(&first_signal_ns, 0);
    if (atomic_exchange(&manager->handles_signals, true)) {
        if (atomic_exchange(&manager->must_not_start, false))
            forget_request(manager);
    } else if (users++ == 0) {
        install(stop_signals, COUNT_OF(stop_signals), on_stop_signal, false);
        install(crash_signals, COUNT_OF(crash_signals), on_crash, false);
        install(stray_stop_signals, COUNT_OF(stray_stop_signals), on_stray_signal, true);
        install(stray_crash_signals, COUNT_OF(stray_crash_signals), on_crash, true);
        atomic_store(&hal_threads_want_signal_stacks, true);
    }
    pthread_mutex_unlock(&lock);
    return TCT_OK;
}

void signals_release(struct manager *manager)
{
    signals_yield_to_crash();
    pthread_mutex_lock(&lock);
    if (atomic_exchange(&manager->handles_signals, false) && --users == 0)
        uninstall();
    pthread_mutex_unlock(&lock);
}

void signals_forget(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (users > 0)
        uninstall();
    users = 0;
    atomic_store(&crashed_tid, 0);
}
