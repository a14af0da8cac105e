/* The values in effect for valid settings. */
#include "cycle/table/defaults.h"

#include "base/text.h"
#include "base/util.h"
#include "cycle/table/schema.h"
#include "telemetry/recorder.h"

#include <errno.h>

enum {
    DEFAULT_MAX_CATCH_UP = 4,
    DEFAULT_STACK_BYTES = 512 * 1024,
    DEFAULT_CAPACITY = 256,
    DEFAULT_PER_TICK = 64,
    DEFAULT_ARGS_BYTES = 64,
    DEFAULT_STOP_TIMEOUT_NS = 2 * TCT_S,
    DEFAULT_POOL_THREADS = 4,
    DEFAULT_POOL_CAPACITY = 4096,
    DEFAULT_POOL_STACK_BYTES = 2 * 1024 * 1024,
    DEFAULT_LOW_LATENCY_CAPACITY = 1024,
    DEFAULT_LOW_LATENCY_SPIN_NS = 50 * TCT_US,
    DEFAULT_TIMEOUT_PERIODS = 10,
    DEFAULT_MAX_TRIM_PPB = 500 * 1000,
    DEFAULT_HISTORY = 1024,
    DEFAULT_HISTORY_SPANS = 16384,
    DEFAULT_STREAMS = 2,
    DEFAULT_GPU_CAPACITY = 64,
    DEFAULT_GPU_BUFFER_BYTES = 4 * 1024 * 1024,
    DEFAULT_STAGE_SPIN_NS = 100 * TCT_US,
    DEFAULT_READERS = 8,
    DEFAULT_CHANNEL_CAPACITY = 64,
    DEFAULT_WRITERS_BYTES = 64 * 1024, /* each thread inside a write needs room for a value */
};

static void fill(int64_t *field, int64_t value)
{
    if (*field == 0)
        *field = value;
}

static void fill_optional(struct tct_optional *field, int64_t value)
{
    if (!optional_is_set(*field))
        *field = (struct tct_optional)TCT_GIVEN(value);
}

struct period period_of(const struct tct_cycle_config *cycle)
{
    const int64_t second_over_microhertz = TCT_S * TCT_HZ;
    if (!cycle->rate_uhz)
        return (struct period){cycle->period_ns, 1};
    if (second_over_microhertz % cycle->rate_uhz == 0)
        return (struct period){second_over_microhertz / cycle->rate_uhz, 1};
    return (struct period){second_over_microhertz, cycle->rate_uhz};
}

/* Shorter where a cycle has so many tasks that its history would outweigh all else. */
static int64_t default_history(const struct tct_table *table)
{
    int64_t most_tasks = 1;
    for (size_t i = 0; i < table->cycle_count; i++)
        most_tasks = max_i64(most_tasks, (int64_t)table->cycles[i].task_count);
    return min_i64(DEFAULT_HISTORY, max_i64(DEFAULT_HISTORY_SPANS / most_tasks, RECORDER_KEPT_TICKS));
}

struct tct_table table_with_defaults(const struct tct_table *table)
{
    struct tct_table effective = *table;
    effective.name = table->name ? table->name : program_invocation_short_name;
    if (text_objection_to_name(effective.name, '/'))
        effective.name = "tactus";
    fill(&effective.telemetry.history, default_history(table));
    fill(&effective.stop_timeout_ns, DEFAULT_STOP_TIMEOUT_NS);

    struct tct_pool_config *pool = &effective.pool;
    fill(&pool->threads.min, 1);
    fill(&pool->threads.max, pool->threads.min > DEFAULT_POOL_THREADS ? pool->threads.min : DEFAULT_POOL_THREADS);
    fill(&pool->capacity, DEFAULT_POOL_CAPACITY);
    fill_optional(&pool->args_bytes, DEFAULT_ARGS_BYTES);
    fill_optional(&pool->result_bytes, DEFAULT_ARGS_BYTES);
    fill(&pool->stack_bytes, DEFAULT_POOL_STACK_BYTES);
    return effective;
}

struct tct_low_latency_config low_latency_with_defaults(const struct tct_low_latency_config *executor)
{
    struct tct_low_latency_config effective = *executor;
    fill(&effective.capacity, DEFAULT_LOW_LATENCY_CAPACITY);
    fill_optional(&effective.args_bytes, DEFAULT_ARGS_BYTES);
    fill_optional(&effective.spin_ns, DEFAULT_LOW_LATENCY_SPIN_NS);
    effective.cpu.given = optional_is_set(executor->cpu);
    return effective;
}

