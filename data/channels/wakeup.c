/* Waking those that wait for a channel. */
#include "data/channels/wakeup.h"

#include "hal/descriptor.h"

/* The step changes many bits, so that no small damage undoes it. */
static void arm(_Atomic uint64_t *word)
{
    const uint64_t step = UINT64_C(0x5851f42d4c957f2d);
    if (is_sealed(word, atomic_fetch_add(word, step) + step))
        atomic_fetch_add(word, step);
}

/* After the wake, so that a writer that is stopped or killed before it does not suppress another's. It fails if a
 * waiter has armed the word again. */
static void put_at_rest(_Atomic uint64_t *word, uint64_t armed)
{
    sealed_try_replace(word, armed, armed);
}

uint32_t wakeup_arm_sleeper(const struct store *store)
{
    const uint32_t armed = atomic_load(&store->board->futex);
    arm(&store->board->sleepers);
    return armed;
}

void wakeup_sleep(const struct store *store, uint32_t armed, int64_t until_ns)
{
    if (store->shape.is_shared)
        hal_wait_shared(&store->board->futex, armed, until_ns);
    else
        kernel_wait(store->kernel, &store->board->futex, armed, until_ns);
}

void wakeup_sleepers(const struct store *store)
{
    const uint64_t armed = atomic_load(&store->board->sleepers);
    atomic_fetch_add(&store->board->futex, 1);
    if (store->shape.is_shared)
        hal_wake_shared(&store->board->futex);
    else
        store->kernel->wake(store->kernel, &store->board->futex);
    put_at_rest(&store->board->sleepers, armed);
}

void wakeup_arm_poller(const struct store *store)
{
    arm(&store->board->pollers_on_owner);
    if (store->shape.peer_writers > 0)
        arm(&store->board->pollers_on_peers);
}

void wakeup_count_write(const struct store *store, int64_t written_ns)
{
    if (!holds_seal(&store->board->pollers_on_owner))
        atomic_store_explicit(&store->header->written_ns, written_ns, memory_order_relaxed);
    atomic_fetch_add(&store->header->writes, 1);
}

void wakeup_pollers(const struct store *store, _Atomic uint64_t *word)
{
    const uint64_t armed = atomic_load(word);
    hal_eventfd_signal(store->wake_fd);
    put_at_rest(word, armed);
}

/* Pollers stay armed, so that the next write is still noted with its time. */
void wakeup_all(const struct store *store)
{
    if (!holds_seal(&store->board->pollers_on_owner))
        hal_eventfd_signal(store->wake_fd);
    if (!holds_seal(&store->board->sleepers))
        wakeup_sleepers(store);
}

void wakeup_regardless(const struct store *store)
{
    hal_eventfd_signal(store->wake_fd);
    wakeup_sleepers(store);
}
