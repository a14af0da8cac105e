/* The examples, run as a user would. */
#include "controller_types.h"
#include "support/child.h"
#include "support/rig.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXAMPLE_PLUGIN (BUILD_DIR "/lib/example_plugin.so")
#define ARM (BUILD_DIR "/bin/arm")
#define DRIVER (BUILD_DIR "/bin/arm_driver")
#define CONTROLLER (BUILD_DIR "/bin/arm_controller")

static const char *need_arm(void)
{
    return access(ARM, X_OK) == 0 ? NULL : "the arm example needs MuJoCo";
}

static const char *need_planner(void)
{
    if (SANITIZED)
        return "Python cannot load a sanitized library";
    return access("/usr/lib/python3/dist-packages/numpy", R_OK) == 0 ? need_arm() : "the planner needs python3-numpy";
}

static double number_after(const char *label)
{
    assert_has(child.out, label);
    return strtod(strstr(child.out, label) + strlen(label), NULL);
}

TEST_IF(the_arm_tracks_within_4_mrad_and_two_runs_agree_to_the_bit, need_arm)
{
    run(0, ARGS(ARM, "--sim", "--for", "10s"));
    ck_assert_double_lt(number_after("rms, "), 4);
    ck_assert_double_eq(number_after("by a controller: "), 1);
    ck_assert_double_eq_tol(number_after("last position: "), 0.3, 0.05); /* near the third pose, the second time */
    char *first = strdup(child.out);
    run(0, ARGS(ARM, "--sim", "--for", "10s"));
    ck_assert_str_eq(child.out, first);
    free(first);
}

TEST_IF(stopped_in_mid_move_the_controller_brakes_the_arm_to_rest_before_it_lets_go, need_arm)
{
    run(0, ARGS(ARM, "--sim", "--for", "300ms"));
    ck_assert_double_gt(number_after("last position: "), 0.3);
    ck_assert_double_lt(number_after("damping at up to "), 0.01);
    ck_assert_double_lt(number_after("servo: "), 300 + 700);
}

/* It is in mid-move then, and its own friction would take seconds. */
TEST_EACH_IF(after_a_fault_or_a_kill_the_arm_is_damped_to_rest, 2, need_arm)
{
    run(!_i, ARGS(ARM, "--sim", "--for", "1s", _i ? "--kill-at" : "--fault-at", "300ms"));
    assert_has(child.out, _i ? "was killed" : "fault (user)");
    ck_assert_double_gt(number_after("damping at up to "), 1);
    ck_assert_double_lt(number_after("last position: "), 0.3);
    ck_assert_double_lt(number_after("last speed: "), 1e-4);
}

/* The test is the planner, and watches the driver's state. Its times are the arm's, so a slow host does not matter. */
static struct {
    pid_t driver, controller;
    struct tct_peer *peers[2];
    struct tct_reader *states;
    struct tct_writer *target;
    struct arm_state state;
} arm;

static pid_t launch_part(const char *program)
{
    launch(ARGS(program), -1);
    return child.pid;
}

static void end_part(pid_t pid, int signal_number)
{
    kill(pid, signal_number);
    waitpid(pid, NULL, 0);
}

static double next_speed(void)
{
    await(tct_reader_wait(arm.states, TCT_S, &arm.state, NULL) == TCT_OK);
    return fmax(fmax(fabs(arm.state.velocity[0]), fabs(arm.state.velocity[1])), fabs(arm.state.velocity[2]));
}

/* Returns the highest speed in that time. */
static double watch_for(double duration_s)
{
    double speed = next_speed();
    for (const double end_s = arm.state.time_s + duration_s; arm.state.time_s < end_s;)
        speed = fmax(speed, next_speed());
    return speed;
}

static void get_moving(void)
{
    while (next_speed() < 1)
        tct_writer_write(arm.target, &(struct arm_target){{2.4, 0, 0}});
}

/* The controller starts first, which must not matter. */
static void start_moving_arm(void)
{
    arm.controller = launch_part(CONTROLLER);
    assert_ok(tct_peer_open("arm", 20 * TCT_S, &arm.peers[0], NULL));
    arm.driver = launch_part(DRIVER);
    assert_ok(tct_peer_open("arm_driver", 20 * TCT_S, &arm.peers[1], NULL));
    assert_ok(arm_target_peer_writer_open(arm.peers[0], &arm.target, NULL));
    assert_ok(arm_state_peer_reader_open(arm.peers[1], &arm.states, NULL));
    get_moving();
}

static void end_arm(void)
{
    end_part(arm.controller, SIGKILL);
    end_part(arm.driver, SIGKILL);
    tct_peer_close(arm.peers[0]);
    tct_peer_close(arm.peers[1]);
}

