/* Gathering an MCAP file's records into batches. */
#include "record/mcap/writer.h"

#include "base/util.h"
#include "hal/clock.h"

#include <errno.h>
#include <stdlib.h>

enum {
    CHUNK_BYTES = 1 << 20, /* a chunk ends with the message that takes it past this */

    /* With the time between two polls and that between two syncs, this leaves the disk about a third of a second. */
    BATCH_AGE_NS = 400 * 1000 * 1000,

    SEQUENCE_HIGH_BYTES = MCAP_PREFIX_BYTES + 4,
};

static void note_failure(struct mcap_writer *writer, int failure)
{
    if (!writer->failure)
        writer->failure = failure;
}

static void start_clock(struct mcap_writer *writer)
{
    if (writer->due_ns == 0)
        writer->due_ns = hal_now() + BATCH_AGE_NS;
}

static void send_batch(struct mcap_writer *writer)
{
    if (writer->due_ns != 0)
        note_failure(writer, mcap_pipeline_push(writer->pipeline, &writer->batch));
    writer->due_ns = 0;
}

static size_t begin_record(struct mcap_writer *writer, enum mcap_opcode opcode)
{
    start_clock(writer);
    return mcap_begin_record(&writer->batch.records, opcode);
}

int mcap_writer_open(struct mcap_writer *writer, int fd, const char *directory, const char *profile,
                     const char *library)
{
    *writer = (struct mcap_writer){0};
    const int failure = mcap_pipeline_start(fd, directory, &writer->pipeline);
    if (failure)
        return failure;
    struct mcap_buffer *records = &writer->batch.records;
    const size_t start = begin_record(writer, MCAP_HEADER);
    mcap_put_string(records, profile);
    mcap_put_string(records, library);
    mcap_end_record(records, start);
    return 0;
}

void mcap_writer_add_metadata(struct mcap_writer *writer, const char *name, const char *const *pairs)
{
    struct mcap_buffer *records = &writer->batch.records;
    const size_t start = begin_record(writer, MCAP_METADATA);
    mcap_put_string(records, name);
    mcap_put_map(records, pairs);
    mcap_end_record(records, start);
}

void mcap_writer_attach(struct mcap_writer *writer, const char *name, const char *media_type, const char *text)
{
    struct mcap_buffer *records = &writer->batch.records;
    const size_t start = begin_record(writer, MCAP_ATTACHMENT);
    const size_t content = records->size;
    mcap_put(records, (uint64_t[2]){0}, 16); /* it has no time of logging or of creation */
    mcap_put_string(records, name);
    mcap_put_string(records, media_type);
    mcap_put_number(records, strlen(text), 8);
    mcap_put(records, text, strlen(text));
    if (!records->has_failed)
        mcap_put_number(records, mcap_crc(0, records->data + content, records->size - content), 4);
    mcap_end_record(records, start);
}

uint16_t mcap_writer_add_schema(struct mcap_writer *writer, const char *name, const char *encoding, const char *text)
{
    struct mcap_buffer *records = &writer->batch.records;
    const size_t start = begin_record(writer, MCAP_SCHEMA);
    mcap_put_number(records, ++writer->schema_count, 2);
    mcap_put_string(records, name);
    mcap_put_string(records, encoding);
    mcap_put_string(records, text);
    mcap_end_record(records, start);
    return writer->schema_count;
}

/* The record is written at once, so that a file that is cut off lists the channel. It is repeated before the channel's
 * first message, so that damage to either copy loses nothing. */
uint16_t mcap_writer_add_channel(struct mcap_writer *writer, uint16_t schema, const char *topic, const char *encoding,
                                 const char *const *pairs)
{
    const size_t id = writer->channel_count + 1U;
    struct mcap_buffer record = {0};
    const size_t start = mcap_begin_record(&record, MCAP_CHANNEL);
    mcap_put_number(&record, id, 2);
    mcap_put_number(&record, schema, 2);
    mcap_put_string(&record, topic);
    mcap_put_string(&record, encoding);
    mcap_put_map(&record, pairs);
    mcap_end_record(&record, start);

    struct mcap_buffer *unused =
        record.has_failed ? NULL : reallocarray(writer->unused_channels, power_of_two_from(id + 1), sizeof *unused);
    if (!unused) {
        mcap_buffer_free(&record);
        note_failure(writer, ENOMEM);
        return 0;
    }
    unused[id] = record;
    writer->unused_channels = unused;
    start_clock(writer);
    mcap_put(&writer->batch.records, record.data, record.size);
    return ++writer->channel_count;
}

static uint8_t *store_prefix(uint8_t *at, enum mcap_opcode opcode, uint64_t length)
{
    return mcap_store(mcap_store(at, opcode, 1), length, 8);
}

uint8_t *mcap_writer_begin_message(struct mcap_writer *writer, const struct mcap_message *message, size_t most_bytes)
{
    if (UNLIKELY(writer->failure))
        return NULL;
    struct mcap_buffer *chunk = &writer->batch.chunk;
    struct mcap_buffer *channel = &writer->unused_channels[message->channel];
    uint8_t *at = mcap_reserve(chunk, channel->size + SEQUENCE_HIGH_BYTES + MCAP_MESSAGE_HEADER_BYTES + most_bytes);
    if (UNLIKELY(!at)) {
        note_failure(writer, ENOMEM);
        return NULL;
    }
    start_clock(writer);
    if (UNLIKELY(channel->size > 0)) {
        at = mempcpy(at, channel->data, channel->size);
        mcap_buffer_free(channel);
    }
    if (UNLIKELY(message->sequence > UINT32_MAX))
        at = mcap_store(store_prefix(at, MCAP_SEQUENCE_HIGH, 4), message->sequence >> 32, 4);
    chunk->size = (size_t)(at - chunk->data);

    at = mcap_store(at + MCAP_PREFIX_BYTES, message->channel, 2);
    at = mcap_store(at, message->sequence, 4);
    at = mcap_store(at, message->log_time, 8);
    return mcap_store(at, message->publish_time, 8);
}

void mcap_writer_end_message(struct mcap_writer *writer, size_t size)
{
    struct mcap_buffer *chunk = &writer->batch.chunk;
    store_prefix(chunk->data + chunk->size, MCAP_MESSAGE, MCAP_MESSAGE_HEADER_BYTES - MCAP_PREFIX_BYTES + size);
    chunk->size += MCAP_MESSAGE_HEADER_BYTES + size;
    if (chunk->size >= CHUNK_BYTES)
        send_batch(writer);
}

int mcap_writer_poll(struct mcap_writer *writer)
{
    if (hal_now() >= writer->due_ns)
        send_batch(writer);
    note_failure(writer, mcap_pipeline_failure(writer->pipeline));
    return writer->failure;
}

int mcap_writer_flush(struct mcap_writer *writer)
{
    send_batch(writer);
    note_failure(writer, mcap_pipeline_drain(writer->pipeline));
    return writer->failure;
}

int mcap_writer_close(struct mcap_writer *writer, bool finishes, uint64_t *file_bytes)
{
    send_batch(writer);
    note_failure(writer, mcap_pipeline_stop(writer->pipeline, finishes && !writer->failure, file_bytes));
    mcap_batch_free(&writer->batch);
    for (size_t id = 1; id <= writer->channel_count; id++)
        mcap_buffer_free(&writer->unused_channels[id]);
    free(writer->unused_channels);
    return writer->failure;
}
