/* Writing an MCAP file: records are gathered into batches here, on the caller's thread, and the pipeline does the rest.
 * Functions give 0 or an errno, which is the first failure so far. Those that give nothing keep theirs for later. */
#ifndef RECORD_MCAP_WRITER_H
#define RECORD_MCAP_WRITER_H

#include "record/mcap/pipeline.h"

struct mcap_writer {
    struct mcap_pipeline *pipeline;
    struct mcap_batch batch;
    int64_t due_ns; /* when the batch must go; 0 while it is empty */
    uint16_t schema_count, channel_count;
    struct mcap_buffer *unused_channels; /* by id, each one's record until its first message */
    int failure;
};

/* The first two arguments after the writer are as for mcap_pipeline_start. After a failure there is nothing to close.
 */
int mcap_writer_open(struct mcap_writer *writer, int fd, const char *directory, const char *profile,
                     const char *library);

/* `pairs` is as for mcap_put_map. */
void mcap_writer_add_metadata(struct mcap_writer *writer, const char *name, const char *const *pairs);
void mcap_writer_attach(struct mcap_writer *writer, const char *name, const char *media_type, const char *text);

/* These two return the id, which counts from 1. The caller keeps each count below MCAP_CHANNEL_IDS. */
uint16_t mcap_writer_add_schema(struct mcap_writer *writer, const char *name, const char *encoding, const char *text);
uint16_t mcap_writer_add_channel(struct mcap_writer *writer, uint16_t schema, const char *topic, const char *encoding,
                                 const char *const *pairs);

/* Returns the place in the chunk for the message's data, with room for `most_bytes`; or NULL after a failure.
 * `message->data` is not looked at. Unless it gave NULL, call mcap_writer_end_message next. */
uint8_t *mcap_writer_begin_message(struct mcap_writer *writer, const struct mcap_message *message, size_t most_bytes);
void mcap_writer_end_message(struct mcap_writer *writer, size_t size);

/* Sends off a batch that has been open for long. */
int mcap_writer_poll(struct mcap_writer *writer);

/* Waits until all that it was given has been written. */
int mcap_writer_flush(struct mcap_writer *writer);

/* Without `finishes`, the file is left as if it had been cut off. The descriptor stays open. */
int mcap_writer_close(struct mcap_writer *writer, bool finishes, uint64_t *file_bytes);

#endif
