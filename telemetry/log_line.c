/* Packing printf's arguments, and replaying them one conversion at a time. Both walk the format with the
 * same parser. */
#include "telemetry/log_line.h"

#include "base/text.h"
#include "base/util.h"

#include <errno.h>
#include <stdio.h>
#include <sys/types.h>

enum {
    NOT_GIVEN = -1,
    STARRED = -2,
    WIDEST = 400, /* more than a message holds */
};

enum argument {
    ARGUMENT_UNSUPPORTED,
    ARGUMENT_NONE,
    ARGUMENT_SIGNED,
    ARGUMENT_UNSIGNED,
    ARGUMENT_REAL,
    ARGUMENT_CHARACTER,
    ARGUMENT_STRING,
    ARGUMENT_POINTER,
    ARGUMENT_ERRNO,
};

struct conversion {
    const char *flags;
    int flag_count, width, precision;
    char size; /* 'H' for hh, 'L', 'h', 'l' for all that have 64 bits, or 0 */
    char letter;
    enum argument argument;
    const char *end;
};

static const char *parse_number(const char *at, int *number)
{
    if (*at == '*') {
        *number = STARRED;
        return at + 1;
    }
    for (; *at >= '0' && *at <= '9'; at++)
        *number = (int)min_i64(max_i64(*number, 0) * 10 + (*at - '0'), WIDEST);
    return at;
}

static enum argument argument_of(char letter, char size)
{
    static const char *const letters[] = {
        [ARGUMENT_NONE] = "%",        [ARGUMENT_SIGNED] = "di",   [ARGUMENT_UNSIGNED] = "uoxX",
        [ARGUMENT_REAL] = "fgeFGEaA", [ARGUMENT_CHARACTER] = "c", [ARGUMENT_STRING] = "s",
        [ARGUMENT_POINTER] = "p",     [ARGUMENT_ERRNO] = "m",
    };
    for (enum argument argument = ARGUMENT_NONE; letter && argument < COUNT_OF(letters); argument++)
        if (strchr(letters[argument], letter))
            return size && argument > ARGUMENT_REAL ? ARGUMENT_UNSUPPORTED : argument;
    return ARGUMENT_UNSUPPORTED;
}

/* `at` is just past a '%'. */
static struct conversion parse(const char *at)
{
    struct conversion conversion = {.flags = at, .width = NOT_GIVEN, .precision = NOT_GIVEN};
    while (*at == '-' || *at == '+' || *at == ' ' || *at == '#' || *at == '0' || *at == '\'')
        at++;
    conversion.flag_count = (int)min_i64(at - conversion.flags, 8);
    at = parse_number(at, &conversion.width);
    if (*at == '.') {
        conversion.precision = 0;
        at = parse_number(at + 1, &conversion.precision);
    }
    for (; *at == 'h' || *at == 'l' || *at == 'z' || *at == 'j' || *at == 't' || *at == 'L'; at++)
        conversion.size = (char)(*at == 'h' ? (conversion.size ? 'H' : 'h') : *at == 'L' ? 'L' : 'l');
    conversion.letter = *at;
    conversion.argument = argument_of(*at, conversion.size);
    conversion.end = at + (*at != '\0');
    return conversion;
}

/* Each returns false once the line is full. A string that is cut has no terminator. */
static bool put_bytes(struct log_line *line, const void *bytes, size_t size)
{
    size_t room = sizeof line->bytes - line->used;
    memcpy(line->bytes + line->used, bytes, size < room ? size : room);
    line->used += size < room ? size : room;
    return size <= room;
}

static bool put_string(struct log_line *line, const char *text, size_t longest)
{
    return put_bytes(line, text, strnlen(text, longest)) && put_bytes(line, "", 1);
}

static bool put_integer(struct log_line *line, int64_t value)
{
    return put_bytes(line, &value, sizeof value);
}

static int64_t next_integer(const struct conversion *conversion, va_list *values)
{
    if (conversion->size == 'l' || conversion->size == 'L')
        return va_arg(*values, int64_t);
    const int value = va_arg(*values, int);
    const bool is_signed = conversion->argument == ARGUMENT_SIGNED;
    if (conversion->size == 'H')
        return is_signed ? (int8_t)value : (uint8_t)value;
    if (conversion->size == 'h')
        return is_signed ? (int16_t)value : (uint16_t)value;
    return is_signed ? (int64_t)value : (int64_t)(unsigned)value;
}

