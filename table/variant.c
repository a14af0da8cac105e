/* Merging a variant's list into its base's, by name. The order of the items is worked out first. Then the base's items
 * are copied to their new places, and the variant's are read over them. */
#include "table/variant.h"

#include "base/text.h"
#include "table/keys.h"
#include "table/setting.h"

const char *const edit_keys[] = {[EDIT_REMOVE] = "remove", [EDIT_BEFORE] = "before", [EDIT_AFTER] = "after", NULL};

/* An item as the variant has it. */
struct edit {
    const yaml_node_t *name, *value;
    const yaml_node_t *keys[EDIT_KEY_COUNT]; /* the value of each, or NULL */
    bool has_own_keys;                       /* beside its name and those */
    bool has_list;
    bool removes;
    bool is_in_base;
};

/* An item of the result. */
struct slot {
    const char *name; /* NULL for an item of the base that lacks one, which the validator refuses */
    const char *old;  /* the base's struct, or NULL */
    const struct edit *edit;
};

struct merge {
    struct reader *reader;
    const struct key *key;
    struct edit *edits;
    struct slot *slots;
    size_t edit_count, slot_count;
};

/* Returns where the edit keeps the value of that key, or NULL if the key is one of the item's own. */
static const yaml_node_t **place_in_edit(const struct merge *merge, struct edit *edit, const char *name)
{
    for (size_t i = 0; i < EDIT_KEY_COUNT; i++)
        if (word_matches(name, edit_keys[i]))
            return &edit->keys[i];
    return word_matches(name, merge->key->section->keys[0].name) ? &edit->name : NULL;
}

/* Finds an item's name and its edit keys, through merge keys too. What is malformed is left for the reader to refuse.
 */
static enum tct_status scan_item(struct merge *merge, struct edit *edit, const yaml_node_t *node, int depth)
{
    struct reader *reader = merge->reader;
    enum tct_status status = reader_visit(reader, node, 1 + node_length(node), depth);
    if (node->type == YAML_SEQUENCE_NODE && depth > 0)
        for (size_t i = 0; i < node_length(node) && status == TCT_OK; i++)
            status = scan_item(merge, edit, node_at(reader, node->data.sequence.items.start[i]), depth + 1);
    if (status != TCT_OK || node->type != YAML_MAPPING_NODE)
        return status;

    const yaml_node_t *merged = NULL;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++) {
        const char *name = node_text(node_at(reader, pair->key));
        const yaml_node_t **place = place_in_edit(merge, edit, name);
        edit->has_list |= node_at(reader, pair->value)->type == YAML_SEQUENCE_NODE;
        if (strcmp(name, "<<") == 0)
            merged = node_at(reader, pair->value);
        else if (place && !*place)
            *place = node_at(reader, pair->value);
        else if (depth == 0 && !is_users_key(name))
            edit->has_own_keys = true;
    }
    return merged ? scan_item(merge, edit, merged, depth + 1) : TCT_OK;
}

static bool is_word(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE && !node_is_null(node);
}

static enum tct_status read_edit_keys(struct merge *merge, struct edit *edit)
{
    struct reader *reader = merge->reader;
    const yaml_node_t *const *keys = edit->keys;
    for (size_t i = 0; i < EDIT_KEY_COUNT; i++)
        if (keys[i] && !is_word(keys[i]))
            return REFUSE(reader, keys[i], "%s takes a single value", edit_keys[i]);
    if (keys[EDIT_BEFORE] && keys[EDIT_AFTER])
        return REFUSE(reader, keys[EDIT_AFTER], "give only one of before and after");
    if (!keys[EDIT_REMOVE])
        return TCT_OK;
    const struct word *word = word_find(flag_words, node_text(keys[EDIT_REMOVE]));
    if (!word)
        return REFUSE(reader, keys[EDIT_REMOVE], "remove: \"%s\" is not one of true, false",
                      node_text(keys[EDIT_REMOVE]));
    edit->removes = word->value;
    if (edit->removes && (edit->has_own_keys || keys[EDIT_BEFORE] || keys[EDIT_AFTER]))
        return REFUSE(reader, keys[EDIT_REMOVE],
                      "a %s that is removed takes only its name; to remove one of its keys, set that to null",
                      merge->key->section->noun);
    return TCT_OK;
}

static enum tct_status find_edit(struct merge *merge, struct edit *edit, const yaml_node_t *list, size_t index)
{
    struct reader *reader = merge->reader;
    if (merge->key->by_name) {
        edit->name = node_at(reader, list->data.mapping.pairs.start[index].key);
        edit->value = node_at(reader, list->data.mapping.pairs.start[index].value);
        edit->removes = node_removes(edit->value);
        return TCT_OK;
    }
    edit->value = node_at(reader, list->data.sequence.items.start[index]);
    const enum tct_status status = scan_item(merge, edit, edit->value, 0);
    if (status == TCT_OK && (!edit->name || node_is_null(edit->name)))
        return REFUSE(reader, edit->value, "a %s needs a name, by which it is merged", merge->key->section->noun);
    return status;
}

