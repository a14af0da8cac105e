/* Running with the guard: the options --guard and --excuse, and the environment that preloads it. */
#ifndef CLI_RUN_GUARDED_H
#define CLI_RUN_GUARDED_H

#include "cli.h"

struct guarded {
    bool is_wanted;
    char *excuses; /* one on each line, or NULL */
};

/* Takes 'g' and 'e', and passes over any other. */
enum exit_status guarded_take_option(struct guarded *guarded, int option);

/* Sets the environment, so that the programs that this process starts get the guard and the excuses. */
enum exit_status guarded_prepare_environment(const struct guarded *guarded);

/* For `run`, before it has done anything. If the guard is wanted and not loaded, this runs the command again in the
 * same process, and does not return. */
enum exit_status guarded_begin(const struct guarded *guarded, int argc, char **argv);

/* Gives the guard's verdict on a run, unless `runtime` is NULL, and frees the options. Returns `status`, or EXIT_FAILED
 * in place of EXIT_DONE. */
enum exit_status guarded_end(struct guarded *guarded, struct tct_runtime *runtime, enum exit_status status);

#endif
