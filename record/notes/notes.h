/* A recording's topics under /tactus/, but for replay's: counters, misses, events, log lines and the like. */
#ifndef RECORD_NOTES_NOTES_H
#define RECORD_NOTES_NOTES_H

#include "record/file/writer.h"

#include <jansson.h>

struct notes;

/* Adds the topics to the writer, which must outlast the notes. */
enum tct_status notes_open(struct recording_writer *writer, struct notes **notes, struct tct_error *error);
void notes_close(struct notes *notes); /* takes NULL */

/* Takes over a report of the runtime, which is no older than the one before. It writes the misses, skips, events, log
 * lines and fault that are new. It writes the counters and the report itself once a second, when the state or the fault
 * has changed, and with `is_last`. It takes NULL. */
void notes_take_report(struct notes *notes, json_t *report, bool is_last);

/* Writes a message that another recording has in the topic of that name. */
void notes_copy(struct notes *notes, const char *topic, const struct tct_message *message);

/* `value` is JSON. Without `is_change`, it is what the parameter had when the recording first met it. */
void notes_put_param(struct notes *notes, int64_t time_ns, const char *name, const char *value, bool is_change);

/* A command that ran. `fields` is JSON. */
void notes_put_command(struct notes *notes, int64_t time_ns, const char *name, const char *cycle, const char *fields);

/* A time from which values are missing. */
struct loss {
    int64_t from_ns, until_ns;
    uint64_t values;
    const char *source;   /* the cycle that wrote them, a channel that a peer wrote, or "" for other threads */
    bool was_overwritten; /* before the recorder came, as between the time around a fault and the latest seconds */
};

void notes_put_loss(struct notes *notes, const struct loss *loss);

#endif
