/* A report in Prometheus's text format. The counters come from the library's own lists. */
#include "watch/prometheus.h"

enum metric_type {
    COUNTER,
    GAUGE,
    SECONDS,
    SUMMARY,
    STATE
};

/* Where a metric's rows are, and the label that tells them apart. */
struct scope {
    const char *name, *list, *inner, *inner_label;
};

struct metric {
    const struct scope *scope;
    const char *name;
    enum metric_type type;
    const char *path;
    const char *by; /* the path leads to an object, whose keys are the values of this label; or to a state's text */
};

static const struct scope whole = {0};
static const struct scope cycles = {"cycle", "cycles", NULL, NULL};
static const struct scope tasks = {"cycle", "cycles", "tasks", "task"};
static const struct scope executors = {"executor", "executors", NULL, NULL};
static const struct scope channels = {"channel", "channels", NULL, NULL};
static const struct scope gpus = {"gpu", "gpus", NULL, NULL};
static const struct scope stages = {"stage", "stages", NULL, NULL};

#define GPU_COUNTER(name) {&gpus, "gpu_" #name, COUNTER, #name, NULL},
#define STAGE_COUNTER(name) {&stages, "stage_" #name, COUNTER, #name, NULL},
#define CYCLE_COUNTER(name) {&cycles, "cycle_" #name, COUNTER, #name, NULL},
#define TASK_COUNTER(name) {&tasks, "task_" #name, COUNTER, #name, NULL},
#define CHANNEL_COUNTER(name) {&channels, "channel_" #name, COUNTER, #name, NULL},
#define POOL(name, type)                             \
    {                                                \
        &executors, "pool_" #name, type, #name, NULL \
    }
/* clang-format off */
#define QUEUE(scope, prefix)                                             \
    {scope, prefix "_queue_depth", GAUGE, "queue.depth", NULL},          \
    {scope, prefix "_queue_peak", GAUGE, "queue.peak", NULL},            \
    {scope, prefix "_queue_capacity", GAUGE, "queue.capacity", NULL},    \
    {scope, prefix "_queue_accepted", COUNTER, "queue.accepted", NULL},  \
    {scope, prefix "_queue_executed", COUNTER, "queue.executed", NULL},  \
    {scope, prefix "_queue_errors", COUNTER, "queue.errors", NULL},      \
    {scope, prefix "_queue_dropped", COUNTER, "queue.dropped", "reason"}

static const struct metric metrics[] = {
    {&whole, "state", STATE, "state", "state"},
    {&whole, "running", GAUGE, "running", NULL},
    {&whole, "stopping", GAUGE, "stopping", NULL},
    {&whole, "realtime", GAUGE, "realtime", NULL},
    {&whole, "fault", STATE, "fault.reason", "reason"},
    {&whole, "crash", STATE, "crash.signal", "signal"},
    {&whole, "elapsed", SECONDS, "elapsed_ns", NULL},
    {&whole, "silent", SECONDS, "silent_ns", NULL},
    {&whole, "events", COUNTER, "events.counts", "kind"},
    {&whole, "log_written", COUNTER, "log.written", NULL},
    {&whole, "log_dropped", COUNTER, "log.dropped", NULL},
    TCT_CYCLE_COUNTERS(CYCLE_COUNTER)
    {&cycles, "cycle_miss_causes", COUNTER, "miss_causes", "cause"},
    {&cycles, "cycle_skip_causes", COUNTER, "skip_causes", "cause"},
    {&cycles, "cycle_stop_ticks", COUNTER, "stop_ticks", NULL},
    {&cycles, "cycle_stack_bytes", GAUGE, "stack_bytes", NULL},
    {&cycles, "cycle_stack_used_bytes", GAUGE, "stack_used_bytes", NULL},
    {&cycles, "cycle_period", SECONDS, "period_ns", NULL},
    {&cycles, "cycle_deadline", SECONDS, "deadline_ns", NULL},
    {&cycles, "cycle_latency", SUMMARY, "latency_ns", NULL},
    {&cycles, "cycle_exec", SUMMARY, "exec_ns", NULL},
    {&cycles, "cycle_sync_state", STATE, "sync.state", "state"},
    {&cycles, "cycle_sync_error", SECONDS, "sync.error_ns", NULL},
    {&cycles, "cycle_sync_trim_ppb", GAUGE, "sync.trim_ppb", NULL},
    QUEUE(&cycles, "cycle"),
    TCT_TASK_COUNTERS(TASK_COUNTER)
    {&tasks, "task_budget", SECONDS, "budget_ns", NULL},
    {&tasks, "task_exec", SUMMARY, "exec_ns", NULL},
    QUEUE(&executors, "executor"),
    POOL(threads, GAUGE), POOL(queued, GAUGE), POOL(running, GAUGE),
    POOL(accepted, COUNTER), POOL(completed, COUNTER), POOL(failed, COUNTER), POOL(cancelled, COUNTER),
    POOL(timed_out, COUNTER), POOL(timer_runs_skipped, COUNTER),
    {&executors, "pool_refused", COUNTER, "refused", "reason"},
    {&executors, "worker_state", STATE, "state", "state"},
    TCT_CHANNEL_COUNTERS(CHANNEL_COUNTER)
    {&channels, "channel_depth", GAUGE, "depth", NULL},
    {&gpus, "gpu_state", STATE, "state", "state"},
    {&gpus, "gpu_queued", GAUGE, "queued", NULL},
    TCT_GPU_COUNTERS(GPU_COUNTER)
    {&stages, "stage_backend", STATE, "backend", "backend"},
    TCT_STAGE_COUNTERS(STAGE_COUNTER)
    {&stages, "stage_wait", SUMMARY, "wait_ns", NULL},
    {&stages, "stage_launch", SUMMARY, "launch_ns", NULL},
    {&stages, "stage_compute", SUMMARY, "compute_ns", NULL},
    {&stages, "stage_total", SUMMARY, "total_ns", NULL},
    {0},
};
/* clang-format on */

