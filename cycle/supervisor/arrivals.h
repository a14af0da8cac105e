/* The thread that stamps arrivals on the cycles' triggers. It runs at the supervisor's priority, so it sees a message
 * come while the loop that is meant for it is kept from running. A runtime without triggers has none. */
#ifndef CYCLE_SUPERVISOR_ARRIVALS_H
#define CYCLE_SUPERVISOR_ARRIVALS_H

#include "cycle/run.h"

enum {
    ARRIVALS_STACK_BYTES = 128 * 1024 /* the least that aarch64 allows */
};

struct arrivals {
    struct run *run;
    int edges, wake_fd;
    _Atomic int64_t look_ns; /* the shortest of the triggers' */
    atomic_bool quitting;
    struct side_thread thread;
};

/* These need the manager's lock. Watching starts the thread if need be, and returns 0 or an errno. A descriptor is
 * watched until it is closed or the run ends. */
void arrivals_init(struct arrivals *arrivals, struct run *run);
int arrivals_watch(struct arrivals *arrivals, int fd, int64_t look_ns, const cpu_set_t *cpus);
void arrivals_stop(struct arrivals *arrivals);

#endif
