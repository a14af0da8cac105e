/* Keeping the time around a fault. */
#include "record/keeping.h"

#include "base/util.h"

#include <stdlib.h>
#include <tactus/units.h>

static int compare_by_beginning(const void *one, const void *other)
{
    const struct block_facts *a = one;
    const struct block_facts *b = other;
    return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

static int compare_by_end(const void *one, const void *other)
{
    const struct block_facts *a = one;
    const struct block_facts *b = other;
    return (a->until_ns > b->until_ns) - (a->until_ns < b->until_ns);
}

/* Lists the ring's blocks that reach into the time that is being kept, and were begun by `begun_ns`. */
static size_t list_blocks(struct keeping *keeping, int64_t begun_ns, int (*compare)(const void *, const void *))
{
    size_t count = 0;
    for (size_t i = 0; i < keeping->memory->shape.block_count; i++) {
        const uint64_t stamp = atomic_load(&box_head(keeping->memory)->stamps[i]);
        struct block_facts *block = &keeping->blocks[count];
        count += stamp != 0 && box_read_facts(keeping->memory, i, stamp, block) &&
                 block->until_ns >= keeping->from_ns && block->from_ns <= begun_ns;
    }
    qsort(keeping->blocks, count, sizeof *keeping->blocks, compare);
    return count;
}

/* Three quarters of the room are for what led up to the fault, however much has been written since. */
void keeping_open(struct keeping *keeping, int64_t from_ns, int64_t fault_ns, int64_t until_ns)
{
    keeping->is_open = true;
    keeping->from_ns = from_ns;
    keeping->until_ns = until_ns;
    keeping->copies_left = keeping->memory->shape.block_count / 2;
    const size_t most = keeping->copies_left * 3 / 4;
    const size_t count = list_blocks(keeping, fault_ns, compare_by_end);
    if (count > most)
        keeping->from_ns = min_i64(keeping->blocks[count - most].until_ns, fault_ns - 1);
}

/* A copy from an earlier fault is used again only if this one's copies cannot reach it. */
static bool has_safe_copy(const struct keeping *keeping, const struct block_facts *block)
{
    const size_t ring_count = keeping->memory->shape.block_count;
    const size_t copy = keeping->copy_of[block->index];
    return atomic_load(&box_head(keeping->memory)->stamps[ring_count + copy]) == block->stamp &&
           (copy + ring_count - keeping->next) % ring_count >= keeping->copies_left;
}

static void keep_block(struct keeping *keeping, const struct block_facts *block)
{
    const struct box_memory *memory = keeping->memory;
    const size_t ring_count = memory->shape.block_count;
    uint16_t *copy = &keeping->copy_of[block->index];
    if (!has_safe_copy(keeping, block)) {
        if (keeping->copies_left == 0)
            return;
        keeping->copies_left--;
        *copy = (uint16_t)keeping->next;
        keeping->next = (keeping->next + 1) % ring_count;
    }
    box_copy_block(memory, ring_count + *copy, memory, block);
}

/* Where the room runs out, it is the latest blocks that are left out. */
bool keeping_advance(struct keeping *keeping, int64_t now_ns)
{
    const size_t count = list_blocks(keeping, TCT_FOREVER, compare_by_beginning);
    for (struct block_facts *block = keeping->blocks; block < keeping->blocks + count; block++) {
        block->until_ns = min_i64(block->until_ns, now_ns);
        keep_block(keeping, block);
    }
    return now_ns >= keeping->until_ns || keeping->copies_left <= keeping->memory->shape.block_count / 32;
}
