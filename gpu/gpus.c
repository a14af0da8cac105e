/* A runtime's GPU executors and stages. */
#include "gpu/gpus.h"

#include "base/context.h"
#include "base/journal.h"
#include "base/rcu.h"
#include "base/util.h"

#include <string.h>
#include <tactus/units.h>

struct gpu *gpus_find(struct gpus *gpus, const char *name)
{
    struct gpu *found = NULL;
    size_t count = 0;
    size_t at = 0;
    for (struct gpu *gpu; (gpu = slots_next(kind_items(gpus->runtime, &gpu_kind), &at));) {
        if (!name || strcmp(gpu->config.name, name) == 0) {
            found = gpu;
            count++;
        }
    }
    return count == 1 ? found : NULL;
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
    const struct stage *found = kind_find(runtime, &stage_kind, stage);
    if (found)
        *stats = stage_record_read(found->record);
    rcu_leave();
    return journal_status(CALL_STATS, found ? TCT_OK : TCT_NOT_FOUND, stats, sizeof *stats);
}
