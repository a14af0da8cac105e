/* A runtime's GPU executors and stages, as one thing. Calls here take turns, under the cycle manager's lock. */
#ifndef GPU_GPUS_H
#define GPU_GPUS_H

#include "base/util.h"
#include "executor/pool/offload.h"
#include "gpu/stage.h"

struct gpus {
    struct offload offload;
    struct tct_runtime *runtime;
    struct history history;
    struct event_source refusals[2]; /* of tasks that then failed, and that then fell back */
    struct gpu places[TCT_MAX_GPUS];
    _Atomic(struct stage *) stages[TCT_MAX_STAGES]; /* read in an RCU section too */
    size_t stage_count;
};

static inline struct gpus *gpus_of(struct offload *offload)
{
    return CONTAINER_OF(offload, struct gpus, offload);
}

void gpus_init(struct gpus *gpus, struct tct_runtime *runtime);
void gpus_destroy(struct gpus *gpus);
size_t gpus_footprint(const struct gpus *gpus);

/* `config` is valid and has its defaults. What is added is not started. */
enum tct_status gpus_add(struct gpus *gpus, const struct tct_gpu_config *config, struct gpu **added,
                         struct tct_error *error);
enum tct_status gpus_add_stage(struct gpus *gpus, const struct tct_stage_config *config, struct stage **added,
                               struct tct_error *error);

/* With a NULL name, the only GPU if there is just one. Also in an RCU section. NULL if there is none. */
struct gpu *gpus_find(struct gpus *gpus, const char *name);
struct stage *gpus_find_stage(struct gpus *gpus, const char *name);

/* A stage that uses the GPU, or NULL. */
const struct stage *gpus_user_of(struct gpus *gpus, const struct gpu *gpu);

/* For one that is stopped. It can be destroyed after a grace period. */
void gpus_unlist(struct gpus *gpus, struct gpu *gpu);
void gpus_unlist_stage(struct gpus *gpus, const struct stage *stage);

void gpus_move(struct gpus *gpus, const cpu_set_t *cpus);

/* After a failure too, they have to be stopped. */
enum tct_status gpus_start(struct gpus *gpus, const cpu_set_t *cpus, struct tct_error *error);

/* Before the pool's stop and after it, since the tasks of each may wait for the other's. Both append to `stuck`. */
void gpus_begin_stop(struct gpus *gpus, char *stuck, size_t size);
void gpus_end_stop(struct gpus *gpus, char *stuck, size_t size);

/* Virtual time: gives each stage its turn, and gives when one next wants one. */
int64_t gpus_step(struct gpus *gpus);

#endif
