/* The types of a recording's own topics, and their values from JSON. docs/recording-topics.md describes them. */
#ifndef RECORD_NOTES_TOPICS_H
#define RECORD_NOTES_TOPICS_H

#include <jansson.h>
#include <tactus/type.h>

enum note {
    NOTE_COUNTERS,
    NOTE_MISS,
    NOTE_SKIP,
    NOTE_EVENT,
    NOTE_LOG,
    NOTE_FAULT,
    NOTE_PARAM,
    NOTE_COMMAND,
    NOTE_LOSS,
    NOTE_REPORT,
    NOTE_COUNT
};

#define NOTE_JSON_BYTES 4095 /* the most that is kept of a parameter's value or a command's fields */

const char *note_topic_name(enum note note);

/* The caller releases the type. It is NULL for NOTE_REPORT, whose messages are JSON of any length. */
enum tct_status note_make_type(enum note note, struct tct_type **type, struct tct_error *error);

/* Fills in each field of `value` from the member of `entry` that goes with it. One that is missing gives 0 or "". */
void note_fill(enum note note, const struct tct_type *type, const json_t *entry, void *value);

#endif
