/* Futures: polling, waiting, cancelling and releasing.
 *
 * A pool thread that waits first runs the awaited task itself, and what that one waits for. It never runs any other:
 * an unrelated task might wait for the one beneath it on the stack. If it then has to sleep, another thread stands in.
 */
#include "base/context.h"
#include "base/journal.h"
#include "base/util.h"
#include "executor/pool/pool.h"

#include <tactus/units.h>

enum {
    MAX_HELPED_DEPTH = 64, /* into the graph */
    SPINS_PER_CLOCK_READ = 64,
};

static struct node *node_of(const struct tct_runtime *runtime, struct tct_future future)
{
    return runtime ? future_node(runtime->pool, future.id) : NULL;
}

/* Acquire: pairs with the settling in node.c. */
static uint64_t state_of(const struct node *node)
{
    return atomic_load_explicit(&node->state, memory_order_acquire);
}

/* Another thread may release the future, and its node be used again, while it is read. So nothing that was read counts
 * until this has returned true. The fence keeps those reads before the second look at the state. */
static bool is_still_held(const struct node *node, struct tct_future future)
{
    COUNTER_FENCE(__ATOMIC_ACQUIRE);
    return future_is_held(future.id, state_of(node));
}

enum tct_status tct_future_poll(struct tct_runtime *runtime, struct tct_future future, void *result, size_t result_size)
{
    journal_omit(OMITTED_FUTURE);
    const struct node *node = node_of(runtime, future);
    uint64_t state = node ? state_of(node) : 0;
    if (!future_is_held(future.id, state))
        return TCT_STALE;
    if (result && result_size != atomic_load_explicit(&node->result_size, memory_order_relaxed))
        return is_still_held(node, future) ? TCT_INVALID : TCT_STALE;
    if (!(state & NODE_SETTLED))
        return TCT_PENDING;

    enum tct_status outcome = atomic_load_explicit(&node->outcome, memory_order_relaxed);
    if (result && (outcome == TCT_OK || outcome == TCT_TASK_FAILED))
        copy_small(result, (const char *)node + runtime->pool->result_offset, result_size);
    return is_still_held(node, future) ? outcome : TCT_STALE;
}

enum tct_status tct_future_code(struct tct_runtime *runtime, struct tct_future future, int *code)
{
    if (!code)
        return TCT_INVALID;
    *code = 0;
    const enum tct_status status = tct_future_poll(runtime, future, NULL, 0);
    if (status != TCT_TASK_FAILED)
        return status;
    const struct node *node = node_of(runtime, future);
    const int returned = atomic_load_explicit(&node->code, memory_order_relaxed);
    if (!is_still_held(node, future))
        return TCT_STALE;
    *code = returned;
    return status;
}

/* Sets and clears flags while the future is held. Returns the state before, or 0 if it is stale. */
static uint64_t change(struct node *node, struct tct_future future, uint64_t set, uint64_t clear)
{
    uint64_t state = node ? state_of(node) : 0;
    while (future_is_held(future.id, state))
        if (atomic_compare_exchange_weak_explicit(&node->state, &state, (state | set) & ~clear, memory_order_seq_cst,
                                                  memory_order_acquire))
            return state;
    return 0;
}

enum tct_status tct_future_release(struct tct_runtime *runtime, struct tct_future future)
{
    uint64_t before = change(node_of(runtime, future), future, 0, NODE_FUTURE);
    if (!before)
        return TCT_STALE;
    node_free_if_unused(runtime->pool, future_index(future.id), before - NODE_FUTURE);
    return TCT_OK;
}

/* Tasks settled out of turn leave their entries behind, which hold places in the pool until they are thrown away. */
static void discard_claimed(struct pool *pool)
{
    node_discard_claimed(pool);
    struct thread_slot *slot = pool_own_slot(pool);
    for (uint32_t index; slot && (index = index_deque_peek(&slot->deque)) != NO_INDEX;) {
        if (!(state_of(node_at(pool, index)) & NODE_CLAIMED) || index_deque_pop(&slot->deque) == NO_INDEX)
            return;
        node_serve(pool, index);
    }
}

enum tct_status tct_future_cancel(struct tct_runtime *runtime, struct tct_future future)
{
    struct node *node = node_of(runtime, future);
    if (node && runtime->is_inherited) /* the task and its cleanup are the parent's */
        return TCT_INVALID;
    uint64_t before = node ? state_of(node) : 0;
    do {
        if (!future_is_held(future.id, before))
            return TCT_STALE;
    } while (!atomic_compare_exchange_weak(
        &node->state, &before, before | NODE_CANCEL | (before & NODE_CLAIMED ? 0 : NODE_CLAIMED | NODE_WITHDRAWN)));
    if (before & NODE_CLAIMED)
        return before & (NODE_SETTLED | NODE_WITHDRAWN) ? TCT_NOT_RUNNING : TCT_RUNNING;
    if (thread_context.ticking) {
        index_ring_push(&runtime->pool->cancelled, future_index(future.id));
        service_wake(&runtime->service);
    } else {
        node_finish_claimed(runtime->pool, future_index(future.id), TCT_CANCELLED);
        discard_claimed(runtime->pool);
    }
    return TCT_OK;
}

/* Whether the task with this id, which need not have a future, is still in its node and unsettled. */
static bool is_unsettled(uint64_t id, uint64_t state)
{
    return future_id(state, future_index(id)) == id && !(state & NODE_SETTLED);
}

static bool help(struct pool *pool, uint64_t id, int depth);

