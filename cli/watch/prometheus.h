/* A report in Prometheus's text format. */
#ifndef CLI_WATCH_PROMETHEUS_H
#define CLI_WATCH_PROMETHEUS_H

#include "fields.h"

void prometheus_print(FILE *out, const json_t *report);

#endif
