/* The axis of time. */
#include "page/axis.h"

#include <math.h>
#include <string.h>

static const double SHORTEST_S = 1e-4;
static const double SQUEEZED_COLUMNS = 96;      /* the most for one stretch */
static const double ALL_SQUEEZED_COLUMNS = 240; /* and for all together */
static const double MAGNIFIED_COLUMNS = 264;
static const double LABEL_COLUMNS = 84; /* the least from one label to the next */

static void add_piece(struct axis *axis, struct stretch time, double width, enum piece_scale scale)
{
    const struct axis_piece *previous = axis->piece_count > 0 ? &axis->pieces[axis->piece_count - 1] : NULL;
    if (time.until_s > time.from_s)
        axis->pieces[axis->piece_count++] =
            (struct axis_piece){time, previous ? previous->left + previous->width : 0, width, scale};
}

static void add_plain_piece(struct axis *axis, double from_s, double until_s, double columns_a_second)
{
    add_piece(axis, (struct stretch){from_s, until_s}, (until_s - from_s) * columns_a_second, PIECE_PLAIN);
}

/* Each of the stretches gets that width, and the rest of the time shares what is left. */
static struct axis lay_out(enum axis_labels labels, struct stretch whole, const struct stretch *stretches, size_t count,
                           double width, enum piece_scale scale)
{
    whole.until_s = fmax(whole.until_s, whole.from_s + SHORTEST_S);
    double plain_s = whole.until_s - whole.from_s;
    for (size_t i = 0; i < count; i++)
        plain_s -= stretches[i].until_s - stretches[i].from_s;
    const double columns_a_second = (AXIS_COLUMNS - (double)count * width) / plain_s;
    struct axis axis = {.labels = labels};
    double reached_s = whole.from_s;
    for (size_t i = 0; i < count; i++) {
        add_plain_piece(&axis, reached_s, stretches[i].from_s, columns_a_second);
        add_piece(&axis, stretches[i], width, scale);
        reached_s = stretches[i].until_s;
    }
    add_plain_piece(&axis, reached_s, whole.until_s, columns_a_second);
    return axis;
}

struct axis axis_make(enum axis_labels labels, struct stretch whole, const struct stretch *squeezed, size_t count)
{
    const double width = fmin(SQUEEZED_COLUMNS, ALL_SQUEEZED_COLUMNS / fmax((double)count, 1));
    return lay_out(labels, whole, squeezed, count, width, PIECE_SQUEEZED);
}

struct axis axis_make_magnified(enum axis_labels labels, struct stretch whole, struct stretch magnified)
{
    return lay_out(labels, whole, &magnified, 1, MAGNIFIED_COLUMNS, PIECE_MAGNIFIED);
}

double axis_place(const struct axis *axis, double seconds)
{
    const struct axis_piece *piece = axis->pieces;
    while (piece + 1 < axis->pieces + axis->piece_count && seconds >= piece->time.until_s)
        piece++;
    const double share = (seconds - piece->time.from_s) / (piece->time.until_s - piece->time.from_s);
    if (!(share > 0))
        return piece->left;
    return piece->left + (share < 1 ? share : 1) * piece->width;
}

size_t axis_column(const struct axis *axis, double seconds)
{
    const size_t column = (size_t)axis_place(axis, seconds);
    return column < AXIS_COLUMNS ? column : AXIS_COLUMNS - 1;
}

/* With as many decimals as it takes to tell apart two times that are `step_s` apart. */
static struct wall_text label_for(const struct axis *axis, double seconds, double step_s)
{
    const int decimals = (int)fmin(fmax(ceil(-log10(step_s) - 1e-6), 0), 6);
    struct wall_text label;
    if (axis->labels == LABELS_WALL) {
        const double scale = pow(10, decimals);
        const double of_day_s = fmod(round(fmod(fmax(seconds, 0), 86400) * scale) / scale, 86400);
        snprintf(label.text, sizeof label.text, "%02d:%02d:%0*.*f", (int)of_day_s / 3600, (int)of_day_s / 60 % 60,
                 decimals > 0 ? decimals + 3 : 2, decimals, fmod(of_day_s, 60));
    } else {
        const bool has_sign = axis->labels == LABELS_RELATIVE && seconds != axis->zero_s;
        snprintf(label.text, sizeof label.text, has_sign ? "%+.*fs" : "%.*fs", decimals, seconds - axis->zero_s);
    }
    return label;
}

double axis_seconds_at(const struct axis *axis, double place)
{
    const struct axis_piece *piece = axis->pieces;
    while (piece + 1 < axis->pieces + axis->piece_count && place >= piece->left + piece->width)
        piece++;
    return piece->time.from_s + (place - piece->left) / piece_columns_a_second(piece);
}

struct wall_text axis_time_at(const struct axis *axis, double place)
{
    const double seconds = axis_seconds_at(axis, place);
    return label_for(axis, seconds, 2 * (axis_seconds_at(axis, place + 0.5) - seconds));
}

/* The shortest round length of time that is at least this long. */
static double round_step(double least_s)
{
    static const double clock_steps[] = {15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200};
    for (size_t i = 0; least_s > 10 && i < sizeof clock_steps / sizeof *clock_steps; i++)
        if (clock_steps[i] >= least_s)
            return clock_steps[i];
    return least_s > 10 ? 86400 * round_up_to_1_2_5(least_s / 86400) : round_up_to_1_2_5(least_s);
}

double round_up_to_1_2_5(double value)
{
    const double decade = pow(10, floor(log10(value)));
    if (value <= decade)
        return decade;
    if (value <= 2 * decade)
        return 2 * decade;
    return value <= 5 * decade ? 5 * decade : 10 * decade;
}

/* Returns the new count, which is no higher if the label would run into the one before. */
static size_t add_tick(const struct axis *axis, struct axis_tick *ticks, size_t count, double seconds, double step_s)
{
    const double place = axis_place(axis, seconds);
    if (count == AXIS_MOST_TICKS || (count > 0 && place - ticks[count - 1].place < LABEL_COLUMNS - 1))
        return count;
    ticks[count] = (struct axis_tick){place, label_for(axis, seconds, step_s)};
    return count + 1;
}

/* A piece that has no round time gets a label in its middle. */
size_t axis_ticks(const struct axis *axis, struct axis_tick ticks[AXIS_MOST_TICKS])
{
    size_t count = 0;
    for (const struct axis_piece *piece = axis->pieces; piece < axis->pieces + axis->piece_count; piece++) {
        if (piece->scale == PIECE_SQUEEZED)
            continue;
        const double step_s = round_step(LABEL_COLUMNS / piece_columns_a_second(piece));
        const double first = ceil((piece->time.from_s - axis->zero_s) / step_s);
        const double last = floor((piece->time.until_s - axis->zero_s) / step_s);
        for (int i = 0; i < AXIS_MOST_TICKS && first + i <= last; i++)
            count = add_tick(axis, ticks, count, axis->zero_s + (first + i) * step_s, step_s);
        if (first > last)
            count = add_tick(axis, ticks, count, (piece->time.from_s + piece->time.until_s) / 2, step_s / 10);
    }
    return count;
}
