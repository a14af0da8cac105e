/* Reading the summary at an MCAP file's end. */
#include "record/mcap/summary.h"

#include "base/util.h"

struct reading {
    struct mcap_summary *summary;
    const char *metadata_name;
    bool has_statistics;
    uint64_t channel_count, metadata_count; /* as the statistics have them */
    uint64_t channels_found, metadata_found;
};

/* Returns the footer's offset, or 0 if there is none or its checksum is wrong. */
static uint64_t read_footer(struct mcap_input *input, uint64_t *summary_offset)
{
    uint8_t bytes[MCAP_FOOTER_BYTES + MCAP_MAGIC_BYTES];
    const uint64_t offset = input->size - sizeof bytes;
    if (input->size <= sizeof bytes || !mcap_read(input, offset, bytes, sizeof bytes))
        return 0;
    struct mcap_span rest = {.data = bytes, .size = sizeof bytes};
    struct mcap_span footer;
    enum mcap_opcode opcode;
    if (!mcap_take_record(&rest, &opcode, &footer) || opcode != MCAP_FOOTER || !mcap_span_is(rest, MCAP_MAGIC))
        return 0;
    *summary_offset = mcap_take_number(&footer, 8);
    mcap_take(&footer, 8);
    const uint64_t wanted = mcap_take_number(&footer, 4);
    if (*summary_offset == 0)
        *summary_offset = offset;
    uint32_t crc = 0;
    if (*summary_offset > offset ||
        (wanted != 0 && !mcap_read_crc(input, *summary_offset, offset + MCAP_FOOTER_BYTES - 4 - *summary_offset, &crc)))
        return 0;
    return crc == wanted ? offset : 0;
}

static void take_statistics(struct reading *reading, struct mcap_span content)
{
    struct mcap_summary *summary = reading->summary;
    summary->period.count = mcap_take_number(&content, 8);
    mcap_take(&content, 2); /* schemas */
    reading->channel_count = mcap_take_number(&content, 4);
    mcap_take(&content, 4); /* attachments */
    reading->metadata_count = mcap_take_number(&content, 4);
    summary->chunk_count = mcap_take_number(&content, 4);
    summary->period.start_time = mcap_take_number(&content, 8);
    summary->period.end_time = mcap_take_number(&content, 8);
    const struct mcap_span counts = mcap_take_string(&content);
    summary->counts.size = 0;
    mcap_put(&summary->counts, counts.data, counts.size);
    reading->has_statistics = !content.has_failed;
}

static void take_channel(struct reading *reading, struct mcap_span content)
{
    struct mcap_buffer *channels = &reading->summary->channels;
    const size_t start = mcap_begin_record(channels, MCAP_CHANNEL);
    mcap_put(channels, content.data, content.size);
    mcap_end_record(channels, start);
    channels->has_failed |= channels->size > MCAP_MOST_CHUNK_BYTES;
    reading->channels_found++;
}

static void take_metadata_index(struct reading *reading, struct mcap_span content)
{
    const uint64_t offset = mcap_take_number(&content, 8);
    mcap_take(&content, 8); /* its length */
    if (mcap_span_is(mcap_take_string(&content), reading->metadata_name))
        reading->summary->metadata_offset = offset;
    reading->metadata_found++;
}

static void (*const takers[])(struct reading *reading, struct mcap_span content) = {
    [MCAP_CHANNEL] = take_channel,
    [MCAP_STATISTICS] = take_statistics,
    [MCAP_METADATA_INDEX] = take_metadata_index,
};

/* Returns whether whole records lead exactly to the end. */
static bool take_records(struct reading *reading, struct mcap_input *input, uint64_t offset, uint64_t end)
{
    struct mcap_buffer content = {0};
    for (struct mcap_record record; offset < end && mcap_read_prefix(input, offset, &record);
         offset = mcap_record_end(&record)) {
        if (record.opcode >= COUNT_OF(takers) || !takers[record.opcode])
            continue;
        if (!mcap_load(input, record.content, record.length, &content))
            break;
        takers[record.opcode](reading, mcap_span_of(&content));
    }
    mcap_buffer_free(&content);
    return offset == end;
}

static bool counts_add_up(const struct mcap_summary *summary)
{
    uint64_t left = summary->period.count;
    struct mcap_span counts = mcap_span_of(&summary->counts);
    while (counts.size > 0) {
        mcap_take(&counts, 2);
        if (__builtin_sub_overflow(left, mcap_take_number(&counts, 8), &left))
            return false;
    }
    return left == 0 && !counts.has_failed && !summary->counts.has_failed;
}

void mcap_summary_read(struct mcap_summary *summary, struct mcap_input *input, const char *metadata_name)
{
    *summary = (struct mcap_summary){0};
    const uint64_t end = read_footer(input, &summary->offset);
    summary->has_end = end != 0;
    struct reading reading = {.summary = summary, .metadata_name = metadata_name};
    if (!summary->has_end || !take_records(&reading, input, summary->offset, end) || !reading.has_statistics)
        return;
    summary->lacks_metadata = summary->metadata_offset == 0 && reading.metadata_found == reading.metadata_count;
    summary->is_believable = reading.channels_found == reading.channel_count && !summary->channels.has_failed &&
                             counts_add_up(summary) &&
                             summary->period.count <= summary->offset / MCAP_INDEX_ENTRY_BYTES;
}

void mcap_summary_free(struct mcap_summary *summary)
{
    mcap_buffer_free(&summary->channels);
    mcap_buffer_free(&summary->counts);
}
