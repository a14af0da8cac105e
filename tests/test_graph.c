/* Tasks that wait for tasks, and timers. */
#include "support/gate.h"

#include <pthread.h>

static struct tct_runtime *runtime;
static struct tally tally;
static struct gate gate;

static struct tct_future after(const struct tct_future *futures, size_t count, struct tct_task task)
{
    struct tct_future future;
    assert_ok(tct_submit_after(runtime, NULL, &task, futures, count, &future));
    return future;
}

static int return_error(void *context, const void *args, void *result)
{
    return 1;
}

TEST(dependents_hold_no_thread_while_they_wait)
{
    runtime = started(open_real("pool: {threads: {min: 2, max: 2}}"));
    struct tct_future futures[51] = {submit(runtime, gated(&gate))};
    for (int i = 1; i < LENGTH(futures); i++)
        futures[i] = after(futures, 1, tallied(&tally));
    struct tct_future all;
    assert_ok(tct_when_all(runtime, futures, LENGTH(futures), &all));
    assert_status(outcome_of(runtime, submit(runtime, (struct tct_task){return_error})), TCT_TASK_FAILED);
    assert_status(tct_future_poll(runtime, all, NULL, 0), TCT_PENDING);
    ck_assert_uint_eq(tally.runs, 0);
    gate.open = true;
    assert_ok(outcome_of(runtime, all));
    ck_assert_uint_eq(tally.runs, 50);
    tct_close(runtime);
}

static int check_turn(void *count, const void *turn, void *result)
{
    return (*(int *)count)++ != *(const int *)turn;
}

static int wait_for_last(void *last, const void *args, void *result)
{
    gate.open = true;
    return (int)tct_future_wait(runtime, *(struct tct_future *)last, -1, NULL, 0);
}

TEST_EACH(a_chain_of_100000_runs_or_is_cancelled_on_a_small_stack, 3)
{
    runtime = started(open_real("pool: {capacity: 100003, stack: 128KiB, threads: {min: 2}}"));
    const struct tct_future head = submit(runtime, gated(&gate));
    const struct tct_future first = after(&head, 1, tallied(&tally));
    struct tct_future last = first;
    int count = 0;
    for (int turn = 0; turn < 100000; turn++) {
        const struct tct_future previous = last;
        last = after(&previous, 1, (struct tct_task){check_turn, NULL, &count, &turn, sizeof turn});
        if (turn > 0)
            assert_ok(tct_future_release(runtime, previous));
    }
    if (_i == 1)
        assert_ok(tct_future_cancel(runtime, first));
    if (_i == 2)
        assert_ok(outcome_of(runtime, submit(runtime, (struct tct_task){wait_for_last, .context = &last})));
    gate.open = true;
    assert_status(outcome_of(runtime, last), _i == 1 ? TCT_CANCELLED : TCT_OK);
    ck_assert_int_eq(count, _i == 1 ? 0 : 100000);
    tct_close(runtime);
}

TEST_EACH(a_rejected_failed_expired_or_cancelled_task_fails_its_dependents, 8)
{
    runtime = started(open_sim(""));
    assert_ok(tct_sim_advance(runtime, TCT_MS));
    static struct tally other;
    struct tct_future both[2] = {submit(runtime, tallied(&other))};
    const struct tct_task_options options[] = {{TCT_INTENT_LOW_LATENCY}, {0}, {.deadline_ns = 1}, {0}};
    tct_submit_auto(runtime, &options[_i / 2], &(struct tct_task){return_error}, &both[1]);
    bool cancelled = _i / 2 == 3;
    if (cancelled)
        assert_ok(tct_future_cancel(runtime, both[1]));
    if (_i % 2) /* whether it has settled already makes no difference */
        assert_ok(tct_wait_for_completion(runtime, -1));

    const struct tct_future child = after(both, 2, tallied(&tally));
    enum tct_status expected = cancelled ? TCT_CANCELLED : TCT_DEPENDENCY_FAILED;
    assert_status(outcome_of(runtime, after(&child, 1, tallied(&tally))), expected);
    ck_assert(tally.runs == 0 && tally.cleanups[expected] == 2 && other.runs == 1);
    tct_close(runtime);
}

