/* A runtime's report as a list of ROS's diagnostic_msgs/msg/DiagnosticStatus, in JSON. */
#ifndef BRIDGE_STATUSES_H
#define BRIDGE_STATUSES_H

#include <jansson.h>

enum {
    STATUS_MOST_VALUES = 16,
    STATUS_MOST_TEXT = 1023, /* bytes in a name or a message */
    STATUS_MOST_VALUE_TEXT = 255,
};

/* `report` is NULL if the runtime is not there. A counter of mishaps gives a warning if it is higher than in `earlier`,
 * which is a report of the same runtime. Returns NULL when out of memory. */
json_t *statuses_of(const char *name, const json_t *report, const json_t *earlier);

#endif
