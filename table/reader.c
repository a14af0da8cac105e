/* From a YAML tree to structs, by the schema. It notes where each field came from, so that the validator's complaints
 * get a line and a column too. */
#include "table/reader.h"

#include "base/error.h"
#include "base/text.h"
#include "hal/cpus.h"

enum {
    MAX_MERGE_DEPTH = 32,
    MAX_VISITS = 1 << 20, /* twice what the largest table takes; aliases could otherwise multiply without end */
};

/* One struct being filled from a mapping and from those merged into it. */
struct target {
    const struct section *section;
    void *object;
    bool filled[SECTION_MAX_KEYS];
    bool is_named; /* by the key that the mapping is under */
};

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

    for (const struct word *word = key->words; word && word->text; word++) {
        if (word_matches(text, word->text)) {
            key_set(key, object, word->value);
            return TCT_OK;
        }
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
    const yaml_node_item_t *items = node->data.sequence.items.start;
    size_t count = (size_t)(node->data.sequence.items.top - items);
    if (count > (size_t)key->max)
        return REFUSE(reader, node_at(reader, items[key->max]), "more %s than the limit of %d", key->name,
                      (int)key->max);

    char *objects = reader_allocate(reader, count * key->section->size);
    if (!objects)
        return FAIL_NO_MEMORY(reader->error);
    key_set_list(key, object, (struct list){objects, count});
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < count && status == TCT_OK; i++)
        status = reader_read_object(reader, key->section, node_at(reader, items[i]), objects + i * key->section->size);
    return status;
}

static enum tct_status read_value(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object);
static enum tct_status read_mapping(struct reader *reader, struct target *target, const yaml_node_t *node, int depth);

/* An item of a list that is written as a mapping. */
static enum tct_status read_entry(struct reader *reader, const struct section *section, const yaml_node_t *name,
                                  const yaml_node_t *value, void *item)
{
    if (name->type != YAML_SCALAR_NODE || strcmp(node_text(name), "<<") == 0)
        return REFUSE(reader, name, "a %s's name must be a word", section->noun);
    if (++reader->visits > MAX_VISITS)
        return REFUSE(reader, name, "aliases here expand too far");
    enum tct_status status = reader_store_text(reader, item, node_text(name));
    if (status == TCT_OK)
        status = reader_note_origin(reader, item, name);
    if (status != TCT_OK)
        return status;
    if (!section->is_pair)
        return read_mapping(reader, &(struct target){section, item, .is_named = true}, value, 0);
    struct key key = section->keys[1];
    key.name = config_name(item); /* which is what the file has before the value */
    return read_value(reader, &key, value, item);
}

static enum tct_status read_by_name(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object)
{
    const struct section *section = key->section;
    const bool is_for_all = key->one_for_all && node->type == YAML_SCALAR_NODE;
    if (node->type != YAML_MAPPING_NODE && !is_for_all)
        return REFUSE(reader, node, "%s must be a mapping; write each %s as \"its_name: ...\", without \"- \"",
                      key->name, section->noun);
    const yaml_node_pair_t *pairs = is_for_all ? NULL : node->data.mapping.pairs.start;
    const size_t count = is_for_all ? 1 : (size_t)(node->data.mapping.pairs.top - pairs);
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
        return status != TCT_OK ? status : read_value(reader, &inner, node, items);
    }
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < count && status == TCT_OK; i++)
        status = read_entry(reader, section, node_at(reader, pairs[i].key), node_at(reader, pairs[i].value),
                            items + i * section->size);
    return status;
}

static enum tct_status read_yaml(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object)
{
    char *text;
    struct tct_error cause;
    if (node_to_text(&reader->document, node, &text, &cause) != TCT_OK)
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
    const size_t count = is_list ? (size_t)(node->data.sequence.items.top - node->data.sequence.items.start) : 1;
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
        status = (key->type == KEY_PATHS ? reader_store_path : reader_store_text)(reader, &names[i], node_text(item));
    }
    return status;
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

/* An optional section is switched on by being there, or either way by a word. */
static enum tct_status read_switch(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object)
{
    const struct key flag = key_switch(key);
    if (node_is_null(node))
        return REFUSE(reader, node, "%s has no value; write on, off, or its keys", key->name);
    key_set(&flag, object, true);
    return node->type == YAML_SCALAR_NODE ? read_scalar(reader, &flag, node, object) : TCT_OK;
}

static enum tct_status read_any_list(struct reader *reader, const struct key *key, const yaml_node_t *node,
                                     void *object)
{
    if (node_is_null(node))
        return TCT_OK;
    if (key->type != KEY_LIST)
        return read_names(reader, key, node, object);
    return (key->by_name ? read_by_name : read_list)(reader, key, node, object);
}

