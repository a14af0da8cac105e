/* A table's cells, as text or as HTML. */
#include "columns.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum {
    MAX_CELL = 512
};

static int width_of(const char *text)
{
    wchar_t wide[MAX_CELL];
    size_t length = mbstowcs(wide, text, MAX_CELL);
    int width = length == (size_t)-1 ? -1 : wcswidth(wide, length);
    return width >= 0 ? width : (int)strlen(text);
}

void put_html(FILE *out, const char *text)
{
    for (; *text; text++) {
        const bool is_control = (unsigned char)*text < ' ' && *text != '\n';
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(is_control ? '?' : *text, out);
    }
}

void columns_cell(struct columns *columns, const char *format, ...)
{
    char text[MAX_CELL];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);

    if (columns->is_html && columns->out) {
        fputs(columns->at++ == 0 ? "<tr><td>" : "<td>", columns->out);
        put_html(columns->out, text);
        return;
    }
    int *column_width = &columns->widths[columns->at];
    int padding = *column_width - width_of(text);
    if (padding < 0)
        *column_width -= padding;
    if (columns->out && columns->at == 0)
        fprintf(columns->out, "%s%*s", text, padding, "");
    else if (columns->out)
        fprintf(columns->out, "  %*s%s", padding, "", text);
    columns->at++;
}

void columns_end_row(struct columns *columns)
{
    if (columns->out)
        fputc('\n', columns->out);
    columns->at = 0;
}
