/* Parameters: their keys, their values as text, and how variables get them. */
#include "support/rig.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GAINS                                                   \
    "types: {leg: {kp: float32, kd: 'float64[2]', on: bool}}\n" \
    "params:\n"                                                 \
    "  kp: {type: float64, default: 60, min: 0, max: 100}\n"    \
    "  kd: {type: 'float64[3]', default: [2, 2, 1], min: 0}\n"  \
    "  leg: {type: leg, default: {kd: [1, 2]}, max: {kp: 0.1, kd: [5, 6]}}\n"
#define SERVO "cycles: [{name: servo, rate: 1kHz, tasks: [{name: control, when: always}]}]"

struct leg {
    float kp;
    double kd[2];
    bool on;
};

static struct tct_runtime *runtime;
static struct tct_error error;
static double kp, kd[3];
static _Atomic double seen_kp;

static int look_at_kp(const struct tct_tick *tick, void *context)
{
    seen_kp = kp;
    return 0;
}

static void bind_gains(void)
{
    assert_ok(tct_bind(runtime, "servo.control", look_at_kp, NULL, &error));
    assert_ok(tct_param_bind(runtime, "servo", "kp", &kp, sizeof kp, &error));
    assert_ok(tct_param_bind_typed(runtime, "servo", "kd", kd, sizeof kd, "float64[3]", &error));
}

static struct tct_peer *connect_peer(void)
{
    struct tct_peer *peer;
    assert_ok(tct_peer_open("test", 0, &peer, &error));
    return peer;
}

static const struct {
    const char *params, *words;
} bad_tables[] = {
    {"kp: {default: 1}", "needs a type"},
    {"kp: {type: flaot64}", "flaot64"},
    {"k p: {type: float64}", "only letters"},
    {"kp: {type: float64, default: fast}", "default: \"fast\" is not a number"},
    {"kp: {type: float64, default: .inf}", "default: .inf is not finite"},
    {"kp: {type: float64, default: 5, max: 4}", "default: 5.0 is above the max of 4.0"},
    {"kp: {type: float64, min: 1}", "needs a default"},
    {"kp: {type: float64, min: .nan}", "min: \".nan\" is not a number"},
    {"kp: {type: int8, max: 0.5}", "max: \"0.5\" is not a whole number"},
    {"kp: {type: bool, max: 1}", "no number for it to limit"},
    {"kp: {type: 'int8[3]', max: [1, 2]}", "one limit for all 3 items"},
    {"kp: {type: point, max: {w: 1}}", "no field \"w\""},
    {"kp: {type: 'float64[100000]'}", "more than 62KiB"},
    {"a: {type: 'float64[2000]'}, b: {type: 'float64[2000]'}", "with \"b\" the parameters could take more than 62KiB"},
};

TEST_EACH(a_bad_parameter_is_refused_with_its_place_and_cause, LENGTH(bad_tables))
{
    char text[256];
    snprintf(text, sizeof text, "tactus: 1\nparams: {%s}\ntypes: {point: {x: float64}}\n", bad_tables[_i].params);
    struct tct_table *table;
    assert_status(tct_table_read(table_with(text), &table, &error), TCT_BAD_TABLE);
    assert_has(error.message, ":2:");
    assert_has(error.message, bad_tables[_i].words);
}

TEST(a_table_from_code_has_parameters_too)
{
    const struct tct_param_config params[] = {{"kd", "float64[3]", "[2, 2, 1]", .min = "0"}};
    const struct tct_table table = {.params = params, .param_count = 1};
    assert_ok(tct_open_table(&table, TCT_TIME_VIRTUAL, &runtime, &error));
    assert_status(tct_params_set(runtime, "kd: [1, -1, 1]", &error), TCT_INVALID);
    assert_ok(tct_param_read(runtime, "kd", kd, sizeof kd, &error));
    ck_assert(kd[0] == 2 && kd[1] == 2 && kd[2] == 1);
    tct_close(runtime);
}

