/* Unpacking and checking a chunk. */
#include "record/mcap/chunk.h"

#include <errno.h>
#include <zstd.h>

static bool decompress(struct mcap_chunk *chunk, struct mcap_input *input, struct mcap_span packed, uint64_t size)
{
    /* The frame's own header must agree before memory is set aside. One that was streamed has no size there. */
    const unsigned long long first_frame_size = ZSTD_getFrameContentSize(packed.data, packed.size);
    const bool is_one_frame = ZSTD_findFrameCompressedSize(packed.data, packed.size) == packed.size;
    if (size > MCAP_MOST_CHUNK_BYTES || first_frame_size == ZSTD_CONTENTSIZE_ERROR ||
        (is_one_frame && first_frame_size != ZSTD_CONTENTSIZE_UNKNOWN && first_frame_size != size))
        return false;
    if (!chunk->decompressor)
        chunk->decompressor = ZSTD_createDCtx();
    uint8_t *room = mcap_reserve(&chunk->unpacked, size);
    if (!room || !chunk->decompressor) {
        input->failure = ENOMEM;
        return false;
    }
    chunk->rest = (struct mcap_span){.data = room, .size = size};
    return ZSTD_decompressDCtx(chunk->decompressor, room, size, packed.data, packed.size) == size;
}

static bool unpack(struct mcap_chunk *chunk, struct mcap_input *input, struct mcap_span content)
{
    mcap_take(&content, 16); /* its times */
    const uint64_t size = mcap_take_number(&content, 8);
    const uint64_t crc = mcap_take_number(&content, 4);
    const struct mcap_span compression = mcap_take_string(&content);
    chunk->rest = mcap_take(&content, mcap_take_number(&content, 8));
    if (mcap_span_is(compression, "lz4"))
        input->failure = ENOTSUP;
    const bool is_unpacked = mcap_span_is(compression, MCAP_ZSTD) ? decompress(chunk, input, chunk->rest, size)
                                                                  : compression.size == 0 && chunk->rest.size == size;
    return !content.has_failed && is_unpacked && (crc == 0 || crc == mcap_crc(0, chunk->rest.data, size));
}

bool mcap_chunk_load(struct mcap_chunk *chunk, struct mcap_input *input, const struct mcap_record *record)
{
    bool is_good = mcap_load(input, record->content, record->length, &chunk->packed);
    chunk->rest = mcap_span_of(&chunk->packed);
    if (is_good && record->opcode == MCAP_CHUNK)
        is_good = unpack(chunk, input, chunk->rest);
    if (!is_good)
        chunk->rest = (struct mcap_span){0};
    return is_good;
}

void mcap_chunk_free(struct mcap_chunk *chunk)
{
    mcap_buffer_free(&chunk->packed);
    mcap_buffer_free(&chunk->unpacked);
    ZSTD_freeDCtx(chunk->decompressor);
}
