/* tactus export: a channel of a recording, as text. */
#include "cli.h"

static enum exit_status export_channel(int argc, char **argv)
{
    cli_take_only_help(&export_command, argc, argv);
    return CLI_FAIL(EXIT_USAGE, "tactus export: this build cannot read recordings");
}

const struct command export_command = {
    .name = "export",
    .summary = "write a recorded channel as CSV or JSON",
    .help = "Usage: tactus export FILE.mcap CHANNEL\n"
            "\n"
            "Writes the values of CHANNEL in the recording as CSV.\n",
    .run = export_channel,
};
