/* Why deadlines were missed. */
#include "support/rig.h"

#include "cycle/cause.h"

#include <time.h>
#include <unistd.h>

#define US(n) ((n)*TCT_US)

/* A deadline of 1000 us, and tasks that usually take 300. */
static const struct {
    const char *what;
    int64_t latency_us, behind_us, exec_us, cpu_us;
    struct hal_usage counts;
    struct rivalry before, during;
    struct verdict verdict;
} cases[] = {
    {"more computing", 0, 0, 1500, 1500, .verdict = {TCT_MISS_COMPUTE}},
    {"with a passing interruption", 20, 0, 1500, 1450, {.preemptions = 1}, .verdict = {TCT_MISS_COMPUTE}},
    {"with a few faults", 0, 0, 1500, 1500, {.minor_faults = 119}, .verdict = {TCT_MISS_COMPUTE}},
    {"enough faults to explain it", 0, 0, 1500, 1500, {.minor_faults = 120}, .verdict = {TCT_MISS_PAGE_FAULT}},
    {"a fault that read the disk", 0, 0, 9000, 400, {.waits = 1, .major_faults = 1}, .verdict = {TCT_MISS_PAGE_FAULT}},
    {"a sleep", 0, 0, 1500, 320, {.waits = 1}, .verdict = {TCT_MISS_BLOCKED}},
    {"another thread", 0, 0, 1500, 320, {.preemptions = 1}, .verdict = {TCT_MISS_PREEMPTED}},
    {"an own cycle",
     0,
     0,
     1500,
     320,
     {.preemptions = 4},
     .during = {US(1100), 4},
     {TCT_MISS_PREEMPTED, .by_own_cycle = true}},
    {"an own cycle, but mostly another thread",
     0,
     0,
     5000,
     320,
     {.preemptions = 3},
     .during = {US(200), 2},
     {TCT_MISS_PREEMPTED}},
    {"an own cycle that ticked during a sleep",
     0,
     0,
     9000,
     320,
     {.waits = 1, .preemptions = 1},
     .during = {US(7200), 36},
     {TCT_MISS_BLOCKED}},
    {"own cycles that ran back to back",
     0,
     0,
     7000,
     320,
     {.preemptions = 1},
     .during = {US(6500), 3},
     {TCT_MISS_PREEMPTED, .by_own_cycle = true}},
    {"a sleep, and an own cycle that may have slept too",
     0,
     0,
     5000,
     320,
     {.waits = 1, .preemptions = 1},
     .during = {US(4000), 1},
     {TCT_MISS_UNKNOWN}},
    {"a sleep and a stranger", 0, 0, 1500, 320, {.waits = 1, .preemptions = 1}, .verdict = {TCT_MISS_UNKNOWN}},
    {"time gone without a switch", 0, 0, 1500, 320, .verdict = {TCT_MISS_UNKNOWN}},
    {"a late wake", 800, 0, 300, 300, .verdict = {TCT_MISS_LATE_WAKE, CULPRIT_AT_HAND}},
    {"a late wake and a slower task", 450, 0, 700, 700, .verdict = {TCT_MISS_LATE_WAKE, CULPRIT_AT_HAND}},
    {"a slower task and a late wake", 350, 0, 700, 700, .verdict = {TCT_MISS_COMPUTE}},
    {"held off by an own cycle", 800, 0, 300, 300, .before = {US(700), 1},
     .verdict = {TCT_MISS_PREEMPTED, CULPRIT_AT_HAND, true}},
    {"behind its previous tick", 800, 790, 300, 300, .verdict = {TCT_MISS_UNKNOWN, CULPRIT_PREVIOUS}},
    {"a CPU clock that is a little off", 0, 0, 1001, 1030, .verdict = {TCT_MISS_COMPUTE}},
};

TEST_EACH(the_largest_unusual_part_of_a_tick_is_its_cause, LENGTH(cases))
{
    struct evidence evidence = {US(1000), US(cases[_i].latency_us), US(cases[_i].behind_us), US(cases[_i].exec_us),
                                US(300),  cases[_i].counts,         cases[_i].before,        cases[_i].during};
    evidence.usage.cpu_ns = US(cases[_i].cpu_us);
    const struct verdict verdict = cause_of_miss(&evidence);
    ck_assert_msg(verdict.cause == cases[_i].verdict.cause && verdict.culprit == cases[_i].verdict.culprit &&
                      verdict.by_own_cycle == cases[_i].verdict.by_own_cycle,
                  "%s: %s, culprit %d, own %d", cases[_i].what, tct_miss_cause_name(verdict.cause), verdict.culprit,
                  verdict.by_own_cycle);
}

