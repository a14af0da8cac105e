/* What the defaults notice: hangs, gaps and skipped slots. */
#include "support/rig.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static struct tct_runtime *runtime;
static struct probe control, damp, exchange;
static struct tct_fault_info fault;

static void start_servo(const char *keys)
{
    char text[512];
    snprintf(text, sizeof text,
             "cycles: [{name: servo, rate: 1kHz, %s tasks: [{name: exchange, when: always}, {name: control}, "
             "{name: damp, when: fault}]}]",
             keys);
    runtime = open_sim(text);
    bind_probe(runtime, "servo.exchange", &exchange);
    bind_probe(runtime, "servo.control", &control);
    bind_probe(runtime, "servo.damp", &damp);
    assert_ok(tct_start(runtime, NULL));
}

static void advance_ms(int64_t count)
{
    assert_ok(tct_sim_advance(runtime, count * TCT_MS));
}

/* Slot 10 is woken for this late. */
static void sleep_through_ms(int64_t count)
{
    advance_ms(10);
    assert_ok(tct_sim_wake_latency(runtime, count * TCT_MS));
    advance_ms(1);
    assert_ok(tct_sim_wake_latency(runtime, 0));
    advance_ms(count + 9);
}

TEST(a_hang_that_follows_an_outage_and_a_rearm_is_noticed_in_time)
{
    control.spend_ns[30] = TCT_FOREVER;
    start_servo("watchdog: 3ms,");
    sleep_through_ms(5);
    assert_ok(tct_fault_read(runtime, NULL));
    assert_ok(tct_rearm(runtime, NULL));
    advance_ms(200);
    assert_ok(tct_fault_read(runtime, &fault));
    ck_assert(fault.reason == TCT_FAULT_WATCHDOG && fault.time_ns == 33 * TCT_MS);
    tct_close(runtime);
}

TEST_EACH(a_hang_is_a_fault_unless_the_watchdog_is_off, 2)
{
    control.spend_ns[5] = TCT_FOREVER;
    start_servo(_i ? "watchdog: off," : "");
    advance_ms(1000);
    assert_status(tct_fault_read(runtime, &fault), _i ? TCT_EMPTY : TCT_OK);
    ck_assert(_i || (fault.reason == TCT_FAULT_WATCHDOG && fault.time_ns == 105 * TCT_MS));
    assert_ok(tct_close(runtime));
}

TEST(no_normal_task_runs_after_a_gap_that_was_longer_than_the_watchdog)
{
    start_servo("");
    sleep_through_ms(1000);
    ck_assert(control.runs == 10 && damp.runs == 10 && damp.ticks[0].dt_ns == TCT_MS);
    assert_ok(tct_close(runtime));
}

static int note_longest_dt(const struct tct_tick *tick, void *longest_ns)
{
    *(_Atomic int64_t *)longest_ns =
        tick->dt_ns > *(_Atomic int64_t *)longest_ns ? tick->dt_ns : *(_Atomic int64_t *)longest_ns;
    return 0;
}

TEST(a_process_that_was_frozen_wakes_up_in_the_safe_state)
{
    _Atomic int64_t *longest_ns = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const pid_t child = fork();
    if (child == 0) {
        runtime = open_real("# the default watchdog\ncycles: [{name: servo, rate: 1kHz, tasks: [{name: control}]}]");
        tct_bind(runtime, "servo.control", note_longest_dt, (void *)longest_ns, NULL);
        tct_start(runtime, NULL);
        await(tct_fault_read(runtime, &fault) == TCT_OK);
        _exit(fault.reason != TCT_FAULT_WATCHDOG);
    }
    int status;
    await(*longest_ns > 0);
    kill(child, SIGSTOP);
    usleep(400000);
    kill(child, SIGCONT);
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    ck_assert_int_le(*longest_ns, 101 * TCT_MS);
}

TEST(a_starved_cycle_blames_the_task_that_has_its_cpu)
{
    runtime = open_sim("cycles: [{name: slow, rate: 100Hz, cpu: 0}, {name: fast, rate: 1kHz, cpu: 0, watchdog: 1s, "
                       "tasks: [{name: t}]}]");
    control.spend_ns[0] = TCT_FOREVER;
    bind_probe(runtime, "fast.t", &control);
    assert_ok(tct_start(runtime, NULL));
    advance_ms(200);
    assert_ok(tct_fault_read(runtime, &fault));
    assert_has(fault.message, "task \"fast.t\" had not returned");
    assert_has(fault.message, "cycle \"slow\", which it kept from running");
    assert_ok(tct_close(runtime));
}

TEST(an_outage_has_a_cause_an_event_a_mark_and_its_whole_latency)
{
    start_servo("");
    sleep_through_ms(80);
    const struct tct_cycle_stats stats = stats_of(runtime, "servo");
    ck_assert(stats.skipped == 80 && stats.skip_causes[TCT_MISS_LATE_WAKE] == 80 &&
              stats.latency_ns.max == 80 * TCT_MS);
    struct tct_event event;
    ck_assert_int_eq(drain_events(runtime, TCT_EVENT_SKIP, &event), 1);
    ck_assert_str_eq(event.message, "late_wake: 80 slots were skipped from slot 10 on");

    json_t *report = report_of(runtime);
    ck_assert(number_at(report, "cycles.0.skip_causes.late_wake") == 80 &&
              number_at(report, "cycles.0.recent_skips.0.count") == 80 &&
              number_at(report, "cycles.0.recent_skips.0.time_ns") == 10 * TCT_MS);
    json_decref(report);

    advance_ms(5000); /* long past the flight recorder's history */
    char *trace;
    FILE *stream = open_memstream(&trace, &(size_t){0});
    assert_ok(tct_trace_json(runtime, stream));
    assert_has(
        trace,
        "\"name\":\"skipped\",\"ts\":10000.000,\"dur\":80000.000,\"args\":{\"slots\":80,\"cause\":\"late_wake\"}");
    fclose(stream);
    free(trace);
    assert_ok(tct_close(runtime));
}

