/* Writing a recording's own topics. Each message has the time of the thing that it tells of, so that a viewer shows it
 * beside the values of that time. */
#include "record/notes/notes.h"

#include "base/error.h"
#include "base/util.h"
#include "data/types/type.h"
#include "record/notes/news.h"
#include "record/notes/topics.h"

#include <stdlib.h>
#include <string.h>
#include <tactus/recording.h>
#include <tactus/units.h>

static const int64_t SNAPSHOT_NS = TCT_S;

struct notes {
    struct recording_writer *writer;
    struct own_topic {
        struct tct_type *type;
        void *value;
        size_t index;
        uint64_t sequence;
    } topics[NOTE_COUNT];

    json_t *cursors;       /* see news_take */
    json_t *state, *fault; /* as the previous report had them */
    int64_t now_ns;        /* the latest of the reports' times */
    int64_t snapshot_due_ns;
};

static enum tct_status add_topic(struct notes *notes, enum note note, struct tct_error *error)
{
    struct own_topic *topic = &notes->topics[note];
    const enum tct_status status = note_make_type(note, &topic->type, error);
    if (status != TCT_OK)
        return status;
    if (topic->type && !(topic->value = calloc(1, type_root(topic->type)->size)))
        return FAIL_NO_MEMORY(error);
    return recording_writer_add_topic(notes->writer, note_topic_name(note), topic->type, &topic->index, error);
}

enum tct_status notes_open(struct recording_writer *writer, struct notes **notes, struct tct_error *error)
{
    struct notes *made = *notes = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    *made = (struct notes){.writer = writer, .cursors = json_object()};
    enum tct_status status = made->cursors ? TCT_OK : FAIL_NO_MEMORY(error);
    for (enum note note = 0; note < NOTE_COUNT && status == TCT_OK; note++)
        status = add_topic(made, note, error);
    if (status != TCT_OK) {
        notes_close(made);
        *notes = NULL;
    }
    return status;
}

void notes_close(struct notes *notes)
{
    if (!notes)
        return;
    for (enum note note = 0; note < NOTE_COUNT; note++) {
        type_release(notes->topics[note].type);
        free(notes->topics[note].value);
    }
    json_decref(notes->cursors);
    json_decref(notes->state);
    json_decref(notes->fault);
    free(notes);
}

/* A NULL value, for which memory ran out, leaves a gap in the topic's sequence. */
static void put_message(struct notes *notes, enum note note, int64_t time_ns, const void *value, size_t size)
{
    struct own_topic *topic = &notes->topics[note];
    const struct tct_message message = {topic->index, ++topic->sequence, time_ns, time_ns, value, size};
    if (value)
        recording_writer_put(notes->writer, &message);
}

void notes_copy(struct notes *notes, const char *topic, const struct tct_message *message)
{
    for (enum note note = 0; note < NOTE_COUNT; note++) {
        struct tct_message copy = *message;
        copy.topic = notes->topics[note].index;
        const struct tct_type *type = notes->topics[note].type;
        if (strcmp(note_topic_name(note), topic) == 0 && (!type || type_root(type)->size == message->size))
            recording_writer_put(notes->writer, &copy);
    }
}

/* Takes the entry over. */
static void put_entry(struct notes *notes, enum note note, int64_t time_ns, json_t *entry)
{
    const struct own_topic *topic = &notes->topics[note];
    note_fill(note, topic->type, entry, topic->value);
    put_message(notes, note, time_ns, entry ? topic->value : NULL, type_root(topic->type)->size);
    json_decref(entry);
}

static int64_t time_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void put_news(const struct news *news, void *notes)
{
    static const enum note notes_by_kind[NEWS_KIND_COUNT] = {
        [NEWS_EVENT] = NOTE_EVENT, [NEWS_LOG] = NOTE_LOG, [NEWS_MISS] = NOTE_MISS, [NEWS_SKIP] = NOTE_SKIP};
    json_object_update_new(news->entry,
                           json_pack("{ss* sI}", "cycle", news->cycle, "lost_before", (json_int_t)news->lost_before));
    put_entry(notes, notes_by_kind[news->kind], time_at(news->entry, "time_ns"), json_incref(news->entry));
}

