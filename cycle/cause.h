/* Why a tick missed its deadline. Pure. */
#ifndef CYCLE_CAUSE_H
#define CYCLE_CAUSE_H

#include "hal/usage.h"

#include <tactus/stats.h>

/* What the runtime's own cycles did on this one's CPU during some time. */
struct rivalry {
    int64_t busy_ns;
    int64_t ticks;
};

struct evidence {
    int64_t deadline_ns; /* from the release */
    int64_t latency_ns;  /* from the release to the first task */
    int64_t behind_ns;   /* how much of that the cycle's previous tick took */
    int64_t exec_ns;
    int64_t usual_ns;       /* what the same tasks take in ticks that are on time */
    struct hal_usage usage; /* during the tick */
    struct rivalry before_start, while_running;
};

enum culprit {
    CULPRIT_SLOWEST,  /* the task that was furthest above its usual time */
    CULPRIT_AT_HAND,  /* no task was at fault, so the one that ran as the deadline passed */
    CULPRIT_PREVIOUS, /* the previous tick's, and its cause too */
};

struct verdict {
    enum tct_miss_cause cause;
    enum culprit culprit;
    bool by_own_cycle;
};

struct verdict cause_of_miss(const struct evidence *evidence);

#endif
