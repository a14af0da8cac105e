/* From YAML values to the fields of structs, by the schema. A variant is read into the structs that its base has
 * filled, so what it does not mention stays. */
#include "table/reader.h"

#include "base/error.h"
#include "base/text.h"
#include "hal/cpus.h"
#include "table/variant.h"

#include <limits.h>

enum {
    MAX_MERGE_DEPTH = 32,
    MAX_VISITS = 1 << 20, /* twice what the largest table takes; aliases could otherwise multiply without end */
};

enum tct_status reader_visit(struct reader *reader, const yaml_node_t *node, size_t work, int depth)
{
    reader->visits += work;
    if (depth > MAX_MERGE_DEPTH || reader->visits > MAX_VISITS)
        return REFUSE(reader, node, "aliases and merges here expand too far, or refer to themselves");
    return TCT_OK;
}

/* Checked as each is read, so that the limit leaves the user's own keys alone. A printed table has its relative paths
 * in full, and they may be of any length that a path can have. */
enum tct_status reader_check_length(struct reader *reader, const yaml_node_t *node)
{
    const size_t length = node->type == YAML_SCALAR_NODE ? node->data.scalar.length : 0;
    if (length <= MAX_SCALAR_BYTES ||
        (length < PATH_MAX && (*node_text(node) == '/' || reader->layer->kind == LAYER_PRINTED)))
        return TCT_OK;
    return REFUSE(reader, node, "longer than the limit of %d bytes for a key or value", MAX_SCALAR_BYTES);
}

static enum tct_status refuse_word(struct reader *reader, const struct key *key, const yaml_node_t *node)
{
    char choices[128] = "";
    for (const struct word *word = key->words; word && word->text; word++)
        if (key_word(key, word->value) == word->text)
            text_join(choices, sizeof choices, ", ", "%s", word->text);
    return REFUSE(reader, node, "%s: \"%s\" is not one of %s", key->name, node_text(node), choices);
}

static const char *advice_on(const struct key *key, const char *text)
{
    int64_t value;
    if (key->words)
        return key_word(key, TCT_SPIN_OFF) ? "; it also takes auto or off" : "; it also takes off";
    if (word_matches(text, "auto") || word_matches(text, "default") || word_matches(text, "off") ||
        word_matches(text, "none"))
        return "; leave the key out for its default";
    if (key->quantity == QUANTITY_DURATION && quantity_parse(QUANTITY_RATE, text, &value, NULL) == TCT_OK && value != 0)
        return "; a frequency goes under \"rate\"";
    if (key->quantity == QUANTITY_RATE && quantity_parse(QUANTITY_DURATION, text, &value, NULL) == TCT_OK && value != 0)
        return "; a duration goes under \"period\"";
    return "";
}

static enum tct_status read_scalar(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object)
{
    const char *text = node_text(node);
    if (key->type == KEY_NAME || key->type == KEY_CPUS || key->type == KEY_TEXT)
        return reader_store_text(reader, (void *)((char *)object + key->offset), text);
    if (key->type == KEY_PATH)
        return reader_store_path(reader, (void *)((char *)object + key->offset), text);

    const struct word *word = word_find(key->words, text);
    if (word) {
        key_set(key, object, word->value);
        return TCT_OK;
    }
    if (key->type == KEY_CHOICE || key->type == KEY_FLAG)
        return refuse_word(reader, key, node);

    int64_t value;
    struct tct_error cause;
    if (quantity_parse(key->quantity, text, &value, &cause) != TCT_OK || key_check_range(key, value, &cause) != TCT_OK)
        return REFUSE(reader, node, "%s: %s%s", key->name, cause.message, advice_on(key, text));
    key_set(key, object, value != 0 ? value : key->zero);
    return TCT_OK;
}

static enum tct_status read_list(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object)
{
    if (node->type != YAML_SEQUENCE_NODE)
        return REFUSE(reader, node, "%s must be a list; start each %s with \"- \"", key->name, key->section->noun);
    if (reader_is_in_variant(reader))
        return variant_merge_list(reader, key, node, object);
    const yaml_node_item_t *items = node->data.sequence.items.start;
    const size_t count = node_length(node);
    if (count > (size_t)key->max)
        return REFUSE(reader, node_at(reader, items[key->max]), "more %s than the limit of %d", key->name,
                      (int)key->max);

    char *objects = reader_allocate(reader, count * key->section->size);
    if (!objects)
        return FAIL_NO_MEMORY(reader->error);
    key_set_list(key, object, (struct list){objects, count});
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < count && status == TCT_OK; i++)
        status = reader_read_mapping(reader, key->section, MAPPING_OF_ITEM, node_at(reader, items[i]),
                                     objects + i * key->section->size);
    return status;
}

