/* tactus call, fault and rearm: one request each. */
#include "peers/remote.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static enum exit_status call_with_words(struct remote *remote, const char *command, char **words, size_t count)
{
    char *yaml = NULL;
    struct tct_error error;
    const bool is_sent = tct_value_from_words((const char *const *)words, count, &yaml, &error) == TCT_OK &&
                         tct_peer_call(remote->peer, command, yaml, &error) == TCT_OK;
    free(yaml);
    if (is_sent)
        return EXIT_DONE;
    const enum exit_status status = cli_report(&error);
    return error.status == TCT_UNBOUND ? EXIT_FAILED : status; /* which is no mistake of the caller's */
}

static enum exit_status call(int argc, char **argv)
{
    cli_take_only_help(&call_command, argc, argv);
    struct remote remote;
    enum exit_status status =
        remote_open(&remote, &call_command, argc, argv, 2, INT_MAX, "a runtime's name, a command and its fields");
    if (status == EXIT_DONE)
        status = call_with_words(&remote, argv[optind + 1], argv + optind + 2, (size_t)(argc - optind - 2));
    remote_close(&remote);
    return status;
}

/* Only the name can be mistaken for an option, so that no wording of the note keeps the fault from latching. */
static enum exit_status fault(int argc, char **argv)
{
    const bool asks_for_help = argc == 3 && (strcmp(argv[2], "--help") == 0 || strcmp(argv[2], "-h") == 0);
    cli_take_only_help(&fault_command, argc > 2 && !asks_for_help ? 2 : argc, argv);
    char note[CLI_LINE_SIZE] = "";
    for (int i = optind + 1; i < argc; i++)
        snprintf(strchr(note, '\0'), sizeof note - strlen(note), "%s%s", *note ? " " : "", argv[i]);
    struct remote remote;
    struct tct_error error;
    enum exit_status status = remote_take_name(&remote, &fault_command, argc, argv, 1, INT_MAX, "a runtime's name");
    if (status == EXIT_DONE && (tct_peer_prepare(remote.name, &remote.peer, &error) != TCT_OK ||
                                tct_peer_fault(remote.peer, note, &error) != TCT_OK))
        status = remote_report_unconfirmed("fault", &error);
    remote_close(&remote);
    return status;
}

static enum exit_status rearm(int argc, char **argv)
{
    cli_take_only_help(&rearm_command, argc, argv);
    struct remote remote;
    struct tct_error error;
    enum exit_status status = remote_open(&remote, &rearm_command, argc, argv, 1, 1, "one runtime's name");
    if (status == EXIT_DONE && tct_peer_rearm(remote.peer, &error) != TCT_OK)
        status = CLI_FAIL(EXIT_FAILED, "tactus: %s", error.message);
    remote_close(&remote);
    return status;
}

const struct command call_command = {
    .name = "call",
    .summary = "send a runtime one of its commands",
    .help = "Usage: tactus call NAME COMMAND [FIELD=VALUE]...\n"
            "\n"
            "Sends the runtime NAME one of the commands in its table, and waits up to 2s for\n"
            "that to run. Each VALUE is YAML, and fields that are left out are zero. Exits 1,\n"
            "with the reason, if the command is refused or returns an error, and 4 if it is\n"
            "still in the queue or running.\n",
    .run = call,
};

const struct command fault_command = {
    .name = "fault",
    .summary = "put a runtime into its safe state",
    .help = "Usage: tactus fault NAME [NOTE]...\n"
            "\n"
            "Latches a fault in the runtime NAME, so that its fault tasks take over. The fault\n"
            "and the log say who asked, and have the note. This is not an emergency stop.\n"
            "Exits 4 if the runtime is frozen: the fault then latches when it runs again.\n",
    .run = fault,
};

const struct command rearm_command = {
    .name = "rearm",
    .summary = "let a runtime leave its safe state",
    .help = "Usage: tactus rearm NAME\n"
            "\n"
            "Clears the fault of the runtime NAME, so that the robot may move again. Exits 1,\n"
            "with the reason, if its table lacks `rearm: operator` or the cause is still there.\n",
    .run = rearm,
};
