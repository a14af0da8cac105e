/* The bytes of an MCAP file that is being read. They are copied and not mapped, so that a file that shrinks gives an
 * error and no signal. What is added to the file after it was opened is not seen. */
#ifndef RECORD_MCAP_INPUT_H
#define RECORD_MCAP_INPUT_H

#include "record/mcap/fields.h"

enum {
    MCAP_WINDOW_BYTES = 4096
};

/* It begins with the first two, and zeros. */
struct mcap_input {
    int fd;
    uint64_t size;
    int failure; /* an errno; ENODATA if the file has shrunk. No read succeeds until it is cleared. */
    uint64_t window_offset;
    size_t window_size;
    uint8_t window[MCAP_WINDOW_BYTES]; /* which spares neighbouring small reads their system calls */
};

/* These return false for bytes past the end, and after a failure. The second replaces what the buffer holds, and
 * returns false also for more than MCAP_MOST_CHUNK_BYTES. */
bool mcap_read(struct mcap_input *input, uint64_t offset, void *bytes, size_t size);
bool mcap_load(struct mcap_input *input, uint64_t offset, uint64_t size, struct mcap_buffer *buffer);
bool mcap_read_number(struct mcap_input *input, uint64_t offset, size_t size, uint64_t *number);
bool mcap_read_crc(struct mcap_input *input, uint64_t offset, uint64_t size, uint32_t *crc);

/* Where a record lies. */
struct mcap_record {
    enum mcap_opcode opcode;
    uint64_t content, length; /* the offset and the size of what follows its prefix */
};

/* Reads a record's prefix, whose length is not checked against the file. It cannot make an offset overflow. */
bool mcap_read_prefix(struct mcap_input *input, uint64_t offset, struct mcap_record *record);

static inline uint64_t mcap_record_end(const struct mcap_record *record)
{
    return record->content + record->length;
}

/* Returns the file's size without the zeros at its end, which a power loss can leave in place of data. */
uint64_t mcap_size_before_zeros(struct mcap_input *input);

#endif
