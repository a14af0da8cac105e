/* Reading and printing a whole table, whose keys `root` describes. */
#ifndef TABLE_FILE_H
#define TABLE_FILE_H

#include "table/schema.h"

/* Reads a file over those that it extends, and then the settings. The table has passed the root's `check`, and is for
 * tct_table_free. */
enum tct_status table_read(const struct section *root, const char *path, const char *const *settings,
                           size_t setting_count, struct tct_table **table, struct tct_error *error);

/* The same for a table that Tactus has printed, which extends no file. It has not been checked, so that the caller can
 * complete it. */
enum tct_status table_parse(const struct section *root, const char *label, const char *text, struct tct_table **table,
                            struct tct_error *error);

/* Prints a valid table with its defaults filled in. */
enum tct_status table_print(const struct section *root, const struct tct_table *table, enum tct_format format,
                            FILE *out, struct tct_error *error);

#endif
