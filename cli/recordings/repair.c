/* tactus repair: writes what can be read of a cut or damaged recording as a whole one. */
#include "fields.h"
#include "output.h"
#include "recordings/input.h"
#include "recordings/new_recording.h"
#include "recordings/progress_line.h"

#include <inttypes.h>

static int show_progress(double share, void *line)
{
    progress_line_show(line, share);
    return cli_interrupted();
}

static uint64_t count_values(struct tct_recording *recording)
{
    uint64_t count = 0;
    struct tct_topic topic;
    for (size_t i = 0; tct_recording_topic(recording, i, &topic) == TCT_OK; i++)
        count += topic.is_own ? 0 : topic.count;
    return count;
}

/* The new file is read back, since the old one's index also counts what was in its damaged chunks. */
static void say_what_was_saved(const char *path, uint64_t values_before)
{
    struct tct_recording *whole;
    struct tct_recording_info info;
    if (!recording_is_at(path) || tct_recording_open(path, &whole, NULL) != TCT_OK)
        return;
    tct_recording_describe(whole, &info);
    const uint64_t values = count_values(whole);
    cli_say("tactus: saved %" PRIu64 " values over %s in %s", values, rounded(info.end_ns - info.begin_ns).text, path);
    if (values < values_before)
        cli_say("tactus: values that were lost with the damaged chunks: %" PRIu64, values_before - values);
    tct_recording_close(whole);
}

static enum exit_status write_whole(struct tct_recording *recording, const char *path, const struct new_recording *file)
{
    const uint64_t values_before = count_values(recording);
    struct progress_line line = progress_line_begin("repairing");
    struct tct_error error;
    cli_catch_signals();
    const enum tct_status status =
        tct_recording_repair(recording, file->path, file->overwrites, show_progress, &line, &error);
    progress_line_clear(&line);
    if (status != TCT_OK)
        return new_recording_report(&error);
    if (!input_say_if_damaged(recording, path))
        cli_say("tactus: %s was whole, and nothing is lost", path);
    say_what_was_saved(file->path, values_before);
    return EXIT_DONE;
}

static enum exit_status repair(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"force", no_argument, NULL, 'F'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct new_recording file = {0};
    for (int option; (option = cli_next_option(&repair_command, argc, argv, options)) != -1;)
        new_recording_take_option(&file, option);
    if (argc - optind != 1)
        return CLI_FAIL(EXIT_USAGE, "tactus repair: give one recording; see tactus repair --help");
    if (!file.path)
        return cli_needs_output(&repair_command);
    struct tct_recording *recording = NULL;
    enum exit_status status = new_recording_check(&file, argv[optind]);
    if (status == EXIT_DONE)
        status = input_open(argv[optind], &recording);
    if (status == EXIT_DONE)
        status = write_whole(recording, argv[optind], &file);
    tct_recording_close(recording);
    return status;
}

const struct command repair_command = {
    .name = "repair",
    .summary = "make a cut or damaged recording whole",
    .help = "Usage: tactus repair CUT.mcap -o WHOLE.mcap [--force]\n"
            "\n"
            "Copies all that can be read of a recording to a new one, with the index that\n"
            "other programs need, and says what was saved and lost. Tactus's own commands\n"
            "read a cut file as it is.\n"
            "\n"
            "  -o, --output FILE   where to, or - for standard output\n"
            "  --force             replace FILE if it is there\n",
    .run = repair,
};
