/* What the commands share. */
#include "cli.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

/* Returns how much was written, which is less than `size` only after an error. */
static size_t write_all(int fd, const char *bytes, size_t size)
{
    size_t done = 0;
    while (done < size) {
        const ssize_t count = write(fd, bytes + done, size - done);
        if (count < 0 && errno != EINTR)
            break;
        done += count > 0 ? (size_t)count : 0;
    }
    return done;
}

static ssize_t write_stream(void *fd, const char *bytes, size_t size)
{
    return (ssize_t)write_all(*(int *)fd, bytes, size);
}

static int close_stream(void *fd)
{
    const int result = close(*(int *)fd);
    free(fd);
    return result;
}

FILE *cli_stream(int fd)
{
    if (fd < 0)
        return NULL;
    int *cookie = malloc(sizeof *cookie);
    const cookie_io_functions_t functions = {.write = write_stream, .close = close_stream};
    FILE *stream = cookie ? fopencookie(cookie, "w", functions) : NULL;
    if (!stream) {
        free(cookie);
        close(fd);
        return NULL;
    }
    *cookie = fd;
    return stream;
}

static void replace_controls(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0) /* the C1 controls, in UTF-8 */
            at[0] = at[1] = '?';
        if (*at < ' ' || *at == 0x7f)
            *at = '?';
    }
}

void cli_format_line(char line[CLI_LINE_SIZE], const char *format, va_list values)
{
    vsnprintf(line, CLI_LINE_SIZE, format, values);
    replace_controls(line);
}

struct shell_word cli_quoted(const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    static const char escaped_quote[] = "'\\''";
    const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
    struct shell_word quoted = {""};
    const char *full = quoted.text + sizeof quoted.text - sizeof escaped_quote;
    char *at = stpcpy(quoted.text, quote);
    for (; *word && at < full; word++)
        at = stpcpy(at, *word == '\'' ? escaped_quote : (const char[]){*word, '\0'});
    stpcpy(at, quote);
    replace_controls(quoted.text);
    return quoted;
}

void cli_print_line(FILE *out, const char *format, ...)
{
    char line[CLI_LINE_SIZE];
    va_list values;
    va_start(values, format);
    cli_format_line(line, format, values);
    va_end(values);
    fprintf(out, "%s\n", line);
}

void cli_say(const char *format, ...)
{
    char line[CLI_LINE_SIZE];
    va_list values;
    va_start(values, format);
    cli_format_line(line, format, values);
    va_end(values);
    const size_t length = strlen(line);
    line[length] = '\n';
    write_all(STDERR_FILENO, line, length + 1);
}

int64_t cli_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * TCT_S + now.tv_nsec;
}

void cli_sleep_until(int64_t time_ns)
{
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){time_ns / TCT_S, time_ns % TCT_S}, NULL);
}

static atomic_bool interrupted;

static void interrupt(int signal_number)
{
    (void)signal_number;
    atomic_store(&interrupted, true);
}

void cli_catch_signals(void)
{
    const struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* as nohup leaves it */
        sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

bool cli_interrupted(void)
{
    return atomic_load(&interrupted);
}

int cli_progress_width(void)
{
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    return size.ws_col > 0 ? size.ws_col - 1 : 79;
}

void cli_print_json(FILE *out, const json_t *document)
{
    json_dumpf(document, out, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    fputc('\n', out);
}

enum exit_status cli_finish(FILE *out, const char *name)
{
    return fflush(out) == 0 && !ferror(out) ? EXIT_DONE : CLI_FAIL(EXIT_FAILED, "tactus: cannot write %s: %m", name);
}

enum exit_status cli_duration(const char *option, const char *text, int64_t least_ns, int64_t *duration_ns)
{
    const int64_t most_ns = INT64_C(100000) * 3600 * TCT_S;
    struct tct_error error;
    if (tct_duration_parse(text, duration_ns, &error) != TCT_OK)
        return CLI_FAIL(EXIT_USAGE, "tactus: %s: %s", option, error.message);
    if (*duration_ns < least_ns || *duration_ns > most_ns)
        return CLI_FAIL(EXIT_USAGE, "tactus: %s: %s is out of range; the limits are %s and %s", option, text,
                        tct_duration_format(least_ns).text, tct_duration_format(most_ns).text);
    return EXIT_DONE;
}

enum exit_status cli_needs_output(const struct command *command)
{
    return CLI_FAIL(EXIT_USAGE, "tactus %s: say where to with -o FILE; see tactus %s --help", command->name,
                    command->name);
}

enum exit_status cli_report(const struct tct_error *error)
{
    /* A table's message starts with its file and line, where editors look for them. */
    cli_say("%s%s", error->status == TCT_BAD_TABLE ? "" : "tactus: ", error->message);
    switch (error->status) {
    case TCT_HOST_REFUSED:
    case TCT_NO_MEMORY:
    case TCT_BUSY:
    case TCT_NO_GPU:
        return EXIT_HOST;
    case TCT_PENDING:
        return EXIT_PENDING;
    case TCT_BAD_TABLE:
    case TCT_INVALID:
    case TCT_NOT_FOUND:
    case TCT_UNBOUND:
        return EXIT_USAGE;
    default:
        return EXIT_FAILED;
    }
}

enum exit_status cli_report_input(const struct tct_error *error)
{
    const enum exit_status status = cli_report(error);
    return error->status == TCT_IO_ERROR ? EXIT_USAGE : status;
}

static struct settings given_settings;

const struct settings *cli_settings(void)
{
    return &given_settings;
}

int cli_next_option(const struct command *command, int argc, char **argv, const struct option *options)
{
    const struct option *output = options;
    while (output->name && output->val != 'o')
        output++;
    int option;
    while ((option = getopt_long(argc, argv, output->name ? ":ho:" : ":h", options, NULL)) == CLI_SET)
        if (given_settings.count <= TCT_MAX_SETTINGS)
            given_settings.words[given_settings.count++] = optarg;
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

void cli_take_only_help(const struct command *command, int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    cli_next_option(command, argc, argv, options);
}

enum exit_status cli_read_table(const struct command *command, int argc, char **argv, struct tct_table **table)
{
    if (argc - optind != 1)
        return CLI_FAIL(EXIT_USAGE, "tactus %s: give one table, not %d; see tactus %s --help", command->name,
                        argc - optind, command->name);
    return cli_read_table_at(argv[optind], &given_settings, table);
}

enum exit_status cli_read_table_at(const char *path, const struct settings *settings, struct tct_table **table)
{
    struct tct_error error;
    const enum tct_status status = tct_table_read_with(path, settings->words, settings->count, table, &error);
    return status == TCT_OK ? EXIT_DONE : cli_report_input(&error);
}
