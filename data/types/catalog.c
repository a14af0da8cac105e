/* The table's `types`, and finding a type by its name. */
#include "data/types/catalog.h"

#include "base/text.h"
#include "data/types/msg.h"
#include "data/types/spelling.h"
#include "table/keys.h"

#include <stdlib.h>

static const struct key field_keys[] = {
    {"name", KEY_NAME, .offset = offsetof(struct tct_field_config, name)},
    {"type", KEY_TEXT, .offset = offsetof(struct tct_field_config, type)},
};
static const struct section field_section = {"field", "under a field", SECTION_OF(struct tct_field_config, field_keys),
                                             .is_pair = true};

static const struct key type_keys[] = {
    {"name", KEY_NAME, .offset = offsetof(struct tct_type_config, name)},
    {"fields", KEY_LIST, offsetof(struct tct_type_config, fields), .max = TCT_MAX_FIELDS, .section = &field_section,
     offsetof(struct tct_type_config, field_count), .by_name = true},
};
const struct section type_section = {"type", "under a type", SECTION_OF(struct tct_type_config, type_keys),
                                     .is_pair = true};

static const struct key bound_keys[] = {
    {"field", KEY_TEXT, .offset = offsetof(struct tct_bound_config, field)},
    {"most", KEY_NUMBER, offsetof(struct tct_bound_config, most), COUNT(1, TYPE_MAX_BYTES)},
};
const struct section bound_section = {"bound", "under bounds", SECTION_OF(struct tct_bound_config, bound_keys),
                                      .is_pair = true};

void definition_free(struct definition *definition)
{
    if (!definition)
        return;
    free(definition->path);
    free(definition->fields);
    free(definition->constants);
    free(definition);
}

enum tct_status declaration_read(const char *name, const char *type, struct declaration *declaration,
                                 struct tct_error *error)
{
    struct type_field *field = &declaration->field;
    if (field_read_type(type, field, declaration->inner_name, error) != TCT_OK)
        return TCT_INVALID;
    text_copy(field->name, sizeof field->name, name);
    if (field->is_string_unbounded)
        return FAIL(error, TCT_INVALID, "a string needs a bound in bytes, as in string<=31");
    if (field->is_unbounded)
        return FAIL(error, TCT_INVALID, "\"%s\" needs a length or a bound, as in %s[12] or %s[<=12]", type,
                    declaration->inner_name, declaration->inner_name);
    return TCT_OK;
}

static enum tct_status declare_field(const struct tct_type_config *type, size_t index, struct declaration *declaration,
                                     struct complaint *complaint)
{
    const struct tct_field_config *field = &type->fields[index];
    if (!field->name || !field->type)
        return COMPLAIN(complaint, field, "a field needs a name and a type");
    const char *objection = objection_to_snake_case(field->name);
    if (objection)
        return COMPLAIN(complaint, field, "the field's name \"%.64s\" %s", field->name, objection);
    if (FIND_NAMED(type->fields, index, field->name))
        return COMPLAIN(complaint, field, "two fields are named \"%s\"", field->name);
    struct tct_error cause;
    if (declaration_read(field->name, field->type, declaration, &cause) != TCT_OK)
        return COMPLAIN(complaint, &field->type, "%s: %s", field->name, cause.message);
    declaration->origin = &field->type;
    return TCT_OK;
}

static enum tct_status check_type_name(const struct tct_table *table, size_t index, struct complaint *complaint)
{
    const struct tct_type_config *type = &table->types[index];
    if (!type->name)
        return COMPLAIN(complaint, type, "a type needs a name");
    const char *objection = objection_to_snake_case(type->name);
    if (element_named(type->name) != ELEMENT_MESSAGE || strcmp(type->name, "wstring") == 0)
        objection = "is that of a field type";
    if (objection)
        return COMPLAIN(complaint, type, "the type's name \"%.64s\" %s", type->name, objection);
    if (FIND_NAMED(table->types, index, type->name))
        return COMPLAIN(complaint, type, "two types are named \"%s\"", type->name);
    return TCT_OK;
}

static enum tct_status lacks_memory(struct complaint *complaint)
{
    return FAIL_NO_MEMORY(&complaint->error);
}