static const struct {
    const char *yaml;
    enum tct_status status;
    const char *words;
} bad_sets[] = {
    {"{kp: 70, ki: 1}", TCT_NOT_FOUND, "there is no parameter \"ki\"; the runtime has kp, kd, leg"},
    {"{kd: [3, 3, 3], kp: 100.5}", TCT_INVALID, "kp: 100.5 is above the max of 100.0"},
    {"{kp: 70, kd: [3, -1, 3]}", TCT_INVALID, "kd[1]: -1.0 is below the min of 0.0"},
    {"{kp: 70, kd: [3, .inf, 3]}", TCT_INVALID, "kd[1]: .inf is not finite"},
    {"{kd: [3, 3, 3], kp: nan}", TCT_INVALID, "kp: .nan is not finite"},
    {"{kp: 70, kd: 3}", TCT_INVALID, "kd: is float64[3]"},
    {"{kd: [3, 3, 3], kp: fast}", TCT_INVALID, "kp: \"fast\" is not a number"},
    {"{kd: [3, 3, 3], kp: }", TCT_INVALID, "kp: has no value"},
    {"{kp: 70, leg: {kd: [5, 6.5]}}", TCT_INVALID, "leg.kd[1]: 6.5 is above the max of 6.0"},
    {"{kp: 70, leg: {ki: 1}}", TCT_INVALID, "leg: there is no field \"ki\""},
    {"{kp: 70, kp: 71}", TCT_INVALID, "\"kp\" is given twice"},
    {"[70]", TCT_INVALID, "a mapping"},
    {"{kp: 70", TCT_INVALID, "the parameters:"},
};

TEST(one_bad_value_refuses_the_whole_set)
{
    runtime = open_sim(GAINS SERVO);
    bind_gains();
    assert_ok(tct_start(runtime, NULL));
    for (int i = 0; i < LENGTH(bad_sets); i++) {
        assert_status(tct_params_set(runtime, bad_sets[i].yaml, &error), bad_sets[i].status);
        assert_has(error.message, bad_sets[i].words);
        assert_ok(tct_params_set(runtime, i % 2 ? "leg: {on: true}" : "leg: {on: false}", &error));
        assert_ok(tct_sim_advance(runtime, 2 * TCT_MS));
        ck_assert(seen_kp == 60 && kd[0] == 2);
    }
    json_t *report = report_of(runtime);
    ck_assert_str_eq(text_at(report, "params.0.name"), "kp");
    ck_assert_int_eq(number_at(report, "params.0.changes"), 0);
    ck_assert_int_eq(number_at(report, "params.0.refusals"), 5);
    ck_assert_int_eq(number_at(report, "params.2.changes"), LENGTH(bad_sets) - 1);
    ck_assert_int_eq(number_at(report, "events.counts.rejection"), LENGTH(bad_sets));
    json_decref(report);
    tct_close(runtime);
}

TEST(fields_that_are_left_out_keep_their_values_and_a_limit_is_within_bounds)
{
    runtime = open_sim(GAINS SERVO);
    struct leg leg;
    struct tct_type *type;
    const struct tct_field_config fields[] = {{"kp", "float32"}, {"kd", "float64[2]"}, {"on", "bool"}};
    const struct tct_table types = {.types = &(struct tct_type_config){"leg", fields, 3}, .type_count = 1};
    assert_ok(tct_type_resolve(&types, "leg", NULL, 0, &type, &error));
    const struct tct_type_id id = tct_type_identify(type);
    assert_status(tct_param_bind_as(runtime, "servo", "kd", &leg, &id, &error), TCT_INVALID);
    assert_ok(tct_param_bind_as(runtime, "servo", "leg", &leg, &id, &error));
    assert_ok(tct_params_set(runtime, "leg: {kp: 0.1}", &error));
    ck_assert(leg.kp == 0.1F && leg.kd[0] == 1 && leg.kd[1] == 2);
    tct_type_free(type);
    tct_close(runtime);
}

