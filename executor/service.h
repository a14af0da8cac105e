/* The service thread: an ordinary thread that does what loops may not. It runs cleanups, and formats and delivers
 * events. */
#ifndef EXECUTOR_SERVICE_H
#define EXECUTOR_SERVICE_H

#include "executor/cleanups.h"
#include "executor/side_thread.h"
#include "hal/kernel.h"
#include "telemetry/events.h"

/* The owner's share of a round. Returns the time by which it wants the next one. */
typedef int64_t service_duty_fn(struct tct_runtime *runtime);

struct service {
    struct kernel *kernel;
    struct events *events;
    struct cleanups cleanups;
    service_duty_fn *duty;
    struct tct_runtime *runtime;

    _Atomic uint32_t asked;    /* raised to ask for a round; the thread sleeps on it */
    _Atomic uint32_t answered; /* the value of `asked` when the latest finished round began */
    _Atomic uint32_t progress; /* raised whenever user code returns */
    atomic_bool release_held;
    atomic_bool quitting;

    struct side_thread thread;
};

/* The caller fills in the fields above `asked`. Returns 0 or an errno. */
int service_start(struct service *service, const cpu_set_t *cpus);
void service_quit(struct service *service); /* after the round in progress, for which it does not wait */
void service_end(struct service *service);
void service_move(struct service *service, const cpu_set_t *cpus);

/* rt-wake, and safe in a signal handler. */
void service_wake(struct service *service);

/* Has all that is pending done, and waits for it. Returns false once one cleanup or callback has taken
 * `stop_timeout_ns`. From inside a round it returns at once, and the work follows when the caller returns. */
bool service_flush(struct service *service, int64_t stop_timeout_ns);

/* Has the next round deliver even the events that are being held back. */
void service_release_held(struct service *service);

/* Whether the calling thread is this service's. */
bool service_is_current(const struct service *service);

#endif
