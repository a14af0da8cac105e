/* Lock-free containers of small indices. Each index is in a container at most once, so one that has room for all
 * of them is never full. Every change takes effect in a single atomic step, so a frozen thread hides nothing. */
#ifndef BASE_INDICES_H
#define BASE_INDICES_H

#include "hal/clock.h"

#include <stdalign.h>
#include <stdbool.h>

enum {
    INDEX_BITS = 22
};

#define INDEX_MASK ((UINT64_C(1) << INDEX_BITS) - 1)
#define NO_INDEX ((uint32_t)INDEX_MASK)

/* A stack, for free lists. The top has a tag above its index, which every pop raises. */
struct index_stack {
    alignas(HAL_CACHE_LINE) _Atomic uint64_t top;
    _Atomic uint32_t *below;
};

static inline void index_stack_push(struct index_stack *stack, uint32_t index)
{
    uint64_t top = atomic_load_explicit(&stack->top, memory_order_relaxed);
    do
        atomic_store_explicit(&stack->below[index], (uint32_t)(top & INDEX_MASK), memory_order_relaxed);
    /* Release: what the index stands for has been left. Pairs with the acquires in index_stack_pop. */
    while (!atomic_compare_exchange_weak_explicit(&stack->top, &top, (top & ~INDEX_MASK) | index, memory_order_release,
                                                  memory_order_relaxed));
}

static inline uint32_t index_stack_pop(struct index_stack *stack)
{
    uint64_t top = atomic_load_explicit(&stack->top, memory_order_acquire);
    while ((top & INDEX_MASK) != NO_INDEX) {
        uint32_t below = atomic_load_explicit(&stack->below[top & INDEX_MASK], memory_order_relaxed);
        if (atomic_compare_exchange_weak_explicit(&stack->top, &top, (top | INDEX_MASK) + 1 + below,
                                                  memory_order_acquire, memory_order_acquire))
            break;
    }
    return (uint32_t)(top & INDEX_MASK);
}

/* Two stacks over the same links, so that threads that mostly give and threads that mostly take keep off each other's
 * cache line. When the takers' side runs out, the sides swap. */
struct free_list {
    struct index_stack sides[2];
    alignas(HAL_CACHE_LINE) _Atomic unsigned takers_side;
    _Atomic uint32_t *links; /* an index that has been taken may use its own */
};

static inline void free_list_fill(struct free_list *list, _Atomic uint32_t *links, size_t count)
{
    *list = (struct free_list){.sides = {{0, links}, {NO_INDEX, links}}, .links = links};
    for (uint32_t index = 0; index < count; index++)
        atomic_init(&links[index], index + 1 < count ? index + 1 : NO_INDEX);
}

static inline void free_list_give(struct free_list *list, uint32_t index, bool as_taker)
{
    index_stack_push(&list->sides[atomic_load_explicit(&list->takers_side, memory_order_relaxed) ^ !as_taker], index);
}

/* Returns NO_INDEX only if there was a moment when both sides were empty: the tag shows that the first stayed so. */
static inline uint32_t free_list_take(struct free_list *list)
{
    for (;;) {
        unsigned side = atomic_load_explicit(&list->takers_side, memory_order_relaxed);
        uint64_t top = atomic_load(&list->sides[side].top);
        bool swaps = (top & INDEX_MASK) == NO_INDEX;
        uint32_t index = index_stack_pop(&list->sides[side ^ swaps]);
        if (swaps && index != NO_INDEX)
            atomic_store_explicit(&list->takers_side, side ^ 1, memory_order_relaxed);
        if (index != NO_INDEX || (swaps && atomic_load(&list->sides[side].top) == top))
            return index;
    }
}

/* A FIFO for any number of threads. A slot has the low bits of its position above its index. Its accesses are
 * sequentially consistent, since a push is followed by a look for sleepers, and going to sleep by a look here. */
struct index_ring {
    alignas(HAL_CACHE_LINE) _Atomic uint64_t *slots;
    uint64_t mask;
    alignas(HAL_CACHE_LINE) _Atomic uint64_t tail; /* a hint: no later than the first free position */
    alignas(HAL_CACHE_LINE) _Atomic uint64_t head;
};

/* `slots` is zeroed, and `size` a power of two. Starting one lap in makes every slot read as old. */
static inline void index_ring_init(struct index_ring *ring, _Atomic uint64_t *slots, size_t size)
{
    *ring = (struct index_ring){.slots = slots, .mask = size - 1, .tail = size, .head = size};
}

/* How far the slot's position is past this one. */
static inline int64_t index_ring_lead(uint64_t slot, uint64_t position)
{
    return (int64_t)(slot - (position << INDEX_BITS)) >> INDEX_BITS;
}