static bool put_argument(struct log_line *line, struct conversion conversion, va_list *values)
{
    if (conversion.argument == ARGUMENT_UNSUPPORTED ||
        (conversion.width == STARRED && !put_integer(line, va_arg(*values, int))))
        return false;
    if (conversion.precision == STARRED) {
        int precision = va_arg(*values, int);
        conversion.precision = precision < 0 ? NOT_GIVEN : precision;
        put_integer(line, precision);
    }
    switch (conversion.argument) {
    case ARGUMENT_NONE:
        return true;
    case ARGUMENT_REAL: {
        double value = conversion.size == 'L' ? (double)va_arg(*values, long double) : va_arg(*values, double);
        return put_bytes(line, &value, sizeof value);
    }
    case ARGUMENT_STRING: {
        const char *text = va_arg(*values, const char *);
        return put_string(line, text ? text : "(null)",
                          conversion.precision < 0 ? WIDEST : (size_t)conversion.precision);
    }
    case ARGUMENT_POINTER:
        return put_integer(line, (intptr_t)va_arg(*values, void *));
    case ARGUMENT_ERRNO:
        return put_integer(line, errno);
    default:
        return put_integer(line, next_integer(&conversion, values));
    }
}

void log_pack(struct log_line *line, const char *cycle, const char *task, const char *format, va_list *values)
{
    put_bytes(line, cycle, strlen(cycle));
    put_bytes(line, ".", *task != '\0');
    put_string(line, task, TCT_NAME_SIZE);
    bool has_room = put_string(line, format, WIDEST);
    for (const char *at = format; has_room && (at = strchr(at, '%'));) {
        const struct conversion conversion = parse(at + 1);
        has_room = put_argument(line, conversion, values);
        at = conversion.end;
    }
}

/* The bytes of a line, with a terminator after them. */
struct unpacker {
    const char *at, *end;
    bool ran_out;
};

static const char *take_string(struct unpacker *from)
{
    const char *text = from->at;
    from->at += strlen(text);
    from->ran_out |= from->at == from->end;
    from->at += from->at < from->end;
    return text;
}

static int64_t take_integer(struct unpacker *from)
{
    int64_t value = 0;
    from->ran_out |= from->end - from->at < (ptrdiff_t)sizeof value;
    if (!from->ran_out) {
        memcpy(&value, from->at, sizeof value);
        from->at += sizeof value;
    }
    return value;
}

static int take_size(struct unpacker *from, int given, int otherwise)
{
    if (given != STARRED)
        return given == NOT_GIVEN ? otherwise : given;
    return (int)max_i64(-WIDEST, min_i64(take_integer(from), WIDEST));
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* `spec` is built here, from parts that were checked */
static void replay(const struct conversion *conversion, struct unpacker *from, char *text, size_t size)
{
    const enum argument argument = conversion->argument;
    from->ran_out |= argument == ARGUMENT_UNSUPPORTED;
    const int width = take_size(from, conversion->width, 0);
    const int precision = take_size(from, conversion->precision, NOT_GIVEN);
    const bool is_integer = argument == ARGUMENT_SIGNED || argument == ARGUMENT_UNSIGNED;
    const char *string = argument == ARGUMENT_STRING && !from->ran_out ? take_string(from) : NULL;
    const int64_t value = argument == ARGUMENT_STRING || argument == ARGUMENT_NONE ? 0 : take_integer(from);
    if (from->ran_out && !string)
        return;

    char word[24] = "%";
    if (argument == ARGUMENT_CHARACTER)
        word[0] = (char)value;
    else if (argument == ARGUMENT_POINTER)
        text_format(word, sizeof word, value ? "%#llx" : "(nil)", (long long)value);
    else if (argument == ARGUMENT_ERRNO)
        string = strerrordesc_np((int)value);
    char spec[24];
    snprintf(spec, sizeof spec, "%%%.*s*.*%s%c", conversion->flag_count, conversion->flags, is_integer ? "ll" : "",
             is_integer || argument == ARGUMENT_REAL ? conversion->letter : 's');
    double real;
    memcpy(&real, &value, sizeof real);
    if (is_integer)
        text_append(text, size, spec, width, precision, (long long)value);
    else if (argument == ARGUMENT_REAL)
        text_append(text, size, spec, width, precision, real);
    else
        text_append(text, size, spec, width, precision, string ? string : word);
}
#pragma GCC diagnostic pop

void log_unpack(const struct log_line *line, struct tct_event *event)
{
    char bytes[sizeof line->bytes + 1] = "";
    const size_t used = line->used < sizeof line->bytes ? line->used : sizeof line->bytes;
    memcpy(bytes, line->bytes, used);
    struct unpacker from = {bytes, bytes + used, false};
    text_format(event->source, sizeof event->source, "%s", take_string(&from));

    char *text = event->message;
    const size_t size = sizeof event->message - strlen("...");
    char *format = bytes + (take_string(&from) - bytes);
    const size_t length = strlen(format);
    if (length > 0 && format[length - 1] == '\n') /* as printf's users write it */
        format[length - 1] = '\0';
    for (const char *at = format; *at;) {
        const char *percent = strchrnul(at, '%');
        text_append(text, size, "%.*s", (int)(percent - at), at);
        if (!*percent)
            break;
        const struct conversion conversion = parse(percent + 1);
        replay(&conversion, &from, text, size);
        at = from.ran_out ? "" : conversion.end;
    }
    if (from.ran_out || strlen(text) == size - 1)
        text_append(text, sizeof event->message, "...");
}
