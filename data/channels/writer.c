/* Writing a channel. Nothing here allocates, locks or waits.
 *
 * Where peers read, a write ends by fetching the next cell back from their caches, which the next write would otherwise
 * have to wait for. */
#include "base/context.h"
#include "base/util.h"
#include "data/channels/accounts.h"
#include "data/channels/channel.h"
#include "data/channels/wakeup.h"
#include "data/types/type.h"

static enum tct_status refuse(const struct tct_writer *writer, enum tct_status why)
{
    if (writer->port.counts)
        count_refused(writer->port.counts, 1, why);
    return why;
}

static bool is_past(int64_t time_ns, int64_t now_ns)
{
    return time_ns >= TCT_NOW && time_ns <= now_ns;
}

/* Once readers have been woken, so that they do not wait for the copy. */
static void tell_box(const struct tct_writer *writer, const void *value, int64_t time_ns, int64_t now_ns)
{
    struct tap *tap = port_tap(&writer->port);
    if (tap && (!thread_context.journal || thread_context.journal->box != tap->box))
        tap_put(tap, tap_next_sequence(tap, writer_is_alone(writer)), value, time_ns, now_ns);
}

static enum tct_status publish_own(struct channel *channel, int64_t time_ns)
{
    const int64_t now_ns = kernel_now(channel->store.kernel);
    if (!is_past(time_ns, now_ns))
        return TCT_INVALID;
    channel->writer.is_lent = false;
    struct cell *draft = latest_draft(&channel->latest);
    struct channel_record *record = channel->counts->record;
    const struct tct_tick *tick =
        channel->latest.shows_later && thread_context.ticking == channel->host->runtime ? thread_context.tick : NULL;
    const int64_t dated_ns = tick ? tick->release_ns : now_ns;
    cell_set_time_ns(draft, time_ns >= 0 ? time_ns : dated_ns);
    cell_set_shown_ns(draft, tick ? max_i64(tick->deadline_ns, now_ns) : now_ns);
    if (tick && now_ns > tick->deadline_ns)
        counter_add(&record->late, 1);
    latest_publish(&channel->latest, now_ns);
    counter_add(&record->written, 1);
    wakeup_after_own_write(&channel->store, now_ns);
    tell_box(&channel->writer, draft->value, cell_time_ns(draft), now_ns);
    if (atomic_load_explicit(&channel->store.header->is_watched, memory_order_relaxed))
        cell_prefetch(latest_draft(&channel->latest), channel->store.shape.size, true);
    return TCT_OK;
}

/* The check and the hash are of the caller's own value, where there is one, which no stray store to the feed reaches.
 */
static enum tct_status publish_to_owner(struct tct_writer *writer, const void *value, int64_t time_ns)
{
    struct store *store = writer->port.store;
    const struct feed *feed = store->own_feed;
    const uint64_t hash = feed_hash(feed, value);
    const bool is_valid = !feed->type || type_value_is_valid(feed->type, value);
    const int64_t now_ns = kernel_now(store->kernel);
    if (!is_past(time_ns, now_ns))
        return TCT_INVALID;
    writer->is_lent = false;
    if (!is_valid || store_is_lost(store))
        return refuse(writer, is_valid ? TCT_NOT_RUNNING : TCT_INVALID);
    const int64_t dated_ns = time_ns >= 0 ? time_ns : now_ns;
    if (port_tap(&writer->port)) /* before a reader here can have it */
        tap_note_remote_write(port_tap(&writer->port), writer, dated_ns);
    feed_publish(feed, store->next_position++, hash, dated_ns, now_ns);
    if (writer->port.counts)
        counter_add_shared(&writer->port.counts->record->written, 1);
    wakeup_after_peers_write(store);
    tell_box(writer, value, dated_ns, now_ns);
    cell_prefetch(feed_draft(feed, store->next_position), store->shape.size, true);
    return TCT_OK;
}

static enum tct_status publish(struct tct_writer *writer, const void *value, int64_t time_ns)
{
    return writer->port.channel ? publish_own(writer->port.channel, time_ns) : publish_to_owner(writer, value, time_ns);
}

/* Of the owner's `latest`, or of any channel at a peer. */
static struct cell *draft_of(const struct tct_writer *writer)
{
    const struct port *port = &writer->port;
    return port->channel ? latest_draft(&port->channel->latest)
                         : feed_draft(port->store->own_feed, port->store->next_position);
}

static enum tct_status write_draft(struct tct_writer *writer, const void *value, int64_t time_ns)
{
    copy_small(cell_begin(draft_of(writer))->value, value, writer->port.store->shape.size);
    return publish(writer, value, time_ns);
}

static enum ring_push push(const struct ring *ring, uint32_t *own_cell, const struct store *store, const void *value,
                           int64_t time_ns, bool push_out)
{
    struct cell *cell = cell_begin(cell_at(&ring->cells, *own_cell));
    cell_set_time_ns(cell, time_ns);
    copy_small(cell->value, value, store->shape.size);
    return ring_try_push(ring, own_cell, push_out);
}

/* Returns false if the ring refuses it. */
static bool push_for_reader(struct channel *channel, size_t reader, uint32_t *own_cell, const void *value,
                            int64_t time_ns)
{
    const struct store *store = &channel->store;
    const enum ring_push outcome =
        push(&channel->readers[reader].ring, own_cell, store, value, time_ns, !store->shape.rejects);
    if (outcome != RING_FULL)
        counter_add_shared(&channel->counts->record->queued, 1);
    if (outcome == RING_PUSHED_OUT_OLDEST)
        count_dropped(channel->counts, 1, TCT_FULL);
    return outcome != RING_FULL;
}

