/* The keys of one mapping: which they are, which are merged in with "<<", and which are the user's own. */
#include "table/variant.h"

#include <string.h>

/* In the index of a mapping's pairs, these come after the section's own keys. */
enum {
    MERGE_KEY = SECTION_MAX_KEYS,
    OTHER_KEYS,
    INDEX_SIZE = OTHER_KEYS + EDIT_KEY_COUNT,
};

/* One struct being filled from a mapping and from those merged into it. */
struct target {
    const struct section *section;
    enum mapping_role role;
    void *object;
    bool filled[SECTION_MAX_KEYS];
};

static enum tct_status read_mapping(struct reader *reader, struct target *target, const yaml_node_t *node, int depth);

/* Only a variant finds anything to remove, or a rival that an earlier layer gave. */
static enum tct_status read_key(struct reader *reader, struct target *target, const struct key *key,
                                const yaml_node_t *node)
{
    const struct section *section = target->section;
    target->filled[key - section->keys] = true;
    if (!reader_is_in_variant(reader))
        return reader_read_value(reader, key, node, target->object);
    if (node_removes(node)) {
        key_clear(key, target->object);
        return reader_note_origin(reader, key_field(key, target->object), node);
    }
    const struct key *rival = section_find_rival(section, key);
    if (rival && !target->filled[rival - section->keys])
        key_clear(rival, target->object);
    return reader_read_value(reader, key, node, target->object);
}

/* Returns the index of `name` in a list that ends with NULL, or -1. */
static int find_key(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++)
        if (word_matches(name, names[i]))
            return i;
    return -1;
}

/* The keys that the mapping may have beside its section's. They have been read already, by layers.c or variant.c. */
static const char *const *other_keys(const struct reader *reader, const struct target *target, const yaml_node_t *node)
{
    static const char *const top_keys[] = {EXTENDS_KEY, NULL}, *const no_keys[] = {NULL};
    if (target->role == MAPPING_OF_TABLE && reader->layer->kind == LAYER_FILE &&
        node == node_at(reader, reader->layer->root))
        return top_keys;
    return target->role == MAPPING_OF_ITEM && reader_is_in_variant(reader) ? edit_keys : no_keys;
}

static enum tct_status refuse_key(struct reader *reader, const struct section *section, const char *const *others,
                                  const yaml_node_t *name)
{
    const char *text = node_text(name);
    if (name->type != YAML_SCALAR_NODE)
        return REFUSE(reader, name, "a key must be a word");
    if (reader_check_length(reader, name) != TCT_OK)
        return TCT_BAD_TABLE;
    /* Between braces, "budget: 0,5ms" is "budget: 0" and a key "5ms". */
    if (*text >= '0' && *text <= '9')
        return REFUSE(
            reader, name,
            "unknown key \"%s\"; a comma ends a value here, so write a decimal comma as a point, and a list as [0, 1]",
            text);
    if (*node_hint(name))
        return REFUSE(reader, name, "unknown key \"%s\"%s", text, node_hint(name));
    if (word_matches(text, EXTENDS_KEY))
        return REFUSE(reader, name, "\"%s\" belongs at the top level of a file, and not behind a merge key", text);
    if (find_key(edit_keys, text) >= 0 && !reader_is_in_variant(reader))
        return REFUSE(reader, name, "\"%s\" applies only in a table that extends another", text);
    if (find_key(edit_keys, text) >= 0)
        return REFUSE(reader, name, "\"%s\" applies only to an item of a list; null removes anything else", text);
    char explanation[sizeof reader->error->message];
    const bool is_misplaced =
        section_explain_unknown(reader->root, section, others, text, explanation, sizeof explanation);
    return REFUSE(reader, name, "%s%s", explanation,
                  is_misplaced && reader->layer->kind != LAYER_SETTING ? "; check the indentation" : "");
}

/* Returns a key's place in the index of a mapping's pairs, or -1. */
static int index_of(const struct section *section, const char *const *others, const char *name)
{
    const struct key *key = section_find(section, name);
    if (key)
        return (int)(key - section->keys);
    if (strcmp(name, "<<") == 0)
        return MERGE_KEY;
    const int other = find_key(others, name);
    return other < 0 ? -1 : OTHER_KEYS + other;
}

/* Finds each key's pair in one mapping. */
static enum tct_status index_keys(struct reader *reader, const struct target *target, const yaml_node_t *mapping,
                                  const yaml_node_pair_t *pairs[INDEX_SIZE])
{
    const char *const *others = other_keys(reader, target, mapping);
    for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start; pair < mapping->data.mapping.pairs.top;
         pair++) {
        const yaml_node_t *name = node_at(reader, pair->key);
        if (is_users_key(node_text(name)))
            continue;
        const int index = index_of(target->section, others, node_text(name));
        if (index < 0)
            return refuse_key(reader, target->section, others, name);
        if (pairs[index] && reader->layer->kind == LAYER_SETTING)
            return REFUSE(reader, name, "\"%s\" is given twice", node_text(name));
        if (pairs[index])
            return REFUSE(reader, name, "\"%s\" was given on line %zu already", node_text(name),
                          node_at(reader, pairs[index]->key)->start_mark.line + 1);
        pairs[index] = pair;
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
                      section->keys[target->role == MAPPING_OF_ENTRY].name);
    const yaml_node_pair_t *pairs[INDEX_SIZE] = {0};
    enum tct_status status = reader_visit(reader, node, 1 + node_length(node), depth);
    if (status == TCT_OK)
        status = index_keys(reader, target, node, pairs);
    if (status == TCT_OK && target->role == MAPPING_OF_ENTRY && pairs[0])
        return REFUSE(reader, node_at(reader, pairs[0]->key), "a %s is named by the key that it is under",
                      section->noun);
    /* In the file's order, so that the first mistake is the one reported. */
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair && pair < node->data.mapping.pairs.top && status == TCT_OK; pair++) {
        for (size_t k = 0; k < section->key_count; k++)
            if (pairs[k] == pair && !target->filled[k])
                status = read_key(reader, target, &section->keys[k], node_at(reader, pair->value));
    }
    if (status == TCT_OK && pairs[MERGE_KEY])
        status = read_merged(reader, target, node_at(reader, pairs[MERGE_KEY]->value), depth + 1);
    return status;
}

enum tct_status reader_read_mapping(struct reader *reader, const struct section *section, enum mapping_role role,
                                    const yaml_node_t *node, void *object)
{
    /* An entry's origin is its name. The table shares its address with its own, which an earlier layer may have given.
     */
    const bool is_origin = role == MAPPING_OF_SECTION || role == MAPPING_OF_ITEM;
    const enum tct_status status = is_origin ? reader_note_origin(reader, object, node) : TCT_OK;
    return status != TCT_OK ? status : read_mapping(reader, &(struct target){section, role, .object = object}, node, 0);
}