struct family {
    FILE *out;
    const struct metric *metric;
    bool has_heading;
    const char *labels[3][2]; /* name and value; they end with a NULL name */
};

static void put_label(FILE *out, const char *separator, const char *name, const char *value)
{
    fprintf(out, "%s%s=\"", separator, name);
    for (; *value; value++)
        fprintf(out, "%s%c", *value == '"' || *value == '\\' ? "\\" : "", *value); /* no name has a line break */
    fputc('"', out);
}

/* All of a sample's line but its value. `label` may be NULL. */
static void begin_sample(struct family *family, const char *suffix, const char *label, const char *value)
{
    static const char *const types[] = {
        [COUNTER] = "counter", [GAUGE] = "gauge", [SECONDS] = "gauge", [SUMMARY] = "summary", [STATE] = "gauge"};
    static const char *const units[] = {
        [COUNTER] = "_total", [GAUGE] = "", [SECONDS] = "_seconds", [SUMMARY] = "_seconds", [STATE] = ""};
    const struct metric *metric = family->metric;
    const char *unit = units[metric->type];
    if (!family->has_heading)
        fprintf(family->out, "# HELP tactus_%s%s The report's %s.\n# TYPE tactus_%s%s %s\n", metric->name, unit,
                metric->path, metric->name, unit, types[metric->type]);
    family->has_heading = true;
    fprintf(family->out, "tactus_%s%s%s", metric->name, unit, suffix);
    for (size_t i = 0; i < 3 && family->labels[i][0]; i++)
        put_label(family->out, i == 0 ? "{" : ",", family->labels[i][0], family->labels[i][1]);
    if (label)
        put_label(family->out, ",", label, value);
    fputs("} ", family->out);
}

static void put_sample(struct family *family, const char *suffix, const char *label, const char *label_value,
                       const json_t *value, bool is_time)
{
    begin_sample(family, suffix, label, label_value);
    if (is_time)
        fprintf(family->out, "%.9f\n", (double)json_integer_value(value) / (double)TCT_S);
    else
        fprintf(family->out, "%" JSON_INTEGER_FORMAT "\n",
                json_is_integer(value) ? json_integer_value(value) : !json_is_false(value));
}

static void put_row(struct family *family, const json_t *row)
{
    static const char *const quantiles[][2] = {{"0.5", "p50"}, {"0.99", "p99"}, {"0.999", "p999"}, {"1", "max"}};
    const struct metric *metric = family->metric;
    json_t *value = value_at(row, metric->path);
    const char *key;
    json_t *member;
    if (!value || json_is_null(value))
        return;
    if (metric->type == SUMMARY) {
        for (size_t i = 0; i < sizeof quantiles / sizeof *quantiles; i++)
            put_sample(family, "", "quantile", quantiles[i][0], value_at(value, quantiles[i][1]), true);
        put_sample(family, "_sum", NULL, NULL, value_at(value, "total"), true);
        put_sample(family, "_count", NULL, NULL, value_at(value, "count"), false);
    } else if (json_is_object(value)) {
        json_object_foreach(value, key, member)
            put_sample(family, "", metric->by, key, member, false);
    } else {
        put_sample(family, "", metric->by, json_string_value(value), value, metric->type == SECONDS);
    }
}

static void put_rows(struct family *family, const json_t *rows, size_t depth)
{
    const struct scope *scope = family->metric->scope;
    size_t index;
    const json_t *row;
    json_array_foreach(rows, index, row) {
        family->labels[depth][0] = depth == 1 ? scope->name : scope->inner_label;
        family->labels[depth][1] = text_at(row, "name");
        if (depth == 1 && scope->inner)
            put_rows(family, value_at(row, scope->inner), 2);
        else
            put_row(family, row);
    }
}

void prometheus_print(FILE *out, const json_t *report)
{
    for (const struct metric *metric = metrics; metric->name; metric++) {
        struct family family = {out, metric, false, {{"runtime", text_at(report, "name")}}};
        if (metric->scope->list)
            put_rows(&family, value_at(report, metric->scope->list), 1);
        else
            put_row(&family, report);
    }
}
