/* A replay. Each cycle that has replayed tasks is an actor, with a thread of the simulated kernel. The recording's
 * entries are in the order in which they happened, and whichever actor the next one belongs to runs. So a task waits
 * inside a read or a write for just what other cycles did before that, and changed values reach their readers in the
 * recorded order.
 *
 *   script.c    reads the recording
 *   actors.c    takes turns, and runs tasks and commands
 *   memory.c    gives cycles their kept state and parameters
 *   calls.c     answers a task's calls
 *   channels.c  hands values from one replayed task to another
 *   verdict.c   keeps the result */
#ifndef RECORD_REPLAY_REPLAY_H
#define RECORD_REPLAY_REPLAY_H

#include "base/buffer.h"
#include "cycle/cycle.h"
#include "record/black_box.h"
#include "record/replay/script.h"
#include "record/replay/verdict.h"

struct actor {
    struct journal calls;
    struct replay *replay;
    struct tct_cycle *cycle;
    struct side_thread thread;
    _Atomic uint32_t wakes;

    bool is_in_step; /* it has had every entry since a snapshot */
    bool has_run;
    bool has_snapshot; /* since its latest run */
    enum snapshot_reason reason;
    bool restores;   /* from that snapshot */
    size_t restored; /* states */

    /* The run that it is in. */
    const char *name;  /* of the task or the command */
    bool is_running;   /* the entries up to its return are being taken */
    bool has_returned; /* and all of them have been */
    int64_t began_ns;
    int64_t code;       /* that it returned */
    struct buffer left; /* its entries that no call has matched; see set_aside */
    unsigned readings;  /* of the clock */
    int64_t reading_ns;
    struct buffer args;
    struct reader_copy *readers; /* see channels.c */
};

struct replay {
    struct script script;
    struct verdict verdict;
    struct tct_runtime *runtime;
    struct run *run;
    struct black_box *black_box;

    bool restores_at_start;
    char until_cycle[TCT_NAME_SIZE]; /* or "" */
    uint64_t until_slot;
    bool is_in_last_tick;
    struct buffer overrides; /* the texts that the program has set parameters with, each with its terminator */

    bool has_started, is_over;
    bool is_at_end;   /* of the recording */
    int64_t fault_ns; /* of the latest that has been read, or -1 */
    struct actor *actors;
    size_t actor_count;
    struct actor *turn;
    struct actor *tracks[ENTRY_TRACKS];        /* or NULL */
    struct replayed_channel *channels;         /* a list */
    struct replayed_channel **topics_channels; /* for each topic, or NULL */
};

/* After a failure too, it has to be destroyed. */
enum tct_status replay_open(const char *path, struct replay **replay, struct tct_error *error);
void replay_destroy(struct replay *replay); /* takes NULL */

/* Once the runtime has been built from the recording's table: gives it the parameters that the first tick found. */
enum tct_status replay_attach(struct replay *replay, struct run *run, struct black_box *black_box,
                              struct tct_error *error);

/* The first comes after the start hooks, and the second once the run has begun. At the end of the recording the replay
 * asks the run to stop. */
enum tct_status replay_start(struct replay *replay, struct tct_error *error);
void replay_let_go(struct replay *replay);

/* Lets each task that is running finish, and ends the threads. Takes NULL. */
void replay_stop(struct replay *replay);

/* For parameters that the program has set. Returns false if memory runs out. */
bool replay_override(struct replay *replay, const char *yaml);

/* The rest is for this folder. */

enum tct_status actors_start(struct replay *replay, struct tct_error *error);

/* Waits for the actor's next entry, which lasts until the next wait. Returns NULL if the recording has no more of the
 * run that the actor is in, or none at all. */
const struct entry *actor_await(struct actor *actor);

/* Moves the clock on. Other threads may run meanwhile, and stop the replay. */
void replay_reach(struct replay *replay, int64_t time_ns);

/* For ENTRY_SNAPSHOT, ENTRY_STATE and ENTRY_PARAM; for the run after those; and for ENTRY_SETTING and ENTRY_CHANGE. */
void memory_take(struct actor *actor, const struct entry *entry);
void memory_prepare_run(struct actor *actor);
void memory_set_param(struct replay *replay, const struct entry *entry);

void calls_init(struct actor *actor);
void calls_name_omission(struct actor *actor, unsigned omission);

/* Once a task has returned that code: takes the rest of its entries, and judges what it has left undone. */
void calls_finish(struct actor *actor, int code);

#endif
