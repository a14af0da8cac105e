/* Low-latency executors in code. Each is a bounded queue with one ordinary thread that spins for work before it parks.
 * Tasks reach it through dispatch.h with TCT_INTENT_LOW_LATENCY. */
#ifndef TACTUS_LOW_LATENCY_H
#define TACTUS_LOW_LATENCY_H

#include <tactus/table.h>

TCT_BEGIN_DECLS

/* Adds one, checked as a table's would be. In a running runtime it starts at once. blocking */
TCT_API enum tct_status tct_low_latency_add(struct tct_runtime *runtime, const struct tct_low_latency_config *config,
                                            struct tct_error *error);

/* Closes its queue, lets it run its backlog, and removes it. After TCT_STUCK, call again. blocking */
TCT_API enum tct_status tct_low_latency_remove(struct tct_runtime *runtime, const char *name, struct tct_error *error);

TCT_END_DECLS

#endif