static void put_snapshot(struct notes *notes, const json_t *report)
{
    size_t index;
    json_t *cycle;
    json_array_foreach(json_object_get(report, "cycles"), index, cycle)
        put_entry(notes, NOTE_COUNTERS, notes->now_ns, json_incref(cycle));
    char *text = json_dumps(report, JSON_COMPACT);
    put_message(notes, NOTE_REPORT, notes->now_ns, text, text ? strlen(text) : 0);
    free(text);
}

/* Keeps a member of the report in `kept`, and returns whether it differs from what was there. */
static bool keep(json_t **kept, const json_t *report, const char *key)
{
    json_t *member = json_incref(json_object_get(report, key));
    const bool has_changed = !json_equal(*kept, member);
    json_decref(*kept);
    *kept = member;
    return has_changed;
}

/* Keeps to whole seconds from the first report, unless the reports have paused for longer than that. */
static bool is_snapshot_due(struct notes *notes)
{
    if (notes->now_ns < notes->snapshot_due_ns)
        return false;
    const bool is_on_schedule = notes->now_ns - notes->snapshot_due_ns < SNAPSHOT_NS;
    notes->snapshot_due_ns = time_after(is_on_schedule ? notes->snapshot_due_ns : notes->now_ns, SNAPSHOT_NS);
    return true;
}

void notes_take_report(struct notes *notes, json_t *report, bool is_last)
{
    if (!report)
        return;
    /* A dead runtime's report has the time at which it was last heard of, which can be before the previous one's. */
    notes->now_ns = max_i64(notes->now_ns, time_at(report, "now_ns"));

    /* A fault's event comes later than the fault, may stand for several, and after a crash never comes. */
    const bool has_other_fault = keep(&notes->fault, report, "fault");
    if (has_other_fault && json_is_object(notes->fault))
        put_entry(notes, NOTE_FAULT, time_at(notes->fault, "time_ns"), json_incref(notes->fault));
    news_take(notes->cursors, report, NULL, put_news, notes);
    const bool has_other_state = keep(&notes->state, report, "state");
    if (is_snapshot_due(notes) || has_other_fault || has_other_state || is_last)
        put_snapshot(notes, report);
    json_decref(report);
}

/* Texts go in unchecked, since note_fill replaces whatever is not UTF-8. */
void notes_put_param(struct notes *notes, int64_t time_ns, const char *name, const char *value, bool is_change)
{
    put_entry(notes, NOTE_PARAM, time_ns,
              json_pack("{so so sb sb}", "name", json_string_nocheck(name), "value", json_string_nocheck(value),
                        "is_change", is_change, "is_cut", strlen(value) > NOTE_JSON_BYTES));
}

void notes_put_command(struct notes *notes, int64_t time_ns, const char *name, const char *cycle, const char *fields)
{
    put_entry(notes, NOTE_COMMAND, time_ns,
              json_pack("{so so? so sb}", "name", json_string_nocheck(name), "cycle", json_string_nocheck(cycle),
                        "fields", json_string_nocheck(fields), "is_cut", strlen(fields) > NOTE_JSON_BYTES));
}

/* Its time is the end of the stretch, so that what was lost before a recording began does not move that beginning. */
void notes_put_loss(struct notes *notes, const struct loss *loss)
{
    const uint64_t duration_ns =
        loss->until_ns > loss->from_ns ? (uint64_t)loss->until_ns - (uint64_t)loss->from_ns : 0;
    put_entry(notes, NOTE_LOSS, loss->until_ns,
              json_pack("{so? sI sI sb}", "source", json_string_nocheck(loss->source), "duration_ns",
                        (json_int_t)duration_ns, "values", (json_int_t)loss->values, "was_overwritten",
                        loss->was_overwritten));
}
