/* The timing rules, on virtual time. */
#include "support/rig.h"

#include <stdlib.h>
#include <string.h>

static struct probe probe;

static struct tct_runtime *start_servo(const char *keys)
{
    char text[512];
    snprintf(text, sizeof text, "cycles: [{name: servo, %s, tasks: [{name: control}]}]", keys);
    struct tct_runtime *runtime = open_sim(text);
    bind_probe(runtime, "servo.control", &probe);
    assert_ok(tct_start(runtime, NULL));
    return runtime;
}

static const struct {
    const char *keys;
    int64_t first_tick_us;
    uint64_t overruns, skipped, next_slot;
    int64_t next_release_us, next_start_us;
} long_ticks[] = {
    {"rate: 1kHz", 10500, 1, 10, 11, 11000, 11000},
    {"rate: 1kHz", 1050, 1, 0, 1, 1000, 1050},
    {"rate: 1kHz", 1000, 0, 0, 1, 1000, 1000},
    {"rate: 1kHz", 3250, 1, 2, 3, 3000, 3250},
    {"rate: 1kHz", 3251, 1, 3, 4, 4000, 4000},
    {"rate: 1kHz, grace: 0us", 1001, 1, 1, 2, 2000, 2000},
    {"rate: 1kHz, grace: 600us", 10500, 1, 9, 10, 10000, 10500},
    {"rate: 1kHz, overrun: catch-up", 10500, 4, 6, 7, 7000, 10500},
    {"rate: 1kHz, overrun: catch-up", 4500, 4, 0, 1, 1000, 4500},
    {"rate: 1kHz, overrun: catch-up, max_catch_up: 1", 10500, 1, 9, 10, 10000, 10500},
    {"rate: 1kHz, overrun: rebase", 10500, 1, 9, 10, 10500, 10500},
    {"rate: 1kHz, overrun: rebase", 1050, 1, 0, 1, 1050, 1050},
};

TEST_EACH(each_policy_handles_a_long_tick, LENGTH(long_ticks))
{
    probe.spend_ns[0] = long_ticks[_i].first_tick_us * TCT_US;
    struct tct_runtime *runtime = start_servo(long_ticks[_i].keys);
    assert_ok(tct_sim_advance(runtime, 20 * TCT_MS));

    struct tct_cycle_stats stats = stats_of(runtime, "servo");
    ck_assert_uint_eq(stats.overruns, long_ticks[_i].overruns);
    ck_assert_uint_eq(stats.skipped, long_ticks[_i].skipped);
    ck_assert_uint_eq(stats.ticks + stats.skipped, 20);
    const struct tct_tick *next = &probe.ticks[1];
    ck_assert_uint_eq(next->slot, long_ticks[_i].next_slot);
    ck_assert_uint_eq(next->skipped, long_ticks[_i].skipped);
    ck_assert_int_eq(next->release_ns, long_ticks[_i].next_release_us * TCT_US);
    ck_assert_int_eq(next->start_ns, long_ticks[_i].next_start_us * TCT_US);
    ck_assert_int_eq(next->dt_ns, next->release_ns);
    ck_assert_int_eq(next[1].release_ns, next->release_ns + TCT_MS);
    ck_assert_uint_eq(next[1].skipped, 0);
    tct_close(runtime);
}

TEST(a_miss_is_not_an_overrun)
{
    probe.spend_ns[0] = 400 * TCT_US;
    probe.spend_ns[1] = 400 * TCT_US + 1;
    struct tct_runtime *runtime = start_servo("rate: 1kHz, deadline: 400us");
    assert_ok(tct_sim_advance(runtime, 5 * TCT_MS));
    ck_assert_uint_eq(stats_of(runtime, "servo").deadline_misses, 1);
    ck_assert_uint_eq(stats_of(runtime, "servo").overruns, 0);
    ck_assert_int_eq(probe.ticks[1].deadline_ns, 1400 * TCT_US);
    struct tct_event event;
    ck_assert_int_eq(drain_events(runtime, TCT_EVENT_MISS, &event), 1);
    ck_assert_str_eq(event.message, "compute in control: slot 1 ended 1ns after its deadline");
    tct_close(runtime);
}

