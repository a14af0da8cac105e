/* Durations and rates, as numbers and as tables spell them. */
#ifndef TACTUS_UNITS_H
#define TACTUS_UNITS_H

#include <tactus/status.h>

TCT_BEGIN_DECLS

#define TCT_US INT64_C(1000) /* a period of 250 us is 250 * TCT_US */
#define TCT_MS INT64_C(1000000)
#define TCT_S INT64_C(1000000000)
#define TCT_HZ INT64_C(1000000) /* rates are in microhertz */
#define TCT_FOREVER INT64_MAX

struct tct_duration_text {
    char text[32];
};

/* Reads "250us", "0.25 ms" and the like exactly, whatever the locale. blocking */
TCT_API enum tct_status tct_duration_parse(const char *text, int64_t *duration_ns, struct tct_error *error);

/* Spells a duration exactly, in the largest unit that it fills: "250us", "1.5ms". rt-safe */
TCT_API struct tct_duration_text tct_duration_format(int64_t duration_ns);

TCT_END_DECLS

#endif
