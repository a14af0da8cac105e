/* Where two values of a type differ. Values that agree are the usual case, so nothing is put into words until a
 * difference is found, and its path is then built on the way back out. */
#include "data/types/difference.h"

#include "base/text.h"
#include "data/types/scalar.h"
#include "data/types/value.h"

#include <inttypes.h>
#include <math.h>

enum {
    TEXT_SIZE = sizeof((struct value_difference *)NULL)->one,
    SHOWN_BYTES = 36, /* of a string, each of which may become five */
    SHOWN_BEFORE = 12,
};

static void prepend(struct value_difference *first, const struct type_field *field, const size_t *index)
{
    char rest[sizeof first->field];
    text_copy(rest, sizeof rest, first->field);
    text_copy(first->field, sizeof first->field, field->name);
    if (index && field->shape != SHAPE_SINGLE)
        text_append(first->field, sizeof first->field, "[%zu]", *index);
    if (*rest)
        text_append(first->field, sizeof first->field, ".%s", rest);
}

static void spell_scalar(enum element element, const char *item, char text[TEXT_SIZE])
{
    uint64_t bits = 0;
    memcpy(&bits, item, element_facts[element].size);
    if (element_facts[element].is_float && isnan(scalar_load(element, item)))
        text_format(text, TEXT_SIZE, "\"NaN(0x%" PRIx64 ")\"", bits);
    else
        text_copy(text, TEXT_SIZE, scalar_format(element, item, TCT_FORMAT_JSON).text);
}

/* Shows the part around byte `at`. What is not printable is spelled as \xff, so that it too can be told apart. */
static void spell_string(const char *item, size_t bound, size_t at, char text[TEXT_SIZE])
{
    const size_t length = strnlen(item, bound);
    size_t from = at < SHOWN_BYTES ? 0 : at - SHOWN_BEFORE;
    const size_t end = from + SHOWN_BYTES < length ? from + SHOWN_BYTES : length;
    text_format(text, TEXT_SIZE, "\"%s", from > 0 ? "..." : "");
    while (from < end) {
        uint32_t point;
        char character[5];
        const size_t size = text_decode(item + from, end - from, &point);
        text_copy(character, size + 1, item + from);
        const bool is_plain = size > 0 && text_is_printable(character) && point != '"' && point != '\\';
        if (is_plain)
            text_append(text, TEXT_SIZE, "%s", character);
        else
            text_append(text, TEXT_SIZE, "\\\\x%02x", (unsigned char)item[from]);
        from += is_plain ? size : 1;
    }
    text_append(text, TEXT_SIZE, "%s\"", end < length ? "..." : "");
}

static bool strings_differ(size_t bound, const char *one, const char *other, struct value_difference *first)
{
    if (strncmp(one, other, bound) == 0)
        return false;
    if (first) {
        size_t at = 0;
        while (one[at] == other[at])
            at++;
        spell_string(one, bound, at, first->one);
        spell_string(other, bound, at, first->other);
    }
    return true;
}

static bool messages_differ(const struct type_message *message, const char *one, const char *other,
                            struct value_difference *first);

static bool items_differ(const struct type_field *field, const char *one, const char *other,
                         struct value_difference *first)
{
    if (field->message)
        return messages_differ(field->message, one, other, first);
    if (field->element == ELEMENT_STRING)
        return strings_differ(field->string_bound, one, other, first);
    if (field->element == ELEMENT_BOOL ? !*one == !*other : memcmp(one, other, field->item_size) == 0)
        return false;
    if (first) {
        spell_scalar(field->element, one, first->one);
        spell_scalar(field->element, other, first->other);
    }
    return true;
}

static bool counts_differ(const struct type_field *field, const char *one, const char *other,
                          struct value_difference *first)
{
    if (field_count(field, one) == field_count(field, other))
        return false;
    if (first) {
        text_format(first->one, TEXT_SIZE, "\"a list of %zu\"", field_count(field, one));
        text_format(first->other, TEXT_SIZE, "\"a list of %zu\"", field_count(field, other));
        prepend(first, field, NULL);
    }
    return true;
}

static bool fields_differ(const struct type_field *field, const char *one, const char *other,
                          struct value_difference *first)
{
    if (counts_differ(field, one, other, first))
        return true;
    const size_t count = field_count(field, one);
    if (memcmp(one + field->items_offset, other + field->items_offset, count * field->item_size) == 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        const size_t offset = field_item_offset(field, i);
        if (!items_differ(field, one + offset, other + offset, first))
            continue;
        if (first)
            prepend(first, field, &i);
        return true;
    }
    return false;
}

static bool messages_differ(const struct type_message *message, const char *one, const char *other,
                            struct value_difference *first)
{
    for (size_t i = 0; i < message->field_count; i++)
        if (fields_differ(&message->fields[i], one, other, first))
            return true;
    return false;
}

bool values_differ(const struct tct_type *type, const void *one, const void *other, struct value_difference *first)
{
    if (memcmp(one, other, type_root(type)->size) == 0)
        return false;
    if (first)
        first->field[0] = '\0';
    return messages_differ(type_root(type), one, other, first);
}
