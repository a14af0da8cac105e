/* What the commands share. */
#include "cli.h"

#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

void cli_say(const char *format, ...)
{
    char line[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    for (unsigned char *at = (unsigned char *)line; *at; at++) {
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0) /* the C1 controls, in UTF-8 */
            at[0] = at[1] = '?';
        if (*at < ' ' || *at == 0x7f)
            *at = '?';
    }
    fprintf(stderr, "%s\n", line);
}

int64_t cli_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * TCT_S + now.tv_nsec;
}

enum exit_status cli_report(const struct tct_error *error)
{
    /* A table's message starts with its file and line, where editors look for them. */
    cli_say("%s%s", error->status == TCT_BAD_TABLE ? "" : "tactus: ", error->message);
    switch (error->status) {
    case TCT_HOST_REFUSED:
    case TCT_NO_MEMORY:
        return EXIT_HOST;
    case TCT_BAD_TABLE:
    case TCT_INVALID:
    case TCT_NOT_FOUND:
    case TCT_UNBOUND:
        return EXIT_USAGE;
    default:
        return EXIT_FAILED;
    }
}

int cli_next_option(const struct command *command, int argc, char **argv, const struct option *options)
{
    int option = getopt_long(argc, argv, ":h", options, NULL);
    if (option == 'h') {
        fputs(command->help, stdout);
        exit(EXIT_DONE);
    }
    if (option == ':' || option == '?') {
        cli_say("tactus %s: \"%s\" %s; see tactus %s --help", command->name, argv[optind - 1],
                option == ':' ? "needs a value" : "is not one of its options", command->name);
        exit(EXIT_USAGE);
    }
    return option;
}

enum exit_status cli_read_table(const struct command *command, int argc, char **argv, struct tct_table **table)
{
    if (argc - optind != 1)
        return CLI_FAIL(EXIT_USAGE, "tactus %s: give one table, not %d; see tactus %s --help", command->name,
                        argc - optind, command->name);
    struct tct_error error;
    if (tct_table_read(argv[optind], table, &error) == TCT_OK)
        return EXIT_DONE;
    enum exit_status status = cli_report(&error);
    return error.status == TCT_IO_ERROR ? EXIT_USAGE : status;
}
