/* For the files that declare a section's keys, defaults and rules. */
#ifndef TABLE_KEYS_H
#define TABLE_KEYS_H

#include "base/util.h"
#include "table/validate.h"

#include <tactus/units.h>

#define HOUR (3600 * TCT_S)
#define KIB INT64_C(1024)
#define GIB (KIB << 20)

#define COUNT(least, most) .quantity = QUANTITY_COUNT, .min = (least), .max = (most)
#define DURATION(least, most) .quantity = QUANTITY_DURATION, .min = (least), .max = (most)
#define RATE(least, most) .quantity = QUANTITY_RATE, .min = (least), .max = (most)
#define RATIO(least, most) .quantity = QUANTITY_RATIO, .min = (least), .max = (most)
#define SIZE(least, most) .quantity = QUANTITY_SIZE, .min = (least), .max = (most)

#define SECTION_OF(type, list) .size = sizeof(type), .keys = (list), .key_count = COUNT_OF(list)

/* For a switch, and for a time to spin that can be off. */
extern const struct word flag_words[], no_spin_words[];

/* These give a field its default, unless it has a value. */
static inline void fill(int64_t *field, int64_t value)
{
    if (*field == 0)
        *field = value;
}

static inline void fill_optional(struct tct_optional *field, int64_t value)
{
    if (!optional_is_set(*field))
        *field = (struct tct_optional)TCT_GIVEN(value);
}

#endif
