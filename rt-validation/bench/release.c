/* Release to first task, by a clock read inside the task, beside cyclictest on the same CPU with the same priority,
 * period and CPU latency request. */
#include "bench.h"
#include "peers.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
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

static void add_quantiles(json_t *figures, const char *side, struct samples *samples)
{
    add_figure(figures, side, "p50 ns", quantile(samples->latency_ns, samples->count, 0.5));
    add_figure(figures, side, "p99 ns", quantile(samples->latency_ns, samples->count, 0.99));
    add_figure(figures, side, "p99.9 ns", quantile(samples->latency_ns, samples->count, 0.999));
    add_figure(figures, side, "max ns", quantile(samples->latency_ns, samples->count, 1));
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

static json_t *run_cyclictest(int64_t period_ns)
{
    int fd = memfd_create("cyclictest", 0);
    char options[5][48];
    snprintf(options[0], sizeof *options, "--priority=%d", LOOP_PRIORITY);
    snprintf(options[1], sizeof *options, "--affinity=%d", host.last_cpu);
    snprintf(options[2], sizeof *options, "--interval=%d", (int)(period_ns / TCT_US));
    snprintf(options[3], sizeof *options, "--loops=%d", (int)(ROUND_S * TCT_S / period_ns));
    snprintf(options[4], sizeof *options, "--json=/proc/self/fd/%d", fd);
    char *const arguments[] = {"cyclictest", "--quiet",
                               "--mlockall", "--histogram=20000",
                               options[0],   options[1],
                               options[2],   options[3],
                               options[4],   host.has_cpu_latency ? "--latency=0" : "--default-system",
                               NULL};

    pid_t child = fork();
    if (child == 0) {
        use_all_cpus(true); /* it takes only CPUs that are in the mask it starts with */
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        execvp(arguments[0], arguments);
        _exit(EXIT_FAILURE);
    }
    int status = EXIT_FAILURE;
    waitpid(child, &status, 0);
    json_t *result = status == 0 ? json_loadfd(fd, 0, NULL) : NULL;
    close(fd);
    if (!result)
        die("cyclictest did not run; it is in the package rt-tests");
    return result;
}

/* Its histogram rounds down to microseconds, which is in its favour. Samples past the histogram count as the maximum.
 */
static void measure_cyclictest(json_t *figures, int64_t period_ns, struct samples *samples)
{
    json_t *result = run_cyclictest(period_ns);
    json_t *histogram;
    json_int_t cycles;
    json_int_t max_us;
    if (json_unpack(result, "{s{s{so sI sI}}}", "thread", "0", "histogram", &histogram, "cycles", &cycles, "max",
                    &max_us) != 0 ||
        cycles > MAX_SLOTS)
        die("cyclictest's JSON is not as expected");

    samples->count = 0;
    const char *us;
    json_t *count;
    json_object_foreach(histogram, us, count)
        for (json_int_t i = 0; i < json_integer_value(count) && samples->count < (size_t)cycles; i++)
            samples->latency_ns[samples->count++] = strtod(us, NULL) * TCT_US;
    while (samples->count < (size_t)cycles)
        samples->latency_ns[samples->count++] = (double)(max_us * TCT_US);
    json_decref(result);
    add_quantiles(figures, "cyclictest", samples);
}

static void measure_both(json_t *figures, int64_t period_ns)
{
    measure_cyclictest(figures, period_ns, &taken);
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