enum tct_status reader_read_entry(struct reader *reader, const struct section *section, const yaml_node_t *name,
                                  const yaml_node_t *value, void *item)
{
    if (name->type != YAML_SCALAR_NODE || strcmp(node_text(name), "<<") == 0)
        return REFUSE(reader, name, "a %s's name must be a word", section->noun);
    if (++reader->visits > MAX_VISITS)
        return REFUSE(reader, name, "aliases here expand too far");
    enum tct_status status = reader_check_length(reader, name);
    if (status == TCT_OK)
        status = reader_store_text(reader, item, node_text(name));
    if (status == TCT_OK)
        status = reader_note_origin(reader, item, name);
    if (status != TCT_OK)
        return status;
    if (!section->is_pair)
        return reader_read_mapping(reader, section, MAPPING_OF_ENTRY, value, item);
    struct key key = section->keys[1];
    key.name = config_name(item); /* which is what the file has before the value */
    return reader_read_value(reader, &key, value, item);
}

static enum tct_status read_by_name(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object)
{
    const struct section *section = key->section;
    const bool is_for_all = key->one_for_all && node->type == YAML_SCALAR_NODE;
    if (node->type != YAML_MAPPING_NODE && !is_for_all)
        return REFUSE(reader, node, "%s must be a mapping; write each %s as \"its_name: ...\", without \"- \"",
                      key->name, section->noun);
    if (!is_for_all && reader_is_in_variant(reader))
        return variant_merge_list(reader, key, node, object);
    const yaml_node_pair_t *pairs = is_for_all ? NULL : node->data.mapping.pairs.start;
    const size_t count = is_for_all ? 1 : node_length(node);
    if (!is_for_all && count > (size_t)key->max)
        return REFUSE(reader, node_at(reader, pairs[key->max].key), "more %ss than the limit of %d", section->noun,
                      (int)key->max);
    char *items = reader_allocate(reader, count * section->size);
    if (!items)
        return FAIL_NO_MEMORY(reader->error);
    key_set_list(key, object, (struct list){items, count});

    if (is_for_all) {
        struct key inner = section->keys[1];
        inner.name = key->name;
        memcpy(items, &(const char *){ANY_NAME}, sizeof(const char *));
        const enum tct_status status = reader_note_origin(reader, items, node);
        return status != TCT_OK ? status : reader_read_value(reader, &inner, node, items);
    }
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < count && status == TCT_OK; i++)
        status = reader_read_entry(reader, section, node_at(reader, pairs[i].key), node_at(reader, pairs[i].value),
                                   items + i * section->size);
    return status;
}

static enum tct_status merge_yaml(struct tree tree, const char *base_text, char **text, struct tct_error *error)
{
    yaml_document_t base;
    enum tct_status status = document_parse("the base's", base_text ? base_text : "", &base, error);
    if (status != TCT_OK)
        return status;
    status = node_to_text(tree, (struct tree){&base, yaml_document_get_root_node(&base)}, text, error);
    yaml_document_delete(&base);
    return status;
}

static enum tct_status read_yaml(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object)
{
    char *text;
    struct tct_error cause;
    const struct tree tree = {(yaml_document_t *)&reader->layer->document, node};
    if (merge_yaml(tree, *(const char *const *)key_field(key, object), &text, &cause) != TCT_OK)
        return REFUSE(reader, node, "%s: %s", key->name, cause.message);
    reader->visits += strlen(text);
    enum tct_status status = reader_store_text(reader, (void *)((char *)object + key->offset), text);
    if (reader->visits > MAX_VISITS)
        status = REFUSE(reader, node, "%s: the table's values expand past 1MiB", key->name);
    free(text);
    return status;
}

/* One name may stand for a list of it. */
static enum tct_status read_names(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object)
{
    const bool is_list = node->type == YAML_SEQUENCE_NODE;
    const size_t count = is_list ? node_length(node) : 1;
    if (count > (size_t)key->max)
        return REFUSE(reader, node, "more %s than the limit of %d", key->name, (int)key->max);
    const char **names = reader_allocate(reader, count * sizeof *names);
    if (!names)
        return FAIL_NO_MEMORY(reader->error);
    key_set_list(key, object, (struct list){(const char *)names, count});

    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < count && status == TCT_OK; i++) {
        const yaml_node_t *item = is_list ? node_at(reader, node->data.sequence.items.start[i]) : node;
        if (item->type != YAML_SCALAR_NODE || node_is_null(item) || (!is_list && strchr(node_text(item), ',')))
            return REFUSE(reader, item, "%s takes a list of %s, as in [a, b]", key->name,
                          key->type == KEY_PATHS ? "paths" : "names");
        status = reader_check_length(reader, item);
        if (status == TCT_OK)
            status =
                (key->type == KEY_PATHS ? reader_store_path : reader_store_text)(reader, &names[i], node_text(item));
    }
    return status;
}

