/* A bounded FIFO of cells. The slots' accesses are sequentially consistent: each swap both hands a cell over and takes
 * one, and a reader that goes to sleep needs that order too (see waiting.c). */
#include "data/channels/ring.h"

#include "base/indices.h"

#define FULL (UINT64_C(1) << INDEX_BITS)

enum {
    POSITION_SHIFT = INDEX_BITS + 1
};

/* How far the slot's position is past this one. */
static int64_t lead_of(uint64_t slot, uint64_t position)
{
    return (int64_t)(slot - (position << POSITION_SHIFT)) >> POSITION_SHIFT;
}

/* As if a whole lap had been written and read. */
void ring_init(struct ring *ring, _Atomic uint64_t *slots, size_t capacity, uint32_t first_cell)
{
    *ring = (struct ring){.slots = slots, .capacity = capacity, .tail = capacity, .head = capacity};
    for (uint64_t position = 0; position < capacity; position++)
        atomic_init(&slots[position], position << POSITION_SHIFT | (first_cell + position));
}

static bool try_swap(struct ring *ring, uint64_t position, uint64_t slot, uint64_t full, uint32_t *cell)
{
    if (!atomic_compare_exchange_strong_explicit(&ring->slots[position % ring->capacity], &slot,
                                                 position << POSITION_SHIFT | full | *cell, memory_order_seq_cst,
                                                 memory_order_relaxed))
        return false;
    *cell = (uint32_t)(slot & INDEX_MASK);
    return true;
}

/* Release and acquire on the hints: whoever follows one finds the slots before it as it says. */
enum ring_push ring_try_push(struct ring *ring, uint32_t *cell, bool push_out)
{
    for (uint64_t position = atomic_load_explicit(&ring->tail, memory_order_acquire);;) {
        uint64_t slot = atomic_load(&ring->slots[position % ring->capacity]);
        int64_t lead = lead_of(slot, position);
        if (lead >= 0) {
            position += (uint64_t)lead + 1;
        } else if ((slot & FULL) && !push_out) {
            return RING_FULL;
        } else if (try_swap(ring, position, slot, FULL, cell)) {
            atomic_store_explicit(&ring->tail, position + 1, memory_order_release);
            return slot & FULL ? RING_PUSHED_OUT_OLDEST : RING_PUSHED;
        }
    }
}

/* Moves `*position` on to the oldest full slot and gives that, or 0. */
static uint64_t find_oldest(const struct ring *ring, uint64_t *position)
{
    for (;;) {
        uint64_t slot = atomic_load(&ring->slots[*position % ring->capacity]);
        int64_t lead = lead_of(slot, *position);
        if (lead < 0)
            return 0;
        if (lead == 0 && (slot & FULL))
            return slot;
        *position += lead > 0 ? (uint64_t)lead - ring->capacity + 1 : 1;
    }
}

uint64_t ring_try_pop(struct ring *ring, uint32_t *cell)
{
    uint64_t position = atomic_load_explicit(&ring->head, memory_order_acquire);
    for (uint64_t slot; (slot = find_oldest(ring, &position));) {
        if (try_swap(ring, position, slot, 0, cell)) {
            atomic_store_explicit(&ring->head, position + 1, memory_order_release);
            return position - ring->capacity + 1;
        }
    }
    return 0;
}

bool ring_is_empty(const struct ring *ring)
{
    uint64_t position = atomic_load_explicit(&ring->head, memory_order_acquire);
    return !find_oldest(ring, &position);
}
