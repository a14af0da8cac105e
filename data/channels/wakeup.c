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

struct sleep wakeup_arm_sleeper(const struct store *store, bool is_peer)
{
    const bool is_relayed = is_peer && atomic_load(&store->header->is_crowded) && !hal_is_real_time();
    struct sleepers *sleepers = is_relayed ? &store->board->relayed : &store->board->direct;
    const struct sleep sleep = {&sleepers->futex, atomic_load(&sleepers->futex)};
    arm(&sleepers->armed);
    return sleep;
}

void wakeup_sleep(const struct store *store, struct sleep sleep, int64_t until_ns)
{
    if (store->shape.is_shared)
        hal_wait_shared(sleep.futex, sleep.expected, until_ns);
    else
        kernel_wait(store->kernel, sleep.futex, sleep.expected, until_ns);
}

void wakeup_sleepers(const struct store *store, struct sleepers *sleepers)
{
    const uint64_t armed = atomic_load(&sleepers->armed);
    atomic_fetch_add(&sleepers->futex, 1);
    if (store->shape.is_shared)
        hal_wake_shared(&sleepers->futex);
    else
        store->kernel->wake(store->kernel, &sleepers->futex);
    put_at_rest(&sleepers->armed, armed);
}

void wakeup_relay(const struct store *store)
{
    if (!holds_seal(&store->board->relayed.armed))
        wakeup_sleepers(store, &store->board->relayed);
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
    if (!holds_seal(&store->board->direct.armed))
        wakeup_sleepers(store, &store->board->direct);
    wakeup_relay(store);
}

void wakeup_regardless(const struct store *store)
{
    if (store->wake_fd >= 0)
        hal_eventfd_signal(store->wake_fd);
    wakeup_sleepers(store, &store->board->direct);
    wakeup_sleepers(store, &store->board->relayed);
}
