/* Walks over a value's bytes: to check them, to print them and to visit its numbers. None reads outside the value,
 * whatever it holds. */
#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "data/types/scalar.h"
#include "data/types/value.h"
#include "table/keys.h"

static bool message_is_valid(const struct type_message *message, const char *value);

static bool field_is_valid(const struct type_field *field, const char *value)
{
    const size_t count = field_claimed_count(field, value);
    bool is_valid = count <= field->length;
    if (field->element != ELEMENT_BOOL && field->element != ELEMENT_STRING &&
        !(field->message && field->message->can_be_invalid))
        return is_valid;
    for (size_t i = 0; i < count && is_valid; i++) {
        const char *item = value + field_item_offset(field, i);
        if (field->message)
            is_valid = message_is_valid(field->message, item);
        else if (field->element == ELEMENT_STRING)
            is_valid = memchr(item, '\0', field->item_size) != NULL;
        else
            is_valid = (unsigned char)*item <= 1;
    }
    return is_valid;
}

static bool message_is_valid(const struct type_message *message, const char *value)
{
    for (size_t i = 0; i < message->field_count; i++)
        if (!field_is_valid(&message->fields[i], value))
            return false;
    return true;
}

bool type_value_is_valid(const struct tct_type *type, const void *value)
{
    return !type_root(type)->can_be_invalid || message_is_valid(type_root(type), value);
}

static void print_message(const struct type_message *message, const char *value, enum tct_format format, FILE *out);

static void print_field(const struct type_field *field, const char *value, enum tct_format format, FILE *out)
{
    const size_t count = field_count(field, value);
    fputs(field->shape == SHAPE_SINGLE ? "" : "[", out);
    for (size_t i = 0; i < count; i++) {
        const char *item = value + field_item_offset(field, i);
        fputs(i > 0 ? ", " : "", out);
        if (field->message)
            print_message(field->message, item, format, out);
        else if (field->element == ELEMENT_STRING)
            text_print_quoted(item, field->string_bound, out);
        else
            fputs(scalar_format(field->element, item, format).text, out);
    }
    fputs(field->shape == SHAPE_SINGLE ? "" : "]", out);
}

/* Other programs' YAML readers take `on` for true, also as a key. */
static bool is_yaml_word(const char *name)
{
    const struct word *word = flag_words;
    while (word->text && strcmp(word->text, name) != 0)
        word++;
    return word->text || strcmp(name, "null") == 0;
}

static void print_message(const struct type_message *message, const char *value, enum tct_format format, FILE *out)
{
    fputc('{', out);
    for (size_t i = 0; i < message->field_count; i++) {
        const struct type_field *field = &message->fields[i];
        const char *quote = format == TCT_FORMAT_JSON || is_yaml_word(field->name) ? "\"" : "";
        fprintf(out, "%s%s%s%s: ", i > 0 ? ", " : "", quote, field->name, quote);
        print_field(field, value, format, out);
    }
    fputc('}', out);
}

void value_print_unwrapped(const struct tct_type *type, const void *value, enum tct_format format, FILE *out)
{
    if (type_is_bare(type))
        print_field(type_root(type)->fields, value, format, out);
    else
        print_message(type_root(type), value, format, out);
}

enum tct_status tct_value_print(const struct tct_type *type, const void *value, enum tct_format format, FILE *out,
                                struct tct_error *error)
{
    if (!type || !value || !out || (format != TCT_FORMAT_YAML && format != TCT_FORMAT_JSON))
        return FAIL(error, TCT_INVALID, "%s needs a type, a value, a format and a stream", __func__);
    const enum tct_status status = context_may_block(__func__, error);
    if (status != TCT_OK)
        return status;
    print_message(type_root(type), value, format, out);
    return ferror(out) ? FAIL(error, TCT_IO_ERROR, "cannot print the value") : TCT_OK;
}

struct number_walk {
    number_visit_fn *visit;
    void *context;
    const char *value;
    char path[TCT_NAME_SIZE + TYPE_PATH_SIZE];
};

static enum tct_status walk_message(struct number_walk *walk, const struct type_message *message, const char *value);

static enum tct_status walk_field(struct number_walk *walk, const struct type_field *field, const char *value)
{
    if (field->element == ELEMENT_BOOL || field->element == ELEMENT_STRING)
        return TCT_OK;
    const size_t path_length = strlen(walk->path);
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < field_count(field, value) && status == TCT_OK; i++) {
        const char *item = value + field_item_offset(field, i);
        walk->path[path_length] = '\0';
        if (field->shape != SHAPE_SINGLE)
            text_append(walk->path, sizeof walk->path, "[%zu]", i);
        status = field->message ? walk_message(walk, field->message, item)
                                : walk->visit(walk->context, walk->path, field->element, (size_t)(item - walk->value));
    }
    return status;
}

static enum tct_status walk_message(struct number_walk *walk, const struct type_message *message, const char *value)
{
    const size_t path_length = strlen(walk->path);
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < message->field_count && status == TCT_OK; i++) {
        walk->path[path_length] = '\0';
        if (*message->name || path_length == 0)
            text_join(walk->path, sizeof walk->path, ".", "%s", message->fields[i].name);
        status = walk_field(walk, &message->fields[i], value);
    }
    return status;
}

enum tct_status value_walk_numbers(const struct tct_type *type, const char *name, const void *value,
                                   number_visit_fn *visit, void *context)
{
    struct number_walk walk = {visit, context, .value = value};
    text_copy(walk.path, TCT_NAME_SIZE, name);
    return walk_message(&walk, type_root(type), value);
}
