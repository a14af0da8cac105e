/* tactus validate: runs a table and cyclictest by turns, and gives a verdict. */
#include "doctor/audit.h"
#include "output.h"
#include "page/page.h"
#include "run/notices.h"
#include "run/runner.h"
#include "summary.h"
#include "tables.h"
#include "validate/stress.h"
#include "verdict/verdict.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const int64_t LONGEST_ROUND_NS = 10 * TCT_S;
static const int64_t POLL_NS = 50 * TCT_MS;
static const int64_t CYCLICTEST_GRACE_NS = 2 * TCT_S; /* for starting, and for the loops that it skips */

struct validation {
    struct runner runner;
    struct allowance allowance;
    bool wants_stress;
    const char *page_path;

    struct tct_cycle_analysis plan[TCT_MAX_CYCLES];
    struct program cyclictests[TCT_MAX_CYCLES];
    struct stress stress;
    struct wakes *wakes;
    struct output page;
    json_t *audit;
    int64_t rounds;
    bool is_cut_short; /* by a signal, before the table had run for its whole time */
};

static bool is_interrupted(const struct validation *validation)
{
    return tct_stop_is_pending(validation->runner.runtime);
}

static enum exit_status parse_options(int argc, char **argv, struct validation *validation)
{
    static const struct option options[] = {RUNNER_OPTIONS,
                                            {"allow", required_argument, NULL, 'a'},
                                            {"stress", no_argument, NULL, 's'},
                                            {"output", required_argument, NULL, 'o'},
                                            {0}};
    enum exit_status status = runner_init(&validation->runner, argc);
    for (int option; status == EXIT_DONE && (option = cli_next_option(&validate_command, argc, argv, options)) != -1;) {
        status = option == 'a' ? allowance_parse(optarg, &validation->allowance)
                               : runner_take_option(&validation->runner, option);
        validation->wants_stress |= option == 's';
        validation->page_path = option == 'o' ? optarg : validation->page_path;
    }
    if (status == EXIT_DONE && validation->runner.duration_ns == TCT_FOREVER)
        return CLI_FAIL(EXIT_USAGE, "tactus validate: say for how long, as in --for 10min");
    if (status == EXIT_DONE && validation->page_path && strcmp(validation->page_path, "-") == 0)
        return CLI_FAIL(EXIT_USAGE, "tactus validate: the verdict goes to standard output, so the page needs a file");
    return status;
}

static enum exit_status explain_start(int failure, const char *program, const char *package)
{
    if (failure == ENOENT)
        return CLI_FAIL(EXIT_HOST, "tactus validate: there is no %s; install the package %s", program, package);
    return failure ? CLI_FAIL(EXIT_HOST, "tactus validate: cannot start %s: %s", program, strerror(failure))
                   : EXIT_DONE;
}

static enum exit_status explain_end(const struct program *program, const char *name)
{
    char message[400];
    program_message(program, message, sizeof message);
    return CLI_FAIL(EXIT_HOST, "tactus validate: %s failed: %s; see tactus doctor", name,
                    *message ? message : "it gave no reason");
}

/* So that a round of the table is not spent before finding that it is missing, or lacks the privilege. */
static enum exit_status try_cyclictest(const struct validation *validation)
{
    struct program program;
    char *const arguments[] = {"cyclictest", "--quiet", CYCLICTEST_KEEP_CPU_LATENCY, "--priority=1", "--loops=1", NULL};
    enum exit_status status = explain_start(program_start(&program, arguments), "cyclictest", "rt-tests");
    while (!program_has_ended(&program) && !is_interrupted(validation))
        cli_sleep_until(cli_now() + POLL_NS);
    if (status == EXIT_DONE && program.status != 0)
        status = explain_end(&program, "cyclictest");
    program_close(&program);
    return status;
}

static enum exit_status start_stress(struct validation *validation)
{
    const int64_t limit_s = 3 * (validation->runner.duration_ns / TCT_S) + 60;
    return explain_start(stress_start(&validation->stress, limit_s), "stress-ng", "stress-ng");
}

