/* Forks of a process that has a runtime. */
#include "support/program.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define FORKED                      \
    "low_latency: [{name: fast}]\n" \
    "channels: [{name: newest, kind: latest, size: 8}, {name: queue, kind: fifo, size: 8, readers: 4}]\n" SERVO

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){fd, POLLIN}, 1, 0) == 1;
}

static void use_own_runtime(enum tct_time time)
{
    const struct tct_channel_config channel = {"c", TCT_CHANNEL_LATEST, 8};
    const struct tct_table table = {.realtime = TCT_REALTIME_BEST_EFFORT, .channels = &channel, .channel_count = 1};
    struct tct_runtime *own;
    struct tct_future future;
    child_assert(tct_open_table(&table, time, &own, NULL) == TCT_OK);
    child_assert(tct_start(own, NULL) == TCT_OK);
    child_assert(tct_submit_auto(own, NULL, &(struct tct_task){return_zero}, &future) == TCT_OK);
    child_assert(tct_future_wait(own, future, -1, NULL, 0) == TCT_OK);
    child_assert(tct_channel_remove(own, "c", NULL) == TCT_OK);
    child_assert(tct_close(own) == TCT_OK);
}

TEST_EACH_IF(nothing_that_a_child_does_reaches_its_parent, 2, need_forks)
{
    struct tct_writer *writer;
    struct tct_reader *reader;
    int fd;
    int64_t value = 7;
    start_servo(FORKED, do_nothing);
    assert_ok(tct_writer_open(runtime, _i ? "queue" : "newest", 8, &writer, NULL));
    assert_ok(tct_reader_open(runtime, _i ? "queue" : "newest", 8, &reader, NULL));
    assert_ok(tct_reader_fd(reader, &fd, NULL));

    const pid_t child = fork();
    if (child == 0) {
        tct_writer_write(writer, &value);
        tct_submit_auto(runtime, NULL, &(struct tct_task){return_zero}, NULL);
        dispatch(runtime, "servo", (struct tct_task){return_zero});
        tct_log(runtime, "from the child");
        tct_fault(runtime, 1, "from the child");
        tct_request_stop(runtime);
        tct_reader_close(reader);
        exit(0);
    }
    ck_assert_int_eq(end_of(child), 0);

    struct tct_channel_stats channel;
    struct tct_pool_stats pool;
    assert_ok(tct_channel_stats_read(runtime, _i ? "queue" : "newest", &channel));
    assert_ok(tct_pool_stats_read(runtime, &pool));
    ck_assert_uint_eq(channel.written + channel.refused, 0);
    ck_assert_uint_eq(pool.accepted + pool.refused.not_running, 0);
    ck_assert_uint_eq(stats_of(runtime, "servo").queue.dropped.not_running, 0);
    ck_assert_uint_eq(tct_event_count(runtime, TCT_EVENT_LOG), 0);
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    assert_status(tct_wait(runtime, 0, NULL), TCT_TIMED_OUT);
    ck_assert(!is_readable(fd));
    assert_ok(tct_writer_write(writer, &value));
    ck_assert(is_readable(fd));
    assert_ok(tct_close(runtime));
}

static atomic_bool is_over;

static int run_until_over(void *context, const void *args, void *result)
{
    await(is_over);
    return 0;
}

TEST_IF(a_child_is_refused_whatever_needs_its_parents_threads, need_forks)
{
    struct tct_writer *writer;
    struct tct_reader *reader;
    struct tct_future future;
    int64_t value = 7;
    const struct tct_task task = {return_zero};
    start_servo(FORKED, do_nothing);
    assert_ok(tct_writer_open(runtime, "newest", 8, &writer, NULL));
    assert_ok(tct_reader_open(runtime, "newest", 8, &reader, NULL));
    assert_ok(tct_submit_auto(runtime, NULL, &(struct tct_task){run_until_over}, &future));

    const pid_t child = fork();
    if (child == 0) {
        child_assert(tct_writer_write(writer, &value) == TCT_INVALID);
        child_assert(tct_writer_borrow(writer) && tct_writer_publish(writer, TCT_NOW) == TCT_INVALID);
        child_assert(tct_reader_wait(reader, -1, &value, NULL) == TCT_INVALID);
        child_assert(tct_reader_fd(reader, &(int){0}, NULL) == TCT_INVALID);
        child_assert(tct_submit_auto(runtime, NULL, &task, NULL) == TCT_NOT_RUNNING);
        child_assert(dispatch(runtime, "servo", task).decision.status == TCT_NOT_RUNNING);
        child_assert(
            !tct_dispatch_auto(runtime, &(struct tct_task_options){TCT_INTENT_LOW_LATENCY, "fast"}, &task).accepted);
        child_assert(tct_future_wait(runtime, future, -1, NULL, 0) == TCT_INVALID);
        child_assert(tct_future_cancel(runtime, future) == TCT_INVALID);
        child_assert(tct_wait_for_completion(runtime, -1) == TCT_INVALID);
        child_assert(tct_timer_start(runtime, &(struct tct_timer_options){0}, &task, NULL) == TCT_INVALID);
        child_assert(tct_event_next(runtime, &(struct tct_event){0}) == TCT_INVALID);
        child_assert(tct_wait(runtime, -1, NULL) == TCT_INVALID);
        child_assert(tct_stop(runtime, NULL) == TCT_INVALID);
        child_assert(tct_reader_close(reader) == TCT_OK && tct_writer_close(writer) == TCT_OK);
        child_assert(tct_close(runtime) == TCT_OK);
        _exit(0);
    }
    ck_assert_int_eq(end_of(child), 0);
    is_over = true;
    assert_ok(tct_close(runtime));
}

