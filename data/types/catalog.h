/* The types that a table can name: its own, and ROS 2 messages, which are read when they are first named. A catalog
 * copies what it needs, so it outlasts the table. It is for one thread at a time. */
#ifndef DATA_TYPES_CATALOG_H
#define DATA_TYPES_CATALOG_H

#include "data/types/type.h"
#include "table/validate.h"

/* A field as it is declared, before any bounds are applied. */
struct declaration {
    struct type_field field;
    char inner_name[TYPE_NAME_SIZE]; /* for ELEMENT_MESSAGE */
    struct definition *inner;        /* once it has been looked up */
    const void *origin;              /* in the table, for a complaint; it is never followed */
    size_t line, column;             /* or in its definition's file */
};

struct definition {
    struct definition *next;
    char name[TYPE_NAME_SIZE];
    char *path; /* of its .msg file, or NULL */
    size_t field_count, constant_count;
    struct declaration *fields;
    struct type_constant *constants;

    /* For the resolution that is under way. */
    bool is_entered;
    const struct type_message *shared;
};

struct catalog {
    struct definition *definitions;
    size_t directory_count;
    char *directories[TCT_MAX_MSG_PATHS];
};

/* For `types` and `bounds`, which are both lists by name. */
extern const struct section type_section, bound_section;

/* Checks the names and field types of the table's `types`, whose list has passed validate_fields. The catalog has to be
 * closed after a failure too. Closing takes one that is all zeros. */
enum tct_status catalog_open(struct catalog *catalog, const struct tct_table *table, struct complaint *complaint);
void catalog_close(struct catalog *catalog);

/* Checks that each of the table's own types can be made, whether or not anything uses it. */
enum tct_status catalog_check(struct catalog *catalog, const struct tct_table *table, struct complaint *complaint);

/* What a channel asks for. A complaint points at `name` itself, at one of the bounds, or into the table's `types`. */
struct type_request {
    const char *const *name;
    const struct tct_bound_config *bounds;
    size_t bound_count;
};

/* The caller releases the type. */
enum tct_status catalog_resolve(struct catalog *catalog, struct type_request request, struct tct_type **type,
                                struct complaint *complaint);

/* The rest is for this folder. This returns NULL, with an error, if there is none or its file is wrong. */
struct definition *catalog_find(struct catalog *catalog, const char *name, struct tct_error *error);
enum tct_status catalog_refuse_unknown(const struct catalog *catalog, const char *name, struct tct_error *error);

/* For a field of the table's own, or a bare field type, which may leave nothing unbounded. */
enum tct_status declaration_read(const char *name, const char *type, struct declaration *declaration,
                                 struct tct_error *error);
void definition_free(struct definition *definition);

#endif
