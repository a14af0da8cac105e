/* A runtime's black box, from its table. */
#ifndef RUNTIME_RECORDING_H
#define RUNTIME_RECORDING_H

#include "runtime/manager.h"
#include "runtime/record_config.h"

/* Makes one if the table has one. It comes before any item or cycle. */
enum tct_status recording_open_box(struct manager *manager, const struct tct_table *table,
                                   const struct table_sizes *sizes, struct tct_error *error);

#endif
