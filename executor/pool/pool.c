/* The pool's life and counters. */
#include "executor/pool/pool.h"

#include "base/context.h"
#include "base/error.h"
#include "base/journal.h"
#include "base/text.h"
#include "base/util.h"

#include <tactus/stats.h>

/* Where each array starts in the pool's one region. */
struct layout {
    size_t result_offset, node_size;
    size_t nodes, labels, edges, rings, links, end;
};

static struct layout layout_of(const struct tct_pool_config *config)
{
    size_t capacity = (size_t)config->capacity;
    struct layout at = {.nodes = sizeof(struct pool)};
    at.result_offset = sizeof(struct node) + round_up((size_t)config->args_bytes.value, alignof(max_align_t));
    at.node_size = round_up(at.result_offset + (size_t)config->result_bytes.value, HAL_CACHE_LINE);
    at.labels = at.nodes + capacity * at.node_size;
    at.rings = at.labels + round_up(capacity * sizeof(struct node_label), HAL_CACHE_LINE);
    at.edges = at.rings + (POOL_PRIORITIES + 1) * power_of_two_from(capacity) * sizeof(uint64_t);
    at.links = at.edges + (POOL_EDGES_PER_NODE + 1) * capacity * sizeof(struct edge);
    at.end = at.links + (1 + POOL_EDGES_PER_NODE) * capacity * sizeof(uint32_t);
    return at;
}

size_t pool_footprint(const struct tct_pool_config *config)
{
    return hal_page_round(layout_of(config).end) + telemetry_type_size(&pool_record_type);
}

/* Read in this order, each count covers those before it. */
struct tct_pool_stats pool_count_tasks(struct pool *pool)
{
    struct tct_pool_stats stats = {.completed = counter_read(&pool->completed)};
    for (int i = atomic_load(&pool->slots_used); i-- > 0;)
        stats.completed += counter_read(&pool->slots[i].completed);
    uint64_t started = counter_read(&pool->started);
    for (int i = atomic_load(&pool->slots_used); i-- > 0;)
        started += counter_read(&pool->slots[i].started);
    stats.accepted = atomic_load(&pool->intake) & ~POOL_CLOSED;
    stats.running = started - stats.completed;
    stats.queued = stats.accepted - started;
    return stats;
}

static void describe(struct executor *executor, struct tct_capabilities *capabilities)
{
    struct pool *pool = CONTAINER_OF(executor, struct pool, executor);
    const struct tct_pool_stats stats = pool_count_tasks(pool);
    counter_raise_shared(&pool->record->accepted, stats.accepted);
    counter_raise_shared(&pool->record->started, stats.accepted - stats.queued);
    counter_raise_shared(&pool->record->completed, stats.completed);
    counter_set(&pool->record->threads, (uint64_t)atomic_load(&pool->threads));
    pool_note_unnamed_tasks(pool);
    capabilities->running = !(atomic_load(&pool->intake) & POOL_CLOSED);
    capabilities->takes_futures = true;
    capabilities->depth = stats.queued;
    capabilities->capacity = (uint64_t)pool->config.capacity;
}

enum tct_status tct_pool_stats_read(struct tct_runtime *runtime, struct tct_pool_stats *stats)
{
    if (!runtime || !stats)
        return TCT_INVALID;
    describe(&runtime->pool->executor, &(struct tct_capabilities){0});
    *stats = pool_record_read(runtime->pool->record);
    return journal_status(CALL_STATS, TCT_OK, stats, sizeof *stats);
}

static void describe_event(const struct event_source *source, char *text, size_t size)
{
    const struct occurrence *first = &source->first;
    const struct task_phrase task = task_phrase(first->task, "a task");
    if (first->status == TCT_FULL)
        text_format(text, size, "%s was refused: every place holds a task or an unreleased future", task.text);
    else if (first->status == TCT_NOT_RUNNING)
        text_format(text, size, "%s was refused: not running", task.text);
    else if (first->status == TCT_TASK_FAILED)
        text_format(text, size, "%s returned %d", task.text, first->code);
    else if (first->status == TCT_EXPIRED)
        text_format(text, size, "%s was dropped after its deadline or queue_timeout", task.text);
    else if (first->status == TCT_CANCELLED)
        text_format(text, size, "%s was cancelled at the stop", task.text);
    else
        text_format(text, size, "cannot start another thread: %s", strerrordesc_np(first->code));
}

