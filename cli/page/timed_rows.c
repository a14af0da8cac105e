/* Tables of things that happened. */
#include "page/timed_rows.h"

const struct column event_columns[] = {
    {"kind", "kind", CELL_PLAIN}, {"source", "source", CELL_PLAIN}, {"message", "message", CELL_PLAIN}, {0}};

struct wall_text time_of(const struct field_log *log, double seconds)
{
    struct wall_text time = wall_format(seconds);
    if (!log->has_wall)
        snprintf(time.text, sizeof time.text, "%.3fs", seconds);
    return time;
}

void timed_rows_put(FILE *out, const struct field_log *log, const char *heading, const json_t *rows,
                    const struct column *columns)
{
    if (json_array_size(rows) == 0)
        return;
    fprintf(out, "%s\n<div class=prose>", heading);
    json_t *named = json_array();
    size_t index;
    json_t *row;
    json_array_foreach(rows, index, row) {
        json_t *copy = json_copy(row);
        if (log)
            json_object_set_new(copy, "name",
                                json_string(time_of(log, json_real_value(value_at(row, "seconds"))).text));
        json_array_append_new(named, copy);
    }
    json_t *owner = json_pack("{so}", "rows", named);
    table_print(out, &(struct table){"time", "rows", .parts = {columns}}, owner, true);
    json_decref(owner);
    fputs("</div>\n", out);
}
