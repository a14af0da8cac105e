/* Keeping the kernel from throttling urgent loops for the sake of a busy one.
 *
 * By default Linux stops every real-time thread of a CPU for the rest of a second once they have had 95% of it. So when
 * the loops of one CPU have kept it that busy for half a second, the least urgent of the busy ones becomes an ordinary
 * thread for a while. It then still gets all the time that the others leave. */
#ifndef CYCLE_SAFETY_THROTTLE_H
#define CYCLE_SAFETY_THROTTLE_H

#include "cycle/roster.h"

/* A cycle's part, which is the supervisor's but for `yields_until_ns`. */
struct cpu_share {
    int64_t used_ns;       /* its thread's CPU time at the latest look */
    double share;          /* of the time before that look, at a real-time priority */
    int64_t busy_since_ns; /* since when it and the more urgent loops have filled its CPU, or 0 */
    _Atomic int64_t yields_until_ns;
};

/* For the supervisor, in an RCU section, about ten times a second. `*looked_ns` is the time of the previous look. */
void throttle_look(const struct roster *roster, int64_t now_ns, int64_t *looked_ns);

#endif