TEST(a_binding_that_does_not_fit_is_refused)
{
    runtime = open_sim(GAINS "cycles: [{name: servo, rate: 1kHz}, {name: plan, rate: 10Hz}]");
    assert_status(tct_param_bind(runtime, "servo", "kp", &(float){0}, sizeof(float), &error), TCT_INVALID);
    assert_has(error.message, "has the type float64, of 8 bytes, and the variable has 4");
    assert_status(tct_param_bind_typed(runtime, "servo", "kp", &(int64_t){0}, 8, "int64", &error), TCT_INVALID);
    assert_has(error.message, "has the type float64, and the variable has int64");
    assert_status(tct_param_bind(runtime, "srevo", "kp", &kp, sizeof kp, &error), TCT_NOT_FOUND);
    assert_has(error.message, "the runtime has servo, plan");
    assert_status(tct_param_bind(runtime, "servo", NULL, &kp, sizeof kp, &error), TCT_NOT_FOUND);
    assert_status(tct_param_bind(runtime, "servo", "kp", NULL, sizeof kp, &error), TCT_INVALID);
    assert_ok(tct_param_bind(runtime, "servo", "kd", kd, sizeof kd, &error));
    assert_ok(tct_param_bind(runtime, "servo", "kd", kd, sizeof kd, &error));
    assert_status(tct_param_bind(runtime, "plan", "kd", kd, sizeof kd, &error), TCT_BUSY);
    assert_status(tct_param_bind(runtime, "servo", "kp", &kd[1], sizeof kp, &error), TCT_BUSY);
    static double many[TCT_MAX_PARAMS];
    for (int i = 1; i < TCT_MAX_PARAMS; i++)
        assert_ok(tct_param_bind(runtime, "servo", "kp", &many[i], sizeof kp, &error));
    assert_status(tct_param_bind(runtime, "servo", "kp", &many[0], sizeof kp, &error), TCT_FULL);
    assert_ok(tct_param_unbind(runtime, &many[7], &error));
    assert_ok(tct_param_bind(runtime, "servo", "kp", &many[0], sizeof kp, &error));
    assert_ok(tct_params_set(runtime, "kp: 1", &error));
    ck_assert(many[0] == 1 && many[7] == 60 && many[8] == 1);
    tct_close(runtime);
}

TEST(what_get_gives_sets_every_bit_again)
{
    runtime = open_real("types: {all: {a: 'float64[1500]', b: 'float32[500]', c: 'int64[8]', d: 'uint64[<=8]', "
                        "e: 'string<=16'}}\nparams: {all: {type: all}, 'null': {type: bool}}");
    static struct {
        double a[1500];
        float b[500];
        int64_t c[8];
        uint32_t count;
        uint64_t d[8];
        char e[17];
    } value = {{-0.0, 5e-324}, {-0.0F, 1e-45F}, {INT64_MIN}, 1, {UINT64_MAX}, "a: \"\\\x01\n#\xc3\xa9"}, again;
    uint64_t seed = 1;
    for (int i = 2; i < LENGTH(value.a); i++) {
        value.a[i] = -ldexp((double)random_below(&seed, 1ULL << 53), (int)random_below(&seed, 2000) - 1074);
        value.b[2 + i % 498] = -ldexpf((float)random_below(&seed, 1 << 24), (int)random_below(&seed, 250) - 149);
    }
    struct tct_peer *peer = connect_peer();
    char *text;
    assert_ok(tct_peer_describe(peer, &text, &error));
    json_t *description = json_loads(text, 0, NULL);
    free(text);
    struct tct_type *type;
    assert_ok(tct_type_load(text_at(description, "params.0.description"), &type, &error));
    FILE *out = open_memstream(&text, &(size_t){0});
    fputs("all: ", out);
    assert_ok(tct_value_print(type, &value, TCT_FORMAT_YAML, out, &error));
    fclose(out);
    char *zeros;
    assert_ok(tct_peer_get(peer, TCT_FORMAT_YAML, &zeros, &error));
    assert_ok(tct_peer_set(peer, text, &error));
    for (enum tct_format format = TCT_FORMAT_YAML; format <= TCT_FORMAT_JSON; format++) {
        free(text);
        assert_ok(tct_peer_get(peer, format, &text, &error));
        assert_ok(tct_peer_set(peer, zeros, &error));
        assert_ok(tct_param_read(runtime, "all", &again, sizeof again, &error));
        ck_assert(again.a[9] == 0 && again.d[0] == 0 && again.e[3] == 0);
        assert_ok(tct_peer_set(peer, text, &error));
        assert_ok(tct_param_read(runtime, "all", &again, sizeof again, &error));
        ck_assert_mem_eq(&again, &value, sizeof value);
    }
    free(text);
    free(zeros);
    json_decref(description);
    tct_type_free(type);
    tct_peer_close(peer);
    tct_close(runtime);
}

