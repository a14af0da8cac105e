/* Adding, binding and removing GPU executors and stages. See edit.c about grace periods. */
#include "base/error.h"
#include "cycle/table/defaults.h"
#include "cycle/table/validate.h"
#include "runtime/edit.h"
#include "runtime/host.h"

static enum tct_status remove_gpu(struct manager *manager, const char *name, struct tct_error *error)
{
    struct gpu *gpu = name ? gpus_find(&manager->gpus, name) : NULL;
    if (!gpu)
        return FAIL(error, TCT_NOT_FOUND, "there is no GPU \"%.64s\"", name ? name : "");
    const struct stage *user = gpus_user_of(&manager->gpus, gpu);
    if (user)
        return FAIL(error, TCT_BUSY, "GPU \"%s\" is used by stage \"%s\"; remove that first", name, user->config.name);
    gpu_begin_stop(gpu, hal_now() + manager->runtime.stop_timeout_ns);
    if (!gpu_end_stop(gpu, hal_now() + manager->runtime.stop_timeout_ns)) {
        gpu_resume(gpu);
        return FAIL(error, TCT_STUCK,
                    "GPU \"%s\" was not removed: one of its tasks has not settled, or still waits for another", name);
    }
    gpus_unlist(&manager->gpus, gpu);
    edit_await_readers(manager, &gpu->executor);
    gpu_destroy(gpu);
    manager_record_footprint(manager);
    return TCT_OK;
}

static enum tct_status add_gpu(struct manager *manager, const struct tct_gpu_config *config, struct tct_error *error)
{
    struct complaint complaint = {0};
    if (!config)
        return FAIL(error, TCT_INVALID, "adding a GPU needs its configuration");
    if (validate_gpu(config, &complaint) != TCT_OK)
        return error_pass(error, &complaint.error);
    const struct tct_gpu_config effective = gpu_with_defaults(config);
    struct gpu *gpu;
    enum tct_status status = gpus_add(&manager->gpus, &effective, &gpu, error);
    manager_record_footprint(manager);
    if (status != TCT_OK || !manager_is_running(manager))
        return status;
    status = host_lock_gpu(manager, gpu, error);
    if (status == TCT_OK)
        status = gpu_start(gpu, &manager->spare_cpus, error);
    if (status != TCT_OK)
        remove_gpu(manager, config->name, NULL);
    return status;
}

static enum tct_status find_stage(struct manager *manager, const char *name, struct stage **stage,
                                  struct tct_error *error)
{
    *stage = gpus_find_stage(&manager->gpus, name);
    return *stage ? TCT_OK : FAIL(error, TCT_NOT_FOUND, "there is no stage \"%.64s\"", name ? name : "");
}

static enum tct_status remove_stage(struct manager *manager, const char *name, struct tct_error *error)
{
    struct stage *stage;
    enum tct_status status = find_stage(manager, name, &stage, error);
    if (status != TCT_OK)
        return status;
    if (!stage_stop(stage, hal_now() + manager->runtime.stop_timeout_ns))
        return FAIL(error, TCT_STUCK, "a function of stage \"%s\" has not returned", name);
    gpus_unlist_stage(&manager->gpus, stage);
    edit_await_readers(manager, NULL);
    stage_destroy(stage);
    manager_record_footprint(manager);
    return TCT_OK;
}

static enum tct_status add_stage(struct manager *manager, const struct tct_stage_config *config,
                                 struct tct_error *error)
{
    struct complaint complaint = {0};
    if (!config)
        return FAIL(error, TCT_INVALID, "adding a stage needs its configuration");
    if (validate_stage(config, &complaint) != TCT_OK)
        return error_pass(error, &complaint.error);
    const struct tct_stage_config effective = stage_with_defaults(config);
    struct stage *stage;
    enum tct_status status = gpus_add_stage(&manager->gpus, &effective, &stage, error);
    manager_record_footprint(manager);
    if (status == TCT_OK && manager_is_running(manager) &&
        ((status = host_lock_stage(manager, stage, error)) != TCT_OK ||
         (status = stage_start(stage, &manager->spare_cpus, error)) != TCT_OK))
        remove_stage(manager, config->name, NULL);
    return status;
}

enum tct_status tct_gpu_add(struct tct_runtime *runtime, const struct tct_gpu_config *config, struct tct_error *error)
{
    enum tct_status status = edit_enter(runtime, __func__, error);
    return status != TCT_OK ? status : edit_leave(runtime, add_gpu(manager_of(runtime), config, error));
}

enum tct_status tct_gpu_remove(struct tct_runtime *runtime, const char *name, struct tct_error *error)
{
    enum tct_status status = edit_enter(runtime, __func__, error);
    return status != TCT_OK ? status : edit_leave(runtime, remove_gpu(manager_of(runtime), name, error));
}

enum tct_status tct_stage_add(struct tct_runtime *runtime, const struct tct_stage_config *config,
                              struct tct_error *error)
{
    enum tct_status status = edit_enter(runtime, __func__, error);
    return status != TCT_OK ? status : edit_leave(runtime, add_stage(manager_of(runtime), config, error));
}

enum tct_status tct_stage_remove(struct tct_runtime *runtime, const char *name, struct tct_error *error)
{
    enum tct_status status = edit_enter(runtime, __func__, error);
    return status != TCT_OK ? status : edit_leave(runtime, remove_stage(manager_of(runtime), name, error));
}

enum tct_status tct_stage_bind(struct tct_runtime *runtime, const char *stage, const struct tct_stage_binding *binding,
                               struct tct_error *error)
{
    enum tct_status status = edit_enter(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    struct stage *found;
    status = find_stage(manager_of(runtime), stage, &found, error);
    return edit_leave(runtime, status != TCT_OK ? status : stage_bind(found, binding, error));
}
