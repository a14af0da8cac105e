/* Making a recording from a runtime's black box, in its own process or from another. A recorder only reads, so one that
 * is slow, stopped or killed delays no loop. What it has missed is counted, and marked in the file. */
#ifndef TACTUS_RECORDER_H
#define TACTUS_RECORDER_H

#include <tactus/table.h>

TCT_BEGIN_DECLS

struct tct_runtime;
struct tct_recorder;

struct tct_recorder_stats {
    uint64_t values;          /* of channels, that have been written to the file */
    uint64_t lost;            /* values that were overwritten before the recorder got to them */
    uint64_t file_bytes;      /* so far */
    int64_t begin_ns, end_ns; /* of those values */
    int pid;                  /* of the runtime's process */
    bool has_ended;           /* the runtime has been closed or has died, and all that it left has been taken */
};

/* Opens the black box of the runtime with that name, live or not. `previous` is as in tct_monitor_open_previous.
 * Returns TCT_NOT_FOUND if there is no such runtime, and TCT_INVALID if there is one and it has no black box. It writes
 * nothing until tct_recorder_begin. A recorder is for one thread at a time. blocking */
TCT_API enum tct_status tct_recorder_open(const char *name, unsigned previous, struct tct_recorder **recorder,
                                          struct tct_error *error);

/* Makes the file. An existing one is refused with TCT_BUSY unless `overwrites`. "-" is standard output. blocking */
TCT_API enum tct_status tct_recorder_begin(struct tct_recorder *recorder, const char *path, bool overwrites,
                                           struct tct_error *error);

/* Moves what is new to the file; the first call, all that the black box holds. To follow a runtime, call it every
 * TCT_RECORDER_POLL_NS. After a failure to write, the file opens up to its last whole chunk. blocking */
TCT_API enum tct_status tct_recorder_poll(struct tct_recorder *recorder, struct tct_error *error);

#define TCT_RECORDER_POLL_NS INT64_C(10000000)

/* Before tct_recorder_begin too, when only `pid` and `has_ended` say anything. blocking */
TCT_API enum tct_status tct_recorder_stats_read(struct tct_recorder *recorder, struct tct_recorder_stats *stats);

/* Takes what is new once more, ends the file, and frees the recorder whatever the outcome. `stats` may be NULL. Takes
 * NULL. blocking */
TCT_API enum tct_status tct_recorder_close(struct tct_recorder *recorder, struct tct_recorder_stats *stats,
                                           struct tct_error *error);

/* Has a thread of the runtime's record it, from the oldest that its black box holds. On virtual time nothing is lost,
 * however slow the disk. For a replay it records the outcome, and has to come before the start. There is one such
 * recording at a time. blocking */
TCT_API enum tct_status tct_record_begin(struct tct_runtime *runtime, const char *path, bool overwrites,
                                         struct tct_error *error);

/* Ends that file, as tct_close would, and returns the first failure to write it. `stats` may be NULL. blocking */
TCT_API enum tct_status tct_record_end(struct tct_runtime *runtime, struct tct_recorder_stats *stats,
                                       struct tct_error *error);

/* What a table's black box would be on this host. */
struct tct_black_box_plan {
    int64_t memory_bytes;               /* 0 if it has none */
    int64_t largest_bytes;              /* that a channel's values can have if they are to be recorded unasked */
    bool is_recorded[TCT_MAX_CHANNELS]; /* for each of the table's channels */
    int64_t holds_ns;                   /* about how long, if each is written once in a tick of the fastest cycle */
};

/* Validates the table too. blocking */
TCT_API enum tct_status tct_black_box_plan(const struct tct_table *table, struct tct_black_box_plan *plan,
                                           struct tct_error *error);

TCT_END_DECLS

#endif
