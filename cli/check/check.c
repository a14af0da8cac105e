/* tactus check: prints a table's values in effect, and whether its budgets meet its deadlines. */
#include "check/black_boxes.h"
#include "check/channels.h"
#include "check/measured.h"
#include "tables.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_TABLES = 16
};

struct check {
    bool json;
    int64_t latency_ns; /* -1 until it is known */
    size_t table_count, report_count;
    struct tct_table *tables[MOST_TABLES];
    const char *report_paths[MOST_TABLES];
    struct measured measured[MOST_TABLES];
    struct tct_cycle_analysis cycles[TCT_MAX_CYCLES];
};

static const char *const verdicts[] = {
    [TCT_VERDICT_MEETS] = "meets", [TCT_VERDICT_UNKNOWN] = "unknown", [TCT_VERDICT_MISSES] = "misses"};

static json_t *cycle_json(json_t *name, const struct tct_cycle_analysis *cycle)
{
    const bool is_bounded = cycle->response_ns != TCT_FOREVER && cycle->verdict != TCT_VERDICT_UNKNOWN;
    return json_pack("{so si si sf sI so sI so ss ss? ss?}", "name", name, "cpu", cycle->cpu, "priority",
                     cycle->priority, "load", cycle->load, "spin_ns", (json_int_t)cycle->spin_ns, "response_ns",
                     is_bounded ? json_integer(cycle->response_ns) : json_null(), "deadline_ns",
                     (json_int_t)cycle->deadline_ns, "slack_ns",
                     is_bounded ? json_integer(cycle->deadline_ns - cycle->response_ns) : json_null(), "verdict",
                     verdicts[cycle->verdict], "reason", *cycle->reason ? cycle->reason : NULL, "warning",
                     *cycle->warning ? cycle->warning : NULL);
}

static const char *name_of(const struct tct_table *table)
{
    return table->name ? table->name : "";
}

static json_t *name_json(const struct check *check, const struct tct_table *table, const char *name)
{
    return check->table_count > 1 ? json_sprintf("%s/%s", name_of(table), name) : json_string(name);
}

static json_t *analysis_json(const struct check *check, enum tct_verdict *worst)
{
    json_t *cycles = json_array();
    json_t *tasks = check->report_count > 0 ? json_array() : json_null();
    const struct tct_cycle_analysis *cycle = check->cycles;
    for (size_t t = 0; t < check->table_count; t++) {
        const struct tct_table *table = check->tables[t];
        for (size_t i = 0; i < table->cycle_count; i++, cycle++) {
            json_array_append_new(cycles, cycle_json(name_json(check, table, table->cycles[i].name), cycle));
            *worst = cycle->verdict > *worst ? cycle->verdict : *worst;
        }
        size_t index;
        json_t *task;
        json_array_foreach(check->measured[t].tasks, index, task) {
            json_object_set_new(task, "name", name_json(check, table, text_at(task, "name")));
            json_array_append(tasks, task);
        }
    }
    json_t *analysis = json_pack("{ss sI so so}", "verdict", verdicts[*worst], "latency_ns",
                                 (json_int_t)check->latency_ns, "cycles", cycles, "measured", tasks);
    json_object_update_new(analysis, channels_review(check->tables, check->table_count));
    json_object_set_new(analysis, "black_boxes", black_boxes_review(check->tables, check->table_count));
    return analysis;
}

static void print_responses(FILE *out, const json_t *analysis)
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

static void print_analysis(FILE *out, const json_t *analysis)
{
    if (json_array_size(value_at(analysis, "cycles")) > 0)
        print_responses(out, analysis);
    channels_print_review(out, analysis);
    black_boxes_print_review(out, value_at(analysis, "black_boxes"));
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
    fputs(*capture.text ? "\n" : "", stdout);
    for (char *rest = capture.text, *line; *(line = strsep(&rest, "\n")) || rest;)
        printf("#%s%s\n", *line ? " " : "", line);
    free(capture.text);
}

static enum exit_status print_with_table(const struct check *check, json_t *analysis)
{
    struct tct_error error;
    struct capture capture;
    const struct tct_table *table = check->tables[0];
    const enum tct_status printed = check->json
                                        ? tct_table_print(table, TCT_FORMAT_JSON, capture_open(&capture), &error)
                                        : tct_table_print(table, TCT_FORMAT_YAML, stdout, &error);
    json_t *values = check->json ? capture_close(&capture) : NULL;
    if (printed == TCT_OK && json_object_set(values, "analysis", analysis) == 0)
        cli_print_json(stdout, values);
    else if (printed == TCT_OK)
        print_commented(analysis);
    json_decref(values);
    return printed == TCT_OK ? EXIT_DONE : cli_report(&error);
}

static enum exit_status print(const struct check *check)
{
    enum tct_verdict worst = TCT_VERDICT_MEETS;
    json_t *analysis = analysis_json(check, &worst);
    json_t *alone = json_pack("{so}", "analysis", analysis);
    if (!alone)
        return CLI_NO_MEMORY;
    enum exit_status status = EXIT_DONE;
    if (check->table_count == 1)
        status = print_with_table(check, analysis);
    else if (check->json)
        cli_print_json(stdout, alone);
    else
        print_analysis(stdout, analysis);
    const bool holds = worst != TCT_VERDICT_MISSES && json_array_size(value_at(analysis, "conflicts")) == 0;
    json_decref(alone);
    if (status != EXIT_DONE)
        return status;
    return cli_finish(stdout, "the output") == EXIT_DONE && holds ? EXIT_DONE : EXIT_FAILED;
}

