/* A ring that is read without being changed. Slots are read and written with sequential consistency, for a reader that
 * goes to sleep: see wakeup.h. */
#include "data/channels/feed.h"

#include "base/hash.h"
#include "base/util.h"
#include "data/types/type.h"
#include "hal/sanitizers.h"

#include <xxhash.h>

/* The same hash with the processor's widest vectors, which only the shared library for x86 has. */
extern XXH64_hash_t XXH3_64bits_dispatch(const void *bytes, size_t size) __attribute__((weak));

/* No earlier position is within reach of a slot's bits, nor of a sealed count's, after this step. */
static const uint64_t RESET_STEP = (UINT64_C(1) << 40) + (UINT64_C(1) << 30);

enum {
    RETRIES = 8 /* for a reader that the writer keeps overtaking */
};

static const struct cell *cell_of(const struct feed *feed, uint64_t slot)
{
    const uint64_t index = slot & INDEX_MASK;
    return (slot & SLOT_FULL) && index < feed->ring.cells.count ? cell_at(&feed->ring.cells, index) : NULL;
}

void feed_prefetch(const struct feed *feed, uint64_t slot)
{
    const struct cell *cell = cell_of(feed, slot);
    if (cell)
        cell_prefetch(cell, feed->value_size, false);
}

struct feed_value feed_oldest(const struct feed *feed, uint64_t from)
{
    const struct ring *ring = &feed->ring;
    uint64_t position = from;
    for (uint64_t steps = ring->capacity + RETRIES; steps > 0; steps--) {
        const uint64_t slot = atomic_load(ring_slot(ring, position));
        const int64_t lead = slot_lead(slot, position);
        if (lead >= (int64_t)ring->capacity) {
            position += (uint64_t)lead - ring->capacity + 1;
            continue;
        }
        if (lead != 0)
            break;
        const struct cell *cell = cell_of(feed, slot);
        if (cell)
            __builtin_prefetch((const char *)cell + HAL_CACHE_LINE); /* while the first line is on its way */
        if (cell && cell_position(cell) == position)
            return (struct feed_value){cell, position};
        if (feed->is_peers && atomic_load(ring_slot(ring, position + ring->capacity)) == slot)
            break;
        position++; /* it has been popped or pushed out */
    }
    return (struct feed_value){0};
}

struct feed_value feed_newest(const struct feed *feed)
{
    uint64_t slot = atomic_load(feed->ring.slots);
    for (int tries = 0; tries < RETRIES; tries++) {
        const struct cell *cell = cell_of(feed, slot);
        const uint64_t position = cell ? cell_position(cell) : 0;
        if (position != 0 && slot_lead(slot, position) == 0)
            return (struct feed_value){cell, position};
        const uint64_t earlier = slot;
        if ((slot = atomic_load(feed->ring.slots)) == earlier)
            break;
    }
    return (struct feed_value){0};
}

/* By bisection, since a loop calls it and a peer may have filled the feed. */
uint64_t feed_end(const struct feed *feed, uint64_t least)
{
    uint64_t end = atomic_load(&feed->ring.marks->tail);
    end = end > least ? end : least;
    struct feed_value found = feed_oldest(feed, end);
    if (!found.cell)
        return end;
    end = found.position + 1;
    for (uint64_t step = power_of_two_from(feed->ring.capacity); step > 0; step /= 2)
        if ((found = feed_oldest(feed, end + step - 1)).cell)
            end = found.position + 1;
    return end;
}

uint64_t feed_hash(const struct feed *feed, const void *value)
{
    return (XXH3_64bits_dispatch ? XXH3_64bits_dispatch : XXH3_64bits)(value, feed->value_size) ^ feed->key;
}

static uint64_t checksum_of(uint64_t hash, uint64_t position, int64_t time_ns, int64_t shown_ns)
{
    const uint64_t words[] = {position, (uint64_t)time_ns, (uint64_t)shown_ns};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        hash = hash_step(hash, words[i]);
        hash ^= hash >> 32;
    }
    return hash;
}

static bool is_sound(const struct feed *feed, const struct cell *copy, uint64_t position, uint64_t checksum)
{
    return checksum == checksum_of(feed_hash(feed, copy->value), position, cell_time_ns(copy), cell_shown_ns(copy)) &&
           (!feed->type || type_value_is_valid(feed->type, copy->value));
}

enum feed_copy feed_copy(const struct feed *feed, struct feed_value found, bool has_prefix, struct cell *into)
{
    hal_begin_racy_reads();
    copy_small(into->value, found.cell->value, feed->value_size);
    const uint64_t checksum = feed->is_peers ? cell_prefix(found.cell)->checksum : 0;
    hal_end_racy_reads();
    cell_set_time_ns(into, cell_time_ns(found.cell));
    if (has_prefix || feed->is_peers)
        cell_set_shown_ns(into, cell_shown_ns(found.cell));
    if (!cell_still_has(found.cell, found.position))
        return FEED_OVERTAKEN;
    return !feed->is_peers || is_sound(feed, into, found.position, checksum) ? FEED_WHOLE : FEED_DAMAGED;
}

static uint64_t published_word(const struct feed *feed, uint64_t position)
{
    return slot_word(position, SLOT_FULL, position % feed->ring.cells.count);
}

void feed_publish(const struct feed *feed, uint64_t position, uint64_t hash, int64_t time_ns, int64_t now_ns)
{
    struct cell *draft = feed_draft(feed, position);
    cell_set_time_ns(draft, time_ns);
    cell_set_shown_ns(draft, now_ns);
    cell_prefix(draft)->checksum = checksum_of(hash, position, time_ns, now_ns);
    cell_finish(draft, position);
    atomic_store(ring_slot(&feed->ring, position), published_word(feed, position));
}

void feed_publish_finished(const struct feed *feed)
{
    const uint64_t end = feed_end(feed, 0);
    if (cell_position(feed_draft(feed, end)) == end)
        atomic_store(ring_slot(&feed->ring, end), published_word(feed, end));
}

bool feed_is_intact(const struct feed *feed)
{
    const struct ring *ring = &feed->ring;
    const uint64_t first = atomic_load(&ring->marks->first);
    const uint64_t tail = atomic_load(&ring->marks->tail);
    for (uint64_t position = tail - ring->capacity; position < tail; position++) {
        const uint64_t slot = atomic_load(ring_slot(ring, position));
        if (position < first
                ? slot_lead(slot, position) != 0 || (slot & SLOT_FULL)
                : slot != published_word(feed, position) || cell_position(feed_draft(feed, position)) != position)
            return false;
    }
    return true;
}

void feed_reset(const struct feed *feed)
{
    ring_reset(&feed->ring, atomic_load(&feed->ring.marks->tail) + RESET_STEP, 0);
}

void feed_hand_over(const struct feed *feed, uint64_t position)
{
    atomic_store(&feed->ring.marks->resumed, position);
    atomic_fetch_add(&feed->ring.marks->writers, 1);
}

uint64_t feed_distance(uint64_t from, uint64_t to)
{
    return to - from < RESET_STEP / 2 ? to - from : 0;
}
