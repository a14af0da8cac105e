/* The names that a generated header gives things. Each depends only on the thing that it names, so that adding a
 * channel to a table renames nothing. */
#ifndef DATA_TYPES_C_NAMES_H
#define DATA_TYPES_C_NAMES_H

#include "data/types/type.h"

struct c_name {
    char text[5 * TYPE_NAME_SIZE];
};

/* Formats a name, and makes an identifier of it: bytes outside ASCII go in hexadecimal, and each run of other
 * characters becomes one underscore. */
__attribute__((format(printf, 1, 2))) struct c_name c_name_format(const char *format, ...);
struct c_name c_name_upper(struct c_name name);

/* A field's own name, with an underscore after it if C or C++ has another use for it. No field's name ends in one. */
struct c_name c_name_of_field(const struct type_field *field);

/* "sensor_msgs_joint_state", whatever its bounds. */
struct c_name c_name_stem(const struct type_message *message);

/* The tag of each of a type's structs, by index. */
void c_names_of_structs(const char *prefix, const struct tct_type *type, struct c_name *tags);

#endif
