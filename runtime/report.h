/* A runtime's report, for its own threads. */
#ifndef RUNTIME_REPORT_H
#define RUNTIME_REPORT_H

#include <jansson.h>

struct tct_runtime;

/* As tct_report_json. Returns NULL if memory runs out. */
json_t *report_of_runtime(struct tct_runtime *runtime);

#endif
