/* Writing a recording: its head, and its values as CDR. */
#include "record/file/writer.h"

#include "base/error.h"
#include "base/text.h"
#include "base/util.h"
#include "data/types/cdr.h"
#include "record/file/declarations.h"
#include "record/file/destination.h"
#include "record/file/names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <tactus/recording.h>

struct topic {
    struct cdr_codec *codec; /* NULL for bytes */
    size_t most_bytes;
};

struct recording_writer {
    struct mcap_writer file;
    struct topic *topics; /* a topic's channel has the id after its index */
    size_t topic_count;
    struct declarations declarations;

    char name[TCT_NAME_SIZE];
    bool is_virtual;
    int64_t wall_offset_ns;
    uint64_t lost_chunks;

    struct tct_error refusal; /* of a message */
    struct destination destination;
};

static void add_metadata(struct recording_writer *writer)
{
    char format[8];
    char offset[24];
    char lost[24];
    text_format(format, sizeof format, "%d", RECORDING_FORMAT);
    text_format(offset, sizeof offset, "%" PRId64, writer->wall_offset_ns);
    text_format(lost, sizeof lost, "%" PRIu64, writer->lost_chunks);
    const char *clock = writer->is_virtual ? CLOCK_IS_VIRTUAL : CLOCK_IS_REAL;
    const char *const pairs[] = {
        KEY_FORMAT,      format, KEY_NAME,        writer->name, KEY_CLOCK, clock,
        KEY_WALL_OFFSET, offset, KEY_LOST_CHUNKS, lost,         NULL,
    };
    mcap_writer_add_metadata(&writer->file, RECORDING_METADATA, pairs);
}

/* It waits for the head to be written, so that a file that cannot be written is refused at once. */
static int begin_file(struct recording_writer *writer, const struct recording_head *head)
{
    const char *directory = writer->destination.directory.text;
    int failure = mcap_writer_open(&writer->file, writer->destination.file.fd, *directory ? directory : NULL, "ros2",
                                   RECORDING_LIBRARY TCT_VERSION);
    if (failure)
        return failure;
    add_metadata(writer);
    mcap_writer_attach(&writer->file, TABLE_ATTACHMENT, "application/yaml", head->table ? head->table : "");
    mcap_writer_attach(&writer->file, DEFINITIONS_ATTACHMENT, "application/jsonl",
                       head->definitions ? head->definitions : "");
    failure = mcap_writer_flush(&writer->file);
    if (failure)
        mcap_writer_close(&writer->file, false, NULL);
    return failure;
}

static enum tct_status open_writer(const char *path, bool overwrites, bool is_draft, const struct recording_head *head,
                                   struct recording_writer **writer, struct tct_error *error)
{
    *writer = NULL;
    struct recording_writer *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    text_format(made->name, sizeof made->name, "%s", head->name ? head->name : "");
    made->is_virtual = head->is_virtual;
    made->wall_offset_ns = head->wall_offset_ns;
    enum tct_status status = destination_open(&made->destination, path, overwrites, is_draft, error);
    if (status == TCT_OK && (status = destination_status(&made->destination, begin_file(made, head), error)) != TCT_OK)
        destination_discard(&made->destination);
    if (status == TCT_OK)
        *writer = made;
    else
        free(made);
    return status;
}

enum tct_status recording_writer_open(const char *path, bool overwrites, const struct recording_head *head,
                                      struct recording_writer **writer, struct tct_error *error)
{
    return open_writer(path, overwrites, false, head, writer, error);
}

enum tct_status recording_writer_open_draft(const char *path, bool overwrites, const struct recording_head *head,
                                            struct recording_writer **writer, struct tct_error *error)
{
    return open_writer(path, overwrites, true, head, writer, error);
}

static enum tct_status prepare_topic(struct topic *topic, const char *name, const struct tct_type *type,
                                     struct tct_error *error)
{
    *topic = (struct topic){0};
    if (!type)
        return TCT_OK;
    topic->codec = cdr_codec_create(type);
    if (!topic->codec)
        return FAIL_NO_MEMORY(error);
    topic->most_bytes = cdr_most_bytes(topic->codec);
    if (topic->most_bytes > MCAP_MOST_MESSAGE_BYTES || type_root(type)->size > MCAP_MOST_MESSAGE_BYTES)
        return FAIL(error, TCT_TOO_BIG, "a value of \"%s\" can take more than a recording's limit of %dMiB", name,
                    MCAP_MOST_MESSAGE_BYTES >> 20);
    return TCT_OK;
}