static enum tct_status define(struct catalog *catalog, const struct tct_type_config *type, struct complaint *complaint)
{
    if (validate_fields(&type_section, type, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    if (type->field_count == 0)
        return COMPLAIN(complaint, type, "needs at least one field, such as \"position: float64[12]\"");
    struct definition *definition = calloc(1, sizeof *definition);
    if (!definition)
        return lacks_memory(complaint);
    definition->next = catalog->definitions;
    catalog->definitions = definition;
    text_copy(definition->name, sizeof definition->name, type->name);
    definition->fields = calloc(type->field_count, sizeof *definition->fields);
    enum tct_status status = definition->fields ? TCT_OK : lacks_memory(complaint);
    for (size_t i = 0; i < type->field_count && status == TCT_OK; i++)
        status = declare_field(type, i, &definition->fields[i], complaint);
    definition->field_count = type->field_count;
    return status;
}

enum tct_status catalog_open(struct catalog *catalog, const struct tct_table *table, struct complaint *complaint)
{
    *catalog = (struct catalog){0};
    for (size_t i = 0; i < table->msg_path_count; i++)
        if (!(catalog->directories[catalog->directory_count++] = strdup(table->msg_path[i])))
            return lacks_memory(complaint);
    for (size_t i = 0; i < table->type_count; i++) {
        if (check_type_name(table, i, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
        if (define(catalog, &table->types[i], complaint) != TCT_OK)
            return complaint_within(&type_section, table->types[i].name, complaint);
    }
    return TCT_OK;
}

void catalog_close(struct catalog *catalog)
{
    for (struct definition *definition = catalog->definitions, *next; definition; definition = next) {
        next = definition->next;
        definition_free(definition);
    }
    for (size_t i = 0; i < catalog->directory_count; i++)
        free(catalog->directories[i]);
    *catalog = (struct catalog){0};
}

enum tct_status catalog_refuse_unknown(const struct catalog *catalog, const char *name, struct tct_error *error)
{
    static const char *const other_languages[][2] = {{"double", "float64"}, {"float", "float32"},  {"int", "int32"},
                                                     {"long", "int64"},     {"short", "int16"},    {"str", "string"},
                                                     {"boolean", "bool"},   {"unsigned", "uint32"}};
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(other_languages); i++)
        if (strcmp(name, other_languages[i][0]) == 0)
            nearest.found = other_languages[i][1];
    for (const struct definition *definition = catalog->definitions; definition; definition = definition->next)
        nearest_consider(&nearest, definition->name);
    for (size_t i = COUNT_OF(element_facts); i-- > 0;)
        nearest_consider(&nearest, element_facts[i].name);
    if (!nearest.found)
        nearest.found = msg_with_own_name(name);
    if (nearest.found)
        return FAIL(error, TCT_INVALID, "unknown type \"%s\"; did you mean \"%s\"?", name, nearest.found);
    return FAIL(error, TCT_INVALID,
                "unknown type \"%s\"; a type is an entry of types, a ROS 2 message such as sensor_msgs/msg/Imu, bool, "
                "int8 to uint64, float32, float64 or string<=N",
                name);
}

static enum tct_status add_message(struct catalog *catalog, const char *name, const char *typed,
                                   struct definition **found, struct tct_error *error)
{
    const char *objection = objection_to_ros_name(name);
    if (objection && msg_with_own_name(name))
        return FAIL(error, TCT_INVALID, "unknown type \"%s\"; did you mean \"%s\"?", typed, msg_with_own_name(name));
    if (objection)
        return FAIL(error, TCT_INVALID, "\"%s\" %s", typed, objection);
    const enum tct_status status = msg_find(catalog, name, found, error);
    if (status == TCT_OK) {
        (*found)->next = catalog->definitions;
        catalog->definitions = *found;
    }
    return status;
}

struct definition *catalog_find(struct catalog *catalog, const char *name, struct tct_error *error)
{
    char whole[2 * TYPE_NAME_SIZE];
    const char *slash = strchr(name, '/');
    if (slash && !strchr(slash + 1, '/'))
        text_format(whole, sizeof whole, "%.*s/msg%s", (int)(slash - name), name, slash);
    else
        text_copy(whole, sizeof whole, name);
    struct definition *found = catalog->definitions;
    while (found && strcmp(found->name, whole) != 0)
        found = found->next;
    if (!found && slash)
        add_message(catalog, whole, name, &found, error);
    else if (!found)
        catalog_refuse_unknown(catalog, name, error);
    return found;
}