TEST(a_set_works_before_the_start_while_faulted_and_after_the_stop)
{
    runtime = open_real(GAINS SERVO);
    bind_gains();
    ck_assert(kp == 60 && kd[2] == 1);
    struct tct_peer *peer = connect_peer();
    assert_ok(tct_peer_set(peer, "kp: 61", &error));
    assert_ok(tct_start(runtime, NULL));
    await(seen_kp != 0);
    ck_assert(seen_kp == 61);
    tct_fault(runtime, 1, NULL);
    assert_ok(tct_peer_set(peer, "kp: 62", &error));
    await(seen_kp == 62);
    assert_ok(tct_stop(runtime, NULL));
    assert_ok(tct_params_set(runtime, "kp: 63", &error));
    ck_assert(kp == 63);
    tct_peer_close(peer);
    tct_close(runtime);
}

static const char *const sleepers[] = {"period: 1h", "period: 1ms, offset: 1h", "rate: 1kHz, trigger: fd, timeout: off",
                                       "rate: 1kHz, trigger: channel, inputs: [imu], timeout: off"};

TEST_EACH(a_sleeping_loop_is_woken_to_take_values_and_does_not_tick_for_it, LENGTH(sleepers))
{
    char text[512];
    snprintf(text, sizeof text,
             GAINS "channels: [{name: imu, kind: latest, size: 8}]\n"
                   "cycles: [{name: servo, %s, tasks: [{name: control}]}]",
             sleepers[_i]);
    runtime = open_real(text);
    bind_gains();
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    if (_i == 2)
        assert_ok(tct_trigger_bind(runtime, "servo", ends[0], NULL));
    assert_ok(tct_start(runtime, NULL));
    await(stats_of(runtime, "servo").ticks == (_i == 0));
    assert_ok(tct_params_set(runtime, "kp: 70", &error));
    ck_assert(kp == 70);
    ck_assert_uint_eq(stats_of(runtime, "servo").ticks, _i == 0);
    tct_close(runtime);
}

TEST(on_virtual_time_a_set_takes_no_time_unless_a_tick_is_in_progress)
{
    runtime = open_sim(GAINS SERVO);
    bind_gains();
    static struct probe probe = {.spend_ns = {[3] = 800 * TCT_US}};
    bind_probe(runtime, "servo.control", &probe);
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, 3 * TCT_MS));
    assert_ok(tct_params_set(runtime, "kp: 70", &error));
    ck_assert(kp == 70 && tct_now(runtime) == 3 * TCT_MS && probe.runs == 3);
    assert_ok(tct_sim_advance(runtime, 100 * TCT_US));
    assert_ok(tct_params_set(runtime, "kp: 71", &error));
    ck_assert(kp == 71 && tct_now(runtime) >= 3800 * TCT_US);
    tct_close(runtime);
}

struct pair {
    double kp, kd[3];
    _Atomic int changes;
    double previous;
};

static int check_pair(const struct tct_tick *tick, void *context)
{
    struct pair *pair = context;
    const double before = pair->kp;
    while (tct_now(runtime) < tick->start_ns + 20 * TCT_US)
        continue;
    pair->changes += pair->kp != pair->previous;
    pair->previous = pair->kp;
    return pair->kp != before || pair->kd[0] != before || pair->kd[2] != before;
}

