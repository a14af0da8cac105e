/* What `./dev arm` runs. A robot needs none of it: there, a service manager starts the driver and the controller. */
#ifndef ARM_DEMO_H
#define ARM_DEMO_H

#include <tactus/tactus.h>

/* The times count from the start. */
struct script {
    int64_t duration_ns, fault_at_ns, kill_at_ns;
};

static const int64_t RESTART_NS = TCT_S; /* from a controller's death to the next one's start */

/* Each returns the exit status. */
int run_processes(struct script script);
int run_in_lockstep(struct script script);

#endif
