/* What a runtime holds beside its cycles and its pool. */
#include "runtime/items.h"

#include "base/text.h"
#include "runtime/table.h"

#include <alloca.h>
#include <string.h>

/* Returns NULL after the last kind that has items, which all but the cycles do. */
static const struct kind *kind_at(size_t index)
{
    const struct key *list = table_list(index);
    return list && kind_of(list)->items ? kind_of(list) : NULL;
}

static size_t count_kinds(void)
{
    size_t count = 0;
    while (kind_at(count))
        count++;
    return count;
}

static size_t limit_of(const struct kind *kind)
{
    size_t index = 0;
    while (kind_at(index) != kind)
        index++;
    return (size_t)table_list(index)->max;
}

bool items_next(struct tct_runtime *runtime, struct item_walk *walk)
{
    for (; (walk->kind = kind_at(walk->list)); walk->list++, walk->at = 0) {
        walk->item = slots_next(walk->kind->items(runtime), &walk->at);
        if (walk->item) {
            walk->facts = walk->kind->facts(walk->item);
            return true;
        }
    }
    return false;
}

static void *find(struct tct_runtime *runtime, const struct kind *kind, const char *name)
{
    size_t at = 0;
    for (void *item; name && (item = slots_next(kind->items(runtime), &at));)
        if (strcmp(config_name(kind->facts(item).config), name) == 0)
            return item;
    return NULL;
}

enum tct_status items_find(struct tct_runtime *runtime, const struct kind *kind, const char *name, void **item,
                           struct tct_error *error)
{
    *item = find(runtime, kind, name);
    if (*item)
        return TCT_OK;
    char names[256] = "";
    size_t at = 0;
    for (void *other; (other = slots_next(kind->items(runtime), &at));)
        text_join(names, sizeof names, ", ", "%s", config_name(kind->facts(other).config));
    return FAIL(error, TCT_NOT_FOUND, "there is no %s \"%.64s\"; the runtime has %s", kind->section.noun,
                name ? name : "", *names ? names : "none");
}

enum tct_status items_add(struct tct_runtime *runtime, const struct kind *kind, const void *config, void **item,
                          struct tct_error *error)
{
    const struct section *section = &kind->section;
    const char *name = config_name(config);
    if (!section->is_executor && find(runtime, kind, name))
        return FAIL(error, TCT_BAD_TABLE, "there is a %s \"%s\" already", section->noun, name);
    if (kind->items(runtime)->count == limit_of(kind))
        return FAIL(error, TCT_BAD_TABLE, "%s \"%s\": the limit is %zu %s", section->noun, name, limit_of(kind),
                    kind->plural);

    const enum tct_status status =
        kind->create(runtime, section_with_defaults(section, config, alloca(section->size)), item, error);
    if (status != TCT_OK)
        return status;
    if (section->is_executor && !registry_add(&runtime->registry, kind->facts(*item).executor)) {
        kind->destroy(*item);
        return FAIL(error, TCT_BAD_TABLE, "there is an executor \"%s\" already", name);
    }
    slots_add(kind->items(runtime), *item);
    return TCT_OK;
}

enum tct_status items_add_all(struct tct_runtime *runtime, const struct tct_table *table, struct tct_error *error)
{
    enum tct_status status = TCT_OK;
    for (size_t k = 0; kind_at(k); k++) {
        const struct list list = key_get_list(table_list(k), table);
        for (size_t i = 0; i < list.count && status == TCT_OK; i++)
            status = items_add(runtime, kind_at(k), list.items + i * kind_at(k)->section.size, &(void *){NULL}, error);
    }
    return status;
}

void items_unlist(struct tct_runtime *runtime, const struct kind *kind, void *item)
{
    slots_remove(kind->items(runtime), item);
    if (kind->section.is_executor)
        registry_remove(&runtime->registry, kind->facts(item).executor);
}

enum tct_status items_start(struct tct_runtime *runtime, const cpu_set_t *cpus, struct tct_error *error)
{
    enum tct_status status = TCT_OK;
    for (struct item_walk walk = {0}; status == TCT_OK && items_next(runtime, &walk);)
        status = walk.kind->start ? walk.kind->start(walk.item, cpus, error) : TCT_OK;
    return status;
}

void items_begin_stop(struct tct_runtime *runtime, char *stuck, size_t size)
{
    for (size_t k = 0; kind_at(k); k++)
        if (kind_at(k)->begin_stop)
            kind_at(k)->begin_stop(runtime, stuck, size);
}

void items_end_stop(struct tct_runtime *runtime, char *stuck, size_t size)
{
    for (size_t k = count_kinds(); k-- > 0;)
        if (kind_at(k)->end_stop)
            kind_at(k)->end_stop(runtime, stuck, size);
}

void items_destroy(struct tct_runtime *runtime)
{
    for (size_t k = count_kinds(); k-- > 0;) {
        size_t at = 0;
        for (void *item; (item = slots_next(kind_at(k)->items(runtime), &at));)
            kind_at(k)->destroy(item);
    }
}
