/* Writing a recording. Values are encoded on the caller's thread, and chunks are compressed and written on another, so
 * the caller waits for the disk only once that is far behind. A writer is for one thread at a time. */
#ifndef RECORD_FILE_WRITER_H
#define RECORD_FILE_WRITER_H

#include <tactus/type.h>

struct recording_writer;

/* What a recording says of its runtime. The times that a writer is given are on that runtime's clock. */
struct recording_head {
    const char *name;
    bool is_virtual;
    int64_t wall_offset_ns;
    const char *table;       /* YAML */
    const char *definitions; /* JSON Lines, as in record/box/definition.h */
};

/* An existing file is refused with TCT_BUSY unless `overwrites`. "-" is standard output. */
enum tct_status recording_writer_open(const char *path, bool overwrites, const struct recording_head *head,
                                      struct recording_writer **writer, struct tct_error *error);

/* `name` has no leading slash, and may be that of an earlier topic. Topics are numbered from 0, as a reader will find
 * them. With a NULL type the topic's messages are bytes of any length. It retains the type. */
enum tct_status recording_writer_add_topic(struct recording_writer *writer, const char *name,
                                           const struct tct_type *type, size_t *topic, struct tct_error *error);

/* `message->value` is any bytes of the type's size, at any alignment, and `size` counts only without a type. A failure
 * is kept for the next two calls to return, and nothing more is written after it. */
struct tct_message;
void recording_writer_put(struct recording_writer *writer, const struct tct_message *message);

/* Call it every few tens of milliseconds. It ends a chunk that has been open for long, so that what is on the disk is
 * never more than a second old, and returns the first failure so far. */
enum tct_status recording_writer_poll(struct recording_writer *writer, struct tct_error *error);

uint64_t recording_writer_bytes(const struct recording_writer *writer);

/* Writes the rest and the index, waits for the disk, and frees the writer whatever the outcome. Takes NULL.
 * `file_bytes` may be NULL. */
enum tct_status recording_writer_close(struct recording_writer *writer, uint64_t *file_bytes, struct tct_error *error);

/* For repair. Such a writer's file gets its name only when it has been closed without a failure. `lost_chunks` is how
 * many chunks are known to be missing from it. Discarding frees the writer, and leaves no file. */
enum tct_status recording_writer_open_draft(const char *path, bool overwrites, const struct recording_head *head,
                                            struct recording_writer **writer, struct tct_error *error);
void recording_writer_note_lost(struct recording_writer *writer, uint64_t lost_chunks);
void recording_writer_discard(struct recording_writer *writer);

#endif
