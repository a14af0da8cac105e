/* From YAML to a value. The type says what each scalar is, so quotes never change a value's meaning. */
#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "data/types/scalar.h"
#include "data/types/spelling.h"
#include "data/types/value.h"
#include "table/document.h"
#include "table/schema.h"

#include <stdlib.h>

enum {
    MAX_WORK = 2 << 20, /* in nodes and bytes: twice what the longest text has, which only aliases can pass */
};

struct parser {
    yaml_document_t *document;
    struct tct_error *error;
    size_t work;
    char path[TCT_NAME_SIZE + TYPE_PATH_SIZE];
};

__attribute__((format(printf, 2, 3))) static enum tct_status refuse(struct parser *parser, const char *format, ...)
{
    char cause[sizeof parser->error->message];
    va_list values;
    va_start(values, format);
    text_vformat(cause, sizeof cause, format, values);
    va_end(values);
    return FAIL(parser->error, TCT_INVALID, "%.200s%s%s", parser->path, *parser->path ? ": " : "", cause);
}

static enum tct_status parse_message(struct parser *parser, const struct type_message *message, const yaml_node_t *node,
                                     char *value);

static enum tct_status parse_item(struct parser *parser, const struct type_field *field, const yaml_node_t *node,
                                  char *item)
{
    const char *text = node_text(node);
    const size_t length = strlen(text);
    parser->work += 1 + length;
    if (parser->work > MAX_WORK)
        return refuse(parser, "aliases here expand too far");
    if (field->message)
        return parse_message(parser, field->message, node, item);
    if (node->type != YAML_SCALAR_NODE)
        return refuse(parser, "takes a single %s", element_facts[field->element].name);
    if (node_is_null(node))
        return refuse(parser, "has no value");

    struct tct_error cause;
    if (field->element != ELEMENT_STRING)
        return scalar_parse(field->element, text, item, &cause) == TCT_OK
                   ? TCT_OK
                   : refuse(parser, "%s%s", cause.message, node_hint(node));
    if (length > field->string_bound)
        return refuse(parser, "the text has %zu bytes; the limit is %zu", length, field->string_bound);
    memset(item, 0, field->item_size);
    memcpy(item, text, length + 1);
    return TCT_OK;
}

static enum tct_status parse_field(struct parser *parser, const struct type_field *field, const yaml_node_t *node,
                                   char *value)
{
    if (field->shape == SHAPE_SINGLE)
        return parse_item(parser, field, node, value + field->offset);
    if (node->type != YAML_SEQUENCE_NODE)
        return refuse(parser, "is %s, so it takes a list, as in [1, 2]%s", field_spell_type(field).text,
                      node_hint(node));
    const yaml_node_item_t *items = node->data.sequence.items.start;
    const uint32_t count = (uint32_t)(node->data.sequence.items.top - items);
    if (count > field->length || (field->shape == SHAPE_ARRAY && count < field->length))
        return refuse(parser, "too %s items; it takes %s %zu, not %u", count > field->length ? "many" : "few",
                      field->shape == SHAPE_ARRAY ? "exactly" : "at most", field->length, count);
    if (field->shape == SHAPE_SEQUENCE) {
        memset(value + field->offset, 0, field->size);
        memcpy(value + field->offset, &count, sizeof count);
    }

    const size_t path_length = strlen(parser->path);
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < count && status == TCT_OK; i++) {
        parser->path[path_length] = '\0';
        text_append(parser->path, sizeof parser->path, "[%zu]", i);
        status = parse_item(parser, field, yaml_document_get_node(parser->document, items[i]),
                            value + field_item_offset(field, i));
    }
    return status;
}

static enum tct_status refuse_name(struct parser *parser, const struct type_message *message, const char *name,
                                   const char *hint)
{
    struct nearest nearest = {.typed = name};
    char names[256] = "";
    for (size_t i = 0; i < message->field_count; i++) {
        nearest_consider(&nearest, message->fields[i].name);
        text_join(names, sizeof names, ", ", "%s", message->fields[i].name);
    }
    if (*hint)
        return refuse(parser, "there is no field \"%.64s\"%s", name, hint);
    if (nearest.found)
        return refuse(parser, "there is no field \"%.64s\"; did you mean \"%s\"?", name, nearest.found);
    return refuse(parser, "there is no field \"%.64s\"; it has %s", name, *names ? names : "none");
}

