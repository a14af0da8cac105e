/* The datagrams between the arm and its controller: a state every millisecond of the arm's, and torques in reply. */
#ifndef ARM_WIRE_H
#define ARM_WIRE_H

enum {
    JOINTS = 3
};

struct wire_state {
    double time_s; /* on the arm's clock */
    double position[JOINTS], velocity[JOINTS];
};

struct wire_command {
    double torque[JOINTS];
};

#endif