/* Left with its last torque, or with none, it would still be moving at a tenth of its speed or more. One that was
 * frozen comes back with a setpoint that the arm has left. */
TEST_EACH_IF(the_arm_stays_damped_without_its_controller_and_does_not_move_when_one_is_back, 2, need_arm)
{
    start_moving_arm();
    if (_i)
        kill(arm.controller, SIGSTOP);
    else
        end_part(arm.controller, SIGKILL);
    watch_for(0.25);
    ck_assert_double_lt(watch_for(0.1), 1e-3);
    ck_assert(!arm.state.is_following);
    const double position = arm.state.position[0];

    if (_i) {
        kill(arm.controller, SIGCONT);
        while (!arm.state.is_following && tct_peer_rearm(arm.peers[0], NULL) != TCT_INVALID)
            ck_assert_double_lt(next_speed(), 1e-2);
    } else {
        arm.controller = launch_part(CONTROLLER);
    }
    while (!arm.state.is_following)
        ck_assert_double_lt(next_speed(), 1e-2);
    ck_assert_double_lt(watch_for(0.1), 1e-2);
    ck_assert_double_eq_tol(arm.state.position[0], position, 1e-3);
    get_moving();
    end_arm();
}

TEST_IF(without_targets_the_controller_brakes_and_holds_and_without_its_driver_it_faults, need_arm)
{
    start_moving_arm();
    tct_writer_close(arm.target);
    watch_for(0.8);
    await(next_speed() < 1e-2 && arm.state.is_following);
    ck_assert_double_lt(arm.state.position[0], 2);
    kill(arm.driver, SIGKILL);
    do
        run(0, ARGS(TACTUS, "stats", "arm"));
    while (!strstr(child.out, "had nothing from"));
    end_arm();
}

static _Atomic double offset;

static int stand_still(const struct tct_tick *tick, void *states)
{
    return tct_writer_write(states, &(struct arm_state){.position = {offset}, .is_following = offset != 0});
}

static void await_torque(struct tct_reader *commands, double torque)
{
    struct arm_command command;
    await(tct_reader_read(commands, &command, NULL) == TCT_OK && command.is_engaged && command.torque[0] == torque);
}

/* The test is the driver, of an arm that has been pushed off its setpoint. */
TEST_IF(a_gain_that_the_command_sets_changes_the_torque, need_arm)
{
    struct tct_runtime *driver;
    struct tct_writer *states;
    struct tct_reader *commands;
    assert_ok(tct_open("examples/arm/driver.yaml", &driver, NULL));
    assert_ok(arm_state_writer_open(driver, &states, NULL));
    assert_ok(arm_command_reader_open(driver, &commands, NULL));
    assert_ok(tct_bind(driver, "drive.follow", do_nothing, NULL, NULL));
    assert_ok(tct_bind(driver, "drive.damp", do_nothing, NULL, NULL));
    assert_ok(tct_bind(driver, "drive.exchange", stand_still, states, NULL));
    assert_ok(tct_start(driver, NULL));
    const pid_t controller = launch_part(CONTROLLER);
    await_torque(commands, 0);
    offset = 1.0 / 64;
    await_torque(commands, -900 * offset);
    run(0, ARGS(TACTUS, "set", "arm", "kp=[450, 900, 300]"));
    await_torque(commands, -450 * offset);
    end_part(controller, SIGKILL);
    tct_request_stop(driver);
    tct_request_stop(driver); /* which cuts the wind-down short */
    tct_close(driver);
}

