/* An executor's intake. */
#include "executor/inbox.h"

#include "base/journal.h"
#include "base/task_name.h"
#include "base/text.h"
#include "base/util.h"

#include <tactus/units.h>

enum {
    CLEANUP_BACKLOG = 1024, /* cleanups that may wait for the service while the queue is full again */
    EXPIRED_BURST = 256,    /* expired tasks that a late tick will clear to reach a live one */
};

static size_t cell_size(struct inbox_shape shape)
{
    const size_t least_trailer = TASK_NAME_LEAST_BYTES + 1 + sizeof(cleanup_fn *);
    return round_up(sizeof(struct message) + shape.args_bytes + least_trailer, HAL_CACHE_LINE);
}

void message_set_name(const struct inbox *inbox, struct message *message, size_t args_size, const char *name)
{
    unsigned char *end = message_name_length(inbox, message);
    const size_t room = (size_t)(end - message->args) - args_size;
    const size_t length = strnlen(name, room < TCT_NAME_SIZE ? room : TCT_NAME_SIZE - 1);
    copy_small(end - length, name, length);
    *end = (unsigned char)length;
}

/* Raises one of the inbox's events for a task that has been taken and not yet finished. */
__attribute__((cold)) static void raise_for(struct inbox *inbox, struct message *message, enum inbox_event event,
                                            struct occurrence occurrence)
{
    struct task_name name = {""};
    const unsigned char *end = message_name_length(inbox, message);
    if (message->has_trailer)
        memcpy(name.text, end - *end, *end);
    occurrence.task = name.text;
    event_raise(&inbox->events[event], &occurrence);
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
    text_format(text, size, "%s was refused: %s", task_phrase(source->first.task, "a task").text,
                source->first.code ? "too many cleanups are waiting to run" : tct_status_text(source->first.status));
}

static struct task_phrase queued_task(const struct event_source *source)
{
    return task_phrase(source->first.task, "a queued task");
}

static void describe_expiry(const struct event_source *source, char *text, size_t size)
{
    text_format(text, size, "%s was dropped %s past its deadline", queued_task(source).text,
                tct_duration_format(source->first.amount_ns).text);
}

static void describe_stop(const struct event_source *source, char *text, size_t size)
{
    text_format(text, size, "%s was dropped at the %s", queued_task(source).text,
                source->first.status == TCT_FAULTED ? "fault" : "stop");
}

