/* Going through the lines of a field log, of any length and with any damage, in bounded memory. */
#ifndef CLI_LOG_LINES_H
#define CLI_LOG_LINES_H

#include "cli.h"

#include <sys/types.h>

/* The limit of a line or a report; the largest runtime's has about half. The fuzzers' build has a lower one. */
#ifndef LOG_LINE_BYTES
#define LOG_LINE_BYTES (32 << 20)
#endif

struct log_line {
    char *text;
    size_t length;
    off_t position;
};

typedef enum exit_status log_line_fn(const struct log_line *line, void *context);

/* Visits the lines from `start` on, until a visit fails. Most snapshots of a long log are passed over, but never the
 * first or the last of a runtime. */
enum exit_status log_lines_read(FILE *file, off_t start, off_t size, log_line_fn *visit, void *context);

/* Whether it begins as `tactus record` begins a line of that type, or with "" of any type. */
bool log_line_is(const struct log_line *line, const char *type);

#endif
