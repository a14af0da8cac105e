/* tactus run: runs a table, and reports. */
#include "cli.h"
#include "output.h"
#include "run/progress.h"
#include "run/stand_ins.h"
#include "summary.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct run {
    int64_t duration_ns;
    bool json;
    const char *trace_path;
    const char **plugins;
    size_t plugin_count;
    struct stand_in_options stand_in_options;

    struct tct_table *table;
    struct tct_runtime *runtime;
    struct stand_ins *stand_ins;
    FILE *out;
    struct output trace;
    bool has_run, stuck;
};

static enum exit_status parse_load(const char *text, struct run *run)
{
    char *end;
    double percent = strtod(text, &end);
    if (end == text || strcmp(end + strspn(end, " "), "%") != 0 || !(percent >= 0 && percent <= 100000))
        return CLI_FAIL(EXIT_USAGE,
                        "tactus: --load: \"%s\" is not a percentage from 0%% to 100000%%; write it as in 50%%", text);
    run->stand_in_options.load = percent / 100;
    return EXIT_DONE;
}

static enum exit_status parse_options(int argc, char **argv, struct run *run)
{
    static const struct option options[] = {
        {"for", required_argument, NULL, 'f'},
        {"sim", no_argument, NULL, 's'},
        {"plugin", required_argument, NULL, 'p'},
        {"load", required_argument, NULL, 'l'},
        {"inject", required_argument, NULL, 'i'},
        {"json", no_argument, NULL, 'j'},
        {"trace", required_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct stand_in_options *stand_ins = &run->stand_in_options;
    run->plugins = calloc((size_t)argc, sizeof *run->plugins);
    stand_ins->injections = calloc((size_t)argc, sizeof *stand_ins->injections);
    if (!run->plugins || !stand_ins->injections)
        return CLI_FAIL(EXIT_HOST, "tactus: out of memory");

    enum exit_status status = EXIT_DONE;
    for (int option; status == EXIT_DONE && (option = cli_next_option(&run_command, argc, argv, options)) != -1;) {
        if (option == 'f')
            status = cli_duration("--for", optarg, 1, &run->duration_ns);
        else if (option == 'l')
            status = parse_load(optarg, run);
        else if (option == 'i')
            status = injection_parse(optarg, &stand_ins->injections[stand_ins->injection_count++]);
        else if (option == 'p')
            run->plugins[run->plugin_count++] = optarg;
        stand_ins->is_virtual |= option == 's';
        run->json |= option == 'j';
        run->trace_path = option == 't' ? optarg : run->trace_path;
    }
    return status;
}

/* There is no caller's loop here, so such a cycle gets a thread with the same settings. */
static enum exit_status open_runtime(struct run *run)
{
    struct tct_table table = *run->table;
    struct tct_cycle_config cycles[TCT_MAX_CYCLES];
    for (size_t i = 0; i < table.cycle_count; i++) {
        cycles[i] = table.cycles[i];
        cycles[i].thread = TCT_THREAD_OWN;
    }
    table.cycles = cycles;
    struct tct_error error;
    enum tct_time time = run->stand_in_options.is_virtual ? TCT_TIME_VIRTUAL : TCT_TIME_REAL;
    return tct_open_table(&table, time, &run->runtime, &error) == TCT_OK ? EXIT_DONE : cli_report(&error);
}

/* The plugin stays loaded until the process ends. */
static enum exit_status load_plugin(struct tct_runtime *runtime, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", strchr(name, '/') ? "" : "./", name);
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *symbol = plugin ? dlsym(plugin, "tct_plugin_bind") : NULL;
    if (!symbol)
        return CLI_FAIL(EXIT_USAGE, "tactus: --plugin: %s", dlerror());

    enum tct_status (*bind)(struct tct_runtime *, struct tct_error *);
    memcpy(&bind, &symbol, sizeof bind);
    struct tct_error error = {0};
    enum tct_status status = bind(runtime, &error);
    if (status == TCT_OK)
        return EXIT_DONE;
    return CLI_FAIL(EXIT_USAGE, "tactus: --plugin %s: %s%s", name,
                    *error.message ? error.message : tct_status_text(status),
                    status == TCT_NOT_RUNNING ? "; start work from a task's start hook" : "");
}

/* Keeps standard output for the JSON document, whatever a plugin prints. */
static enum exit_status reserve_output(struct run *run)
{
    if (!run->json || run->plugin_count == 0)
        return EXIT_DONE;
    int fd = dup(STDOUT_FILENO);
    FILE *out = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (!out || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return CLI_FAIL(EXIT_HOST, "tactus: cannot set standard output aside: %m");
    run->out = out;
    return EXIT_DONE;
}

/* What cannot wait for the report. A plugin may set a callback of its own in this one's place. */
static void print_event(const struct tct_event *event, void *context)
{
    (void)context;
    if (event->kind != TCT_EVENT_LOG && event->kind != TCT_EVENT_STALL)
        return;
    fputs(isatty(STDERR_FILENO) ? "\r\033[K" : "", stderr);
    cli_say("%s%s%s", event->source, *event->source ? ": " : "", event->message);
}

static enum exit_status prepare(int argc, char **argv, struct run *run)
{
    enum exit_status status = parse_options(argc, argv, run);
    if (status == EXIT_DONE)
        status = cli_read_table(&run_command, argc, argv, &run->table);
    if (status == EXIT_DONE)
        status = open_runtime(run);
    if (status == EXIT_DONE)
        status = stand_ins_bind(run->runtime, run->table, &run->stand_in_options, &run->stand_ins);
    if (status == EXIT_DONE)
        status = reserve_output(run);
    tct_event_callback(run->runtime, print_event, NULL);
    for (size_t i = 0; i < run->plugin_count && status == EXIT_DONE; i++)
        status = load_plugin(run->runtime, run->plugins[i]);
    if (status == EXIT_DONE &&
        run->table->cycle_count + run->table->low_latency_count + run->table->stage_count + run->plugin_count == 0)
        return CLI_FAIL(EXIT_USAGE, "tactus: %s declares no cycles, so there is nothing to run", argv[optind]);
    return status == EXIT_DONE ? stand_ins_arm(run->stand_ins) : status;
}

static enum exit_status write_trace(struct run *run)
{
    enum tct_status status = tct_trace_json(run->runtime, run->trace.stream);
    return status == TCT_OK ? EXIT_DONE : CLI_FAIL(EXIT_FAILED, "tactus: no trace: %s", tct_status_text(status));
}

static enum exit_status report(struct run *run)
{
    for (size_t i = 0; i < run->stand_in_options.injection_count && !run->stuck; i++)
        if (!run->stand_in_options.injections[i].fired)
            cli_say("tactus: --inject %s: the task did not run at or after that slot",
                    run->stand_in_options.injections[i].spec);
    json_t *values = report_of(run->runtime);
    if (!values)
        return CLI_FAIL(EXIT_FAILED, "tactus: no report: out of memory");
    (run->json ? cli_print_json : summary_print)(run->out, values);
    json_decref(values);
    return cli_finish(run->out, "the report");
}

/* On virtual time there is no thread for a stop to find stuck. */
static bool has_hung(const struct run *run)
{
    for (size_t i = 0; i < run->stand_in_options.injection_count; i++) {
        const struct injection *injection = &run->stand_in_options.injections[i];
        if (injection->kind == INJECT_HANG && injection->fired)
            return CLI_FAIL(true, "tactus: task \"%s\" has not returned", injection->task);
    }
    return false;
}

static enum exit_status execute(struct run *run)
{
    cli_catch_signals(run->runtime);
    struct tct_error error;
    if (tct_start_for(run->runtime, run->duration_ns, &error) != TCT_OK) {
        enum exit_status status = cli_report(&error);
        if (error.status == TCT_HOST_REFUSED && run->table->realtime == TCT_REALTIME_REQUIRED)
            cli_say("To try the table without that, add \"realtime: best-effort\" to it, or use --sim.");
        return status;
    }
    run->has_run = true;
    stand_ins_feed(run->stand_ins);
    if (cli_interrupted())
        tct_request_stop(run->runtime); /* a signal just before the start had no run to end */

    /* A plugin may be driving hardware, which needs the safe state kept up for as long as the run was meant to last. */
    const struct progress progress = {run->duration_ns, run->stand_in_options.is_virtual,
                                      run->duration_ns == TCT_FOREVER && run->plugin_count == 0};
    run->stuck = progress_follow(run->runtime, &progress, &error) != TCT_OK;
    enum exit_status reported = report(run);
    if (run->stuck)
        return cli_report(&error);
    return has_hung(run) || tct_fault_read(run->runtime, NULL) == TCT_OK ? EXIT_FAILED : reported;
}

static enum exit_status run_table(int argc, char **argv)
{
    /* Static, since a stuck task goes on using all that it points to. */
    static struct run run;
    run = (struct run){.duration_ns = TCT_FOREVER, .stand_in_options.load = 0.5, .out = stdout};
    enum exit_status status = prepare(argc, argv, &run);
    if (status == EXIT_DONE && run.trace_path)
        status = output_open(&run.trace, run.trace_path);
    if (status == EXIT_DONE)
        status = execute(&run);
    if (run.trace.stream && output_close(&run.trace, run.has_run ? write_trace(&run) : status) != EXIT_DONE &&
        status == EXIT_DONE)
        status = EXIT_FAILED;
    if (run.stuck)
        return status;

    cli_catch_signals(NULL);
    tct_close(run.runtime);
    free(run.stand_ins);
    tct_table_free(run.table);
    free(run.stand_in_options.injections);
    free(run.plugins);
    return status;
}

const struct command run_command = {
    .name = "run",
    .summary = "run a table, and report its counters",
    .help = "Usage: tactus run TABLE [OPTION]...\n"
            "\n"
            "Runs TABLE until Ctrl-C, then reports. Tasks, triggers and stages that no plugin\n"
            "binds get a stand-in. Exits 1 after a fault.\n"
            "\n"
            "  --for D         run the slots released in the first D, such as 10s\n"
            "  --sim           run on virtual time: no privilege, and as fast as it will go\n"
            "  --plugin X.so   bind tasks from a shared object (repeatable)\n"
            "  --load 50%      the share of its budget that each stand-in burns\n"
            "  --inject CYCLE.TASK:KIND@SLOT\n"
            "                  make a stand-in misbehave once, at or after SLOT (repeatable);\n"
            "                  KIND is compute=D, block=D, page-fault=D, hang or error\n"
            "  --trace FILE    write the flight recorder there at the end\n"
            "  --json          report as one JSON document\n",
    .run = run_table,
};
