/* A controller with light tasks for the hour's recording: `sense` writes 88 numbers, and `control`, which is replayed,
 * makes 12 from them. */
#include "recordings.h"

enum {
    STATE = 88,
    TORQUES = 12,
};

static struct tct_writer *states, *torques;
static struct tct_reader *measured;
static double kp, filtered[TORQUES];

static int sense(const struct tct_tick *tick, void *context)
{
    (void)context;
    fill_with_signals(tct_writer_borrow(states), STATE, tick->slot);
    return (int)tct_writer_publish(states, TCT_NOW);
}

static int control(const struct tct_tick *tick, void *context)
{
    (void)tick, (void)context;
    double state[STATE];
    if (tct_reader_read(measured, state, NULL) != TCT_OK)
        return 1;
    for (size_t i = 0; i < TORQUES; i++)
        filtered[i] += 0.1 * (-kp * state[i] - state[i + TORQUES] - filtered[i]);
    return (int)tct_writer_write(torques, filtered);
}

enum tct_status tct_plugin_bind(struct tct_runtime *runtime, struct tct_error *error)
{
    if (tct_writer_open(runtime, "state", STATE * sizeof(double), &states, error) ||
        tct_reader_open(runtime, "state", STATE * sizeof(double), &measured, error) ||
        tct_writer_open(runtime, "torque", sizeof filtered, &torques, error) ||
        tct_param_bind(runtime, "servo", "kp", &kp, sizeof kp, error) ||
        tct_state_keep(runtime, "servo", "filtered", filtered, sizeof filtered, error) ||
        tct_bind(runtime, "servo.sense", sense, NULL, error) ||
        tct_bind(runtime, "servo.control", control, NULL, error))
        return error->status;
    return TCT_OK;
}
