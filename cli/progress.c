/* Waiting for a run to end, with a progress line. */
#include "progress.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    MAX_EXECUTORS = 1 + TCT_MAX_CYCLES + TCT_MAX_LOW_LATENCY + TCT_MAX_WORKERS
};

static const int64_t REFRESH_NS = 200 * TCT_MS;
static const double VIRTUAL_TICKS_PER_REFRESH = 2e6;

struct totals {
    uint64_t ticks, skipped, overruns, misses, drops;
    double ticks_per_ns;
};

static struct totals add_up(struct tct_runtime *runtime)
{
    struct tct_capabilities executors[MAX_EXECUTORS];
    size_t count = tct_executor_capabilities(runtime, executors, MAX_EXECUTORS);
    struct totals totals = {0};
    for (size_t i = 0; i < count && i < MAX_EXECUTORS; i++) {
        struct tct_cycle_stats stats;
        if (tct_cycle_stats_read(runtime, executors[i].name, &stats) != TCT_OK)
            continue;
        totals.ticks += stats.ticks;
        totals.skipped += stats.skipped;
        totals.overruns += stats.overruns;
        totals.misses += stats.deadline_misses;
        totals.drops += stats.queue.dropped.full + stats.queue.dropped.expired;
        totals.ticks_per_ns += 1 / (double)stats.period_ns;
    }
    return totals;
}

/* Cut to the terminal's width, since a line that wraps cannot be written over. */
static void show(struct tct_runtime *runtime, int64_t elapsed_ns, int64_t duration_ns)
{
    const struct totals totals = add_up(runtime);
    bool bounded = duration_ns != TCT_FOREVER;
    char line[200];
    snprintf(line, sizeof line,
             "%.1fs%s%s  ticks %" PRIu64 "  skipped %" PRIu64 "  overruns %" PRIu64 "  misses %" PRIu64
             "  drops %" PRIu64 "  (Ctrl-C stops)",
             (double)elapsed_ns / (double)TCT_S, bounded ? " of " : "",
             bounded ? tct_duration_format(duration_ns).text : "", totals.ticks, totals.skipped, totals.overruns,
             totals.misses, totals.drops);
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    fprintf(stderr, "\r%.*s\033[K", size.ws_col > 0 ? size.ws_col - 1 : 79, line);
}

enum tct_status progress_follow(struct tct_runtime *runtime, int64_t duration_ns, bool is_virtual,
                                struct tct_error *error)
{
    if (!isatty(STDERR_FILENO))
        return tct_wait(runtime, -1, error);

    double ticks_per_ns = add_up(runtime).ticks_per_ns;
    int64_t step_ns = is_virtual && ticks_per_ns > 0 ? (int64_t)(VIRTUAL_TICKS_PER_REFRESH / ticks_per_ns) : REFRESH_NS;
    int64_t began_ns = tct_now(runtime);
    enum tct_status status;
    while ((status = tct_wait(runtime, step_ns, error)) == TCT_TIMED_OUT)
        show(runtime, tct_now(runtime) - began_ns, duration_ns);
    fputs("\r\033[K", stderr);
    return status;
}
