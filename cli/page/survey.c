/* Reading a recording for its page: the whole of it once, and then the time around each fault. */
#include "page/survey.h"

#include "recordings/input.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FAULTS = 512, /* that are kept to choose the close-ups from */
    MOST_CHANGES = 100,
    ENTRIES_BEFORE = 12,
    ENTRIES_AFTER = 4,
    MAGNIFIED_DIVISOR = 40, /* this fraction of the time before a fault is magnified, if that has so many ticks */
    FEWEST_MAGNIFIED = 10,
    AFTER_DIVISOR = 8, /* a close-up goes on past its fault for this fraction of the time before it */
};

static double seconds_of(const json_t *entry)
{
    return json_real_value(value_at(entry, "seconds"));
}

static void add_fault(struct survey *survey, json_t *fault)
{
    insert_in_order(survey->faults, fault, "seconds", SIZE_MAX);
    if (json_array_size(survey->faults) > MOST_FAULTS)
        json_array_remove(survey->faults, MOST_FAULTS / 2);
    survey->faults_seen++;
}

/* Only the last is parsed, since an hour has thousands. */
static void keep_report(struct survey *survey, const struct tct_message *message)
{
    char *report = realloc(survey->report, message->size + 1);
    if (!report)
        exit(CLI_NO_MEMORY);
    survey->report = memcpy(report, message->value, message->size);
    survey->report_size = message->size;
}

static void take_for_the_whole(enum entry_kind kind, json_t *entry, const struct tct_message *message, void *context)
{
    struct survey *survey = context;
    const double seconds = view_seconds(&survey->source, message->time_ns);
    json_object_set_new(entry, "seconds", json_real(seconds));
    if (kind == ENTRY_REPORT) {
        keep_report(survey, message);
    } else if (kind == ENTRY_MISS || kind == ENTRY_SKIP) {
        (kind == ENTRY_MISS ? field_log_add_miss : field_log_add_skip)(&survey->log, entry, seconds);
    } else if (kind == ENTRY_PARAM || kind == ENTRY_COMMAND) {
        if (json_is_false(value_at(entry, "is_change")))
            json_object_set_new(entry, "kind", json_string("param, at first"));
        insert_in_order(survey->changes, entry, "seconds", MOST_CHANGES);
        survey->changes_seen++;
    } else if (kind == ENTRY_LOSS && json_is_true(value_at(entry, "was_overwritten"))) {
        survey->has_overwritten = true;
    } else if (kind == ENTRY_LOSS) {
        survey->values_lost += (double)number_at(entry, "values");
    } else {
        field_log_add_event(&survey->log, entry, 0, seconds);
        if (text_is(entry, "kind", "fault"))
            add_fault(survey, entry);
    }
}

/* The view is read again if the axis turns out to need squeezing. That is so for dumps, which are small. */
static enum exit_status read_whole(struct survey *survey)
{
    struct view_source *source = &survey->source;
    const enum axis_labels labels = survey->log.has_wall ? LABELS_WALL : LABELS_SECONDS;
    const struct stretch whole = {view_seconds(source, source->info.begin_ns),
                                  view_seconds(source, source->info.end_ns)};
    struct view_request request = {axis_make(labels, whole, NULL, 0), INT64_MIN, INT64_MAX, take_for_the_whole, survey};
    const enum exit_status status = view_read(&survey->whole, source, &request);
    survey->log.from_s = whole.from_s;
    survey->log.until_s = whole.until_s;
    if (status != EXIT_DONE)
        return status;
    tct_recording_describe(source->recording, &source->info); /* now, so that no damaged chunk is counted twice */

    struct stretch squeezed[AXIS_MOST_SQUEEZED];
    const size_t count = cadence_find_squeezed(survey->whole->cadences, survey->whole->count, whole, squeezed);
    request = (struct view_request){axis_make(labels, whole, squeezed, count), INT64_MIN, INT64_MAX, NULL, NULL};
    return count > 0 ? view_read(&survey->whole, source, &request) : EXIT_DONE;
}

