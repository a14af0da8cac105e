/* The one validator, for tables from files and from code alike. Each function returns TCT_OK or TCT_BAD_TABLE. */
#ifndef TABLE_VALIDATE_H
#define TABLE_VALIDATE_H

#include "base/error.h"
#include "table/schema.h"

/* What is wrong, and the address of the field or struct at fault, by which the reader finds the place in the file.
 * Where two fields exclude each other, `rival` is the other. */
struct complaint {
    const void *field;
    const void *rival;
    struct tct_error error;
};

#define COMPLAIN(complaint, at, ...) ((complaint)->field = (at), FAIL(&(complaint)->error, TCT_BAD_TABLE, __VA_ARGS__))

/* An item of a list: its name, each key's range, and then the section's own rules. */
enum tct_status validate_item(const struct section *section, const void *item, struct complaint *complaint);

/* Each key's range, also in the sections inside, but not the items of lists. */
enum tct_status validate_fields(const struct section *section, const void *object, struct complaint *complaint);

/* Puts `cycle "servo": ` before a complaint's message. */
enum tct_status complaint_within(const struct section *section, const char *name, struct complaint *complaint);

/* A key that is given where it would do nothing, or the opposite of what another says. */
struct rule {
    bool is_broken;
    const void *field;
    const char *why;
};

enum tct_status validate_rules(const struct rule *rules, size_t count, struct complaint *complaint);

/* Among structs whose first field is their name, and whose names are valid. NULL if there is none. */
const void *find_named(const void *items, size_t count, size_t size, const char *name);
#define FIND_NAMED(items, count, name) find_named(items, count, sizeof *(items), name)

#endif
