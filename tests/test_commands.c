/* Commands: their keys, their way through a cycle's queue, and what a peer is told. */
#include "support/child.h"
#include "support/rig.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define COMMANDS                                        \
    "types: {stance: {height: float64, code: int32}}\n" \
    "commands: [{name: stand, cycle: servo, type: stance}, {name: sit, cycle: servo}]\n"

struct stance {
    double height;
    int32_t code;
};

static struct tct_runtime *runtime;
static struct tct_peer *peer;
static struct tct_error error;
static _Atomic double height;
static _Atomic int sits;

static int stand(void *context, const void *args, void *result)
{
    const struct stance *stance = args;
    height = stance->height;
    return stance->code;
}

static int count(void *counter, const void *args, void *result)
{
    ++*(_Atomic int *)counter;
    return 0;
}

static void bind_commands(void)
{
    assert_ok(tct_command_bind(runtime, "stand", stand, NULL, &error));
    assert_ok(tct_command_bind(runtime, "sit", count, &sits, &error));
}

static void open_with_peer(const char *table)
{
    runtime = open_real(table);
    assert_ok(tct_peer_open("test", 0, &peer, &error));
}

static void close_both(void)
{
    tct_peer_close(peer);
    assert_ok(tct_close(runtime));
}

static void assert_refused(const char *command, const char *yaml, enum tct_status status, const char *words)
{
    assert_status(tct_peer_call(peer, command, yaml, &error), status);
    assert_has(error.message, words);
}

static const struct {
    const char *command, *words;
} bad_tables[] = {
    {"{name: a}", "needs the cycle"},
    {"{name: a, cycle: sevro}", "there is no cycle \"sevro\"; the table has servo"},
    {"{name: a, cycle: servo, type: nothing}", "nothing"},
    {"{name: a, cycle: servo}, {name: a, cycle: servo}", "two commands are named \"a\""},
    {"{name: a, cycle: servo, type: 'float64[9]'}", "its queue's args are 64 bytes, and command \"a\" needs 72"},
    {"{name: a, cycle: servo, type: 'float64[9000]'}", "the limit is 64KiB"},
};

TEST_EACH(a_bad_command_is_refused_with_its_cause, LENGTH(bad_tables))
{
    char text[256];
    snprintf(text, sizeof text, "tactus: 1\ncommands: [%s]\ncycles: [{name: servo, rate: 1kHz, queue: {args: 64}}]\n",
             bad_tables[_i].command);
    struct tct_table *table;
    assert_status(tct_table_read(table_with(text), &table, &error), TCT_BAD_TABLE);
    assert_has(error.message, bad_tables[_i].words);
}

#define LONG_COMMAND \
    "commands: [{name: pose, cycle: servo, type: 'float64[<=99]'}]\ncycles: [{name: servo, rate: 1kHz}]\n"

TEST(the_default_queue_grows_to_fit_also_in_a_cycle_that_is_added_again)
{
    run(0, ARGS(TACTUS, "check", table_with("tactus: 1\n" LONG_COMMAND)));
    assert_has(child.out, "args: 800");
    runtime = open_sim(LONG_COMMAND);
    assert_ok(tct_command_bind(runtime, "pose", count, &sits, &error));
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_command_send(runtime, "pose", "[1, 2]", &error));
    assert_ok(tct_sim_advance(runtime, TCT_MS));
    assert_ok(tct_cycle_remove(runtime, "servo", NULL));
    assert_status(tct_command_send(runtime, "pose", NULL, &error), TCT_NOT_FOUND);
    assert_has(error.message, "its cycle \"servo\" has been removed");

    struct tct_cycle_config servo = {"servo", .period_ns = TCT_MS, .queue.args_bytes = TCT_GIVEN(64)};
    assert_status(tct_cycle_add(runtime, &servo, &error), TCT_BAD_TABLE);
    servo.queue.args_bytes = (struct tct_optional){0};
    assert_ok(tct_cycle_add(runtime, &servo, &error));
    assert_ok(tct_command_send(runtime, "pose", NULL, &error));
    assert_ok(tct_sim_advance(runtime, 2 * TCT_MS));
    ck_assert_int_eq(sits, 2);
    tct_close(runtime);
}

static int refuse(void *why, const void *args, void *result)
{
    return tct_refuse(why);
}

TEST(a_command_that_refuses_tells_its_caller_why)
{
    char hostile[300];
    memset(hostile, 'x', sizeof hostile - 1);
    memcpy(hostile, "\xff\033[2J", 5);
    hostile[sizeof hostile - 1] = '\0';
    open_with_peer(COMMANDS "cycles: [{name: servo, rate: 1kHz}]");
    bind_commands();
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_command_bind(runtime, "sit", refuse, "it is in the air", &error));
    assert_refused("sit", NULL, TCT_TASK_FAILED, "command \"sit\" was refused: it is in the air");
    assert_refused("stand", "{code: 7}", TCT_TASK_FAILED, "command \"stand\" returned 7");
    assert_ok(tct_command_send(runtime, "sit", NULL, &error)); /* which has nobody to tell */
    assert_ok(tct_command_bind(runtime, "sit", refuse, hostile, &error));
    assert_refused("sit", NULL, TCT_TASK_FAILED, "[2Jxxx");
    ck_assert(!strchr(error.message, '\033') && strlen(error.message) < 170);
    await(stats_of(runtime, "servo").queue.errors == 4);
    close_both();
}

