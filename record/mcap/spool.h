/* Bytes that are gathered for as long as a file is written, and read back once. All but the latest go to a temporary
 * file, so that memory does not grow. Where that file cannot be made or is full, they stay in memory. */
#ifndef RECORD_MCAP_SPOOL_H
#define RECORD_MCAP_SPOOL_H

#include "record/mcap/fields.h"

/* It begins with a directory, and zeros. */
struct mcap_spool {
    const char *directory;
    struct mcap_buffer latest; /* append to this */
    uint64_t spilled_bytes;
    bool has_file;
    int fd;
};

/* Moves the latest bytes to the file if they are many. */
void mcap_spool_spill(struct mcap_spool *spool);

/* Passes all its bytes to `take`, in order and in pieces. Returns 0 or an errno. */
int mcap_spool_read(const struct mcap_spool *spool, void (*take)(void *context, const void *bytes, size_t size),
                    void *context);

void mcap_spool_free(struct mcap_spool *spool);

#endif
