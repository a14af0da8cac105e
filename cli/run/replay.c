/* tactus replay: runs a recording's replayed tasks again, from plugins, and compares what they write.
 *
 * The runtime is not given the process's signals. No robot needs a safe state here, so a task that crashes ends the
 * process at once and on its own stack, as a debugger wants it. */
#include "recordings/progress_line.h"
#include "run/notices.h"
#include "run/plugins.h"
#include "run/replay_result.h"
#include "run/runner.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const int64_t SHORTEST_STEP_NS = TCT_MS, LONGEST_STEP_NS = TCT_S; /* of virtual time */
static const int64_t STEP_TAKES_NS = 10 * TCT_MS;                        /* about, in real time */

enum {
    PATIENCE_S = 2 /* after Ctrl-C, for a task to return */
};

static enum exit_status set_words(struct tct_runtime *runtime, const char *const *words, size_t count)
{
    char *yaml = NULL;
    struct tct_error error;
    const bool is_set =
        tct_value_from_words(words, count, &yaml, &error) == TCT_OK && tct_params_set(runtime, yaml, &error) == TCT_OK;
    free(yaml);
    return is_set ? EXIT_DONE : CLI_FAIL(EXIT_USAGE, "tactus: --set: %s", error.message);
}

/* Parameters come before the plugins, which may act on the values. */
static enum exit_status prepare(struct tct_runtime *runtime, const struct replay_request *request)
{
    struct tct_error error;
    if (tct_replay_configure(runtime, &request->options, &error) != TCT_OK)
        return cli_report(&error);
    enum exit_status status = request->params_path ? runner_set_params(runtime, request->params_path) : EXIT_DONE;
    if (status == EXIT_DONE && request->setting_count > 0)
        status = set_words(runtime, request->settings, request->setting_count);
    notices_begin(runtime, true);
    return status == EXIT_DONE ? plugins_load(runtime, request->plugins, request->plugin_count) : status;
}

static enum exit_status start(struct tct_runtime *runtime)
{
    struct tct_error error;
    if (tct_start(runtime, &error) == TCT_OK)
        return EXIT_DONE;
    const enum exit_status status = cli_report_input(&error);
    if (error.status == TCT_UNBOUND)
        cli_say("A replay has no stand-ins: name the code of each replayed task with --plugin.");
    return status;
}

static volatile sig_atomic_t is_interrupted;

/* The tasks run on this thread, so one that never returns would keep it from seeing the flag. */
static void interrupt(int signal_number)
{
    static const char message[] = "tactus: a replayed task has not returned\n";
    if (signal_number == SIGALRM) {
        (void)!write(STDERR_FILENO, message, sizeof message - 1);
        _exit(EXIT_FAILED);
    }
    if (!is_interrupted)
        alarm(PATIENCE_S);
    is_interrupted = true;
}

/* The signal then comes again, and ends the process. */
static void tell_of_crash(int signal_number)
{
    static const char message[] = "tactus: the replayed code has crashed; to see where, put `gdb -ex run --args` "
                                  "before this command\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    raise(signal_number);
}

/* A sanitizer's handler, or a plugin's, says more. */
static void catch_crashes(void)
{
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    const struct sigaction action = {.sa_handler = tell_of_crash, .sa_flags = (int)SA_RESETHAND};
    struct sigaction earlier;
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        if (sigaction(signals[i], NULL, &earlier) == 0 && earlier.sa_handler == SIG_DFL)
            sigaction(signals[i], &action, NULL);
}

