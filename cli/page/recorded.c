/* The parts of the page that only a recording has. The close-ups come first, since they are what it is opened for. */
#include "page/recorded.h"

#include "page/plots.h"
#include "page/timed_rows.h"

#include <inttypes.h>

enum {
    MOST_NAMES = 20
};

static void put_state_of_file(FILE *out, const struct survey *survey)
{
    const struct tct_recording_info *info = &survey->source.info;
    if (info->is_cut)
        fputs("<p class=alarm>The file is cut off, or was still being written. It is shown up to its last whole "
              "chunk.</p>\n",
              out);
    if (info->damaged_chunks > 0)
        fprintf(out, "<p class=alarm>The file is damaged. Chunks that were left out: %" PRIu64 ".</p>\n",
                info->damaged_chunks);
    if (survey->values_lost > 0)
        fprintf(out, "<p class=alarm>Values that were lost because the recorder fell behind: %.0f.</p>\n",
                survey->values_lost);
    fprintf(out, "<p class=note>From %s to %s%s.", time_of(&survey->log, survey->log.from_s).text,
            time_of(&survey->log, survey->log.until_s).text, info->is_virtual ? " on virtual time" : "");
    if (survey->has_overwritten)
        fputs(" The black box had overwritten some of that time before it was read.", out);
    if (survey->log.runs_seen == 0)
        fputs(" The file has no report, so the page has no counters.", out);
    fputs("</p>\n", out);
}

static void put_nearby_entries(FILE *out, const struct close_up *close_up)
{
    json_t *rows = json_copy(close_up->before);
    json_array_extend(rows, close_up->after);
    size_t index;
    json_t *row;
    json_array_foreach(rows, index, row) {
        const int64_t offset_ns = number_at(row, "time_ns") - number_at(close_up->fault, "time_ns");
        json_object_set_new(row, "name", json_sprintf("%+.4fs", (double)offset_ns / (double)TCT_S));
    }
    timed_rows_put(out, NULL, "", rows, event_columns);
    json_decref(rows);
    if (close_up->entries_before > json_array_size(close_up->before))
        fprintf(out, "<p class=note>The table has the last %zu of %zu up to the %s.</p>\n",
                json_array_size(close_up->before), close_up->entries_before, text_at(close_up->fault, "kind"));
}

static void put_close_up(FILE *out, const struct survey *survey, const struct close_up *close_up, bool is_open)
{
    fprintf(out, "<details%s><summary><b>The %s at %s</b>: ", is_open ? " open" : "", text_at(close_up->fault, "kind"),
            time_of(&survey->log, json_real_value(value_at(close_up->fault, "seconds"))).text);
    put_html(out, text_at(close_up->fault, "message"));
    fputs("</summary>\n", out);
    timeline_open(out, &close_up->view->timeline, NULL);
    plots_put(out, close_up->view);
    timeline_close(out, &close_up->view->timeline, true);
    put_nearby_entries(out, close_up);
    fputs("</details>\n", out);
}

/* The latest fault's is open, and so is a death's. */
static void put_close_ups(FILE *out, const struct survey *survey)
{
    const size_t count = survey->close_up_count;
    if (count == 0)
        return;
    const size_t opened = text_is(survey->close_ups[count - 1].fault, "kind", "death") ? 2 : 1;
    fputs("<h2>Close-ups</h2>\n", out);
    for (size_t i = 0; i < count; i++)
        put_close_up(out, survey, &survey->close_ups[i], i + opened >= count);
    if (survey->faults_seen > count)
        fprintf(out,
                "<p class=note>Faults and deaths without a close-up of their own: %zu. The first %d and the latest %d "
                "get one, unless the file has no values from their time or they are within the one before.</p>\n",
                survey->faults_seen - count, MOST_CLOSE_UPS / 2, MOST_CLOSE_UPS / 2);
}

static void put_names(FILE *out, const char *before, const json_t *names, const char *after)
{
    const size_t count = json_array_size(names);
    for (size_t i = 0; i < count && i < MOST_NAMES; i++) {
        fputs(i == 0 ? before : ", ", out);
        put_html(out, json_string_value(json_array_get(names, i)));
    }
    if (count > MOST_NAMES)
        fprintf(out, " and %zu more", count - MOST_NAMES);
    fputs(count > 0 ? after : "", out);
}

static void put_key(FILE *out, const struct survey *survey)
{
    fputs("<p class=note>", out);
    if (survey->whole->count > 0)
        fputs("Each line reaches the least and the most of every pixel's values, and has a gap where there are none. "
              "Grey is where a channel's values were lost or overwritten. ",
              out);
    if (survey->whole->timeline.axis.piece_count > 1)
        fputs("Yellow stretches are squeezed, and have their length under the axis. ", out);
    put_names(out, "No values were recorded of ", survey->signals.silent, ". ");
    put_names(out, "<b>Left out</b> for lack of room, with the fields after each: ", survey->signals.left_out,
              ". Choose what to plot with --signals.");
    fputs("</p>\n", out);
}

void recorded_put(FILE *out, const struct survey *survey)
{
    put_state_of_file(out, survey);
    put_close_ups(out, survey);
    fputs("<h2>The whole recording</h2>\n", out);
    timeline_open(out, &survey->whole->timeline, &survey->log);
    plots_put(out, survey->whole);
    timeline_close(out, &survey->whole->timeline, survey->whole->count > 0);
    put_key(out, survey);
    timed_rows_put(out, &survey->log, "<h2>Parameters and commands</h2>", survey->changes, event_columns);
    if (survey->changes_seen > json_array_size(survey->changes))
        fprintf(out, "<p class=note>These are the latest %zu of %zu.</p>\n", json_array_size(survey->changes),
                survey->changes_seen);
}
