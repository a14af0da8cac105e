/* Building records from their fields, and taking them apart. In both directions a failure is remembered and later calls
 * do nothing, so the caller checks once, at the end. */
#ifndef RECORD_MCAP_FIELDS_H
#define RECORD_MCAP_FIELDS_H

#include "record/mcap/format.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they lie in memory");

/* All zeros is empty. */
struct mcap_buffer {
    uint8_t *data;
    size_t size, capacity;
    bool has_failed;
};

/* Returns room for `more` bytes after its size, or NULL. That failure is not remembered. */
uint8_t *mcap_reserve(struct mcap_buffer *buffer, size_t more);
void mcap_buffer_free(struct mcap_buffer *buffer);

void mcap_put(struct mcap_buffer *buffer, const void *bytes, size_t size);
void mcap_put_number(struct mcap_buffer *buffer, uint64_t number, size_t size);
void mcap_put_string(struct mcap_buffer *buffer, const char *text);

/* `pairs` is keys and values by turns, up to a NULL key. */
void mcap_put_map(struct mcap_buffer *buffer, const char *const *pairs);

/* The first returns where the record begins, and the second fills in its length. */
size_t mcap_begin_record(struct mcap_buffer *buffer, enum mcap_opcode opcode);
void mcap_end_record(struct mcap_buffer *buffer, size_t start);

/* Returns the place after the number. */
static inline uint8_t *mcap_store(uint8_t *at, uint64_t number, size_t size)
{
    memcpy(at, &number, size);
    return at + size;
}

/* Bytes that are left to read. What is taken from a span that is too short is zero or empty. */
struct mcap_span {
    const uint8_t *data;
    size_t size;
    bool has_failed;
};

static inline struct mcap_span mcap_span_of(const struct mcap_buffer *buffer)
{
    return (struct mcap_span){.data = buffer->data, .size = buffer->size};
}

static inline struct mcap_span mcap_take(struct mcap_span *span, uint64_t size)
{
    if (span->has_failed || size > span->size)
        return *span = (struct mcap_span){.data = span->data, .has_failed = true};
    const struct mcap_span taken = {.data = span->data, .size = size};
    span->data += size;
    span->size -= size;
    return taken;
}

static inline uint64_t mcap_take_number(struct mcap_span *span, size_t size)
{
    uint64_t number = 0;
    const struct mcap_span bytes = mcap_take(span, size);
    if (!bytes.has_failed)
        memcpy(&number, bytes.data, size);
    return number;
}

/* Also takes a map or an array, which have the same prefix. */
static inline struct mcap_span mcap_take_string(struct mcap_span *span)
{
    return mcap_take(span, mcap_take_number(span, 4));
}

/* Returns false at the end, and if the record is not whole. */
static inline bool mcap_take_record(struct mcap_span *span, enum mcap_opcode *opcode, struct mcap_span *content)
{
    if (span->size == 0)
        return false;
    *opcode = (enum mcap_opcode)mcap_take_number(span, 1);
    *content = mcap_take(span, mcap_take_number(span, 8));
    return !span->has_failed;
}

bool mcap_span_is(struct mcap_span span, const char *text);

/* Returns a terminated copy, for free(); or NULL. */
char *mcap_span_copy(struct mcap_span span);

/* Returns the key's value, which has failed if there is none. */
struct mcap_span mcap_map_find(struct mcap_span map, const char *key);

/* CRC-32, going on from `crc`, which begins as 0. */
uint32_t mcap_crc(uint32_t crc, const void *bytes, size_t size);

struct mcap_message {
    uint16_t channel;
    uint64_t sequence, log_time, publish_time;
    struct mcap_span data;
};

/* From a message record's content. The sequence number has only its lower half. */
static inline struct mcap_message mcap_message_from(struct mcap_span content)
{
    struct mcap_message message;
    message.channel = (uint16_t)mcap_take_number(&content, 2);
    message.sequence = mcap_take_number(&content, 4);
    message.log_time = mcap_take_number(&content, 8);
    message.publish_time = mcap_take_number(&content, 8);
    message.data = content;
    return message;
}

/* The log times of some messages. All zeros is none, as the format wants it. */
struct mcap_period {
    uint64_t count, start_time, end_time;
};

static inline void mcap_period_add(struct mcap_period *period, struct mcap_period more)
{
    if (more.count == 0)
        return;
    if (period->count == 0 || more.start_time < period->start_time)
        period->start_time = more.start_time;
    if (more.end_time > period->end_time)
        period->end_time = more.end_time;
    period->count += more.count;
}

#endif
