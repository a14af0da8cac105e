/* The tactus command, run as a user would. */
#include "support/child.h"
#include "support/rig.h"

#include <fcntl.h>
#include <glob.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOOKS_PLUGIN (BUILD_DIR "/lib/hooks_plugin.so")
#define EXAMPLE_PLUGIN (BUILD_DIR "/lib/example_plugin.so")
#define QUADRUPED "tests/tables/quadruped.yaml"

TEST(tables_as_people_type_them_check_the_same)
{
    run(0, ARGS(TACTUS, "check", "tests/tables/as-typed/clean.yaml"));
    char *clean = strdup(child.out);
    assert_has(clean, "period: 250us");
    glob_t files;
    ck_assert_int_eq(glob("tests/tables/as-typed/*.yaml", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        run(0, ARGS(TACTUS, "check", files.gl_pathv[i]));
        ck_assert_str_eq(child.out, clean);
    }
    globfree(&files);
    free(clean);
}

static const char *const refused[][2] = {
    {"deadline-past-period", "6:15: cycle \"servo\": the deadline 2ms is longer than the period 1ms"},
    {"decimal-comma", "5:13: period: \"0,5ms\" has a decimal comma; write 0.5ms"},
    {"misplaced", "6:1: \"deadline\" belongs under a cycle"},
    {"no-unit", "5:13: period: \"1000\": a duration needs a unit"},
    {"period-and-rate", "6:11: cycle \"servo\": has both a period and a rate; give one of the two"},
    {"twice", "6:5: \"period\" was given on line 5"},
    {"typo", "6:5: unknown key \"prioirty\"; did you mean \"priority\"?"},
    {"zero-rate", "5:11: rate: 0Hz is out of range"},
};

TEST_EACH(a_refused_table_exits_2_with_file_line_column_and_cause, LENGTH(refused))
{
    char path[128];
    char message[256];
    snprintf(path, sizeof path, "tests/tables/refused/%s.yaml", refused[_i][0]);
    snprintf(message, sizeof message, "%s:%s", path, refused[_i][1]);
    run(2, ARGS(TACTUS, _i % 2 ? "check" : "run", path, "--json"));
    assert_has(child.err, message);
    ck_assert_str_eq(child.out, "");
}

TEST(check_prints_json_with_plain_integers)
{
    run(0, ARGS(TACTUS, "check", "--json", QUADRUPED));
    json_t *values = output_json();
    ck_assert_int_eq(number_at(values, "cycles.0.period_ns"), 250000);
    ck_assert_int_eq(number_at(values, "cycles.2.priority"), 88);
    ck_assert_str_eq(text_at(values, "realtime"), "required");
    json_decref(values);
}

#define SIM TACTUS, "run", QUADRUPED, "--sim", "--for", "1s"
static const struct {
    const char *arguments[12];
    const char *message;
} mistakes[] = {
    {{TACTUS}, "Usage"},
    {{TACTUS, "rnu\033[2J"}, "\"rnu?[2J\" is not a command"},
    {{TACTUS, "check"}, "give from 1 to 16 tables, not 0"},
    {{TACTUS, "check", "none.yaml"}, "none.yaml: cannot read the table"},
    {{SIM, "--fast"}, "\"--fast\" is not one of its options"},
    {{SIM, "--load"}, "needs a value"},
    {{SIM, "--for", "10"}, "needs a unit"},
    {{SIM, "--for", "0s"}, "0s is out of range"},
    {{SIM, "--load", "0.5"}, "not a percentage"},
    {{SIM, "--load", "nan%"}, "not a percentage"},
    {{SIM, "--inject", "servo.control"}, "write CYCLE.TASK:KIND"},
    {{SIM, "--inject", "servo.control:melt@1"}, "is not compute, block, page-fault, hang or error"},
    {{SIM, "--inject", "servo.control:block@1"}, "needs a duration"},
    {{SIM, "--inject", "servo.control:error@-1"}, "is not a slot number"},
    {{SIM, "--inject", "servo.none:error@1"}, "has no task \"servo.none\""},
    {{SIM, "--plugin", "none.so"}, "--plugin none.so: No such file"},
    {{SIM, "--plugin", (BUILD_DIR "/lib/libtactus.so")}, "tct_plugin_bind"},
    {{SIM, "--plugin", HOOKS_PLUGIN}, "there is no cycle \"c\""},
    {{SIM, "--plugin", EXAMPLE_PLUGIN, "--inject", "servo.control:error@1"}, "a plugin binds"},
};

TEST_EACH(bad_usage_exits_2_and_says_why, LENGTH(mistakes))
{
    run(2, mistakes[_i].arguments);
    assert_has(child.err, mistakes[_i].message);
}

TEST(stand_ins_burn_their_share_and_misbehave_once_where_told)
{
    run(1, ARGS(SIM, "--json", "--load", "25%", "--inject", "servo.control:compute=2.6ms@100", "--inject",
                "servo.write_bus:error@305", "--inject", "planner.solve:block=16ms@3", "--inject",
                "planner.solve:error@50"));
    json_t *report = output_json();
    ck_assert_int_eq(number_at(report, "cycles.0.skipped"), 10);
    ck_assert_int_eq(number_at(report, "cycles.0.overruns"), 1);
    ck_assert_int_eq(number_at(report, "cycles.0.tasks.1.exec_ns.min"), 10000);
    ck_assert_int_eq(number_at(report, "cycles.0.tasks.1.exec_ns.max"), 2600000);
    ck_assert_int_eq(number_at(report, "cycles.0.tasks.2.errors"), 1);
    ck_assert(json_is_true(json_at(report, "cycles.0.tasks.2.stand_in")));
    ck_assert_int_eq(number_at(report, "cycles.2.deadline_misses"), 1);
    assert_has(child.out, "returned 1 in slot 305");
    assert_has(child.err, "planner.solve:error@50: the task did not run at or after that slot");
    json_decref(report);
}

#define GUARDED                                                                      \
    "tactus: 1\nname: guarded\nrealtime: best-effort\nstop_timeout: 50ms\ncycles:\n" \
    "- {name: servo, rate: 1kHz, watchdog: 300ms, tasks: [{name: control}]}\n"       \
    "- {name: brake, rate: 100Hz, trigger: fd, tasks: [{name: hold, when: fault}]}"

TEST_EACH(a_hung_task_is_a_fault_that_ends_the_run_with_1, 2)
{
    run(1, ARGS(TACTUS, "run", table_with(GUARDED), "--inject", "servo.control:hang@5", "--json",
                _i ? "--sim" : "--json"));
    assert_has(child.err, "fault (watchdog): task \"servo.control\" had not returned when the watchdog of 300ms");
    assert_has(child.err, "task \"servo.control\" has not returned");
    json_t *report = output_json();
    ck_assert_str_eq(text_at(report, "state"), "faulted");
    ck_assert_str_eq(text_at(report, "fault.reason"), "watchdog");
    ck_assert_str_eq(text_at(report, "fault.task"), "control");
    ck_assert_int_ge(number_at(report, "cycles.0.stalls"), 1);
    ck_assert_str_eq(text_at(report, "cycles.1.trigger"), "stand_in");
    ck_assert_int_gt(number_at(report, "cycles.1.tasks.0.exec_ns.count"), 0);
    json_decref(report);
}

TEST(injections_take_real_time_too)
{
    run(0, ARGS(TACTUS, "run", "configs/arm.yaml", "--for", "500ms", "--json", "--inject",
                "trajectory.interpolate:compute=5ms@0", "--inject", "gripper.grip:block=15ms@0"));
    json_t *report = output_json();
    ck_assert_int_ge(number_at(report, "cycles.1.exec_ns.max"), 5 * TCT_MS);
    ck_assert_int_ge(number_at(report, "cycles.2.exec_ns.max"), 15 * TCT_MS);
    assert_slots_add_up(report, 0, 0);
    json_decref(report);
}

TEST_IF(the_quadruped_runs_three_fifo_loops_and_counts_every_slot, need_fifo)
{
    run(0, ARGS(TACTUS, "run", QUADRUPED, "--for", "1s", "--json"));
    json_t *report = output_json();
    ck_assert(json_is_true(json_at(report, "realtime")));
    const int slots[] = {4000, 500, 50};
    for (int i = 0; i < 3; i++) {
        json_t *cycle = json_array_get(json_at(report, "cycles"), (size_t)i);
        ck_assert_str_eq(text_at(cycle, "policy"), "fifo");
        ck_assert_int_eq(number_at(cycle, "priority"), 90 - i);
        ck_assert_int_gt(number_at(cycle, "ticks"), 0);
        ck_assert_int_eq(number_at(cycle, "ticks") + number_at(cycle, "skipped"), slots[i]);
    }
    json_decref(report);
}

TEST(without_privileges_required_exits_3_and_best_effort_explains)
{
    give_up_fifo();
    run(3, ARGS(TACTUS, "run", QUADRUPED, "--for", "1s"));
    assert_has(child.err, "SCHED_FIFO 90 refused");
    run(0, ARGS(TACTUS, "run", "configs/quadruped.yaml", "--for", "100ms"));
    assert_has(child.out, "WITHOUT real-time guarantees");
    assert_has(child.out, "Not granted:");
    assert_has(child.out, "CAP_SYS_NICE");
    assert_has(child.out, "servo.check_heat");
    ck_assert_str_eq(child.err, "");
}

static const char *five_tasks(void)
{
    return table_with("tactus: 1\nrealtime: best-effort\nstop_timeout: 500ms\ncycles: [{name: c, rate: 100Hz, tasks: "
                      "[{name: 1}, {name: 2}, {name: 3}, {name: 4}, {name: 5}]}]");
}

static const int signals[][2] = {{SIGINT}, {SIGTERM}, {SIGHUP}, {SIGINT, SIGINT}};

TEST_EACH(a_signal_stops_cleanly_runs_each_stop_hook_once_and_reports, 2 * LENGTH(signals))
{
    const int *sent = signals[_i / 2];
    signal(SIGHUP, SIG_DFL);
    launch(ARGS(TACTUS, "run", five_tasks(), "--plugin", HOOKS_PLUGIN, "--json", _i % 2 ? "--sim" : "--json"), -1);
    await(strstr(read_output(), "+c.5"));
    kill(child.pid, sent[0]);
    await(strstr(read_output(), "-c.5"));
    kill(child.pid, sent[1]);
    expect_exit(0);
    ck_assert_str_eq(child.err, "+c.1+c.2+c.3+c.4+c.5-c.5-c.4-c.3-c.2-c.1");
    json_t *report = output_json();
    assert_slots_add_up(report, 0, 0);
    json_decref(report);
}

TEST(a_failed_start_hook_exits_1_after_stopping_the_started_tasks)
{
    setenv("PLUGIN_MODE", "fail", 1);
    run(1, ARGS(TACTUS, "run", five_tasks(), "--plugin", HOOKS_PLUGIN));
    ck_assert_str_eq(child.out, "+c.1+c.2-c.2-c.1");
    assert_has(child.err, "\"c.3\": its start hook returned 1");
}

TEST(a_stuck_task_exits_1_and_still_reports)
{
    setenv("PLUGIN_MODE", "hang", 1);
    run(1, ARGS(TACTUS, "run", five_tasks(), "--plugin", HOOKS_PLUGIN, "--json", "--for", "500ms"));
    assert_has(child.err, "task \"c.1\" has not returned");
    json_t *report = output_json();
    assert_has(text_at(report, "stuck"), "task \"c.1\" has not returned");
    json_decref(report);
}

TEST_EACH(ctrl_c_while_a_plugin_loads_or_starts_cancels_the_start_and_reports, 4)
{
    setenv("PLUGIN_MODE", _i / 2 ? "slow-start" : "slow-bind", 1);
    launch(ARGS(TACTUS, "run", five_tasks(), "--plugin", HOOKS_PLUGIN, "--json", _i % 2 ? "--sim" : "--json"), -1);
    await(strstr(read_output(), "waiting"));
    kill(child.pid, SIGINT);
    expect_exit(0);
    assert_has(child.err, _i / 2 ? "+c.1+c.2waiting-c.2-c.1" : "waiting");
    json_t *report = output_json();
    ck_assert_str_eq(text_at(report, "state"), "stopped");
    ck_assert_int_eq(number_at(report, "cycles.0.ticks"), 0);
    json_decref(report);
}

/* A pipe with no room left, which holds line breaks. */
static void open_full_pipe(int ends[2])
{
    ck_assert_int_eq(pipe2(ends, O_CLOEXEC | O_NONBLOCK), 0);
    while (write(ends[1], "\n", 1) == 1)
        continue;
    fcntl(ends[0], F_SETFL, 0);
    fcntl(ends[1], F_SETFL, 0);
}

TEST_EACH(a_standard_error_that_nobody_reads_holds_up_neither_the_stop_hooks_nor_the_report, 2)
{
    int ends[2];
    open_full_pipe(ends);
    setenv("PLUGIN_MODE", "log", 1);
    launch(ARGS(TACTUS, "run", five_tasks(), "--plugin", HOOKS_PLUGIN, _i ? "--sim" : "--load=1%"), ends[1]);
    await((read_output(), strstr(child.out, "+c.5")));
    usleep(300000); /* for some lines to be logged */
    kill(child.pid, SIGTERM);
    expect_exit(0);
    assert_has(child.out, "-c.5-c.4-c.3-c.2-c.1");
    assert_has(child.out, "latency p50");
}

TEST(on_virtual_time_a_slow_reader_loses_no_log_line)
{
    setenv("PLUGIN_MODE", "log", 1);
    run(0, ARGS("sh", "-c",
                "\"$0\" run \"$1\" --plugin \"$2\" --sim --for 5s 2>&1 >/dev/null | (sleep 0.5; grep -c joint)", TACTUS,
                five_tasks(), HOOKS_PLUGIN));
    ck_assert_str_eq(child.out, "2500\n");
}

/* The stop hooks have run, so the command is writing its report, or soon will be. */
TEST(a_signal_does_not_cost_a_report_that_is_waiting_for_its_reader)
{
    int ends[2];
    open_full_pipe(ends);
    const int output = dup(ends[1]);
    char script[64];
    snprintf(script, sizeof script, "exec \"$@\" >&%d", output);
    launch(ARGS("bash", "-c", script, "bash", TACTUS, "run", five_tasks(), "--plugin", HOOKS_PLUGIN, "--json", "--for",
                "10ms"),
           -1);
    close(output);
    close(ends[1]);
    await(strstr(read_output(), "-c.1"));
    usleep(300000);
    kill(child.pid, SIGINT);
    usleep(50000);
    json_t *report = json_loadf(fdopen(ends[0], "r"), 0, NULL);
    expect_exit(0);
    ck_assert_str_eq(text_at(report, "state"), "stopped");
    json_decref(report);
}

/* The plugin binds the first five. */
static const char *five_tasks_and(const char *when_of_fifth, const char *more_tasks, const char *more_cycles)
{
    char text[512];
    snprintf(text, sizeof text,
             "tactus: 1\nname: test\nrealtime: best-effort\nwind_down: 1h\ncycles: [{name: c, rate: 10Hz, tasks: "
             "[{name: 1}, {name: 2}, {name: 3}, {name: 4}, {name: 5, when: %s}, %s]}, %s]",
             when_of_fifth, more_tasks, more_cycles);
    return table_with(text);
}

#define SITTING_CYCLE "{name: legs, rate: 10Hz, tasks: [{name: sit, when: stopping}]}"

TEST_EACH(a_plugin_that_leaves_a_safe_task_to_a_stand_in_is_refused_on_real_time, 2)
{
    const char *table =
        five_tasks_and("normal", _i ? "{name: safe, when: stopping}" : "{name: safe, when: fault}", SITTING_CYCLE);
    for (const char *const *command = ARGS("run", "validate"); *command; command++) {
        run(2, ARGS(TACTUS, *command, table, "--plugin", HOOKS_PLUGIN, "--for", "1ms"));
        assert_has(child.err, _i ? "its stopping task \"c.safe\"" : "its fault task \"c.safe\"");
        assert_has(child.err, "give --stand-ins");
        ck_assert(!strstr(child.err, "legs") && !*child.out);
    }
    run(0, ARGS(TACTUS, "run", table, "--plugin", HOOKS_PLUGIN, "--for", "1ms", "--stand-ins"));
    run(0, ARGS(TACTUS, "run", table, "--plugin", HOOKS_PLUGIN, "--for", "1ms", "--sim"));
    run(0, ARGS(TACTUS, "run", table, "--for", "1ms"));
}

TEST(completion_offers_an_option_with_a_hyphen_whole)
{
    const char *script =
        ". packaging/tactus.bash; COMP_WORDS=(tactus run --sta); COMP_CWORD=2; _tactus \"$0\" --sta run; "
        "echo \"${COMPREPLY[@]}\"";
    run(0, ARGS("bash", "-c", script, TACTUS));
    ck_assert_str_eq(child.out, "--stand-ins\n");
}

static const struct {
    const char *when_of_fifth, *more_tasks;
    int seconds; /* of the run, with its wind-down */
} wind_downs[] = {
    {"normal", "", 1},
    {"always", "", 61},
    {"stopping", "", 61},
    {"fault", "", 61},
    {"fault", "{name: sit, when: stopping}", 1}, /* which runs in place of the plugin's */
};

TEST_EACH(a_stand_in_ends_the_wind_down_unless_a_plugins_task_runs_in_it, LENGTH(wind_downs))
{
    const char *table = five_tasks_and(wind_downs[_i].when_of_fifth, wind_downs[_i].more_tasks, SITTING_CYCLE);
    run(0, ARGS(TACTUS, "run", table, "--plugin", HOOKS_PLUGIN, "--sim", "--for", "1s", "--json", "--set",
                "wind_down=60s"));
    json_t *report = output_json();
    ck_assert_int_eq(number_at(report, "elapsed_ns") / TCT_S, wind_downs[_i].seconds);
    json_decref(report);
}

TEST_EACH(the_sample_tables_have_a_safe_state_and_a_wind_down, 2)
{
    run(0, ARGS(TACTUS, "check", _i ? "configs/arm.yaml" : "configs/quadruped.yaml"));
    ck_assert(strstr(child.out, "when: fault") && strstr(child.out, "when: stopping"));
}

/* Returns once the runtime of that name has ticked. */
TEST(a_wind_down_shows_on_the_terminal_and_from_outside_and_a_second_ctrl_c_cuts_it_short)
{
    int terminal;
    int screen;
    ck_assert_int_eq(openpty(&terminal, &screen, NULL, NULL, &(struct winsize){.ws_row = 24, .ws_col = 40}), 0);
    launch(ARGS(TACTUS, "run", five_tasks_and("stopping", "", ""), "--plugin", HOOKS_PLUGIN), screen);
    const pid_t pid = child.pid;
    const int out_fd = dup(child.out_fd);
    await_ticks("test");
    kill(pid, SIGINT);
    static char shown[1 << 16];
    for (size_t length = 0; !strstr(shown, "WINDING DOWN"); length++)
        ck_assert_int_eq(read(terminal, shown + length, 1), 1);
    do
        run(0, ARGS(TACTUS, "stats"));
    while (!strstr(child.out, "\nWINDING DOWN"));
    run(0, ARGS(TACTUS, "stats", "--prometheus"));
    assert_has(child.out, "tactus_stopping{runtime=\"test\"} 1\n");

    usleep(50000); /* two signals that come together are one request */
    kill(pid, SIGINT);
    child.pid = pid;
    child.out_fd = out_fd;
    expect_exit(0);
    assert_has(child.out, "-c.5-c.4-c.3-c.2-c.1test: stopped");
}

TEST(a_crash_runs_the_stop_hooks_and_is_put_down_to_its_task_alone)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    setenv("PLUGIN_MODE", "crash", 1);
    const char *table =
        table_with("tactus: 1\nname: test\nrealtime: best-effort\nstop_timeout: 200ms\ncycles: [{name: c, rate: 100Hz, "
                   "watchdog: off, tasks: [{name: 1}, {name: 2}, {name: 3}, {name: 4}, {name: 5}]},"
                   "{name: other, rate: 10Hz, watchdog: off, tasks: [{name: bystander}]}]");
    launch(ARGS(TACTUS, "run", table, "--plugin", HOOKS_PLUGIN, "--inject", "other.bystander:block=1h@0"), -1);
    int status;
    waitpid(child.pid, &status, 0);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    assert_has(read_output(), "tactus: fault (crash): ");
    assert_has(child.out, "-c.5-c.4-c.3-c.2-c.1");

    run(0, ARGS(TACTUS, "stats"));
    assert_has(child.out, "\nCRASHED: SIGABRT in thread ");
    assert_has(child.out, ", in task c.2\n");
    ck_assert(!strstr(child.out, "DIED"));
    run(0, ARGS(TACTUS, "record", "test", "-o", scratch("log"), "--for", "1ms"));
    run(0, ARGS(TACTUS, "report", scratch("log"), "-o", "-"));
    assert_has(child.out, " crashed: SIGABRT in thread ");
}