TEST(late_wakes_do_not_move_the_grid)
{
    struct tct_runtime *runtime = start_servo("rate: 1kHz, offset: 30us");
    assert_ok(tct_sim_wake_latency(runtime, 50 * TCT_US));
    assert_ok(tct_sim_advance(runtime, 1000001 * TCT_MS));
    ck_assert_uint_eq(probe.last.slot, 1000000);
    ck_assert_int_eq(probe.last.release_ns, 1000 * TCT_S + 30 * TCT_US);
    ck_assert_int_eq(probe.last.start_ns, probe.last.release_ns + 50 * TCT_US);
    ck_assert_int_eq(stats_of(runtime, "servo").latency_ns.p50, 50 * TCT_US);
    tct_close(runtime);
}

TEST(an_inexact_rate_does_not_drift)
{
    struct tct_runtime *runtime = start_servo("rate: 333Hz");
    assert_ok(tct_sim_advance(runtime, 3600 * TCT_S));
    ck_assert_uint_eq(probe.runs, 1198800);
    assert_ok(tct_sim_advance(runtime, 1));
    ck_assert_int_eq(probe.last.release_ns, 3600 * TCT_S);
    tct_close(runtime);
}

static const char *const policies[] = {"rate: 1kHz", "rate: 1kHz, overrun: rebase", "rate: 1kHz, overrun: catch-up"};

TEST_EACH(a_very_late_wake_runs_the_newest_slot_unless_catching_up, 3)
{
    struct tct_runtime *runtime = start_servo(policies[_i]);
    assert_ok(tct_sim_wake_latency(runtime, 2900 * TCT_US));
    assert_ok(tct_sim_advance(runtime, 4 * TCT_MS));
    ck_assert_uint_eq(stats_of(runtime, "servo").ticks + stats_of(runtime, "servo").skipped, 4);
    ck_assert_int_eq(stats_of(runtime, "servo").latency_ns.max, 2900 * TCT_US);
    ck_assert_uint_eq(probe.ticks[1].slot, _i == 2 ? 1 : 3);
    ck_assert_uint_eq(probe.ticks[1].skipped, _i == 2 ? 0 : 2);
    ck_assert_int_eq(probe.ticks[1].start_ns, 3900 * TCT_US);
    tct_close(runtime);
}

TEST(the_first_dt_is_one_period_after_a_start_a_restart_and_an_addition)
{
    probe.spend_ns[2] = 4500 * TCT_US;
    struct tct_runtime *runtime = start_servo("rate: 1kHz");
    assert_ok(tct_sim_advance(runtime, 7 * TCT_MS));
    ck_assert_int_eq(probe.ticks[0].dt_ns, TCT_MS);

    static struct probe added;
    struct tct_task_config config = {.name = "added", .binding = probe_binding(runtime, &added)};
    assert_ok(tct_task_add(runtime, "servo", &config, NULL));
    assert_ok(tct_sim_advance(runtime, TCT_MS));
    ck_assert_int_eq(probe.last.dt_ns, 5 * TCT_MS);
    ck_assert_int_eq(added.ticks[0].dt_ns, TCT_MS);
    ck_assert_uint_eq(added.ticks[0].slot, 7);

    assert_ok(tct_stop(runtime, NULL));
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, 1));
    ck_assert_uint_eq(probe.last.slot, 0);
    ck_assert_int_eq(probe.last.release_ns, 8 * TCT_MS);
    ck_assert_int_eq(probe.last.dt_ns, TCT_MS);
    ck_assert_int_eq(added.last.dt_ns, TCT_MS);
    ck_assert_uint_eq(stats_of(runtime, "servo").ticks, 5);
    tct_close(runtime);
}

