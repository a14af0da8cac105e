/* A route carries one channel to its ROS topic, or one topic to its channel. Values cross on threads of the route's or
 * of Cyclone's. Everything else is the main thread's. */
#ifndef BRIDGE_ROUTE_H
#define BRIDGE_ROUTE_H

#include "network.h"

#include <jansson.h>
#include <pthread.h>

struct route;

/* What differs between publishing and subscribing. */
struct direction {
    const char *key;     /* of the topic, in the table */
    const char *partner; /* what is at the other end */
    bool is_outward;
    size_t size; /* of its own struct, which begins with the route */

    /* After a failure it leaves nothing open, and is called again later. */
    bool (*open)(struct route *route, struct tct_peer *peer, struct tct_error *error);
    void (*begin_close)(struct route *route); /* or NULL; it does not wait, so that many routes can close at once */
    void (*close)(struct route *route);

    /* Is shown an endpoint whose type is the route's own in another package, as a topic. Returns false if it can never
     * match. */
    bool (*meet_twin)(struct route *route, const struct topic *twin, const struct endpoint *endpoint);
    bool (*is_matched)(const struct route *route, dds_instance_handle_t handle);
};

extern const struct direction publishing, subscribing;

struct route {
    const struct direction *direction;
    struct network *network;
    json_t *entry; /* what the runtime has said of the channel; `channel` and the topic's name are in it */
    const char *channel;
    bool is_latest;
    uint64_t every;
    struct tct_type *type;
    struct tct_type_id id;
    struct topic topic;
    void *value; /* room for one, on its way into a queue */

#define ROUTE_COUNTER(name, help) _Atomic uint64_t name;
    TCT_ROS_COUNTERS(ROUTE_COUNTER)

    pthread_mutex_t refusal_lock;
    struct tct_error refusal; /* of a recent message */
    int64_t refusal_ends_ns;

    /* The rest is the main thread's alone. */
    bool is_open;
    struct tct_error failure;   /* why it is not open */
    struct tct_error objection; /* to one of the incompatible endpoints */
    uint64_t matched, incompatible;
    struct tct_ros_news told; /* with all that the runtime has had so far */
    struct tct_error trouble; /* as it was last told */
};

/* `entry` is a channel as tct_peer_describe has it, with the runtime's `ros_package` added. Returns NULL on failure. */
struct route *route_create(json_t *entry, struct network *network, struct tct_error *error);

/* Opens it if it is not open. A failure becomes the route's trouble. */
void route_open(struct route *route, struct tct_peer *peer);
void route_begin_close(struct route *route);
void route_destroy(struct route *route);

/* Counts a message that is not written to the channel. For any thread. */
__attribute__((format(printf, 2, 3))) void route_refuse(struct route *route, const char *format, ...);

/* Counts the endpoints again: first this, and then route_survey for each endpoint of the sort that the route matches.
 * Until discovery `is_settled`, an endpoint may be known and not yet matched. */
void route_begin_survey(struct route *route);
void route_survey(struct route *route, const struct endpoint *endpoint, bool is_settled);

/* Gives what has happened since the news that was last told, and returns whether anything has. It prints new trouble.
 */
bool route_gather_news(struct route *route, struct tct_ros_news *news);
void route_note_told(struct route *route, const struct tct_ros_news *news);

#endif
