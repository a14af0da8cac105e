/* Tables of things that happened, each row with its time. */
#ifndef CLI_PAGE_TIMED_ROWS_H
#define CLI_PAGE_TIMED_ROWS_H

#include "field_log.h"
#include "tables.h"

extern const struct column event_columns[];

/* An entry's `seconds` as the page gives times. */
struct wall_text time_of(const struct field_log *log, double seconds);

/* `columns` are as a table's, after one for the time. Without a log, each row has its time as its `name` already. It
 * writes nothing, not even the heading, if there are no rows. */
void timed_rows_put(FILE *out, const struct field_log *log, const char *heading, const json_t *rows,
                    const struct column *columns);

#endif
