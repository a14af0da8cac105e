/* Failure events. Each thing that can fail owns a source, which counts occurrences and keeps the details of the first
 * one not yet reported. So raising needs no queue and cannot overflow, and a flood becomes one event with a count. */
#ifndef TELEMETRY_EVENTS_H
#define TELEMETRY_EVENTS_H

#include "base/readers.h"
#include "base/stack.h"
#include "hal/kernel.h"
#include "telemetry/records.h"

#include <pthread.h>

struct occurrence {
    enum tct_status status;
    int code;
    uint64_t slot;
    int64_t amount_ns;
    const char *task; /* these two are copied, and may be NULL */
    const char *executor;
};

struct event_source;

/* Says what happened, in the words that follow the source's name. */
typedef void event_describe_fn(const struct event_source *source, char *text, size_t size);

event_describe_fn event_describe_by_text; /* gives the source's `text` */

struct event_source {
    struct events *events;
    enum tct_event_kind kind;
    event_describe_fn *describe;
    const char *owner;  /* the source's name is "owner" or "owner.member" */
    const char *member; /* or NULL */
    const char *text;   /* for `describe`, where the owner has the words ready */

    /* Whoever takes this from 0 fills in the fields below it and lists the source. */
    _Atomic uint64_t unreported;
    struct occurrence first;
    int64_t first_ns;
    char task[TCT_NAME_SIZE];
    char executor[TCT_NAME_SIZE];
    struct link link;

    int64_t quiet_until_ns; /* under the lock */
};

struct events {
    struct kernel *kernel;
    struct event_log *log;
    struct log *lines;
    _Atomic(struct log *) private_lines; /* the log's twin, from when it is first needed: see log_write_twice */
    struct stack raised;
    _Atomic int64_t next_due_ns; /* when `held` or the callback next needs attention */
    int fd;
    int64_t gather_ns;

    pthread_mutex_t lock; /* guards the rest, and the log's history */
    struct link *held;
    uint64_t read;      /* by tct_event_next */
    uint64_t delivered; /* to the callback */
    tct_event_fn *callback;
    void *context;
    struct readers callers; /* of the callback */
};

/* With `gathers`, an event waits a little for the rest of its burst. Returns 0 or an errno. */
int events_init(struct events *events, struct kernel *kernel, struct run_record *run, bool gathers);
void events_destroy(struct events *events);

void event_source_init(struct event_source *source, struct events *events, enum tct_event_kind kind,
                       event_describe_fn *describe, const char *owner);

/* Logs what the source still holds, so that it can be freed. Nobody may be raising it. */
void event_source_retire(struct event_source *source);

/* Makes the log's twin, unless there is one. Returns NULL if memory runs out. For one thread at a time. */
struct log *events_make_private_lines(struct events *events);

/* rt-safe */
void event_raise(struct event_source *source, const struct occurrence *occurrence);

/* For a source with one raiser: whether nothing reads its `text` any more. Acquire, as in event_raise. */
static inline bool event_source_is_idle(const struct event_source *source)
{
    return atomic_load_explicit(&source->unreported, memory_order_acquire) == 0;
}

/* Logs the events that are due, or all of them, and calls the callback. For one thread at a time. */
void events_deliver(struct events *events, bool release_held, _Atomic uint32_t *progress);

static inline bool events_due(struct events *events)
{
    return !stack_is_empty(&events->raised) || log_has_news(events->lines) ||
           atomic_load_explicit(&events->next_due_ns, memory_order_relaxed) <= kernel_now(events->kernel);
}

/* Returns false if a call of the previous one is still running at `until_ns` on the real clock. */
bool events_set_callback(struct events *events, tct_event_fn *callback, void *context, int64_t until_ns);
bool events_have_callback(struct events *events);
bool events_next(struct events *events, struct tct_event *event);

/* For a text that a source describes its events by, which it does under the events' lock. */
void events_copy_text(struct events *events, char *text, size_t size, const char *from);

/* Raises an event that says `from`, for a source whose text is `text`. What that had to say before is kept first. */
void event_raise_text(struct event_source *source, char *text, size_t size, const char *from);

#endif