static enum tct_status read_edit(struct merge *merge, const yaml_node_t *list, size_t index)
{
    struct reader *reader = merge->reader;
    const char *noun = merge->key->section->noun;
    struct edit *edit = &merge->edits[index];
    const enum tct_status status = find_edit(merge, edit, list, index);
    if (status != TCT_OK)
        return status;
    if (edit->name->type != YAML_SCALAR_NODE)
        return REFUSE(reader, edit->name, "a %s's name must be a word", noun);
    if (edit->name->data.scalar.length > MAX_SCALAR_BYTES)
        return REFUSE(reader, edit->name, "the name \"%.64s...\" is too long", node_text(edit->name));
    for (const struct edit *earlier = merge->edits; earlier < edit; earlier++)
        if (strcmp(node_text(earlier->name), node_text(edit->name)) == 0)
            return REFUSE(reader, edit->name, "two %ss are named \"%s\"", noun, node_text(edit->name));
    return read_edit_keys(merge, edit);
}

/* Returns `slot_count` if there is none. */
static size_t find_slot(const struct merge *merge, const yaml_node_t *name)
{
    size_t at = 0;
    while (at < merge->slot_count && !(merge->slots[at].name && strcmp(merge->slots[at].name, node_text(name)) == 0))
        at++;
    return at;
}

static enum tct_status refuse_name(const struct merge *merge, const yaml_node_t *name, const char *purpose)
{
    const struct reader *reader = merge->reader;
    struct nearest nearest = {.typed = node_text(name)};
    char names[200] = "";
    for (const struct slot *slot = merge->slots; slot < merge->slots + merge->slot_count; slot++) {
        if (slot->name && name->data.scalar.length <= MAX_SCALAR_BYTES)
            nearest_consider(&nearest, slot->name);
        if (slot->name)
            text_join(names, sizeof names, ", ", "%s", slot->name);
    }
    char advice[sizeof names + 32] = "";
    if (nearest.found)
        text_format(advice, sizeof advice, "; did you mean \"%s\"?", nearest.found);
    else if (*names)
        text_format(advice, sizeof advice, "; it has %s", names);
    return REFUSE(reader, name, "%.120s has no %s \"%.64s\"%s%s",
                  reader->layer->kind == LAYER_SETTING ? reader_path(reader) : "the base", merge->key->section->noun,
                  node_text(name), purpose, advice);
}

static bool has_place(const struct edit *edit)
{
    return edit->keys[EDIT_BEFORE] || edit->keys[EDIT_AFTER];
}

/* A new item keeps its place in the variant's list: it goes before the next one there that the base has, if any. */
static size_t place_as_listed(const struct merge *merge, const struct edit *edit)
{
    size_t at = merge->slot_count;
    for (const struct edit *next = edit + 1; next < merge->edits + merge->edit_count && at == merge->slot_count; next++)
        if (next->is_in_base && !next->removes && !has_place(next))
            at = find_slot(merge, next->name);
    return at;
}

static bool follows(const struct slot *slot, const yaml_node_t *name)
{
    const yaml_node_t *after = slot->edit ? slot->edit->keys[EDIT_AFTER] : NULL;
    return after && strcmp(node_text(after), node_text(name)) == 0;
}

/* For an item that is not among the slots at the moment. Several that go after the same one stay in their order. */
static enum tct_status find_place(const struct merge *merge, const struct edit *edit, size_t *at)
{
    const yaml_node_t *after = edit->keys[EDIT_AFTER];
    const yaml_node_t *neighbour = after ? after : edit->keys[EDIT_BEFORE];
    if (!neighbour) { /* Tools sort the keys of a mapping, so their order in a variant says nothing. */
        *at = merge->key->by_name ? merge->slot_count : place_as_listed(merge, edit);
        return TCT_OK;
    }
    if (strcmp(node_text(neighbour), node_text(edit->name)) == 0)
        return REFUSE(merge->reader, neighbour, "a %s cannot go beside itself", merge->key->section->noun);
    *at = find_slot(merge, neighbour);
    if (*at == merge->slot_count)
        return refuse_name(merge, neighbour, after ? " for this to go after" : " for this to go before");
    if (after)
        ++*at;
    while (after && *at < merge->slot_count && follows(&merge->slots[*at], after))
        ++*at;
    return TCT_OK;
}

static struct slot take_slot(struct merge *merge, size_t at)
{
    const struct slot slot = merge->slots[at];
    memmove(&merge->slots[at], &merge->slots[at + 1], (--merge->slot_count - at) * sizeof slot);
    return slot;
}

static void insert_slot(struct merge *merge, size_t at, struct slot slot)
{
    memmove(&merge->slots[at + 1], &merge->slots[at], (merge->slot_count++ - at) * sizeof slot);
    merge->slots[at] = slot;
}

/* A misspelt name of most items is found out, since a new one lacks a key that it needs. But one that holds a list is
 * whole without it, as a cycle is without tasks. Returns the name that was probably meant, or NULL. */
