/* Fixed-size text that is safe to show: users' words may pass through it on their way to a terminal or to JSON. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* What is wrong with a name, in words that follow it, or NULL. */
const char *text_objection_to_name(const char *name, char separator);

bool text_is_printable(const char *text);

/* Returns the length of the UTF-8 character at `text`, which has at least one byte, or 0 if it is none. */
size_t text_decode(const char *text, size_t size, uint32_t *point);

/* As snprintf, but the result is printable: other bytes become '?'. */
__attribute__((format(printf, 3, 4))) void text_format(char *text, size_t size, const char *format, ...);
__attribute__((format(printf, 3, 0))) void text_vformat(char *text, size_t size, const char *format, va_list values);

/* The same, after what `text` already holds. */
__attribute__((format(printf, 3, 4))) void text_append(char *text, size_t size, const char *format, ...);

/* The same, with the separator in between unless `text` is empty. */
__attribute__((format(printf, 4, 5))) void text_join(char *text, size_t size, const char *separator, const char *format,
                                                     ...);

/* Prints a string in double quotes, as both JSON and YAML read it. Characters that could act on a terminal are
 * escaped, and a byte that is not UTF-8 becomes U+FFFD. It ends at a terminator or after `size` bytes. */
void text_print_quoted(const char *text, size_t size, FILE *out);

/* The same as a cell of CSV, where quotes are doubled, and backslashes, tabs and newlines stay. An apostrophe goes
 * before what a spreadsheet would take for a formula. */
void text_print_cell(const char *text, size_t size, FILE *out);

/* Copies as much as fits, unchecked. NULL copies as "". */
void text_copy(char *text, size_t size, const char *source);

#endif
