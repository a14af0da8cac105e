/* Taking a shared lane, and going on from one block to the next. */
#include "record/box/lane.h"

#include <tactus/units.h>

static const uint32_t NO_BLOCK = UINT32_MAX;

void lanes_init(struct box_lanes *lanes)
{
    for (size_t i = 0; i < BOX_LANES; i++)
        lanes->each[i] = (struct box_lane){.all = lanes, .index = NO_BLOCK};
    for (uint32_t i = 0; i < lanes->memory.shape.block_count; i++)
        atomic_init(&lanes->waiting[i], i);
}

void lanes_call_when_filling(struct box_lanes *lanes, void (*make_room)(void *context), void *context)
{
    lanes->make_room = make_room;
    lanes->context = context;
}

/* Always from the first, so that threads which take turns, as on virtual time, put all their entries in one order. */
struct box_lane *lanes_take_shared(struct box_lanes *lanes)
{
    for (struct box_lane *lane = lanes->each + ENTRY_TRACKS; lane < lanes->each + BOX_LANES; lane++)
        if (!atomic_exchange_explicit(&lane->is_busy, true, memory_order_acquire))
            return lane;
    return NULL;
}

/* A lane's first exchange leaves an empty place among the waiting blocks, and whoever draws that draws again. Acquire
 * and release hand a block's bytes from one writer to the next. */
static uint32_t exchange_block(struct box_lanes *lanes, uint32_t full)
{
    for (size_t tries = 0; tries < 2 * (size_t)BOX_LANES; tries++) {
        const uint64_t turn = atomic_fetch_add_explicit(&lanes->turns, 1, memory_order_relaxed);
        if (lanes->make_room && (turn + 1) % (lanes->memory.shape.block_count / 4) == 0)
            lanes->make_room(lanes->context);
        full = atomic_exchange_explicit(&lanes->waiting[turn % lanes->memory.shape.block_count], full,
                                        memory_order_acq_rel);
        if (full != NO_BLOCK)
            break;
    }
    return full;
}

/* An entry that is being put. */
struct putting {
    struct box_lane *lane;
    int64_t time_ns;
    size_t room, left;
    bool is_value;
};

static bool open_next_block(const struct putting *putting)
{
    struct box_lane *lane = putting->lane;
    const struct box_memory *memory = &lane->all->memory;
    if (lane->block) {
        atomic_store_explicit(&lane->block->used, box_block_room(memory), memory_order_release);
        atomic_store_explicit(&lane->block->until_ns, putting->time_ns, memory_order_release);
    }
    if (lane->number++ == 0)
        lane->began_ns = putting->time_ns;
    lane->index = exchange_block(lane->all, lane->index);
    lane->block = lane->index == NO_BLOCK ? NULL : box_block(memory, lane->index);
    lane->at = lane->end = NULL;
    if (!lane->block)
        return false;

    struct block *block = lane->block;
    const bool has_begun = putting->left < putting->room;
    box_withdraw_block(memory, lane->index);
    atomic_store_explicit(&block->used, 0, memory_order_relaxed);
    atomic_store_explicit(&block->until_ns, TCT_FOREVER, memory_order_relaxed);
    block->from_ns = putting->time_ns;
    block->lane_began_ns = lane->began_ns;
    block->first_entry = has_begun ? putting->left : 0;
    block->values_before = lane->values + (has_begun && putting->is_value);
    box_publish_block(memory, lane->index, lane->number << BOX_LANE_BITS | (uint64_t)(lane - lane->all->each));
    lane->at = block->bytes;
    lane->end = block->bytes + box_block_room(memory);
    for (size_t at = 0; at < LANE_PREFETCHED; at += HAL_CACHE_LINE)
        __builtin_prefetch(lane->at + at, 1);
    return true;
}

static bool append(struct putting *putting, const void *bytes, size_t size)
{
    struct box_lane *lane = putting->lane;
    for (size_t done = 0, step; done < size; done += step) {
        if (lane->at == lane->end && !open_next_block(putting))
            return false;
        const size_t room = (size_t)(lane->end - lane->at);
        step = size - done < room ? size - done : room;
        memcpy(lane->at, (const char *)bytes + done, step);
        lane->at += step;
        putting->left -= step;
    }
    return true;
}

bool lane_put_across_blocks(struct box_lane *lane, const struct entry_parts *parts)
{
    const size_t room = entry_room(parts->head.size);
    struct putting putting = {lane, parts->head.time_ns, room, room, entry_is_value(parts->head.kind, parts->fields)};
    if (!append(&putting, &parts->head, sizeof parts->head) ||
        !append(&putting, parts->fields, entry_struct_size(parts->head.kind)) ||
        !append(&putting, parts->bytes, parts->byte_count) || !append(&putting, &(uint64_t){0}, putting.left))
        return false;
    lane->values += putting.is_value;
    atomic_store_explicit(&lane->block->used, (uint64_t)(lane->at - lane->block->bytes), memory_order_release);
    return true;
}
