/* Virtual time: the same table and tick code with no threads, privileges or sleeps, repeatable to the bit.
 *
 * The clock starts at 0 and moves only when one thread steps it: with tct_sim_advance, tct_wait or tct_cycle_wait, or
 * with a stop or an edit that has to wait. Ticks run on that thread as a fixed-priority scheduler would run them, each
 * cycle on a CPU of its own unless several name the same. Pool and low-latency tasks, timers, cleanups and event
 * callbacks run there too, and take no time.
 * While a thread steps it or is attached, others may dispatch, read and request a stop; other calls
 * give TCT_BUSY. */
#ifndef TACTUS_SIM_H
#define TACTUS_SIM_H

#include <tactus/stats.h>

TCT_BEGIN_DECLS

/* As tct_open, on virtual time. blocking */
TCT_API enum tct_status tct_sim_open(const char *table_path, struct tct_runtime **runtime, struct tct_error *error);

/* Runs all that happens before now + duration, and sets the clock to that time. A cycle with `thread: caller`
 * ticks like any other, unless a thread is attached to it: that returns TCT_BUSY. blocking */
TCT_API enum tct_status tct_sim_advance(struct tct_runtime *runtime, int64_t duration_ns);

/* From inside a tick: the task uses its CPU for this long, and the call returns that much later, or more if the cycle
 * is preempted. With TCT_FOREVER it hangs until a stop, a swap or a removal. Anywhere else, and on real time, it gives
 * TCT_INVALID. rt-safe */
TCT_API enum tct_status tct_sim_spend(struct tct_runtime *runtime, int64_t duration_ns);

/* As tct_sim_spend, for time that the task is blocked, preempted or in page faults, so that a miss gets that cause.
 * rt-safe */
TCT_API enum tct_status tct_sim_lose(struct tct_runtime *runtime, enum tct_miss_cause cause, int64_t duration_ns);

/* From now on every sleep ends this much late, as on a busy host. TCT_INVALID on real time. rt-safe */
TCT_API enum tct_status tct_sim_wake_latency(struct tct_runtime *runtime, int64_t latency_ns);

TCT_END_DECLS

#endif
