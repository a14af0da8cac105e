/* The arm's controller: a servo, an estimator and a planner. Nothing in it knows whether time is real. */
#ifndef ARM_CONTROLLER_H
#define ARM_CONTROLLER_H

#include "wire.h"

#include <tactus/tactus.h>

/* A smooth move from rest to rest, on the arm's clock. */
struct move {
    double start_s, duration_s;
    double from[JOINTS], to[JOINTS];
};

/* The braking in a wind-down, on the arm's clock. */
struct braking {
    double start_s, duration_s;
    double velocity[JOINTS]; /* at the start */
    double top_speed;        /* the fastest joint's, at the start */
    double took_s;           /* until the arm was at rest */
    bool is_done;
};

/* Each part is touched by one thread, and the parts meet only through channels and the servo's queue. */
struct controller {
    struct servo {
        struct tct_runtime *runtime;
        int socket;
        struct tct_writer *state;
        struct tct_reader *friction;
        struct wire_state measured;
        struct wire_command command;
        struct move move;
        struct braking braking;
        double error_max, error_squares, error_count; /* of the joints' positions, in radians */
    } servo;

    struct estimator {
        struct tct_reader *state;
        struct tct_writer *friction;
        double estimate[JOINTS]; /* of each joint's viscous friction */
    } estimator;

    struct planner {
        struct tct_runtime *runtime;
        struct tct_reader *state;
        struct move move;
        size_t moves;
    } planner;
};

/* The speed of the fastest joint, in rad/s. */
double top_speed(const struct wire_state *state);

/* Opens the channels and binds the tasks of arm.yaml. `socket` is connected to the arm. */
enum tct_status controller_bind(struct controller *controller, struct tct_runtime *runtime, int socket,
                                struct tct_error *error);

#endif
