/* The guard, used as a user would: on a plugin, linked into a program, and preloaded into one. */
#include "support/child.h"
#include "support/rig.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TABLE "tests/guard/table.yaml"
#define PLUGIN (BUILD_DIR "/tests/guard/guard_plugin.so")
#define DEBUG_PLUGIN (BUILD_DIR "/tests/guard/guard_debug_plugin.so")
#define PLAIN (BUILD_DIR "/tests/guard/guard_plain")
#define LINKED (BUILD_DIR "/tests/guard/guard_linked")
#define ARCHIVE (BUILD_DIR "/tests/guard/guard_archive")
#define OWN_ALLOCATOR (BUILD_DIR "/tests/guard/guard_own_allocator")
#define EXAMPLE(name) (BUILD_DIR "/bin/" name)

#define EVERY_PLANT "@(c|cxx|lib)_*"

/* The reports of all the plants do not fit in `child.err`, so this puts them in `child.out`. */
#define RUN_JOINED(status, ...) run(status, ARGS("sh", "-c", "exec \"$@\" 2>&1 >/dev/null", "-", __VA_ARGS__))

static const char *need_plain_build(void)
{
    return SANITIZED ? "a sanitizer has its own allocator and checks at exit, and no _FORTIFY_SOURCE" : NULL;
}

