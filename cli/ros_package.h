/* A table's own types as a ROS 2 interface package. */
#ifndef CLI_ROS_PACKAGE_H
#define CLI_ROS_PACKAGE_H

#include "cli.h"

/* Makes the directory if it is not there. It replaces only files that it has written itself. */
enum exit_status ros_package_write(const struct tct_table *table, const char *directory);

#endif
