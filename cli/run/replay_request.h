/* What the command line of `tactus replay` asks for. */
#ifndef CLI_RUN_REPLAY_REQUEST_H
#define CLI_RUN_REPLAY_REQUEST_H

#include "run/own_recording.h"

struct replay_request {
    const char *path;
    const char **plugins;
    size_t plugin_count;
    const char **settings; /* the words of --set */
    size_t setting_count;
    const char *params_path; /* or NULL */
    struct tct_replay_options options;
    char until_cycle[TCT_NAME_SIZE];
    struct own_recording outcome;
    bool json;
};

/* It has to be freed whatever this returns. */
enum exit_status replay_request_read(struct replay_request *request, int argc, char **argv);
void replay_request_free(struct replay_request *request);

/* Prints the words of a command that runs the same replay, but for its end and its output. */
void replay_request_print(FILE *out, const struct replay_request *request);

#endif