/* An edge is good only while its node still waits, so that is checked after each is read. */
static void help_dependencies(struct pool *pool, uint64_t id, int depth)
{
    struct node *node = node_at(pool, id);
    for (uint32_t edge = node_own_edge(pool, future_index(id)); edge != NO_INDEX;) {
        uint64_t dependency = atomic_load(&pool->edges[edge].dependency);
        edge = atomic_load(&pool->edges[edge].next_need);
        if (atomic_load(&node->awaited) == 0 || !is_unsettled(id, state_of(node)) || !help(pool, dependency, depth))
            return;
    }
}

/* Returns whether the task has settled. Stopping at the first that has not keeps the walk linear. */
static bool help(struct pool *pool, uint64_t id, int depth)
{
    struct node *node = node_at(pool, id);
    if (!is_unsettled(id, state_of(node)))
        return true;
    if (atomic_load(&node->awaited) > 0 && depth < MAX_HELPED_DEPTH)
        help_dependencies(pool, id, depth + 1);

    if (!node_try_claim(pool, id))
        return !is_unsettled(id, state_of(node));
    node_finish_claimed(pool, future_index(id), TCT_OK);
    discard_claimed(pool);
    return true;
}

/* A task that is run out of turn shares its waiter's stack, and is given at least half of it. */
static bool has_stack_to_help(const struct thread_slot *slot)
{
    const struct hal_region stack = slot->thread.thread.stack;
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack.base > stack.size / 2;
}

static bool is_pending(const struct node *node, struct tct_future future)
{
    uint64_t state = state_of(node);
    return future_is_held(future.id, state) && !(state & NODE_SETTLED);
}

/* With a backlog and a pool thread on every CPU, a waiter that spun would be in the way of one of them. */
static bool is_in_the_way(struct pool *pool)
{
    struct index_ring *ring = &pool->ready[TCT_PRIORITY_NORMAL];
    int cpus = atomic_load(&pool->cpu_count);
    return cpus > 1 && atomic_load(&pool->threads) >= cpus &&
           (int64_t)(atomic_load(&ring->tail) - atomic_load(&ring->head)) > cpus;
}

static bool spin_for(struct pool *pool, const struct node *node, struct tct_future future, int64_t timeout_ns)
{
    const int64_t spin_ns = kernel_spin_ns(pool_kernel(pool), min_i64(timeout_ns, POOL_SPIN_NS));
    for (int64_t until_ns = 0; spin_ns > 0;) {
        if (until_ns != 0 || is_in_the_way(pool))
            sched_yield();
        for (int i = 0; i < SPINS_PER_CLOCK_READ; i++, hal_relax())
            if (!is_pending(node, future))
                return true;
        int64_t now_ns = hal_now();
        until_ns = until_ns ? until_ns : now_ns + spin_ns;
        if (now_ns >= until_ns)
            break;
    }
    return false;
}

static void sleep_for(struct pool *pool, struct node *node, struct tct_future future, int64_t timeout_ns)
{
    struct kernel *kernel = pool_kernel(pool);
    for (int64_t until_ns = time_after(kernel_now(kernel), timeout_ns); kernel_now(kernel) < until_ns;) {
        int64_t slice_ends_ns = pool_poll_while_waiting(pool, until_ns);
        uint32_t wakes = atomic_load(&node->wakes);
        uint64_t before = change(node, future, NODE_WAITER, 0);
        if (!before || (before & NODE_SETTLED))
            return;
        kernel_wait(kernel, &node->wakes, wakes, slice_ends_ns);
    }
}

/* Returns false, without waiting, if no thread would be left to do the work. */
static bool sleep_in_slot(struct pool *pool, struct node *node, struct tct_future future, int64_t timeout_ns)
{
    atomic_fetch_add(&pool->blocked, 1);
    bool covered = pool_grow(pool, 1) == 0;
    pool_notify(pool);
    if (covered)
        sleep_for(pool, node, future, timeout_ns);
    atomic_fetch_sub(&pool->blocked, 1);
    return covered;
}

static enum tct_status await(struct pool *pool, struct node *node, struct tct_future future, int64_t timeout_ns)
{
    if (node == thread_context.pool.running)
        return TCT_BUSY;
    const struct thread_slot *slot = pool_own_slot(pool);
    bool can_help = slot && has_stack_to_help(slot);
    if ((can_help && timeout_ns == TCT_FOREVER && help(pool, future.id, 0)) || spin_for(pool, node, future, timeout_ns))
        return TCT_OK;
    if (!slot) {
        if (runtime_take_turn(pool->runtime, NULL) != TCT_OK)
            return TCT_BUSY;
        sleep_for(pool, node, future, timeout_ns);
        runtime_end_turn(pool->runtime);
        return TCT_OK;
    }
    /* Helping may outlast a timeout, so a timed wait does it only when no thread can stand in. */
    return sleep_in_slot(pool, node, future, timeout_ns) || (can_help && help(pool, future.id, 0)) ? TCT_OK : TCT_BUSY;
}

enum tct_status tct_future_wait(struct tct_runtime *runtime, struct tct_future future, int64_t timeout_ns, void *result,
                                size_t result_size)
{
    if (UNLIKELY(thread_context.ticking))
        return TCT_WOULD_BLOCK;
    enum tct_status status = tct_future_poll(runtime, future, result, result_size);
    if (status != TCT_PENDING)
        return status;
    if (runtime->is_inherited)
        return TCT_INVALID;
    if (timeout_ns != 0 && thread_context.pool.running && node_is_offloaded(thread_context.pool.running))
        return TCT_BUSY; /* a cleanup on a GPU's one thread, which the wait might need */
    if (timeout_ns != 0)
        status = await(runtime->pool, node_of(runtime, future), future, timeout_ns < 0 ? TCT_FOREVER : timeout_ns);
    if (status == TCT_OK)
        status = tct_future_poll(runtime, future, result, result_size);
    return status == TCT_PENDING ? TCT_TIMED_OUT : status;
}
