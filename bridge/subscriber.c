/* From ROS to a channel. A message is checked and written on the thread of Cyclone's that received it, so it waits in
 * no queue of the bridge's, and a flood takes no memory. */
#include "cli.h"
#include "cyclone_log.h"
#include "route.h"
#include "sender.h"

#include <string.h>

enum {
    MOST_PACKAGES = 8, /* that the channel's type is taken from */
    MOST_SENDERS = 64, /* that are remembered; the one that has been silent for longest gives way */
};

struct subscriber;

/* A reader for the channel's type under one package's name. */
struct inlet {
    struct subscriber *subscriber;
    struct topic_end reader;
    char hash[TOPIC_HASH_SIZE];
};

/* A publisher that is lost and found again has a new handle, and the same GUID. */
struct known_sender {
    dds_instance_handle_t handle;
    dds_guid_t guid;
    bool has_right_hash;
    struct sender sender;
};

struct subscriber {
    struct route route;
    struct inlet inlets[MOST_PACKAGES];
    size_t inlet_count;
    struct oversize_watch oversize;

    pthread_mutex_t lock; /* for the rest, and the route's value */
    struct tct_writer *writer;
    struct known_sender senders[MOST_SENDERS];
    uint64_t arrivals;
    _Atomic uint64_t unseen; /* messages that Cyclone has refused, and that will show as a gap in the numbers */
};

struct introduction {
    const struct inlet *inlet;
    struct known_sender *sender;
};

static void introduce(void *context, const struct endpoint *endpoint)
{
    struct introduction *introduction = context;
    struct known_sender *senders = introduction->inlet->subscriber->senders;
    struct known_sender *chosen = senders;
    bool is_known = false;
    for (struct known_sender *known = senders; known < senders + MOST_SENDERS && !is_known; known++) {
        is_known = memcmp(&known->guid, &endpoint->guid, sizeof known->guid) == 0;
        if (is_known || known->sender.heard_ns < chosen->sender.heard_ns)
            chosen = known;
    }
    *chosen = (struct known_sender){endpoint->handle, endpoint->guid,
                                    endpoint_may_have_hash(endpoint, introduction->inlet->hash),
                                    is_known ? chosen->sender : (struct sender){0}};
    introduction->sender = chosen;
}

/* Returns NULL for a publisher that left as soon as it had sent its first message. */
static struct known_sender *find_sender(const struct inlet *inlet, dds_instance_handle_t handle)
{
    struct subscriber *subscriber = inlet->subscriber;
    for (struct known_sender *known = subscriber->senders; known < subscriber->senders + MOST_SENDERS; known++)
        if (known->handle == handle)
            return known;
    struct introduction introduction = {inlet, NULL};
    endpoints_visit_one(&subscriber->route.network->publishers, handle, introduce, &introduction);
    return introduction.sender;
}

static void count_losses(struct subscriber *subscriber, uint64_t missing)
{
    const uint64_t unseen = subscriber->unseen;
    const uint64_t explained = missing < unseen ? missing : unseen;
    subscriber->unseen -= explained;
    subscriber->route.lost += missing - explained;
}

static void write_value(struct subscriber *subscriber, const struct message *message, int64_t time_ns)
{
    struct route *route = &subscriber->route;
    struct tct_error error;
    if (message->sent_size > message->size) {
        route_refuse(route, "it has %zu bytes, and the channel's type at most %zu", message->sent_size,
                     route->topic.facts->most_bytes);
        return;
    }
    void *value = route->is_latest ? tct_writer_borrow(subscriber->writer) : route->value;
    if (tct_ros_decode(route->topic.type, message->bytes, message->size, value, &error) != TCT_OK) {
        route_refuse(route, "%s", error.message);
        return;
    }
    const enum tct_status status = route->is_latest ? tct_writer_publish(subscriber->writer, time_ns)
                                                    : tct_writer_write_at(subscriber->writer, value, time_ns);
    if (status == TCT_OK)
        route->messages++;
    else if (status != TCT_NOT_RUNNING)
        route_refuse(route, "%s", status == TCT_FULL ? "the channel is full" : tct_status_text(status));
}

