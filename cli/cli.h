/* What the commands share: exit statuses, messages and option parsing. */
#ifndef CLI_H
#define CLI_H

#include <getopt.h>
#include <jansson.h>
#include <stdarg.h>
#include <tactus/tactus.h>

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_HOST = 3,
    EXIT_PENDING = 4,
};

enum {
    CLI_LINE_SIZE = 1024
};

struct command {
    const char *name;
    const char *summary;
    const char *help;
    enum exit_status (*run)(int argc, char **argv);
};

extern const struct command check_command, header_command, doctor_command, validate_command, run_command, top_command,
    stats_command, record_command, trace_command, report_command, list_command, echo_command, put_command, get_command,
    set_command, call_command, fault_command, stop_command, rearm_command, export_command, repair_command, dump_command,
    replay_command, guard_command, bridge_command;

/* Prints a line to standard error, with control characters replaced. */
__attribute__((format(printf, 1, 2))) void cli_say(const char *format, ...);
#define CLI_FAIL(exit_status, ...) (cli_say(__VA_ARGS__), (exit_status))
#define CLI_NO_MEMORY CLI_FAIL(EXIT_HOST, "tactus: out of memory")

/* As cli_say, to a stream. */
__attribute__((format(printf, 2, 3))) void cli_print_line(FILE *out, const char *format, ...);

/* Formats a line and replaces each control character with '?', so that text from outside cannot command a terminal. */
__attribute__((format(printf, 2, 0))) void cli_format_line(char line[CLI_LINE_SIZE], const char *format,
                                                           va_list values);

struct shell_word {
    char text[CLI_LINE_SIZE];
};

/* For a command that the user is to copy: the word, quoted if a shell needs that, with control characters replaced. */
struct shell_word cli_quoted(const char *word);

/* A stream for writing that takes `fd` over, and carries on when a signal interrupts a write. An ordinary stream would
 * lose its buffer then. Returns NULL with errno set, also for an `fd` of -1. */
FILE *cli_stream(int fd);

/* CLOCK_MONOTONIC. */
int64_t cli_now(void);

/* Ends early after a signal. */
void cli_sleep_until(int64_t time_ns);

/* From now on Ctrl-C, SIGTERM and SIGHUP are only noted, and a closed pipe is an error of the write. */
void cli_catch_signals(void);
bool cli_interrupted(void);

/* How many columns a progress line on standard error may have, since a line that wraps cannot be written over. */
int cli_progress_width(void);

void cli_print_json(FILE *out, const json_t *document);

/* Flushes the stream, and says so if anything could not be written to it. */
enum exit_status cli_finish(FILE *out, const char *name);

/* Prints the error, and returns the exit status that goes with it. */
enum exit_status cli_report(const struct tct_error *error);

/* The same for an error in reading a file that the command was given, where one that cannot be read is bad usage. */
enum exit_status cli_report_input(const struct tct_error *error);

enum {
    CLI_SET = 0x100 /* beyond any letter */
};

/* --set, for each command that reads a table. */
/* clang-format off */
#define CLI_SET_OPTION {"set", required_argument, NULL, CLI_SET}
/* clang-format on */

/* The words of --set that cli_next_option has come to. There is room for one too many, which the library refuses. */
struct settings {
    const char *words[TCT_MAX_SETTINGS + 1];
    size_t count;
};

const struct settings *cli_settings(void);

/* As getopt_long. Exits after --help, which must be among the options as 'h', and after a mistake.
 * An option with the value 'o' is also -o. It keeps each CLI_SET_OPTION for cli_settings, and does not return it. */
int cli_next_option(const struct command *command, int argc, char **argv, const struct option *options);

/* The same for a command whose only option is --help. */
void cli_take_only_help(const struct command *command, int argc, char **argv);

enum exit_status cli_duration(const char *option, const char *text, int64_t least_ns, int64_t *duration_ns);
enum exit_status cli_needs_output(const struct command *command);

/* Reads the one argument left after the options as a table, with cli_settings. */
enum exit_status cli_read_table(const struct command *command, int argc, char **argv, struct tct_table **table);
enum exit_status cli_read_table_at(const char *path, const struct settings *settings, struct tct_table **table);

#endif
