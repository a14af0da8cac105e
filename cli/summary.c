/* The report for people. */
#include "summary.h"

#include "columns.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum {
    EVENTS_SHOWN = 10,
    REFUSALS_SHOWN = 8
};

struct column {
    const char *title;
    const char *key;
    const char *inner; /* a key inside that member, or NULL */
    bool is_time;
};

static const struct column counter_columns[] = {
    {"period", "period_ns", .is_time = true},
    {"policy", .key = "policy"},
    {"priority", .key = "priority"},
    {"cpu", .key = "cpu"},
    {"ticks", .key = "ticks"},
    {"skipped", .key = "skipped"},
    {"overruns", .key = "overruns"},
    {"misses", .key = "deadline_misses"},
    {"stalls", .key = "stalls"},
    {0},
};

static const struct column time_columns[] = {
    {"latency p50", "latency_ns", "p50", true},
    {"p99", "latency_ns", "p99", true},
    {"max", "latency_ns", "max", true},
    {"run time p50", "exec_ns", "p50", true},
    {"p99", "exec_ns", "p99", true},
    {"max", "exec_ns", "max", true},
    {"deadline", "deadline_ns", NULL, true},
    {0},
};

static const struct column task_columns[] = {
    {"p50", "exec_ns", "p50", true}, {"p99", "exec_ns", "p99", true},
    {"max", "exec_ns", "max", true}, {"budget", "budget_ns", NULL, true},
    {"over", .key = "over_budget"},  {"errors", .key = "errors"},
    {"stand-in", .key = "stand_in"}, {0},
};

static const struct column queue_columns[] = {
    {"accepted", .key = "accepted"},
    {"executed", .key = "executed"},
    {"peak", .key = "peak"},
    {"full", "dropped", .inner = "full"},
    {"not running", "dropped", .inner = "not_running"},
    {"expired", "dropped", .inner = "expired"},
    {"at stop", "dropped", .inner = "at_stop"},
    {0},
};

static const struct column pool_columns[] = {
    {"accepted", .key = "accepted"},
    {"completed", .key = "completed"},
    {"failed", .key = "failed"},
    {"cancelled", .key = "cancelled"},
    {"timed out", .key = "timed_out"},
    {"full", "refused", .inner = "full"},
    {0},
};

static const struct column follow_columns[] = {
    {"trigger", .key = "trigger"},
    {"sync", "sync", .inner = "state"},
    {"phase error", "sync", "error_ns", true},
    {"trim ppb", "sync", .inner = "trim_ppb"},
    {0},
};

static const struct column channel_columns[] = {
    {"kind", .key = "kind"},   {"written", .key = "written"}, {"read", .key = "read"},
    {"depth", .key = "depth"}, {"refused", .key = "refused"}, {"dropped", .key = "dropped"},
    {"stale", .key = "stale"}, {"late", .key = "late"},       {0},
};

static const struct column worker_columns[] = {{"state", .key = "state"}, {"code", .key = "code"}, {0}};

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static json_int_t number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* To three figures. */
static struct tct_duration_text rounded(json_int_t ns)
{
    json_int_t step = 1;
    while (llabs(ns) / step >= 1000)
        step *= 10;
    return tct_duration_format((ns + (ns < 0 ? -step : step) / 2) / step * step);
}

