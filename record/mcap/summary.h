/* Reading the summary at an MCAP file's end, which says what the file holds without a walk through it. */
#ifndef RECORD_MCAP_SUMMARY_H
#define RECORD_MCAP_SUMMARY_H

#include "record/mcap/input.h"

struct mcap_summary {
    bool has_end; /* there is a footer, and its checksum is right */

    /* The summary has every channel and a count for each, and the file is large enough to index that many messages.
     * Only then is the rest of use. */
    bool is_believable;
    uint64_t offset;
    uint64_t chunk_count;
    struct mcap_period period;
    struct mcap_buffer channels; /* whole records */
    struct mcap_buffer counts;   /* channel ids of two bytes, each with a count of eight */
    uint64_t metadata_offset;    /* of the last record with the name that was asked for, or 0 */
    bool lacks_metadata;         /* all metadata is indexed, and none has that name */
};

void mcap_summary_read(struct mcap_summary *summary, struct mcap_input *input, const char *metadata_name);

/* Frees its buffers. The rest stays as it is. */
void mcap_summary_free(struct mcap_summary *summary);

#endif
