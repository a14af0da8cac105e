/* Pool tasks that wait for other tasks. */
#include "support/gate.h"

static struct tct_runtime *runtime;
static struct tally tally;
static struct gate gate;

static int fibonacci(void *joins, const void *args, void *result)
{
    int n = *(const int *)args;
    *(int *)result = n < 2 ? n : 0;
    struct tct_future parts[2];
    for (int i = 0, less = n - 1; i < 2 && n >= 2; i++, less--)
        parts[i] = submit(runtime, (struct tct_task){fibonacci, NULL, joins, &less, sizeof less, sizeof less});
    struct tct_future both;
    if (joins && n >= 2 && (tct_when_all(runtime, parts, 2, &both) != TCT_OK || outcome_of(runtime, both) != TCT_OK))
        return 1;
    for (int i = 0, part; i < 2 && n >= 2; i++) {
        assert_ok(tct_future_wait(runtime, parts[i], -1, &part, sizeof part));
        assert_ok(tct_future_release(runtime, parts[i]));
        *(int *)result += part;
    }
    return 0;
}

TEST_EACH(tasks_that_wait_for_tasks_neither_deadlock_nor_fill_the_pool, 6)
{
    const char *text = _i / 2 == 1 ? "pool: {threads: {min: 3}, capacity: 1024}" : ONE_THREAD("capacity: 1024");
    runtime = started(_i / 2 == 2 ? open_sim(text) : open_real(text));
    int n = 18;
    struct tct_future future =
        submit(runtime, (struct tct_task){fibonacci, NULL, _i % 2 ? &n : NULL, &n, sizeof n, sizeof n});
    assert_ok(tct_future_wait(runtime, future, -1, &n, sizeof n));
    ck_assert_int_eq(n, 2584);
    tct_close(runtime);
}

static int wait_for(void *future, const void *timeout_ns, void *result)
{
    return (int)tct_future_wait(runtime, *(struct tct_future *)future, *(const int64_t *)timeout_ns, NULL, 0);
}

TEST_EACH(waiters_queued_ahead_of_what_they_wait_for_all_finish, 2)
{
    runtime = start_held(&gate, ONE_THREAD(""));
    const int64_t timeout_ns = _i ? 3600 * TCT_S : -1;
    struct tct_future last;
    struct tct_future waiters[20];
    for (int i = 0; i < LENGTH(waiters); i++)
        waiters[i] = submit(runtime, (struct tct_task){wait_for, NULL, &last, &timeout_ns, sizeof timeout_ns});
    last = submit(runtime, tallied(&tally));
    gate.open = true;
    for (int i = 0; i < LENGTH(waiters); i++)
        assert_ok(outcome_of(runtime, waiters[i]));
    await(pool_stats(runtime).threads == 1);
    tct_close(runtime);
}

static int call_children(void *options, const void *timeout_ns, void *result)
{
    for (int i = 0; i < 100; i++) {
        struct tct_future child;
        const struct tct_task task = tallied(&tally);
        assert_ok(tct_submit_auto(runtime, options, &task, &child));
        assert_ok(tct_future_wait(runtime, child, *(const int64_t *)timeout_ns, NULL, 0));
        assert_ok(tct_future_release(runtime, child));
    }
    return 0;
}

TEST_EACH(waiting_for_children_uses_up_neither_places_nor_threads, 2)
{
    runtime = start_held(&gate, ONE_THREAD("capacity: 150"));
    const int64_t timeout_ns = _i ? 3600 * TCT_S : -1;
    struct tct_task_options options = {.priority = _i ? TCT_PRIORITY_NORMAL : TCT_PRIORITY_HIGH};
    for (int i = 0; i < 80; i++)
        assert_ok(tct_submit_auto(
            runtime, NULL, &(struct tct_task){call_children, NULL, &options, &timeout_ns, sizeof timeout_ns}, NULL));
    gate.open = true;
    assert_ok(tct_wait_for_completion(runtime, -1));
    ck_assert_uint_eq(tally.runs, 8000);
    tct_close(runtime);
}

static int recurse(void *context, const void *depth, void *result)
{
    volatile char frame[64 << 10];
    frame[0] = frame[sizeof frame - 1] = 0;
    int less = *(const int *)depth - 1;
    return frame[0] +
           (less > 0 ? (int)outcome_of(runtime, submit(runtime, (struct tct_task){recurse, .args = &less, sizeof less}))
                     : 0);
}

TEST(nested_waits_do_not_overflow_a_stack)
{
    runtime = started(open_real(ONE_THREAD("")));
    const int depth = 100;
    assert_ok(outcome_of(runtime, submit(runtime, (struct tct_task){recurse, .args = &depth, sizeof depth})));
    tct_close(runtime);
}

TEST(a_task_that_waits_for_itself_is_told_so)
{
    runtime = start_held(&gate, ONE_THREAD(""));
    const int64_t forever = -1;
    struct tct_future self = submit(runtime, (struct tct_task){wait_for, NULL, &self, &forever, sizeof forever});
    gate.open = true;
    int code;
    tct_future_wait(runtime, self, -1, NULL, 0);
    assert_status(tct_future_code(runtime, self, &code), TCT_TASK_FAILED);
    assert_status(code, TCT_BUSY);
    tct_close(runtime);
}
