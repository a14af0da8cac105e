/* What the commands share: exit statuses, messages and option parsing. */
#ifndef CLI_H
#define CLI_H

#include <getopt.h>
#include <tactus/tactus.h>

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_HOST = 3,
};

struct command {
    const char *name;
    const char *summary;
    const char *help;
    enum exit_status (*run)(int argc, char **argv);
};

extern const struct command check_command, run_command;

/* Prints a line to standard error, with control characters replaced. */
__attribute__((format(printf, 1, 2))) void cli_say(const char *format, ...);
#define CLI_FAIL(exit_status, ...) (cli_say(__VA_ARGS__), (exit_status))

/* CLOCK_MONOTONIC. */
int64_t cli_now(void);

/* Prints the error, and gives the exit status that goes with it. */
enum exit_status cli_report(const struct tct_error *error);

/* As getopt_long. Exits after --help, which must be among the options as 'h', and after a mistake. */
int cli_next_option(const struct command *command, int argc, char **argv, const struct option *options);

/* Reads the one argument left after the options as a table. */
enum exit_status cli_read_table(const struct command *command, int argc, char **argv, struct tct_table **table);

#endif