static enum tct_status parse_member(struct parser *parser, const struct type_message *message,
                                    const struct type_field *field, const yaml_node_t *node, char *value)
{
    const size_t path_length = strlen(parser->path);
    if (*message->name || path_length == 0)
        text_join(parser->path, sizeof parser->path, ".", "%s", field->name);
    const enum tct_status status = parse_field(parser, field, node, value);
    parser->path[path_length] = '\0';
    return status;
}

static enum tct_status parse_message(struct parser *parser, const struct type_message *message, const yaml_node_t *node,
                                     char *value)
{
    if (node->type != YAML_MAPPING_NODE && !*message->name)
        return parse_member(parser, message, message->fields, node, value);
    if (node->type != YAML_MAPPING_NODE)
        return refuse(parser, "a value of %s is a mapping of its fields, as in {%s%s}%s", message->name,
                      message->field_count > 0 ? message->fields[0].name : "", message->field_count > 0 ? ": ..." : "",
                      node_hint(node));

    bool is_given[TCT_MAX_FIELDS] = {0};
    enum tct_status status = TCT_OK;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top && status == TCT_OK; pair++) {
        const yaml_node_t *key = yaml_document_get_node(parser->document, pair->key);
        const char *name = node_text(key);
        const struct type_field *field = message_find(message, name);
        if (!field)
            return refuse_name(parser, message, name, node_hint(key));
        if (is_given[field - message->fields])
            return refuse(parser, "\"%s\" is given twice", name);
        is_given[field - message->fields] = true;
        parser->work++;
        status = parse_member(parser, message, field, yaml_document_get_node(parser->document, pair->value), value);
    }
    return status;
}

/* `path` is the names of fields, with dots between them. */
static enum tct_status parse_at(struct parser *parser, const struct type_message *message, const char *path,
                                const yaml_node_t *node, char *value)
{
    char name[TYPE_PATH_SIZE];
    const char *end = strchrnul(path, '.');
    text_format(name, sizeof name, "%.*s", (int)(end - path), path);
    const struct type_field *field = message_find(message, name);
    if (!field)
        return refuse_name(parser, message, name, "");
    if (!*end)
        return parse_member(parser, message, field, node, value);
    text_join(parser->path, sizeof parser->path, ".", "%s", name);
    if (!field->message || field->shape != SHAPE_SINGLE)
        return refuse(parser, "is %s, so it is given whole", field_spell_type(field).text);
    return parse_at(parser, field->message, end + 1, node, value + field->offset);
}

enum tct_status value_update(const struct tct_type *type, const char *name, const char *path, yaml_document_t *document,
                             const yaml_node_t *node, void *value, struct tct_error *error)
{
    struct parser parser = {document, .error = error};
    text_format(parser.path, TCT_NAME_SIZE, "%s", name ? name : "");
    if (!node)
        return TCT_OK;
    return path ? parse_at(&parser, type_root(type), path, node, value)
                : parse_message(&parser, type_root(type), node, value);
}

enum tct_status value_from_node(const struct tct_type *type, const char *name, yaml_document_t *document,
                                const yaml_node_t *node, void *value, struct tct_error *error)
{
    const struct type_message *root = type_root(type);
    char *draft = calloc(1, root->size);
    if (!draft)
        return FAIL_NO_MEMORY(error);
    const enum tct_status status = value_update(type, name, NULL, document, node, draft, error);
    if (status == TCT_OK)
        memcpy(value, draft, root->size);
    free(draft);
    return status;
}

enum tct_status value_from_text(const struct tct_type *type, const char *name, const char *yaml, void *value,
                                struct tct_error *error)
{
    yaml_document_t document;
    enum tct_status status = document_parse(name ? name : "the value", yaml, &document, error);
    if (status != TCT_OK)
        return status;
    status = value_from_node(type, name, &document, yaml_document_get_root_node(&document), value, error);
    yaml_document_delete(&document);
    return status;
}

enum tct_status tct_value_parse(const struct tct_type *type, const char *yaml, void *value, struct tct_error *error)
{
    if (!type || !yaml || !value)
        return FAIL(error, TCT_INVALID, "%s needs a type, a text and room for the value", __func__);
    const enum tct_status status = context_may_block(__func__, error);
    return status != TCT_OK ? status : value_from_text(type, NULL, yaml, value, error);
}
