/* A table that is opened with plugins and stand-ins. */
#include "run/runner.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum exit_status runner_init(struct runner *runner, int argc)
{
    *runner = (struct runner){.duration_ns = TCT_FOREVER, .stand_in_options.load = 0.5, .out = stdout};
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
    return tct_open_table(&table, time, &runner->runtime, &error) == TCT_OK ? EXIT_DONE : cli_report(&error);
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
static enum exit_status reserve_output(struct runner *runner)
{
    if (!runner->json || runner->plugin_count == 0)
        return EXIT_DONE;
    int fd = dup(STDOUT_FILENO);
    FILE *out = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (!out || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return CLI_FAIL(EXIT_HOST, "tactus: cannot set standard output aside: %m");
    runner->out = out;
    return EXIT_DONE;
}

/* What cannot wait for the report. A plugin may set a callback of its own in this one's place. */
static void print_event(const struct tct_event *event, void *context)
{
    (void)context;
    if (event->kind != TCT_EVENT_LOG && event->kind != TCT_EVENT_STALL)
        return;
    cli_clear_line();
    cli_say("%s%s%s", event->source, *event->source ? ": " : "", event->message);
}

enum exit_status runner_open(struct runner *runner, const struct command *command, int argc, char **argv)
{
    enum exit_status status = cli_read_table(command, argc, argv, &runner->table);
    if (status == EXIT_DONE)
        status = open_runtime(runner);
    if (status == EXIT_DONE)
        status = stand_ins_bind(runner->runtime, runner->table, &runner->stand_in_options, &runner->stand_ins);
    if (status == EXIT_DONE)
        status = reserve_output(runner);
    tct_event_callback(runner->runtime, print_event, NULL);
    for (size_t i = 0; i < runner->plugin_count && status == EXIT_DONE; i++)
        status = load_plugin(runner->runtime, runner->plugins[i]);
    return status == EXIT_DONE ? stand_ins_arm(runner->stand_ins) : status;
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
    stand_ins_feed(runner->stand_ins);
    if (cli_interrupted())
        tct_request_stop(runner->runtime); /* a signal just before the start had no run to end */
    return EXIT_DONE;
}

void runner_close(struct runner *runner)
{
    if (runner->stuck)
        return;
    cli_catch_signals(NULL);
    tct_close(runner->runtime);
    free(runner->stand_ins);
    tct_table_free(runner->table);
    free(runner->stand_in_options.injections);
    free(runner->plugins);
}
