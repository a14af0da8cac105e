/* Fixed-size text that is safe to show. */
#include "base/text.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <tactus/base.h>

/* The C library's decoder would depend on the locale. */
size_t text_decode(const char *text, size_t size, uint32_t *point)
{
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *point = bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return bytes[0] < 0x80;

    size_t length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    *point &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if (i == size || (bytes[i] & 0xc0) != 0x80)
            return 0;
        *point = *point << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = *point >= 0xd800 && *point <= 0xdfff;
    return *point >= smallest[length] && *point <= 0x10ffff && !surrogate ? length : 0;
}

static bool is_control(uint32_t point)
{
    return point < ' ' || (point > '~' && point < 0xa0);
}

/* The length of the printable character at `text`, or 0. */
static size_t printable_length(const char *text)
{
    uint32_t point;
    const size_t length = text_decode(text, SIZE_MAX, &point);
    return is_control(point) ? 0 : length;
}

static size_t printable_span(const char *text)
{
    size_t span = 0;
    for (size_t length; (length = printable_length(text + span)) > 0;)
        span += length;
    return span;
}

bool text_is_printable(const char *text)
{
    return !text[printable_span(text)];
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

/* Line separators, changes of the direction of writing, and what YAML does not allow in a file. */
static bool needs_escape(uint32_t point)
{
    return is_control(point) || (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069) ||
           point == 0xfeff || point == 0xfffe || point == 0xffff;
}

/* `escapes` has the text for each ASCII character that the notation treats in a way of its own. */
static void print_escaped(const char *text, size_t size, const char *const escapes[128], FILE *out)
{
    size_t printed = 0;
    size_t at = 0;
    for (size_t length; at < size && text[at]; at += length) {
        uint32_t point;
        length = text_decode(text + at, size - at, &point);
        const char *escape = length == 0 ? "\\ufffd" : NULL;
        if (length == 1)
            escape = escapes[point];
        if (!escape && !needs_escape(point))
            continue;
        fwrite(text + printed, 1, at - printed, out);
        if (escape)
            fputs(escape, out);
        else
            fprintf(out, "\\u%04x", point);
        length += length == 0;
        printed = at + length;
    }
    fwrite(text + printed, 1, at - printed, out);
}

void text_print_quoted(const char *text, size_t size, FILE *out)
{
    static const char *const escapes[128] = {['"'] = "\\\"", ['\\'] = "\\\\", ['\n'] = "\\n"};
    fputc('"', out);
    print_escaped(text, size, escapes, out);
    fputc('"', out);
}

/* A spreadsheet may pass over blanks before it looks. */
static bool looks_like_formula(const char *text, size_t size)
{
    size_t at = 0;
    while (at < size && text[at] && strchr(" \t\n", text[at]))
        at++;
    return at < size && text[at] && strchr("=+-@", text[at]);
}

void text_print_cell(const char *text, size_t size, FILE *out)
{
    static const char *const escapes[128] = {['"'] = "\"\"", ['\t'] = "\t", ['\n'] = "\n"};
    fputs(looks_like_formula(text, size) ? "\"'" : "\"", out);
    print_escaped(text, size, escapes, out);
    fputc('"', out);
}
