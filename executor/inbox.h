/* An executor's intake: a queue of tasks, with the ownership rule and the accounting that go with it. */
#ifndef EXECUTOR_INBOX_H
#define EXECUTOR_INBOX_H

#include "base/util.h"
#include "executor/queue.h"
#include "executor/runtime.h"

#include <tactus/task.h>

struct inbox_shape {
    size_t capacity;
    size_t args_bytes;
};

/* The arguments follow. A task with a cleanup or a name also has a trailer at the end of its cell: the name, its length
 * in one byte, and the cleanup or NULL. So a task with up to 32 bytes and neither of those touches one cache line. */
struct message {
    struct queue_cell cell;
    int (*run)(void *context, const void *args, void *result);
    void *context;
    uint64_t deadline_ns : 63;
    uint64_t has_trailer : 1;
    alignas(max_align_t) unsigned char args[];
};

typedef void cleanup_fn(void *context, enum tct_status outcome);

struct inbox;
typedef int inbox_run_fn(struct inbox *inbox, const struct message *message);

enum inbox_event {
    INBOX_FULL,
    INBOX_NOT_RUNNING,
    INBOX_EXPIRED,
    INBOX_AT_STOP,
    INBOX_AT_FAULT,
    INBOX_ERROR,
    INBOX_EVENTS
};

struct inbox {
    size_t args_bytes;
    struct cleanup_ring *cleanups;
    struct queue_counters *counters;
    struct tct_runtime *runtime;
    const struct fault_latch *fault; /* for a cycle's, which takes no task and runs none while that is latched */
    inbox_run_fn *run;               /* or NULL; it is called in place of each task, and has to run that */
    atomic_bool parked;              /* the consumer has to be woken; a cycle never is */
    _Atomic uint32_t wakes;
    struct queue queue;
    _Atomic uint64_t void_before; /* earlier tickets are from before a fault */
    size_t cleanups_pushed;       /* since the consumer last woke the service */
    struct event_source events[INBOX_EVENTS];
};

/* The bytes that inbox_init is to be given, as queue_init is; and those that it maps for itself. */
size_t inbox_size(struct inbox_shape shape);
size_t inbox_cleanups_size(struct inbox_shape shape);

/* The inbox starts closed. Returns 0 or an errno. */
int inbox_init(struct inbox *inbox, struct tct_runtime *runtime, const char *name, struct inbox_shape shape,
               struct queue_counters *counters, void *memory);

/* Only once it is empty and out of every producer's reach. */
void inbox_destroy(struct inbox *inbox);

/* For an executor whose `inbox` is all there is to say about it. */
extern const struct executor_ops inbox_ops;

/* rt-wake */
void inbox_unpark(struct inbox *inbox);

/* Counts a refusal, and gives its status. */
__attribute__((cold)) enum tct_status inbox_refuse(struct inbox *inbox, enum tct_status status, const char *task,
                                                   bool for_cleanups);

static inline cleanup_fn **message_cleanup(const struct inbox *inbox, struct message *message)
{
    return (cleanup_fn **)(void *)((char *)message + inbox->queue.cell_size) - 1;
}

static inline unsigned char *message_name_length(const struct inbox *inbox, struct message *message)
{
    return (unsigned char *)message_cleanup(inbox, message) - 1;
}

/* Copies as much of the name as fits between the arguments and the end of the trailer. rt-safe */
void message_set_name(const struct inbox *inbox, struct message *message, size_t args_size, const char *name);

/* rt-safe unless the consumer is parked, from any thread. It is inline and calls nothing, because a producer that has
 * slept finds its caches and branch predictors cold, and then each call into another page costs more than the whole of
 * this does warm. */
__attribute__((always_inline)) static inline enum tct_status
inbox_put(struct inbox *inbox, const struct tct_task_options *options, const struct tct_task *task)
{
    if (UNLIKELY(task->args_size > inbox->args_bytes))
        return TCT_TOO_BIG;
    if (inbox->fault && UNLIKELY(fault_is_latched(inbox->fault)))
        return inbox_refuse(inbox, TCT_FAULTED, options->name, false);
    cleanup_fn *cleanup = task->cleanup;
    if (cleanup && !cleanup_try_reserve(inbox->cleanups))
        return inbox_refuse(inbox, TCT_FULL, options->name, true);

    struct queue_claim claim;
    enum tct_status status = queue_try_claim(&inbox->queue, &claim);
    if (UNLIKELY(status != TCT_OK)) {
        if (cleanup)
            cleanup_unreserve(inbox->cleanups);
        return inbox_refuse(inbox, status, options->name, false);
    }

    struct message *message = (struct message *)claim.cell;
    message->run = task->run;
    message->context = task->context;
    message->deadline_ns = (uint64_t)options->deadline_ns & INT64_MAX;
    message->has_trailer = false;
    if (cleanup || options->name) {
        message->has_trailer = true;
        *message_cleanup(inbox, message) = cleanup;
        *message_name_length(inbox, message) = 0;
        if (options->name)
            message_set_name(inbox, message, task->args_size, options->name);
    }
    copy_small(message->args, task->args, task->args_size);
    queue_publish(claim);
    if (UNLIKELY(atomic_load_explicit(&inbox->parked, memory_order_seq_cst)))
        inbox_unpark(inbox);
    return TCT_OK;
}

/* Brings the counters' `accepted` and `peak` up to date, which producers have no time for. rt-safe, from any thread. */
void inbox_publish(struct inbox *inbox);

/* Has the consumer drop, not run, all that has been accepted so far. From any thread, before a fault is cleared. */
void inbox_void_backlog(struct inbox *inbox);

struct inbox_limits {
    uint64_t tasks;
    int64_t until_ns;               /* no task but the first starts from then on */
    const _Atomic int64_t *stop_ns; /* nor any once this is not TCT_FOREVER */
};

/* The rest is for the consumer. A cycle's runs tasks while the inbox is open, and returns the time afterwards. rt-safe
 */
int64_t inbox_run(struct inbox *inbox, struct inbox_limits limits, int64_t now_ns);

/* Runs or expires one task, open or not. `watched` says that a queue_watch has fired, which spares a look at the ticket
 * word. */
bool inbox_try_run_one(struct inbox *inbox, bool watched);

/* Sleeps until there may be a task. Returns false, at once, when it is closed and empty. */
bool inbox_park(struct inbox *inbox);

/* Whether a consumer that is never idle should wake the service by now. */
static inline bool inbox_has_many_cleanups(const struct inbox *inbox)
{
    return inbox->cleanups_pushed >= 128;
}

static inline bool inbox_is_empty(const struct inbox *inbox)
{
    return queue_depth(&inbox->queue, queue_claimed(&inbox->queue)) == 0;
}

/* Has the cleanups of the tasks finished so far run soon. rt-wake */
void inbox_wake_service(struct inbox *inbox);

/* Drops what a closed inbox holds. Returns false while a producer is still inside. */
bool inbox_try_drop_backlog(struct inbox *inbox);

#endif
