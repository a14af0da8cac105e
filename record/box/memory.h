/* The black box's memory, as its owner and its readers map it.
 *
 * Entries go into lanes: one for each cycle, and some that other threads share. A lane is a stream of bytes, cut into
 * blocks, and has one writer at a time. So a write needs no atomic update, and a writer that is frozen or killed
 * anywhere spoils nothing but its own entry. A full block is exchanged for the one that has been full for longest.
 *
 * After the ring's blocks come as many again, for copies of those around faults, and then the definitions. Those two
 * parts take memory only as they are used, and no loop touches them.
 *
 * Readers change nothing. They copy a block, and know from its stamp, read before and after, whether the copy is
 * good. */
#ifndef RECORD_BOX_MEMORY_H
#define RECORD_BOX_MEMORY_H

#include "hal/clock.h"
#include "hal/memory.h"
#include "record/box/entry.h"
#include "telemetry/sharing.h"

#include <stdalign.h>
#include <stdatomic.h>

enum {
    BOX_SHARED_LANES = 32,
    BOX_LANES = ENTRY_TRACKS + BOX_SHARED_LANES,
    BOX_MOST_BLOCKS = 1024, /* in the ring */
    BOX_LANE_BITS = 16,
};

struct box_shape {
    uint64_t block_bytes, block_count, definitions_room;
};

struct box_head {
    struct block_identity identity;
    struct box_shape shape;
    int64_t opened_ns;
    _Atomic uint64_t definitions_bytes;
    _Atomic uint64_t unrecorded;   /* entries whose writer found no free lane or block */
    _Atomic int64_t unrecorded_ns; /* the time of the latest of them */
    _Atomic uint32_t is_closed;
    _Atomic uint32_t is_saved; /* it is closed or dead, and `record.save` has all that it is to have */

    /* For each block, its number in its lane, from 1, above that lane's; or 0 while it has no use. */
    alignas(HAL_CACHE_LINE) _Atomic uint64_t stamps[2 * BOX_MOST_BLOCKS];
};

/* An entry may run on from one block into the next. */
struct block {
    _Atomic uint64_t used;
    _Atomic int64_t until_ns; /* it has what its lane was given up to then; TCT_FOREVER while it is being filled */
    int64_t from_ns;
    int64_t lane_began_ns;
    uint64_t first_entry;   /* where the first one that begins in it does, which may be past its end */
    uint64_t values_before; /* that entry, in the lane */
    alignas(HAL_CACHE_LINE) char bytes[];
};

struct box_memory {
    struct box_shape shape; /* a copy that no other process can change */
    struct hal_region region;
    int fd; /* or -1 if it is private */
};

/* For a ring of at most that size. */
struct box_shape box_shape_for(size_t ring_bytes, size_t definitions_room);

/* These two return 0 or an errno. `fd` is an empty segment, which the memory takes over, or -1. Only the head and the
 * ring can be written at first, and other parts once they have been reserved. */
int box_memory_create(struct box_memory *memory, struct box_shape shape, int fd);
int box_memory_reserve(const struct box_memory *memory, const void *from, size_t size);

/* For a reader. It takes `fd` over, and `path` is for messages. */
enum tct_status box_memory_open(struct box_memory *memory, int fd, const char *path, struct tct_error *error);
void box_memory_close(struct box_memory *memory);

/* The head and the ring, which loops touch. */
size_t box_locked_size(struct box_shape shape);

static inline struct box_head *box_head(const struct box_memory *memory)
{
    return memory->region.base;
}

struct block *box_block(const struct box_memory *memory, size_t index);
char *box_definitions(const struct box_memory *memory);

static inline size_t box_block_room(const struct box_memory *memory)
{
    return memory->shape.block_bytes - sizeof(struct block);
}

static inline size_t stamp_lane(uint64_t stamp)
{
    return stamp & ((1U << BOX_LANE_BITS) - 1);
}

static inline uint64_t stamp_number(uint64_t stamp)
{
    return stamp >> BOX_LANE_BITS;
}

/* A block is given a new use between these two. */
void box_withdraw_block(const struct box_memory *memory, size_t index);
void box_publish_block(const struct box_memory *memory, size_t index, uint64_t stamp);

/* What a block's head said at one moment. */
struct block_facts {
    size_t index;
    uint64_t stamp;
    uint64_t used, first_entry, values_before;
    int64_t from_ns, until_ns, lane_began_ns;
};

/* Both return false if the block no longer has that stamp. The second copies its bytes from `from` to `facts->used`. */
bool box_read_facts(const struct box_memory *memory, size_t index, uint64_t stamp, struct block_facts *facts);
bool box_read_bytes(const struct box_memory *memory, const struct block_facts *facts, size_t from, char *bytes);

/* Makes block `index` of `to` a copy of the one that the facts describe, or brings it up to date if it is one. Returns
 * false if the original was overwritten meanwhile, or there is no room. */
bool box_copy_block(const struct box_memory *to, size_t index, const struct box_memory *from,
                    const struct block_facts *facts);

#endif
