/* Writing the end of an MCAP file: the summary, the offsets of its groups, and the footer. */
#include "record/mcap/layout.h"

#include <errno.h>

static void write_summary_bytes(void *context, const void *bytes, size_t size)
{
    struct mcap_output *output = context;
    output->summary_crc = mcap_crc(output->summary_crc, bytes, size);
    layout_write(output, bytes, size);
}

/* For the group that was written from `offset` on, unless it is empty. These records wait in `bytes` for the last. */
static void put_summary_offset(struct mcap_output *output, enum mcap_opcode opcode, uint64_t offset)
{
    if (output->offset == offset)
        return;
    const size_t start = mcap_begin_record(&output->bytes, MCAP_SUMMARY_OFFSET);
    mcap_put_number(&output->bytes, opcode, 1);
    mcap_put_number(&output->bytes, offset, 8);
    mcap_put_number(&output->bytes, output->offset - offset, 8);
    mcap_end_record(&output->bytes, start);
}

static void write_group(struct mcap_output *output, enum mcap_opcode opcode, const struct mcap_buffer *records)
{
    const uint64_t offset = output->offset;
    layout_fail(output, records->has_failed ? ENOMEM : 0);
    write_summary_bytes(output, records->data, records->size);
    put_summary_offset(output, opcode, offset);
}

static void write_statistics(struct mcap_output *output)
{
    struct mcap_buffer record = {0};
    const size_t start = mcap_begin_record(&record, MCAP_STATISTICS);
    mcap_put_number(&record, output->period.count, 8);
    mcap_put_number(&record, output->schemas.count, 2);
    mcap_put_number(&record, output->channel_records.count, 4);
    mcap_put_number(&record, output->attachment_indexes.count, 4);
    mcap_put_number(&record, output->metadata_indexes.count, 4);
    mcap_put_number(&record, output->chunk_count, 4);
    mcap_put_number(&record, output->period.start_time, 8);
    mcap_put_number(&record, output->period.end_time, 8);
    mcap_put_number(&record, output->channel_records.count * (2 + 8), 4);
    for (size_t id = 1; id <= output->channel_records.count; id++) {
        mcap_put_number(&record, id, 2);
        mcap_put_number(&record, output->channels[id].count, 8);
    }
    mcap_end_record(&record, start);
    write_group(output, MCAP_STATISTICS, &record);
    mcap_buffer_free(&record);
}

static void write_chunk_indexes(struct mcap_output *output)
{
    const uint64_t offset = output->offset;
    layout_fail(output, output->chunk_indexes.latest.has_failed ? ENOMEM : 0);
    layout_fail(output, mcap_spool_read(&output->chunk_indexes, write_summary_bytes, output));
    put_summary_offset(output, MCAP_CHUNK_INDEX, offset);
}

static void put_footer(struct mcap_output *output, uint64_t summary_offset)
{
    struct mcap_buffer *bytes = &output->bytes;
    mcap_put_number(bytes, MCAP_FOOTER, 1);
    mcap_put_number(bytes, MCAP_FOOTER_BYTES - MCAP_PREFIX_BYTES, 8);
    mcap_put_number(bytes, summary_offset, 8);
    mcap_put_number(bytes, output->offset, 8);
    mcap_put_number(bytes, mcap_crc(output->summary_crc, bytes->data, bytes->size), 4);
    mcap_put(bytes, MCAP_MAGIC, MCAP_MAGIC_BYTES);
}

int mcap_output_finish(struct mcap_output *output)
{
    const size_t start = mcap_begin_record(&output->bytes, MCAP_DATA_END);
    mcap_put_number(&output->bytes, 0, 4); /* no checksum of the whole, since each part has its own */
    mcap_end_record(&output->bytes, start);
    if (layout_flush(output))
        return output->failure;

    const uint64_t summary_offset = output->offset;
    write_group(output, MCAP_SCHEMA, &output->schemas.records);
    write_group(output, MCAP_CHANNEL, &output->channel_records.records);
    write_statistics(output);
    write_chunk_indexes(output);
    write_group(output, MCAP_ATTACHMENT_INDEX, &output->attachment_indexes.records);
    write_group(output, MCAP_METADATA_INDEX, &output->metadata_indexes.records);
    put_footer(output, summary_offset);
    return layout_flush(output);
}
