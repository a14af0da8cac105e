/* The whole table: its own keys, and the one list of kinds. */
#ifndef RUNTIME_TABLE_H
#define RUNTIME_TABLE_H

#include "base/util.h"
#include "data/types/catalog.h"
#include "executor/kind.h"
#include "runtime/record_config.h"
#include "table/validate.h"

/* Its check validates all of a table. */
extern const struct section table_section;

/* As that check, which learns these on the way. */
enum tct_status table_measure(const struct tct_table *table, struct table_sizes *sizes, struct tct_error *error);

/* Each list in the table, but for `types`, is of one kind. Returns the key of the list with that index, or NULL after
 * the last. */
const struct key *table_list(size_t index);

static inline const struct kind *kind_of(const struct key *list)
{
    return (const struct kind *)list->section; /* which is its first member */
}

/* Copies an item that has passed validate_item, and gives the copy its type and its defaults. After TCT_OK the copy
 * holds a reference to the type, until item_release_type. */
enum tct_status item_resolve(const struct kind *kind, struct catalog *catalog, const void *config, void *effective,
                             struct complaint *complaint);
void item_release_type(const struct kind *kind, void *effective);

/* NULL if the item has no type. */
const struct tct_type *item_type(const struct kind *kind, const void *effective);

/* As cycle_fit_command, for each of a table's valid commands that goes to the cycle. */
enum tct_status table_fit_commands(const struct tct_table *table, struct catalog *catalog,
                                   const struct tct_cycle_config *written, struct tct_cycle_config *effective,
                                   struct complaint *complaint);

/* For a valid table. The items of its lists are left as they are. */
struct tct_table table_with_defaults(const struct tct_table *table);

/* The limit on memory, for a runtime that would come to hold `bytes` with the named item in it. */
enum tct_status validate_memory(size_t bytes, const char *name, struct tct_error *error);

/* Those of the pool, the workers and every kind. */
struct record_types table_record_types(void);

#endif
