/* Prints the cycle table's JSON Schema, from the keys that the reader itself walks. It is for editors, so it has the
 * usual spelling of each key and word, and leaves units, their ranges and the rules between keys to `tactus check`. */
#include "runtime/table.h"
#include "table/keys.h"
#include "table/variant.h"

#include <jansson.h>
#include <string.h>

static json_t *section_schema(const struct section *section, bool is_variant);
static json_t *key_schema(const struct key *key, bool is_variant);

/* YAML's own reader has turned "true" and "false" into booleans. */
static json_t *words_schema(const struct word *words)
{
    json_t *values = json_array();
    for (const struct word *word = words; word && word->text; word++) {
        const bool is_true = strcmp(word->text, "true") == 0;
        json_array_append_new(values, is_true || strcmp(word->text, "false") == 0 ? json_boolean(is_true)
                                                                                  : json_string(word->text));
    }
    return json_pack("{so}", "enum", values);
}

static json_t *number_schema(const struct key *key)
{
    json_t *range = json_sprintf("From %s to %s.", quantity_format(key->quantity, key->min).text,
                                 quantity_format(key->quantity, key->max).text);
    if (key->quantity == QUANTITY_COUNT)
        return json_pack("{so ss sI sI}", "description", range, "type", "integer", "minimum", (json_int_t)key->min,
                         "maximum", (json_int_t)key->max);
    /* Without a unit, only a size or a zero. */
    return json_pack("{so s[ss] ss sI sI}", "description", range, "type", "string", "integer", "pattern", "^[0-9.]",
                     "minimum", (json_int_t)key->min, "maximum",
                     (json_int_t)(key->quantity == QUANTITY_SIZE ? key->max : 0));
}

/* In a variant, null removes what the base has. */
static json_t *or_null(json_t *schema, bool is_variant)
{
    return is_variant ? json_pack("{s[o{ss}]}", "anyOf", schema, "type", "null") : schema;
}

static json_t *item_schema(const struct section *section, bool is_variant)
{
    json_t *schema = section_schema(section, is_variant);
    json_t *properties = json_object_get(schema, "properties");
    for (size_t i = 0; is_variant && i < EDIT_KEY_COUNT; i++)
        json_object_set_new(properties, edit_keys[i],
                            i == EDIT_REMOVE ? words_schema(flag_words) : key_schema(section->keys, false));
    return schema;
}

/* An item of a list that is written as a mapping, without its name. */
static json_t *entry_schema(const struct section *section, bool is_variant)
{
    if (section->is_pair)
        return key_schema(&section->keys[1], is_variant);
    json_t *schema = section_schema(section, is_variant);
    json_object_del(json_object_get(schema, "properties"), section->keys[0].name);
    json_object_del(schema, "required");
    return schema;
}

/* A variant may remove every item and add as many. */
static json_t *list_schema(const struct key *key, bool is_variant)
{
    const json_int_t most = is_variant ? 2 * key->max : key->max;
    if (key->by_name)
        return json_pack("{s[ss] sI so}", "type", "object", "null", "maxProperties", most, "additionalProperties",
                         or_null(entry_schema(key->section, is_variant), is_variant));
    return json_pack("{s[ss] sI so}", "type", "array", "null", "maxItems", most, "items",
                     item_schema(key->section, is_variant));
}

static json_t *value_schema(const struct key *key, bool is_variant)
{
    switch (key->type) {
    case KEY_VERSION:
        return json_pack("{si}", "const", TABLE_VERSION);
    case KEY_NAME:
        return json_pack("{s[ss] si si}", "type", "string", "number", "minLength", 1, "maxLength", TCT_NAME_SIZE - 1);
    case KEY_CPUS:
        return json_pack("{ss s[sss]}", "description", "As 0,2-3 or [0, 2-3].", "type", "string", "integer", "array");
    case KEY_TEXT:
    case KEY_PATH:
        return json_pack("{ss si}", "type", "string", "minLength", 1);
    case KEY_YAML:
        return json_pack("{s{ss}}", "not", "type", "null");
    case KEY_NAMES:
    case KEY_PATHS:
        return json_pack("{s[ssss] sI s{s[ss]}}", "type", "array", "string", "number", "null", "maxItems",
                         (json_int_t)key->max, "items", "type", "string", "number");
    case KEY_SECTION:
        return section_schema(key->section, is_variant);
    case KEY_LIST:
        return list_schema(key, is_variant);
    case KEY_NUMBER:
    case KEY_OPTIONAL:
        return number_schema(key);
    default:
        return words_schema(key->words);
    }
}

static json_t *key_schema(const struct key *key, bool is_variant)
{
    json_t *other = NULL;
    if (key->one_for_all)
        other = key->by_name ? entry_schema(key->section, is_variant) : value_schema(key->section->keys, is_variant);
    else if (key->words && key->type != KEY_CHOICE && key->type != KEY_FLAG)
        other = words_schema(key->words);
    return other ? json_pack("{s[oo]}", "anyOf", value_schema(key, is_variant), other) : value_schema(key, is_variant);
}

/* A listed thing needs its name, and a table its version unless it is a variant. */
static json_t *section_schema(const struct section *section, bool is_variant)
{
    const struct key *first = section->keys;
    const bool identifies = first->type == KEY_VERSION || first->type == KEY_NAME;
    json_t *properties = json_object();
    for (const struct key *key = first; key < first + section->key_count; key++)
        json_object_set_new(properties, key->name,
                            or_null(key_schema(key, is_variant), is_variant && !(identifies && key == first)));
    json_t *required =
        identifies && !(is_variant && first->type == KEY_VERSION) ? json_pack("[s]", first->name) : json_array();
    return json_pack("{ss s[ss] so s{sb} so sb}", "title", section->noun, "type", "object", "null", "properties",
                     properties, "patternProperties", "^[xX]-", true, "required", required, "additionalProperties",
                     false);
}

/* Both forms have `extends`, so that an editor offers it. */
static json_t *table_schema(bool is_variant)
{
    json_t *schema = section_schema(&table_section, is_variant);
    json_object_set_new(json_object_get(schema, "properties"), EXTENDS_KEY,
                        json_pack("{ss ss si}", "description", "The table that this one is a variant of.", "type",
                                  "string", "minLength", 1));
    return schema;
}

int main(void)
{
    json_t *schema =
        json_pack("{ss ss s{s[s]} so so}", "$schema", "http://json-schema.org/draft-07/schema#", "type", "object", "if",
                  "required", EXTENDS_KEY, "then", table_schema(true), "else", table_schema(false));
    const bool failed = json_dumpf(schema, stdout, JSON_INDENT(2)) || puts("") < 0 || fflush(stdout);
    json_decref(schema);
    return failed;
}
