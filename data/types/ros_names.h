/* A type's messages as ROS 2 names and defines them. */
#ifndef DATA_TYPES_ROS_NAMES_H
#define DATA_TYPES_ROS_NAMES_H

#include "data/types/cdr.h"

/* ROS itself gives a message that has no field this one, a uint8. */
#define ROS_PLACEHOLDER_FIELD "structure_needs_at_least_one_member"

/* Makes a package's name of any text. */
struct cdr_name ros_package_name(const char *text);

/* One of a table's own is put in `package`. `middle` comes between the package and the name: "/msg/", or within a
 * definition "/". */
struct cdr_name ros_message_name(const struct type_message *message, const char *package, const char *middle);

/* As in its .msg file. */
void ros_print_members(const struct type_message *message, const char *package, FILE *out);

/* A type has a message once for each set of bounds that it was given. Returns true for all but the last of those. */
bool ros_message_comes_again(const struct tct_type *type, const struct type_message *message);

#endif
