/* A line on a terminal's standard error that shows how far long work has got. Work that is done within half a second
 * shows nothing. */
#ifndef CLI_RECORDINGS_PROGRESS_LINE_H
#define CLI_RECORDINGS_PROGRESS_LINE_H

#include "cli.h"

struct progress_line {
    const char *activity; /* such as "reading" */
    int64_t due_ns;       /* when it is next drawn; TCT_FOREVER without a terminal */
    bool is_drawn;
};

struct progress_line progress_line_begin(const char *activity);

/* `share` is from 0 to 1. Most calls only read the clock. */
void progress_line_show(struct progress_line *line, double share);

/* For work whose end is not known: the activity, and then this text. */
__attribute__((format(printf, 2, 3))) void progress_line_print(struct progress_line *line, const char *format, ...);

/* Takes the line away, as is needed before any other message and at the end. It may be shown again afterwards. */
void progress_line_clear(struct progress_line *line);

#endif
