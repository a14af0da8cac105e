/* A runtime's clock. Everything that ticks goes through it, so real and virtual time run the same code. */
#ifndef RUNTIME_CORE_CLOCK_H
#define RUNTIME_CORE_CLOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* 73 years, which keeps every sum of times far from overflowing. A virtual task that hangs takes until then. */
#define CLOCK_HORIZON_NS (INT64_C(1) << 61)

struct clock {
    int64_t (*now)(const struct clock *clock);
    /* As hal_wait and hal_wake. */
    void (*wait)(struct clock *clock, const _Atomic uint32_t *word, uint32_t expected, int64_t until_ns);
    void (*wake)(const _Atomic uint32_t *word);

    bool is_virtual;
    _Atomic int64_t virtual_ns;      /* written by the stepping thread alone */
    _Atomic int64_t wake_latency_ns; /* how late a virtual sleep ends */
};

void clock_init(struct clock *clock, bool is_virtual);

static inline int64_t clock_now(const struct clock *clock)
{
    return clock->now(clock);
}

static inline void clock_set(struct clock *clock, int64_t virtual_ns)
{
    atomic_store_explicit(&clock->virtual_ns, virtual_ns, memory_order_relaxed);
}

#endif
