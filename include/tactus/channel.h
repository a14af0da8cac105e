/* Channels: fixed-size values between threads and processes, without locks. They work from open to close, running or
 * not.
 *
 *   latest  one writer; each reader gets the newest whole value, and neither side ever waits or retries
 *   fifo    any number of writers; each value goes to one reader, oldest first
 *   topic   the same, with a queue for each reader; a slow one loses only its own oldest values
 *
 * A reader, and the writer of a `latest`, is for one thread at a time. Other writers may be shared, unless the
 * channel is another process's. */
#ifndef TACTUS_CHANNEL_H
#define TACTUS_CHANNEL_H

#include <tactus/table.h>
#include <tactus/type.h>

TCT_BEGIN_DECLS

struct tct_writer;
struct tct_reader;

#define TCT_NOW INT64_C(-1)

struct tct_sample {
    uint64_t sequence; /* from 1; a gap is values that this reader did not get */
    int64_t time_ns;   /* when it was written; with `publish: at-deadline`, the release of the tick that wrote it */
    int64_t age_ns;
    bool is_new; /* this reader has not had it before */
};

/* Adds a channel, checked as a table's would be. blocking */
TCT_API enum tct_status tct_channel_add(struct tct_runtime *runtime, const struct tct_channel_config *config,
                                        struct tct_error *error);

/* Returns TCT_BUSY while a reader or writer has it open. blocking */
TCT_API enum tct_status tct_channel_remove(struct tct_runtime *runtime, const char *name, struct tct_error *error);

/* `size` must be the channel's: pass the sizeof of what will be written. A second writer of a `latest` gets TCT_BUSY.
 * Start and stop hooks may open and close; tct_close closes whatever is left. blocking */
TCT_API enum tct_status tct_writer_open(struct tct_runtime *runtime, const char *channel, size_t size,
                                        struct tct_writer **writer, struct tct_error *error);

/* The same for a type that a generated header gives. A channel with other fields is refused, and the error says which
 * differ. blocking */
TCT_API enum tct_status tct_writer_open_as(struct tct_runtime *runtime, const char *channel,
                                           const struct tct_type_id *type, struct tct_writer **writer,
                                           struct tct_error *error);

/* Takes NULL. blocking */
TCT_API enum tct_status tct_writer_close(struct tct_writer *writer);

/* The same for a program that has failed. If it has written another process's `latest`, that reads as TCT_STALE until
 * the next write, as if this process had been killed. blocking */
TCT_API enum tct_status tct_writer_abandon(struct tct_writer *writer);

/* Copies a value in. A full `fifo` with `when_full: reject` returns TCT_FULL. The wake is made only for a reader that
 * waits or polls. rt-wake */
TCT_API enum tct_status tct_writer_write(struct tct_writer *writer, const void *value);

/* The same, with a time to count the value's age from, as in tct_writer_publish. rt-wake */
TCT_API enum tct_status tct_writer_write_at(struct tct_writer *writer, const void *value, int64_t time_ns);

/* The place of a `latest`'s next value, to fill and then publish. It holds some older value until then, and is aligned
 * as malloc's memory is. NULL for other kinds. rt-safe */
TCT_API void *tct_writer_borrow(struct tct_writer *writer);

/* Publishes the borrowed place. `time_ns` is TCT_NOW, or the earlier time on tct_now's clock that readers should count
 * the value's age from, such as that of the measurement behind it. A later one, or nothing borrowed, returns
 * TCT_INVALID. rt-wake */
TCT_API enum tct_status tct_writer_publish(struct tct_writer *writer, int64_t time_ns);

/* As tct_writer_open. Returns TCT_BUSY past the channel's `readers`. A topic's reader gets what is written from then
 * on. blocking */
TCT_API enum tct_status tct_reader_open(struct tct_runtime *runtime, const char *channel, size_t size,
                                        struct tct_reader **reader, struct tct_error *error);

/* As tct_writer_open_as. blocking */
TCT_API enum tct_status tct_reader_open_as(struct tct_runtime *runtime, const char *channel,
                                           const struct tct_type_id *type, struct tct_reader **reader,
                                           struct tct_error *error);

/* Takes NULL. blocking */
TCT_API enum tct_status tct_reader_close(struct tct_reader *reader);

/* Copies a value out, and returns TCT_OK, or TCT_STALE if it is older than `max_age`, or is a `latest`'s from a process
 * that has died. Returns TCT_EMPTY, with `value` untouched, if there is none. `sample` may be NULL. rt-safe */
TCT_API enum tct_status tct_reader_read(struct tct_reader *reader, void *value, struct tct_sample *sample);

/* The same without the copy, unless the value has come from another process. The value stays as it is until the next
 * call on this reader. rt-safe */
TCT_API enum tct_status tct_reader_borrow(struct tct_reader *reader, const void **value, struct tct_sample *sample);

/* As tct_reader_read, but waits for a value that is new to this reader. Without one it returns TCT_TIMED_OUT, or
 * TCT_NOT_RUNNING from a stop until the next start. A negative timeout waits without limit. On virtual time it never
 * waits. blocking */
TCT_API enum tct_status tct_reader_wait(struct tct_reader *reader, int64_t timeout_ns, void *value,
                                        struct tct_sample *sample);

/* The same without the copy, as tct_reader_borrow. blocking */
TCT_API enum tct_status tct_reader_wait_borrow(struct tct_reader *reader, int64_t timeout_ns, const void **value,
                                               struct tct_sample *sample);

/* A descriptor that the reader owns. When it polls readable, call tct_reader_wait with a timeout of 0 until that has no
 * more. Not for `publish: at-deadline`. blocking */
TCT_API enum tct_status tct_reader_fd(struct tct_reader *reader, int *fd, struct tct_error *error);

TCT_END_DECLS

#endif
