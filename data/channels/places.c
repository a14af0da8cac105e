/* Giving peers their places on a channel, and taking those back. */
#include "data/channels/places.h"

#include "base/error.h"
#include "base/text.h"
#include "base/util.h"
#include "data/channels/accounts.h"
#include "data/channels/wakeup.h"
#include "hal/descriptor.h"

enum {
    MOST_DIRECT_READERS = 2 /* of peers; past that, their wakes are relayed */
};

static const char *name_of(const struct channel *channel)
{
    return channel->writer.port.name;
}

static void publish_peers(struct channel *channel)
{
    const struct places *places = &channel->places;
    uint64_t peers = 0;
    uint64_t readers = 0;
    for (size_t peer = 0; peer < CHANNEL_MAX_PEERS; peer++) {
        peers |= (uint64_t)(places->readers[peer] > 0) << peer;
        readers += (uint64_t)__builtin_popcountll(places->readers[peer]);
    }
    for (uint32_t feeds = places->held_feeds; feeds; feeds &= feeds - 1)
        peers |= UINT64_C(1) << places->holders[__builtin_ctz(feeds)].peer;
    atomic_store(&channel->store.header->is_watched, readers > 0);
    const bool is_crowded =
        readers > MOST_DIRECT_READERS && hal_edges_watch(channel->host->relay_edges, channel->store.wake_fd) == 0;
    atomic_store(&channel->store.header->is_crowded, is_crowded);
    struct channel_record *record = channel->counts->record;
    counter_set(&record->peer_readers, readers);
    counter_set(&record->peer_writers, (uint64_t)__builtin_popcount(places->held_feeds));
    counter_set(&record->peers, (uint64_t)__builtin_popcountll(peers));
}

void places_open_reader(struct channel *channel, struct place place)
{
    pthread_mutex_lock(&channel->lock);
    channel->places.readers[place.peer] |= UINT64_C(1) << place.handle;
    publish_peers(channel);
    pthread_mutex_unlock(&channel->lock);
}

/* The owner and peers take turns at a `latest`, and each goes on from the other's position. */
enum tct_status places_admit_writer(struct channel *channel, struct tct_error *error)
{
    if (channel->store.shape.kind != TCT_CHANNEL_LATEST)
        return TCT_OK;
    char holder[32] = "the runtime's own program";
    if (channel->places.held_feeds)
        text_format(holder, sizeof holder, "process %d", channel->places.holders[FEED_FIRST_PEERS].pid);
    if (channel->writer.opened > 0 || channel->places.held_feeds)
        return FAIL(error, TCT_BUSY, "channel \"%s\" is a `latest`, which has one writer, and that one is open in %s",
                    name_of(channel), holder);
    if (channel->store.shape.peer_writers == 0)
        return TCT_OK;
    const uint64_t peers_newest = atomic_load(&channel->store.feeds[FEED_FIRST_PEERS].ring.marks->tail) - 1;
    if (peers_newest > channel->latest.position)
        channel->latest.position = peers_newest;
    feed_hand_over(&channel->store.feeds[FEED_FIRST_PEERS], channel->latest.position + 1);
    return TCT_OK;
}

static enum tct_status grant_feed(struct channel *channel, struct place place, size_t *granted, struct tct_error *error)
{
    struct store *store = &channel->store;
    struct places *places = &channel->places;
    const size_t feed = (size_t)__builtin_ctz(~(places->held_feeds | ((1U << FEED_FIRST_PEERS) - 1)));
    if (feed >= store_feed_count(&channel->store))
        return FAIL(error, TCT_BUSY, "channel \"%s\" has %zu writers in other processes, which is the limit",
                    name_of(channel), store->shape.peer_writers);
    if (store->shape.kind == TCT_CHANNEL_LATEST)
        atomic_store(&store->feeds[feed].ring.marks->tail, channel->latest.position + 1);
    else
        feed_hand_over(&store->feeds[feed], atomic_load(&store->feeds[feed].ring.marks->tail));
    const uint64_t head = atomic_load(&store->feeds[feed].ring.marks->head);
    if (sealed_load(&store->board->taken[feed], head) > atomic_load(&store->feeds[feed].ring.marks->tail))
        sealed_store(&store->board->taken[feed], atomic_load(&store->feeds[feed].ring.marks->tail));
    places->held_feeds |= 1U << feed;
    places->holders[feed] = place;
    places->granted_slot = atomic_load(store->feeds[feed].ring.slots);
    places->refused[feed] = 0;
    sealed_store(&store->board->refused[feed], 0);
    atomic_fetch_or(&store->header->peer_feeds, 1U << feed);
    *granted = feed;
    return TCT_OK;
}

