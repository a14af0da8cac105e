/* The arm's controller. */
#include "controller.h"

#include <math.h>
#include <string.h>
#include <sys/socket.h>

static const double STIFFNESS[JOINTS] = {900, 900, 300};
static const double DAMPING[JOINTS] = {40, 40, 12};
static const double INERTIA[JOINTS] = {0.5, 0.55, 0.15}; /* about, since it depends on the pose */
static const double ADAPTATION = 0.5;
static const double TOP_SPEED = 1.5;
static const double LEAD_S = 0.05;  /* from planning a move to its start */
static const double BRAKING = 6;    /* rad/s^2 */
static const double AT_REST = 1e-3; /* rad/s */

/* What the servo tells the others. */
struct state {
    struct wire_state measured;
    double feedback[JOINTS]; /* the torque that the model left for the error to supply */
};

static int receive(const struct tct_tick *tick, void *context)
{
    struct servo *servo = context;
    for (struct wire_state state; recv(servo->socket, &state, sizeof state, MSG_DONTWAIT) == sizeof state;)
        servo->measured = state;
    return 0;
}

static int control(const struct tct_tick *tick, void *context)
{
    struct servo *servo = context;
    double friction[JOINTS] = {0};
    if (tct_reader_read(servo->friction, friction, NULL) != TCT_OK)
        memset(friction, 0, sizeof friction); /* tracking is a little worse without it, and no more */

    /* The minimum-jerk curve from 0 to 1, and its first two derivatives. */
    const struct move *move = &servo->move;
    const double t = fmin(fmax((servo->measured.time_s - move->start_s) / move->duration_s, 0), 1);
    const double share = t * t * t * (10 - 15 * t + 6 * t * t);
    const double speed = 30 * t * t * (1 - t) * (1 - t) / move->duration_s;
    const double acceleration = 60 * t * (1 - t) * (1 - 2 * t) / (move->duration_s * move->duration_s);

    struct state *state = tct_writer_borrow(servo->state);
    state->measured = servo->measured;
    for (int j = 0; j < JOINTS; j++) {
        const double distance = move->to[j] - move->from[j];
        const double error = move->from[j] + share * distance - servo->measured.position[j];
        state->feedback[j] = STIFFNESS[j] * error + DAMPING[j] * (speed * distance - servo->measured.velocity[j]);
        servo->command.torque[j] = state->feedback[j] + (INERTIA[j] * acceleration + friction[j] * speed) * distance;
        servo->error_max = fmax(servo->error_max, fabs(error));
        servo->error_squares += error * error;
        servo->error_count++;
    }
    return tct_writer_publish(servo->state, TCT_NOW) != TCT_OK;
}

double top_speed(const struct wire_state *state)
{
    double speed = 0;
    for (int j = 0; j < JOINTS; j++)
        speed = fmax(speed, fabs(state->velocity[j]));
    return speed;
}

/* Runs in place of `control` in the wind-down. The joints slow down together, so that the arm keeps its direction. */
static int brake(const struct tct_tick *tick, void *context)
{
    struct servo *servo = context;
    const struct wire_state *measured = &servo->measured;
    struct braking *braking = &servo->braking;
    if (tick->is_first) {
        *braking = (struct braking){.start_s = measured->time_s, .top_speed = top_speed(measured)};
        braking->duration_s = braking->top_speed / BRAKING;
        memcpy(braking->velocity, measured->velocity, sizeof braking->velocity);
    }
    braking->took_s = measured->time_s - braking->start_s;
    const double share = braking->took_s < braking->duration_s ? 1 - braking->took_s / braking->duration_s : 0;
    braking->is_done = share == 0 && top_speed(measured) < AT_REST;

    /* The drives hold the last command, so it has to be zero. It is zero too while the arm is silent, as in `damp`. */
    const bool lets_go = braking->is_done || tick->timed_out;
    for (int j = 0; j < JOINTS; j++)
        servo->command.torque[j] = lets_go ? 0 : DAMPING[j] * (share * braking->velocity[j] - measured->velocity[j]);
    if (braking->is_done)
        tct_wind_down_done(servo->runtime);
    return 0;
}

/* With the arm silent its velocity is old, and damping by that would be a steady push. After a fault this runs in
 * the wind-down too, in place of `brake`. */
static int damp(const struct tct_tick *tick, void *context)
{
    struct servo *servo = context;
    const bool lets_go = tick->timed_out || (tick->stopping && top_speed(&servo->measured) < AT_REST);
    for (int j = 0; j < JOINTS; j++)
        servo->command.torque[j] = lets_go ? 0 : -DAMPING[j] * servo->measured.velocity[j];
    if (lets_go)
        tct_wind_down_done(servo->runtime); /* outside a wind-down it does nothing */
    return 0;
}

