/* tactus echo: prints a channel's values as they come. */
#include "peers/remote.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const int64_t WAIT_NS = 50 * TCT_MS; /* between looks at the runtime, the output and signals */

struct echo {
    struct remote remote;
    const char *name;
    bool json;
    uint64_t most, printed;

    struct remote_channel channel;
    struct tct_reader *reader; /* NULL while a restarted runtime has no such channel to read */
    uint64_t sequence;         /* of the reader's latest value */
    uint64_t restarts;
    struct tct_error trouble; /* the latest that was reported */
    uint64_t lost;            /* since the latest report of that */
    int64_t lost_due_ns;

    FILE *out;
    int out_failure; /* an errno */
};

/* A pipe that polls writable takes PIPE_BUF bytes without blocking, so Ctrl-C works while its reader is not reading. */
static ssize_t write_out(void *context, const char *bytes, size_t size)
{
    struct echo *echo = context;
    size_t done = 0;
    while (done < size && !echo->out_failure) {
        if (poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, (int)(WAIT_NS / TCT_MS)) != 1) {
            echo->out_failure = cli_interrupted() ? EINTR : 0;
            continue;
        }
        const ssize_t count = write(STDOUT_FILENO, bytes + done, size - done < PIPE_BUF ? size - done : PIPE_BUF);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            echo->out_failure = errno;
        done += count > 0 ? (size_t)count : 0;
    }
    return (ssize_t)done;
}

/* It also notices a pipe that was closed while there is nothing to write. */
static void flush_out(struct echo *echo)
{
    fflush(echo->out);
    if (!echo->out_failure && poll(&(struct pollfd){STDOUT_FILENO, 0, 0}, 1, 0) == 1)
        echo->out_failure = EPIPE;
}

/* After what has been printed, so that the two keep their order on a terminal. */
#define SAY(echo, ...) (fflush((echo)->out), cli_say(__VA_ARGS__))

static void print_value(const struct echo *echo)
{
    const struct remote_channel *channel = &echo->channel;
    if (channel->type) {
        tct_value_print(channel->type, channel->value, echo->json ? TCT_FORMAT_JSON : TCT_FORMAT_YAML, echo->out, NULL);
        return;
    }
    fputs(echo->json ? "\"" : "", echo->out);
    for (size_t i = 0; i < channel->id.size; i++)
        fprintf(echo->out, "%02x", channel->value[i]);
    fputs(echo->json ? "\"" : "", echo->out);
}

static void print_line(const struct echo *echo, const struct tct_sample *sample, bool is_stale)
{
    if (echo->json)
        fprintf(echo->out, "{\"sequence\": %" PRIu64 ", \"time_ns\": %" PRId64 ", %s\"value\": ", sample->sequence,
                sample->time_ns, is_stale ? "\"stale\": true, " : "");
    else
        fprintf(echo->out, "%" PRIu64 "  %.6fs  %s", sample->sequence, (double)sample->time_ns / (double)TCT_S,
                is_stale ? "STALE  " : "");
    print_value(echo);
    fputs(echo->json ? "}\n" : "\n", echo->out);
}

static void report_losses(struct echo *echo, bool is_last)
{
    if (echo->lost == 0 || (!is_last && cli_now() < echo->lost_due_ns))
        return;
    SAY(echo, "tactus: values that were lost, since newer ones replaced them before they were read here: %" PRIu64,
        echo->lost);
    echo->lost = 0;
    echo->lost_due_ns = cli_now() + TCT_S;
}

static void report_restart(struct echo *echo)
{
    uint64_t restarts = 0;
    tct_peer_restarts(echo->remote.peer, &restarts);
    if (restarts == echo->restarts)
        return;
    SAY(echo, "tactus: runtime \"%s\" has restarted", echo->remote.name);
    echo->restarts = restarts;
    echo->trouble = (struct tct_error){0};
}

/* A `latest` may have had any number of values before its present one, and that one may be of any age. */
static void show(struct echo *echo, const struct tct_sample *sample, bool is_stale)
{
    const bool is_present_one = echo->channel.is_latest && echo->sequence == 0;
    report_restart(echo);
    if (is_present_one && (is_stale || sample->age_ns > TCT_S))
        SAY(echo, "tactus: the present value is %s old%s", rounded(sample->age_ns).text, is_stale ? ", and stale" : "");
    echo->lost += is_present_one ? 0 : sample->sequence - echo->sequence - 1;
    echo->sequence = sample->sequence;
    print_line(echo, sample, is_stale);
    echo->printed++;
}

