/* Bytes that are gathered in a temporary file. */
#include "record/mcap/spool.h"

#include "hal/draft.h"

#include <errno.h>
#include <unistd.h>

enum {
    MEMORY_BYTES = 256 << 10,
    PIECE_BYTES = 32 << 10,
};

static bool make_file(struct mcap_spool *spool)
{
    struct hal_draft draft;
    if (hal_draft_open(&draft, spool->directory, 0600) != 0)
        return false;
    hal_draft_discard(&draft);
    spool->fd = draft.fd;
    spool->has_file = true;
    return true;
}

void mcap_spool_spill(struct mcap_spool *spool)
{
    struct mcap_buffer *latest = &spool->latest;
    if (latest->size < MEMORY_BYTES || (!spool->has_file && !make_file(spool)))
        return;
    const ssize_t written = pwrite(spool->fd, latest->data, latest->size, (off_t)spool->spilled_bytes);
    if (written <= 0)
        return;
    spool->spilled_bytes += (size_t)written;
    latest->size -= (size_t)written;
    memmove(latest->data, latest->data + written, latest->size);
}

int mcap_spool_read(const struct mcap_spool *spool, void (*take)(void *context, const void *bytes, size_t size),
                    void *context)
{
    for (uint64_t offset = 0; offset < spool->spilled_bytes;) {
        char piece[PIECE_BYTES];
        const ssize_t size = pread(spool->fd, piece, sizeof piece, (off_t)offset);
        if (size <= 0)
            return size < 0 ? errno : EIO;
        take(context, piece, (size_t)size);
        offset += (size_t)size;
    }
    take(context, spool->latest.data, spool->latest.size);
    return 0;
}

void mcap_spool_free(struct mcap_spool *spool)
{
    mcap_buffer_free(&spool->latest);
    if (spool->has_file)
        close(spool->fd);
}
