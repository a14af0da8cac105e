/* Reading one stretch of a recording, in one pass. */
#include "page/view.h"

#include <stdlib.h>
#include <string.h>

enum {
    RECENT_FAULTS = 16,
    MESSAGES_A_LOOK = 256, /* between two looks at the progress */
};

struct reading {
    struct view *view;
    struct view_source *source;
    const struct view_request *request;
    size_t *first_channel;             /* for each topic, or SIZE_MAX */
    size_t next_channel[MOST_SIGNALS]; /* of the same topic, since --signals may name several parts of one */
    json_t *faults;                    /* the latest whose events have not come */
    int64_t report_ns;                 /* of the latest report */
};

void view_free(struct view *view)
{
    for (size_t i = 0; view && i < view->count; i++)
        envelope_free(&view->envelopes[i]);
    free(view);
}

static void take_value(struct reading *reading, size_t channel, const struct tct_message *message)
{
    struct view *view = reading->view;
    const double seconds = view_seconds(reading->source, message->written_ns);
    const size_t column = axis_column(&view->timeline.axis, seconds);
    for (; channel != SIZE_MAX; channel = reading->next_channel[channel]) {
        cadence_note(&view->cadences[channel], seconds, message->sequence > view->envelopes[channel].sequence + 1);
        envelope_add(&view->envelopes[channel], column, message);
    }
}

/* A fault is told of twice: at its own time, and by an event soon after. Only the event tells of one that was re-armed
 * before the recorder looked. */
static bool repeats_a_fault(struct reading *reading, const json_t *event)
{
    for (size_t i = 0; text_is(event, "kind", "fault") && i < json_array_size(reading->faults); i++) {
        const json_t *fault = json_array_get(reading->faults, i);
        const int64_t delay_ns = number_at(event, "time_ns") - number_at(fault, "time_ns");
        const char *message = text_at(fault, "message");
        if (delay_ns >= 0 && delay_ns < TCT_S && strncmp(text_at(event, "message"), message, strlen(message)) == 0)
            return json_array_remove(reading->faults, i) == 0;
    }
    return false;
}

/* Entries that went by unseen are counted with this one if there was a report shortly before. In a dump they may be
 * hours older. */
static double unseen_with(const struct reading *reading, const json_t *entry)
{
    const bool was_followed = (double)number_at(entry, "time_ns") - (double)reading->report_ns < 2 * (double)TCT_S;
    return was_followed && number_at(entry, "lost_before") > 0 ? (double)number_at(entry, "lost_before") : 0;
}

static void mark(struct reading *reading, enum entry_kind kind, const json_t *entry, double seconds)
{
    struct timeline *timeline = &reading->view->timeline;
    const struct stretch time = {seconds - (double)number_at(entry, "duration_ns") / (double)TCT_S, seconds};
    const double count = (double)number_at(entry, "count");
    const char *text = text_at(entry, "message");
    if (kind == ENTRY_MISS)
        timeline_mark(timeline, MARK_MISS, time, 1 + unseen_with(reading, entry), text);
    else if (kind == ENTRY_SKIP)
        timeline_mark(timeline, MARK_SKIP, time, count + unseen_with(reading, entry), text);
    else if (kind == ENTRY_PARAM)
        timeline_mark(timeline, MARK_PARAM, time, json_is_true(value_at(entry, "is_change")), text);
    else if (kind == ENTRY_COMMAND || kind == ENTRY_LOSS)
        timeline_mark(timeline, kind == ENTRY_LOSS ? MARK_LOSS : MARK_COMMAND, time, 1, text);
    else if (text_is(entry, "kind", "drop"))
        timeline_mark(timeline, MARK_DROP, time, count, text);
    else if (text_is(entry, "kind", "fault") || text_is(entry, "kind", "stall"))
        timeline_mark(timeline, text_is(entry, "kind", "fault") ? MARK_FAULT : MARK_STALL, time, 1, text);
}

