/* Executors: the named things that take work, and the record of how work was routed to them. */
#ifndef TACTUS_EXECUTOR_H
#define TACTUS_EXECUTOR_H

#include <tactus/status.h>

TCT_BEGIN_DECLS

enum tct_backend {
    TCT_BACKEND_NONE,
    TCT_BACKEND_CYCLE,
    TCT_BACKEND_POOL,
    TCT_BACKEND_LOW_LATENCY,
    TCT_BACKEND_WORKER,
    TCT_BACKEND_GPU,
};

enum tct_reason {
    TCT_REASON_NONE, /* this thread has routed nothing yet */
    TCT_REASON_DEFAULT_POLICY,
    TCT_REASON_EXPLICIT_INTENT,
    TCT_REASON_PREFERRED_EXECUTOR,
    TCT_REASON_BACKEND_UNAVAILABLE,
    TCT_REASON_NOT_RUNNING,
    TCT_REASON_CAPACITY_PRESSURE,
    TCT_REASON_REJECTED,
    TCT_REASON_GPU_HEURISTIC,
    TCT_REASON_ADAPTIVE_HISTORY,
    TCT_REASON_FALLBACK,
};

struct tct_routing_decision {
    char executor[TCT_NAME_SIZE]; /* the one that was asked for, even if there is none such */
    enum tct_backend backend;
    enum tct_reason reason;
    enum tct_status status; /* TCT_OK, or the exact cause of the refusal */
    bool fell_back;
};

/* Stays safe to use after its executor is removed, and never comes to mean another one. */
struct tct_executor_handle {
    uint64_t id;
};

/* Advice, not a reservation: it may be out of date by the time it is read. */
struct tct_capabilities {
    char name[TCT_NAME_SIZE];
    enum tct_backend backend;
    bool registered;
    bool running;
    bool takes_futures;
    bool takes_dispatch;
    bool takes_gpu_work;
    uint64_t depth;
    uint64_t capacity;
};

/* The decision of the calling thread's latest routed call, on any runtime. rt-safe */
TCT_API struct tct_routing_decision tct_last_routing_decision(void);

/* Puts a decision into words, cut to fit `size`, and returns `text`. rt-safe */
TCT_API const char *tct_routing_text(const struct tct_routing_decision *decision, char *text, size_t size);

/* Looks a name up once, for tct_dispatch_to. rt-safe */
TCT_API enum tct_status tct_executor_resolve(struct tct_runtime *runtime, const char *name,
                                             struct tct_executor_handle *handle);

/* Describes up to `capacity` executors and returns how many there are. rt-safe */
TCT_API size_t tct_executor_capabilities(struct tct_runtime *runtime, struct tct_capabilities *list, size_t capacity);

TCT_END_DECLS

#endif
