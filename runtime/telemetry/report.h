/* The JSON report. It is made from the telemetry block alone. */
#ifndef RUNTIME_TELEMETRY_REPORT_H
#define RUNTIME_TELEMETRY_REPORT_H

#include "runtime/core/json.h"
#include "runtime/telemetry/records.h"

/* `records` may hold spare ones, in any order. Gives NULL when out of memory. */
json_t *report_build(const struct run_record *run, struct record *const *records, size_t count, int64_t now_ns);

#endif
