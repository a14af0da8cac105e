/* The outcome of a replay, for people and as JSON. */
#ifndef CLI_RUN_REPLAY_RESULT_H
#define CLI_RUN_REPLAY_RESULT_H

#include "run/replay_request.h"

void replay_result_print(FILE *out, const struct tct_replay_result *result, const struct replay_request *request);
void replay_result_print_json(FILE *out, const struct tct_replay_result *result);

#endif
