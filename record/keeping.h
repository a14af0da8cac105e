/* Keeping the time around a fault, by copying the ring's blocks to the second half of the black box. A fault gets at
 * most half of that, and the oldest copies give way. It is for one thread. */
#ifndef RECORD_KEEPING_H
#define RECORD_KEEPING_H

#include "record/box/memory.h"

struct keeping {
    const struct box_memory *memory;
    size_t next;                       /* the copy that gives way next */
    uint16_t copy_of[BOX_MOST_BLOCKS]; /* where each of the ring's blocks was copied last */
    struct block_facts blocks[BOX_MOST_BLOCKS];

    /* The time that is being kept. */
    bool is_open;
    int64_t from_ns, until_ns;
    size_t copies_left;
};

/* Less than that is kept where the blocks would be too many. */
void keeping_open(struct keeping *keeping, int64_t from_ns, int64_t fault_ns, int64_t until_ns);

/* Copies what is new. Returns true once the time or the room is nearly used up; the caller then calls it once more,
 * with whatever else should be kept in the ring by then, and closes it. */
bool keeping_advance(struct keeping *keeping, int64_t now_ns);

#endif
