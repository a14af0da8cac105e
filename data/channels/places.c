/* The owner's side of a shared channel. */
#include "data/channels/places.h"

#include "base/error.h"
#include "base/util.h"
#include "data/channels/wakeup.h"
#include "hal/descriptor.h"

enum {
    MOST_DIRECT_READERS = 2 /* of peers; past that, their wakes are relayed */
};

static const char *name_of(const struct channel *channel)
{
    return channel->writer.port.name;
}

static size_t feeds_end(const struct channel *channel)
{
    return FEED_FIRST_PEERS + channel->store.shape.peer_writers;
}

void places_pop_taken(struct channel *channel, uint32_t *cell, uint64_t most)
{
    const struct ring *ring = &channel->store.feeds[FEED_QUEUE].ring;
    const uint64_t head = atomic_load(&ring->marks->head);
    const uint64_t end = sealed_load(&channel->store.board->taken[FEED_QUEUE], head);
    for (; end > head && most > 0 && ring_try_pop(ring, cell, end); most--)
        counter_add_shared(&channel->counts->record->read, 1);
}

/* Moves the head of a peer's feed in a fifo on to `end`, and returns by how much. Readers may be moving it too. */
static uint64_t raise_head(struct channel *channel, size_t feed, uint64_t end)
{
    _Atomic uint64_t *mark = &channel->store.feeds[feed].ring.marks->head;
    uint64_t head = atomic_load(mark);
    while (head < end && !atomic_compare_exchange_weak(mark, &head, end))
        continue;
    const uint64_t passed = head < end ? end - head : 0;
    counter_add_shared(&channel->counts->record->queued, passed);
    return passed;
}

/* No reader of the owner's has been handed out yet, so the first one's cell is free. */
void places_collect_taken(struct channel *channel)
{
    const struct store *store = &channel->store;
    places_pop_taken(channel, &channel->readers[0].cell, store->shape.capacity);
    for (size_t feed = FEED_FIRST_PEERS; feed < feeds_end(channel); feed++) {
        const uint64_t end = sealed_load(&store->board->taken[feed], atomic_load(&store->feeds[feed].ring.marks->head));
        if (end <= feed_end(&store->feeds[feed], 0))
            counter_add_shared(&channel->counts->record->read, raise_head(channel, feed, end));
    }
}

/* A count that is left far behind would come to look as if it were ahead. */
static void catch_up_taken(const struct store *store, size_t feed)
{
    const struct ring *ring = &store->feeds[feed].ring;
    const uint64_t oldest = atomic_load(&ring->marks->tail) - ring->capacity;
    uint64_t head = atomic_load(&ring->marks->head);
    if (head < oldest && atomic_compare_exchange_strong(&ring->marks->head, &head, oldest))
        head = oldest;
    _Atomic uint64_t *place = &store->board->taken[feed];
    const uint64_t taken = atomic_load(place);
    if (taken != seal(place, head) && unseal(place, taken, head) == head)
        sealed_try_replace(place, taken, head);
}

static void count_feed(struct channel *channel, size_t index)
{
    const struct store *store = &channel->store;
    const struct feed *feed = &store->feeds[index];
    const uint64_t end = feed_end(feed, 0);
    const uint64_t written = end - atomic_exchange(&feed->ring.marks->tail, end);
    if (written > 0)
        counter_add_shared(&channel->counts->record->written, written);
    const uint64_t pushed_out =
        store->shape.kind == TCT_CHANNEL_FIFO ? raise_head(channel, index, end - feed->ring.capacity) : 0;
    if (pushed_out > 0)
        count_dropped(channel->counts, pushed_out, TCT_FULL);
    const uint64_t refused =
        sealed_load(&store->board->refused[index], channel->places.refused[index]) - channel->places.refused[index];
    channel->places.refused[index] += refused;
    if (refused > 0)
        count_refused(channel->counts, refused, TCT_FULL);
}

/* What a topic's reader has yet to pass in the peers' feeds, each of which counts for at most `most`. */
static uint64_t backlog_of(const struct channel *channel, const struct tct_reader *reader, uint64_t most)
{
    uint64_t backlog = 0;
    for (size_t feed = FEED_FIRST_PEERS; feed < feeds_end(channel); feed++) {
        const struct ring_marks *marks = channel->store.feeds[feed].ring.marks;
        const uint64_t next = reader ? atomic_load(&reader->next[feed]) : atomic_load(&marks->head);
        const uint64_t first = atomic_load(&marks->first);
        const uint64_t waiting = feed_distance(next > first ? next : first, atomic_load(&marks->tail));
        backlog += waiting < most ? waiting : most;
    }
    return backlog;
}

static uint64_t waiting_in_feeds(const struct channel *channel)
{
    const struct channel_shape *shape = &channel->store.shape;
    uint64_t waiting = shape->kind == TCT_CHANNEL_FIFO ? backlog_of(channel, NULL, shape->capacity) : 0;
    for (uint32_t readers = atomic_load(&channel->store.header->own_readers);
         readers && shape->kind == TCT_CHANNEL_TOPIC; readers &= readers - 1)
        waiting += backlog_of(channel, &channel->readers[__builtin_ctz(readers)], shape->capacity);
    return waiting;
}