static void *set_many_times(void *first)
{
    struct tct_peer *peer = connect_peer();
    for (int i = 0; i < 40; i++) {
        const int value = *(int *)first + i;
        char yaml[64];
        snprintf(yaml, sizeof yaml, "{kp: %d, kd: [%d, 0, %d]}", value, value, value);
        assert_ok(value < 50 ? tct_peer_set(peer, yaml, NULL) : tct_params_set(runtime, yaml, NULL));
    }
    tct_peer_close(peer);
    return NULL;
}

TEST(values_change_together_and_only_between_ticks_in_every_cycle)
{
    runtime = open_real(GAINS "cycles: [{name: a, rate: 4kHz, tasks: [{name: t}]}, {name: b, rate: 1kHz, tasks: "
                              "[{name: t}]}]");
    assert_ok(tct_params_set(runtime, "{kp: 0, kd: [0, 0, 0]}", &error));
    static struct pair pairs[2];
    for (int i = 0; i < 2; i++) {
        assert_ok(tct_bind(runtime, i ? "b.t" : "a.t", check_pair, &pairs[i], NULL));
        assert_ok(tct_param_bind(runtime, i ? "b" : "a", "kp", &pairs[i].kp, sizeof kp, &error));
        assert_ok(tct_param_bind(runtime, i ? "b" : "a", "kd", pairs[i].kd, sizeof kd, &error));
    }
    assert_ok(tct_start(runtime, NULL));
    pthread_t other;
    pthread_create(&other, NULL, set_many_times, &(int){1});
    set_many_times(&(int){50});
    pthread_join(other, NULL);
    await(pairs[0].changes > 0 && pairs[1].changes > 0);
    assert_ok(tct_stop(runtime, NULL));
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    ck_assert(pairs[0].kp == pairs[1].kp && (pairs[0].kp == 40 || pairs[0].kp == 89));
    tct_close(runtime);
}

static void *set_to_seventy(void *is_done)
{
    assert_ok(tct_params_set(runtime, "kp: 70", NULL));
    *(atomic_bool *)is_done = true;
    return NULL;
}

TEST(a_callers_loop_gets_values_inside_its_wait)
{
    runtime = open_real(GAINS "cycles: [{name: servo, rate: 1kHz, thread: caller}]");
    assert_ok(tct_param_bind(runtime, "servo", "kp", &kp, sizeof kp, &error));
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_params_set(runtime, "kp: 65", &error)); /* nobody is attached, so no tick has the old value */
    struct tct_cycle *servo;
    atomic_bool is_done = false;
    pthread_t setter;
    assert_ok(tct_cycle_attach(runtime, "servo", &servo, NULL));
    assert_ok(tct_cycle_wait(servo, NULL));
    ck_assert(kp == 65);
    pthread_create(&setter, NULL, set_to_seventy, &is_done);
    usleep(20000);
    ck_assert(!is_done && kp == 65);
    while (!is_done)
        assert_ok(tct_cycle_wait(servo, NULL));
    ck_assert(kp == 70);
    tct_cycle_detach(servo);
    pthread_join(setter, NULL);
    tct_close(runtime);
}

static atomic_bool is_held = true, is_inside;

static int hang_while_held(const struct tct_tick *tick, void *context)
{
    is_inside = true;
    await(!is_held);
    return look_at_kp(tick, context);
}

static void *set_behind_a_stuck_cycle(void *peer)
{
    assert_ok(tct_peer_set(peer, "kp: 71", NULL));
    return NULL;
}

