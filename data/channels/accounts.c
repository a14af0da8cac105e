/* Counting what peers have done with a channel. */
#include "data/channels/accounts.h"

#include "data/channels/wakeup.h"

void accounts_pop_taken(struct channel *channel, uint32_t *cell, uint64_t most)
{
    const struct ring *ring = &channel->store.feeds[FEED_QUEUE].ring;
    const uint64_t head = atomic_load(&ring->marks->head);
    const uint64_t end = sealed_load(&channel->store.board->taken[FEED_QUEUE], head);
    for (; end > head && most > 0 && ring_try_pop(ring, cell, end); most--)
        counter_add_shared(&channel->counts->record->read, 1);
}

uint64_t accounts_raise_head(struct channel *channel, size_t feed, uint64_t end)
{
    _Atomic uint64_t *mark = &channel->store.feeds[feed].ring.marks->head;
    uint64_t head = atomic_load(mark);
    while (head < end && !atomic_compare_exchange_weak(mark, &head, end))
        continue;
    const uint64_t passed = head < end ? end - head : 0;
    counter_add_shared(&channel->counts->record->queued, passed);
    return passed;
}

/* It uses the first reader's cell, which is free until then. */
void accounts_collect_taken(struct channel *channel)
{
    const struct store *store = &channel->store;
    accounts_pop_taken(channel, &channel->readers[0].cell, store->shape.capacity);
    for (size_t feed = FEED_FIRST_PEERS; feed < store_feed_count(&channel->store); feed++) {
        const uint64_t end = sealed_load(&store->board->taken[feed], atomic_load(&store->feeds[feed].ring.marks->head));
        if (end <= feed_end(&store->feeds[feed], 0))
            counter_add_shared(&channel->counts->record->read, accounts_raise_head(channel, feed, end));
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
        store->shape.kind == TCT_CHANNEL_FIFO ? accounts_raise_head(channel, index, end - feed->ring.capacity) : 0;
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
    for (size_t feed = FEED_FIRST_PEERS; feed < store_feed_count(&channel->store); feed++) {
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

static void count_peers_losses(struct channel *channel)
{
    _Atomic uint64_t *place = &channel->store.board->dropped;
    const uint64_t word = atomic_load(place);
    const uint64_t total = unseal(place, word, channel->places.dropped);
    if (total > channel->places.dropped)
        count_dropped_by_peers(channel->counts, total - channel->places.dropped);
    if (word != seal(place, total))
        sealed_try_replace(place, word, total);
    channel->places.dropped = total;
}

void accounts_update_locked(struct channel *channel)
{
    const struct store *store = &channel->store;
    const bool peers_take = store_lets_peers_take(store);
    if (peers_take && atomic_load(&store->header->is_watched))
        accounts_collect_taken(channel);
    for (size_t feed = FEED_FIRST_PEERS; feed < store_feed_count(&channel->store); feed++)
        if (channel->places.held_feeds & 1U << feed)
            count_feed(channel, feed);
    for (size_t feed = 0; peers_take && feed < store_feed_count(&channel->store); feed++)
        if (feed != FEED_OWNERS)
            catch_up_taken(store, feed);
    count_peers_losses(channel);
    counter_set(&channel->counts->record->in_peers_feeds, waiting_in_feeds(channel));
}

void accounts_update(struct channel *channel)
{
    if (!channel->store.shape.is_shared)
        return;
    pthread_mutex_lock(&channel->lock);
    accounts_update_locked(channel);
    pthread_mutex_unlock(&channel->lock);
}

/* A fifo may be full only because the word that says what peers have taken was overwritten. They mend that when they
 * next look, so a refusal counts as a write, also for a cycle that the fifo triggers there. */
void accounts_look_after(struct channel *channel)
{
    accounts_update(channel);
    const struct store *store = &channel->store;
    const struct channel_record *record = channel->counts->record;
    struct places *places = &channel->places;
    const uint64_t written = counter_read(&record->written);
    const uint64_t refused = store_lets_peers_take(store) ? counter_read(&record->refused) : places->refused_at_wake;
    const bool has_peers = counter_read(&record->peers) > 0;
    if (has_peers && refused != places->refused_at_wake)
        wakeup_count_write(store, kernel_now(store->kernel));
    if (has_peers && (written != places->written_at_wake || refused != places->refused_at_wake))
        wakeup_regardless(store);
    places->written_at_wake = written;
    places->refused_at_wake = refused;
}

void accounts_close_reader(struct channel *channel, const struct tct_reader *reader)
{
    const struct store *store = &channel->store;
    if (!store->shape.is_shared)
        return;
    accounts_update_locked(channel);
    const uint64_t left = store->shape.kind == TCT_CHANNEL_TOPIC ? backlog_of(channel, reader, UINT64_MAX) : 0;
    counter_add_shared(&channel->counts->record->queued, left);
    counter_add_shared(&channel->counts->record->dropped, left);
}
