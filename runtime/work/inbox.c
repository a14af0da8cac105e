/* An executor's intake. */
#include "runtime/work/inbox.h"

#include "runtime/core/text.h"
#include "runtime/core/util.h"

#include <string.h>
#include <tactus/units.h>

enum {
    CLEANUP_BACKLOG = 1024, /* cleanups that may wait for the service while the queue is full again */
    EXPIRED_BURST = 256,    /* expired tasks that a late tick will clear to reach a live one */
};

/* The arguments follow, then the cleanup if there is one. So a task with up to 32 bytes and no cleanup touches one
 * cache line. */
struct message {
    struct queue_cell cell;
    int (*run)(void *context, const void *args, void *result);
    void *context;
    uint64_t deadline_ns : 63;
    uint64_t has_cleanup : 1;
    alignas(max_align_t) unsigned char args[];
};

typedef void cleanup_fn(void *context, enum tct_status outcome);

static size_t cell_size(struct inbox_shape shape)
{
    return round_up(sizeof(struct message) + shape.args_bytes + sizeof(cleanup_fn *), HAL_CACHE_LINE);
}

static cleanup_fn **cleanup_of(const struct inbox *inbox, struct message *message)
{
    return (cleanup_fn **)(void *)((char *)message + inbox->queue.cell_size) - 1;
}

size_t inbox_size(struct inbox_shape shape)
{
    return queue_size(shape.capacity, cell_size(shape));
}

size_t inbox_cleanups_size(struct inbox_shape shape)
{
    return cleanup_ring_size(shape.capacity + CLEANUP_BACKLOG);
}

static void describe_refusal(const struct event_source *source, char *text, size_t size)
{
    const char *task = source->first.task;
    text_format(text, size, "%s%s%s was refused: %s", *task ? "task \"" : "a task", task, *task ? "\"" : "",
                source->first.code ? "too many cleanups are waiting to run" : tct_status_text(source->first.status));
}

static void describe_expiry(const struct event_source *source, char *text, size_t size)
{
    text_format(text, size, "a queued task was dropped %s past its deadline",
                tct_duration_format(source->first.amount_ns).text);
}

static void describe_stop(const struct event_source *source, char *text, size_t size)
{
    (void)source;
    text_format(text, size, "a queued task was dropped at the stop");
}

static void describe_error(const struct event_source *source, char *text, size_t size)
{
    text_format(text, size, "a queued task returned %d", source->first.code);
}

int inbox_init(struct inbox *inbox, struct tct_runtime *runtime, const char *name, struct inbox_shape shape,
               struct queue_counters *counters, void *memory)
{
    static const struct {
        enum tct_event_kind kind;
        event_describe_fn *describe;
    } events[INBOX_EVENTS] = {
        [INBOX_FULL] = {TCT_EVENT_DROP, describe_refusal},
        [INBOX_NOT_RUNNING] = {TCT_EVENT_DROP, describe_refusal},
        [INBOX_EXPIRED] = {TCT_EVENT_TIMEOUT, describe_expiry},
        [INBOX_AT_STOP] = {TCT_EVENT_DROP, describe_stop},
        [INBOX_ERROR] = {TCT_EVENT_TASK_ERROR, describe_error},
    };
    *inbox = (struct inbox){.args_bytes = shape.args_bytes, .counters = counters, .runtime = runtime};
    queue_init(&inbox->queue, shape.capacity, cell_size(shape), memory);
    for (size_t i = 0; i < INBOX_EVENTS; i++)
        event_source_init(&inbox->events[i], &runtime->events, events[i].kind, events[i].describe, name);
    return cleanup_ring_create(&runtime->service.cleanups, shape.capacity + CLEANUP_BACKLOG, &inbox->cleanups);
}

void inbox_destroy(struct inbox *inbox)
{
    for (size_t i = 0; i < INBOX_EVENTS; i++)
        event_source_retire(&inbox->events[i]);
    if (inbox->cleanups)
        cleanup_ring_abandon(inbox->cleanups);
}

__attribute__((cold)) static enum tct_status refuse(struct inbox *inbox, enum tct_status status, const char *task,
                                                    bool for_cleanups)
{
    bool full = status == TCT_FULL;
    counter_add_shared(full ? &inbox->counters->full : &inbox->counters->not_running, 1);
    event_raise(&inbox->events[full ? INBOX_FULL : INBOX_NOT_RUNNING],
                &(struct occurrence){.status = status, .code = for_cleanups, .task = task});
    return status;
}