TEST(waiting_for_nothing_is_ready_and_too_many_edges_are_refused_without_loss)
{
    runtime = started(open_sim("pool: {capacity: 2}"));
    struct tct_future same[6];
    assert_ok(tct_when_all(runtime, NULL, 0, same));
    same[1] = same[2] = same[3] = same[4] = same[5] = same[0];
    assert_status(tct_when_all(runtime, same, 6, NULL), TCT_FULL);
    for (int i = 0; i < 3; i++)
        assert_ok(
            outcome_of(runtime, (assert_ok(tct_wait_for_completion(runtime, -1)), after(same, 5, tallied(&tally)))));
    tct_close(runtime);
}

static int64_t fired_ns[16];

static int note_time(void *context, const void *args, void *result)
{
    ck_assert_int_eq(*(const int *)args, 42);
    fired_ns[tally.runs++ % LENGTH(fired_ns)] = tct_now(runtime);
    return 0;
}

static struct tct_timer start_timer(int64_t delay_ns, int64_t period_ns, struct tct_task task)
{
    struct tct_timer timer;
    assert_ok(tct_timer_start(runtime, &(struct tct_timer_options){delay_ns, period_ns}, &task, &timer));
    return timer;
}

static struct tct_task timed(void)
{
    static const int answer = 42;
    return (struct tct_task){note_time, tallied(&tally).cleanup, &tally, &answer, sizeof answer};
}

TEST(a_delayed_timer_fires_once_and_a_periodic_one_does_not_drift)
{
    runtime = started(open_sim("cycles: [{name: c, period: 7ms}]"));
    const struct tct_timer once = start_timer(2500 * TCT_US, 0, timed());
    assert_ok(tct_sim_advance(runtime, 10 * TCT_MS));
    ck_assert(tally.runs == 1 && fired_ns[0] == 2500 * TCT_US && tally.cleanups[TCT_OK] == 1);
    assert_status(tct_timer_cancel(runtime, once), TCT_STALE);

    tally.runs = 0;
    const struct tct_timer periodic = start_timer(1, 333333, timed());
    assert_ok(tct_sim_advance(runtime, 100000 * INT64_C(333333)));
    ck_assert_uint_eq(tally.runs, 100000);
    ck_assert_int_eq(fired_ns[99999 % LENGTH(fired_ns)], 10 * TCT_MS + 1 + 99999 * INT64_C(333333));
    assert_ok(tct_timer_cancel(runtime, periodic));
    assert_ok(tct_sim_advance(runtime, TCT_S));
    ck_assert(tally.runs == 100000 && tally.cleanups[TCT_CANCELLED] == 1);
    tct_close(runtime);
}

static int start_again(void *context, const void *args, void *result)
{
    tally.runs++;
    return (int)tct_timer_start(runtime, &(struct tct_timer_options){0}, &(struct tct_task){start_again}, NULL);
}

TEST(a_timer_that_starts_itself_again_does_not_stop_virtual_time)
{
    runtime = started(open_sim(""));
    start_timer(0, 0, (struct tct_task){start_again});
    assert_ok(tct_sim_advance(runtime, TCT_MS));
    ck_assert_uint_ge(tally.runs, 1000);
    tct_close(runtime);
}

TEST(a_timer_outlasts_a_full_pool_and_their_number_is_bounded)
{
    runtime = started(open_sim("pool: {capacity: 1}"));
    static struct tally other;
    const struct tct_future hog = submit(runtime, tallied(&other));
    for (int i = 0; i < TCT_MAX_TIMERS; i++)
        start_timer(i == 0 ? 0 : TCT_S, 0, timed());
    const struct tct_task task = timed();
    assert_status(tct_timer_start(runtime, &(struct tct_timer_options){0}, &task, NULL), TCT_FULL);
    assert_status(tct_timer_start(runtime, &(struct tct_timer_options){0, 1}, &task, NULL), TCT_INVALID);
    assert_ok(tct_sim_advance(runtime, 10 * TCT_MS));
    ck_assert_uint_eq(tally.runs, 0);
    assert_ok(tct_future_release(runtime, hog));
    assert_ok(tct_sim_advance(runtime, 10 * TCT_MS));
    tct_close(runtime);
    ck_assert(tally.runs == 1 && tally.cleanups[TCT_CANCELLED] == TCT_MAX_TIMERS - 1);
}