/* Returns a bit for each feed that one of those handles holds. */
static uint32_t feeds_of(const struct places *places, size_t peer, uint64_t handles)
{
    uint32_t feeds = 0;
    for (size_t feed = FEED_FIRST_PEERS; feed < FEEDS; feed++)
        if (places->holders[feed].peer == peer && handles >> places->holders[feed].handle & 1)
            feeds |= 1U << feed;
    return feeds & places->held_feeds;
}

enum tct_status places_open_writer(struct channel *channel, struct place place, size_t *feed, struct tct_error *error)
{
    places_close(channel, place, true);
    pthread_mutex_lock(&channel->lock);
    enum tct_status status = places_admit_writer(channel, error);
    if (status == TCT_OK)
        status = grant_feed(channel, place, feed, error);
    publish_peers(channel);
    pthread_mutex_unlock(&channel->lock);
    return status;
}

/* Its slot may then still name the value of a peer before, which is no damage. */
static bool is_untouched_latest(const struct channel *channel, const struct feed *feed)
{
    return channel->store.shape.kind == TCT_CHANNEL_LATEST &&
           atomic_load(&feed->ring.marks->tail) == atomic_load(&feed->ring.marks->resumed) &&
           atomic_load(feed->ring.slots) == channel->places.granted_slot;
}

/* What the writer has left stays to be read, unless it has damaged the feed. */
static void take_back_feed(struct channel *channel, size_t index)
{
    const struct feed *feed = &channel->store.feeds[index];
    channel->places.held_feeds &= ~(1U << index);
    if (is_untouched_latest(channel, feed))
        return;
    if (feed_is_intact(feed) && atomic_load(&feed->ring.marks->head) <= atomic_load(&feed->ring.marks->tail))
        return;
    const bool is_fifo = channel->store.shape.kind == TCT_CHANNEL_FIFO;
    const uint64_t lost = is_fifo ? accounts_raise_head(channel, index, atomic_load(&feed->ring.marks->tail)) : 0;
    if (lost > 0)
        count_dropped(channel->counts, lost, TCT_INVALID);
    feed_reset(feed);
}

/* Once the feed has been taken back. A writer that never wrote leaves the value as good as it was. */
static void mark_abandoned(const struct store *store)
{
    const struct feed *feed = &store->feeds[FEED_FIRST_PEERS];
    const uint64_t tail = atomic_load(&feed->ring.marks->tail);
    if (tail > atomic_load(&feed->ring.marks->resumed))
        atomic_store(&store->header->abandoned_before, tail);
}

static void close_places(struct channel *channel, size_t peer, uint64_t handles, bool has_failed)
{
    struct places *places = &channel->places;
    pthread_mutex_lock(&channel->lock);
    const uint32_t feeds = feeds_of(places, peer, handles);
    const bool had_any = feeds || places->readers[peer] & handles;
    if (feeds && channel->store.shape.kind == TCT_CHANNEL_LATEST)
        feed_publish_finished(&channel->store.feeds[FEED_FIRST_PEERS]);
    if (had_any) {
        accounts_update_locked(channel);
        for (uint32_t rest = feeds; rest; rest &= rest - 1)
            take_back_feed(channel, (size_t)__builtin_ctz(rest));
        if (feeds && has_failed && channel->store.shape.kind == TCT_CHANNEL_LATEST)
            mark_abandoned(&channel->store);
        places->readers[peer] &= ~handles;
        publish_peers(channel);
    }
    pthread_mutex_unlock(&channel->lock);
    if (had_any) /* it may have been killed between publishing a value and waking for it */
        wakeup_regardless(&channel->store);
}

void places_close(struct channel *channel, struct place place, bool has_failed)
{
    close_places(channel, place.peer, UINT64_C(1) << place.handle, has_failed);
}

void places_take_back(struct channel *channel, size_t peer)
{
    close_places(channel, peer, UINT64_MAX, true);
}

struct peer_places places_of(struct channel *channel, size_t peer)
{
    pthread_mutex_lock(&channel->lock);
    const struct peer_places open = {(size_t)__builtin_popcountll(channel->places.readers[peer]),
                                     (size_t)__builtin_popcount(feeds_of(&channel->places, peer, UINT64_MAX))};
    pthread_mutex_unlock(&channel->lock);
    return open;
}
