/* Where each field of a table came from, so that the validator's complaints get a file, a line and a column. */
#ifndef TABLE_ORIGINS_H
#define TABLE_ORIGINS_H

#include "table/layers.h"
#include "table/validate.h"

/* Either the node that a field was read from, or a note that a variant moved an item of a list. */
struct origin {
    const char *field;
    const struct layer *layer;
    const yaml_node_t *node;
    const char *moved_from;
    size_t moved_bytes;
};

/* In the order in which they were noted. It begins as zeros, and `each` is for free(). */
struct origins {
    struct origin *each;
    size_t count, room;
};

enum tct_status origins_add(struct origins *origins, struct origin origin, struct tct_error *error);

/* Returns NULL if no layer gave the field at fault. */
const struct origin *origins_find(const struct origins *origins, const struct complaint *complaint);

#endif
