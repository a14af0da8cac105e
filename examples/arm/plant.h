/* The arm, simulated with MuJoCo. It knows nothing of Tactus. */
#ifndef ARM_PLANT_H
#define ARM_PLANT_H

#include <mujoco/mujoco.h>
#include <stdbool.h>

enum {
    PLANT_PERIOD_NS = 999920 /* its crystal is 80 ppm fast */
};

struct plant {
    mjModel *model;
    mjData *data;
    int socket;
};

/* Says why, and returns false, if the model does not load. `socket` is connected to the controller. */
bool plant_open(struct plant *plant, int socket);
void plant_close(struct plant *plant);

/* One of its milliseconds: takes the newest torques, moves, and sends its state. */
void plant_step(struct plant *plant);

#endif
