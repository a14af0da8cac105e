/* The cycles of a runtime, for threads that cannot take the manager's lock. Changed under that lock, and read in an RCU
 * section; one that is taken off may be freed after a grace period. */
#ifndef CYCLE_ROSTER_H
#define CYCLE_ROSTER_H

#include <stdatomic.h>
#include <tactus/table.h>

struct tct_cycle;

struct roster {
    _Atomic size_t places_used;
    _Atomic(struct tct_cycle *) places[TCT_MAX_CYCLES];
};

/* Puts `cycle` where `earlier` is. Either may be NULL. */
static inline void roster_replace(struct roster *roster, const struct tct_cycle *earlier, struct tct_cycle *cycle)
{
    size_t place = 0;
    while (atomic_load_explicit(&roster->places[place], memory_order_relaxed) != earlier)
        place++;
    atomic_store(&roster->places[place], cycle);
    if (place == atomic_load(&roster->places_used))
        atomic_store(&roster->places_used, place + 1);
}

/* The next cycle from place `*at` on, or NULL. */
static inline struct tct_cycle *roster_next(const struct roster *roster, size_t *at)
{
    struct tct_cycle *cycle = NULL;
    while (!cycle && *at < atomic_load(&roster->places_used))
        cycle = atomic_load(&roster->places[(*at)++]);
    return cycle;
}

#endif
