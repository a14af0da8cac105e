/* Reading a recording: an MCAP file that Tactus has written. A file that was cut off opens up to its last whole chunk.
 * The memory that reading takes does not grow with the file. An open recording is for one thread at a time. */
#ifndef TACTUS_RECORDING_H
#define TACTUS_RECORDING_H

#include <tactus/type.h>

TCT_BEGIN_DECLS

struct tct_recording;

/* All times are on the clock of the runtime that was recorded, as tct_now gave them. */
struct tct_recording_info {
    char name[TCT_NAME_SIZE]; /* of the runtime */
    const char *table;        /* as YAML; it lasts as long as the recording is open */
    bool is_virtual;
    int64_t wall_offset_ns;   /* added to a time, it gives nanoseconds since 1970; 0 on virtual time */
    int64_t begin_ns, end_ns; /* of the first and the last message */
    size_t topic_count;
    bool is_cut;             /* the file has no proper end */
    uint64_t damaged_chunks; /* that reading has passed over so far, and that a repair had to leave out */
    double progress;         /* how far through the file reading has got, from 0 to 1 */
};

struct tct_topic {
    const char *name;            /* "state" for the topic /state, and such as "tactus/misses" for Tactus's own */
    const struct tct_type *type; /* NULL for a topic whose messages are bytes of any length */
    uint64_t count;              /* of messages in the file */
    bool is_own;                 /* it is one of Tactus's, and no channel */
};

struct tct_message {
    size_t topic;       /* its index */
    uint64_t sequence;  /* from 1 in each topic; a gap is values that were lost */
    int64_t time_ns;    /* as a reader's sample has it */
    int64_t written_ns; /* which is later if the writer dated the value back */
    const void *value;  /* the topic's C struct, valid and with its padding zero, until the next call */
    size_t size;
};

/* Returns TCT_IO_ERROR, and says why, for a file that is no recording of Tactus's or has no whole beginning.
 * blocking */
TCT_API enum tct_status tct_recording_open(const char *path, struct tct_recording **recording, struct tct_error *error);

/* Takes NULL. blocking */
TCT_API enum tct_status tct_recording_close(struct tct_recording *recording);

/* blocking */
TCT_API enum tct_status tct_recording_describe(struct tct_recording *recording, struct tct_recording_info *info);

/* Returns TCT_NOT_FOUND past the last. What it points to lasts as long as the recording is open. blocking */
TCT_API enum tct_status tct_recording_topic(struct tct_recording *recording, size_t index, struct tct_topic *topic);

/* Finds a topic by its name, with or without the leading slash, or says which there are. Of a channel that was added
 * more than once, "state" is the first and "state/v2" the second. blocking */
TCT_API enum tct_status tct_recording_find(struct tct_recording *recording, const char *name, size_t *index,
                                           struct tct_error *error);

/* Goes back to the beginning. From then on only these topics are read, or with NULL all, and only messages that were
 * written from `from_ns` to `until_ns`. Chunks that have none are not unpacked. blocking */
TCT_API enum tct_status tct_recording_select(struct tct_recording *recording, const size_t *topics, size_t count,
                                             int64_t from_ns, int64_t until_ns, struct tct_error *error);

/* Gives the next message in the order of the file, which within a topic is the order of writing, or returns TCT_EMPTY.
 * A damaged chunk is passed over and counted. blocking */
TCT_API enum tct_status tct_recording_next(struct tct_recording *recording, struct tct_message *message,
                                           struct tct_error *error);

/* Where the messages of one topic go, side by side. Each array has room for `capacity`, and any may be NULL. */
struct tct_columns {
    void *values;
    int64_t *times_ns;
    uint64_t *sequences;
    size_t capacity;
    size_t count; /* that are filled in; reading goes on from here */
};

/* As tct_recording_next for up to `most` messages, each of which goes to `columns[message.topic]`. Returns TCT_EMPTY
 * at the end, and TCT_FULL before a message whose columns have no room. Only for topics with a type. blocking */
TCT_API enum tct_status tct_recording_fill(struct tct_recording *recording, struct tct_columns *columns, size_t most,
                                           struct tct_error *error);

/* Writes all that can be read of the recording as a new file, whole and indexed. An existing file is refused with
 * TCT_BUSY unless `overwrites`. `on_progress`, which may be NULL, is called now and then, and cancels by returning
 * nonzero. A failure leaves no file. Afterwards all topics are selected, from the beginning. blocking */
TCT_API enum tct_status tct_recording_repair(struct tct_recording *recording, const char *path, bool overwrites,
                                             int (*on_progress)(double share, void *context), void *context,
                                             struct tct_error *error);

TCT_END_DECLS

#endif
