/* Laying records out as an MCAP file. */
#include "record/mcap/output.h"

#include "base/util.h"
#include "hal/descriptor.h"
#include "record/mcap/spool.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

enum {
    /* This level finds repeats but leaves out entropy coding, which gains a few percent on floats at several times the
     * cost. */
    COMPRESSION_LEVEL = -1
};

struct channel {
    uint64_t count; /* in the file */
    uint32_t chunk_count;
    size_t next_entry; /* where in the chunk's indexes its next message goes */
};

/* The summary's records of one opcode. */
struct group {
    struct mcap_buffer records;
    uint32_t count;
};

struct mcap_output {
    int fd, failure;
    uint64_t offset;
    ZSTD_CCtx *compressor;
    struct mcap_buffer bytes; /* on their way to the file */

    struct channel *channels; /* by id */
    struct mcap_period period;
    uint64_t chunk_count;
    struct group schemas, channel_records, attachment_indexes, metadata_indexes;
    struct mcap_spool chunk_indexes;
    uint32_t summary_crc;
};

struct mcap_output *mcap_output_create(int fd, const char *directory)
{
    struct mcap_output *output = malloc(sizeof *output);
    if (!output)
        return NULL;
    *output = (struct mcap_output){.fd = fd, .compressor = ZSTD_createCCtx(), .chunk_indexes.directory = directory};
    if (output->compressor)
        return output;
    free(output);
    return NULL;
}

void mcap_output_destroy(struct mcap_output *output)
{
    if (!output)
        return;
    ZSTD_freeCCtx(output->compressor);
    mcap_buffer_free(&output->bytes);
    mcap_buffer_free(&output->schemas.records);
    mcap_buffer_free(&output->channel_records.records);
    mcap_buffer_free(&output->attachment_indexes.records);
    mcap_buffer_free(&output->metadata_indexes.records);
    mcap_spool_free(&output->chunk_indexes);
    free(output->channels);
    free(output);
}

uint64_t mcap_output_bytes(const struct mcap_output *output)
{
    return output->offset;
}

static int fail(struct mcap_output *output, int failure)
{
    if (!output->failure)
        output->failure = failure;
    return output->failure;
}

static void write_all(struct mcap_output *output, const uint8_t *bytes, size_t size)
{
    while (size > 0 && !output->failure) {
        const ssize_t written = write(output->fd, bytes, size);
        if (written > 0) {
            bytes += written;
            size -= (size_t)written;
            output->offset += (size_t)written;
        } else if (written < 0 && errno == EAGAIN) { /* whoever shares standard output may have made it so */
            hal_poll(&(struct pollfd){output->fd, POLLOUT, 0}, 1, INT64_MAX);
        } else if (written == 0 || errno != EINTR) {
            fail(output, written == 0 ? ENOSPC : errno);
        }
    }
}

static int flush(struct mcap_output *output)
{
    if (output->bytes.has_failed)
        return fail(output, ENOMEM);
    write_all(output, output->bytes.data, output->bytes.size);
    output->bytes.size = 0;
    return output->failure;
}

/* Where in the file the next of `bytes` will be. */
static uint64_t position(const struct mcap_output *output)
{
    return output->offset + output->bytes.size;
}

/* Fills in the seal at `start`, which covers what follows its checksums up to `end`. */
static void close_seal(struct mcap_buffer *bytes, size_t start, size_t end)
{
    if (bytes->has_failed)
        return;
    uint8_t *seal = bytes->data + start;
    const size_t covered = end - start - MCAP_SEAL_BYTES;
    uint8_t *at = mcap_store(seal + MCAP_PREFIX_BYTES, covered, 4);
    at = mcap_store(at, mcap_crc(0, seal + MCAP_SEAL_BYTES, covered), 4);
    mcap_store(at, mcap_crc(0, seal, (size_t)(at - seal)), 4);
}

static size_t begin_seal(struct mcap_buffer *bytes)
{
    const size_t start = mcap_begin_record(bytes, MCAP_SEAL);
    mcap_put(bytes, (uint8_t[MCAP_SEAL_BYTES]){0}, MCAP_SEAL_BYTES - MCAP_PREFIX_BYTES);
    return start;
}

static void put_sealed(struct mcap_buffer *bytes, struct mcap_span record)
{
    const size_t start = begin_seal(bytes);
    mcap_end_record(bytes, start);
    mcap_put(bytes, record.data, record.size);
    close_seal(bytes, start, bytes->size);
}

static void put_string(struct mcap_buffer *buffer, struct mcap_span string)
{
    mcap_put_number(buffer, string.size, 4);
    mcap_put(buffer, string.data, string.size);
}

/* Begins an index of the record that was put last. */
static size_t begin_index(struct mcap_output *output, struct group *group, enum mcap_opcode opcode, size_t content_size)
{
    const size_t start = mcap_begin_record(&group->records, opcode);
    mcap_put_number(&group->records, position(output) - MCAP_PREFIX_BYTES - content_size, 8);
    mcap_put_number(&group->records, MCAP_PREFIX_BYTES + content_size, 8);
    group->count++;
    return start;
}

static void index_metadata(struct mcap_output *output, struct mcap_span content)
{
    struct group *group = &output->metadata_indexes;
    const size_t start = begin_index(output, group, MCAP_METADATA_INDEX, content.size);
    put_string(&group->records, mcap_take_string(&content));
    mcap_end_record(&group->records, start);
}

