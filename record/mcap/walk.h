/* Walking through the data section of an MCAP file that may be damaged or cut off, without unpacking anything.
 *
 * A record's length is believed only if the lengths of its fields add up to it. Otherwise the walk searches on for the
 * next record of which that is true. It never goes back, so its time is linear, and it keeps nothing of what it has
 * passed. The numbers in the seals tell how many chunks a search has missed. */
#ifndef RECORD_MCAP_WALK_H
#define RECORD_MCAP_WALK_H

#include "record/mcap/input.h"

struct mcap_walk {
    struct mcap_input *input;
    uint64_t offset, end;
    bool has_seals, has_searched;
    uint64_t chunk_count; /* that lie before `offset` */
    uint64_t searches;    /* since the last seal that numbered a chunk */
    uint64_t lost_chunks; /* for which the walk has found no header */
    struct mcap_buffer seal;
};

/* A channel, a metadata record, an attachment or a chunk; or, with MCAP_MESSAGE, a run of whole records that are
 * messages outside any chunk. */
struct mcap_item {
    struct mcap_record record;

    /* These are known only for a chunk with a good seal. The counts are channel ids of two bytes, each with a count of
     * eight, and last until the next step. */
    bool is_sealed;
    struct mcap_period period;
    struct mcap_span counts;
};

/* `walk` is all zeros or was used before. No record begins at or after `end`. */
void mcap_walk_begin(struct mcap_walk *walk, struct mcap_input *input, uint64_t offset, uint64_t end);

/* Returns false at the end, and if the input has failed. */
bool mcap_walk_next(struct mcap_walk *walk, struct mcap_item *item);

/* At the end, adds the chunks that were lost since the last one. `chunk_count` is the summary's, or NULL. */
void mcap_walk_finish(struct mcap_walk *walk, const uint64_t *chunk_count);

void mcap_walk_free(struct mcap_walk *walk);

/* Returns where to begin a walk for the record at this offset: at its seal, if it has one. */
uint64_t mcap_offset_with_seal(struct mcap_input *input, uint64_t offset);

#endif