static void lay_out(struct pool *pool, const struct layout *at)
{
    char *base = pool->region.base;
    size_t capacity = (size_t)pool->config.capacity;
    size_t ring_size = power_of_two_from(capacity);
    pool->nodes = base + at->nodes;
    pool->node_size = at->node_size;
    pool->result_offset = at->result_offset;
    pool->labels = (void *)(base + at->labels);
    pool->edges = (void *)(base + at->edges);

    _Atomic uint64_t *slots = (void *)(base + at->rings);
    for (size_t priority = 0; priority < POOL_PRIORITIES; priority++)
        index_ring_init(&pool->ready[priority], slots + priority * ring_size, ring_size);
    index_ring_init(&pool->cancelled, slots + POOL_PRIORITIES * ring_size, ring_size);
    _Atomic uint32_t *links = (void *)(base + at->links);
    free_list_fill(&pool->free_nodes, links, capacity);
    free_list_fill(&pool->free_edges, links + capacity, POOL_EDGES_PER_NODE * capacity);

    /* Generations start far apart in each pool, so that one's futures are stale in another. */
    uint64_t unused =
        pool->executor.id * UINT64_C(0x9e3779b97f4a7c15) << NODE_GENERATION_SHIFT | NODE_CLAIMED | NODE_SETTLED;
    for (size_t index = 0; index < capacity; index++)
        atomic_init(&node_at(pool, index)->state, unused);
}

enum tct_status pool_create(struct tct_runtime *runtime, const struct tct_pool_config *config, struct pool **created,
                            struct tct_error *error)
{
    static const struct executor_ops ops = {describe};
    static const enum tct_event_kind kinds[POOL_EVENTS] = {
        [POOL_FULL] = TCT_EVENT_DROP,         [POOL_NOT_RUNNING] = TCT_EVENT_DROP,
        [POOL_FAILED] = TCT_EVENT_TASK_ERROR, [POOL_EXPIRED] = TCT_EVENT_TIMEOUT,
        [POOL_AT_STOP] = TCT_EVENT_DROP,      [POOL_NO_THREAD] = TCT_EVENT_NOT_GRANTED,
    };
    const struct layout at = layout_of(config);
    struct record *record;
    const enum tct_status status =
        telemetry_add(&runtime->telemetry, &pool_record_type, "default", NULL, &record, error);
    if (status != TCT_OK)
        return status;
    struct hal_region region;
    int failure = hal_region_map(&region, at.end);
    if (failure)
        return FAIL_OS(error, failure, "cannot make room for the pool");

    struct pool *pool = *created = region.base;
    pool->executor = (struct executor){.backend = TCT_BACKEND_POOL, .ops = &ops, .name = "default"};
    pool->runtime = runtime;
    pool->config = *config;
    pool->config.cpus = NULL;
    cpus_parse(config->cpus ? config->cpus : "", &pool->given_cpus);
    pool->record = (struct pool_record *)record;
    pool_record_init(pool->record, (uint64_t)config->capacity);
    pool->region = region;
    atomic_init(&pool->intake, POOL_CLOSED);
    atomic_init(&pool->quitting, true);
    atomic_init(&pool->has_had_deadlines, config->queue_timeout_ns > 0);
    atomic_init(&pool->min_threads, (int)config->threads.min);
    atomic_init(&pool->max_threads, (int)config->threads.max);
    for (size_t i = 0; i < POOL_EVENTS; i++)
        event_source_init(&pool->events[i], &runtime->events, kinds[i], describe_event, pool->executor.name);
    registry_add(&runtime->registry, &pool->executor);
    lay_out(pool, &at);
    failure = pool_allocate_slot(pool, pool->slots);
    return failure ? FAIL_OS(error, failure, "cannot make room for the pool") : TCT_OK;
}

void pool_destroy(struct pool *pool)
{
    if (!pool)
        return;
    for (size_t i = 0; i < POOL_EVENTS; i++)
        event_source_retire(&pool->events[i]);
    for (size_t i = 0; i < TCT_MAX_POOL_THREADS; i++)
        hal_region_unmap(pool->slots[i].deque_region);
    hal_region_unmap(pool->region);
}

static enum tct_status grow_to_minimum(struct pool *pool, struct tct_error *error)
{
    int failure = pool_grow(pool, atomic_load(&pool->min_threads));
    return failure ? FAIL_OS(error, failure, "cannot start the pool's threads") : TCT_OK;
}

enum tct_status pool_start(struct pool *pool, struct tct_error *error)
{
    atomic_store(&pool->cancelling, false);
    atomic_store(&pool->quitting, false);
    enum tct_status status = grow_to_minimum(pool, error);
    if (status == TCT_OK)
        atomic_fetch_and(&pool->intake, ~POOL_CLOSED);
    return status;
}

