/* Laying records out as an MCAP file: it compresses, seals and indexes them, and ends with the summary. It never seeks,
 * so a pipe will do. Functions give 0 or an errno, and nothing is written after the first failure. */
#ifndef RECORD_MCAP_OUTPUT_H
#define RECORD_MCAP_OUTPUT_H

#include "record/mcap/fields.h"

struct mcap_output;

/* `directory` is for a temporary file, and must outlast it. Returns NULL if memory runs out. */
struct mcap_output *mcap_output_create(int fd, const char *directory);
void mcap_output_destroy(struct mcap_output *output); /* takes NULL, and leaves the descriptor open */

/* Writes whole records that belong in no chunk: first the header, and then schemas, channels, attachments and metadata.
 * Channels are numbered from 1, in order. */
int mcap_output_records(struct mcap_output *output, struct mcap_span records);

/* Writes whole records, of which at least one is a message, as a chunk with its indexes. */
int mcap_output_chunk(struct mcap_output *output, struct mcap_span records);

int mcap_output_finish(struct mcap_output *output);

uint64_t mcap_output_bytes(const struct mcap_output *output);

#endif
