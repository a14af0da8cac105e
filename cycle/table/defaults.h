/* The values in effect for valid settings. Priority and CPU depend on the other cycles too: see placement.h. */
#ifndef CYCLE_TABLE_DEFAULTS_H
#define CYCLE_TABLE_DEFAULTS_H

#include "cycle/timing/grid.h"

#include <tactus/table.h>

struct period period_of(const struct tct_cycle_config *cycle);

/* How long after its release a tick that has not ended counts as a stall. It is also the default watchdog. */
int64_t stall_limit_ns(int64_t period_ns);

/* A watchdog or timeout in effect, as a limit to compare with. */
static inline int64_t limit_or_forever(int64_t setting_ns)
{
    return setting_ns == TCT_OFF ? INT64_MAX : setting_ns;
}

bool has_sync(const struct tct_cycle_config *cycle);

/* None of these fills in the lists inside. */
struct tct_table table_with_defaults(const struct tct_table *table);
struct tct_low_latency_config low_latency_with_defaults(const struct tct_low_latency_config *executor);
struct tct_channel_config channel_with_defaults(const struct tct_channel_config *channel);
struct tct_gpu_config gpu_with_defaults(const struct tct_gpu_config *gpu);
struct tct_stage_config stage_with_defaults(const struct tct_stage_config *stage);
struct tct_cycle_config cycle_with_defaults(const struct tct_cycle_config *cycle);
struct tct_task_config task_with_defaults(const struct tct_task_config *task);

#endif
