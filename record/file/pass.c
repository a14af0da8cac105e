/* One pass through a recording's file, and the damage that it finds. */
#include "base/error.h"
#include "record/file/recording.h"

enum tct_status recording_input_status(const struct tct_recording *recording, struct tct_error *error)
{
    const int failure = recording->input.failure;
    if (!failure)
        return TCT_OK;
    if (failure == ENOMEM)
        return FAIL_NO_MEMORY(error);
    if (failure == ENODATA)
        return FAIL(error, TCT_IO_ERROR, "%s has become shorter while it was being read", recording->path);
    if (failure == ENOTSUP)
        return FAIL(error, TCT_IO_ERROR, "%s has been compressed with lz4; Tactus reads only zstd, or no compression",
                    recording->path);
    error_set(error, TCT_IO_ERROR, failure, "cannot read %s", recording->path);
    return TCT_IO_ERROR;
}

/* The most of any one pass, so that reading a chunk twice does not count it twice. */
static uint64_t found_damage(const struct tct_recording *recording)
{
    const uint64_t in_this_pass = recording->pass.bad_chunks + recording->walk.lost_chunks;
    return in_this_pass > recording->found_damage ? in_this_pass : recording->found_damage;
}

uint64_t recording_damage(const struct tct_recording *recording)
{
    return recording->inherited_damage + found_damage(recording);
}

void pass_begin(struct tct_recording *recording)
{
    recording->found_damage = found_damage(recording);
    recording->pass = (struct pass){0};
    recording->chunk.rest = (struct mcap_span){0};
    mcap_walk_begin(&recording->walk, &recording->input, MCAP_MAGIC_BYTES, recording->data_end);
}

void pass_note_damage(struct tct_recording *recording)
{
    recording->pass.bad_chunks += !recording->pass.is_chunk_bad;
    recording->pass.is_chunk_bad = true;
}

bool pass_next(struct tct_recording *recording, struct mcap_item *item)
{
    if (recording->chunk.rest.has_failed)
        pass_note_damage(recording);
    recording->chunk.rest = (struct mcap_span){0};
    if (mcap_walk_next(&recording->walk, item))
        return true;
    if (!recording->input.failure && !recording->pass.has_ended) {
        mcap_walk_finish(&recording->walk, recording->summary.is_believable ? &recording->summary.chunk_count : NULL);
        recording->pass.has_ended = true;
    }
    return false;
}

bool pass_load_chunk(struct tct_recording *recording, const struct mcap_item *item)
{
    const bool is_good = mcap_chunk_load(&recording->chunk, &recording->input, &item->record);
    recording->pass.is_chunk_bad = false;
    recording->pass.chunk_start = item->record.content;
    recording->pass.chunk_size = recording->chunk.rest.size;
    /* One that runs into the zeros at the end is where the file was cut off. */
    if (!is_good && !recording->input.failure && mcap_record_end(&item->record) <= recording->data_end)
        pass_note_damage(recording);
    return is_good;
}

double pass_progress(const struct tct_recording *recording)
{
    const struct pass *pass = &recording->pass;
    if (pass->has_ended)
        return 1;
    double offset = (double)recording->walk.offset;
    if (recording->chunk.rest.size > 0)
        offset -= (offset - (double)pass->chunk_start) * (double)recording->chunk.rest.size / (double)pass->chunk_size;
    offset -= MCAP_MAGIC_BYTES;
    return offset < (double)recording->data_end ? offset / (double)recording->data_end : 1;
}
