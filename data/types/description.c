/* A type as JSON, and back. The format is in docs/types.md. Loading trusts nothing: it lays the type out again, and
 * refuses a description whose offsets or sizes say otherwise. */
#include "base/context.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "data/types/scalar.h"
#include "data/types/spelling.h"

#include <stdlib.h>
#include <string.h>

static json_t *with_size(json_t *object, const char *key, size_t size)
{
    return json_with(object, key, json_integer((json_int_t)size));
}

static json_t *field_json(const struct type_field *field)
{
    json_t *json = json_pack("{ss ss}", "name", field->name, "type",
                             field->message ? "struct" : element_facts[field->element].name);
    if (field->message)
        json = with_size(json, "struct", field->message->index);
    if (field->element == ELEMENT_STRING)
        json = with_size(json, "string_bound", field->string_bound);
    if (field->is_string_unbounded)
        json = json_with(json, "string_unbounded", json_true());
    if (field->shape != SHAPE_SINGLE)
        json = with_size(json, field->shape == SHAPE_ARRAY ? "length" : "bound", field->length);
    if (field->is_unbounded)
        json = json_with(json, "unbounded", json_true());
    json = with_size(with_size(json, "offset", field->offset), "size", field->size);
    return field->shape == SHAPE_SEQUENCE ? with_size(json, "items_offset", field->items_offset - field->offset) : json;
}

static json_t *message_json(const struct type_message *message)
{
    json_t *fields = json_array();
    for (size_t i = 0; i < message->field_count; i++)
        fields = json_with_item(fields, field_json(&message->fields[i]));
    json_t *json = with_size(json_pack("{ss}", "name", message->name), "size", message->size);
    json = json_with(json, "fields", fields);
    if (message->constant_count == 0)
        return json;

    json_t *constants = json_array();
    for (const struct type_constant *each = message->constants; each < message->constants + message->constant_count;
         each++)
        constants = json_with_item(constants, json_pack("{ss ss ss}", "name", each->name, "type",
                                                        element_facts[each->element].name, "value", each->value));
    return json_with(json, "constants", constants);
}

enum tct_status type_describe(struct tct_type *type, struct tct_error *error)
{
    const struct type_message *root = type_root(type);
    json_t *messages = json_array();
    for (size_t i = 0; i < type->message_count; i++)
        messages = json_with_item(messages, message_json(type->messages[i]));
    json_t *json = json_pack("{ss}", "name", type_spell(type).text);
    json = json_with(with_size(json, "size", root->size), "structs", messages);
    type->description = json_dumps(json, JSON_COMPACT | JSON_ENSURE_ASCII);
    json_decref(json);
    if (!type->description)
        return FAIL_NO_MEMORY(error);
    if (strlen(type->description) > TYPE_MAX_DESCRIPTION_BYTES)
        return FAIL(error, TCT_INVALID, "its description is longer than the limit of %dKiB; it has too many fields",
                    TYPE_MAX_DESCRIPTION_BYTES >> 10);
    return TCT_OK;
}

/* These two return "" and 0 for a member that is missing or out of range. */
static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static size_t size_at(const json_t *object, const char *key)
{
    const json_int_t size = json_integer_value(json_object_get(object, key));
    return size > 0 && size <= TYPE_MAX_BYTES ? (size_t)size : 0;
}

/* Each of these returns whether its part is valid. */
static bool load_field(const struct tct_type *type, const json_t *json, struct type_field *field)
{
    text_copy(field->name, sizeof field->name, text_at(json, "name"));
    field->element = element_named(text_at(json, "type"));
    field->length = 1;
    if (json_object_get(json, "bound")) {
        field->shape = SHAPE_SEQUENCE;
        field->length = size_at(json, "bound");
        field->is_unbounded = json_is_true(json_object_get(json, "unbounded"));
    } else if (json_object_get(json, "length")) {
        field->shape = SHAPE_ARRAY;
        field->length = size_at(json, "length");
    }
    if (objection_to_snake_case(text_at(json, "name")) || field->length == 0)
        return false;
    if (field->element == ELEMENT_STRING) {
        field->string_bound = size_at(json, "string_bound");
        field->is_string_unbounded = json_is_true(json_object_get(json, "string_unbounded"));
        return field->string_bound > 0;
    }
    if (field->element != ELEMENT_MESSAGE)
        return true;
    const size_t index = size_at(json, "struct");
    if (strcmp(text_at(json, "type"), "struct") != 0 || index >= type->message_count)
        return false;
    field->message = type->messages[index];
    return *field->message->name != '\0';
}

