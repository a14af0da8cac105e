/* Reading by copying from feeds, and the part of that for a fifo or topic. */
#include "data/channels/copying.h"

#include "base/util.h"
#include "data/channels/sealed.h"

#include <tactus/units.h>

/* A `latest` needs two copies, so that a try which fails leaves the earlier value whole. */
size_t copying_memory_size(const struct channel_shape *shape)
{
    return (shape->kind == TCT_CHANNEL_LATEST ? 2 : 1) * store_copy_size(shape);
}

void copying_init(struct tct_reader *reader, const struct channel_shape *shape, char *memory)
{
    reader->copy = (void *)(memory + STORE_COPY_OFFSET);
    reader->spare = (void *)(memory + copying_memory_size(shape) - store_copy_size(shape) + STORE_COPY_OFFSET);
}

static bool takes_from_fifo(const struct tct_reader *reader)
{
    const struct store *store = reader->port.store;
    return reader->port.channel ? store->shape.kind == TCT_CHANNEL_FIFO
                                : !reader->only_watches && store_lets_peers_take(store);
}

void copying_restart(struct tct_reader *reader, const struct feed_ends *ends)
{
    const struct store *store = reader->port.store;
    const bool takes = takes_from_fifo(reader);
    for (size_t feed = 0; feed < FEEDS; feed++) {
        copying_set_next(reader, feed,
                         feed == FEED_QUEUE || (takes && feed != FEED_OWNERS) ? 0 : ends->positions[feed]);
        reader->writers[feed] = ends->writers[feed];
    }
    if (store->shape.kind == TCT_CHANNEL_LATEST)
        copying_set_next(reader, FEED_OWNERS, 1);
    reader->taken_ns = -1;
    reader->newest = (struct newest){0};
    reader->is_copy_outdated = reader->has_copy;
    reader->store_id = store->header->id;
}

void copying_put_off(struct tct_reader *reader)
{
    reader->look_again_ns = kernel_now(reader->port.store->kernel) + 100 * TCT_US;
}

/* The owner's readers take a value by moving the feed's head, and peers by moving a word that the head follows. */
static uint64_t find_head(const struct tct_reader *reader, struct feed_choice *choice)
{
    const struct store *store = reader->port.store;
    const _Atomic uint64_t *head = &store->feeds[choice->feed].ring.marks->head;
    if (reader->port.channel)
        return choice->taken = atomic_load(head);
    choice->taken = atomic_load(&store->board->taken[choice->feed]);
    return unseal(&store->board->taken[choice->feed], choice->taken, atomic_load(head));
}

static struct feed_choice look_at(struct tct_reader *reader, size_t index, bool takes)
{
    const struct store *store = reader->port.store;
    const struct feed *feed = &store->feeds[index];
    copying_set_next(reader, index, feed_resume_in_order(feed, &reader->writers[index], copying_next(reader, index)));
    struct feed_choice choice = {.feed = index, .takes = takes};
    const uint64_t head = takes ? find_head(reader, &choice) : 0;
    choice.from = copying_next(reader, index) > head ? copying_next(reader, index) : head;
    choice.found = feed_oldest(feed, choice.from);
    /* What it has taken before is not known there, so another peer has overwritten the word. */
    if (takes && choice.from > head && !choice.found.cell && !reader->port.channel)
        sealed_try_replace(&store->board->taken[index], choice.taken, choice.from);
    return choice;
}

/* For a peer that takes: the copies from here on are what it gets once the owner has opened a reader. */
static void pass_over_copies(struct tct_reader *reader)
{
    copying_set_next(reader, FEED_OWNERS, atomic_load(&reader->port.store->feeds[FEED_OWNERS].ring.marks->tail));
}

struct feed_choice copying_choose(struct tct_reader *reader)
{
    const struct store *store = reader->port.store;
    const bool takes = takes_from_fifo(reader);
    uint32_t feeds = atomic_load(&store->header->peer_feeds);
    if (!reader->port.channel)
        feeds |= 1U << (takes ? FEED_QUEUE : FEED_OWNERS);
    if (!reader->port.channel && takes)
        pass_over_copies(reader);

    struct feed_choice oldest = {0};
    for (; feeds; feeds &= feeds - 1) {
        const struct feed_choice choice = look_at(reader, (size_t)__builtin_ctz(feeds), takes);
        if (choice.found.cell &&
            (!oldest.found.cell || cell_time_ns(choice.found.cell) < cell_time_ns(oldest.found.cell)))
            oldest = choice;
    }
    return oldest;
}

/* The value is copied first, so that a reader which is stopped or killed holds nothing. */
static bool try_claim(const struct tct_reader *reader, const struct feed_choice *choice)
{
    const struct store *store = reader->port.store;
    const uint64_t end = choice->found.position + 1;
    uint64_t taken = choice->taken;
    if (reader->port.channel)
        return atomic_compare_exchange_strong(&store->feeds[choice->feed].ring.marks->head, &taken, end);
    return sealed_try_replace(&store->board->taken[choice->feed], taken, end);
}

/* The owner queues a value before it writes the copy, so a peer may have taken one whose copy it has yet to pass. */
static bool is_copy_of_taken(struct tct_reader *reader, size_t feed)
{
    const int64_t taken_ns = reader->taken_ns;
    if (feed < FEED_FIRST_PEERS)
        reader->taken_ns = feed == FEED_QUEUE ? cell_time_ns(reader->copy) : -1;
    if (feed == FEED_QUEUE)
        pass_over_copies(reader);
    return feed == FEED_OWNERS && taken_ns == cell_time_ns(reader->copy);
}

/* The owner counts what is lost from a fifo itself. */
static void tell_owner_of_loss(const struct store *store, uint64_t lost)
{
    _Atomic uint64_t *place = &store->board->dropped;
    for (int tries = 0; tries < COPYING_TRIES; tries++) {
        const uint64_t word = atomic_load(place);
        if (!is_sealed(place, word) || sealed_try_replace(place, word, word + lost))
            return;
    }
}

const struct cell *copying_take(struct tct_reader *reader, const struct feed_choice *choice)
{
    const uint64_t position = choice->found.position;
    const struct feed *feed = &reader->port.store->feeds[choice->feed];
    const enum feed_copy outcome = feed_copy(feed, choice->found, false, reader->copy);
    if (outcome == FEED_OVERTAKEN || !feed_has_same_writer(feed, reader->writers[choice->feed]) ||
        (choice->takes && !try_claim(reader, choice)))
        return NULL;
    const uint64_t missed = feed_distance(copying_next(reader, choice->feed), position);
    copying_set_next(reader, choice->feed, position + 1);
    if (is_copy_of_taken(reader, choice->feed))
        return NULL;
    reader->sequence += missed + 1;

    struct channel_counts *counts = reader->port.counts;
    const uint64_t lost = feed_distance(choice->from, position);
    if (lost > 0 && !reader->port.channel && !reader->only_watches && !choice->takes)
        tell_owner_of_loss(reader->port.store, lost);
    if (counts)
        counter_add_shared(&counts->record->queued, lost + 1);
    if (counts && lost > 0)
        count_dropped(counts, lost, TCT_FULL);
    if (counts && outcome == FEED_DAMAGED)
        count_dropped(counts, 1, TCT_INVALID);
    if (outcome != FEED_WHOLE)
        return NULL;
    copying_tell_box(reader, feed, position);
    return reader->copy;
}
