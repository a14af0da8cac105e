/* Copying a channel's values to the black box. */
#include "data/channels/tap.h"

#include <stdlib.h>

void tap_init(struct tap *tap, struct box *box, const char *channel, size_t size, const struct tct_type *type)
{
    const bool is_chosen = box && box_choice_has(&box->choice, channel, size, type != NULL);
    const struct box_definition definition = {DEFINES_CHANNEL, channel, .size = size, type, is_chosen};
    *tap = (struct tap){box, box_define(box, &definition), .size = size, .newest_ns = INT64_MIN};
    tap->is_recorded = is_chosen && tap->id != 0;
}

void tap_put(struct tap *tap, uint64_t sequence, const void *value, int64_t time_ns, int64_t now_ns)
{
    const struct value_entry fields = {sequence, time_ns};
    box_put(tap->box,
            (struct entry_parts){{.id = tap->id, .kind = ENTRY_VALUE, .time_ns = now_ns}, &fields, value, tap->size});
}

/* Acquire and release hand the fields below the flag from thread to thread. */
static bool try_enter(struct tap *tap)
{
    return !atomic_exchange_explicit(&tap->is_busy, true, memory_order_acquire);
}

static void leave(struct tap *tap)
{
    atomic_store_explicit(&tap->is_busy, false, memory_order_release);
}

static void put_copy(struct tap *tap, const struct cell *copy, int64_t now_ns)
{
    tap_put(tap, tap_next_sequence(tap, false), copy->value, cell_time_ns(copy), now_ns);
}

/* The positions of a `latest` before its present peer came may have been the owner's, so only those count that still
 * have an earlier peer's value. */
static uint64_t next_in(struct tap *tap, const struct store *store, const struct feed *feed)
{
    const size_t index = (size_t)(feed - store->feeds);
    uint64_t next = feed_resume_in_order(feed, &tap->writers[index], tap->next[index]);
    const uint64_t resumed = store->shape.kind == TCT_CHANNEL_LATEST ? atomic_load(&feed->ring.marks->resumed) : 0;
    if (next < resumed && resumed - next > feed->ring.cells.count)
        next = resumed - feed->ring.cells.count;
    while (next < resumed && cell_position(feed_draft(feed, next)) != next)
        next++;
    return tap->next[index] = next;
}

void tap_put_peers(struct tap *tap, const struct store *store, const struct feed *feed, uint64_t position,
                   const struct cell *copy)
{
    if (!try_enter(tap))
        return;
    if (position == next_in(tap, store, feed)) {
        put_copy(tap, copy, kernel_now(store->kernel));
        tap->next[feed - store->feeds]++;
    }
    leave(tap);
}

/* Returns whether another reader, or a writer, has dealt with the value of that time. One that lags behind all that is
 * remembered is taken to get what the others have had. */
static bool has_another_had(const struct tap *tap, const void *user, int64_t time_ns)
{
    bool has_others = false;
    bool is_known = false;
    int64_t oldest_ns = INT64_MAX;
    for (const struct recent_value *recent = tap->recent; recent < tap->recent + TAP_RECENT; recent++) {
        const void *its_user = atomic_load(&recent->user);
        const int64_t its_ns = its_user ? atomic_load(&recent->time_ns) : INT64_MIN;
        if (its_user == user && its_ns == time_ns)
            return false; /* two values have one time */
        has_others |= its_user && its_user != user;
        is_known |= its_ns == time_ns;
        oldest_ns = min_i64(oldest_ns, its_ns);
    }
    return is_known || (has_others && time_ns < oldest_ns);
}

/* Returns false if another thread has just done the same. */
static bool remember(struct tap *tap, const void *user, int64_t time_ns, int64_t newest_ns)
{
    struct recent_value *recent = &tap->recent[atomic_fetch_add(&tap->recent_count, 1) % TAP_RECENT];
    atomic_store(&recent->time_ns, time_ns);
    atomic_store(&recent->user, user);
    while (time_ns > newest_ns && !atomic_compare_exchange_strong(&tap->newest_ns, &newest_ns, time_ns))
        if (newest_ns == time_ns)
            return false;
    return true;
}

/* Several readers get the same values, and only their times tell them apart. */
void tap_put_remote(struct tap *tap, const void *reader, const struct cell *copy, int64_t now_ns)
{
    const int64_t time_ns = cell_time_ns(copy);
    const int64_t newest_ns = atomic_load(&tap->newest_ns);
    if ((time_ns > newest_ns || !has_another_had(tap, reader, time_ns)) && remember(tap, reader, time_ns, newest_ns))
        put_copy(tap, copy, now_ns);
}

void tap_note_remote_write(struct tap *tap, const void *writer, int64_t time_ns)
{
    remember(tap, writer, time_ns, atomic_load(&tap->newest_ns));
}

static void put_missed(struct tap *tap, uint64_t count, int64_t now_ns)
{
    if (count == 0)
        return;
    atomic_fetch_add(&tap->sequence, count);
    box_put(tap->box, (struct entry_parts){{.id = tap->id, .kind = ENTRY_MISSED, .time_ns = now_ns}, &count, NULL, 0});
}

/* Returns how many values were waiting. */
static uint64_t sweep_feed(struct tap *tap, const struct store *store, const struct feed *feed, struct cell *copy)
{
    const uint64_t from = next_in(tap, store, feed);
    const uint64_t end = feed_end(feed, 0);
    if (from >= end)
        return 0;
    uint64_t position = end - from > feed->ring.cells.count ? end - feed->ring.cells.count : from;
    uint64_t missed = feed_distance(from, position);
    for (; position < end; position++) {
        const struct feed_value found = {feed_draft(feed, position), position};
        if (cell_position(found.cell) != position || feed_copy(feed, found, true, copy) != FEED_WHOLE) {
            missed++;
            continue;
        }
        put_missed(tap, missed, kernel_now(store->kernel));
        put_copy(tap, copy, kernel_now(store->kernel));
        missed = 0;
    }
    put_missed(tap, missed, kernel_now(store->kernel));
    tap->next[feed - store->feeds] = end;
    return end - from;
}

double tap_sweep(struct tap *tap, const struct store *store)
{
    double fullest = 0;
    uint32_t feeds = atomic_load(&store->header->peer_feeds);
    char *copy = feeds ? malloc(store_copy_size(&store->shape)) : NULL;
    for (; copy && feeds && try_enter(tap); feeds &= feeds - 1) {
        const struct feed *feed = &store->feeds[__builtin_ctz(feeds)];
        const double share =
            (double)sweep_feed(tap, store, feed, (void *)(copy + STORE_COPY_OFFSET)) / (double)feed->ring.cells.count;
        leave(tap);
        fullest = share > fullest ? share : fullest;
    }
    free(copy);
    return fullest;
}
