/* The page of a field test. */
#include "page/page.h"

#include "metric_tables.h"
#include "page/charts.h"
#include "page/recorded.h"
#include "page/style.h"
#include "page/timed_rows.h"
#include "summary.h"
#include "tables.h"
#include "verdict/verdict.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char head[] =
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<meta name=viewport content=\"width=device-width\">\n";

static void put_heading(FILE *out, const json_t *report)
{
    char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        return;
    verdict_heading(memory, report);
    summary_heading(memory, report);
    size_t index;
    const json_t *refusal;
    json_array_foreach(value_at(report, "not_granted"), index, refusal)
        fprintf(memory, "Not granted: %s\n", json_is_string(refusal) ? json_string_value(refusal) : "");
    fclose(memory);
    const bool is_bad = json_is_object(value_at(report, "fault")) || text_is(report, "state", "dead") ||
                        *text_at(report, "stuck") || json_is_false(value_at(report, "validation.passed"));
    fputs(is_bad ? "<pre class=alarm>" : "<pre>", out);
    put_html(out, text);
    fputs("</pre>\n", out);
    free(text);
}

static void put_histograms(FILE *out, const json_t *cycles)
{
    static const char *const kinds[][2] = {{"latency_ns", "release to first task"}, {"exec_ns", "run time"}};
    size_t index;
    const json_t *cycle;
    json_array_foreach(cycles, index, cycle) {
        fputs("<div>", out);
        for (size_t i = 0; i < 2; i++) {
            char title[128];
            snprintf(title, sizeof title, "%.63s: %s", text_at(cycle, "name"), kinds[i][1]);
            const struct series series[] = {{"Tactus", value_at(cycle, kinds[i][0])},
                                            {"cyclictest", value_at(cycle, "cyclictest_ns")}};
            chart_histograms(out, title, series, i == 0 && series[1].distribution ? 2 : 1,
                             number_at(cycle, "deadline_ns"));
        }
        fputs("</div>\n", out);
    }
}

static void put_skip_causes(FILE *out, const json_t *report)
{
    const json_t *cycles = value_at(report, "cycles");
    const double skipped = sum_of(cycles, "skipped");
    if (skipped <= 0)
        return;
    fputs("<h3>Why slots were skipped</h3>\n", out);
    if (!value_at(json_array_get(cycles, 0), "skip_causes")) {
        fprintf(out, "<p>Skipped slots: %.0f. The release that made this report did not record their causes.</p>\n",
                skipped);
        return;
    }
    chart_skip_causes(out, cycles);
    table_print(out, &skip_table, report, true);
}

static void put_run(FILE *out, const struct field_log *log, const json_t *report)
{
    const json_t *cycles = value_at(report, "cycles");
    fputs("<h2>", out);
    if (log->has_wall)
        fprintf(out, "Process %lld, as of %s", (long long)number_at(report, "pid"),
                wall_format(json_real_value(value_at(report, "seconds"))).text);
    fputs(log->has_wall ? "</h2>\n" : "Cycles</h2>\n", out);
    if (json_array_size(log->runs) > 1)
        put_heading(out, report);
    timed_rows_put(out, log, "<h3>Its last events and log lines</h3>", value_at(report, "last_words"), event_columns);
    table_print(out, &counter_table, report, true);
    table_print(out, &follow_table, report, true);
    if (number_at(report, "events.counts.miss") > 0) {
        fputs("<h3>Why deadlines were missed</h3>\n", out);
        chart_miss_causes(out, cycles);
        table_print(out, &cause_table, report, true);
    }
    put_skip_causes(out, report);
    fputs("<h3>Latency and run time</h3>\n", out);
    table_print(out, &time_table, report, true);
    put_histograms(out, cycles);
    fputs("<h3>Tasks against their budgets</h3>\n", out);
    chart_budgets(out, cycles);
    table_print(out, &task_table, report, true);
    metric_tables_print(out, report, true);
}

static void put_audit(FILE *out, const json_t *report)
{
    static const struct column columns[] = {{"severity", "severity", CELL_PLAIN},
                                            {"found", "found", CELL_PLAIN},
                                            {"why it matters", "why", CELL_PLAIN},
                                            {"fix", "fix", CELL_PLAIN},
                                            {0}};
    if (!value_at(report, "audit"))
        return;
    fputs("<h2>The host</h2>\n<div class=prose>", out);
    table_print(out, &(struct table){"check", "audit.findings", .parts = {columns}}, report, true);
    fputs("</div>\n", out);
}

