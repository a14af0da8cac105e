/* The black box's name in shared memory. */
#include "record/publication.h"

#include "base/error.h"

#include <string.h>
#include <unistd.h>

enum tct_status publication_create(struct publication_of_box *publication, struct box_shape shape,
                                   struct box_memory *memory, struct tct_error *error)
{
    const char *directory = publication->name.directory.text;
    int failure = hal_segment_create(directory, publication->mode, &publication->draft);
    if (!failure)
        failure = box_memory_create(memory, shape, publication->draft.fd);
    if (!failure)
        return TCT_OK;
    hal_draft_discard(&publication->draft);
    return FAIL_OS(error, failure,
                   "cannot make a black box of %zuKiB in %.200s (enlarge that, as with docker run --shm-size, or lower "
                   "`record.memory`)",
                   box_locked_size(shape) >> 10, directory);
}

enum tct_status publication_name(struct publication_of_box *publication, struct tct_error *error)
{
    const enum tct_status status = sharing_publish(&publication->draft, &publication->name, error);
    hal_draft_discard(&publication->draft);
    publication->has_name |= status == TCT_OK;
    return status;
}

static void refresh(const struct box_memory *copy, const struct box_memory *memory)
{
    struct box_head *to = box_head(copy);
    const struct box_head *from = box_head(memory);
    const size_t had = atomic_load(&to->definitions_bytes);
    const size_t has = atomic_load(&from->definitions_bytes);
    if (has > had && has <= memory->shape.definitions_room &&
        box_memory_reserve(copy, box_definitions(copy) + had, has - had) == 0) {
        memcpy(box_definitions(copy) + had, box_definitions(memory) + had, has - had);
        atomic_store(&to->definitions_bytes, has);
    }
    for (size_t i = 0; i < 2 * memory->shape.block_count; i++) {
        const uint64_t stamp = atomic_load(&from->stamps[i]);
        struct block_facts block;
        if (stamp != 0 && box_read_facts(memory, i, stamp, &block))
            box_copy_block(copy, i, memory, &block);
    }
    atomic_store(&to->unrecorded_ns, atomic_load(&from->unrecorded_ns));
    atomic_store(&to->unrecorded, atomic_load(&from->unrecorded));
    atomic_store(&to->is_saved, atomic_load(&from->is_saved));
    atomic_store(&to->is_closed, atomic_load(&from->is_closed));
}

static bool is_at_its_name(const struct publication_of_box *publication, const struct box_memory *memory)
{
    return hal_segment_is_at(publication->copy.fd >= 0 ? publication->copy.fd : memory->fd,
                             sharing_path(&publication->name, 0).text);
}

enum tct_status publication_keep(struct publication_of_box *publication, const struct box_memory *memory,
                                 struct tct_error *error)
{
    struct box_memory *copy = &publication->copy;
    if (publication->has_name && !is_at_its_name(publication, memory)) {
        box_memory_close(copy);
        const enum tct_status status = publication_create(publication, memory->shape, copy, error);
        if (status != TCT_OK)
            return status;
        box_head(copy)->opened_ns = box_head(memory)->opened_ns;
        refresh(copy, memory);
        return publication_name(publication, error);
    }
    if (copy->fd >= 0)
        refresh(copy, memory);
    return TCT_OK;
}

void publication_end(struct publication_of_box *publication, const struct box_memory *memory, bool is_evidence)
{
    hal_draft_discard(&publication->draft);
    if (is_evidence || publication->copy.fd >= 0)
        publication_keep(publication, memory, NULL);
    if (publication->has_name && !is_evidence && is_at_its_name(publication, memory))
        unlink(sharing_path(&publication->name, 0).text);
    box_memory_close(&publication->copy);
}
