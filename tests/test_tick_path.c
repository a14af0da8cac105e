/* Holds a running loop to its promise: no allocation, lock or page fault, and only the system calls that it needs. */
#include "support/rig.h"
#include "support/traps.h"

#include <sys/resource.h>
#include <unistd.h>

static struct tct_runtime *runtime;
static struct tally tally;

/* A loop in which everything happens: errors, misses, skips, recording, and queued tasks that run, fail, expire and
 * overflow. */
enum {
    TICKS = 200
};
static int ticks;
static void (*at_first_tick)(void), (*at_last_tick)(void);

static struct tct_writer *writer;
static struct tct_reader *reader;

static int return_error(void *context, const void *args, void *result)
{
    return 1;
}

static int have_an_eventful_tick(const struct tct_tick *tick, void *context)
{
    if (++ticks == 1)
        at_first_tick();
    if (ticks == TICKS) {
        at_last_tick();
        tct_request_stop(runtime);
    }
    static volatile char touched[1 << 16];
    volatile char deep[200 << 10];
    deep[(size_t)ticks * 1000] = touched[(size_t)ticks * 300]++;

    static char value[3000]; /* which takes the black box round its ring */
    tct_writer_write(writer, value);
    tct_reader_read(reader, value, NULL);
    tct_sync_report(runtime, ticks, NULL);
    for (int i = 0; i < 30; i++) /* which overflows */
        tct_log(runtime, "%s %d %g", "tick", ticks, 0.5);
    struct tct_task task = tallied(&tally);
    tct_dispatch_auto(runtime, &(struct tct_task_options){TCT_INTENT_REALTIME_QUEUE, "servo", NULL, 1}, &task);
    dispatch(runtime, "servo", (struct tct_task){return_error});
    tct_submit_auto(runtime, NULL, &task, NULL);
    for (int i = 0; i < 8; i++)
        dispatch(runtime, "servo", task);
    while (ticks % 50 == 0 && tct_now(runtime) < tick->start_ns + 3 * TCT_MS)
        continue;
    return deep[(size_t)ticks * 1000] + 1;
}

static void run_eventfully(bool on_this_thread)
{
    char text[512];
    snprintf(
        text, sizeof text,
        "cycles: [{name: servo, rate: 1kHz, thread: %s, queue: {capacity: 8}, tasks: [{name: a, budget: 1us, "
        "on_error: count, replay: true}, {name: b, every: 3}], sync: on, watchdog: 1h, fault_after: {misses: 200}}]\n"
        "channels: [{name: c, kind: latest, type: 'uint8[3000]'}]\nrecord: {memory: 1MiB}",
        on_this_thread ? "caller" : "own");
    runtime = open_real(text);
    writer = open_writer(runtime, "c", 3000);
    reader = open_reader(runtime, "c", 3000);
    assert_ok(tct_state_keep(runtime, "servo", "ticks", &ticks, sizeof ticks, NULL));
    assert_ok(tct_bind(runtime, "servo.a", have_an_eventful_tick, NULL, NULL));
    assert_ok(tct_bind(runtime, "servo.b", do_nothing, NULL, NULL));
    struct tct_cycle *servo = NULL;
    if (on_this_thread)
        assert_ok(tct_cycle_attach(runtime, "servo", &servo, NULL));
    assert_ok(tct_start(runtime, NULL));
    while (servo && tct_cycle_wait(servo, NULL) == TCT_OK)
        continue;
    assert_ok(tct_wait(runtime, -1, NULL));
    const struct tct_cycle_stats stats = stats_of(runtime, "servo");
    ck_assert(stats.ticks == TICKS && stats.skipped > 0 && stats.deadline_misses > 0 && stats.queue.errors > 0 &&
              stats.queue.dropped.expired > 0 && stats.queue.dropped.full > 0 && tally.cleanups[TCT_OK] > 0);
    tct_close(runtime);
}

static struct caught in_loop;

static void watch_and_arm(void)
{
    traps_watch_this_thread();
    traps_arm();
}

static void disarm(void)
{
    in_loop = traps_disarm();
}

/* The one sleep that it may make is absolute and monotonic, so a step of the wall clock cannot move it. */
TEST_EACH_IF(the_tick_path_only_sleeps_wakes_and_reads_its_usage, 2, need_traps)
{
    at_first_tick = watch_and_arm;
    at_last_tick = disarm;
    traps_start_monitor();
    run_eventfully(_i);
    ck_assert_int_gt(in_loop.sleeps, 0);
    ck_assert_int_le(in_loop.usage_readings, 5 * TICKS);
    in_loop.sleeps = in_loop.usage_readings = 0;
    traps_judge(in_loop, 2 * (TICKS - 1) /* the submit's and the cleanups' */, "the loop");
}

static double gain;

static int await_new_gain(const struct tct_tick *tick, void *context)
{
    if (tick->is_first)
        watch_and_arm();
    *(atomic_bool *)context = true;
    if (gain == 70 && ticks++ == 0) {
        disarm();
        tct_request_stop(runtime);
    }
    return 0;
}

TEST_IF(a_loop_takes_parameters_without_a_lock_an_allocation_or_a_wake, need_traps)
{
    runtime = open_real("params: {kp: {type: float64}}\ncycles: [{name: servo, period: 20ms, tasks: [{name: a}]}]");
    atomic_bool is_watched = false;
    assert_ok(tct_bind(runtime, "servo.a", await_new_gain, &is_watched, NULL));
    assert_ok(tct_param_bind(runtime, "servo", "kp", &gain, sizeof gain, NULL));
    traps_start_monitor();
    assert_ok(tct_start(runtime, NULL));
    await(is_watched);
    assert_ok(tct_params_set(runtime, "kp: 70", NULL));
    assert_ok(tct_wait(runtime, -1, NULL));
    ck_assert_int_gt(in_loop.sleeps, 0);
    in_loop.sleeps = in_loop.usage_readings = 0;
    traps_judge(in_loop, 0, "the loop");
    tct_close(runtime);
}

static int fall_silent(const struct tct_tick *tick, void *context)
{
    if (++ticks == 1)
        watch_and_arm();
    if (ticks == 80) {
        disarm();
        tct_request_stop(runtime);
    }
    return 0;
}

TEST_IF(a_triggered_loop_only_polls_and_wakes_the_supervisor_for_its_fault, need_traps)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(write(ends[1], "x", 1), 1);
    runtime =
        open_real("cycles: [{name: servo, rate: 1kHz, trigger: fd, timeout: 3ms, tasks: [{name: a, when: always}]}]");
    assert_ok(tct_trigger_bind(runtime, "servo", ends[0], NULL));
    assert_ok(tct_bind(runtime, "servo.a", fall_silent, NULL, NULL));
    traps_start_monitor();
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_wait(runtime, -1, NULL));
    assert_ok(tct_fault_read(runtime, NULL));
    ck_assert_int_gt(in_loop.polls, 0);
    in_loop.polls = in_loop.usage_readings = 0;
    traps_judge(in_loop, 1, "the loop");
    tct_close(runtime);
}

static long faults;

static void count_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    faults = usage.ru_minflt + usage.ru_majflt - faults;
}

TEST_EACH_IF(a_running_loop_takes_no_page_fault_with_or_without_a_quota, 4, need_real_locking)
{
    if (_i / 2)
        limit_locked_memory(8 << 20);
    at_first_tick = at_last_tick = count_faults;
    run_eventfully(_i % 2);
    ck_assert_int_eq(faults, 0);
}
