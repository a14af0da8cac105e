/* Declaring a recording's topics as MCAP schemas and channels, under names that ROS's tools can tell apart. */
#ifndef RECORD_FILE_DECLARATIONS_H
#define RECORD_FILE_DECLARATIONS_H

#include "record/mcap/writer.h"

#include <jansson.h>
#include <tactus/type.h>

/* What has been declared so far. All zeros is nothing. */
struct declarations {
    json_t *topics;  /* by name, how many have it */
    json_t *schemas; /* by name and definition, their ids */
};

/* Adds the next channel, and its schema unless the file has that. Returns false if memory runs out. */
bool declare_topic(struct declarations *declarations, struct mcap_writer *file, const char *runtime_name,
                   const char *name, const struct tct_type *type);

void declarations_free(struct declarations *declarations);

#endif
