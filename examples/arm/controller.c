/* The controller: moves a setpoint smoothly towards the planner's target or at a speed from ROS, and makes the arm
 * track it. */
#include "arm.h"
#include "controller_types.h"

#include <string.h>

static const double INERTIA[JOINTS] = {0.5, 0.55, 0.15}; /* about, since it depends on the pose */
static const double FRICTION = 0.8;                      /* N m s */
static const double REACH = 2.5;                         /* rad */
static const double TOP_SPEED = 1.5;                     /* rad/s */
static const double TOP_ACCELERATION = 6;                /* rad/s^2 */
static const double APPROACH = 4, RESPONSE = 20;         /* 1/s: how the setpoint's position and speed settle */
static const double RUNAWAY_SPEED = 4.5;                 /* rad/s */

#ifdef PLANTED_BUG /* which `./dev arm --bug` hunts down */
typedef int32_t nanoseconds;
#else
typedef int64_t nanoseconds;
#endif

static struct {
    struct tct_runtime *runtime;
    struct tct_reader *states, *states_for_ros, *targets, *jogs;
    struct tct_writer *commands, *joint_states;
} handles;

/* All that one tick leaves for the next. It has no pointers, so a replay can begin from a copy of it. */
static struct controller {
    double kp[JOINTS], kd[JOINTS]; /* the runtime changes these between ticks */
    struct arm_state state;
    double position[JOINTS], velocity[JOINTS];    /* the setpoint */
    double error_max, error_squares, error_count; /* rad */
} controller;

static double limited(double value, double most)
{
    return fmin(fmax(value, -most), most);
}

/* The driver's clock is a sum of steps, whose rounding errors go away in whole nanoseconds. */
static double seconds_between(double earlier_s, double later_s)
{
    const nanoseconds earlier = (nanoseconds)llround(earlier_s * 1e9);
    const nanoseconds later = (nanoseconds)llround(later_s * 1e9);
    return ((double)later - (double)earlier) / 1e9;
}

/* Where the joints are to go, and how fast at most. With all zeros they brake, and then hold. */
struct goal {
    double position[JOINTS], speed[JOINTS];
};

/* Returns the joint's torque. */
static double steer_joint(int j, const struct goal *goal, double dt)
{
    struct controller *c = &controller;
    const double wanted = limited(APPROACH * (goal->position[j] - c->position[j]), goal->speed[j]);
    const double acceleration = limited(RESPONSE * (wanted - c->velocity[j]), TOP_ACCELERATION);
    c->velocity[j] += acceleration * dt;
    c->position[j] += c->velocity[j] * dt;

    const double error = c->position[j] - c->state.position[j];
    c->error_max = fmax(c->error_max, fabs(error));
    c->error_squares += error * error;
    c->error_count++;
    return c->kp[j] * error + c->kd[j] * (c->velocity[j] - c->state.velocity[j]) + INERTIA[j] * acceleration +
           FRICTION * c->velocity[j];
}

/* Returns false if there is no fresh state. It then sends nothing, and the driver damps the arm. */
static bool steer(const struct goal *goal, bool starts_afresh)
{
    struct controller *c = &controller;
    const double earlier_s = c->state.time_s;
    struct tct_sample sample;
    if (tct_reader_read(handles.states, &c->state, &sample) != TCT_OK)
        return false;

    /* Until the driver follows, the setpoint stays where the arm is, so that taking over moves nothing. */
    const bool takes_over = starts_afresh || !c->state.is_following;
    for (int j = 0; j < JOINTS && takes_over; j++) {
        c->position[j] = c->state.position[j];
        c->velocity[j] = 0;
    }
    const double dt = seconds_between(earlier_s, c->state.time_s);
    struct arm_command command = {.is_engaged = true};
    for (int j = 0; j < JOINTS; j++)
        command.torque[j] = takes_over ? steer_joint(j, &(struct goal){0}, 0) : steer_joint(j, goal, dt);
    tct_writer_write_at(handles.commands, &command, sample.time_ns); /* if the driver has gone, the timeout says so */
    return true;
}

static bool read_target(struct goal *goal)
{
    struct arm_target target;
    bool is_good = tct_reader_read(handles.targets, &target, NULL) == TCT_OK;
    for (int j = 0; j < JOINTS && is_good; j++) {
        goal->position[j] = target.position[j];
        goal->speed[j] = TOP_SPEED;
        is_good = fabs(target.position[j]) <= REACH; /* which a NaN is not */
    }
    return is_good;
}

