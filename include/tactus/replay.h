/* Replay: running the tasks that have `replay: true` again from a recording, on virtual time.
 *
 * Each sees the ticks, values, parameters, commands and faults that it saw, and what it writes is compared with what it
 * wrote. Its own start and stop hooks run. No other task, hook, handler, worker or stage does, and nothing is shared.
 */
#ifndef TACTUS_REPLAY_H
#define TACTUS_REPLAY_H

#include <tactus/status.h>

TCT_BEGIN_DECLS

struct tct_runtime;

/* Names plain data, without pointers, that `cycle`'s tasks carry from tick to tick. It is copied to the black box
 * between ticks now and then, so that a replay can begin there. It must last as a variable of tct_param_bind must, and
 * tct_param_unbind ends it. blocking */
TCT_API enum tct_status tct_state_keep(struct tct_runtime *runtime, const char *cycle, const char *name, void *state,
                                       size_t size, struct tct_error *error);

/* Opens a runtime on virtual time from the recording's own table. Bind, start and step it as any other; only the
 * replayed tasks and their cycles' commands need functions. It stops itself at the end of the recording. What
 * tct_params_set sets stays so, whatever the recording has. blocking */
TCT_API enum tct_status tct_replay_open(const char *recording, struct tct_runtime **runtime, struct tct_error *error);

/* For code that opens hardware, or has other effects that a replay should not have. rt-safe */
TCT_API bool tct_is_replay(struct tct_runtime *runtime);

struct tct_replay_options {
    bool has_until;
    uint64_t until_slot;     /* the replay ends with the tick of this slot, or the first after it */
    const char *until_cycle; /* whose slot that is; by default the fastest that has replayed tasks */
    bool restores_at_start;  /* kept state is taken from the recording also where that begins with the run */
};

/* Only before the start. blocking */
TCT_API enum tct_status tct_replay_configure(struct tct_runtime *runtime, const struct tct_replay_options *options,
                                             struct tct_error *error);

/* Does nothing. A debugger can break at it, before each task of the last tick under `has_until`. rt-safe */
TCT_API void tct_replay_breakpoint(void);

struct tct_difference {
    char cycle[TCT_NAME_SIZE];
    char task[TCT_NAME_SIZE]; /* or the command */
    uint64_t slot;
    int64_t time_ns;
    char channel[TCT_NAME_SIZE]; /* "" if it is the task's return value that differs */
    char field[256];             /* such as "torque[2]"; "" if only one side wrote a value */
    char recorded[256];          /* these two are JSON, and null for the side that wrote nothing */
    char replayed[256];
};

enum {
    TCT_REPLAY_REMARKS = 8
};

struct tct_replay_result {
    bool identical;     /* it has ended, values were compared, all agreed, and nothing made it inexact */
    bool has_ended;     /* at the end of the recording, or at the slot that it was given */
    double progress;    /* from 0 to 1 */
    uint64_t runs;      /* of tasks and commands */
    uint64_t compared;  /* values */
    uint64_t differing; /* values and return values; if there are any, the next is filled in */
    struct tct_difference first_difference;

    /* Sentences: what made the replay inexact; and what else a reader should know, such as where it began. */
    size_t cause_count, note_count;
    char causes[TCT_REPLAY_REMARKS][320];
    char notes[TCT_REPLAY_REMARKS][320];
};

/* The outcome so far. blocking */
TCT_API enum tct_status tct_replay_result(struct tct_runtime *runtime, struct tct_replay_result *result,
                                          struct tct_error *error);

TCT_END_DECLS

#endif
