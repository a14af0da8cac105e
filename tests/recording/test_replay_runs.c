/* Seeded runs on real time, with all that can disturb them, replayed whole and from a dump. TACTUS_SEED picks others.
 */
#include "mixed_robot.h"
#include "recordings.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STEPS = 250
};

static void run_robot(const char *memory)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    int cpus[2] = {0};
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed)) {
            cpus[1] = cpus[0];
            cpus[0] = cpu;
        }
    }
    struct tct_runtime *runtime = open_real(mixed_table(cpus[0], cpus[1], memory));
    mixed_bind(runtime);
    assert_ok(tct_start(runtime, NULL));
    for (;;)
        pause();
}

struct scene {
    pid_t robot;
    uint64_t seed;
    struct tct_peer *peer;
    struct tct_writer *action, *goals;
    struct tct_recorder *recorder;
    int64_t actions;
};

static void stall(const struct scene *scene, int milliseconds)
{
    kill(scene->robot, SIGSTOP);
    usleep(1000 * milliseconds);
    kill(scene->robot, SIGCONT);
}

static void disturb(struct scene *scene, int step)
{
    uint64_t *seed = &scene->seed;
    char text[64];
    snprintf(text, sizeof text, "{%s: %d}", step % 2 ? "kp" : "data", (int)random_below(seed, 100));
    if (step == STEPS / 3)
        assert_ok(tct_peer_fault(scene->peer, "on purpose", NULL));
    else if (step == STEPS / 2)
        await(tct_peer_rearm(scene->peer, NULL) == TCT_OK);
    else if (step % 60 == 30)
        stall(scene, 5 + (int)random_below(seed, 30));
    else if (random_below(seed, 8) == 0 && step % 2)
        assert_ok(tct_peer_set(scene->peer, text, NULL));
    else if (random_below(seed, 8) == 0 && step % 2 == 0)
        tct_peer_call(scene->peer, "nudge", text, NULL); /* which a fault refuses */
    assert_ok(tct_writer_write(scene->action, &(struct signal){(uint64_t)++scene->actions}));
    if (random_below(seed, 3) == 0)
        tct_writer_write(scene->goals, &(struct signal){random_below(seed, 1000)});
    usleep(500 + random_below(seed, 4000));
    assert_ok(tct_recorder_poll(scene->recorder, NULL));
}

static int64_t count_in_report(const char *path)
{
    struct tct_monitor *monitor;
    assert_ok(tct_monitor_open("mixed", false, &monitor, NULL));
    json_t *report = report_through(monitor, NULL);
    const int64_t count = number_at(report, path);
    json_decref(report);
    tct_monitor_close(monitor);
    return count;
}

/* Leaves whole.mcap from a recorder that was there from the start, and dump.mcap from after the robot was killed. */
static void record_run(uint64_t seed, const char *memory)
{
    struct scene scene = {fork(), seed};
    if (scene.robot == 0)
        run_robot(memory);
    assert_ok(tct_peer_open("mixed", -1, &scene.peer, NULL));
    assert_ok(tct_recorder_open("mixed", 0, &scene.recorder, NULL));
    assert_ok(tct_recorder_begin(scene.recorder, scratch("whole.mcap"), false, NULL));
    assert_ok(tct_peer_writer_open(scene.peer, "action", sizeof(struct signal), &scene.action, NULL));
    assert_ok(tct_peer_writer_open(scene.peer, "goals", sizeof(struct signal), &scene.goals, NULL));
    await_ticks("mixed");
    for (int step = 0; step < STEPS || count_in_report("cycles.0.ticks") < 2500; step++)
        disturb(&scene, step);
    kill(scene.robot, SIGKILL);
    waitpid(scene.robot, NULL, 0);
    tct_peer_close(scene.peer);
    ck_assert_int_gt(count_in_report("cycles.0.skipped"), 0);
    ck_assert_int_gt(count_in_report("stages.0.published"), 0);

    struct tct_recorder_stats stats;
    assert_ok(tct_recorder_close(scene.recorder, &stats, NULL));
    ck_assert(stats.has_ended && stats.lost == 0);
    const struct topic_values actions = topic_in(scratch("whole.mcap"), "action");
    ck_assert_int_gt(actions.count, STEPS - 20);
    for (size_t i = 0; i < actions.count; i++)
        ck_assert_int_eq(number_in(actions, i), (int64_t)i + 1);
    dump("mixed", 0, scratch("dump.mcap"));
}

