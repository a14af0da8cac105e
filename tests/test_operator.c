/* The commands that talk to a runtime, run as a user would against one in this process or in another. */
#include "support/child.h"
#include "support/rig.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define TYPES "types: {pose: {position: 'float64[2]', mode: int64}, stance: {height: float64}}\n"
#define PARAMS                                                \
    "params:\n"                                               \
    "  kp: {type: float64, default: 60, min: 0, max: 100}\n"  \
    "  kp2: {type: 'float64[2]', default: [0.1, 2]}\n"        \
    "  mask: {type: uint64, default: 18446744073709551615}\n" \
    "  label: {type: string<=20, default: 'a\", \"kp\": {'}\n"
#define SERVO "cycles: [{name: servo, rate: 200Hz, tasks: [{name: t, when: always}]}]\n"
#define ROBOT                                                                                        \
    "rearm: operator\n" TYPES PARAMS SERVO "commands: [{name: stand, cycle: servo, type: stance}]\n" \
    "channels:\n"                                                                                    \
    "- {name: state, kind: latest, type: pose, share: write}\n"                                      \
    "- {name: brief, kind: latest, type: int64, max_age: 1ms}\n"                                     \
    "- {name: jobs, kind: fifo, size: 8, share: write, capacity: 4}\n"                               \
    "- {name: counts, kind: topic, type: int64, capacity: 4096}\n"                                   \
    "- {name: few, kind: topic, type: int64, capacity: 4}\n"                                         \
    "- {name: \"it's $(touch x) *\", kind: latest, type: int64, from: power}\n"                      \
    "- {name: own, kind: latest, size: 8}\n"

#define SUCCEEDS(...) run(0, ARGS(TACTUS, __VA_ARGS__))
#define FAILS(status, message, ...) (run(status, ARGS(TACTUS, __VA_ARGS__)), assert_has(child.err, message))

struct pose {
    double position[2];
    int64_t mode;
};

static struct tct_runtime *runtime;
static _Atomic double height;

static int stand(void *context, const void *args, void *result)
{
    height = *(const double *)args;
    return height > 1 ? 7 : 0;
}

