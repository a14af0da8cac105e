/* Turning the black box's entries into a recording's messages. */
#ifndef RECORD_TRANSCRIPT_H
#define RECORD_TRANSCRIPT_H

#include "record/box/memory.h"
#include "record/notes/notes.h"

#include <tactus/recorder.h>
#include <tactus/recording.h>

#define REPLAY_TOPIC "tactus/replay"

struct transcript;

struct transcript_setup {
    const char *path;
    bool overwrites;
    bool is_virtual;
    int64_t wall_offset_ns;
};

/* Makes the file. The memory must outlast the transcript. */
enum tct_status transcript_open(const struct box_memory *memory, const struct transcript_setup *setup,
                                struct transcript **transcript, struct tct_error *error);

/* Ends the file, and frees the transcript whatever the outcome. It fills in what it knows of `stats`. */
enum tct_status transcript_close(struct transcript *transcript, struct tct_recorder_stats *stats,
                                 struct tct_error *error);
void transcript_read_stats(const struct transcript *transcript, struct tct_recorder_stats *stats);

/* Around each run of the calls below, after its entries have been fetched. The second returns the first failure so
 * far. */
void transcript_begin_pass(struct transcript *transcript);
enum tct_status transcript_end_pass(struct transcript *transcript, struct tct_error *error);

/* The entry is whole, but need not be trusted otherwise. */
void transcript_take(struct transcript *transcript, size_t lane, const struct entry *entry);

/* Entries are missing from a lane, or with BOX_LANES from all of them. The loss's `source` is filled in. */
void transcript_note_loss(struct transcript *transcript, size_t lane, struct loss loss);

/* Takes the report over. One that is older than the latest is passed over. */
void transcript_take_report(struct transcript *transcript, json_t *report, bool is_last);

/* Copies a message of one of Tactus's own topics from another recording. */
void transcript_copy(struct transcript *transcript, const struct tct_topic *topic, const struct tct_message *message);

#endif
