/* A table that is opened with plugins and stand-ins. */
#include "run/runner.h"

#include "fields.h"
#include "run/notices.h"
#include "text_file.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum exit_status runner_init(struct runner *runner, int argc)
{
    *runner = (struct runner){.duration_ns = TCT_FOREVER, .stand_in_options.load = 0.5};
    runner->plugins = calloc((size_t)argc, sizeof *runner->plugins);
    runner->stand_in_options.injections = calloc((size_t)argc, sizeof *runner->stand_in_options.injections);
    return runner->plugins && runner->stand_in_options.injections ? EXIT_DONE : CLI_NO_MEMORY;
}

static enum exit_status parse_load(const char *text, struct runner *runner)
{
    char *end;
    double percent = strtod(text, &end);
    if (end == text || strcmp(end + strspn(end, " "), "%") != 0 || !(percent >= 0 && percent <= 100000))
        return CLI_FAIL(EXIT_USAGE,
                        "tactus: --load: \"%s\" is not a percentage from 0%% to 100000%%; write it as in 50%%", text);
    runner->stand_in_options.load = percent / 100;
    return EXIT_DONE;
}

enum exit_status runner_take_option(struct runner *runner, int option)
{
    runner->json |= option == 'j';
    runner->stand_in_options.has_plugins |= option == 'p';
    runner->allows_stand_ins |= option == 'n';
    if (option == 'p')
        runner->plugins[runner->plugin_count++] = optarg;
    if (option == 'f')
        return cli_duration("--for", optarg, 1, &runner->duration_ns);
    return option == 'l' ? parse_load(optarg, runner) : EXIT_DONE;
}

/* There is no caller's loop here, so such a cycle gets a thread with the same settings. */
static enum exit_status open_runtime(struct runner *runner)
{
    struct tct_table table = *runner->table;
    struct tct_cycle_config cycles[TCT_MAX_CYCLES];
    for (size_t i = 0; i < table.cycle_count; i++) {
        cycles[i] = table.cycles[i];
        cycles[i].thread = TCT_THREAD_OWN;
    }
    table.cycles = cycles;
    struct tct_error error;
    enum tct_time time = runner->stand_in_options.is_virtual ? TCT_TIME_VIRTUAL : TCT_TIME_REAL;
    if (tct_open_table(&table, time, &runner->runtime, &error) != TCT_OK ||
        tct_handle_signals(runner->runtime, &error) != TCT_OK)
        return cli_report(&error);
    signal(SIGPIPE, SIG_IGN); /* a closed pipe must not end the process before its stop hooks */
    return EXIT_DONE;
}

static enum exit_status set_params(struct tct_runtime *runtime, const char *path)
{
    char *text;
    struct tct_error error;
    enum exit_status status = text_file_read("--params", path, &text);
    if (status == EXIT_DONE && tct_params_set(runtime, text, &error) != TCT_OK)
        status = CLI_FAIL(EXIT_USAGE, "tactus: --params %s: %s", path, error.message);
    free(text);
    return status;
}

/* The plugin stays loaded until the process ends. */
static enum exit_status load_plugin(struct tct_runtime *runtime, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", strchr(name, '/') ? "" : "./", name);
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!plugin)
        return CLI_FAIL(EXIT_USAGE, "tactus: --plugin: %s", dlerror());
    void *symbol = dlsym(plugin, TCT_PLUGIN_SYMBOL);
    if (!symbol)
        return CLI_FAIL(EXIT_USAGE,
                        "tactus: --plugin %s: it has no tct_plugin_bind for Tactus " TCT_VERSION
                        "; define that, and build it with this version's <tactus/plugin.h>",
                        name);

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

/* A plugin may fail because Ctrl-C interrupted it. The start is then cancelled, so no task runs half bound. */
static enum exit_status load_plugins(struct runner *runner)
{
    for (size_t i = 0; i < runner->plugin_count && !tct_stop_is_pending(runner->runtime); i++) {
        const enum exit_status status = load_plugin(runner->runtime, runner->plugins[i]);
        if (status != EXIT_DONE && !tct_stop_is_pending(runner->runtime))
            return status;
    }
    return EXIT_DONE;
}

