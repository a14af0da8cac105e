/* What the live view shows: a report, with what has changed since the one before. */
#ifndef CLI_WATCH_LIVE_H
#define CLI_WATCH_LIVE_H

#include "fields.h"

/* Adds each cycle's rate, load and history to the report. `earlier` has had this done, or is NULL. */
void live_derive(json_t *report, const json_t *earlier);

void live_print(FILE *out, const json_t *report, bool is_wide);

#endif
