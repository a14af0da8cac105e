/* tactus list: the runtimes, and what each offers to other processes. */
#include "peers/overview.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_LISTED = 100 * (1 + TCT_MAX_PREVIOUS)
};

static int by_name(const void *one, const void *other)
{
    return strcmp(((const struct tct_runtime_entry *)one)->name, ((const struct tct_runtime_entry *)other)->name);
}

/* Those with a socket, and those of which this user sees only the telemetry. Each name comes once, in order. */
static enum tct_status find_runtimes(struct tct_runtime_entry list[2 * MOST_LISTED], size_t *count,
                                     struct tct_error *error)
{
    static struct tct_peer_entry reached[MOST_LISTED];
    size_t watched_count, reached_count;
    if (tct_monitor_list(list, MOST_LISTED, &watched_count, error) != TCT_OK ||
        tct_peer_list(reached, MOST_LISTED, &reached_count, error) != TCT_OK)
        return error->status;
    size_t all = watched_count < MOST_LISTED ? watched_count : MOST_LISTED;
    for (size_t i = 0; i < reached_count && i < MOST_LISTED; i++) {
        list[all] = (struct tct_runtime_entry){.is_live = true};
        memcpy(list[all++].name, reached[i].name, sizeof reached[i].name);
    }
    qsort(list, all, sizeof *list, by_name);
    *count = 0;
    for (const struct tct_runtime_entry *entry = list; entry < list + all; entry++) {
        if (*count > 0 && by_name(entry, &list[*count - 1]) == 0)
            list[*count - 1].is_live |= entry->is_live;
        else if (!entry->is_previous)
            list[(*count)++] = *entry;
    }
    return TCT_OK;
}

/* One that cannot be asked has only its name, a state and the reason. */
static json_t *overview_of(const struct tct_runtime_entry *entry)
{
    if (!entry->is_live)
        return json_pack("{ss ss ss}", "name", entry->name, "state", "ended", "reason",
                         "tactus stats has its last report");
    struct remote remote = {.name = entry->name};
    struct tct_error error;
    json_t *overview =
        tct_peer_open(remote.name, 0, &remote.peer, &error) == TCT_OK ? overview_ask(&remote, &error) : NULL;
    remote_close(&remote);
    return overview ? overview
                    : json_pack("{ss ss ss?}", "name", entry->name, "state", "unreachable", "reason", error.message);
}

static void print_overview(const json_t *overview)
{
    printf("%s: %s", text_at(overview, "name"), text_at(overview, "state"));
    if (value_at(overview, "reason"))
        printf("; %s\n", text_at(overview, "reason"));
    else
        printf(", process %lld\n", (long long)number_at(overview, "pid"));
    if (*text_at(overview, "fault"))
        printf("FAULT: %s\n", text_at(overview, "fault"));
    overview_print_channels(stdout, overview);
    overview_print_params(stdout, overview);
    overview_print_commands(stdout, overview);
}

static enum exit_status list_all(bool json, bool only_names)
{
    static struct tct_runtime_entry entries[2 * MOST_LISTED];
    size_t count = 0;
    struct tct_error error;
    if (find_runtimes(entries, &count, &error) != TCT_OK)
        return cli_report(&error);
    json_t *all = json_array();
    for (size_t i = 0; i < count; i++) {
        if (only_names && entries[i].is_live)
            puts(entries[i].name);
        if (only_names)
            continue;
        json_array_append_new(all, overview_of(&entries[i]));
        if (!json) {
            fputs(i > 0 ? "\n" : "", stdout);
            print_overview(json_array_get(all, i));
            fflush(stdout); /* the next may be frozen, and take seconds */
        }
    }
    if (json)
        cli_print_json(stdout, all);
    else if (count == 0 && !only_names)
        cli_say("tactus: there is no runtime that this user may see");
    json_decref(all);
    return EXIT_DONE;
}

static enum exit_status list_one(struct remote *remote, bool json, const char *names)
{
    struct tct_error error;
    json_t *overview = overview_ask(remote, &error);
    if (!overview)
        return cli_report(&error);
    if (names) {
        for (size_t i = 0; i < json_array_size(value_at(overview, names)); i++)
            puts(text_at(json_array_get(value_at(overview, names), i), "name"));
    } else if (json) {
        cli_print_json(stdout, overview);
    } else {
        print_overview(overview);
        overview_print_peers(stdout, overview);
        overview_print_types(stdout, overview);
    }
    json_decref(overview);
    return EXIT_DONE;
}

static bool is_kind_of_names(const char *names, bool has_runtime)
{
    if (!has_runtime)
        return strcmp(names, "runtimes") == 0;
    return strcmp(names, "channels") == 0 || strcmp(names, "params") == 0 || strcmp(names, "commands") == 0;
}

static enum exit_status list(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"names", required_argument, NULL, 'n'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    bool json = false;
    const char *names = NULL;
    for (int option; (option = cli_next_option(&list_command, argc, argv, options)) != -1;) {
        json |= option == 'j';
        names = option == 'n' ? optarg : names;
    }
    if (names && (json || !is_kind_of_names(names, argc > optind)))
        return CLI_FAIL(EXIT_USAGE, "tactus list: --names takes runtimes, or with a runtime's name channels, params or "
                                    "commands, and does not go with --json");
    struct remote remote = {0};
    enum exit_status status = argc == optind
                                  ? list_all(json, names)
                                  : remote_open(&remote, &list_command, argc, argv, 1, 1, "at most one runtime's name");
    if (remote.peer)
        status = list_one(&remote, json, names);
    remote_close(&remote);
    return status == EXIT_DONE ? cli_finish(stdout, "the output") : status;
}

const struct command list_command = {
    .name = "list",
    .summary = "show the runtimes, and their channels, parameters and commands",
    .help = "Usage: tactus list [NAME] [OPTION]...\n"
            "\n"
            "Shows each runtime's state, channels, parameters and commands. With NAME it shows\n"
            "only that one, and adds its peers and the fields of its types.\n"
            "\n"
            "  --json         as JSON: a list of runtimes, or with NAME that one\n"
            "  --names KIND   only names, one on each line: of runtimes, or of NAME's\n"
            "                 channels, params or commands\n",
    .run = list,
};
