/* The flight recorder of one cycle or stage: a ring of spans, one for each task that ran and then one for its tick. The
 * loop is the only writer.
 *
 * The spans around a fault, the worst miss and the longest run of skipped slots are copied to places of their own, a
 * few in each tick that follows, so that no tick pays for a whole copy. Until then the ring still has them. */
#ifndef TELEMETRY_RECORDER_H
#define TELEMETRY_RECORDER_H

#include "hal/clock.h"
#include "telemetry/counter.h"
#include "telemetry/words.h"

#include <stdalign.h>
#include <stdbool.h>

enum {
    RECORDER_KEPT_TICKS = 64, /* half of them before the tick of interest; also the shortest history */
    MAX_LANES = 8,            /* of a GPU or a stage; a trace has a track for each */
};

/* Who ran: a task, by its record's serial, or one of these. */
#define WHO_NOBODY UINT64_C(0)
#define WHO_LAUNCH (UINT64_MAX - 3) /* a stage's two phases */
#define WHO_COMPUTE (UINT64_MAX - 2)
#define WHO_QUEUE (UINT64_MAX - 1)
#define WHO_CALLER UINT64_MAX

enum span_flag {
    SPAN_TICK = 1,
    SPAN_FAULTED = 2,
    SPAN_MISSED = 4,
    SPAN_STOPPING = 8,
    SPAN_SKIPPED = 16, /* no tick: `number` slots that did not run, from the first one's release */
};

struct span {
    int64_t start_ns, duration_ns;
    uint64_t number; /* a tick's slot, or who ran */
    uint32_t latency_ns;
    uint16_t spin_us; /* on the CPU before `start_ns` */
    uint8_t flags;
    uint8_t detail; /* a missed tick's or a skip's cause, or a stage's lane */
};

enum keep {
    KEEP_FAULT,
    KEEP_WORST_MISS,
    KEEP_LONGEST_SKIP,
    KEEPS
};

struct kept {
    struct counter restarts; /* odd while `first` and `count` do not go together */
    struct counter first, count;
};

struct recorder {
    uint64_t capacity, kept_capacity; /* in spans */
    alignas(HAL_CACHE_LINE) struct counter written;
    struct kept kept[KEEPS];
    /* The ring's, then each keep's. */
    alignas(HAL_CACHE_LINE) _Atomic uint64_t spans[][WORDS_IN(struct span)];
};

/* The writer's own view, so that it reads nothing that a reader may have pulled into another CPU's cache. */
struct recording {
    struct recorder *recorder;
    uint64_t capacity, kept_capacity;
    uint64_t written, at; /* `at` is `written` modulo the capacity */
    uint64_t tick_began;  /* `written` when the previous tick had ended */
    uint64_t to_copy[KEEPS];
};

size_t recorder_size(size_t ticks, size_t spans_per_tick);
struct recording recording_start(struct recorder *zeroed, size_t ticks, size_t spans_per_tick);

static inline void recording_add(struct recording *recording, const struct span *span)
{
    words_store(recording->recorder->spans[recording->at], span, WORDS_IN(*span));
    recording->at = recording->at + 1 < recording->capacity ? recording->at + 1 : 0;
    counter_set(&recording->recorder->written, ++recording->written);
}

static inline void recording_prefetch(const struct recording *recording)
{
    __builtin_prefetch(recording->recorder->spans[recording->at], 1);
    __builtin_prefetch(recording->recorder->spans[recording->at + 2], 1);
}

/* After a tick's own span: keeps the ticks around it, in place of what that keep had; and gets on with the copying. */
void recording_keep(struct recording *recording, enum keep keep);
void recording_copy_some(struct recording *recording);

/* For any reader. `capacity` is one that the caller has checked. Returns false for a span that is not in the ring. */
bool recorder_read(const struct recorder *recorder, uint64_t capacity, uint64_t index, struct span *span);

struct numbered_span {
    uint64_t index;
    struct span span;
};

struct spans {
    struct numbered_span *each; /* for the caller to free */
    size_t count;
};

/* Each span that is still there once, oldest first. `size` is the recorder's in bytes, and all that is trusted. Returns
 * false when out of memory. */
bool recorder_copy(const struct recorder *recorder, size_t size, struct spans *spans);

#endif
