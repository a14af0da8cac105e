/* A table's cells: as text in aligned columns, the first to the left and the others to the right, or as HTML. */
#ifndef CLI_COLUMNS_H
#define CLI_COLUMNS_H

#include <stdbool.h>
#include <stdio.h>

enum {
    MAX_COLUMNS = 20
};

/* Rows are given twice: once to measure them, while `out` is NULL, and once to print them. */
struct columns {
    FILE *out;
    bool is_html;
    int widths[MAX_COLUMNS];
    size_t at;
};

__attribute__((format(printf, 2, 3))) void columns_cell(struct columns *columns, const char *format, ...);
void columns_end_row(struct columns *columns);

/* Writes text so that it is text in an HTML element or a quoted attribute. */
void put_html(FILE *out, const char *text);

#endif
