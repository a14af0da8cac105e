/* A report's lists as tables for people. */
#include "tables.h"

#include <assert.h>
#include <string.h>

#define PLAIN(title, path)      \
    {                           \
        title, path, CELL_PLAIN \
    }
#define TIME(title, path)      \
    {                          \
        title, path, CELL_TIME \
    }
#define COLUMNS(...)        \
    (const struct column[]) \
    {                       \
        __VA_ARGS__,        \
        {                   \
            0               \
        }                   \
    }
#define ANY_OF(...)       \
    (const char *const[]) \
    {                     \
        __VA_ARGS__, NULL \
    }
#define COUNTER(name, help) PLAIN(#name, #name),
#define CAUSE(name, text) PLAIN(text, "miss_causes." text),
#define SKIP_CAUSES(X) TCT_MISS_CAUSES(X) X(TCT_SKIP_STOP, "stop") X(TCT_SKIP_DETACHED, "detached")
#define SKIP_COLUMN(name, text) PLAIN(text, "skip_causes." text),
#define SKIP_PATH(name, text) "skip_causes." text,

static const struct column cycle_columns[] = {TIME("period", "period_ns"), PLAIN("policy", "policy"),
                                              PLAIN("priority", "priority"), PLAIN("cpu", "cpu"),
                                              TCT_CYCLE_COUNTERS(COUNTER){0}};
const struct table counter_table = {"cycle", "cycles", .parts = {cycle_columns}};

const struct column time_columns[] = {
    TIME("latency p50", "latency_ns.p50"),
    TIME("p99", "latency_ns.p99"),
    TIME("max", "latency_ns.max"),
    TIME("run p50", "exec_ns.p50"),
    TIME("p99", "exec_ns.p99"),
    TIME("max", "exec_ns.max"),
    TIME("deadline", "deadline_ns"),
    {0},
};
const struct table time_table = {"cycle", "cycles", .parts = {time_columns}};

static const struct column cause_columns[] = {TCT_MISS_CAUSES(CAUSE){0}};
const struct table cause_table = {"misses of", "cycles", .parts = {cause_columns}, ANY_OF("deadline_misses")};

static const struct column skip_columns[] = {SKIP_CAUSES(SKIP_COLUMN){0}};
static const char *const skip_paths[] = {SKIP_CAUSES(SKIP_PATH) NULL};
static_assert(sizeof skip_paths / sizeof *skip_paths == TCT_SKIP_CAUSE_COUNT + 1, "each cause needs its column");
const struct table skip_table = {"skips of", "cycles", .parts = {skip_columns}, skip_paths};

const struct table follow_table = {
    "cycle",
    "cycles",
    .parts = {COLUMNS(PLAIN("sync", "sync.state"), TIME("phase error", "sync.error_ns"),
                      PLAIN("trim ppb", "sync.trim_ppb"))},
    ANY_OF("sync.state"),
};

static const struct column task_columns[] = {TIME("p50", "exec_ns.p50"),
                                             TIME("p99", "exec_ns.p99"),
                                             TIME("max", "exec_ns.max"),
                                             TIME("own max", "own_ns.max"),
                                             TIME("budget", "budget_ns"),
                                             TCT_TASK_COUNTERS(COUNTER) PLAIN("stand-in", "stand_in"),
                                             {0}};
const struct table task_table = {"task", "cycles", "tasks", .parts = {task_columns}};

static const struct column stack_columns[] = {
    {"most used", "stack_used_bytes", CELL_BYTES}, {"size", "stack_bytes", CELL_BYTES}, {0}};
const struct table stack_table = {"stack of", "cycles", .parts = {stack_columns}, ANY_OF("stack_used_bytes")};

const struct table held_up_table = {
    "cycle", "cycles", .parts = {COLUMNS(PLAIN("ticks while a stop was held up", "stop_ticks"))}, ANY_OF("stop_ticks")};

struct size_text rounded_size(int64_t bytes)
{
    struct size_text size;
    const double kibibytes = (double)bytes / 1024;
    if (kibibytes < 999)
        snprintf(size.text, sizeof size.text, "%.3gKiB", kibibytes);
    else if (kibibytes < 9999 * 1024)
        snprintf(size.text, sizeof size.text, "%.4gMiB", kibibytes / 1024);
    else
        snprintf(size.text, sizeof size.text, "%.4gGiB", kibibytes / 1024 / 1024);
    return size;
}

static void put_value(struct columns *columns, const struct column *column, const json_t *row)
{
    const json_t *value = value_at(row, column->path);
    if (json_is_string(value))
        columns_cell(columns, "%s", json_string_value(value));
    else if (json_is_boolean(value))
        columns_cell(columns, "%s", json_is_true(value) ? "yes" : "no");
    else if (json_is_real(value) && column->cell == CELL_SHARE)
        columns_cell(columns, "%.1f%%", 100 * json_real_value(value));
    else if (!json_is_integer(value))
        columns_cell(columns, "-");
    else if (column->cell == CELL_BYTES)
        columns_cell(columns, "%s", rounded_size(number_at(row, column->path)).text);
    else if (column->cell == CELL_TIME)
        columns_cell(columns, "%s", rounded(number_at(row, column->path)).text);
    else
        columns_cell(columns, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
}

/* A counter's title is its name, except where a terminal has no room for that. */
static const char *title_of(const struct column *column)
{
    static const char *const shorter[][2] = {
        {"deadline_misses", "misses"}, {"over_budget", "over"}, {"timer_runs_skipped", "timer skips"}};
    for (size_t i = 0; i < sizeof shorter / sizeof *shorter; i++)
        if (strcmp(column->title, shorter[i][0]) == 0)
            return shorter[i][1];
    return column->title;
}

/* With a NULL row, the titles. */
static void put_cells(struct columns *columns, const struct table *table, const json_t *row)
{
    for (size_t part = 0; part < 2 && table->parts[part]; part++) {
        for (const struct column *column = table->parts[part]; column->title; column++) {
            if (row)
                put_value(columns, column, row);
            else
                columns_cell(columns, "%s", title_of(column));
        }
    }
    columns_end_row(columns);
}

static bool is_shown(const struct table *table, const json_t *row)
{
    for (const char *const *path = table->shown_if; path && *path; path++)
        if (number_at(row, *path) != 0 || *text_at(row, *path))
            return true;
    return !table->shown_if;
}

static size_t put_rows(struct columns *columns, const struct table *table, const json_t *rows, const char *owner)
{
    size_t count = 0;
    size_t index;
    const json_t *row;
    json_array_foreach(rows, index, row) {
        if (table->inner && !owner) {
            count += put_rows(columns, table, value_at(row, table->inner), text_at(row, "name"));
        } else if (is_shown(table, row)) {
            columns_cell(columns, "%s%s%s", owner ? owner : "", owner ? "." : "", text_at(row, "name"));
            put_cells(columns, table, row);
            count++;
        }
    }
    return count;
}

static size_t put_table(struct columns *columns, const struct table *table, const json_t *report)
{
    columns_cell(columns, "%s", table->title);
    put_cells(columns, table, NULL);
    return put_rows(columns, table, value_at(report, table->list), NULL);
}

void table_print(FILE *out, const struct table *table, const json_t *report, bool is_html)
{
    struct columns columns = {.is_html = is_html};
    if (put_table(&columns, table, report) == 0)
        return;
    columns.out = out;
    fputs(is_html ? "<table>\n" : "\n", out);
    put_table(&columns, table, report);
    fputs(is_html ? "</table>\n" : "", out);
}
