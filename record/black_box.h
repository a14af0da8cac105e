/* A runtime's black box, with the threads that look after it. None of them is a loop's concern:
 *
 *   its own thread copies the time around faults and what peers have written, and keeps the box's name
 *   the saver      writes that time to `record.save`
 *   the recording  is what tct_record_begin starts */
#ifndef RECORD_BLACK_BOX_H
#define RECORD_BLACK_BOX_H

#include "executor/runtime.h"
#include "record/box/box.h"
#include "record/keeping.h"
#include "record/publication.h"
#include "record/recorder.h"

enum {
    BLACK_BOX_STACK_BYTES = 512 * 1024
};

struct saver {
    char *directory; /* or NULL */
    struct side_thread thread;
    _Atomic uint32_t wakes;
    _Atomic int64_t since_ns; /* of what is waiting to be saved, or TCT_FOREVER */
    atomic_bool quitting;
    bool has_failed;
};

struct own_recording {
    atomic_bool is_taken; /* from the start of a beginning to the end of the ending */
    struct side_thread thread;
    bool has_thread; /* that has not been told to quit; under the manager's lock */
    _Atomic uint32_t quitting;

    /* A thread that is Linux's on either kernel. It closes the file if the process ends first. */
    struct hal_thread closer;
    atomic_bool has_closer, closer_is_done;
    _Atomic uint32_t closer_wakes;

    pthread_mutex_t lock; /* guards the rest */
    struct tct_recorder *recorder;
    struct tct_recorder_stats stats; /* once it is closed */
    struct tct_error failure;
    uint64_t news; /* the count of all events and changes, at the latest report */
    int64_t report_due_ns;
};

struct black_box {
    struct tct_runtime *runtime;
    struct box *box;
    json_t *(*report)(struct tct_runtime *runtime); /* returns NULL if memory runs out */
    const struct recording_head *replayed;          /* that of the recording, if the runtime is a replay */
    cpu_set_t cpus;                                 /* for its threads */
    struct publication_of_box publication;

    struct side_thread thread;
    atomic_bool thread_quits, has_kept_crash;
    struct saver saver;
    struct own_recording recording;

    pthread_mutex_t trouble_lock;
    struct event_source trouble;
    char trouble_text[sizeof(struct tct_event){0}.message];
};

struct black_box_setup {
    struct box_choice choice;
    size_t definitions_room;
    const char *table; /* as YAML */
    const char *save;  /* or NULL */
    bool admits_group;
    bool must_be_shared; /* or else one that cannot be is private, with an event */
    json_t *(*report)(struct tct_runtime *runtime);
    const struct recording_head *replayed;
};

/* Before the runtime has any item or cycle. It sets the runtime's `box`. After a failure too, it has to be destroyed.
 */
enum tct_status black_box_open(struct tct_runtime *runtime, const struct black_box_setup *setup,
                               struct black_box **black_box, struct tct_error *error);

/* Once all of the table has been defined: gives the box its name, and starts the threads. */
enum tct_status black_box_start(struct black_box *black_box, const cpu_set_t *cpus, struct tct_error *error);

/* The rest take NULL. */
void black_box_move_threads(struct black_box *black_box, const cpu_set_t *cpus);

/* Once the runtime has stopped for good: saves what is owed, ends any recording, and waits for the disk. */
void black_box_end_threads(struct black_box *black_box);

/* At an exit or a crash, once the runtime has stopped: the same, but it waits only until that time on Linux's clock. It
 * is safe in a signal handler, and the runtime can still be closed after it. */
void black_box_end_with_process(struct black_box *black_box, int64_t until_ns);

/* Once nothing can write to it. It leaves the segment only if a fault has ever latched. */
void black_box_destroy(struct black_box *black_box);

/* In a forked child, which must not seem to keep the box alive. */
void black_box_leave_to_parent(struct black_box *black_box);

/* For its own threads: raises an event that says so. */
void black_box_complain(struct black_box *black_box, const char *what, const struct tct_error *why);

#endif
