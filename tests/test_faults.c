/* The supervisor and the safe state. */
#include "support/rig.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

static struct tct_runtime *runtime;
static struct tct_error error;
static struct probe control, damp, exchange, brake;
static struct tct_fault_info handled;
static _Atomic int handler_runs, beats;
static _Atomic int64_t handled_ns, last_beat_ns;

static void note_fault(const struct tct_fault_info *fault, void *context)
{
    handled = *fault;
    handled_ns = tct_now(runtime);
    handler_runs++;
}

static void note_beat(void *context)
{
    last_beat_ns = tct_now(runtime);
    beats++;
}

static void open_robot(bool real, const char *keys)
{
    char text[512];
    snprintf(text, sizeof text,
             "stop_timeout: 100ms\ncycles:\n"
             "- {name: servo, rate: 1kHz, %s, tasks: [{name: exchange, when: always}, {name: control}, {name: damp, "
             "when: fault}]}\n"
             "- {name: slow, rate: 100Hz, tasks: [{name: brake, when: fault}]}",
             keys);
    runtime = (real ? open_real : open_sim)(text);
    bind_probe(runtime, "servo.exchange", &exchange);
    bind_probe(runtime, "servo.control", &control);
    bind_probe(runtime, "servo.damp", &damp);
    bind_probe(runtime, "slow.brake", &brake);
    assert_ok(tct_fault_handler(runtime, note_fault, NULL, NULL));
    assert_ok(tct_heartbeat_hook(runtime, 2 * TCT_MS, note_beat, NULL, NULL));
}

static void start_and_advance(int64_t duration_ns)
{
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, duration_ns));
}

static int fail_in_slot_5(const struct tct_tick *tick, void *context)
{
    control.runs++;
    control.last = *tick;
    return tick->slot == 5 ? -22 : 0;
}

TEST(an_error_latches_and_the_fault_task_runs_in_that_same_tick)
{
    open_robot(false, "cpu: 0");
    assert_ok(tct_bind(runtime, "servo.control", fail_in_slot_5, NULL, NULL));
    start_and_advance(20 * TCT_MS);
    ck_assert(exchange.runs == 20 && control.runs == 6 && damp.runs == 15 && brake.runs == 1 && handler_runs == 1);
    ck_assert(damp.ticks[0].slot == 5 && damp.ticks[0].faulted && damp.ticks[0].dt_ns == TCT_MS);
    ck_assert(!exchange.ticks[5].faulted && exchange.ticks[6].faulted);
    ck_assert(handled.reason == TCT_FAULT_ERROR && handled.code == -22 && handled.time_ns == 5 * TCT_MS);
    ck_assert_str_eq(handled.message, "task \"servo.control\" returned -22");

    json_t *report = report_of(runtime);
    ck_assert_str_eq(text_at(report, "state"), "faulted");
    ck_assert_str_eq(text_at(report, "fault.reason"), "error");
    ck_assert_str_eq(text_at(report, "fault.cycle"), "servo");
    ck_assert_str_eq(text_at(report, "fault.task"), "control");
    json_decref(report);
    struct tct_event event;
    ck_assert_int_eq(drain_events(runtime, TCT_EVENT_FAULT, &event), 1);
    ck_assert_str_eq(event.message, handled.message);

    assert_ok(tct_rearm(runtime, NULL));
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    assert_ok(tct_sim_advance(runtime, TCT_MS));
    ck_assert(control.runs == 7 && damp.runs == 15);
    ck_assert_int_eq(control.last.dt_ns, TCT_MS); /* not the length of the fault */
    tct_close(runtime);
}

TEST(only_a_rearm_leaves_the_state_and_the_first_cause_is_kept)
{
    open_robot(false, "cpu: 0");
    assert_ok(tct_fault(runtime, 3, "door \"open\"\033"));
    assert_ok(tct_fault(runtime, 4, NULL));
    for (int run = 1; run <= 2; run++) {
        start_and_advance(10 * TCT_MS);
        assert_status(tct_fault_handler(runtime, NULL, NULL, NULL), TCT_RUNNING);
        assert_ok(tct_stop(runtime, NULL));
        ck_assert(control.runs == 0 && damp.runs == 10U * run && handler_runs == 1 && beats == 0);
    }
    ck_assert_str_eq(handled.message, "the program called tct_fault with code 3: door \"open\"?");
    assert_ok(tct_rearm(runtime, NULL));
    start_and_advance(10 * TCT_MS);
    ck_assert(control.runs == 10 && beats == 5);
    tct_close(runtime);
}

