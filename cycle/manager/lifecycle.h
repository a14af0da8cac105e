/* Starting and stopping: a whole run, or some of its cycles. */
#ifndef CYCLE_MANAGER_LIFECYCLE_H
#define CYCLE_MANAGER_LIFECYCLE_H

#include "cycle/manager/manager.h"

/* The manager's share of a service round: tends the pool, and ends a run that is over, or that was asked to stop. */
int64_t lifecycle_duty(struct tct_runtime *runtime);

/* These need the manager's lock. The first brings a cycle into a run in progress, or leaves it at rest. */
enum tct_status lifecycle_join(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error);
enum tct_status lifecycle_stop_cycle(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error);

#endif
