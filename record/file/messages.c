/* Reading a recording's messages. */
#include "base/util.h"
#include "record/file/names.h"
#include "record/file/recording.h"

enum tct_status tct_recording_select(struct tct_recording *recording, const size_t *topics, size_t count,
                                     int64_t from_ns, int64_t until_ns, struct tct_error *error)
{
    const enum tct_status status = recording_check_call(__func__, recording, error);
    if (status != TCT_OK)
        return status;
    for (size_t i = 0; topics && i < count; i++)
        if (topics[i] >= recording->topics.count)
            return FAIL(error, TCT_NOT_FOUND, "the recording has no topic %zu", topics[i]);
    for (size_t i = 0; i < recording->topics.count; i++)
        recording->topics.each[i].is_selected = !topics;
    for (size_t i = 0; topics && i < count; i++)
        recording->topics.each[topics[i]].is_selected = true;
    recording->from_ns = from_ns;
    recording->until_ns = until_ns;
    recording->input.failure = 0;
    pass_begin(recording);
    return TCT_OK;
}

/* Whether the item may hold a selected message. Times are out of order in the seal if some are before 1970. */
static bool may_be_wanted(const struct tct_recording *recording, const struct mcap_item *item)
{
    if (!item->is_sealed)
        return item->record.opcode == MCAP_CHUNK || item->record.opcode == MCAP_MESSAGE;
    const int64_t begin_ns = recording_time(recording, item->period.start_time);
    const int64_t end_ns = recording_time(recording, item->period.end_time);
    if (begin_ns <= end_ns && (end_ns < recording->from_ns || begin_ns > recording->until_ns))
        return false;
    for (struct mcap_span counts = item->counts; counts.size > 0; mcap_take(&counts, 8)) {
        const struct stored_topic *topic = topic_of_channel(&recording->topics, (uint16_t)mcap_take_number(&counts, 2));
        if (!topic || topic->is_selected)
            return true;
    }
    return false;
}

static enum tct_status load_next_chunk(struct tct_recording *recording, struct tct_error *error)
{
    for (struct mcap_item item; pass_next(recording, &item);)
        if (may_be_wanted(recording, &item) && pass_load_chunk(recording, &item))
            return TCT_OK;
    const enum tct_status status = recording_input_status(recording, error);
    return status == TCT_OK ? FAIL(error, TCT_EMPTY, "the recording has no more messages") : status;
}

/* A selected message that has not been decoded yet. */
struct found {
    const struct stored_topic *topic;
    struct mcap_message message;
    struct mcap_span unread; /* the chunk's records from this message on */
};

static bool is_selected(struct tct_recording *recording, struct found *found)
{
    found->topic = topic_of_channel(&recording->topics, found->message.channel);
    if (UNLIKELY(recording->topics.by_channel[found->message.channel] == CHANNEL_UNKNOWN))
        pass_note_damage(recording);
    const int64_t written_ns = recording_time(recording, found->message.log_time);
    return found->topic && found->topic->is_selected && written_ns >= recording->from_ns &&
           written_ns <= recording->until_ns;
}

static inline enum tct_status find_next(struct tct_recording *recording, struct found *found, struct tct_error *error)
{
    for (enum tct_status status = TCT_OK;;) {
        enum mcap_opcode opcode;
        found->unread = recording->chunk.rest;
        if (!mcap_chunk_next(&recording->chunk, &opcode, &found->message))
            status = load_next_chunk(recording, error);
        else if (opcode == MCAP_MESSAGE && is_selected(recording, found))
            return TCT_OK;
        if (status != TCT_OK)
            return status;
    }
}

/* Bytes are copied too, so that the caller gets them aligned as malloc would. */
static bool decode(const struct found *found, void *value, size_t *size)
{
    struct mcap_span data = found->message.data;
    if (found->topic->codec)
        return cdr_decode(found->topic->codec, data.data, data.size, value);
    mcap_take(&data, CDR_BYTES_HEADER - 4);
    const struct mcap_span bytes = mcap_take_string(&data);
    if (bytes.has_failed)
        return false;
    memcpy(value, bytes.data, *size = bytes.size);
    return true;
}

static size_t room_for(const struct found *found)
{
    return found->topic->type ? type_root(found->topic->type)->size : found->message.data.size;
}

/* Returns the recording's own place for a value. Without one, the message is left to be read again. */
static void *reserve_value(struct tct_recording *recording, const struct found *found)
{
    recording->value.size = 0;
    void *value = mcap_reserve(&recording->value, room_for(found));
    if (!value)
        recording->chunk.rest = found->unread;
    return value;
}

enum tct_status tct_recording_next(struct tct_recording *recording, struct tct_message *message,
                                   struct tct_error *error)
{
    enum tct_status status = recording_check_call(__func__, recording && message, error);
    for (struct found found; status == TCT_OK && (status = find_next(recording, &found, error)) == TCT_OK;) {
        void *value = reserve_value(recording, &found);
        if (!value)
            return FAIL_NO_MEMORY(error);
        size_t size = room_for(&found);
        if (decode(&found, value, &size)) {
            *message = (struct tct_message){
                .topic = (size_t)(found.topic - recording->topics.each),
                .sequence = found.message.sequence,
                .time_ns = recording_time(recording, found.message.publish_time),
                .written_ns = recording_time(recording, found.message.log_time),
                .value = value,
                .size = size,
            };
            return TCT_OK;
        }
        pass_note_damage(recording);
    }
    return status;
}

static enum tct_status check_room(const struct found *found, const struct tct_columns *columns, struct tct_error *error)
{
    if (!found->topic->type)
        return FAIL(error, TCT_INVALID, "topic \"%s\" has no type, and so no columns; select only topics with one",
                    found->topic->name);
    if (columns->count >= columns->capacity)
        return FAIL(error, TCT_FULL, "the columns of topic \"%s\" are full", found->topic->name);
    return TCT_OK;
}

static enum tct_status fill_row(struct tct_recording *recording, const struct found *found, struct tct_columns *columns,
                                struct tct_error *error)
{
    const enum tct_status status = check_room(found, columns, error);
    if (status != TCT_OK) {
        recording->chunk.rest = found->unread;
        return status;
    }
    size_t size = room_for(found);
    void *value = columns->values ? (char *)columns->values + columns->count * size : reserve_value(recording, found);
    if (!value)
        return FAIL_NO_MEMORY(error);
    if (!decode(found, value, &size)) {
        pass_note_damage(recording);
        return TCT_OK;
    }
    if (columns->times_ns)
        columns->times_ns[columns->count] = recording_time(recording, found->message.publish_time);
    if (columns->sequences)
        columns->sequences[columns->count] = found->message.sequence;
    columns->count++;
    return TCT_OK;
}

enum tct_status tct_recording_fill(struct tct_recording *recording, struct tct_columns *columns, size_t most,
                                   struct tct_error *error)
{
    enum tct_status status = recording_check_call(__func__, recording && columns, error);
    for (size_t done = 0; done < most && status == TCT_OK; done++) {
        struct found found;
        status = find_next(recording, &found, error);
        if (status == TCT_OK)
            status = fill_row(recording, &found, &columns[found.topic - recording->topics.each], error);
    }
    return status;
}
