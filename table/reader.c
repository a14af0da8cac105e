/* From a YAML tree to struct tct_table, by the schema. It notes where each field came from, so that the validator's
 * complaints get a line and a column too. */
#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "base/util.h"
#include "hal/cpus.h"
#include "table/document.h"
#include "table/file.h"
#include "table/validate.h"

#include <stdalign.h>

enum {
    MAX_MERGE_DEPTH = 32,
    MAX_VISITS = 1 << 20, /* twice what the largest table takes; aliases could otherwise multiply without end */
};

struct allocation {
    struct allocation *next;
    alignas(max_align_t) char bytes[];
};

struct owned_table {
    struct tct_table table;
    struct allocation *allocations;
};

struct origin {
    const void *field;
    const yaml_node_t *node;
};

struct reader {
    const struct section *root;
    const char *path;
    yaml_document_t document;
    struct owned_table *owned;
    struct origin *origins;
    size_t origin_count, origin_room;
    size_t visits;
    struct tct_error *error;
};

/* One struct being filled from a mapping and from those merged into it. */
struct target {
    const struct section *section;
    void *object;
    bool filled[SECTION_MAX_KEYS];
    bool is_named; /* by the key that the mapping is under */
};

#define REFUSE(reader, node, ...) FAIL_AT((reader)->error, (reader)->path, (node)->start_mark, __VA_ARGS__)

static void *allocate(struct owned_table *owned, size_t size)
{
    struct allocation *allocation = calloc(1, sizeof *allocation + size);
    if (!allocation)
        return NULL;
    allocation->next = owned->allocations;
    owned->allocations = allocation;
    return allocation->bytes;
}

static enum tct_status note_origin(struct reader *reader, const void *field, const yaml_node_t *node)
{
    if (reader->origin_count == reader->origin_room) {
        size_t room = 2 * reader->origin_room + 64;
        struct origin *origins = reallocarray(reader->origins, room, sizeof *origins);
        if (!origins)
            return FAIL_NO_MEMORY(reader->error);
        reader->origins = origins;
        reader->origin_room = room;
    }
    reader->origins[reader->origin_count++] = (struct origin){field, node};
    return TCT_OK;
}

/* The latest note wins: a struct shares its address with its first field, and the field is the more exact. */
static yaml_mark_t origin_of(const struct reader *reader, const struct complaint *complaint)
{
    for (size_t i = reader->origin_count; i-- > 0;)
        if (reader->origins[i].field == complaint->field || reader->origins[i].field == complaint->rival)
            return reader->origins[i].node->start_mark;
    return (yaml_mark_t){0};
}

static const yaml_node_t *node_at(struct reader *reader, int index)
{
    return yaml_document_get_node(&reader->document, index);
}

static enum tct_status store_text(struct reader *reader, const char **field, const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = allocate(reader->owned, size);
    if (!copy)
        return FAIL_NO_MEMORY(reader->error);
    *field = memcpy(copy, text, size);
    return TCT_OK;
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
        return store_text(reader, (void *)((char *)object + key->offset), text);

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

static enum tct_status read_object(struct reader *reader, const struct section *section, const yaml_node_t *node,
                                   void *object);

static enum tct_status read_list(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object)
{
    if (node->type != YAML_SEQUENCE_NODE)
        return REFUSE(reader, node, "%s must be a list; start each %s with \"- \"", key->name, key->section->noun);
    const yaml_node_item_t *items = node->data.sequence.items.start;
    size_t count = (size_t)(node->data.sequence.items.top - items);
    if (count > (size_t)key->max)
        return REFUSE(reader, node_at(reader, items[key->max]), "more %s than the limit of %d", key->name,
                      (int)key->max);

    char *objects = allocate(reader->owned, count * key->section->size);
    if (!objects)
        return FAIL_NO_MEMORY(reader->error);
    key_set_list(key, object, (struct list){objects, count});
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < count && status == TCT_OK; i++)
        status = read_object(reader, key->section, node_at(reader, items[i]), objects + i * key->section->size);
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
    enum tct_status status = store_text(reader, item, node_text(name));
    if (status == TCT_OK)
        status = note_origin(reader, item, name);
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
    char *items = allocate(reader->owned, count * section->size);
    if (!items)
        return FAIL_NO_MEMORY(reader->error);
    key_set_list(key, object, (struct list){items, count});

    if (is_for_all) {
        struct key inner = section->keys[1];
        inner.name = key->name;
        memcpy(items, &(const char *){ANY_NAME}, sizeof(const char *));
        const enum tct_status status = note_origin(reader, items, node);
        return status != TCT_OK ? status : read_value(reader, &inner, node, items);
    }
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < count && status == TCT_OK; i++)
        status = read_entry(reader, section, node_at(reader, pairs[i].key), node_at(reader, pairs[i].value),
                            items + i * section->size);
    return status;
}

