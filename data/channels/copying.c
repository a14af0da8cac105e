/* Reading by copying from feeds. */
#include "data/channels/copying.h"

#include "base/util.h"
#include "data/channels/sealed.h"
#include "hal/sanitizers.h"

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

static uint64_t next_of(const struct tct_reader *reader, size_t feed)
{
    return atomic_load_explicit(&reader->next[feed], memory_order_relaxed);
}

static void set_next(struct tct_reader *reader, size_t feed, uint64_t position)
{
    atomic_store_explicit(&reader->next[feed], position, memory_order_relaxed);
}

static bool takes_from_fifo(const struct tct_reader *reader)
{
    const struct store *store = reader->port.store;
    return reader->port.channel ? store->shape.kind == TCT_CHANNEL_FIFO
                                : !reader->only_watches && store_lets_peers_take(store);
}

void copying_restart(struct tct_reader *reader, const uint64_t ends[FEEDS])
{
    const struct channel_shape *shape = &reader->port.store->shape;
    const bool takes = takes_from_fifo(reader);
    for (size_t feed = 0; feed < FEEDS; feed++)
        set_next(reader, feed, feed == FEED_QUEUE || (takes && feed != FEED_OWNERS) ? 0 : ends[feed]);
    if (shape->kind == TCT_CHANNEL_LATEST)
        set_next(reader, FEED_OWNERS, 1);
    reader->is_copy_outdated = reader->has_copy;
}

void copying_put_off(struct tct_reader *reader)
{
    reader->look_again_ns = kernel_now(reader->port.store->kernel) + 100 * TCT_US;
}

/* The value that shows now, which is the newest or one of its older ones. */
static struct feed_value find_shown(struct tct_reader *reader, const struct feed *feed, struct feed_value newest)
{
    const int64_t now_ns = kernel_now(reader->port.store->kernel);
    hal_begin_racy_reads();
    const struct cell *cell = latest_shown(&feed->ring.cells, newest.cell, now_ns, &reader->look_again_ns);
    hal_end_racy_reads();
    const uint64_t position = cell_position(cell);
    if (cell_still_has(newest.cell, newest.position) && position != 0 && position <= newest.position)
        return (struct feed_value){cell, position};
    return (struct feed_value){0};
}

/* Returns false if it was overtaken. The owner and a peer go on from each other's positions, so the greater is newer.
 */
static bool try_copy_newest(struct tct_reader *reader)
{
    const struct store *store = reader->port.store;
    const struct feed *feed = &store->feeds[FEED_OWNERS];
    struct feed_value found = feed_newest(feed);
    const struct feed_value peers =
        store->shape.peer_writers ? feed_newest(&store->feeds[FEED_FIRST_PEERS]) : (struct feed_value){0};
    if (peers.position > found.position) {
        feed = &store->feeds[FEED_FIRST_PEERS];
        found = peers;
    } else if (found.cell && store->shape.shows_later) {
        found = find_shown(reader, feed, found);
    }
    const uint64_t next = next_of(reader, FEED_OWNERS);
    if (found.position < next)
        return true;
    const enum feed_copy outcome = feed_copy(feed, found, true, reader->spare);
    if (outcome != FEED_WHOLE)
        return outcome == FEED_DAMAGED;

    struct cell *fresh = reader->spare;
    reader->spare = reader->copy;
    reader->copy = fresh;
    reader->has_copy = true;
    reader->is_copy_outdated = false;
    reader->sequence += feed_distance(next, found.position) + 1;
    set_next(reader, FEED_OWNERS, found.position + 1);
    return true;
}

const struct cell *copying_newest(struct tct_reader *reader, int64_t *now_ns)
{
    for (int tries = 1; !try_copy_newest(reader); tries++) {
        if (tries == COPYING_TRIES) {
            copying_put_off(reader);
            break;
        }
    }
    *now_ns = kernel_now(reader->port.store->kernel);
    return reader->has_copy ? reader->copy : NULL;
}

static struct feed_choice look_at(struct tct_reader *reader, size_t index, bool takes)
{
    const struct store *store = reader->port.store;
    const struct feed *feed = &store->feeds[index];
    struct feed_choice choice = {.feed = index, .from = atomic_load(&feed->ring.marks->first), .takes = takes};
    if (next_of(reader, index) < choice.from)
        set_next(reader, index, choice.from);
    if (takes) {
        choice.taken = atomic_load(reader->port.channel ? &feed->ring.marks->head : &store->board->taken[index]);
        choice.from = reader->port.channel ? choice.taken : atomic_load(&feed->ring.marks->head);
        choice.from += reader->port.channel ? 0 : sealed_lead(choice.taken, choice.from);
    }
    const bool is_ahead = next_of(reader, index) > choice.from;
    choice.from = is_ahead ? next_of(reader, index) : choice.from;
    choice.found = feed_oldest(feed, choice.from);
    /* What it has taken before is not known there, so another peer has overwritten the word. */
    if (takes && is_ahead && !choice.found.cell && !reader->port.channel)
        atomic_compare_exchange_strong(&store->board->taken[index], &choice.taken, seal(choice.from));
    return choice;
}

struct feed_choice copying_choose(struct tct_reader *reader)
{
    const struct store *store = reader->port.store;
    const bool takes = takes_from_fifo(reader);
    uint32_t feeds = atomic_load(&store->header->peer_feeds);
    if (!reader->port.channel)
        feeds |= 1U << (takes ? FEED_QUEUE : FEED_OWNERS);
    if (!reader->port.channel && takes) /* from where it will watch, if the owner opens a reader */
        set_next(reader, FEED_OWNERS, atomic_load(&store->feeds[FEED_OWNERS].ring.marks->tail));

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
    return atomic_compare_exchange_strong(&store->board->taken[choice->feed], &taken, seal(end));
}

const struct cell *copying_take(struct tct_reader *reader, const struct feed_choice *choice)
{
    const uint64_t position = choice->found.position;
    const enum feed_copy outcome =
        feed_copy(&reader->port.store->feeds[choice->feed], choice->found, false, reader->copy);
    if (outcome == FEED_OVERTAKEN || (choice->takes && !try_claim(reader, choice)))
        return NULL;
    reader->sequence += feed_distance(next_of(reader, choice->feed), position) + 1;
    set_next(reader, choice->feed, position + 1);

    struct channel_counts *counts = reader->port.counts;
    const uint64_t lost = feed_distance(choice->from, position);
    if (counts)
        counter_add_shared(&counts->record->queued, lost + 1);
    if (counts && lost > 0)
        count_dropped(counts, lost, TCT_FULL);
    if (counts && outcome == FEED_DAMAGED)
        count_dropped(counts, 1, TCT_INVALID);
    return outcome == FEED_WHOLE ? reader->copy : NULL;
}
