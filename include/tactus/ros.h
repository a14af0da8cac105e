/* Types and values as ROS 2 has them, and what a bridge tells a runtime. `tactus bridge` is built on these calls, and a
 * controller needs none of them. */
#ifndef TACTUS_ROS_H
#define TACTUS_ROS_H

#include <tactus/peer.h>
#include <tactus/stats.h>

TCT_BEGIN_DECLS

/* It never changes, so threads may share it. */
struct tct_ros_type;

struct tct_ros_message {
    const char *name;       /* such as "sensor_msgs/msg/Imu" */
    const char *definition; /* the text of its .msg file */
};

struct tct_ros_facts {
    const char *name;
    const char *package;     /* that the table's own types are in, as ROS spells it */
    const char *description; /* the JSON whose SHA-256 is the type's RIHS01 hash */
    size_t most_bytes;       /* that a value can take in CDR */
    bool has_stamp;          /* it has a field `header` that is a std_msgs/msg/Header */
    size_t stamp_offset; /* of that header's stamp in a value: an int32_t of seconds, and a uint32_t of nanoseconds */
    const struct tct_ros_message *messages; /* the type's own, and each that it holds */
    size_t message_count;
};

/* `package` is for a table's own types, and may be any text, such as a runtime's name. A bare number, bool or string
 * becomes the message of std_msgs that has the same one field. blocking */
TCT_API enum tct_status tct_ros_type_create(const struct tct_type *type, const char *package, struct tct_ros_type **ros,
                                            struct tct_error *error);

/* Takes NULL. blocking */
TCT_API enum tct_status tct_ros_type_free(struct tct_ros_type *ros);

/* They last as long as the type. NULL gives NULL. rt-safe */
TCT_API const struct tct_ros_facts *tct_ros_type_facts(const struct tct_ros_type *ros);

/* Writes a value as little-endian CDR with its header, and returns how many bytes that took. `bytes` has room for
 * `most_bytes`. It is safe on any value. rt-safe */
TCT_API size_t tct_ros_encode(const struct tct_ros_type *ros, const void *value, void *bytes);

/* The reverse, which is safe on any bytes. Returns TCT_TOO_BIG if a sequence or a string is past its bound, and
 * TCT_INVALID if they are no value of the type. After a failure `value` is partly written. blocking */
TCT_API enum tct_status tct_ros_decode(const struct tct_ros_type *ros, const void *bytes, size_t size, void *value,
                                       struct tct_error *error);

#define TCT_ROS_COUNTERS(X)                                                                    \
    X(messages, "Messages that were sent, or were received and written to the channel")        \
    X(refused, "Messages that were malformed, too large or of another type, or found no room") \
    X(lost, "Messages that went missing on the way, or values that could not be sent in time")

enum {
    TCT_MAX_ROS_NEWS = 32 /* in one call */
};

/* What has happened on one channel's topic. The counters are since the bridge's previous news. */
struct tct_ros_news {
    const char *channel;
    uint64_t matched;      /* the subscribers or publishers at the other end */
    uint64_t incompatible; /* those that are there, and have another type or QoS */
    TCT_ROS_COUNTERS(TCT_COUNTER_FIELD)
    const char *trouble; /* what is wrong, or NULL */
};

/* Adds news to the runtime's report. The first call makes this peer the runtime's bridge until it leaves, and any other
 * gets TCT_BUSY. blocking */
TCT_API enum tct_status tct_peer_tell_ros(struct tct_peer *peer, const struct tct_ros_news *news, size_t count,
                                          struct tct_error *error);

TCT_END_DECLS

#endif
