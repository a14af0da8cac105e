/* Admitting tasks to the pool. All that can be refused is settled before the intake is counted, so a refusal takes
 * nothing and an accepted task always settles. */
#include "base/journal.h"
#include "base/util.h"
#include "executor/pool/pool.h"
#include "executor/router.h"

#include <tactus/units.h>

struct submission {
    const struct tct_task_options *options;
    const struct tct_task *tasks;
    size_t count;
    const struct tct_future *after; /* only with a single task */
    size_t after_count;
    struct tct_future *futures;
    const struct route *route; /* for a single task that has a GPU side */
    const char *name;          /* the options' own; NULL if that is empty */
};

static const struct tct_task nothing_to_run;
static const struct tct_task_options no_options;

/* Indices taken from a free list, chained through its own links. */
static void give_back(struct free_list *list, uint32_t first)
{
    for (uint32_t next; first != NO_INDEX; first = next) {
        next = atomic_load_explicit(&list->links[first], memory_order_relaxed);
        free_list_give(list, first, true);
    }
}

static inline bool take(struct free_list *list, size_t count, uint32_t *first)
{
    for (; count > 0; count--) {
        uint32_t index = free_list_take(list);
        if (index == NO_INDEX)
            return false;
        atomic_store_explicit(&list->links[index], *first, memory_order_relaxed);
        *first = index;
    }
    return true;
}

__attribute__((always_inline)) static inline enum tct_status check(const struct pool *pool,
                                                                   const struct submission *submission)
{
    const struct tct_task_options *options = submission->options;
    const bool may_offload = submission->route && options->intent == TCT_INTENT_CPU_OR_GPU;
    if (options->intent != TCT_INTENT_AUTO && options->intent != TCT_INTENT_GENERAL_CPU && !may_offload)
        return TCT_WRONG_INTENT;
    if ((unsigned)options->priority >= POOL_PRIORITIES || options->deadline_ns < 0 ||
        (!submission->tasks && submission->count > 0) || (!submission->after && submission->after_count > 0))
        return TCT_INVALID;

    for (size_t i = 0; i < submission->count; i++) {
        const struct tct_task *task = &submission->tasks[i];
        if ((!task->run && task != &nothing_to_run && !may_offload) || (!task->args && task->args_size > 0))
            return TCT_INVALID;
        if (task->args_size > (size_t)pool->config.args_bytes.value ||
            task->result_size > (size_t)pool->config.result_bytes.value)
            return TCT_TOO_BIG;
    }
    for (size_t i = 0; i < submission->after_count; i++) {
        uint64_t id = submission->after[i].id;
        const struct node *node = future_node(pool, id);
        if (id != 0 && (!node || !future_is_held(id, atomic_load_explicit(&node->state, memory_order_relaxed))))
            return TCT_STALE;
    }
    return TCT_OK;
}

static inline bool is_offloaded(const struct submission *submission)
{
    return submission->route && (submission->route->ticket & TICKET_OFFLOADED);
}

__attribute__((always_inline)) static inline enum tct_status
admit(struct pool *pool, const struct submission *submission, uint32_t *nodes, uint32_t *edges)
{
    size_t extra_edges = submission->after_count > 1 ? submission->after_count - 1 : 0;
    /* One that can never fit must not empty the free lists on its way to being refused. */
    size_t capacity = (size_t)pool->config.capacity;
    bool room = submission->count <= capacity && extra_edges <= POOL_EDGES_PER_NODE * capacity &&
                take(&pool->free_nodes, submission->count, nodes) && take(&pool->free_edges, extra_edges, edges);
    uint64_t intake = atomic_load_explicit(&pool->intake, memory_order_relaxed);
    while (room && !(intake & POOL_CLOSED))
        if (atomic_compare_exchange_weak_explicit(&pool->intake, &intake,
                                                  intake + (is_offloaded(submission) ? 0 : submission->count),
                                                  memory_order_acquire, memory_order_relaxed))
            return TCT_OK;

    give_back(&pool->free_nodes, *nodes);
    give_back(&pool->free_edges, *edges);
    bool full = !(intake & POOL_CLOSED);
    enum tct_status status = full ? TCT_FULL : TCT_NOT_RUNNING;
    counter_add_shared(full ? &pool->record->full : &pool->record->not_running, submission->count);
    event_raise(&pool->events[full ? POOL_FULL : POOL_NOT_RUNNING],
                &(struct occurrence){.status = status, .task = submission->options->name});
    return status;
}

/* A pool thread may well have been the last to write it. */
static inline void prefetch_next_node(const struct pool *pool)
{
    const struct free_list *list = &pool->free_nodes;
    unsigned side = atomic_load_explicit(&list->takers_side, memory_order_relaxed);
    uint64_t index = atomic_load_explicit(&list->sides[side].top, memory_order_relaxed) & INDEX_MASK;
    if (index != NO_INDEX)
        __builtin_prefetch(node_at(pool, index), 1);
}