static enum tct_status enqueue_own(struct channel *channel, const void *value, int64_t time_ns)
{
    const struct store *store = &channel->store;
    uint32_t cell = index_stack_pop(&channel->spare_cells);
    if (UNLIKELY(cell == NO_INDEX))
        return TCT_BUSY;
    if (store_lets_peers_take(store))
        accounts_pop_taken(channel, &cell, 2); /* one more than it needs, to catch up */
    bool is_accepted = true;
    for (uint32_t readers = store->shape.kind == TCT_CHANNEL_TOPIC ? atomic_load(&store->header->own_readers) : 1;
         readers; readers &= readers - 1)
        is_accepted = push_for_reader(channel, (size_t)__builtin_ctz(readers), &cell, value, time_ns);
    if (is_accepted && atomic_load(&store->header->is_watched)) {
        const struct ring *copies = &store->feeds[FEED_OWNERS].ring;
        push(copies, &cell, store, value, time_ns, true);
        cell_prefetch(cell_at(&copies->cells, cell), store->shape.size, true);
    }
    index_stack_push(&channel->spare_cells, cell);
    return is_accepted ? TCT_OK : TCT_FULL;
}

static enum tct_status write_own_queue(struct tct_writer *writer, const void *value, int64_t time_ns)
{
    struct channel *channel = writer->port.channel;
    const int64_t now_ns = kernel_now(channel->store.kernel);
    if (!is_past(time_ns, now_ns))
        return TCT_INVALID;
    const enum tct_status status = enqueue_own(channel, value, time_ns >= 0 ? time_ns : now_ns);
    if (status != TCT_OK)
        return refuse(writer, status);
    counter_add_shared(&channel->counts->record->written, 1);
    wakeup_after_own_write(&channel->store, now_ns);
    tell_box(writer, value, time_ns >= 0 ? time_ns : now_ns, now_ns);
    return TCT_OK;
}

static enum tct_status enqueue_to_owner(struct tct_writer *writer, const void *value, int64_t time_ns)
{
    port_take_offer(&writer->port);
    struct store *store = writer->port.store;
    const size_t feed = (size_t)(store->own_feed - store->feeds);
    if (!store->shape.rejects || store_is_lost(store) ||
        store->next_position < store_head(store, feed) + store->shape.capacity)
        return write_draft(writer, value, time_ns);
    sealed_store(&store->board->refused[feed], ++store->refused);
    return refuse(writer, TCT_FULL);
}

/* A feed has room for one thread inside a write. */
static enum tct_status write_peers_queue(struct tct_writer *writer, const void *value, int64_t time_ns)
{
    /* Acquire and release hand the feed's state from thread to thread. */
    if (atomic_exchange_explicit(&writer->is_busy, true, memory_order_acquire))
        return refuse(writer, TCT_BUSY);
    const enum tct_status status = enqueue_to_owner(writer, value, time_ns);
    atomic_store_explicit(&writer->is_busy, false, memory_order_release);
    return status;
}

/* A forked child's value would reach or wake its parent's readers. */
static bool may_write(const struct tct_writer *writer)
{
    return writer && !*writer->port.host->is_inherited;
}

static void take_offer_unless_lent(struct tct_writer *writer)
{
    if (!writer->is_lent)
        port_take_offer(&writer->port);
}

static enum tct_status write_value(struct tct_writer *writer, const void *value, int64_t time_ns)
{
    if (!writer->is_latest)
        return (writer->port.channel ? write_own_queue : write_peers_queue)(writer, value, time_ns);
    take_offer_unless_lent(writer);
    return write_draft(writer, value, time_ns);
}

enum tct_status writer_carry_out(struct tct_writer *writer, const struct journal_write *write)
{
    return (write->is_lent ? publish : write_value)(writer, write->value, write->time_ns);
}

/* The value gets its time here, since the journal records it before any reader can have it. */
static enum tct_status write_through_journal(struct tct_writer *writer, const void *value, int64_t time_ns,
                                             bool is_lent)
{
    const struct store *store = writer->port.store;
    struct journal_write write = {value, time_ns, time_ns != TCT_NOW, is_lent};
    if (!write.is_dated)
        write.time_ns = store->shape.shows_later && thread_context.ticking == writer->port.host->runtime
                            ? thread_context.tick->release_ns
                            : kernel_now(store->kernel);
    return thread_context.journal->write(thread_context.journal, writer, &write);
}

enum tct_status tct_writer_write_at(struct tct_writer *writer, const void *value, int64_t time_ns)
{
    if (!may_write(writer) || !value)
        return TCT_INVALID;
    return UNLIKELY(thread_context.journal) ? write_through_journal(writer, value, time_ns, false)
                                            : write_value(writer, value, time_ns);
}

enum tct_status tct_writer_write(struct tct_writer *writer, const void *value)
{
    return tct_writer_write_at(writer, value, TCT_NOW);
}

void *tct_writer_borrow(struct tct_writer *writer)
{
    if (!writer || !writer->is_latest || (!may_write(writer) && writer->port.store->shape.is_shared))
        return NULL;
    take_offer_unless_lent(writer);
    writer->is_lent = true;
    return cell_begin(draft_of(writer))->value;
}

enum tct_status tct_writer_publish(struct tct_writer *writer, int64_t time_ns)
{
    if (!may_write(writer) || !writer->is_lent)
        return TCT_INVALID;
    const void *value = draft_of(writer)->value;
    return UNLIKELY(thread_context.journal) ? write_through_journal(writer, value, time_ns, true)
                                            : publish(writer, value, time_ns);
}
