/* How a loop enters and leaves its ticks. */
#include "cycle/leaving.h"

#include "cycle/tick.h"

/* How long a silent cycle waits for its turn. The promise is 10 ms; the rest is for waking up. */
static const int64_t PROMPT_NS = 5 * TCT_MS;

/* How often a thread looks whether another has finished one of its cycle's hooks. */
static const int64_t HOOK_POLL_NS = TCT_MS;

static struct kernel *kernel_of(const struct tct_cycle *cycle)
{
    return cycle->runtime->kernel;
}

/* Sequentially consistent against cycle_halt: either this sees the halt, or whoever halted sees the loop inside. */
static bool try_go_inside(struct tct_cycle *cycle)
{
    if (atomic_load(&cycle->state) != LOOP_RUNNING)
        return false;
    watch_expect(&cycle->watch, TCT_FOREVER); /* it owes nothing from before it came */
    atomic_store(&cycle->presence, PRESENCE_INSIDE);
    return atomic_load(&cycle->state) == LOOP_RUNNING;
}

static void go_outside(struct tct_cycle *cycle)
{
    atomic_store(&cycle->presence, PRESENCE_OUTSIDE);
    cycle_wake(cycle);
}

bool leaving_try_enter(struct tct_cycle *cycle)
{
    const bool entered = try_go_inside(cycle);
    if (entered)
        tick_join(cycle);
    else if (atomic_load(&cycle->presence) == PRESENCE_INSIDE)
        go_outside(cycle);
    return entered;
}

void leaving_leave(struct tct_cycle *cycle)
{
    if (atomic_load(&cycle->presence) != PRESENCE_INSIDE)
        return;
    atomic_store(&cycle->left_ns, kernel_now(kernel_of(cycle)));
    go_outside(cycle);
}

static bool may_linger(const struct tct_cycle *cycle, int64_t now_ns)
{
    return !atomic_load(&cycle->is_lingering) && !cycle->tick_was_cut && now_ns >= run_end_ns(cycle->run) &&
           cycle_has_safe_tasks(cycle);
}

/* Returns true if the cycle's turn did not come, and the loop is inside again. */
static bool await_turn(struct tct_cycle *cycle, int64_t until_ns)
{
    atomic_store(&cycle->presence, PRESENCE_PAUSED);
    for (uint32_t wakes; wakes = atomic_load(&cycle->wakes), atomic_load(&cycle->state) == LOOP_RUNNING;) {
        if (kernel_now(kernel_of(cycle)) >= until_ns) {
            atomic_store(&cycle->is_lingering, true);
            return try_go_inside(cycle);
        }
        kernel_wait(kernel_of(cycle), &cycle->wakes, wakes, until_ns);
    }
    return false;
}

/* For a loop whose ticks have ended. Returns whether it is to go on with those that fill a held-up stop. */
static bool linger_or_leave(struct tct_cycle *cycle)
{
    const int64_t now_ns = kernel_now(kernel_of(cycle));
    atomic_store(&cycle->left_ns, now_ns);
    if (!may_linger(cycle, now_ns) || !await_turn(cycle, now_ns + PROMPT_NS)) {
        go_outside(cycle);
        return false;
    }
    tick_resume(cycle);
    return true;
}

bool leaving_begin_tick(struct tct_cycle *cycle)
{
    while (!tick_begin(cycle))
        if (!linger_or_leave(cycle))
            return false;
    return true;
}

/* Returns false if the cycle is not to begin: one that has not ticked has nothing to wind down. */
static bool await_start(struct tct_cycle *cycle)
{
    for (uint32_t wakes; wakes = atomic_load(&cycle->wakes), atomic_load(&cycle->state) == LOOP_WAITING;) {
        const int64_t wind_ns = run_wind_ns(cycle->run);
        if (kernel_now(kernel_of(cycle)) < wind_ns)
            kernel_wait(kernel_of(cycle), &cycle->wakes, wakes, wind_ns);
        else if (atomic_compare_exchange_strong(&cycle->state, &(uint32_t){LOOP_WAITING}, LOOP_HALTED))
            atomic_store(&cycle->left_ns, kernel_now(kernel_of(cycle)));
    }
    return atomic_load(&cycle->presence) == PRESENCE_INSIDE;
}

