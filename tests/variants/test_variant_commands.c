/* Variants and --set in the tactus commands, run as a user would. */
#include "bench.h"
#include "recording/bot.h"
#include "support/rig.h"

#include <assert.h>
#include <string.h>
#include <unistd.h>

#define WALKER "tests/variants/tables/walker.yaml"
#define BENCH "tests/variants/tables/bench.yaml"

/* The build has made the header from the variant and its settings. */
static_assert(offsetof(struct bench_joints, mode) == 6 * sizeof(double) + 4, "the settings change the type");

TEST(check_prints_the_table_in_effect_which_needs_no_other_file)
{
    run(0, ARGS(TACTUS, "check", "--set", "cycles.servo.rate=250Hz", BENCH, "--set=params.kp.default=5"));
    assert_has(child.out, "period: 4ms");
    assert_has(child.out, "kp: {type: float64, default: 5, min: 0}");
    assert_has(child.out, "{name: filter, budget: 20us, every: 10,");
    ck_assert(!strstr(child.out, "extends") && !strstr(child.out, "x-") && !strstr(child.out, "slow"));
    save("flat.yaml", "w", child.out);
    run(0, ARGS(TACTUS, "check", scratch("flat.yaml")));
    ck_assert(strcmp(child.out, contents("flat.yaml")) == 0);
}

TEST(check_gives_a_setting_to_every_table_or_to_the_one_that_it_names)
{
    run(0, ARGS(TACTUS, "check", WALKER, BENCH, "--json", "--set", "cycles.servo.deadline=700us", "--set",
                "tests/variants/tables/walker.yaml:cycles.slow.deadline=5ms"));
    json_t *result = output_json();
    ck_assert_int_eq(number_at(result, "analysis.cycles.0.deadline_ns"), 700 * TCT_US);
    ck_assert_int_eq(number_at(result, "analysis.cycles.1.deadline_ns"), 5 * TCT_MS);
    ck_assert_int_eq(number_at(result, "analysis.cycles.2.deadline_ns"), 700 * TCT_US);
    json_decref(result);
    run(2, ARGS(TACTUS, "check", WALKER, BENCH, "--set", "cycles.slow.deadline=5ms"));
    assert_has(child.err, BENCH " has no cycle \"slow\"");
}

static const char *const commands[][2] = {
    {"check"}, {"header"}, {"doctor"}, {"run", "--sim"}, {"validate", "--for=1s"}};

TEST_EACH(every_command_that_takes_a_table_takes_settings, LENGTH(commands))
{
    run(2, ARGS(TACTUS, commands[_i][0], BENCH, "--set", "name=a", "--set", "cycles.serv.cpu=0", commands[_i][1]));
    ck_assert_str_eq(child.err, "--set cycles.serv.cpu=0: " BENCH " has no cycle \"serv\"; did you mean \"servo\"?\n");
    run(0, ARGS(TACTUS, commands[_i][0], "--help"));
    assert_has(child.out, "--set KEY=VALUE");
}

TEST(settings_are_never_dropped)
{
    run(2, ARGS(TACTUS, "doctor", "--set", "name=a"));
    assert_has(child.err, "--set changes a table, so give one");
    const char *arguments[TCT_MAX_SETTINGS + 8] = {TACTUS, "header", BENCH};
    for (int i = 3; i < LENGTH(arguments) - 1; i++)
        arguments[i] = "--set=name=a";
    run(2, arguments);
    assert_has(child.err, "more settings than the limit of 256");
    arguments[1] = "check";
    run(2, arguments);
    assert_has(child.err, "more settings than the limit of 256");
}

/* Gives the path of a variant of the bot, which is two steps from bot.yaml. */
static const char *bot_variant(void)
{
    bot_table("bot.yaml", "");
    save("the middle.yaml", "w", "extends: bot.yaml\nparams: {gain: {default: 3}}");
    save("variant.yaml", "w", "extends: the middle.yaml");
    return scratch("variant.yaml");
}

TEST(the_report_and_the_recording_have_the_table_in_effect)
{
    run(0, ARGS(TACTUS, "run", bot_variant(), "--set", "cycles.servo.rate=2kHz", "--sim", "--for", "20ms", "--plugin",
                BOT_PLUGIN, "--record", scratch("walk.mcap"), "--json"));
    json_t *report = output_json();
    ck_assert_int_eq(number_at(report, "cycles.0.period_ns"), 500 * TCT_US);
    json_decref(report);

    ck_assert(unlink(scratch("bot.yaml")) == 0 && unlink(scratch("the middle.yaml")) == 0);
    run(0, ARGS(TACTUS, "replay", scratch("walk.mcap"), "--plugin", BOT_PLUGIN));
    assert_has(child.out, "Identical: every bit agrees in 40 values");
}

TEST(the_depfile_lists_every_base)
{
    run(0, ARGS(TACTUS, "header", bot_variant(), "-o", scratch("bot.h"), "--depfile", scratch("rule")));
    assert_has(contents("rule"), "/the\\ middle.yaml \\\n");
    assert_has(contents("rule"), "/bot.yaml\n");
}

static const char *const outputs[][5] = {
    {"header", "-o"},
    {"header", "--depfile", "-o/dev/null"},
    {"run", "--trace", "--sim", "--for=1ms"},
    {"run", "--record", "--sim", "--for=1ms", "--force"},
    {"validate", "-o", "--for=1ms"},
};

TEST_EACH(no_output_replaces_a_base, LENGTH(outputs))
{
    const char *const *words = outputs[_i];
    const char *variant = bot_variant();
    ck_assert_int_eq(symlink("bot.yaml", scratch("link")), 0);
    run(2, ARGS(TACTUS, words[0], variant, words[1], scratch("link"), words[2], words[3], words[4]));
    assert_has(child.err, "which the table extends");
    assert_has(contents("bot.yaml"), "tactus: 1");
}