static void index_attachment(struct mcap_output *output, struct mcap_span content)
{
    struct group *group = &output->attachment_indexes;
    const size_t start = begin_index(output, group, MCAP_ATTACHMENT_INDEX, content.size);
    const struct mcap_span times = mcap_take(&content, 16);
    const struct mcap_span name = mcap_take_string(&content);
    const struct mcap_span media_type = mcap_take_string(&content);
    mcap_put(&group->records, times.data, times.size);
    mcap_put_number(&group->records, mcap_take_number(&content, 8), 8);
    put_string(&group->records, name);
    put_string(&group->records, media_type);
    mcap_end_record(&group->records, start);
}

static void repeat_in_summary(struct group *group, struct mcap_span record)
{
    mcap_put(&group->records, record.data, record.size);
    group->count++;
}

static void add_channel(struct mcap_output *output, struct mcap_span record)
{
    const size_t id = output->channel_records.count + 1;
    struct channel *channels = reallocarray(output->channels, power_of_two_from(id + 1), sizeof *channels);
    if (!channels) {
        fail(output, ENOMEM);
        return;
    }
    channels[id] = (struct channel){0};
    output->channels = channels;
    repeat_in_summary(&output->channel_records, record);
}

int mcap_output_records(struct mcap_output *output, struct mcap_span records)
{
    enum mcap_opcode opcode;
    for (struct mcap_span content; mcap_take_record(&records, &opcode, &content);) {
        const struct mcap_span record = {content.data - MCAP_PREFIX_BYTES, MCAP_PREFIX_BYTES + content.size, false};
        if (opcode == MCAP_HEADER)
            mcap_put(&output->bytes, MCAP_MAGIC, MCAP_MAGIC_BYTES);
        if (opcode == MCAP_CHANNEL || opcode == MCAP_METADATA)
            put_sealed(&output->bytes, record);
        else
            mcap_put(&output->bytes, record.data, record.size);

        if (opcode == MCAP_SCHEMA)
            repeat_in_summary(&output->schemas, record);
        else if (opcode == MCAP_CHANNEL)
            add_channel(output, record);
        else if (opcode == MCAP_ATTACHMENT)
            index_attachment(output, content);
        else if (opcode == MCAP_METADATA)
            index_metadata(output, content);
    }
    return flush(output);
}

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
    mcap_period_add(&output->period, chunk->period);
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
        struct channel *channel = &output->channels[id];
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
        fail(output, ENOMEM);
        return;
    }
    lay_out_indexes(output, indexes);
    enum mcap_opcode opcode;
    for (struct mcap_span rest = chunk->records, content; mcap_take_record(&rest, &opcode, &content);) {
        if (opcode != MCAP_MESSAGE)
            continue;
        const struct mcap_message message = mcap_message_from(content);
        struct channel *channel = &output->channels[message.channel];
        uint8_t *at = mcap_store(indexes + channel->next_entry, message.log_time, 8);
        mcap_store(at, (size_t)(content.data - chunk->records.data) - MCAP_PREFIX_BYTES, 8);
        channel->next_entry += MCAP_INDEX_ENTRY_BYTES;
    }
    output->bytes.size += size;
}

static size_t put_chunk_seal(struct mcap_output *output, const struct chunk *chunk)
{
    struct mcap_buffer *bytes = &output->bytes;
    const size_t start = begin_seal(bytes);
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
                                                 chunk->records.size, COMPRESSION_LEVEL)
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
    chunk->offset = position(output);
    const size_t start = mcap_begin_record(bytes, MCAP_CHUNK);
    mcap_put_number(bytes, chunk->period.start_time, 8);
    mcap_put_number(bytes, chunk->period.end_time, 8);
    mcap_put_number(bytes, chunk->records.size, 8);
    mcap_put_number(bytes, mcap_crc(0, chunk->records.data, chunk->records.size), 4);
    mcap_put_string(bytes, MCAP_ZSTD);
    put_packed(output, chunk);
    mcap_end_record(bytes, start);
    close_seal(bytes, seal, start + MCAP_CHUNK_HEADER_BYTES);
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
    return flush(output);
}

static void write_summary_bytes(void *context, const void *bytes, size_t size)
{
    struct mcap_output *output = context;
    output->summary_crc = mcap_crc(output->summary_crc, bytes, size);
    write_all(output, bytes, size);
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
    fail(output, records->has_failed ? ENOMEM : 0);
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
    fail(output, output->chunk_indexes.latest.has_failed ? ENOMEM : 0);
    fail(output, mcap_spool_read(&output->chunk_indexes, write_summary_bytes, output));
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
    if (flush(output))
        return output->failure;

    const uint64_t summary_offset = output->offset;
    write_group(output, MCAP_SCHEMA, &output->schemas.records);
    write_group(output, MCAP_CHANNEL, &output->channel_records.records);
    write_statistics(output);
    write_chunk_indexes(output);
    write_group(output, MCAP_ATTACHMENT_INDEX, &output->attachment_indexes.records);
    write_group(output, MCAP_METADATA_INDEX, &output->metadata_indexes.records);
    put_footer(output, summary_offset);
    return flush(output);
}
