/* How calls report failure. */
#ifndef TACTUS_STATUS_H
#define TACTUS_STATUS_H

#include <tactus/base.h>

TCT_BEGIN_DECLS

/* New statuses go at the end, so that the numbers stay put. */
#define TCT_STATUSES(X)                                                    \
    X(TCT_OK, "success")                                                   \
    X(TCT_INVALID, "an argument is not valid")                             \
    X(TCT_BAD_TABLE, "the table is not valid")                             \
    X(TCT_NOT_FOUND, "nothing has that name")                              \
    X(TCT_UNBOUND, "a declared task or trigger is not bound")              \
    X(TCT_NO_MEMORY, "out of memory")                                      \
    X(TCT_HOST_REFUSED, "the host refused a setting or a resource")        \
    X(TCT_IO_ERROR, "reading or writing failed")                           \
    X(TCT_RUNNING, "not possible while running")                           \
    X(TCT_NOT_RUNNING, "not running")                                      \
    X(TCT_BUSY, "in use")                                                  \
    X(TCT_WOULD_BLOCK, "the call could block, which this thread must not") \
    X(TCT_FULL, "the queue is full")                                       \
    X(TCT_TOO_BIG, "the arguments do not fit in the queue's slots")        \
    X(TCT_WRONG_INTENT, "the intent does not fit the call or executor")    \
    X(TCT_EXPIRED, "the deadline passed")                                  \
    X(TCT_TASK_FAILED, "a task returned an error")                         \
    X(TCT_STUCK, "a task has not returned")                                \
    X(TCT_TIMED_OUT, "the wait timed out")                                 \
    X(TCT_EMPTY, "there is nothing to read")                               \
    X(TCT_PENDING, "the task has not finished yet")                        \
    X(TCT_CANCELLED, "the task was cancelled")                             \
    X(TCT_DEPENDENCY_FAILED, "a task that it waited for failed")           \
    X(TCT_STALE, "the value is too old, or the handle is no longer good")  \
    X(TCT_FAULTED, "a fault is latched")                                   \
    X(TCT_NO_GPU, "no GPU is usable")                                      \
    X(TCT_GPU_ERROR, "the GPU failed")

enum tct_status {
#define TCT_STATUS_ENUMERATOR(name, text) name,
    TCT_STATUSES(TCT_STATUS_ENUMERATOR)
#undef TCT_STATUS_ENUMERATOR
};

/* What failed, why, and the fix. Filled only on failure. Every `error` parameter may be NULL. */
struct tct_error {
    enum tct_status status;
    int os_errno; /* 0 unless a system call failed */
    char message[512];
};

/* The enumerator's name, such as "TCT_FULL". rt-safe */
TCT_API const char *tct_status_name(enum tct_status status);

/* A phrase for people, such as "the queue is full". rt-safe */
TCT_API const char *tct_status_text(enum tct_status status);

TCT_END_DECLS

#endif
