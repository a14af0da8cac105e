/* Calls from awkward places: callbacks, cleanups, hooks, queued tasks, and a second thread on virtual time. */
#include "support/rig.h"

#include <pthread.h>

#define SERVO "stop_timeout: 100ms\ncycles: [{name: servo, rate: 1kHz, tasks: [{name: control}]}]"

static struct tct_runtime *runtime;
static struct tally tally;
static _Atomic int calls;
static atomic_bool inside, let_go;

static void start_with(bool real, struct tct_binding binding)
{
    runtime = real ? open_real(SERVO) : open_sim(SERVO);
    assert_ok(tct_bind_hooks(runtime, "servo.control", &binding, NULL));
    assert_ok(tct_start(runtime, NULL));
}

static void hold(void)
{
    inside = true;
    await(let_go);
    inside = false;
}

static int hold_in_task(const struct tct_tick *tick, void *context)
{
    hold();
    return 1;
}

static void *step_until_stopped(void *context)
{
    assert_ok(tct_wait(runtime, -1, NULL));
    return NULL;
}

TEST(another_thread_cannot_change_a_virtual_runtime_in_mid_step)
{
    start_with(false, (struct tct_binding){hold_in_task});
    pthread_t stepper;
    pthread_create(&stepper, NULL, step_until_stopped, NULL);
    await(inside);
    assert_status(tct_cycle_remove(runtime, "servo", NULL), TCT_BUSY);
    assert_status(tct_stop(runtime, NULL), TCT_BUSY);
    assert_status(tct_sim_advance(runtime, 1), TCT_BUSY);
    assert_status(tct_sim_spend(runtime, 1), TCT_INVALID);
    ck_assert(dispatch(runtime, "servo", tallied(&tally)).accepted);
    tct_request_stop(runtime);
    let_go = true;
    pthread_join(stepper, NULL);
    ck_assert_uint_eq(tally.cleanups[TCT_NOT_RUNNING], 1);
    tct_close(runtime);
}

static void hold_in_callback(const struct tct_event *event, void *context)
{
    hold();
}

TEST(clearing_the_callback_succeeds_only_once_it_has_returned)
{
    runtime = open_real("stop_timeout: 10ms");
    assert_ok(tct_event_callback(runtime, hold_in_callback, NULL));
    dispatch(runtime, "nobody", tallied(&tally));
    await(inside);
    assert_status(tct_event_callback(runtime, NULL, NULL), TCT_STUCK);
    assert_status(tct_event_callback(runtime, NULL, NULL), TCT_STUCK);
    assert_status(tct_stop(runtime, NULL), TCT_STUCK);
    let_go = true;
    await(tct_event_callback(runtime, NULL, NULL) == TCT_OK);
    ck_assert(!inside);
    await(tct_stop(runtime, NULL) == TCT_OK);
    tct_close(runtime);
}

static void count_task_errors(const struct tct_event *event, void *context)
{
    calls += event->kind == TCT_EVENT_TASK_ERROR;
}

static const char *need_no_leak_check(void)
{
    return SANITIZED ? "the runtime is left behind on purpose" : NULL;
}

TEST_IF(no_callback_comes_after_a_close_that_left_a_stuck_task_behind, need_no_leak_check)
{
    start_with(true, (struct tct_binding){hold_in_task});
    assert_ok(tct_event_callback(runtime, count_task_errors, NULL));
    await(inside);
    tct_close(runtime);
    let_go = true;
    await(!inside);
    for (int i = 0; i < 1000; i++) /* several of the service thread's rounds */
        nap();
    ck_assert_int_eq(calls, 0);
}

static void stop_and_dispatch(const struct tct_event *event, void *context)
{
    calls++;
    assert_ok(tct_stop(runtime, NULL));
    dispatch(runtime, "servo", tallied(&tally));
}

TEST(a_callback_that_stops_and_causes_an_event_does_not_loop)
{
    start_with(false, (struct tct_binding){do_nothing});
    assert_ok(tct_event_callback(runtime, stop_and_dispatch, NULL));
    dispatch(runtime, "nobody", tallied(&tally));
    assert_ok(tct_sim_advance(runtime, TCT_MS));
    ck_assert(calls >= 1 && calls <= 3);
    tct_close(runtime);
}

static void try_restart(void *context, enum tct_status outcome)
{
    assert_status(tct_start(runtime, NULL), TCT_BUSY);
    calls++;
}

TEST(a_cleanup_cannot_restart_a_runtime_that_is_closing)
{
    start_with(false, (struct tct_binding){do_nothing});
    struct tct_task task = tallied(&tally);
    task.cleanup = try_restart;
    dispatch(runtime, "servo", task);
    tct_close(runtime);
    ck_assert_int_eq(calls, 1);
}

static int request_stop(void *context, const void *args, void *result)
{
    tct_request_stop(runtime);
    return 0;
}

TEST(no_queued_task_runs_after_one_that_requests_a_stop)
{
    start_with(false, (struct tct_binding){do_nothing});
    dispatch(runtime, "servo", (struct tct_task){request_stop});
    dispatch(runtime, "servo", tallied(&tally));
    assert_ok(tct_wait(runtime, -1, NULL));
    ck_assert(tally.runs == 0 && tally.cleanups[TCT_NOT_RUNNING] == 1);
    tct_close(runtime);
}

static int find_own_cycle(void *context)
{
    struct tct_executor_handle handle;
    assert_ok(tct_executor_resolve(runtime, "added", &handle));
    return calls++ == 0;
}

TEST(a_start_hook_finds_its_own_cycle_and_its_failure_undoes_the_addition)
{
    start_with(true, (struct tct_binding){do_nothing});
    const struct tct_task_config task = {"t", .binding = {do_nothing, .start = find_own_cycle}};
    const struct tct_cycle_config cycle = {"added", TCT_MS, .tasks = &task, .task_count = 1};
    assert_status(tct_cycle_add(runtime, &cycle, NULL), TCT_TASK_FAILED);
    ck_assert_uint_eq(tct_executor_capabilities(runtime, NULL, 0), 2);
    assert_ok(tct_cycle_add(runtime, &cycle, NULL));
    await(tct_stop(runtime, NULL) == TCT_OK);
    tct_close(runtime);
}
