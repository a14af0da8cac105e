/* Reading a channel. Nothing here allocates, locks or waits. */
#include "base/util.h"
#include "data/channels/channel.h"
#include "data/channels/copying.h"

static const struct cell *pin_newest(struct tct_reader *reader, int64_t *now_ns)
{
    struct latest *latest = &reader->port.channel->latest;
    const struct cell *cell = latest_hold(latest, &reader->pinned);
    if (latest->shows_later) {
        *now_ns = kernel_now(reader->port.store->kernel);
        cell = latest_shown(&latest->cells, cell, *now_ns, &reader->look_again_ns);
    }
    reader->sequence = cell_position(cell);
    return reader->sequence ? cell : NULL;
}

static const struct cell *pop_oldest(struct tct_reader *reader, int64_t *now_ns)
{
    (void)now_ns;
    const uint64_t position = ring_try_pop(&reader->ring, &reader->cell, UINT64_MAX);
    if (position == 0)
        return NULL;
    reader->sequence += position + 1 - reader->next_popped;
    reader->next_popped = position + 1;
    return cell_at(&reader->ring.cells, reader->cell);
}

/* Of what the feeds have and, in the owner's process, the reader's ring. */
static const struct cell *merge_oldest(struct tct_reader *reader, int64_t *now_ns)
{
    for (int tries = 0; tries < COPYING_TRIES; tries++) {
        const struct feed_choice choice = copying_choose(reader);
        if (!choice.found.cell)
            return reader->port.channel ? pop_oldest(reader, now_ns) : NULL;
        const struct cell *own = reader->port.channel ? ring_peek(&reader->ring) : NULL;
        if (own && cell_time_ns(own) <= cell_time_ns(choice.found.cell) && (own = pop_oldest(reader, now_ns)))
            return own;
        if (copying_take(reader, &choice))
            return reader->copy;
    }
    copying_put_off(reader);
    return reader->port.channel ? pop_oldest(reader, now_ns) : NULL;
}

static const struct cell *find_in_feeds(struct tct_reader *reader, int64_t *now_ns)
{
    return (reader->port.store->shape.kind == TCT_CHANNEL_LATEST ? copying_newest : merge_oldest)(reader, now_ns);
}

/* A newer store is taken only when the earlier has nothing left, so that what its owner wrote last is not lost. */
static const struct cell *find_at_peer(struct tct_reader *reader, int64_t *now_ns)
{
    const struct cell *cell = find_in_feeds(reader, now_ns);
    const bool has_more = cell && reader->port.store->shape.kind != TCT_CHANNEL_LATEST;
    if (has_more || !port_take_offer(&reader->port))
        return cell;
    if (reader->port.store->header->id != reader->store_id) /* or only the connection is new */
        copying_restart(reader, &reader->port.store->ends);
    reader->newest = (struct newest){0}; /* which points into the earlier mapping */
    return find_in_feeds(reader, now_ns);
}

void reader_begin(struct tct_reader *reader, const struct feed_ends *ends)
{
    const struct channel_shape *shape = &reader->port.store->shape;
    reader->sequence = reader->seen = reader->journaled_era = 0;
    reader->has_copy = false;
    copying_restart(reader, ends);
    if (!reader->port.channel)
        reader->find = find_at_peer;
    else if (shape->peer_writers > 0)
        reader->find = find_in_feeds;
    else
        reader->find = shape->kind == TCT_CHANNEL_LATEST ? pin_newest : pop_oldest;
}

bool reader_has_news(struct tct_reader *reader)
{
    if (reader->port.store->shape.kind == TCT_CHANNEL_LATEST)
        return reader->find(reader, &(int64_t){0}) && reader->sequence > reader->seen;
    return (reader->port.channel && ring_peek(&reader->ring)) || copying_choose(reader).found.cell ||
           atomic_load(&reader->port.offered);
}

/* A `latest` whose owner or writer has died may never change again, so its value cannot be the present one. */
static bool is_orphaned(const struct tct_reader *reader)
{
    const struct store *store = reader->port.store;
    const uint64_t next = atomic_load_explicit(&reader->next[FEED_OWNERS], memory_order_relaxed);
    return reader->has_copy &&
           (reader->is_copy_outdated || store_is_lost(store) || next <= atomic_load(&store->header->abandoned_before));
}

static enum tct_status judge_age(const struct tct_reader *reader, int64_t age_ns)
{
    const int64_t max_age_ns = reader->max_age_ns ? reader->max_age_ns : (int64_t)reader->port.store->shape.max_age_ns;
    const bool is_old = max_age_ns > 0 && age_ns > max_age_ns;
    if (!is_old && !is_orphaned(reader))
        return TCT_OK;
    if (reader->port.counts)
        count_stale(reader->port.counts, is_old ? age_ns : -1);
    return TCT_STALE;
}

enum tct_status reader_take(struct tct_reader *reader, bool only_new, const void **value, struct tct_sample *sample)
{
    int64_t now_ns = INT64_MIN;
    const struct cell *cell = reader->find(reader, &now_ns);
    const bool is_new = reader->sequence > reader->seen;
    if (!cell || (only_new && !is_new))
        return TCT_EMPTY;
    if (now_ns < cell_time_ns(cell)) /* it has not been read, or the value has come since */
        now_ns = kernel_now(reader->port.store->kernel);
    const int64_t age_ns = max_i64(now_ns - cell_time_ns(cell), 0);
    reader->seen = reader->sequence;
    if (is_new && reader->port.counts)
        coarse_histogram_record_shared(&reader->port.counts->record->age_ns, age_ns);
    if (is_new && !reader->port.channel && port_tap(&reader->port))
        tap_put_remote(port_tap(&reader->port), reader, cell, now_ns);
    *value = cell->value;
    if (sample)
        *sample = (struct tct_sample){reader->sequence, cell_time_ns(cell), age_ns, is_new};
    return judge_age(reader, age_ns);
}

/* A forked child has its own copy of a private channel, but would take a shared one's values from its parent. */
static bool may_read(const struct tct_reader *reader)
{
    return reader && !(*reader->port.host->is_inherited && reader->port.store->shape.is_shared);
}

static enum tct_status take(struct tct_reader *reader, const void **value, struct tct_sample *sample)
{
    struct journal *journal = thread_context.journal;
    return UNLIKELY(journal) ? journal->read(journal, reader, value, sample)
                             : reader_take(reader, false, value, sample);
}

enum tct_status tct_reader_borrow(struct tct_reader *reader, const void **value, struct tct_sample *sample)
{
    return may_read(reader) && value ? take(reader, value, sample) : TCT_INVALID;
}

enum tct_status tct_reader_read(struct tct_reader *reader, void *value, struct tct_sample *sample)
{
    const void *found = NULL;
    const enum tct_status status = may_read(reader) && value ? take(reader, &found, sample) : TCT_INVALID;
    if (found)
        copy_small(value, found, reader->port.store->shape.size);
    return status;
}
