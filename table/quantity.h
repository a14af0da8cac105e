/* Numbers with units, read and spelled exactly and without regard to the locale. */
#ifndef TABLE_QUANTITY_H
#define TABLE_QUANTITY_H

#include <tactus/units.h>

enum quantity {
    QUANTITY_COUNT,
    QUANTITY_DURATION, /* nanoseconds */
    QUANTITY_RATE,     /* microhertz */
    QUANTITY_SIZE,     /* bytes */
    QUANTITY_RATIO,    /* parts per billion */
};

/* Returns TCT_OK or TCT_INVALID. The message starts with the quoted text. */
enum tct_status quantity_parse(enum quantity quantity, const char *text, int64_t *value, struct tct_error *error);

struct tct_duration_text quantity_format(enum quantity quantity, int64_t value);

/* Whether `typed` is `word`, but for ASCII letter case and for '-' against '_'. */
bool word_matches(const char *typed, const char *word);
char word_fold(char letter);

#endif
