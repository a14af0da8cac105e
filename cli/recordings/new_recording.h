/* A recording that a command writes. */
#ifndef CLI_RECORDINGS_NEW_RECORDING_H
#define CLI_RECORDINGS_NEW_RECORDING_H

#include "cli.h"

struct new_recording {
    const char *path; /* or "-"; NULL until an option gives it */
    bool overwrites;
};

/* Takes the options with the values 'o', for the path, and 'F', for --force. It passes over any other. */
void new_recording_take_option(struct new_recording *file, int option);

/* Refuses now, before any wait or work, what would be refused when the file is made. It is never allowed to replace
 * `input`, which may be NULL. */
enum exit_status new_recording_check(const struct new_recording *file, const char *input);

/* As cli_report, for an error in making or writing the file. */
enum exit_status new_recording_report(const struct tct_error *error);

/* Says on standard error what the file holds, and what was lost. */
void new_recording_summarize(const char *path, const struct tct_recorder_stats *stats);

#endif
