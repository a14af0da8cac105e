/* A controller that uses all that a replay has to bring back. Each replayed task stirs everything that it sees into its
 * cycle's state, and writes that, so whatever a replay gets wrong shows in a value. */
#ifndef TESTS_RECORDING_MIXED_ROBOT_H
#define TESTS_RECORDING_MIXED_ROBOT_H

#include <tactus/tactus.h>

struct signal {
    uint64_t mix;
    bool flag; /* with padding after it */
    double torque[3];
};

enum part {
    CONTROL,
    DAMP,
    FUSE,
    PLAN,
    REACT,
    NUDGE, /* a command */
    PARTS
};

struct part_facts {
    const char *cycle, *name, *output;
};

extern const struct part_facts parts[PARTS];

extern struct mixed_robot {
    /* To plant a change: that run of the part, from 1, flips the lowest bit of `torque[2]`. */
    enum part changed_part;
    uint64_t changed_run;
    uint64_t changed_slot; /* which it then notes */

    uint64_t runs[PARTS];
    _Atomic int other_code; /* runs of tasks, hooks and stages that are not replayed */
} robot;

/* The table, with its loops on those two CPUs. */
const char *mixed_table(int cpu, int other_cpu, const char *memory);

/* Makes the robot as new, but for a planted change, and binds all of it. */
void mixed_bind(struct tct_runtime *runtime);

#endif