static bool load_members(const struct tct_type *type, const json_t *json, struct type_message *message)
{
    for (size_t i = 0; i < message->field_count; i++)
        if (!load_field(type, json_array_get(json_object_get(json, "fields"), i), &message->fields[i]) ||
            message_find(message, message->fields[i].name) != &message->fields[i])
            return false;
    for (size_t i = 0; i < message->constant_count; i++) {
        const json_t *constant = json_array_get(json_object_get(json, "constants"), i);
        if (constant_read(text_at(constant, "name"), text_at(constant, "type"), text_at(constant, "value"),
                          &message->constants[i], NULL) != TCT_OK)
            return false;
    }
    return *message->name || (message->field_count == 1 && strcmp(message->fields[0].name, "data") == 0);
}

static bool has_same_layout(const json_t *json, const struct type_message *message)
{
    for (size_t i = 0; i < message->field_count; i++) {
        const json_t *given = json_array_get(json_object_get(json, "fields"), i);
        const struct type_field *field = &message->fields[i];
        if (size_at(given, "offset") != field->offset || size_at(given, "size") != field->size ||
            size_at(given, "items_offset") != field->items_offset - field->offset)
            return false;
    }
    return size_at(json, "size") == message->size;
}

static enum tct_status load_message(struct tct_type *type, const json_t *json, struct tct_error *error)
{
    const size_t index = type->message_count;
    const char *name = text_at(json, "name");
    const size_t field_count = json_array_size(json_object_get(json, "fields"));
    const size_t constant_count = json_array_size(json_object_get(json, "constants"));
    if ((*name && objection_to_snake_case(name) && objection_to_ros_name(name)) || field_count > TCT_MAX_FIELDS ||
        constant_count > TYPE_MAX_CONSTANTS)
        return FAIL(error, TCT_INVALID, "struct %zu has a wrong name or too many members", index);
    struct type_message *message = message_create(name, field_count, constant_count);
    if (!message)
        return FAIL_NO_MEMORY(error);
    if (!load_members(type, json, message)) {
        free(message);
        return FAIL(error, TCT_INVALID, "struct %zu has a field or a constant that is not valid", index);
    }
    const struct type_message *added;
    const enum tct_status status = type_add(type, message, &added, error);
    if (status == TCT_OK && (added->index != index || !has_same_layout(json, added)))
        return FAIL(error, TCT_INVALID, "struct %zu is there twice, or its offsets and sizes are not C's", index);
    return status;
}

static enum tct_status load(const char *description, struct tct_type *type, struct tct_error *error)
{
    if (strnlen(description, TYPE_MAX_DESCRIPTION_BYTES + 1) > TYPE_MAX_DESCRIPTION_BYTES)
        return FAIL(error, TCT_INVALID, "it is longer than the limit of %dKiB", TYPE_MAX_DESCRIPTION_BYTES >> 10);
    json_error_t syntax;
    json_t *json = json_loads(description, JSON_REJECT_DUPLICATES, &syntax);
    if (!json)
        return FAIL(error, TCT_INVALID, "%s", syntax.text);
    const json_t *messages = json_object_get(json, "structs");
    enum tct_status status = json_array_size(messages) > 0 ? TCT_OK : FAIL(error, TCT_INVALID, "it has no structs");
    for (size_t i = 0; i < json_array_size(messages) && status == TCT_OK; i++)
        status = load_message(type, json_array_get(messages, i), error);
    if (status == TCT_OK && size_at(json, "size") != type_root(type)->size)
        status = FAIL(error, TCT_INVALID, "its size is not that of its last struct");
    json_decref(json);
    return status != TCT_OK ? status : type_describe(type, error);
}

enum tct_status tct_type_load(const char *description, struct tct_type **type, struct tct_error *error)
{
    if (!description || !type)
        return FAIL(error, TCT_INVALID, "%s needs a description and a pointer for the type", __func__);
    *type = NULL;
    enum tct_status status = context_may_block(__func__, error);
    if (status != TCT_OK)
        return status;
    struct tct_error cause;
    struct tct_type *loaded = type_create();
    status = loaded ? load(description, loaded, &cause) : FAIL_NO_MEMORY(&cause);
    if (status != TCT_OK) {
        type_release(loaded);
        return FAIL(error, status, "cannot load the type's description: %s", cause.message);
    }
    *type = loaded;
    return TCT_OK;
}
