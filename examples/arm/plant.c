/* The arm, simulated with MuJoCo. */
#include "plant.h"

#include "wire.h"

#include <stdio.h>
#include <sys/socket.h>

bool plant_open(struct plant *plant, int socket)
{
    char error[256];
    *plant = (struct plant){mj_loadXML(ARM_DIR "/arm.xml", NULL, error, sizeof error), NULL, socket};
    if (plant->model)
        plant->data = mj_makeData(plant->model);
    else
        fprintf(stderr, "%s\n", error);
    return plant->model != NULL;
}

void plant_close(struct plant *plant)
{
    mj_deleteData(plant->data);
    mj_deleteModel(plant->model);
    mj_freeLastXML();
}

void plant_step(struct plant *plant)
{
    mjData *data = plant->data;
    for (struct wire_command command; recv(plant->socket, &command, sizeof command, MSG_DONTWAIT) == sizeof command;)
        mju_copy(data->ctrl, command.torque, JOINTS);

    /* As in most torque-controlled arms, the drives carry the arm's own weight. */
    mj_step1(plant->model, data);
    mju_copy(data->qfrc_applied, data->qfrc_bias, JOINTS);
    mj_step2(plant->model, data);

    struct wire_state state = {.time_s = data->time};
    mju_copy(state.position, data->qpos, JOINTS);
    mju_copy(state.velocity, data->qvel, JOINTS);
    send(plant->socket, &state, sizeof state, MSG_DONTWAIT);
}
