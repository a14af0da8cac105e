/* A table as text, for the black box. */
#ifndef RUNTIME_TABLE_FILE_H
#define RUNTIME_TABLE_FILE_H

#include <tactus/table.h>

/* Gives a valid table's values in effect as YAML, for free(), but for the priorities and CPUs that a host chooses. */
enum tct_status table_to_text(const struct tct_table *table, size_t ring_bytes, char **text, struct tct_error *error);

#endif
