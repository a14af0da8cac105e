/* Numbers as decimal text, quickly and whatever the locale. Printing a recording is little else, and printf takes
 * over ten times as long to find digits that read back. The libraries that do this well are all C++. */
#ifndef DATA_TYPES_DECIMAL_H
#define DATA_TYPES_DECIMAL_H

#include <stdint.h>

enum {
    DECIMAL_ROOM = 40 /* each function may scribble on this many bytes */
};

/* Each returns the end of what it wrote, and adds no terminator. */
char *decimal_from_unsigned(char *to, uint64_t number);
char *decimal_from_signed(char *to, int64_t number);

/* For a finite number: the fewest digits that read back to it, and of those the nearest. They are laid out as by %g,
 * but always with a point, so that every reader takes them for a float. */
char *decimal_from_double(char *to, double number);
char *decimal_from_float(char *to, float number);

#endif
