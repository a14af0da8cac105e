/* The statuses are published once a second, and sooner when the runtime's own changes, as at a fault. */
#include "diagnostics.h"

#include "failure.h"
#include "statuses.h"
#include "watch/follower.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static const int64_t LOOK_NS = 200 * TCT_MS;
static const int64_t WARNING_NS = 5 * TCT_S; /* a mishap gives a warning for this long, or up to twice that */

enum {
    STATUSES_A_MESSAGE = 32, /* ROS's tools gather them by name */
    DEPTH = 32,              /* holds all the messages for the largest table */
};

struct diagnostics {
    struct tct_peer *peer;
    struct follower follower;
    struct tct_type *type;
    struct topic topic;
    struct topic_end writer;
    void *value;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopping;

    json_t *earlier[2]; /* reports to compare with, the older first */
    json_t *shown;      /* the runtime's status as it was last published */
    int64_t earlier_ends_ns, due_ns;
};

/* Where the table's `telemetry.readers` keeps the report from this process, the runtime still tells its state. */
static json_t *ask_for_state(struct tct_peer *peer)
{
    char *text = NULL;
    json_t *about = tct_peer_describe(peer, &text, NULL) == TCT_OK ? json_loads(text, 0, NULL) : NULL;
    json_t *fault = *text_at(about, "fault") ? json_pack("{ss}", "message", text_at(about, "fault")) : NULL;
    json_t *state = about ? json_pack("{ss so?}", "state", text_at(about, "state"), "fault", fault) : NULL;
    json_decref(about);
    free(text);
    return state;
}

static json_t *take_report(struct diagnostics *diagnostics)
{
    json_t *report = follower_report(&diagnostics->follower);
    if (diagnostics->follower.is_live)
        return report;
    json_decref(report);
    return ask_for_state(diagnostics->peer);
}

static void remember(struct diagnostics *diagnostics, json_t *report)
{
    json_t **earlier = diagnostics->earlier;
    const bool is_same = earlier[1] && is_same_runtime(earlier[1], report);
    if (is_same && cli_now() < diagnostics->earlier_ends_ns)
        return;
    json_decref(earlier[0]);
    earlier[0] = json_incref(is_same ? earlier[1] : report);
    json_decref(earlier[1]);
    earlier[1] = json_incref(report);
    diagnostics->earlier_ends_ns = cli_now() + WARNING_NS;
}

static void publish_some(struct diagnostics *diagnostics, const json_t *statuses, size_t from)
{
    json_t *message = json_pack("{s[]}", "status");
    for (size_t i = from; i < json_array_size(statuses) && i < from + STATUSES_A_MESSAGE; i++)
        json_array_append(json_object_get(message, "status"), json_array_get(statuses, i));
    char *text = json_dumps(message, 0);
    struct tct_error error = {.message = "out of memory"};
    if (text && tct_value_parse(diagnostics->type, text, diagnostics->value, &error) == TCT_OK)
        topic_send(&diagnostics->topic, &diagnostics->writer, diagnostics->value, cli_now());
    else
        cli_say("tactus: /diagnostics: %s", error.message);
    free(text);
    json_decref(message);
}

static void look(struct diagnostics *diagnostics)
{
    json_t *report = take_report(diagnostics);
    if (report)
        remember(diagnostics, report);
    json_t *statuses = statuses_of(diagnostics->follower.name, report, diagnostics->earlier[0]);
    json_t *own = json_array_get(statuses, 0);
    if (cli_now() >= diagnostics->due_ns || !json_equal(own, diagnostics->shown)) {
        for (size_t from = 0; from < json_array_size(statuses); from += STATUSES_A_MESSAGE)
            publish_some(diagnostics, statuses, from);
        json_decref(diagnostics->shown);
        diagnostics->shown = json_incref(own);
        diagnostics->due_ns = cli_now() + TCT_S - LOOK_NS / 2;
    }
    json_decref(statuses);
    json_decref(report);
}

static void *run(void *context)
{
    struct diagnostics *diagnostics = context;
    while (!atomic_load(&diagnostics->is_stopping)) {
        const int64_t began_ns = cli_now();
        look(diagnostics);
        cli_sleep_until(began_ns + LOOK_NS);
    }
    return NULL;
}

static bool start(struct diagnostics *diagnostics, const struct network *network, struct tct_error *error)
{
    static const struct tct_bound_config bounds[] = {
        {"status", STATUSES_A_MESSAGE},
        {"status.name", STATUS_MOST_TEXT},
        {"status.message", STATUS_MOST_TEXT},
        {"status.values", STATUS_MOST_VALUES},
        {"status.values.value", STATUS_MOST_VALUE_TEXT},
    };
    if (tct_type_resolve(NULL, "diagnostic_msgs/msg/DiagnosticArray", bounds, sizeof bounds / sizeof *bounds,
                         &diagnostics->type, error) != TCT_OK ||
        !topic_init(&diagnostics->topic, "/diagnostics", (struct topic_qos){.is_reliable = true, .depth = DEPTH},
                    diagnostics->type, "", error) ||
        !topic_open_writer(&diagnostics->topic, network->participant, &diagnostics->writer, error))
        return false;
    diagnostics->value = malloc(tct_type_identify(diagnostics->type).size);
    if (!diagnostics->value)
        return FAIL_NO_MEMORY(error);
    const int failure = pthread_create(&diagnostics->thread, NULL, run, diagnostics);
    diagnostics->has_thread = !failure;
    return !failure || FAIL(error, TCT_HOST_REFUSED, "cannot start a thread: %s", strerror(failure));
}

struct diagnostics *diagnostics_start(const char *name, struct tct_peer *peer, const struct network *network,
                                      struct tct_error *error)
{
    struct diagnostics *diagnostics = calloc(1, sizeof *diagnostics);
    if (!diagnostics) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    diagnostics->peer = peer;
    snprintf(diagnostics->follower.name, sizeof diagnostics->follower.name, "%s", name);
    if (start(diagnostics, network, error))
        return diagnostics;
    diagnostics_stop(diagnostics);
    return NULL;
}

void diagnostics_stop(struct diagnostics *diagnostics)
{
    if (!diagnostics)
        return;
    atomic_store(&diagnostics->is_stopping, true);
    if (diagnostics->has_thread)
        pthread_join(diagnostics->thread, NULL);
    topic_close_end(&diagnostics->writer);
    topic_free(&diagnostics->topic);
    tct_type_free(diagnostics->type);
    tct_monitor_close(diagnostics->follower.monitor);
    json_decref(diagnostics->earlier[0]);
    json_decref(diagnostics->earlier[1]);
    json_decref(diagnostics->shown);
    free(diagnostics->value);
    free(diagnostics);
}
