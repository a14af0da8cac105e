/* Fixed-size text that is safe to show. */
#include "base/text.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <tactus/base.h>

/* The length of the printable character at `text`, or 0. The C library's decoder would depend on the locale. */
static size_t printable_length(const char *text)
{
    static const uint32_t smallest[] = {[2] = 0xa0 /* past the C1 controls */, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return bytes[0] >= ' ' && bytes[0] <= '~';

    size_t length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t point = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point >= smallest[length] && point <= 0x10ffff && !surrogate ? length : 0;
}

static size_t printable_span(const char *text)
{
    size_t span = 0;
    for (size_t length; (length = printable_length(text + span)) > 0;)
        span += length;
    return span;
}

const char *text_objection_to_name(const char *name, char separator)
{
    size_t length = strnlen(name, TCT_NAME_SIZE);
    if (length == 0 || length == TCT_NAME_SIZE)
        return "must have 1 to 63 bytes";
    if (printable_span(name) < length)
        return "has a control character or is not UTF-8";
    if (name[0] == ' ' || name[length - 1] == ' ')
        return "starts or ends with a space";
    if (strchr(name, separator))
        return separator == '.' ? "cannot have a '.', which separates cycle from task" : "cannot have a '/'";
    return NULL;
}

void text_vformat(char *text, size_t size, const char *format, va_list values)
{
    if (size == 0)
        return;
    vsnprintf(text, size, format, values);
    while (*(text += printable_span(text)))
        *text = '?';
}

void text_format(char *text, size_t size, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    text_vformat(text, size, format, values);
    va_end(values);
}

void text_append(char *text, size_t size, const char *format, ...)
{
    size_t used = strnlen(text, size);
    va_list values;
    va_start(values, format);
    text_vformat(text + used, size - used, format, values);
    va_end(values);
}

void text_join(char *text, size_t size, const char *separator, const char *format, ...)
{
    text_append(text, size, "%s", *text ? separator : "");
    size_t used = strnlen(text, size);
    va_list values;
    va_start(values, format);
    text_vformat(text + used, size - used, format, values);
    va_end(values);
}

void text_copy(char *text, size_t size, const char *source)
{
    size_t length = source ? strnlen(source, size - 1) : 0;
    if (length > 0)
        memcpy(text, source, length);
    text[length] = '\0';
}
