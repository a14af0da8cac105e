/* The report for people. */
#include "summary.h"

#include "metric_tables.h"
#include "tables.h"

enum {
    EVENTS_SHOWN = 10,
    REFUSALS_SHOWN = 8
};

static const char *timekeeping_of(const json_t *report)
{
    if (text_is(report, "time", "virtual"))
        return "on virtual time";
    if (!json_is_true(value_at(report, "realtime")))
        return number_at(report, "epoch_ns") ? "WITHOUT real-time guarantees" : "so far";
    if (text_is(report, "memory.locked", "process"))
        return "in real time, with all its memory locked";
    if (text_is(report, "memory.locked", "touched"))
        return "in real time, with the memory that it has touched locked";
    return "in real time, with the runtime's own memory locked";
}

struct crash_text summary_crash(const json_t *report)
{
    const char *cycle = text_at(report, "crash.cycle");
    const char *task = text_at(report, "crash.task");
    char place[3 * TCT_NAME_SIZE] = "outside any task";
    if (*task)
        snprintf(place, sizeof place, "in task %.63s.%.63s", cycle, task);
    else if (*cycle)
        snprintf(place, sizeof place, "in cycle %.63s, outside its tasks", cycle);
    struct crash_text crash;
    snprintf(crash.text, sizeof crash.text, "%.20s in thread %.63s, %s", text_at(report, "crash.signal"),
             text_at(report, "crash.thread"), place);
    return crash;
}

/* After a crash only `crash` says where it was. Other cycles may have been in a task too. */
static void put_unfinished(FILE *out, const json_t *report, const json_t *cycle)
{
    const char *name = text_at(cycle, "name");
    if (!json_is_object(value_at(cycle, "unfinished")) || json_is_object(value_at(report, "crash")))
        return;
    const int64_t for_ns = number_at(report, "now_ns") - number_at(cycle, "unfinished.since_ns");
    if (text_is(report, "state", "dead"))
        fprintf(out, "DIED, of a cause unknown here, while %s.%s was running\n", name,
                text_at(cycle, "unfinished.task"));
    else if (for_ns >= 100 * TCT_MS)
        fprintf(out, "STALLED in %s.%s for %s\n", name, text_at(cycle, "unfinished.task"), rounded(for_ns).text);
}

void summary_heading(FILE *out, const json_t *report)
{
    fprintf(out, "%s: %s, %s %s\n", text_at(report, "name"), text_at(report, "state"),
            rounded(number_at(report, "elapsed_ns")).text, timekeeping_of(report));
    if (json_is_object(value_at(report, "crash")))
        fprintf(out, "CRASHED: %s\n", summary_crash(report).text);
    if (json_is_true(value_at(report, "stopping")))
        fputs("WINDING DOWN: its normal tasks have ended, and it is on its way to a stop\n", out);
    if (json_is_object(value_at(report, "fault")))
        fprintf(out, "FAULT (%s): %s\n", text_at(report, "fault.reason"), text_at(report, "fault.message"));
    if (number_at(report, "silent_ns") >= TCT_S)
        fprintf(out, "SILENT for %s: the process is stopped or starved\n",
                rounded(number_at(report, "silent_ns")).text);
    if (number_at(report, "log.dropped") > 0)
        fprintf(out, "Log lines that were dropped: %lld\n", (long long)number_at(report, "log.dropped"));
    if (*text_at(report, "stuck")) {
        fprintf(out, "STUCK, so its counts are incomplete: %s\n", text_at(report, "stuck"));
        return;
    }
    size_t index;
    const json_t *stage;
    json_array_foreach(value_at(report, "stages"), index, stage)
        if (*text_at(stage, "reason"))
            fprintf(out, "Stage %s %s: %s\n", text_at(stage, "name"),
                    text_is(stage, "backend", "cpu") ? "FELL BACK to the CPU" : "has STOPPED",
                    text_at(stage, "reason"));
    const json_t *topic;
    json_array_foreach(value_at(report, "ros"), index, topic)
        if (*text_at(topic, "trouble"))
            fprintf(out, "ROS topic %s: %s\n", text_at(topic, "topic"), text_at(topic, "trouble"));
    const json_t *cycle;
    json_array_foreach(value_at(report, "cycles"), index, cycle)
        put_unfinished(out, report, cycle);
}

