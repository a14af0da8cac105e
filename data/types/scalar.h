/* One bool or number, between memory and text, whatever the locale. The memory need not be aligned. */
#ifndef DATA_TYPES_SCALAR_H
#define DATA_TYPES_SCALAR_H

#include "data/types/decimal.h"
#include "data/types/type.h"

enum notation {
    NOTATION_YAML,
    NOTATION_JSON,
    NOTATION_CSV,
};

static inline enum notation notation_of(enum tct_format format)
{
    return format == TCT_FORMAT_JSON ? NOTATION_JSON : NOTATION_YAML;
}

struct scalar_text {
    char text[DECIMAL_ROOM];
};

/* Returns TCT_OK or TCT_INVALID. The message starts with the quoted text. */
enum tct_status scalar_parse(enum element element, const char *text, void *value, struct tct_error *error);

struct scalar_text scalar_format(enum element element, const void *value, enum tct_format format);

/* The same without a terminator, where there are DECIMAL_ROOM bytes to write on. Returns the end of the text. */
char *scalar_put(char *to, enum element element, const void *value, enum notation notation);

/* A long double holds every 64-bit integer and every double exactly, on x86-64 and on aarch64. */
long double scalar_load(enum element element, const void *value);

/* Fills in a message's constant from the three parts of its line. Returns TCT_OK or TCT_INVALID. */
enum tct_status constant_read(const char *name, const char *type, const char *value, struct type_constant *constant,
                              struct tct_error *error);

#endif
