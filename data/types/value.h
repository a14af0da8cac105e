/* Values of a type, for the library's own use. No function here needs a value to be aligned. */
#ifndef DATA_TYPES_VALUE_H
#define DATA_TYPES_VALUE_H

#include "data/types/type.h"

#include <string.h>
#include <yaml.h>

/* As tct_value_parse, from a node or from text. For a bare type both take the value alone too, as `60` for
 * `{data: 60}`. A message starts with the field's path, and `name`, if it is not NULL, comes first in that and takes
 * the place of a bare type's `data`: "kd[2]: ...". */
enum tct_status value_from_node(const struct tct_type *type, const char *name, yaml_document_t *document,
                                const yaml_node_t *node, void *value, struct tct_error *error);
enum tct_status value_from_text(const struct tct_type *type, const char *name, const char *yaml, void *value,
                                struct tct_error *error);

/* As value_from_node, but fields that are left out keep what they have. A list of variable length is replaced whole.
 * With a `path`, such as "stamp.sec", the node is that field's alone. After a failure the value is partly changed. */
enum tct_status value_update(const struct tct_type *type, const char *name, const char *path, yaml_document_t *document,
                             const yaml_node_t *node, void *value, struct tct_error *error);

/* As tct_value_print, but a bare type's value comes alone. The caller checks the stream. */
void value_print_unwrapped(const struct tct_type *type, const void *value, enum tct_format format, FILE *out);

/* The same as a text to free. Returns NULL if memory runs out. */
char *value_to_text(const struct tct_type *type, const void *value, enum tct_format format);

/* Calls `visit` for each number that is in use, but not for bools, until it returns other than TCT_OK, and returns
 * that. Paths begin with `name` as above. */
typedef enum tct_status number_visit_fn(void *context, const char *path, enum element element, size_t offset);
enum tct_status value_walk_numbers(const struct tct_type *type, const char *name, const void *value,
                                   number_visit_fn *visit, void *context);

/* How many items a field says that it holds, which in a value that is not valid may be more than it has room for. */
static inline size_t field_claimed_count(const struct type_field *field, const char *message)
{
    uint32_t count = (uint32_t)field->length;
    if (field->shape == SHAPE_SEQUENCE)
        memcpy(&count, message + field->offset, sizeof count);
    return count;
}

/* The same, but never more than that. */
static inline size_t field_count(const struct type_field *field, const char *message)
{
    const size_t count = field_claimed_count(field, message);
    return count < field->length ? count : field->length;
}

static inline size_t field_item_offset(const struct type_field *field, size_t index)
{
    return field->items_offset + index * field->item_size;
}

#endif
