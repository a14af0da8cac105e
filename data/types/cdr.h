/* Values as ROS 2 serializes them: little-endian XCDR1 after a header of four bytes; and types as ROS 2 defines them.
 */
#ifndef DATA_TYPES_CDR_H
#define DATA_TYPES_CDR_H

#include "data/types/type.h"

/* How the values of one type are copied, worked out once. It retains the type, and threads may share it. */
struct cdr_codec;

struct cdr_codec *cdr_codec_create(const struct tct_type *type); /* NULL if memory runs out */
void cdr_codec_destroy(struct cdr_codec *codec);                 /* takes NULL */

/* The most that a value can take, with the header. */
size_t cdr_most_bytes(const struct cdr_codec *codec);

/* Returns how many bytes it wrote. It is safe on any value: a count or a string that runs past its bound is cut there,
 * and a bool is 0 or 1. A string is always UTF-8, as cdr_string.h says. Neither side needs to be aligned. */
size_t cdr_encode(const struct cdr_codec *codec, const void *value, void *bytes);

/* Fills in all of the value, with zeros in its padding and past its counts. It is safe on any bytes, and fails as
 * tct_ros_decode does. Up to three bytes of padding may follow the value. */
enum tct_status cdr_decode_or_explain(const struct cdr_codec *codec, const void *bytes, size_t size, void *value,
                                      struct tct_error *error);

static inline bool cdr_decode(const struct cdr_codec *codec, const void *bytes, size_t size, void *value)
{
    return cdr_decode_or_explain(codec, bytes, size, value, NULL) == TCT_OK;
}

/* The type's name in ROS, such as "sensor_msgs/msg/Imu". One of a table's own is put in `package`, which may be any
 * text, such as a runtime's name. Types that differ only in what `bounds` gave them have one name and one definition.
 */
struct cdr_name {
    char text[2 * TYPE_NAME_SIZE];
};

struct cdr_name cdr_type_name(const struct tct_type *type, const char *package);

/* Returns its definition and those of the messages in it, in MCAP's `ros2msg` form, for free(); or NULL. */
char *cdr_definition(const struct tct_type *type, const char *package);

#endif
