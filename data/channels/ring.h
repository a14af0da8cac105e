/* A bounded FIFO of cells for any number of writers and readers, in which a writer may push out the oldest value.
 *
 * Every slot always holds one cell, full or not, and every caller brings a cell of its own. A writer swaps its full
 * cell into a slot and a reader its empty one, each with one compare-and-swap. So values are copied outside the ring,
 * and a thread that is frozen anywhere holds only its own cell and delays nobody.
 *
 * Each value has a position, which rises by one from the ring's first. A slot is one word: the low bits of a position,
 * whether it is full, and its cell's index. */
#ifndef DATA_CHANNELS_RING_H
#define DATA_CHANNELS_RING_H

#include "base/indices.h"
#include "data/channels/cell.h"

#define SLOT_FULL (UINT64_C(1) << INDEX_BITS)

enum {
    SLOT_POSITION_SHIFT = INDEX_BITS + 1
};

/* Only the owner's process writes these. The tail and the head may lag. */
struct ring_marks {
    alignas(HAL_CACHE_LINE) _Atomic uint64_t first;
    _Atomic uint64_t writers, resumed; /* of a peer's feed: how many writers it has had, and where the latest began */
    alignas(HAL_CACHE_LINE) _Atomic uint64_t tail; /* every earlier position has been written */
    alignas(HAL_CACHE_LINE) _Atomic uint64_t head; /* every earlier position has been read or pushed out */
};

/* Where a ring lies in this process. */
struct ring {
    struct ring_marks *marks;
    _Atomic uint64_t *slots;
    uint64_t capacity;
    struct cells cells;
};

static inline _Atomic uint64_t *ring_slot(const struct ring *ring, uint64_t position)
{
    return &ring->slots[ring->capacity == 1 ? 0 : position % ring->capacity];
}

static inline uint64_t slot_word(uint64_t position, uint64_t full, uint64_t cell)
{
    return position << SLOT_POSITION_SHIFT | full | cell;
}

/* How far the slot's position is past this one. */
static inline int64_t slot_lead(uint64_t slot, uint64_t position)
{
    return (int64_t)(slot - (position << SLOT_POSITION_SHIFT)) >> SLOT_POSITION_SHIFT;
}

enum ring_push {
    RING_PUSHED,
    RING_PUSHED_OUT_OLDEST,
    RING_FULL,
};

/* Makes it empty, with the `capacity` cells from `first_cell` on. `first` is at least the capacity. */
void ring_reset(const struct ring *ring, uint64_t first, uint32_t first_cell);

/* Both swap `*cell` for another, unless they fail. A push finishes the cell with its position. A pop returns the
 * position of the oldest value, or 0 if there is none before `end`. */
enum ring_push ring_try_push(const struct ring *ring, uint32_t *cell, bool push_out);
uint64_t ring_try_pop(const struct ring *ring, uint32_t *cell, uint64_t end);

/* Returns the cell of the oldest value, which another reader may take at any moment, or NULL. */
const struct cell *ring_peek(const struct ring *ring);

#endif
