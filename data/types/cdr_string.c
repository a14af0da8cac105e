/* The bytes of a string in CDR. */
#include "data/types/cdr_string.h"

#include "base/text.h"

#include <string.h>

enum {
    ESCAPE_BASE = 0x10fe00
};

static bool is_escape(uint32_t point)
{
    return point >= ESCAPE_BASE + 0x80 && point <= ESCAPE_BASE + 0xff;
}

static size_t ascii_span(const char *text, size_t length)
{
    size_t span = 0;
    while (span < length && (unsigned char)text[span] < 0x80)
        span++;
    return span;
}

/* The length of the start of the text that is the same on both sides. */
static size_t plain_span(const char *text, size_t length)
{
    size_t span = ascii_span(text, length);
    while (span < length) {
        uint32_t point;
        const size_t size = text_decode(text + span, length - span, &point);
        if (size == 0 || is_escape(point))
            break;
        span += size;
    }
    return span;
}

size_t cdr_string_escape(const char *text, size_t length, char *bytes)
{
    size_t written = 0;
    for (size_t at = 0;; at++) {
        const size_t span = plain_span(text + at, length - at);
        memcpy(bytes + written, text + at, span);
        written += span;
        at += span;
        if (at == length)
            return written;
        const unsigned byte = (unsigned char)text[at];
        const uint8_t escape[CDR_ESCAPE_BYTES] = {0xf4, 0x8f, (uint8_t)(0xb8 | byte >> 6), 0x80 | (byte & 0x3f)};
        memcpy(bytes + written, escape, sizeof escape);
        written += sizeof escape;
    }
}

bool cdr_string_unescape(const char *bytes, size_t size, char *text, size_t bound)
{
    if (memchr(bytes, '\0', size))
        return false;
    for (size_t at = 0, length = 0;;) {
        const size_t span = plain_span(bytes + at, size - at);
        if (length + span + (at + span < size) > bound)
            return false;
        memcpy(text + length, bytes + at, span);
        length += span;
        at += span;
        if (at == size)
            return true;
        /* Another writer may have left a stray byte as it was. */
        uint32_t point;
        const bool is_stray = text_decode(bytes + at, size - at, &point) == 0;
        text[length++] = (char)(is_stray ? bytes[at] : (char)(point - ESCAPE_BASE));
        at += is_stray ? 1 : CDR_ESCAPE_BYTES;
    }
}
