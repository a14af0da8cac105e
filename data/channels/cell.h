/* The place of one value in a channel's memory.
 *
 * A reader in the owner's process has a cell to itself while it reads. Any other copies the cell while the writer may
 * be using it again, and knows from its position, read before and after, whether the copy is whole. */
#ifndef DATA_CHANNELS_CELL_H
#define DATA_CHANNELS_CELL_H

#include "hal/clock.h"
#include "telemetry/counter.h"

#include <stdalign.h>
#include <stddef.h>

enum {
    CELL_MAX_OLDER = 2,
    CELL_PREFETCHED = 4096, /* bytes of a value; the processor sees to the rest of a larger one */
};

struct cell {
    _Atomic uint64_t position; /* 0 while it is being filled */
    _Atomic int64_t time_ns;
    alignas(max_align_t) unsigned char value[];
};

/* What lies just before a cell of a `latest`, and before one that a peer writes. */
struct cell_prefix {
    _Atomic int64_t shown_ns; /* when it was written, or the deadline from which it shows */
    union {
        uint64_t checksum; /* a peer's */
        struct {
            uint8_t older_count;
            uint8_t older[CELL_MAX_OLDER]; /* the cells that show before it does, newest first */
        };
    };
};

struct cells {
    char *first;
    size_t stride, count;
};

static inline struct cell *cell_at(const struct cells *cells, size_t index)
{
    return (void *)(cells->first + index * cells->stride);
}

static inline struct cell_prefix *cell_prefix(const struct cell *cell)
{
    return (struct cell_prefix *)(void *)cell - 1;
}

/* Acquire: pairs with the release in cell_finish. */
static inline uint64_t cell_position(const struct cell *cell)
{
    return atomic_load_explicit(&cell->position, memory_order_acquire);
}

static inline int64_t cell_time_ns(const struct cell *cell)
{
    return atomic_load_explicit(&cell->time_ns, memory_order_relaxed);
}

static inline int64_t cell_shown_ns(const struct cell *cell)
{
    return atomic_load_explicit(&cell_prefix(cell)->shown_ns, memory_order_relaxed);
}

static inline void cell_set_time_ns(struct cell *cell, int64_t time_ns)
{
    atomic_store_explicit(&cell->time_ns, time_ns, memory_order_relaxed);
}

static inline void cell_set_shown_ns(struct cell *cell, int64_t time_ns)
{
    atomic_store_explicit(&cell_prefix(cell)->shown_ns, time_ns, memory_order_relaxed);
}

/* Has the lines of a cell that another core holds fetched side by side, and ahead of their use. */
static inline void cell_prefetch(const struct cell *cell, size_t value_size, bool for_writing)
{
    const char *end = (const char *)cell->value + (value_size < CELL_PREFETCHED ? value_size : CELL_PREFETCHED);
    for (const char *line = (const char *)cell - (uintptr_t)cell % HAL_CACHE_LINE; line < end; line += HAL_CACHE_LINE) {
        if (for_writing)
            __builtin_prefetch(line, 1);
        else
            __builtin_prefetch(line);
    }
}

/* A writer fills a cell between these two. The fence pairs with the one in cell_still_has. */
static inline struct cell *cell_begin(struct cell *cell)
{
    atomic_store_explicit(&cell->position, 0, memory_order_relaxed);
    COUNTER_FENCE(__ATOMIC_RELEASE);
    return cell;
}

static inline void cell_finish(struct cell *cell, uint64_t position)
{
    atomic_store_explicit(&cell->position, position, memory_order_release);
}

/* Whether all that has been read of the cell since it was seen at this position belongs to that value. */
static inline bool cell_still_has(const struct cell *cell, uint64_t position)
{
    COUNTER_FENCE(__ATOMIC_ACQUIRE);
    return cell_position(cell) == position;
}

#endif
