/* Stops and wind-downs, on virtual time, where every gap can be measured exactly. */
#include "runtime/core/runtime.h"
#include "support/rig.h"

#include <string.h>

#define MS(count) ((count)*TCT_MS)

static struct tct_runtime *runtime;
static struct tct_error error;
static char order[64]; /* a letter for each stop hook as it begins */

/* Something that the robot has to hear from: by a tick, or by the beginning of its stop hook. */
struct part {
    char letter;
    int64_t tick_ns, hook_ns; /* how long each takes */
    int64_t heard_ns, worst_gap_ns, stopped_ns;
    int runs, starts, stops;
    struct tct_tick last;
};

static struct part servo = {'s'}, damp = {'d'}, sit = {'t'}, planner = {'p'}, logger = {'l'};

/* For hooks and callbacks, which tct_sim_spend is not for. */
static void sleep_for(int64_t duration_ns)
{
    const _Atomic uint32_t word = 0;
    if (duration_ns > 0)
        kernel_wait(runtime->kernel, &word, 0, tct_now(runtime) + duration_ns);
}

static void hear(struct part *part)
{
    const int64_t gap_ns = tct_now(runtime) - part->heard_ns;
    part->worst_gap_ns = gap_ns > part->worst_gap_ns ? gap_ns : part->worst_gap_ns;
    part->heard_ns = tct_now(runtime);
}

static int run_part(const struct tct_tick *tick, void *context)
{
    struct part *part = context;
    ck_assert_msg(part->stops < part->starts, "%c ran after its stop hook", part->letter);
    hear(part);
    if (part == &damp || part == &sit)
        hear(&servo);
    part->runs++;
    part->last = *tick;
    tct_sim_spend(runtime, part->tick_ns);
    return 0;
}

static int start_part(void *context)
{
    struct part *part = context;
    part->starts++;
    part->heard_ns = tct_now(runtime);
    return 0;
}

static void stop_part(void *context)
{
    struct part *part = context;
    hear(part);
    order[strlen(order)] = part->letter;
    part->stops++;
    part->stopped_ns = tct_now(runtime);
    sleep_for(part->hook_ns);
}

static struct tct_binding binding_of(struct part *part)
{
    return (struct tct_binding){run_part, part, start_part, stop_part};
}

static void bind_if_there(const char *task, struct part *part)
{
    const struct tct_binding binding = binding_of(part);
    tct_bind_hooks(runtime, task, &binding, NULL);
}

#define DAMP ", {name: damp, when: fault}"
#define SIT ", {name: sit, when: stopping}"

static void open_robot(const char *keys, const char *servo_tasks)
{
    char text[512];
    snprintf(text, sizeof text,
             "%s\ncycles:\n- {name: servo, rate: 1kHz, tasks: [{name: control}%s]}\n"
             "- {name: planner, rate: 10Hz, watchdog: off, tasks: [{name: plan}]}\n"
             "- {name: logger, rate: 100Hz, tasks: [{name: log}]}",
             keys, servo_tasks);
    runtime = open_sim(text);
    bind_if_there("servo.control", &servo);
    bind_if_there("servo.damp", &damp);
    bind_if_there("servo.sit", &sit);
    bind_if_there("planner.plan", &planner);
    bind_if_there("logger.log", &logger);
}

static void start_robot(const char *keys, const char *servo_tasks)
{
    open_robot(keys, servo_tasks);
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, MS(95)));
}

static void advance(int64_t duration_ns)
{
    assert_ok(tct_sim_advance(runtime, duration_ns));
}

static enum tct_status stop(bool by_request)
{
    if (by_request)
        tct_request_stop(runtime);
    return by_request ? tct_wait(runtime, -1, &error) : tct_stop(runtime, &error);
}

TEST_EACH(a_prompt_stop_has_no_further_tick_and_runs_the_hooks_in_reverse, 2)
{
    start_robot("", DAMP);
    assert_ok(stop(_i));
    ck_assert_str_eq(order, "lpds");
    ck_assert(servo.runs == 95 && damp.runs == 0 && tct_now(runtime) == MS(95));
    ck_assert_uint_eq(stats_of(runtime, "servo").stop_ticks, 0);
    assert_ok(tct_close(runtime));
}

