/* What happened when: bars and marks along an axis, and the frame in which plots share that axis. Everything is placed
 * in percent, so that it fits any screen and its text keeps its size. */
#ifndef CLI_PAGE_TIMELINE_H
#define CLI_PAGE_TIMELINE_H

#include "page/axis.h"

enum mark {
    MARK_MISS,
    MARK_SKIP,
    MARK_DROP,
    MARK_PARAM,
    MARK_COMMAND,
    MARK_LOSS,
    MARK_STALL,
    MARK_FAULT, /* or a death */
    MARK_COUNT
};

enum {
    MARK_TEXT_SIZE = 160
};

/* It starts as all zeros, but for its axis. */
struct timeline {
    struct axis axis;
    struct mark_cell {
        double count;
        char text[MARK_TEXT_SIZE]; /* of the first */
    } cells[MARK_COUNT][AXIS_COLUMNS];
};

void timeline_mark(struct timeline *timeline, enum mark mark, struct stretch time, double count, const char *text);

/* For free(), or NULL. */
struct timeline *timeline_of_log(const struct field_log *log);

/* Begins the frame. With a log, misses, skipped slots and drops are rows of bars, which are held to its totals. */
void timeline_open(FILE *out, const struct timeline *timeline, const struct field_log *log);
void timeline_close(FILE *out, const struct timeline *timeline, bool repeats_axis);

/* Begins an <svg> that is as wide as the axis. */
void timeline_open_strip(FILE *out, int height, const char *label);

/* A place on the axis, as a share of a strip's width. */
static inline double percent_of_axis(double place)
{
    return 100 * place / AXIS_COLUMNS;
}

#endif
