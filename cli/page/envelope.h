/* Thinning a channel's values to one column of the axis for each pixel. A column keeps each signal's least, most and
 * last, so that a spike of one tick shows however long the recording is. */
#ifndef CLI_PAGE_ENVELOPE_H
#define CLI_PAGE_ENVELOPE_H

#include "page/axis.h"
#include "page/signals.h"

/* Values that have no place on a scale. */
enum oddity {
    ODD_NAN = 1,
    ODD_ABOVE = 2, /* infinity */
    ODD_BELOW = 4,
};

struct envelope {
    const struct channel *channel;
    struct column_state {
        bool has_values;
        bool is_lost;      /* some of its values are not in the file */
        bool follows_loss; /* so its first value is not joined to the one before */
    } columns[AXIS_COLUMNS];

    /* Each has a row of the channel's signals for each column. Without a finite value, `least` is above `most`. */
    double *least, *most, *last;
    uint8_t *oddities;

    struct origin { /* for each field */
        bool is_set;
        uint64_t bits;
    } * origins;
    double *row; /* of the value in hand */
    uint64_t sequence;
    size_t column; /* of the previous value */
};

/* Returns false if memory runs out. It has to be freed even then. */
bool envelope_init(struct envelope *envelope, const struct channel *channel);
void envelope_free(struct envelope *envelope);

void envelope_add(struct envelope *envelope, size_t column, const struct tct_message *message);

/* What has been taken off each of a field's values. A double cannot tell two large 64-bit integers apart, but it can
 * their distances from the first of them. */
long double envelope_origin(const struct envelope *envelope, size_t field);

#endif
