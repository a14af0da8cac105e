/* The tactus command: picks the subcommand. */
#include "cli.h"

#include <locale.h>
#include <signal.h>
#include <string.h>

/* clang-format off */
static const struct command *const commands[] = {
    &check_command, &header_command, &doctor_command, &validate_command, &run_command, &guard_command,
    &top_command, &stats_command, &record_command, &trace_command, &report_command,
    &dump_command, &export_command, &repair_command, &replay_command,
    &list_command, &echo_command, &put_command, &get_command, &set_command, &call_command,
    &fault_command, &stop_command, &rearm_command, &bridge_command, NULL};
/* clang-format on */

static void print_usage(FILE *out)
{
    fputs("Usage: tactus COMMAND [OPTION]...\n\n", out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-10s%s\n", (*command)->name, (*command)->summary);
    fputs("\nEach command has its own --help.\n"
          "Exit status: 0 done, 1 a fault, a refusal or a failed verdict, 2 bad usage or\n"
          "table, 3 the host refused, 4 a request is sent and not yet carried out.\n",
          out);
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "");  /* for the width of names */
    signal(SIGXFSZ, SIG_IGN); /* so that a write past the limit on a file's size fails, and is reported */
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    for (const struct command *const *command = commands; *command; command++)
        if (strcmp(argv[1], (*command)->name) == 0)
            return (int)(*command)->run(argc - 1, argv + 1);

    if (strcmp(argv[1], "--version") == 0)
        puts("tactus " TCT_VERSION);
    else if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0)
        print_usage(stdout);
    else
        return CLI_FAIL(EXIT_USAGE, "tactus: \"%s\" is not a command; see tactus --help", argv[1]);
    return EXIT_DONE;
}