/* Each joint heads for the end of its reach at the speed that is asked for. When the link is cut, the jog goes stale.
 */
static bool read_jog(struct goal *goal)
{
    arm_jog_value jog = {0};
    bool is_good = tct_reader_read(handles.jogs, &jog, NULL) == TCT_OK;
    const double velocity[JOINTS] = {jog.angular.z, jog.angular.y, jog.angular.x};
    for (int j = 0; j < JOINTS && is_good; j++) {
        goal->position[j] = copysign(REACH, velocity[j]);
        goal->speed[j] = fmin(fabs(velocity[j]), TOP_SPEED);
        is_good = isfinite(velocity[j]);
    }
    return is_good;
}

static int control(const struct tct_tick *tick, void *context)
{
    struct goal goal;
    if (!read_target(&goal) && !read_jog(&goal))
        goal = (struct goal){0};
    if (steer(&goal, tick->is_first) && top_speed(controller.state.velocity) > RUNAWAY_SPEED)
        tct_fault(handles.runtime, 1, "the arm is running away");
    return 0;
}

/* Runs in place of `control` after a fault. The driver damps the arm from its next tick on. */
static int let_go(const struct tct_tick *tick, void *context)
{
    tct_writer_write(handles.commands, &(struct arm_command){.is_engaged = false});
    tct_wind_down_done(handles.runtime); /* outside a wind-down it does nothing */
    return 0;
}

/* Runs in place of `control` in the wind-down. */
static int brake(const struct tct_tick *tick, void *context)
{
    const bool is_moving = steer(&(struct goal){0}, false) && top_speed(controller.state.velocity) >= AT_REST;
    return is_moving ? 0 : let_go(tick, context);
}

/* It reads the state for itself, since `control` does not run after a fault. The bridge fills in the header's stamp. */
static int tell_ros(const struct tct_tick *tick, void *context)
{
    struct arm_state state;
    struct tct_sample sample;
    if (tct_reader_read(handles.states_for_ros, &state, &sample) != TCT_OK)
        return 0;
    arm_joint_states_value joints = {
        .name = {JOINTS, {"waist", "shoulder", "elbow"}}, .position.count = JOINTS, .velocity.count = JOINTS};
    memcpy(joints.position.items, state.position, sizeof state.position);
    memcpy(joints.velocity.items, state.velocity, sizeof state.velocity);
    tct_writer_write_at(handles.joint_states, &joints, sample.time_ns);
    return 0;
}

static enum tct_status bind(struct tct_runtime *runtime, struct tct_error *error)
{
    struct controller *c = &controller;
    *c = (struct controller){0};
    handles.runtime = runtime;
    if (arm_state_reader_open(runtime, &handles.states, error) ||
        arm_target_reader_open(runtime, &handles.targets, error) ||
        arm_state_reader_open(runtime, &handles.states_for_ros, error) ||
        arm_jog_reader_open(runtime, &handles.jogs, error) ||
        arm_joint_states_writer_open(runtime, &handles.joint_states, error) ||
        arm_command_writer_open(runtime, &handles.commands, error) ||
        arm_kp_param_bind(runtime, "servo", &c->kp, error) || arm_kd_param_bind(runtime, "servo", &c->kd, error) ||
        tct_state_keep(runtime, "servo", "controller", c, sizeof *c, error) ||
        tct_bind(runtime, "servo.control", control, NULL, error) ||
        tct_bind(runtime, "servo.brake", brake, NULL, error) ||
        tct_bind(runtime, "servo.let_go", let_go, NULL, error) ||
        tct_bind(runtime, "servo.tell_ros", tell_ros, NULL, error))
        return error->status;
    return TCT_OK;
}

static void finish(void)
{
    struct tct_cycle_stats servo;
    struct tct_channel_stats state;
    tct_cycle_stats_read(handles.runtime, "servo", &servo);
    tct_channel_stats_read(handles.runtime, "state", &state);
    printf("tracking error: %.3f mrad rms, %.3f mrad at most\n",
           1e3 * sqrt(controller.error_squares / fmax(controller.error_count, 1)), 1e3 * controller.error_max);
    printf("servo: %llu ticks, %llu deadline misses; the state's median age when read was %s\n",
           (unsigned long long)servo.ticks, (unsigned long long)servo.deadline_misses,
           tct_duration_format(state.age_ns.p50).text);
}

const struct part PART = {ARM_DIR "/controller.yaml", bind, finish};
