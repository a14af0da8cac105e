/* Waking those that wait for a channel, in any process, with no system call while nobody does.
 *
 * A waiter arms a word, and then looks once more. A writer publishes, and then looks at the word. All of that is
 * sequentially consistent, so one sees the other. The word is at rest only while it is sealed, and arming breaks the
 * seal. So garbage in it costs a needless wake. A peer could still put back what the word held earlier, so the owner
 * also wakes everybody now and then, whatever the words say.
 *
 * Sleepers wait on a futex. Pollers wait on the channel's eventfd, which is never cleared: each has a detector of its
 * edges, so that one call wakes any number of them.
 *
 * Each thread that is woken costs the writer microseconds. So on a crowded channel, the ordinary threads of peers sleep
 * on a second futex. The writer wakes one thread of the owner's through the eventfd, and that one wakes them. */
#ifndef DATA_CHANNELS_WAKEUP_H
#define DATA_CHANNELS_WAKEUP_H

#include "data/channels/sealed.h"
#include "data/channels/store.h"

struct sleep {
    const _Atomic uint32_t *futex;
    uint32_t expected;
};

struct sleep wakeup_arm_sleeper(const struct store *store, bool is_peer);

/* May return early. */
void wakeup_sleep(const struct store *store, struct sleep sleep, int64_t until_ns);

/* The store must have its eventfd. */
void wakeup_arm_poller(const struct store *store);

void wakeup_sleepers(const struct store *store, struct sleepers *sleepers);
void wakeup_pollers(const struct store *store, _Atomic uint64_t *word);
void wakeup_count_write(const struct store *store, int64_t written_ns);

static inline void wakeup_after_write(const struct store *store, _Atomic uint64_t *pollers)
{
    if (!holds_seal(pollers) || !holds_seal(&store->board->relayed.armed))
        wakeup_pollers(store, pollers);
    if (!holds_seal(&store->board->direct.armed))
        wakeup_sleepers(store, &store->board->direct);
}

/* These two are rt-wake. */
static inline void wakeup_after_own_write(const struct store *store, int64_t written_ns)
{
    if (atomic_load(&store->header->is_watched) || atomic_load(&store->header->has_inputs))
        wakeup_count_write(store, written_ns);
    wakeup_after_write(store, &store->board->pollers_on_owner);
}

static inline void wakeup_after_peers_write(const struct store *store)
{
    wakeup_after_write(store, &store->board->pollers_on_peers);
}

/* For the owner's thread that relays, when the eventfd may have been signalled. */
void wakeup_relay(const struct store *store);

/* Has every waiter look again, though nothing was written. rt-wake */
void wakeup_all(const struct store *store);

/* The same, even if none seems to be waiting. */
void wakeup_regardless(const struct store *store);

#endif
