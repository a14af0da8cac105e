/* Failure events: raised on any thread, then held back, put into words and delivered on an ordinary one. */
#include "telemetry/events.h"

#include "base/text.h"
#include "base/util.h"
#include "hal/descriptor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <tactus/units.h>
#include <unistd.h>

static const int64_t GATHER_NS = 20 * TCT_MS; /* lets a burst finish, so that it makes one event */
static const int64_t QUIET_NS = TCT_S;        /* between two events of one source */

const char *tct_event_kind_name(enum tct_event_kind kind)
{
#define KIND_NAME(name, text) text,
    static const char *const names[] = { TCT_EVENT_KINDS(KIND_NAME) };
    return (size_t)kind < COUNT_OF(names) ? names[kind] : "unknown";
}

int events_init(struct events *events, struct kernel *kernel, struct run_record *run, bool gathers)
{
    int fd;
    int failure = hal_eventfd_open(&fd);
    if (failure)
        return failure;
    *events = (struct events){kernel,
                              &run->events,
                              &run->log,
                              .next_due_ns = INT64_MAX,
                              .fd = fd,
                              .gather_ns = gathers ? GATHER_NS : 0,
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    return 0;
}

void events_destroy(struct events *events)
{
    if (events->log)
        close(events->fd);
    free(atomic_load(&events->private_lines));
}

struct log *events_make_private_lines(struct events *events)
{
    struct log *twin = atomic_load(&events->private_lines);
    if (!twin && (twin = aligned_alloc(alignof(struct log), sizeof *twin)))
        atomic_store(&events->private_lines, memset(twin, 0, sizeof *twin));
    return twin;
}

void event_describe_by_text(const struct event_source *source, char *text, size_t size)
{
    text_format(text, size, "%s", source->text);
}

void event_source_init(struct event_source *source, struct events *events, enum tct_event_kind kind,
                       event_describe_fn *describe, const char *owner)
{
    *source = (struct event_source){.events = events, .kind = kind, .describe = describe, .owner = owner};
}

void event_raise(struct event_source *source, const struct occurrence *occurrence)
{
    struct events *events = source->events;
    counter_add_shared(&events->log->occurrences[source->kind], 1);
    /* Acquire: the previous details have been read. Pairs with the exchange in log_source. */
    if (atomic_fetch_add_explicit(&source->unreported, 1, memory_order_acquire) != 0)
        return;

    text_copy(source->task, sizeof source->task, occurrence->task);
    text_copy(source->executor, sizeof source->executor, occurrence->executor);
    source->first = *occurrence;
    source->first.task = source->task;
    source->first.executor = source->executor;
    source->first_ns = kernel_now(events->kernel);

    stack_push(&events->raised, &source->link);
}

static struct event_source *source_of(struct link *link)
{
    return CONTAINER_OF(link, struct event_source, link);
}

static void hold_raised(struct events *events)
{
    struct link **end = &events->held;
    while (*end)
        end = &(*end)->next;
    stack_take_all(&events->raised, end);
}

/* Takes the source at `link` off the held list and writes its event. */
static void log_source(struct events *events, struct link **link)
{
    struct event_source *source = source_of(*link);
    *link = source->link.next;

    struct event_log *log = events->log;
    struct tct_event *event = &(struct tct_event){
        .sequence = counter_read(&log->written),
        .time_ns = source->first_ns,
        .kind = source->kind,
        .status = source->first.status,
        .code = source->first.code,
    };
    text_format(event->source, sizeof event->source, "%s%s%s", source->owner, source->member ? "." : "",
                source->member ? source->member : "");
    source->describe(source, event->message, sizeof event->message);

    /* Release: the details may be overwritten from here on. Pairs with the fetch-add in event_raise. */
    event->count = atomic_exchange_explicit(&source->unreported, 0, memory_order_release);
    if (event->count > 1)
        text_append(event->message, sizeof event->message, " (and %" PRIu64 " more)", event->count - 1);
    counter_add(&log->begun, 1);
    words_store(log->history[event->sequence % TCT_EVENT_HISTORY], event, WORDS_IN(*event));
    counter_add(&log->written, 1);
    source->quiet_until_ns = time_after(kernel_now(events->kernel), QUIET_NS);
    hal_eventfd_signal(events->fd);
}

/* Stops short of overwriting what the callback has yet to see. */
static void log_due(struct events *events, bool release_held)
{
    int64_t now_ns = kernel_now(events->kernel);
    int64_t next_due_ns = INT64_MAX;
    for (struct link **link = &events->held; *link;) {
        if (counter_read(&events->log->written) - events->delivered >= TCT_EVENT_HISTORY)
            break;
        int64_t due_ns = max_i64(source_of(*link)->first_ns + events->gather_ns, source_of(*link)->quiet_until_ns);
        if (release_held || due_ns <= now_ns) {
            log_source(events, link);
        } else {
            next_due_ns = min_i64(next_due_ns, due_ns);
            link = &(*link)->next;
        }
    }
    atomic_store_explicit(&events->next_due_ns, next_due_ns, memory_order_relaxed);
}

static uint64_t event_log_oldest(const struct event_log *log)
{
    const uint64_t written = counter_read(&log->written);
    return written > TCT_EVENT_HISTORY ? written - TCT_EVENT_HISTORY : 0;
}

static bool take_at(const struct event_log *log, uint64_t *cursor, struct tct_event *event)
{
    if (*cursor < event_log_oldest(log))
        *cursor = event_log_oldest(log);
    if (*cursor == counter_read(&log->written))
        return false;
    words_load(event, log->history[(*cursor)++ % TCT_EVENT_HISTORY], WORDS_IN(*event));
    return true;
}

/* Lets go of the lock meanwhile. */
static void call_back(struct events *events, const struct tct_event *event, _Atomic uint32_t *progress)
{
    tct_event_fn *callback = events->callback;
    void *context = events->context;
    readers_enter(&events->callers);
    pthread_mutex_unlock(&events->lock);
    if (callback)
        callback(event, context);
    readers_leave_alone(&events->callers);
    atomic_fetch_add_explicit(progress, 1, memory_order_relaxed);
    pthread_mutex_lock(&events->lock);
}

/* Only as many as can be waiting, so that a callback that logs cannot keep this going. */
static void deliver_lines(struct events *events, _Atomic uint32_t *progress)
{
    struct log *lines = events->lines;
    const uint64_t end = counter_read(&lines->next);
    for (struct tct_event line; log_take(lines, end, events->callback ? &line : NULL);) {
        if (!events->callback)
            continue;
        const struct log *twin = atomic_load(&events->private_lines);
        if (twin)
            log_read(twin, line.sequence, &line);
        call_back(events, &line, progress);
    }
}

void events_deliver(struct events *events, bool release_held, _Atomic uint32_t *progress)
{
    pthread_mutex_lock(&events->lock);
    deliver_lines(events, progress);
    hold_raised(events); /* once, so that a callback that causes events cannot keep this going */
    for (log_due(events, release_held); events->delivered != counter_read(&events->log->written);
         log_due(events, release_held)) {
        for (struct tct_event event; take_at(events->log, &events->delivered, &event);)
            call_back(events, &event, progress);
    }
    pthread_mutex_unlock(&events->lock);
}

void event_source_retire(struct event_source *source)
{
    struct events *events = source->events;
    if (!events)
        return;
    pthread_mutex_lock(&events->lock);
    if (atomic_load_explicit(&source->unreported, memory_order_relaxed) != 0) {
        hold_raised(events);
        struct link **link = &events->held;
        while (*link && *link != &source->link)
            link = &(*link)->next;
        if (*link)
            log_source(events, link);
        atomic_store_explicit(&events->next_due_ns, 0, memory_order_relaxed);
    }
    pthread_mutex_unlock(&events->lock);
}

bool events_set_callback(struct events *events, tct_event_fn *callback, void *context, int64_t until_ns)
{
    pthread_mutex_lock(&events->lock);
    events->callback = callback;
    events->context = context;
    const struct readers_look look = readers_look(&events->callers);
    pthread_mutex_unlock(&events->lock);
    return readers_await(look, &hal_linux, until_ns);
}

bool events_have_callback(struct events *events)
{
    pthread_mutex_lock(&events->lock);
    const bool has_callback = events->callback;
    pthread_mutex_unlock(&events->lock);
    return has_callback;
}

bool events_next(struct events *events, struct tct_event *event)
{
    pthread_mutex_lock(&events->lock);
    bool taken = take_at(events->log, &events->read, event);
    if (events->read == counter_read(&events->log->written))
        hal_eventfd_clear(events->fd);
    pthread_mutex_unlock(&events->lock);
    return taken;
}

void events_copy_text(struct events *events, char *text, size_t size, const char *from)
{
    pthread_mutex_lock(&events->lock);
    text_copy(text, size, from);
    pthread_mutex_unlock(&events->lock);
}

void event_raise_text(struct event_source *source, char *text, size_t size, const char *from)
{
    event_source_retire(source);
    events_copy_text(source->events, text, size, from);
    event_raise(source, &(struct occurrence){0});
}
