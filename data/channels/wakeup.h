/* Waking those that wait for a channel, in any process, with no system call while nobody does.
 *
 * A waiter arms a word, and then looks once more. A writer publishes, and then looks at the word. All of that is
 * sequentially consistent, so one sees the other. The word is at rest only while it is sealed, and arming breaks the
 * seal. So garbage in it costs a needless wake. A peer could still put back what the word held earlier, so the owner
 * also wakes everybody now and then, whatever the words say.
 *
 * Sleepers wait on a futex. Pollers wait on the channel's eventfd, which is never cleared: each has a detector of its
 * edges, so that one call wakes any number of them. */
#ifndef DATA_CHANNELS_WAKEUP_H
#define DATA_CHANNELS_WAKEUP_H

#include "data/channels/sealed.h"
#include "data/channels/store.h"

/* Returns what to pass to wakeup_sleep. */
uint32_t wakeup_arm_sleeper(const struct store *store);

/* May return early. */
void wakeup_sleep(const struct store *store, uint32_t armed, int64_t until_ns);

/* The store must have its eventfd. */
void wakeup_arm_poller(const struct store *store);

void wakeup_sleepers(const struct store *store);
void wakeup_pollers(const struct store *store, _Atomic uint64_t *word);
void wakeup_count_write(const struct store *store, int64_t written_ns);

/* These two are rt-wake. */
static inline void wakeup_after_own_write(const struct store *store, int64_t written_ns)
{
    if (atomic_load(&store->header->is_watched) || atomic_load(&store->header->has_inputs))
        wakeup_count_write(store, written_ns);
    if (!holds_seal(&store->board->pollers_on_owner))
        wakeup_pollers(store, &store->board->pollers_on_owner);
    if (!holds_seal(&store->board->sleepers))
        wakeup_sleepers(store);
}

static inline void wakeup_after_peers_write(const struct store *store)
{
    if (!holds_seal(&store->board->pollers_on_peers))
        wakeup_pollers(store, &store->board->pollers_on_peers);
    if (!holds_seal(&store->board->sleepers))
        wakeup_sleepers(store);
}

/* Has every waiter look again, though nothing was written. rt-wake */
void wakeup_all(const struct store *store);

/* The same, even if none seems to be waiting. The store must have its eventfd. */
void wakeup_regardless(const struct store *store);

#endif
