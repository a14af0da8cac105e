/* From a channel to ROS. Each publisher has a thread, so that a large message does not hold up a small one. */
#include "cli.h"
#include "failure.h"
#include "route.h"

#include <string.h>

static const int64_t WAIT_NS = 50 * TCT_MS; /* between looks at `is_closing` */

struct publisher {
    struct route route;
    struct tct_reader *reader;
    struct topic_end writer;
    pthread_t thread;
    atomic_bool is_closing;
    uint64_t next_group; /* of `every` values, the first of which is sent */
};

/* A `latest` is meant to skip to its newest value, so only a queue loses any. */
static void publish(struct publisher *publisher, void *value, const struct tct_sample *sample, bool is_stale)
{
    struct route *route = &publisher->route;
    const uint64_t group = (sample->sequence - 1) / route->every;
    if (group < publisher->next_group)
        return;
    if (!route->is_latest)
        route->lost += group - publisher->next_group;
    publisher->next_group = group + 1;
    if (!is_stale && topic_send(&route->topic, &publisher->writer, value, sample->time_ns))
        route->messages++;
    else
        route->lost++;
}

static void *run(void *context)
{
    struct publisher *publisher = context;
    while (!atomic_load(&publisher->is_closing)) {
        struct tct_sample sample;
        const void *value; /* a peer borrows its own copy, so the stamp can be filled in there */
        const enum tct_status status = tct_reader_wait_borrow(publisher->reader, WAIT_NS, &value, &sample);
        if (status == TCT_OK || status == TCT_STALE)
            publish(publisher, (void *)value, &sample, status == TCT_STALE);
    }
    return NULL;
}

static void close_ends(struct publisher *publisher)
{
    topic_close_end(&publisher->writer);
    tct_reader_close(publisher->reader);
    publisher->reader = NULL;
}

static bool open_publisher(struct route *route, struct tct_peer *peer, struct tct_error *error)
{
    struct publisher *publisher = (struct publisher *)route;
    if (!topic_open_writer(&route->topic, route->network->participant, &publisher->writer, error) ||
        tct_peer_reader_open_as(peer, route->channel, &route->id, &publisher->reader, error) != TCT_OK) {
        close_ends(publisher);
        return false;
    }
    /* What a `latest` holds already may be hours old, and would be taken for news. */
    if (route->is_latest && !route->topic.qos.is_transient_local)
        tct_reader_borrow(publisher->reader, &(const void *){NULL}, NULL);
    const int failure = pthread_create(&publisher->thread, NULL, run, publisher);
    if (failure)
        close_ends(publisher);
    return !failure || FAIL(error, TCT_HOST_REFUSED, "cannot start a thread: %s", strerror(failure));
}

static void begin_close(struct route *route)
{
    atomic_store(&((struct publisher *)route)->is_closing, true);
}

static void close_publisher(struct route *route)
{
    struct publisher *publisher = (struct publisher *)route;
    pthread_join(publisher->thread, NULL);
    close_ends(publisher);
}

/* Another bridge will open a reader for this one's package too. */
static bool meet_twin(struct route *route, const struct topic *twin, const struct endpoint *endpoint)
{
    return endpoint->is_bridge;
}

static bool is_matched(const struct route *route, dds_instance_handle_t handle)
{
    dds_builtintopic_endpoint_t *found =
        dds_get_matched_subscription_data(((const struct publisher *)route)->writer.entity, handle);
    if (!found)
        return false;
    dds_builtintopic_free_endpoint(found);
    return true;
}

const struct direction publishing = {
    .key = "publish",
    .partner = "subscriber",
    .is_outward = true,
    .size = sizeof(struct publisher),
    .open = open_publisher,
    .begin_close = begin_close,
    .close = close_publisher,
    .meet_twin = meet_twin,
    .is_matched = is_matched,
};
