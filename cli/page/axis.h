/* The axis of time that a timeline and its plots share. It is made of linear pieces. Long stretches with little in them
 * can be squeezed, so that a few seconds at either end of an hour can still be read, and the last ticks before a fault
 * can be magnified. Times are a field log's seconds. */
#ifndef CLI_PAGE_AXIS_H
#define CLI_PAGE_AXIS_H

#include "field_log.h"

enum {
    AXIS_COLUMNS = 6 * TIMELINE_BARS, /* about one for each pixel */
    AXIS_MOST_SQUEEZED = 10,
    AXIS_MOST_TICKS = 32,
};

struct stretch {
    double from_s, until_s;
};

enum axis_labels {
    LABELS_WALL,     /* the time of day */
    LABELS_SECONDS,  /* as they are */
    LABELS_RELATIVE, /* from `zero_s` */
};

enum piece_scale {
    PIECE_PLAIN,
    PIECE_SQUEEZED,
    PIECE_MAGNIFIED,
};

struct axis {
    enum axis_labels labels;
    double zero_s;
    size_t piece_count;
    struct axis_piece {
        struct stretch time;
        double left, width; /* in columns */
        enum piece_scale scale;
    } pieces[2 * AXIS_MOST_SQUEEZED + 1];
};

/* The stretches to squeeze lie within the whole, in order, and leave some of it over. */
struct axis axis_make(enum axis_labels labels, struct stretch whole, const struct stretch *squeezed, size_t count);

/* The same for one stretch to magnify. */
struct axis axis_make_magnified(enum axis_labels labels, struct stretch whole, struct stretch magnified);

/* From 0 to AXIS_COLUMNS, and the same as an index. Times outside the axis are at its ends. */
double axis_place(const struct axis *axis, double seconds);
size_t axis_column(const struct axis *axis, double seconds);

/* The time at a place, and the same as a label, to the precision of one column. */
double axis_seconds_at(const struct axis *axis, double place);
struct wall_text axis_time_at(const struct axis *axis, double place);

struct axis_tick {
    double place;
    struct wall_text label;
};

static inline double piece_columns_a_second(const struct axis_piece *piece)
{
    return piece->width / (piece->time.until_s - piece->time.from_s);
}

/* Round times, far enough apart for their labels. Returns how many. */
size_t axis_ticks(const struct axis *axis, struct axis_tick ticks[AXIS_MOST_TICKS]);

/* The least of 1, 2, 5, 10, 20 and so on, or of their tenths and hundredths, that is no less than the value. */
double round_up_to_1_2_5(double value);

#endif