static void receive(const struct inlet *inlet, const struct message *message, const dds_sample_info_t *info)
{
    struct subscriber *subscriber = inlet->subscriber;
    struct known_sender *known = find_sender(inlet, info->publication_handle);
    if (!known) {
        subscriber->route.lost++;
        return;
    }
    const int64_t now_ns = cli_now();
    const int64_t delay_ns = sender_measure_delay(&known->sender, info->source_timestamp, now_ns, dds_time());
    count_losses(subscriber, sender_count_missing(&known->sender, message->sequence));
    if (!known->has_right_hash)
        route_refuse(&subscriber->route, "its publisher has another definition of the type");
    else if (subscriber->arrivals++ % subscriber->route.every == 0)
        write_value(subscriber, message, now_ns - delay_ns);
}

static void on_data(dds_entity_t reader, void *context)
{
    const struct inlet *inlet = context;
    dds_sample_info_t info;
    pthread_mutex_lock(&inlet->subscriber->lock);
    for (struct message *message; (message = message_take(reader, &info)); message_free(message))
        receive(inlet, message, &info);
    pthread_mutex_unlock(&inlet->subscriber->lock);
}

static void on_oversize(void *context)
{
    struct subscriber *subscriber = context;
    subscriber->unseen++;
    route_refuse(&subscriber->route, "it has far more than the %zu bytes of the channel's type",
                 subscriber->route.topic.facts->most_bytes);
}

static bool add_inlet(struct subscriber *subscriber, const struct topic *topic, struct tct_error *error)
{
    struct inlet *inlet = &subscriber->inlets[subscriber->inlet_count];
    *inlet = (struct inlet){.subscriber = subscriber};
    memcpy(inlet->hash, topic->hash, sizeof inlet->hash);
    if (!topic_open_reader(topic, subscriber->route.network->participant, on_data, inlet, &inlet->reader, error))
        return false;
    subscriber->inlet_count++;
    return true;
}

static bool open_subscriber(struct route *route, struct tct_peer *peer, struct tct_error *error)
{
    struct subscriber *subscriber = (struct subscriber *)route;
    subscriber->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (tct_peer_writer_open_as(peer, route->channel, &route->id, &subscriber->writer, error) != TCT_OK)
        return false;
    if (!add_inlet(subscriber, &route->topic, error)) {
        tct_writer_close(subscriber->writer);
        return false;
    }
    subscriber->oversize = (struct oversize_watch){route->topic.dds_name, on_oversize, .context = subscriber};
    cyclone_log_watch(&subscriber->oversize);
    return true;
}

/* Nobody will renew a command from now on, so a `latest` goes stale at once. */
static void close_subscriber(struct route *route)
{
    struct subscriber *subscriber = (struct subscriber *)route;
    cyclone_log_unwatch(&subscriber->oversize);
    for (size_t i = 0; i < subscriber->inlet_count; i++)
        topic_close_end(&subscriber->inlets[i].reader);
    tct_writer_abandon(subscriber->writer);
}

static bool meet_twin(struct route *route, const struct topic *twin, const struct endpoint *endpoint)
{
    struct subscriber *subscriber = (struct subscriber *)route;
    for (size_t i = 0; i < subscriber->inlet_count; i++)
        if (strcmp(subscriber->inlets[i].hash, twin->hash) == 0)
            return true;
    return subscriber->inlet_count < MOST_PACKAGES && add_inlet(subscriber, twin, &(struct tct_error){0});
}

static bool is_matched(const struct route *route, dds_instance_handle_t handle)
{
    const struct subscriber *subscriber = (const struct subscriber *)route;
    for (size_t i = 0; i < subscriber->inlet_count; i++) {
        dds_builtintopic_endpoint_t *found =
            dds_get_matched_publication_data(subscriber->inlets[i].reader.entity, handle);
        if (found) {
            dds_builtintopic_free_endpoint(found);
            return true;
        }
    }
    return false;
}

const struct direction subscribing = {
    .key = "subscribe",
    .partner = "publisher",
    .size = sizeof(struct subscriber),
    .open = open_subscriber,
    .close = close_subscriber,
    .meet_twin = meet_twin,
    .is_matched = is_matched,
};
