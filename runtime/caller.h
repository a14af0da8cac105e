/* Cycles that run on a thread of the program's own. */
#ifndef RUNTIME_CALLER_H
#define RUNTIME_CALLER_H

#include "cycle/cycle.h"

/* The cycle that the calling thread is attached to, or NULL. */
struct tct_cycle *caller_attached(void);

/* Detaches the calling thread if its cycle belongs to this runtime. */
void caller_detach_from(const struct tct_runtime *runtime);

/* For a cycle at rest: waits until no thread is attached to it. */
bool caller_await_detach(struct tct_cycle *cycle, int64_t until_ns);

/* In a forked child: its thread is no longer attached to a cycle of the parent's. */
void caller_leave_to_parent(void);

#endif
