/* How long each task, by name and size, has taken on either side. All of it is rt-safe. It is a cache of estimates: two
 * threads that note a time at once may lose one, and a task may be forgotten when its places are all taken. */
#ifndef GPU_HISTORY_H
#define GPU_HISTORY_H

#include <stdatomic.h>
#include <tactus/base.h>

enum side {
    ON_CPU,
    ON_GPU
};

enum {
    HISTORY_SLOTS = 256,
    HISTORY_SAMPLES = 3, /* before an estimate counts; it starts from the least of them, since first runs are slow */
};

struct history {
    struct {
        _Atomic uint64_t key;
        _Atomic int64_t samples[2], estimate_ns[2];
    } slots[HISTORY_SLOTS];
};

/* Sizes with the same highest bit count as one. Returns the slot + 1, or 0 for a task without a name. */
uint32_t history_slot(struct history *history, const char *name, size_t bytes);

void history_note(struct history *history, uint32_t slot, enum side side, int64_t duration_ns);

/* 0 while there are too few samples. */
int64_t history_estimate_ns(const struct history *history, uint32_t slot, enum side side);

#endif
