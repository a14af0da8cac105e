/* What tactus validate adds to a report, and how that is shown. */
#include "validate/verdict.h"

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

/* A slot that was skipped has missed its deadline too. */
static bool judge_cycle(json_t *cycle, const struct allowance *allowance)
{
    const int64_t slots = number_at(cycle, "ticks") + number_at(cycle, "skipped");
    const int64_t missed = number_at(cycle, "deadline_misses") + number_at(cycle, "skipped");
    const int64_t allowed = (int64_t)(allowance->amount * (allowance->is_share ? (double)slots : 1) + 1e-6);
    const bool passed = number_at(cycle, "ticks") > 0 && missed <= allowed;
    json_object_set_new(cycle, "verdict",
                        json_pack("{sb sI sI sI}", "passed", passed, "slots", (json_int_t)slots, "missed",
                                  (json_int_t)missed, "allowed", (json_int_t)allowed));
    return passed;
}

static const char *objection_to(const json_t *report, const json_t *about, bool cycles_passed)
{
    if (json_is_object(value_at(report, "fault")) || *text_at(report, "stuck"))
        return "the run ended in a fault or with a task stuck";
    if (number_at(report, "elapsed_ns") < number_at(about, "duration_ns"))
        return "the run was cut short";
    if (!json_is_true(value_at(report, "realtime")))
        return "the host did not grant all that the table asks for";
    return cycles_passed ? NULL : "a cycle missed more slots than allowed, or never ticked";
}

void verdict_add(json_t *report, const struct wakes *wakes, size_t count, const struct allowance *allowance,
                 json_t *about)
{
    bool cycles_passed = true;
    size_t index;
    json_t *cycle;
    json_array_foreach(value_at(report, "cycles"), index, cycle) {
        json_object_set_new(cycle, "cyclictest_ns", index < count ? wakes_json(&wakes[index]) : json_null());
        cycles_passed &= judge_cycle(cycle, allowance);
    }
    const char *objection = objection_to(report, about, cycles_passed);
    json_t *validation =
        json_pack("{sb ss? ss}", "passed", !objection, "reason", objection, "allowance", allowance->text);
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
    fprintf(out,
            ".\nEach cycle may miss %s of its slots. The table and cyclictest took turns in %lld rounds each, %s.\n",
            text_at(validation, "allowance"), (long long)number_at(validation, "rounds"),
            json_is_true(value_at(validation, "stress")) ? "under stress-ng" : "without added stress");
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
    table_print(out, &(struct table){"latency", "rows", .parts = {latency_columns}}, latencies, is_html);
    fprintf(
        out,
        "%sA wake so late that slots are skipped is whole in max; the percentiles of Tactus time it from the newest.\n",
        is_html ? "<p class=note>" : "");
    json_decref(latencies);
}
