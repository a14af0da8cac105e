/* A runtime's GPU executors and stages. */
#include "gpu/gpus.h"

#include "base/context.h"
#include "base/error.h"
#include "base/rcu.h"
#include "base/text.h"
#include "base/util.h"
#include "executor/pool/pool.h"

#include <tactus/units.h>

#define FOR_EACH_GPU(gpus, each)                                                                 \
    for (struct gpu * (each) = (gpus)->places; (each) < (gpus)->places + TCT_MAX_GPUS; (each)++) \
        if (atomic_load(&(each)->is_listed))

static struct stage *next_stage(const struct gpus *gpus, size_t *at)
{
    struct stage *stage = NULL;
    while (!stage && *at < TCT_MAX_STAGES)
        stage = atomic_load(&gpus->stages[(*at)++]);
    return stage;
}

struct gpu *gpus_find(struct gpus *gpus, const char *name)
{
    struct gpu *found = NULL;
    size_t count = 0;
    FOR_EACH_GPU(gpus, gpu) {
        if (!name || strcmp(gpu->config.name, name) == 0) {
            found = gpu;
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

struct stage *gpus_find_stage(struct gpus *gpus, const char *name)
{
    size_t at = 0;
    for (struct stage *stage; name && (stage = next_stage(gpus, &at));)
        if (strcmp(stage->config.name, name) == 0)
            return stage;
    return NULL;
}

void gpus_destroy(struct gpus *gpus)
{
    size_t at = 0;
    for (struct stage *stage; (stage = next_stage(gpus, &at));)
        stage_destroy(stage);
    FOR_EACH_GPU(gpus, gpu)
        gpu_destroy(gpu);
}

size_t gpus_footprint(const struct gpus *gpus)
{
    size_t bytes = gpus->stage_count * stage_footprint();
    for (size_t i = 0; i < TCT_MAX_GPUS; i++)
        bytes += gpus->places[i].runtime ? gpu_footprint(&gpus->places[i].config) : 0;
    return bytes;
}

enum tct_status gpus_add(struct gpus *gpus, const struct tct_gpu_config *config, struct gpu **added,
                         struct tct_error *error)
{
    struct gpu *gpu = gpus->places;
    while (gpu->runtime)
        if (++gpu == gpus->places + TCT_MAX_GPUS)
            return FAIL(error, TCT_BAD_TABLE, "GPU \"%s\": the limit is %d", config->name, TCT_MAX_GPUS);
    enum tct_status status = gpu_create(gpu, gpus->runtime, config, &gpus->history, error);
    if (status != TCT_OK)
        return status;
    if (!registry_add(&gpus->runtime->registry, &gpu->executor)) {
        gpu_destroy(gpu);
        return FAIL(error, TCT_BAD_TABLE, "there is an executor \"%s\" already", config->name);
    }
    atomic_store(&gpu->is_listed, true);
    *added = gpu;
    return TCT_OK;
}

static void replace_stage(struct gpus *gpus, const struct stage *earlier, struct stage *stage)
{
    size_t place = 0;
    while (atomic_load(&gpus->stages[place]) != earlier)
        place++;
    atomic_store(&gpus->stages[place], stage);
    gpus->stage_count += stage ? 1 : (size_t)-1;
}

enum tct_status gpus_add_stage(struct gpus *gpus, const struct tct_stage_config *config, struct stage **added,
                               struct tct_error *error)
{
    struct gpu *gpu = gpus_find(gpus, config->gpu);
    if (!gpu)
        return FAIL(error, TCT_BAD_TABLE, "stage \"%s\": there is no GPU \"%.64s\"", config->name, config->gpu);
    if (gpus_find_stage(gpus, config->name))
        return FAIL(error, TCT_BAD_TABLE, "there is a stage \"%s\" already", config->name);
    if (gpus->stage_count == TCT_MAX_STAGES)
        return FAIL(error, TCT_BAD_TABLE, "stage \"%s\": the limit is %d", config->name, TCT_MAX_STAGES);
    enum tct_status status = stage_create(gpus->runtime, config, gpu, added, error);
    if (status == TCT_OK)
        replace_stage(gpus, NULL, *added);
    return status;
}

const struct stage *gpus_user_of(struct gpus *gpus, const struct gpu *gpu)
{
    size_t at = 0;
    const struct stage *stage;
    while ((stage = next_stage(gpus, &at)) && stage->gpu != gpu)
        continue;
    return stage;
}

void gpus_unlist(struct gpus *gpus, struct gpu *gpu)
{
    atomic_store(&gpu->is_listed, false);
    registry_remove(&gpus->runtime->registry, &gpu->executor);
}

void gpus_unlist_stage(struct gpus *gpus, const struct stage *stage)
{
    replace_stage(gpus, stage, NULL);
}

void gpus_move(struct gpus *gpus, const cpu_set_t *cpus)
{
    FOR_EACH_GPU(gpus, gpu)
        side_thread_move(&gpu->thread, cpus);
    size_t at = 0;
    for (struct stage *stage; (stage = next_stage(gpus, &at));)
        side_thread_move(&stage->thread, cpus);
}

enum tct_status gpus_start(struct gpus *gpus, const cpu_set_t *cpus, struct tct_error *error)
{
    enum tct_status status = TCT_OK;
    FOR_EACH_GPU(gpus, gpu)
        status = status == TCT_OK ? gpu_start(gpu, cpus, error) : status;
    size_t at = 0;
    for (struct stage *stage; status == TCT_OK && (stage = next_stage(gpus, &at));)
        status = stage_start(stage, cpus, error);
    return status;
}

void gpus_begin_stop(struct gpus *gpus, char *stuck, size_t size)
{
    const struct tct_runtime *runtime = gpus->runtime;
    const int64_t until_ns =
        runtime->pool->config.on_stop == TCT_ON_STOP_DRAIN ? hal_now() + runtime->stop_timeout_ns : 0;
    FOR_EACH_GPU(gpus, gpu)
        gpu_begin_stop(gpu, until_ns);
    size_t at = 0;
    for (struct stage *stage; (stage = next_stage(gpus, &at));)
        if (!stage_stop(stage, hal_now() + runtime->stop_timeout_ns))
            text_join(stuck, size, "; ", "a function of stage \"%s\" has not returned", stage->config.name);
}

void gpus_end_stop(struct gpus *gpus, char *stuck, size_t size)
{
    const int64_t until_ns = hal_now() + gpus->runtime->stop_timeout_ns;
    FOR_EACH_GPU(gpus, gpu) {
        if (!gpu_end_stop(gpu, until_ns))
            text_join(stuck, size, "; ", "a task of GPU \"%s\" has not settled", gpu->config.name);
    }
}

int64_t gpus_step(struct gpus *gpus)
{
    int64_t due_ns = TCT_FOREVER;
    for (size_t pass = 0; pass < gpus->stage_count; pass++) { /* so that a chain is followed in any order */
        due_ns = TCT_FOREVER;
        size_t at = 0;
        for (struct stage *stage; (stage = next_stage(gpus, &at));)
            due_ns = min_i64(due_ns, stage_step(stage));
    }
    return due_ns;
}

enum tct_status tct_gpu_status_read(struct tct_runtime *runtime, const char *name, struct tct_gpu_status *status)
{
    enum tct_status result = runtime && name && status ? context_may_block(__func__, NULL) : TCT_INVALID;
    if (result != TCT_OK)
        return result;
    const struct tct_executor_handle handle = registry_resolve(&runtime->registry, name);
    struct executor *executor = registry_pin(&runtime->registry, handle);
    if (!executor)
        return TCT_NOT_FOUND;
    result = executor->backend == TCT_BACKEND_GPU ? TCT_OK : TCT_NOT_FOUND;
    if (result == TCT_OK)
        gpu_read_status(CONTAINER_OF(executor, struct gpu, executor), status);
    registry_unpin(&runtime->registry, handle);
    return result;
}

enum tct_status tct_stage_stats_read(struct tct_runtime *runtime, const char *stage, struct tct_stage_stats *stats)
{
    if (!runtime || !stage || !stats)
        return TCT_INVALID;
    rcu_enter();
    const struct stage *found = gpus_find_stage(gpus_of(runtime->offload), stage);
    if (found)
        *stats = record_stage_stats(found->record);
    rcu_leave();
    return found ? TCT_OK : TCT_NOT_FOUND;
}
