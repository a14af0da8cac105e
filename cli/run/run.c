/* tactus run: runs a table, and reports. */
#include "output.h"
#include "recordings/dump_hint.h"
#include "run/guarded.h"
#include "run/notices.h"
#include "run/own_recording.h"
#include "run/progress.h"
#include "run/runner.h"
#include "summary.h"

/* The files that a run writes if it is asked to. */
struct run_files {
    const char *trace_path;
    struct output trace;
    struct own_recording recording;
};

static enum exit_status prepare(int argc, char **argv, struct runner *runner, struct run_files *files,
                                struct guarded *guarded)
{
    static const struct option options[] = {RUNNER_OPTIONS,
                                            {"sim", no_argument, NULL, 's'},
                                            {"inject", required_argument, NULL, 'i'},
                                            {"params", required_argument, NULL, 'P'},
                                            {"trace", required_argument, NULL, 't'},
                                            {"record", required_argument, NULL, 'r'},
                                            {"force", no_argument, NULL, 'F'},
                                            {"guard", no_argument, NULL, 'g'},
                                            {"excuse", required_argument, NULL, 'e'},
                                            {0}};
    struct stand_in_options *stand_ins = &runner->stand_in_options;
    enum exit_status status = runner_init(runner, argc);
    for (int option; status == EXIT_DONE && (option = cli_next_option(&run_command, argc, argv, options)) != -1;) {
        status = option == 'i' ? injection_parse(optarg, &stand_ins->injections[stand_ins->injection_count++])
                               : runner_take_option(runner, option);
        stand_ins->is_virtual |= option == 's';
        runner->params_path = option == 'P' ? optarg : runner->params_path;
        files->trace_path = option == 't' ? optarg : files->trace_path;
        new_recording_take_option(&files->recording.file, option == 'r' ? 'o' : option);
        if (status == EXIT_DONE)
            status = guarded_take_option(guarded, option);
    }
    if (status == EXIT_DONE)
        status = guarded_begin(guarded, argc, argv);
    runner->needs_black_box = files->recording.file.path != NULL;
    if (status == EXIT_DONE)
        status = own_recording_check(&files->recording, argv[optind]);
    if (status != EXIT_DONE || (status = runner_open(runner, &run_command, argc, argv)) != EXIT_DONE)
        return status;
    const struct tct_table *table = runner->table;
    if (table->cycle_count + table->low_latency_count + table->stage_count + runner->plugin_count == 0)
        return CLI_FAIL(EXIT_USAGE, "tactus: %s declares no cycles, so there is nothing to run", argv[optind]);
    status = output_spare_bases(files->trace_path, table);
    return status == EXIT_DONE ? output_spare_bases(files->recording.file.path, table) : status;
}

static enum exit_status write_trace(struct tct_runtime *runtime, FILE *out)
{
    enum tct_status status = tct_trace_json(runtime, out);
    return status == TCT_OK ? EXIT_DONE : CLI_FAIL(EXIT_FAILED, "tactus: no trace: %s", tct_status_text(status));
}

static enum exit_status report(struct runner *runner)
{
    for (size_t i = 0; i < runner->stand_in_options.injection_count && !runner->stuck; i++)
        if (!runner->stand_in_options.injections[i].fired)
            cli_say("tactus: --inject %s: the task did not run at or after that slot",
                    runner->stand_in_options.injections[i].spec);
    json_t *values = report_of(runner->runtime);
    if (!values)
        return CLI_FAIL(EXIT_FAILED, "tactus: no report: out of memory");
    const enum exit_status status =
        runner_print(runner, runner->json ? cli_print_json : summary_print, values, "the report");
    json_decref(values);
    return status;
}

/* On virtual time there is no thread for a stop to find stuck. */
static bool has_hung(const struct runner *runner)
{
    for (size_t i = 0; i < runner->stand_in_options.injection_count; i++) {
        const struct injection *injection = &runner->stand_in_options.injections[i];
        if (injection->kind == INJECT_HANG && injection->fired)
            return CLI_FAIL(true, "tactus: task \"%s\" has not returned", injection->task);
    }
    return false;
}

