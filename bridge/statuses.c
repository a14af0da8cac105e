/* There is a status for the runtime, and one for each cycle, channel and ROS topic. */
#include "statuses.h"

#include "fields.h"

#include <string.h>

enum level {
    LEVEL_OK,
    LEVEL_WARN,
    LEVEL_ERROR,
    LEVEL_STALE,
};

struct figure {
    const char *path;
    bool is_mishap;
};

static const struct part {
    const char *list, *noun;
    struct figure figures[STATUS_MOST_VALUES];
} parts[] = {
    {"cycles",
     "cycle",
     {{"ticks", false},
      {"overruns", true},
      {"deadline_misses", true},
      {"skipped", true},
      {"stalls", true},
      {"queue.dropped.full", true},
      {"queue.dropped.expired", true},
      {"queue.dropped.not_running", true},
      {"queue.dropped.at_stop", false},
      {"latency_ns.p99", false},
      {"latency_ns.max", false},
      {"exec_ns.p99", false},
      {"exec_ns.max", false}}},
    {"channels",
     "channel",
     {{"written", false}, {"read", false}, {"refused", true}, {"dropped", true}, {"late", true}, {"stale", false}}},
    {"ros",
     "topic of",
     {{"topic", false},
      {"matched", false},
      {"incompatible", false},
      {"messages", false},
      {"refused", true},
      {"lost", true}}},
};

/* It takes over `name`, `message` and `values`. */
static json_t *pack_status(enum level level, json_t *name, json_t *message, const char *runtime, json_t *values)
{
    return json_pack("{si so so ss so}", "level", level, "name", name, "message", message, "hardware_id", runtime,
                     "values", values);
}

static void add_value(json_t *values, const json_t *row, const char *path)
{
    const json_t *value = value_at(row, path);
    json_t *text = NULL;
    if (json_is_integer(value))
        text = json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_boolean(value))
        text = json_string(json_is_true(value) ? "true" : "false");
    else if (json_is_string(value))
        text = json_string(json_string_value(value));
    if (text)
        json_array_append_new(values, json_pack("{ss so}", "key", path, "value", text));
}

static json_t *runtime_status(const char *name, const json_t *report)
{
    static const char *const paths[] = {"state", "realtime", "fault.reason", "fault.cycle", "fault.task", "pid"};
    json_t *values = json_array();
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        add_value(values, report, paths[i]);
    const struct {
        bool holds;
        enum level level;
        const char *message;
    } cases[] = {
        {!report, LEVEL_STALE, "not running"},
        {number_at(report, "silent_ns") >= TCT_S, LEVEL_ERROR, "the process is stopped or starved"},
        {json_is_object(value_at(report, "fault")), LEVEL_ERROR, text_at(report, "fault.message")},
        {json_is_true(value_at(report, "stopping")), LEVEL_WARN, "winding down"},
        {!text_is(report, "state", "running"), LEVEL_WARN, text_at(report, "state")},
        {json_is_false(value_at(report, "realtime")), LEVEL_WARN, "running without real-time guarantees"},
        {true, LEVEL_OK, "running"},
    };
    size_t first = 0;
    while (!cases[first].holds)
        first++;
    return pack_status(cases[first].level, json_sprintf("%s: runtime", name), json_string(cases[first].message), name,
                       values);
}

static json_t *part_status(const char *name, const struct part *part, const json_t *row, const json_t *earlier_row)
{
    char rising[STATUS_MOST_TEXT / 2] = "";
    json_t *values = json_array();
    for (const struct figure *figure = part->figures; figure->path; figure++) {
        add_value(values, row, figure->path);
        if (figure->is_mishap && number_at(row, figure->path) > number_at(earlier_row, figure->path))
            snprintf(strchr(rising, '\0'), sizeof rising - strlen(rising), "%s %s",
                     *rising ? "," : "rising:", figure->path);
    }
    const char *warning = *text_at(row, "trouble") ? text_at(row, "trouble") : rising;
    return pack_status(*warning ? LEVEL_WARN : LEVEL_OK,
                       json_sprintf("%s: %s %s", name, part->noun, text_at(row, "name")),
                       json_string(*warning ? warning : "ok"), name, values);
}

json_t *statuses_of(const char *name, const json_t *report, const json_t *earlier)
{
    json_t *statuses = json_pack("[o]", runtime_status(name, report));
    for (const struct part *part = parts; part < parts + sizeof parts / sizeof *parts; part++) {
        size_t index;
        const json_t *row;
        json_array_foreach(value_at(report, part->list), index, row) {
            const json_t *earlier_row = find_named(value_at(earlier, part->list), text_at(row, "name"));
            json_array_append_new(statuses, part_status(name, part, row, earlier_row));
        }
    }
    return statuses;
}
