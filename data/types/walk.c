/* Walks over a value's bytes: to check them and to visit its numbers. Neither reads outside the value, whatever it
 * holds. */
#include "base/text.h"
#include "data/types/value.h"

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
