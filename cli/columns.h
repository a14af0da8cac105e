/* Text in aligned columns: the first to the left, the others to the right. */
#ifndef CLI_COLUMNS_H
#define CLI_COLUMNS_H

#include <stdbool.h>
#include <stdio.h>

enum {
    MAX_COLUMNS = 16
};

/* Rows are given twice: once to measure them, while `out` is NULL, and once to print them. */
struct columns {
    FILE *out;
    int widths[MAX_COLUMNS];
    size_t at;
};

__attribute__((format(printf, 2, 3))) void columns_cell(struct columns *columns, const char *format, ...);
void columns_end_row(struct columns *columns);

#endif