static void mark_death(struct view *view, const json_t *death)
{
    const struct stretch time = {seconds_of(death), seconds_of(death)};
    timeline_mark(&view->timeline, MARK_FAULT, time, 1, text_at(death, "message"));
}

/* A process was alive for as long as it wrote values, so its death is at the recording's end. */
static void take_last_report(struct survey *survey)
{
    json_t *report = json_loadb(survey->report, survey->report_size, 0, NULL);
    json_t *death = json_is_object(report) ? field_log_end_with(&survey->log, report, survey->log.until_s) : NULL;
    if (death) {
        json_object_set_new(death, "time_ns", json_integer(survey->source.info.end_ns));
        add_fault(survey, death);
        mark_death(survey->whole, death);
    }
    json_decref(death);
    json_decref(report);
}

static void take_for_a_close_up(enum entry_kind kind, json_t *entry, const struct tct_message *message, void *context)
{
    struct close_up *close_up = context;
    const bool is_told_elsewhere =
        kind == ENTRY_EVENT && (text_is(entry, "kind", "miss") || text_is(entry, "kind", "skip"));
    if (!entry || is_told_elsewhere || json_is_false(value_at(entry, "is_change")))
        return;
    if (message->time_ns <= number_at(close_up->fault, "time_ns")) {
        insert_in_order(close_up->before, entry, "time_ns", ENTRIES_BEFORE);
        close_up->entries_before++;
    } else {
        insert_in_order(close_up->after, entry, "time_ns", SIZE_MAX);
        json_array_remove(close_up->after, ENTRIES_AFTER);
    }
}

static struct stretch stretch_around(double seconds, double before_s)
{
    return (struct stretch){seconds - before_s, seconds + before_s / AFTER_DIVISOR};
}

/* A fall can take seconds or a few ticks, so the axis shows both. */
static struct axis axis_around(const struct survey *survey, double seconds, double before_s)
{
    const struct stretch time = stretch_around(seconds, before_s);
    const double magnified_s = before_s / MAGNIFIED_DIVISOR;
    const struct cadence *fastest = cadence_fastest(survey->whole->cadences, survey->whole->count);
    struct axis axis = fastest && magnified_s >= FEWEST_MAGNIFIED * cadence_spacing_s(fastest)
                           ? axis_make_magnified(LABELS_RELATIVE, time, stretch_around(seconds, magnified_s))
                           : axis_make(LABELS_RELATIVE, time, NULL, 0);
    axis.zero_s = seconds;
    return axis;
}

static enum exit_status read_around(struct survey *survey, struct close_up *close_up, int64_t before_ns)
{
    struct view_source *source = &survey->source;
    const int64_t time_ns = number_at(close_up->fault, "time_ns");
    struct view_request request = {.from_ns = time_ns - before_ns,
                                   .until_ns = time_ns + before_ns / AFTER_DIVISOR,
                                   .on_entry = take_for_a_close_up,
                                   .context = close_up};
    request.axis = axis_around(survey, view_seconds(source, time_ns), (double)before_ns / (double)TCT_S);
    json_array_clear(close_up->before);
    json_array_clear(close_up->after);
    close_up->entries_before = 0;
    return view_read(&close_up->view, source, &request);
}

/* How long before the fault the first value in the view is, or 0. */
static int64_t reach_of(const struct view *view)
{
    double first_s = view->timeline.axis.zero_s;
    for (size_t i = 0; i < view->count; i++)
        if (view->cadences[i].count > 0)
            first_s = fmin(first_s, view->cadences[i].time.from_s);
    return llround((view->timeline.axis.zero_s - first_s) * (double)TCT_S);
}

