/* The real and the virtual clock. */
#include "runtime/core/clock.h"

#include "hal/clock.h"
#include "runtime/core/util.h"

static int64_t real_now(const struct clock *clock)
{
    (void)clock;
    return hal_now();
}

static void real_wait(struct clock *clock, const _Atomic uint32_t *word, uint32_t expected, int64_t until_ns)
{
    (void)clock;
    hal_wait(word, expected, until_ns);
}

static int64_t virtual_now(const struct clock *clock)
{
    return atomic_load_explicit(&clock->virtual_ns, memory_order_relaxed);
}

static void virtual_wait(struct clock *clock, const _Atomic uint32_t *word, uint32_t expected, int64_t until_ns)
{
    (void)word, (void)expected;
    clock_set(clock, time_after(until_ns, atomic_load_explicit(&clock->wake_latency_ns, memory_order_relaxed)));
}

static void virtual_wake(const _Atomic uint32_t *word)
{
    (void)word;
}

void clock_init(struct clock *clock, bool is_virtual)
{
    *clock = is_virtual ? (struct clock){virtual_now, virtual_wait, virtual_wake, .is_virtual = true}
                        : (struct clock){real_now, real_wait, hal_wake, .is_virtual = false};
}
