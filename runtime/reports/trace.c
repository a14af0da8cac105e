/* The flight recorders as Chrome trace JSON: a track for each cycle, with its tasks inside its ticks, and one for
 * events and the log. It is written an event at a time, since a trace can be far larger than a report. */
#include "runtime/core/util.h"
#include "runtime/reports/report.h"

#include <stdlib.h>
#include <tactus/table.h>

enum {
    EVENTS_TRACK = 1 /* the cycles follow */
};

struct tracer {
    const struct view *view;
    FILE *out;
    int64_t origin_ns;
    enum tct_status status;
    const struct view_entry *cycle;
    int track;
    int64_t track_end_ns;
    struct span parts[TCT_MAX_TASKS + 2]; /* of the tick that comes next */
    size_t part_count;
};

static json_t *microseconds(int64_t time_ns)
{
    return json_real((double)time_ns / 1e3);
}

static void put(struct tracer *tracer, const char *separator, json_t *event)
{
    event = json_with_all(event, json_pack("{si si}", "pid", 1, "tid", tracer->track));
    char *text = event ? json_dumps(event, JSON_COMPACT | JSON_REAL_PRECISION(16)) : NULL;
    if (text)
        fprintf(tracer->out, "%s%s", separator, text);
    else
        tracer->status = TCT_NO_MEMORY;
    free(text);
    json_decref(event);
}

static json_t *naming(const char *what, const char *name)
{
    return json_pack("{ss ss s{ss}}", "ph", "M", "name", what, "args", "name", name);
}

static void put_slice(struct tracer *tracer, const char *name, int64_t start_ns, int64_t duration_ns, json_t *details)
{
    put(tracer, ",\n",
        json_pack("{ss ss so so so}", "ph", "X", "name", name, "ts",
                  microseconds(view_time(start_ns) - tracer->origin_ns), "dur", microseconds(max_i64(duration_ns, 0)),
                  "args", details));
}

static void put_instant(struct tracer *tracer, json_t *name, int64_t time_ns, json_t *details)
{
    put(tracer, ",\n",
        json_pack("{ss ss so so so}", "ph", "i", "s", "t", "name", name, "ts",
                  microseconds(view_time(time_ns) - tracer->origin_ns), "args", details));
}

static const char *name_of(const struct tracer *tracer, uint64_t who)
{
    const char *name = view_name(tracer->view, tracer->cycle->head.serial, who);
    return name ? name : "(removed)";
}

static void put_parts(struct tracer *tracer)
{
    for (const struct span *part = tracer->parts; part < tracer->parts + tracer->part_count; part++)
        put_slice(tracer, name_of(tracer, part->number), part->start_ns, part->duration_ns, json_object());
    tracer->part_count = 0;
}

/* Perfetto needs slices to nest, and takes the first of two that start together for the outer one. */
static void put_span(const struct span *span, void *context)
{
    struct tracer *tracer = context;
    if (tracer->part_count == COUNT_OF(tracer->parts))
        put_parts(tracer);
    if (!(span->flags & SPAN_TICK)) {
        tracer->parts[tracer->part_count++] = *span;
        return;
    }
    json_t *details = json_pack("{sI sI sb}", "slot", (json_int_t)span->number, "latency_ns",
                                (json_int_t)span->latency_ns, "faulted", span->flags & SPAN_FAULTED);
    if (span->flags & SPAN_MISSED)
        details = json_with(details, "cause", json_string(tct_miss_cause_name(span->cause)));
    const int64_t start_ns = view_time(span->start_ns);
    const int64_t from_ns = min_i64(max_i64(start_ns - span->latency_ns, tracer->track_end_ns), start_ns);
    tracer->track_end_ns = start_ns + view_time(span->duration_ns);
    put_slice(tracer, span->flags & SPAN_MISSED ? "missed tick" : "tick", from_ns, tracer->track_end_ns - from_ns,
              details);
    put_parts(tracer);
}

static void put_cycle(struct tracer *tracer, const struct view_entry *cycle)
{
    tracer->cycle = cycle;
    tracer->track_end_ns = INT64_MIN;
    put(tracer, ",\n", naming("thread_name", cycle->head.name));
    for (const struct view_entry *entry = cycle + 1; view_belongs(tracer->view, entry, cycle); entry++)
        if (entry->head.kind == RECORD_HISTORY &&
            !recorder_replay(record_recorder(entry->record), entry->head.size - sizeof(struct history_record), put_span,
                             tracer))
            tracer->status = TCT_NO_MEMORY;

    put_parts(tracer);
    const struct cycle_record *record = cycle->record;
    const uint64_t who = counter_read(&record->running_who);
    const int64_t since_ns = view_time((int64_t)counter_read(&record->running_since_ns));
    if (who != WHO_NOBODY && since_ns >= tracer->track_end_ns &&
        (tracer->view->is_dead || tracer->view->now_ns - since_ns > record->period_ns))
        put_slice(tracer, name_of(tracer, who), since_ns, tracer->view->now_ns - since_ns,
                  json_pack("{sb}", "returned", false));
}

static void put_event(const struct tct_event *event, void *context)
{
    const bool is_log = event->kind == TCT_EVENT_LOG;
    put_instant(context,
                is_log ? view_text(event->message, sizeof event->message)
                       : json_string(tct_event_kind_name(event->kind)),
                event->time_ns,
                json_pack("{so so}", "source", view_text(event->source, sizeof event->source), "message",
                          view_text(event->message, sizeof event->message)));
}

enum tct_status trace_write(const struct view *view, FILE *out)
{
    struct tracer tracer = {view, out, view_time(view->run->opened_ns), TCT_OK, .track = EVENTS_TRACK};
    fprintf(out, "{\"traceEvents\":[\n");
    put(&tracer, "", naming("process_name", view->name));
    put(&tracer, ",\n", naming("thread_name", "events and log"));
    view_events(view, put_event, &tracer);
    view_log(view, put_event, &tracer);
    for (const struct view_entry *entry = view->entries; entry < view->entries + view->count; entry++) {
        if (entry->head.kind == RECORD_CYCLE) {
            tracer.track++;
            put_cycle(&tracer, entry);
        }
    }
    fprintf(out, "\n],\"displayTimeUnit\":\"ns\",\"tactus\":%d}\n", REPORT_VERSION);
    return fflush(out) == 0 && !ferror(out) ? tracer.status : TCT_IO_ERROR;
}
