/* The end of a process that has runtimes open. */
#include "runtime/ending.h"

#include "base/rcu.h"
#include "record/black_box.h"
#include "runtime/caller.h"
#include "runtime/process.h"
#include "runtime/signals.h"

#include <stdlib.h>
#include <unistd.h>

static const int64_t FILES_AT_EXIT_NS = 10 * TCT_S;

static _Atomic pid_t exiting_tid;           /* or 0 */
static _Atomic int64_t exit_waits_until_ns; /* for the disk, however many of the exit handlers run; or 0 */

static void orphan(struct tct_cycle *cycle, bool runs_its_ticks)
{
    cycle_halt(cycle);
    if (thread_context.thread == &cycle->thread)
        atomic_store(&cycle->lost_thread, true);
    if (!runs_its_ticks || atomic_load(&cycle->presence) == PRESENCE_OUTSIDE)
        return;
    atomic_store(&cycle->left_ns, kernel_now(cycle->runtime->kernel));
    atomic_store(&cycle->presence, PRESENCE_OUTSIDE);
    cycle_wake(cycle);
}

/* A signal can also find a loop asleep. */
static void orphan_own_cycles(struct manager *manager)
{
    size_t at = 0;
    rcu_enter();
    for (struct tct_cycle *cycle; (cycle = slots_next(&manager->run.cycles, &at));)
        if (cycle == caller_attached())
            orphan(cycle, true);
        else if (thread_context.thread == &cycle->thread)
            orphan(cycle, cycle->config.thread == TCT_THREAD_OWN);
    rcu_leave();
}

void ending_begin(struct manager *manager)
{
    struct tct_runtime *runtime = &manager->runtime;
    struct stop_hooks *hooks = thread_context.in_stop_hook;
    orphan_own_cycles(manager);
    if (hooks && hooks->runtime == runtime)
        stop_hooks_give_way(hooks);
    if (thread_context.thread == &manager->supervisor.thread)
        atomic_store(&manager->supervisor.is_lost, true);
    if (thread_context.thread == &manager->stop_thread ||
        atomic_load(&manager->holder) == runtime->kernel->tid(runtime->kernel))
        atomic_store(&manager->run.lost_stopper, true);
    atomic_store(&manager->must_not_start, true);
    run_ask_to_stop(&manager->run);
    run_wake_loops(&manager->run);
}

bool ending_hooks_are_settled(struct manager *manager)
{
    const int64_t now_ns = manager_now(manager);
    bool are_settled = true;
    size_t at = 0;
    rcu_enter();
    for (struct tct_cycle *cycle; are_settled && (cycle = slots_next(&manager->run.cycles, &at));)
        /* In this order, since a hook is marked as running before it ceases to be owed. */
        are_settled = (stop_hooks_next(&cycle->hooks) == 0 || atomic_load(&cycle->is_given_up)) &&
                      !stop_hooks_deserve_time(&cycle->hooks, now_ns);
    rcu_leave();
    return are_settled;
}

static bool has_ended(struct manager *manager)
{
    const int64_t now_ns = manager_now(manager);
    const bool is_active = manager_is_running(manager) || atomic_load(&manager->is_starting);
    const int64_t progress_ns = max_i64(run_end_ns(&manager->run), atomic_load(&manager->run.progress_ns));
    if (!is_active || now_ns >= time_after(progress_ns, 2 * manager->runtime.stop_timeout_ns + TCT_S))
        return true;
    const bool are_done = atomic_load(&manager->has_run_hooks) ||
                          (now_ns >= run_end_ns(&manager->run) && ending_hooks_are_settled(manager));
    return are_done && (supervisor_is_up_to_date(&manager->supervisor) || atomic_load(&manager->supervisor.is_lost));
}

void ending_await(struct manager *manager, void *unused)
{
    (void)unused;
    while (!has_ended(manager))
        hal_sleep(TCT_MS);
    irqs_give_back(manager, NULL); /* the stop does too, unless it is stuck or has not got that far */
    telemetry_try_refresh_copy(&manager->runtime.telemetry);
}

static void finish_files(struct manager *manager, void *until_ns)
{
    black_box_end_with_process(manager->black_box, *(int64_t *)until_ns);
}

void ending_finish_files(int64_t timeout_ns)
{
    process_visit(finish_files, &(int64_t){hal_now() + timeout_ns});
}

static void begin_exit(struct manager *manager, void *unused)
{
    (void)unused;
    caller_detach_from(&manager->runtime);
    ending_begin(manager);
}

void ending_yield_to_exit(void)
{
    for (pid_t tid; (tid = atomic_load(&exiting_tid)) != 0 && tid != gettid() && gettid() == getpid();)
        pause();
}

static void stop_at_exit(void)
{
    atomic_store(&exiting_tid, gettid());
    process_visit_threaded(begin_exit, NULL);
    process_visit_threaded(ending_await, NULL);
    atomic_compare_exchange_strong(&exit_waits_until_ns, &(int64_t){0}, hal_now() + FILES_AT_EXIT_NS);
    ending_finish_files(atomic_load(&exit_waits_until_ns) - hal_now());
    signals_yield_to_crash();
}

static void watch_for_exit(void)
{
    atexit(stop_at_exit);
    at_quick_exit(stop_at_exit);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming) */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *address_in_library);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming) */

static void stop_at_exit_of_main(void *unused)
{
    (void)unused;
    stop_at_exit();
}

/* The main thread's thread-local destructors run only in an exit, and then before every exit handler and static
 * destructor, however late those were added. */
static void watch_for_exit_of_main(void)
{
    __cxa_thread_atexit_impl(stop_at_exit_of_main, NULL, (void *)&exiting_tid);
}

void ending_note_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (gettid() == getpid())
        pthread_once(&once, watch_for_exit_of_main);
}

void ending_note_start(bool has_run_hooks)
{
    static pthread_once_t once[2] = {PTHREAD_ONCE_INIT, PTHREAD_ONCE_INIT};
    pthread_once(&once[has_run_hooks], watch_for_exit);
}

void ending_forget(void)
{
    atomic_store(&exiting_tid, 0);
    atomic_store(&exit_waits_until_ns, 0);
}
