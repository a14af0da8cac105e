/* Failure events, the report, and the telemetry block. */
#include "support/rig.h"

#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#define SERVO "cycles: [{name: servo, rate: 1kHz, tasks: [{name: control, on_error: count}]}]"

static struct tct_runtime *runtime;
static struct tct_event seen[512];
static _Atomic int seen_count;

static int return_error(const struct tct_tick *tick, void *context)
{
    return -7;
}

static void collect(const struct tct_event *event, void *context)
{
    seen[seen_count] = *event;
    seen_count += event->kind != TCT_EVENT_NOT_GRANTED;
}

static bool is_readable(int timeout_ms)
{
    return poll(&(struct pollfd){tct_event_fd(runtime), POLLIN, 0}, 1, timeout_ms) == 1;
}

TEST(a_steady_failure_is_summarised_once_a_second_and_at_the_stop)
{
    runtime = open_sim(SERVO);
    assert_ok(tct_bind(runtime, "servo.control", return_error, NULL, NULL));
    assert_ok(tct_event_callback(runtime, collect, NULL));
    assert_ok(tct_start(runtime, NULL));
    ck_assert(!is_readable(0));
    assert_ok(tct_sim_advance(runtime, 2500 * TCT_MS));
    ck_assert_int_eq(seen_count, 3);
    assert_ok(tct_stop(runtime, NULL));

    const uint64_t counts[] = {1, 1000, 1000, 499};
    ck_assert_int_eq(seen_count, 4);
    for (int i = 0; i < 4; i++) {
        ck_assert(is_readable(0));
        struct tct_event event;
        assert_ok(tct_event_next(runtime, &event));
        ck_assert(event.sequence == (uint64_t)i && event.count == counts[i] && seen[i].count == counts[i]);
    }
    ck_assert(!is_readable(0));
    ck_assert_str_eq(seen[1].source, "servo.control");
    ck_assert_str_eq(seen[1].message, "returned -7 in slot 1 (and 999 more)");
    ck_assert(seen[1].code == -7 && seen[1].time_ns == TCT_MS && seen[1].status == TCT_TASK_FAILED);
    tct_close(runtime);
}

TEST(the_history_is_bounded_but_the_callback_misses_nothing)
{
    runtime = open_sim("cycles: [{name: servo, rate: 1kHz}]");
    for (int i = 0; i < TCT_MAX_TASKS; i++) {
        char name[16];
        snprintf(name, sizeof name, "t%d", i);
        assert_ok(tct_task_add(
            runtime, "servo",
            &(struct tct_task_config){name, .binding = {return_error}, .on_error = TCT_ON_ERROR_COUNT}, NULL));
    }
    assert_status(tct_task_add(runtime, "servo", &(struct tct_task_config){"more"}, NULL), TCT_BAD_TABLE);
    assert_ok(tct_event_callback(runtime, collect, NULL));
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, 1));
    ck_assert_int_eq(seen_count, TCT_MAX_TASKS);
    ck_assert_str_eq(seen[255].source, "servo.t255");
    struct tct_event event;
    assert_ok(tct_event_next(runtime, &event));
    ck_assert_uint_eq(event.sequence, TCT_MAX_TASKS - TCT_EVENT_HISTORY);
    tct_close(runtime);
}

TEST(what_a_removed_task_held_back_is_still_reported)
{
    runtime = open_sim(SERVO);
    assert_ok(tct_bind(runtime, "servo.control", return_error, NULL, NULL));
    assert_ok(tct_event_callback(runtime, collect, NULL));
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, 10 * TCT_MS));
    assert_ok(tct_task_remove(runtime, "servo.control", NULL));
    assert_ok(tct_sim_advance(runtime, TCT_MS));
    ck_assert(seen_count == 2 && seen[1].count == 9);
    ck_assert_str_eq(seen[1].source, "servo.control");
    tct_close(runtime);
}

static void stop_on_error(const struct tct_event *event, void *context)
{
    if (event->kind != TCT_EVENT_TASK_ERROR)
        return;
    ck_assert_int_eq(policy_of(0), SCHED_OTHER);
    json_decref(report_of(runtime));
    struct tct_event next;
    assert_ok(tct_event_next(runtime, &next));
    assert_ok(tct_event_callback(runtime, NULL, NULL));
    assert_ok(tct_stop(runtime, NULL));
    seen_count++;
}

TEST(the_callback_runs_on_an_ordinary_thread_with_no_lock_held)
{
    runtime = open_real(SERVO);
    assert_ok(tct_bind(runtime, "servo.control", return_error, NULL, NULL));
    assert_ok(tct_event_callback(runtime, stop_on_error, NULL));
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_wait(runtime, -1, NULL));
    ck_assert_int_eq(seen_count, 1);
    tct_close(runtime);
}

TEST(a_rejection_wakes_a_poll_and_its_text_stays_text)
{
    runtime = open_real("");
    static struct tally tally;
    const struct tct_task task = tallied(&tally);
    tct_dispatch_auto(runtime, &(struct tct_task_options){TCT_INTENT_REALTIME_QUEUE, "\033[2J\"\xff", "set_gain"},
                      &task);
    ck_assert(is_readable(-1));
    json_t *report = report_of(runtime);
    assert_has(text_at(report, "events.recent.0.message"), "\"set_gain\" for \"?[2J\"?\" was rejected");
    ck_assert_int_eq(number_at(report, "events.counts.rejection"), 1);
    json_decref(report);
    tct_close(runtime);
}

TEST(the_report_has_its_documented_shape)
{
    static struct probe probe = {.spend_ns = {0, 1500 * TCT_US}};
    runtime = open_sim("cycles: [{name: 'a\"b', rate: 1kHz, tasks: [{name: t, budget: 1ms}]}, {name: c, period: 1s, "
                       "offset: 1s}]");
    bind_probe(runtime, "a\"b.t", &probe);
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, 10 * TCT_MS));
    json_t *report = report_of(runtime);
    static const struct {
        const char *path;
        const char *json;
    } expected[] = {
        {"tactus", "1"},
        {"state", "\"running\""},
        {"realtime", "false"},
        {"fault", "null"},
        {"elapsed_ns", "10000000"},
        {"cycles.0.name", "\"a\\\"b\""},
        {"cycles.0.priority", "90"},
        {"cycles.0.ticks", "9"},
        {"cycles.0.skipped", "1"},
        {"cycles.0.overruns", "1"},
        {"cycles.0.deadline_misses", "1"},
        {"cycles.0.exec_ns",
         "{\"count\":9,\"total\":1500000,\"min\":0,\"mean\":166666,\"p50\":0,\"p99\":1500000,\"p999\":1500000,"
         "\"max\":1500000,\"histogram\":{\"0\":8,\"1310720\":1}}"},
        {"cycles.0.tasks.0.over_budget", "1"},
        {"cycles.0.queue.dropped", "{\"full\":0,\"not_running\":0,\"expired\":0,\"at_stop\":0}"},
        {"cycles.1.latency_ns", "null"},
    };
    for (int i = 0; i < LENGTH(expected); i++) {
        char *text = json_dumps(json_at(report, expected[i].path), JSON_ENCODE_ANY | JSON_COMPACT);
        ck_assert_str_eq(text, expected[i].json);
        free(text);
    }
    json_decref(report);

    FILE *full = fopen("/dev/full", "w");
    assert_status(tct_report_json(runtime, full), TCT_IO_ERROR);
    fclose(full);
    tct_close(runtime);
}