static void catch_interrupts(void)
{
    const struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGALRM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

/* Steps are sized by what they take, so that light tasks lose no speed and heavy ones still show progress. */
static int64_t next_step(int64_t step_ns, int64_t took_ns)
{
    if (took_ns > STEP_TAKES_NS)
        return step_ns / 2 > SHORTEST_STEP_NS ? step_ns / 2 : SHORTEST_STEP_NS;
    return step_ns * 2 < LONGEST_STEP_NS ? step_ns * 2 : LONGEST_STEP_NS;
}

/* Until the replay has stopped itself, or Ctrl-C. */
static enum tct_status step(struct tct_runtime *runtime, struct tct_replay_result *result, struct tct_error *error)
{
    struct progress_line line = progress_line_begin("replaying");
    enum tct_status status;
    int64_t step_ns = SHORTEST_STEP_NS;
    catch_interrupts();
    catch_crashes();
    do {
        const int64_t began_ns = cli_now();
        status = tct_wait(runtime, step_ns, error);
        step_ns = next_step(step_ns, cli_now() - began_ns);
        if ((status == TCT_OK || status == TCT_TIMED_OUT) && tct_replay_result(runtime, result, error) != TCT_OK)
            status = error->status;
        progress_line_show(&line, result->progress);
    } while (status == TCT_TIMED_OUT && !is_interrupted);
    cli_catch_signals();
    alarm(0);
    progress_line_clear(&line);
    return status == TCT_TIMED_OUT ? tct_stop(runtime, error) : status;
}

static enum exit_status follow(struct tct_runtime *runtime, const struct replay_request *request, FILE *out)
{
    struct tct_replay_result result = {0};
    struct tct_error error;
    if (step(runtime, &result, &error) != TCT_OK)
        return cli_report_input(&error);
    plugins_flush_output();
    if (request->json)
        replay_result_print_json(out, &result);
    else
        replay_result_print(out, &result, request);
    return cli_finish(out, "the result") == EXIT_DONE && result.identical ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_status carry_out(struct replay_request *request, FILE *out)
{
    struct tct_runtime *runtime;
    struct tct_error error;
    if (tct_replay_open(request->path, &runtime, &error) != TCT_OK)
        return cli_report_input(&error);
    enum exit_status status = prepare(runtime, request);
    if (status == EXIT_DONE)
        status = own_recording_begin(&request->outcome, runtime);
    if (status == EXIT_DONE)
        status = start(runtime);
    const bool has_started = status == EXIT_DONE;
    if (has_started)
        status = follow(runtime, request, out);
    status = own_recording_end(&request->outcome, has_started, status);
    tct_close(runtime);
    return status;
}

static enum exit_status replay(int argc, char **argv)
{
    struct replay_request request;
    FILE *out = NULL;
    enum exit_status status = replay_request_read(&request, argc, argv);
    if (status == EXIT_DONE)
        status = plugins_reserve_output(request.json, &out);
    if (status == EXIT_DONE)
        status = carry_out(&request, out);
    if (out)
        fclose(out);
    replay_request_free(&request);
    return status;
}

const struct command replay_command = {
    .name = "replay",
    .summary = "run a recording's tasks again, and compare what they write",
    .help = "Usage: tactus replay FILE.mcap --plugin X.so [OPTION]...\n"
            "\n"
            "Runs the tasks that have `replay: true` again on virtual time, each with the\n"
            "ticks, values, parameters, commands and faults that it saw. Nothing else runs,\n"
            "and nothing is shared. Exits 0 if every bit that they write agrees with the\n"
            "recording, and otherwise 1, with the first difference.\n"
            "\n"
            "  --plugin X.so          bind tasks from a shared object (repeatable)\n"
            "  --set PARAM=VALUE      hold a parameter at another value (repeatable)\n"
            "  --params FILE          the same, from a mapping such as `tactus get` prints\n"
            "  --until [CYCLE:]SLOT   end with that slot, before whose tasks a debugger can\n"
            "                         break at tct_replay_breakpoint\n"
            "  --restore              take kept state from the recording, even if that begins\n"
            "                         with the run\n"
            "  -o, --output FILE      record the outcome there\n"
            "  --force                replace FILE if it is there\n"
            "  --json                 print the result as one JSON document\n",
    .run = replay,
};
