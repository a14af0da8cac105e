/* The runtime's side of the guard: finding it, and telling it about ticks. */
#ifndef CYCLE_GUARDING_H
#define CYCLE_GUARDING_H

#include <tactus/status.h>

struct tct_cycle;

struct guarding {
    bool is_attached;

    /* The loop's. An excuse holds only in the run of the task that began it, so a missing end hides nothing else. */
    unsigned excuses;
    int excused_doing;
    uint64_t excused_slot;
    int64_t excused_start_ns;
};

/* Fails if the guard is required and missing, or is there and cannot work. */
enum tct_status guarding_open(struct tct_cycle *cycle, struct tct_error *error);

/* Has the guard print what it has found so far. */
void guarding_close(struct tct_cycle *cycle);

/* Call it in each tick while `is_attached`. A guard that has seen no tick passes no run. */
void guarding_note_tick(struct tct_cycle *cycle);

#endif
