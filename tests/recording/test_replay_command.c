/* tactus replay, run as a user would. */
#include "bot.h"
#include "support/rig.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define REPLAY(...) ARGS(TACTUS, "replay", scratch("walk.mcap"), "--plugin", BOT_PLUGIN, __VA_ARGS__)

static void record_and_then(const char *mode)
{
    bot_record("walk.mcap", "100ms");
    setenv("BOT_MODE", mode, true);
}

TEST(the_same_code_is_identical_and_json_has_standard_output_to_itself)
{
    record_and_then("");
    run(0, REPLAY(NULL));
    assert_has(child.out, "the bot starts\nIdentical: every bit agrees in 100 values");
    run(0, REPLAY("--json", "--restore"));
    assert_has(child.err, "the bot starts");
    json_t *result = output_json();
    ck_assert(json_is_true(json_at(result, "identical")) && json_is_null(json_at(result, "first_difference")));
    ck_assert_int_eq(number_at(result, "compared"), 100);
    ck_assert(json_is_array(json_at(result, "inexact")) && json_array_size(json_at(result, "inexact")) == 0);
    ck_assert(json_is_array(json_at(result, "notes")));
    json_decref(result);
}

TEST(one_bit_is_found_and_given_with_every_digit)
{
    record_and_then("flip");
    run(1, REPLAY(NULL));
    assert_has(child.out, "DIFFERENT: 70 of 100 values");
    assert_has(child.out, "in slot 30 of cycle \"servo\", in task \"control\":\n"
                          "  channel   state\n"
                          "  field     countdown\n"
                          "  recorded  18446744073709551585\n"
                          "  replayed  18446744073709551584\n");
    assert_has(child.out, "break tct_replay_breakpoint");
    assert_has(child.out, "bot_plugin.so --until servo:30\n");

    run(1, REPLAY("--json"));
    assert_has(child.out, "\"recorded\": 18446744073709551585, \"replayed\": 18446744073709551584}");
    json_t *result = json_loads(child.out, JSON_DECODE_INT_AS_REAL, NULL);
    ck_assert(json_is_false(json_at(result, "identical")));
    ck_assert_double_eq(json_number_value(json_at(result, "first_difference.slot")), 30);
    ck_assert_str_eq(text_at(result, "first_difference.cycle"), "servo");
    ck_assert_str_eq(text_at(result, "first_difference.channel"), "state");
    ck_assert_str_eq(text_at(result, "first_difference.field"), "countdown");
    json_decref(result);
}

static const char *const other_differences[][2] = {{"silent", "  replayed  nothing\n"},
                                                   {"error", "(return value)\n  recorded  0\n  replayed  7\n"}};

TEST_EACH(a_missing_write_and_another_return_value_are_differences, LENGTH(other_differences))
{
    record_and_then(other_differences[_i][0]);
    run(1, REPLAY(NULL));
    assert_has(child.out, "in slot 30 of");
    assert_has(child.out, other_differences[_i][1]);
    run(1, REPLAY("--json"));
    json_t *result = json_loads(child.out, JSON_DECODE_INT_AS_REAL, NULL);
    ck_assert(json_is_null(json_at(result, _i ? "first_difference.channel" : "first_difference.replayed")));
    json_decref(result);
}

TEST(until_ends_with_that_slot)
{
    record_and_then("flip");
    run(0, REPLAY("--until", "29"));
    assert_has(child.out, "in 30 values");
    run(1, REPLAY("--until", "servo:30"));
    assert_has(child.out, "1 of 31 values");
}

TEST_EACH(a_changed_parameter_differs_and_the_outcome_is_recorded, 2)
{
    record_and_then("");
    save("gains.yaml", "w", "gain: 3\n");
    run(1, REPLAY(_i ? "--params" : "--set", _i ? scratch("gains.yaml") : "gain=3", "-o", scratch("out.mcap")));
    assert_has(child.out, "in slot 1 of");
    assert_has(child.out, "torque[1]");
    assert_has(child.out, _i ? "gains.yaml --until servo:1" : " --set gain=3 --until servo:1");
    const struct bot_recording outcome = bot_read("out.mcap");
    ck_assert(outcome.states == 100 && outcome.last.torque[1] == 3 * 99 && !outcome.is_cut);

    run(2, REPLAY("-o", scratch("out.mcap")));
    assert_has(child.err, "is there already");
    run(0, REPLAY("-o", scratch("out.mcap"), "--force"));
    ck_assert_double_eq(bot_read("out.mcap").last.torque[1], 2 * 99);
    run(2, REPLAY("-o", scratch("walk.mcap"), "--force"));
    run(1, REPLAY("-o", "/dev/full"));
    assert_has(child.err, "No space left");
}

static const char *const mistakes[][3] = {
    {"--set", "gian=3", "gain"},
    {"--set", "gain", "--set"},
    {"--set", "gain=x", "--set"},
    {"--params", "absent.yaml", "absent"},
    {"--until", "-1", "give a slot"},
    {"--until", "servo:", "give a slot"},
    {"--until", "1.5", "give a slot"},
    {"--until", "sevro:1", "sevro"},
    {"--plugin", "absent.so", "absent.so"},
    {"-o", "-", "name a file"},
    {"other.mcap", NULL, "one recording"},
};

TEST(a_mistake_is_named_and_leaves_no_outcome)
{
    record_and_then("");
    for (int i = 0; i < LENGTH(mistakes); i++) {
        run(2, REPLAY("-o", scratch("out.mcap"), mistakes[i][0], mistakes[i][1]));
        assert_has(child.err, mistakes[i][2]);
    }
    run(2, ARGS(TACTUS, "replay", scratch("walk.mcap"), "-o", scratch("out.mcap")));
    assert_has(child.err, "control");
    assert_has(child.err, "--plugin");
    ck_assert(!exists("out.mcap"));
    run(2, ARGS(TACTUS, "replay", "configs/minimal.yaml", "--plugin", BOT_PLUGIN));
    assert_has(child.err, "configs/minimal.yaml");
}

TEST(a_gap_in_the_recording_is_never_passed_off_as_identical)
{
    bot_record("walk.mcap", "100s");
    damage_a_chunk("walk.mcap");
    run(1, REPLAY(NULL));
    assert_has(child.out, "Inexact: ");
    run(1, REPLAY("--json"));
    json_t *result = json_loads(child.out, JSON_DECODE_INT_AS_REAL, NULL);
    ck_assert(json_is_false(json_at(result, "identical")) && json_is_string(json_at(result, "inexact.0")));
    json_decref(result);
}

TEST(a_task_that_crashes_ends_the_process_with_its_signal)
{
    record_and_then("crash");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    launch(REPLAY(NULL), -1);
    int status;
    waitpid(child.pid, &status, 0);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    assert_has(read_output(), "the replayed code has crashed");
}

TEST_EACH(ctrl_c_ends_a_slow_replay_and_one_that_hangs, 2)
{
    bot_record("walk.mcap", "10s");
    setenv("BOT_MODE", _i ? "hang" : "slow", true);
    launch(REPLAY(NULL), -1);
    await(strstr(read_output(), _i ? "hanging" : "slow"));
    kill(child.pid, SIGINT);
    expect_exit(1);
    assert_has(_i ? child.err : child.out, _i ? "has not returned" : "% of the way through");
}
