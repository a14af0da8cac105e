/* What a runtime holds beside its cycles and its pool. */
#include "runtime/items.h"

#include "base/text.h"
#include "runtime/manager.h"
#include "runtime/table.h"

#include <alloca.h>
#include <string.h>

static size_t state_size_of(const struct kind *kind)
{
    return round_up(kind->state_size, HAL_CACHE_LINE);
}

size_t items_state_size(void)
{
    size_t size = 0;
    for (size_t i = 0; table_list(i); i++)
        size += state_size_of(kind_of(table_list(i)));
    return size;
}

void items_init(struct tct_runtime *runtime, char *states)
{
    for (size_t i = 0; i < MOST_KINDS && kind_of(table_list(i))->create; i++) {
        const struct kind *kind = kind_of(table_list(i));
        runtime->holdings[i] = (struct holding){kind, (size_t)table_list(i)->max, .state = states};
        if (kind->open)
            kind->open(states, runtime);
        states += state_size_of(kind);
    }
}

static size_t count_kinds(struct tct_runtime *runtime)
{
    return (size_t)(kind_holding(runtime, NULL) - runtime->holdings);
}

bool items_next(struct tct_runtime *runtime, struct item_walk *walk)
{
    for (; (walk->kind = runtime->holdings[walk->list].kind); walk->list++, walk->at = 0) {
        walk->item = slots_next(&runtime->holdings[walk->list].items, &walk->at);
        if (walk->item) {
            walk->facts = walk->kind->facts(walk->item);
            return true;
        }
    }
    return false;
}

enum tct_status items_find(struct tct_runtime *runtime, const struct kind *kind, const char *name, void **item,
                           struct tct_error *error)
{
    *item = kind_find(runtime, kind, name);
    return *item ? TCT_OK : kind_no_such_item(runtime, kind, name, error);
}

enum tct_status items_add(struct tct_runtime *runtime, const struct kind *kind, const void *config, void **item,
                          struct tct_error *error)
{
    const struct section *section = &kind->section;
    const char *name = config_name(config);
    struct holding *holding = kind_holding(runtime, kind);
    if (!section->is_executor && kind_find(runtime, kind, name))
        return FAIL(error, TCT_BAD_TABLE, "there is a %s \"%s\" already", section->noun, name);
    if (holding->items.count == holding->limit)
        return FAIL(error, TCT_BAD_TABLE, "%s \"%s\": the limit is %zu %s", section->noun, name, holding->limit,
                    kind->plural);

    struct complaint complaint = {0};
    void *effective = alloca(section->size);
    if (item_resolve(kind, &manager_of(runtime)->catalog, config, effective, &complaint) != TCT_OK)
        return error_pass(error, &complaint.error);
    const enum tct_status status = kind->create(runtime, effective, item, error);
    item_release_type(kind, effective);
    if (status != TCT_OK)
        return status;
    if (section->is_executor && !registry_add(&runtime->registry, kind->facts(*item).executor)) {
        kind->destroy(*item);
        return FAIL(error, TCT_BAD_TABLE, "there is an executor \"%s\" already", name);
    }
    slots_add(&holding->items, *item);
    return TCT_OK;
}

enum tct_status items_add_all(struct tct_runtime *runtime, const struct tct_table *table, struct tct_error *error)
{
    enum tct_status status = TCT_OK;
    for (size_t k = 0; runtime->holdings[k].kind; k++) {
        const struct kind *kind = runtime->holdings[k].kind;
        const struct list list = key_get_list(table_list(k), table);
        for (size_t i = 0; i < list.count && status == TCT_OK; i++)
            status = items_add(runtime, kind, list.items + i * kind->section.size, &(void *){NULL}, error);
    }
    return status;
}

void items_unlist(struct tct_runtime *runtime, const struct kind *kind, void *item)
{
    slots_remove(kind_items(runtime, kind), item);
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

void items_set_stopped(struct tct_runtime *runtime, bool is_stopped)
{
    for (const struct holding *holding = runtime->holdings; holding->kind; holding++)
        if (holding->kind->set_stopped)
            holding->kind->set_stopped(runtime, is_stopped);
}

void items_begin_stop(struct tct_runtime *runtime, char *stuck, size_t size)
{
    for (const struct holding *holding = runtime->holdings; holding->kind; holding++)
        if (holding->kind->begin_stop)
            holding->kind->begin_stop(runtime, stuck, size);
}

void items_end_stop(struct tct_runtime *runtime, char *stuck, size_t size)
{
    for (size_t k = count_kinds(runtime); k-- > 0;)
        if (runtime->holdings[k].kind->end_stop)
            runtime->holdings[k].kind->end_stop(runtime, stuck, size);
}

void items_destroy(struct tct_runtime *runtime)
{
    for (size_t k = count_kinds(runtime); k-- > 0;) {
        const struct holding *holding = &runtime->holdings[k];
        size_t at = 0;
        for (void *item; (item = slots_next(&holding->items, &at));)
            holding->kind->destroy(item);
        if (holding->kind->close)
            holding->kind->close(holding->state);
    }
}
