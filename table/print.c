/* The values in effect, printed by the schema: as JSON with plain integers, or as YAML that is itself a table. */
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "table/document.h"
#include "table/file.h"

#include <alloca.h>
#include <yaml.h>

static json_t *section_json(const struct section *section, const void *object, bool spelled);

static json_t *value_json(const struct key *key, const void *object, bool spelled);

/* An item of a list that is written as a mapping, without its name. */
static json_t *entry_json(const struct section *section, const void *item, bool spelled)
{
    if (section->is_pair)
        return value_json(&section->keys[1], item, spelled);
    json_t *members = section_json(section, item, spelled);
    json_object_del(members, section->keys[0].name);
    return members;
}

static json_t *by_name_json(const struct key *key, struct list list, bool spelled)
{
    if (key->one_for_all && list.count == 1 && strcmp(config_name(list.items), ANY_NAME) == 0)
        return entry_json(key->section, list.items, spelled);
    json_t *members = list.count > 0 ? json_object() : json_null();
    for (size_t i = 0; i < list.count; i++) {
        const char *item = list.items + i * key->section->size;
        members = json_with(members, config_name(item), entry_json(key->section, item, spelled));
    }
    return members;
}

/* For YAML every scalar stays as it was written. For JSON those that are numbers or flags become that. */
static json_t *node_json(yaml_document_t *document, const yaml_node_t *node, bool spelled)
{
    json_t *value = NULL;
    if (node->type == YAML_SCALAR_NODE) {
        if (!spelled && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE)
            value = json_loads(node_text(node), JSON_DECODE_ANY, NULL);
        return value ? value : json_string(node_text(node));
    }
    if (node->type == YAML_SEQUENCE_NODE) {
        value = json_array();
        for (const yaml_node_item_t *item = node->data.sequence.items.start; item < node->data.sequence.items.top;
             item++)
            value = json_with_item(value, node_json(document, yaml_document_get_node(document, *item), spelled));
        return value;
    }
    value = json_object();
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++)
        value = json_with(value, node_text(yaml_document_get_node(document, pair->key)),
                          node_json(document, yaml_document_get_node(document, pair->value), spelled));
    return value;
}

/* The text has passed its section's check, so it is a value of a type, and its aliases do not expand without end. */
static json_t *yaml_json(const char *text, bool spelled)
{
    yaml_document_t document;
    if (!text)
        return json_null();
    if (document_parse("value", text, &document, NULL) != TCT_OK)
        return NULL;
    const yaml_node_t *root = yaml_document_get_root_node(&document);
    json_t *value = root ? node_json(&document, root, spelled) : json_null();
    yaml_document_delete(&document);
    return value;
}

static json_t *list_json(const struct key *key, const void *object, bool spelled)
{
    const struct list list = key_get_list(key, object);
    if (key->by_name)
        return by_name_json(key, list, spelled);
    json_t *array = json_array();
    for (size_t i = 0; i < list.count; i++)
        array = json_with_item(array, section_json(key->section, list.items + i * key->section->size, spelled));
    return array;
}

static json_t *names_json(struct list list)
{
    json_t *array = list.count > 0 ? json_array() : json_null();
    for (size_t i = 0; i < list.count; i++)
        array = json_with_item(array, json_string(list_name(list, i)));
    return array;
}

static bool has_values(const struct section *section, const void *object)
{
    const struct key *key = section->keys;
    for (; key < section->keys + section->key_count && key->type == KEY_TEXT; key++)
        if (*(const char *const *)key_field(key, object))
            return true;
    /* The first key of another type has a default wherever the section is in effect. */
    return key < section->keys + section->key_count &&
           (key->type == KEY_SECTION || key_get(key, object, &(int64_t){0}));
}

