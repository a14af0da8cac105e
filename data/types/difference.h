/* Where two values of a type differ. */
#ifndef DATA_TYPES_DIFFERENCE_H
#define DATA_TYPES_DIFFERENCE_H

#include "data/types/type.h"

struct value_difference {
    char field[256];           /* such as "legs[1].torque[2]"; a list of two lengths is named itself */
    char one[256], other[256]; /* JSON, and never the same text: two NaNs are strings that give their bits */
};

/* Compares every bit that is in use, and so not padding, nor what lies past a count or the end of a string. It is safe
 * on any bytes, and takes them as cdr_encode does, so no value differs from what a recording gives back for it. Returns
 * whether they differ, and then gives the first field that does, unless `first` is NULL. */
bool values_differ(const struct tct_type *type, const void *one, const void *other, struct value_difference *first);

#endif
