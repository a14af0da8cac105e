/* Routing: from a call and its options to an executor, or to the reason why not. */
#ifndef EXECUTOR_ROUTER_H
#define EXECUTOR_ROUTER_H

#include "executor/runtime.h"

/* Sets up the runtime's sources of rejection events. */
void router_init(struct tct_runtime *runtime);

/* Records the decision of a call to the pool, and raises an event if the call was at fault. rt-safe */
void router_record_submission(struct tct_runtime *runtime, const struct executor *pool,
                              const struct tct_task_options *options, enum tct_status status);

/* Records a decision that was made elsewhere. rt-safe */
void router_record(const struct tct_routing_decision *decision);

/* For a call that has no status to give and was made where it must not be. rt-safe */
void router_reject_call(struct tct_runtime *runtime, const char *function);

enum tct_reason router_reason_of(enum tct_status refusal);

#endif