static int block_for_80_ms(const struct tct_tick *tick, void *context)
{
    return tick->slot == 10 ? (int)tct_sim_lose(runtime, TCT_MISS_BLOCKED, 80 * TCT_MS) : 0;
}

TEST(the_slots_that_a_long_tick_costs_have_its_cause_and_its_task)
{
    start_servo("");
    assert_ok(tct_bind(runtime, "servo.exchange", block_for_80_ms, NULL, NULL));
    advance_ms(100);
    ck_assert(stats_of(runtime, "servo").skipped == 79 &&
              stats_of(runtime, "servo").skip_causes[TCT_MISS_BLOCKED] == 79);
    struct tct_event event;
    ck_assert_int_eq(drain_events(runtime, TCT_EVENT_SKIP, &event), 1);
    ck_assert_str_eq(event.message, "blocked in exchange: 79 slots were skipped from slot 11 on");
    assert_ok(tct_close(runtime));
}

TEST(slots_that_another_cycle_takes_name_it)
{
    runtime = open_sim("cycles: [{name: hog, rate: 10Hz, cpu: 0, priority: 9, offset: 2500us, tasks: [{name: t}]},"
                       " {name: servo, rate: 1kHz, cpu: 0, priority: 8}]");
    control.spend_ns[0] = 8 * TCT_MS;
    bind_probe(runtime, "hog.t", &control);
    assert_ok(tct_start(runtime, NULL));
    advance_ms(20);
    struct tct_event event;
    ck_assert_int_eq(drain_events(runtime, TCT_EVENT_SKIP, &event), 1);
    ck_assert_str_eq(event.message, "preempted by cycle \"hog\": 7 slots were skipped from slot 3 on");
    assert_ok(tct_close(runtime));
}

TEST_EACH(skipped_slots_count_for_fault_after_before_the_next_task_runs, 2)
{
    start_servo("fault_after: {misses: 3},");
    sleep_through_ms(2 + _i);
    assert_status(tct_fault_read(runtime, &fault), _i ? TCT_OK : TCT_EMPTY);
    ck_assert(!_i || (fault.reason == TCT_FAULT_MISSES && control.runs == 10));
    assert_ok(tct_close(runtime));
}

TEST(slots_without_an_attached_thread_say_so_and_are_no_fault)
{
    runtime = open_real("cycles: [{name: servo, rate: 1kHz, thread: caller, fault_after: {misses: 1}}]");
    assert_ok(tct_start_for(runtime, 20 * TCT_MS, NULL));
    assert_ok(tct_wait(runtime, -1, NULL));
    ck_assert_uint_eq(stats_of(runtime, "servo").skip_causes[TCT_SKIP_DETACHED], 20);
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    assert_ok(tct_close(runtime));
}

TEST_EACH(every_task_is_told_of_its_first_run_after_a_rearm_even_if_its_cycle_slept_through_the_fault, 2)
{
    start_servo("");
    advance_ms(3);
    ck_assert(control.ticks[0].is_first && exchange.ticks[0].is_first && !control.ticks[1].is_first);
    tct_fault(runtime, 0, NULL);
    if (_i)
        advance_ms(2);
    ck_assert(!_i || (damp.ticks[0].is_first && !damp.ticks[1].is_first && !exchange.last.is_first));
    assert_ok(tct_rearm(runtime, NULL));
    advance_ms(1);
    ck_assert(control.last.is_first && exchange.last.is_first && control.runs == 4);
    advance_ms(1);
    ck_assert(!control.last.is_first && !exchange.last.is_first);
    assert_ok(tct_close(runtime));
}

static void ignore_fault(const struct tct_fault_info *info, void *context)
{
}

static void ignore_event(const struct tct_event *event, void *context)
{
}

TEST_EACH(a_fault_that_the_program_cannot_hear_of_is_one_line_on_standard_error, 3)
{
    const int capture = memfd_create("stderr", 0);
    dup2(capture, STDERR_FILENO);
    runtime = open_sim("cycles: [{name: servo, rate: 1kHz}]");
    assert_ok(tct_fault_handler(runtime, _i == 1 ? ignore_fault : NULL, NULL, NULL));
    assert_ok(tct_event_callback(runtime, _i == 2 ? ignore_event : NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    tct_fault(runtime, 7, "door\033open");
    assert_ok(tct_close(runtime));
    char said[256] = "";
    ck_assert_int_ge(pread(capture, said, sizeof said - 1, 0), 0);
    ck_assert_str_eq(said,
                     _i ? "" : "tactus: test: fault (user): the program called tct_fault with code 7: door?open\n");
}

TEST(that_line_waits_for_room_without_holding_anything_up)
{
    int ends[2];
    char bytes[4096] = "";
    ck_assert_int_eq(pipe2(ends, O_NONBLOCK), 0);
    while (write(ends[1], bytes, sizeof bytes) > 0)
        continue;
    fcntl(ends[1], F_SETFL, 0);
    dup2(ends[1], STDERR_FILENO);
    start_servo("");
    tct_fault(runtime, 7, NULL);
    advance_ms(200);
    ck_assert_uint_eq(damp.runs, 200);
    while (read(ends[0], bytes, sizeof bytes) > 0)
        continue;
    advance_ms(200);
    ck_assert_int_gt(read(ends[0], bytes, sizeof bytes - 1), 0);
    assert_has(bytes, "fault (user)");
    assert_ok(tct_close(runtime));
}