/* Those that it started come to this process if it is killed. */
TEST_EACH_IF(the_demo_moves_the_arm_from_python_and_leaves_no_process, 2, need_planner)
{
    ck_assert(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    launch(ARGS(ARM, "--for", "50s"), -1);
    struct tct_peer *driver;
    assert_ok(tct_peer_open("arm_driver", 20 * TCT_S, &driver, NULL));
    assert_ok(arm_state_peer_reader_open(driver, &arm.states, NULL));
    await(next_speed() > 0.1);
    kill(child.pid, _i ? SIGKILL : SIGINT);
    if (!_i)
        expect_exit(0);
    int ended = 0;
    while (wait(NULL) > 0)
        ended++;
    ck_assert_int_eq(ended, _i ? 4 : 0);
    read_output();
    ck_assert_double_lt(number_after("last speed: "), 1e-2);
    tct_peer_close(driver);
}

/* The driver's clock passes 2^31 ns in its 2148th step. On real time the controller's slots need not be those steps. */
static void hunt_bug(const char *option)
{
    run(0, ARGS(ARM, "--bug", "--for", "50s", option));
    assert_has(child.out, "the arm is running away");
    assert_has(child.out, "arm_buggy_controller.so\nIdentical");
    assert_has(child.out, "arm_controller.so\nDIFFERENT");
    assert_has(child.out, "channel   command\n  field     torque[0]");
    ck_assert_double_eq_tol(number_after("is in slot "), 2147, option ? 0.5 : 2147);
    ck_assert_double_lt(number_after("last speed: "), 1e-2);

    char page[PATH_MAX];
    ck_assert_int_eq(sscanf(strstr(child.out, "The plots are in "), "The plots are in %4095[^\n]", page), 1);
    *strrchr(page, '.') = '\0';
    run(0, ARGS("grep", "-q", "running away", page));
    run(0, ARGS("rm", "-r", dirname(page)));
}

TEST_IF(replay_finds_the_planted_bug_on_virtual_time, need_arm)
{
    hunt_bug("--sim");
}

TEST_IF(replay_finds_the_planted_bug_in_a_dump, need_planner)
{
    hunt_bug(NULL);
}

TEST(the_examples_run)
{
    run(0, ARGS(BUILD_DIR "/bin/first_loop"));
    json_t *report = output_json();
    ck_assert_int_eq(number_at(report, "cycles.0.queue.executed"), 1);
    assert_slots_add_up(report, 0, 0);
    json_decref(report);
    run(0, ARGS(BUILD_DIR "/bin/ported_loop"));
    assert_has(child.out, " ticks; ");
    run(0, ARGS(TACTUS, "run", "configs/minimal.yaml", "--sim", "--for", "2s", "--plugin", EXAMPLE_PLUGIN));
    assert_has(child.out, "dt added up to 2s");
}

/* One step of a second would throw either law far past its target. */
TEST_EACH(an_example_that_is_frozen_for_a_second_does_not_run_its_law_over_the_gap, 2)
{
    launch(ARGS(_i ? BUILD_DIR "/bin/ported_loop" : BUILD_DIR "/bin/first_loop"), -1);
    await_ticks(_i ? "ported_loop" : "minimal");
    kill(child.pid, SIGSTOP);
    sleep(1);
    kill(child.pid, SIGCONT);
    expect_exit(_i);
    assert_has(child.err, "fault (watchdog)");
    const char *said = strstr(_i ? child.out : child.err, "position ");
    ck_assert_ptr_nonnull(said);
    const double position = strtod(said + strlen("position "), NULL);
    ck_assert_msg(position >= 0 && position <= (_i ? 1.01 : 0.5), "position %g", position);
}

static const char *const stoppable[][3] = {
    {BUILD_DIR "/bin/first_loop", "minimal"},
    {BUILD_DIR "/bin/ported_loop", "ported_loop"},
    {BUILD_DIR "/bin/policy", "policy", "1h"},
};

TEST_EACH(an_example_stops_cleanly_on_sigterm, LENGTH(stoppable))
{
    launch(ARGS(stoppable[_i][0], stoppable[_i][2]), -1);
    await_ticks(stoppable[_i][1]);
    kill(child.pid, SIGTERM);
    expect_exit(0);
    assert_has(child.out, "ticks");
}

TEST_EACH(the_serial_receiver_feeds_its_cycle_until_a_signal_or_a_hang_up, 3)
{
    int device = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    ck_assert(grantpt(device) == 0 && unlockpt(device) == 0);
    launch(ARGS(BUILD_DIR "/bin/serial_receiver", ptsname(device)), -1);
    await(strstr(read_output(), "listening"));
    dprintf(device, "0.5\r\nnoise\n%0100d\nnan\n1.", 1);
    await(strstr(read_output(), "\r1 applied"));
    dprintf(device, "25\n");
    await(strstr(read_output(), "\r2 applied"));
    const bool hangs_up = _i == 2;
    if (hangs_up)
        close(device);
    else
        kill(child.pid, _i ? SIGTERM : SIGINT);
    expect_exit(hangs_up);
    assert_has(child.out, "setpoint 1.25 after 2 applied, 0 dropped, 3 garbled");
    assert_has(child.out, hangs_up ? "the port went away" : "stopped");
}

TEST_EACH(without_a_gpu_a_stage_that_may_fall_back_runs_and_says_so, 2)
{
    run(0, ARGS(TACTUS, "run", "examples/policy/policy.yaml", "--for", "500ms", "--json", _i ? "--sim" : "--load=1%"));
    json_t *report = output_json();
    ck_assert(json_is_true(json_at(report, "stages.0.fell_back")) &&
              json_is_true(json_at(report, "stages.0.stand_in")));
    ck_assert_str_eq(text_at(report, "gpus.0.state"), "unavailable");
    ck_assert(_i ? number_at(report, "stages.0.published") == 50 : number_at(report, "stages.0.published") > 0);
    json_decref(report);
    run(0, ARGS(BUILD_DIR "/bin/policy", "100ms"));
    assert_has(child.out, "ran on the CPU, since");
}
