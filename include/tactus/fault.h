/* The safe state. A fault latches: tasks with `when: normal` stop and those with `when: fault` start, commands to
 * cycles are dropped and refused, and the handler runs. Only tct_rearm leaves it; a stop and a start do not. This is a
 * software safety net, not a certified emergency stop. */
#ifndef TACTUS_FAULT_H
#define TACTUS_FAULT_H

#include <tactus/status.h>

TCT_BEGIN_DECLS

#define TCT_FAULT_REASONS(X)                                                         \
    X(TCT_FAULT_WATCHDOG, "watchdog") /* a tick did not end in time */               \
    X(TCT_FAULT_MISSES, "misses")     /* `fault_after` */                            \
    X(TCT_FAULT_ERROR, "error")       /* a cycle's task returned nonzero */          \
    X(TCT_FAULT_TIMEOUT, "timeout")   /* a cycle's trigger has been silent */        \
    X(TCT_FAULT_SYNC, "sync")         /* a cycle lost its lock */                    \
    X(TCT_FAULT_USER, "user")         /* tct_fault, or tct_peer_fault */             \
    X(TCT_FAULT_CRASH, "crash")       /* a fatal signal, after tct_handle_signals */ \
    X(TCT_FAULT_HOST, "host")         /* a real-time setting was lost for good, under `realtime: required` */

enum tct_fault_reason {
#define TCT_FAULT_ENUMERATOR(name, text) name,
    TCT_FAULT_REASONS(TCT_FAULT_ENUMERATOR)
#undef TCT_FAULT_ENUMERATOR
};

struct tct_fault_info {
    enum tct_fault_reason reason;
    int code; /* the task's error code, tct_fault's, or a crash's signal */
    int64_t time_ns;
    char cycle[TCT_NAME_SIZE]; /* these two are "" where none is to blame */
    char task[TCT_NAME_SIZE];
    char message[320];
};

/* Both run on the supervisor's thread, above every loop, which watches nothing meanwhile: keep them short. There, calls
 * that start, stop or change the runtime give TCT_BUSY; tct_request_stop and tct_rearm work. */
typedef void tct_fault_fn(const struct tct_fault_info *fault, void *context);
typedef void tct_heartbeat_fn(void *context);

/* Sets or clears the handler, which runs once for each fault, even while a loop hangs. For a fault that was latched
 * while stopped, it runs at the next start. Only while stopped. blocking */
TCT_API enum tct_status tct_fault_handler(struct tct_runtime *runtime, tct_fault_fn *handler, void *context,
                                          struct tct_error *error);

/* Sets or clears a hook that feeds a hardware watchdog. It is called every `interval_ns`, at least 100 us,
 * while the runtime is running, no fault is latched, and no tick is later than both its deadline and that interval.
 * Only while stopped. blocking */
TCT_API enum tct_status tct_heartbeat_hook(struct tct_runtime *runtime, int64_t interval_ns, tct_heartbeat_fn *hook,
                                           void *context, struct tct_error *error);

/* Latches a fault, unless one is latched already: the first cause is the one kept. `why` may be NULL, and 95 bytes of
 * it are kept. Safe in a signal handler. rt-wake */
TCT_API enum tct_status tct_fault(struct tct_runtime *runtime, int code, const char *why);

/* Returns TCT_OK and the latched fault, or TCT_EMPTY. `fault` may be NULL. rt-safe */
TCT_API enum tct_status tct_fault_read(struct tct_runtime *runtime, struct tct_fault_info *fault);

/* Leaves the safe state once the handler has returned; each cycle follows at its next tick. Returns TCT_FAULTED, and
 * says why, while a tick is still overdue, a trigger silent or a lock lost, and if another cause came during the call.
 * Without a fault it does nothing. blocking */
TCT_API enum tct_status tct_rearm(struct tct_runtime *runtime, struct tct_error *error);

/* The reason as reports spell it. rt-safe */
TCT_API const char *tct_fault_reason_name(enum tct_fault_reason reason);

TCT_END_DECLS

#endif
