/* Checking a struct against its section. */
#include "table/validate.h"

#include "base/text.h"
#include "hal/cpus.h"

#include <string.h>

const void *find_named(const void *items, size_t count, size_t size, const char *name)
{
    for (const char *item = items; count-- > 0; item += size)
        if (strcmp(*(const char *const *)(const void *)item, name) == 0)
            return item;
    return NULL;
}

enum tct_status complaint_within(const struct section *section, const char *name, struct complaint *complaint)
{
    const struct tct_error inner = complaint->error;
    return FAIL(&complaint->error, TCT_BAD_TABLE, "%s \"%s\": %s", section->noun, name, inner.message);
}

static enum tct_status check_name(const struct section *section, const void *item, struct complaint *complaint)
{
    const char *name = config_name(item);
    if (!name)
        return COMPLAIN(complaint, item, "a %s needs a name", section->noun);
    const char *objection = text_objection_to_name(name, '.');
    if (section->is_executor && strcmp(name, "default") == 0)
        objection = "is reserved for the pool";
    return objection ? COMPLAIN(complaint, item, "the name \"%.64s\" %s", name, objection) : TCT_OK;
}

static enum tct_status check_cpus(const struct key *key, const void *object, struct complaint *complaint)
{
    const char *const *field = key_field(key, object);
    cpu_set_t cpus;
    if (!*field || (cpus_parse(*field, &cpus) && CPU_COUNT(&cpus) > 0))
        return TCT_OK;
    return COMPLAIN(complaint, field, "%s: \"%.64s\" is not a list of CPUs, such as 0,2-3", key->name, *field);
}

static enum tct_status check_list(const struct key *key, const void *object, struct complaint *complaint)
{
    struct list list = key_get_list(key, object);
    if (list.count > (size_t)key->max)
        return COMPLAIN(complaint, key_field(key, object), "%zu %s are too many; the limit is %d", list.count,
                        key->name, (int)key->max);
    if (list.count > 0 && !list.items)
        return COMPLAIN(complaint, key_field(key, object), "%s is NULL but its count is %zu", key->name, list.count);
    return TCT_OK;
}

static enum tct_status check_path(const struct key *key, const void *object, const char *path,
                                  struct complaint *complaint)
{
    if (!path || (*path && text_is_printable(path)))
        return TCT_OK;
    return COMPLAIN(complaint, key_field(key, object), "%s: \"%.200s\" is empty or not printable UTF-8", key->name,
                    path);
}

static enum tct_status check_names(const struct key *key, const void *object, struct complaint *complaint)
{
    if (check_list(key, object, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    const struct list list = key_get_list(key, object);
    for (size_t i = 0; i < list.count; i++) {
        const char *name = list_name(list, i);
        if (!name)
            return COMPLAIN(complaint, key_field(key, object), "%s: a name is NULL", key->name);
        if (key->type == KEY_PATHS && check_path(key, object, name, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
        if (key->type == KEY_PATHS)
            continue;
        const char *objection = find_named(list.items, i, sizeof name, name)
                                    ? "is there twice"
                                    : text_objection_to_name(name, key->names_items ? '.' : '/');
        if (objection)
            return COMPLAIN(complaint, key_field(key, object), "%s: the name \"%.64s\" %s", key->name, name, objection);
    }
    return TCT_OK;
}

static enum tct_status check_value(const struct key *key, const void *object, struct complaint *complaint)
{
    int64_t value;
    struct tct_error cause;
    if (!key_get(key, object, &value) || key_word(key, value) || key_check_range(key, value, &cause) == TCT_OK)
        return TCT_OK;
    return COMPLAIN(complaint, key_field(key, object), "%s: %s", key->name, cause.message);
}

/* All but the name, which the message of any other complaint quotes and so is checked first. */
enum tct_status validate_fields(const struct section *section, const void *object, struct complaint *complaint)
{
    enum tct_status status = TCT_OK;
    for (const struct key *key = section->keys; key < section->keys + section->key_count && status == TCT_OK; key++) {
        if (key->type == KEY_SECTION)
            status = validate_fields(key->section, key_field(key, object), complaint);
        else if (key->type == KEY_LIST)
            status = check_list(key, object, complaint);
        else if (key->type == KEY_NAMES || key->type == KEY_PATHS)
            status = check_names(key, object, complaint);
        else if (key->type == KEY_PATH)
            status = check_path(key, object, *(const char *const *)key_field(key, object), complaint);
        else if (key->type == KEY_CPUS)
            status = check_cpus(key, object, complaint);
        else if (key->type != KEY_VERSION && key->type != KEY_NAME && key->type != KEY_TEXT && key->type != KEY_YAML)
            status = check_value(key, object, complaint);
    }
    return status;
}

enum tct_status validate_item(const struct section *section, const void *item, struct complaint *complaint)
{
    if (check_name(section, item, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    if (validate_fields(section, item, complaint) != TCT_OK ||
        (section->check && section->check(item, complaint) != TCT_OK))
        return complaint_within(section, config_name(item), complaint);
    return TCT_OK;
}

enum tct_status validate_rules(const struct rule *rules, size_t count, struct complaint *complaint)
{
    for (size_t i = 0; i < count; i++)
        if (rules[i].is_broken)
            return COMPLAIN(complaint, rules[i].field, "%s", rules[i].why);
    return TCT_OK;
}
