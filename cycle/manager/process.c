/* The process's open runtimes, at an exit and at a fork. */
#include "cycle/manager/process.h"

#include "cycle/manager/caller.h"
#include "cycle/manager/host.h"
#include "cycle/manager/signals.h"
#include "runtime/backends/backends.h"
#include "runtime/core/poll.h"
#include "runtime/core/rcu.h"
#include "runtime/pool/pool.h"

#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER; /* for changes; visitors do without */
static _Atomic(struct manager *) list;
static _Atomic int visitors;
static _Atomic pid_t exiting_tid; /* or 0 */

void process_visit(void (*visit)(struct manager *manager, void *context), void *context)
{
    atomic_fetch_add(&visitors, 1);
    for (struct manager *manager = atomic_load(&list); manager; manager = atomic_load(&manager->next))
        visit(manager, context);
    atomic_fetch_sub(&visitors, 1);
}

static void unlink_manager(struct manager *manager)
{
    _Atomic(struct manager *) *link = &list;
    while (atomic_load(link) && atomic_load(link) != manager)
        link = &atomic_load(link)->next;
    if (atomic_load(link))
        atomic_store(link, atomic_load(&manager->next));
}

static void lock_telemetry(struct manager *manager, void *unused)
{
    (void)unused;
    pthread_mutex_lock(&manager->runtime.telemetry.lock);
}

static void unlock_telemetry(struct manager *manager, void *unused)
{
    (void)unused;
    pthread_mutex_unlock(&manager->runtime.telemetry.lock);
}

static void before_fork(void)
{
    pthread_mutex_lock(&list_lock);
    process_visit(lock_telemetry, NULL);
    urcu_bp_before_fork();
}

static void in_parent(void)
{
    urcu_bp_after_fork_parent();
    process_visit(unlock_telemetry, NULL);
    pthread_mutex_unlock(&list_lock);
}

/* A runtime on virtual time has no threads and shares nothing, so the child's copy of it is as good as the parent's. */
static void leave_to_parent(struct manager *manager, void *unused)
{
    unlock_telemetry(manager, unused);
    atomic_store(&manager->handles_signals, false);
    if (manager_is_virtual(manager))
        return;
    manager->runtime.is_inherited = true;
    telemetry_leave_to_parent(&manager->runtime.telemetry);
    backends_leave_to_parent(&manager->runtime);
    host_release(manager);
    unlink_manager(manager);
}

static void in_child(void)
{
    atomic_store(&visitors, 0);
    atomic_store(&exiting_tid, 0);
    process_visit(leave_to_parent, NULL);
    caller_leave_to_parent();
    signals_forget();
    urcu_bp_after_fork_child();
    if (hal_heritage) { /* forked by a task or a callback, the child is now a program's main thread */
        hal_thread_adopt(hal_heritage);
        hal_heritage = NULL;
        thread_context = (struct context){0};
        pool_context = (struct pool_context){0};
    }
    pthread_mutex_unlock(&list_lock);
}

static void watch_for_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

void process_add(struct manager *manager)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    pthread_mutex_lock(&list_lock);
    atomic_store(&manager->next, atomic_load(&list));
    atomic_store(&list, manager);
    pthread_mutex_unlock(&list_lock);
}

void process_remove(struct manager *manager)
{
    pthread_mutex_lock(&list_lock);
    unlink_manager(manager);
    pthread_mutex_unlock(&list_lock);
    while (atomic_load(&visitors) > 0)
        poll_pause(TCT_FOREVER);
    signals_release(manager);
}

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
    for (struct tct_cycle *cycle; (cycle = roster_next(&manager->run.roster, &at));)
        if (cycle == caller_attached())
            orphan(cycle, true);
        else if (thread_context.thread == &cycle->thread)
            orphan(cycle, cycle->config.thread == TCT_THREAD_OWN);
    rcu_leave();
}

void process_begin_end(struct manager *manager)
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

bool process_hooks_are_settled(struct manager *manager)
{
    const int64_t now_ns = manager_now(manager);
    bool are_settled = true;
    size_t at = 0;
    rcu_enter();
    for (struct tct_cycle *cycle; are_settled && (cycle = roster_next(&manager->run.roster, &at));)
        are_settled = !stop_hooks_are_busy(&cycle->hooks, now_ns) &&
                      (stop_hooks_next(&cycle->hooks) == 0 || atomic_load(&cycle->is_given_up));
    rcu_leave();
    return are_settled;
}

static bool has_ended(struct manager *manager)
{
    const int64_t now_ns = manager_now(manager);
    const bool is_active = manager_is_running(manager) || atomic_load(&manager->is_starting);
    const int64_t progress_ns = max_i64(run_end_ns(&manager->run), atomic_load(&manager->run.progress_ns));
    if (!is_active || atomic_load(&manager->has_run_hooks) ||
        now_ns >= time_after(progress_ns, 2 * manager->runtime.stop_timeout_ns + TCT_S))
        return true;
    return now_ns >= run_end_ns(&manager->run) && process_hooks_are_settled(manager) &&
           supervisor_is_up_to_date(&manager->supervisor);
}

void process_await_end(struct manager *manager)
{
    while (!has_ended(manager))
        hal_sleep(TCT_MS);
}

static void begin_exit(struct manager *manager, void *unused)
{
    (void)unused;
    if (manager_is_virtual(manager))
        return;
    caller_detach_from(&manager->runtime);
    process_begin_end(manager);
}

static void await_exit(struct manager *manager, void *unused)
{
    (void)unused;
    if (!manager_is_virtual(manager))
        process_await_end(manager);
}

void process_yield_to_exit(void)
{
    for (pid_t tid; (tid = atomic_load(&exiting_tid)) != 0 && tid != gettid() && gettid() == getpid();)
        pause();
}

static void stop_at_exit(void)
{
    atomic_store(&exiting_tid, gettid());
    process_visit(begin_exit, NULL);
    process_visit(await_exit, NULL);
    signals_yield_to_crash();
}

static void watch_for_exit(void)
{
    atexit(stop_at_exit);
}

void process_note_start(struct manager *manager)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!manager_is_virtual(manager))
        pthread_once(&once, watch_for_exit);
    if (!hal_heritage)
        pthread_sigmask(SIG_SETMASK, NULL, &manager->runtime.heritage.blocked);
}

/* Once more, since exit handlers and static destructors run newest first, and start hooks may have added some. */
void process_note_first_tick(struct manager *manager)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!manager_is_virtual(manager))
        pthread_once(&once, watch_for_exit);
}