static void start_robot(void)
{
    runtime = open_real(ROBOT);
    assert_ok(tct_bind(runtime, "servo.t", do_nothing, NULL, NULL));
    assert_ok(tct_command_bind(runtime, "stand", stand, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
}

static void write_numbers(struct tct_writer *writer, int64_t first, int64_t last)
{
    for (int64_t number = first; number <= last; number++)
        assert_ok(tct_writer_write(writer, &number));
}

static struct tct_channel_stats channel_stats(const char *channel)
{
    struct tct_channel_stats stats;
    assert_ok(tct_channel_stats_read(runtime, channel, &stats));
    return stats;
}

/* The runtime counts a reader just before the reader takes note of where the channel stands, so this writes zeros until
 * one comes out. */
static void await_echo(struct tct_writer *writer, const char *channel)
{
    await(channel_stats(channel).peer_readers == 1);
    do {
        write_numbers(writer, 0, 0);
        usleep(20000);
    } while (read_output(), !*child.out);
}

static void await_output(const char *text)
{
    await((read_output(), strstr(child.out, text)));
}

static void interrupt(void)
{
    kill(child.pid, SIGINT);
    expect_exit(0);
}

TEST(list_shows_what_a_runtime_offers_and_who_uses_it)
{
    SUCCEEDS("list", "--json");
    ck_assert_str_eq(child.out, "[]\n");
    start_robot();
    struct tct_peer *peer;
    struct tct_writer *writer;
    assert_ok(tct_peer_open("test", 0, &peer, NULL));
    assert_ok(tct_peer_writer_open(peer, "state", sizeof(struct pose), &writer, NULL));
    tct_fault(runtime, 1, "it leans");
    SUCCEEDS("list");
    for (const char *const *part = ARGS("test: running", "it leans", "8 bytes", "power", "[0.1, 2.0]", "stand"); *part;
         part++)
        assert_has(child.out, *part);
    SUCCEEDS("list", "test");
    assert_has(child.out, "pose: {position: float64[2], mode: int64}");
    assert_has(strstr(child.out, "\ntest_operator"), " state\n");
    SUCCEEDS("list", "test", "--json");
    json_t *about = output_json();
    ck_assert_str_eq(text_at(about, "channels.0.type"), "pose");
    ck_assert_int_eq(number_at(about, "channels.0.peers.0.pid"), getpid());
    ck_assert_uint_eq(json_array_size(json_at(about, "peers")), 1);
    json_decref(about);
    tct_peer_close(peer);
    tct_close(runtime);
}

TEST(a_wrong_name_is_answered_with_those_that_there_are)
{
    start_robot();
    for (const char *const *command = ARGS("list", "get", "fault", "stop", "rearm"); *command; command++)
        FAILS(2, "there is test", *command, "tset");
    FAILS(2, "it has state, brief, ", "echo", "test", "stat");
    FAILS(2, "has kp, kp2, ", "get", "test", "kp", "k");
    FAILS(2, "stand", "call", "test", "sit");
    FAILS(2, "share: read", "echo", "test", "own");
    FAILS(2, "share: write", "put", "test", "counts", "data=1");
    FAILS(2, "--count", "echo", "test", "state", "--count", "0");
    FAILS(2, "--help", "echo", "test");
    FAILS(2, "--help", "set", "test");
    tct_close(runtime);
}

TEST(echo_begins_with_the_present_value_and_marks_one_that_is_stale)
{
    start_robot();
    struct tct_writer *state = open_writer(runtime, "state", sizeof(struct pose));
    assert_ok(tct_writer_write(state, &(struct pose){0}));
    const int64_t time_ns = tct_now(runtime) - 2 * TCT_S;
    assert_ok(tct_writer_write_at(state, &(struct pose){{0.5, 1}, 3}, time_ns));
    SUCCEEDS("echo", "test", "state", "--count", "1", "--json");
    char wanted[200];
    snprintf(wanted, sizeof wanted, "{\"sequence\": 2, \"time_ns\": %lld, \"value\": %s}\n", (long long)time_ns,
             "{\"position\": [0.5, 1.0], \"mode\": 3}");
    ck_assert_str_eq(child.out, wanted);
    ck_assert(strstr(child.err, "s old\n") && !strstr(child.err, "lost"));

    assert_ok(tct_writer_write_at(open_writer(runtime, "brief", 8), &(int64_t){5}, time_ns));
    SUCCEEDS("echo", "test", "brief", "--count", "1");
    assert_has(child.out, "STALE  {data: 5}");
    SUCCEEDS("echo", "test", "brief", "--count", "1", "--json");
    assert_has(child.out, "\"stale\": true");
    tct_close(runtime);
}

TEST(echo_prints_plain_bytes_in_hex_and_takes_nothing_from_a_fifo)
{
    start_robot();
    struct tct_writer *writer = open_writer(runtime, "jobs", 8);
    launch(ARGS(TACTUS, "echo", "test", "jobs", "--json"), -1);
    await(channel_stats("jobs").peer_readers == 1);
    usleep(100000);
    write_numbers(writer, 0xab01, 0xab01);
    await_output("\"value\": \"01ab000000000000\"}\n");
    interrupt();
    int64_t value;
    assert_ok(tct_reader_read(open_reader(runtime, "jobs", 8), &value, NULL));
    ck_assert_int_eq(value, 0xab01);
    tct_close(runtime);
}

TEST(echo_prints_every_value_of_a_burst_in_order)
{
    start_robot();
    struct tct_writer *writer = open_writer(runtime, "counts", 8);
    launch(ARGS(TACTUS, "echo", "test", "counts"), -1);
    await_echo(writer, "counts");
    write_numbers(writer, 1, 4000);
    await_output("{data: 4000}\n");
    interrupt();
    ck_assert_str_eq(child.err, "");
    const char *at = strstr(child.out, "{data: 1}");
    for (long number = 1; number <= 4000; number++, at = strchr(at + 1, '{'))
        ck_assert_int_eq(strtol(at + strlen("{data: "), NULL, 10), number);
    tct_close(runtime);
}

TEST(echo_counts_the_values_that_it_lost)
{
    start_robot();
    struct tct_writer *writer = open_writer(runtime, "few", 8);
    launch(ARGS(TACTUS, "echo", "test", "few"), -1);
    await_echo(writer, "few");
    write_numbers(writer, -1, -1);
    await_output("{data: -1}\n");
    kill(child.pid, SIGSTOP);
    waitpid(child.pid, NULL, WUNTRACED);
    write_numbers(writer, 1, 10);
    kill(child.pid, SIGCONT);
    await_output("{data: 10}\n");
    interrupt();
    assert_has(child.err, "before they were read here: 6\n");
    tct_close(runtime);
}

TEST(echo_follows_restarts_also_to_another_type)
{
    for (int run = 0; run < 3; run++) {
        runtime = open_real(run < 2 ? "channels: [{name: c, kind: latest, type: int64}]"
                                    : "types: {t: {n: int64}}\nchannels: [{name: c, kind: latest, type: t}]");
        write_numbers(open_writer(runtime, "c", 8), run, run);
        if (run == 0)
            launch(ARGS(TACTUS, "echo", "test", "c"), -1);
        await_output(ARGS("{data: 0}", "{data: 1}", "{n: 2}")[run]);
        if (run == 1)
            assert_has(read_output(), "\"test\" has restarted");
        tct_close(runtime);
        if (run == 1)
            await(strstr(strstr(read_output(), "has restarted"), "waiting for it"));
    }
    interrupt();
}

/* A pipe is closed while there is nothing to print, or is full when Ctrl-C comes. */
TEST_EACH(echo_ends_cleanly_whatever_its_reader_does, 2)
{
    start_robot();
    struct tct_writer *writer = open_writer(runtime, "counts", 8);
    int ends[2];
    ck_assert(pipe2(ends, O_CLOEXEC) == 0 && fcntl(ends[0], F_SETPIPE_SZ, 4096) > 0);
    launch(ARGS("sh", "-c", "exec \"$0\" echo test counts >&2", TACTUS), ends[1]);
    await(channel_stats("counts").peer_readers == 1);
    for (int waiting = 0; _i && waiting == 0; ioctl(ends[0], FIONREAD, &waiting))
        write_numbers(writer, 1, 1000), usleep(50000);
    if (_i)
        kill(child.pid, SIGINT);
    else
        close(ends[0]);
    expect_exit(0);
    tct_close(runtime);
}

TEST(an_output_that_is_full_or_closed_is_an_error)
{
    start_robot();
    write_numbers(open_writer(runtime, "brief", 8), 1, 1);
    for (const char *const *script = ARGS("\"$0\" $1 >/dev/full", "\"$0\" $1 >&-"); *script; script++) {
        for (const char *const *words = ARGS("echo test brief --count 1", "get test"); *words; words++) {
            run(1, ARGS("sh", "-c", *script, TACTUS, *words));
            assert_has(child.err, "cannot write the output");
        }
    }
    tct_close(runtime);
}

TEST(put_writes_one_value_and_a_bad_one_does_not_take_the_writers_place)
{
    start_robot();
    struct tct_reader *reader = open_reader(runtime, "state", sizeof(struct pose));
    struct pose pose;
    SUCCEEDS("put", "test", "state", "mode=4");
    SUCCEEDS("put", "test", "state", "position=[0.5, -1]");
    assert_ok(tct_reader_read(reader, &pose, NULL));
    ck_assert(pose.position[0] == 0.5 && pose.position[1] == -1 && pose.mode == 0);

    open_writer(runtime, "state",
                sizeof pose); /* so that a `put` which opened the channel first would say that it is in use */
    FAILS(2, "mode", "put", "test", "state", "mode=1.5");
    FAILS(2, "speed", "put", "test", "state", "speed=1");
    FAILS(3, "one writer", "put", "test", "state", "mode=1");
    ck_assert_uint_eq(channel_stats("state").written, 2);

    reader = open_reader(runtime, "jobs", 8);
    FAILS(2, "16 hex digits", "put", "test", "jobs", "01ab");
    for (int i = 0; i < 4; i++)
        SUCCEEDS("put", "test", "jobs", "01aB000000000000");
    FAILS(1, "full", "put", "test", "jobs", "0000000000000000");
    int64_t value;
    assert_ok(tct_reader_read(reader, &value, NULL));
    ck_assert_int_eq(value, 0xab01);
    tct_close(runtime);
}

static double kp_now(void)
{
    double kp;
    assert_ok(tct_param_read(runtime, "kp", &kp, sizeof kp, NULL));
    return kp;
}

TEST(get_prints_the_chosen_parameters_and_set_changes_all_or_none)
{
    start_robot();
    SUCCEEDS("set", "test", "kp=70.1", "kp2=[3, 4]");
    FAILS(2, "above the max", "set", "test", "kp2=[0, 0]", "kp=101");
    SUCCEEDS("get", "test", "kp2", "kp");
    ck_assert_str_eq(child.out, "kp2: [3.0, 4.0]\nkp: 70.1\n");
    SUCCEEDS("get", "test", "--json", "label", "mask", "kp", "kp");
    ck_assert_str_eq(child.out,
                     "{\"label\": \"a\\\", \\\"kp\\\": {\", \"mask\": 18446744073709551615, \"kp\": 70.1}\n");
    tct_close(runtime);
}

static const char *const savings[] = {
    "\"$0\" get test",
    "\"$0\" get test --json",
    "printf '\\357\\273\\277# tuned\\r\\n---\\r\\n'; \"$0\" get test | sed 's/$/\\r/'",
    "\"$0\" get test | iconv -t UTF-16",
};

TEST_EACH(what_get_printed_goes_back_in_however_it_was_saved, LENGTH(savings))
{
    start_robot();
    SUCCEEDS("get", "test");
    char *before = strdup(child.out);
    char script[200];
    snprintf(script, sizeof script, "{ %s; } >\"$1\"", savings[_i]);
    run(0, ARGS("sh", "-c", script, TACTUS, scratch("gains")));
    assert_ok(tct_params_set(runtime, "{kp: 1, kp2: [1, 1], mask: 1, label: x}", NULL));
    if (_i == 0)
        run(0, ARGS("sh", "-c", "\"$0\" set test --from - <\"$1\"", TACTUS, scratch("gains")));
    else
        SUCCEEDS("set", "test", "--from", scratch("gains"));
    SUCCEEDS("get", "test");
    ck_assert_str_eq(child.out, before);
    free(before);
    tct_close(runtime);
}

TEST(a_bad_file_is_named_and_sets_nothing)
{
    start_robot();
    FAILS(2, "gains: No such file", "set", "test", "--from", scratch("gains"));
    save("gains", "w", "kp: 5\nkq: 1\n");
    FAILS(2, "gains: ", "set", "test", "--from", scratch("gains"));
    FAILS(2, "not text", "set", "test", "--from", file_with("kp: 5\0", 6));
    FAILS(2, "either", "set", "test", "kp=5", "--from", scratch("gains"));
    ck_assert(kp_now() == 60);
    tct_close(runtime);
}

TEST(a_call_is_refused_from_a_fault_until_the_rearm)
{
    start_robot();
    SUCCEEDS("call", "test", "stand", "height=0.3");
    ck_assert(height == 0.3);
    FAILS(1, "returned 7", "call", "test", "stand", "height=2");
    FAILS(2, "width", "call", "test", "stand", "width=2");
    SUCCEEDS("fault", "test", "--help");
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    SUCCEEDS("fault", "test", "-3", "degrees");
    FAILS(1, "-3 degrees", "call", "test", "stand");
    SUCCEEDS("rearm", "test");
    SUCCEEDS("call", "test", "stand");
    ck_assert(height == 0);
    tct_close(runtime);

    runtime = open_real(TYPES);
    FAILS(1, "rearm: operator", "rearm", "test");
    tct_close(runtime);
}

TEST(a_call_that_is_only_queued_has_a_status_of_its_own)
{
    runtime = open_real("commands: [{name: stand, cycle: slow}]\ncycles: [{name: slow, period: 1h, offset: 1h}]");
    assert_ok(tct_command_bind(runtime, "stand", stand, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    FAILS(4, "still in the queue", "call", "test", "stand");
    tct_close(runtime);
}

TEST(stop_waits_for_the_wind_down_and_a_second_one_does_not_cut_it_short)
{
    runtime = open_real("wind_down: 1h\n" SERVO);
    assert_ok(tct_bind(runtime, "servo.t", do_nothing, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    for (int i = 0; i < 2; i++)
        FAILS(1, "NOT stopped within 50ms, and the request stands: it is still stopping", "stop", "test",
              "--timeout=50ms");
    SUCCEEDS("stop", "test", "--cut-short");
    assert_ok(tct_wait(runtime, TCT_S, NULL));
    FAILS(0, "was not running", "stop", "test");
    tct_close(runtime);
}

static pid_t launch_robot(const char *more)
{
    char table[1000];
    snprintf(table, sizeof table, "tactus: 1\nname: test\nrealtime: best-effort\n%s%s", more,
             "cycles: [{name: servo, rate: 200Hz, watchdog: off, tasks: [{name: t, when: always}]}]");
    launch(ARGS(TACTUS, "run", table_with(table), "--for", "1min"), -1);
    await_ticks("test");
    return child.pid;
}

TEST(after_stop_the_name_is_free)
{
    const pid_t robot = launch_robot("");
    SUCCEEDS("stop", "test");
    ck_assert_str_eq(child.err, "");
    tct_close(open_real(TYPES));
    int status;
    ck_assert(waitpid(robot, &status, 0) == robot && status == 0);
}

TEST(a_frozen_runtime_is_faulted_and_stopped_once_it_runs_again)
{
    const pid_t robot = launch_robot("wind_down: 1h\n");
    struct tct_peer *peer;
    assert_ok(tct_peer_open("test", 0, &peer, NULL));
    kill(robot, SIGSTOP);
    waitpid(robot, NULL, WUNTRACED);
    run(4, ARGS("sh", "-c", "\"$0\" stop test & \"$0\" fault test smoke; [ $? = 4 ] && wait $!", TACTUS));
    assert_has(child.err, "the request is sent");
    assert_has(child.err, "the fault is NOT confirmed");
    assert_has(child.err, "the stop is NOT confirmed");
    kill(robot, SIGCONT);
    await((SUCCEEDS("stats", "test", "--json"), strstr(child.out, "stop asked for by tactus")));
    assert_has(child.out, "smoke");
    tct_peer_cut_short(peer, NULL);
    tct_peer_close(peer);
    waitpid(robot, NULL, 0);
}

static int hang_until_told(const struct tct_tick *tick, void *state)
{
    atomic_store((atomic_int *)state, 1);
    await(atomic_load((atomic_int *)state) == 2);
    return 0;
}

TEST(stop_says_when_a_task_is_stuck)
{
    static atomic_int state;
    runtime = open_real("stop_timeout: 20ms\n" SERVO);
    assert_ok(tct_bind(runtime, "servo.t", hang_until_told, &state, NULL));
    assert_ok(tct_start(runtime, NULL));
    await(state == 1);
    FAILS(1, "is stuck: ", "stop", "test");
    assert_has(child.err, "servo");
    state = 2;
    await(tct_stop(runtime, NULL) == TCT_OK);
    tct_close(runtime);
}

TEST(the_summary_the_page_and_prometheus_have_a_channels_peers_and_age)
{
    start_robot();
    struct tct_peer *peer;
    struct tct_writer *writer;
    struct pose pose = {0};
    assert_ok(tct_peer_open("test", 0, &peer, NULL));
    assert_ok(tct_peer_writer_open(peer, "state", sizeof pose, &writer, NULL));
    assert_ok(tct_writer_write_at(writer, &pose, tct_now(runtime) - 100 * TCT_S));
    assert_ok(tct_reader_read(open_reader(runtime, "state", sizeof pose), &pose, NULL));
    SUCCEEDS("stats");
    assert_has(strstr(child.out, "\nstate age "), " 10");
    SUCCEEDS("stats", "--prometheus");
    assert_has(child.out, "tactus_channel_peers{runtime=\"test\",channel=\"state\"} 1\n");
    assert_has(child.out, "tactus_channel_age_seconds{runtime=\"test\",channel=\"state\",quantile=\"1\"} 10");
    SUCCEEDS("stats", "--json");
    save("report", "w", child.out);
    SUCCEEDS("report", scratch("report"), "-o", "-");
    assert_has(child.out, "<td>peers<td>connected");
    assert_has(child.out, "<td>state age<td>");
    tct_peer_close(peer);
    tct_close(runtime);
}

TEST(top_shows_values_and_peers_and_a_frozen_runtime_does_not_hang_it)
{
    const pid_t robot = launch_robot(PARAMS "channels: [{name: c, kind: latest, type: int64}]\n");
    struct tct_peer *peer;
    struct tct_reader *reader;
    assert_ok(tct_peer_open("test", 0, &peer, NULL));
    assert_ok(tct_peer_reader_open(peer, "c", 8, &reader, NULL));
    TMUX("new-session", "-d", "-x", "120", "-y", "70", "sh", "-c",
         "timeout --foreground -k 1 60 \"$0\" top --interval 50ms; echo status $?; sleep 5", TACTUS);
    await_screen("[0.1, 2.0]");
    assert_has(child.out, "\ntest_operator ");
    kill(robot, SIGSTOP);
    await_screen("not answering"); /* which is drawn while the request is still waiting */
    ck_assert(!strstr(child.out, "[0.1, 2.0]"));
    TMUX("send-keys", "q");
    await_screen("status 0");
    TMUX("kill-server");
    kill(robot, SIGKILL);
    waitpid(robot, NULL, 0);
    tct_peer_close(peer);
    SUCCEEDS("list");
    assert_has(child.out, "test: ended");
}

static const char completer[] =
    ". packaging/tactus.bash; cd \"$TACTUS_SHM_DIR\"; COMP_WORDS=(tactus \"$@\") COMP_CWORD=$#; "
    "_tactus \"$0\" \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"; echo -n \"${COMPREPLY[@]}\"";

#define COMPLETES(wanted, ...)                                  \
    run(0, ARGS("bash", "-c", completer, TACTUS, __VA_ARGS__)); \
    ck_assert_str_eq(child.out, wanted)

TEST(completion_offers_names_and_keeps_them_text)
{
    start_robot();
    COMPLETES("test", "stop", "");
    COMPLETES("state", "echo", "--count", "3", "te\\st", "s");
    COMPLETES("it\\'s\\ \\$\\(touch\\ x\\)\\ \\*", "put", "'test'", "it\\'");
    COMPLETES("kp= kp2=", "set", "test", "mask", "=", "1", "k");
    COMPLETES("", "set", "test", "kp", "=", "k");
    COMPLETES("stand", "call", "test", "");
    COMPLETES("", "get", "$(touch x)", "");
    ck_assert(access(scratch("x"), F_OK) != 0);
    tct_close(runtime);
}

static const char *const owners[][2] = {
    {"{name: c, kind: latest, type: int64}", NULL},
    {"{name: c, kind: latest, type: float64}", "other fields"},
    {"{name: c, kind: latest, size: 4, share: read}", "another size"},
    {"{name: c, kind: topic, type: int64}", "another kind"},
    {"{name: c, kind: latest, size: 8}", "does not share it"},
    {"{name: d, kind: latest, type: int64}", "no such channel"},
};

TEST_EACH(check_compares_a_channel_with_its_owners, LENGTH(owners))
{
    const char *user = table_with("tactus: 1\nname: a\nchannels:\n- {name: c, kind: latest, type: int64, from: b}\n"
                                  "- {name: goal, kind: latest, type: int8, share: write}");
    SUCCEEDS("check", user);
    assert_has(child.out, "# c is from \"b\"; give that table too");
    assert_has(child.out, "# goal has no max_age");
    char owner[200];
    snprintf(owner, sizeof owner, "tactus: 1\nname: b\nchannels: [%s]", owners[_i][0]);
    run(owners[_i][1] ? 1 : 0, ARGS(TACTUS, "check", user, table_with(owner)));
    assert_has(child.out, owners[_i][1] ? owners[_i][1] : "a/c ");
}