static const char *find_meant(const struct merge *merge, const struct edit *edit)
{
    const struct section *section = merge->key->section;
    bool holds_list = false;
    for (const struct key *key = section->keys; key < section->keys + section->key_count; key++)
        holds_list |= key->type == KEY_LIST && !key->by_name;
    if (!holds_list || edit->is_in_base || edit->has_list || has_place(edit))
        return NULL;
    struct nearest nearest = {.typed = node_text(edit->name)};
    for (const struct slot *slot = merge->slots; slot < merge->slots + merge->slot_count; slot++)
        if (slot->old && slot->name)
            nearest_consider(&nearest, slot->name);
    return nearest.found;
}

static enum tct_status arrange(struct merge *merge, const struct edit *edit)
{
    size_t at = find_slot(merge, edit->name);
    if (!edit->is_in_base && edit->removes)
        return refuse_name(merge, edit->name, " to remove");
    if (!edit->is_in_base && setting_passes_through(merge->reader->layer, edit->value))
        return refuse_name(merge, edit->name, "");
    const char *meant = find_meant(merge, edit);
    if (meant)
        return REFUSE(merge->reader, edit->name,
                      "this would add an empty %s; did you mean \"%s\"? If not, give it \"after: %s\"",
                      merge->key->section->noun, meant, meant);

    struct slot slot = edit->is_in_base ? take_slot(merge, at) : (struct slot){.name = node_text(edit->name)};
    if (edit->removes)
        return TCT_OK;
    slot.edit = edit;
    const enum tct_status status = edit->is_in_base && !has_place(edit) ? TCT_OK : find_place(merge, edit, &at);
    if (status == TCT_OK)
        insert_slot(merge, at, slot);
    return status;
}

static enum tct_status copy_old_items(const struct merge *merge, char *items)
{
    const size_t size = merge->key->section->size;
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < merge->slot_count && status == TCT_OK; i++) {
        const char *old = merge->slots[i].old;
        if (!old)
            continue;
        const struct origin move = {memcpy(items + i * size, old, size), .moved_from = old, size};
        status = origins_add(&merge->reader->origins, move, merge->reader->error);
    }
    return status;
}

/* In the variant's order, so that its first mistake is the one reported. */
static enum tct_status read_items(const struct merge *merge, char *items)
{
    const struct section *section = merge->key->section;
    enum tct_status status = TCT_OK;
    for (const struct edit *edit = merge->edits; edit < merge->edits + merge->edit_count && status == TCT_OK; edit++) {
        if (edit->removes)
            continue;
        char *item = items + find_slot(merge, edit->name) * section->size;
        status = merge->key->by_name ? reader_read_entry(merge->reader, section, edit->name, edit->value, item)
                                     : reader_read_mapping(merge->reader, section, MAPPING_OF_ITEM, edit->value, item);
    }
    return status;
}

static enum tct_status merge_list(struct merge *merge, const yaml_node_t *node, void *object)
{
    const struct key *key = merge->key;
    const struct list base = key_get_list(key, object);
    for (; merge->slot_count < base.count; merge->slot_count++) {
        const char *old = base.items + merge->slot_count * key->section->size;
        merge->slots[merge->slot_count] = (struct slot){config_name(old), .old = old};
    }
    enum tct_status status = reader_visit(merge->reader, node, base.count, 0);
    for (size_t i = 0; i < merge->edit_count && status == TCT_OK; i++)
        if ((status = read_edit(merge, node, i)) == TCT_OK)
            merge->edits[i].is_in_base = find_slot(merge, merge->edits[i].name) < base.count;
    for (size_t i = 0; i < merge->edit_count && status == TCT_OK; i++)
        status = arrange(merge, &merge->edits[i]);
    if (status != TCT_OK)
        return status;
    if (merge->slot_count > (size_t)key->max)
        return REFUSE(merge->reader, node, "with the base's there are more %ss than the limit of %d",
                      key->section->noun, (int)key->max);

    char *items = reader_allocate(merge->reader, merge->slot_count * key->section->size);
    if (!items)
        return FAIL_NO_MEMORY(merge->reader->error);
    key_set_list(key, object, (struct list){items, merge->slot_count});
    status = copy_old_items(merge, items);
    return status != TCT_OK ? status : read_items(merge, items);
}

enum tct_status variant_merge_list(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object)
{
    const size_t count = node_length(node);
    if (count > 2 * (size_t)key->max) /* enough to remove every item and add as many */
        return REFUSE(reader, node, "more %ss than the limit of %d", key->section->noun, (int)key->max);
    struct merge merge = {reader, key, calloc(count + 1, sizeof *merge.edits),
                          calloc(key_get_list(key, object).count + count + 1, sizeof *merge.slots),
                          .edit_count = count};
    const enum tct_status status =
        merge.edits && merge.slots ? merge_list(&merge, node, object) : FAIL_NO_MEMORY(reader->error);
    free(merge.edits);
    free(merge.slots);
    return status;
}
