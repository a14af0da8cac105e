/* Walking through the data section of an MCAP file. */
#include "record/mcap/walk.h"

#include "base/util.h"

enum {
    MESSAGE_RUN_BYTES = 1 << 20,
    MOST_SEALED_BYTES = 1 << 20,
    SEARCH_BYTES = 16 << 10,
};

/* The fields of the data section's records: a digit is a number of that many bytes, and 's' and 'S' are bytes after
 * their length in four and in eight. Channels are not searched for, since chunks and the summary hold copies of them.
 */
static const struct layout {
    const char *fields;
    bool is_searched_for;
} layouts[] = {
    [MCAP_HEADER] = {"ss", false},        [MCAP_SCHEMA] = {"2sss", false},     [MCAP_CHANNEL] = {"22sss", false},
    [MCAP_CHUNK] = {"8884sS", true},      [MCAP_MESSAGE_INDEX] = {"2s", true}, [MCAP_METADATA] = {"ss", true},
    [MCAP_ATTACHMENT] = {"88ssS4", true}, [MCAP_DATA_END] = {"4", false},
};

static struct layout layout_of(enum mcap_opcode opcode)
{
    return opcode < COUNT_OF(layouts) ? layouts[opcode] : (struct layout){0};
}

/* Whether the lengths of its fields add up to the record's. Its last field may still run past the file's end. */
static bool adds_up(struct mcap_input *input, const struct mcap_record *record)
{
    const char *field = layout_of(record->opcode).fields;
    if (!field)
        return false;
    uint64_t offset = record->content;
    for (; *field && offset <= mcap_record_end(record); field++) {
        const bool is_number = *field != 's' && *field != 'S';
        const size_t size = is_number ? (size_t)(*field - '0') : *field == 's' ? 4 : 8;
        uint64_t length = 0;
        if (!is_number && (!mcap_read_number(input, offset, size, &length) || length > record->length))
            return false;
        offset += size + length;
    }
    return offset == mcap_record_end(record);
}

struct seal {
    uint64_t covered_bytes;
    uint32_t crc;
};

/* Returns whether a seal lies here whose own checksum is right. */
static bool read_seal(struct mcap_input *input, uint64_t offset, struct seal *seal)
{
    uint8_t bytes[MCAP_SEAL_BYTES];
    if (!mcap_read(input, offset, bytes, sizeof bytes) || bytes[0] != MCAP_SEAL)
        return false;
    struct mcap_span fields = {.data = bytes + 1, .size = sizeof bytes - 1};
    const uint64_t length = mcap_take_number(&fields, 8);
    seal->covered_bytes = mcap_take_number(&fields, 4);
    seal->crc = (uint32_t)mcap_take_number(&fields, 4);
    return mcap_take_number(&fields, 4) == mcap_crc(0, bytes, sizeof bytes - 4) &&
           seal->covered_bytes <= MOST_SEALED_BYTES && length >= MCAP_SEAL_BYTES - MCAP_PREFIX_BYTES &&
           length - (MCAP_SEAL_BYTES - MCAP_PREFIX_BYTES) <= seal->covered_bytes;
}

uint64_t mcap_offset_with_seal(struct mcap_input *input, uint64_t offset)
{
    const bool has_seal = offset >= MCAP_SEAL_BYTES && read_seal(input, offset - MCAP_SEAL_BYTES, &(struct seal){0});
    return has_seal ? offset - MCAP_SEAL_BYTES : offset;
}

/* `prefix` has the bytes at `offset`, which rule out nearly every place without another read. */
static bool begins_record(struct mcap_input *input, uint64_t offset, const uint8_t *prefix)
{
    if ((prefix[0] != MCAP_SEAL && !layout_of(prefix[0]).is_searched_for) || memcmp(prefix + 5, "\0\0\0", 4) != 0)
        return false;
    struct mcap_record record;
    if (prefix[0] == MCAP_SEAL)
        return read_seal(input, offset, &(struct seal){0});
    return mcap_read_prefix(input, offset, &record) && record.length >= MCAP_INDEX_ENTRY_BYTES &&
           adds_up(input, &record) && mcap_record_end(&record) <= input->size;
}

/* Moves on to the next record after the one at `offset`, or to the end. What leads to no record is where the file was
 * cut off, and does not count as damage. */
static void search(struct mcap_walk *walk)
{
    uint8_t piece[SEARCH_BYTES];
    walk->has_searched = true;
    for (uint64_t offset = walk->offset + 1; offset + MCAP_PREFIX_BYTES <= walk->end;) {
        const size_t size = (size_t)min_i64((int64_t)(walk->end - offset), sizeof piece);
        if (!mcap_read(walk->input, offset, piece, size))
            return;
        for (size_t i = 0; i + MCAP_PREFIX_BYTES <= size; i++, offset++) {
            if (begins_record(walk->input, offset, piece + i)) {
                walk->offset = offset;
                walk->searches++;
                return;
            }
        }
    }
    walk->offset = walk->end;
}

/* No more chunks can have been lost than would have fitted. */
static void reach_chunk(struct mcap_walk *walk, uint64_t number)
{
    if (number > walk->chunk_count && number <= walk->offset / MCAP_CHUNK_HEADER_BYTES + walk->chunk_count)
        walk->lost_chunks += number - walk->chunk_count;
    walk->chunk_count = number;
    walk->searches = 0;
}

static uint64_t sum_of_counts(struct mcap_span counts)
{
    uint64_t sum = 0;
    while (counts.size > 0) {
        mcap_take(&counts, 2);
        const uint64_t count = mcap_take_number(&counts, 8);
        sum += count < UINT32_MAX && !counts.has_failed ? count : UINT32_MAX;
    }
    return sum;
}

