/* tactus-bridge, which `tactus bridge` runs. Its main thread carries no message. It follows the runtime and the
 * network, and tells the runtime how the routes are doing.
 *
 * While the runtime is away there are no routes, so that ROS sees its publishers go and nobody is sent an old value. */
#include "cyclone_log.h"
#include "diagnostics.h"
#include "fields.h"
#include "peers/bridge.h"
#include "routes.h"

#include <malloc.h>
#include <stdlib.h>

static const int64_t STEP_NS = 100 * TCT_MS;
static const int64_t REVIEW_NS = TCT_S; /* between looks at the runtime's channels and the computer's addresses */

struct bridge {
    const char *name;
    struct ros_settings settings;
    struct tct_peer *peer;
    struct network network;
    struct routes routes;
    struct diagnostics *diagnostics;
    bool is_attached;
    bool is_in_use; /* some route has a match */
    uint64_t restarts;
    int64_t review_ns;
};

static void close_routes(struct bridge *bridge)
{
    routes_follow(&bridge->routes, NULL, &(struct tct_error){0});
}

static void leave_network(struct bridge *bridge)
{
    close_routes(bridge);
    diagnostics_stop(bridge->diagnostics);
    bridge->diagnostics = NULL;
    network_close(&bridge->network);
}

static bool rejoin_network(struct bridge *bridge, size_t largest, struct tct_error *error)
{
    leave_network(bridge);
    return network_open(&bridge->network, &bridge->settings, largest, error);
}

/* Returns false after a failure that waiting will not mend. */
static bool follow_channels(struct bridge *bridge, const json_t *about, struct tct_error *error)
{
    if (!routes_follow(&bridge->routes, about, error))
        return false;
    const size_t largest = routes_largest_message(&bridge->routes);
    if (largest > bridge->network.most_bytes || network_has_better_address(&bridge->network, bridge->is_in_use))
        if (!rejoin_network(bridge, largest, error) || !routes_follow(&bridge->routes, about, error))
            return false;
    if (!bridge->is_attached)
        cli_say("tactus: bridging runtime \"%s\" in ROS domain %u%s", bridge->name, bridge->settings.domain,
                bridge->routes.count > 0 ? ""
                                         : "; none of its channels has a `ros` key, so there is only /diagnostics");
    bridge->is_attached = true;
    routes_open(&bridge->routes, bridge->peer);
    if (!bridge->diagnostics)
        bridge->diagnostics = diagnostics_start(bridge->name, bridge->peer, &bridge->network, error);
    return bridge->diagnostics != NULL;
}

/* It claims the runtime first, so that a second bridge never sends anything. */
static enum tct_status review(struct bridge *bridge, struct tct_error *error)
{
    char *text = NULL;
    if (routes_tell(&bridge->routes, bridge->peer, true, error) != TCT_OK ||
        tct_peer_describe(bridge->peer, &text, error) != TCT_OK)
        return error->status;
    json_t *about = json_loads(text, 0, NULL);
    free(text);
    const bool is_good = follow_channels(bridge, about, error);
    json_decref(about);
    bridge->review_ns = cli_now() + REVIEW_NS;
    return is_good ? TCT_OK : error->status;
}

static void detach(struct bridge *bridge, const char *why)
{
    if (bridge->is_attached)
        cli_say("tactus: runtime \"%s\" %s", bridge->name, why);
    bridge->is_attached = false;
    close_routes(bridge);
}

static enum tct_status step(struct bridge *bridge, struct tct_error *error)
{
    const uint64_t restarts = bridge->restarts;
    const bool is_whole = tct_peer_check(bridge->peer, NULL) == TCT_OK;
    tct_peer_restarts(bridge->peer, &bridge->restarts);
    if (bridge->restarts != restarts)
        detach(bridge, "has restarted");
    if ((!is_whole || !bridge->is_attached || cli_now() >= bridge->review_ns) && review(bridge, error) != TCT_OK)
        return error->status;
    bridge->is_in_use = routes_survey(&bridge->routes);
    return routes_tell(&bridge->routes, bridge->peer, false, error);
}

/* A runtime that is slow to answer keeps its routes, since its loops may be running. */
static enum exit_status serve(struct bridge *bridge)
{
    struct tct_error error;
    while (!cli_interrupted()) {
        const enum tct_status status = step(bridge, &error);
        if (status == TCT_NOT_FOUND || status == TCT_NOT_RUNNING)
            detach(bridge, "has ended; waiting for it");
        else if (status != TCT_OK && status != TCT_TIMED_OUT)
            return cli_report(&error);
        cli_sleep_until(cli_now() + STEP_NS);
    }
    if (bridge->is_attached)
        routes_tell(&bridge->routes, bridge->peer, false, &error);
    return EXIT_DONE;
}

static enum exit_status find_and_serve(struct bridge *bridge)
{
    struct tct_error error;
    enum tct_status status = tct_peer_open(bridge->name, 0, &bridge->peer, &error);
    if (status == TCT_NOT_FOUND)
        cli_say("tactus: waiting for runtime \"%s\"", bridge->name);
    while (status == TCT_NOT_FOUND || status == TCT_NOT_RUNNING || status == TCT_TIMED_OUT) {
        if (cli_interrupted())
            return EXIT_DONE;
        status = tct_peer_open(bridge->name, STEP_NS, &bridge->peer, &error);
    }
    return status == TCT_OK ? serve(bridge) : cli_report(&error);
}

static enum exit_status join_and_serve(struct bridge *bridge)
{
    if (network_must_wait(&bridge->settings))
        cli_say("tactus: waiting for %s to have an IPv4 address", bridge->settings.interface);
    for (; network_must_wait(&bridge->settings); cli_sleep_until(cli_now() + STEP_NS))
        if (cli_interrupted())
            return EXIT_DONE;
    struct tct_error error;
    return network_open(&bridge->network, &bridge->settings, 0, &error) ? find_and_serve(bridge) : cli_report(&error);
}

/* By default the C library gives a large message's pages back to the kernel, and the next one faults them in again. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

int main(int argc, char **argv)
{
    struct bridge bridge = {.routes.network = &bridge.network};
    const char *interface = NULL;
    enum exit_status status = bridge_read_arguments(argc, argv, &bridge.name, &interface);
    if (status != EXIT_DONE)
        return (int)status;
    keep_freed_memory();
    cli_catch_signals();
    cyclone_log_take_over();
    struct tct_error error;
    status = settings_read(&bridge.settings, interface, &error) ? join_and_serve(&bridge) : cli_report(&error);
    leave_network(&bridge);
    tct_peer_close(bridge.peer);
    return (int)status;
}
