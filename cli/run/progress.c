/* Waiting for a run to end, with a progress line. */
#include "run/progress.h"

#include "cli.h"
#include "run/notices.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    MAX_EXECUTORS = 1 + TCT_MAX_CYCLES + TCT_MAX_LOW_LATENCY + TCT_MAX_WORKERS + TCT_MAX_GPUS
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
        totals.drops += stats.queue.dropped.full + stats.queue.dropped.expired + stats.queue.dropped.not_running +
                        stats.queue.dropped.at_stop;
        totals.ticks_per_ns += 1 / (double)stats.period_ns;
    }
    return totals;
}

static void show(struct tct_runtime *runtime, const struct progress *progress, int64_t elapsed_ns)
{
    const struct totals totals = add_up(runtime);
    const bool bounded = progress->duration_ns != TCT_FOREVER;
    const bool winds_down = progress->has_wind_down && tct_stop_is_pending(runtime);
    char line[256];
    snprintf(line, sizeof line,
             "%.1fs%s%s  %s%sticks %" PRIu64 "  skipped %" PRIu64 "  overruns %" PRIu64 "  misses %" PRIu64
             "  drops %" PRIu64 "  (%s)",
             (double)elapsed_ns / (double)TCT_S, bounded ? " of " : "",
             bounded ? tct_duration_format(progress->duration_ns).text : "",
             tct_fault_read(runtime, NULL) == TCT_OK ? "FAULTED  " : "", winds_down ? "WINDING DOWN  " : "",
             totals.ticks, totals.skipped, totals.overruns, totals.misses, totals.drops,
             winds_down ? "a second Ctrl-C cuts it short" : "Ctrl-C stops");
    const size_t width = (size_t)cli_progress_width();
    if (width < sizeof line)
        line[width] = '\0';
    notice_show_progress(line);
}

/* Says so at once, and returns when the run is to end for it. */
static int64_t announce_fault(struct tct_runtime *runtime, const struct progress *progress)
{
    struct tct_fault_info fault;
    if (tct_fault_read(runtime, &fault) != TCT_OK)
        return 0;
    if (fault.reason != TCT_FAULT_CRASH) /* the event callback says that, since this thread may be too late */
        notice_fault(&fault);
    return progress->ends_after_fault ? fault.time_ns + TCT_S : TCT_FOREVER;
}

enum tct_status progress_follow(struct tct_runtime *runtime, const struct progress *progress, struct tct_error *error)
{
    const bool is_shown = isatty(STDERR_FILENO);
    const int64_t began_ns = tct_now(runtime);
    const double ticks_per_ns = add_up(runtime).ticks_per_ns;
    int64_t step_ns = REFRESH_NS;
    if (progress->is_virtual && !progress->ends_after_fault)
        step_ns = ticks_per_ns > 0 ? (int64_t)(VIRTUAL_TICKS_PER_REFRESH / ticks_per_ns) : 3600 * TCT_S;

    enum tct_status status;
    int64_t ends_ns = 0;
    for (int64_t shown_ns = 0; (status = tct_wait(runtime, step_ns, error)) == TCT_TIMED_OUT;) {
        ends_ns = ends_ns ? ends_ns : announce_fault(runtime, progress);
        /* A second request would cut the wind-down short. */
        if (ends_ns && tct_now(runtime) >= ends_ns && !tct_stop_is_pending(runtime))
            tct_request_stop(runtime);
        if (is_shown && cli_now() - shown_ns >= REFRESH_NS / 2) {
            shown_ns = cli_now();
            show(runtime, progress, tct_now(runtime) - began_ns);
        }
    }
    if (!ends_ns)
        announce_fault(runtime, progress);
    notice_show_progress("");
    return status;
}
