/* Reading a runtime by its name, across its restarts. */
#include "watch/follower.h"

#include <string.h>

enum {
    MOST_LISTED = 100
};

static enum exit_status take_the_only_one(struct follower *follower, const struct command *command)
{
    struct tct_runtime_entry list[MOST_LISTED];
    size_t count;
    if (tct_monitor_list(list, MOST_LISTED, &count, &follower->error) != TCT_OK)
        return cli_report(&follower->error);
    count = count < MOST_LISTED ? count : MOST_LISTED;

    size_t candidates[2] = {0, 0}; /* those that have ended, and the live ones */
    for (size_t i = 0; i < count; i++) {
        if (list[i].is_previous == follower->previous && (list[i].is_live || candidates[true] == 0))
            memcpy(follower->name, list[i].name, sizeof follower->name);
        candidates[list[i].is_live] += list[i].is_previous == follower->previous;
    }
    if (candidates[true] == 1 || candidates[true] + candidates[false] == 1)
        return EXIT_DONE;
    if (candidates[true] + candidates[false] == 0)
        return CLI_FAIL(EXIT_USAGE, "tactus %s: there is no %sruntime that this user may read", command->name,
                        follower->previous ? "previous " : "");
    cli_say("tactus %s: name one of these runtimes:", command->name);
    for (size_t i = 0; i < count; i++)
        if (list[i].is_previous == follower->previous)
            cli_say("  %s%s", list[i].name, list[i].is_live ? "" : " (ended)");
    return EXIT_USAGE;
}

enum exit_status follower_name(struct follower *follower, const struct command *command, int argc, char **argv)
{
    if (argc == optind)
        return take_the_only_one(follower, command);
    if (argc - optind > 1 || strlen(argv[optind]) >= sizeof follower->name)
        return CLI_FAIL(EXIT_USAGE, "tactus %s: give one runtime's name; see tactus %s --help", command->name,
                        command->name);
    snprintf(follower->name, sizeof follower->name, "%s", argv[optind]);
    return EXIT_DONE;
}

enum exit_status follower_open(struct follower *follower, const struct command *command, int argc, char **argv)
{
    enum exit_status status = follower_name(follower, command, argc, argv);
    if (status == EXIT_DONE &&
        tct_monitor_open(follower->name, follower->previous, &follower->monitor, &follower->error) != TCT_OK)
        return cli_report(&follower->error);
    follower->is_live = true; /* until a report says otherwise */
    return status;
}

json_t *follower_report(struct follower *follower)
{
    struct tct_monitor *newer;
    if (!follower->is_live &&
        tct_monitor_open(follower->name, follower->previous, &newer, &follower->error) == TCT_OK) {
        tct_monitor_close(follower->monitor);
        follower->monitor = newer;
    }
    if (!follower->monitor)
        return NULL;
    struct capture capture;
    follower->is_live = false;
    follower->error = (struct tct_error){TCT_NO_MEMORY, 0, "out of memory"};
    tct_monitor_report_json(follower->monitor, capture_open(&capture), &follower->is_live, &follower->error);
    return capture_close(&capture);
}
