/* A report's lists as tables for people. The summary, the live view and the page all print these. */
#ifndef CLI_TABLES_H
#define CLI_TABLES_H

#include "columns.h"
#include "fields.h"

enum cell {
    CELL_PLAIN,
    CELL_TIME,
    CELL_SHARE,
    CELL_BYTES,
};

struct column {
    const char *title;
    const char *path;
    enum cell cell;
};

struct table {
    const char *title;             /* of the first column, which has the names */
    const char *list;              /* the path to the rows */
    const char *inner;             /* or to their owners, with this the path from each to its list of rows */
    const struct column *parts[2]; /* each ends with a NULL title */
    const char *const *shown_if;   /* a row is left out unless one of these is there and not 0; NULL shows all */
};

extern const struct column time_columns[];
extern const struct table counter_table, time_table, cause_table, skip_table, follow_table, task_table, stack_table,
    held_up_table;

struct size_text {
    char text[16];
};

/* As a cell of bytes has it: "512KiB", "16MiB". */
struct size_text rounded_size(int64_t bytes);

/* Prints nothing if there are no rows. Text begins with an empty line. */
void table_print(FILE *out, const struct table *table, const json_t *report, bool is_html);

#endif
