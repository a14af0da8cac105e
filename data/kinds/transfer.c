/* Writing and reading a channel. Nothing here allocates, locks or waits. */
#include "base/context.h"
#include "base/util.h"
#include "data/kinds/channel.h"
#include "executor/runtime.h"

static struct cell *cell_at(const struct channel *channel, uint32_t index)
{
    return (void *)(channel->cells + index * channel->cell_size);
}

static void publish_draft(struct channel *channel, int64_t earliest_ns)
{
    channel->latest.is_lent = false;
    latest_publish(&channel->latest, earliest_ns);
    counter_add(&channel->record->written, 1);
    channel_wake(channel);
}

void channel_publish_at(struct channel *channel, int64_t time_ns, int64_t now_ns)
{
    latest_draft(&channel->latest)->time_ns = time_ns;
    latest_set_shown_ns(latest_draft(&channel->latest), now_ns);
    publish_draft(channel, now_ns);
}

static enum tct_status publish(struct channel *channel, int64_t time_ns)
{
    const struct tct_runtime *runtime = channel->runtime;
    const struct tct_tick *tick = thread_context.ticking == runtime ? thread_context.tick : NULL;
    const int64_t now_ns = kernel_now(runtime->kernel);
    if (time_ns < TCT_NOW || time_ns > now_ns)
        return TCT_INVALID;
    struct latest_slot *draft = latest_draft(&channel->latest);
    draft->time_ns = now_ns;
    latest_set_shown_ns(draft, now_ns);
    if (tick && channel->config.publish == TCT_PUBLISH_AT_DEADLINE) {
        draft->time_ns = tick->release_ns;
        latest_set_shown_ns(draft, max_i64(tick->deadline_ns, now_ns));
        if (now_ns > tick->deadline_ns)
            counter_add(&channel->record->late, 1);
    }
    if (time_ns >= 0)
        draft->time_ns = time_ns;
    publish_draft(channel, now_ns);
    return TCT_OK;
}

static void count_loss(struct channel *channel, struct counter *counter, enum channel_event event,
                       enum tct_status status)
{
    counter_add_shared(counter, 1);
    event_raise(&channel->events[event], &(struct occurrence){.status = status});
}

/* Returns false if the ring refuses it. */
static bool push(struct channel *channel, struct ring *ring, uint32_t *own_cell, const void *value, int64_t now_ns)
{
    struct cell *cell = cell_at(channel, *own_cell);
    cell->time_ns = now_ns;
    copy_small(cell->value, value, (size_t)channel->config.size_bytes);
    enum ring_push outcome = ring_try_push(ring, own_cell, channel->config.when_full != TCT_WHEN_FULL_REJECT);
    if (outcome != RING_FULL)
        counter_add_shared(&channel->record->queued, 1);
    if (outcome == RING_PUSHED_OUT_OLDEST)
        count_loss(channel, &channel->record->dropped, CHANNEL_DROPPED, TCT_FULL);
    return outcome != RING_FULL;
}

static enum tct_status enqueue(struct channel *channel, const void *value)
{
    uint32_t cell = index_stack_pop(&channel->spare_cells);
    if (UNLIKELY(cell == NO_INDEX))
        return TCT_BUSY;
    const int64_t now_ns = kernel_now(channel->runtime->kernel);
    bool accepted = true;
    for (uint32_t rings = channel->config.kind == TCT_CHANNEL_TOPIC ? atomic_load(&channel->open_readers) : 1; rings;
         rings &= rings - 1)
        accepted = push(channel, &channel->rings[__builtin_ctz(rings)], &cell, value, now_ns);
    index_stack_push(&channel->spare_cells, cell);
    return accepted ? TCT_OK : TCT_FULL;
}

/* A forked child's value would reach no reader, but it would wake its parent's through the eventfd that they share. */
static bool may_write(const struct tct_writer *writer)
{
    return writer && !writer->channel->runtime->is_inherited;
}

