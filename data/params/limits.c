/* Reading limits, and checking values against them. */
#include "data/params/limits.h"

#include "base/error.h"
#include "data/types/scalar.h"
#include "data/types/value.h"
#include "table/document.h"

#include <math.h>
#include <stdlib.h>

struct limit_reader {
    yaml_document_t document;
    struct limit *limit;
    size_t count; /* of the numbers that have got a limit */
    struct tct_error *error;
};

static enum tct_status read_message(struct limit_reader *reader, const struct type_message *message,
                                    const yaml_node_t *node, size_t offset);

static enum tct_status read_item(struct limit_reader *reader, const struct type_field *field, const yaml_node_t *node,
                                 size_t offset)
{
    if (field->message)
        return read_message(reader, field->message, node, offset);
    if (node->type != YAML_SCALAR_NODE)
        return FAIL(reader->error, TCT_INVALID, "a single %s takes a single number",
                    element_facts[field->element].name);
    if (field->element == ELEMENT_BOOL || field->element == ELEMENT_STRING)
        return TCT_OK;
    char *number = reader->limit->numbers + offset;
    if (scalar_parse(field->element, node_text(node), number, reader->error) != TCT_OK)
        return TCT_INVALID;
    if (isnan(scalar_load(field->element, number)))
        return FAIL(reader->error, TCT_INVALID, "\"%.64s\" is not a number", node_text(node));
    reader->limit->is_given[offset] = true;
    reader->count++;
    return TCT_OK;
}

static enum tct_status read_field(struct limit_reader *reader, const struct type_field *field, const yaml_node_t *node,
                                  size_t offset)
{
    const bool is_list = field->shape != SHAPE_SINGLE && node->type == YAML_SEQUENCE_NODE;
    if (is_list && (size_t)(node->data.sequence.items.top - node->data.sequence.items.start) != field->length)
        return FAIL(reader->error, TCT_INVALID, "give one limit for all %zu items, or a list of as many",
                    field->length);
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < field->length && status == TCT_OK; i++) {
        const yaml_node_t *item =
            is_list ? yaml_document_get_node(&reader->document, node->data.sequence.items.start[i]) : node;
        status = read_item(reader, field, item, offset + field_item_offset(field, i));
    }
    return status;
}

static enum tct_status read_named_field(struct limit_reader *reader, const struct type_message *message,
                                        const yaml_node_pair_t *pair, size_t offset, bool *is_given)
{
    const char *name = node_text(yaml_document_get_node(&reader->document, pair->key));
    const struct type_field *field = message_find(message, name);
    if (!field)
        return FAIL(reader->error, TCT_INVALID, "%s has no field \"%.64s\"", message->name, name);
    if (is_given[field - message->fields])
        return FAIL(reader->error, TCT_INVALID, "\"%s\" is given twice", name);
    is_given[field - message->fields] = true;
    return read_field(reader, field, yaml_document_get_node(&reader->document, pair->value), offset);
}

static enum tct_status read_message(struct limit_reader *reader, const struct type_message *message,
                                    const yaml_node_t *node, size_t offset)
{
    enum tct_status status = TCT_OK;
    if (node->type == YAML_SCALAR_NODE || !*message->name) {
        for (size_t i = 0; i < message->field_count && status == TCT_OK; i++)
            status = read_field(reader, &message->fields[i], node, offset);
        return status;
    }
    if (node->type != YAML_MAPPING_NODE)
        return FAIL(reader->error, TCT_INVALID, "%s takes one number, or a mapping of its fields", message->name);
    bool is_given[TCT_MAX_FIELDS] = {0};
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top && status == TCT_OK; pair++)
        status = read_named_field(reader, message, pair, offset, is_given);
    return status;
}

enum tct_status limit_read(const struct tct_type *type, const char *yaml, struct limit *limit, struct tct_error *error)
{
    *limit = (struct limit){0};
    if (!yaml)
        return TCT_OK;
    const struct type_message *root = type_root(type);
    *limit = (struct limit){calloc(root->size, 1), calloc(root->size, sizeof(bool))};
    if (!limit->numbers || !limit->is_given)
        return FAIL_NO_MEMORY(error);
    struct limit_reader reader = {.limit = limit, .error = error};
    enum tct_status status = document_parse("the limit", yaml, &reader.document, error);
    if (status != TCT_OK)
        return status;
    const yaml_node_t *node = yaml_document_get_root_node(&reader.document);
    status = node ? read_message(&reader, root, node, 0) : TCT_OK;
    yaml_document_delete(&reader.document);
    return status == TCT_OK && reader.count == 0 ? FAIL(error, TCT_INVALID, "there is no number for it to limit")
                                                 : status;
}

void limits_free(struct limits *limits)
{
    free(limits->min.numbers);
    free(limits->min.is_given);
    free(limits->max.numbers);
    free(limits->max.is_given);
    *limits = (struct limits){0};
}

struct limit_check {
    const struct limits *limits;
    const char *value;
    struct tct_error *error;
};

/* Where there is none this is a NaN, which no number is above or below. */
static long double limit_at(const struct limit *limit, enum element element, size_t offset)
{
    return limit->is_given && limit->is_given[offset] ? scalar_load(element, limit->numbers + offset) : NAN;
}

static enum tct_status check_number(void *context, const char *path, enum element element, size_t offset)
{
    const struct limit_check *check = context;
    const struct limits *limits = check->limits;
    const long double number = scalar_load(element, check->value + offset);
    const bool is_low = number < limit_at(&limits->min, element, offset);
    if (isfinite(number) && !is_low && !(number > limit_at(&limits->max, element, offset)))
        return TCT_OK;
    const struct scalar_text spelled = scalar_format(element, check->value + offset, TCT_FORMAT_YAML);
    if (!isfinite(number))
        return FAIL(check->error, TCT_INVALID, "%.200s: %s is not finite", path, spelled.text);
    const struct limit *passed = is_low ? &limits->min : &limits->max;
    return FAIL(check->error, TCT_INVALID, "%.200s: %s is %s %s", path, spelled.text,
                is_low ? "below the min of" : "above the max of",
                scalar_format(element, passed->numbers + offset, TCT_FORMAT_YAML).text);
}

enum tct_status limits_check(const struct limits *limits, const struct tct_type *type, const char *name,
                             const void *value, struct tct_error *error)
{
    return value_walk_numbers(type, name, value, check_number, &(struct limit_check){limits, value, error});
}