TEST_EACH(a_servo_without_safe_tasks_does_not_wait_for_a_solve, 2)
{
    start_robot("", "");
    planner.tick_ns = MS(400);
    advance(MS(52));
    assert_ok(stop(_i));
    ck_assert(servo.stopped_ns == MS(152) && planner.stopped_ns == MS(500) && servo.runs == 147);
    assert_ok(tct_close(runtime));
}

TEST_EACH(a_servo_with_a_fault_task_runs_that_until_its_turn, 2)
{
    start_robot("", DAMP);
    planner.tick_ns = MS(400);
    advance(MS(52));
    assert_ok(stop(_i));
    ck_assert_str_eq(order, "lpds");
    ck_assert(servo.stopped_ns == MS(500) && servo.runs == 147 && servo.worst_gap_ns == MS(6));
    ck_assert(damp.runs >= 348 && damp.last.faulted && damp.last.stopping);
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);

    json_t *report = report_of(runtime);
    ck_assert(number_at(report, "elapsed_ns") == MS(147) && number_at(report, "cycles.0.stop_ticks") == damp.runs);
    for (int cycle = 0; cycle < 3; cycle++)
        assert_slots_add_up(report, cycle, 0);
    json_decref(report);
    assert_ok(tct_close(runtime));
}

TEST(a_hook_that_hangs_holds_the_rest_of_its_cycle_back_for_stop_timeout_and_is_named)
{
    start_robot("", DAMP);
    damp.hook_ns = MS(10000);
    assert_status(stop(true), TCT_STUCK);
    assert_has(error.message, "the stop hook of task \"servo.damp\" has not returned");
    ck_assert(servo.stops == 1 && servo.stopped_ns == MS(2095));
    while (tct_stop(runtime, NULL) != TCT_OK)
        continue;
    ck_assert_str_eq(order, "lpds");
    assert_ok(tct_close(runtime));
}

enum trouble {
    NO_TROUBLE,
    LONG_TICK,
    LONG_STOP_HOOK,
    LONG_CALLBACK,
    LONG_HANDLER,
    LONG_CYCLE_ADD,
    LONG_TASK_ADD,
    LONG_SWAP,
    LONG_REMOVAL,
    TROUBLES
};

static int64_t trouble_ns[TROUBLES];

static int start_slowly(void *duration_ns)
{
    sleep_for(*(int64_t *)duration_ns);
    return 0;
}

static void stop_slowly(void *duration_ns)
{
    start_slowly(duration_ns);
}

static void handle_slowly(const struct tct_fault_info *fault, void *context)
{
    sleep_for(trouble_ns[LONG_HANDLER]);
}

/* The callback is the only other thread that may edit a runtime on virtual time. */
static void make_trouble(const struct tct_event *event, void *context)
{
    if (event->kind != TCT_EVENT_LOG)
        return;
    const struct tct_task_config task = {"added", .binding = {do_nothing, &trouble_ns[LONG_TASK_ADD], start_slowly}};
    const struct tct_task_config first = {"t", .binding = {do_nothing, &trouble_ns[LONG_CYCLE_ADD], start_slowly}};
    if (trouble_ns[LONG_CYCLE_ADD])
        tct_cycle_add(runtime, &(struct tct_cycle_config){"added", TCT_MS, .tasks = &first, .task_count = 1}, NULL);
    if (trouble_ns[LONG_TASK_ADD])
        tct_task_add(runtime, "servo", &task, NULL);
    if (trouble_ns[LONG_SWAP])
        tct_bind_hooks(runtime, "servo.spare", &(struct tct_binding){do_nothing, &trouble_ns[LONG_SWAP], start_slowly},
                       NULL);
    if (trouble_ns[LONG_REMOVAL])
        tct_task_remove(runtime, "servo.spare", NULL);
    sleep_for(trouble_ns[LONG_CALLBACK]);
}

