/* The driver and the controller of a three-joint arm. Neither knows whether time is real. */
#ifndef ARM_H
#define ARM_H

#include <math.h>
#include <tactus/tactus.h>

enum {
    JOINTS = 3
};

static const double AT_REST = 1e-3; /* rad/s */

/* The speed of the fastest joint. */
static inline double top_speed(const double velocity[JOINTS])
{
    return fmax(fmax(fabs(velocity[0]), fabs(velocity[1])), fabs(velocity[2]));
}

/* A process has at most one of each. `bind` opens its channels and binds its tasks, and `finish` says how it went, once
 * the runtime has stopped. */
struct part {
    const char *table;
    enum tct_status (*bind)(struct tct_runtime *runtime, struct tct_error *error);
    void (*finish)(void);
};

/* Each build of a part has one of these names as PART. */
extern const struct part driver_part, controller_part, buggy_controller_part;

/* Finishes the part, prints any fault, and closes the runtime. Returns the exit status. */
static inline int part_close(const struct part *part, struct tct_runtime *runtime)
{
    part->finish();
    struct tct_fault_info fault;
    const bool is_faulted = tct_fault_read(runtime, &fault) == TCT_OK;
    if (is_faulted)
        printf("fault (%s): %s\n", tct_fault_reason_name(fault.reason), fault.message);
    for (struct tct_event event; tct_event_next(runtime, &event) == TCT_OK;)
        if (event.kind == TCT_EVENT_NOT_GRANTED)
            printf("not granted: %s\n", event.message);
    return tct_close(runtime) == TCT_OK ? is_faulted : 3;
}

#endif