static void put_notes(FILE *out, const struct field_log *log)
{
    fputs("<p class=note>", out);
    if (log->has_wall)
        fprintf(out, "From %s to %s. ", wall_format(log->from_s).text, wall_format(log->until_s).text);
    else
        fputs(
            "Made from one report, which has only the latest events, misses and skips; tactus record keeps them all. ",
            out);
    if (log->runs_seen > 1)
        fprintf(out, "The runtime was opened %zu times, and the latest %zu are below. ", log->runs_seen,
                json_array_size(log->runs));
    if (log->clock_went_back)
        fputs("The wall clock was set back. Runs and events are listed in the order in which they happened, and the "
              "timeline goes by what the clock said. ",
              out);
    if (log->damaged_lines > 0)
        fprintf(out, "Damaged or cut-off lines left out: %zu.", log->damaged_lines);
    fputs("</p>\n", out);
}

static const json_t *latest_run(const struct field_log *log)
{
    return json_array_get(log->runs, json_array_size(log->runs) - 1);
}

static void put_top(FILE *out, const struct field_log *log, const char *name)
{
    fprintf(out, "%s%s<title>", head, page_style);
    put_html(out, name);
    fputs(": Tactus report</title>\n<h1>", out);
    put_html(out, name);
    fputs("</h1>\n", out);
    if (!latest_run(log))
        return;
    put_heading(out, latest_run(log));
    verdict_tables(out, latest_run(log), true);
}

/* All that comes after the timeline. */
static void put_rest(FILE *out, const struct field_log *log)
{
    static const struct column miss_columns[] = {
        {"cycle", "cycle", CELL_PLAIN},
        {"slot", "slot", CELL_PLAIN},
        {"late by", "late_ns", CELL_TIME},
        {"cause", "cause", CELL_PLAIN},
        {"in task", "task", CELL_PLAIN},
        {"by cycle", "by", CELL_PLAIN},
        {0},
    };
    static const struct column skip_columns[] = {
        {"cycle", "cycle", CELL_PLAIN},
        {"from slot", "slot", CELL_PLAIN},
        {"slots", "count", CELL_PLAIN},
        {"cause", "cause", CELL_PLAIN},
        {"in task", "task", CELL_PLAIN},
        {"by cycle", "by", CELL_PLAIN},
        {0},
    };
    timed_rows_put(out, log, "<h2>Faults, stalls and deaths</h2>", log->alarms, event_columns);
    for (size_t i = json_array_size(log->runs); i-- > 0;)
        put_run(out, log, json_array_get(log->runs, i));
    timed_rows_put(out, log, "<h2>The worst misses</h2>", log->misses, miss_columns);
    timed_rows_put(out, log, "<h2>The longest runs of skipped slots</h2>", log->skips, skip_columns);
    timed_rows_put(out, log, "<h2>Events and log</h2>", log->events, event_columns);
    if (log->events_seen > json_array_size(log->events))
        fprintf(out, "<p class=note>These are the latest %zu of %zu.</p>\n", json_array_size(log->events),
                log->events_seen);
    put_audit(out, latest_run(log));
    fputs("</html>\n", out);
}

void page_write(FILE *out, const struct field_log *log)
{
    put_top(out, log, text_at(latest_run(log), "name"));
    put_notes(out, log);
    if (!value_at(latest_run(log), "validation")) { /* whose rounds have no common epoch */
        struct timeline *timeline = timeline_of_log(log);
        if (!timeline)
            exit(CLI_NO_MEMORY);
        timeline_open(out, timeline, log);
        timeline_close(out, timeline, false);
        free(timeline);
    }
    put_rest(out, log);
}

void page_write_recording(FILE *out, const struct survey *survey)
{
    put_top(out, &survey->log, survey->source.info.name);
    recorded_put(out, survey);
    put_rest(out, &survey->log);
}

bool page_would_replace_other(const char *path)
{
    struct stat facts;
    if (strcmp(path, "-") == 0 || stat(path, &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_size == 0)
        return false;
    char start[sizeof head] = "";
    FILE *file = fopen(path, "re");
    const bool is_page = file && fread(start, 1, sizeof start - 1, file) > 0 && strcmp(start, head) == 0;
    if (file)
        fclose(file);
    return !is_page;
}