/* It narrows to the values that there are, as in a short recording. */
static enum exit_status read_close_up(struct survey *survey, json_t *fault, int64_t before_ns)
{
    struct close_up *close_up = &survey->close_ups[survey->close_up_count++];
    *close_up = (struct close_up){json_incref(fault), json_array(), json_array(), 0, NULL};
    enum exit_status status = read_around(survey, close_up, before_ns);
    const int64_t reach_ns = status == EXIT_DONE ? reach_of(close_up->view) : 0;
    if (reach_ns >= TCT_MS && reach_ns < before_ns / 4 * 3)
        status = read_around(survey, close_up, reach_ns + reach_ns / 100);
    if (status == EXIT_DONE && text_is(fault, "kind", "death"))
        mark_death(close_up->view, fault);
    return status;
}

static bool has_values(const struct view *view, struct stretch time)
{
    const size_t last = axis_column(&view->timeline.axis, time.until_s);
    for (size_t column = axis_column(&view->timeline.axis, time.from_s); column <= last; column++)
        for (size_t i = 0; i < view->count; i++)
            if (view->envelopes[i].columns[column].has_values)
                return true;
    return false;
}

/* The first and the latest faults that have values before them. One that the previous close-up shows gets none. */
static enum exit_status read_close_ups(struct survey *survey, int64_t before_ns)
{
    const double before_s = (double)before_ns / (double)TCT_S;
    json_t *chosen = json_array();
    double shown_until_s = -INFINITY;
    size_t index;
    json_t *fault;
    json_array_foreach(survey->faults, index, fault) {
        const double seconds = seconds_of(fault);
        if (seconds <= shown_until_s || !has_values(survey->whole, (struct stretch){seconds - before_s, seconds}))
            continue;
        shown_until_s = stretch_around(seconds, before_s).until_s;
        json_array_append(chosen, fault);
        if (json_array_size(chosen) > MOST_CLOSE_UPS)
            json_array_remove(chosen, MOST_CLOSE_UPS / 2);
    }
    enum exit_status status = EXIT_DONE;
    for (size_t i = 0; i < json_array_size(chosen) && status == EXIT_DONE; i++)
        status = read_close_up(survey, json_array_get(chosen, i), before_ns);
    json_decref(chosen);
    return status;
}

static enum exit_status read_recording(struct survey *survey, const char *path, const struct survey_options *options)
{
    struct view_source *source = &survey->source;
    tct_recording_describe(source->recording, &source->info);
    field_log_begin(&survey->log, !source->info.is_virtual);
    entry_topics_find(&source->topics, source->recording);
    enum exit_status status = signals_choose(&survey->signals, source->recording, options->signals);
    if (status == EXIT_DONE)
        status = read_whole(survey);
    if (status != EXIT_DONE)
        return status;
    input_say_if_damaged(source->recording, path);
    take_last_report(survey);
    source->progress = progress_line_begin("reading around the faults");
    return read_close_ups(survey, options->before_ns);
}

enum exit_status survey_read(struct survey **survey, const char *path, const struct survey_options *options)
{
    struct survey *made = *survey = calloc(1, sizeof *made);
    if (!made)
        return CLI_NO_MEMORY;
    made->faults = json_array();
    made->changes = json_array();
    made->source.signals = &made->signals;
    made->source.progress = progress_line_begin("reading");
    const enum exit_status status = input_open(path, &made->source.recording);
    return status == EXIT_DONE ? read_recording(made, path, options) : status;
}

void survey_free(struct survey *survey)
{
    if (!survey)
        return;
    for (struct close_up *each = survey->close_ups; each < survey->close_ups + survey->close_up_count; each++) {
        json_decref(each->fault);
        json_decref(each->before);
        json_decref(each->after);
        view_free(each->view);
    }
    view_free(survey->whole);
    json_decref(survey->faults);
    json_decref(survey->changes);
    free(survey->report);
    signals_free(&survey->signals);
    entry_topics_free(&survey->source.topics);
    field_log_free(&survey->log);
    tct_recording_close(survey->source.recording);
    free(survey);
}