static enum exit_status follow(struct runner *runner)
{
    struct tct_error error;
    /* A plugin may be driving hardware, which needs the safe state kept up for as long as the run was meant to last. */
    const struct progress progress = {runner->duration_ns, runner->stand_in_options.is_virtual,
                                      runner->table->wind_down_ns > 0,
                                      runner->duration_ns == TCT_FOREVER && runner->plugin_count == 0};
    runner->stuck = progress_follow(runner->runtime, &progress, &error) != TCT_OK;
    enum exit_status reported = report(runner);
    if (runner->stuck)
        return cli_report(&error);
    return has_hung(runner) || tct_fault_read(runner->runtime, NULL) == TCT_OK ? EXIT_FAILED : reported;
}

static enum exit_status open_files(struct run_files *files, struct tct_runtime *runtime, const char *table_path)
{
    enum exit_status status = files->trace_path ? output_open(&files->trace, files->trace_path, table_path) : EXIT_DONE;
    if (status == EXIT_DONE)
        status = own_recording_begin(&files->recording, runtime);
    const char *recording_path = files->recording.file.path;
    if (status == EXIT_DONE && files->trace_path && recording_path && are_one_file(files->trace_path, recording_path))
        return CLI_FAIL(EXIT_USAGE, "tactus run: --trace and --record name the same file");
    return status;
}

static enum exit_status close_files(struct run_files *files, struct tct_runtime *runtime, bool has_started,
                                    enum exit_status status)
{
    struct output *trace = &files->trace;
    if (trace->stream && output_close(trace, has_started ? write_trace(runtime, trace->stream) : status) != EXIT_DONE &&
        status == EXIT_DONE)
        status = EXIT_FAILED;
    return own_recording_end(&files->recording, has_started, status);
}

/* On real time the black box outlasts a fault or a crash. */
static void prepare_advice(const struct runner *runner)
{
    static struct dump_hint hint;
    struct tct_black_box_plan plan;
    const bool has_black_box =
        runner->needs_black_box || (tct_black_box_plan(runner->table, &plan, NULL) == TCT_OK && plan.memory_bytes > 0);
    if (!has_black_box || runner->stand_in_options.is_virtual)
        return;
    hint = dump_hint(runner->table->name, 0);
    notices_advise_after_fault(hint.text);
}

static enum exit_status run_table(int argc, char **argv)
{
    static struct runner runner;
    struct run_files files = {0};
    struct guarded guarded = {0};
    enum exit_status status = prepare(argc, argv, &runner, &files, &guarded);
    if (status == EXIT_DONE)
        status = open_files(&files, runner.runtime, argv[optind]);
    if (status == EXIT_DONE) {
        prepare_advice(&runner);
        status = runner_start(&runner, runner.duration_ns);
    }
    const bool has_started = status == EXIT_DONE;
    if (has_started)
        status = follow(&runner);
    status = guarded_end(&guarded, has_started ? runner.runtime : NULL, status);
    return runner_close(&runner, close_files(&files, runner.runtime, has_started, status));
}

const struct command run_command = {
    .name = "run",
    .summary = "run a table, and report its counters",
    .help = "Usage: tactus run TABLE [OPTION]...\n"
            "\n"
            "Runs TABLE until Ctrl-C, winds down, then reports. A second Ctrl-C cuts the\n"
            "wind-down short. Tasks, triggers, stages and commands that no plugin binds get a\n"
            "stand-in. Exits 1 after a fault.\n"
            "\n"
            "  --for D         run the slots released in the first D, such as 10s\n"
            "  --sim           run on virtual time: no privilege, and as fast as it will go\n"
            "  --set KEY=VALUE change the table, as in cycles.servo.rate=2kHz (repeatable)\n"
            "  --plugin X.so   bind tasks from a shared object (repeatable)\n"
            "  --params FILE   set parameters first, from a mapping such as `tactus get` prints\n"
            "  --stand-ins     run even if a plugin binds part of a cycle and leaves a fault\n"
            "                  or stopping task to a stand-in\n"
            "  --load 50%      the share of its budget that each stand-in burns\n"
            "  --inject CYCLE.TASK:KIND@SLOT\n"
            "                  make a stand-in misbehave once, at or after SLOT (repeatable);\n"
            "                  KIND is compute=D, block=D, page-fault=D, hang or error\n"
            "  --trace FILE    write the flight recorder there at the end\n"
            "  --record FILE   record every value there, as MCAP\n"
            "  --force         replace that FILE if it is there\n"
            "  --guard         name each place where a tick allocates, takes a lock, sleeps\n"
            "                  or does blocking I/O, and exit 1 if there is any\n"
            "  --excuse PLACE  allow those under a function, FILE:LINE or library (repeatable)\n"
            "  --json          report as one JSON document\n",
    .run = run_table,
};
