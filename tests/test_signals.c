/* tct_handle_signals. Each program runs in a child, which tells the test of itself through shared memory. */
#include "support/rig.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static struct seen {
    _Atomic int own_handler_runs, damps, brakes, sits, damps_at_handler, stops;
    struct tct_fault_info fault;
} * seen;

static struct tct_runtime *runtime;

static void share(void)
{
    seen = mmap(NULL, sizeof *seen, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int number = 1; number < NSIG; number++) /* Check has handlers of its own */
        if (number != SIGALRM)
            signal(number, SIG_DFL);
}

static int status_of(void (*program)(int variant), int variant)
{
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        end_without_leak_check();
        program(variant);
        _exit(0);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return status;
}

static int count(const struct tct_tick *tick, void *counter)
{
    ++*(_Atomic int *)counter;
    return 0;
}

static void own_handler(int number)
{
    seen->own_handler_runs++;
    seen->damps_at_handler = seen->damps;
}

static void note_fault(const struct tct_fault_info *fault, void *context)
{
    seen->fault = *fault;
}

static int crash_in_slot_5(const struct tct_tick *tick, void *context)
{
    return tick->slot >= 5 ? raise(SIGBUS) : 0;
}

static int stay_busy(const struct tct_tick *tick, void *context)
{
    return usleep(900);
}

static void *crash_soon(void *context)
{
    prctl(PR_SET_NAME, "camera");
    await(stats_of(runtime, "planner").ticks > 3);
    abort();
}

static void crashing_program(int in_own_thread)
{
    signal(in_own_thread ? SIGABRT : SIGBUS, own_handler);
    runtime = open_real("cycles: [{name: servo, rate: 1kHz, tasks: [{name: damp, when: fault}]},"
                        " {name: planner, rate: 1kHz, tasks: [{name: plan, when: always}]},"
                        " {name: slow, rate: 4Hz, tasks: [{name: brake, when: fault}]}]");
    assert_ok(tct_handle_signals(runtime, NULL));
    tct_bind(runtime, "servo.damp", count, &seen->damps, NULL);
    tct_bind(runtime, "slow.brake", count, &seen->brakes, NULL);
    tct_bind(runtime, "planner.plan", in_own_thread ? stay_busy : crash_in_slot_5, NULL, NULL);
    tct_fault_handler(runtime, note_fault, NULL, NULL);
    tct_start(runtime, NULL);
    if (in_own_thread)
        pthread_create(&(pthread_t){0}, NULL, crash_soon, NULL);
    tct_wait(runtime, -1, NULL);
}

static json_t *post_mortem(void)
{
    struct tct_monitor *monitor;
    FILE *file = tmpfile();
    assert_ok(tct_monitor_open("test", false, &monitor, NULL));
    assert_ok(tct_monitor_report_json(monitor, file, NULL, NULL));
    tct_monitor_close(monitor);
    rewind(file);
    json_t *report = json_loadf(file, 0, NULL);
    fclose(file);
    return report;
}

TEST_EACH(a_crash_is_a_fault_that_names_its_place_and_gives_the_others_their_turn, 2)
{
    share();
    const int status = status_of(crashing_program, _i);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == (_i ? SIGABRT : SIGBUS));
    ck_assert(seen->fault.reason == TCT_FAULT_CRASH && seen->fault.code == WTERMSIG(status));
    ck_assert_str_eq(seen->fault.message, _i ? "the program crashed with SIGABRT: in thread camera"
                                             : "task \"planner.plan\" crashed with SIGBUS: in thread planner");
    ck_assert(seen->damps > 0 && seen->brakes > 0 && seen->own_handler_runs == 1 && seen->damps_at_handler > 0);

    json_t *report = post_mortem();
    ck_assert_str_eq(text_at(report, "crash.signal"), _i ? "SIGABRT" : "SIGBUS");
    ck_assert(json_is_null(json_at(report, "crash.task")) == _i);
    ck_assert(json_is_null(json_at(report, "cycles.1.unfinished")) == _i);
    json_decref(report);
}

static void count_stop(void *context)
{
    seen->stops++;
}

static void never_return(void *context)
{
    for (;;)
        pause();
}

static void crash_again(void *context)
{
    raise(SIGSEGV);
}

static void program_whose_hook_fails_after_the_crash(int crashes)
{
    runtime =
        open_real("stop_timeout: 100ms\ncycles: [{name: a, rate: 1kHz, tasks: [{name: drives}, {name: control}]}]");
    tct_handle_signals(runtime, NULL);
    tct_bind_hooks(runtime, "a.drives", &(struct tct_binding){do_nothing, .stop = count_stop}, NULL);
    tct_bind_hooks(runtime, "a.control",
                   &(struct tct_binding){crash_in_slot_5, .stop = crashes ? crash_again : never_return}, NULL);
    tct_start(runtime, NULL);
    tct_wait(runtime, -1, NULL);
}

