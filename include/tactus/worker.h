/* Workers: threads for long-lived blocking I/O. The caller learns that the thread started, not that its device is
 * ready. They are ordinary threads, off the loops' CPUs, and end at a stop. */
#ifndef TACTUS_WORKER_H
#define TACTUS_WORKER_H

#include <tactus/status.h>

TCT_BEGIN_DECLS

enum {
    TCT_MAX_WORKERS = 64
};

struct tct_stop_token;

/* Good until another worker takes its name, or its place when all have been used. After that calls give TCT_STALE. */
struct tct_worker {
    uint64_t id;
};

struct tct_worker_config {
    const char *name;
    int (*run)(void *context, const struct tct_stop_token *stop); /* 0, or its own error code */
    /* Optional, for a `run` that blocks where it cannot poll tct_stop_fd. Called at most once, on the thread that asks
     * for the stop, and never once tct_worker_stop or tct_stop has succeeded. */
    void (*wake)(void *context);
    void *context;
};

enum tct_worker_state {
    TCT_WORKER_RUNNING,
    TCT_WORKER_STOPPING, /* asked to stop, and has not returned */
    TCT_WORKER_STOPPED,  /* returned 0 after it was asked */
    TCT_WORKER_FINISHED, /* returned 0 unasked */
    TCT_WORKER_FAILED,   /* returned `code` */
};

struct tct_worker_status {
    enum tct_worker_state state;
    int code;
};

/* From a start hook on, until the stop; not on virtual time. `worker` may be NULL, and a refusal leaves it as it was.
 * blocking */
TCT_API enum tct_status tct_start_worker(struct tct_runtime *runtime, const struct tct_worker_config *config,
                                         struct tct_worker *worker, struct tct_error *error);

/* Sets the token and calls `wake`, without waiting. blocking */
TCT_API enum tct_status tct_worker_request_stop(struct tct_runtime *runtime, struct tct_worker worker);

/* The same, then waits for `run` to return, or returns TCT_TIMED_OUT. A negative timeout waits without limit. From the
 * worker itself or its `wake` it returns TCT_BUSY. blocking */
TCT_API enum tct_status tct_worker_stop(struct tct_runtime *runtime, struct tct_worker worker, int64_t timeout_ns);

/* rt-safe */
TCT_API enum tct_status tct_worker_status_read(struct tct_runtime *runtime, struct tct_worker worker,
                                               struct tct_worker_status *status);

/* rt-safe */
TCT_API bool tct_stop_requested(const struct tct_stop_token *stop);

/* A descriptor that polls readable from the request on. Do not read or close it. rt-safe */
TCT_API int tct_stop_fd(const struct tct_stop_token *stop);

TCT_END_DECLS

#endif
