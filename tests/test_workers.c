/* Workers. */
#include "support/gate.h"

#include <semaphore.h>

static struct tct_runtime *runtime;
static struct tally tally;
static struct gate gate;

static struct tct_worker start_worker(struct tct_worker_config config)
{
    struct tct_worker worker;
    assert_ok(tct_start_worker(runtime, &config, &worker, NULL));
    return worker;
}

static enum tct_worker_state state_of(struct tct_worker worker)
{
    struct tct_worker_status status;
    assert_ok(tct_worker_status_read(runtime, worker, &status));
    return status.state;
}

static int return_at_once(void *context, const struct tct_stop_token *stop)
{
    return 0;
}

static int wait_on_semaphore(void *semaphore, const struct tct_stop_token *stop)
{
    return sem_wait(semaphore);
}

static void post_semaphore(void *semaphore)
{
    tally.runs++;
    sem_post(semaphore);
}

static int ignore_token(void *context, const struct tct_stop_token *stop)
{
    return wait_at_gate(&gate, NULL, NULL);
}

TEST(a_workers_status_gives_its_exit_reason)
{
    runtime = started(open_real(""));
    static int code = 5;
    static sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    const struct tct_worker fails = start_worker((struct tct_worker_config){"a", poll_token, .context = &code});
    const struct tct_worker woken =
        start_worker((struct tct_worker_config){"b", wait_on_semaphore, post_semaphore, &semaphore});
    const struct tct_worker brief = start_worker((struct tct_worker_config){"c", return_at_once, post_semaphore});
    ck_assert_int_eq(state_of(woken), TCT_WORKER_RUNNING);
    await(state_of(brief) == TCT_WORKER_FINISHED);
    assert_ok(tct_worker_request_stop(runtime, woken));
    assert_ok(tct_worker_stop(runtime, woken, -1));
    assert_ok(tct_worker_stop(runtime, fails, -1));
    assert_ok(tct_stop(runtime, NULL));

    struct tct_worker_status status;
    assert_ok(tct_worker_status_read(runtime, fails, &status));
    ck_assert(status.state == TCT_WORKER_FAILED && status.code == 5 && state_of(woken) == TCT_WORKER_STOPPED);
    ck_assert(tally.runs == 1 && tct_event_count(runtime, TCT_EVENT_TASK_ERROR) == 1);
    tct_close(runtime);
}

TEST(stopping_a_deaf_worker_is_bounded)
{
    runtime = started(open_real("stop_timeout: 10ms"));
    const struct tct_worker deaf = start_worker((struct tct_worker_config){"deaf", ignore_token});
    assert_status(tct_worker_stop(runtime, deaf, TCT_MS), TCT_TIMED_OUT);
    ck_assert_int_eq(state_of(deaf), TCT_WORKER_STOPPING);
    struct tct_error error;
    assert_status(tct_stop(runtime, &error), TCT_STUCK);
    assert_has(error.message, "worker \"deaf\" has not returned");
    gate.open = true;
    await(tct_stop(runtime, NULL) == TCT_OK);
    tct_close(runtime);
}

TEST(workers_names_and_places_are_reused_once_they_have_ended)
{
    runtime = started(open_real(""));
    struct tct_worker workers[TCT_MAX_WORKERS];
    for (int i = 0; i < TCT_MAX_WORKERS; i++) {
        char name[16];
        snprintf(name, sizeof name, "w%d", i);
        workers[i] = start_worker((struct tct_worker_config){name, poll_token});
    }
    assert_status(tct_start_worker(runtime, &(struct tct_worker_config){"new", poll_token}, NULL, NULL), TCT_FULL);
    assert_ok(tct_worker_stop(runtime, workers[3], -1));
    assert_ok(tct_worker_stop(runtime, workers[7], -1));
    start_worker((struct tct_worker_config){"w7", poll_token});
    assert_status(tct_worker_stop(runtime, workers[7], 0), TCT_STALE);
    ck_assert_int_eq(state_of(workers[3]), TCT_WORKER_STOPPED);
    assert_status(tct_start_worker(runtime, &(struct tct_worker_config){"w0", poll_token}, workers, NULL), TCT_BUSY);
    ck_assert_int_eq(state_of(workers[0]), TCT_WORKER_RUNNING);
    assert_status(tct_start_worker(runtime, &(struct tct_worker_config){"a\nb", poll_token}, NULL, NULL), TCT_INVALID);
    start_worker((struct tct_worker_config){"new", poll_token});
    tct_close(runtime);
}

static int stop_self(void *self, const struct tct_stop_token *stop)
{
    return tct_worker_stop(runtime, *(struct tct_worker *)self, -1) != TCT_BUSY;
}

static int wait_for_endless_task(void *context, const struct tct_stop_token *stop)
{
    return (int)outcome_of(runtime, submit(runtime, (struct tct_task){run_until_cancelled, .context = &gate}));
}

TEST_EACH(a_worker_that_waits_for_itself_or_for_an_endless_task_does_not_fail_the_stop, 2)
{
    runtime = started(open_real(_i ? "stop_timeout: 300ms" : "stop_timeout: 1h\npool: {on_stop: cancel}"));
    static struct tct_worker self;
    assert_ok(tct_start_worker(runtime, &(struct tct_worker_config){"self", stop_self, .context = &self}, &self, NULL));
    start_worker((struct tct_worker_config){"io", wait_for_endless_task});
    await(gate.entered);
    assert_ok(tct_stop(runtime, NULL));
    ck_assert_uint_eq(tct_event_count(runtime, TCT_EVENT_TASK_ERROR), 0);
    tct_close(runtime);
}
