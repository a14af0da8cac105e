/* An operator's requests, as operations whose context is the manager. */
#ifndef RUNTIME_OPERATOR_H
#define RUNTIME_OPERATOR_H

#include "data/peers/server.h"

#include <tactus/units.h>

/* How long a job waits for a loop or a handler before it tells its client how things stand. */
#define OPERATOR_PATIENCE_NS (2 * TCT_S)

/* These log who asked. */
operation_run_fn operator_fault, operator_stop;
operation_begin_fn operator_rearm;

/* In tuning.c. */
operation_run_fn operator_get;
operation_begin_fn operator_set, operator_call;

#endif