static inline void index_ring_push(struct index_ring *ring, uint32_t index)
{
    uint64_t position = atomic_load_explicit(&ring->tail, memory_order_acquire);
    for (;;) {
        _Atomic uint64_t *place = &ring->slots[position & ring->mask];
        uint64_t slot = atomic_load_explicit(place, memory_order_seq_cst);
        int64_t lead = index_ring_lead(slot, position);
        if (lead >= 0)
            position += (uint64_t)lead + 1;
        else if (atomic_compare_exchange_strong_explicit(place, &slot, position << INDEX_BITS | index,
                                                         memory_order_seq_cst, memory_order_relaxed))
            break;
    }
    atomic_store_explicit(&ring->tail, position + 1, memory_order_release);
    __builtin_prefetch(&ring->slots[(position + 32) & ring->mask], 1); /* last read on another CPU */
}

/* The oldest index and its position, or NO_INDEX. */
static inline uint32_t index_ring_peek(struct index_ring *ring, uint64_t *position)
{
    for (;;) {
        *position = atomic_load_explicit(&ring->head, memory_order_seq_cst);
        uint64_t slot = atomic_load_explicit(&ring->slots[*position & ring->mask], memory_order_seq_cst);
        int64_t lead = index_ring_lead(slot, *position);
        if (lead <= 0)
            return lead == 0 ? (uint32_t)(slot & INDEX_MASK) : NO_INDEX;
    }
}

static inline bool index_ring_try_take(struct index_ring *ring, uint64_t position)
{
    return atomic_compare_exchange_strong_explicit(&ring->head, &position, position + 1, memory_order_seq_cst,
                                                   memory_order_relaxed);
}

static inline uint32_t index_ring_pop(struct index_ring *ring, uint64_t *position)
{
    uint32_t index;
    do
        index = index_ring_peek(ring, position);
    while (index != NO_INDEX && !index_ring_try_take(ring, *position));
    return index;
}

/* Chase and Lev's deque: its owner works at the bottom, and any thread steals from the top. */
struct index_deque {
    alignas(HAL_CACHE_LINE) _Atomic int64_t top;
    alignas(HAL_CACHE_LINE) _Atomic int64_t bottom;
    _Atomic uint32_t *slots;
    int64_t mask;
};

static inline void index_deque_push(struct index_deque *deque, uint32_t index)
{
    int64_t bottom = atomic_load_explicit(&deque->bottom, memory_order_relaxed);
    atomic_store_explicit(&deque->slots[bottom & deque->mask], index, memory_order_relaxed);
    atomic_store_explicit(&deque->bottom, bottom + 1, memory_order_seq_cst);
}

static inline bool index_deque_is_empty(struct index_deque *deque)
{
    int64_t top = atomic_load_explicit(&deque->top, memory_order_seq_cst);
    return top >= atomic_load_explicit(&deque->bottom, memory_order_seq_cst);
}

/* For the owner: what a pop would give, unless it is stolen first. */
static inline uint32_t index_deque_peek(struct index_deque *deque)
{
    if (index_deque_is_empty(deque))
        return NO_INDEX;
    int64_t bottom = atomic_load_explicit(&deque->bottom, memory_order_relaxed);
    return atomic_load_explicit(&deque->slots[(bottom - 1) & deque->mask], memory_order_relaxed);
}

static inline uint32_t index_deque_pop(struct index_deque *deque)
{
    uint32_t index = index_deque_peek(deque);
    if (index == NO_INDEX)
        return NO_INDEX;
    int64_t last = atomic_load_explicit(&deque->bottom, memory_order_relaxed) - 1;
    atomic_store_explicit(&deque->bottom, last, memory_order_seq_cst);
    int64_t top = atomic_load_explicit(&deque->top, memory_order_seq_cst);
    if (top < last)
        return index;
    /* It was the only one, so it goes to whoever moves the top. */
    bool won = top == last && atomic_compare_exchange_strong_explicit(&deque->top, &top, last + 1, memory_order_seq_cst,
                                                                      memory_order_relaxed);
    atomic_store_explicit(&deque->bottom, last + 1, memory_order_seq_cst);
    return won ? index : NO_INDEX;
}

static inline uint32_t index_deque_steal(struct index_deque *deque)
{
    for (;;) {
        int64_t top = atomic_load_explicit(&deque->top, memory_order_seq_cst);
        if (top >= atomic_load_explicit(&deque->bottom, memory_order_seq_cst))
            return NO_INDEX;
        uint32_t index = atomic_load_explicit(&deque->slots[top & deque->mask], memory_order_relaxed);
        if (atomic_compare_exchange_strong_explicit(&deque->top, &top, top + 1, memory_order_seq_cst,
                                                    memory_order_relaxed))
            return index;
    }
}

#endif