TEST_EACH(a_crashed_cycles_hook_that_hangs_or_crashes_does_not_cost_the_drives_theirs, 2)
{
    share();
    const int status = status_of(program_whose_hook_fails_after_the_crash, _i);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS && seen->stops == 1);
}

static _Atomic pid_t loop_tid;

static int note_tid(const struct tct_tick *tick, void *context)
{
    loop_tid = gettid();
    return 0;
}

static void *abort_the_sleeping_loop(void *context)
{
    await(loop_tid && stats_of(runtime, "a").ticks > 0);
    usleep(10000);
    tgkill(getpid(), loop_tid, SIGABRT);
    return NULL;
}

static void program_that_is_aborted_from_outside(int in_callers_loop)
{
    runtime = open_real(in_callers_loop ? "cycles: [{name: a, rate: 4Hz, thread: caller, tasks: [{name: drives}]}]"
                                        : "cycles: [{name: a, rate: 4Hz, tasks: [{name: drives}]}]");
    tct_handle_signals(runtime, NULL);
    tct_bind_hooks(runtime, "a.drives", &(struct tct_binding){note_tid, .stop = count_stop}, NULL);
    tct_start(runtime, NULL);
    pthread_create(&(pthread_t){0}, NULL, abort_the_sleeping_loop, NULL);
    struct tct_cycle *cycle;
    if (tct_cycle_attach(runtime, "a", &cycle, NULL) == TCT_OK)
        while (tct_cycle_wait(cycle, NULL) == TCT_OK)
            continue;
    tct_wait(runtime, -1, NULL);
}

TEST_EACH(a_fatal_signal_that_finds_a_loop_asleep_has_its_hooks_run, 2)
{
    share();
    const int status = status_of(program_that_is_aborted_from_outside, _i);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT && seen->stops == 1);
}

static void program_that_gets(int number)
{
    runtime = open_real("cycles: [{name: a, rate: 1kHz, tasks: [{name: drives}]}]");
    tct_handle_signals(runtime, NULL);
    tct_bind_hooks(runtime, "a.drives", &(struct tct_binding){do_nothing, .stop = count_stop}, NULL);
    tct_start(runtime, NULL);
    if (number == 0)
        quick_exit(0);
    raise(number);
    tct_wait(runtime, -1, NULL);
}

static const int strays[] = {0, SIGPIPE, SIGUSR1, SIGQUIT, SIGTRAP, SIGXCPU};

TEST_EACH(whatever_else_would_end_the_process_runs_the_hooks_first, LENGTH(strays))
{
    share();
    ck_assert_int_eq(status_of(program_that_gets, strays[_i]), _i < 3 ? 0 : strays[_i]);
    ck_assert_int_eq(seen->stops, 1);
}

static int crash_at_start(void *context)
{
    return raise(SIGSEGV);
}

static void program_whose_hook_crashes(int at_start)
{
    runtime = open_real("cycles: [{name: a, rate: 1kHz, tasks: [{name: drives}]}]");
    tct_handle_signals(runtime, NULL);
    tct_fault_handler(runtime, note_fault, NULL, NULL);
    tct_bind_hooks(runtime, "a.drives",
                   &(struct tct_binding){do_nothing, NULL, at_start ? crash_at_start : NULL, crash_again}, NULL);
    tct_start(runtime, NULL);
    tct_stop(runtime, NULL);
}

TEST_EACH(a_crash_in_a_hook_names_its_task_and_reaches_the_fault_handler, 2)
{
    share();
    ck_assert_int_eq(status_of(program_whose_hook_crashes, _i), SIGSEGV);
    assert_has(seen->fault.message, "task \"a.drives\" crashed with SIGSEGV");
}

static void note_stops_so_far(void)
{
    seen->sits = seen->stops;
}

static void program_with_a_late_static(int variant)
{
    runtime = open_real("cycles: [{name: a, rate: 1kHz, tasks: [{name: drives}]}]");
    tct_bind_hooks(runtime, "a.drives", &(struct tct_binding){do_nothing, .stop = count_stop}, NULL);
    tct_start(runtime, NULL);
    atexit(note_stops_so_far);
    exit(0);
}

TEST(the_exit_of_main_stops_the_runtime_before_any_static_is_destroyed)
{
    share();
    ck_assert(status_of(program_with_a_late_static, 0) == 0 && seen->sits == 1);
}

static void stop_slowly(void *context)
{
    seen->sits = 1;
    usleep(200000);
    seen->stops++;
}

static void *remove_the_task(void *context)
{
    tct_task_remove(runtime, "a.drives", NULL);
    return NULL;
}

static void program_that_exits_during_a_removal(int variant)
{
    runtime = open_real("cycles: [{name: a, rate: 1kHz, tasks: [{name: drives}]}]");
    tct_bind_hooks(runtime, "a.drives", &(struct tct_binding){do_nothing, .stop = stop_slowly}, NULL);
    tct_start(runtime, NULL);
    pthread_create(&(pthread_t){0}, NULL, remove_the_task, NULL);
    await(seen->sits);
    exit(0);
}

