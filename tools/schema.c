/* Prints the cycle table's JSON Schema, from the keys that the reader itself walks. It is for editors, so it has the
 * usual spelling of each key and word, and leaves units, their ranges and the rules between keys to `tactus check`. */
#include "runtime/table.h"

#include <jansson.h>
#include <string.h>

static json_t *section_schema(const struct section *section);
static json_t *key_schema(const struct key *key);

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

/* An item of a list that is written as a mapping, without its name. */
static json_t *entry_schema(const struct section *section)
{
    if (section->is_pair)
        return key_schema(&section->keys[1]);
    json_t *schema = section_schema(section);
    json_object_del(json_object_get(schema, "properties"), section->keys[0].name);
    json_object_del(schema, "required");
    return schema;
}

static json_t *value_schema(const struct key *key)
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
        return section_schema(key->section);
    case KEY_LIST:
        if (key->by_name)
            return json_pack("{s[ss] sI so}", "type", "object", "null", "maxProperties", (json_int_t)key->max,
                             "additionalProperties", entry_schema(key->section));
        return json_pack("{s[ss] sI so}", "type", "array", "null", "maxItems", (json_int_t)key->max, "items",
                         section_schema(key->section));
    case KEY_NUMBER:
    case KEY_OPTIONAL:
        return number_schema(key);
    default:
        return words_schema(key->words);
    }
}

static json_t *key_schema(const struct key *key)
{
    json_t *other = NULL;
    if (key->one_for_all)
        other = key->by_name ? entry_schema(key->section) : value_schema(key->section->keys);
    else if (key->words && key->type != KEY_CHOICE && key->type != KEY_FLAG)
        other = words_schema(key->words);
    return other ? json_pack("{s[oo]}", "anyOf", value_schema(key), other) : value_schema(key);
}

/* The table begins with its version and a listed thing with its name, and both are needed. */
static json_t *section_schema(const struct section *section)
{
    json_t *properties = json_object();
    for (const struct key *key = section->keys; key < section->keys + section->key_count; key++)
        json_object_set_new(properties, key->name, key_schema(key));
    const struct key *first = section->keys;
    json_t *required =
        first->type == KEY_VERSION || first->type == KEY_NAME ? json_pack("[s]", first->name) : json_array();
    return json_pack("{ss s[ss] so so sb}", "title", section->noun, "type", "object", "null", "properties", properties,
                     "required", required, "additionalProperties", false);
}

int main(void)
{
    json_t *schema = json_pack("{ss}", "$schema", "http://json-schema.org/draft-07/schema#");
    const bool failed = json_object_update_new(schema, section_schema(&table_section)) ||
                        json_dumpf(schema, stdout, JSON_INDENT(2)) || puts("") < 0 || fflush(stdout);
    json_decref(schema);
    return failed;
}
