/* Reading another process's telemetry block. The other calls are in <tactus/monitor.h>. */
#ifndef TELEMETRY_REPORTS_MONITOR_H
#define TELEMETRY_REPORTS_MONITOR_H

#include "telemetry/records.h"

#include <tactus/monitor.h>

/* As tct_monitor_open_previous, for a reader that knows these types. */
enum tct_status monitor_open(struct record_types types, const char *name, unsigned previous,
                             struct tct_monitor **monitor, struct tct_error *error);

/* Finds a runtime's telemetry or its black box, as that call does. */
enum tct_status monitor_find(const char *name, unsigned previous, bool is_box, struct block_name *found,
                             struct tct_error *error);

int64_t monitor_opened_ns(const struct tct_monitor *monitor);

/* Whether it is of the runtime that this process opened at that time. */
bool monitor_is_of(const struct tct_monitor *monitor, pid_t pid, int64_t opened_ns);

/* Returns the report, or NULL. */
json_t *monitor_report(struct tct_monitor *monitor);

#endif