TEST(a_stuck_cycle_is_named_and_holds_up_neither_other_cycles_nor_a_fault)
{
    runtime =
        open_real("stop_timeout: 300ms\n" GAINS "cycles: [{name: servo, rate: 1kHz, tasks: [{name: control, when: "
                  "always}]}, {name: plan, rate: 1kHz}]");
    bind_gains();
    double others;
    assert_ok(tct_param_bind(runtime, "plan", "kp", &others, sizeof others, &error));
    assert_ok(tct_bind(runtime, "servo.control", hang_while_held, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    await(is_inside);
    assert_ok(tct_params_set(runtime, "leg: {on: true}", &error)); /* which that cycle does not use */
    assert_status(tct_params_set(runtime, "kp: 70", &error), TCT_STUCK);
    assert_has(error.message, "in force everywhere but in cycle \"servo\" (task \"control\" has not returned), where");
    ck_assert(kp == 60 && others == 70);

    struct tct_peer *peer = connect_peer();
    pthread_t setter;
    pthread_create(&setter, NULL, set_behind_a_stuck_cycle, peer);
    for (double present = 0; present != 71; nap())
        assert_ok(tct_param_read(runtime, "kp", &present, sizeof present, NULL));
    assert_ok(tct_peer_fault(peer, NULL, &error));
    assert_ok(tct_fault_read(runtime, NULL));
    ck_assert_int_eq(pthread_tryjoin_np(setter, NULL), EBUSY);
    is_held = false;
    pthread_join(setter, NULL);
    await(seen_kp == 71);
    tct_peer_close(peer);
    tct_close(runtime);
}

/* Its stop hook stands for one that frees the variable. */
struct hooked {
    const char *cycle;
    int code;
    double kp;
};

static int bind_in_hook(void *context)
{
    struct hooked *hooked = context;
    assert_ok(tct_param_bind(runtime, hooked->cycle, "kp", &hooked->kp, sizeof hooked->kp, NULL));
    return hooked->code;
}

static void spoil(void *context)
{
    ((struct hooked *)context)->kp = -1;
}

TEST_EACH(a_start_hooks_binding_ends_with_its_task, 5)
{
    runtime = open_sim(GAINS "cycles: [{name: servo, rate: 1kHz, tasks: [{name: control}]}, {name: plan, rate: 10Hz}]");
    struct hooked first = {_i == 3 ? "plan" : "servo"};
    struct hooked second = {"servo", _i == 4};
    struct tct_binding binding = {.run = do_nothing, .start = bind_in_hook, .stop = spoil, .context = &first};
    assert_ok(tct_bind_hooks(runtime, "servo.control", &binding, NULL));
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_params_set(runtime, "kp: 70", &error));
    ck_assert(first.kp == 70);
    binding.context = &second;
    if (_i == 0)
        assert_ok(tct_stop(runtime, NULL));
    else if (_i == 1)
        assert_ok(tct_task_remove(runtime, "servo.control", NULL));
    else if (_i == 3)
        assert_ok(tct_cycle_remove(runtime, "servo", NULL));
    else
        assert_status(tct_bind_hooks(runtime, "servo.control", &binding, NULL), _i == 2 ? TCT_OK : TCT_TASK_FAILED);
    assert_ok(tct_params_set(runtime, "kp: 80", &error));
    ck_assert_double_eq(first.kp, _i == 4 ? 80 : -1);
    ck_assert_double_eq(second.kp, _i == 2 ? 80 : _i == 4 ? 70 : 0);
    if (_i == 0) {
        assert_ok(tct_start(runtime, NULL));
        ck_assert(first.kp == 80);
    }
    tct_close(runtime);
}

TEST(cycles_with_bindings_come_and_go_while_a_peer_sets)
{
    runtime = open_real(GAINS);
    assert_ok(tct_start(runtime, NULL));
    pthread_t setter;
    pthread_create(&setter, NULL, set_many_times, &(int){1});
    while (pthread_tryjoin_np(setter, NULL) == EBUSY) {
        double *variables = malloc(2 * sizeof *variables);
        assert_ok(tct_cycle_add(runtime, &(struct tct_cycle_config){"servo", .period_ns = TCT_MS}, NULL));
        assert_ok(tct_param_bind(runtime, "servo", "kp", &variables[0], sizeof kp, &error));
        assert_ok(tct_param_bind(runtime, "servo", "kp", &variables[1], sizeof kp, &error));
        usleep(1000);
        assert_ok(tct_param_unbind(runtime, &variables[0], &error));
        variables[0] = -1;
        assert_ok(tct_cycle_remove(runtime, "servo", NULL));
        ck_assert(variables[0] == -1 && variables[1] > 0);
        free(variables);
    }
    tct_close(runtime);
}

TEST(the_log_has_the_old_value_the_new_and_who_asked)
{
    runtime = open_real("params: {kp: {type: float64, default: 60}, long: {type: 'int32[40]'}}");
    struct tct_peer *peer = connect_peer();
    assert_ok(tct_peer_set(peer, "{kp: 70}", &error));
    assert_ok(
        tct_params_set(runtime,
                       "{kp: 70, long: [0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,"
                       "0,9]}",
                       &error));
    struct tct_monitor *monitor;
    assert_ok(tct_monitor_open("test", false, &monitor, NULL));
    json_t *report = report_through(monitor, NULL);
    char line[128];
    snprintf(line, sizeof line, "%.15s (pid %d, uid %u) set kp from 60.0 to 70.0", program_invocation_short_name,
             getpid(), geteuid());
    ck_assert_str_eq(text_at(report, "log.recent.0.message"), line);
    assert_has(text_at(report, "log.recent.1.message"), "the program set long from [0, 0,");
    ck_assert_str_eq(text_at(report, "log.recent.2.message"), "the program set long[39] from 0 to 9");
    ck_assert_int_eq(number_at(report, "log.written"), 3);
    json_decref(report);
    tct_monitor_close(monitor);
    tct_peer_close(peer);
    tct_close(runtime);
}

static void count_lines_with_values(const struct tct_event *event, void *count)
{
    *(_Atomic int *)count += event->kind == TCT_EVENT_LOG && strstr(event->message, "from 31337.0 to 42424.0");
}

TEST_EACH(telemetry_that_others_may_read_has_no_values_but_the_owner_sees_them, 2)
{
    runtime = open_real(_i ? "telemetry: {readers: all}\nparams: {kp: {type: float64, default: 31337, max: 55555}}"
                           : "telemetry: {readers: group}\nparams: {kp: {type: float64, default: 31337, max: 55555}}");
    _Atomic int lines = 0;
    tct_event_callback(runtime, count_lines_with_values, &lines);
    struct tct_peer *peer = connect_peer();
    assert_ok(tct_peer_set(peer, "kp: 42424", &error));
    assert_status(tct_peer_set(peer, "kp: 98989", &error), TCT_INVALID);
    await(lines == 1);
    assert_ok(tct_stop(runtime, NULL)); /* which delivers the refusal's event */

    static char block[1 << 20];
    snprintf(block, sizeof block, "%s/tactus.%u.test", getenv("TACTUS_SHM_DIR"), geteuid());
    FILE *file = fopen(block, "r");
    const size_t size = fread(block, 1, sizeof block, file);
    ck_assert(feof(file) && memmem(block, size, ") set kp", 8) && memmem(block, size, "was refused", 11));
    fclose(file);
    static const double secrets[] = {31337, 42424, 55555, 98989};
    for (int i = 0; i < LENGTH(secrets); i++) {
        char text[16];
        snprintf(text, sizeof text, "%.1f", secrets[i]);
        ck_assert(!memmem(block, size, text, strlen(text)) && !memmem(block, size, &secrets[i], sizeof(double)));
    }

    json_t *report = report_of(runtime);
    assert_has(text_at(report, "log.recent.0.message"), "set kp from 31337.0 to 42424.0");
    assert_has(text_at(report, "log.recent.1.message"), "kp: 98989.0 is above the max");
    json_decref(report);
    char *text;
    assert_ok(tct_peer_describe(peer, &text, &error));
    assert_has(text, "set kp from 31337.0 to 42424.0");
    free(text);
    tct_peer_close(peer);
    tct_close(runtime);
}
