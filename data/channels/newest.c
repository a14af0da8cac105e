/* Copying the value of a `latest` from its feeds: the owner's, and a peer's if one may write it.
 *
 * A slot and the cell that it names come from another core one after the other. For a small value that is most of the
 * time that it takes. So a reader also looks at the cell in which it expects the next value, and takes that as soon as
 * it is finished. */
#include "data/channels/copying.h"
#include "hal/sanitizers.h"

enum {
    MOST_EXPECTED_BYTES = 256
};

/* The owner and a peer go on from each other's positions, so the reader has one position for both. */
static uint64_t next_of(const struct tct_reader *reader)
{
    return copying_next(reader, FEED_OWNERS);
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

/* A peer takes its cells in turn, and the owner comes round to the same few unless its own readers hold them. */
static void expect_next(struct tct_reader *reader, const struct feed *feed, struct feed_value copied)
{
    struct newest *newest = &reader->newest;
    newest->recent[copied.position % LATEST_IN_TURN] = copied.cell;
    newest->expected_feed = feed;
    newest->expected =
        feed->is_peers ? feed_draft(feed, copied.position + 1) : newest->recent[(copied.position + 1) % LATEST_IN_TURN];
    if (feed->value_size > MOST_EXPECTED_BYTES || reader->port.store->shape.shows_later)
        newest->expected = NULL;
}

static bool has_same_writer(const struct tct_reader *reader)
{
    const struct store *store = reader->port.store;
    return !store->shape.peer_writers ||
           feed_has_same_writer(&store->feeds[FEED_FIRST_PEERS], reader->writers[FEED_FIRST_PEERS]);
}

/* This and the next return false if the reader was overtaken. */
static bool try_copy(struct tct_reader *reader, const struct feed *feed, struct feed_value found)
{
    const enum feed_copy outcome = feed_copy(feed, found, true, reader->spare);
    if (outcome == FEED_DAMAGED && reader->port.counts)
        count_dropped(reader->port.counts, 1, TCT_INVALID);
    reader->newest.expected = NULL;
    if (outcome != FEED_WHOLE || !has_same_writer(reader))
        return outcome == FEED_DAMAGED;

    struct cell *fresh = reader->spare;
    reader->spare = reader->copy;
    reader->copy = fresh;
    reader->has_copy = true;
    reader->is_copy_outdated = false;
    reader->sequence += feed_distance(next_of(reader), found.position) + 1;
    copying_set_next(reader, FEED_OWNERS, found.position + 1);
    expect_next(reader, feed, found);
    copying_tell_box(reader, feed, found.position);
    return true;
}

static bool try_copy_newest(struct tct_reader *reader)
{
    const struct store *store = reader->port.store;
    const struct feed *owners = &store->feeds[FEED_OWNERS];
    const struct feed *peers = &store->feeds[FEED_FIRST_PEERS];
    if (!has_same_writer(reader)) {
        copying_set_next(reader, FEED_OWNERS, feed_resume(peers, &reader->writers[FEED_FIRST_PEERS], next_of(reader)));
        reader->newest = (struct newest){0}; /* the next writer may publish the very word that the last one did */
    }
    struct feed_value own = feed_newest(owners);
    const struct feed_value other = store->shape.peer_writers ? feed_newest(peers) : (struct feed_value){0};
    if (other.position > own.position)
        return other.position < next_of(reader) || try_copy(reader, peers, other);
    if (own.cell && store->shape.shows_later)
        own = find_shown(reader, owners, own);
    return own.position < next_of(reader) || try_copy(reader, owners, own);
}

/* Returns whether a slot has changed since the reader last dealt with it. */
static bool look_for_change(struct tct_reader *reader)
{
    const struct store *store = reader->port.store;
    bool has_changed = !has_same_writer(reader);
    for (size_t i = 0; i <= store->shape.peer_writers; i++) {
        const struct feed *feed = &store->feeds[FEED_OWNERS + i];
        const uint64_t slot = atomic_load(feed->ring.slots);
        if (slot != reader->newest.slots[i]) {
            feed_prefetch(feed, reader->newest.slots[i] = slot);
            has_changed = true;
        }
    }
    return has_changed;
}

/* Its lines are all asked for each time, so that they come back side by side once the writer has had them. */
static struct feed_value look_at_expected(const struct tct_reader *reader)
{
    const struct cell *cell = reader->newest.expected;
    if (!cell)
        return (struct feed_value){0};
    cell_prefetch(cell, reader->newest.expected_feed->value_size, false);
    return (struct feed_value){cell_position(cell) == next_of(reader) ? cell : NULL, next_of(reader)};
}

/* The clock is read while the value is on its way from another core. */
const struct cell *copying_newest(struct tct_reader *reader, int64_t *now_ns)
{
    const struct store *store = reader->port.store;
    const bool has_changed = look_for_change(reader) || store->shape.shows_later;
    const struct feed_value expected = has_changed ? (struct feed_value){0} : look_at_expected(reader);
    for (int tries = 0; has_changed || expected.cell; tries++) {
        if (tries == COPYING_TRIES) {
            copying_put_off(reader);
            break;
        }
        *now_ns = kernel_now(store->kernel);
        if (expected.cell && tries == 0 ? try_copy(reader, reader->newest.expected_feed, expected)
                                        : try_copy_newest(reader))
            break;
    }
    return reader->has_copy ? reader->copy : NULL;
}
