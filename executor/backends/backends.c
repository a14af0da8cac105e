/* The pool, timers, workers and low-latency executors, as one thing. */
#include "executor/backends/backends.h"

#include "base/error.h"
#include "base/text.h"
#include "executor/pool/pool.h"

#include <stdlib.h>

enum tct_status backends_create(struct tct_runtime *runtime, const struct tct_pool_config *pool,
                                struct tct_error *error)
{
    runtime->backends = calloc(1, sizeof *runtime->backends);
    if (!runtime->backends)
        return FAIL_NO_MEMORY(error);
    timers_init(&runtime->backends->timers, runtime);
    workers_init(&runtime->backends->workers);
    return pool_create(runtime, pool, &runtime->pool, error);
}

void backends_destroy(struct tct_runtime *runtime)
{
    struct backends *backends = runtime->backends;
    if (!backends)
        return;
    for (size_t i = 0; i < backends->low_latency_count; i++)
        low_latency_destroy(backends->low_latency[i]);
    workers_destroy(&backends->workers);
    pthread_mutex_destroy(&backends->timers.lock);
    pool_destroy(runtime->pool);
    free(backends);
}

void backends_leave_to_parent(struct tct_runtime *runtime)
{
    atomic_fetch_or(&runtime->pool->intake, POOL_CLOSED);
    for (struct registry_slot *slot = runtime->registry.slots; slot < runtime->registry.slots + REGISTRY_SLOTS;
         slot++) {
        const struct executor *executor = atomic_load(&slot->id) != 0 ? atomic_load(&slot->executor) : NULL;
        if (executor && executor->inbox)
            queue_close(&executor->inbox->queue);
    }
}

size_t backends_footprint(const struct tct_runtime *runtime)
{
    size_t bytes = pool_footprint(&runtime->pool->config);
    for (size_t i = 0; i < runtime->backends->low_latency_count; i++)
        bytes += low_latency_footprint(&runtime->backends->low_latency[i]->config);
    return bytes;
}

void backends_move(struct tct_runtime *runtime, const cpu_set_t *spare_cpus, const cpu_set_t *loop_cpus,
                   const cpu_set_t *allowed)
{
    struct backends *backends = runtime->backends;
    backends->spare_cpus = *spare_cpus;
    side_thread_move(&backends->timers.thread, spare_cpus);
    workers_move(&backends->workers, spare_cpus);
    for (size_t i = 0; i < backends->low_latency_count; i++)
        if (!backends->low_latency[i]->config.cpu.given)
            side_thread_move(&backends->low_latency[i]->thread, spare_cpus);

    cpu_set_t given;
    CPU_AND(&given, &runtime->pool->given_cpus, allowed);
    const cpu_set_t clear_of_loops = cpus_without(&given, loop_cpus);
    const cpu_set_t *chosen = CPU_COUNT(&clear_of_loops) > 0 ? &clear_of_loops : &given;
    crew_move(runtime->pool, CPU_COUNT(chosen) > 0 ? chosen : spare_cpus);
}

cpu_set_t backends_given_cpus(const struct tct_runtime *runtime)
{
    cpu_set_t given = runtime->pool->given_cpus;
    for (size_t i = 0; i < runtime->backends->low_latency_count; i++)
        if (runtime->backends->low_latency[i]->config.cpu.given)
            cpus_add(&given, (int)runtime->backends->low_latency[i]->config.cpu.value);
    return given;
}

enum tct_status backends_start(struct tct_runtime *runtime, struct tct_error *error)
{
    struct backends *backends = runtime->backends;
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < backends->low_latency_count && status == TCT_OK; i++)
        status = low_latency_start(backends->low_latency[i], &backends->spare_cpus, error);
    if (status == TCT_OK)
        status = pool_start(runtime->pool, error);
    if (status != TCT_OK)
        return status;
    workers_open(&backends->workers);
    int failure = timers_start(&backends->timers, &backends->spare_cpus);
    return failure ? FAIL_OS(error, failure, "cannot start the timers' thread") : TCT_OK;
}

void backends_stop_sources(struct tct_runtime *runtime)
{
    timers_stop(&runtime->backends->timers);
    pool_begin_stop(runtime->pool);
    char late[64] = "";
    workers_stop(runtime, hal_now() + runtime->stop_timeout_ns, late, sizeof late);
}

void backends_stop_pool(struct tct_runtime *runtime, char *stuck, size_t size)
{
    if (!pool_stop(runtime->pool))
        text_join(stuck, size, "; ", "a task in the pool has not returned");
    /* Any that are left may have been waiting for a task that has now been cancelled. */
    workers_stop(runtime, hal_now() + runtime->stop_timeout_ns, stuck, size);
}

void backends_stop_low_latency(struct tct_runtime *runtime, char *stuck, size_t size)
{
    struct backends *backends = runtime->backends;
    for (size_t i = 0; i < backends->low_latency_count; i++)
        low_latency_close(backends->low_latency[i]);
    int64_t until_ns = hal_now() + runtime->stop_timeout_ns;
    for (size_t i = 0; i < backends->low_latency_count; i++)
        if (!low_latency_join(backends->low_latency[i], until_ns))
            text_join(stuck, size, "; ", "executor \"%s\" has not finished its backlog",
                      backends->low_latency[i]->config.name);
}

enum tct_status backends_add_low_latency(struct tct_runtime *runtime, const struct tct_low_latency_config *config,
                                         struct tct_error *error)
{
    struct backends *backends = runtime->backends;
    if (backends->low_latency_count == TCT_MAX_LOW_LATENCY)
        return FAIL(error, TCT_BAD_TABLE, "executor \"%s\": the limit is %d", config->name, TCT_MAX_LOW_LATENCY);
    struct low_latency *executor = NULL;
    enum tct_status status = low_latency_create(runtime, config, &executor, error);
    if (status != TCT_OK)
        return status;
    if (!registry_add(&runtime->registry, &executor->executor)) {
        low_latency_destroy(executor);
        return FAIL(error, TCT_BAD_TABLE, "there is an executor \"%s\" already", config->name);
    }
    backends->low_latency[backends->low_latency_count++] = executor;
    return TCT_OK;
}

void backends_unlist_low_latency(struct tct_runtime *runtime, struct low_latency *executor)
{
    struct backends *backends = runtime->backends;
    registry_remove(&runtime->registry, &executor->executor);
    size_t kept = 0;
    for (size_t i = 0; i < backends->low_latency_count; i++)
        if (backends->low_latency[i] != executor)
            backends->low_latency[kept++] = backends->low_latency[i];
    backends->low_latency_count = kept;
}

/* Tasks that keep making more would stop virtual time for good, so after a few passes the rest waits for the next. */
void backends_step(struct tct_runtime *runtime)
{
    enum {
        PASSES = 16
    };
    struct backends *backends = runtime->backends;
    if (backends_next_due_ns(runtime) <= kernel_now(runtime->kernel))
        timers_fire(&backends->timers);
    for (int pass = 0; pass < PASSES && atomic_exchange(&runtime->has_virtual_work, false); pass++) {
        pool_run_ready(runtime->pool);
        for (size_t i = 0; i < backends->low_latency_count; i++)
            low_latency_run_ready(backends->low_latency[i]);
    }
}
