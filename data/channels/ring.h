/* A bounded FIFO of cells for any number of writers and readers, in which a writer may push out the oldest value.
 *
 * Every slot always holds one cell, full or not, and every caller brings a cell of its own. A writer swaps its full
 * cell into a slot and a reader its empty one, each with one compare-and-swap. So values are copied outside the ring,
 * and a thread that is frozen anywhere holds only its own cell and delays nobody. */
#ifndef DATA_CHANNELS_RING_H
#define DATA_CHANNELS_RING_H

#include "hal/clock.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>

struct ring {
    _Atomic uint64_t *slots; /* each has its position's low bits, whether it is full, and its cell's index */
    uint64_t capacity;
    alignas(HAL_CACHE_LINE) _Atomic uint64_t tail; /* a hint: every earlier position has been written */
    alignas(HAL_CACHE_LINE) _Atomic uint64_t head; /* a hint: every earlier position has been read or pushed out */
};

enum ring_push {
    RING_PUSHED,
    RING_PUSHED_OUT_OLDEST,
    RING_FULL,
};

/* The ring starts with the `capacity` cells from `first_cell` on. */
void ring_init(struct ring *ring, _Atomic uint64_t *slots, size_t capacity, uint32_t first_cell);

/* Both swap `*cell` for another, unless they fail. A pop gives the value's number, from 1, or 0 if there is none. */
enum ring_push ring_try_push(struct ring *ring, uint32_t *cell, bool push_out);
uint64_t ring_try_pop(struct ring *ring, uint32_t *cell);

bool ring_is_empty(const struct ring *ring);

#endif