TEST(an_exit_waits_for_the_stop_hook_that_a_removal_is_running)
{
    share();
    ck_assert(status_of(program_that_exits_during_a_removal, 0) == 0 && seen->stops == 1);
}

static void exit_slowly(void)
{
    usleep(100000);
}

static void *exit_with_3(void *context)
{
    exit(3);
}

static void program_that_another_thread_ends(int variant)
{
    atexit(exit_slowly);
    runtime = open_real("cycles: [{name: a, rate: 1kHz}]");
    tct_start(runtime, NULL);
    pthread_create(&(pthread_t){0}, NULL, exit_with_3, NULL);
    tct_wait(runtime, -1, NULL);
}

TEST(the_stop_of_an_exit_does_not_have_main_end_with_another_status)
{
    share();
    ck_assert_int_eq(status_of(program_that_another_thread_ends, 0), W_EXITCODE(3, 0));
}

static int wait_for_the_robot(void *context)
{
    int ends[2];
    seen->sits = pipe(ends) == 0;
    return read(ends[0], &(char){0}, 1) != 1;
}

/* The signal goes to this thread, and not to the one that is starting. */
static void *interrupt_the_start(void *context)
{
    await(seen->sits);
    for (; seen->stops == 0 || seen->sits; usleep(20000))
        raise(SIGINT);
    return NULL;
}

TEST(a_signal_ends_a_start_that_is_waiting_and_every_later_one)
{
    share();
    signal(SIGINT, own_handler);
    runtime = open_real("cycles: [{name: a, rate: 1kHz, tasks: [{name: drives}, {name: robot}]}]");
    assert_ok(tct_handle_signals(runtime, NULL));
    assert_ok(tct_bind_hooks(runtime, "a.drives", &(struct tct_binding){do_nothing, .stop = count_stop}, NULL));
    assert_ok(tct_bind_hooks(runtime, "a.robot", &(struct tct_binding){do_nothing, .start = wait_for_the_robot}, NULL));
    pthread_t thread;
    pthread_create(&thread, NULL, interrupt_the_start, NULL);
    assert_status(tct_start(runtime, NULL), TCT_CANCELLED);
    seen->sits = 0;
    pthread_join(thread, NULL);
    ck_assert(seen->stops == 1 && seen->own_handler_runs > 0);

    assert_ok(tct_bind(runtime, "a.robot", do_nothing, NULL, NULL));
    assert_status(tct_start(runtime, NULL), TCT_CANCELLED);
    assert_ok(tct_handle_signals(runtime, NULL));
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_close(runtime));
    ck_assert(signal(SIGINT, SIG_DFL) == own_handler && signal(SIGSEGV, SIG_DFL) == SIG_DFL);
}

static void pass_on(int number)
{
    tct_request_stop(runtime); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it is safe there */
}

TEST_EACH(a_second_ctrl_c_cuts_a_wind_down_short_and_a_hang_up_does_not, 2)
{
    share();
    signal(SIGTERM, pass_on); /* which is no second request */
    runtime = open_real("wind_down: 1h\ncycles: [{name: a, rate: 1kHz, tasks: [{name: sit, when: stopping}]}]");
    assert_ok(tct_handle_signals(runtime, NULL));
    assert_ok(tct_bind(runtime, "a.sit", count, &seen->sits, NULL));
    assert_ok(tct_start(runtime, NULL));
    for (int i = 0; i < 3; i++) {
        raise(i > 0 ? SIGHUP : _i ? SIGPIPE : SIGTERM);
        if (i == 0 && _i)
            tct_request_stop(runtime); /* as a program does whose write has failed */
        assert_status(tct_wait(runtime, 30 * TCT_MS, NULL), TCT_TIMED_OUT);
    }
    await(seen->sits > 0);
    raise(SIGINT);
    assert_ok(tct_wait(runtime, -1, NULL));
    assert_ok(tct_close(runtime));
}

static void program_that_never_looks(int variant)
{
    runtime = open_real("cycles: [{name: a, rate: 1kHz, tasks: [{name: t}]}]");
    tct_handle_signals(runtime, NULL);
    tct_bind_hooks(runtime, "a.t", &(struct tct_binding){do_nothing, .stop = count_stop}, NULL);
    tct_start(runtime, NULL);
    for (;; usleep(100000))
        raise(SIGINT);
}

TEST(a_program_that_does_not_exit_can_be_ended_once_its_hooks_have_run)
{
    share();
    const int status = status_of(program_that_never_looks, 0);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGINT && seen->stops == 1);
}

TEST(nohup_is_respected)
{
    share();
    signal(SIGHUP, SIG_IGN);
    runtime = open_real("");
    assert_ok(tct_handle_signals(runtime, NULL));
    raise(SIGHUP);
    ck_assert(!tct_stop_is_pending(runtime));
    assert_ok(tct_close(runtime));
}
