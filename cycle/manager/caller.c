/* Cycles that run on a thread of the program's own. Detaching does without the manager's lock, since a removal holds
 * that while it waits for the thread to detach. */
#include "cycle/manager/caller.h"

#include "cycle/manager/host.h"
#include "cycle/manager/loop.h"
#include "cycle/manager/sim.h"
#include "cycle/tick.h"
#include "runtime/core/context.h"
#include "runtime/core/error.h"
#include "runtime/core/poll.h"

#include <tactus/cycle.h>
#include <unistd.h>

static HAL_THREAD_LOCAL struct tct_cycle *attached;

struct tct_cycle *caller_attached(void)
{
    return attached;
}

static void give_thread_back(struct tct_cycle *cycle)
{
    pthread_mutex_lock(&cycle->thread_lock);
    if (!cycle->runtime->clock.is_virtual)
        hal_thread_restore(&cycle->borrowed);
    atomic_store(&cycle->tid, 0);
    atomic_store(&cycle->demoted, false);
    pthread_mutex_unlock(&cycle->thread_lock);
}

static enum tct_status borrow_thread(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error)
{
    int failure = loop_prepare_thread(cycle);
    if (failure)
        return FAIL_OS(error, failure, "cycle \"%s\": cannot apply flush_denormals", cycle->config.name);
    enum tct_status status = host_grant_thread(manager, cycle, error);
    if (status != TCT_OK)
        return status;
    return host_lock_region(manager, NULL, hal_stack_prefault((size_t)cycle->config.stack_bytes), error);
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
    if (atomic_load(&cycle->tid) != 0)
        return FAIL(error, TCT_BUSY, "another thread is attached to cycle \"%s\"", name);
    int failure = manager_is_virtual(manager) ? 0 : hal_thread_save(&cycle->borrowed);
    if (failure)
        return FAIL_OS(error, failure, "cycle \"%s\": cannot read this thread's settings", name);

    atomic_store(&cycle->tid, gettid());
    enum tct_status status = manager_is_virtual(manager) ? TCT_OK : borrow_thread(manager, cycle, error);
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
        return FAIL(error, TCT_INVALID, "%s needs a place for the cycle", __func__);
    *cycle = NULL;
    enum tct_status status = manager_may_wait(runtime, __func__, error);
    if (status == TCT_OK)
        status = manager_enter(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    status = attach(manager_of(runtime), name, error);
    manager_unlock(manager_of(runtime));
    if (status != TCT_OK)
        runtime_end_turn(runtime); /* an attached thread keeps its turn until it detaches */
    *cycle = status == TCT_OK ? attached : NULL;
    return status;
}

static bool is_in_callers_code(const struct tct_cycle *cycle)
{
    return cycle_doing(cycle) == DOING_CALLERS_CODE;
}

/* False on another thread, and inside a task, a hook or a callback. */
static bool is_the_callers_turn(struct tct_cycle *cycle)
{
    if (!cycle || cycle != attached)
        return false;
    return is_in_callers_code(cycle) || manager_may_wait(cycle->runtime, "", NULL) == TCT_OK;
}

/* Sequentially consistent against loop_halt and loop_await: either this sees the halt, or the stop waits for it. */
static bool try_enter(struct tct_cycle *cycle)
{
    if (atomic_load(&cycle->gate) != GATE_OPEN)
        return false;
    watch_expect(&cycle->watch, TCT_FOREVER); /* it owes nothing from before it came */
    atomic_store(&cycle->inside, true);
    if (atomic_load(&cycle->gate) != GATE_OPEN)
        return false;
    tick_join(cycle);
    return true;
}

/* Gives whether there was one. */
static bool end_open_tick(struct tct_cycle *cycle)
{
    const bool is_open = is_in_callers_code(cycle);
    if (is_open && cycle->runtime->clock.is_virtual)
        sim_end_tick(manager_of(cycle->runtime), cycle);
    else if (is_open)
        tick_end(cycle);
    return is_open;
}

static bool next_real_tick(struct tct_cycle *cycle, bool in_tick)
{
    bool entered = in_tick || try_enter(cycle);
    if (entered && tick_begin(cycle))
        return true;
    /* The run is over at its end, not after this cycle's last slot, and only then can the caller start another. */
    int64_t end_ns = atomic_load(&cycle->run->end_ns);
    while (atomic_load(&cycle->gate) == GATE_OPEN && atomic_load(&cycle->run->stop_ns) == TCT_FOREVER && entered &&
           hal_now() < end_ns)
        hal_wait(&cycle->gate, GATE_OPEN, end_ns);
    atomic_store(&cycle->inside, false);
    return false;
}

enum tct_status tct_cycle_wait(struct tct_cycle *cycle, struct tct_tick *tick)
{
    if (!is_the_callers_turn(cycle))
        return cycle && cycle == attached ? TCT_WOULD_BLOCK : TCT_INVALID;
    const bool in_tick = end_open_tick(cycle);
    if (!(cycle->runtime->clock.is_virtual ? sim_begin_tick_of(manager_of(cycle->runtime), cycle)
                                           : next_real_tick(cycle, in_tick)))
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
    atomic_store(&cycle->inside, false);
    attached = NULL;
    struct tct_runtime *on_turn = cycle->runtime->clock.is_virtual ? cycle->runtime : NULL;
    give_thread_back(cycle); /* on real time, a close may free everything from here on */
    if (on_turn)
        runtime_end_turn(on_turn);
}

void caller_detach_from(const struct tct_runtime *runtime)
{
    if (attached && attached->runtime == runtime)
        tct_cycle_detach(attached);
}

bool caller_await_detach(struct tct_cycle *cycle, int64_t until_ns)
{
    while (atomic_load(&cycle->tid) != 0)
        if (!poll_pause(until_ns))
            return false;
    pthread_mutex_lock(&cycle->thread_lock); /* the thread has let go of this too */
    pthread_mutex_unlock(&cycle->thread_lock);
    return true;
}
