/* What the library asks of a recorder beyond the calls in <tactus/recorder.h>. */
#ifndef RECORD_RECORDER_H
#define RECORD_RECORDER_H

#include "record/follower.h"

/* Where a recorder gets the runtime's reports. */
struct report_source {
    json_t *(*take)(void *context, bool is_last); /* returns NULL if there is none, or none with news */
    void *context;
};

struct tct_recorder {
    struct box_memory memory;
    bool is_in_owner; /* so the memory is the runtime's own mapping */
    struct transcript_setup setup;
    struct report_source reports; /* or zeros */
    struct tct_monitor *monitor;  /* or NULL */
    int64_t report_due_ns;
    struct follower *follower;
    struct transcript *transcript;
    bool has_passed, has_ended;
};

/* For the box of a runtime in this process, which must outlast it. It passes over all that is older than `since_ns`. */
enum tct_status recorder_open_own(const struct box_memory *memory, bool is_virtual, int64_t since_ns,
                                  struct report_source reports, struct tct_recorder **recorder,
                                  struct tct_error *error);

/* As tct_recorder_open, for a box that has been found. */
enum tct_status recorder_open_named(const struct block_name *name, unsigned previous, struct tct_recorder **recorder,
                                    struct tct_error *error);

/* As tct_recorder_poll, with a report if that is wanted, and without looking whether the runtime has ended. */
enum tct_status recorder_pass(struct tct_recorder *recorder, bool wants_report, struct tct_error *error);

#endif
