/* An MCAP file while it is laid out, as output.c, output_chunk.c and output_summary.c share it. */
#ifndef RECORD_MCAP_LAYOUT_H
#define RECORD_MCAP_LAYOUT_H

#include "record/mcap/output.h"
#include "record/mcap/spool.h"

#include <zstd.h>

struct channel_tally {
    uint64_t count; /* in the file */
    uint32_t chunk_count;
    size_t next_entry; /* where in the chunk's indexes its next message goes */
};

/* The summary's records of one opcode. */
struct summary_group {
    struct mcap_buffer records;
    uint32_t count;
};

struct mcap_output {
    int fd, failure;
    uint64_t offset;
    ZSTD_CCtx *compressor;
    uint64_t spent_bytes;     /* of the budget */
    struct mcap_buffer bytes; /* on their way to the file */

    struct channel_tally *channels; /* by id */
    struct mcap_period period;
    uint64_t chunk_count;
    struct summary_group schemas, channel_records, attachment_indexes, metadata_indexes;
    struct mcap_spool chunk_indexes;
    uint32_t summary_crc;
};

/* Keeps the first failure that is not 0, and returns it. */
int layout_fail(struct mcap_output *output, int failure);

/* The first writes these bytes, and the second the output's own. */
void layout_write(struct mcap_output *output, const uint8_t *bytes, size_t size);
int layout_flush(struct mcap_output *output);

/* Where in the file the next of the output's own bytes will be. */
uint64_t layout_position(const struct mcap_output *output);

/* The first returns where the seal starts. The second fills in its checksums, which cover what follows up to `end`. */
size_t layout_begin_seal(struct mcap_buffer *bytes);
void layout_close_seal(struct mcap_buffer *bytes, size_t start, size_t end);

#endif
