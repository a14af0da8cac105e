/* An operator's requests, as operations whose context is the manager. Each logs who asked. */
#ifndef RUNTIME_OPERATOR_H
#define RUNTIME_OPERATOR_H

#include "data/peers/server.h"

#include <tactus/units.h>

/* How long a job waits for a loop or a handler before it tells its client how things stand. */
#define OPERATOR_PATIENCE_NS (2 * TCT_S)

operation_run_fn operator_fault, operator_stop;
operation_begin_fn operator_rearm;

#endif
