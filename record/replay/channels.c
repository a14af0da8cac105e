/* The values that replayed tasks read. A read does not say which write gave its value, so the two are matched by the
 * value's time and the hash of its recorded bytes. */
#include "record/replay/channels.h"

#include "base/error.h"

#include <xxhash.h>

enum {
    LEAST_DEPTH = 4,
    SPARE_DEPTH = 256, /* for writes that come between a read and its entry */
    MOST_HISTORY_BYTES = 64 << 20,
};

struct past_write {
    int64_t time_ns;
    uint64_t hash;
    uint64_t differs; /* so the replayed value follows */
    char value[];
};

/* What one reader of one actor has been given. */
struct reader_copy {
    struct reader_copy *next;
    const struct replayed_channel *channel;
    uint32_t reader;
    bool has_value;
    uint64_t matched; /* the writes before this one are behind it */
    alignas(max_align_t) char value[];
};

static size_t size_of(const struct replayed_channel *channel)
{
    return (size_t)channel->item->config.size_bytes;
}

static size_t stride_of(const struct replayed_channel *channel)
{
    return sizeof(struct past_write) + round_up(size_of(channel), sizeof(uint64_t));
}

static enum tct_status add_channel(struct replay *replay, struct channel_item *item, struct tct_error *error)
{
    struct replayed_channel *channel = malloc(sizeof *channel);
    if (!channel)
        return FAIL_NO_MEMORY(error);
    *channel = (struct replayed_channel){replay->channels, .item = item};
    replay->channels = item->counts.tap.replayed = channel;
    const int64_t most = max_i64(MOST_HISTORY_BYTES / (int64_t)stride_of(channel), LEAST_DEPTH);
    channel->depth = (size_t)min_i64((int64_t)item->channel->store.shape.capacity + SPARE_DEPTH, most);
    return definition_type(item->config.resolved, size_of(channel), &channel->type, error);
}

enum tct_status replayed_channels_open(struct replay *replay, struct tct_error *error)
{
    enum tct_status status = TCT_OK;
    size_t at = 0;
    for (struct channel_item *item;
         status == TCT_OK && (item = slots_next(kind_items(replay->runtime, &channel_kind), &at));)
        status = add_channel(replay, item, error);
    return status;
}

void replayed_channels_close(struct replay *replay)
{
    for (struct replayed_channel *channel; (channel = replay->channels);) {
        replay->channels = channel->next;
        type_release(channel->type);
        free(channel->history);
        free(channel);
    }
    for (struct actor *actor = replay->actors; actor && actor < replay->actors + replay->actor_count; actor++) {
        for (struct reader_copy *reading; (reading = actor->readers);) {
            actor->readers = reading->next;
            free(reading);
        }
    }
}

struct replayed_channel *replayed_channel_of(const struct port *port)
{
    return port->counts->tap.replayed;
}

struct replayed_channel *replayed_channel_named(const struct replay *replay, const char *name, size_t size)
{
    struct replayed_channel *channel = replay->channels;
    while (channel && (size_of(channel) != size || strcmp(channel->item->name, name) != 0))
        channel = channel->next;
    return channel;
}

/* The outcome gets the value even if the channel is full, as one is whose reader is not replayed. */
void replayed_channel_inject(struct replayed_channel *channel, const struct tct_message *message)
{
    struct tap *tap = &channel->item->counts.tap;
    struct tct_writer *writer = &channel->item->channel->writer;
    const int64_t now_ns = kernel_now(channel->item->runtime->kernel);
    if (tap->is_recorded) {
        atomic_store(&tap->sequence, message->sequence);
        tap_put(tap, message->sequence, message->value, message->time_ns, now_ns);
    }
    const struct journal_write write = {message->value, .time_ns = max_i64(min_i64(message->time_ns, now_ns), 0)};
    const bool is_recorded = tap->is_recorded;
    tap->is_recorded = false; /* or the black box would get it twice */
    if (!writer->is_lent)
        writer_carry_out(writer, &write);
    tap->is_recorded = is_recorded;
}

static struct past_write *past_write(const struct replayed_channel *channel, uint64_t number)
{
    return (void *)(channel->history + number % channel->depth * stride_of(channel));
}

uint64_t replayed_channel_note_write(struct replayed_channel *channel, const struct entry *entry, const void *value,
                                     bool differs)
{
    if (!channel->history)
        channel->history = malloc(channel->depth * stride_of(channel));
    if (!channel->history) {
        channel->has_diverged |= differs;
        return 0;
    }
    struct past_write *past = past_write(channel, channel->written++);
    *past = (struct past_write){((const struct write_entry *)entry_struct(entry))->time_ns,
                                XXH3_64bits(entry_bytes(entry), size_of(channel)), differs};
    if (differs)
        memcpy(past->value, value, size_of(channel));
    return channel->written - 1;
}

void replayed_channel_take_back(struct replayed_channel *channel, uint64_t number)
{
    if (channel->history && channel->written - number <= channel->depth)
        past_write(channel, number)->time_ns = INT64_MIN;
}

/* Of writes that look alike, a `latest` has given the newest, and a queue the oldest that this reader has not had. */
static const struct past_write *find_write(const struct replayed_channel *channel, struct reader_copy *reading,
                                           const struct entry *entry)
{
    const int64_t time_ns = ((const struct read_entry *)entry_struct(entry))->time_ns;
    const uint64_t oldest = channel->written > channel->depth ? channel->written - channel->depth : 0;
    const uint64_t from = reading->matched > oldest ? reading->matched : oldest;
    const bool is_latest = channel->item->config.kind == TCT_CHANNEL_LATEST;
    const uint64_t hash = from < channel->written ? XXH3_64bits(entry_bytes(entry), size_of(channel)) : 0;
    for (uint64_t i = from; i < channel->written; i++) {
        const uint64_t number = is_latest ? channel->written - 1 - (i - from) : i;
        const struct past_write *past = past_write(channel, number);
        if (past->time_ns == time_ns && past->hash == hash) {
            reading->matched = number + !is_latest;
            return past;
        }
    }
    return NULL;
}

static struct reader_copy *find_reading(const struct replayed_channel *channel, struct actor *actor, uint32_t reader)
{
    struct reader_copy *reading = actor->readers;
    while (reading && (reading->channel != channel || reading->reader != reader))
        reading = reading->next;
    if (reading || !(reading = malloc(sizeof *reading + size_of(channel))))
        return reading;
    *reading = (struct reader_copy){actor->readers, channel, .reader = reader};
    return actor->readers = reading;
}

const void *replayed_channel_read(struct replayed_channel *channel, struct actor *actor, const struct entry *entry)
{
    const uint8_t reader = (uint8_t)((const struct read_entry *)entry_struct(entry))->reader;
    struct reader_copy *reading = find_reading(channel, actor, reader);
    if (reading && entry_byte_count(entry) == size_of(channel)) {
        const struct past_write *past = find_write(channel, reading, entry);
        memcpy(reading->value, past && past->differs ? past->value : entry_bytes(entry), size_of(channel));
        reading->has_value = true;
    }
    return reading && reading->has_value ? reading->value : NULL;
}