/* A variant's directories are searched before its base's, which the base's own keys still need. */
static enum tct_status read_paths(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object)
{
    const struct list base = key_get_list(key, object);
    const enum tct_status status = read_names(reader, key, node, object);
    if (status != TCT_OK || base.count == 0)
        return status;
    const struct list own = key_get_list(key, object);
    const char **paths = reader_allocate(reader, (own.count + base.count) * sizeof *paths);
    if (!paths)
        return FAIL_NO_MEMORY(reader->error);
    size_t count = 0;
    for (size_t i = 0; i < own.count + base.count; i++) {
        const char *path = i < own.count ? list_name(own, i) : list_name(base, i - own.count);
        if (!find_named(paths, count, sizeof *paths, path))
            paths[count++] = path;
    }
    key_set_list(key, object, (struct list){(const char *)paths, count}); /* the validator has the limit */
    return TCT_OK;
}

/* `cpus: [0, 2-3]` as "0,2-3". An item that is not plain text leaves a gap, which the validator refuses. */
static enum tct_status read_cpu_list(struct reader *reader, const struct key *key, const yaml_node_t *node,
                                     void *object)
{
    char list[4096] = "";
    const yaml_node_item_t *first = node->data.sequence.items.start;
    if (node->data.sequence.items.top - first > HAL_MAX_CPUS / 2)
        return REFUSE(reader, node, "%s has too many items; write ranges such as 0-63", key->name);
    for (const yaml_node_item_t *item = first; item < node->data.sequence.items.top; item++)
        text_append(list, sizeof list, "%s%.16s", item > first ? "," : "",
                    *node_text(node_at(reader, *item)) ? node_text(node_at(reader, *item)) : "?");
    return reader_store_text(reader, (void *)((char *)object + key->offset), list);
}

/* Whether a variant's mapping has keys, and removes each of them. */
static bool only_removes(const struct reader *reader, const yaml_node_t *node)
{
    bool does = node->type == YAML_MAPPING_NODE && node_length(node) > 0;
    for (size_t i = 0; does && i < node_length(node); i++)
        does = node_removes(node_at(reader, node->data.mapping.pairs.start[i].value));
    return does;
}

/* An optional section is switched on by being there, or either way by a word. Off, it loses its base's keys. */
static enum tct_status read_switch(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object)
{
    const struct key flag = key_switch(key);
    if (node_is_null(node))
        return REFUSE(reader, node, "%s has no value; write on, off, or its keys", key->name);
    if (!only_removes(reader, node))
        key_set(&flag, object, true);
    if (node->type != YAML_SCALAR_NODE)
        return TCT_OK;
    const struct word *word = word_find(key->words, node_text(node));
    if (word && word->value != true)
        key_clear(key, object);
    return read_scalar(reader, &flag, node, object);
}

static enum tct_status read_any_list(struct reader *reader, const struct key *key, const yaml_node_t *node,
                                     void *object)
{
    if (node_is_null(node))
        return TCT_OK;
    if (key->type == KEY_NAMES)
        return read_names(reader, key, node, object);
    if (node->type != YAML_SCALAR_NODE && node_length(node) == 0 && key_get_list(key, object).count > 0)
        return REFUSE(
            reader, node,
            "%s is merged with the base's, so an empty one would change nothing; write null to remove them all",
            key->name);
    if (key->type == KEY_PATHS)
        return read_paths(reader, key, node, object);
    return (key->by_name ? read_by_name : read_list)(reader, key, node, object);
}

enum tct_status reader_read_value(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object)
{
    if (key->type == KEY_VERSION)
        return TCT_OK; /* see check_version */
    enum tct_status status = reader_note_origin(reader, key_field(key, object), node);
    if (status != TCT_OK || (key->type != KEY_YAML && (status = reader_check_length(reader, node)) != TCT_OK))
        return status;
    if (key->type == KEY_LIST || key->type == KEY_NAMES || key->type == KEY_PATHS)
        return read_any_list(reader, key, node, object);
    if (key->type == KEY_YAML && !node_is_null(node))
        return read_yaml(reader, key, node, object);
    if (key->one_for_all && node->type == YAML_SCALAR_NODE && !node_is_null(node)) {
        for (size_t k = 0; k < key->section->key_count && status == TCT_OK; k++)
            status = read_scalar(reader, &key->section->keys[k], node, (char *)object + key->offset);
        return status;
    }
    if (key->is_optional &&
        ((status = read_switch(reader, key, node, object)) != TCT_OK || node->type == YAML_SCALAR_NODE))
        return status;
    if (key->type == KEY_SECTION)
        return node_is_null(node)
                   ? TCT_OK
                   : reader_read_mapping(reader, key->section, MAPPING_OF_SECTION, node, (char *)object + key->offset);
    if (key->type == KEY_CPUS && node->type == YAML_SEQUENCE_NODE)
        return read_cpu_list(reader, key, node, object);
    if (node->type != YAML_SCALAR_NODE)
        return REFUSE(reader, node, "%s takes a single value", key->name);
    if (node_is_null(node))
        return REFUSE(reader, node, "%s has no value", key->name);
    return read_scalar(reader, key, node, object);
}
