/* Reading a runtime by its name, across its restarts. */
#include "watch/follower.h"

#include "runtime_list.h"

#include <stdlib.h>
#include <string.h>

static enum tct_status take_the_only_one(struct follower *follower)
{
    return runtime_list_find_only(follower->previous, follower->wants_live, follower->name, &follower->error);
}

enum exit_status follower_go_back(struct follower *follower, const char *text)
{
    char *end = NULL;
    const long number = text ? strtol(text, &end, 10) : 1;
    if (number < 1 || number > TCT_MAX_PREVIOUS || (end && *end))
        return CLI_FAIL(EXIT_USAGE, "tactus: --previous=%s: give a number from 1 to %d", text, TCT_MAX_PREVIOUS);
    follower->previous = (unsigned)number;
    return EXIT_DONE;
}

enum exit_status follower_name(struct follower *follower, const struct command *command, int argc, char **argv)
{
    if (argc == optind)
        return take_the_only_one(follower) == TCT_INVALID ? cli_report(&follower->error) : EXIT_DONE;
    if (argc - optind > 1 || strlen(argv[optind]) >= sizeof follower->name)
        return CLI_FAIL(EXIT_USAGE, "tactus %s: give one runtime's name; see tactus %s --help", command->name,
                        command->name);
    snprintf(follower->name, sizeof follower->name, "%s", argv[optind]);
    return EXIT_DONE;
}

static bool try_open(struct follower *follower)
{
    struct tct_monitor *newer;
    if ((!*follower->name && take_the_only_one(follower) != TCT_OK) ||
        tct_monitor_open_previous(follower->name, follower->previous, &newer, &follower->error) != TCT_OK)
        return false;
    tct_monitor_close(follower->monitor);
    follower->monitor = newer;
    return true;
}

enum exit_status follower_open(struct follower *follower, const struct command *command, int argc, char **argv)
{
    enum exit_status status = follower_name(follower, command, argc, argv);
    follower->is_live = status == EXIT_DONE && try_open(follower); /* until a report says otherwise */
    return status != EXIT_DONE || follower->is_live ? status : cli_report(&follower->error);
}

json_t *follower_report(struct follower *follower)
{
    if (!follower->is_live)
        try_open(follower);
    if (!follower->monitor)
        return NULL;
    struct capture capture;
    follower->is_live = false;
    follower->error = (struct tct_error){TCT_NO_MEMORY, 0, "out of memory"};
    tct_monitor_report_json(follower->monitor, capture_open(&capture), &follower->is_live, &follower->error);
    return capture_close(&capture);
}

void follower_say_if_ended(const struct follower *follower, const json_t *report)
{
    if (report && !follower->is_live)
        cli_say("tactus: this is %s, process %lld, which ended %s ago", text_at(report, "name"),
                (long long)number_at(report, "pid"), rounded(cli_now() - number_at(report, "now_ns")).text);
}

void follower_say_if_earlier(const struct follower *follower)
{
    struct runtime_list list;
    runtime_list_read(&list, NULL);
    unsigned earlier = 0;
    unsigned oldest = 0;
    for (const struct tct_runtime_entry *entry = list.entries; entry < list.entries + list.count; entry++) {
        if (entry->previous > follower->previous && strcmp(entry->name, follower->name) == 0) {
            earlier++;
            oldest = entry->previous > oldest ? entry->previous : oldest;
        }
    }
    if (earlier > 0)
        cli_say("tactus: earlier runs of %s that are kept: %u; --previous=%u is the oldest", follower->name, earlier,
                oldest);
}
