/* Recording what a cycle's replayed tasks and its commands see and do, for a replay. All that a loop calls here is
 * rt-safe. A replay records itself in the same way, with the recording as the source of its answers. */
#ifndef CYCLE_JOURNAL_H
#define CYCLE_JOURNAL_H

#include "base/journal.h"
#include "record/box/entry.h"

#include <tactus/task.h>

struct tct_cycle;
struct task;
struct command;

/* All zeros is that of a runtime without a black box. */
struct cycle_journal {
    struct journal calls;
    struct journal *source; /* in a replay */
    struct box *box;
    struct box_lane *lane; /* or NULL */
    uint16_t id;
    uint8_t track;

    /* The loop's. */
    enum snapshot_reason reason; /* of the next one */
    int64_t snapshot_ns;
    uint64_t snapshot_progress;
    uint64_t era; /* stands for the time since that snapshot; 0 before the first */
    bool has_params;
    uint64_t params_taken;
    uint32_t params_additions;
    int64_t now_ns;
    unsigned readings;
    bool is_dispatch_excused;
};

void journal_open(struct tct_cycle *cycle);
void journal_close(struct tct_cycle *cycle); /* also one that was not opened */

/* Before each run. */
void journal_restart(struct tct_cycle *cycle);

/* The first takes a snapshot of the kept state if one is due. */
void journal_between_ticks(struct tct_cycle *cycle);
void journal_take_snapshot(struct tct_cycle *cycle, enum snapshot_reason reason);

/* These two run the task, and return what it does. */
int journal_run_task(struct tct_cycle *cycle, struct task *task, const struct tct_binding *binding,
                     const struct tct_tick *tick);
int journal_run_command(struct tct_cycle *cycle, const struct command *command, const struct tct_task *task,
                        const void *args);

/* For a dispatched task that does nothing but run a command through the call above. */
void journal_excuse_dispatch(struct tct_cycle *cycle);

/* Writes an entry of the cycle's. */
void journal_put(struct cycle_journal *journal, enum entry_kind kind, uint16_t id, const void *fields,
                 const void *bytes, size_t size);

struct tct_tick journal_tick_of(const struct tick_entry *entry);

#endif
