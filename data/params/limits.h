/* A parameter's `min` and `max`, and whether a value keeps to them. */
#ifndef DATA_PARAMS_LIMITS_H
#define DATA_PARAMS_LIMITS_H

#include "data/types/type.h"

/* Both arrays are as long as a value. A number's limit is where that number is in a value, and has its type. */
struct limit {
    char *numbers;
    bool *is_given;
};

struct limits {
    struct limit min, max;
};

/* The text is shaped as a value is, but fields may be left out, and one number stands for all beneath it. NULL is no
 * limit. Free the limit after a failure too. */
enum tct_status limit_read(const struct tct_type *type, const char *yaml, struct limit *limit, struct tct_error *error);

void limits_free(struct limits *limits);

/* Returns TCT_INVALID for a number that is not finite or is past its limit. Limits that are all zeros have none.
 * `name` is as for value_walk_numbers. */
enum tct_status limits_check(const struct limits *limits, const struct tct_type *type, const char *name,
                             const void *value, struct tct_error *error);

#endif
