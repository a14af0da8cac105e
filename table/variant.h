/* How a variant changes the lists of its base. */
#ifndef TABLE_VARIANT_H
#define TABLE_VARIANT_H

#include "table/reader.h"

/* The keys that an item has in a variant, beside its section's own. */
enum edit_key {
    EDIT_REMOVE,
    EDIT_BEFORE,
    EDIT_AFTER,
    EDIT_KEY_COUNT,
};

extern const char *const edit_keys[EDIT_KEY_COUNT + 1]; /* ends with NULL */

/* A null that is written out removes. An empty value does not, since that is what is left of a list whose items have
 * all been commented out. */
static inline bool node_removes(const yaml_node_t *node)
{
    return node_is_null(node) && *node_text(node);
}

/* Merges a KEY_LIST by name. The node is a mapping if the list is `by_name`, and otherwise a sequence. */
enum tct_status variant_merge_list(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object);

#endif
