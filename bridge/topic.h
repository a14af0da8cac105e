/* A ROS 2 topic on DDS: how ROS names it and its type, the type's hash, and its QoS. */
#ifndef BRIDGE_TOPIC_H
#define BRIDGE_TOPIC_H

#include "message.h"

#include <tactus/ros.h>

enum {
    TOPIC_NAME_SIZE = 256,
    TOPIC_HASH_SIZE = sizeof "RIHS01_" + 64,
};

#define TOPIC_HASH_KEY "typehash" /* in an endpoint's user data, where ROS has it */
#define TOPIC_BRIDGE_KEY "tactus" /* which only a bridge's endpoints have there */

struct topic_qos {
    bool is_reliable, is_transient_local;
    int32_t depth;
};

struct topic {
    const char *name; /* as in ROS */
    struct topic_qos qos;
    struct tct_ros_type *type;
    const struct tct_ros_facts *facts;
    char dds_name[TOPIC_NAME_SIZE], dds_type_name[TOPIC_NAME_SIZE], hash[TOPIC_HASH_SIZE];
};

/* `name` must outlast the topic. Free the topic whatever this returns. */
bool topic_init(struct topic *topic, const char *name, struct topic_qos qos, const struct tct_type *type,
                const char *package, struct tct_error *error);
void topic_free(struct topic *topic);

/* A DDS reader or writer. All zeros is one that is closed. */
struct topic_end {
    dds_entity_t entity, topic;
    const struct ddsi_sertype *message_type;
};

bool topic_open_writer(const struct topic *topic, dds_entity_t participant, struct topic_end *writer,
                       struct tct_error *error);

/* `on_data` is called on Cyclone's threads, perhaps before this returns. */
bool topic_open_reader(const struct topic *topic, dds_entity_t participant, dds_on_data_available_fn on_data,
                       void *context, struct topic_end *reader, struct tct_error *error);

/* It waits for a call of `on_data` that is in progress. */
void topic_close_end(struct topic_end *end);

/* Sends a value that dates from `time_ns` on the monotonic clock. A header's stamp that is zero is filled in first.
 * Returns false if it was not sent. */
bool topic_send(const struct topic *topic, const struct topic_end *writer, void *value, int64_t time_ns);

#endif
