/* Adding and removing an item of any kind but cycles, and the public calls for each. See edit.c about grace periods. */
#include "data/kinds/channels.h"
#include "executor/backends/backends.h"
#include "gpu/gpus.h"
#include "runtime/edit.h"
#include "runtime/host.h"
#include "runtime/items.h"
#include "runtime/table.h"

#include <alloca.h>
#include <tactus/low_latency.h>

static enum tct_status discard(struct manager *manager, const struct kind *kind, void *item, struct tct_error *error)
{
    const enum tct_status status = kind->retire(item, error);
    if (status != TCT_OK)
        return status;
    items_unlist(&manager->runtime, kind, item);
    edit_await_readers(manager, kind->facts(item).executor);
    kind->destroy(item);
    manager_record_footprint(manager);
    return TCT_OK;
}

static enum tct_status check_room(struct manager *manager, const struct kind *kind, const void *config,
                                  struct tct_error *error)
{
    const struct section *section = &kind->section;
    struct complaint complaint = {0};
    if (!config)
        return FAIL(error, TCT_INVALID, "adding a %s needs its configuration", section->noun);
    void *effective = alloca(section->size);
    if (validate_item(section, config, &complaint) != TCT_OK ||
        item_resolve(kind, &manager->catalog, config, effective, &complaint) != TCT_OK)
        return error_pass(error, &complaint.error);
    const size_t bytes = kind->footprint(effective, &manager->table.telemetry);
    item_release_type(kind, effective);
    return validate_memory(manager_footprint(manager) + bytes, config_name(config), error);
}

static enum tct_status join_run(struct manager *manager, const struct kind *kind, void *item, struct tct_error *error)
{
    const struct item_facts facts = kind->facts(item);
    enum tct_status status = facts.cpu.given ? host_check_other_cpus(manager, error) : TCT_OK;
    if (status == TCT_OK)
        status = host_lock_item(manager, &facts, error);
    if (status == TCT_OK && kind->start)
        status = kind->start(item, &manager->spare_cpus, error);
    if (status != TCT_OK)
        discard(manager, kind, item, NULL);
    return status;
}

static enum tct_status add_item(struct tct_runtime *runtime, const char *function, const struct kind *kind,
                                const void *config, struct tct_error *error)
{
    enum tct_status status = edit_enter(runtime, function, error);
    if (status != TCT_OK)
        return status;
    struct manager *manager = manager_of(runtime);
    void *item = NULL;
    status = check_room(manager, kind, config, error);
    if (status == TCT_OK && kind == &channel_kind &&
        ((const struct tct_channel_config *)config)->share > TCT_SHARE_NONE)
        status = requests_start_late(manager, error);
    if (status == TCT_OK)
        status = items_add(runtime, kind, config, &item, error);
    manager_record_footprint(manager);
    if (status == TCT_OK && manager_is_running(manager))
        status = join_run(manager, kind, item, error);
    return edit_leave(runtime, status);
}

static enum tct_status remove_item(struct tct_runtime *runtime, const char *function, const struct kind *kind,
                                   const char *name, struct tct_error *error)
{
    enum tct_status status = edit_enter(runtime, function, error);
    if (status != TCT_OK)
        return status;
    void *item;
    status = items_find(runtime, kind, name, &item, error);
    return edit_leave(runtime, status != TCT_OK ? status : discard(manager_of(runtime), kind, item, error));
}

enum tct_status tct_low_latency_add(struct tct_runtime *runtime, const struct tct_low_latency_config *config,
                                    struct tct_error *error)
{
    return add_item(runtime, __func__, &low_latency_kind, config, error);
}

enum tct_status tct_low_latency_remove(struct tct_runtime *runtime, const char *name, struct tct_error *error)
{
    const enum tct_status status = remove_item(runtime, __func__, &low_latency_kind, name, error);
    return status != TCT_OK ? status : runtime_flush(runtime, error); /* for the cleanups of its backlog */
}

enum tct_status tct_channel_add(struct tct_runtime *runtime, const struct tct_channel_config *config,
                                struct tct_error *error)
{
    return add_item(runtime, __func__, &channel_kind, config, error);
}

enum tct_status tct_channel_remove(struct tct_runtime *runtime, const char *name, struct tct_error *error)
{
    return remove_item(runtime, __func__, &channel_kind, name, error);
}

enum tct_status tct_gpu_add(struct tct_runtime *runtime, const struct tct_gpu_config *config, struct tct_error *error)
{
    return add_item(runtime, __func__, &gpu_kind, config, error);
}

enum tct_status tct_gpu_remove(struct tct_runtime *runtime, const char *name, struct tct_error *error)
{
    return remove_item(runtime, __func__, &gpu_kind, name, error);
}

enum tct_status tct_stage_add(struct tct_runtime *runtime, const struct tct_stage_config *config,
                              struct tct_error *error)
{
    return add_item(runtime, __func__, &stage_kind, config, error);
}

enum tct_status tct_stage_remove(struct tct_runtime *runtime, const char *name, struct tct_error *error)
{
    return remove_item(runtime, __func__, &stage_kind, name, error);
}

enum tct_status tct_stage_bind(struct tct_runtime *runtime, const char *stage, const struct tct_stage_binding *binding,
                               struct tct_error *error)
{
    enum tct_status status = edit_enter(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    void *found;
    status = items_find(runtime, &stage_kind, stage, &found, error);
    return edit_leave(runtime, status != TCT_OK ? status : stage_bind(found, binding, error));
}
