/* What a runtime knows of a channel's ROS topic: its name, and what the bridge has told of it. */
#ifndef DATA_KINDS_ROS_TOPIC_H
#define DATA_KINDS_ROS_TOPIC_H

#include "data/kinds/ros_config.h"
#include "data/peers/server.h"
#include "telemetry/events.h"

/* All zeros is that of a channel without one. */
struct ros_topic {
    struct ros_record *record;
    char name[ROS_TOPIC_SIZE];
    struct event_source trouble;
    char trouble_text[sizeof(struct tct_event){0}.message];
};

extern const struct record_type ros_record_type;

/* It makes the config refer to the topic's own copy of the name. */
enum tct_status ros_topic_open(struct ros_topic *topic, struct tct_runtime *runtime, struct tct_channel_config *config,
                               struct tct_error *error);
void ros_topic_close(struct ros_topic *topic, struct tct_runtime *runtime);

/* For the socket, whose context is the runtime: the request of tct_peer_tell_ros, and the leaving of any client. */
operation_run_fn ros_topics_hear;
void ros_topics_forget_peer(struct tct_runtime *runtime, const struct client *client);

#endif
