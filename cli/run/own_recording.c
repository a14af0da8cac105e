/* A recording of a runtime that the command itself has open. */
#include "run/own_recording.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum exit_status own_recording_check(const struct own_recording *recording, const char *input)
{
    if (!recording->file.path)
        return EXIT_DONE;
    if (strcmp(recording->file.path, "-") == 0)
        return CLI_FAIL(EXIT_USAGE, "tactus: standard output has the report, so name a file for the recording");
    return new_recording_check(&recording->file, input);
}

static bool is_failure_of_disk(int os_errno)
{
    return os_errno == ENOSPC || os_errno == EDQUOT || os_errno == EFBIG || os_errno == EIO;
}

enum exit_status own_recording_begin(struct own_recording *recording, struct tct_runtime *runtime)
{
    struct tct_error error;
    if (!recording->file.path)
        return EXIT_DONE;
    if (tct_record_begin(runtime, recording->file.path, recording->file.overwrites, &error) == TCT_OK) {
        recording->runtime = runtime;
        return EXIT_DONE;
    }
    if (!is_failure_of_disk(error.os_errno))
        return new_recording_report(&error);
    cli_say("tactus: %s; going on without a recording", error.message);
    recording->has_failed = true;
    return EXIT_DONE;
}

static void remove_if_plain(const char *path)
{
    struct stat file;
    if (lstat(path, &file) == 0 && S_ISREG(file.st_mode))
        unlink(path);
}

enum exit_status own_recording_end(struct own_recording *recording, bool has_started, enum exit_status status)
{
    const enum exit_status failure = status == EXIT_DONE ? EXIT_FAILED : status;
    if (!recording->runtime)
        return recording->has_failed ? failure : status;
    struct tct_recorder_stats stats;
    struct tct_error error;
    const bool is_whole = tct_record_end(recording->runtime, &stats, &error) == TCT_OK;
    if (!has_started)
        remove_if_plain(recording->file.path);
    else if (is_whole)
        new_recording_summarize(recording->file.path, &stats);
    else
        cli_report(&error);
    return is_whole ? status : failure;
}
