/* The names that a generated header gives things. */
#include "data/types/c_names.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

#define MIXED_BOUNDS SIZE_MAX

/* The keywords of C and C++, the macros that compilers and their libraries define in lower case, and the names of types
 * that the header itself uses. Each has a space on both sides. */
static const char reserved[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t char32_t char8_t class"
    " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype "
    "default"
    " delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long"
    " mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch"
    " template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using "
    "virtual"
    " void volatile wchar_t while xor xor_eq"
    " complex errno i386 imaginary linux noreturn stderr stdin stdout unix"
    " int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t ";

/* The C library's tests would depend on the locale. */
static bool is_upper(char letter)
{
    return letter >= 'A' && letter <= 'Z';
}

static bool is_lower(char letter)
{
    return letter >= 'a' && letter <= 'z';
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

struct c_name c_name_format(const char *format, ...)
{
    struct c_name raw, name;
    va_list values;
    va_start(values, format);
    text_vformat(raw.text, sizeof raw.text, format, values);
    va_end(values);
    size_t length = 0;
    for (const char *at = raw.text; *at && length + 2 < sizeof name.text; at++) {
        if ((unsigned char)*at >= 0x80)
            length += (size_t)sprintf(name.text + length, "%02x", (unsigned char)*at);
        else if (is_upper(*at) || is_lower(*at) || is_digit(*at))
            name.text[length++] = *at;
        else if (length > 0 && name.text[length - 1] != '_')
            name.text[length++] = '_';
    }
    name.text[length > 0 && name.text[length - 1] == '_' ? length - 1 : length] = '\0';
    return name;
}

struct c_name c_name_upper(struct c_name name)
{
    for (char *at = name.text; *at; at++)
        if (is_lower(*at))
            *at = (char)(*at - 'a' + 'A');
    return name;
}

struct c_name c_name_of_field(const struct type_field *field)
{
    struct c_name name;
    text_format(name.text, sizeof name.text, " %s ", field->name);
    const bool is_reserved = strstr(reserved, name.text) != NULL;
    text_format(name.text, sizeof name.text, "%s%s", field->name, is_reserved ? "_" : "");
    return name;
}

/* A capital begins a word after a small letter or a digit, or before a small letter: ColorRGBA is color_rgba. */
struct c_name c_name_stem(const struct type_message *message)
{
    const char *own_name = strrchr(message->name, '/');
    struct c_name stem = c_name_format("%.*s", (int)strcspn(message->name, "/"), message->name);
    for (const char *at = own_name ? own_name + 1 : ""; *at; at++) {
        const bool begins_word = is_upper(*at) && (!is_upper(at[-1]) || is_lower(at[1]));
        text_append(stem.text, sizeof stem.text, "%s%c", begins_word ? "_" : "", is_upper(*at) ? *at - 'A' + 'a' : *at);
    }
    return stem;
}

/* As "float64", "string_31", "float64_array_3" or "joints_sequence_4". */
static struct c_name stem_of_bare(const struct type_field *field)
{
    struct c_name stem =
        field->message ? c_name_stem(field->message) : c_name_format("%s", element_facts[field->element].name);
    if (field->element == ELEMENT_STRING)
        text_append(stem.text, sizeof stem.text, "_%zu", field->string_bound);
    if (field->shape != SHAPE_SINGLE)
        text_append(stem.text, sizeof stem.text, "_%s_%zu", field->shape == SHAPE_ARRAY ? "array" : "sequence",
                    field->length);
    return stem;
}

static size_t merge_bounds(size_t one, size_t other)
{
    if (one == 0 || other == 0)
        return one + other;
    return one == other ? one : MIXED_BOUNDS;
}

/* The one number that `bounds` gave everything in the message, 0 if it gave nothing, or else MIXED_BOUNDS. */
static size_t common_bound(const struct type_message *message, const size_t *earlier)
{
    size_t bound = 0;
    for (const struct type_field *field = message->fields; field < message->fields + message->field_count; field++) {
        if (field->is_string_unbounded && field->string_bound != TYPE_DEFAULT_STRING_BOUND)
            return MIXED_BOUNDS;
        bound = merge_bounds(bound, field->is_unbounded ? field->length : 0);
        bound = merge_bounds(bound, field->message ? earlier[field->message->index] : 0);
    }
    return bound;
}

void c_names_of_structs(const char *prefix, const struct tct_type *type, struct c_name *tags)
{
    size_t bounds[TYPE_MAX_MESSAGES];
    for (size_t i = 0; i < type->message_count; i++) {
        const struct type_message *message = type->messages[i];
        const struct c_name stem = *message->name ? c_name_stem(message) : stem_of_bare(message->fields);
        bounds[i] = common_bound(message, bounds);
        if (bounds[i] == 0)
            tags[i] = c_name_format("%s_%s", prefix, stem.text);
        else if (bounds[i] != MIXED_BOUNDS)
            tags[i] = c_name_format("%s_%s_%zu", prefix, stem.text, bounds[i]);
        else
            tags[i] = c_name_format("%s_%s_%08" PRIx64, prefix, stem.text, message->identity >> 32);
    }
}