TEST(commands_are_dropped_and_refused_even_if_the_cycle_never_saw_the_fault)
{
    open_robot(false, "queue: {per_tick: 1}");
    start_and_advance(TCT_MS);
    struct tally stale = {0}, fresh = {0};
    for (int i = 0; i < 5; i++)
        ck_assert(dispatch(runtime, "servo", tallied(&stale)).accepted &&
                  dispatch(runtime, "slow", tallied(&stale)).accepted);
    tct_fault(runtime, 0, NULL);
    const struct tct_dispatch_result refused = dispatch(runtime, "servo", tallied(&stale));
    ck_assert(!refused.accepted && refused.decision.status == TCT_FAULTED &&
              refused.decision.reason == TCT_REASON_NOT_RUNNING);
    assert_ok(tct_sim_advance(runtime, 2 * TCT_MS));
    ck_assert_uint_eq(stale.cleanups[TCT_FAULTED], 5);

    assert_ok(tct_rearm(runtime, NULL));
    ck_assert(dispatch(runtime, "slow", tallied(&fresh)).accepted);
    assert_ok(tct_sim_advance(runtime, 10 * TCT_MS));
    ck_assert(stale.runs == 0 && stale.cleanups[TCT_FAULTED] == 10 && fresh.runs == 1 && brake.runs == 0);
    const struct tct_queue_stats queue = stats_of(runtime, "servo").queue;
    ck_assert(queue.accepted == 5 && queue.dropped.at_stop == 5 && queue.dropped.not_running == 1);
    tct_close(runtime);
}

static int return_error(void *context, const void *args, void *result)
{
    return 1;
}

TEST(errors_of_counted_and_dispatched_tasks_are_no_fault)
{
    runtime = open_sim("cycles: [{name: servo, rate: 1kHz, tasks: [{name: log, on_error: count}]}]");
    assert_ok(tct_bind(runtime, "servo.log", fail_in_slot_5, NULL, NULL));
    start_and_advance(TCT_MS);
    dispatch(runtime, "servo", (struct tct_task){return_error});
    assert_ok(tct_sim_advance(runtime, 9 * TCT_MS));
    ck_assert(control.runs == 10 && tct_event_count(runtime, TCT_EVENT_TASK_ERROR) == 2);
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    tct_close(runtime);
}

TEST_EACH(three_misses_are_a_fault_only_within_ten_ticks, 2)
{
    open_robot(false, "deadline: 500us, fault_after: {misses: 3, in: 10}");
    control.spend_ns[0] = control.spend_ns[10] = control.spend_ns[15] = control.spend_ns[19 + _i] = 600 * TCT_US;
    start_and_advance(50 * TCT_MS);
    ck_assert_int_eq(handler_runs, !_i);
    if (!_i) {
        ck_assert_str_eq(handled.message, "cycle \"servo\" missed 3 deadlines in 10 ticks");
        ck_assert_int_eq(damp.ticks[0].slot, 20);
    }
    tct_close(runtime);
}

