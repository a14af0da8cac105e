/* tactus stats: one snapshot of a runtime. */
#include "recordings/dump_hint.h"
#include "summary.h"
#include "watch/follower.h"
#include "watch/prometheus.h"

static void point_to_black_box(const struct follower *follower, const json_t *report)
{
    const struct dump_hint hint = dump_hint_if_there(follower->name, follower->previous, number_at(report, "pid"));
    if (*hint.text)
        cli_say("tactus: %s", hint.text);
}

static enum exit_status stats(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"prometheus", no_argument, NULL, 'p'},
                                            {"previous", optional_argument, NULL, 'v'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct follower follower = {0};
    int format = 0;
    for (int option; (option = cli_next_option(&stats_command, argc, argv, options)) != -1;) {
        if (option != 'v' && format && format != option)
            return CLI_FAIL(EXIT_USAGE, "tactus stats: give --json or --prometheus, not both");
        if (option == 'v' && follower_go_back(&follower, optarg) != EXIT_DONE)
            return EXIT_USAGE;
        format = option == 'v' ? format : option;
    }
    enum exit_status status = follower_open(&follower, &stats_command, argc, argv);
    json_t *report = status == EXIT_DONE ? follower_report(&follower) : NULL;
    tct_monitor_close(follower.monitor);
    if (!report)
        return status == EXIT_DONE ? cli_report(&follower.error) : status;

    if (format == 'j')
        cli_print_json(stdout, report);
    else
        (format == 'p' ? prometheus_print : summary_print)(stdout, report);
    status = cli_finish(stdout, "the output");
    if (!format)
        follower_say_if_ended(&follower, report);
    if (!format && report_shows_trouble(report))
        point_to_black_box(&follower, report);
    if (follower.previous > 0)
        follower_say_if_earlier(&follower);
    json_decref(report);
    return status;
}

const struct command stats_command = {
    .name = "stats",
    .summary = "print a runtime's counters once",
    .help = "Usage: tactus stats [NAME] [OPTION]...\n"
            "\n"
            "Prints the counters of the runtime NAME, live or dead. Without a name it takes\n"
            "the only one, or lists them.\n"
            "\n"
            "  --json           as one JSON document\n"
            "  --prometheus     in Prometheus's text format\n"
            "  --previous[=N]   of the latest runtime that crashed or faulted before a\n"
            "                   restart, or of the Nth latest that is kept\n",
    .run = stats,
};
