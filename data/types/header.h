/* Writing a C header for some types. Nothing is printed until the end, so a failure leaves no half of one. */
#ifndef DATA_TYPES_HEADER_H
#define DATA_TYPES_HEADER_H

#include "data/types/c_names.h"

#include <jansson.h>

struct header_part {
    FILE *stream;
    char *text;
    size_t size;
};

struct header {
    struct c_name prefix, macro_prefix;
    json_t *owners;               /* for each name that has been given out, what it names */
    struct header_part structs;   /* which needs no C library */
    struct header_part functions; /* which needs Tactus */
    struct header_part overloads; /* which is for C++ only */
    struct c_name *tags;          /* of the structs of the type that was added last */
    struct tct_error failure;     /* the first */
};

/* Begins one whose names all start with `prefix`, which is made an identifier. A failure of any call shows at the end.
 */
void header_begin(struct header *header, const char *prefix);

/* Adds a type's structs, but for those that are there already. */
void header_add_type(struct header *header, const struct tct_type *type);

/* These do that too, and add a name for the type and the functions that open or bind the item. For a parameter or a
 * command of a bare type, the name is that of the value itself. A command's type may be NULL. */
void header_add_channel(struct header *header, const char *name, const struct tct_type *type);
void header_add_param(struct header *header, const char *name, const struct tct_type *type);
void header_add_command(struct header *header, const char *name, const struct tct_type *type);

/* Prints it, unless `out` is NULL, and frees it. */
enum tct_status header_end(struct header *header, FILE *out, struct tct_error *error);

#endif
