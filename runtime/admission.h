/* Refusing to start cycles that cannot fit. */
#ifndef RUNTIME_ADMISSION_H
#define RUNTIME_ADMISSION_H

#include "runtime/manager.h"

/* Returns TCT_BAD_TABLE if the tasks' budgets on this cycle's CPU, with an `extra` one's unless that is NULL, add up to
 * more than it has. */
enum tct_status admission_check(const struct manager *manager, struct tct_cycle *cycle,
                                const struct tct_task_config *extra, struct tct_error *error);

#endif
