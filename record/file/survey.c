/* Finding what a recording holds: its topics, their counts and the times. They come from the summary if that can be
 * believed. Otherwise a pass adds up the chunks' seals, and unpacks only a chunk whose seal does not tell enough. */
#include "base/error.h"
#include "record/file/recording.h"

static enum tct_status add_channel(struct tct_recording *recording, struct mcap_span record, struct tct_error *error)
{
    struct tct_error cause;
    const enum tct_status status = topics_add(&recording->topics, record, &cause);
    return status == TCT_OK ? TCT_OK : FAIL(error, status, "cannot read %s: %s", recording->path, cause.message);
}

static void add_counts(struct tct_recording *recording, struct mcap_span counts)
{
    while (counts.size > 0) {
        struct stored_topic *topic = topic_of_channel(&recording->topics, (uint16_t)mcap_take_number(&counts, 2));
        const uint64_t count = mcap_take_number(&counts, 8);
        if (topic)
            topic->count += count;
    }
}

static enum tct_status survey_summary(struct tct_recording *recording, struct tct_error *error)
{
    const struct mcap_summary *summary = &recording->summary;
    enum tct_status status = TCT_OK;
    enum mcap_opcode opcode;
    for (struct mcap_span rest = mcap_span_of(&summary->channels), record;
         status == TCT_OK && mcap_take_record(&rest, &opcode, &record);)
        status = add_channel(recording, record, error);
    add_counts(recording, mcap_span_of(&summary->counts));
    recording->period = summary->period;

    struct mcap_walk walk = {0};
    struct mcap_item item;
    const uint64_t offset = summary->metadata_offset;
    mcap_walk_begin(&walk, &recording->input, mcap_offset_with_seal(&recording->input, offset), offset + 1);
    if (offset < recording->data_end && mcap_walk_next(&walk, &item))
        recording_take_late_metadata(recording, &item);
    mcap_walk_free(&walk);
    return status;
}

static bool knows_all(const struct topics *topics, struct mcap_span counts)
{
    for (; counts.size > 0; mcap_take(&counts, 8))
        if (topics->by_channel[mcap_take_number(&counts, 2)] == CHANNEL_UNKNOWN)
            return false;
    return true;
}

static enum tct_status survey_chunk(struct tct_recording *recording, const struct mcap_item *item,
                                    struct tct_error *error)
{
    if (item->is_sealed && knows_all(&recording->topics, item->counts)) {
        add_counts(recording, item->counts);
        mcap_period_add(&recording->period, item->period);
        return TCT_OK;
    }
    pass_load_chunk(recording, item);
    enum tct_status status = TCT_OK;
    enum mcap_opcode opcode;
    for (struct mcap_message message; status == TCT_OK && mcap_chunk_next(&recording->chunk, &opcode, &message);) {
        struct stored_topic *topic = topic_of_channel(&recording->topics, message.channel);
        if (opcode == MCAP_CHANNEL) {
            status = add_channel(recording, message.data, error);
        } else if (topic) {
            topic->count++;
            mcap_period_add(&recording->period, (struct mcap_period){1, message.log_time, message.log_time});
        }
    }
    return status;
}

static enum tct_status survey_item(struct tct_recording *recording, const struct mcap_item *item,
                                   struct tct_error *error)
{
    const struct mcap_record *record = &item->record;
    if (record->opcode == MCAP_CHUNK || record->opcode == MCAP_MESSAGE)
        return survey_chunk(recording, item, error);
    if (record->opcode == MCAP_CHANNEL &&
        mcap_load(&recording->input, record->content, record->length, &recording->value))
        return add_channel(recording, mcap_span_of(&recording->value), error);
    recording_take_late_metadata(recording, item);
    return TCT_OK;
}

static enum tct_status survey_file(struct tct_recording *recording, struct tct_error *error)
{
    enum tct_status status = TCT_OK;
    pass_begin(recording);
    for (struct mcap_item item; status == TCT_OK && pass_next(recording, &item);)
        status = survey_item(recording, &item, error);
    return status;
}

enum tct_status recording_survey(struct tct_recording *recording, struct tct_error *error)
{
    const enum tct_status status =
        recording->summary.is_believable ? survey_summary(recording, error) : survey_file(recording, error);
    topics_sort(&recording->topics);
    return status == TCT_OK ? recording_input_status(recording, error) : status;
}
