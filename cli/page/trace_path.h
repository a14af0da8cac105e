/* One signal's envelope as the path of an SVG line. */
#ifndef CLI_PAGE_TRACE_PATH_H
#define CLI_PAGE_TRACE_PATH_H

#include "page/cadence.h"
#include "page/envelope.h"

enum {
    TRACE_HEIGHT = 200 /* in the path's units; its width is AXIS_COLUMNS */
};

/* The values at the bottom and the top of a plot, which differ. A long double holds any 64-bit integer, and the
 * distance between any two doubles. */
struct scale {
    long double bottom, top;
};

/* From 0 at the top to 1. */
static inline double scale_depth(struct scale scale, long double value)
{
    return (double)((scale.top - value) / (scale.top - scale.bottom));
}

/* For how long a channel's values are drawn. */
struct holds {
    /* Whether a column's first value is joined to the one before. It is not after a loss, nor after a silence of
     * several times the channel's usual spacing. */
    bool is_joined[AXIS_COLUMNS];
    size_t end; /* the column that the last value is held to, where the next would have been */
};

struct holds trace_find_holds(const struct envelope *envelope, const struct cadence *cadence, const struct axis *axis);

/* Writes the `d` of the path. `scale` is for the envelope's own numbers, from which the origin has been taken. */
void trace_put_path(FILE *out, const struct envelope *envelope, size_t signal, struct scale scale,
                    const struct holds *holds);

#endif
