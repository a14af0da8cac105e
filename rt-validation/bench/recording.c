/* `tactus record` on a default table whose 1 kHz loop writes 20 million numbers a second, for a minute. */
#include "recordings.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    CHANNELS = 20,
    NUMBERS = 1000,
    SECONDS = 60,
    SLOTS = 1000 * SECONDS,
};

static struct tct_writer *writers[CHANNELS];
static uint64_t next_slot, written;

/* It makes up for slots that the host has made it skip, so that the recorder is spared nothing. */
static int write_all(const struct tct_tick *tick, void *context)
{
    (void)context;
    for (const uint64_t end = next_slot + 2; next_slot <= tick->slot && next_slot < end; next_slot++) {
        for (size_t i = 0; i < CHANNELS; i++, written++) {
            fill_with_signals(tct_writer_borrow(writers[i]), NUMBERS, next_slot + 1000003 * i);
            must(tct_writer_publish(writers[i], TCT_NOW), NULL);
        }
    }
    return 0;
}

static struct tct_runtime *open_robot(void)
{
    char names[CHANNELS][16];
    struct tct_channel_config channels[CHANNELS];
    for (size_t i = 0; i < CHANNELS; i++) {
        snprintf(names[i], sizeof names[i], "signals_%zu", i);
        channels[i] = (struct tct_channel_config){names[i], TCT_CHANNEL_LATEST, .type = "float64[1000]"};
    }
    struct tct_runtime *runtime =
        open_loop_in((struct tct_table){.channels = channels, CHANNELS},
                     (struct tct_cycle_config){.period_ns = TCT_MS, .watchdog_ns = TCT_OFF}, write_all, NULL);
    struct tct_error error;
    for (size_t i = 0; i < CHANNELS; i++)
        must(tct_writer_open(runtime, names[i], NUMBERS * sizeof(double), &writers[i], &error), &error);
    return runtime;
}

static void one_round(json_t *figures)
{
    const char *path = SCRATCH("minute.mcap");
    next_slot = written = 0;
    struct tct_runtime *runtime = open_robot();
    use_all_cpus(true);
    const struct child recorder = recorder_start(path);
    use_all_cpus(false);
    const struct tct_cycle_stats loop = run_loop(runtime, TCT_MS, SLOTS);
    const struct child_cost cost = recorder_stop(recorder);
    const uint64_t recorded = count_values(path);
    struct stat file = {0};
    stat(path, &file);
    unlink(path);
    add_figure(figures, "recorded", "million numbers/s", (double)recorded * NUMBERS / SECONDS / 1e6);
    add_figure(figures, "lost", "values", (double)(written - recorded));
    add_figure(figures, "recorder", "% of a core", 100 * cost.cpu_seconds / SECONDS);
    add_figure(figures, "recorder", "MiB at most", cost.peak_mib);
    add_figure(figures, "file", "GB", (double)file.st_size / 1e9);
    add_figure(figures, "loop", "latency p99 us", (double)loop.latency_ns.p99 / 1e3);
}

const struct benchmark recording_rate = {
    "recording",
    "20 million numbers a second to a file, for a minute",
    false,
    one_round,
    (const struct target[]){
        {"recorded million numbers/s", NULL, 19.99, true},
        {"lost values", NULL, 0, false},
        {"recorder % of a core", NULL, 50, false},
        {0},
    },
};
