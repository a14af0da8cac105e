/* Writing a chunk: its seal, its records compressed, and its indexes. */
#include "record/mcap/layout.h"

#include <errno.h>

/* zstd's level -1 finds repeats but leaves out entropy coding, which gains a few percent on floats at up to five times
 * the cost. Even so it takes 2.5 ns for a byte of quantized readings. So it has a budget in bytes per recorded second,
 * and chunks beyond that get a level that finds only long repeats. The clock plays no part, so neither does load. */
enum {
    USUAL_LEVEL = -1,
    HASTY_LEVEL = -50,
    BUDGET_NS_PER_BYTE = 40, /* 25 MB a second */
    BUDGET_BURST_BYTES = 16 << 20,
};

/* A chunk while it is laid out. */
struct chunk {
    struct mcap_span records;
    struct mcap_period period;
    size_t channel_count; /* that have messages in it */
    uint64_t offset, packed_bytes;
};

static void count_messages(struct mcap_output *output, struct chunk *chunk)
{
    for (size_t id = 1; id <= output->channel_records.count; id++)
        output->channels[id].chunk_count = 0;
    enum mcap_opcode opcode;
    for (struct mcap_span rest = chunk->records, content; mcap_take_record(&rest, &opcode, &content);) {
        if (opcode != MCAP_MESSAGE)
            continue;
        const struct mcap_message message = mcap_message_from(content);
        chunk->channel_count += output->channels[message.channel].chunk_count++ == 0;
        output->channels[message.channel].count++;
        mcap_period_add(&chunk->period, (struct mcap_period){1, message.log_time, message.log_time});
    }
}

static int choose_level(struct mcap_output *output, const struct chunk *chunk)
{
    const uint64_t before = output->period.end_time;
    const uint64_t earned =
        chunk->period.end_time > before ? (chunk->period.end_time - before) / BUDGET_NS_PER_BYTE : 0;
    output->spent_bytes -= earned < output->spent_bytes ? earned : output->spent_bytes;
    if (output->spent_bytes > BUDGET_BURST_BYTES)
        return HASTY_LEVEL;
    output->spent_bytes += chunk->records.size;
    return USUAL_LEVEL;
}

static size_t index_bytes(size_t channel_count, uint64_t message_count)
{
    return channel_count * MCAP_INDEX_HEADER_BYTES + message_count * MCAP_INDEX_ENTRY_BYTES;
}

/* Leaves room for each channel's entries after its header. */
static void lay_out_indexes(struct mcap_output *output, uint8_t *indexes)
{
    uint8_t *at = indexes;
    for (size_t id = 1; id <= output->channel_records.count; id++) {
        struct channel_tally *channel = &output->channels[id];
        if (channel->chunk_count == 0)
            continue;
        at = mcap_store(at, MCAP_MESSAGE_INDEX, 1);
        at = mcap_store(at, index_bytes(1, channel->chunk_count) - MCAP_PREFIX_BYTES, 8);
        at = mcap_store(at, id, 2);
        at = mcap_store(at, index_bytes(0, channel->chunk_count), 4);
        channel->next_entry = (size_t)(at - indexes);
        at += index_bytes(0, channel->chunk_count);
    }
}

static void put_message_indexes(struct mcap_output *output, const struct chunk *chunk)
{
    const size_t size = index_bytes(chunk->channel_count, chunk->period.count);
    uint8_t *indexes = mcap_reserve(&output->bytes, size);
    if (!indexes) {
        layout_fail(output, ENOMEM);
        return;
    }
    lay_out_indexes(output, indexes);
    enum mcap_opcode opcode;
    for (struct mcap_span rest = chunk->records, content; mcap_take_record(&rest, &opcode, &content);) {
        if (opcode != MCAP_MESSAGE)
            continue;
        const struct mcap_message message = mcap_message_from(content);
        struct channel_tally *channel = &output->channels[message.channel];
        uint8_t *at = mcap_store(indexes + channel->next_entry, message.log_time, 8);
        mcap_store(at, (size_t)(content.data - chunk->records.data) - MCAP_PREFIX_BYTES, 8);
        channel->next_entry += MCAP_INDEX_ENTRY_BYTES;
    }
    output->bytes.size += size;
}