enum tct_status inbox_put(struct inbox *inbox, const struct tct_task_options *options, const struct tct_task *task)
{
    if (task->args_size > inbox->args_bytes)
        return TCT_TOO_BIG;
    if (task->cleanup && !cleanup_try_reserve(inbox->cleanups)) {
        bool open = queue_is_open(&inbox->queue);
        return refuse(inbox, open ? TCT_FULL : TCT_NOT_RUNNING, options->name, open);
    }

    struct queue_claim claim;
    enum tct_status status = queue_try_claim(&inbox->queue, &claim);
    if (status != TCT_OK) {
        if (task->cleanup)
            cleanup_unreserve(inbox->cleanups);
        return refuse(inbox, status, options->name, false);
    }

    struct message *message = (struct message *)claim.cell;
    message->run = task->run;
    message->context = task->context;
    message->deadline_ns = (uint64_t)options->deadline_ns & INT64_MAX;
    message->has_cleanup = task->cleanup != NULL;
    if (task->cleanup)
        *cleanup_of(inbox, message) = task->cleanup;
    if (task->args_size > 0)
        memcpy(message->args, task->args, task->args_size);
    queue_publish(claim);
    return TCT_OK;
}

void inbox_publish(struct inbox *inbox)
{
    counter_raise_shared(&inbox->counters->accepted, queue_claimed(&inbox->queue));
}

static struct message *try_take(struct inbox *inbox)
{
    uint64_t claimed = queue_claimed(&inbox->queue);
    counter_raise_shared(&inbox->counters->accepted, claimed);
    counter_raise_shared(&inbox->counters->peak, queue_depth(&inbox->queue, claimed));
    return (struct message *)queue_try_take(&inbox->queue, claimed);
}

/* The count comes before the cell is offered again, so that the counters never show more than `capacity` waiting. */
static void finish(struct inbox *inbox, struct message *message, struct counter *count, enum tct_status outcome)
{
    counter_add(count, 1);
    if (message->has_cleanup) {
        cleanup_push(inbox->cleanups, (struct cleanup){*cleanup_of(inbox, message), message->context, outcome});
        inbox->cleanups_pushed = true;
    }
    queue_free(&inbox->queue, &message->cell);
}

static bool drop_if_expired(struct inbox *inbox, struct message *message, int64_t now_ns)
{
    int64_t late_ns = now_ns - (int64_t)message->deadline_ns;
    if (message->deadline_ns == 0 || late_ns <= 0)
        return false;
    event_raise(&inbox->events[INBOX_EXPIRED], &(struct occurrence){.status = TCT_EXPIRED, .amount_ns = late_ns});
    finish(inbox, message, &inbox->counters->expired, TCT_EXPIRED);
    return true;
}

static void execute(struct inbox *inbox, struct message *message)
{
    int code = message->run(message->context, message->args, NULL);
    finish(inbox, message, &inbox->counters->executed, code ? TCT_TASK_FAILED : TCT_OK);
    if (code) {
        counter_add(&inbox->counters->errors, 1);
        event_raise(&inbox->events[INBOX_ERROR], &(struct occurrence){.status = TCT_TASK_FAILED, .code = code});
    }
}

int64_t inbox_run(struct inbox *inbox, struct inbox_limits limits, int64_t now_ns)
{
    uint64_t executed = 0;
    for (uint64_t expired = 0; executed < limits.tasks && expired <= inbox->queue.capacity;) {
        if (now_ns >= limits.until_ns && (executed > 0 || expired >= EXPIRED_BURST))
            break;
        bool stopping =
            !queue_is_open(&inbox->queue) || atomic_load_explicit(limits.stop_ns, memory_order_relaxed) != TCT_FOREVER;
        struct message *message = stopping ? NULL : try_take(inbox);
        if (!message)
            break;
        if (drop_if_expired(inbox, message, now_ns)) {
            expired++;
        } else {
            execute(inbox, message);
            executed++;
        }
        now_ns = clock_now(&inbox->runtime->clock);
    }
    return now_ns;
}

void inbox_wake_service(struct inbox *inbox)
{
    if (inbox->cleanups_pushed)
        service_wake(&inbox->runtime->service);
    inbox->cleanups_pushed = false;
}

bool inbox_try_drop_backlog(struct inbox *inbox)
{
    for (struct message *message; (message = try_take(inbox));) {
        event_raise(&inbox->events[INBOX_AT_STOP], &(struct occurrence){.status = TCT_NOT_RUNNING});
        finish(inbox, message, &inbox->counters->at_stop, TCT_NOT_RUNNING);
    }
    inbox_wake_service(inbox);
    return inbox_is_empty(inbox);
}
