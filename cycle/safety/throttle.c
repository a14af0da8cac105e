/* Finding the loop that is about to get its CPU throttled. */
#include "cycle/safety/throttle.h"

#include "cycle/cycle.h"

static const int64_t LEAST_INTERVAL_NS = 50 * TCT_MS;
static const int64_t BUSY_FOR_NS = 500 * TCT_MS;
static const int64_t YIELD_NS = 200 * TCT_MS;
static const double FULL_SHARE = 0.93;
static const double NOTABLE_SHARE = 0.1;

static int cpu_of(const struct tct_cycle *cycle)
{
    return atomic_load_explicit(&cycle->record->cpu, memory_order_relaxed);
}

static void measure(struct tct_cycle *cycle, int64_t interval_ns)
{
    struct cpu_share *own = &cycle->watch.cpu_share;
    const pid_t tid = atomic_load(&cycle->tid);
    const int64_t used_ns = tid ? hal_thread_cpu_ns(tid) : 0;
    const bool is_real_time = cycle_priority(cycle) > 0 && !atomic_load(&cycle->demoted);
    own->share = is_real_time && own->used_ns > 0 ? (double)(used_ns - own->used_ns) / (double)interval_ns : 0;
    own->used_ns = used_ns;
}

/* Whether its CPU is full, it is the least urgent of those that fill it, and a more urgent loop would suffer. */
static bool is_to_blame(const struct roster *roster, const struct tct_cycle *cycle)
{
    if (cycle->watch.cpu_share.share < NOTABLE_SHARE || cpu_of(cycle) < 0)
        return false;
    double total = 0;
    bool has_victim = false;
    size_t at = 0;
    for (const struct tct_cycle *other; (other = roster_next(roster, &at));) {
        if (cpu_of(other) != cpu_of(cycle))
            continue;
        if (cycle_priority(other) < cycle_priority(cycle) && other->watch.cpu_share.share >= NOTABLE_SHARE)
            return false;
        total += other->watch.cpu_share.share;
        has_victim |= cycle_priority(other) > cycle_priority(cycle);
    }
    return has_victim && total >= FULL_SHARE;
}

void throttle_look(const struct roster *roster, int64_t now_ns, int64_t *looked_ns)
{
    const int64_t from_ns = *looked_ns;
    if (now_ns - from_ns < LEAST_INTERVAL_NS)
        return;
    *looked_ns = now_ns;
    size_t at = 0;
    for (struct tct_cycle *cycle; (cycle = roster_next(roster, &at));)
        measure(cycle, now_ns - from_ns);
    at = 0;
    for (struct tct_cycle *cycle; (cycle = roster_next(roster, &at));) {
        struct cpu_share *own = &cycle->watch.cpu_share;
        if (!is_to_blame(roster, cycle))
            own->busy_since_ns = 0;
        else if (own->busy_since_ns == 0)
            own->busy_since_ns = from_ns;
        else if (now_ns - own->busy_since_ns >= BUSY_FOR_NS)
            atomic_store(&own->yields_until_ns, now_ns + YIELD_NS);
    }
}