TEST(a_divided_task_gets_its_own_dt_and_does_not_lose_a_skipped_turn)
{
    static struct probe slow;
    struct tct_runtime *runtime = open_sim("cycles: [{name: c, rate: 1kHz, tasks: [{name: a}, {name: b, every: 10}]}]");
    bind_probe(runtime, "c.a", &probe);
    bind_probe(runtime, "c.b", &slow);
    probe.spend_ns[19] = 2500 * TCT_US;
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, 40 * TCT_MS));

    const int64_t slots[] = {0, 10, 22, 30};
    const int64_t dts_ms[] = {10, 10, 12, 8};
    ck_assert_uint_eq(slow.runs, 4);
    for (int i = 0; i < 4; i++) {
        ck_assert_int_eq(slow.ticks[i].slot, slots[i]);
        ck_assert_int_eq(slow.ticks[i].dt_ns, dts_ms[i] * TCT_MS);
        ck_assert_int_eq(slow.ticks[i].period_ns, 10 * TCT_MS);
        ck_assert_uint_eq(slow.ticks[i].skipped, i == 2 ? 2 : 0);
    }
    tct_close(runtime);
}

static char order[64];

static int note(const struct tct_tick *tick, void *letter)
{
    order[strlen(order)] = *(const char *)letter;
    return 0;
}

TEST(ticks_run_by_release_then_priority_and_tasks_in_table_order)
{
    struct tct_runtime *runtime = open_sim("cycles:\n"
                                           "- {name: slow, period: 2ms, tasks: [{name: s}]}\n"
                                           "- {name: offset, period: 2ms, offset: 1500us, tasks: [{name: o}]}\n"
                                           "- {name: fast, period: 1ms, tasks: [{name: z}, {name: a}]}");
    assert_ok(tct_bind(runtime, "slow.s", note, "s", NULL));
    assert_ok(tct_bind(runtime, "offset.o", note, "o", NULL));
    assert_ok(tct_bind(runtime, "fast.z", note, "z", NULL));
    assert_ok(tct_bind(runtime, "fast.a", note, "a", NULL));
    assert_ok(tct_start_for(runtime, 4 * TCT_MS, NULL));
    assert_ok(tct_wait(runtime, -1, NULL));
    ck_assert_str_eq(order, "zaszaozaszao");
    ck_assert_int_eq(tct_now(runtime), 4 * TCT_MS);
    tct_close(runtime);
}

TEST(time_spent_does_not_delay_a_cycle_on_another_cpu)
{
    static struct probe other;
    struct tct_runtime *runtime = open_sim("cycles: [{name: a, rate: 1kHz, tasks: [{name: t, budget: 1ms}]},"
                                           " {name: b, rate: 500Hz, tasks: [{name: t}]}]");
    bind_probe(runtime, "a.t", &probe);
    bind_probe(runtime, "b.t", &other);
    probe.spend_ns[0] = TCT_S;
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, 10 * TCT_MS));
    ck_assert_int_eq(stats_of(runtime, "b").latency_ns.max, 0);
    ck_assert_uint_eq(other.runs, 5);
    assert_ok(tct_stop(runtime, NULL));
    ck_assert_uint_eq(stats_of(runtime, "a").skipped, 9);
    struct tct_task_stats task;
    assert_ok(tct_task_stats_read(runtime, "a.t", &task));
    ck_assert_uint_eq(task.over_budget, 1);
    ck_assert_int_eq(task.exec_ns.max, TCT_S);
    tct_close(runtime);
}

struct erratic {
    struct tct_runtime *runtime;
    uint64_t seed;
    int64_t previous_start_ns;
};

static int take_random_time(const struct tct_tick *tick, void *context)
{
    struct erratic *task = context;
    ck_assert(tick->start_ns >= tick->release_ns && tick->start_ns >= task->previous_start_ns && tick->dt_ns > 0);
    task->previous_start_ns = tick->start_ns;
    uint64_t most = (uint64_t)tick->period_ns * (random_below(&task->seed, 10) ? 1 : 12);
    tct_sim_spend(task->runtime, (int64_t)random_below(&task->seed, most));
    return 0;
}