/* Returns the rest of a word that begins "PATH:", or NULL. */
static const char *after_path(const char *word, const char *path)
{
    const size_t length = strlen(path);
    return strncmp(word, path, length) == 0 && word[length] == ':' ? word + length + 1 : NULL;
}

/* A setting is for every table, unless it begins with the path of one and a colon. */
static enum exit_status read_table(char **paths, size_t count, size_t index, struct tct_table **table)
{
    const struct settings *all = cli_settings();
    if (all->count > TCT_MAX_SETTINGS)
        return CLI_FAIL(EXIT_USAGE, "tactus check: more settings than the limit of %d", TCT_MAX_SETTINGS);
    struct settings own = {0};
    for (size_t i = 0; i < all->count; i++) {
        bool is_for_all = true;
        for (size_t other = 0; other < count; other++)
            is_for_all &= !after_path(all->words[i], paths[other]);
        const char *word = is_for_all ? all->words[i] : after_path(all->words[i], paths[index]);
        if (word)
            own.words[own.count++] = word;
    }
    return cli_read_table_at(paths[index], &own, table);
}

static enum exit_status read_tables(struct check *check, char **paths, size_t count)
{
    if (count < 1 || count > MOST_TABLES)
        return CLI_FAIL(EXIT_USAGE, "tactus check: give from 1 to %d tables, not %zu; see tactus check --help",
                        MOST_TABLES, count);
    if (check->report_count > 0 && check->report_count != count)
        return CLI_FAIL(EXIT_USAGE, "tactus check: give --measured once for each table, in the same order");
    enum exit_status status = EXIT_DONE;
    for (size_t i = 0; i < count && status == EXIT_DONE; i++) {
        status = read_table(paths, count, i, &check->tables[check->table_count++]);
        for (size_t other = 0; other < i && status == EXIT_DONE; other++)
            if (strcmp(name_of(check->tables[other]), name_of(check->tables[i])) == 0)
                status =
                    CLI_FAIL(EXIT_USAGE, "tactus check: %s and %s are both named \"%s\", so they cannot run together",
                             paths[other], paths[i], name_of(check->tables[i]));
    }
    return status;
}

static enum exit_status analyze(struct check *check)
{
    const struct tct_table *tables[MOST_TABLES];
    int64_t measured_ns = 0;
    for (size_t i = 0; i < check->table_count; i++) {
        struct measured *measured = &check->measured[i];
        const enum exit_status status =
            check->report_count > 0 ? measured_read(measured, check->tables[i], check->report_paths[i]) : EXIT_DONE;
        if (status != EXIT_DONE)
            return status;
        tables[i] = check->report_count > 0 ? &measured->table : check->tables[i];
        measured_ns = measured->latency_ns > measured_ns ? measured->latency_ns : measured_ns;
    }
    check->latency_ns = check->latency_ns >= 0 ? check->latency_ns : measured_ns;
    struct tct_error error;
    if (tct_tables_analyze(tables, check->table_count, check->latency_ns, check->cycles, &error) != TCT_OK)
        return cli_report(&error);
    return EXIT_DONE;
}

static enum exit_status run_check(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},           {"latency", required_argument, NULL, 'l'},
        {"measured", required_argument, NULL, 'm'}, CLI_SET_OPTION,
        {"help", no_argument, NULL, 'h'},           {0}};
    static struct check check = {.latency_ns = -1};
    enum exit_status status = EXIT_DONE;
    for (int option; status == EXIT_DONE && (option = cli_next_option(&check_command, argc, argv, options)) != -1;) {
        if (option == 'l')
            status = cli_duration("--latency", optarg, 0, &check.latency_ns);
        check.json |= option == 'j';
        if (option == 'm' && check.report_count++ < MOST_TABLES)
            check.report_paths[check.report_count - 1] = optarg;
    }
    if (status == EXIT_DONE && check.latency_ns > 3600 * TCT_S)
        status = CLI_FAIL(EXIT_USAGE, "tactus: --latency: the limit is 1h");
    if (status == EXIT_DONE)
        status = read_tables(&check, argv + optind, (size_t)(argc - optind));
    if (status == EXIT_DONE)
        status = analyze(&check);
    if (status == EXIT_DONE)
        status = print(&check);
    for (size_t i = 0; i < check.table_count; i++) {
        measured_free(&check.measured[i]);
        tct_table_free(check.tables[i]);
    }
    return status;
}

const struct command check_command = {
    .name = "check",
    .summary = "validate a table, and work out whether it meets its deadlines",
    .help = "Usage: tactus check TABLE... [OPTION]...\n"
            "\n"
            "Validates TABLE and prints it with every default filled in, with the priority\n"
            "and CPU that each cycle gets on this host, and then each cycle's worst response\n"
            "and what the black box records. Exits 1 if a cycle can miss its deadline. Needs\n"
            "no privilege.\n"
            "\n"
            "Several tables are taken to run on this host together, started in that order.\n"
            "The tables are not printed then. Each `from` channel is compared with its\n"
            "owner's, and one that could not be opened gives the exit status 1.\n"
            "\n"
            "  --set KEY=VALUE     change the table, as in cycles.servo.rate=2kHz (repeatable);\n"
            "                      TABLE:KEY=VALUE changes only that one of several\n"
            "  --latency D         how late the host may wake a thread; tactus validate\n"
            "                      measures it\n"
            "  --measured FILE     use the times in a run's --json report, or in a field log,\n"
            "                      in place of the budgets; once for each table\n"
            "  --json              print JSON, with plain integers for times and sizes\n",
    .run = run_check,
};
