/* Precise release: the sleep, and learning how early to end it. */
#include "cycle/timing/waiter.h"

#include "base/util.h"

#include <tactus/table.h>
#include <tactus/units.h>

static const int64_t MAX_GUARD_NS = 100 * TCT_US;
static const int64_t MIN_GUARD_NS = 2 * TCT_US;
static const int64_t REST_NS = 50 * TCT_US; /* long enough that the kernel does put the thread to sleep */

int64_t waiter_most_spin_ns(int64_t spin_ns, int64_t period_ns)
{
    return spin_ns == TCT_SPIN_AUTO ? min_i64(MAX_GUARD_NS, period_ns / 4) : max_i64(spin_ns, 0);
}

struct waiter waiter_make(struct kernel *kernel, struct waiter_setup setup)
{
    struct waiter waiter = {.kernel = kernel, .period_ns = setup.period_ns, .max_awake_ns = INT64_MAX};
    if (setup.spin_ns > 0)
        waiter.guard_ns = setup.spin_ns;
    else if (setup.spin_ns == TCT_SPIN_AUTO && setup.has_priority)
        waiter.guard_ns = waiter.guard_limit_ns = waiter_most_spin_ns(setup.spin_ns, setup.period_ns);

    /* RLIMIT_RTTIME kills a real-time thread that never sleeps, as one that is always late would not. */
    if (setup.has_priority && setup.rttime_limit_us < (uint64_t)(INT64_MAX / TCT_US))
        waiter.max_awake_ns = (int64_t)setup.rttime_limit_us * TCT_US / 4;
    return waiter;
}

/* A wake that came too late adds an eighth, and a millisecond's worth of timely ones takes off a 2048th. That settles
 * where about one wake in 250 is late at 1 kHz or less, and at higher rates about four a second. A wake that no
 * allowed guard would have caught teaches nothing. */
static void learn(struct waiter *waiter, int64_t late_ns)
{
    if (late_ns > waiter->guard_limit_ns)
        return;
    int64_t guard_ns = waiter->guard_ns;
    if (late_ns > guard_ns) {
        guard_ns += guard_ns / 8;
    } else if ((waiter->timely_ns += waiter->period_ns) >= TCT_MS) {
        waiter->timely_ns = 0;
        guard_ns -= guard_ns / 2048 + 1;
    }
    waiter->guard_ns = min_i64(max_i64(guard_ns, MIN_GUARD_NS), waiter->guard_limit_ns);
}

void waiter_note_sleep(struct waiter *waiter, int64_t from_ns, int64_t until_ns)
{
    if (until_ns - from_ns >= REST_NS)
        waiter->rested_ns = until_ns;
}

int64_t waiter_plan_wake(const struct waiter *waiter, int64_t release_ns, int64_t now_ns)
{
    const int64_t until_ns = release_ns - waiter->guard_ns;
    return now_ns - waiter->rested_ns > waiter->max_awake_ns ? max_i64(until_ns, now_ns + REST_NS) : until_ns;
}

void waiter_note_wake(struct waiter *waiter, int64_t from_ns, int64_t until_ns, int64_t woke_ns)
{
    waiter_note_sleep(waiter, from_ns, until_ns);
    if (waiter->guard_limit_ns > 0)
        learn(waiter, woke_ns - until_ns);
}
