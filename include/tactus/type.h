/* The types of channels, parameters and commands, and their values as text. */
#ifndef TACTUS_TYPE_H
#define TACTUS_TYPE_H

#include <stdio.h>
#include <tactus/status.h>
#include <tactus/table.h>

TCT_BEGIN_DECLS

/* A type with all its bounds applied. It never changes, so threads may share it. */
struct tct_type;

/* What a generated header carries. The hash covers the fields' names, types and lengths. The description is JSON that
 * has those, and every offset and size. With a NULL description only the size is checked. */
struct tct_type_id {
    size_t size;
    uint64_t hash;
    const char *description;
};

/* Makes the type that a channel of this table would have with that `type` and those `bounds`. The table may be NULL.
 * blocking */
TCT_API enum tct_status tct_type_resolve(const struct tct_table *table, const char *name,
                                         const struct tct_bound_config *bounds, size_t bound_count,
                                         struct tct_type **type, struct tct_error *error);

/* Makes a type from its description, which need not be trusted. blocking */
TCT_API enum tct_status tct_type_load(const char *description, struct tct_type **type, struct tct_error *error);

/* Frees a type that one of those two gave. Takes NULL. blocking */
TCT_API enum tct_status tct_type_free(struct tct_type *type);

/* The description lasts as long as the type. NULL gives all zeros. rt-safe */
TCT_API struct tct_type_id tct_type_identify(const struct tct_type *type);

/* Fills `value`, which has the type's size, from a YAML or JSON mapping. Fields that are left out are zero. A failure
 * changes nothing. blocking */
TCT_API enum tct_status tct_value_parse(const struct tct_type *type, const char *yaml, void *value,
                                        struct tct_error *error);

/* Prints a value on one line, without a newline, and does not flush. It is safe on any bytes. Every number but a NaN
 * reads back to the same bits. blocking */
TCT_API enum tct_status tct_value_print(const struct tct_type *type, const void *value, enum tct_format format,
                                        FILE *out, struct tct_error *error);

/* Values of one type with their times and sequence numbers, each in an array of `count`. */
struct tct_rows {
    const void *values;
    const int64_t *times_ns;
    const uint64_t *sequences;
    size_t count;
};

enum tct_row_format {
    TCT_ROWS_CSV,
    TCT_ROWS_JSON, /* JSON Lines, as `tactus echo --json` prints them */
};

/* Prints a line for each value, as `tactus export` does, and does not flush. It is safe on any bytes. blocking */
TCT_API enum tct_status tct_rows_print(const struct tct_type *type, const struct tct_rows *rows,
                                       enum tct_row_format format, FILE *out, struct tct_error *error);

/* Prints the line that names the columns of that CSV. blocking */
TCT_API enum tct_status tct_rows_print_header(const struct tct_type *type, FILE *out, struct tct_error *error);

/* Turns words such as "position=[0.5, 1]" and "header.stamp.sec=3" into one YAML mapping, which is for free().
 * blocking */
TCT_API enum tct_status tct_value_from_words(const char *const *words, size_t count, char **yaml,
                                             struct tct_error *error);

struct tct_header_options {
    const char *prefix; /* of every name in the header; by default the table's name */
    FILE *depfile;      /* if given, it gets a Make rule by which `target` depends on each base and .msg file */
    const char *target;
};

/* Validates a table, and prints its types as the C header that `tactus header` writes. `options` may be NULL.
 * blocking */
TCT_API enum tct_status tct_table_print_header(const struct tct_table *table, const struct tct_header_options *options,
                                               FILE *out, struct tct_error *error);

TCT_END_DECLS

#endif