enum tct_status recording_writer_add_topic(struct recording_writer *writer, const char *name,
                                           const struct tct_type *type, size_t *topic, struct tct_error *error)
{
    if (!*name || strlen(name) >= TOPIC_NAME_SIZE || !text_is_printable(name))
        return FAIL(error, TCT_INVALID, "a topic's name must be 1 to %d bytes of printable UTF-8", TOPIC_NAME_SIZE - 1);
    const size_t index = writer->topic_count;
    if (index == MCAP_CHANNEL_IDS - 1)
        return FAIL(error, TCT_FULL, "a recording holds at most %d topics", MCAP_CHANNEL_IDS - 1);
    struct topic *topics = reallocarray(writer->topics, power_of_two_from(index + 1), sizeof *topics);
    if (!topics)
        return FAIL_NO_MEMORY(error);
    writer->topics = topics;
    enum tct_status status = prepare_topic(&topics[index], name, type, error);
    if (status == TCT_OK && !declare_topic(&writer->declarations, &writer->file, writer->name, name, type))
        status = FAIL_NO_MEMORY(error);
    if (status == TCT_OK)
        *topic = writer->topic_count++;
    else
        cdr_codec_destroy(topics[index].codec);
    return status;
}

/* As a message with the one field `uint8[] data`. */
static size_t encode_bytes(const struct tct_message *message, uint8_t *bytes)
{
    static const uint8_t little_endian_cdr[] = {0, 1, 0, 0};
    uint8_t *data = mcap_store(mempcpy(bytes, little_endian_cdr, sizeof little_endian_cdr), message->size, 4);
    if (message->size > 0)
        memcpy(data, message->value, message->size);
    return CDR_BYTES_HEADER + message->size;
}

static bool accepts(struct recording_writer *writer, const struct tct_message *message)
{
    if (UNLIKELY(writer->refusal.status != TCT_OK))
        return false;
    if (UNLIKELY(message->topic >= writer->topic_count))
        error_set(&writer->refusal, TCT_INVALID, 0, "the recording has no topic %zu", message->topic);
    else if (UNLIKELY(!writer->topics[message->topic].codec && message->size > MCAP_MOST_MESSAGE_BYTES))
        error_set(&writer->refusal, TCT_TOO_BIG, 0, "a message of %zu bytes is past a recording's limit of %dMiB",
                  message->size, MCAP_MOST_MESSAGE_BYTES >> 20);
    return writer->refusal.status == TCT_OK;
}

void recording_writer_put(struct recording_writer *writer, const struct tct_message *message)
{
    if (!accepts(writer, message))
        return;
    const struct topic *topic = &writer->topics[message->topic];
    const struct mcap_message header = {
        .channel = (uint16_t)(message->topic + 1),
        .sequence = message->sequence,
        .log_time = (uint64_t)message->written_ns + (uint64_t)writer->wall_offset_ns,
        .publish_time = (uint64_t)message->time_ns + (uint64_t)writer->wall_offset_ns,
    };
    const size_t most_bytes = topic->codec ? topic->most_bytes : CDR_BYTES_HEADER + message->size;
    uint8_t *bytes = mcap_writer_begin_message(&writer->file, &header, most_bytes);
    if (bytes)
        mcap_writer_end_message(&writer->file, topic->codec ? cdr_encode(topic->codec, message->value, bytes)
                                                            : encode_bytes(message, bytes));
}

static enum tct_status status_of(const struct recording_writer *writer, int failure, struct tct_error *error)
{
    return writer->refusal.status != TCT_OK ? error_pass(error, &writer->refusal)
                                            : destination_status(&writer->destination, failure, error);
}

enum tct_status recording_writer_poll(struct recording_writer *writer, struct tct_error *error)
{
    return status_of(writer, mcap_writer_poll(&writer->file), error);
}

uint64_t recording_writer_bytes(const struct recording_writer *writer)
{
    return mcap_pipeline_bytes(writer->file.pipeline);
}

void recording_writer_note_lost(struct recording_writer *writer, uint64_t lost_chunks)
{
    writer->lost_chunks = lost_chunks;
}

static void free_writer(struct recording_writer *writer)
{
    for (size_t i = 0; i < writer->topic_count; i++)
        cdr_codec_destroy(writer->topics[i].codec);
    declarations_free(&writer->declarations);
    free(writer->topics);
    free(writer);
}

enum tct_status recording_writer_close(struct recording_writer *writer, uint64_t *file_bytes, struct tct_error *error)
{
    if (file_bytes)
        *file_bytes = 0;
    if (!writer)
        return TCT_OK;
    add_metadata(writer); /* again, for what was lost, and in case the first copy gets damaged */
    const int failure = mcap_writer_close(&writer->file, writer->refusal.status == TCT_OK, file_bytes);
    enum tct_status status = status_of(writer, failure, error);
    if (status == TCT_OK)
        status = destination_close(&writer->destination, error);
    else if (writer->destination.is_draft)
        destination_discard(&writer->destination);
    else
        destination_close(&writer->destination, NULL); /* what was written is kept */
    free_writer(writer);
    return status;
}

void recording_writer_discard(struct recording_writer *writer)
{
    mcap_writer_close(&writer->file, false, NULL);
    destination_discard(&writer->destination);
    free_writer(writer);
}
