/* Telling a user who is looking at a fault or a crash that the black box has more. */
#ifndef CLI_RECORDINGS_DUMP_HINT_H
#define CLI_RECORDINGS_DUMP_HINT_H

#include "cli.h"

/* Whether the report is of a runtime that has faulted or died. */
bool report_shows_trouble(const json_t *report);

struct dump_hint {
    char text[CLI_LINE_SIZE + 100];
};

/* A phrase with the command that saves this runtime's black box. */
struct dump_hint dump_hint(const char *name, unsigned previous);

/* The same, or "" if it has none that this user may read.
 * `pid` is its process, since a black box of that name may be left from another opening. */
struct dump_hint dump_hint_if_there(const char *name, unsigned previous, int64_t pid);

#endif
