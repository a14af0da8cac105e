/* One task at a time from the first CPU to a busy thread on the last, beside a bare cache line between the same two
 * threads. The sides take turns in short blocks, since the distance between two CPUs of a shared host changes. */
#include "bench.h"
#include "peers.h"

#include <stdatomic.h>

enum {
    BLOCK = 200,
    BLOCKS = 200,
    SAMPLES = BLOCK * BLOCKS,
    PAUSE_NS = 3000
};

static struct {
    _Alignas(128) _Atomic int64_t ping;
    _Alignas(128) _Atomic int64_t pong;
} line;

static int64_t await_pong(void)
{
    int64_t value;
    while ((value = atomic_load_explicit(&line.pong, memory_order_acquire)) == 0)
        continue;
    return value;
}

/* Answers a block of pings, with the time if there is a context. */
static int echo(void *with_time, const void *args, void *result)
{
    (void)args, (void)result;
    for (int64_t i = 1; i <= BLOCK; i++) {
        while (atomic_load_explicit(&line.ping, memory_order_acquire) != i)
            continue;
        atomic_store_explicit(&line.pong, with_time ? now_ns() : i, memory_order_release);
    }
    return 0;
}

static int tell_time(void *context, const void *args, void *result)
{
    (void)context, (void)args, (void)result;
    atomic_store_explicit(&line.pong, now_ns(), memory_order_release);
    return 0;
}

static int do_nothing(void *context, const void *args, void *result)
{
    (void)context, (void)args, (void)result;
    return 0;
}

static struct tct_runtime *start(struct tct_table table)
{
    struct tct_runtime *runtime;
    struct tct_error error;
    table.realtime = TCT_REALTIME_BEST_EFFORT;
    must(tct_open_table(&table, TCT_TIME_REAL, &runtime, &error), &error);
    must(tct_start(runtime, &error), &error);
    return runtime;
}

static void add_quantiles(json_t *figures, const char *side, double *samples)
{
    add_figure(figures, side, "p50 ns", quantile(samples, SAMPLES, 0.5));
    add_figure(figures, side, "p99 ns", quantile(samples, SAMPLES, 0.99));
}

static double samples[2][SAMPLES];

/* From a clock read before the call to one in the task. */
static void low_latency_round(json_t *figures)
{
    const struct tct_low_latency_config config = {.name = "uplink", .cpu = TCT_GIVEN(host.last_cpu)};
    struct tct_runtime *runtime = start((struct tct_table){.low_latency = &config, .low_latency_count = 1});
    const struct tct_task_options options = {.intent = TCT_INTENT_LOW_LATENCY, .preferred_executor = "uplink"};
    for (size_t i = 0; i < 2 * (size_t)SAMPLES; i++) {
        bool bare = i / BLOCK % 2 == 0;
        if (bare && i % BLOCK == 0)
            must(
                tct_dispatch_auto(runtime, &options, &(struct tct_task){.run = echo, .context = &line}).decision.status,
                NULL);
        atomic_store(&line.pong, 0);
        burn(PAUSE_NS);
        int64_t began_ns = now_ns();
        if (bare)
            atomic_store_explicit(&line.ping, (int64_t)(i % BLOCK) + 1, memory_order_release);
        else
            must(tct_dispatch_auto(runtime, &options, &(struct tct_task){.run = tell_time}).decision.status, NULL);
        burn(PAUSE_NS); /* polling for the answer at once would slow its writer down */
        samples[!bare][i / BLOCK / 2 * BLOCK + i % BLOCK] = (double)(await_pong() - began_ns);
    }
    tct_close(runtime);
    add_quantiles(figures, "cache line", samples[0]);
    add_quantiles(figures, "tactus", samples[1]);
}

static void time_bare_block(struct tct_runtime *runtime, double *block)
{
    must(tct_submit_auto(runtime, NULL, &(struct tct_task){.run = echo}, NULL), NULL);
    for (int64_t i = 1; i <= BLOCK; i++) {
        int64_t began_ns = now_ns();
        atomic_store_explicit(&line.ping, i, memory_order_release);
        while (atomic_load_explicit(&line.pong, memory_order_acquire) != i)
            continue;
        block[i - 1] = (double)(now_ns() - began_ns);
    }
}

static void time_pool_block(struct tct_runtime *runtime, double *block)
{
    for (size_t i = 0; i < BLOCK; i++) {
        struct tct_future future;
        int64_t began_ns = now_ns();
        must(tct_submit_auto(runtime, NULL, &(struct tct_task){.run = do_nothing}, &future), NULL);
        must(tct_future_wait(runtime, future, -1, NULL, 0), NULL);
        block[i] = (double)(now_ns() - began_ns);
        must(tct_future_release(runtime, future), NULL);
    }
}

static void round_trip_round(json_t *figures)
{
    char cpu[16];
    snprintf(cpu, sizeof cpu, "%d", host.last_cpu);
    struct tct_runtime *runtime = start((struct tct_table){.pool = {.threads = {1, 1}, .cpus = cpu}});
    for (size_t block = 0; block < BLOCKS; block++) {
        time_bare_block(runtime, samples[0] + block * BLOCK);
        time_pool_block(runtime, samples[1] + block * BLOCK);
    }
    add_quantiles(figures, "cache line", samples[0]);
    add_quantiles(figures, "tactus", samples[1]);

    nanosleep(&(struct timespec){0, 50 * TCT_MS}, NULL);
    int64_t cpu_ns = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    nanosleep(&(struct timespec){1, 0}, NULL);
    add_figure(figures, "idle runtime", "CPU us a second",
               (double)(read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns) / TCT_US);
    tct_close(runtime);

    use_all_cpus(true); /* oneTBB counts the CPUs when it is first used */
    tbb_round_trip(host.last_cpu);
    use_all_cpus(false);
    for (size_t i = 0; i < SAMPLES; i++) {
        int64_t began_ns = now_ns();
        tbb_round_trip(host.last_cpu);
        samples[0][i] = (double)(now_ns() - began_ns);
    }
    add_quantiles(figures, "oneTBB", samples[0]);
}

const struct benchmark low_latency_handoff = {
    "low-latency",
    "dispatch to run, on a busy low-latency executor",
    false,
    low_latency_round,
    (const struct target[]){{"tactus p50 ns", "cache line p50 ns", 1.4, false}, {0}},
};

const struct benchmark pool_round_trip = {
    "pool-round-trip",
    "submit, run and wait for one empty task",
    false,
    round_trip_round,
    (const struct target[]){
        {"tactus p50 ns", "cache line p50 ns", 1.3, false},
        {"tactus p50 ns", "oneTBB p50 ns", 1, false},
        {0},
    },
};