struct tct_channel_config channel_with_defaults(const struct tct_channel_config *channel)
{
    struct tct_channel_config effective = *channel;
    fill(&effective.readers, DEFAULT_READERS);
    if (channel->kind == TCT_CHANNEL_LATEST) {
        effective.publish = channel->publish ? channel->publish : TCT_PUBLISH_AT_ONCE;
        return effective;
    }
    fill(&effective.capacity, DEFAULT_CHANNEL_CAPACITY);
    fill(&effective.writers, min_i64(max_i64(DEFAULT_WRITERS_BYTES / channel->size_bytes, 8), 256));
    if (channel->kind == TCT_CHANNEL_FIFO && !channel->when_full)
        effective.when_full = TCT_WHEN_FULL_REJECT;
    return effective;
}

struct tct_gpu_config gpu_with_defaults(const struct tct_gpu_config *gpu)
{
    struct tct_gpu_config effective = *gpu;
    fill(&effective.streams, DEFAULT_STREAMS);
    fill(&effective.capacity, DEFAULT_GPU_CAPACITY);
    fill(&effective.buffer_bytes, DEFAULT_GPU_BUFFER_BYTES);
    return effective;
}

struct tct_stage_config stage_with_defaults(const struct tct_stage_config *stage)
{
    struct tct_stage_config effective = *stage;
    fill(&effective.in_flight, 1);
    fill_optional(&effective.spin_ns, DEFAULT_STAGE_SPIN_NS);
    return effective;
}

int64_t stall_limit_ns(int64_t period_ns)
{
    return max_i64(100 * TCT_MS, 10 * period_ns);
}

bool has_sync(const struct tct_cycle_config *cycle)
{
    const struct tct_sync_config *sync = &cycle->sync;
    return sync->enabled || sync->max_trim_ppb || sync->lock_within_ns || sync->holdover_ns;
}

static void fill_sync(struct tct_sync_config *sync, int64_t period_ns)
{
    sync->enabled = true;
    fill(&sync->max_trim_ppb, DEFAULT_MAX_TRIM_PPB);
    fill(&sync->lock_within_ns, min_i64(max_i64(5 * TCT_US, period_ns / 200), period_ns / 8));
    fill(&sync->holdover_ns, stall_limit_ns(period_ns));
}

struct tct_cycle_config cycle_with_defaults(const struct tct_cycle_config *cycle)
{
    struct tct_cycle_config effective = *cycle;
    const struct period period = period_of(cycle);
    if (period.divisor == 1) {
        effective.period_ns = period.ns;
        effective.rate_uhz = 0;
    }
    fill(&effective.deadline_ns, period_whole_ns(period));
    if (has_sync(cycle))
        fill_sync(&effective.sync, period_whole_ns(period));
    fill(&effective.fault_after.in, cycle->fault_after.misses);
    fill(&effective.watchdog_ns, stall_limit_ns(period_whole_ns(period)));
    if (cycle->trigger == TCT_TRIGGER_FD) {
        fill(&effective.timeout_ns, DEFAULT_TIMEOUT_PERIODS * period_whole_ns(period));
        fill(&effective.first_timeout_ns, effective.timeout_ns);
    } else if (cycle->overrun == TCT_OVERRUN_SKIP) {
        fill_optional(&effective.grace_ns, period_whole_ns(period) / 4);
    }
    if (cycle->overrun == TCT_OVERRUN_CATCH_UP)
        fill(&effective.max_catch_up, DEFAULT_MAX_CATCH_UP);
    fill(&effective.stack_bytes, DEFAULT_STACK_BYTES);
    fill_optional(&effective.queue.capacity, DEFAULT_CAPACITY);
    fill(&effective.queue.per_tick, DEFAULT_PER_TICK);
    fill_optional(&effective.queue.args_bytes, DEFAULT_ARGS_BYTES);
    return effective;
}

struct tct_task_config task_with_defaults(const struct tct_task_config *task)
{
    struct tct_task_config effective = *task;
    fill(&effective.every, 1);
    return effective;
}
