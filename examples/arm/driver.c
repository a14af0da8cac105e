/* The driver: passes the controller's torques on while they are fresh, and otherwise damps the arm. */
#include "arm.h"
#include "driver_types.h"

#include <mujoco/mujoco.h>

static const double DAMPING[JOINTS] = {40, 40, 12};
static const double BUMP = 1; /* N m: how far a controller's first torque may be from the damping */

static struct driver {
    struct tct_runtime *runtime;
    struct tct_reader *commands;
    struct tct_writer *states;
    struct arm_driver_state state;
    double torque[JOINTS];
    mjModel *model;
    mjData *plant;
    int takeovers;
    double fastest_catch; /* the highest speed at which the damping had to take over */
} driver;

static void apply_damping(void)
{
    if (driver.state.is_following)
        driver.fastest_catch = fmax(driver.fastest_catch, top_speed(driver.state.velocity));
    driver.state.is_following = false;
    for (int j = 0; j < JOINTS; j++)
        driver.torque[j] = -DAMPING[j] * driver.state.velocity[j];
}

/* A controller takes over only by asking for what the arm is getting already. One that starts from an old setpoint is
 * therefore never followed. */
static bool may_follow(const struct arm_driver_command *command)
{
    for (int j = 0; j < JOINTS; j++)
        if (!isfinite(command->torque[j]) ||
            (!driver.state.is_following && fabs(command->torque[j] - driver.torque[j]) > BUMP))
            return false;
    return command->is_engaged;
}

static int follow(const struct tct_tick *tick, void *context)
{
    struct arm_driver_command command;
    if (tct_reader_read(driver.commands, &command, NULL) != TCT_OK || !may_follow(&command)) {
        apply_damping();
        return 0;
    }
    driver.takeovers += !driver.state.is_following;
    driver.state.is_following = true;
    mju_copy(driver.torque, command.torque, JOINTS);
    return 0;
}

/* Runs in place of `follow` after a fault, and in the wind-down. */
static int damp(const struct tct_tick *tick, void *context)
{
    apply_damping();
    if (top_speed(driver.state.velocity) < AT_REST)
        tct_wind_down_done(driver.runtime); /* outside a wind-down it does nothing */
    return 0;
}

/* A robot would exchange a frame with its drives here. As in most torque-controlled arms, those carry its weight. */
static int exchange(const struct tct_tick *tick, void *context)
{
    mjData *plant = driver.plant;
    mju_copy(plant->ctrl, driver.torque, JOINTS);
    mj_step1(driver.model, plant);
    mju_copy(plant->qfrc_applied, plant->qfrc_bias, JOINTS);
    mj_step2(driver.model, plant);

    driver.state.time_s = plant->time;
    mju_copy(driver.state.position, plant->qpos, JOINTS);
    mju_copy(driver.state.velocity, plant->qvel, JOINTS);
    return tct_writer_write(driver.states, &driver.state) != TCT_OK;
}

static enum tct_status bind(struct tct_runtime *runtime, struct tct_error *error)
{
    driver.runtime = runtime;
    driver.model = mj_loadXML(ARM_DIR "/arm.xml", NULL, error->message, sizeof error->message);
    if (!driver.model)
        return TCT_IO_ERROR;
    driver.plant = mj_makeData(driver.model);
    if (arm_driver_command_reader_open(runtime, &driver.commands, error) ||
        arm_driver_state_writer_open(runtime, &driver.states, error) ||
        tct_bind(runtime, "drive.follow", follow, NULL, error) || tct_bind(runtime, "drive.damp", damp, NULL, error) ||
        tct_bind(runtime, "drive.exchange", exchange, NULL, error))
        return error->status;
    return TCT_OK;
}

static void finish(void)
{
    const double *position = driver.state.position;
    printf("takeovers by a controller: %d\n", driver.takeovers);
    printf("caught by the damping at up to %.3f rad/s\n", driver.fastest_catch);
    printf("last position: %.17g %.17g %.17g rad\n", position[0], position[1], position[2]);
    printf("last speed: %.6f rad/s\n", top_speed(driver.state.velocity));
    mj_deleteData(driver.plant);
    mj_deleteModel(driver.model);
    mj_freeLastXML();
}

const struct part PART = {ARM_DIR "/driver.yaml", bind, finish};