TEST_EACH(whatever_holds_a_stop_up_no_cycle_is_silent_for_10_ms, 400)
{
    uint64_t seed = (uint64_t)_i;
    for (int i = 0; i < 2; i++) /* slow, or past stop_timeout */
        trouble_ns[random_below(&seed, TROUBLES)] =
            (int64_t)random_below(&seed, random_below(&seed, 2) ? MS(400) : MS(6000));
    static const char *const tasks[] = {", {name: spare}", ", {name: spare}" DAMP, ", {name: spare}" DAMP SIT};
    const uint64_t kind = random_below(&seed, LENGTH(tasks));
    open_robot(kind == 2 || random_below(&seed, 4) == 0 ? "wind_down: 30ms" : "", tasks[kind]);
    assert_ok(tct_bind_hooks(
        runtime, "servo.spare",
        &(struct tct_binding){do_nothing, &trouble_ns[LONG_REMOVAL],
                              .stop = trouble_ns[LONG_CYCLE_ADD] || trouble_ns[LONG_TASK_ADD] || trouble_ns[LONG_SWAP]
                                          ? NULL
                                          : stop_slowly},
        NULL));
    assert_ok(tct_event_callback(runtime, make_trouble, NULL));
    assert_ok(tct_fault_handler(runtime, handle_slowly, NULL, NULL));
    const uint64_t way = random_below(&seed, 3);
    assert_ok(tct_start_for(runtime, way == 2 ? MS(103) : TCT_FOREVER, NULL));
    advance(MS(95));
    planner.tick_ns = trouble_ns[LONG_TICK];
    (random_below(&seed, 2) ? &planner : &logger)->hook_ns = trouble_ns[LONG_STOP_HOOK];
    tct_log(runtime, "now");
    if (trouble_ns[LONG_HANDLER])
        tct_fault(runtime, 0, NULL);
    advance(MS(6) + (int64_t)random_below(&seed, TCT_MS));

    enum tct_status status = way == 2 ? tct_wait(runtime, -1, NULL) : stop(way);
    ck_assert_int_eq(servo.stops, 1);
    while (status != TCT_OK)
        status = tct_stop(runtime, NULL);
    assert_ok(tct_close(runtime));
    ck_assert(servo.stops == 1 && planner.stops == 1 && logger.stops == 1 && damp.stops == damp.starts);
    if (kind > 0 || !trouble_ns[LONG_HANDLER]) /* or the fault has silenced it already */
        ck_assert_int_le(servo.worst_gap_ns, MS(10));
    if (!trouble_ns[LONG_HANDLER])
        ck_assert_int_le(logger.worst_gap_ns, MS(10 + 10));
}

TEST_EACH(a_wind_down_runs_the_stopping_tasks_or_else_the_fault_tasks_until_its_time_is_up, 4)
{
    start_robot("wind_down: 3s", _i / 2 ? DAMP SIT : DAMP);
    assert_ok(stop(_i % 2));
    const struct part *instead = _i / 2 ? &sit : &damp;
    ck_assert(servo.runs == 95 && instead->runs == 3000 && sit.runs + damp.runs == 3000);
    ck_assert(instead->last.stopping && !instead->last.faulted && servo.stopped_ns == MS(3095));
    ck_assert_msg(logger.stopped_ns <= MS(105), "a cycle with nothing to do in a wind-down does not sit through it");
    ck_assert(stats_of(runtime, "servo").ticks == 3095 && stats_of(runtime, "logger").skipped == 0);
    assert_ok(tct_close(runtime));
}

static int sit_for_40_ticks(const struct tct_tick *tick, void *context)
{
    ck_assert(tick->is_first == (sit.runs == 0) && tick->dt_ns == TCT_MS);
    if (++sit.runs == 40)
        tct_wind_down_done(runtime);
    return 0;
}

static void count_beat(void *beats)
{
    ++*(int *)beats;
}

TEST(a_timed_run_winds_down_until_the_robot_is_at_rest_and_the_heartbeat_goes_on)
{
    int beats = 0;
    open_robot("wind_down: 3s", SIT);
    assert_ok(tct_bind(runtime, "servo.sit", sit_for_40_ticks, NULL, NULL));
    assert_ok(tct_heartbeat_hook(runtime, MS(10), count_beat, &beats, NULL));
    assert_ok(tct_start_for(runtime, MS(100), NULL));
    advance(MS(50));
    tct_wind_down_done(runtime); /* which means nothing yet */
    ck_assert(!tct_stop_is_pending(runtime));
    assert_ok(tct_wait(runtime, -1, NULL));
    ck_assert(servo.runs == 100 && sit.runs == 40 && servo.stopped_ns == MS(139) && beats == 14);
    assert_ok(tct_close(runtime));
}

TEST_EACH(a_second_request_cuts_a_wind_down_short_and_a_close_does_not, 2)
{
    start_robot("wind_down: 3s", SIT);
    tct_request_stop(runtime);
    advance(MS(500));
    json_t *report = report_of(runtime);
    ck_assert(tct_stop_is_pending(runtime) && json_is_true(json_at(report, "stopping")));
    json_decref(report);
    assert_status(tct_start(runtime, NULL), TCT_RUNNING);
    if (_i)
        tct_request_stop(runtime);
    assert_ok(tct_close(runtime));
    ck_assert_int_eq(sit.runs, _i ? 500 : 3000);
}