static enum tct_status read_value(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object)
{
    if (key->type == KEY_VERSION)
        return TCT_OK; /* see check_version */
    enum tct_status status = reader_note_origin(reader, key_field(key, object), node);
    if (status != TCT_OK)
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
        return node_is_null(node) ? TCT_OK
                                  : reader_read_object(reader, key->section, node, (char *)object + key->offset);
    if (key->type == KEY_CPUS && node->type == YAML_SEQUENCE_NODE)
        return read_cpu_list(reader, key, node, object);
    if (node->type != YAML_SCALAR_NODE)
        return REFUSE(reader, node, "%s takes a single value", key->name);
    if (node_is_null(node))
        return REFUSE(reader, node, "%s has no value", key->name);
    return read_scalar(reader, key, node, object);
}

static enum tct_status refuse_key(struct reader *reader, const struct section *section, const yaml_node_t *name)
{
    const char *text = node_text(name);
    if (name->type != YAML_SCALAR_NODE)
        return REFUSE(reader, name, "a key must be a word");
    /* Between braces, "budget: 0,5ms" is "budget: 0" and a key "5ms". */
    if (*text >= '0' && *text <= '9')
        return REFUSE(
            reader, name,
            "unknown key \"%s\"; a comma ends a value here, so write a decimal comma as a point, and a list as [0, 1]",
            text);
    if (*node_hint(name))
        return REFUSE(reader, name, "unknown key \"%s\"%s", text, node_hint(name));
    char explanation[sizeof reader->error->message];
    section_explain_unknown(reader->root, section, text, explanation, sizeof explanation);
    return REFUSE(reader, name, "%s", explanation);
}

/* Finds each key's pair in one mapping. The merge key's goes after the section's own. */
static enum tct_status index_keys(struct reader *reader, const struct section *section, const yaml_node_t *mapping,
                                  const yaml_node_pair_t *pairs[SECTION_MAX_KEYS + 1])
{
    for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start; pair < mapping->data.mapping.pairs.top;
         pair++) {
        const yaml_node_t *name = node_at(reader, pair->key);
        const struct key *key = section_find(section, node_text(name));
        if (!key && strcmp(node_text(name), "<<") != 0)
            return refuse_key(reader, section, name);
        const yaml_node_pair_t **seen = &pairs[key ? key - section->keys : SECTION_MAX_KEYS];
        if (*seen)
            return REFUSE(reader, name, "\"%s\" was given on line %zu already", node_text(name),
                          node_at(reader, (*seen)->key)->start_mark.line + 1);
        *seen = pair;
        reader->visits++;
    }
    return TCT_OK;
}

static enum tct_status read_merged(struct reader *reader, struct target *target, const yaml_node_t *node, int depth)
{
    if (node->type != YAML_SEQUENCE_NODE)
        return read_mapping(reader, target, node, depth);
    enum tct_status status = TCT_OK;
    for (const yaml_node_item_t *item = node->data.sequence.items.start;
         item < node->data.sequence.items.top && status == TCT_OK; item++)
        status = read_mapping(reader, target, node_at(reader, *item), depth);
    return status;
}

/* A mapping's own keys come first, so they win over merged ones, as earlier merges win over later. */
static enum tct_status read_mapping(struct reader *reader, struct target *target, const yaml_node_t *node, int depth)
{
    const struct section *section = target->section;
    if (node->type != YAML_MAPPING_NODE)
        return REFUSE(reader, node, "a %s is made of \"key: value\" pairs, such as \"%s: ...\"", section->noun,
                      section->keys[target->is_named].name);
    if (depth > MAX_MERGE_DEPTH || ++reader->visits > MAX_VISITS)
        return REFUSE(reader, node, "aliases and merges here expand too far, or refer to themselves");

    const yaml_node_pair_t *pairs[SECTION_MAX_KEYS + 1] = {0};
    enum tct_status status = index_keys(reader, section, node, pairs);
    if (status == TCT_OK && target->is_named && pairs[0])
        return REFUSE(reader, node_at(reader, pairs[0]->key), "a %s is named by the key that it is under",
                      section->noun);
    /* In the file's order, so that the first mistake is the one reported. */
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair && pair < node->data.mapping.pairs.top && status == TCT_OK; pair++) {
        for (size_t k = 0; k < section->key_count; k++) {
            if (pairs[k] == pair && !target->filled[k]) {
                target->filled[k] = true;
                status = read_value(reader, &section->keys[k], node_at(reader, pair->value), target->object);
            }
        }
    }
    if (status == TCT_OK && pairs[SECTION_MAX_KEYS])
        status = read_merged(reader, target, node_at(reader, pairs[SECTION_MAX_KEYS]->value), depth + 1);
    return status;
}

enum tct_status reader_read_object(struct reader *reader, const struct section *section, const yaml_node_t *node,
                                   void *object)
{
    enum tct_status status = reader_note_origin(reader, object, node);
    return status != TCT_OK ? status : read_mapping(reader, &(struct target){section, .object = object}, node, 0);
}