static json_t *run_erratically(uint64_t seed)
{
    struct tct_runtime *runtime = open_sim("cycles:\n- {name: a, period: 997us, offset: 5ms, tasks: [{name: t}]}\n"
                                           "- {name: b, period: 1300us, overrun: catch-up, tasks: [{name: t}]}");
    struct erratic a = {runtime, seed, 0};
    struct erratic b = {runtime, ~seed, 0};
    assert_ok(tct_bind(runtime, "a.t", take_random_time, &a, NULL));
    assert_ok(tct_bind(runtime, "b.t", take_random_time, &b, NULL));
    assert_ok(tct_start_for(runtime, seed % 2 ? TCT_FOREVER : 123456789, NULL));
    for (int step = 0; step < 20; step++) {
        assert_ok(tct_sim_wake_latency(runtime, (int64_t)random_below(&seed, 2 * TCT_MS)));
        tct_sim_advance(runtime, (int64_t)random_below(&seed, 30 * TCT_MS));
    }
    assert_ok(tct_stop(runtime, NULL));
    json_t *report = report_of(runtime);
    tct_close(runtime);
    return report;
}

TEST_EACH(any_run_accounts_for_every_slot_and_repeats_exactly, 30)
{
    json_t *first = run_erratically((uint64_t)_i);
    json_t *second = run_erratically((uint64_t)_i);
    assert_slots_add_up(first, 0, 5 * TCT_MS);
    assert_slots_add_up(first, 1, 0);
    ck_assert_int_gt(number_at(first, "cycles.0.skipped"), 0);
    ck_assert(json_equal(first, second));
    json_decref(first);
    json_decref(second);
}

TEST(a_cycle_added_later_joins_the_common_epoch)
{
    struct tct_runtime *runtime = open_sim("");
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, 10500 * TCT_US));
    const struct tct_task_config task = {.name = "t", .binding = probe_binding(runtime, &probe)};
    const struct tct_cycle_config cycle = {.name = "late", .rate_uhz = 500 * TCT_HZ, .tasks = &task, .task_count = 1};
    assert_ok(tct_cycle_add(runtime, &cycle, NULL));
    assert_ok(tct_sim_advance(runtime, 4 * TCT_MS));
    ck_assert_uint_eq(probe.ticks[0].slot, 6);
    ck_assert_int_eq(probe.ticks[0].release_ns, 12 * TCT_MS);
    ck_assert_int_eq(probe.ticks[0].dt_ns, 2 * TCT_MS);
    ck_assert_uint_eq(stats_of(runtime, "late").skipped, 0);
    assert_ok(tct_cycle_remove(runtime, "late", NULL));
    assert_ok(tct_sim_advance(runtime, 4 * TCT_MS));
    ck_assert_uint_eq(probe.runs, 2);
    ck_assert_int_eq(probe.stops, 1);
    tct_close(runtime);
}

TEST(stepping_refuses_what_makes_no_sense)
{
    struct tct_runtime *real = open_real("");
    assert_status(tct_sim_advance(real, 1), TCT_INVALID);
    assert_status(tct_sim_wake_latency(real, 1), TCT_INVALID);
    tct_close(real);

    struct tct_runtime *runtime = open_sim("");
    assert_status(tct_sim_advance(runtime, 1), TCT_NOT_RUNNING);
    assert_ok(tct_start(runtime, NULL));
    assert_status(tct_sim_advance(runtime, -1), TCT_INVALID);
    assert_status(tct_sim_advance(runtime, TCT_FOREVER), TCT_INVALID);
    assert_status(tct_sim_spend(runtime, 1), TCT_INVALID);
    assert_status(tct_wait(runtime, TCT_S, NULL), TCT_TIMED_OUT);
    ck_assert_int_eq(tct_now(runtime), TCT_S);
    tct_close(runtime);
}
