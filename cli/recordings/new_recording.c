/* A recording that a command writes. */
#include "recordings/new_recording.h"

#include "output.h"
#include "tables.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void new_recording_take_option(struct new_recording *file, int option)
{
    file->path = option == 'o' ? optarg : file->path;
    file->overwrites |= option == 'F';
}

/* Sets errno if it is not. */
static bool is_writable(const char *path)
{
    struct stat file;
    if (stat(path, &file) == 0) {
        errno = EISDIR;
        return !S_ISDIR(file.st_mode) && access(path, W_OK) == 0;
    }
    struct hal_path copy; /* since dirname changes it */
    snprintf(copy.text, sizeof copy.text, "%s", path);
    return errno == ENOENT && *path && access(dirname(copy.text), W_OK) == 0;
}

enum exit_status new_recording_check(const struct new_recording *file, const char *input)
{
    if (strcmp(file->path, "-") == 0)
        return EXIT_DONE;
    if (input && are_one_file(file->path, input))
        return CLI_FAIL(EXIT_USAGE, "tactus: the output would replace %s, which it is made from", file->path);
    struct stat existing;
    if (!file->overwrites && stat(file->path, &existing) == 0 && S_ISREG(existing.st_mode))
        return CLI_FAIL(EXIT_USAGE, "tactus: %s is there already; choose another name, or replace it with --force",
                        file->path);
    return is_writable(file->path) ? EXIT_DONE : CLI_FAIL(EXIT_FAILED, "tactus: cannot write %s: %m", file->path);
}

enum exit_status new_recording_report(const struct tct_error *error)
{
    const enum exit_status status = cli_report(error);
    return error->status == TCT_BUSY ? EXIT_USAGE : status;
}

void new_recording_summarize(const char *path, const struct tct_recorder_stats *stats)
{
    char lost[64] = "none was lost";
    if (stats->lost > 0)
        snprintf(lost, sizeof lost, "%" PRIu64 " more were LOST, as it marks", stats->lost);
    cli_say("tactus: %s has %" PRIu64 " values over %s, in %s; %s", strcmp(path, "-") == 0 ? "the recording" : path,
            stats->values, rounded(stats->values > 0 ? stats->end_ns - stats->begin_ns : 0).text,
            rounded_size((int64_t)stats->file_bytes).text, lost);
}