enum tct_status tct_writer_write(struct tct_writer *writer, const void *value)
{
    if (!may_write(writer) || !value)
        return TCT_INVALID;
    struct channel *channel = writer->channel;
    if (channel->config.kind == TCT_CHANNEL_LATEST) {
        copy_small(latest_draft(&channel->latest)->value, value, (size_t)channel->config.size_bytes);
        return publish(channel, TCT_NOW);
    }
    enum tct_status status = enqueue(channel, value);
    if (status != TCT_OK) {
        count_loss(channel, &channel->record->refused, CHANNEL_REFUSED, status);
        return status;
    }
    counter_add_shared(&channel->record->written, 1);
    channel_wake(channel);
    return TCT_OK;
}

void *tct_writer_borrow(struct tct_writer *writer)
{
    if (!writer || writer->channel->config.kind != TCT_CHANNEL_LATEST)
        return NULL;
    writer->channel->latest.is_lent = true;
    return latest_draft(&writer->channel->latest)->value;
}

enum tct_status tct_writer_publish(struct tct_writer *writer, int64_t time_ns)
{
    return may_write(writer) && writer->channel->latest.is_lent ? publish(writer->channel, time_ns) : TCT_INVALID;
}

/* These two give a sample without its age, whose sequence is 0 if there is no value. */
static struct tct_sample take_newest(struct tct_reader *reader, const void **value, int64_t *now_ns)
{
    struct latest *latest = &reader->channel->latest;
    const struct latest_slot *slot = latest_hold(latest, &reader->slot);
    *now_ns = kernel_now(reader->channel->runtime->kernel);
    if (latest_shown_ns(slot) > *now_ns)
        slot = latest_shown(latest, slot, *now_ns);
    *value = slot->value;
    return (struct tct_sample){.sequence = slot->sequence, .time_ns = slot->time_ns};
}

static struct tct_sample take_oldest(struct tct_reader *reader, const void **value, int64_t *now_ns)
{
    uint64_t number = ring_try_pop(reader->ring, &reader->cell);
    if (number == 0)
        return (struct tct_sample){0};
    reader->taken = number;
    *now_ns = kernel_now(reader->channel->runtime->kernel);
    const struct cell *cell = cell_at(reader->channel, reader->cell);
    *value = cell->value;
    return (struct tct_sample){.sequence = number - reader->taken_before_open, .time_ns = cell->time_ns};
}

enum tct_status channel_take(struct tct_reader *reader, bool only_new, const void **value, struct tct_sample *sample)
{
    struct channel *channel = reader->channel;
    const void *found = NULL;
    int64_t now_ns = 0;
    struct tct_sample taken = (reader->ring ? take_oldest : take_newest)(reader, &found, &now_ns);
    taken.is_new = taken.sequence > reader->seen;
    if (taken.sequence == 0 || (only_new && !taken.is_new))
        return TCT_EMPTY;
    if (taken.is_new) {
        reader->seen = taken.sequence;
        counter_add_shared(&channel->record->read, 1);
    }
    taken.age_ns = max_i64(now_ns - taken.time_ns, 0);
    *value = found;
    if (sample)
        *sample = taken;
    if (channel->config.max_age_ns == 0 || taken.age_ns <= channel->config.max_age_ns)
        return TCT_OK;
    counter_add_shared(&channel->record->stale, 1);
    event_raise(&channel->events[CHANNEL_STALE], &(struct occurrence){.status = TCT_STALE, .amount_ns = taken.age_ns});
    return TCT_STALE;
}

enum tct_status tct_reader_borrow(struct tct_reader *reader, const void **value, struct tct_sample *sample)
{
    return reader && value ? channel_take(reader, false, value, sample) : TCT_INVALID;
}

enum tct_status tct_reader_read(struct tct_reader *reader, void *value, struct tct_sample *sample)
{
    const void *found = NULL;
    enum tct_status status = reader && value ? channel_take(reader, false, &found, sample) : TCT_INVALID;
    if (found)
        copy_small(value, found, (size_t)reader->channel->config.size_bytes);
    return status;
}
