/* Keeping the time around a fault. */
#include "record/keeping.h"

#include "base/util.h"

#include <stdlib.h>

static int compare_by_end(const void *one, const void *other)
{
    const struct block_facts *a = one;
    const struct block_facts *b = other;
    return (a->until_ns > b->until_ns) - (a->until_ns < b->until_ns);
}

/* Those that reach into the time, in the order in which they will be overwritten. */
static size_t list_blocks(struct keeping *keeping)
{
    size_t count = 0;
    for (size_t i = 0; i < keeping->memory->shape.block_count; i++) {
        const uint64_t stamp = atomic_load(&box_head(keeping->memory)->stamps[i]);
        struct block_facts *block = &keeping->blocks[count];
        count += stamp != 0 && box_read_facts(keeping->memory, i, stamp, block) && block->until_ns >= keeping->from_ns;
    }
    qsort(keeping->blocks, count, sizeof *keeping->blocks, compare_by_end);
    return count;
}

/* Three quarters of the room are for what led up to the fault. */
void keeping_open(struct keeping *keeping, int64_t from_ns, int64_t until_ns)
{
    keeping->is_open = true;
    keeping->from_ns = from_ns;
    keeping->until_ns = until_ns;
    keeping->copies_left = keeping->memory->shape.block_count / 2;
    const size_t most = keeping->copies_left * 3 / 4;
    const size_t count = list_blocks(keeping);
    if (count > most)
        keeping->from_ns = keeping->blocks[count - most].until_ns;
}

static void keep_block(struct keeping *keeping, const struct block_facts *block)
{
    const struct box_memory *memory = keeping->memory;
    const size_t ring_count = memory->shape.block_count;
    uint16_t *copy = &keeping->copy_of[block->index];
    if (atomic_load(&box_head(memory)->stamps[ring_count + *copy]) != block->stamp) {
        if (keeping->copies_left == 0)
            return;
        keeping->copies_left--;
        *copy = (uint16_t)keeping->next;
        keeping->next = (keeping->next + 1) % ring_count;
    }
    box_copy_block(memory, ring_count + *copy, memory, block);
}

bool keeping_advance(struct keeping *keeping, int64_t now_ns)
{
    const size_t count = list_blocks(keeping);
    for (struct block_facts *block = keeping->blocks; block < keeping->blocks + count; block++) {
        block->until_ns = min_i64(block->until_ns, now_ns);
        keep_block(keeping, block);
    }
    return now_ns >= keeping->until_ns || keeping->copies_left <= keeping->memory->shape.block_count / 32;
}
