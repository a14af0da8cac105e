/* The bytes of an MCAP file that is being read. */
#include "record/mcap/input.h"

#include <errno.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 16 << 10
};

static size_t at_most(uint64_t size, size_t most)
{
    return size < most ? size : most;
}

static bool read_all(struct mcap_input *input, uint64_t offset, uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size && !input->failure;) {
        const ssize_t got = pread(input->fd, bytes + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            input->failure = got == 0 ? ENODATA : errno;
    }
    return !input->failure;
}

static bool has(const struct mcap_input *input, uint64_t offset, uint64_t size)
{
    return !input->failure && offset <= input->size && size <= input->size - offset;
}

bool mcap_read(struct mcap_input *input, uint64_t offset, void *bytes, size_t size)
{
    if (!has(input, offset, size))
        return false;
    if (size >= MCAP_WINDOW_BYTES)
        return read_all(input, offset, bytes, size);
    if (offset < input->window_offset || offset + size > input->window_offset + input->window_size) {
        const size_t window_size = at_most(input->size - offset, MCAP_WINDOW_BYTES);
        input->window_size = 0;
        if (!read_all(input, offset, input->window, window_size))
            return false;
        input->window_offset = offset;
        input->window_size = window_size;
    }
    memcpy(bytes, input->window + (offset - input->window_offset), size);
    return true;
}

bool mcap_load(struct mcap_input *input, uint64_t offset, uint64_t size, struct mcap_buffer *buffer)
{
    buffer->size = 0;
    if (!has(input, offset, size) || size > MCAP_MOST_CHUNK_BYTES)
        return false;
    uint8_t *room = mcap_reserve(buffer, size);
    if (!room)
        input->failure = ENOMEM;
    if (!room || !mcap_read(input, offset, room, size))
        return false;
    buffer->size = size;
    return true;
}

bool mcap_read_number(struct mcap_input *input, uint64_t offset, size_t size, uint64_t *number)
{
    *number = 0;
    return mcap_read(input, offset, number, size);
}

bool mcap_read_crc(struct mcap_input *input, uint64_t offset, uint64_t size, uint32_t *crc)
{
    *crc = 0;
    for (uint64_t done = 0; done < size; done += PIECE_BYTES) {
        uint8_t piece[PIECE_BYTES];
        const size_t piece_size = at_most(size - done, sizeof piece);
        if (!mcap_read(input, offset + done, piece, piece_size))
            return false;
        *crc = mcap_crc(*crc, piece, piece_size);
    }
    return true;
}

bool mcap_read_prefix(struct mcap_input *input, uint64_t offset, struct mcap_record *record)
{
    uint8_t prefix[MCAP_PREFIX_BYTES];
    if (!mcap_read(input, offset, prefix, sizeof prefix))
        return false;
    *record = (struct mcap_record){.opcode = prefix[0], .content = offset + sizeof prefix};
    memcpy(&record->length, prefix + 1, sizeof record->length);
    return record->length <= INT64_MAX / 2;
}

uint64_t mcap_size_before_zeros(struct mcap_input *input)
{
    static const uint8_t zeros[MCAP_WINDOW_BYTES];
    uint8_t piece[sizeof zeros];
    for (uint64_t end = input->size; end > 0;) {
        size_t size = at_most(end, sizeof piece);
        end -= size;
        if (!mcap_read(input, end, piece, size))
            break;
        if (memcmp(piece, zeros, size) == 0)
            continue;
        while (piece[size - 1] == 0)
            size--;
        return end + size;
    }
    return 0;
}