static void describe_error(const struct event_source *source, char *text, size_t size)
{
    text_format(text, size, "%s returned %d", queued_task(source).text, source->first.code);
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
        [INBOX_AT_FAULT] = {TCT_EVENT_DROP, describe_stop},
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

enum tct_status inbox_refuse(struct inbox *inbox, enum tct_status status, const char *task, bool for_cleanups)
{
    if (for_cleanups && !queue_is_open(&inbox->queue))
        status = TCT_NOT_RUNNING;
    bool full = status == TCT_FULL;
    if (full && !for_cleanups)
        counter_raise_shared(&inbox->counters->peak, inbox->counters->capacity);
    counter_add_shared(full ? &inbox->counters->full : &inbox->counters->not_running, 1);
    event_raise(&inbox->events[full ? INBOX_FULL : INBOX_NOT_RUNNING],
                &(struct occurrence){.status = status, .code = full && for_cleanups, .task = task});
    return status;
}

/* In this order, for record_queue_stats. */
static void count_claims(struct queue_counters *counters, uint64_t claimed, uint64_t depth)
{
    counter_raise_shared(&counters->peak, depth);
    counter_raise_shared(&counters->accepted, claimed);
}

/* The finished tasks are counted second, so the depth is never more than it really was. */
void inbox_publish(struct inbox *inbox)
{
    struct queue_counters *counters = inbox->counters;
    const uint64_t claimed = queue_claimed(&inbox->queue);
    const uint64_t finished =
        counter_read(&counters->executed) + counter_read(&counters->expired) + counter_read(&counters->at_stop);
    count_claims(counters, claimed, claimed > finished ? claimed - finished : 0);
}

static void describe(struct executor *executor, struct tct_capabilities *capabilities)
{
    struct inbox *inbox = executor->inbox;
    inbox_publish(inbox);
    const struct tct_queue_stats stats = record_queue_stats(inbox->counters);
    capabilities->running = queue_is_open(&inbox->queue);
    capabilities->takes_dispatch = true;
    capabilities->depth = stats.depth;
    capabilities->capacity = stats.capacity;
}

const struct executor_ops inbox_ops = {describe};

enum tct_status tct_queue_stats_read(struct tct_runtime *runtime, const char *executor, struct tct_queue_stats *stats)
{
    if (!runtime || !executor || !stats)
        return TCT_INVALID;
    const struct tct_executor_handle handle = registry_resolve(&runtime->registry, executor);
    const struct executor *pinned = registry_pin(&runtime->registry, handle);
    if (!pinned)
        return TCT_NOT_FOUND;
    struct inbox *inbox = pinned->inbox;
    if (inbox) {
        inbox_publish(inbox);
        *stats = record_queue_stats(inbox->counters);
    }
    registry_unpin(&runtime->registry, handle);
    return journal_status(CALL_STATS, inbox ? TCT_OK : TCT_NOT_FOUND, stats, sizeof *stats);
}

static struct message *try_take(struct inbox *inbox, uint64_t claimed)
{
    return (struct message *)queue_try_take(&inbox->queue, claimed);
}

/* The depth falls only here, so this is where its peak is. `claimed` is as for queue_try_take. The count comes before
 * the cell is offered again, so that the counters never show more than `capacity` waiting. */
__attribute__((always_inline)) static inline void finish(struct inbox *inbox, struct message *message, uint64_t claimed,
                                                         struct counter *count, enum tct_status outcome)
{
    count_claims(inbox->counters, claimed, queue_depth(&inbox->queue, claimed));
    counter_add(count, 1);
    if (message->has_trailer && *message_cleanup(inbox, message)) {
        cleanup_push(inbox->cleanups, (struct cleanup){*message_cleanup(inbox, message), message->context, outcome});
        inbox->cleanups_pushed++;
    }
    queue_free(&inbox->queue, &message->cell);
}

static bool drop_if_expired(struct inbox *inbox, struct message *message, int64_t now_ns)
{
    int64_t late_ns = now_ns - (int64_t)message->deadline_ns;
    if (message->deadline_ns == 0 || late_ns <= 0)
        return false;
    raise_for(inbox, message, INBOX_EXPIRED, (struct occurrence){.status = TCT_EXPIRED, .amount_ns = late_ns});
    finish(inbox, message, queue_claimed(&inbox->queue), &inbox->counters->expired, TCT_EXPIRED);
    return true;
}

void inbox_void_backlog(struct inbox *inbox)
{
    atomic_store_explicit(&inbox->void_before, queue_claimed(&inbox->queue), memory_order_relaxed);
}

/* The latch is read after the task was taken and before `void_before`, so a fault between its dispatch and now is seen
 * in one of the two. */
static bool drop_if_void(struct inbox *inbox, struct message *message)
{
    if (!fault_is_latched(inbox->fault) && queue_ticket_of(&inbox->queue, &message->cell) >=
                                               atomic_load_explicit(&inbox->void_before, memory_order_relaxed))
        return false;
    raise_for(inbox, message, INBOX_AT_FAULT, (struct occurrence){.status = TCT_FAULTED});
    finish(inbox, message, queue_claimed(&inbox->queue), &inbox->counters->at_stop, TCT_FAULTED);
    return true;
}

/* A consumer that watches cells leaves the ticket word alone, unless another task has come in the meantime. */
__attribute__((always_inline)) static inline void execute(struct inbox *inbox, struct message *message, bool watched)
{
    const struct queue *queue = &inbox->queue;
    const int code =
        UNLIKELY(inbox->run) ? inbox->run(inbox, message) : message->run(message->context, message->args, NULL);
    if (UNLIKELY(code))
        raise_for(inbox, message, INBOX_ERROR, (struct occurrence){.status = TCT_TASK_FAILED, .code = code});
    const uint64_t claimed =
        watched && !queue_watch_fired(queue_watch_head(queue)) ? queue->head : queue_claimed(queue);
    finish(inbox, message, claimed, &inbox->counters->executed, code ? TCT_TASK_FAILED : TCT_OK);
    if (code)
        counter_add(&inbox->counters->errors, 1);
}

int64_t inbox_run(struct inbox *inbox, struct inbox_limits limits, int64_t now_ns)
{
    uint64_t executed = 0;
    for (uint64_t expired = 0; executed < limits.tasks && expired <= inbox->queue.capacity;) {
        if (now_ns >= limits.until_ns && (executed > 0 || expired >= EXPIRED_BURST))
            break;
        bool stopping =
            !queue_is_open(&inbox->queue) || atomic_load_explicit(limits.stop_ns, memory_order_relaxed) != TCT_FOREVER;
        struct message *message = stopping ? NULL : try_take(inbox, queue_claimed(&inbox->queue));
        if (!message)
            break;
        if (drop_if_void(inbox, message) || drop_if_expired(inbox, message, now_ns)) {
            expired++;
        } else {
            execute(inbox, message, false);
            executed++;
        }
        now_ns = kernel_now(inbox->runtime->kernel);
    }
    return now_ns;
}

bool inbox_try_run_one(struct inbox *inbox, bool watched)
{
    struct message *message = try_take(inbox, watched ? inbox->queue.head + 1 : queue_claimed(&inbox->queue));
    if (message && (message->deadline_ns == 0 || !drop_if_expired(inbox, message, kernel_now(inbox->runtime->kernel))))
        execute(inbox, message, watched);
    return message != NULL;
}

/* Every producer that finds the consumer parked wakes it, so that none depends on another that may be frozen. */
void inbox_unpark(struct inbox *inbox)
{
    atomic_fetch_add_explicit(&inbox->wakes, 1, memory_order_seq_cst);
    inbox->runtime->kernel->wake(inbox->runtime->kernel, &inbox->wakes);
}

/* A producer claims and then looks at `parked`; this sets `parked` and then looks for claims. One sees the other. A
 * claim that is seen may belong to a producer that has looked already, so then the sleep is short. */
bool inbox_park(struct inbox *inbox)
{
    struct kernel *kernel = inbox->runtime->kernel;
    uint32_t wakes = atomic_load_explicit(&inbox->wakes, memory_order_seq_cst);
    atomic_store_explicit(&inbox->parked, true, memory_order_seq_cst);
    bool open = queue_is_open(&inbox->queue);
    bool empty = inbox_is_empty(inbox);
    if (empty ? open : !inbox_try_run_one(inbox, false))
        kernel_wait(kernel, &inbox->wakes, wakes, empty ? TCT_FOREVER : kernel_now(kernel) + 50 * TCT_US);
    atomic_store_explicit(&inbox->parked, false, memory_order_relaxed);
    return open || !empty;
}

void inbox_wake_service(struct inbox *inbox)
{
    if (inbox->cleanups_pushed > 0)
        service_wake(&inbox->runtime->service);
    inbox->cleanups_pushed = 0;
}

bool inbox_try_drop_backlog(struct inbox *inbox)
{
    for (struct message *message; (message = try_take(inbox, queue_claimed(&inbox->queue)));) {
        raise_for(inbox, message, INBOX_AT_STOP, (struct occurrence){.status = TCT_NOT_RUNNING});
        finish(inbox, message, queue_claimed(&inbox->queue), &inbox->counters->at_stop, TCT_NOT_RUNNING);
    }
    inbox_wake_service(inbox);
    return inbox_is_empty(inbox);
}
