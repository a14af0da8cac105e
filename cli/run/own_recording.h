/* A recording of a runtime that the command itself has open, as `run` and `replay` make. Without a path, these do
 * nothing. */
#ifndef CLI_RUN_OWN_RECORDING_H
#define CLI_RUN_OWN_RECORDING_H

#include "recordings/new_recording.h"

struct own_recording {
    struct new_recording file;
    struct tct_runtime *runtime; /* NULL until it has begun */
    bool has_failed;             /* at its beginning */
};

/* As new_recording_check. It refuses standard output too, where the command's report goes. */
enum exit_status own_recording_check(const struct own_recording *recording, const char *input);

/* Before the start. A disk that is full or broken is no reason not to run, so that is said now and fails only the end.
 */
enum exit_status own_recording_begin(struct own_recording *recording, struct tct_runtime *runtime);

/* After the stop: ends the file and says what it holds, or removes it if the runtime never started. Returns `status`,
 * or EXIT_FAILED in place of EXIT_DONE if the file could not be written. */
enum exit_status own_recording_end(struct own_recording *recording, bool has_started, enum exit_status status);

#endif
