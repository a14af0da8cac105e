/* Reading what a recording says of its runtime: the metadata record and the two attachments. Tactus writes them first,
 * but a tool that has rewritten the file may have put them anywhere. */
#include "base/error.h"
#include "base/text.h"
#include "record/file/names.h"
#include "record/file/recording.h"

#include <inttypes.h>
#include <stdlib.h>

static bool load(struct tct_recording *recording, const struct mcap_item *item, struct mcap_span *content)
{
    const bool is_loaded = mcap_load(&recording->input, item->record.content, item->record.length, &recording->value);
    *content = mcap_span_of(&recording->value);
    return is_loaded;
}

/* Returns whether the item is Tactus's metadata. */
static bool load_metadata(struct tct_recording *recording, const struct mcap_item *item, struct mcap_span *map)
{
    struct mcap_span content;
    if (item->record.opcode != MCAP_METADATA || !load(recording, item, &content) ||
        !mcap_span_is(mcap_take_string(&content), RECORDING_METADATA))
        return false;
    *map = mcap_take_string(&content);
    return !map->has_failed;
}

static void copy_value(struct mcap_span map, const char *key, char text[TCT_NAME_SIZE])
{
    const struct mcap_span value = mcap_map_find(map, key);
    const bool fits = value.size > 0 && value.size < TCT_NAME_SIZE;
    text_format(text, TCT_NAME_SIZE, "%.*s", fits ? (int)value.size : 0, fits ? (const char *)value.data : "");
}

static bool find_number(struct mcap_span map, const char *key, int64_t *number)
{
    char text[TCT_NAME_SIZE];
    char *end;
    copy_value(map, key, text);
    errno = 0;
    *number = strtoll(text, &end, 10);
    return *text && !*end && errno == 0;
}

static enum tct_status take_metadata(struct tct_recording *recording, struct mcap_span map, struct tct_error *error)
{
    int64_t format;
    const bool has_format = find_number(map, KEY_FORMAT, &format) && format >= 1;
    if (has_format && format > RECORDING_FORMAT)
        return FAIL(error, TCT_IO_ERROR,
                    "%s has recording format %" PRId64 ", and Tactus %s reads only up to %d; use a later version",
                    recording->path, format, TCT_VERSION, RECORDING_FORMAT);
    const struct mcap_span clock = mcap_map_find(map, KEY_CLOCK);
    recording->head.is_virtual = mcap_span_is(clock, CLOCK_IS_VIRTUAL);
    if (!has_format || !find_number(map, KEY_WALL_OFFSET, &recording->head.wall_offset_ns) ||
        (!recording->head.is_virtual && !mcap_span_is(clock, CLOCK_IS_REAL)))
        return FAIL(error, TCT_IO_ERROR, "%s is damaged: its metadata has no format or no clock", recording->path);
    copy_value(map, KEY_NAME, recording->name);
    recording->head.name = recording->name;
    return TCT_OK;
}

void recording_take_late_metadata(struct tct_recording *recording, const struct mcap_item *item)
{
    struct mcap_span map;
    int64_t lost;
    if (load_metadata(recording, item, &map) && find_number(map, KEY_LOST_CHUNKS, &lost) && lost > 0)
        recording->inherited_damage = (uint64_t)lost;
}

/* Returns where the attachment's text goes, or NULL. Only its name is read, since another program's may be huge. */
static char **place_for(struct tct_recording *recording, const struct mcap_item *item)
{
    uint8_t start[16 + 4 + sizeof TABLE_ATTACHMENT + sizeof DEFINITIONS_ATTACHMENT];
    if (item->record.opcode != MCAP_ATTACHMENT || item->record.length < sizeof start ||
        !mcap_read(&recording->input, item->record.content, start, sizeof start))
        return NULL;
    const struct mcap_span name = mcap_take_string(&(struct mcap_span){.data = start + 16, .size = sizeof start - 16});
    if (mcap_span_is(name, TABLE_ATTACHMENT))
        return &recording->table;
    return mcap_span_is(name, DEFINITIONS_ATTACHMENT) ? &recording->definitions : NULL;
}

static void take_attachment(struct tct_recording *recording, const struct mcap_item *item)
{
    char **text = place_for(recording, item);
    struct mcap_span content;
    if (!text || *text || !load(recording, item, &content))
        return;
    const uint32_t crc = mcap_crc(0, content.data, content.size - 4);
    mcap_take(&content, 16);    /* its times */
    mcap_take_string(&content); /* its name */
    mcap_take_string(&content); /* its media type */
    const struct mcap_span data = mcap_take(&content, mcap_take_number(&content, 8));
    const uint64_t wanted = mcap_take_number(&content, 4);
    /* Zero stands for no checksum, unless the zeros that a power loss leaves have run over the text too. */
    if (content.has_failed || (wanted != 0 && wanted != crc) || memchr(data.data, 0, data.size))
        return;
    *text = mcap_span_copy(data);
    if (!*text)
        recording->input.failure = ENOMEM;
}

static enum tct_status refuse_as_foreign(const struct tct_recording *recording, struct tct_error *error)
{
    return FAIL(error, TCT_IO_ERROR, "%s is an MCAP file, but no recording of Tactus's: it has no \"%s\" metadata",
                recording->path, RECORDING_METADATA);
}

/* Whether the header names Tactus as the library that wrote the file, or is not there to say. */
static bool may_be_own(struct tct_recording *recording)
{
    struct mcap_item item = {0};
    struct mcap_span header;
    if (!mcap_read_prefix(&recording->input, MCAP_MAGIC_BYTES, &item.record) || item.record.opcode != MCAP_HEADER ||
        !load(recording, &item, &header))
        return true;
    mcap_take_string(&header); /* the profile */
    struct mcap_span library = mcap_take_string(&header);
    return mcap_span_is(mcap_take(&library, strlen(RECORDING_LIBRARY)), RECORDING_LIBRARY);
}

static bool is_complete(const struct tct_recording *recording)
{
    return recording->head.name && recording->table && recording->definitions;
}

enum tct_status recording_read_head(struct tct_recording *recording, struct tct_error *error)
{
    if (recording->summary.lacks_metadata)
        return refuse_as_foreign(recording, error);
    enum tct_status status = TCT_OK;
    bool has_more = recording->summary.has_end; /* than a beginning that was cut short */
    pass_begin(recording);
    for (struct mcap_item item; status == TCT_OK && !is_complete(recording) && pass_next(recording, &item);) {
        struct mcap_span map;
        if (!recording->head.name && load_metadata(recording, &item, &map))
            status = take_metadata(recording, map, error);
        take_attachment(recording, &item);
        has_more |= item.record.opcode != MCAP_METADATA && item.record.opcode != MCAP_ATTACHMENT;
    }
    if (status != TCT_OK || (status = recording_input_status(recording, error)) != TCT_OK)
        return status;
    if (!recording->head.name && !may_be_own(recording))
        return refuse_as_foreign(recording, error);
    if (!recording->head.name || (!is_complete(recording) && !has_more))
        return FAIL(error, TCT_IO_ERROR, "%s has no whole beginning: it was cut off or damaged there", recording->path);
    recording->head.table = recording->table ? recording->table : "";
    recording->head.definitions = recording->definitions ? recording->definitions : "";
    return TCT_OK;
}
