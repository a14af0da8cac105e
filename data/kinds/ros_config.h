/* The `ros` sections of a table: a channel's, and the one at the top level. */
#ifndef DATA_KINDS_ROS_CONFIG_H
#define DATA_KINDS_ROS_CONFIG_H

#include "table/schema.h"

#include <jansson.h>

enum {
    ROS_TOPIC_SIZE = 248 /* DDS has room for 255 bytes, and ROS keeps 8 for a prefix */
};

extern const struct section ros_topic_section, ros_section;

static inline const char *ros_topic_of(const struct tct_ros_topic_config *ros)
{
    return ros->publish ? ros->publish : ros->subscribe;
}

/* Before the channel's `share` gets its own default. */
void ros_fill_defaults(struct tct_channel_config *channel);
enum tct_status ros_check(const struct tct_channel_config *channel, struct complaint *complaint);

/* For tct_peer_describe. The config has its defaults. */
json_t *ros_describe(const struct tct_ros_topic_config *ros);

#endif
