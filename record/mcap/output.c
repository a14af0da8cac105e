/* Writing an MCAP file's bytes, and the records that belong in no chunk. */
#include "base/util.h"
#include "hal/descriptor.h"
#include "record/mcap/layout.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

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

int layout_fail(struct mcap_output *output, int failure)
{
    if (!output->failure)
        output->failure = failure;
    return output->failure;
}

void layout_write(struct mcap_output *output, const uint8_t *bytes, size_t size)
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
            layout_fail(output, written == 0 ? ENOSPC : errno);
        }
    }
}

int layout_flush(struct mcap_output *output)
{
    if (output->bytes.has_failed)
        return layout_fail(output, ENOMEM);
    layout_write(output, output->bytes.data, output->bytes.size);
    output->bytes.size = 0;
    return output->failure;
}

uint64_t layout_position(const struct mcap_output *output)
{
    return output->offset + output->bytes.size;
}

void layout_close_seal(struct mcap_buffer *bytes, size_t start, size_t end)
{
    if (bytes->has_failed)
        return;
    uint8_t *seal = bytes->data + start;
    const size_t covered = end - start - MCAP_SEAL_BYTES;
    uint8_t *at = mcap_store(seal + MCAP_PREFIX_BYTES, covered, 4);
    at = mcap_store(at, mcap_crc(0, seal + MCAP_SEAL_BYTES, covered), 4);
    mcap_store(at, mcap_crc(0, seal, (size_t)(at - seal)), 4);
}

size_t layout_begin_seal(struct mcap_buffer *bytes)
{
    const size_t start = mcap_begin_record(bytes, MCAP_SEAL);
    mcap_put(bytes, (uint8_t[MCAP_SEAL_BYTES]){0}, MCAP_SEAL_BYTES - MCAP_PREFIX_BYTES);
    return start;
}

static void put_sealed(struct mcap_buffer *bytes, struct mcap_span record)
{
    const size_t start = layout_begin_seal(bytes);
    mcap_end_record(bytes, start);
    mcap_put(bytes, record.data, record.size);
    layout_close_seal(bytes, start, bytes->size);
}

static void put_string(struct mcap_buffer *buffer, struct mcap_span string)
{
    mcap_put_number(buffer, string.size, 4);
    mcap_put(buffer, string.data, string.size);
}

/* Begins an index of the record that was put last. */
static size_t begin_index(struct mcap_output *output, struct summary_group *group, enum mcap_opcode opcode,
                          size_t content_size)
{
    const size_t start = mcap_begin_record(&group->records, opcode);
    mcap_put_number(&group->records, layout_position(output) - MCAP_PREFIX_BYTES - content_size, 8);
    mcap_put_number(&group->records, MCAP_PREFIX_BYTES + content_size, 8);
    group->count++;
    return start;
}

static void index_metadata(struct mcap_output *output, struct mcap_span content)
{
    struct summary_group *group = &output->metadata_indexes;
    const size_t start = begin_index(output, group, MCAP_METADATA_INDEX, content.size);
    put_string(&group->records, mcap_take_string(&content));
    mcap_end_record(&group->records, start);
}

static void index_attachment(struct mcap_output *output, struct mcap_span content)
{
    struct summary_group *group = &output->attachment_indexes;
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

static void repeat_in_summary(struct summary_group *group, struct mcap_span record)
{
    mcap_put(&group->records, record.data, record.size);
    group->count++;
}

static void add_channel(struct mcap_output *output, struct mcap_span record)
{
    const size_t id = output->channel_records.count + 1;
    struct channel_tally *channels = reallocarray(output->channels, power_of_two_from(id + 1), sizeof *channels);
    if (!channels) {
        layout_fail(output, ENOMEM);
        return;
    }
    channels[id] = (struct channel_tally){0};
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
    return layout_flush(output);
}
