/* The threads between a writer and its file. One compresses and writes batches of records, and another waits for the
 * disk, so that a slow sync holds nothing up. Both block signals: SIGPIPE and SIGXFSZ become errors. Functions give 0
 * or an errno, which is the first failure so far. */
#ifndef RECORD_MCAP_PIPELINE_H
#define RECORD_MCAP_PIPELINE_H

#include "record/mcap/fields.h"

struct mcap_batch {
    struct mcap_buffer records; /* that belong in no chunk, and go before this one */
    struct mcap_buffer chunk;
};

void mcap_batch_free(struct mcap_batch *batch);

struct mcap_pipeline;

/* `directory` has the file's name, which is synced too, or is NULL for a pipe or a device. */
int mcap_pipeline_start(int fd, const char *directory, struct mcap_pipeline **pipeline);

/* Takes the batch's contents over and leaves it empty. It waits while the queue is full. */
int mcap_pipeline_push(struct mcap_pipeline *pipeline, struct mcap_batch *batch);

/* Waits until all that was pushed has been written. */
int mcap_pipeline_drain(struct mcap_pipeline *pipeline);

int mcap_pipeline_failure(struct mcap_pipeline *pipeline);
uint64_t mcap_pipeline_bytes(struct mcap_pipeline *pipeline);

/* Writes the rest, and the summary if `finishes`; waits for the disk; and frees the pipeline. */
int mcap_pipeline_stop(struct mcap_pipeline *pipeline, bool finishes, uint64_t *file_bytes);

#endif
