/* tactus get and tactus set: a runtime's parameters. */
#include "peers/remote.h"
#include "text_file.h"

#include <limits.h>
#include <stdlib.h>

static enum exit_status print_params(struct remote *remote, char *const *names, size_t count, bool json)
{
    struct tct_error error;
    char *text = NULL;
    if (tct_peer_get_some(remote->peer, (const char *const *)names, count, json ? TCT_FORMAT_JSON : TCT_FORMAT_YAML,
                          &text, &error) != TCT_OK)
        return cli_report(&error);
    puts(text);
    free(text);
    return cli_finish(stdout, "the output");
}

static enum exit_status get(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'}, {"help", no_argument, NULL, 'h'}, {0}};
    bool json = false;
    while (cli_next_option(&get_command, argc, argv, options) == 'j')
        json = true;
    struct remote remote;
    enum exit_status status = remote_open(&remote, &get_command, argc, argv, 1, INT_MAX, "a runtime's name");
    if (status == EXIT_DONE)
        status = print_params(&remote, argv + optind + 1, (size_t)(argc - optind - 1), json);
    remote_close(&remote);
    return status;
}

/* `path` is NULL for words. */
static enum exit_status set_params(struct remote *remote, const char *path, char **words, size_t count)
{
    char *yaml = NULL;
    struct tct_error error;
    if (path && text_file_read("--from", path, &yaml) != EXIT_DONE)
        return EXIT_USAGE;
    if (!path && tct_value_from_words((const char *const *)words, count, &yaml, &error) != TCT_OK)
        return cli_report(&error);
    const enum tct_status status = tct_peer_set(remote->peer, yaml, &error);
    free(yaml);
    if (path && (status == TCT_INVALID || status == TCT_NOT_FOUND || status == TCT_TOO_BIG))
        return CLI_FAIL(EXIT_USAGE, "tactus: --from %s: %s", path, error.message);
    return status == TCT_OK ? EXIT_DONE : cli_report(&error);
}

static enum exit_status set(int argc, char **argv)
{
    static const struct option options[] = {
        {"from", required_argument, NULL, 'f'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *path = NULL;
    while (cli_next_option(&set_command, argc, argv, options) == 'f') {
        if (path)
            return CLI_FAIL(EXIT_USAGE, "tactus set: give --from once");
        path = optarg;
    }
    struct remote remote;
    enum exit_status status = remote_open(&remote, &set_command, argc, argv, path ? 1 : 2, path ? 1 : INT_MAX,
                                          "a runtime's name, and either PARAM=VALUE words or --from FILE");
    if (status == EXIT_DONE)
        status = set_params(&remote, path, argv + optind + 1, (size_t)(argc - optind - 1));
    remote_close(&remote);
    return status;
}

const struct command get_command = {
    .name = "get",
    .summary = "print a runtime's parameters",
    .help = "Usage: tactus get NAME [PARAM]... [--json]\n"
            "\n"
            "Prints the parameters of the runtime NAME, or those that are named, as a YAML\n"
            "mapping. tactus set and tactus run take it from a file, unchanged.\n"
            "\n"
            "  --json   as one JSON object\n",
    .run = get,
};

const struct command set_command = {
    .name = "set",
    .summary = "change a runtime's parameters",
    .help = "Usage: tactus set NAME PARAM=VALUE...\n"
            "  or:  tactus set NAME --from FILE\n"
            "\n"
            "Sets parameters of the runtime NAME together, and ends once they are in force.\n"
            "Each VALUE is YAML, as in kp=70, 'kd=[2, 2, 1]' or leg.kp=5. One wrong name or\n"
            "value refuses them all.\n"
            "\n"
            "  --from FILE   take a YAML or JSON mapping, such as tactus get prints; - is\n"
            "                standard input\n",
    .run = set,
};