TEST(a_slow_periodic_timer_skips_runs_and_never_overlaps_itself)
{
    runtime = started(open_real("pool: {threads: {min: 3}}"));
    const struct tct_timer timer = start_timer(0, 100 * TCT_US, gated(&gate));
    await(gate.entered);
    assert_status(tct_wait_for_completion(runtime, 20 * TCT_MS), TCT_TIMED_OUT);
    ck_assert_int_eq(gate.entered, 1);
    gate.open = true;
    await(gate.entered >= 3);
    ck_assert_uint_ge(pool_stats(runtime).timer_runs_skipped, 200);
    gate.open = false;
    ck_assert(tct_timer_cancel(runtime, timer) != TCT_STALE);
    gate.open = true;
    tct_close(runtime);
}

TEST(a_running_timer_learns_that_it_was_cancelled)
{
    runtime = started(open_real(""));
    const struct tct_timer timer = start_timer(0, TCT_MS, (struct tct_task){run_until_cancelled, .context = &gate});
    await(gate.entered);
    assert_status(tct_timer_cancel(runtime, timer), TCT_RUNNING);
    assert_ok(tct_wait_for_completion(runtime, -1));
    ck_assert_int_eq(gate.entered, 1);
    tct_close(runtime);
}

TEST(nothing_fires_after_a_cancel_that_races_expiry_and_succeeds)
{
    enum {
        ROUNDS = 3000
    };
    static struct tally tallies[ROUNDS];
    static uint64_t runs_at_cancel[ROUNDS];
    runtime = started(open_real(""));
    uint64_t seed = 23;
    for (int i = 0; i < ROUNDS; i++) {
        const struct tct_timer timer = start_timer(20 * TCT_US, i % 2 ? 100 * TCT_US : 0, tallied(&tallies[i]));
        for (int64_t until_ns = tct_now(runtime) + (int64_t)random_below(&seed, 150 * TCT_US);
             tct_now(runtime) < until_ns;)
            sched_yield();
        bool succeeded = tct_timer_cancel(runtime, timer) == TCT_OK;
        runs_at_cancel[i] = succeeded ? tallies[i].runs : UINT64_MAX;
    }
    tct_close(runtime);
    for (int i = 0; i < ROUNDS; i++) {
        ck_assert(runs_at_cancel[i] == UINT64_MAX ? tallies[i].runs >= 1 : tallies[i].runs == runs_at_cancel[i]);
        ck_assert_uint_eq(tallies[i].cleanups[TCT_OK] + tallies[i].cleanups[TCT_CANCELLED], 1);
    }
}

static void *stop(void *context)
{
    assert_ok(tct_stop(runtime, NULL));
    return NULL;
}

TEST(the_first_timer_races_the_stop_and_is_refused_or_cleaned_up)
{
    runtime = open_real("");
    uint64_t accepted = 0;
    const struct tct_task task = tallied(&tally);
    for (int round = 0; round < 100; round++) {
        pthread_t stopper;
        started(runtime);
        pthread_create(&stopper, NULL, stop, NULL);
        for (int i = 0; i < round % 10; i++)
            sched_yield();
        accepted += tct_timer_start(runtime, &(struct tct_timer_options){0, round % 2 * TCT_MS}, &task, NULL) == TCT_OK;
        pthread_join(stopper, NULL);
        ck_assert_uint_eq(tally.cleanups[TCT_OK] + tally.cleanups[TCT_CANCELLED], accepted);
    }
    tct_close(runtime);
}
