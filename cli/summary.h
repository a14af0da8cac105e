/* The report for people. It is made from the JSON one, so the two cannot disagree. */
#ifndef CLI_SUMMARY_H
#define CLI_SUMMARY_H

#include "fields.h"

void summary_print(FILE *out, const json_t *report);

/* Its parts. The first is a line, and one more for each thing that is wrong. */
void summary_heading(FILE *out, const json_t *report);
void summary_refusals(FILE *out, const json_t *report);

/* Of a report that has a `crash`: the signal, the thread, and the task if that thread was in one. */
struct crash_text {
    char text[5 * TCT_NAME_SIZE];
};

struct crash_text summary_crash(const json_t *report);

/* The latest events and log lines, together in order of time. */
void summary_events(FILE *out, const json_t *report, size_t most, const char *heading);

#endif
