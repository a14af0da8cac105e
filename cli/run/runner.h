/* A table that is opened with plugins and stand-ins, as `run` and `validate` both do. A stuck task goes on using all
 * that a runner points to, so it should be static. */
#ifndef CLI_RUN_RUNNER_H
#define CLI_RUN_RUNNER_H

#include "run/stand_ins.h"

/* clang-format off */
#define RUNNER_OPTIONS                        \
    {"for", required_argument, NULL, 'f'},    \
    {"plugin", required_argument, NULL, 'p'}, \
    {"load", required_argument, NULL, 'l'},   \
    {"stand-ins", no_argument, NULL, 'n'},    \
    CLI_SET_OPTION,                           \
    {"json", no_argument, NULL, 'j'},         \
    {"help", no_argument, NULL, 'h'}
/* clang-format on */

struct runner {
    int64_t duration_ns;
    bool json;
    bool allows_stand_ins; /* for the fault and stopping tasks of a cycle that a plugin drives */
    bool needs_black_box;  /* even if the table would have none */
    const char **plugins;
    size_t plugin_count;
    const char *params_path; /* or NULL */
    struct stand_in_options stand_in_options;

    struct tct_table *table;
    struct tct_runtime *runtime;
    struct stand_ins *stand_ins;
    FILE *out; /* standard output as it was before any plugin */
    bool stuck;
};

/* Makes room for that many options. From here it has to be closed. */
enum exit_status runner_init(struct runner *runner, int argc);

/* Passes over any that is not one of RUNNER_OPTIONS. */
enum exit_status runner_take_option(struct runner *runner, int option);

/* The table is the one argument left after the options. From here the runtime has the process's signals: after Ctrl-C,
 * tct_stop_is_pending stays true and every start is cancelled. */
enum exit_status runner_open(struct runner *runner, const struct command *command, int argc, char **argv);

/* From the file that --params names. */
enum exit_status runner_set_params(struct tct_runtime *runtime, const char *path);

/* A start that is cancelled is no failure: the runtime is then stopped, and has a report. */
enum exit_status runner_start(struct runner *runner, int64_t duration_ns);

/* Prints the report to `out`, after whatever the plugins have printed. `name` is for the message if that fails. */
enum exit_status runner_print(struct runner *runner, void (*print)(FILE *, const json_t *), const json_t *report,
                              const char *name);

/* Returns `status`, or EXIT_FAILED in place of EXIT_DONE if some of a plugin's code has not returned. */
enum exit_status runner_close(struct runner *runner, enum exit_status status);

#endif