static enum tct_status open_reader(struct echo *echo, struct tct_error *error)
{
    tct_reader_close(echo->reader);
    remote_channel_free(&echo->channel);
    echo->reader = NULL;
    echo->sequence = 0;
    const enum tct_status status = remote_channel(&echo->remote, echo->name, &echo->channel, error);
    return status != TCT_OK
               ? status
               : tct_peer_watcher_open(echo->remote.peer, echo->name, &echo->channel.id, &echo->reader, error);
}

/* A reader follows a restart by itself, unless the channel has come back as another kind or type. */
static void look_at_runtime(struct echo *echo)
{
    struct tct_error error = {0};
    enum tct_status status = tct_peer_check(echo->remote.peer, &error);
    const bool is_away = status == TCT_NOT_RUNNING || status == TCT_TIMED_OUT;
    if (!is_away && (status != TCT_OK || !echo->reader))
        status = open_reader(echo, &error);
    report_restart(echo);
    if (status == TCT_OK)
        error = (struct tct_error){0};
    else if (status == TCT_NOT_RUNNING && echo->trouble.status != status)
        SAY(echo, "tactus: runtime \"%s\" has ended or removed the channel; waiting for it", echo->remote.name);
    else if (status != echo->trouble.status)
        SAY(echo, "tactus: %s; waiting", error.message);
    echo->trouble = error;
}

static enum tct_status next_value(struct echo *echo, struct tct_sample *sample)
{
    const enum tct_status status =
        echo->reader ? tct_reader_wait(echo->reader, 0, echo->channel.value, sample) : TCT_TIMED_OUT;
    if (status == TCT_OK || status == TCT_STALE)
        return status;
    flush_out(echo);
    if (echo->reader)
        return tct_reader_wait(echo->reader, WAIT_NS, echo->channel.value, sample);
    cli_sleep_until(cli_now() + WAIT_NS);
    return TCT_TIMED_OUT;
}

static enum exit_status follow(struct echo *echo)
{
    struct tct_error error;
    if (open_reader(echo, &error) != TCT_OK)
        return cli_report(&error);
    echo->out = fopencookie(echo, "w", (cookie_io_functions_t){.write = write_out});
    if (!echo->out)
        return CLI_NO_MEMORY;
    cli_catch_signals();
    while (echo->printed < echo->most && !cli_interrupted() && !echo->out_failure) {
        struct tct_sample sample;
        const enum tct_status status = next_value(echo, &sample);
        if (status == TCT_OK || status == TCT_STALE)
            show(echo, &sample, status == TCT_STALE);
        else
            look_at_runtime(echo);
        report_losses(echo, false);
    }
    report_losses(echo, true);
    fclose(echo->out);
    if (echo->out_failure && echo->out_failure != EPIPE && echo->out_failure != EINTR)
        return CLI_FAIL(EXIT_FAILED, "tactus: cannot write the output: %s", strerror(echo->out_failure));
    return EXIT_DONE;
}

static enum exit_status echo_values(int argc, char **argv)
{
    static const struct option options[] = {{"count", required_argument, NULL, 'c'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct echo echo = {.most = UINT64_MAX};
    for (int option; (option = cli_next_option(&echo_command, argc, argv, options)) != -1;) {
        echo.json |= option == 'j';
        if (option != 'c')
            continue;
        char *end;
        const long long count = strtoll(optarg, &end, 10);
        if (count < 1 || *end)
            return CLI_FAIL(EXIT_USAGE, "tactus: --count %s: give a whole number from 1", optarg);
        echo.most = (uint64_t)count;
    }
    enum exit_status status =
        remote_open(&echo.remote, &echo_command, argc, argv, 2, 2, "a runtime's name and one of its channels");
    if (status == EXIT_DONE) {
        echo.name = argv[optind + 1];
        status = follow(&echo);
    }
    remote_close(&echo.remote);
    remote_channel_free(&echo.channel);
    return status;
}

const struct command echo_command = {
    .name = "echo",
    .summary = "print a channel's values as they come",
    .help = "Usage: tactus echo NAME CHANNEL [OPTION]...\n"
            "\n"
            "Prints a line for each value of the runtime NAME's CHANNEL until Ctrl-C: its\n"
            "number, its time and its fields, or plain bytes in hex. It begins with a latest's\n"
            "present value, and takes nothing from a fifo. A value past the channel's max_age\n"
            "is marked as stale. Restarts and lost values are noted on standard error.\n"
            "\n"
            "  --count N   end after N values\n"
            "  --json      as JSON Lines, with sequence, time_ns and value\n",
    .run = echo_values,
};