TEST(on_virtual_time_the_watchdog_expires_while_the_task_hangs)
{
    open_robot(false, "watchdog: 5ms");
    control.spend_ns[17] = TCT_FOREVER;
    start_and_advance(22 * TCT_MS);
    ck_assert(handler_runs == 0 && brake.runs == 0);
    assert_ok(tct_sim_advance(runtime, 90 * TCT_MS));
    ck_assert(handler_runs == 1 && handled_ns == 22 * TCT_MS && handled.reason == TCT_FAULT_WATCHDOG);
    ck_assert_str_eq(handled.task, "control");
    ck_assert(brake.ticks[0].slot == 3 && damp.runs == 0 && exchange.runs == 18 && last_beat_ns == 18 * TCT_MS);
    assert_status(tct_rearm(runtime, &error), TCT_FAULTED);
    assert_has(error.message, "its tick has still not ended");

    ck_assert_uint_eq(stats_of(runtime, "servo").stalls, 0);
    assert_ok(tct_sim_advance(runtime, TCT_S));
    ck_assert(stats_of(runtime, "servo").stalls == 1 && stats_of(runtime, "servo").ticks == 17);

    assert_ok(tct_stop(runtime, NULL));
    assert_ok(tct_rearm(runtime, NULL));
    control.spend_ns[17] = 0;
    start_and_advance(200 * TCT_MS);
    ck_assert(handler_runs == 1 && stats_of(runtime, "servo").ticks == 217);
    tct_close(runtime);
}

static const char *const policies[] = {"watchdog: 5ms", "watchdog: 5ms, overrun: catch-up, max_catch_up: 9",
                                       "watchdog: 5ms, overrun: rebase"};

TEST_EACH(a_long_tick_is_a_fault_from_the_watchdog_on_and_no_sooner, 2 * LENGTH(policies))
{
    open_robot(false, policies[_i / 2]);
    control.spend_ns[3] = 5 * TCT_MS - !(_i % 2);
    start_and_advance(50 * TCT_MS);
    ck_assert_int_eq(handler_runs, _i % 2);
    if (_i % 2) {
        ck_assert(damp.ticks[0].slot == 3 && control.runs == 4 && handled.time_ns == 8 * TCT_MS);
        assert_ok(tct_rearm(runtime, NULL));
    }
    tct_close(runtime);
}

TEST(a_cycle_that_wakes_too_late_trips_its_watchdog)
{
    open_robot(false, "watchdog: 5ms");
    start_and_advance(3 * TCT_MS);
    assert_ok(tct_sim_wake_latency(runtime, 7 * TCT_MS));
    assert_ok(tct_sim_advance(runtime, 20 * TCT_MS));
    ck_assert(handler_runs == 1 && control.runs == 3 && !*handled.task);
    assert_has(handled.message, "its thread is not getting to run");
    tct_close(runtime);
}

TEST(without_a_watchdog_a_stall_is_reported_and_stops_the_heartbeat)
{
    open_robot(false, "watchdog: off");
    control.spend_ns[10] = 150 * TCT_MS;
    start_and_advance(155 * TCT_MS);
    struct tct_event event;
    ck_assert_int_eq(drain_events(runtime, TCT_EVENT_STALL, &event), 1);
    ck_assert_str_eq(event.message, "a tick had not ended 100ms after its release: task \"control\" had not returned");
    ck_assert(event.time_ns == 110 * TCT_MS && last_beat_ns == 12 * TCT_MS && handler_runs == 0);
    assert_ok(tct_sim_advance(runtime, 10 * TCT_MS));
    ck_assert_int_eq(last_beat_ns, 164 * TCT_MS);
    tct_close(runtime);
}

static enum tct_status from_handler[3];

static void try_calls(const struct tct_fault_info *fault, void *context)
{
    from_handler[0] = tct_stop(runtime, NULL);
    from_handler[1] = tct_bind(runtime, "servo.control", do_nothing, NULL, NULL);
    from_handler[2] = tct_rearm(runtime, NULL);
    handler_runs++;
}

