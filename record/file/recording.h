/* An open recording, as the files that read it share it. */
#ifndef RECORD_FILE_RECORDING_H
#define RECORD_FILE_RECORDING_H

#include "base/context.h"
#include "base/error.h"
#include "record/file/reader.h"
#include "record/file/topics.h"
#include "record/mcap/chunk.h"
#include "record/mcap/summary.h"
#include "record/mcap/walk.h"

/* How far one pass through the file has got. */
struct pass {
    uint64_t bad_chunks;  /* which the walk has found, and which failed a check */
    bool is_chunk_bad;    /* the one that is being read has been counted so */
    uint64_t chunk_start; /* in the file, of that one */
    size_t chunk_size;    /* unpacked */
    bool has_ended;
};

struct tct_recording {
    char *path;
    struct mcap_input input;
    struct mcap_summary summary;
    uint64_t data_end; /* no record of the data section begins after this */

    struct recording_head head; /* which points at the next three */
    char name[TCT_NAME_SIZE];
    char *table, *definitions;
    struct mcap_period period;

    uint64_t inherited_damage; /* chunks that a repair left out, and attachments that are lost */
    uint64_t found_damage;     /* the most chunks that one pass has missed */

    struct mcap_walk walk;
    struct mcap_chunk chunk;
    struct pass pass;
    int64_t from_ns, until_ns;
    struct mcap_buffer value;

    struct topics topics;
};

/* The first line of each public call. */
static inline enum tct_status recording_check_call(const char *function, bool has_arguments, struct tct_error *error)
{
    const enum tct_status status = context_may_block(function, error);
    if (status == TCT_OK && !has_arguments)
        return FAIL(error, TCT_INVALID, "%s was given NULL for an argument that it needs", function);
    return status;
}

/* Says how the input has failed, or returns TCT_OK. */
enum tct_status recording_input_status(const struct tct_recording *recording, struct tct_error *error);

/* A pass goes through the file's items from its beginning, and counts the damage on its way. */
void pass_begin(struct tct_recording *recording);
bool pass_next(struct tct_recording *recording, struct mcap_item *item);

/* Makes the item's records the chunk's, or returns false. */
bool pass_load_chunk(struct tct_recording *recording, const struct mcap_item *item);

/* Counts the chunk that was loaded last as damaged, unless it has been. */
void pass_note_damage(struct tct_recording *recording);

uint64_t recording_damage(const struct tct_recording *recording);
double pass_progress(const struct tct_recording *recording);

/* Reads the metadata and the attachments. */
enum tct_status recording_read_head(struct tct_recording *recording, struct tct_error *error);

/* Takes from a later copy of the metadata what only that can know. Other records are left alone. */
void recording_take_late_metadata(struct tct_recording *recording, const struct mcap_item *item);

/* Finds the topics, their counts and the times. */
enum tct_status recording_survey(struct tct_recording *recording, struct tct_error *error);

static inline int64_t recording_time(const struct tct_recording *recording, uint64_t wall_ns)
{
    return (int64_t)(wall_ns - (uint64_t)recording->head.wall_offset_ns);
}

#endif
