/* A cycle that follows another clock: how its trigger or its sync sets the next release. For the loop. */
#ifndef CYCLE_FOLLOW_H
#define CYCLE_FOLLOW_H

#include "cycle/cycle.h"

/* Before the first tick of a run, or of a thread that attaches during one. */
void follow_restart(struct tct_cycle *cycle, int64_t from_ns);

/* Plans the next release by what is known, and looks for news. Returns true once the plan stands: something has
 * arrived, the planned time has come, or it is `end_ns`. */
bool follow_await_trigger(struct tct_cycle *cycle, int64_t end_ns);

/* Around a tick that the trigger released. `slot` is the next tick's. */
void follow_begin_triggered(struct tct_cycle *cycle);
void follow_end_triggered(struct tct_cycle *cycle, uint64_t slot);

/* In a tick with a backlog, before a task that should not see old input: whether there still is some. */
bool follow_holds_back(struct tct_cycle *cycle);

/* When a tick of a cycle with `sync` has chosen the next slot. */
void follow_trim(struct tct_cycle *cycle);

void follow_describe_trouble(const struct event_source *source, char *text, size_t size);
void follow_describe_bursts(const struct event_source *source, char *text, size_t size);

#endif
