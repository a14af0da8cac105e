/* The part of a trigger that waits for writes to channels. For the loop. */
#ifndef CYCLE_TIMING_WRITES_H
#define CYCLE_TIMING_WRITES_H

#include "cycle/timing/trigger.h"

/* As trigger_look. */
void trigger_look_at_inputs(struct trigger *trigger, int64_t now_ns, int64_t until_ns);

/* At the beginning of a tick that a write has released. */
void trigger_take_writes(struct trigger *trigger, int64_t release_ns, int64_t now_ns);

#endif