TEST_EACH(the_handler_may_rearm_but_not_stop, 2)
{
    open_robot(_i, "cpu: 0");
    assert_ok(tct_fault_handler(runtime, try_calls, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    tct_fault(runtime, 0, NULL);
    assert_ok(tct_stop(runtime, NULL)); /* which does not get ahead of the handler */
    ck_assert(handler_runs == 1 && from_handler[0] == TCT_BUSY && from_handler[1] == TCT_BUSY &&
              from_handler[2] == TCT_OK);
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    tct_close(runtime);
}

static atomic_bool let_go, done;
static _Atomic pid_t spinner;

static int spin(const struct tct_tick *tick, void *context)
{
    spinner = gettid();
    while (!let_go)
        continue;
    return 0;
}

TEST_EACH(a_task_that_spins_for_ever_is_caught_and_starves_nobody, 2)
{
    if (_i)
        keep_one_cpu();
    open_robot(true, "watchdog: 200ms");
    assert_ok(tct_bind(runtime, "servo.control", spin, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    await(handler_runs == 1 && brake.runs > 2 && stats_of(runtime, "servo").stalls == 1);
    ck_assert(handled.reason == TCT_FAULT_WATCHDOG && strcmp(handled.task, "control") == 0);
    ck_assert_int_eq(policy_of(spinner), SCHED_OTHER);
    assert_status(tct_rearm(runtime, NULL), TCT_FAULTED);
    assert_status(tct_stop(runtime, &error), TCT_STUCK);
    assert_has(error.message, "task \"servo.control\" has not returned");

    let_go = true;
    await(tct_stop(runtime, NULL) == TCT_OK);
    ck_assert(handler_runs == 1 && damp.runs == 0); /* the rest of a tick that was given up does not run */
    tct_close(runtime);
}

static void hold_the_supervisor(const struct tct_fault_info *fault, void *context)
{
    let_go = true;
    await(done);
}

TEST_IF(a_loop_that_comes_back_has_its_priority_while_the_handler_is_still_running, need_fifo)
{
    open_robot(true, "watchdog: 50ms");
    assert_ok(tct_bind(runtime, "servo.control", spin, NULL, NULL));
    assert_ok(tct_fault_handler(runtime, hold_the_supervisor, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    await(damp.runs > 2 && policy_of(spinner) == SCHED_FIFO);
    done = true;
    tct_close(runtime);
}

TEST_EACH_IF(a_loop_that_comes_back_gets_its_priority_back, 2, need_fifo)
{
    runtime = open_real(_i ? "drop_capabilities: true\ncycles: [{name: servo, rate: 1kHz, tasks: [{name: control}]}]"
                           : "cycles: [{name: servo, rate: 1kHz, tasks: [{name: control}]}]");
    assert_ok(tct_bind(runtime, "servo.control", spin, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    await(spinner && policy_of(spinner) == SCHED_OTHER);
    ck_assert_uint_eq(stats_of(runtime, "servo").stalls, 1);
    let_go = true;
    await(policy_of(spinner) == SCHED_FIFO);
    struct sched_param parameters;
    sched_getparam(spinner, &parameters);
    ck_assert_int_eq(parameters.sched_priority, 90);
    tct_close(runtime);
}

static void fault_again(const struct tct_fault_info *fault, void *context)
{
    if (handler_runs++ == 0)
        tct_fault(runtime, 2, "emergency stop");
}

TEST(a_fault_during_a_rearm_is_not_lost)
{
    open_robot(false, "cpu: 0");
    assert_ok(tct_fault_handler(runtime, fault_again, NULL, NULL));
    start_and_advance(TCT_MS);
    tct_fault(runtime, 1, NULL);
    assert_status(tct_rearm(runtime, &error), TCT_FAULTED);
    assert_has(error.message, "came during this call");
    assert_ok(tct_rearm(runtime, NULL));
    tct_close(runtime);
}

static int fail_now(const struct tct_tick *tick, void *context)
{
    return 1;
}

TEST(a_virtual_watchdog_comes_first_as_a_real_one_does)
{
    open_robot(false, "watchdog: 5ms");
    control.spend_ns[0] = 20 * TCT_MS;
    assert_ok(tct_start_for(runtime, 2 * TCT_MS, NULL));
    struct tally command = {0};
    dispatch(runtime, "servo", tallied(&command));
    assert_ok(tct_wait(runtime, -1, NULL));
    ck_assert(handler_runs == 1 && command.runs == 0);

    assert_ok(tct_rearm(runtime, NULL));
    assert_ok(tct_bind(runtime, "servo.damp", fail_now, NULL, NULL));
    start_and_advance(21 * TCT_MS);
    ck_assert(handler_runs == 2 && handled.reason == TCT_FAULT_WATCHDOG);
    tct_close(runtime);
}

TEST(the_heartbeat_pauses_for_a_tick_that_is_merely_late)
{
    open_robot(false, "cpu: 0");
    control.spend_ns[10] = 50 * TCT_MS;
    start_and_advance(100 * TCT_MS);
    ck_assert(beats >= 25 && beats <= 27);
    tct_close(runtime);
}

static void note_priority(const struct tct_fault_info *fault, void *priority)
{
    sched_getparam(0, priority);
    handler_runs++;
}

TEST_IF(the_supervisor_stays_above_every_loop, need_fifo)
{
    struct sched_param supervisor;
    runtime = open_real("cycles: [{name: servo, rate: 100Hz}]");
    assert_ok(tct_fault_handler(runtime, note_priority, &supervisor, NULL));
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_cycle_add(runtime, &(struct tct_cycle_config){"top", TCT_S, .priority = 94}, NULL));
    tct_fault(runtime, 0, NULL);
    await(handler_runs);
    ck_assert_int_eq(supervisor.sched_priority, 95);
    tct_close(runtime);
}

TEST(a_callers_loop_is_watched_from_its_first_wait_until_it_detaches)
{
    runtime = open_real("cycles: [{name: servo, rate: 1kHz, thread: caller, watchdog: 150ms}]");
    assert_ok(tct_fault_handler(runtime, note_fault, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    await(stats_of(runtime, "servo").stalls == 1);
    usleep(100000);
    ck_assert_int_eq(handler_runs, 0);

    struct tct_cycle *servo;
    struct tct_tick tick;
    assert_ok(tct_cycle_attach(runtime, "servo", &servo, NULL));
    assert_ok(tct_cycle_wait(servo, &tick));
    await(handler_runs);
    assert_has(handled.message, "its thread has not come back to tct_cycle_wait");
    assert_ok(tct_cycle_wait(servo, &tick));
    ck_assert(tick.faulted);
    tct_cycle_detach(servo);
    assert_ok(tct_rearm(runtime, NULL));
    usleep(200000);
    ck_assert_int_eq(handler_runs, 1);
    tct_close(runtime);
}

static void hang_in_handler(const struct tct_fault_info *fault, void *context)
{
    handler_runs++;
    await(let_go);
}

TEST(a_handler_that_hangs_is_named_by_the_stop)
{
    open_robot(true, "cpu: 0");
    assert_ok(tct_fault_handler(runtime, hang_in_handler, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    await(beats > 0);
    tct_fault(runtime, 0, NULL);
    await(handler_runs && damp.runs > 0);
    assert_status(tct_rearm(runtime, NULL), TCT_STUCK);
    assert_status(tct_stop(runtime, &error), TCT_STUCK);
    assert_has(error.message, "the fault handler");
    let_go = true;
    await(tct_stop(runtime, NULL) == TCT_OK);
    tct_close(runtime);
}

static void *fault_and_read(void *code)
{
    char why[8];
    snprintf(why, sizeof why, "(%d)", *(int *)code);
    for (struct tct_fault_info fault; !done; usleep(200)) {
        tct_fault(runtime, *(int *)code, why);
        if (tct_fault_read(runtime, &fault) == TCT_OK && strchr(fault.message, '(')[1] != '0' + fault.code)
            return code;
    }
    return NULL;
}

TEST(racing_faults_and_rearms_run_the_handler_once_for_each)
{
    open_robot(true, "cpu: 0");
    assert_ok(tct_start(runtime, NULL));
    pthread_t threads[3];
    int codes[] = {1, 2, 3};
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, fault_and_read, &codes[i]);
    int rearms = 0;
    while (rearms < 200)
        rearms += tct_fault_read(runtime, NULL) == TCT_OK && tct_rearm(runtime, NULL) == TCT_OK;
    done = true;
    void *mixed_up;
    for (int i = 0; i < 3; i++)
        ck_assert(pthread_join(threads[i], &mixed_up) == 0 && !mixed_up);
    assert_ok(tct_stop(runtime, NULL));
    ck_assert_int_eq(handler_runs, rearms + (tct_fault_read(runtime, NULL) == TCT_OK));
    ck_assert_uint_ge(control.runs + damp.runs, exchange.runs); /* no tick went without a command */
    tct_close(runtime);
}