/* With --json, standard output is kept for the document, whatever a plugin prints. */
static enum exit_status reserve_output(struct runner *runner)
{
    runner->out = cli_stream(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (!runner->out || (runner->json && runner->plugin_count > 0 && dup2(STDERR_FILENO, STDOUT_FILENO) < 0))
        return CLI_FAIL(EXIT_FAILED, "tactus: cannot use standard output: %m");
    return EXIT_DONE;
}

/* What cannot wait for the report, which after a crash never comes. A plugin may set a callback of its own in this
 * one's place. */
static void print_event(const struct tct_event *event, void *runtime)
{
    struct tct_fault_info fault;
    if (event->kind == TCT_EVENT_LOG || event->kind == TCT_EVENT_STALL || event->kind == TCT_EVENT_HOST)
        notice_say("%s%s%s", event->source, *event->source ? ": " : "", event->message);
    else if (event->kind == TCT_EVENT_FAULT && tct_fault_read(runtime, &fault) == TCT_OK &&
             fault.reason == TCT_FAULT_CRASH)
        notice_say("tactus: fault (crash): %s", fault.message);
}

/* The tasks are taken from a report, since a plugin may have added some that the table lacks. */
static enum exit_status review_bindings(struct runner *runner)
{
    json_t *report = report_of(runner->runtime);
    if (!report)
        return CLI_NO_MEMORY;
    const bool may_drive_hardware = !runner->stand_in_options.is_virtual && !tct_stop_is_pending(runner->runtime);
    enum exit_status status = may_drive_hardware && !runner->allows_stand_ins ? stand_ins_check(report) : EXIT_DONE;
    if (status == EXIT_DONE)
        status = stand_ins_arm(runner->stand_ins, report);
    json_decref(report);
    return status;
}

enum exit_status runner_open(struct runner *runner, const struct command *command, int argc, char **argv)
{
    enum exit_status status = cli_read_table(command, argc, argv, &runner->table);
    if (status == EXIT_DONE)
        status = reserve_output(runner);
    if (status == EXIT_DONE)
        status = open_runtime(runner);
    if (status == EXIT_DONE && runner->params_path) /* before the plugins, which may act on the values */
        status = set_params(runner->runtime, runner->params_path);
    if (status == EXIT_DONE)
        status = stand_ins_bind(runner->runtime, runner->table, &runner->stand_in_options, &runner->stand_ins);
    if (status != EXIT_DONE)
        return status;
    notices_begin(runner->runtime, runner->stand_in_options.is_virtual);
    tct_event_callback(runner->runtime, print_event, runner->runtime);
    status = load_plugins(runner);
    return status == EXIT_DONE ? review_bindings(runner) : status;
}

enum exit_status runner_start(struct runner *runner, int64_t duration_ns)
{
    struct tct_error error;
    const enum tct_status started = tct_start_for(runner->runtime, duration_ns, &error);
    if (started != TCT_OK && started != TCT_CANCELLED) {
        enum exit_status status = cli_report(&error);
        if (error.status == TCT_HOST_REFUSED && runner->table->realtime == TCT_REALTIME_REQUIRED)
            cli_say("To try the table without that, add \"realtime: best-effort\" to it, or use tactus run --sim.");
        return status;
    }
    if (started == TCT_OK)
        stand_ins_feed(runner->stand_ins);
    return EXIT_DONE;
}

/* A stuck task may hold the lock of stdout, and is not waited for. */
static void flush_plugins_output(void)
{
    if (ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
}

enum exit_status runner_print(struct runner *runner, void (*print)(FILE *, const json_t *), const json_t *report,
                              const char *name)
{
    notices_say_dropped();
    if (!runner->json) /* otherwise it goes to standard error, which the report need not wait for */
        flush_plugins_output();
    print(runner->out, report);
    return cli_finish(runner->out, name);
}

enum exit_status runner_close(struct runner *runner, enum exit_status status)
{
    if (runner->out)
        fclose(runner->out);
    flush_plugins_output();
    cli_catch_signals(); /* the runtime gives the signals back, and one that comes now must not change the status */
    if (tct_close(runner->runtime) != TCT_OK) {
        if (!runner->stuck)
            cli_say("tactus: some of a plugin's code has not returned, so the runtime was not closed");
        return status == EXIT_DONE ? EXIT_FAILED : status;
    }
    free(runner->stand_ins);
    tct_table_free(runner->table);
    free(runner->stand_in_options.injections);
    free(runner->plugins);
    return status;
}
