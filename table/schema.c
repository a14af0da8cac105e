/* Access to the field behind a key. */
#include "base/error.h"
#include "base/text.h"
#include "table/keys.h"

#include <assert.h>
#include <string.h>

const struct word flag_words[] = {{"true", 1}, {"false", 0}, {"yes", 1}, {"no", 0}, {"on", 1}, {"off", 0}, {0}};

/* A YAML 1.1 tool that loads and saves a table turns `off` into `false`. */
const struct word no_spin_words[] = {{"off", 0}, {"false", 0}, {0}};

static_assert(sizeof(enum tct_overrun) == sizeof(int), "choices are accessed as int");

void *section_with_defaults(const struct section *section, const void *object, void *copy)
{
    memcpy(copy, object, section->size);
    if (section->fill_defaults)
        section->fill_defaults(copy);
    return copy;
}

const struct key *section_find(const struct section *section, const char *name)
{
    for (size_t i = 0; i < section->key_count; i++)
        if (word_matches(name, section->keys[i].name))
            return &section->keys[i];
    return NULL;
}

const struct key *section_find_rival(const struct section *section, const struct key *key)
{
    for (const struct key *other = section->keys; other < section->keys + section->key_count; other++)
        if (other->instead_of && strcmp(other->instead_of, key->name) == 0)
            return other;
    return key->instead_of ? section_find(section, key->instead_of) : NULL;
}

const struct word *word_find(const struct word *words, const char *typed)
{
    for (const struct word *word = words; word && word->text; word++)
        if (word_matches(typed, word->text))
            return word;
    return NULL;
}

bool key_get(const struct key *key, const void *object, int64_t *value)
{
    const void *field = key_field(key, object);
    switch (key->type) {
    case KEY_OPTIONAL:
        *value = ((const struct tct_optional *)field)->value;
        return optional_is_set(*(const struct tct_optional *)field);
    case KEY_CHOICE:
        *value = *(const int *)field;
        return *value != 0 || key_word(key, 0);
    case KEY_FLAG:
        *value = *(const bool *)field;
        return true;
    default:
        *value = *(const int64_t *)field;
        return *value != 0 || key->min == 0;
    }
}

void key_set(const struct key *key, void *object, int64_t value)
{
    void *field = (char *)object + key->offset;
    switch (key->type) {
    case KEY_OPTIONAL:
        *(struct tct_optional *)field = (struct tct_optional)TCT_GIVEN(value);
        break;
    case KEY_CHOICE:
        *(int *)field = (int)value;
        break;
    case KEY_FLAG:
        *(bool *)field = value != 0;
        break;
    default:
        *(int64_t *)field = value;
    }
}

void key_clear(const struct key *key, void *object)
{
    void *field = (char *)object + key->offset;
    const struct key flag = key_switch(key);
    switch (key->type) {
    case KEY_VERSION:
        break;
    case KEY_NUMBER:
    case KEY_CHOICE:
    case KEY_FLAG:
        key_set(key, object, 0);
        break;
    case KEY_OPTIONAL:
        *(struct tct_optional *)field = (struct tct_optional){0};
        break;
    case KEY_SECTION:
        memset(field, 0, key->section->size);
        if (key->is_optional)
            key_set(&flag, object, 0);
        break;
    case KEY_LIST:
    case KEY_NAMES:
    case KEY_PATHS:
        key_set_list(key, object, (struct list){0});
        break;
    case KEY_NAME:
    case KEY_CPUS:
    case KEY_PATH:
    case KEY_TEXT:
    case KEY_YAML:
        *(const char **)field = NULL;
    }
}

struct list key_get_list(const struct key *key, const void *object)
{
    struct list list;
    memcpy(&list.items, key_field(key, object), sizeof list.items);
    memcpy(&list.count, (const char *)object + key->count_offset, sizeof list.count);
    return list;
}

void key_set_list(const struct key *key, void *object, struct list list)
{
    memcpy((char *)object + key->offset, &list.items, sizeof list.items);
    memcpy((char *)object + key->count_offset, &list.count, sizeof list.count);
}

const char *key_word(const struct key *key, int64_t value)
{
    for (const struct word *word = key->words; word && word->text; word++)
        if (word->value == value)
            return word->text;
    return NULL;
}

enum tct_status key_check_range(const struct key *key, int64_t value, struct tct_error *error)
{
    if (key->type == KEY_CHOICE)
        return FAIL(error, TCT_INVALID, "%d is none of its choices", (int)value);
    if (value >= key->min && value <= key->max)
        return TCT_OK;
    return FAIL(error, TCT_INVALID, "%s is out of range; the limits are %s and %s",
                quantity_format(key->quantity, value).text, quantity_format(key->quantity, key->min).text,
                quantity_format(key->quantity, key->max).text);
}
