/* An hour of 100 numbers at 1 kHz, through every command that reads a recording. The file is in the page cache. */
#include "recordings.h"

#include <sys/stat.h>
#include <unistd.h>

#define HOUR SCRATCH("hour.mcap")
#define COPY SCRATCH("copy.mcap")

static double time_command(json_t *figures, const char *name, const char *const *command)
{
    const struct child_cost cost = child_wait(child_start(command));
    add_figure(figures, name, "s", cost.seconds);
    add_figure(figures, name, "MiB", cost.peak_mib);
    unlink(COPY);
    return cost.seconds;
}

static void one_round(json_t *figures)
{
    static const char read_all[] = "import os, sys; os.environ['TACTUS_LIBRARY'] = '" BUILD_DIR "/lib/libtactus.so'; "
                                   "sys.path.insert(0, '" BENCH_DIR "/../../python'); import tactus; "
                                   "assert sum(len(v) for v in tactus.read(sys.argv[1]).values()) == 7200000";
    static const char table[] = BENCH_DIR "/hour.yaml";
    use_all_cpus(true);
    time_command(
        figures, "run --sim --record",
        COMMAND(TACTUS, "run", table, "--sim", "--for", "1h", "--plugin", HOUR_PLUGIN, "--record", HOUR, "--force"));
    struct stat file;
    if (count_values(HOUR) != 2 * UINT64_C(3600000) || stat(HOUR, &file) != 0)
        die("the hour's recording is not whole");
    add_figure(figures, "file", "GB", (double)file.st_size / 1e9);
    const double seconds = time_command(figures, "replay", COMMAND(TACTUS, "replay", HOUR, "--plugin", HOUR_PLUGIN));
    add_figure(figures, "replay", "x real time", 3600 / seconds);
    time_command(figures, "replay -o", COMMAND(TACTUS, "replay", HOUR, "--plugin", HOUR_PLUGIN, "-o", COPY));
    time_command(figures, "export, 88 numbers,", COMMAND(TACTUS, "export", HOUR, "state"));
    time_command(figures, "export --json", COMMAND(TACTUS, "export", HOUR, "state", "--json"));
    time_command(figures, "report", COMMAND(TACTUS, "report", HOUR, "-o", "-"));
    time_command(figures, "tactus.read", COMMAND("/usr/bin/python3", "-B", "-c", read_all, HOUR));
    if (truncate(HOUR, file.st_size - 20000000) != 0)
        die("cannot cut the hour's recording");
    time_command(figures, "repair", COMMAND(TACTUS, "repair", HOUR, "-o", COPY));
    unlink(HOUR);
    use_all_cpus(false);
}

const struct benchmark hour_recorded = {
    "hour",
    "replay, and the other readers of an hour's recording",
    false,
    one_round,
    (const struct target[]){
        {"replay x real time", NULL, 200, true},
        {"export, 88 numbers, s", NULL, 10, false},
        {"report s", NULL, 10, false},
        {"tactus.read s", NULL, 10, false},
        {0},
    },
};
