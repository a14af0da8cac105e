/* tactus check: prints a table's values in effect, and whether its budgets meet its deadlines. */
#include "check/measured.h"
#include "tables.h"

#include <stdlib.h>
#include <string.h>

struct check {
    bool json;
    int64_t latency_ns; /* -1 until it is known */
    const char *report_path;
    struct tct_table *table;
    struct measured measured;
    struct tct_cycle_analysis cycles[TCT_MAX_CYCLES];
};

static const char *const verdicts[] = {
    [TCT_VERDICT_MEETS] = "meets", [TCT_VERDICT_UNKNOWN] = "unknown", [TCT_VERDICT_MISSES] = "misses"};

static json_t *cycle_json(const char *name, const struct tct_cycle_analysis *cycle)
{
    const bool is_bounded = cycle->response_ns != TCT_FOREVER && cycle->verdict != TCT_VERDICT_UNKNOWN;
    return json_pack("{ss si si sf sI so sI so ss ss? ss?}", "name", name, "cpu", cycle->cpu, "priority",
                     cycle->priority, "load", cycle->load, "spin_ns", (json_int_t)cycle->spin_ns, "response_ns",
                     is_bounded ? json_integer(cycle->response_ns) : json_null(), "deadline_ns",
                     (json_int_t)cycle->deadline_ns, "slack_ns",
                     is_bounded ? json_integer(cycle->deadline_ns - cycle->response_ns) : json_null(), "verdict",
                     verdicts[cycle->verdict], "reason", *cycle->reason ? cycle->reason : NULL, "warning",
                     *cycle->warning ? cycle->warning : NULL);
}

static json_t *analysis_json(const struct check *check, enum tct_verdict *worst)
{
    json_t *cycles = json_array();
    for (size_t i = 0; i < check->table->cycle_count; i++) {
        json_array_append_new(cycles, cycle_json(check->table->cycles[i].name, &check->cycles[i]));
        *worst = check->cycles[i].verdict > *worst ? check->cycles[i].verdict : *worst;
    }
    return json_pack("{ss sI so sO?}", "verdict", verdicts[*worst], "latency_ns", (json_int_t)check->latency_ns,
                     "cycles", cycles, "measured", check->measured.tasks);
}

static void print_analysis(FILE *out, const json_t *analysis)
{
    static const struct column columns[] = {{"cpu", "cpu", CELL_PLAIN},
                                            {"priority", "priority", CELL_PLAIN},
                                            {"load", "load", CELL_SHARE},
                                            {"spin", "spin_ns", CELL_TIME},
                                            {"worst response", "response_ns", CELL_TIME},
                                            {"deadline", "deadline_ns", CELL_TIME},
                                            {"slack", "slack_ns", CELL_TIME},
                                            {"verdict", "verdict", CELL_PLAIN},
                                            {0}};
    static const struct column measured_columns[] = {{"budget", "budget_ns", CELL_TIME},
                                                     {"measured p99", "p99_ns", CELL_TIME},
                                                     {"max", "max_ns", CELL_TIME},
                                                     {"times over", "over_budget", CELL_PLAIN},
                                                     {"stand-in", "stand_in", CELL_PLAIN},
                                                     {"its budget is", "finding", CELL_PLAIN},
                                                     {0}};
    fprintf(out, "Response times from %s, ",
            json_is_array(value_at(analysis, "measured")) ? "the measured maxima, taken as budgets" : "the budgets");
    if (number_at(analysis, "latency_ns") > 0)
        fprintf(out, "on a host that wakes threads up to %s late.\n", rounded(number_at(analysis, "latency_ns")).text);
    else
        fputs("with no allowance for the host (see --latency).\n", out);
    table_print(out, &(struct table){"task", "measured", .parts = {measured_columns}}, analysis, false);
    table_print(out, &(struct table){"cycle", "cycles", .parts = {columns}}, analysis, false);
    fputc('\n', out);
    size_t index;
    const json_t *cycle;
    json_array_foreach(value_at(analysis, "cycles"), index, cycle) {
        if (*text_at(cycle, "reason"))
            fprintf(out, "%s %s: %s.\n", text_at(cycle, "name"),
                    text_is(cycle, "verdict", "misses") ? "CAN MISS its deadline" : "cannot be judged",
                    text_at(cycle, "reason"));
        if (*text_at(cycle, "warning"))
            fprintf(out, "%s, warning: %s.\n", text_at(cycle, "name"), text_at(cycle, "warning"));
    }
    if (text_is(analysis, "verdict", "meets"))
        fputs("Every cycle meets its deadline on those terms.\n", out);
}