/* A relative path starts from the table's directory. It is made absolute, since the program may change its own. */
static enum tct_status store_path(struct reader *reader, const char **field, const char *path)
{
    char *table_path = *path && *path != '/' ? realpath(reader->path, NULL) : NULL;
    char *joined = NULL;
    if (table_path && asprintf(&joined, "%.*s%s", (int)(basename(table_path) - table_path), table_path, path) < 0) {
        free(table_path);
        return FAIL_NO_MEMORY(reader->error);
    }
    const enum tct_status status = store_text(reader, field, joined ? joined : path);
    free(joined);
    free(table_path);
    return status;
}

static enum tct_status read_yaml(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object)
{
    char *text;
    struct tct_error cause;
    if (node_to_text(&reader->document, node, &text, &cause) != TCT_OK)
        return REFUSE(reader, node, "%s: %s", key->name, cause.message);
    reader->visits += strlen(text);
    enum tct_status status = store_text(reader, (void *)((char *)object + key->offset), text);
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
    const char **names = allocate(reader->owned, count * sizeof *names);
    if (!names)
        return FAIL_NO_MEMORY(reader->error);
    key_set_list(key, object, (struct list){(const char *)names, count});

    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < count && status == TCT_OK; i++) {
        const yaml_node_t *item = is_list ? node_at(reader, node->data.sequence.items.start[i]) : node;
        if (item->type != YAML_SCALAR_NODE || node_is_null(item) || (!is_list && strchr(node_text(item), ',')))
            return REFUSE(reader, item, "%s takes a list of %s, as in [a, b]", key->name,
                          key->type == KEY_PATHS ? "paths" : "names");
        status = (key->type == KEY_PATHS ? store_path : store_text)(reader, &names[i], node_text(item));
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
    return store_text(reader, (void *)((char *)object + key->offset), list);
}

/* An optional section is switched on by being there, or either way by a word. */
static enum tct_status read_switch(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object)
{
    const struct key flag = {key->name, KEY_FLAG, key->count_offset, .words = key->words};
    if (node_is_null(node))
        return REFUSE(reader, node, "%s has no value; write on, off, or its keys", key->name);
    key_set(&flag, object, true);
    return node->type == YAML_SCALAR_NODE ? read_scalar(reader, &flag, node, object) : TCT_OK;
}