/* Returns the future's id. */
__attribute__((always_inline)) static inline uint64_t
fill(struct pool *pool, uint32_t index, const struct submission *submission, const struct tct_task *task, uint8_t row)
{
    struct node *node = node_at(pool, index);
    const struct tct_task_options *options = submission->options;
    node->run = is_offloaded(submission) ? NULL : task->run;
    node->cleanup = task->cleanup;
    node->context = task->context;
    node->priority = (uint8_t)options->priority;
    copy_small(node + 1, task->args, task->args_size);
    /* One more than there are, so that it cannot become ready before all its edges are in place. */
    uint32_t awaited = submission->after_count > 0 ? (uint32_t)submission->after_count + 1 : 0;
    atomic_store_explicit(&node->awaited, awaited, memory_order_relaxed);
    atomic_store_explicit(&node->expires_ns, options->deadline_ns ? options->deadline_ns : TCT_FOREVER,
                          memory_order_relaxed);
    atomic_store_explicit(&node->result_size, (uint32_t)task->result_size, memory_order_relaxed);
    const struct route *route = submission->route;
    atomic_store_explicit(&node->skip_status, (uint8_t)(route ? route->decision.status : TCT_OK), memory_order_relaxed);
    atomic_store_explicit(&node->ticket, (route ? route->ticket : 0) | (submission->name ? TICKET_NAMED : 0),
                          memory_order_relaxed);
    if (submission->name)
        node_set_name(pool, index, submission->name, row);
    if (is_offloaded(submission))
        memset(node_result(pool, index), 0, task->result_size);

    uint64_t generation = (atomic_load_explicit(&node->state, memory_order_relaxed) >> NODE_GENERATION_SHIFT) + 1;
    uint64_t state = generation << NODE_GENERATION_SHIFT | (uint64_t)NO_INDEX << NODE_EDGE_SHIFT | NODE_QUEUED |
                     (submission->futures ? NODE_FUTURE : 0);
    /* Release: publishes the task to a thread that claims it without going through a queue. */
    atomic_store_explicit(&node->state, state, memory_order_release);
    return future_id(state, index);
}

/* Returns TCT_PENDING once the edge is on the dependency's list, or else that one's outcome. */
static enum tct_status attach(struct pool *pool, uint64_t id, uint32_t edge)
{
    struct node *dependency = node_at(pool, id);
    uint64_t state = atomic_load_explicit(&dependency->state, memory_order_acquire);
    while (future_is_held(id, state) && !(state & NODE_SETTLED)) {
        pool->edges[edge].next_dependent = node_first_edge(state);
        uint64_t linked = (state & ~(INDEX_MASK << NODE_EDGE_SHIFT)) | (uint64_t)edge << NODE_EDGE_SHIFT;
        if (atomic_compare_exchange_weak_explicit(&dependency->state, &state, linked, memory_order_acq_rel,
                                                  memory_order_acquire))
            return TCT_PENDING;
    }
    return tct_future_poll(pool->runtime, (struct tct_future){id}, NULL, 0);
}

static void link_dependencies(struct pool *pool, uint32_t index, const struct submission *submission,
                              uint32_t extra_edges)
{
    uint32_t edge = node_own_edge(pool, index);
    for (size_t i = 0; i < submission->after_count; i++) {
        uint64_t id = submission->after[i].id;
        uint32_t next =
            i == 0 ? extra_edges : atomic_load_explicit(&pool->free_edges.links[edge], memory_order_relaxed);
        /* Release: a waiter that reads these from a reused edge then sees that the earlier node waits no longer. */
        atomic_store_explicit(&pool->edges[edge].dependency, id, memory_order_release);
        atomic_store_explicit(&pool->edges[edge].next_need, next, memory_order_release);
        pool->edges[edge].dependent = index;
        enum tct_status outcome = attach(pool, id, edge);
        if (outcome != TCT_PENDING)
            node_resolve_need(pool, index, outcome);
        edge = next;
    }
}

__attribute__((always_inline)) static inline enum tct_status submit(struct tct_runtime *runtime,
                                                                    struct submission submission)
{
    submission.options = submission.options ? submission.options : &no_options;
    struct pool *pool = runtime ? runtime->pool : NULL;
    uint32_t index = NO_INDEX;
    uint32_t edges = NO_INDEX;
    enum tct_status status = pool ? check(pool, &submission) : TCT_INVALID;
    if (status == TCT_OK)
        status = admit(pool, &submission, &index, &edges);
    router_record_submission(runtime, pool ? &pool->executor : NULL, submission.options, status);
    if (UNLIKELY(!pool || status != TCT_OK)) {
        for (size_t i = 0; i < submission.count && submission.futures; i++)
            submission.futures[i].id = 0;
        return status;
    }

