/* What concerns the whole process: the list of its open runtimes, and what becomes of them at a fork. */
#ifndef RUNTIME_PROCESS_H
#define RUNTIME_PROCESS_H

#include "runtime/manager.h"

void process_add(struct manager *manager);

/* Returns once no signal handler can be using the runtime. */
void process_remove(struct manager *manager);

/* Calls `visit` for each open runtime. Safe in a signal handler. */
void process_visit(void (*visit)(struct manager *manager, void *context), void *context);

#endif