static struct tct_replay_result replay(const char *name, enum part changed_part, uint64_t changed_run)
{
    struct tct_runtime *runtime;
    struct tct_error error;
    ck_assert_msg(tct_replay_open(scratch(name), &runtime, &error) == TCT_OK, "%s", error.message);
    robot.changed_part = changed_part;
    robot.changed_run = changed_run;
    mixed_bind(runtime);
    const struct tct_replay_result result = finish_replay(runtime);
    ck_assert_int_eq(robot.other_code, 0);
    return result;
}

static void find_each_change(const char *name, uint64_t *seed)
{
    const struct mixed_robot unchanged = robot;
    for (enum part part = 0; part < PARTS; part++) {
        ck_assert_msg(unchanged.runs[part] > 4, "%s has few runs of %s", name, parts[part].name);
        /* The last few may be of a run that the kill cut off. */
        const struct tct_replay_result result = replay(name, part, 1 + random_below(seed, unchanged.runs[part] - 4));
        const struct tct_difference *first = &result.first_difference;
        ck_assert(!result.identical && result.differing > 0);
        ck_assert_str_eq(first->cycle, parts[part].cycle);
        ck_assert_str_eq(first->task, parts[part].name);
        ck_assert_str_eq(first->channel, parts[part].output);
        ck_assert_str_eq(first->field, "torque[2]");
        ck_assert_uint_eq(first->slot, robot.changed_slot);
    }
}

/* In the second, the ring has gone round by the end, so the dump begins from kept state. */
TEST_EACH_IF(disturbed_runs_replay_to_the_bit, 2, need_two_cpus)
{
    const char *chosen = getenv("TACTUS_SEED");
    uint64_t seed = (chosen ? strtoull(chosen, NULL, 10) : 0) * 2 + (uint64_t)_i + 1;
    record_run(seed, _i == 0 ? "16MiB" : "1536KiB");
    const struct tct_replay_result whole = replay("whole.mcap", 0, 0);
    assert_identical(whole);
    ck_assert_uint_gt(whole.compared, 2500);
    for (size_t i = 0; i < whole.note_count; i++) /* the kill may have come in a task */
        assert_has(whole.notes[i], "had not returned when the recording ended");
    find_each_change("whole.mcap", &seed);

    const struct tct_replay_result dumped = replay("dump.mcap", 0, 0);
    assert_identical(dumped);
    if (_i == 0)
        ck_assert_uint_eq(dumped.compared, whole.compared);
    else
        ck_assert(dumped.compared < whole.compared && has_note(&dumped, "began from kept state"));
    find_each_change("dump.mcap", &seed);
}

TEST(a_run_on_virtual_time_replays_to_the_bit)
{
    struct tct_runtime *runtime = open_sim(mixed_table(0, 1, "256KiB"));
    struct tct_writer *action = open_writer(runtime, "action", sizeof(struct signal));
    mixed_bind(runtime);
    assert_ok(tct_record_begin(runtime, scratch("whole.mcap"), false, NULL));
    assert_ok(tct_start(runtime, NULL));
    for (uint64_t step = 0; step < 100; step++) {
        assert_ok(tct_writer_write(action, &(struct signal){step}));
        assert_ok(step == 30 ? tct_fault(runtime, 1, NULL) : TCT_OK);
        assert_ok(step == 40 ? tct_rearm(runtime, NULL) : TCT_OK);
        assert_ok(tct_sim_advance(runtime, 7 * TCT_MS));
    }
    assert_ok(tct_close(runtime));
    const struct tct_replay_result result = replay("whole.mcap", 0, 0);
    assert_identical(result);
    find_each_change("whole.mcap", &(uint64_t){1});
}
