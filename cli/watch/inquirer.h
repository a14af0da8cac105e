/* For `top`: what only a runtime's socket tells, which is its peers and its parameters' values. A thread of its own
 * asks, since a frozen runtime takes seconds not to answer. There is one, and it lasts as long as the process. */
#ifndef CLI_WATCH_INQUIRER_H
#define CLI_WATCH_INQUIRER_H

#include "fields.h"

/* Prints the latest answer of the runtime that this report is of, or why there is none. The first call begins the
 * asking, which then comes once in each interval. */
void inquirer_print(FILE *out, const json_t *report, int64_t interval_ns);

#endif
