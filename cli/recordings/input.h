/* A recording that a command reads. */
#ifndef CLI_RECORDINGS_INPUT_H
#define CLI_RECORDINGS_INPUT_H

#include "cli.h"

#include <tactus/recording.h>

/* Returns EXIT_USAGE, and says why, for a file that cannot be read as a recording. */
enum exit_status input_open(const char *path, struct tct_recording **recording);

/* Says on standard error if the file is cut off, or if chunks were passed over, and returns whether it said anything.
 * Damage shows only in reading, so call it afterwards. */
bool input_say_if_damaged(struct tct_recording *recording, const char *path);

#endif
