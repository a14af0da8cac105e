/* The pool and its futures. */
#include "support/gate.h"

#include <pthread.h>
#include <string.h>

static struct tct_runtime *runtime;
static struct tally tally;
static struct gate gate;

static int square(void *context, const void *args, void *result)
{
    int value = *(const int *)args;
    *(int *)result += value * value;
    return value < 0 ? value : 0;
}

TEST_EACH(a_future_gives_the_result_and_keeps_the_tasks_code_apart, 2)
{
    runtime = started(_i ? open_real("") : open_sim(""));
    for (int value = 3; value >= -3; value -= 6) {
        struct tct_future future =
            submit(runtime, (struct tct_task){square, .args = &value, sizeof value, sizeof value});
        int result = 0;
        int code = 1;
        assert_status(tct_future_wait(runtime, future, -1, &result, 1), TCT_INVALID);
        assert_status(tct_future_wait(runtime, future, -1, &result, sizeof result),
                      value < 0 ? TCT_TASK_FAILED : TCT_OK);
        tct_future_code(runtime, future, &code);
        ck_assert(result == 9 && code == (value < 0 ? -3 : 0));
        assert_status(tct_future_cancel(runtime, future), TCT_NOT_RUNNING);
        assert_ok(tct_future_release(runtime, future));
    }
    tct_close(runtime);
}

TEST(a_released_foreign_or_invented_future_is_stale_even_when_its_place_is_used_again)
{
    runtime = started(open_sim("pool: {capacity: 1}"));
    struct tct_runtime *other = started(open_sim("pool: {capacity: 1}"));
    const struct tct_future released = submit(runtime, tallied(&tally));
    assert_ok(outcome_of(runtime, released));
    const struct tct_future live = submit(runtime, tallied(&tally));
    const struct tct_future stale[] = {released, submit(other, tallied(&tally)), {UINT64_MAX}, {1}};
    for (int i = 0; i < LENGTH(stale); i++) {
        assert_status(tct_future_poll(runtime, stale[i], NULL, 0), TCT_STALE);
        assert_status(tct_future_wait(runtime, stale[i], -1, NULL, 0), TCT_STALE);
        assert_status(tct_future_cancel(runtime, stale[i]), TCT_STALE);
        assert_status(tct_future_release(runtime, stale[i]), TCT_STALE);
        assert_status(tct_when_all(runtime, &stale[i], 1, NULL), TCT_STALE);
    }
    assert_ok(outcome_of(runtime, live));
    tct_close(runtime);
    tct_close(other);
}

TEST(capacity_is_exact_and_a_batch_is_all_or_nothing)
{
    runtime = start_held(&gate, ONE_THREAD("capacity: 5"));
    const struct tct_task tasks[] = {tallied(&tally), tallied(&tally), tallied(&tally)};
    struct tct_future futures[3];
    assert_ok(tct_submit_batch(runtime, NULL, tasks, 3, NULL));
    assert_status(tct_submit_batch(runtime, NULL, tasks, 3, futures), TCT_FULL);
    ck_assert_uint_eq(futures[0].id | futures[2].id, 0);
    futures[0] = submit(runtime, tasks[0]);
    assert_status(tct_submit_auto(runtime, NULL, tasks, NULL), TCT_FULL);
    assert_status(tct_future_wait(runtime, futures[0], TCT_MS, NULL, 0), TCT_TIMED_OUT);
    assert_status(tct_wait_for_completion(runtime, TCT_MS), TCT_TIMED_OUT);
    const struct tct_pool_stats stats = pool_stats(runtime);
    ck_assert(stats.accepted == 5 && stats.queued == 4 && stats.running == 1 && stats.refused.full == 4);

    gate.open = true;
    assert_ok(tct_wait_for_completion(runtime, -1));
    ck_assert(tally.runs == 4 && tally.cleanups[TCT_OK] == 4);
    assert_ok(tct_future_poll(runtime, futures[0], NULL, 0));
    tct_close(runtime);
}

static char order[16];

static int note(void *letter, const void *args, void *result)
{
    order[strlen(order)] = *(char *)letter;
    return 0;
}

