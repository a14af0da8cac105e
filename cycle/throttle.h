/* Keeping the kernel from throttling urgent loops for the sake of a busy one.
 *
 * By default Linux stops every real-time thread of a CPU for the rest of a second once they have had 95% of it. So when
 * the loops of one CPU have had nearly that share of the last 0.7 s, the least urgent of the busy ones becomes an
 * ordinary thread for a while. It then still gets all the time that the others leave. The share is taken over that
 * whole window, since short pauses between ticks do not satisfy the kernel either. */
#ifndef CYCLE_THROTTLE_H
#define CYCLE_THROTTLE_H

#include "base/slots.h"

#include <stdint.h>

enum {
    THROTTLE_SAMPLES = 16 /* enough to cover the window when looks come as often as they may */
};

/* A cycle's part, which is the supervisor's but for `yields_until_ns`. */
struct cpu_share {
    int64_t used_ns; /* its thread's CPU time at the latest look */
    struct cpu_sample {
        int64_t interval_ns;     /* between two looks */
        int64_t busy_ns;         /* of that, at a real-time priority */
    } samples[THROTTLE_SAMPLES]; /* newest first */
    double share;                /* of the window, at a real-time priority */
    _Atomic int64_t yields_until_ns;
};

/* For the supervisor, in an RCU section, about ten times a second. `*looked_ns` is the time of the previous look. */
void throttle_look(const struct slots *cycles, int64_t now_ns, int64_t *looked_ns);

#endif
