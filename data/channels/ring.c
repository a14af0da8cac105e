/* A bounded FIFO of cells. The slots' accesses are sequentially consistent: each swap both hands a cell over and takes
 * one, and a reader that goes to sleep needs that order too (see wakeup.h). */
#include "data/channels/ring.h"

/* As if a whole lap had been written and read. */
void ring_reset(const struct ring *ring, uint64_t first, uint32_t first_cell)
{
    for (uint64_t position = first - ring->capacity; position < first; position++)
        atomic_store_explicit(ring_slot(ring, position), slot_word(position, 0, first_cell++), memory_order_relaxed);
    atomic_store(&ring->marks->first, first);
    atomic_store(&ring->marks->head, first);
    atomic_store(&ring->marks->tail, first);
}

static bool try_swap(const struct ring *ring, uint64_t position, uint64_t slot, uint64_t full, uint32_t *cell)
{
    if (!atomic_compare_exchange_strong_explicit(ring_slot(ring, position), &slot, slot_word(position, full, *cell),
                                                 memory_order_seq_cst, memory_order_relaxed))
        return false;
    *cell = (uint32_t)(slot & INDEX_MASK);
    return true;
}

/* Release and acquire on the marks: whoever follows one finds the slots before it as it says. */
enum ring_push ring_try_push(const struct ring *ring, uint32_t *cell, bool push_out)
{
    for (uint64_t position = atomic_load_explicit(&ring->marks->tail, memory_order_acquire);;) {
        const uint64_t slot = atomic_load(ring_slot(ring, position));
        const int64_t lead = slot_lead(slot, position);
        if (lead >= 0) {
            position += (uint64_t)lead + 1;
            continue;
        }
        if ((slot & SLOT_FULL) && !push_out)
            return RING_FULL;
        cell_finish(cell_at(&ring->cells, *cell), position);
        if (try_swap(ring, position, slot, SLOT_FULL, cell)) {
            atomic_store_explicit(&ring->marks->tail, position + 1, memory_order_release);
            return slot & SLOT_FULL ? RING_PUSHED_OUT_OLDEST : RING_PUSHED;
        }
    }
}

/* Moves `*position` on to the oldest full slot and returns that, or 0. */
static uint64_t find_oldest(const struct ring *ring, uint64_t *position)
{
    for (;;) {
        const uint64_t slot = atomic_load(ring_slot(ring, *position));
        const int64_t lead = slot_lead(slot, *position);
        if (lead < 0)
            return 0;
        if (lead == 0 && (slot & SLOT_FULL))
            return slot;
        *position += lead > 0 ? (uint64_t)lead - ring->capacity + 1 : 1;
    }
}

uint64_t ring_try_pop(const struct ring *ring, uint32_t *cell, uint64_t end)
{
    uint64_t position = atomic_load_explicit(&ring->marks->head, memory_order_acquire);
    for (uint64_t slot; (slot = find_oldest(ring, &position)) && position < end;) {
        if (try_swap(ring, position, slot, 0, cell)) {
            atomic_store_explicit(&ring->marks->head, position + 1, memory_order_release);
            return position;
        }
    }
    return 0;
}

const struct cell *ring_peek(const struct ring *ring)
{
    uint64_t position = atomic_load_explicit(&ring->marks->head, memory_order_acquire);
    const uint64_t slot = find_oldest(ring, &position);
    return slot ? cell_at(&ring->cells, slot & INDEX_MASK) : NULL;
}
