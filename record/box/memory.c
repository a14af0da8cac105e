/* Mapping the black box's memory, and copying its blocks while they may be written. */
#include "record/box/memory.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/util.h"
#include "hal/descriptor.h"
#include "hal/sanitizers.h"
#include "telemetry/counter.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK_UNIT = 4096,
    HEAD_BYTES = 5 * BLOCK_UNIT,
    LAYOUT_VERSION = 1, /* to be raised with any change that the sizes below do not show */
};

static_assert(sizeof(struct box_head) <= HEAD_BYTES, "the blocks come after the head");

static uint32_t layout_number(void)
{
    return (uint32_t)hash_step(hash_step(hash_step(HASH_START, LAYOUT_VERSION), sizeof(struct box_head)),
                               sizeof(struct block));
}

struct box_shape box_shape_for(size_t ring_bytes, size_t definitions_room)
{
    const size_t block_bytes = round_up((ring_bytes + BOX_MOST_BLOCKS - 1) / BOX_MOST_BLOCKS, BLOCK_UNIT);
    return (struct box_shape){block_bytes, ring_bytes / block_bytes, definitions_room};
}

size_t box_locked_size(struct box_shape shape)
{
    return HEAD_BYTES + shape.block_count * shape.block_bytes;
}

static size_t whole_size(struct box_shape shape)
{
    return HEAD_BYTES + 2 * shape.block_count * shape.block_bytes + shape.definitions_room;
}

struct block *box_block(const struct box_memory *memory, size_t index)
{
    return (void *)((char *)memory->region.base + HEAD_BYTES + index * memory->shape.block_bytes);
}

char *box_definitions(const struct box_memory *memory)
{
    return (char *)box_block(memory, 2 * memory->shape.block_count);
}

int box_memory_reserve(const struct box_memory *memory, const void *from, size_t size)
{
    const size_t offset = (size_t)((const char *)from - (const char *)memory->region.base);
    return memory->fd < 0 ? 0 : hal_file_reserve(memory->fd, offset, size);
}

int box_memory_create(struct box_memory *memory, struct box_shape shape, int fd)
{
    *memory = (struct box_memory){shape, .fd = fd};
    int failure = fd < 0 ? hal_region_map(&memory->region, whole_size(shape))
                         : hal_region_map_sparse(&memory->region, fd, whole_size(shape));
    if (!failure)
        failure = box_memory_reserve(memory, memory->region.base, box_locked_size(shape));
    if (failure) {
        box_memory_close(memory);
        return failure;
    }
    box_head(memory)->identity = sharing_identity(layout_number());
    box_head(memory)->shape = shape;
    return 0;
}

static bool fits(struct box_shape shape, uint64_t file_bytes)
{
    return shape.block_bytes >= BLOCK_UNIT && shape.block_bytes % BLOCK_UNIT == 0 && shape.block_bytes <= file_bytes &&
           shape.block_count <= BOX_MOST_BLOCKS && shape.definitions_room <= file_bytes &&
           whole_size(shape) <= file_bytes;
}

static enum tct_status map_for_reading(struct box_memory *memory, const char *path, struct tct_error *error)
{
    struct {
        struct block_identity identity;
        struct box_shape shape;
    } start;
    struct stat file;
    if (fstat(memory->fd, &file) != 0 || pread(memory->fd, &start, sizeof start, 0) != sizeof start ||
        start.identity.magic != BLOCK_MAGIC)
        return FAIL(error, TCT_IO_ERROR, "%s is not a black box of Tactus's", path);
    if (start.identity.layout != layout_number())
        return FAIL(error, TCT_IO_ERROR,
                    "%s is from another Tactus than this %s; use the tactus command that goes with the controller",
                    path, TCT_VERSION);
    if (!fits(start.shape, (uint64_t)file.st_size))
        return FAIL(error, TCT_IO_ERROR, "%s is damaged or has been cut short", path);
    void *base = mmap(NULL, whole_size(start.shape), PROT_READ, MAP_SHARED, memory->fd, 0);
    if (base == MAP_FAILED)
        return FAIL_OS(error, errno, "cannot map %s", path);
    memory->shape = start.shape;
    memory->region = (struct hal_region){base, whole_size(start.shape)};
    return TCT_OK;
}

enum tct_status box_memory_open(struct box_memory *memory, int fd, const char *path, struct tct_error *error)
{
    *memory = (struct box_memory){.fd = fd};
    const enum tct_status status = map_for_reading(memory, path, error);
    if (status != TCT_OK)
        box_memory_close(memory);
    return status;
}

void box_memory_close(struct box_memory *memory)
{
    hal_region_unmap(memory->region);
    memory->region = (struct hal_region){0};
    hal_close(&memory->fd);
}

void box_withdraw_block(const struct box_memory *memory, size_t index)
{
    atomic_store_explicit(&box_head(memory)->stamps[index], 0, memory_order_relaxed);
    COUNTER_FENCE(__ATOMIC_RELEASE); /* keeps the block's new bytes after that; pairs with the one in still_has */
}

/* Release: publishes the block's head. Pairs with the load of the stamp by whoever then reads its facts. */
void box_publish_block(const struct box_memory *memory, size_t index, uint64_t stamp)
{
    atomic_store_explicit(&box_head(memory)->stamps[index], stamp, memory_order_release);
}

static bool still_has(const struct box_memory *memory, const struct block_facts *facts)
{
    COUNTER_FENCE(__ATOMIC_ACQUIRE);
    return atomic_load(&box_head(memory)->stamps[facts->index]) == facts->stamp;
}

/* `until_ns` is read first, so that a block which has one also has all its bytes. */
bool box_read_facts(const struct box_memory *memory, size_t index, uint64_t stamp, struct block_facts *facts)
{
    const struct block *block = box_block(memory, index);
    *facts = (struct block_facts){index, stamp, .until_ns = atomic_load(&block->until_ns)};
    facts->used = atomic_load(&block->used);
    hal_begin_racy_reads();
    facts->first_entry = block->first_entry;
    facts->values_before = block->values_before;
    facts->from_ns = block->from_ns;
    facts->lane_began_ns = block->lane_began_ns;
    hal_end_racy_reads();
    return still_has(memory, facts) && facts->used <= box_block_room(memory) &&
           (facts->used | facts->first_entry) % sizeof(uint64_t) == 0;
}

bool box_read_bytes(const struct box_memory *memory, const struct block_facts *facts, size_t from, char *bytes)
{
    hal_begin_racy_reads();
    memcpy(bytes, box_block(memory, facts->index)->bytes + from, facts->used - from);
    hal_end_racy_reads();
    return still_has(memory, facts);
}

bool box_copy_block(const struct box_memory *to, size_t index, const struct box_memory *from,
                    const struct block_facts *facts)
{
    struct block *copy = box_block(to, index);
    if (atomic_load(&box_head(to)->stamps[index]) != facts->stamp) {
        if (box_memory_reserve(to, copy, to->shape.block_bytes) != 0)
            return false;
        box_withdraw_block(to, index);
        atomic_store(&copy->used, 0);
        copy->from_ns = facts->from_ns;
        copy->lane_began_ns = facts->lane_began_ns;
        copy->first_entry = facts->first_entry;
        copy->values_before = facts->values_before;
    }
    const size_t had = atomic_load(&copy->used);
    if (had > facts->used || !box_read_bytes(from, facts, had, copy->bytes + had))
        return false;
    atomic_store(&copy->used, facts->used);
    atomic_store(&copy->until_ns, facts->until_ns);
    box_publish_block(to, index, facts->stamp);
    return true;
}
