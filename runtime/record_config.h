/* The table's `record` section, and the black box that follows from a table. */
#ifndef RUNTIME_RECORD_CONFIG_H
#define RUNTIME_RECORD_CONFIG_H

#include "table/validate.h"

#include <tactus/recorder.h>

extern const struct section record_section;
extern const struct word record_words[];

/* What the check of a table learns of it on the way. */
struct table_sizes {
    size_t footprint;         /* the memory that its items keep locked */
    size_t description_bytes; /* of all their types */
    size_t channel_bytes[TCT_MAX_CHANNELS];
};

/* The rules between the section and the rest of the table. */
enum tct_status record_check(const struct tct_table *table, const struct table_sizes *sizes,
                             struct complaint *complaint);

/* The size of a valid table's ring on this host, or on a simulated one; 0 if it has no black box. */
size_t record_ring_bytes(const struct tct_table *table, const struct table_sizes *sizes, bool is_virtual);

#endif
