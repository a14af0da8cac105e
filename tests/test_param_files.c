/* Parameters as people type and save them. */
#include "support/child.h"
#include "support/rig.h"

#include <stdlib.h>

#define TABLE                                                                                       \
    "types: {pid: {kp: float32, kd: float32}, gait: {freq: float64, hip: pid, knees: 'pid[2]'}}\n"  \
    "params: {kp: {type: float64}, kd: {type: 'float64[2]'}, gait: {type: gait, max: {freq: 5}}}\n" \
    "cycles: [{name: servo, rate: 10Hz}]"

static const struct {
    const char *text, *place, *cause;
} mistakes[] = {
    {"# gains\nkp:17\n", ":2:1: ", "a space after the colon"},
    {"kd: [1, 1]\nkp:17\n", "(line 2)", "each colon has a space"},
    {"kp: 1\ngait:\n  freq:2\n", ":2:1: gait: ", "a space after the colon"},
    {"{kp: 1,\n gait.freq:2}\n", ":2:2: ", "a space after the colon"},
    {"kp:\u00a017\n", ":1:1: ", "no-break space"},
    {"kp: 1\nkd: [1,\u00a02]\n", ":2:1: kd[1]: ", "no-break space"},
    {"gait:\n\u00a0\u00a0freq: 2\n", ":2:1: ", "no-break space"},
    {"kp: 1\n# r\xe9glage\n", ":2:", "not text in UTF-8"},
    {"", "", "nothing was set"},
    {"# kp: 17\n\n", "", "only comments"},
    {"kp: 1\nki: 1\n", ":2:1: ", "no parameter \"ki\""},
    {"kp: 1\ngait.frq: 1\n", ":2:1: gait: ", "did you mean \"freq\""},
    {"gait.: 1\n", ":1:1: gait: ", "no field \"\""},
    {"gait.knees.kp: 1\n", ":1:1: gait.knees: ", "given whole"},
    {"gait.freq.x: 1\n", ":1:1: gait.freq: ", "given whole"},
    {"kp: 1\ngait.freq: 6\n", "gait.freq: ", "above the max"},
    {"gait.freq: 1\ngait.freq: 2\n", ":2:1: ", "\"gait.freq\" is given twice"},
    {"gait.hip.kp: 1\ngait.hip: {kp: 2}\n", ":2:1: ", "\"gait.hip\" is given twice"},
    {"gait: {freq: 1}\ngait.freq: 2\n", ":2:1: ", "\"gait\" is given twice"},
};

TEST(a_mistake_gets_its_place_and_its_cause_whichever_way_it_comes)
{
    struct tct_runtime *runtime = open_real(TABLE);
    struct tct_peer *peer;
    char *before, *after;
    assert_ok(tct_peer_open("test", 0, &peer, NULL));
    assert_ok(tct_params_get(runtime, TCT_FORMAT_YAML, &before, NULL));
    for (int i = 0; i < LENGTH(mistakes); i++) {
        struct tct_error own = {0}, peers = {0};
        ck_assert_int_ne(tct_params_set(runtime, mistakes[i].text, &own), TCT_OK);
        assert_status(tct_peer_set(peer, mistakes[i].text, &peers), own.status);
        save("gains", "w", mistakes[i].text);
        run(2, ARGS(TACTUS, "set", "test", "--from", scratch("gains")));
        const char *const messages[] = {own.message, peers.message, child.err};
        for (int way = 0; way < LENGTH(messages); way++) {
            assert_has(messages[way], mistakes[i].place);
            assert_has(messages[way], mistakes[i].cause);
        }
    }
    assert_ok(tct_params_set(runtime, "{}", NULL));
    assert_ok(tct_params_get(runtime, TCT_FORMAT_YAML, &after, NULL));
    ck_assert_str_eq(after, before);
    free(before);
    free(after);
    assert_ok(tct_peer_close(peer));
    assert_ok(tct_close(runtime));
}

TEST(a_dotted_name_sets_one_field)
{
    struct tct_runtime *runtime = open_sim(TABLE);
    struct {
        double freq;
        struct {
            float kp, kd;
        } hip, knees[2];
    } gait;
    assert_ok(tct_params_set(runtime, "gait.hip: {kp: 7, kd: 8}", NULL));
    assert_ok(tct_params_set(runtime, "gait.freq: 2\nkp: 1\ngait.hip.kd: 3\ngait.knees: [{}, {kd: 4}]\n", NULL));
    assert_ok(tct_param_read(runtime, "gait", &gait, sizeof gait, NULL));
    ck_assert(gait.freq == 2 && gait.hip.kp == 7 && gait.hip.kd == 3 && gait.knees[1].kd == 4);
    assert_ok(tct_close(runtime));
}

TEST(a_run_does_not_start_from_an_empty_file)
{
    save("gains", "w", "# kp: 17\n");
    const char *table = table_with("tactus: 1\n" TABLE);
    run(2, ARGS(TACTUS, "run", table, "--sim", "--for", "1s", "--params", scratch("gains")));
    assert_has(child.err, "gains: nothing was set");
}