TEST(the_summary_gives_the_causes_of_skips_and_who_shared_a_virtual_cpu)
{
    run(0, ARGS(SIM, "--inject", "servo.control:block=1ms@10"));
    assert_has(child.out, "skips of  late_wake  compute  preempted  blocked  page_fault  unknown  stop  detached\n"
                          "servo             0        0          0        3           0        0     0         0\n\n");
    assert_has(child.out, "\nEach cycle had a CPU to itself");
    run(0, ARGS(TACTUS, "run", "--sim", "--for", "1s",
                table_with("tactus: 1\ncycles: [{name: a, rate: 1Hz, cpu: 0}, {name: b, rate: 2Hz}, "
                           "{name: c, rate: 4Hz, cpu: 0}, {name: d, rate: 5Hz, cpu: 0}]")));
    assert_has(child.out, "virtual time\nCPU 0 was shared by a, c, d.\nEach other cycle had a CPU to itself.\n");
}

TEST(measured_times_leave_a_stopping_task_out_of_the_normal_tick)
{
    const char *table =
        table_with("tactus: 1\nwind_down: 1s\ncycles: [{name: c, rate: 1kHz, tasks: [{name: t, budget: 100us}, "
                   "{name: sit, budget: 100us, when: stopping}]}]");
    save(
        "run", "w",
        "{\"tactus\":1,\"state\":\"stopped\",\"cycles\":[{\"name\":\"c\",\"ticks\":9,\"exec_ns\":{\"max\":500000},"
        "\"tasks\":[{\"name\":\"t\",\"exec_ns\":{\"max\":300000}},{\"name\":\"sit\",\"exec_ns\":{\"max\":200000}}]}]}");
    run(0, ARGS(TACTUS, "check", table, "--measured", scratch("run"), "--json"));
    json_t *values = output_json();
    ck_assert_int_ge(number_at(values, "analysis.cycles.0.response_ns"), 500 * TCT_US);
    json_decref(values);
}

