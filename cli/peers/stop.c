/* tactus stop: asks a runtime to stop, and waits for that. */
#include "peers/remote.h"

static const int64_t LOOK_NS = 10 * TCT_MS;

/* Most programs close a runtime that has stopped, and only then can another take its name. */
static const int64_t CLOSING_NS = 300 * TCT_MS;

struct stopping {
    struct remote remote;
    struct tct_monitor *monitor; /* or NULL; only the telemetry tells of a crash, or of a task that is stuck */
    int64_t timeout_ns;
    bool cuts_short;
};

/* A runtime that has taken the name since does not count. */
static bool has_closed(struct remote *remote)
{
    uint64_t restarts = 0;
    const enum tct_status status = tct_peer_check(remote->peer, NULL);
    tct_peer_restarts(remote->peer, &restarts);
    return status == TCT_NOT_RUNNING || restarts > 0;
}

static json_t *read_report(const struct stopping *stopping)
{
    if (!stopping->monitor)
        return NULL;
    struct capture capture;
    tct_monitor_report_json(stopping->monitor, capture_open(&capture), NULL, NULL);
    return capture_close(&capture);
}

static enum exit_status judge(const struct stopping *stopping)
{
    const char *name = stopping->remote.name;
    json_t *report = read_report(stopping);
    enum exit_status status = EXIT_DONE;
    if (*text_at(report, "stuck"))
        status = CLI_FAIL(EXIT_FAILED, "tactus: the stop of \"%s\" is stuck: %s", name, text_at(report, "stuck"));
    else if (text_is(report, "state", "dead"))
        status =
            CLI_FAIL(EXIT_FAILED, "tactus: the process of \"%s\" ended without closing it; see tactus stats", name);
    json_decref(report);
    return status;
}

/* The program may start again between two looks, which only the epoch shows. */
static int64_t epoch_of(const struct stopping *stopping)
{
    json_t *report = read_report(stopping);
    const int64_t epoch_ns = number_at(report, "epoch_ns");
    json_decref(report);
    return epoch_ns;
}

static enum exit_status await_stop(struct stopping *stopping, int64_t epoch_ns)
{
    struct remote *remote = &stopping->remote;
    struct tct_error error = {0};
    int64_t until_ns = cli_now() + stopping->timeout_ns;
    bool has_stopped = false;
    for (; !has_closed(remote); cli_sleep_until(cli_now() + LOOK_NS)) {
        if (!has_stopped && remote_describe(remote, &error) == TCT_OK && text_is(remote->about, "state", "stopped")) {
            has_stopped = true;
            until_ns = cli_now() + CLOSING_NS;
        }
        if (text_is(remote->about, "state", "running") && epoch_ns != 0 && epoch_of(stopping) != epoch_ns)
            return CLI_FAIL(EXIT_DONE, "tactus: \"%s\" has stopped, and its program has started it again",
                            remote->name);
        if (cli_now() < until_ns)
            continue;
        if (has_stopped)
            break;
        judge(stopping);
        return CLI_FAIL(EXIT_FAILED, "tactus: \"%s\" has NOT stopped within %s, and the request stands: %s%s",
                        remote->name, tct_duration_format(stopping->timeout_ns).text,
                        remote->about ? "it is still " : error.message, text_at(remote->about, "state"));
    }
    return judge(stopping);
}

/* A runtime that does not answer is left without a description, since it is to get the request all the same. */
static enum tct_status reach(struct remote *remote, struct tct_error *error)
{
    enum tct_status status = tct_peer_open(remote->name, 0, &remote->peer, error);
    if (status == TCT_TIMED_OUT)
        return tct_peer_prepare(remote->name, &remote->peer, error);
    if (status == TCT_OK)
        status = remote_describe(remote, error);
    return status == TCT_TIMED_OUT ? TCT_OK : status;
}

/* One that is stopping is not asked again, since a request that came just after its stop would cancel its next start.
 */
static enum tct_status request_stop(const struct stopping *stopping, struct tct_error *error)
{
    const struct remote *remote = &stopping->remote;
    if (!stopping->cuts_short && text_is(remote->about, "state", "stopping"))
        return TCT_OK;
    const enum tct_status status = (stopping->cuts_short ? tct_peer_cut_short : tct_peer_stop)(remote->peer, error);
    return status == TCT_NOT_RUNNING || status == TCT_NOT_FOUND ? TCT_OK : status;
}

static enum exit_status stop_and_wait(struct stopping *stopping)
{
    struct remote *remote = &stopping->remote;
    struct tct_error error;
    if (reach(remote, &error) != TCT_OK)
        return cli_report(&error);
    tct_monitor_open(remote->name, false, &stopping->monitor, NULL);
    const int64_t epoch_ns = text_is(remote->about, "state", "starting") ? 0 : epoch_of(stopping);
    if (request_stop(stopping, &error) != TCT_OK)
        return remote_report_unconfirmed("stop", &error);
    if (text_is(remote->about, "state", "stopped")) {
        cli_say("tactus: \"%s\" was not running, so its next start is cancelled", remote->name);
        return judge(stopping);
    }
    return await_stop(stopping, epoch_ns);
}

static enum exit_status stop(int argc, char **argv)
{
    static const struct option options[] = {{"timeout", required_argument, NULL, 't'},
                                            {"cut-short", no_argument, NULL, 'c'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct stopping stopping = {.timeout_ns = 30 * TCT_S};
    enum exit_status status = EXIT_DONE;
    for (int option; status == EXIT_DONE && (option = cli_next_option(&stop_command, argc, argv, options)) != -1;) {
        stopping.cuts_short |= option == 'c';
        if (option == 't')
            status = cli_duration("--timeout", optarg, TCT_MS, &stopping.timeout_ns);
    }
    if (status == EXIT_DONE)
        status = remote_take_name(&stopping.remote, &stop_command, argc, argv, 1, 1, "one runtime's name");
    if (status == EXIT_DONE)
        status = stop_and_wait(&stopping);
    tct_monitor_close(stopping.monitor);
    remote_close(&stopping.remote);
    return status;
}

const struct command stop_command = {
    .name = "stop",
    .summary = "wind a runtime down, and wait until it has stopped",
    .help = "Usage: tactus stop NAME [OPTION]...\n"
            "\n"
            "Asks the runtime NAME to stop, and waits for its wind-down and its stop hooks. If\n"
            "it is stopping already, this only waits. Exits 1 if it does not stop in time, if\n"
            "a task is stuck, or if its process dies meanwhile. Exits 4 if it is frozen: it\n"
            "then stops when it runs again.\n"
            "\n"
            "  --timeout D   how long to wait; 30s by default\n"
            "  --cut-short   end the wind-down at once, as a second Ctrl-C does\n",
    .run = stop,
};