    if (submission.options->deadline_ns && !atomic_load(&pool->has_had_deadlines))
        atomic_store(&pool->has_had_deadlines, true);
    prefetch_next_node(pool);
    const uint8_t row = submission.name ? pool_find_name(pool, submission.name) : 0;
    bool enqueued = false;
    for (size_t i = 0; i < submission.count; i++) {
        uint32_t next = atomic_load_explicit(&pool->free_nodes.links[index], memory_order_relaxed);
        uint64_t id = fill(pool, index, &submission, &submission.tasks[i], row);
        if (submission.after_count > 0)
            link_dependencies(pool, index, &submission, edges);
        if (submission.futures) /* after the links, since it may be one of `after`, and before the task can free it */
            submission.futures[i].id = id;
        if (submission.after_count == 0 || node_resolve_need(pool, index, TCT_OK))
            enqueued |= node_enqueue(pool, index);
        index = next;
    }
    if (enqueued)
        pool_notify(pool);
    return TCT_OK;
}

static inline const char *name_in(const struct tct_task_options *options)
{
    return options && options->name && *options->name ? options->name : NULL;
}

/* A copy of the code for one task with a name, so that the copy for one without has nothing about names in it. */
__attribute__((noinline)) static enum tct_status submit_named(struct tct_runtime *runtime,
                                                              const struct tct_task_options *options,
                                                              const struct tct_task *task, struct tct_future *future)
{
    return submit(runtime, (struct submission){options, task, 1, .futures = future, .name = name_in(options)});
}

/* The less frequent calls share one copy of the code. */
__attribute__((noinline)) static enum tct_status submit_any(struct tct_runtime *runtime, struct submission submission)
{
    submission.name = name_in(submission.options);
    return submit(runtime, submission);
}

static bool is_routable(const struct tct_task_options *options, const struct tct_task *task)
{
    const struct tct_gpu_work *work = task->gpu;
    if (!work || !work->run || (!work->input && work->input_size > 0) ||
        (!work->output && work->output_size != task->result_size))
        return false;
    if (options->fallback == TCT_FALLBACK_REQUIRE_BACKEND)
        return options->preferred_executor != NULL;
    return options->fallback == TCT_FALLBACK_NONE || (options->fallback == TCT_FALLBACK_ALLOW_CPU && task->run);
}

/* A task with a GPU side is routed only once nothing else is wrong with it, since routing counts it and holds
 * a place. */
__attribute__((noinline)) static enum tct_status submit_routed(struct tct_runtime *runtime,
                                                               struct submission submission)
{
    struct route route = {0};
    submission.options = submission.options ? submission.options : &no_options;
    submission.route = &route;
    enum tct_status status =
        is_routable(submission.options, submission.tasks) ? check(runtime->pool, &submission) : TCT_INVALID;
    if (status != TCT_OK) {
        router_record_submission(runtime, &runtime->pool->executor, submission.options, status);
        if (submission.futures)
            submission.futures->id = 0;
        return status;
    }
    route = runtime->offload->route(runtime->offload, submission.options, submission.tasks);
    status = submit_any(runtime, submission);
    if (status == TCT_OK)
        router_record(&route.decision);
    else if (is_offloaded(&submission))
        runtime->offload->withdraw(runtime->offload, route.ticket);
    return status;
}

static inline bool needs_routing(const struct tct_runtime *runtime, const struct tct_task_options *options,
                                 const struct tct_task *task)
{
    return runtime && task && (task->gpu || (options && options->intent == TCT_INTENT_CPU_OR_GPU));
}

/* A replay's pool is not running, so it takes nothing. */
static inline enum tct_status answer(enum tct_status status)
{
    return journal_status(CALL_SUBMIT, status, NULL, 0);
}

enum tct_status tct_submit_auto(struct tct_runtime *runtime, const struct tct_task_options *options,
                                const struct tct_task *task, struct tct_future *future)
{
    if (UNLIKELY(needs_routing(runtime, options, task)))
        return answer(submit_routed(runtime, (struct submission){options, task, 1, .futures = future}));
    if (options && options->name)
        return answer(submit_named(runtime, options, task, future));
    return answer(submit(runtime, (struct submission){options, task, 1, .futures = future}));
}

enum tct_status tct_submit_batch(struct tct_runtime *runtime, const struct tct_task_options *options,
                                 const struct tct_task *tasks, size_t count, struct tct_future *futures)
{
    return answer(submit_any(runtime, (struct submission){options, tasks, count, .futures = futures}));
}

enum tct_status tct_submit_after(struct tct_runtime *runtime, const struct tct_task_options *options,
                                 const struct tct_task *task, const struct tct_future *after, size_t count,
                                 struct tct_future *future)
{
    return answer((needs_routing(runtime, options, task) ? submit_routed : submit_any)(
        runtime, (struct submission){options, task, 1, after, count, .futures = future}));
}

enum tct_status tct_when_all(struct tct_runtime *runtime, const struct tct_future *after, size_t count,
                             struct tct_future *future)
{
    return tct_submit_after(runtime, NULL, &nothing_to_run, after, count, future);
}
