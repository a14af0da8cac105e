/* What `tactus check` says of channels that have a type or reach other processes, and of cycles that they trigger. */
#ifndef CLI_CHECK_CHANNELS_H
#define CLI_CHECK_CHANNELS_H

#include "fields.h"

/* Returns {"channels": rows, "notes": sentences, "conflicts": sentences}. A conflict is a `from` channel that its
 * owner's table, if that is among these, does not offer. */
json_t *channels_review(struct tct_table *const *tables, size_t count);

void channels_print_review(FILE *out, const json_t *review);

#endif
