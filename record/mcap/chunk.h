/* Unpacking and checking a chunk, and going through its records. */
#ifndef RECORD_MCAP_CHUNK_H
#define RECORD_MCAP_CHUNK_H

#include "record/mcap/input.h"

/* All zeros is empty. */
struct mcap_chunk {
    struct mcap_span rest; /* the records that have not been taken; it has failed if one of them was not whole */
    struct mcap_buffer packed, unpacked;
    struct ZSTD_DCtx_s *decompressor;
};

/* `record` is a chunk or a run of messages, from a walk. Returns false if it is damaged or the input has failed, which
 * for lz4 it does with ENOTSUP. */
bool mcap_chunk_load(struct mcap_chunk *chunk, struct mcap_input *input, const struct mcap_record *record);

void mcap_chunk_free(struct mcap_chunk *chunk);

/* Takes the next message, or the next channel's record, which is then `message->data`. Returns false at the end. */
static inline bool mcap_chunk_next(struct mcap_chunk *chunk, enum mcap_opcode *opcode, struct mcap_message *message)
{
    uint64_t high = 0;
    for (struct mcap_span content; mcap_take_record(&chunk->rest, opcode, &content);) {
        if (*opcode == MCAP_SEQUENCE_HIGH) {
            high = mcap_take_number(&content, 4);
        } else if (*opcode == MCAP_CHANNEL) {
            *message = (struct mcap_message){.data = content};
            return true;
        } else if (*opcode == MCAP_MESSAGE) {
            *message = mcap_message_from(content);
            message->sequence |= high << 32;
            return true;
        }
    }
    return false;
}

#endif