static struct tct_runtime *runtime;

static int take_600_us(const struct tct_tick *tick, void *context)
{
    return tct_sim_spend(runtime, US(600));
}

static int misbehave_in_slot_20(const struct tct_tick *tick, void *cause)
{
    const enum tct_miss_cause how = *(enum tct_miss_cause *)cause;
    if (tick->slot == 20)
        assert_ok(how == TCT_MISS_COMPUTE ? tct_sim_spend(runtime, US(450)) : tct_sim_lose(runtime, how, US(450)));
    return 0;
}

static void start_with(const char *keys, tct_tick_fn *first, void *context)
{
    char text[256];
    snprintf(text, sizeof text, "cycles: [{name: servo, rate: 1kHz, %s, tasks: [{name: light}, {name: heavy}]}]", keys);
    runtime = open_sim(text);
    assert_ok(tct_bind(runtime, "servo.light", first, context, NULL));
    assert_ok(tct_bind(runtime, "servo.heavy", take_600_us, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
}

/* Checks every one of the cycle's misses, and returns how many there were. */
static int64_t assert_misses(int cycle, const char *cause, const char *task)
{
    json_t *report = report_of(runtime);
    json_t *entry = json_array_get(json_at(report, "cycles"), (size_t)cycle);
    const int64_t count = number_at(entry, "deadline_misses");
    ck_assert_int_eq(number_at(json_at(entry, "miss_causes"), cause), count);
    for (size_t i = 0; i < json_array_size(json_at(entry, "recent_misses")); i++)
        ck_assert_str_eq(text_at(json_array_get(json_at(entry, "recent_misses"), i), "task"), task);
    json_decref(report);
    tct_close(runtime);
    return count;
}

static enum tct_miss_cause injected[] = {TCT_MISS_COMPUTE, TCT_MISS_BLOCKED, TCT_MISS_PREEMPTED, TCT_MISS_PAGE_FAULT};

TEST_EACH(the_task_that_was_unusual_is_blamed_and_not_the_longest_or_the_last, LENGTH(injected))
{
    start_with("cpu: 0", misbehave_in_slot_20, &injected[_i]);
    assert_ok(tct_sim_advance(runtime, 30 * TCT_MS));
    struct tct_task_stats light;
    assert_ok(tct_task_stats_read(runtime, "servo.light", &light));
    ck_assert_uint_eq(light.misses, 1);
    ck_assert_int_eq(assert_misses(0, tct_miss_cause_name(injected[_i]), "light"), 1);
}

static int slow_down_for_good(const struct tct_tick *tick, void *context)
{
    return (int)tct_sim_spend(runtime, tick->slot < 20 ? US(10) : US(450));
}

static int take_about_600_us(const struct tct_tick *tick, void *context)
{
    return (int)tct_sim_spend(runtime, US(600 + (int64_t)tick->slot % 2));
}

TEST(a_task_that_stays_slow_keeps_the_blame)
{
    start_with("cpu: 0", slow_down_for_good, NULL);
    assert_ok(tct_bind(runtime, "servo.heavy", take_about_600_us, NULL, NULL));
    assert_ok(tct_sim_advance(runtime, TCT_S));
    ck_assert_int_gt(assert_misses(0, "compute", "light"), 500);
}

TEST(a_late_wake_is_put_down_to_the_task_that_ran_at_the_deadline)
{
    start_with("cpu: 0", do_nothing, NULL);
    assert_ok(tct_sim_advance(runtime, 10 * TCT_MS));
    assert_ok(tct_sim_wake_latency(runtime, US(420)));
    assert_ok(tct_sim_advance(runtime, 1500 * TCT_US));
    ck_assert_int_eq(assert_misses(0, "late_wake", "heavy"), 1);
}

static int block_for_3_ms(const struct tct_tick *tick, void *context)
{
    return tick->slot == 20 ? (int)tct_sim_lose(runtime, TCT_MISS_BLOCKED, 3 * TCT_MS) : 0;
}

TEST(ticks_that_catch_up_inherit_the_cause_of_the_one_that_fell_behind)
{
    start_with("overrun: catch-up", block_for_3_ms, NULL);
    assert_ok(tct_sim_advance(runtime, 50 * TCT_MS));
    ck_assert_int_eq(assert_misses(0, "blocked", "light"), 7);
}

static int spend_in_queue(void *context, const void *args, void *result)
{
    return tct_sim_spend(runtime, TCT_MS);
}

TEST_EACH(the_queue_and_the_callers_code_can_be_to_blame, 2)
{
    start_with("thread: caller", do_nothing, NULL);
    struct tct_cycle *servo;
    assert_ok(tct_cycle_attach(runtime, "servo", &servo, NULL));
    for (int i = 0; i < 10; i++) {
        assert_ok(tct_cycle_wait(servo, NULL));
        if (i == 5 && _i)
            tct_sim_spend(runtime, TCT_MS);
        else if (i == 5)
            dispatch(runtime, "servo", (struct tct_task){spend_in_queue});
    }
    tct_cycle_detach(servo);
    ck_assert_int_eq(assert_misses(0, "compute", _i ? "(caller)" : "(queue)"), 1);
}

/* On real time the delays are so long that the host's own noise cannot outweigh them. */
static void burn(int64_t duration_ns)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    for (int64_t until_ns = now.tv_sec * TCT_S + now.tv_nsec + duration_ns;
         now.tv_sec * TCT_S + now.tv_nsec < until_ns;)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
}

static int burn_for(const struct tct_tick *tick, void *duration_ms)
{
    burn((intptr_t)duration_ms * TCT_MS);
    return 0;
}

static int sleep_for(const struct tct_tick *tick, void *duration_ms)
{
    return usleep((useconds_t)(intptr_t)duration_ms * 1000);
}

static void run_one_tick_each(void)
{
    assert_ok(tct_start_for(runtime, 200 * TCT_MS, NULL));
    assert_ok(tct_wait(runtime, -1, NULL));
}

TEST_EACH_IF(the_kernels_counts_tell_computing_from_blocking, 2, need_fifo)
{
    runtime = open_real("cycles: [{name: c, period: 1s, deadline: 50ms, tasks: [{name: t}]}]");
    assert_ok(tct_bind(runtime, "c.t", _i ? sleep_for : burn_for, (void *)150, NULL));
    run_one_tick_each();
    ck_assert_int_eq(assert_misses(0, _i ? "blocked" : "compute", "t"), 1);
}

TEST_EACH_IF(an_own_cycle_that_preempts_or_holds_off_another_is_named, 2, need_fifo)
{
    char text[256];
    snprintf(text, sizeof text,
             "cycles:\n- {name: victim, period: 1s, deadline: 100ms, priority: 10, offset: %dms, tasks: [{name: t}]}\n"
             "- {name: bully, period: 1s, priority: 20, offset: 20ms, tasks: [{name: t}]}",
             _i ? 30 : 0);
    keep_one_cpu();
    runtime = open_real(text);
    assert_ok(tct_bind(runtime, "victim.t", burn_for, (void *)40, NULL));
    assert_ok(tct_bind(runtime, "bully.t", burn_for, (void *)150, NULL));
    run_one_tick_each();
    json_t *report = report_of(runtime);
    ck_assert_str_eq(text_at(report, "cycles.0.recent_misses.0.by"), "bully");
    assert_has(text_at(report, "events.recent.0.message"), "preempted by cycle \"bully\" in t");
    json_decref(report);
    ck_assert_int_eq(assert_misses(0, "preempted", "t"), 1);
}

TEST_IF(of_nested_preemptions_the_inner_cycle_is_named_and_so_is_one_that_starves_another, need_fifo)
{
    keep_one_cpu();
    runtime = open_real("cycles:\n- {name: low, period: 1s, deadline: 100ms, priority: 10, tasks: [{name: t}]}\n"
                        "- {name: mid, period: 1s, priority: 20, offset: 10ms, tasks: [{name: t}]}\n"
                        "- {name: hog, period: 1s, priority: 30, offset: 20ms, tasks: [{name: t}]}\n"
                        "- {name: starved, period: 10ms, priority: 15}");
    assert_ok(tct_bind(runtime, "low.t", burn_for, (void *)40, NULL));
    assert_ok(tct_bind(runtime, "mid.t", burn_for, (void *)30, NULL));
    assert_ok(tct_bind(runtime, "hog.t", burn_for, (void *)200, NULL));
    run_one_tick_each();
    json_t *report = report_of(runtime);
    ck_assert_str_eq(text_at(report, "cycles.0.recent_misses.0.by"), "hog");
    json_decref(report);
    struct tct_event stall;
    ck_assert_int_eq(drain_events(runtime, TCT_EVENT_STALL, &stall), 1);
    assert_has(stall.message, "cycle \"hog\" was ahead of it");
    tct_close(runtime);
}