/* A datagram that cannot be sent is one that was lost. If the arm has gone, the trigger's timeout says so. */
static int send_command(const struct tct_tick *tick, void *context)
{
    struct servo *servo = context;
    send(servo->socket, &servo->command, sizeof servo->command, MSG_DONTWAIT);
    return 0;
}

/* Runs in the servo's own tick, after its tasks. */
static int start_move(void *context, const void *args, void *result)
{
    ((struct servo *)context)->move = *(const struct move *)args;
    return 0;
}

/* Feedback that goes with a joint's velocity is friction that the estimate lacks. */
static int estimate_friction(const struct tct_tick *tick, void *context)
{
    struct estimator *estimator = context;
    struct state state;
    if (tct_reader_read(estimator->state, &state, NULL) != TCT_OK)
        return 0;
    for (int j = 0; j < JOINTS; j++)
        estimator->estimate[j] +=
            ADAPTATION * state.feedback[j] * state.measured.velocity[j] * (double)tick->dt_ns * 1e-9;
    return tct_writer_write(estimator->friction, estimator->estimate) != TCT_OK;
}

/* Runs in the pool. Once a move has ended, it sends the servo the next. */
static int plan(void *context, const void *args, void *result)
{
    static const double waypoints[][JOINTS] = {{0.8, -0.6, 0.9}, {-0.4, -0.2, 0.3}, {0.3, -0.9, 1.2}, {0, 0, 0}};
    struct controller *controller = context;
    struct planner *planner = &controller->planner;
    struct state state;
    if (tct_fault_read(planner->runtime, NULL) == TCT_OK || tct_reader_read(planner->state, &state, NULL) != TCT_OK ||
        state.measured.time_s < planner->move.start_s + planner->move.duration_s)
        return 0;

    struct move move = {.start_s = state.measured.time_s + LEAD_S};
    for (int j = 0; j < JOINTS; j++) {
        move.from[j] = planner->move.to[j];
        move.to[j] = waypoints[planner->moves % (sizeof waypoints / sizeof *waypoints)][j];
        move.duration_s = fmax(move.duration_s, 1.875 * fabs(move.to[j] - move.from[j]) / TOP_SPEED);
    }
    const struct tct_task_options to_servo = {
        .intent = TCT_INTENT_REALTIME_QUEUE,
        .preferred_executor = "servo",
        .name = "move",
    };
    const struct tct_task task = {start_move, .context = &controller->servo, .args = &move, .args_size = sizeof move};
    if (tct_dispatch_auto(planner->runtime, &to_servo, &task).accepted) {
        planner->move = move;
        planner->moves++;
    }
    return 0;
}

/* The pool runs from the start on, so its timer is set from a start hook. */
static int start_planning(void *context)
{
    struct controller *controller = (struct controller *)context; /* the servo is its first member */
    const struct tct_timer_options often = {.period_ns = 100 * TCT_MS};
    const struct tct_task task = {.run = plan, .context = controller};
    return tct_timer_start(controller->planner.runtime, &often, &task, NULL) != TCT_OK;
}

enum tct_status controller_bind(struct controller *controller, struct tct_runtime *runtime, int socket,
                                struct tct_error *error)
{
    *controller = (struct controller){.servo = {.runtime = runtime, .socket = socket, .move.duration_s = 1},
                                      .planner.runtime = runtime};
    struct servo *servo = &controller->servo;
    struct estimator *estimator = &controller->estimator;
    const struct tct_binding controlling = {.run = control, .context = servo, .start = start_planning};
    if (tct_writer_open(runtime, "state", sizeof(struct state), &servo->state, error) ||
        tct_reader_open(runtime, "state", sizeof(struct state), &estimator->state, error) ||
        tct_reader_open(runtime, "state", sizeof(struct state), &controller->planner.state, error) ||
        tct_writer_open(runtime, "friction", sizeof estimator->estimate, &estimator->friction, error) ||
        tct_reader_open(runtime, "friction", sizeof estimator->estimate, &servo->friction, error) ||
        tct_trigger_bind(runtime, "servo", socket, error) ||
        tct_bind(runtime, "servo.receive", receive, servo, error) ||
        tct_bind_hooks(runtime, "servo.control", &controlling, error) ||
        tct_bind(runtime, "servo.brake", brake, servo, error) || tct_bind(runtime, "servo.damp", damp, servo, error) ||
        tct_bind(runtime, "servo.send", send_command, servo, error) ||
        tct_bind(runtime, "estimator.friction", estimate_friction, estimator, error))
        return error->status;
    return TCT_OK;
}
