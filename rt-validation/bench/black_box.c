/* What the black box adds to a write. Two channels are alike but that only one is recorded, and they take turns. */
#include "peers.h"
#include "recordings.h"

#include <unistd.h>

enum {
    NUMBERS = 32, /* 256 B */
    SAMPLES = 1000,
    BURST = 32,
};

static struct {
    struct tct_writer *writers[2]; /* off, and on */
    size_t writes;                 /* in a sample */
    size_t taken;
    double samples[2][SAMPLES];
} timing;

static void take_sample(void)
{
    const size_t side = timing.taken % 2;
    double value[NUMBERS];
    fill_with_signals(value, NUMBERS, timing.taken);
    const int64_t began_ns = now_ns();
    for (size_t i = 0; i < timing.writes; i++)
        must(tct_writer_write(timing.writers[side], value), NULL);
    timing.samples[side][timing.taken++ / 2] = (double)(now_ns() - began_ns) / (double)timing.writes;
}

static int sample_in_tick(const struct tct_tick *tick, void *runtime)
{
    (void)tick;
    if (timing.taken < 2 * (size_t)SAMPLES)
        take_sample();
    else
        tct_request_stop(*(struct tct_runtime **)runtime);
    return 0;
}

static void sample_on_this_thread(void)
{
    use_cpu(host.last_cpu);
    while (timing.taken < 2 * (size_t)SAMPLES) {
        take_sample();
        burn(100 * TCT_US);
    }
    use_all_cpus(false);
}

static void add_samples(json_t *figures, const char *name, bool has_recorder)
{
    char side[64];
    snprintf(side, sizeof side, "%s%s,", name, has_recorder ? " with a recorder" : "");
    const double off_ns = quantile(timing.samples[0], SAMPLES, 0.5);
    add_figure(figures, side, "off ns", off_ns);
    add_figure(figures, side, "ns more", quantile(timing.samples[1], SAMPLES, 0.5) - off_ns);
}

static void measure(json_t *figures, const char *name, size_t writes, bool is_in_loop, bool has_recorder)
{
    const struct tct_channel_config channels[] = {{"off", TCT_CHANNEL_LATEST, .type = "float64[32]"},
                                                  {"on", TCT_CHANNEL_LATEST, .type = "float64[32]"}};
    const struct tct_table table = {.channels = channels, 2, .record = {.channels = &channels[1].name, 1}};
    struct tct_runtime *runtime;
    struct tct_error error;
    runtime = open_loop_in(table, (struct tct_cycle_config){.period_ns = TCT_MS, .watchdog_ns = TCT_OFF},
                           sample_in_tick, &runtime);
    timing.writes = writes;
    timing.taken = 0;
    for (size_t i = 0; i < 2; i++)
        must(tct_writer_open(runtime, channels[i].name, NUMBERS * sizeof(double), &timing.writers[i], &error), &error);
    const struct child recorder = has_recorder ? recorder_start(SCRATCH("writes.mcap")) : (struct child){0};
    if (!is_in_loop)
        timing.taken = 2 * (size_t)SAMPLES; /* so that the run only locks the memory */
    must(tct_start(runtime, &error), &error);
    must(tct_wait(runtime, -1, &error), &error);
    if (!is_in_loop) {
        timing.taken = 0;
        sample_on_this_thread();
    }
    if (has_recorder && (recorder_stop(recorder), count_values(SCRATCH("writes.mcap"))) != SAMPLES * writes)
        die("the recorder has not had every value");
    unlink(SCRATCH("writes.mcap"));
    tct_close(runtime);
    add_samples(figures, name, has_recorder);
}

static void one_round(json_t *figures)
{
    for (int has_recorder = 0; has_recorder < 2; has_recorder++) {
        measure(figures, "one a tick", 1, true, has_recorder);
        measure(figures, "32 a tick", BURST, true, has_recorder);
        measure(figures, "32, no loop", BURST, false, has_recorder);
    }
}

#define AT_MOST_40_NS(side)                               \
    {side ", ns more", NULL, 40, false},                  \
    {                                                     \
        side " with a recorder, ns more", NULL, 40, false \
    }

const struct benchmark black_box_write = {
    "black-box",
    "a write of 256 B with the black box on, against the same with it off",
    false,
    one_round,
    (const struct target[]){AT_MOST_40_NS("one a tick"), AT_MOST_40_NS("32 a tick"), AT_MOST_40_NS("32, no loop"), {0}},
};
