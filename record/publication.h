/* The black box's name in shared memory. If its file is removed, as logind does at a logout, a copy is kept up to date
 * in its place: see telemetry/copy.h for why the original cannot get a name again. */
#ifndef RECORD_PUBLICATION_H
#define RECORD_PUBLICATION_H

#include "record/box/memory.h"

struct publication_of_box {
    struct block_name name;
    mode_t mode;
    struct hal_draft draft; /* until it has its name */
    bool has_name;
    struct box_memory copy; /* whose `fd` is -1 while there is none */
};

/* Makes the box's memory as a segment that has no name yet. */
enum tct_status publication_create(struct publication_of_box *publication, struct box_shape shape,
                                   struct box_memory *memory, struct tct_error *error);

/* Gives it its name, and sets a dead box aside. */
enum tct_status publication_name(struct publication_of_box *publication, struct tct_error *error);

/* Makes a new copy if the name leads nowhere, and otherwise brings any copy up to date. */
enum tct_status publication_keep(struct publication_of_box *publication, const struct box_memory *memory,
                                 struct tct_error *error);

/* The file stays only if it `is_evidence`. */
void publication_end(struct publication_of_box *publication, const struct box_memory *memory, bool is_evidence);

#endif