TEST(a_terminal_gets_a_progress_line)
{
    int terminal;
    int screen;
    ck_assert_int_eq(openpty(&terminal, &screen, NULL, NULL, &(struct winsize){.ws_row = 24, .ws_col = 40}), 0);
    launch(ARGS(TACTUS, "run", "configs/minimal.yaml", "--for", "1min"), screen);
    char line[256] = "";
    for (size_t length = 0; !strstr(line, "\033[K"); length++)
        ck_assert_int_eq(read(terminal, line + length, 1), 1);
    kill(child.pid, SIGINT);
    expect_exit(0);
    assert_has(line, "s of 1min  ticks ");
    ck_assert_uint_le(strlen(line), strlen("\r\033[K") + 39);
    assert_has(child.out, "latency p50");
}

TEST(without_a_gpu_a_stage_that_may_not_fall_back_is_refused_with_the_cause)
{
    run(3, ARGS(TACTUS, "run",
                table_with("tactus: 1\nrealtime: best-effort\ngpus: [{name: g}]\n"
                           "channels: [{name: a, kind: latest, size: 1}, {name: b, kind: latest, size: 1}]\n"
                           "stages: [{name: s, gpu: g, input: a, output: b}]")));
    assert_has(child.err, "stage \"s\" cannot use GPU \"g\": ");
    ck_assert(strstr(child.err, "no NVIDIA driver") || strstr(child.err, "CUDA"));
}

TEST(a_table_with_every_section_passes_the_check)
{
    run(0, ARGS(TACTUS, "check", "tests/tables/everything.yaml"));
    assert_has(child.out, "fallback: cpu");
}
