/* Running with the guard. */
#include "run/guarded.h"

#include "base/guard_interface.h"
#include "fields.h"
#include "guard/tally.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns NULL when out of memory. `rest` may be NULL. */
static char *joined(const char *first, char separator, const char *rest)
{
    char *text;
    if (!rest || !*rest)
        return strdup(first);
    return asprintf(&text, "%s%c%s", first, separator, rest) < 0 ? NULL : text;
}

enum exit_status guarded_take_option(struct guarded *guarded, int option)
{
    guarded->is_wanted |= option == 'g';
    if (option != 'e')
        return EXIT_DONE;
    if (!*optarg)
        return CLI_FAIL(EXIT_USAGE, "tactus: --excuse needs a function, a file or a library");
    char *excuses = joined(optarg, '\n', guarded->excuses);
    free(guarded->excuses);
    guarded->excuses = excuses;
    return excuses ? EXIT_DONE : CLI_NO_MEMORY;
}

static bool prepend_to_variable(const char *name, const char *value, char separator)
{
    char *both = joined(value, separator, getenv(name));
    const bool is_set = both && setenv(name, both, true) == 0;
    free(both);
    return is_set;
}

/* The guard lies beside the library. LD_PRELOAD cannot hold a path with a space or a colon, so such a file is left open
 * and named by its descriptor. */
static enum exit_status find_guard(char path[PATH_MAX])
{
    Dl_info library;
    char directory[PATH_MAX];
    if (!dladdr(tct_version(), &library) || !realpath(library.dli_fname, directory))
        return CLI_FAIL(EXIT_HOST, "tactus: cannot tell where libtactus is, to find the guard beside it");
    snprintf(path, PATH_MAX, "%.*s/libtactus-guard.so." TCT_VERSION, (int)(strrchr(directory, '/') - directory),
             directory);
    const int fd = open(path, O_RDONLY);
    if (fd < 0)
        return CLI_FAIL(EXIT_HOST, "tactus: cannot load the guard: %s: %m", path);
    if (strpbrk(path, " :"))
        snprintf(path, PATH_MAX, "/proc/%d/fd/%d", getpid(), fd);
    else
        close(fd);
    return EXIT_DONE;
}

/* Any text requires the guard. This one also lets a process see that it has been through an exec already. */
static const char *own_requirement(void)
{
    static char text[32];
    snprintf(text, sizeof text, "by process %d", getpid());
    return text;
}

enum exit_status guarded_prepare_environment(const struct guarded *guarded)
{
    char path[PATH_MAX];
    const enum exit_status status = find_guard(path);
    if (status != EXIT_DONE)
        return status;
    const bool is_set = prepend_to_variable("LD_PRELOAD", path, ':') &&
                        setenv(GUARD_REQUIRED_VARIABLE, own_requirement(), true) == 0 &&
                        (!guarded->excuses || prepend_to_variable(GUARD_EXCUSES_VARIABLE, guarded->excuses, '\n'));
    return is_set ? EXIT_DONE : CLI_NO_MEMORY;
}

static enum exit_status run_again(int argc, char **argv)
{
    char program[PATH_MAX];
    char **words = calloc((size_t)argc + 2, sizeof *words);
    if (!words)
        return CLI_NO_MEMORY;
    words[0] = program_invocation_name;
    memcpy(words + 1, argv, (size_t)argc * sizeof *words);
    if (realpath("/proc/self/exe", program))
        execv(program, words);
    const enum exit_status status = CLI_FAIL(EXIT_HOST, "tactus: cannot start again with the guard: %m");
    free(words);
    return status;
}

static bool is_second_try(void)
{
    const char *required = getenv(GUARD_REQUIRED_VARIABLE);
    return required && strcmp(required, own_requirement()) == 0;
}

enum exit_status guarded_begin(const struct guarded *guarded, int argc, char **argv)
{
    struct tct_error error;
    if (tct_guard_is_on())
        return guarded->excuses && tct_guard_excuse(guarded->excuses, &error) ? cli_report(&error) : EXIT_DONE;
    if (!guarded->is_wanted)
        return guarded->excuses ? CLI_FAIL(EXIT_USAGE, "tactus run: --excuse needs --guard") : EXIT_DONE;
    if (is_second_try())
        return CLI_FAIL(EXIT_HOST, "tactus: the guard could not be preloaded; if this command is setuid or has file "
                                   "capabilities, run a plain copy of it");
    const enum exit_status status = guarded_prepare_environment(guarded);
    return status == EXIT_DONE ? run_again(argc, argv) : status;
}

/* The guard knows only the code that ran, and a fault task runs in few tests. */
static void name_unchecked_tasks(const json_t *report)
{
    size_t index;
    const json_t *cycle;
    json_array_foreach(value_at(report, "cycles"), index, cycle) {
        size_t inner;
        const json_t *task;
        json_array_foreach(value_at(cycle, "tasks"), inner, task) {
            const bool is_stand_in = json_is_true(value_at(task, "stand_in"));
            if (is_stand_in || number_at(task, "exec_ns.count") == 0)
                cli_say("tactus guard: task \"%s.%s\" was not checked, since it %s", text_at(cycle, "name"),
                        text_at(task, "name"), is_stand_in ? "is a stand-in" : "never ran");
        }
    }
}

enum exit_status guarded_end(struct guarded *guarded, struct tct_runtime *runtime, enum exit_status status)
{
    free(guarded->excuses);
    if (!guarded->is_wanted || !runtime)
        return status;
    struct tct_error error;
    const enum tct_status verdict = tct_guard_check(&error);
    json_t *report = report_of(runtime);
    name_unchecked_tasks(report);
    json_decref(report);
    if (verdict == TCT_OK)
        return CLI_FAIL(status, "tactus guard: found nothing");
    cli_say("tactus guard: %s", verdict == TCT_TASK_FAILED ? "the run fails for the places above" : error.message);
    return status == EXIT_DONE ? EXIT_FAILED : status;
}
