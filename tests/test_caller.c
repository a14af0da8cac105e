/* Cycles in the caller's own loop. */
#include "support/rig.h"

#include <float.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#define SERVO "cycles: [{name: servo, rate: 1kHz, thread: caller, tasks: [{name: read}]}, {name: other, rate: 500Hz}]"

static struct tct_runtime *runtime;
static struct tct_cycle *servo;
static struct probe probe;
static struct tct_tick tick;

static void attach(void)
{
    assert_ok(tct_cycle_attach(runtime, "servo", &servo, NULL));
}

static void open_servo(bool real)
{
    runtime = real ? open_real(SERVO) : open_sim(SERVO);
    bind_probe(runtime, "servo.read", &probe);
}

TEST(the_callers_code_is_part_of_the_tick_between_its_tasks_and_its_queue)
{
    static struct tally tally;
    open_servo(false);
    attach();
    assert_status(tct_cycle_wait(servo, &tick), TCT_NOT_RUNNING);
    assert_ok(tct_start(runtime, NULL));
    assert_status(tct_sim_advance(runtime, 1), TCT_BUSY);
    ck_assert(dispatch(runtime, "servo", tallied(&tally)).accepted);

    assert_ok(tct_cycle_wait(servo, &tick));
    ck_assert(tick.slot == 0 && tick.dt_ns == TCT_MS && probe.runs == 1 && tally.runs == 0);
    assert_status(tct_stop(runtime, NULL), TCT_WOULD_BLOCK);
    assert_ok(tct_sim_spend(runtime, 10500 * TCT_US));

    assert_ok(tct_cycle_wait(servo, &tick));
    ck_assert(tick.slot == 11 && tick.skipped == 10 && tick.dt_ns == 11 * TCT_MS && tally.cleanups[TCT_OK] == 1);
    ck_assert_uint_eq(stats_of(runtime, "other").ticks, 6);
    tct_cycle_detach(servo);
    ck_assert(stats_of(runtime, "servo").ticks == 2 && stats_of(runtime, "servo").overruns == 1);

    assert_ok(tct_sim_advance(runtime, 2 * TCT_MS));
    ck_assert_uint_eq(probe.runs, 3);
    tct_close(runtime);
}

TEST_EACH(the_loop_ends_with_the_run_and_goes_on_after_a_restart, 2)
{
    open_servo(_i);
    attach();
    uint64_t waits = 0;
    for (int run = 1; run <= 2; run++) {
        assert_ok(tct_start_for(runtime, 30 * TCT_MS, NULL));
        while (tct_cycle_wait(servo, &tick) == TCT_OK)
            waits++;
        assert_ok(tct_stop(runtime, NULL));
        const struct tct_cycle_stats stats = stats_of(runtime, "servo");
        ck_assert_uint_eq(stats.ticks, waits);
        ck_assert_uint_eq(stats.ticks + stats.skipped, 30 * (uint64_t)run);
        ck_assert_int_eq(probe.stops, run);
    }
    tct_cycle_detach(servo);
    tct_close(runtime);
}

static void *try_from_another_thread(void *context)
{
    struct tct_cycle *mine;
    assert_status(tct_cycle_attach(runtime, "servo", &mine, NULL), TCT_BUSY);
    assert_status(tct_cycle_wait(servo, &tick), TCT_INVALID);
    tct_cycle_detach(servo);
    return NULL;
}

static int wait_inside_a_task(const struct tct_tick *unused, void *context)
{
    tct_cycle_detach(servo);
    return tct_cycle_wait(servo, &tick) == TCT_WOULD_BLOCK ? 0 : 1;
}

