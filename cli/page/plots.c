/* Plots of signals: which lines share one, its scale and its legend. */
#include "page/plots.h"

#include "columns.h"
#include "page/trace_path.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    MOST_LINES = 12, /* in one plot; the style sheet has a colour for each */
    PLOT_HEIGHT = 96,
    LOW_PLOT_HEIGHT = 30, /* for bools and constants */
};

struct line {
    size_t signal;
    const struct field *field;
    long double origin;
    char label[8 * MOST_DIMENSIONS];
    long double least, most; /* with the origin */
    unsigned oddities;
};

struct plot {
    const struct envelope *envelope;
    const struct axis *axis;
    const struct holds *holds;
    int title_length; /* of its first field's name */
    struct line lines[MOST_LINES];
    size_t count;
    long double least, most;
    struct scale scale;
};

static bool has_numbers(const struct plot *plot)
{
    return plot->least <= plot->most;
}

static bool is_whole(const struct plot *plot)
{
    return plot->lines[0].field->number < NUMBER_FLOAT32;
}

static bool is_bool(const struct plot *plot)
{
    return plot->lines[0].field->number == NUMBER_BOOL;
}

/* The x, y, z and w of a vector or a quaternion share a plot as an array's items do. Returns 0 for other fields. */
static char coordinate_of(const struct field *field)
{
    const char *last = strrchr(field->name, '.');
    if (field->items > 1 || !last || strlen(last) != 2 || !strchr("xyzw", last[1]))
        return '\0';
    return last[1];
}

static bool share_a_plot(const struct field *one, const struct field *other)
{
    const size_t length = strlen(one->name);
    return coordinate_of(one) && coordinate_of(other) && one->number == other->number &&
           strlen(other->name) == length && strncmp(one->name, other->name, length - 1) == 0;
}

static void label_item(struct line *line, size_t item)
{
    const struct field *field = line->field;
    if (field->is_folded) {
        snprintf(line->label, sizeof line->label, item == 0 ? "least of %zu" : "most of %zu", field->items);
        return;
    }
    size_t inner_items = field->items;
    for (const struct dimension *each = field->dimensions; each < field->dimensions + field->depth; each++) {
        const size_t length = strlen(line->label);
        inner_items /= each->count;
        if (each->count > 1)
            snprintf(line->label + length, sizeof line->label - length, "[%zu]", item / inner_items % each->count);
    }
}

/* A line that has nothing to show, such as an item that its sequence never held, is left out. */
static void add_line(struct plot *plot, size_t field_index, size_t item)
{
    const struct envelope *envelope = plot->envelope;
    const struct field *field = &envelope->channel->fields[field_index];
    struct line line = {field->first_signal + item, field, envelope_origin(envelope, field_index), .least = INFINITY,
                        .most = -INFINITY};
    for (size_t column = 0; column < AXIS_COLUMNS; column++) {
        const size_t cell = column * envelope->channel->signal_count + line.signal;
        line.least = fminl(line.least, line.origin + envelope->least[cell]);
        line.most = fmaxl(line.most, line.origin + envelope->most[cell]);
        line.oddities |= envelope->oddities[cell];
    }
    if (line.least > line.most && line.oddities == 0)
        return;
    label_item(&line, item);
    plot->least = fminl(plot->least, line.least);
    plot->most = fmaxl(plot->most, line.most);
    plot->lines[plot->count++] = line;
}

static struct scale scale_for(const struct plot *plot)
{
    if (is_bool(plot))
        return (struct scale){-0.15L, 1.15L};
    if (!has_numbers(plot))
        return (struct scale){-1, 1};
    const long double margin = plot->least < plot->most ? (plot->most - plot->least) / 20 : fabsl(plot->most) + 1;
    return (struct scale){plot->least - margin, plot->most + margin};
}

/* With enough figures to show a hundredth of the plot's range. */
static void put_number(FILE *out, const struct plot *plot, long double value)
{
    const long double range = plot->most - plot->least;
    const long double figures = range > 0 && value != 0 ? ceill(log10l(fabsl(value) / range)) + 3 : 6;
    if (is_bool(plot))
        fputs(value > 0 ? "true" : "false", out);
    else if (is_whole(plot) || (fabsl(value) < 1e9L && range >= 1000 && fabsl(value) >= 1000))
        fprintf(out, "%.0Lf", value);
    else
        fprintf(out, "%.*Lg", (int)fminl(fmaxl(figures, 4), DBL_DECIMAL_DIG), value);
}

