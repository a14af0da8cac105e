/* Cycles that run on a thread of the program's own. Detaching does without the manager's lock, since a removal holds
 * that while it waits for the thread to detach. */
#include "runtime/caller.h"

#include "base/context.h"
#include "base/error.h"
#include "base/poll.h"
#include "cycle/follow.h"
#include "cycle/leaving.h"
#include "cycle/tick.h"
#include "hal/descriptor.h"
#include "runtime/host.h"
#include "runtime/loop.h"

#include <tactus/cycle.h>

static HAL_THREAD_LOCAL struct tct_cycle *attached;

struct tct_cycle *caller_attached(void)
{
    return attached;
}

void caller_leave_to_parent(void)
{
    if (attached && attached->runtime->is_inherited)
        attached = NULL;
}

/* A close may free everything once the lock has been let go of. */
static void give_thread_back(struct tct_cycle *cycle)
{
    struct kernel *kernel = cycle->runtime->kernel;
    pthread_mutex_lock(&cycle->thread_lock);
    kernel->host->return_thread(kernel, &cycle->loan);
    hal_close(&cycle->trace.meter.schedstat_fd);
    if (cycle->callers_painted.base)
        counter_raise_shared(&cycle->record->stack_used_bytes, hal_stack_used(cycle->callers_painted));
    cycle->callers_painted = (struct hal_region){0};
    atomic_store(&cycle->tid, cycle->ticks_unattached && cycle->thread.started ? atomic_load(&cycle->thread.tid) : 0);
    atomic_store(&cycle->settings.demoted, false);
    atomic_store(&cycle->is_attached, false);
    cycle_wake(cycle);
    pthread_mutex_unlock(&cycle->thread_lock);
}

static enum tct_status prepare_thread(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error)
{
    const int failure = loop_prepare_thread(cycle, true);
    if (failure)
        return FAIL_OS(error, failure, "cycle \"%s\": cannot set this thread up", cycle->config.name);
    cycle->callers_painted = manager_host(manager)->stack_paint((size_t)cycle->config.stack_bytes);
    return host_lock_region(manager, NULL, cycle->callers_painted, error);
}

/* The cycle's own thread has been ticking in the caller's place, and ends the tick that it is in. */
static void take_over(struct tct_cycle *cycle)
{
    atomic_store(&cycle->must_hand_over, true);
    atomic_store(&cycle->is_awaited, true);
    cycle_wake(cycle);
    while (atomic_load(&cycle->presence) != PRESENCE_OUTSIDE)
        kernel_pause(cycle->runtime->kernel, TCT_FOREVER);
    atomic_store(&cycle->is_awaited, false);
    atomic_store(&cycle->must_hand_over, false);
}

static enum tct_status attach(struct manager *manager, const char *name, struct tct_error *error)
{
    struct tct_cycle *cycle = cycle_find(&manager->runtime, name);
    if (!cycle)
        return manager_no_such_cycle(manager, name, error);
    if (cycle->config.thread != TCT_THREAD_CALLER)
        return FAIL(error, TCT_INVALID, "cycle \"%s\" has a thread of its own; give it \"thread: caller\"", name);
    if (attached)
        return FAIL(error, TCT_BUSY, "this thread is attached to cycle \"%s\" already", attached->config.name);
    if (atomic_load(&cycle->is_attached))
        return FAIL(error, TCT_BUSY, "another thread is attached to cycle \"%s\"", name);
    int failure = manager_host(manager)->borrow_thread(&cycle->loan);
    if (failure)
        return FAIL_OS(error, failure, "cycle \"%s\": cannot borrow this thread", name);

    atomic_store(&cycle->is_attached, true);
    if (cycle->ticks_unattached)
        take_over(cycle);
    atomic_store(&cycle->tid, manager->runtime.kernel->tid(manager->runtime.kernel));
    enum tct_status status = prepare_thread(manager, cycle, error);
    if (status == TCT_OK)
        status = host_grant_thread(manager, cycle, atomic_load(&cycle->tid), error);
    if (status == TCT_OK)
        attached = cycle;
    else
        give_thread_back(cycle);
    return status;
}

enum tct_status tct_cycle_attach(struct tct_runtime *runtime, const char *name, struct tct_cycle **cycle,
                                 struct tct_error *error)
{
    if (!cycle)
        return FAIL(error, TCT_INVALID, "%s needs a pointer for the cycle", __func__);
    *cycle = NULL;
    enum tct_status status = manager_may_wait(runtime, __func__, error);
    if (status == TCT_OK)
        status = manager_enter(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    if (manager_of(runtime)->replay)
        status = FAIL(error, TCT_INVALID, "a replay runs only bound tasks, so no thread can attach to it");
    else
        status = attach(manager_of(runtime), name, error);
    manager_unlock(manager_of(runtime));
    if (status != TCT_OK)
        runtime_end_turn(runtime); /* an attached thread keeps its turn until it detaches */
    *cycle = status == TCT_OK ? attached : NULL;
    return status;
}

static bool is_in_callers_code(const struct tct_cycle *cycle)
{
    return cycle_ticking(cycle->runtime) == cycle && cycle_doing(cycle) == DOING_CALLERS_CODE;
}

/* False on another thread, and inside a task, a hook or a callback. */
static bool is_the_callers_turn(struct tct_cycle *cycle)
{
    if (!cycle || cycle != attached)
        return false;
    return is_in_callers_code(cycle) || manager_may_wait(cycle->runtime, "", NULL) == TCT_OK;
}

/* Returns whether there was one. */
static bool end_open_tick(struct tct_cycle *cycle)
{
    const bool is_open = is_in_callers_code(cycle);
    if (is_open)
        tick_end(cycle);
    return is_open;
}

/* The caller's code is as a normal task: it gets no tick that a stop has given up on, or that a backlog holds back. */
static bool begin_tick(struct tct_cycle *cycle)
{
    while (leaving_begin_tick(cycle)) {
        const bool is_held = cycle->tick.backlog && !cycle->tick.faulted && follow_holds_back(cycle);
        if (!cycle->tick_was_cut && (!is_held || cycle->tick.faulted))
            return true;
        tick_end(cycle);
    }
    return false;
}

enum tct_status tct_cycle_wait(struct tct_cycle *cycle, struct tct_tick *tick)
{
    if (!is_the_callers_turn(cycle))
        return cycle && cycle == attached ? TCT_WOULD_BLOCK : TCT_INVALID;
    if (!(end_open_tick(cycle) || leaving_try_enter(cycle)) || !begin_tick(cycle))
        return TCT_NOT_RUNNING;
    if (tick)
        *tick = cycle->tick;
    return TCT_OK;
}

void tct_cycle_detach(struct tct_cycle *cycle)
{
    if (!is_the_callers_turn(cycle))
        return;
    end_open_tick(cycle);
    leaving_leave(cycle);
    attached = NULL;
    struct kernel *kernel = cycle->runtime->kernel; /* Linux outlives the runtime, and no close can come in a turn */
    give_thread_back(cycle);
    kernel->end_turn(kernel);
}

void caller_detach_from(const struct tct_runtime *runtime)
{
    if (attached && attached->runtime == runtime)
        tct_cycle_detach(attached);
}

bool caller_await_detach(struct tct_cycle *cycle, int64_t until_ns)
{
    while (atomic_load(&cycle->is_attached))
        if (!poll_pause(until_ns))
            return false;
    pthread_mutex_lock(&cycle->thread_lock); /* the thread has let go of this too */
    pthread_mutex_unlock(&cycle->thread_lock);
    return true;
}