/* As comments, so that the whole is still a table. YAML would also end a comment at U+2028 and U+2029. */
static void print_commented(const json_t *analysis)
{
    struct capture capture;
    if (!capture_open(&capture))
        return;
    print_analysis(capture.stream, analysis);
    fclose(capture.stream);
    for (char *at = capture.text; (at = strstr(at, "\xe2\x80")); at++)
        at[2] = (char)(at[2] == '\xa8' || at[2] == '\xa9' ? '\xa6' : at[2]);
    putchar('\n');
    for (char *rest = capture.text, *line; *(line = strsep(&rest, "\n")) || rest;)
        printf("#%s%s\n", *line ? " " : "", line);
    free(capture.text);
}

static enum exit_status print(const struct check *check)
{
    struct tct_error error;
    struct capture capture;
    const enum tct_status printed = check->json
                                        ? tct_table_print(check->table, TCT_FORMAT_JSON, capture_open(&capture), &error)
                                        : tct_table_print(check->table, TCT_FORMAT_YAML, stdout, &error);
    json_t *values = check->json ? capture_close(&capture) : NULL;
    enum tct_verdict worst = TCT_VERDICT_MEETS;
    json_t *analysis = analysis_json(check, &worst);
    if (printed == TCT_OK && json_object_set(values, "analysis", analysis) == 0)
        cli_print_json(stdout, values);
    else if (printed == TCT_OK && check->table->cycle_count > 0)
        print_commented(analysis);
    json_decref(values);
    json_decref(analysis);
    if (printed != TCT_OK)
        return cli_report(&error);
    return cli_finish(stdout, "the output") == EXIT_DONE && worst != TCT_VERDICT_MISSES ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_status analyze(struct check *check)
{
    enum exit_status status =
        check->report_path ? measured_read(&check->measured, check->table, check->report_path) : EXIT_DONE;
    check->latency_ns = check->latency_ns >= 0 ? check->latency_ns : check->measured.latency_ns;
    struct tct_error error;
    if (status == EXIT_DONE && tct_table_analyze(check->report_path ? &check->measured.table : check->table,
                                                 check->latency_ns, check->cycles, &error) != TCT_OK)
        return cli_report(&error);
    return status;
}

static enum exit_status run_check(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"latency", required_argument, NULL, 'l'},
                                            {"measured", required_argument, NULL, 'm'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    static struct check check = {.latency_ns = -1};
    enum exit_status status = EXIT_DONE;
    for (int option; status == EXIT_DONE && (option = cli_next_option(&check_command, argc, argv, options)) != -1;) {
        if (option == 'l')
            status = cli_duration("--latency", optarg, 0, &check.latency_ns);
        check.json |= option == 'j';
        check.report_path = option == 'm' ? optarg : check.report_path;
    }
    if (status == EXIT_DONE && check.latency_ns > 3600 * TCT_S)
        status = CLI_FAIL(EXIT_USAGE, "tactus: --latency: the limit is 1h");
    if (status == EXIT_DONE)
        status = cli_read_table(&check_command, argc, argv, &check.table);
    if (status == EXIT_DONE)
        status = analyze(&check);
    if (status == EXIT_DONE)
        status = print(&check);
    measured_free(&check.measured);
    tct_table_free(check.table);
    return status;
}

const struct command check_command = {
    .name = "check",
    .summary = "validate a table, and work out whether it meets its deadlines",
    .help = "Usage: tactus check TABLE [OPTION]...\n"
            "\n"
            "Validates TABLE and prints it with every default filled in, with the priority\n"
            "and CPU that each cycle gets on this host, and then each cycle's worst response.\n"
            "Exits 1 if one can miss its deadline. Needs no privilege.\n"
            "\n"
            "  --latency D         how late the host may wake a thread; tactus validate\n"
            "                      measures it\n"
            "  --measured FILE     use the times in a run's --json report, or in a field log,\n"
            "                      in place of the budgets\n"
            "  --json              print JSON, with plain integers for times and sizes\n",
    .run = run_check,
};