static size_t put_chunk_seal(struct mcap_output *output, const struct chunk *chunk)
{
    struct mcap_buffer *bytes = &output->bytes;
    const size_t start = layout_begin_seal(bytes);
    mcap_put_number(bytes, output->chunk_count++, 8);
    mcap_put_number(bytes, index_bytes(chunk->channel_count, chunk->period.count), 8);
    for (size_t id = 1; id <= output->channel_records.count; id++) {
        if (output->channels[id].chunk_count > 0) {
            mcap_put_number(bytes, id, 2);
            mcap_put_number(bytes, output->channels[id].chunk_count, 8);
        }
    }
    mcap_end_record(bytes, start);
    return start;
}

/* Puts the records compressed, after their length. */
static void put_packed(struct mcap_output *output, struct chunk *chunk)
{
    const size_t most = ZSTD_compressBound(chunk->records.size);
    uint8_t *room = mcap_reserve(&output->bytes, 8 + most);
    const size_t size = room ? ZSTD_compressCCtx(output->compressor, room + 8, most, chunk->records.data,
                                                 chunk->records.size, choose_level(output, chunk))
                             : 0;
    if (!room || ZSTD_isError(size)) {
        output->bytes.has_failed = true;
        return;
    }
    mcap_store(room, size, 8);
    output->bytes.size += 8 + size;
    chunk->packed_bytes = size;
}

static void put_chunk(struct mcap_output *output, struct chunk *chunk)
{
    struct mcap_buffer *bytes = &output->bytes;
    const size_t seal = put_chunk_seal(output, chunk);
    chunk->offset = layout_position(output);
    const size_t start = mcap_begin_record(bytes, MCAP_CHUNK);
    mcap_put_number(bytes, chunk->period.start_time, 8);
    mcap_put_number(bytes, chunk->period.end_time, 8);
    mcap_put_number(bytes, chunk->records.size, 8);
    mcap_put_number(bytes, mcap_crc(0, chunk->records.data, chunk->records.size), 4);
    mcap_put_string(bytes, MCAP_ZSTD);
    put_packed(output, chunk);
    mcap_end_record(bytes, start);
    layout_close_seal(bytes, seal, start + MCAP_CHUNK_HEADER_BYTES);
}

static void index_chunk(struct mcap_output *output, const struct chunk *chunk)
{
    struct mcap_buffer *index = &output->chunk_indexes.latest;
    const uint64_t length = MCAP_CHUNK_HEADER_BYTES + chunk->packed_bytes;
    const size_t start = mcap_begin_record(index, MCAP_CHUNK_INDEX);
    mcap_put_number(index, chunk->period.start_time, 8);
    mcap_put_number(index, chunk->period.end_time, 8);
    mcap_put_number(index, chunk->offset, 8);
    mcap_put_number(index, length, 8);
    mcap_put_number(index, chunk->channel_count * (2 + 8), 4);
    uint64_t indexed = 0;
    for (size_t id = 1; id <= output->channel_records.count; id++) {
        if (output->channels[id].chunk_count > 0) {
            mcap_put_number(index, id, 2);
            mcap_put_number(index, chunk->offset + length + indexed, 8);
            indexed += index_bytes(1, output->channels[id].chunk_count);
        }
    }
    mcap_put_number(index, indexed, 8);
    mcap_put_string(index, MCAP_ZSTD);
    mcap_put_number(index, chunk->packed_bytes, 8);
    mcap_put_number(index, chunk->records.size, 8);
    mcap_end_record(index, start);
    mcap_spool_spill(&output->chunk_indexes);
}

int mcap_output_chunk(struct mcap_output *output, struct mcap_span records)
{
    if (output->failure)
        return output->failure;
    struct chunk chunk = {.records = records};
    count_messages(output, &chunk);
    put_chunk(output, &chunk);
    put_message_indexes(output, &chunk);
    index_chunk(output, &chunk);
    mcap_period_add(&output->period, chunk.period);
    return layout_flush(output);
}