TEST(misuse_gets_a_status)
{
    open_servo(true);
    struct tct_cycle *second;
    struct tct_error error;
    assert_status(tct_cycle_attach(runtime, "other", &second, &error), TCT_INVALID);
    assert_has(error.message, "thread: caller");
    assert_status(tct_cycle_attach(runtime, "none", &second, NULL), TCT_NOT_FOUND);
    assert_status(tct_cycle_wait(NULL, &tick), TCT_INVALID);
    attach();
    assert_status(tct_cycle_attach(runtime, "servo", &second, NULL), TCT_BUSY);
    assert_status(tct_cycle_remove(runtime, "servo", NULL), TCT_BUSY);
    pthread_t thread;
    pthread_create(&thread, NULL, try_from_another_thread, NULL);
    pthread_join(thread, NULL);

    assert_ok(tct_bind(runtime, "servo.read", wait_inside_a_task, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_cycle_wait(servo, &tick));
    assert_ok(tct_cycle_wait(servo, NULL));
    ck_assert_uint_eq(tct_event_count(runtime, TCT_EVENT_TASK_ERROR), 0);
    tct_close(runtime);
}

static void *loop_until_stopped(void *context)
{
    attach();
    while (tct_cycle_wait(servo, &tick) == TCT_OK)
        ck_assert_int_eq(probe.stops, 0);
    tct_cycle_detach(servo);
    return NULL;
}

TEST_EACH(a_stop_a_removal_or_a_close_from_another_thread_ends_the_loop, 3)
{
    open_servo(true);
    assert_ok(tct_start(runtime, NULL));
    await(stats_of(runtime, "other").ticks >= 5);
    pthread_t thread;
    pthread_create(&thread, NULL, loop_until_stopped, NULL);
    await(probe.runs >= 3);
    if (_i == 0) {
        assert_ok(tct_stop(runtime, NULL));
        json_t *report = report_of(runtime);
        assert_slots_add_up(report, 0, 0);
        json_decref(report);
    }
    if (_i == 1)
        assert_ok(tct_cycle_remove(runtime, "servo", NULL));
    tct_close(runtime);
    pthread_join(thread, NULL);
    ck_assert_int_eq(probe.stops, 1);
    ck_assert(probe.ticks[0].slot >= 8 && probe.ticks[0].dt_ns == TCT_MS);
}

static bool flushes_denormals(void)
{
    volatile float smallest = FLT_MIN;
    return smallest / 4 == 0;
}

TEST_EACH(the_thread_gets_its_settings_back_from_a_detach_or_a_close, 2)
{
    cpu_set_t before;
    cpu_set_t now;
    sched_getaffinity(0, sizeof before, &before);
    runtime = open_real("cycles: [{name: servo, rate: 1kHz, thread: caller, flush_denormals: true}]");
    assert_ok(tct_start(runtime, NULL));
    attach();
    assert_ok(tct_cycle_wait(servo, &tick));
    const struct tct_cycle_stats stats = stats_of(runtime, "servo");
    sched_getaffinity(0, sizeof now, &now);
    ck_assert(CPU_COUNT(&now) == 1 && sched_getcpu() == stats.cpu && flushes_denormals());
    ck_assert_int_eq(policy_of(0), stats.priority == 90 ? SCHED_FIFO : SCHED_OTHER);

    if (_i == 0)
        tct_cycle_detach(servo);
    else
        tct_close(runtime);
    sched_getaffinity(0, sizeof now, &now);
    ck_assert(CPU_EQUAL(&now, &before) && policy_of(0) == SCHED_OTHER && !flushes_denormals());
    if (_i == 0)
        tct_close(runtime);
}

static volatile sig_atomic_t alarms;

static void count_alarm(int signal_number)
{
    alarms++;
}

TEST(signals_in_the_sleep_bring_no_early_tick)
{
    runtime = open_real("cycles: [{name: servo, period: 20ms, thread: caller}]");
    attach();
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    assert_ok(tct_start(runtime, NULL));
    for (int i = 0; i < 5 || alarms < 20; i++) {
        assert_ok(tct_cycle_wait(servo, &tick));
        ck_assert_int_ge(tct_now(runtime), tick.release_ns);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    tct_close(runtime);
}