/* Passes the chunk at `offset` with its indexes, given its seal's fields and its header. Returns false, so that the
 * chunk is taken as unsealed, unless the indexes are there: that bounds the counts, and rules out an end of zeros. */
static bool pass_sealed_chunk(struct mcap_walk *walk, struct mcap_span seal, struct mcap_span header,
                              struct mcap_item *item)
{
    reach_chunk(walk, mcap_take_number(&seal, 8));
    const uint64_t index_bytes = mcap_take_number(&seal, 8);
    *item = (struct mcap_item){.is_sealed = true, .period.count = sum_of_counts(seal), .counts = seal};
    mcap_take(&header, MCAP_PREFIX_BYTES);
    item->period.start_time = mcap_take_number(&header, 8);
    item->period.end_time = mcap_take_number(&header, 8);

    struct mcap_record index;
    if (!mcap_read_prefix(walk->input, walk->offset, &item->record) || item->record.opcode != MCAP_CHUNK ||
        !mcap_read_prefix(walk->input, mcap_record_end(&item->record), &index) || index.opcode != MCAP_MESSAGE_INDEX ||
        index_bytes > walk->input->size - mcap_record_end(&item->record) ||
        item->period.count > index_bytes / MCAP_INDEX_ENTRY_BYTES)
        return false;
    walk->offset = mcap_record_end(&item->record) + index_bytes;
    walk->chunk_count++;
    return true;
}

/* Returns whether that gave an item. A record that fails its seal is passed over, but for a chunk, which has a checksum
 * of its own for all that matters. */
static bool pass_seal(struct mcap_walk *walk, const struct mcap_record *record, const struct seal *seal,
                      struct mcap_item *item)
{
    const uint64_t covered = walk->offset + MCAP_SEAL_BYTES;
    const uint64_t own_bytes = mcap_record_end(record) - covered;
    const bool is_of_chunk = own_bytes > 0 && seal->covered_bytes == own_bytes + MCAP_CHUNK_HEADER_BYTES;
    const bool holds = mcap_load(walk->input, covered, seal->covered_bytes, &walk->seal) &&
                       mcap_crc(0, walk->seal.data, walk->seal.size) == seal->crc;
    walk->has_seals = true;
    walk->offset = is_of_chunk || (holds && own_bytes == 0) ? mcap_record_end(record) : covered + seal->covered_bytes;
    if (!holds || !is_of_chunk)
        return false;
    struct mcap_span header = mcap_span_of(&walk->seal);
    const struct mcap_span fields = mcap_take(&header, own_bytes);
    return pass_sealed_chunk(walk, fields, header, item);
}

/* Tactus writes no messages outside chunks. Where it may have written the file, or after damage, what looks like one is
 * a piece of a chunk that no checksum vouches for. */
static bool pass_messages(struct mcap_walk *walk, struct mcap_item *item)
{
    const uint64_t start = walk->offset;
    struct mcap_record next;
    while (!walk->has_seals && !walk->has_searched && walk->offset - start < MESSAGE_RUN_BYTES &&
           mcap_read_prefix(walk->input, walk->offset, &next) && next.opcode == MCAP_MESSAGE &&
           mcap_record_end(&next) <= walk->input->size)
        walk->offset = mcap_record_end(&next);
    *item = (struct mcap_item){.record = {MCAP_MESSAGE, start, walk->offset - start}};
    return walk->offset > start;
}

static bool pass_record(struct mcap_walk *walk, const struct mcap_record *record, struct mcap_item *item)
{
    const enum mcap_opcode opcode = record->opcode;
    if (opcode == MCAP_DATA_END || mcap_record_end(record) > walk->input->size) {
        walk->offset = walk->end;
        return false;
    }
    walk->offset = mcap_record_end(record);
    walk->chunk_count += opcode == MCAP_CHUNK;
    *item = (struct mcap_item){.record = *record};
    return opcode == MCAP_CHANNEL || opcode == MCAP_METADATA || opcode == MCAP_ATTACHMENT || opcode == MCAP_CHUNK;
}

/* Moves on, and returns whether that gave an item. */
static bool step(struct mcap_walk *walk, struct mcap_item *item)
{
    struct mcap_record record;
    struct seal seal;
    if (mcap_read_prefix(walk->input, walk->offset, &record)) {
        const bool is_private = record.opcode > MCAP_SEAL && !walk->has_seals;
        if (read_seal(walk->input, walk->offset, &seal))
            return pass_seal(walk, &record, &seal, item);
        if (adds_up(walk->input, &record) || (is_private && mcap_record_end(&record) <= walk->input->size))
            return pass_record(walk, &record, item);
        if (pass_messages(walk, item))
            return true;
    }
    search(walk);
    return false;
}

bool mcap_walk_next(struct mcap_walk *walk, struct mcap_item *item)
{
    while (walk->offset < walk->end && !walk->input->failure)
        if (step(walk, item))
            return true;
    return false;
}

void mcap_walk_begin(struct mcap_walk *walk, struct mcap_input *input, uint64_t offset, uint64_t end)
{
    *walk = (struct mcap_walk){.input = input, .offset = offset, .end = end, .seal = walk->seal};
}

void mcap_walk_finish(struct mcap_walk *walk, const uint64_t *chunk_count)
{
    const uint64_t doubts = chunk_count && walk->has_seals ? 0 : walk->searches;
    const uint64_t lost_before = walk->lost_chunks;
    reach_chunk(walk, chunk_count ? *chunk_count : walk->chunk_count);
    if (walk->lost_chunks == lost_before)
        walk->lost_chunks += doubts;
}

void mcap_walk_free(struct mcap_walk *walk)
{
    mcap_buffer_free(&walk->seal);
}
