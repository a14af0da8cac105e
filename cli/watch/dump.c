/* tactus dump: saves what a runtime's black box holds now, as a recording. */
#include "recordings/new_recording.h"
#include "watch/follower.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Which opening this is matters most when the runtime has been restarted since its trouble. Its telemetry tells more,
 * but may be missing, or be that of another opening. */
static void say_whose(struct follower *follower, const struct tct_recorder_stats *stats)
{
    json_t *report = follower_report(follower);
    const bool is_its_report = number_at(report, "pid") == stats->pid;
    if (is_its_report && !follower->is_live)
        follower_say_if_ended(follower, report);
    else
        cli_say("tactus: this is %s, process %d, which %s", follower->name, stats->pid,
                stats->has_ended ? "has ended" : "is live");
    if (is_its_report && json_is_object(value_at(report, "fault")))
        cli_say("tactus: its fault (%s): %s", text_at(report, "fault.reason"), text_at(report, "fault.message"));
    json_decref(report);
}

static enum exit_status write_file(const struct follower *follower, const char *path, bool overwrites,
                                   struct tct_recorder_stats *stats)
{
    struct tct_recorder *recorder;
    struct tct_error error;
    if (tct_recorder_open(follower->name, follower->previous, &recorder, &error) != TCT_OK)
        return cli_report(&error);
    if (tct_recorder_begin(recorder, path, overwrites, &error) != TCT_OK) {
        tct_recorder_close(recorder, NULL, NULL);
        return new_recording_report(&error);
    }
    return tct_recorder_close(recorder, stats, &error) == TCT_OK ? EXIT_DONE : new_recording_report(&error);
}

/* The file that is there stays until the new one is whole. */
static enum exit_status replace_file(const struct follower *follower, const char *path,
                                     struct tct_recorder_stats *stats)
{
    char *draft;
    if (asprintf(&draft, "%s.%d", path, getpid()) < 0)
        return CLI_NO_MEMORY;
    enum exit_status status = write_file(follower, draft, false, stats);
    if (status == EXIT_DONE && rename(draft, path) != 0)
        status = CLI_FAIL(EXIT_FAILED, "tactus: cannot write %s: %m", path);
    if (status == EXIT_FAILED) {
        unlink(draft);
        cli_say("tactus: %s is as it was", path);
    }
    free(draft);
    return status;
}

static enum exit_status save(struct follower *follower, const struct new_recording *file)
{
    struct tct_recorder_stats stats = {0};
    struct stat old;
    const bool is_there = strcmp(file->path, "-") != 0 && lstat(file->path, &old) == 0 && S_ISREG(old.st_mode);
    const enum exit_status status = is_there && file->overwrites
                                        ? replace_file(follower, file->path, &stats)
                                        : write_file(follower, file->path, file->overwrites, &stats);
    if (status != EXIT_DONE)
        return status;
    say_whose(follower, &stats);
    new_recording_summarize(file->path, &stats);
    return EXIT_DONE;
}

static enum exit_status dump(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"previous", optional_argument, NULL, 'v'},
                                            {"force", no_argument, NULL, 'F'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct follower follower = {0};
    struct new_recording file = {0};
    for (int option; (option = cli_next_option(&dump_command, argc, argv, options)) != -1;) {
        if (option == 'v' && follower_go_back(&follower, optarg) != EXIT_DONE)
            return EXIT_USAGE;
        new_recording_take_option(&file, option);
    }
    if (!file.path)
        return cli_needs_output(&dump_command);
    enum exit_status status = new_recording_check(&file, NULL);
    if (status == EXIT_DONE)
        status = follower_name(&follower, &dump_command, argc, argv);
    if (status == EXIT_DONE && !*follower.name) /* with a name, a black box is found even without telemetry */
        status = follower_open(&follower, &dump_command, argc, argv);
    if (status != EXIT_DONE)
        return status;
    cli_catch_signals(); /* so that the file gets its end */
    status = save(&follower, &file);
    follower_say_if_earlier(&follower);
    tct_monitor_close(follower.monitor);
    return status;
}

const struct command dump_command = {
    .name = "dump",
    .summary = "save a runtime's black box as a recording",
    .help = "Usage: tactus dump [NAME] -o FILE.mcap [OPTION]...\n"
            "\n"
            "Saves what the black box of the runtime NAME holds: its latest seconds, and the\n"
            "time around its faults. The runtime may be live, frozen or dead, and is not\n"
            "disturbed. Without a name it takes the only one, or lists them.\n"
            "\n"
            "  -o, --output FILE   where to, or - for standard output\n"
            "  --previous[=N]      of the latest runtime that crashed or faulted before a\n"
            "                      restart, or of the Nth latest that is kept\n"
            "  --force             replace FILE if it is there\n",
    .run = dump,
};
