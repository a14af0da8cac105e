/* The bytes of a string in CDR. Other readers give up on one that is not UTF-8, which is what snprintf leaves when it
 * cuts a character, and a replay needs every bit of it. So each byte that is no part of a character is written as the
 * private-use character U+10FE00 plus its value, and read back as that byte. Those 128 characters themselves are
 * written byte by byte in the same way. Any other text stays as it is. */
#ifndef DATA_TYPES_CDR_STRING_H
#define DATA_TYPES_CDR_STRING_H

#include <stdbool.h>
#include <stddef.h>

enum {
    CDR_ESCAPE_BYTES = 4 /* the most that one byte can become */
};

/* Returns how many bytes it wrote. It adds no terminator. */
size_t cdr_string_escape(const char *text, size_t length, char *bytes);

/* Returns false if the bytes have a terminator among them, or make a text longer than `bound`. It adds no terminator.
 */
bool cdr_string_unescape(const char *bytes, size_t size, char *text, size_t bound);

#endif