static void *keep_reading(void *unused)
{
    while (!is_over)
        tct_executor_capabilities(runtime, NULL, 0);
    return NULL;
}

static void *keep_opening(void *unused)
{
    for (struct tct_reader *reader; !is_over; tct_reader_close(reader))
        tct_reader_open(runtime, "queue", 8, &reader, NULL);
    return NULL;
}

static void *keep_editing(void *out)
{
    while (!is_over) {
        tct_channel_add(runtime, &(struct tct_channel_config){"extra", TCT_CHANNEL_LATEST, 8}, NULL);
        tct_report_json(runtime, out);
        tct_channel_remove(runtime, "extra", NULL);
    }
    return NULL;
}

TEST_IF(a_child_does_not_hang_on_what_other_threads_were_doing, need_forks)
{
    void *(*const jobs[])(void *) = {keep_reading, keep_opening, keep_editing};
    pthread_t threads[LENGTH(jobs)];
    struct tct_writer *writer;
    FILE *out = fopen("/dev/null", "w");
    start_servo(FORKED, do_nothing);
    assert_ok(tct_writer_open(runtime, "queue", 8, &writer, NULL));
    for (int i = 0; i < LENGTH(jobs); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, jobs[i], out), 0);
    for (int round = 0; round < 20; round++) {
        const pid_t child = fork();
        if (child == 0) {
            use_own_runtime(round % 2 ? TCT_TIME_REAL : TCT_TIME_VIRTUAL);
            child_assert(tct_reader_open(runtime, "queue", 8, &(struct tct_reader *){NULL}, NULL) == TCT_INVALID);
            child_assert(tct_writer_close(writer) == TCT_OK);
            child_assert(tct_report_json(runtime, out) == TCT_OK);
            exit(0);
        }
        ck_assert_int_eq(end_of(child), 0);
    }
    is_over = true;
    for (int i = 0; i < LENGTH(jobs); i++)
        pthread_join(threads[i], NULL);
    assert_ok(tct_close(runtime));
}

static _Atomic pid_t forked_pid;

static int fork_in_task(void *context, const void *args, void *result)
{
    const pid_t child = fork();
    if (child == 0) {
        child_assert(!tct_task_cancelled());
        use_own_runtime(TCT_TIME_REAL);
        exit(0);
    }
    forked_pid = child;
    return 0;
}

static int fork_once_cancelled(void *has_begun, const void *args, void *result)
{
    *(atomic_bool *)has_begun = true;
    await(tct_task_cancelled());
    return fork_in_task(NULL, NULL, NULL);
}

TEST_EACH_IF(the_child_of_a_task_is_a_program_like_any_other, 2, need_forks)
{
    static atomic_bool has_begun;
    struct tct_future future;
    start_servo(SERVO, do_nothing);
    if (_i == 0) {
        ck_assert(dispatch(runtime, "servo", (struct tct_task){fork_in_task}).accepted);
    } else {
        assert_ok(tct_submit_auto(runtime, NULL, &(struct tct_task){fork_once_cancelled, NULL, &has_begun}, &future));
        await(has_begun);
        assert_status(tct_future_cancel(runtime, future), TCT_RUNNING);
    }
    await(forked_pid != 0);
    ck_assert_int_eq(end_of(forked_pid), 0);
    assert_ok(tct_close(runtime));
}

TEST_IF(the_child_of_an_attached_thread_can_attach_to_a_cycle_of_its_own, need_forks)
{
    struct tct_cycle *cycle;
    start_servo(ATTACHED_SERVO, do_nothing);
    assert_ok(tct_cycle_attach(runtime, "servo", &cycle, NULL));
    const pid_t child = fork();
    if (child == 0) {
        child_assert(tct_cycle_wait(cycle, NULL) == TCT_INVALID);
        child_assert(tct_cycle_attach(open_sim(ATTACHED_SERVO), "servo", &cycle, NULL) == TCT_OK);
        _exit(0);
    }
    ck_assert_int_eq(end_of(child), 0);
    assert_ok(tct_close(runtime));
}

TEST_IF(an_interrupt_ends_a_child_as_if_there_were_no_runtime, need_forks)
{
    signal(SIGINT, SIG_DFL);
    start_servo(SERVO, do_nothing);
    assert_ok(tct_handle_signals(runtime, NULL));
    const pid_t child = fork();
    if (child == 0)
        _exit(raise(SIGINT));
    ck_assert_int_eq(end_of(child), -SIGINT);
    ck_assert(!tct_stop_is_pending(runtime));
    assert_ok(tct_close(runtime));
}