TEST(a_fault_in_a_wind_down_brings_the_fault_tasks)
{
    start_robot("wind_down: 100ms", DAMP SIT);
    tct_request_stop(runtime);
    advance(MS(30));
    tct_fault(runtime, 1, NULL);
    assert_ok(tct_wait(runtime, -1, NULL));
    ck_assert(sit.runs == 30 && damp.runs == 70 && damp.last.faulted && damp.last.stopping);
    assert_ok(tct_close(runtime));
}

TEST(a_stopping_task_needs_a_wind_down)
{
    struct tct_table *table;
    assert_status(tct_table_read(table_with("tactus: 1\ncycles: [{name: a, rate: 1Hz, tasks: [{name: x}" SIT "]}]"),
                                 &table, &error),
                  TCT_BAD_TABLE);
    assert_has(error.message, "give the table a wind_down");
    open_robot("", "");
    assert_status(tct_task_add(runtime, "servo", &(struct tct_task_config){"t", .when = TCT_WHEN_STOPPING}, NULL),
                  TCT_BAD_TABLE);
    assert_ok(tct_close(runtime));
}

TEST(a_callers_loop_gets_its_ticks_through_a_wind_down)
{
    runtime = open_sim("wind_down: 20ms\ncycles: [{name: servo, rate: 1kHz, thread: caller}]");
    struct tct_cycle *cycle;
    assert_ok(tct_cycle_attach(runtime, "servo", &cycle, NULL));
    assert_ok(tct_start_for(runtime, MS(10), NULL));
    int ticks[2] = {0};
    for (struct tct_tick tick; tct_cycle_wait(cycle, &tick) == TCT_OK; ticks[tick.stopping]++)
        ck_assert(tick.is_first == (tick.slot == 0));
    ck_assert(ticks[false] == 10 && ticks[true] == 20);
    assert_ok(tct_close(runtime));
}

TEST(nothing_starts_in_a_cycle_that_a_stop_has_given_up)
{
    start_robot("", ", {name: damp, when: always}");
    servo.tick_ns = MS(3000);
    advance(TCT_MS);
    assert_status(tct_stop(runtime, &error), TCT_STUCK);
    assert_has(error.message, "task \"servo.control\" has not returned");
    sleep_for(MS(5000));
    ck_assert(damp.runs == 95 && servo.runs == 96 && servo.stops == 0);
    assert_ok(tct_close(runtime));
    ck_assert(damp.runs == 95 && servo.stops == 1);
}

static int request_stop_in_hook(void *context)
{
    tct_request_stop(runtime);
    ck_assert(tct_stop_is_pending(runtime));
    return 0;
}

TEST(a_stop_that_is_requested_before_or_during_a_start_cancels_that_one)
{
    open_robot("wind_down: 3s", DAMP);
    tct_request_stop(runtime);
    assert_ok(tct_stop(runtime, NULL));
    assert_status(tct_start(runtime, &error), TCT_CANCELLED);
    ck_assert(servo.starts == 0 && !tct_stop_is_pending(runtime));

    assert_ok(tct_bind_hooks(runtime, "planner.plan", &(struct tct_binding){do_nothing, .start = request_stop_in_hook},
                             NULL));
    assert_status(tct_start(runtime, &error), TCT_CANCELLED);
    ck_assert(strcmp(order, "ds") == 0 && logger.starts == 0 && servo.runs + damp.runs == 0);

    bind_if_there("planner.plan", &planner);
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_close(runtime));
}

static int run_part_otherwise(const struct tct_tick *tick, void *context)
{
    return run_part(tick, context);
}

TEST(a_swap_that_keeps_its_hooks_and_context_runs_neither_hook)
{
    start_robot("", "");
    struct tct_binding binding = binding_of(&servo);
    binding.run = run_part_otherwise;
    assert_ok(tct_bind_hooks(runtime, "servo.control", &binding, NULL));
    advance(TCT_MS);
    ck_assert(servo.starts == 1 && servo.stops == 0 && servo.last.is_first && servo.last.dt_ns == TCT_MS);
    advance(TCT_MS);
    ck_assert(!servo.last.is_first);
    assert_ok(tct_close(runtime));
    ck_assert_int_eq(servo.stops, 1);
}
