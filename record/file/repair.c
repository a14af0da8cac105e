/* Repairing a recording: all that can be read of it is written again. Sequence numbers stay as they are, so a gap shows
 * in the copy too. */
#include "record/file/recording.h"

enum {
    BYTES_BETWEEN_REPORTS = 4 << 20
};

struct repair {
    struct tct_recording *recording;
    struct recording_writer *writer;
    int (*on_progress)(double share, void *context);
    void *context;
};

static enum tct_status copy_topics(const struct repair *repair, struct tct_error *error)
{
    const struct topics *topics = &repair->recording->topics;
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < topics->count && status == TCT_OK; i++)
        status =
            recording_writer_add_topic(repair->writer, topics->each[i].name, topics->each[i].type, &(size_t){0}, error);
    return status;
}

static enum tct_status report(const struct repair *repair, struct tct_error *error)
{
    if (repair->on_progress && repair->on_progress(pass_progress(repair->recording), repair->context) != 0)
        return FAIL(error, TCT_CANCELLED, "the repair was cancelled");
    return recording_writer_poll(repair->writer, error);
}

static enum tct_status copy_messages(const struct repair *repair, struct tct_error *error)
{
    size_t unreported_bytes = 0;
    struct tct_message message;
    struct tct_error cause;
    enum tct_status status = report(repair, &cause);
    while (status == TCT_OK && (status = tct_recording_next(repair->recording, &message, &cause)) == TCT_OK) {
        recording_writer_put(repair->writer, &message);
        unreported_bytes += MCAP_MESSAGE_HEADER_BYTES + message.size;
        if (unreported_bytes >= BYTES_BETWEEN_REPORTS) {
            unreported_bytes = 0;
            status = report(repair, &cause);
        }
    }
    return status == TCT_EMPTY ? report(repair, error) : error_pass(error, &cause);
}

static void select_all(struct tct_recording *recording)
{
    tct_recording_select(recording, NULL, 0, INT64_MIN, INT64_MAX, NULL);
}

enum tct_status tct_recording_repair(struct tct_recording *recording, const char *path, bool overwrites,
                                     int (*on_progress)(double share, void *context), void *context,
                                     struct tct_error *error)
{
    enum tct_status status = recording_check_call(__func__, recording && path, error);
    if (status != TCT_OK)
        return status;
    if (recording_is_at(recording, path))
        return FAIL(error, TCT_INVALID, "%s is the file that is being repaired; give the copy another name", path);
    struct repair repair = {.recording = recording, .on_progress = on_progress, .context = context};
    status = recording_writer_open_draft(path, overwrites, &recording->head, &repair.writer, error);
    if (status != TCT_OK)
        return status;
    select_all(recording);
    status = copy_topics(&repair, error);
    if (status == TCT_OK)
        status = copy_messages(&repair, error);
    select_all(recording);
    if (status != TCT_OK) {
        recording_writer_discard(repair.writer);
        return status;
    }
    recording_writer_note_lost(repair.writer, recording_damage(recording));
    return recording_writer_close(repair.writer, NULL, error);
}
