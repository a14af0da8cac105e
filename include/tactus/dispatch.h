/* Sending work to a named, bounded queue. The caller learns that the task was admitted, not that it ran.
 *
 * Capacity is exact. A dispatch that returned before another began runs first. A producer that is frozen in
 * mid-call holds one place in the queue and delays nobody. */
#ifndef TACTUS_DISPATCH_H
#define TACTUS_DISPATCH_H

#include <tactus/executor.h>
#include <tactus/task.h>

TCT_BEGIN_DECLS

struct tct_dispatch_result {
    bool accepted;
    struct tct_routing_decision decision;
};

/* Needs TCT_INTENT_REALTIME_QUEUE and a cycle's name as `preferred_executor`, or TCT_INTENT_LOW_LATENCY and a
 * low-latency executor's. Never tries another executor. See tct_thread_prepare about a thread's first call.
 * To a cycle it is rt-safe; to a low-latency executor, which may be parked, rt-wake */
TCT_API struct tct_dispatch_result
tct_dispatch_auto(struct tct_runtime *runtime, const struct tct_task_options *options, const struct tct_task *task);

/* The same to a resolved executor, without the look-up and so with no need of tct_thread_prepare; TCT_OK means
 * accepted. `options` may be NULL, and its intent and executor name are not read. tct_last_routing_decision has the
 * rest. To a cycle it is rt-safe, and otherwise rt-wake */
TCT_API enum tct_status tct_dispatch_to(struct tct_runtime *runtime, struct tct_executor_handle executor,
                                        const struct tct_task_options *options, const struct tct_task *task);

TCT_END_DECLS

#endif
