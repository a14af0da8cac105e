/* Starting: a whole run, or one cycle in a run that is in progress. */
#ifndef CYCLE_MANAGER_START_H
#define CYCLE_MANAGER_START_H

#include "cycle/manager/manager.h"

/* Needs the manager's lock. After a failure the cycle has to be stopped. */
enum tct_status start_cycle(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error);

/* Has arrivals on the cycle's descriptor stamped, if it has one. Needs the manager's lock. */
enum tct_status start_stamping(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error);

#endif
