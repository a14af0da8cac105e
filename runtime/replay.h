/* A runtime that is a replay. It has the recording's table, and starts none of it but the replayed tasks. */
#ifndef RUNTIME_REPLAY_H
#define RUNTIME_REPLAY_H

#include "runtime/manager.h"

/* In place of all that a start does before it lets the cycles go. */
enum tct_status replay_make_ready(struct manager *manager, struct tct_error *error);

#endif