static int count_of(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static int places_in(const char *text)
{
    return count_of(text, "\n    #0 ");
}

static const struct plant {
    const char *task, *deed, *function;
} plants[] = {
    {"c_malloc", "allocates (malloc)"},
    {"c_strdup", "allocates (malloc)"},
    {"c_printf", "does blocking I/O (printf)"},
    {"c_fprintf", "does blocking I/O (fprintf)"},
    {"c_usleep", "sleeps (usleep)"},
    {"c_tail_call", "sleeps (usleep)"},
    {"c_mutex", "takes a lock (pthread_mutex_lock)"},
    {"c_semaphore", "takes a lock (sem_wait)"},
    {"c_read", "does blocking I/O (read)"},
    {"c_recv", "does blocking I/O (recv)"},
    {"c_file", "does blocking I/O (pwrite)"},
    {"c_file_lock", "takes a lock (fcntl)"},
    {"c_open", "does blocking I/O (open)"},
    {"c_msgrcv", "does blocking I/O (msgrcv)"},
    {"c_semop", "takes a lock (semop)"},
    {"c_poll", "sleeps (poll)"},
    {"c_recursion", "sleeps (usleep)", "descend"},
    {"lib_malloc", "allocates (malloc)", "vendor_allocate"},
    {"lib_printf", "does blocking I/O (printf)", "vendor_log"},
    {"lib_usleep", "sleeps (usleep)", "vendor_wait"},
    {"lib_mutex", "takes a lock (pthread_mutex_lock)", "vendor_lock"},
    {"cxx_new", "allocates (", "fill"}, /* a sanitizer's operator new is seen as malloc */
    {"cxx_vector", "allocates (", "robot::Planner<double>::extend(double)"},
    {"cxx_cout", "does blocking I/O (std::cout)"},
    {"cxx_ofstream", "does blocking I/O (a file stream)"},
    {"cxx_derived_stream", "does blocking I/O (a file stream)"},
    {"cxx_input", "does blocking I/O (a file stream)"},
    {"cxx_mutex", "takes a lock (pthread_mutex_lock)"},
};

static void assert_named_once(const struct plant *plant)
{
    char text[256];
    snprintf(text, sizeof text, "tactus guard: task \"servo.%s\" %s", plant->task, plant->deed);
    ck_assert_msg(count_of(child.out, text) == 1, "%d times: %s", count_of(child.out, text), text);
    const char *line = strstr(child.out, text);
    snprintf(text, sizeof text, ") in %s", plant->function ? plant->function : plant->task);
    ck_assert_msg(memmem(line, strcspn(line, "\n"), text, strlen(text)), "no \"%s\" in %.300s", text, line);
}

static void assert_all_named_once(bool has_cxx)
{
    int count = 0;
    for (; count < LENGTH(plants) && (has_cxx || strncmp(plants[count].task, "cxx", 3) != 0); count++)
        assert_named_once(&plants[count]);
    ck_assert_int_eq(places_in(child.out), count);
    ck_assert_msg(!strstr(child.out, "/cycle/") && !strstr(child.out, "stand_in_"), "a frame of Tactus is shown");
}

TEST_EACH(run_names_each_planted_call_once_on_either_time, 2)
{
    setenv("PLANTS", EVERY_PLANT, true);
    RUN_JOINED(1, TACTUS, "run", TABLE, "--guard", "--plugin", PLUGIN, "--for", "100ms", _i ? "--sim" : "--json");
    assert_all_named_once(true);
}

TEST(a_build_for_debugging_has_the_same_places)
{
    setenv("PLANTS", EVERY_PLANT, true);
    RUN_JOINED(1, TACTUS, "run", TABLE, "--guard", "--plugin", DEBUG_PLUGIN, "--for", "50ms", "--sim");
    assert_all_named_once(false);
}

TEST_IF(the_plants_are_fortified, need_plain_build)
{
    run(0, ARGS("nm", "-Du", PLUGIN));
    assert_has(child.out, "__printf_chk");
    assert_has(child.out, "pwrite64");
}

TEST_EACH(a_program_is_guarded_when_linked_or_preloaded_and_with_the_static_library, 3)
{
    if (_i == 0)
        RUN_JOINED(1, LINKED, "run", EVERY_PLANT);
    else
        RUN_JOINED(1, TACTUS, "guard", _i == 1 ? PLAIN : ARCHIVE, "run", EVERY_PLANT);
    assert_all_named_once(true);
}

/* The number of the line in plants.c that has this text. */
static const char *plants_line(const char *text)
{
    static char place[64];
    run(0, ARGS("grep", "-n", text, "tests/guard/plants.c"));
    snprintf(place, sizeof place, "guard/plants.c:%ld", strtol(child.out, NULL, 10));
    return place;
}

TEST(a_backtrace_has_files_and_lines_and_ends_at_the_task)
{
    const char *line = plants_line("the line of c_malloc");
    run(1, ARGS(LINKED, "run", "@(c_malloc|lib_usleep)"));
    assert_has(child.err, line);
    assert_has(child.err, " vendor_wait at ");
    const char *last = strstr(child.err, " lib_usleep at ");
    ck_assert_ptr_nonnull(last);
    ck_assert_str_eq(strchr(last, '\n'), "\ntactus guard: found 2 places, so the exit status is 1\n");
}

TEST(a_stripped_plugin_is_named_by_its_file_and_offset)
{
    setenv("PLANTS", "c_usleep", true);
    const char *stripped = scratch("str\033ipped.so");
    run(0, ARGS("strip", "-o", stripped, PLUGIN));
    run(1, ARGS(TACTUS, "run", TABLE, "--guard", "--plugin", stripped, "--for", "10ms", "--sim"));
    assert_has(child.err, "task \"servo.c_usleep\" sleeps (usleep) in ?? in ");
    assert_has(child.err, "/str?ipped.so+0x");
}

TEST(dispatched_tasks_and_the_callers_loop_are_part_of_a_tick)
{
    run(1, ARGS(LINKED, "run", "dispatches"));
    assert_has(child.err, "a task that was dispatched to cycle \"servo\" sleeps (usleep) in nap_when_dispatched");
    run(1, ARGS(LINKED, "run_own_loop", ""));
    assert_has(child.err, "the caller's loop of cycle \"own\" sleeps (usleep) in run_own_loop");
    ck_assert_int_eq(places_in(child.err), 1);
}

TEST(what_follows_a_return_from_main_in_the_callers_loop_is_no_part_of_its_tick)
{
    setenv("LSAN_OPTIONS", "detect_leaks=0", true); /* it leaves its runtime open */
    run(0, ARGS(LINKED, "return_from_own_loop", ""));
}

TEST_EACH(calls_that_cannot_block_are_allowed, 2)
{
    setenv("PLANTS", "fine_*", true);
    run(0, ARGS(TACTUS, "run", TABLE, "--guard", "--plugin", PLUGIN, "--for", "50ms", "--json",
                _i ? "--sim" : "--load=1%"));
    assert_has(child.err, "tactus guard: found nothing");
    json_t *report = output_json();
    ck_assert_int_eq(json_array_size(json_at(report, "cycles.0.tasks")), 3);
    ck_assert_int_gt(number_at(report, "cycles.0.overruns"), 0);
    json_decref(report);
}

TEST(virtual_time_may_be_stepped_by_another_thread)
{
    run(0, ARGS(LINKED, "run_on_another_thread", "fine_*"));
}

TEST(an_excuse_covers_a_function_a_line_a_file_or_a_library_and_no_more)
{
    setenv("PLANTS", "@(c_malloc|c_usleep|c_tail_call|lib_*|cxx_vector|cxx_mutex|cxx_cout)", true);
    run(1, ARGS(TACTUS, "run", TABLE, "--guard", "--plugin", PLUGIN, "--for", "10ms", "--sim", "--excuse",
                plants_line("the line of c_malloc"), "--excuse", "libguard_vendor.so*", "--excuse", "Planner::extend",
                "--excuse= c_tail_call ", "--excuse", "std_mutex.h", "--excuse", "cxx_cout", "--excuse", "sleep",
                "--excuse", "ants.c", "--excuse", "watch.c"));
    assert_has(child.err, "task \"servo.c_usleep\"");
    ck_assert_int_eq(places_in(child.err), 1);
    run(0, ARGS(TACTUS, "guard", "--excuse", "vendor.c", PLAIN, "run", "lib_usleep"));
    assert_has(child.err, "excused by \"vendor.c\": task \"servo.lib_usleep\" sleeps");
    run(0, ARGS(TACTUS, "guard", "--excuse", "fill", PLAIN, "run", "cxx_new"));
    run(0, ARGS(TACTUS, "guard", "--excuse", "solve", PLAIN, "run", "deep"));
    run(1, ARGS(TACTUS, "guard", "--excuse", "Other::fill", "--excuse", "guard_plain", "--excuse", "test*", "--excuse",
                "tests*.cpp", PLAIN, "run", "cxx_new"));
    run(0, ARGS(LINKED, "excuse", "lib_usleep"));
}

TEST(an_excuse_in_code_nests_and_ends_with_its_task)
{
    run(1, ARGS(LINKED, "run", "scoped_*"));
    assert_has(child.err, "task \"servo.scoped_excuse\" takes a lock");
    assert_has(child.err, "task \"servo.scoped_next\" sleeps");
    ck_assert_int_eq(places_in(child.err), 2);
}

TEST(a_check_fails_for_what_happened_since_the_previous_one)
{
    run(1, ARGS(LINKED, "check", "c_usleep"));
    assert_has(child.err, "check: TCT_NOT_RUNNING\n");
    assert_has(child.err, "\ncheck: TCT_NOT_RUNNING\ncheck: task \"servo.c_usleep\" sleeps (usleep) in c_usleep");
    ck_assert_int_eq(count_of(child.err, "check: task"), 2);
    ck_assert_int_eq(places_in(child.err), 1);
}

TEST(without_the_guard_a_check_fails_and_excuses_do_nothing)
{
    run(0, ARGS(PLAIN, "check", "@(c_usleep|scoped_*)"));
    ck_assert_int_eq(count_of(child.err, "check: TCT_NOT_FOUND\n"), 4);
    run(0, ARGS(PLAIN, "excuse", "c_usleep"));
    ck_assert_str_eq(child.err, "");
}

TEST(on_real_time_a_place_is_named_at_once_and_a_signal_reaches_the_program)
{
    launch(ARGS(TACTUS, "guard", PLAIN, "run_until_signal", "c_usleep"), -1);
    await(strstr(read_output(), "task \"servo.c_usleep\" sleeps"));
    kill(child.pid, SIGTERM);
    expect_exit(1);
    assert_has(child.err, "the run fails for 1 place");
}

TEST(every_way_out_fails_and_a_failure_keeps_its_status)
{
    run(1, ARGS(LINKED, "leave_open", "c_printf"));
    ck_assert_int_eq(places_in(child.err), 1);
    assert_has(child.out, "slot 3\n"); /* which was still in the buffer */
    run(1, ARGS(LINKED, "exit_at_once", "c_usleep"));
    ck_assert_int_eq(places_in(child.err), 1);
    run(128 + SIGABRT, ARGS(TACTUS, "guard", "prlimit", "--core=0", PLAIN, "fail_assertion", "c_usleep"));
    ck_assert_int_eq(places_in(child.err), 1);
    run(5, ARGS(TACTUS, "guard", LINKED, "fail", "c_usleep"));
    ck_assert_int_eq(places_in(child.err), 1);
}

TEST_IF(what_follows_an_exit_or_a_crash_in_a_task_is_no_part_of_its_tick, need_plain_build)
{
    run(0, ARGS(TACTUS, "guard", PLAIN, "run_until_signal", "exits"));
    run(128 + SIGABRT, ARGS("prlimit", "--core=0", TACTUS, "guard", PLAIN, "run_until_signal", "crashes"));
    assert_has(child.err, "tactus guard: found nothing");
}

TEST(a_child_answers_for_its_own_ticks_and_its_parent_for_both)
{
    run(1, ARGS(LINKED, "run_in_child", "c_usleep"));
    assert_has(child.err, "the child's status is 1");
    ck_assert_int_eq(places_in(child.err), 1);
    run(1, ARGS(LINKED, "fork_afterwards", "c_usleep"));
    assert_has(child.err, "the child's status is 0");
    ck_assert_int_eq(places_in(child.err), 1);
}

TEST(a_script_that_ignores_a_status_or_a_kill_still_fails)
{
    run(1, ARGS(TACTUS, "guard", "sh", "-c", "\"$0\" run c_usleep; true", PLAIN));
    assert_has(child.err, "the run fails for 1 place");
    run(1, ARGS(TACTUS, "guard", "sh", "-c", "\"$0\" die c_usleep; true", PLAIN));
    assert_has(child.err, "did not get to name the place");
}

TEST(a_guard_that_saw_no_tick_passes_nothing)
{
    run(1, ARGS(TACTUS, "guard", "true"));
    assert_has(child.err, "no tick ran");
    run(1, ARGS(TACTUS, "run", table_with("{tactus: 1, cycles: [{name: a, rate: 1Hz, offset: 500ms}]}"), "--guard",
                "--sim", "--for", "1ms"));
    assert_has(child.err, "no tick has run");
    run(1, ARGS(TACTUS, "run", "configs/minimal.yaml", "--guard", "--sim", "--for", "5ms"));
    run(1, ARGS(TACTUS, "guard", TACTUS, "run", "configs/minimal.yaml", "--sim", "--for", "5ms"));
}

/* So it is in a program that is fully static, or that has file capabilities. */
TEST(a_program_that_the_guard_did_not_reach_opens_no_runtime)
{
    run(7, ARGS(TACTUS, "guard", "env", "-u", "LD_PRELOAD", PLAIN, "run", "fine_*"));
    assert_has(child.err, "the guard is not loaded");
    run(7, ARGS(TACTUS, "guard", "env", "TACTUS_GUARD_TALLY=/dev/null", PLAIN, "run", "fine_*"));
    assert_has(child.err, "cannot reach `tactus guard`");
}

TEST_IF(a_guard_that_cannot_see_allocations_fails_the_run, need_plain_build)
{
    run(1, ARGS(OWN_ALLOCATOR, "run", "fine_*"));
    assert_has(child.err, "cannot see calls of malloc, which go straight to");
    run(1, ARGS(TACTUS, "guard", "sh", "-c", "\"$0\" run 'fine_*'; \"$1\" run 'fine_*'", OWN_ALLOCATOR, PLAIN));
    assert_has(child.err, "a runtime was refused");
    run(1, ARGS(TACTUS, "run", TABLE, "--sim", "--for", "1ms", "--plugin", (BUILD_DIR "/lib/libtactus-guard.so")));
    assert_has(child.err, "cannot see calls of malloc");
}

TEST(too_many_backtraces_fail_the_run_even_if_those_kept_are_excused)
{
    run(1, ARGS(LINKED, "excuse", "many_backtraces"));
    assert_has(child.err, "more than 4096 different backtraces");
}

TEST(mistakes_on_the_command_line_are_named)
{
    run(2, ARGS(TACTUS, "guard"));
    assert_has(child.err, "give a program");
    run(2, ARGS(TACTUS, "guard", "--", "/no/such/program", "--help"));
    assert_has(child.err, "cannot run /no/such/program");
    run(2, ARGS(TACTUS, "guard", "--excuse=", "true"));
    run(2, ARGS(TACTUS, "run", TABLE, "--excuse", "solve"));
    assert_has(child.err, "--excuse needs --guard");
}

static const char *need_speed(void)
{
    return SANITIZED ? "the examples are guarded in the plain build only" : NULL;
}

static const char *const examples[][9] = {
    {TACTUS, "guard", EXAMPLE("first_loop")},
    {TACTUS, "guard", EXAMPLE("policy"), "100ms"},
    {TACTUS, "run", "configs/minimal.yaml", "--guard", "--for=50ms", "--plugin", (BUILD_DIR "/lib/example_plugin.so")},
    {TACTUS, "run", "tests/tables/everything.yaml", "--guard", "--for=200ms", "--sim", "--plugin",
     (BUILD_DIR "/lib/example_plugin.so")},
    {TACTUS, "guard", EXAMPLE("first_loop_cpp")},
    {TACTUS, "guard", EXAMPLE("ported_loop")},
};

/* A stall of the host may set off a watchdog, which is no concern of the guard's. */
static void expect_nothing_found(void)
{
    waitpid(child.pid, NULL, 0);
    assert_has(read_output(), "tactus guard: found nothing\n");
}

TEST_EACH_IF(the_examples_have_no_place, LENGTH(examples), need_speed)
{
    launch(examples[_i], -1);
    if (strstr(examples[_i][2], "_loop")) { /* which would run for a second */
        await_ticks(strstr(examples[_i][2], "first") ? "minimal" : "ported_loop");
        kill(child.pid, SIGTERM);
    }
    expect_nothing_found();
}

TEST_IF(the_serial_receiver_has_no_place, need_speed)
{
    const int device = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    ck_assert(grantpt(device) == 0 && unlockpt(device) == 0);
    launch(ARGS(TACTUS, "guard", EXAMPLE("serial_receiver"), ptsname(device)), -1);
    await(strstr(read_output(), "listening"));
    dprintf(device, "0.5\n");
    await(strstr(read_output(), "\r1 applied"));
    kill(child.pid, SIGTERM);
    expect_nothing_found();
}

static const char *need_arm(void)
{
    return access(EXAMPLE("arm"), X_OK) == 0 ? need_speed() : "the arm example needs MuJoCo";
}

TEST_IF(the_arm_has_no_place_through_a_fault_and_a_restart, need_arm)
{
    run(0, ARGS(TACTUS, "guard", EXAMPLE("arm"), "--sim", "--for", "1s", "--kill-at", "300ms"));
    launch(ARGS(TACTUS, "guard", EXAMPLE("arm"), "--sim", "--for", "400ms", "--fault-at", "300ms"), -1);
    expect_nothing_found();
}

TEST_IF(the_arms_processes_have_no_place_on_real_time, need_arm)
{
    launch(ARGS(TACTUS, "guard", "sh", "-c", "\"$0\" & \"$1\"; wait", EXAMPLE("arm_driver"), EXAMPLE("arm_controller")),
           -1);
    const char *const names[] = {"arm", "arm_driver"};
    await_ticks(names[0]);
    for (int i = 0; i < LENGTH(names); i++) {
        struct tct_peer *peer;
        assert_ok(tct_peer_open(names[i], 20 * TCT_S, &peer, NULL));
        assert_ok(tct_peer_stop(peer, NULL));
        tct_peer_close(peer);
    }
    expect_nothing_found();
}

TEST_IF(recording_and_replaying_the_arm_has_no_place, need_arm)
{
    const char *const plugin = BUILD_DIR "/lib/arm_controller.so";
    const char *const recording = scratch("arm.mcap");
    launch(ARGS(TACTUS, "run", "examples/arm/controller.yaml", "--guard", "--sim", "--for", "100ms", "--plugin", plugin,
                "--record", recording),
           -1);
    expect_nothing_found();
    run(0, ARGS(TACTUS, "guard", TACTUS, "replay", recording, "--plugin", plugin));
}

TEST(run_says_which_tasks_it_could_not_check)
{
    setenv("PLANTS", "fine_devices", true);
    run(0, ARGS(TACTUS, "run", "configs/minimal.yaml", "--guard", "--sim", "--for", "5ms", "--plugin", PLUGIN));
    assert_has(child.err, "task \"servo.control\" was not checked, since it is a stand-in");
    ck_assert_int_eq(count_of(child.err, "was not checked"), 1);
}
