/* The life of a runtime: open, bind, start, stop, close. A process may hold several. */
#ifndef TACTUS_RUNTIME_H
#define TACTUS_RUNTIME_H

#include <tactus/table.h>

TCT_BEGIN_DECLS

enum tct_time {
    TCT_TIME_REAL,
    TCT_TIME_VIRTUAL, /* see sim.h */
};

/* Opens a table file on real time. With a NULL path the runtime has only its pool, and shares no telemetry. Returns
 * TCT_BUSY while another runtime of this user has the same name. blocking */
TCT_API enum tct_status tct_open(const char *table_path, struct tct_runtime **runtime, struct tct_error *error);

/* Opens a table given as structs, which need not outlive the call. blocking */
TCT_API enum tct_status tct_open_table(const struct tct_table *table, enum tct_time time, struct tct_runtime **runtime,
                                       struct tct_error *error);

/* Gives the declared task "cycle.task" its function, replacing any earlier one. While running, the change comes between
 * two of its runs and costs no slot, and on success the old context is free. After TCT_STUCK the old function is still
 * in place. blocking */
TCT_API enum tct_status tct_bind(struct tct_runtime *runtime, const char *cycle_dot_task, tct_tick_fn *run,
                                 void *context, struct tct_error *error);

/* As tct_bind, with start and stop hooks. While running, the new start hook runs before the change and the old stop
 * hook after it, unless both hooks and the context stay the same: then neither runs. blocking */
TCT_API enum tct_status tct_bind_hooks(struct tct_runtime *runtime, const char *cycle_dot_task,
                                       const struct tct_binding *binding, struct tct_error *error);

/* Has Tactus take the process's signals until this runtime is closed. Call it straight after opening.
 *
 * INT, TERM and HUP request a stop, with its wind-down, and interrupt the system call that a start hook is waiting in.
 * After one of them tct_start returns TCT_CANCELLED, until this is called again.
 *
 * SEGV, BUS, FPE, ILL and ABRT latch the fault `crash`. The handler runs, the other cycles run their fault tasks for a
 * bounded time, the stop hooks run, and the process then dies of that signal, with its core.
 *
 * A handler that the program had is called too. Other signals that would end the process, such as PIPE and QUIT, are
 * taken for a stop or a crash if the program neither handles nor ignores them. blocking */
TCT_API enum tct_status tct_handle_signals(struct tct_runtime *runtime, struct tct_error *error);

/* Locks memory, starts the loop threads, runs the start hooks and sets the epoch. On failure no task has ticked.
 * Returns TCT_CANCELLED if a stop is requested meanwhile, or has been since the previous run. A stopped runtime can
 * start again: slots count from 0 and the counters carry on. blocking */
TCT_API enum tct_status tct_start(struct tct_runtime *runtime, struct tct_error *error);

/* As tct_start, for the slots released before epoch + duration. Then the runtime winds down and stops itself.
 * blocking */
TCT_API enum tct_status tct_start_for(struct tct_runtime *runtime, int64_t duration_ns, struct tct_error *error);

/* Waits until the runtime has stopped, and gives that stop's result, or TCT_TIMED_OUT. A negative timeout waits
 * without limit. On virtual time it steps the runtime meanwhile. blocking */
TCT_API enum tct_status tct_wait(struct tct_runtime *runtime, int64_t timeout_ns, struct tct_error *error);

/* Winds down, or waits for the wind-down that is in progress. Then it stops the cycles: each tick in progress ends,
 * queued tasks are dropped and stop hooks run. Then timers, workers, GPUs, stages, the pool and the low-latency
 * executors. What does not return in time is named with TCT_STUCK, and its hooks and cleanups wait for a later call.
 * Stopping a stopped runtime succeeds. From the runtime's own pool, workers, executors or stages, this and every other
 * call that starts, stops or changes it returns TCT_BUSY. blocking */
TCT_API enum tct_status tct_stop(struct tct_runtime *runtime, struct tct_error *error);

/* As tct_stop without waiting, for a task or a signal handler. A second request cuts the wind-down short, unless it
 * only passes on a signal that Tactus has handled, or comes from a task that asked in its previous run too. While the
 * runtime is stopped, it cancels the next start. rt-wake */
TCT_API void tct_request_stop(struct tct_runtime *runtime);

/* Whether a stop has been asked for and is not complete, or would cancel the next start. A start hook that waits for
 * its robot should give up once this is true. rt-safe */
TCT_API bool tct_stop_is_pending(struct tct_runtime *runtime);

/* Ends the wind-down: the robot is at rest. Outside one it does nothing. rt-wake */
TCT_API void tct_wind_down_done(struct tct_runtime *runtime);

/* Stops if need be, and frees the runtime. No other thread may be in a call on it, but for one that is attached to a
 * cycle; the calling thread is detached first. Takes NULL. Free the tasks' contexts only after TCT_OK.
 *
 * TCT_STUCK: some of the program's code has not returned, so the memory is left alone. Nothing more of the program's
 * starts, and a stuck cycle's stop hooks never run.
 *
 * From a task, hook, cleanup or callback it only begins the stop, raises a rejection event, and returns TCT_WOULD_BLOCK
 * or TCT_BUSY. A process that exits with a runtime still running stops it first, which is too late for contexts that
 * are locals of `main`. blocking */
TCT_API enum tct_status tct_close(struct tct_runtime *runtime);

/* Has a tct_close that succeeds call `hook` as its last step, when the runtime is gone. That is where a plugin frees
 * its tasks' contexts. Hooks run in the reverse of the order in which they were added. blocking */
TCT_API enum tct_status tct_close_hook(struct tct_runtime *runtime, void (*hook)(void *context), void *context,
                                       struct tct_error *error);

/* The runtime's clock. rt-safe */
TCT_API int64_t tct_now(struct tct_runtime *runtime);

/* Readies a real-time thread of the program's own for rt-safe calls. Without it, that thread's first call that
 * looks up a name takes a lock. It also gives the thread a stack for the crash handler. Loop threads and the thread
 * that opened a runtime are ready already. blocking */
TCT_API enum tct_status tct_thread_prepare(void);

TCT_END_DECLS

#endif