TEST(the_most_urgent_task_goes_first)
{
    runtime = start_held(&gate, ONE_THREAD(""));
    static char letters[] = "nlhcNLHC";
    for (int i = 0; i < 8; i++)
        assert_ok(tct_submit_auto(runtime, &(struct tct_task_options){.priority = i % 4},
                                  &(struct tct_task){note, .context = &letters[i]}, NULL));
    gate.open = true;
    assert_ok(tct_wait_for_completion(runtime, -1));
    ck_assert_str_eq(order, "cChHnNlL");
    tct_close(runtime);
}

static int resubmit(void *priority, const void *args, void *result)
{
    if (tally.runs < 2)
        tct_submit_auto(runtime, priority, &(struct tct_task){resubmit, .context = priority}, NULL);
    return 0;
}

TEST_EACH(an_endless_stream_starves_nothing, 2)
{
    runtime = start_held(&gate, ONE_THREAD(""));
    struct tct_task_options stream = {.priority = _i ? TCT_PRIORITY_CRITICAL : TCT_PRIORITY_NORMAL};
    const struct tct_task task = tallied(&tally);
    assert_ok(tct_submit_auto(runtime, &stream, &(struct tct_task){resubmit, .context = &stream}, NULL));
    assert_ok(tct_submit_auto(runtime, &(struct tct_task_options){.priority = TCT_PRIORITY_LOW}, &task, NULL));
    assert_ok(tct_submit_auto(runtime, NULL, &task, NULL));
    gate.open = true;
    assert_ok(tct_wait_for_completion(runtime, -1));
    ck_assert_uint_lt(pool_stats(runtime).accepted, 200);
    tct_close(runtime);
}

TEST(a_task_times_out_in_the_queue_even_while_every_thread_is_busy)
{
    runtime = start_held(&gate, ONE_THREAD("queue_timeout: 500ms"));
    assert_status(outcome_of(runtime, submit(runtime, tallied(&tally))), TCT_EXPIRED);
    ck_assert(tally.runs == 0 && tally.cleanups[TCT_EXPIRED] == 1 && pool_stats(runtime).timed_out == 1);
    struct tct_future late;
    submit(runtime, tallied(&tally)); /* so that the next is not at the head of its queue */
    assert_ok(tct_submit_auto(runtime, &(struct tct_task_options){.deadline_ns = 1}, &(struct tct_task){note}, &late));
    assert_status(outcome_of(runtime, late), TCT_EXPIRED);
    gate.open = true;
    tct_close(runtime);
}

static int cancel_from_loop(void *future, const void *args, void *result)
{
    assert_ok(tct_future_cancel(runtime, *(struct tct_future *)future));
    return 0;
}

TEST(cancelling_stops_a_queued_task_and_flags_a_running_one)
{
    runtime = started(open_real(ONE_THREAD("capacity: 3")));
    const struct tct_future running = submit(runtime, (struct tct_task){run_until_cancelled, .context = &gate});
    await(gate.entered);
    for (int i = 1; i <= 5; i++) { /* more than would fit, if cancelled tasks kept their places */
        struct tct_future queued;
        const struct tct_task task = tallied(&tally);
        await(tct_submit_auto(runtime, NULL, &task, &queued) == TCT_OK);
        assert_ok(tct_future_cancel(runtime, queued));
        assert_status(tct_future_cancel(runtime, queued), TCT_NOT_RUNNING);
        assert_status(tct_future_poll(runtime, queued, NULL, 0), TCT_CANCELLED);
        assert_ok(tct_future_release(runtime, queued));
        ck_assert_uint_eq(tally.cleanups[TCT_CANCELLED], i);
    }
    assert_status(tct_future_cancel(runtime, running), TCT_RUNNING);
    assert_ok(outcome_of(runtime, running));
    ck_assert(tally.runs == 0 && !tct_task_cancelled());
    tct_close(runtime);
}

struct controller {
    struct tct_future solving;
    int solutions;
};

static void clean_off_the_loop(void *context, enum tct_status outcome)
{
    assert_ok(tct_thread_prepare()); /* which a loop is refused */
    tally.cleanups[outcome]++;
}

static int control(const struct tct_tick *tick, void *context)
{
    struct controller *self = context;

    int solution;
    if (tct_future_poll(runtime, self->solving, &solution, sizeof solution) == TCT_PENDING)
        return 0;
    if (tct_future_release(runtime, self->solving) == TCT_OK && solution == 49 && ++self->solutions == 5)
        tct_request_stop(runtime);
    const int seven = 7;
    self->solving =
        submit(runtime, (struct tct_task){square, clean_off_the_loop, NULL, &seven, sizeof seven, sizeof seven});
    return 0;
}

