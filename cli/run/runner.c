/* A table that is opened with plugins and stand-ins. */
#include "run/runner.h"

#include "fields.h"
#include "run/notices.h"
#include "run/plugins.h"
#include "text_file.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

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
    if (runner->needs_black_box && table.record.use == TCT_RECORD_OFF)
        return CLI_FAIL(EXIT_USAGE, "tactus: --record needs a black box, and the table says \"record: off\"");
    table.record.use = runner->needs_black_box ? TCT_RECORD_ON : table.record.use;
    struct tct_error error;
    enum tct_time time = runner->stand_in_options.is_virtual ? TCT_TIME_VIRTUAL : TCT_TIME_REAL;
    if (tct_open_table(&table, time, &runner->runtime, &error) != TCT_OK ||
        tct_handle_signals(runner->runtime, &error) != TCT_OK)
        return cli_report(&error);
    signal(SIGPIPE, SIG_IGN); /* a closed pipe must not end the process before its stop hooks */
    return EXIT_DONE;
}

enum exit_status runner_set_params(struct tct_runtime *runtime, const char *path)
{
    char *text;
    struct tct_error error;
    enum exit_status status = text_file_read("--params", path, &text);
    if (status == EXIT_DONE && tct_params_set(runtime, text, &error) != TCT_OK)
        status = CLI_FAIL(EXIT_USAGE, "tactus: --params %s: %s", path, error.message);
    free(text);
    return status;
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
        status = plugins_reserve_output(runner->json && runner->plugin_count > 0, &runner->out);
    if (status == EXIT_DONE)
        status = open_runtime(runner);
    if (status == EXIT_DONE && runner->params_path) /* before the plugins, which may act on the values */
        status = runner_set_params(runner->runtime, runner->params_path);
    if (status == EXIT_DONE)
        status = stand_ins_bind(runner->runtime, runner->table, &runner->stand_in_options, &runner->stand_ins);
    if (status != EXIT_DONE)
        return status;
    notices_begin(runner->runtime, runner->stand_in_options.is_virtual);
    status = plugins_load(runner->runtime, runner->plugins, runner->plugin_count);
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

enum exit_status runner_print(struct runner *runner, void (*print)(FILE *, const json_t *), const json_t *report,
                              const char *name)
{
    notices_say_dropped();
    if (!runner->json) /* otherwise it goes to standard error, which the report need not wait for */
        plugins_flush_output();
    print(runner->out, report);
    return cli_finish(runner->out, name);
}

enum exit_status runner_close(struct runner *runner, enum exit_status status)
{
    if (runner->out)
        fclose(runner->out);
    plugins_flush_output();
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