TEST(a_call_returns_once_its_command_has_run_and_is_counted_in_the_queue)
{
    open_with_peer(COMMANDS "cycles: [{name: servo, rate: 1kHz}]");
    bind_commands();
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_peer_call(peer, "stand", "{height: 0.3}", &error));
    ck_assert(height == 0.3);
    assert_ok(tct_peer_call(peer, "sit", NULL, &error));
    ck_assert_int_eq(sits, 1);
    assert_refused("stand", "{code: 7}", TCT_TASK_FAILED, "command \"stand\" returned 7");
    await(stats_of(runtime, "servo").queue.errors == 1);
    ck_assert_uint_eq(stats_of(runtime, "servo").queue.executed, 3);

    char *text;
    assert_ok(tct_peer_describe(peer, &text, &error));
    json_t *description = json_loads(text, 0, NULL);
    ck_assert_str_eq(text_at(description, "commands.0.type"), "stance");
    assert_has(text_at(description, "commands.0.description"), "height");
    ck_assert(json_is_null(json_at(description, "commands.1.type")));
    json_decref(description);
    free(text);
    close_both();
}

TEST(a_refused_call_says_why)
{
    open_with_peer(COMMANDS "cycles: [{name: servo, period: 1h, offset: 1h, queue: {capacity: 2}}]");
    assert_refused("sit", NULL, TCT_UNBOUND, "command \"sit\" has no function");
    assert_status(tct_start(runtime, &error), TCT_UNBOUND);
    assert_has(error.message, "command \"stand\" has no function");
    assert_status(tct_command_bind(runtime, "sit", NULL, NULL, &error), TCT_INVALID);
    assert_status(tct_command_bind(runtime, "sat", count, NULL, &error), TCT_NOT_FOUND);
    bind_commands();
    assert_refused("sit", NULL, TCT_NOT_RUNNING, "not running");
    assert_ok(tct_start(runtime, NULL));
    assert_refused("jump", NULL, TCT_NOT_FOUND, "there is no command \"jump\"; the runtime has stand, sit");
    assert_refused("stand", "{hieght: 1}", TCT_INVALID, "did you mean \"height\"?");
    assert_refused("stand", "{height: .nan}", TCT_INVALID, "stand.height: .nan is not finite");
    assert_refused("sit", "{height: 1}", TCT_INVALID, "takes no fields");
    assert_refused("sit", "\xff", TCT_INVALID, "UTF-8");
    assert_refused("sit", NULL, TCT_PENDING, "command \"sit\" was accepted, and is still in the queue");
    assert_refused("sit", "{}", TCT_PENDING, "still in the queue");
    assert_refused("sit", NULL, TCT_FULL, "the queue is full");
    tct_fault(runtime, 1, "smoke");
    assert_refused("sit", NULL, TCT_FAULTED, "smoke");
    const struct tct_queue_stats queue = stats_of(runtime, "servo").queue;
    ck_assert(queue.accepted == 2 && queue.dropped.full == 1 && queue.dropped.not_running == 2);
    close_both();
    ck_assert_int_eq(sits, 0);
}

static atomic_bool may_go_on;

static int wait_for_leave(const struct tct_tick *tick, void *context)
{
    await(may_go_on || tct_stop_is_pending(runtime));
    return 0;
}

static void *drop_the_command(void *way)
{
    await(stats_of(runtime, "servo").queue.accepted == 1);
    if (*(int *)way == 0)
        tct_fault(runtime, 1, NULL);
    else if (*(int *)way == 1)
        tct_request_stop(runtime);
    else
        assert_ok(tct_cycle_remove(runtime, "servo", NULL));
    may_go_on = true;
    return NULL;
}

TEST_EACH(a_call_says_when_its_command_was_dropped, 3)
{
    open_with_peer(_i == 2 ? COMMANDS "cycles: [{name: servo, rate: 1kHz, offset: 1h, tasks: [{name: a}]}]"
                           : COMMANDS "cycles: [{name: servo, rate: 1kHz, tasks: [{name: a}]}]");
    bind_commands();
    assert_ok(tct_bind(runtime, "servo.a", wait_for_leave, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    pthread_t other;
    pthread_create(&other, NULL, drop_the_command, &_i);
    assert_refused("sit", NULL, _i == 0 ? TCT_FAULTED : TCT_NOT_RUNNING, "was dropped before it ran");
    pthread_join(other, NULL);
    close_both();
    ck_assert_int_eq(sits, 0);
}

#define TUNED "tactus: 1\nname: test\nrealtime: best-effort\nparams: {kp: {type: float64, max: 100}}\n" COMMANDS

TEST(tactus_run_takes_parameters_from_a_file_and_stands_in_for_commands)
{
    const char *table = table_with(TUNED "cycles: [{name: servo, rate: 100Hz, watchdog: off}]");
    run(2, ARGS(TACTUS, "run", table, "--params", table_with("kp: 101")));
    assert_has(child.err, "kp: 101.0 is above the max of 100.0");
    run(2, ARGS(TACTUS, "run", table, "--params", scratch("missing")));
    assert_has(child.err, "No such file");

    launch(ARGS(TACTUS, "run", table, "--params", table_with("kp: 70\n")), -1);
    await_ticks("test");
    assert_ok(tct_peer_open("test", 0, &peer, &error));
    char *text;
    assert_ok(tct_peer_get(peer, TCT_FORMAT_YAML, &text, &error));
    ck_assert_str_eq(text, "kp: 70.0");
    free(text);
    assert_ok(tct_peer_call(peer, "stand", "height: 1", &error));
    assert_ok(tct_peer_stop(peer, &error));
    expect_exit(0);
    assert_has(child.out, "command \"stand\" ran, as a stand-in");
    assert_has(child.out, "stop asked for by test_commands");
    tct_peer_close(peer);
}
