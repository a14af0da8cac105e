/* Building records from their fields, and taking them apart. */
#include "record/mcap/fields.h"

#include <stdlib.h>
#include <zlib.h>

uint8_t *mcap_reserve(struct mcap_buffer *buffer, size_t more)
{
    const size_t wanted = buffer->size + more;
    if (wanted > buffer->capacity || !buffer->data) {
        const size_t capacity = wanted + wanted / 4 + 256;
        uint8_t *data = realloc(buffer->data, capacity);
        if (!data)
            return NULL;
        buffer->data = data;
        buffer->capacity = capacity;
    }
    return buffer->data + buffer->size;
}

void mcap_buffer_free(struct mcap_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct mcap_buffer){0};
}

void mcap_put(struct mcap_buffer *buffer, const void *bytes, size_t size)
{
    uint8_t *room = buffer->has_failed ? NULL : mcap_reserve(buffer, size);
    buffer->has_failed = !room;
    if (room && size > 0) {
        memcpy(room, bytes, size);
        buffer->size += size;
    }
}

void mcap_put_number(struct mcap_buffer *buffer, uint64_t number, size_t size)
{
    mcap_put(buffer, &number, size);
}

void mcap_put_string(struct mcap_buffer *buffer, const char *text)
{
    mcap_put_number(buffer, strlen(text), 4);
    mcap_put(buffer, text, strlen(text));
}

void mcap_put_map(struct mcap_buffer *buffer, const char *const *pairs)
{
    size_t size = 0;
    for (const char *const *each = pairs; *each; each++)
        size += 4 + strlen(*each);
    mcap_put_number(buffer, size, 4);
    for (const char *const *each = pairs; *each; each++)
        mcap_put_string(buffer, *each);
}

size_t mcap_begin_record(struct mcap_buffer *buffer, enum mcap_opcode opcode)
{
    const size_t start = buffer->size;
    mcap_put_number(buffer, opcode, 1);
    mcap_put_number(buffer, 0, 8);
    return start;
}

void mcap_end_record(struct mcap_buffer *buffer, size_t start)
{
    if (!buffer->has_failed)
        mcap_store(buffer->data + start + 1, buffer->size - start - MCAP_PREFIX_BYTES, 8);
}

bool mcap_span_is(struct mcap_span span, const char *text)
{
    return !span.has_failed && span.size == strlen(text) && memcmp(span.data, text, span.size) == 0;
}

char *mcap_span_copy(struct mcap_span span)
{
    return strndup(span.size > 0 ? (const char *)span.data : "", span.size);
}

struct mcap_span mcap_map_find(struct mcap_span map, const char *key)
{
    while (map.size > 0) {
        const bool is_wanted = mcap_span_is(mcap_take_string(&map), key);
        const struct mcap_span value = mcap_take_string(&map);
        if (is_wanted)
            return value;
    }
    return (struct mcap_span){.has_failed = true};
}

uint32_t mcap_crc(uint32_t crc, const void *bytes, size_t size)
{
    return size > 0 ? (uint32_t)crc32_z(crc, bytes, size) : crc;
}