static enum exit_status collect(struct validation *validation, size_t count, int64_t until_ns)
{
    for (size_t i = 0; i < count; i++) {
        while (!program_has_ended(&validation->cyclictests[i]) && cli_now() < until_ns && !is_interrupted(validation))
            cli_sleep_until(cli_now() + POLL_NS);
    }
    for (size_t i = 0; i < count; i++) {
        const bool is_cut_short = !program_has_ended(&validation->cyclictests[i]); /* and so may have no sample */
        program_end(&validation->cyclictests[i]);
        if (!cyclictest_collect(&validation->cyclictests[i], &validation->wakes[i]) && !is_cut_short)
            return explain_end(&validation->cyclictests[i], "cyclictest");
    }
    return EXIT_DONE;
}

/* One for each cycle, all at once. */
static enum exit_status run_cyclictests(struct validation *validation, int64_t duration_ns)
{
    const struct tct_table *table = validation->runner.table;
    enum exit_status status = EXIT_DONE;
    size_t count = 0;
    for (; count < table->cycle_count && status == EXIT_DONE; count++) {
        const struct tct_cycle_analysis *cycle = &validation->plan[count];
        const struct cyclictest_setup setup = {cycle->cpu, cycle->priority, cycle->period_ns, duration_ns,
                                               table->cpu_latency_ns};
        status = explain_start(cyclictest_start(&validation->cyclictests[count], &setup), "cyclictest", "rt-tests");
    }
    if (status == EXIT_DONE)
        status = collect(validation, count, cli_now() + duration_ns + CYCLICTEST_GRACE_NS);
    while (count > 0)
        program_close(&validation->cyclictests[--count]);
    return status;
}

/* On a terminal each line takes the last one's place. Elsewhere there are at most some twenty. */
static void announce(const struct validation *validation, int64_t rounds, bool is_table)
{
    const int64_t round = validation->rounds;
    const int64_t left_ns = validation->runner.duration_ns / rounds * (2 * (rounds - round) - !is_table);
    const bool is_terminal = isatty(STDERR_FILENO);
    char line[128];
    snprintf(line, sizeof line, "round %lld of %lld: %s; %s to go%s", (long long)round + 1, (long long)rounds,
             is_table ? "the table" : "cyclictest", rounded(left_ns).text, is_terminal ? " (Ctrl-C stops)" : "");
    if (is_terminal)
        notice_show_progress(line);
    else if (round % (rounds / 10 + 1) == 0)
        notice_say("%s", line);
}

static enum exit_status take_turns(struct validation *validation)
{
    struct runner *runner = &validation->runner;
    const int64_t rounds = (runner->duration_ns - 1) / LONGEST_ROUND_NS + 1 +
                           (runner->duration_ns >= 2 * TCT_S && runner->duration_ns <= LONGEST_ROUND_NS);
    enum exit_status status = EXIT_DONE;
    int64_t left_ns = runner->duration_ns;
    for (; left_ns > 0 && status == EXIT_DONE && !is_interrupted(validation); validation->rounds++) {
        const int64_t round_ns = left_ns / (rounds - validation->rounds);
        left_ns -= round_ns;
        announce(validation, rounds, true);
        if ((status = runner_start(runner, round_ns)) == EXIT_DONE)
            runner->stuck = tct_wait(runner->runtime, -1, NULL) != TCT_OK;
        validation->is_cut_short = is_interrupted(validation);
        if (status == EXIT_DONE && !runner->stuck && !is_interrupted(validation)) {
            announce(validation, rounds, false);
            status = run_cyclictests(validation, round_ns);
        }
        const struct program *ended = stress_find_ended(&validation->stress);
        if (status == EXIT_DONE && ended)
            status = explain_end(ended, "stress-ng");
        left_ns = runner->stuck || tct_fault_read(runner->runtime, NULL) == TCT_OK ? 0 : left_ns;
    }
    validation->is_cut_short |= left_ns > 0;
    notice_show_progress("");
    return status;
}

static bool has_stand_ins(const json_t *report)
{
    size_t index;
    const json_t *cycle;
    json_array_foreach(value_at(report, "cycles"), index, cycle) {
        for (size_t i = 0; i < json_array_size(value_at(cycle, "tasks")); i++)
            if (json_is_true(value_at(json_array_get(value_at(cycle, "tasks"), i), "stand_in")))
                return true;
    }
    return false;
}

static void print_text(FILE *out, const json_t *report)
{
    audit_print(out, value_at(report, "audit"), false);
    summary_heading(out, report);
    table_print(out, &task_table, report, false);
    table_print(out, &cause_table, report, false);
    table_print(out, &skip_table, report, false);
    verdict_tables(out, report, false);
    summary_refusals(out, report);
    fputc('\n', out);
    verdict_heading(out, report);
}

