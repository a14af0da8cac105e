/* What `tactus check` says of the black box that a table would have on this host. */
#ifndef CLI_CHECK_BLACK_BOXES_H
#define CLI_CHECK_BLACK_BOXES_H

#include "fields.h"

/* Returns a list with an entry for each table that has a black box or a typed channel. */
json_t *black_boxes_review(struct tct_table *const *tables, size_t count);

void black_boxes_print_review(FILE *out, const json_t *review);

#endif
