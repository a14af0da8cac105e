/* One piece of work, and the options that say where it goes. */
#ifndef TACTUS_TASK_H
#define TACTUS_TASK_H

#include <tactus/status.h>

TCT_BEGIN_DECLS

/* A refused call takes nothing and calls nothing. For an accepted task `cleanup` runs exactly once, never on a loop
 * thread, with one of: TCT_OK, TCT_TASK_FAILED, TCT_EXPIRED, or TCT_NOT_RUNNING if a stop dropped it. */
struct tct_task {
    int (*run)(void *context, const void *args, void *result); /* 0, or the task's own error code */
    void (*cleanup)(void *context, enum tct_status outcome);   /* optional */
    void *context;
    const void *args; /* copied by the call, to memory aligned as malloc's is */
    size_t args_size;
    size_t result_size; /* 0 for a dispatch, which has nobody to give a result to */
};

enum tct_intent {
    TCT_INTENT_AUTO,
    TCT_INTENT_GENERAL_CPU,
    TCT_INTENT_CPU_OR_GPU,
    TCT_INTENT_LOW_LATENCY,
    TCT_INTENT_REALTIME_QUEUE,
    TCT_INTENT_BLOCKING_WORKER,
};

struct tct_task_options {
    enum tct_intent intent;
    const char *preferred_executor;
    const char *name;    /* names the task in the event if the call is refused */
    int64_t deadline_ns; /* a time on tct_now's clock after which the task must not start; 0 for none */
};

TCT_END_DECLS

#endif
