/* Busy-window analysis with release jitter. A window opens when every loop at or above a priority becomes ready at
 * once, and lasts until the CPU has nothing of theirs left; the worst response is that of some tick in it. */
#include "cycle/timing/response.h"

#include "base/util.h"

#include <math.h>
#include <tactus/units.h>

enum {
    MOST_STEPS = 400 /* for one loop, after which a looser bound has to do */
};

/* So far below INT64_MAX that a table's worth of demands within it can be added up. */
static const int64_t HORIZON_NS = 100 * 3600 * TCT_S;

static int64_t divide_up(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

int64_t demand_of_ticks(const struct demand *demand, int64_t ticks)
{
    int64_t by_when_ns[TCT_WHEN_STOPPING + 1] = {0};
    for (const struct tct_task_config *task = demand->tasks; task && task < demand->tasks + demand->task_count; task++)
        by_when_ns[task->when] += task->budget_ns * (task->every > 1 ? divide_up(ticks, task->every) : ticks);
    return ticks * demand->queue_ns + by_when_ns[TCT_WHEN_ALWAYS] +
           max_i64(max_i64(by_when_ns[TCT_WHEN_NORMAL], by_when_ns[TCT_WHEN_STOPPING]), by_when_ns[TCT_WHEN_FAULT]);
}

double demand_share(const struct demand *demand)
{
    double by_when_ns[TCT_WHEN_STOPPING + 1] = {0};
    for (const struct tct_task_config *task = demand->tasks; task && task < demand->tasks + demand->task_count; task++)
        by_when_ns[task->when] += (double)task->budget_ns / (double)max_i64(task->every, 1);
    return ((double)demand->queue_ns + by_when_ns[TCT_WHEN_ALWAYS] +
            fmax(fmax(by_when_ns[TCT_WHEN_NORMAL], by_when_ns[TCT_WHEN_STOPPING]), by_when_ns[TCT_WHEN_FAULT])) /
           (double)demand->period_ns;
}

double demand_share_spinning(const struct demand *demand)
{
    return demand_share(demand) + (double)demand->spin_ns / (double)demand->period_ns;
}

int64_t demand_within(const struct demand *demand, int64_t window_ns, int64_t latency_ns)
{
    const int64_t ticks = divide_up(window_ns + latency_ns, demand->period_ns);
    return demand_of_ticks(demand, ticks) + ticks * demand->spin_ns;
}

struct level {
    const struct demand *all;
    size_t count;
    const struct demand *own;
    int64_t latency_ns;
    int64_t own_spin_ns; /* which delays its own tick only by way of an equal that it keeps waiting */
    int steps_left;
};

static bool is_rival(const struct level *level, const struct demand *other)
{
    return other != level->own && other->priority >= level->own->priority;
}

/* When the window's first `ticks` of its own have ended, searching upwards from `window_ns`. A tick that takes no time
 * still has to get the CPU. Returns -1 if that takes too long to find. */
static int64_t finish(struct level *level, int64_t ticks, int64_t window_ns)
{
    const int64_t work_ns = demand_of_ticks(level->own, ticks);
    const int64_t idle_ns = demand_of_ticks(level->own, 1) == 0 || work_ns == demand_of_ticks(level->own, ticks - 1);
    while (level->steps_left-- > 0 && window_ns < HORIZON_NS) {
        int64_t needed_ns = work_ns + ticks * level->own_spin_ns;
        for (const struct demand *other = level->all; other < level->all + level->count; other++)
            needed_ns += is_rival(level, other) ? demand_within(other, window_ns + idle_ns, level->latency_ns) : 0;
        if (needed_ns <= window_ns)
            return window_ns;
        window_ns = needed_ns;
    }
    return -1;
}

int64_t worst_response(const struct demand *all, size_t count, const struct demand *own, int64_t latency_ns)
{
    struct level level = {all, count, own, latency_ns, 0, MOST_STEPS};
    double rivals_share = 0;
    double burst_ns = 2 * (double)(demand_of_ticks(own, 1) + own->spin_ns);
    for (const struct demand *other = all; other < all + count; other++) {
        if (!is_rival(&level, other))
            continue;
        const double share = demand_share_spinning(other);
        rivals_share += share;
        burst_ns += 2 * (double)(demand_of_ticks(other, 1) + other->spin_ns) + share * (double)latency_ns;
        level.own_spin_ns = other->priority == own->priority ? own->spin_ns : level.own_spin_ns;
    }
    if (rivals_share >= 1 ||
        rivals_share + demand_share(own) + (double)level.own_spin_ns / (double)own->period_ns > 1 + 1e-12)
        return TCT_FOREVER;

    int64_t worst_ns = 0;
    for (int64_t ticks = 1, window_ns = 0; (window_ns = finish(&level, ticks, window_ns)) >= 0; ticks++) {
        worst_ns = max_i64(worst_ns, window_ns - (ticks - 1) * own->period_ns - level.own_spin_ns);
        if (window_ns + latency_ns <= ticks * own->period_ns)
            return latency_ns + worst_ns;
    }
    const double loose_ns =
        ceil(burst_ns / (1 - rivals_share)); /* with each demand as a burst and then a steady flow */
    return loose_ns < (double)HORIZON_NS ? latency_ns + (int64_t)loose_ns : TCT_FOREVER;
}
