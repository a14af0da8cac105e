/* The process's open runtimes, and what becomes of them at a fork. */
#include "runtime/process.h"

#include "base/rcu.h"
#include "base/readers.h"
#include "executor/backends/backends.h"
#include "executor/pool/pool.h"
#include "record/black_box.h"
#include "runtime/caller.h"
#include "runtime/ending.h"
#include "runtime/host.h"
#include "runtime/signals.h"

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER; /* for changes; visitors do without */
static _Atomic(struct manager *) list;
static struct readers visitors;

static void visit_some(process_visit_fn *visit, void *context, bool only_with_threads)
{
    readers_enter(&visitors);
    for (struct manager *manager = atomic_load(&list); manager; manager = atomic_load(&manager->next))
        if (manager->has_threads || !only_with_threads)
            visit(manager, context);
    readers_leave(&visitors);
}

void process_visit(process_visit_fn *visit, void *context)
{
    visit_some(visit, context, false);
}

void process_visit_threaded(process_visit_fn *visit, void *context)
{
    visit_some(visit, context, true);
}

static void unlink_manager(struct manager *manager)
{
    _Atomic(struct manager *) *link = &list;
    while (atomic_load(link) && atomic_load(link) != manager)
        link = &atomic_load(link)->next;
    if (atomic_load(link))
        atomic_store(link, atomic_load(&manager->next));
}

static void lock_for_fork(struct manager *manager, void *unused)
{
    (void)unused;
    server_before_fork(&manager->requests.server);
    pthread_mutex_lock(&manager->runtime.telemetry.lock);
}

static void unlock_in_parent(struct manager *manager, void *unused)
{
    (void)unused;
    pthread_mutex_unlock(&manager->runtime.telemetry.lock);
    server_after_fork(&manager->requests.server, false);
}

static void before_fork(void)
{
    pthread_mutex_lock(&list_lock);
    process_visit(lock_for_fork, NULL);
    urcu_bp_before_fork();
}

static void in_parent(void)
{
    urcu_bp_after_fork_parent();
    process_visit(unlock_in_parent, NULL);
    pthread_mutex_unlock(&list_lock);
}

static void reset_in_child(struct manager *manager, void *unused)
{
    (void)unused;
    pthread_mutex_unlock(&manager->runtime.telemetry.lock);
    server_after_fork(&manager->requests.server, true);
    atomic_store(&manager->handles_signals, false);
    black_box_leave_to_parent(manager->black_box);
}

/* Only for one with threads. Any other shares nothing, so the child's copy of it is as good as the parent's. */
static void leave_to_parent(struct manager *manager, void *unused)
{
    (void)unused;
    manager->runtime.is_inherited = true;
    telemetry_leave_to_parent(&manager->runtime.telemetry);
    backends_leave_to_parent(&manager->runtime);
    host_release(manager);
    unlink_manager(manager);
}

static void in_child(void)
{
    if (hal_heritage) /* forked by a task or a callback, the child is now a program's main thread */
        thread_context = (struct context){0};
    visitors = (struct readers){0};
    ending_forget();
    process_visit(reset_in_child, NULL);
    process_visit_threaded(leave_to_parent, NULL);
    caller_leave_to_parent();
    signals_forget();
    urcu_bp_after_fork_child();
    if (hal_heritage)
        hal_thread_adopt(hal_heritage);
    hal_heritage = NULL;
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
    readers_await(readers_look(&visitors), &hal_linux, TCT_FOREVER);
    signals_release(manager);
}
