/* Writing entries to the black box. All of it is rt-safe and wait-free. */
#ifndef RECORD_BOX_LANE_H
#define RECORD_BOX_LANE_H

#include "base/util.h"
#include "record/box/memory.h"

/* In the owner's private memory, so that nothing in the segment can lead a loop astray. */
struct box_lane {
    alignas(HAL_CACHE_LINE) atomic_bool is_busy;
    char *at, *end; /* the free part of its block */
    struct block *block;
    uint64_t values;
    struct box_lanes *all;
    uint32_t index;  /* of that block */
    uint64_t number; /* of that block in the lane */
    int64_t began_ns;
};

struct box_lanes {
    struct box_memory memory;
    void (*make_room)(void *context); /* or NULL */
    void *context;
    struct box_lane each[BOX_LANES];

    /* The blocks that no lane holds, in the order in which they were filled. */
    alignas(HAL_CACHE_LINE) _Atomic uint64_t turns;
    _Atomic uint32_t waiting[BOX_MOST_BLOCKS];
};

/* Once the memory is there. */
void lanes_init(struct box_lanes *lanes);

/* For virtual time, before anything is put: has a writer call that function several times in each lap of the ring. */
void lanes_call_when_filling(struct box_lanes *lanes, void (*make_room)(void *context), void *context);

/* How many bytes have been put so far, to within a block for each lane. */
static inline uint64_t lanes_progress(const struct box_lanes *lanes)
{
    return atomic_load_explicit(&lanes->turns, memory_order_relaxed) * lanes->memory.shape.block_bytes;
}

/* The parts of an entry. `head.size` is filled in. */
struct entry_parts {
    struct entry head;
    const void *fields; /* the struct of its kind */
    const void *bytes;
    size_t byte_count;
};

/* These two are for lanes_put. The first returns NULL if all are taken. */
struct box_lane *lanes_take_shared(struct box_lanes *lanes);
bool lane_put_across_blocks(struct box_lane *lane, const struct entry_parts *parts);

enum {
    LANE_PREFETCHED = 1024 /* the most bytes that are fetched ahead for the next entry */
};

/* The ring is too large to stay in the cache, and a recorder takes its lines to another core. */
static inline void lane_prefetch(const struct box_lane *lane, size_t size)
{
    for (size_t at = 0; at < size && at < LANE_PREFETCHED; at += HAL_CACHE_LINE)
        __builtin_prefetch(lane->at + LANE_PREFETCHED + at, 1);
}

__attribute__((always_inline)) static inline bool lane_put(struct box_lane *lane, struct entry_parts parts)
{
    const size_t fields_size = entry_struct_size(parts.head.kind);
    parts.head.size = (uint32_t)(fields_size + parts.byte_count);
    const size_t room = entry_room(parts.head.size);
    if (UNLIKELY(room > (size_t)(lane->end - lane->at))) {
        const struct entry_parts copy = parts; /* so that the usual path keeps them in registers */
        return lane_put_across_blocks(lane, &copy);
    }
    char *at = lane->at;
    memset(at + room - sizeof(uint64_t), 0, sizeof(uint64_t));
    memcpy(at, &parts.head, sizeof parts.head);
    if (parts.fields)
        memcpy(at + sizeof parts.head, parts.fields, fields_size);
    copy_small(at + sizeof parts.head + fields_size, parts.bytes, parts.byte_count);
    lane->at = at + room;
    lane->values += entry_is_value(parts.head.kind, parts.fields);
    /* Release: publishes the entry. Pairs with the load in box_read_facts. */
    atomic_store_explicit(&lane->block->used, (uint64_t)(lane->at - lane->block->bytes), memory_order_release);
    lane_prefetch(lane, room);
    return true;
}

/* `own` is the lane that the calling thread has to itself, or NULL. Its flag is for a signal handler on that thread. */
__attribute__((always_inline)) static inline void lanes_put(struct box_lanes *lanes, struct box_lane *own,
                                                            struct entry_parts parts)
{
    struct box_lane *lane = own;
    if (own && !atomic_load_explicit(&own->is_busy, memory_order_relaxed)) {
        atomic_store_explicit(&own->is_busy, true, memory_order_relaxed);
        atomic_signal_fence(__ATOMIC_ACQ_REL);
    } else {
        lane = lanes_take_shared(lanes);
    }
    if (UNLIKELY(!lane || !lane_put(lane, parts))) {
        atomic_store(&box_head(&lanes->memory)->unrecorded_ns, parts.head.time_ns);
        atomic_fetch_add(&box_head(&lanes->memory)->unrecorded, 1);
    }
    if (lane) /* Release: hands the lane on. Pairs with the exchange in lanes_take_shared. */
        atomic_store_explicit(&lane->is_busy, false, memory_order_release);
}

#endif
