/* One signal's line. A value is held until the next, as its reader sees it, and within a column the line goes to both
 * extremes. Steps are relative and whole, which keeps a column to a few bytes. */
#include "page/trace_path.h"

#include <math.h>
#include <stdlib.h>

enum {
    HELD_SPACINGS = 5
};

struct holds trace_find_holds(const struct envelope *envelope, const struct cadence *cadence, const struct axis *axis)
{
    const double spacing_s = cadence_spacing_s(cadence);
    struct holds holds = {.end = axis_column(axis, cadence->time.until_s + spacing_s)};
    double held_until_s = -INFINITY;
    for (size_t column = 0; column < AXIS_COLUMNS; column++) {
        const struct column_state *state = &envelope->columns[column];
        holds.is_joined[column] = !state->follows_loss && axis_seconds_at(axis, (double)column) <= held_until_s;
        if (state->has_values)
            held_until_s = axis_seconds_at(axis, (double)column + 1) + HELD_SPACINGS * spacing_s;
    }
    return holds;
}

/* Level steps are held back, so that a flat stretch is one step. */
struct pen {
    FILE *out;
    bool is_down;
    int x, y;
    int owed; /* columns to the right, not yet written */
};

static void flush(struct pen *pen)
{
    if (pen->owed > 0)
        fprintf(pen->out, "h%d", pen->owed);
    pen->owed = 0;
}

static void go_across(struct pen *pen, int x)
{
    pen->owed += x - pen->x;
    pen->x = x;
}

static void go_up_or_down(struct pen *pen, int y)
{
    if (y == pen->y)
        return;
    flush(pen);
    fprintf(pen->out, "v%d", y - pen->y);
    pen->y = y;
}

/* The step of no length makes a dot of a value that stands alone. */
static void go_to(struct pen *pen, int x, int y)
{
    if (!pen->is_down) {
        flush(pen);
        fprintf(pen->out, "M%d %dh0", x, y);
        *pen = (struct pen){pen->out, true, x, y, 0};
    } else if (x == pen->x + 1 && y != pen->y) {
        flush(pen);
        fprintf(pen->out, "l1 %d", y - pen->y);
        *pen = (struct pen){pen->out, true, x, y, 0};
    } else {
        go_across(pen, x);
        go_up_or_down(pen, y);
    }
}

static int y_of(struct scale scale, double value)
{
    return (int)lround(scale_depth(scale, value) * TRACE_HEIGHT);
}

static void draw_column(struct pen *pen, const struct envelope *envelope, size_t column, size_t cell,
                        struct scale scale)
{
    const int low = y_of(scale, envelope->least[cell]);
    const int high = y_of(scale, envelope->most[cell]);
    const bool is_low_nearer = abs(low - pen->y) < abs(high - pen->y);
    go_to(pen, (int)column, is_low_nearer ? low : high);
    go_up_or_down(pen, is_low_nearer ? high : low);
    if (column + 1 == AXIS_COLUMNS || !envelope->columns[column + 1].has_values)
        go_up_or_down(pen, y_of(scale, envelope->last[cell]));
}

void trace_put_path(FILE *out, const struct envelope *envelope, size_t signal, struct scale scale,
                    const struct holds *holds)
{
    struct pen pen = {.out = out};
    for (size_t column = 0; column < AXIS_COLUMNS; column++) {
        const size_t cell = column * envelope->channel->signal_count + signal;
        if (!envelope->columns[column].has_values)
            continue;
        const bool has_number = envelope->least[cell] <= envelope->most[cell];
        if (!holds->is_joined[column])
            pen.is_down = false;
        if (has_number)
            draw_column(&pen, envelope, column, cell, scale);
        else
            pen.is_down = false;
    }
    if (pen.is_down)
        go_across(&pen, (int)holds->end);
    flush(&pen);
}