enum tct_status tct_pool_resize(struct tct_runtime *runtime, int min_threads, int max_threads, struct tct_error *error)
{
    if (!runtime || min_threads < 1 || max_threads < min_threads || max_threads > TCT_MAX_POOL_THREADS)
        return FAIL(error, TCT_INVALID, "a pool needs a runtime, and 1 <= min <= max <= %d", TCT_MAX_POOL_THREADS);
    enum tct_status status = runtime_may_block(runtime, __func__, error);
    if (status == TCT_OK)
        status = runtime_take_turn(runtime, error);
    if (status != TCT_OK)
        return status;
    struct pool *pool = runtime->pool;
    lock_acquire(&pool->lock, pool_kernel(pool));
    atomic_store(&pool->min_threads, min_threads);
    atomic_store(&pool->max_threads, max_threads);
    lock_release(&pool->lock, pool_kernel(pool));
    pool_wake_all(pool);
    status = grow_to_minimum(pool, error);
    runtime_end_turn(runtime);
    return status;
}

static bool pool_is_idle(struct pool *pool)
{
    const struct tct_pool_stats stats = pool_count_tasks(pool);
    return stats.completed == stats.accepted;
}

/* An update rather than a load: it orders the caller's count of completed tasks before the look for waiters. */
void pool_tell_if_idle(struct pool *pool)
{
    if (atomic_fetch_add(&pool->completion_waiters, 0) > 0 && pool_is_idle(pool))
        kernel_signal(pool_kernel(pool), &pool->idle_moments);
}

/* Takes what is ready on the calling thread, up to a capacity's worth. Returns how many it took. */
static size_t take_ready(struct pool *pool)
{
    pool_settle_cancelled(pool);
    size_t taken = 0;
    for (uint32_t index; taken < (size_t)pool->config.capacity && (index = pool_pick_task(pool, NULL)) != NO_INDEX;
         taken++)
        node_serve(pool, index);
    return taken;
}

/* With `serves`, the calling thread takes tasks too. */
static bool await_idle(struct pool *pool, int64_t until_ns, bool serves)
{
    struct kernel *kernel = pool_kernel(pool);
    atomic_fetch_add(&pool->completion_waiters, 1);
    bool idle;
    for (;;) {
        uint32_t moments = atomic_load(&pool->idle_moments);
        int64_t slice_ends_ns = pool_poll_while_waiting(pool, min_i64(until_ns, kernel_now(kernel) + 50 * TCT_MS));
        pool_settle_cancelled(pool);
        bool served = serves && take_ready(pool) > 0;
        idle = pool_is_idle(pool);
        if (idle || kernel_now(kernel) >= until_ns)
            break;
        if (!served) /* not for long: what this thread has to serve or settle can come without a wake */
            kernel_wait(kernel, &pool->idle_moments, moments, slice_ends_ns);
    }
    atomic_fetch_sub(&pool->completion_waiters, 1);
    return idle;
}

enum tct_status tct_wait_for_completion(struct tct_runtime *runtime, int64_t timeout_ns)
{
    enum tct_status status = runtime_may_block(runtime, __func__, NULL);
    if (status == TCT_OK)
        status = thread_context.pool.running_for == runtime->pool ? TCT_BUSY : runtime_take_turn(runtime, NULL);
    if (status != TCT_OK)
        return status;
    bool idle = await_idle(runtime->pool, timeout_ends(kernel_now(runtime->kernel), timeout_ns), false);
    runtime_end_turn(runtime);
    return idle ? TCT_OK : TCT_TIMED_OUT;
}

void pool_begin_stop(struct pool *pool)
{
    if (pool->config.on_stop == TCT_ON_STOP_CANCEL)
        atomic_store(&pool->cancelling, true);
}

bool pool_stop(struct pool *pool)
{
    struct kernel *kernel = pool_kernel(pool);
    const int64_t stop_timeout_ns = pool->runtime->stop_timeout_ns;
    bool was_open = !(atomic_fetch_or(&pool->intake, POOL_CLOSED) & POOL_CLOSED);
    if (was_open && pool->config.on_stop == TCT_ON_STOP_DRAIN)
        await_idle(pool, kernel_now(kernel) + stop_timeout_ns, false);
    /* From here a task that is taken is only cancelled, so this thread can take them even if all others are stuck. */
    atomic_store(&pool->cancelling, true);
    if (!await_idle(pool, kernel_now(kernel) + stop_timeout_ns, true))
        return false;
    while (take_ready(pool) > 0) /* entries of tasks that were settled out of turn */
        continue;

    lock_acquire(&pool->lock, pool_kernel(pool));
    atomic_store(&pool->quitting, true);
    lock_release(&pool->lock, pool_kernel(pool));
    pool_wake_all(pool);
    for (int64_t until_ns = kernel_now(kernel) + stop_timeout_ns; pool_reap_threads(pool) > 0;)
        if (!kernel_pause(kernel, until_ns))
            return false;
    return true;
}