static void run_ticks(struct tct_cycle *cycle)
{
    do {
        while (tick_begin(cycle))
            tick_end(cycle);
    } while (linger_or_leave(cycle));
}

/* Ticks a caller's cycle whenever no thread is attached to it, until the run ends. */
static void tick_while_unattached(struct tct_cycle *cycle)
{
    for (uint32_t wakes; wakes = atomic_load(&cycle->wakes), atomic_load(&cycle->state) == LOOP_RUNNING;) {
        const int64_t end_ns = run_end_ns(cycle->run);
        if (kernel_now(kernel_of(cycle)) >= end_ns || cycle->tick_was_cut)
            return;
        if (!atomic_load(&cycle->is_attached) && leaving_try_enter(cycle))
            run_ticks(cycle);
        else
            kernel_wait(kernel_of(cycle), &cycle->wakes, wakes, end_ns);
    }
}

/* When this thread should run the cycle's next hook, or look again. `is_ahead` says that it has run one out of turn. */
static int64_t hook_due_ns(const struct tct_cycle *cycle, int64_t now_ns, bool is_ahead)
{
    const int64_t next = stop_hooks_next(&cycle->hooks);
    if (next == 0 || atomic_load(&cycle->is_given_up))
        return TCT_FOREVER;
    const int64_t ends_ns = min_i64(atomic_load(&cycle->halted_ns), run_wind_ns(cycle->run));
    if (now_ns < ends_ns)
        return ends_ns;
    if (atomic_load(&cycle->presence) != PRESENCE_OUTSIDE)
        return TCT_FOREVER;
    if (stop_hooks_are_busy(&cycle->hooks, now_ns))
        return now_ns + HOOK_POLL_NS;
    if (is_ahead || next >= atomic_load(&cycle->invited_from))
        return now_ns;
    return max_i64(max_i64(ends_ns, atomic_load(&cycle->left_ns)), atomic_load(&cycle->hooks.ended_ns)) + PROMPT_NS;
}

/* The thread keeps its priority, so that no ordinary thread can delay a hook's beginning. The supervisor takes it away
 * from a hook that lasts. */
static void stand_by_for_hooks(struct tct_cycle *cycle)
{
    bool is_ahead = false;
    for (uint32_t wakes; wakes = atomic_load(&cycle->wakes), !atomic_load(&cycle->is_released);) {
        const int64_t now_ns = kernel_now(kernel_of(cycle));
        const int64_t due_ns = hook_due_ns(cycle, now_ns, is_ahead);
        if (now_ns < due_ns) {
            kernel_wait(kernel_of(cycle), &cycle->wakes, wakes, due_ns);
            continue;
        }
        is_ahead |= stop_hooks_next(&cycle->hooks) < atomic_load(&cycle->invited_from);
        cycle_halt(cycle);
        if (atomic_load(&cycle->presence) == PRESENCE_INSIDE)
            continue;
        atomic_store(&cycle->own_hook_ns, now_ns);
        stop_hooks_run_next(&cycle->hooks);
        atomic_store(&cycle->own_hook_ns, TCT_FOREVER);
    }
}

void leaving_run_thread(void *argument)
{
    struct tct_cycle *cycle = argument;
    const bool is_inside = await_start(cycle);
    if (cycle->config.thread == TCT_THREAD_OWN && is_inside) {
        watch_begin(&cycle->watch, max_i64(cycle->next.at_ns, kernel_now(kernel_of(cycle))));
        run_ticks(cycle);
    } else if (cycle->ticks_unattached) {
        tick_while_unattached(cycle);
    }
    ((struct context *)context_address())->controlling = cycle->runtime;
    stand_by_for_hooks(cycle);

    /* Ending a thread takes locks and frees memory, which is no work for a real-time priority. */
    kernel_demote(kernel_of(cycle), 0, &cycle->runtime->ordinary_cpus);
}
