/* Release to first task, by a clock read inside the task, beside cyclictest on the same CPU with the same priority,
 * period and CPU latency request. */
#include "bench.h"
#include "peers.h"
#include "verdict/cyclictest.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    ROUND_S = 5,
    MAX_SLOTS = ROUND_S * 8000
};

struct samples {
    double latency_ns[MAX_SLOTS];
    size_t count;
};

static struct samples taken;

static const struct {
    const char *name;
    double share;
} quantiles[] = {{"p50 ns", 0.5}, {"p99 ns", 0.99}, {"p99.9 ns", 0.999}, {"max ns", 1}};

static void add_quantiles(json_t *figures, const char *side, struct samples *samples)
{
    for (size_t i = 0; i < sizeof quantiles / sizeof *quantiles; i++)
        add_figure(figures, side, quantiles[i].name, quantile(samples->latency_ns, samples->count, quantiles[i].share));
}

/* A late wake runs the newest slot. cyclictest charges such a wake to the slot it slept for, so this does too. */
static int sample(const struct tct_tick *tick, void *context)
{
    int64_t late_ns = now_ns() - tick->release_ns;
    struct samples *samples = context;
    samples->latency_ns[samples->count++] = (double)(late_ns + (int64_t)tick->skipped * tick->period_ns);
    return 0;
}

/* The CPU time is that of all the runtime's threads, from its start to its close. */
static void measure_tactus(json_t *figures, int64_t period_ns, struct samples *samples)
{
    samples->count = 0;
    struct tct_runtime *runtime = open_loop((struct tct_cycle_config){.period_ns = period_ns}, sample, samples);
    int64_t cpu_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) - read_clock(CLOCK_PROCESS_CPUTIME_ID);
    const struct tct_cycle_stats stats = run_loop(runtime, period_ns, (size_t)(ROUND_S * TCT_S / period_ns));
    cpu_ns += read_clock(CLOCK_PROCESS_CPUTIME_ID) - read_clock(CLOCK_THREAD_CPUTIME_ID);
    if (stats.ticks != samples->count)
        die("the loop counted ticks that its task did not see");
    add_quantiles(figures, "tactus", samples);
    add_figure(figures, "tactus", "% of a core", 100 * (double)cpu_ns / (double)(ROUND_S * TCT_S));
}

static void measure_cyclictest(json_t *figures, int64_t period_ns)
{
    static struct wakes wakes;
    wakes = (struct wakes){0};
    const struct cyclictest_setup setup = {
        host.last_cpu, LOOP_PRIORITY, period_ns, ROUND_S * TCT_S, {0, host.has_cpu_latency}};
    struct program program;
    if (cyclictest_start(&program, &setup) != 0)
        die("cyclictest did not start; it is in the package rt-tests");
    while (!program_has_ended(&program))
        sleep(1);
    if (!cyclictest_collect(&program, &wakes))
        die("cyclictest gave no result");
    program_close(&program);
    for (size_t i = 0; i < sizeof quantiles / sizeof *quantiles; i++)
        add_figure(figures, "cyclictest", quantiles[i].name, (double)wakes_quantile_ns(&wakes, quantiles[i].share));
}

static void measure_both(json_t *figures, int64_t period_ns)
{
    measure_cyclictest(figures, period_ns);
    measure_tactus(figures, period_ns, &taken);
}

static void round_1khz(json_t *figures)
{
    measure_both(figures, TCT_MS);
}

static void round_watched(json_t *figures)
{
    readers_start();
    measure_both(figures, TCT_MS);
    readers_stop();
}

static void round_8khz(json_t *figures)
{
    measure_both(figures, 125 * TCT_US);
}

static int churn(void *runtime, const void *args, void *result)
{
    (void)args, (void)result;
    burn(100 * TCT_US);
    tct_submit_auto(runtime, NULL, &(struct tct_task){.run = churn, .context = runtime}, NULL);
    return 0;
}

static int saturate(void *runtime)
{
    for (int i = 0; i < 64; i++)
        must(tct_submit_auto(runtime, NULL, &(struct tct_task){.run = churn, .context = runtime}, NULL), NULL);
    return 0;
}

static int sample_beside_pool(const struct tct_tick *tick, void *runtime)
{
    (void)runtime;
    return sample(tick, &taken);
}

static void round_beside_pool(json_t *figures)
{
    for (int saturated = 0; saturated < 2; saturated++) {
        taken.count = 0;
        struct tct_runtime *runtime = open_loop((struct tct_cycle_config){.period_ns = TCT_MS}, NULL, NULL);
        const struct tct_binding binding = {
            .run = sample_beside_pool, .context = runtime, .start = saturated ? saturate : NULL};
        must(tct_bind_hooks(runtime, "servo.task", &binding, NULL), NULL);
        run_loop(runtime, TCT_MS, 3000);
        add_quantiles(figures, saturated ? "pool saturated" : "pool idle", &taken);
    }
}

const struct benchmark loop_beside_pool = {
    "loop-beside-pool",
    "release to first task at 1 kHz, with the pool idle and saturated",
    true,
    round_beside_pool,
    (const struct target[]){{0}},
};

static const struct target targets_1khz[] = {
    {"cyclictest p50 ns", "tactus p50 ns", 50, true},
    {"cyclictest p99 ns", "tactus p99 ns", 50, true},
    {"cyclictest p99.9 ns", "tactus p99.9 ns", 1, true},
    {"tactus % of a core", NULL, 5, false},
    {0},
};

const struct benchmark release_1khz = {"release-1khz", "release to first task at 1 kHz", true, round_1khz,
                                       targets_1khz};
const struct benchmark release_watched = {"watched-release", "release to first task at 1 kHz, with ten readers", true,
                                          round_watched, targets_1khz};

const struct benchmark release_8khz = {
    "release-8khz",
    "release to first task at 8 kHz",
    true,
    round_8khz,
    (const struct target[]){{"cyclictest p99 ns", "tactus p99 ns", 20, true}, {0}},
};