static enum exit_status conclude(struct validation *validation)
{
    struct runner *runner = &validation->runner;
    json_t *report = report_of(runner->runtime);
    if (!report)
        return CLI_FAIL(EXIT_FAILED, "tactus: no report: out of memory");
    verdict_add(report, validation->wakes, runner->table->cycle_count, &validation->allowance,
                json_pack("{sI sI sb sb sb}", "duration_ns", (json_int_t)runner->duration_ns, "rounds",
                          (json_int_t)validation->rounds, "stress", validation->wants_stress, "stand_ins",
                          has_stand_ins(report), "interrupted", validation->is_cut_short));
    json_object_set(report, "audit", validation->audit);
    enum exit_status status = runner_print(runner, runner->json ? cli_print_json : print_text, report, "the verdict");
    if (validation->page.stream) {
        struct field_log log;
        field_log_from_report(&log, report);
        page_write(validation->page.stream, &log);
        field_log_free(&log);
        status = output_close(&validation->page, EXIT_DONE) == EXIT_DONE ? status : EXIT_FAILED;
    }
    status = json_is_true(value_at(report, "validation.passed")) ? status : EXIT_FAILED;
    json_decref(report);
    return status;
}

static enum exit_status prepare(int argc, char **argv, struct validation *validation)
{
    struct runner *runner = &validation->runner;
    enum exit_status status = parse_options(argc, argv, validation);
    if (status != EXIT_DONE || (status = runner_open(runner, &validate_command, argc, argv)) != EXIT_DONE)
        return status;
    if (runner->table->cycle_count == 0)
        return CLI_FAIL(EXIT_USAGE, "tactus validate: %s declares no cycles", argv[optind]);
    if ((status = output_spare_bases(validation->page_path, runner->table)) != EXIT_DONE)
        return status;
    struct tct_error error;
    if (tct_table_analyze(runner->table, 0, validation->plan, &error) != TCT_OK)
        return cli_report(&error);
    validation->wakes = calloc(runner->table->cycle_count, sizeof *validation->wakes);
    if (!validation->wakes)
        return CLI_NO_MEMORY;
    status = audit_run("", runner->table, &validation->audit);
    return status == EXIT_DONE && validation->page_path
               ? output_open(&validation->page, validation->page_path, argv[optind])
               : status;
}

static enum exit_status validate(int argc, char **argv)
{
    static struct validation validation;
    validation.allowance = (struct allowance){"0", 0, false};
    enum exit_status status = prepare(argc, argv, &validation);
    if (status == EXIT_DONE && validation.wants_stress)
        status = start_stress(&validation);
    if (status == EXIT_DONE)
        status = try_cyclictest(&validation);
    if (status == EXIT_DONE)
        status = take_turns(&validation);
    stress_close(&validation.stress);
    if (status == EXIT_DONE)
        status = conclude(&validation);
    else if (validation.page.stream)
        output_close(&validation.page, status);
    json_decref(validation.audit);
    free(validation.wakes);
    return runner_close(&validation.runner, status);
}

const struct command validate_command = {
    .name = "validate",
    .summary = "measure a table beside cyclictest, and give a verdict",
    .help = "Usage: tactus validate TABLE --for D [OPTION]...\n"
            "\n"
            "Runs TABLE and cyclictest by turns, for D each, with the same CPUs, priorities\n"
            "and periods. Exits 1 unless every cycle kept its deadlines. Tasks that no plugin\n"
            "binds get a stand-in.\n"
            "\n"
            "  --for D             how long the table runs in all, such as 10min\n"
            "  --allow N           slots that each cycle may end late or skip: a count, or a\n"
            "                      share such as 0.01%. The default is 0\n"
            "  --set KEY=VALUE     change the table, as in cycles.servo.rate=2kHz (repeatable)\n"
            "  --stress            load the CPUs, memory and disk with stress-ng meanwhile\n"
            "  --plugin X.so       bind tasks from a shared object (repeatable)\n"
            "  --stand-ins         run even if a plugin binds part of a cycle and leaves a\n"
            "                      fault or stopping task to a stand-in\n"
            "  --load 50%          the share of its budget that each stand-in burns\n"
            "  -o, --output FILE   also write an HTML page, with the histograms overlaid\n"
            "  --json              give the verdict as one JSON document\n",
    .run = validate,
};