TEST_EACH(a_loop_submits_and_polls, 2)
{
    const char *text = "cycles: [{name: servo, rate: 1kHz, tasks: [{name: control}]}]";
    runtime = _i ? open_real(text) : open_sim(text);
    struct controller controller = {0};
    assert_ok(tct_bind(runtime, "servo.control", control, &controller, NULL));
    assert_ok(tct_wait(started(runtime), -1, NULL));
    ck_assert(controller.solutions == 5 && tally.cleanups[TCT_OK] == pool_stats(runtime).accepted);
    tct_close(runtime);
}

TEST(a_loop_cancels_without_running_the_cleanup)
{
    runtime = start_held(&gate, ONE_THREAD("") "\ncycles: [{name: servo, rate: 1kHz}]");
    struct tct_future future = submit(runtime, (struct tct_task){note, clean_off_the_loop});
    ck_assert(dispatch(runtime, "servo", (struct tct_task){cancel_from_loop, .context = &future}).accepted);
    assert_status(tct_future_wait(runtime, future, -1, NULL, 0), TCT_CANCELLED);
    ck_assert_uint_eq(tally.cleanups[TCT_CANCELLED], 1);
    gate.open = true;
    tct_close(runtime);
}

TEST(a_requested_stop_drains_with_a_pool_that_still_grows)
{
    runtime = start_held(&gate, "stop_timeout: 1h\npool: {threads: {min: 1, max: 3}}");
    submit(runtime, gated(&gate));
    submit(runtime, gated(&gate));
    tct_request_stop(runtime);
    await(gate.entered == 3);
    gate.open = true;
    assert_ok(tct_wait(runtime, -1, NULL));
    ck_assert_uint_eq(pool_stats(runtime).cancelled, 0);
    tct_close(runtime);
}

TEST(the_pool_grows_to_its_maximum_under_load_and_shrinks_when_idle)
{
    runtime = started(open_real("pool: {threads: {min: 2, max: 5}}"));
    ck_assert_uint_eq(pool_stats(runtime).threads, 2);
    for (int i = 0; i < 8; i++)
        submit(runtime, gated(&gate));
    await(gate.entered == 5);
    assert_status(tct_wait_for_completion(runtime, 20 * TCT_MS), TCT_TIMED_OUT);
    ck_assert(gate.entered == 5 && pool_stats(runtime).threads == 5);
    gate.open = true;
    await(pool_stats(runtime).threads == 2);
    assert_status(tct_pool_resize(runtime, 3, 2, NULL), TCT_INVALID);
    assert_ok(tct_pool_resize(runtime, 7, 7, NULL));
    ck_assert_uint_eq(pool_stats(runtime).threads, 7);
    tct_close(runtime);
}

enum {
    PARENTS = 3000,
    CHILDREN = 4
};
static _Atomic int runs_of[PARENTS][CHILDREN + 1];

static int mark(void *runs, const void *args, void *result)
{
    ++*(_Atomic int *)runs;
    return 0;
}

static int spawn(void *runs, const void *size, void *result)
{
    for (int i = 1; i <= CHILDREN; i++)
        assert_ok(tct_submit_auto(runtime, NULL, &(struct tct_task){mark, .context = (_Atomic int *)runs + i}, NULL));
    if (*(const int *)size > 0)
        assert_ok(tct_pool_resize(runtime, *(const int *)size, *(const int *)size, NULL));
    return mark(runs, NULL, NULL);
}

TEST(resizing_under_load_runs_each_task_exactly_once)
{
    runtime = started(open_real("pool: {capacity: 16384}"));
    uint64_t seed = 20;
    for (int i = 0; i < PARENTS; i++) {
        int size = i % 50 == 0 ? 1 + (int)random_below(&seed, 6) : 0;
        assert_ok(
            tct_submit_auto(runtime, NULL, &(struct tct_task){spawn, NULL, runs_of[i], &size, sizeof size}, NULL));
        if (i % 100 == 75)
            assert_ok(tct_pool_resize(runtime, 1, 1 + (int)random_below(&seed, 6), NULL));
    }
    assert_ok(tct_wait_for_completion(runtime, -1));
    int wrong = 0;
    for (int i = 0; i < PARENTS; i++)
        for (int k = 0; k <= CHILDREN; k++)
            wrong += runs_of[i][k] != 1;
    ck_assert_int_eq(wrong, 0);
    tct_close(runtime);
}