void summary_refusals(FILE *out, const json_t *report)
{
    const json_t *refusals = value_at(report, "not_granted");
    size_t index;
    const json_t *refusal;
    json_array_foreach(refusals, index, refusal)
        if (index < REFUSALS_SHOWN)
            fprintf(out, "%s  %s\n", index == 0 ? "\nNot granted:\n" : "", json_string_value(refusal));
    if (json_array_size(refusals) > REFUSALS_SHOWN)
        fprintf(out, "  and %zu more, which --json lists\n", json_array_size(refusals) - REFUSALS_SHOWN);
}

/* Events are listed as they were delivered, which is not always the order in which they began. */
void summary_events(FILE *out, const json_t *report, size_t most, const char *heading)
{
    const bool lists_refusals = json_array_size(value_at(report, "not_granted")) > 0;
    const json_t *const lists[] = {value_at(report, "events.recent"), value_at(report, "log.recent")};
    json_t *latest = json_array();
    size_t index;
    json_t *event;
    for (size_t i = 0; i < 2; i++) {
        json_array_foreach(lists[i], index, event)
            if (!lists_refusals || !text_is(event, "kind", "not_granted"))
                insert_in_order(latest, event, "time_ns", most);
    }
    json_array_foreach(latest, index, event)
        fprintf(out, "%s  %.3fs  %s%s%s\n", index == 0 ? heading : "",
                (double)(number_at(event, "time_ns") - number_at(report, "epoch_ns")) / (double)TCT_S,
                text_at(event, "source"), *text_at(event, "source") ? ": " : "", text_at(event, "message"));
    json_decref(latest);
}

static bool share_a_cpu(const json_t *one, const json_t *other)
{
    return json_is_integer(value_at(one, "cpu")) && json_equal(value_at(one, "cpu"), value_at(other, "cpu"));
}

/* If this cycle is the first of several on its CPU, names them all and returns how many they are. Otherwise 0. */
static size_t put_sharers(FILE *out, const json_t *cycles, size_t first)
{
    const json_t *cycle = json_array_get(cycles, first);
    size_t count = 0;
    size_t index;
    const json_t *other;
    json_array_foreach(cycles, index, other) {
        if (index == first || !share_a_cpu(cycle, other))
            continue;
        if (index < first)
            return 0;
        if (count++ == 0)
            fprintf(out, "CPU %lld was shared by %s", (long long)number_at(cycle, "cpu"), text_at(cycle, "name"));
        fprintf(out, ", %s", text_at(other, "name"));
    }
    fputs(count > 0 ? ".\n" : "", out);
    return count > 0 ? count + 1 : 0;
}

/* On virtual time only cycles that name the same `cpu` preempt each other, which a real host may not be able
 * to match. */
static void put_virtual_cpus(FILE *out, const json_t *cycles)
{
    size_t sharing = 0;
    for (size_t i = 0; i < json_array_size(cycles); i++)
        sharing += put_sharers(out, cycles, i);
    if (sharing == 0 && json_array_size(cycles) > 1)
        fputs("Each cycle had a CPU to itself; cycles that name the same cpu share it.\n", out);
    else if (sharing > 0 && sharing < json_array_size(cycles))
        fputs("Each other cycle had a CPU to itself.\n", out);
}

void summary_print(FILE *out, const json_t *report)
{
    static const struct table *const tables[] = {&counter_table, &time_table, &cause_table, &skip_table,
                                                 &follow_table,  &task_table, NULL};
    summary_heading(out, report);
    if (text_is(report, "time", "virtual"))
        put_virtual_cpus(out, value_at(report, "cycles"));
    for (const struct table *const *table = tables; *table; table++)
        table_print(out, *table, report, false);
    metric_tables_print(out, report, false);
    summary_events(out, report, EVENTS_SHOWN, "\nLatest events:\n");
    summary_refusals(out, report);
}
