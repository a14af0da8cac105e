/* Starting: a whole run, or one cycle in a run that is in progress. */
#ifndef RUNTIME_START_H
#define RUNTIME_START_H

#include "runtime/manager.h"

/* Needs the manager's lock. After a failure the cycle has to be stopped. */
enum tct_status start_cycle(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error);

/* Has arrivals on the cycle's descriptor stamped, if it has one. Needs the manager's lock. */
enum tct_status start_stamping(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error);

#endif
