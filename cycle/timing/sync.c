/* Keeping a grid in phase with another clock. */
#include "cycle/timing/sync.h"

#include "runtime/core/util.h"

#include <math.h>
#include <tactus/units.h>

enum {
    SETTLING_REPORTS = 50, /* the loop's time constant */
    SMOOTHING_REPORTS = 16,
    OUTLIER_WINDOWS = 4, /* in lock, no report counts for more than this many times `lock_within` */
};

/* At high rates, a shorter time constant would turn the reports' noise into more trim than is allowed. */
static const double LEAST_SETTLING_NS = 100 * TCT_MS;

static double clamp(double value, double limit)
{
    return fmax(-limit, fmin(value, limit));
}

static double max_trim(const struct sync *sync)
{
    return (double)sync->config.max_trim_ppb * 1e-9;
}

static bool has_lock(const struct sync *sync)
{
    return sync->state == TCT_SYNC_LOCKED || sync->state == TCT_SYNC_HOLDOVER;
}

struct sync sync_make(const struct tct_sync_config *config, struct period period)
{
    return (struct sync){*config, period, config->enabled ? TCT_SYNC_SEARCHING : TCT_SYNC_OFF,
                         .spacing_ns = period_whole_ns(period)};
}

/* To within half a period of zero, exactly, even for a clock that counts from the year 2000. */
static double wrapped(struct period period, int64_t error_ns)
{
    __extension__ int64_t rest = (int64_t)((__int128)error_ns * period.divisor % period.ns);
    if (2 * rest > period.ns)
        rest -= period.ns;
    else if (2 * rest < -period.ns)
        rest += period.ns;
    return (double)rest / (double)period.divisor;
}

static double settling_ns_of(const struct sync *sync)
{
    return fmax(LEAST_SETTLING_NS, SETTLING_REPORTS * (double)sync->spacing_ns);
}

static void steer(struct sync *sync, double error_ns)
{
    const double spacing_ns = (double)sync->spacing_ns;
    const double settling_ns = settling_ns_of(sync);
    sync->owed_ns = -2 * error_ns * spacing_ns / settling_ns;
    /* Anti-windup: an error that the clamp keeps the grid from correcting says nothing of the drift. */
    if (fabs(sync->drift + sync->owed_ns / spacing_ns) <= max_trim(sync))
        sync->drift = clamp(sync->drift - error_ns * spacing_ns / (settling_ns * settling_ns), max_trim(sync));
}

void sync_report(struct sync *sync, int64_t release_ns, int64_t phase_error_ns)
{
    if (sync->has_report && release_ns == sync->reported_ns)
        return;
    double error_ns = wrapped(sync->period, phase_error_ns);
    if (has_lock(sync))
        error_ns = clamp(error_ns, OUTLIER_WINDOWS * (double)sync->config.lock_within_ns);
    sync->error_ns += (error_ns - sync->error_ns) / (sync->has_report ? SMOOTHING_REPORTS : 1);
    /* It at most doubles, so that one gap does not pass for a slower rate of reports. */
    if (sync->has_report)
        sync->spacing_ns = min_i64(release_ns - sync->reported_ns, 2 * sync->spacing_ns);
    sync->has_report = true;
    sync->reported_ns = release_ns;
    steer(sync, error_ns);

    bool in_lock = fabs(sync->error_ns) <= (double)sync->config.lock_within_ns;
    /* An error that is only passing through zero peaks one time constant later. */
    sync->settled_ns = in_lock && !has_lock(sync) ? sync->settled_ns + sync->spacing_ns : 0;
    if (in_lock && (has_lock(sync) || (double)sync->settled_ns >= 2 * settling_ns_of(sync))) {
        sync->state = TCT_SYNC_LOCKED;
        sync->confirmed_ns = release_ns;
    }
}

int64_t sync_advance(struct sync *sync, int64_t release_ns, uint64_t slots)
{
    if (has_lock(sync) && release_ns - sync->confirmed_ns > sync->config.holdover_ns)
        sync->state = TCT_SYNC_LOST;
    else if (has_lock(sync) && release_ns - sync->confirmed_ns > 2 * sync->spacing_ns)
        sync->state = TCT_SYNC_HOLDOVER;

    const double span_ns = (double)slots * (double)sync->period.ns / (double)sync->period.divisor;
    const double move_ns = clamp(sync->drift * span_ns + sync->owed_ns, max_trim(sync) * span_ns);
    sync->owed_ns -= move_ns - sync->drift * span_ns;
    sync->carried_ns += move_ns;
    const int64_t whole_ns = (int64_t)sync->carried_ns;
    sync->carried_ns -= (double)whole_ns;
    return whole_ns;
}