static void count(struct channel *channel)
{
    const struct store *store = &channel->store;
    const bool peers_take = store_lets_peers_take(store);
    if (peers_take && atomic_load(&store->header->is_watched))
        places_collect_taken(channel);
    for (size_t feed = FEED_FIRST_PEERS; feed < feeds_end(channel); feed++)
        if (channel->places.held_feeds & 1U << feed)
            count_feed(channel, feed);
    for (size_t feed = 0; peers_take && feed < feeds_end(channel); feed++)
        if (feed != FEED_OWNERS)
            catch_up_taken(store, feed);
    counter_set(&channel->counts->record->in_peers_feeds, waiting_in_feeds(channel));
}

void places_count(struct channel *channel)
{
    if (!channel->store.shape.is_shared)
        return;
    pthread_mutex_lock(&channel->lock);
    count(channel);
    pthread_mutex_unlock(&channel->lock);
}

void places_look_after(struct channel *channel)
{
    places_count(channel);
    const struct channel_record *record = channel->counts->record;
    const uint64_t written = counter_read(&record->written);
    if (counter_read(&record->peers) > 0 && written != channel->places.woken_at)
        wakeup_regardless(&channel->store);
    channel->places.woken_at = written;
}

void places_before_reader_closes(struct channel *channel, const struct tct_reader *reader)
{
    const struct store *store = &channel->store;
    if (!store->shape.is_shared)
        return;
    count(channel);
    const uint64_t left = store->shape.kind == TCT_CHANNEL_TOPIC ? backlog_of(channel, reader, UINT64_MAX) : 0;
    counter_add_shared(&channel->counts->record->queued, left);
    counter_add_shared(&channel->counts->record->dropped, left);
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
    if (channel->writer.opened > 0 || channel->places.held_feeds)
        return FAIL(error, TCT_BUSY, "channel \"%s\" is a `latest`, which has one writer, and that one is open in %s",
                    name_of(channel), channel->places.held_feeds ? "another process" : "the runtime's own program");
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
    if (feed >= feeds_end(channel))
        return FAIL(error, TCT_BUSY, "channel \"%s\" has %zu writers in other processes, which is the limit",
                    name_of(channel), store->shape.peer_writers);
    if (store->shape.kind == TCT_CHANNEL_LATEST)
        atomic_store(&store->feeds[feed].ring.marks->tail, channel->latest.position + 1);
    else
        feed_hand_over(&store->feeds[feed], atomic_load(&store->feeds[feed].ring.marks->tail));
    const uint64_t head = atomic_load(&store->feeds[feed].ring.marks->head);
    if (sealed_load(&store->board->taken[feed], head) > atomic_load(&store->feeds[feed].ring.marks->tail))
        sealed_store(&store->board->taken[feed], head);
    places->held_feeds |= 1U << feed;
    places->holders[feed] = place;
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
    places_close(channel, place.peer, UINT64_C(1) << place.handle);
    pthread_mutex_lock(&channel->lock);
    enum tct_status status = places_admit_writer(channel, error);
    if (status == TCT_OK)
        status = grant_feed(channel, place, feed, error);
    publish_peers(channel);
    pthread_mutex_unlock(&channel->lock);
    return status;
}

/* What the writer has left stays to be read, unless it has damaged the feed. */
static void take_back_feed(struct channel *channel, size_t index)
{
    const struct feed *feed = &channel->store.feeds[index];
    channel->places.held_feeds &= ~(1U << index);
    if (feed_is_intact(feed) && atomic_load(&feed->ring.marks->head) <= atomic_load(&feed->ring.marks->tail))
        return;
    const bool is_fifo = channel->store.shape.kind == TCT_CHANNEL_FIFO;
    const uint64_t lost = is_fifo ? raise_head(channel, index, atomic_load(&feed->ring.marks->tail)) : 0;
    if (lost > 0)
        count_dropped(channel->counts, lost, TCT_INVALID);
    feed_reset(feed);
}

void places_close(struct channel *channel, size_t peer, uint64_t handles)
{
    struct places *places = &channel->places;
    pthread_mutex_lock(&channel->lock);
    const uint32_t feeds = feeds_of(places, peer, handles);
    const bool had_any = feeds || places->readers[peer] & handles;
    if (had_any) {
        count(channel);
        for (uint32_t rest = feeds; rest; rest &= rest - 1)
            take_back_feed(channel, (size_t)__builtin_ctz(rest));
        places->readers[peer] &= ~handles;
        publish_peers(channel);
    }
    pthread_mutex_unlock(&channel->lock);
    if (had_any) /* it may have been killed between publishing a value and waking for it */
        wakeup_regardless(&channel->store);
}

struct peer_places places_of(struct channel *channel, size_t peer)
{
    pthread_mutex_lock(&channel->lock);
    const struct peer_places open = {(size_t)__builtin_popcountll(channel->places.readers[peer]),
                                     (size_t)__builtin_popcount(feeds_of(&channel->places, peer, UINT64_MAX))};
    pthread_mutex_unlock(&channel->lock);
    return open;
}
