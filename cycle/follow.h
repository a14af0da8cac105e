/* A cycle that follows another clock: how its trigger or its sync sets the next release. For the loop. */
#ifndef CYCLE_FOLLOW_H
#define CYCLE_FOLLOW_H

#include "cycle/cycle.h"

/* Before the first tick of a run, or of a thread that attaches during one. */
void follow_restart(struct tct_cycle *cycle, int64_t from_ns);

/* Waits at most `timeout_ns` for the trigger, then plans the next release by what is known. */
void follow_look(struct tct_cycle *cycle, int64_t timeout_ns);

/* When a tick that the trigger released begins, and when any tick of a cycle with `sync` has chosen the next slot. */
void follow_begin_triggered(struct tct_cycle *cycle);
void follow_trim(struct tct_cycle *cycle);

/* After a tick that the trigger released: the next release unless something arrives. */
void follow_plan(struct tct_cycle *cycle, uint64_t slot);

void follow_describe_astray(const struct event_source *source, char *text, size_t size);

#endif
