/* Routing: from a call and its options to an executor, or to the reason why not. */
#ifndef RUNTIME_WORK_ROUTER_H
#define RUNTIME_WORK_ROUTER_H

#include "runtime/core/runtime.h"

/* Sets up the runtime's source of rejection events. */
void router_init(struct tct_runtime *runtime);

#endif
