/* What the calling thread is doing, and so what it may call. */
#ifndef RUNTIME_CORE_CONTEXT_H
#define RUNTIME_CORE_CONTEXT_H

#include "hal/thread.h"

#include <tactus/status.h>
#include <tactus/tick.h>

/* The runtime whose tick this thread is in, on real or virtual time, or NULL. */
extern HAL_THREAD_LOCAL const struct tct_runtime *context_ticking;
extern HAL_THREAD_LOCAL const struct tct_tick *context_tick; /* that tick, while there is one */

/* The runtime whose pool, worker, other executor or stage this thread is working for, or NULL. Its stop waits for the
 * thread, so the thread must not wait for its stop. */
extern HAL_THREAD_LOCAL const struct tct_runtime *context_serving;

/* The first line of every `blocking` function: TCT_OK, or TCT_WOULD_BLOCK inside a tick. */
enum tct_status context_may_block(const char *function, struct tct_error *error);

#endif