static int spawn_and_hold(void *context, const void *args, void *result)
{
    submit(runtime, tallied(&tally));
    await(tally.runs == 1);
    return 0;
}

TEST(a_task_in_a_busy_threads_own_queue_is_stolen)
{
    runtime = started(open_real(""));
    assert_ok(outcome_of(runtime, submit(runtime, (struct tct_task){spawn_and_hold})));
    tct_close(runtime);
}

static void *submit_wait_release(void *context)
{
    for (int i = 0; i < 20000; i++) {
        int value = i % 1000;
        int result = -1;
        struct tct_future future =
            submit(runtime, (struct tct_task){square, .args = &value, sizeof value, sizeof value});
        assert_ok(tct_future_wait(runtime, future, -1, &result, sizeof result));
        assert_ok(tct_future_release(runtime, future));
        if (result != value * value)
            ck_abort();
    }
    return NULL;
}

/* There are as many places as callers, so each must be free the moment it is released, and is used again at once. */
TEST(a_future_released_as_its_wait_returns_is_touched_no_more)
{
    runtime = started(open_real("pool: {capacity: 2}"));
    pthread_t other;
    pthread_create(&other, NULL, submit_wait_release, NULL);
    submit_wait_release(NULL);
    pthread_join(other, NULL);
    tct_close(runtime);
}

static int submit_until_refused(void *context, const void *args, void *result)
{
    gate.entered++;
    const struct tct_task task = tallied(context);
    await(tct_submit_auto(runtime, NULL, &task, NULL) == TCT_NOT_RUNNING);
    if (*(const bool *)args)
        await(tct_task_cancelled());
    return 0;
}

static const struct {
    const char *text;
    bool holds_out;
    enum tct_status outcome;
} shutdowns[] = {
    {"stop_timeout: 1min\n" ONE_THREAD(""), false, TCT_OK},
    {"stop_timeout: 1min\n" ONE_THREAD("on_stop: cancel"), true, TCT_CANCELLED},
    {"stop_timeout: 500ms\n" ONE_THREAD(""), true, TCT_CANCELLED},
};

TEST_EACH(a_stop_drains_or_cancels_refuses_new_work_and_settles_every_future, LENGTH(shutdowns))
{
    static struct tally extra;
    runtime = started(open_real(shutdowns[_i].text));
    const struct tct_task first = {submit_until_refused, NULL, &extra, &shutdowns[_i].holds_out, sizeof(bool)};
    struct tct_future futures[3] = {submit(runtime, first)};
    await(gate.entered);
    const struct tct_task task = tallied(&tally);
    assert_ok(tct_submit_after(runtime, NULL, &task, futures, 1, &futures[1]));
    assert_ok(tct_submit_after(runtime, NULL, &task, futures, 2, &futures[2]));
    assert_ok(tct_stop(runtime, NULL));

    assert_ok(outcome_of(runtime, futures[0]));
    assert_status(outcome_of(runtime, futures[2]), shutdowns[_i].outcome);
    ck_assert_uint_eq(tally.cleanups[shutdowns[_i].outcome], 2);
    const struct tct_pool_stats stats = pool_stats(runtime);
    ck_assert(stats.completed == stats.accepted && stats.threads == 0);
    started(runtime);
    assert_ok(outcome_of(runtime, submit(runtime, task)));
    tct_close(runtime);
}

TEST(a_stop_gives_up_on_a_stuck_task_and_still_settles_the_rest)
{
    runtime = start_held(&gate, "stop_timeout: 10ms\n" ONE_THREAD(""));
    const struct tct_future queued = submit(runtime, tallied(&tally));
    struct tct_error error;
    assert_status(tct_stop(runtime, &error), TCT_STUCK);
    assert_has(error.message, "a task in the pool has not returned");
    assert_status(outcome_of(runtime, queued), TCT_CANCELLED);
    assert_status(tct_start(runtime, NULL), TCT_STUCK);
    gate.open = true;
    await(tct_stop(runtime, NULL) == TCT_OK);
    tct_close(runtime);
}
