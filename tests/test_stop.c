/* Stops, on virtual time, where every gap can be measured exactly. */
#include "support/parts.h"

#include <string.h>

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

TEST(so_does_a_second_one)
{
    start_robot("wind_down: 1ms", DAMP SIT);
    damp.hook_ns = sit.hook_ns = MS(100000);
    assert_status(stop(true), TCT_STUCK);
    ck_assert(servo.stops == 1 && servo.stopped_ns <= MS(4100));
    while (tct_stop(runtime, NULL) != TCT_OK)
        continue;
    assert_ok(tct_close(runtime));
}

TEST(a_slot_that_passes_while_a_cycle_waits_for_its_turn_is_not_lost)
{
    runtime = open_sim("cycles: [{name: servo, period: 8ms, tasks: [{name: io, when: always}]},"
                       " {name: logger, rate: 100Hz, tasks: [{name: log}]}]");
    bind_if_there("servo.io", &servo);
    bind_if_there("logger.log", &logger);
    logger.hook_ns = MS(100);
    assert_ok(tct_start_for(runtime, MS(76), NULL));
    assert_ok(tct_wait(runtime, -1, NULL));
    ck_assert_int_le(servo.worst_gap_ns, MS(10));
    assert_ok(tct_close(runtime));
}

TEST(a_task_that_returns_during_the_other_hooks_has_its_own_before_the_stop_is_over)
{
    start_robot("stop_timeout: 200ms", DAMP);
    planner.tick_ns = MS(400);
    damp.hook_ns = MS(150);
    advance(MS(10));
    assert_ok(tct_stop(runtime, &error));
    ck_assert_int_eq(planner.stops, 1);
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

TEST_EACH(whatever_holds_a_stop_up_no_cycle_is_silent_for_10_ms, SANITIZED ? 80 : 400)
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

static int fail_to_start(void *context)
{
    return 1;
}

static void request_stop_while_undone(void *context)
{
    tct_request_stop(runtime);
}

TEST(a_request_that_comes_while_a_failed_start_is_undone_cancels_the_retry)
{
    open_robot("", "");
    assert_ok(tct_bind_hooks(runtime, "servo.control",
                             &(struct tct_binding){do_nothing, .stop = request_stop_while_undone}, NULL));
    assert_ok(tct_bind_hooks(runtime, "logger.log", &(struct tct_binding){do_nothing, .start = fail_to_start}, NULL));
    assert_status(tct_start(runtime, NULL), TCT_TASK_FAILED);
    assert_status(tct_start(runtime, NULL), TCT_CANCELLED);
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