/* Labels have room for a few figures. Where values differ only after those, the labels count from the least. */
static long double label_origin(const struct plot *plot)
{
    return plot->least < plot->most && fabsl(plot->least) > 1e4L * (plot->most - plot->least) ? plot->least : 0;
}

static void put_range(FILE *out, const struct plot *plot)
{
    fputs(plot->least == plot->most ? " <span class=range>always " : " <span class=range>", out);
    put_number(out, plot, plot->least);
    if (plot->least < plot->most) {
        fputs(" to ", out);
        put_number(out, plot, plot->most);
    }
    fputs(label_origin(plot) != 0 ? "; the scale counts from the least</span>" : "</span>", out);
}

static const struct {
    enum oddity oddity;
    const char *name;
    int top, height; /* of its mark */
} oddities[] = {{ODD_NAN, "NaN", 0, TRACE_HEIGHT},
                {ODD_ABOVE, "+inf", 0, TRACE_HEIGHT / 4},
                {ODD_BELOW, "-inf", TRACE_HEIGHT / 4 * 3, TRACE_HEIGHT / 4}};

static bool has_oddity(const struct plot *plot, size_t column, enum oddity oddity)
{
    const uint8_t *row = plot->envelope->oddities + column * plot->envelope->channel->signal_count;
    for (size_t i = 0; i < plot->count; i++)
        if (row[plot->lines[i].signal] & oddity)
            return true;
    return false;
}

static void put_oddity_note(FILE *out, const struct plot *plot, enum oddity oddity, const char *name)
{
    size_t first = 0;
    while (first < AXIS_COLUMNS && !has_oddity(plot, first, oddity))
        first++;
    if (first == AXIS_COLUMNS)
        return;
    fprintf(out, " <span class=odd>\u25ae %s%s", name, plot->count > 1 ? " in" : "");
    for (size_t i = 0; i < plot->count && plot->count > 1; i++)
        if (plot->lines[i].oddities & oddity)
            fprintf(out, " %s", plot->lines[i].label);
    fprintf(out, ", first at %s</span>", axis_time_at(plot->axis, (double)first + 0.5).text);
}

static void put_caption(FILE *out, const struct plot *plot, const char *title)
{
    fputs("<figcaption><b>", out);
    put_html(out, title);
    fputs("</b>", out);
    if (has_numbers(plot))
        put_range(out, plot);
    for (size_t i = 0; i < plot->count; i++)
        if (*plot->lines[i].label)
            fprintf(out, " <span class=\"line c%zu\">%s</span>", i, plot->lines[i].label);
    for (size_t i = 0; i < sizeof oddities / sizeof *oddities; i++)
        put_oddity_note(out, plot, oddities[i].oddity, oddities[i].name);
    fputs("</figcaption>", out);
}

static void put_level(FILE *out, const struct plot *plot, int height, long double value, const char *label)
{
    const double y = scale_depth(plot->scale, value) * height;
    fprintf(out, "<line class=%s x2=100%% y1=%.1f y2=%.1f /><text class=end x=-6 y=%.1f>%s</text>",
            value == 0 ? "zero" : "grid", y, y, y + 4, label);
}

/* The step is worked out in a double's range, which that of the values may exceed. */
static void put_round_levels(FILE *out, const struct plot *plot)
{
    const long double origin = label_origin(plot);
    const double least_step = (double)fmaxl((plot->scale.top - plot->scale.bottom) / 5, is_whole(plot) ? 1 : DBL_MIN);
    const long double step = fmin(round_up_to_1_2_5(least_step), 1e308);
    const long double first = ceill((plot->scale.bottom - origin) / step);
    for (int i = 0; i <= 5 && (first + i) * step <= plot->scale.top - origin; i++) {
        char label[32];
        snprintf(label, sizeof label, origin != 0 ? "%+.6Lg" : "%.6Lg", (first + i) * step + 0.0L);
        put_level(out, plot, PLOT_HEIGHT, origin + (first + i) * step, label);
    }
}

static void put_shading(FILE *out, const char *class, int top, int height, const bool is_shaded[AXIS_COLUMNS])
{
    bool has_any = false;
    for (size_t column = 0, end; column < AXIS_COLUMNS; column = end + 1) {
        for (end = column; end < AXIS_COLUMNS && is_shaded[end];)
            end++;
        if (end == column)
            continue;
        if (!has_any)
            fprintf(out, "<path class=%s d=\"", class);
        fprintf(out, "M%zu %dh%zuv%dH%zuz", column, top, end - column, height, column);
        has_any = true;
    }
    fputs(has_any ? "\"/>" : "", out);
}

