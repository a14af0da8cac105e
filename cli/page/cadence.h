/* When a channel has values and when it pauses, and from that which stretches of a recording to squeeze. A dump has a
 * few seconds around each fault with hours between them, and a slow channel may reach back further than the rest. */
#ifndef CLI_PAGE_CADENCE_H
#define CLI_PAGE_CADENCE_H

#include "page/axis.h"

enum {
    CADENCE_PAUSES = AXIS_MOST_SQUEEZED - 2 /* the other two are before the first value and after the last */
};

struct pause {
    struct stretch time;
    bool is_loss; /* values were written then, which the file lacks */
};

/* It starts as all zeros. */
struct cadence {
    uint64_t count;
    struct stretch time; /* from the first value to the last */
    bool begins_after_loss;
    struct pause longest[CADENCE_PAUSES]; /* longest first */
};

void cadence_note(struct cadence *cadence, double seconds, bool follows_loss);

/* The usual time from one value to the next. */
double cadence_spacing_s(const struct cadence *cadence);

/* NULL if none has enough values to have a rate. */
const struct cadence *cadence_fastest(const struct cadence *cadences, size_t count);

/* Gives the stretches to squeeze, in order, and returns how many. */
size_t cadence_find_squeezed(const struct cadence *cadences, size_t count, struct stretch whole,
                             struct stretch squeezed[AXIS_MOST_SQUEEZED]);

#endif