static void put_values(struct columns *columns, const struct column *list, const json_t *row)
{
    for (const struct column *column = list; column->title; column++) {
        const json_t *value = json_object_get(row, column->key);
        value = column->inner ? json_object_get(value, column->inner) : value;
        if (json_is_string(value))
            columns_cell(columns, "%s", json_string_value(value));
        else if (json_is_boolean(value))
            columns_cell(columns, "%s", json_is_true(value) ? "yes" : "no");
        else if (!json_is_integer(value))
            columns_cell(columns, "-");
        else if (column->is_time)
            columns_cell(columns, "%s", rounded(json_integer_value(value)).text);
        else
            columns_cell(columns, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    }
    columns_end_row(columns);
}

typedef void rows_fn(struct columns *columns, const struct column *list, const json_t *cycle);

static void named_row(struct columns *columns, const struct column *list, const json_t *cycle)
{
    columns_cell(columns, "%s", text_at(cycle, "name"));
    put_values(columns, list, cycle);
}

static void task_rows(struct columns *columns, const struct column *list, const json_t *cycle)
{
    size_t index;
    const json_t *task;
    json_array_foreach(json_object_get(cycle, "tasks"), index, task) {
        columns_cell(columns, "%s.%s", text_at(cycle, "name"), text_at(task, "name"));
        put_values(columns, list, task);
    }
}

static void queue_row_if_used(struct columns *columns, const struct column *list, const json_t *cycle)
{
    const json_t *queue = json_object_get(cycle, "queue");
    if (number_at(queue, "accepted") == 0 && number_at(json_object_get(queue, "dropped"), "not_running") == 0)
        return;
    columns_cell(columns, "%s", text_at(cycle, "name"));
    put_values(columns, list, queue);
}

static void pool_row_if_used(struct columns *columns, const struct column *list, const json_t *executor)
{
    if (number_at(executor, "accepted") > 0)
        named_row(columns, list, executor);
}

static void follow_row(struct columns *columns, const struct column *list, const json_t *cycle)
{
    if (json_is_object(json_object_get(cycle, "sync")) || strcmp(text_at(cycle, "trigger"), "timer") != 0)
        named_row(columns, list, cycle);
}

static void worker_row(struct columns *columns, const struct column *list, const json_t *executor)
{
    if (text_at(executor, "state"))
        named_row(columns, list, executor);
}

static void put_rows(struct columns *columns, const struct column *list, rows_fn *rows, const json_t *cycles)
{
    size_t index;
    const json_t *cycle;
    json_array_foreach(cycles, index, cycle)
        rows(columns, list, cycle);
}

static void put_titles(struct columns *columns, const char *first, const struct column *list)
{
    columns_cell(columns, "%s", first);
    for (const struct column *column = list; column->title; column++)
        columns_cell(columns, "%s", column->title);
    columns_end_row(columns);
}

static void print_table(FILE *out, const char *first, const struct column *list, rows_fn *rows, const json_t *cycles)
{
    struct columns columns = {0};
    put_rows(&columns, list, rows, cycles);
    if (columns.widths[0] == 0)
        return;
    put_titles(&columns, first, list);
    columns.out = out;
    fputc('\n', out);
    put_titles(&columns, first, list);
    put_rows(&columns, list, rows, cycles);
}

static void print_heading(FILE *out, const json_t *report)
{
    fprintf(out, "%s: %s ", text_at(report, "name"), rounded(number_at(report, "elapsed_ns")).text);
    const char *locked = text_at(json_object_get(report, "memory"), "locked");
    if (strcmp(text_at(report, "time"), "virtual") == 0)
        fputs("on virtual time\n", out);
    else if (json_is_true(json_object_get(report, "realtime")))
        fprintf(out, "in real time, with %s locked\n",
                strcmp(locked, "process") == 0 ? "the whole process" : "the runtime's own memory");
    else
        fputs("WITHOUT real-time guarantees\n", out);
    const json_t *fault = json_object_get(report, "fault");
    if (json_is_object(fault))
        fprintf(out, "FAULT (%s): %s\n", text_at(fault, "reason"), text_at(fault, "message"));
    if (text_at(report, "stuck"))
        fprintf(out, "STUCK, so its counts are incomplete: %s\n", text_at(report, "stuck"));
}

static void print_refusals(FILE *out, const json_t *refusals)
{
    size_t index;
    const json_t *refusal;
    json_array_foreach(refusals, index, refusal)
        if (index < REFUSALS_SHOWN)
            fprintf(out, "%s  %s\n", index == 0 ? "\nNot granted:\n" : "", json_string_value(refusal));
    if (json_array_size(refusals) > REFUSALS_SHOWN)
        fprintf(out, "  and %zu more, which --json lists\n", json_array_size(refusals) - REFUSALS_SHOWN);
}

static void print_events(FILE *out, const json_t *report)
{
    const json_t *events = json_object_get(json_object_get(report, "events"), "recent");
    const char *heading = "\nLatest events:\n";
    size_t index;
    const json_t *event;
    json_array_foreach(events, index, event) {
        if (index + EVENTS_SHOWN < json_array_size(events) || strcmp(text_at(event, "kind"), "not_granted") == 0)
            continue;
        double seconds = (double)(number_at(event, "time_ns") - number_at(report, "epoch_ns")) / (double)TCT_S;
        fprintf(out, "%s  %.3fs  %s: %s\n", heading, seconds, text_at(event, "source"), text_at(event, "message"));
        heading = "";
    }
}

static json_t *read_report(struct tct_runtime *runtime)
{
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        return NULL;
    json_t *report = tct_report_json(runtime, memory) == TCT_OK ? json_loadb(text, size, 0, NULL) : NULL;
    fclose(memory);
    free(text);
    return report;
}

enum tct_status summary_print(struct tct_runtime *runtime, FILE *out)
{
    json_t *report = read_report(runtime);
    if (!report)
        return TCT_NO_MEMORY;
    const json_t *cycles = json_object_get(report, "cycles");
    print_heading(out, report);
    print_table(out, "cycle", counter_columns, named_row, cycles);
    print_table(out, "cycle", time_columns, named_row, cycles);
    print_table(out, "cycle", follow_columns, follow_row, cycles);
    print_table(out, "task", task_columns, task_rows, cycles);
    print_table(out, "queue", queue_columns, queue_row_if_used, cycles);
    const json_t *executors = json_object_get(report, "executors");
    print_table(out, "executor", queue_columns, queue_row_if_used, executors);
    print_table(out, "pool", pool_columns, pool_row_if_used, executors);
    print_table(out, "worker", worker_columns, worker_row, executors);
    print_table(out, "channel", channel_columns, named_row, json_object_get(report, "channels"));
    print_events(out, report);
    print_refusals(out, json_object_get(report, "not_granted"));
    json_decref(report);
    return fflush(out) == 0 && !ferror(out) ? TCT_OK : TCT_IO_ERROR;
}