static enum tct_status read_value(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object)
{
    if (key->type == KEY_VERSION)
        return TCT_OK; /* see check_version */
    enum tct_status status = note_origin(reader, key_field(key, object), node);
    if (status != TCT_OK)
        return status;
    if (key->type == KEY_LIST)
        return node_is_null(node) ? TCT_OK : (key->by_name ? read_by_name : read_list)(reader, key, node, object);
    if (key->type == KEY_NAMES || key->type == KEY_PATHS)
        return node_is_null(node) ? TCT_OK : read_names(reader, key, node, object);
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
        return node_is_null(node) ? TCT_OK : read_object(reader, key->section, node, (char *)object + key->offset);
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
    if (strstr(text, "\u00a0"))
        return REFUSE(reader, name, "unknown key \"%s\"; it has a no-break space, which YAML does not take for a space",
                      text);
    if (strchr(text, ':'))
        return REFUSE(reader, name, "unknown key \"%s\"; YAML needs a space after the colon", text);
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

static enum tct_status read_object(struct reader *reader, const struct section *section, const yaml_node_t *node,
                                   void *object)
{
    enum tct_status status = note_origin(reader, object, node);
    return status != TCT_OK ? status : read_mapping(reader, &(struct target){section, .object = object}, node, 0);
}

/* Before all else, since a later format's keys would otherwise be reported as mistakes. */
static enum tct_status check_version(struct reader *reader, const yaml_node_t *root)
{
    if (root->type != YAML_MAPPING_NODE)
        return REFUSE(reader, root, "this is not a cycle table, which starts \"tactus: %d\"", TABLE_VERSION);
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start; pair < root->data.mapping.pairs.top; pair++) {
        if (!word_matches(node_text(node_at(reader, pair->key)), "tactus"))
            continue;
        const yaml_node_t *value = node_at(reader, pair->value);
        int64_t version;
        if (quantity_parse(QUANTITY_COUNT, node_text(value), &version, NULL) == TCT_OK && version == TABLE_VERSION)
            return TCT_OK;
        return REFUSE(reader, value, "the table's format is \"%s\", and Tactus %s reads format %d", node_text(value),
                      TCT_VERSION, TABLE_VERSION);
    }
    return REFUSE(reader, root, "\"tactus: %d\" is missing; a cycle table starts with it", TABLE_VERSION);
}

static enum tct_status name_after_file(struct reader *reader)
{
    const char *file = basename(reader->path);
    file += strspn(file, " ");
    const char *dot = strrchr(file, '.');
    char stem[TCT_NAME_SIZE];
    text_format(stem, sizeof stem, "%.*s", (int)(dot ? (size_t)(dot - file) : strlen(file)), file);
    for (char *end = strchr(stem, '\0'); end > stem && end[-1] == ' ';)
        *--end = '\0';
    return *stem ? store_text(reader, &reader->owned->table.name, stem) : TCT_OK;
}

static enum tct_status read_document(struct reader *reader)
{
    struct tct_table *table = &reader->owned->table;
    const yaml_node_t *root = yaml_document_get_root_node(&reader->document);
    enum tct_status status = check_version(reader, root);
    if (status == TCT_OK)
        status = read_object(reader, reader->root, root, table);
    if (status == TCT_OK && !table->name)
        status = name_after_file(reader);

    struct complaint complaint = {0};
    if (status == TCT_OK && reader->root->check(table, &complaint) != TCT_OK)
        return FAIL_AT(reader->error, reader->path, origin_of(reader, &complaint), "%s", complaint.error.message);
    return status;
}

enum tct_status table_read(const struct section *root, const char *path, struct tct_table **table,
                           struct tct_error *error)
{
    struct reader reader = {root, path, .error = error};
    enum tct_status status = document_load(path, &reader.document, error);
    if (status != TCT_OK)
        return status;

    reader.owned = calloc(1, sizeof *reader.owned);
    status = reader.owned ? read_document(&reader) : FAIL_NO_MEMORY(error);
    yaml_document_delete(&reader.document);
    free(reader.origins);
    if (status == TCT_OK)
        *table = &reader.owned->table;
    else if (reader.owned)
        tct_table_free(&reader.owned->table);
    return status;
}

enum tct_status tct_table_free(struct tct_table *table)
{
    enum tct_status status = context_may_block(__func__, NULL);
    if (!table || status != TCT_OK)
        return status;
    struct owned_table *owned = CONTAINER_OF(table, struct owned_table, table);
    for (struct allocation *allocation = owned->allocations, *next; allocation; allocation = next) {
        next = allocation->next;
        free(allocation);
    }
    free(owned);
    return TCT_OK;
}
