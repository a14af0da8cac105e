/* What tactus validate adds to a report, and how that is shown. */
#include "verdict/verdict.h"

#include "tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum exit_status allowance_parse(const char *text, struct allowance *allowance)
{
    char *end;
    const double amount = strtod(text, &end);
    const bool is_share = strcmp(end + strspn(end, " "), "%") == 0;
    if (end == text || !(amount >= 0) || (is_share ? amount > 100 : *end || amount > 1e15 || amount != floor(amount)))
        return CLI_FAIL(EXIT_USAGE,
                        "tactus: --allow: \"%s\" is neither a count, such as 3, nor a share, such as 0.01%%", text);
    *allowance = (struct allowance){text, is_share ? amount / 100 : amount, is_share};
    return EXIT_DONE;
}

static void judge(json_t *subject, int64_t slots, int64_t missed, const struct allowance *allowance, json_t *objections)
{
    const int64_t allowed = (int64_t)(allowance->amount * (allowance->is_share ? (double)slots : 1) + 1e-6);
    if (slots == 0)
        json_array_append_new(objections, json_sprintf("\"%s\" never ran", text_at(subject, "name")));
    else if (missed > allowed)
        json_array_append_new(objections,
                              json_sprintf("\"%s\" missed %lld of %lld, and may miss %lld", text_at(subject, "name"),
                                           (long long)missed, (long long)slots, (long long)allowed));
    json_object_set_new(subject, "verdict",
                        json_pack("{sb sI sI sI}", "passed", slots > 0 && missed <= allowed, "slots", (json_int_t)slots,
                                  "missed", (json_int_t)missed, "allowed", (json_int_t)allowed));
}

static const char *objection_to_run(const json_t *report, const json_t *about)
{
    if (json_is_object(value_at(report, "fault")) || *text_at(report, "stuck"))
        return "the run ended in a fault or with a task stuck";
    /* The time alone does not tell, since it includes each round's wind-down. */
    if (json_is_true(value_at(about, "interrupted")) ||
        number_at(report, "elapsed_ns") < number_at(about, "duration_ns"))
        return "the run was cut short";
    return json_is_true(value_at(report, "realtime")) ? NULL : "the host did not grant all that the table asks for";
}

/* A slot that was skipped has missed its deadline too, unless the stop at the end of a round came before its tick. */
void verdict_add(json_t *report, const struct wakes *wakes, size_t count, const struct allowance *allowance,
                 json_t *about)
{
    json_t *objections = json_array();
    json_array_append_new(objections, json_string(objection_to_run(report, about)));
    size_t index;
    json_t *each;
    json_array_foreach(value_at(report, "cycles"), index, each) {
        json_object_set_new(each, "cyclictest_ns", index < count ? wakes_json(&wakes[index]) : json_null());
        const int64_t skipped = number_at(each, "skipped") - number_at(each, "skip_causes.stop");
        judge(each, number_at(each, "ticks") + skipped, number_at(each, "deadline_misses") + skipped, allowance,
              objections);
    }
    json_array_foreach(value_at(report, "stages"), index, each) {
        const int64_t missed = number_at(each, "late") + number_at(each, "errors");
        judge(each, number_at(each, "published") + missed, missed, allowance, objections);
    }
    json_t *validation = json_pack("{sb sO? ss}", "passed", json_array_size(objections) == 0, "reason",
                                   json_array_get(objections, 0), "allowance", allowance->text);
    json_decref(objections);
    json_object_update_new(validation, about);
    json_object_set_new(report, "validation", validation);
}

void verdict_heading(FILE *out, const json_t *report)
{
    const json_t *validation = value_at(report, "validation");
    if (!validation)
        return;
    if (json_is_true(value_at(validation, "passed")))
        fputs("PASSED: every cycle kept within its allowance", out);
    else
        fprintf(out, "FAILED: %s", text_at(validation, "reason"));
    fprintf(out, ".\nEach cycle may miss %s of its slots. The table and cyclictest took turns (rounds: %lld), %s.\n",
            text_at(validation, "allowance"), (long long)number_at(validation, "rounds"),
            json_is_true(value_at(validation, "stress")) ? "under stress-ng" : "without added stress");
    if (sum_of(value_at(report, "cycles"), "skip_causes.stop") > 0)
        fputs("Slots that were skipped for the stop at the end of a round are not counted.\n", out);
    if (json_is_true(value_at(validation, "stand_ins")))
        fputs("Some tasks were stand-ins, so this says nothing of their real times.\n", out);
}

void verdict_tables(FILE *out, const json_t *report, bool is_html)
{
    static const struct column verdict_columns[] = {{"deadline", "deadline_ns", CELL_TIME},
                                                    {"slots", "verdict.slots", CELL_PLAIN},
                                                    {"late", "deadline_misses", CELL_PLAIN},
                                                    {"skipped", "skipped", CELL_PLAIN},
                                                    {"allowed", "verdict.allowed", CELL_PLAIN},
                                                    {"passed", "verdict.passed", CELL_PLAIN},
                                                    {0}};
    static const struct column stage_columns[] = {{"deadline", "deadline_ns", CELL_TIME},
                                                  {"inputs", "verdict.slots", CELL_PLAIN},
                                                  {"late", "late", CELL_PLAIN},
                                                  {"errors", "errors", CELL_PLAIN},
                                                  {"allowed", "verdict.allowed", CELL_PLAIN},
                                                  {"passed", "verdict.passed", CELL_PLAIN},
                                                  {0}};
    static const struct column latency_columns[] = {{"samples", "times.count", CELL_PLAIN},
                                                    {"p50", "times.p50", CELL_TIME},
                                                    {"p99", "times.p99", CELL_TIME},
                                                    {"p99.9", "times.p999", CELL_TIME},
                                                    {"max", "max", CELL_TIME},
                                                    {"skipped", "skipped", CELL_PLAIN},
                                                    {"past 10ms", "times.past_range", CELL_PLAIN},
                                                    {0}};
    if (!value_at(report, "validation"))
        return;
    json_t *rows = json_array();
    size_t index;
    const json_t *cycle;
    json_array_foreach(value_at(report, "cycles"), index, cycle) {
        const char *name = text_at(cycle, "name");
        json_array_append_new(rows, json_pack("{so sO? sO? sO?}", "name", json_sprintf("%s, Tactus", name), "max",
                                              value_at(cycle, "worst_wake_ns"), "times", value_at(cycle, "latency_ns"),
                                              "skipped", value_at(cycle, "skipped")));
        json_array_append_new(rows, json_pack("{so sO? sO?}", "name", json_sprintf("%s, cyclictest", name), "max",
                                              value_at(cycle, "cyclictest_ns.max"), "times",
                                              value_at(cycle, "cyclictest_ns")));
    }
    json_t *latencies = json_pack("{so}", "rows", rows);
    table_print(out, &(struct table){"cycle", "cycles", .parts = {verdict_columns}}, report, is_html);
    table_print(out, &(struct table){"stage", "stages", .parts = {stage_columns}}, report, is_html);
    table_print(out, &(struct table){"latency", "rows", .parts = {latency_columns}}, latencies, is_html);
    json_decref(latencies);
}