static void take_entry(struct reading *reading, const struct tct_message *message)
{
    const enum entry_kind kind = entry_kind_of(&reading->source->topics, message->topic);
    json_t *entry = kind < ENTRY_REPORT ? entry_make(&reading->source->topics, kind, message) : NULL;
    if (kind == ENTRY_REPORT)
        reading->report_ns = message->time_ns;
    if (kind == ENTRY_FAULT)
        insert_in_order(reading->faults, entry, "time_ns", RECENT_FAULTS);
    const bool is_repeat = kind == ENTRY_EVENT && repeats_a_fault(reading, entry);
    if (entry && !is_repeat)
        mark(reading, kind, entry, view_seconds(reading->source, message->time_ns));
    if (reading->request->on_entry && (!is_repeat || number_at(entry, "count") > 1))
        reading->request->on_entry(kind, entry, message, reading->request->context);
    json_decref(entry);
}

static enum tct_status select_topics(struct reading *reading, struct tct_error *error)
{
    const struct view_source *source = reading->source;
    size_t topics[MOST_SIGNALS + ENTRY_KIND_COUNT];
    size_t count = 0;
    memset(reading->first_channel, 0xff, source->info.topic_count * sizeof(size_t));
    for (size_t i = 0; i < source->signals->channel_count; i++) {
        const size_t topic = source->signals->channels[i].topic;
        reading->next_channel[i] = reading->first_channel[topic];
        reading->first_channel[topic] = i;
        topics[count++] = topic;
    }
    for (enum entry_kind kind = 0; kind < ENTRY_KIND_COUNT; kind++)
        if (source->topics.topics[kind] != SIZE_MAX)
            topics[count++] = source->topics.topics[kind];
    return tct_recording_select(source->recording, topics, count, reading->request->from_ns, reading->request->until_ns,
                                error);
}

static void show_progress(struct view_source *source)
{
    struct tct_recording_info info;
    if (tct_recording_describe(source->recording, &info) == TCT_OK)
        progress_line_show(&source->progress, info.progress);
}

static enum exit_status read_messages(struct reading *reading)
{
    struct view_source *source = reading->source;
    struct tct_error error;
    struct tct_message message;
    enum tct_status status = select_topics(reading, &error);
    for (uint64_t count = 1;
         status == TCT_OK && (status = tct_recording_next(source->recording, &message, &error)) == TCT_OK; count++) {
        if (reading->first_channel[message.topic] != SIZE_MAX)
            take_value(reading, reading->first_channel[message.topic], &message);
        if (entry_kind_of(&source->topics, message.topic) != ENTRY_KIND_COUNT)
            take_entry(reading, &message);
        if (count % MESSAGES_A_LOOK == 0)
            show_progress(source);
    }
    progress_line_clear(&source->progress);
    return status == TCT_EMPTY ? EXIT_DONE : cli_report(&error);
}

static bool begin_view(struct view *view, const struct signals *signals, const struct axis *axis)
{
    view->timeline.axis = *axis;
    bool has_room = true;
    for (; view->count < signals->channel_count && has_room; view->count++)
        has_room = envelope_init(&view->envelopes[view->count], &signals->channels[view->count]);
    return has_room;
}

enum exit_status view_read(struct view **view, struct view_source *source, const struct view_request *request)
{
    view_free(*view);
    *view = calloc(1, sizeof **view);
    struct reading reading = {*view,
                              source,
                              request,
                              .first_channel = calloc(source->info.topic_count + 1, sizeof(size_t)),
                              .faults = json_array(),
                              .report_ns = INT64_MIN};
    const bool has_room = *view && reading.first_channel && begin_view(*view, source->signals, &request->axis);
    const enum exit_status status = has_room ? read_messages(&reading) : (enum exit_status)CLI_NO_MEMORY;
    free(reading.first_channel);
    json_decref(reading.faults);
    return status;
}
