/* tactus check: prints a table's values in effect. */
#include "cli.h"

static enum exit_status check(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'}, {"help", no_argument, NULL, 'h'}, {0}};
    enum tct_format format = TCT_FORMAT_YAML;
    while (cli_next_option(&check_command, argc, argv, options) == 'j')
        format = TCT_FORMAT_JSON;

    struct tct_table *table = NULL;
    enum exit_status status = cli_read_table(&check_command, argc, argv, &table);
    struct tct_error error;
    if (status == EXIT_DONE && tct_table_print(table, format, stdout, &error) != TCT_OK)
        status = cli_report(&error);
    tct_table_free(table);
    return status;
}

const struct command check_command = {
    .name = "check",
    .summary = "validate a table and print the values in effect",
    .help = "Usage: tactus check TABLE [--json]\n"
            "\n"
            "Validates TABLE and prints it with every default filled in, and with the\n"
            "priority and CPU that each cycle gets on this host. Needs no privilege.\n"
            "\n"
            "  --json    print JSON, with plain integers for times and sizes\n",
    .run = check,
};
