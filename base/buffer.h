/* Bytes on the heap that grow at their end. All zeros is empty. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct buffer {
    char *bytes;
    size_t size, room;
};

/* Returns room for that many more after the end, which it does not move; or NULL. */
static inline char *buffer_reserve(struct buffer *buffer, size_t size)
{
    if (!buffer->bytes || size > buffer->room - buffer->size) {
        const size_t room = buffer->size + (size > buffer->size ? size : buffer->size) + 64;
        char *bytes = realloc(buffer->bytes, room);
        if (!bytes)
            return NULL;
        buffer->bytes = bytes;
        buffer->room = room;
    }
    return buffer->bytes + buffer->size;
}

/* Returns the copy, or NULL. */
static inline void *buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    char *end = buffer_reserve(buffer, size);
    buffer->size += end ? size : 0;
    return end && bytes && size > 0 ? memcpy(end, bytes, size) : end;
}

static inline void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

#endif
