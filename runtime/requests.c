/* The socket's place in a runtime, and the table of what it can be asked. */
#include "runtime/requests.h"

#include "base/error.h"
#include "base/rcu.h"
#include "base/text.h"
#include "data/commands/commands.h"
#include "data/kinds/channel_requests.h"
#include "data/kinds/channels.h"
#include "hal/descriptor.h"
#include "runtime/manager.h"
#include "runtime/operator.h"

#include <unistd.h>

enum {
    STACK_BYTES = 512 * 1024
};

static const char *state_of(struct manager *manager)
{
    if (!manager_is_running(manager))
        return atomic_load(&manager->is_starting) ? "starting" : "stopped";
    return manager_now(manager) >= run_wind_ns(&manager->run) ? "stopping" : "running";
}

static json_t *describe_clients(const struct server *server)
{
    json_t *list = json_array();
    size_t at = 0;
    for (const struct client *client; (client = server_next_client(server, &at));)
        list = json_with_item(list, json_pack("{ss si sI}", "program", client->program, "pid", client->pid, "uid",
                                              (json_int_t)client->user));
    return list;
}

/* The log's lines about parameters, with their values. */
static json_t *describe_changes(const struct events *events)
{
    const struct log *twin = atomic_load(&events->private_lines);
    const uint64_t next = counter_read(&events->lines->next);
    json_t *list = json_array();
    struct tct_event line;
    for (uint64_t number = next > TCT_LOG_LINES ? next - TCT_LOG_LINES : 0; twin && number < next; number++)
        if (log_read(twin, number, &line))
            list = json_with_item(list,
                                  json_pack("{sI ss}", "time_ns", (json_int_t)line.time_ns, "message", line.message));
    return list;
}

static enum tct_status describe(void *context, const struct client *client, json_t *request, struct reply *reply,
                                struct tct_error *error)
{
    (void)client, (void)request;
    struct manager *manager = context;
    const struct server *server = &manager->requests.server;
    struct tct_fault_info fault;
    const bool is_faulted = fault_read(&manager->runtime.fault, &fault) != 0;
    json_t *body = json_pack("{ss si ss ss ss? ss}", "name", server->setup.name.name, "pid", getpid(), "version",
                             tct_version(), "state", state_of(manager), "fault", is_faulted ? fault.message : NULL,
                             "rearm", manager->table.rearm == TCT_REARM_OPERATOR ? "operator" : "program");
    body = json_with(body, "ros_package",
                     json_string(*manager->ros_package ? manager->ros_package : server->setup.name.name));
    body = json_with(body, "peers", describe_clients(server));
    body = json_with(body, "params", params_describe(params_of(&manager->runtime)));
    body = json_with(body, "changes", describe_changes(&manager->runtime.events));
    body = json_with(body, "commands", commands_describe(&manager->runtime));
    body = json_with(body, "channels", channels_describe(&manager->runtime, server));
    return reply_fill(reply, body, error);
}

static const struct operation operations[] = {
    {"describe", .run = describe},
    {"open", channels_open_for_peer, .needs_place = true},
    {"close", channels_close_for_peer, .never_expires = true, .needs_place = true},
    {"ros", ros_topics_hear, .needs_place = true},
    {"fault", operator_fault, .never_expires = true},
    {"stop", operator_stop, .never_expires = true},
    {"rearm", .begin = operator_rearm},
    {"get", .run = operator_get},
    {"set", .begin = operator_set},
    {"call", .begin = operator_call},
    {0},
};

struct server_setup requests_setup(struct manager *manager)
{
    const struct telemetry *telemetry = &manager->runtime.telemetry;
    return (struct server_setup){
        .name = telemetry->is_shared ? telemetry->name : sharing_name(geteuid(), telemetry->run->head.name),
        .admits_group = manager->table.peers == TCT_PEERS_GROUP,
        .operations = operations,
        .context = manager, /* which begins with its runtime */
        .on_leave = channels_forget_peer,
        .on_round = channels_look_after_peers,
        .on_readable = channels_relay_wakes,
        .other_fd = channels_of(&manager->runtime)->host.relay_edges,
    };
}

static void serve(void *server)
{
    rcu_prepare_thread();
    server_serve(server);
}

static enum tct_status open_and_serve(struct manager *manager, struct tct_error *error)
{
    struct requests *requests = &manager->requests;
    int *relay_edges = &channels_of(&manager->runtime)->host.relay_edges;
    if (*relay_edges < 0)
        hal_edges_open(relay_edges); /* without it, writers wake every peer themselves */
    const struct server_setup setup = requests_setup(manager);
    const enum tct_status status = server_open(&requests->server, &setup, error);
    if (status != TCT_OK)
        return status;
    const struct side_thread_setup thread = {"tct-requests", STACK_BYTES, .cpus = &manager->spare_cpus};
    const int failure = side_thread_start(&requests->thread, &manager->runtime, thread, serve, &requests->server);
    if (!failure)
        return TCT_OK;
    server_close(&requests->server);
    return FAIL_OS(error, failure, "cannot start the socket's thread");
}

/* Whether the table asks for something that only the socket gives. */
static bool shares_something(const struct tct_table *table)
{
    for (size_t i = 0; i < table->channel_count; i++) {
        struct tct_channel_config channel;
        section_with_defaults(&channel_kind.section, &table->channels[i], &channel);
        if (channel.share != TCT_SHARE_NONE)
            return true;
    }
    return table->peers == TCT_PEERS_GROUP || table->rearm == TCT_REARM_OPERATOR || table->param_count > 0 ||
           table->command_count > 0;
}

enum tct_status requests_start(struct manager *manager, const struct tct_table *table, struct tct_error *error)
{
    struct tct_runtime *runtime = &manager->runtime;
    if (!manager->has_threads || (!runtime->telemetry.is_shared && !shares_something(table)))
        return TCT_OK;
    struct tct_error failure = {0};
    if (open_and_serve(manager, &failure) == TCT_OK || shares_something(table))
        return error_pass(error, &failure);

    struct requests *requests = &manager->requests;
    event_source_init(&requests->unreachable, &runtime->events, TCT_EVENT_HOST, event_describe_by_text,
                      runtime->telemetry.run->head.name);
    requests->unreachable.text = requests->unreachable_text;
    text_format(requests->unreachable_text, sizeof requests->unreachable_text,
                "no other process can fault or stop this runtime by its name: %s", failure.message);
    event_raise(&requests->unreachable, &(struct occurrence){.status = failure.status});
    return TCT_OK;
}

enum tct_status requests_start_late(struct manager *manager, struct tct_error *error)
{
    return !manager->has_threads || manager->requests.thread.started ? TCT_OK : open_and_serve(manager, error);
}

void requests_end(struct manager *manager, bool waits)
{
    struct requests *requests = &manager->requests;
    server_quit(&requests->server);
    if (side_thread_join(&requests->thread, waits ? TCT_FOREVER : manager_now(manager) + SIDE_THREAD_QUIT_NS))
        server_close(&requests->server);
}