static void put_gaps_and_oddities(FILE *out, const struct plot *plot)
{
    bool is_shaded[AXIS_COLUMNS];
    for (size_t column = 0; column < AXIS_COLUMNS; column++)
        is_shaded[column] = plot->envelope->columns[column].is_lost;
    put_shading(out, "gap", 0, TRACE_HEIGHT, is_shaded);
    for (size_t i = 0; i < sizeof oddities / sizeof *oddities; i++) {
        for (size_t column = 0; column < AXIS_COLUMNS; column++)
            is_shaded[column] = has_oddity(plot, column, oddities[i].oddity);
        put_shading(out, "odd", oddities[i].top, oddities[i].height, is_shaded);
    }
}

static void put_lines(FILE *out, const struct plot *plot)
{
    fprintf(out, "<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=none>", AXIS_COLUMNS, TRACE_HEIGHT);
    put_gaps_and_oddities(out, plot);
    for (size_t i = 0; i < plot->count; i++) {
        const struct line *line = &plot->lines[i];
        fprintf(out, "\n<path class=\"trace c%zu\" d=\"", i);
        trace_put_path(out, plot->envelope, line->signal,
                       (struct scale){plot->scale.bottom - line->origin, plot->scale.top - line->origin}, plot->holds);
        fputs("\"/>", out);
    }
    fputs("</svg>", out);
}

/* Returns whether there was anything to draw. */
static bool put_plot(FILE *out, struct plot *plot)
{
    if (plot->count == 0)
        return false;
    char title[FIELD_NAME_SIZE];
    snprintf(title, sizeof title, "%.*s", plot->title_length, plot->lines[0].field->name);
    plot->scale = scale_for(plot);
    const bool has_levels = !is_bool(plot) && plot->least < plot->most;
    fputs("<figure>", out);
    put_caption(out, plot, title);
    timeline_open_strip(out, has_levels ? PLOT_HEIGHT : LOW_PLOT_HEIGHT, title);
    if (has_levels)
        put_round_levels(out, plot);
    for (int level = 0; level <= 1 && is_bool(plot); level++)
        put_level(out, plot, LOW_PLOT_HEIGHT, level, level ? "true" : "false");
    put_lines(out, plot);
    fputs("</svg></figure>\n", out);
    return true;
}

/* A long array is divided evenly among as few plots as have colours for it. */
static size_t put_items(FILE *out, const struct plot *empty, size_t field_index)
{
    const struct field *field = &empty->envelope->channel->fields[field_index];
    const size_t plots = (field->signals + MOST_LINES - 1) / MOST_LINES;
    const size_t each = (field->signals + plots - 1) / plots;
    size_t drawn = 0;
    for (size_t first = 0; first < field->signals; first += each) {
        struct plot plot = *empty;
        plot.title_length = (int)strlen(field->name);
        for (size_t item = first; item < first + each && item < field->signals; item++)
            add_line(&plot, field_index, item);
        drawn += put_plot(out, &plot);
    }
    return drawn;
}

static size_t put_coordinates(FILE *out, const struct plot *empty, size_t first, size_t end)
{
    struct plot plot = *empty;
    plot.title_length = (int)strlen(plot.envelope->channel->fields[first].name) - 2;
    for (size_t i = first; i < end; i++)
        add_line(&plot, i, 0);
    for (struct line *line = plot.lines; line < plot.lines + plot.count; line++)
        line->label[0] = coordinate_of(line->field);
    return put_plot(out, &plot);
}

static size_t put_channel(FILE *out, const struct envelope *envelope, const struct cadence *cadence,
                          const struct axis *axis)
{
    const struct holds holds = trace_find_holds(envelope, cadence, axis);
    const struct channel *channel = envelope->channel;
    const struct plot empty = {envelope, axis, &holds, .least = INFINITY, .most = -INFINITY};
    size_t drawn = 0;
    for (size_t first = 0, end; first < channel->field_count; first = end) {
        for (end = first + 1; end < channel->field_count && end - first < MOST_LINES &&
                              share_a_plot(&channel->fields[first], &channel->fields[end]);)
            end++;
        drawn += end - first > 1 ? put_coordinates(out, &empty, first, end) : put_items(out, &empty, first);
    }
    return drawn;
}

void plots_put(FILE *out, const struct view *view)
{
    for (size_t i = 0; i < view->count; i++) {
        if (put_channel(out, &view->envelopes[i], &view->cadences[i], &view->timeline.axis) > 0)
            continue;
        fputs("<figure><figcaption><b>", out);
        put_html(out, view->envelopes[i].channel->name);
        fputs("</b> <span class=range>has no numbers in this time</span></figcaption></figure>\n", out);
    }
}
