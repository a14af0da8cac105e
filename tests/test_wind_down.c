/* Wind-downs, on virtual time. */
#include "support/parts.h"

#include <string.h>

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

static int keep_asking(const struct tct_tick *tick, void *context)
{
    tct_request_stop(runtime);
    return 0;
}

TEST(a_task_that_asks_in_every_run_makes_one_request)
{
    open_robot("wind_down: 1s", SIT ", {name: battery, when: always, every: 100}");
    assert_ok(tct_bind(runtime, "servo.battery", keep_asking, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_wait(runtime, -1, NULL));
    ck_assert_int_ge(sit.runs, 999);
    assert_ok(tct_close(runtime));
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

static int start_slowly_after_a_request(void *part)
{
    tct_request_stop(runtime);
    sleep_for(MS(50));
    return start_part(part);
}

TEST_EACH(what_is_being_added_as_a_wind_down_begins_gets_its_stop_hook_at_once, 2)
{
    start_robot("wind_down: 1s", DAMP);
    struct part arm = {'a'}, late = {'z'};
    const struct tct_task_config tasks[] = {
        {"arm", .binding = binding_of(&arm)},
        {"late", .binding = {run_part, &late, start_slowly_after_a_request, stop_part}}};
    if (_i)
        tct_cycle_add(runtime, &(struct tct_cycle_config){"arm", TCT_MS, .tasks = tasks, .task_count = 2}, NULL);
    else
        tct_task_add(runtime, "logger", &tasks[1], NULL);
    assert_ok(tct_wait(runtime, -1, NULL));
    ck_assert(late.stops == 1 && late.worst_gap_ns <= MS(10) && arm.stops == _i && arm.worst_gap_ns <= MS(10));
    assert_ok(tct_close(runtime));
}
