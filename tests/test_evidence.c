/* What a runtime leaves in shared memory, through restarts, kills and logouts. */
#include "support/child.h"
#include "support/rig.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SERVO "cycles: [{name: servo, rate: 1kHz, tasks: [{name: control}]}]"
#define SAME_NAME "tactus: 1\nname: test"

static struct tct_runtime *runtime;
static struct tct_error error;
static bool is_live;

static const char *file_of(const char *prefix)
{
    char name[64];
    snprintf(name, sizeof name, "%s.%u.test", prefix, geteuid());
    return scratch(name);
}

static bool is_published(void)
{
    return access(file_of("tactus"), F_OK) == 0;
}

static void log_out(void)
{
    ck_assert_int_eq(unlink(file_of("tactus")), 0);
}

static void start(const char *text)
{
    runtime = open_real(text);
    assert_ok(tct_bind(runtime, "servo.control", do_nothing, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
}

static json_t *look_through(struct tct_monitor *monitor)
{
    static json_t *report;
    json_decref(report);
    report = report_through(monitor, &is_live);
    return report;
}

/* As a reader that has only just come. */
static json_t *look(unsigned previous)
{
    struct tct_monitor *monitor;
    assert_ok(tct_monitor_open_previous("test", previous, &monitor, NULL));
    json_t *report = look_through(monitor);
    tct_monitor_close(monitor);
    return report;
}

static const char *last_line(json_t *report)
{
    json_t *lines = json_at(report, "log.recent");
    return text_at(json_array_get(lines, json_array_size(lines) - 1), "message");
}

static void expect_death(pid_t pid, int signal)
{
    int status;
    ck_assert(waitpid(pid, &status, 0) == pid && WIFSIGNALED(status) && WTERMSIG(status) == signal);
}

static void crash_number(int number)
{
    const pid_t pid = fork();
    if (pid == 0) {
        tct_log(open_real(""), "crash %d", number);
        raise(SIGKILL);
    }
    expect_death(pid, SIGKILL);
}

TEST(the_first_four_and_the_latest_four_crashes_are_kept)
{
    for (int number = 1; number <= 11; number++)
        crash_number(number);
    tct_close(open_real(""));
    const char *const kept[] = {"11", "10", "9", "8", "4", "3", "2", "1"};
    struct tct_runtime_entry list[20];
    size_t count;
    assert_ok(tct_monitor_list(list, LENGTH(list), &count, NULL));
    ck_assert_uint_eq(count, LENGTH(kept));
    for (unsigned i = 0; i < count; i++) {
        ck_assert(list[i].is_previous && list[i].previous == i + 1 && strcmp(list[i].name, "test") == 0);
        ck_assert_str_eq(last_line(look(i + 1)) + strlen("crash "), kept[i]);
    }

    run(0, ARGS(TACTUS, "stats", "--previous"));
    assert_has(child.out, "crash 11\n");
    assert_has(child.err, "that are kept: 7; --previous=8 is the oldest");
    run(0, ARGS(TACTUS, "stats", "--previous=8", "test"));
    ck_assert(strstr(child.out, "crash 1\n") && !strstr(child.err, "that are kept"));
    run(0, ARGS(TACTUS, "trace", "--previous=5", "-o", "-"));
    assert_has(child.out, "crash 4");
}

TEST(a_previous_number_that_there_is_not_is_explained)
{
    for (int number = 1; number <= 3; number++)
        crash_number(number);
    run(2, ARGS(TACTUS, "stats", "test", "--previous=3"));
    assert_has(child.err, "has no previous number 3, only 1, 2");
    const char *const mistakes[] = {"--previous=0", "--previous=9", "--previous=", "--previous=2x"};
    for (int i = 0; i < LENGTH(mistakes); i++) {
        run(2, ARGS(TACTUS, "stats", mistakes[i]));
        assert_has(child.err, "give a number from 1 to 8");
    }
    assert_status(tct_monitor_open_previous("test", 9, &(struct tct_monitor *){NULL}, NULL), TCT_INVALID);
}

/* A sparse file stands for a block that is large beside its tmpfs. */
TEST(old_crashes_do_not_pile_up_in_the_room_that_a_restart_needs)
{
    for (int number = 1; number <= 3; number++)
        crash_number(number);
    ck_assert_int_eq(truncate(file_of("tactus"), (off_t)1 << 42), 0);
    tct_close(open_real(""));
    struct stat latest;
    ck_assert(stat(file_of("tactus-previous"), &latest) == 0 && latest.st_size == (off_t)1 << 42);
    ck_assert_str_eq(last_line(look(2)), "crash 1");
    ck_assert_int_ne(access(file_of("tactus-previous3"), F_OK), 0);
}

TEST(a_fault_that_was_re_armed_still_keeps_the_telemetry_at_the_close)
{
    start(SERVO);
    tct_fault(runtime, 5, "slipped");
    await(tct_rearm(runtime, NULL) == TCT_OK);
    tct_close(runtime);
    run(0, ARGS(TACTUS, "stats"));
    assert_has(child.out, "test: stopped");
    assert_has(child.out, "slipped");
}

TEST(the_last_line_before_a_kill_is_there_after_any_flood)
{
    const pid_t pid = fork();
    if (pid == 0) {
        runtime = open_real("");
        for (int i = 0; i < 5000; i++)
            tct_log(runtime, "line %d", i);
        raise(SIGKILL);
    }
    expect_death(pid, SIGKILL);
    ck_assert_str_eq(last_line(look(0)), "line 4999");
}

/* A kill can leave only a file that has had a name. */
TEST(neither_the_telemetry_nor_an_output_has_a_name_before_its_own)
{
    const int watch = inotify_init1(IN_NONBLOCK);
    ck_assert_int_ge(inotify_add_watch(watch, getenv("TACTUS_SHM_DIR"), IN_CREATE), 0);
    run(0, ARGS(TACTUS, "run", "configs/minimal.yaml", "--sim", "--for", "10ms", "--trace", scratch("trace")));
    tct_close(open_real(""));
    _Alignas(struct inotify_event) char events[4096];
    const ssize_t size = read(watch, events, sizeof events);
    const struct inotify_event *first = (void *)events, *second = (void *)(first->name + first->len);
    ck_assert_str_eq(first->name, "trace");
    ck_assert_str_eq(second->name, basename(file_of("tactus")));
    const struct inotify_event *third = (void *)(second->name + second->len); /* the socket, which cannot do without */
    ck_assert_int_eq(third->name + third->len - events, size);
}

TEST(a_killed_command_leaves_the_output_as_it_was_and_nothing_beside_it)
{
    save("trace", "w", "as it was");
    launch(ARGS(TACTUS, "run", "--for", "1min", "--trace", scratch("trace"),
                table_with(SAME_NAME "\nrealtime: best-effort\ncycles: [{name: c, rate: 1Hz}]")),
           -1);
    await(is_published());
    kill(child.pid, SIGKILL);
    expect_death(child.pid, SIGKILL);
    ck_assert_str_eq(contents("trace"), "as it was");
    run(0, ARGS(TACTUS, "trace", "-o", scratch("trace")));
    assert_has(contents("trace"), "traceEvents");
    log_out();
    ck_assert(unlink(scratch("trace")) == 0 && rmdir(scratch("")) == 0);
}

static void await_host_event(const char *words)
{
    for (struct tct_event event = {0}; event.kind != TCT_EVENT_HOST || !strstr(event.message, words); nap())
        tct_event_next(runtime, &event);
}

TEST(after_each_logout_it_is_published_again_and_readers_carry_on)
{
    start(SERVO "\ntelemetry: {readers: group}");
    const uint64_t host_events = tct_event_count(runtime, TCT_EVENT_HOST);
    enum {
        LOGOUTS = 3
    };
    struct tct_monitor *monitors[LOGOUTS];
    for (int round = 0; round < LOGOUTS; round++) {
        assert_ok(tct_monitor_open("test", false, &monitors[round], NULL));
        log_out();
        await(is_published());
        for (int i = 0; i <= round; i++) {
            const int64_t ticks = (int64_t)stats_of(runtime, "servo").ticks;
            while (number_at(look_through(monitors[i]), "cycles.0.ticks") <= ticks)
                ck_assert(is_live);
        }
    }
    await_host_event("set RemoveIPC=no in logind.conf");
    ck_assert_uint_eq(tct_event_count(runtime, TCT_EVENT_HOST), host_events + 1);
    struct stat file;
    ck_assert(stat(file_of("tactus"), &file) == 0 && (file.st_mode & 0777) == 0640);

    assert_ok(tct_cycle_add(runtime, &(struct tct_cycle_config){"later", TCT_S}, NULL));
    await(json_array_size(json_at(look(0), "cycles")) == 2);
    assert_ok(tct_stop(runtime, NULL));
    json_t *own = report_of(runtime);
    tct_close(runtime);
    for (int i = 0; i < LOGOUTS; i++) {
        json_t *last = look_through(monitors[i]);
        ck_assert(json_equal(json_at(own, "cycles"), json_at(last, "cycles")) && !is_live);
        ck_assert_str_eq(text_at(last, "state"), "stopped");
        tct_monitor_close(monitors[i]);
    }
    json_decref(own);
    ck_assert_int_eq(rmdir(scratch("")), 0);
}

TEST(a_fault_is_left_behind_even_if_the_close_comes_right_after_a_logout)
{
    runtime = open_real("");
    tct_fault(runtime, 5, NULL);
    log_out();
    tct_close(runtime);
    ck_assert(strcmp(text_at(look(0), "state"), "faulted") == 0 && !is_live);
}

static const char *need_own_signals(void)
{
    return SANITIZED ? "a sanitizer has its own handlers for crashes" : NULL;
}

TEST_IF(a_crash_after_a_logout_leaves_its_cause_and_its_last_line, need_own_signals)
{
    const pid_t pid = fork();
    if (pid == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        runtime = open_real("");
        tct_handle_signals(runtime, NULL);
        log_out();
        await(is_published());
        tct_log(runtime, "last words");
        abort();
    }
    expect_death(pid, SIGABRT);
    json_t *report = look(0);
    ck_assert_str_eq(text_at(report, "state"), "dead");
    ck_assert_pstr_eq(text_at(report, "crash.signal"), "SIGABRT");
    ck_assert_pstr_eq(last_line(report), "last words");
}

/* The owner is stopped, so that it cannot publish the file again. */
TEST(the_name_stays_taken_while_it_has_no_file_and_is_free_after_a_kill)
{
    const pid_t pid = fork();
    if (pid == 0 && open_real(""))
        raise(SIGSTOP);
    waitpid(pid, NULL, WUNTRACED);
    log_out();
    const enum tct_status status = tct_open(table_with(SAME_NAME), &runtime, &error);
    kill(pid, SIGKILL);
    assert_status(status, TCT_BUSY);
    char holder[64];
    snprintf(holder, sizeof holder, "is open already, in process %d;", pid);
    assert_has(error.message, holder);
    expect_death(pid, SIGKILL);
    tct_close(open_real(""));
}

TEST(a_forked_child_does_not_keep_the_name)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    runtime = open_real("");
    const pid_t pid = fork();
    if (pid == 0)
        _exit(close(ends[1]) + (int)read(ends[0], &(char){0}, 1));
    tct_close(runtime);
    tct_close(open_real(""));
    close(ends[1]);
    waitpid(pid, NULL, 0);
}

TEST(if_it_cannot_be_published_again_an_event_says_why_and_it_keeps_trying)
{
    runtime = open_real("");
    const char *directory = getenv("TACTUS_SHM_DIR");
    char elsewhere[300];
    snprintf(elsewhere, sizeof elsewhere, "%s-moved", directory);
    ck_assert_int_eq(rename(directory, elsewhere), 0);
    await_host_event("no new reader can find it: cannot create a file in");
    ck_assert_int_eq(mkdir(scratch(""), 0700), 0);
    await_host_event("is published again");
    ck_assert(look(0) && is_live);
    tct_close(runtime);
}
