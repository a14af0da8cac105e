/* What `./dev arm` runs. A robot needs none of it: there, a service manager starts the driver and the controller. */
#ifndef ARM_DEMO_H
#define ARM_DEMO_H

#include <tactus/tactus.h>

/* The times count from the start. */
struct script {
    int64_t duration_ns, fault_at_ns, kill_at_ns;
    bool has_bug;          /* the controller is the build with the planted bug, and its fault ends the run */
    const char *recording; /* or NULL; only for virtual time, which leaves no black box behind */
};

static const int64_t RESTART_NS = TCT_S; /* from a controller's death to the next one's start */

/* A hunt goes on for long enough after the fault to show the arm being caught. */
static inline int64_t end_after_fault(struct script script, int64_t time_ns)
{
    const int64_t end_ns = time_ns + 200 * TCT_MS;
    return end_ns < script.duration_ns ? end_ns : script.duration_ns;
}

/* Each returns the exit status. */
int run_processes(struct script script);
int run_in_lockstep(struct script script);
int hunt_bug(struct script script, bool is_virtual);

#endif
