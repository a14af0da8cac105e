/* A runtime on the simulated kernel. Its loops, supervisor, service and stops are the real ones. The pool, timers,
 * low-latency executors and stages have no threads there; one background thread does their work, in no time. */
#ifndef RUNTIME_SIM_H
#define RUNTIME_SIM_H

#include "executor/side_thread.h"

struct manager;

struct background {
    struct side_thread thread;
    _Atomic uint32_t wakes;
    int64_t due_ns; /* until when it sleeps */
    int turns;      /* that it and the service have had since a loop ran or the clock moved */
    bool is_ready;  /* the runtime has been built, and is not being torn down */
    bool quits;
};

/* Returns NULL when out of memory. */
struct kernel *sim_kernel_for(struct manager *manager);

/* A step leaves the releases at its last instant to the next one, but not the end of the run or events that are due. */
void sim_end_step(struct manager *manager, uint32_t changes);

/* Starting returns 0 or an errno. */
int sim_start_background(struct manager *manager);
void sim_end_background(struct manager *manager);

#endif