/* Null for a key that has no value in effect. */
static json_t *value_json(const struct key *key, const void *object, bool spelled)
{
    if (key->type == KEY_VERSION)
        return json_integer(TABLE_VERSION);
    if (key->type == KEY_YAML)
        return yaml_json(*(const char *const *)key_field(key, object), spelled);
    if (key->type == KEY_NAME || key->type == KEY_CPUS || key->type == KEY_TEXT || key->type == KEY_PATH)
        return json_pack("s?", *(const char *const *)key_field(key, object));
    if (key->type == KEY_SECTION && !has_values(key->section, key_field(key, object))) {
        const struct key switch_key = key_switch(key);
        return key->has_auto ? value_json(&switch_key, object, spelled) : json_null();
    }
    if (key->type == KEY_SECTION)
        return section_json(key->section, key_field(key, object), spelled);
    if (key->type == KEY_LIST)
        return list_json(key, object, spelled);
    if (key->type == KEY_NAMES || key->type == KEY_PATHS)
        return names_json(key_get_list(key, object));

    int64_t value;
    if (!key_get(key, object, &value))
        return json_null();
    if (key->type == KEY_FLAG)
        return json_boolean(value);
    if (key_word(key, value))
        return json_string(key_word(key, value));
    return spelled ? json_string(quantity_format(key->quantity, value).text) : json_integer(value);
}

static json_t *section_json(const struct section *section, const void *object, bool spelled)
{
    static const char *const suffixes[] = {[QUANTITY_COUNT] = "",
                                           [QUANTITY_DURATION] = "_ns",
                                           [QUANTITY_RATE] = "_uhz",
                                           [QUANTITY_SIZE] = "_bytes",
                                           [QUANTITY_RATIO] = "_ppb"};
    object = section_with_defaults(section, object, alloca(section->size));
    json_t *members = json_object();
    for (const struct key *key = section->keys; key < section->keys + section->key_count; key++) {
        char name[TCT_NAME_SIZE];
        text_format(name, sizeof name, "%s%s", key->name, spelled ? "" : suffixes[key->quantity]);
        json_t *value = value_json(key, object, spelled);
        if (!spelled || !json_is_null(value))
            members = json_with(members, name, value);
    }
    return members;
}

static int add_scalar(yaml_document_t *document, const char *text)
{
    bool reads_as_null = !*text || word_matches(text, "null") || word_matches(text, "~");
    return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1,
                                    reads_as_null ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
}

/* Returns the new node, or 0. A mapping with nothing nested in it goes on one line. */
static int add_node(yaml_document_t *document, json_t *value)
{
    const char *name;
    size_t index;
    json_t *member;
    if (json_is_array(value)) {
        const bool is_flat = json_is_string(json_array_get(value, 0));
        int list =
            yaml_document_add_sequence(document, NULL, is_flat ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
        json_array_foreach(value, index, member) {
            int item = list ? add_node(document, member) : 0;
            list = item && yaml_document_append_sequence_item(document, list, item) ? list : 0;
        }
        return list;
    }
    if (json_is_object(value)) {
        bool flat = true;
        json_object_foreach(value, name, member)
            flat &= !json_is_array(member) && !json_is_object(member);
        int map = yaml_document_add_mapping(document, NULL, flat ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE);
        json_object_foreach(value, name, member) {
            int key = map ? add_scalar(document, name) : 0;
            int item = key ? add_node(document, member) : 0;
            map = item && yaml_document_append_mapping_pair(document, map, key, item) ? map : 0;
        }
        return map;
    }
    char literal[32] = "";
    if (!json_is_string(value))
        json_dumpb(value, literal, sizeof literal - 1, JSON_ENCODE_ANY);
    return add_scalar(document, json_is_string(value) ? json_string_value(value) : literal);
}

/* Frees `values`. */
static enum tct_status write_yaml(json_t *values, FILE *out)
{
    yaml_document_t document;
    yaml_emitter_t emitter;
    enum tct_status status = TCT_NO_MEMORY;
    if (values && yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1)) {
        if (add_node(&document, values) && yaml_emitter_initialize(&emitter)) {
            yaml_emitter_set_output_file(&emitter, out);
            yaml_emitter_set_unicode(&emitter, 1);
            yaml_emitter_set_width(&emitter, -1);
            status = yaml_emitter_dump(&emitter, &document) && fflush(out) == 0 ? TCT_OK : TCT_IO_ERROR;
            yaml_emitter_delete(&emitter);
        }
        yaml_document_delete(&document);
    }
    json_decref(values);
    return status;
}

enum tct_status table_print(const struct section *root, const struct tct_table *table, enum tct_format format,
                            FILE *out, struct tct_error *error)
{
    json_t *values = section_json(root, table, format == TCT_FORMAT_YAML);
    const enum tct_status status = format == TCT_FORMAT_YAML ? write_yaml(values, out) : json_write(values, out);
    if (status != TCT_OK)
        error_set(error, status, status == TCT_IO_ERROR ? errno : ENOMEM, "cannot print the table");
    return status;
}
