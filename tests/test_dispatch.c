/* Routing, queues, ownership and accounting. */
#include "support/rig.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

static struct tally tally;

static struct tct_runtime *start_with_queue(const char *queue)
{
    char text[256];
    snprintf(text, sizeof text, "cycles: [{name: servo, rate: 1kHz, queue: {%s}}]", queue);
    struct tct_runtime *runtime = open_sim(text);
    assert_ok(tct_start(runtime, NULL));
    return runtime;
}

static const int capacities[] = {1, 5, 1000};

TEST_EACH(capacity_is_exact_on_every_lap, LENGTH(capacities))
{
    char queue[64];
    snprintf(queue, sizeof queue, "capacity: %d, per_tick: 1000", capacities[_i]);
    struct tct_runtime *runtime = start_with_queue(queue);
    for (int lap = 1; lap <= 5; lap++) {
        int accepted = 0;
        while (dispatch(runtime, "servo", tallied(&tally)).accepted)
            accepted++;
        ck_assert_int_eq(accepted, capacities[_i]);
        ck_assert_uint_eq(stats_of(runtime, "servo").queue.depth, accepted);
        assert_ok(tct_sim_advance(runtime, TCT_MS));
        ck_assert_uint_eq(tally.cleanups[TCT_OK], (uint64_t)lap * accepted);
    }
    ck_assert_uint_eq(stats_of(runtime, "servo").queue.peak, capacities[_i]);
    tct_close(runtime);
}

TEST(a_flood_is_counted_exactly_and_makes_one_event)
{
    struct tct_runtime *runtime = start_with_queue("capacity: 8");
    for (int i = 0; i < 1000; i++)
        dispatch(runtime, "servo", tallied(&tally));
    assert_ok(tct_sim_advance(runtime, 5 * TCT_S));
    ck_assert_uint_eq(stats_of(runtime, "servo").queue.dropped.full, 992);
    ck_assert_uint_eq(tct_event_count(runtime, TCT_EVENT_DROP), 992);
    struct tct_event event;
    ck_assert_int_eq(drain_events(runtime, TCT_EVENT_DROP, &event), 1);
    ck_assert_uint_eq(event.count, 992);
    ck_assert_str_eq(event.source, "servo");
    ck_assert_str_eq(event.message, "a task was refused: the queue is full (and 991 more)");
    ck_assert_uint_eq(tally.runs, 8);
    tct_close(runtime);
}

static int succeed(void *context, const void *args, void *result)
{
    return 0;
}

static const char big[65];
static const struct {
    struct tct_task_options options;
    struct tct_task task;
    enum tct_reason reason;
    enum tct_status status;
} routes[] = {
#define QUEUE TCT_INTENT_REALTIME_QUEUE
    {{QUEUE, "servo"}, {succeed, .args = big, 64}, TCT_REASON_PREFERRED_EXECUTOR, TCT_OK},
    {{QUEUE, "servo"}, {succeed, .args = big, 65}, TCT_REASON_REJECTED, TCT_TOO_BIG},
    {{QUEUE, "servo"}, {succeed, .args_size = 1}, TCT_REASON_REJECTED, TCT_INVALID},
    {{QUEUE, "servo"}, {succeed, .result_size = 1}, TCT_REASON_REJECTED, TCT_INVALID},
    {{QUEUE, "servo", .deadline_ns = -1}, {succeed}, TCT_REASON_REJECTED, TCT_INVALID},
    {{QUEUE, "servo"}, {NULL}, TCT_REASON_REJECTED, TCT_INVALID},
    {{QUEUE, NULL}, {succeed}, TCT_REASON_REJECTED, TCT_INVALID},
    {{QUEUE, "serv"}, {succeed}, TCT_REASON_BACKEND_UNAVAILABLE, TCT_NOT_FOUND},
    {{QUEUE, "Servo"}, {succeed}, TCT_REASON_BACKEND_UNAVAILABLE, TCT_NOT_FOUND},
    {{QUEUE, ""}, {succeed}, TCT_REASON_BACKEND_UNAVAILABLE, TCT_NOT_FOUND},
    {{TCT_INTENT_AUTO, "servo"}, {succeed}, TCT_REASON_REJECTED, TCT_WRONG_INTENT},
    {{TCT_INTENT_GENERAL_CPU, "none"}, {succeed}, TCT_REASON_REJECTED, TCT_WRONG_INTENT},
    {{TCT_INTENT_LOW_LATENCY, "servo"}, {succeed}, TCT_REASON_REJECTED, TCT_WRONG_INTENT},
    {{TCT_INTENT_BLOCKING_WORKER, "servo"}, {succeed}, TCT_REASON_REJECTED, TCT_WRONG_INTENT},
};

TEST_EACH(routing_gives_its_reason_and_a_refusal_calls_nothing, LENGTH(routes))
{
    struct tct_runtime *runtime = start_with_queue("");
    ck_assert_int_eq(tct_last_routing_decision().reason, TCT_REASON_NONE);
    struct tct_task task = routes[_i].task;
    task.cleanup = tallied(&tally).cleanup;
    task.context = &tally;
    const struct tct_dispatch_result result = tct_dispatch_auto(runtime, &routes[_i].options, &task);
    const char *name = routes[_i].options.preferred_executor;
    ck_assert_int_eq(result.accepted, routes[_i].status == TCT_OK);
    const struct tct_routing_decision decisions[] = {result.decision, tct_last_routing_decision()};
    for (int i = 0; i < 2; i++) {
        ck_assert_int_eq(decisions[i].reason, routes[_i].reason);
        assert_status(decisions[i].status, routes[_i].status);
        ck_assert_str_eq(decisions[i].executor, name ? name : "");
        ck_assert(!decisions[i].fell_back);
    }
    char text[256];
    assert_has(tct_routing_text(&result.decision, text, sizeof text), result.accepted ? "accepted" : "refused");
    ck_assert_uint_eq(tct_event_count(runtime, TCT_EVENT_REJECTION), !result.accepted);
    tct_close(runtime);
    ck_assert_uint_eq(tally.cleanups[TCT_NOT_RUNNING], result.accepted);
}

TEST(null_arguments_are_refused)
{
    struct tct_runtime *runtime = start_with_queue("");
    ck_assert(!tct_dispatch_auto(runtime, NULL, NULL).accepted);
    ck_assert(!tct_dispatch_auto(runtime, &routes[0].options, NULL).accepted);
    ck_assert(!tct_dispatch_auto(NULL, &routes[0].options, &routes[0].task).accepted);
    assert_status(tct_dispatch_to(runtime, (struct tct_executor_handle){0}, NULL, &routes[0].task), TCT_NOT_FOUND);
    tct_close(runtime);
}

TEST(a_stop_drops_the_backlog_and_closes_the_intake_until_a_restart)
{
    struct tct_runtime *runtime = open_sim("cycles: [{name: servo, rate: 1kHz}]");
    ck_assert_int_eq(dispatch(runtime, "servo", tallied(&tally)).decision.reason, TCT_REASON_NOT_RUNNING);
    assert_ok(tct_start(runtime, NULL));
    for (int i = 0; i < 3; i++)
        ck_assert(dispatch(runtime, "servo", tallied(&tally)).accepted);
    struct tct_capabilities list[2];
    ck_assert_uint_eq(tct_executor_capabilities(runtime, list, 2), 2);
    const struct tct_capabilities seen = list[1];
    ck_assert(seen.registered && seen.running && seen.takes_dispatch && !seen.takes_futures && !seen.takes_gpu_work);
    ck_assert(seen.backend == TCT_BACKEND_CYCLE && seen.depth == 3 && seen.capacity == 256);

    assert_ok(tct_stop(runtime, NULL));
    ck_assert_uint_eq(tally.cleanups[TCT_NOT_RUNNING], 3);
    ck_assert(!dispatch(runtime, "servo", tallied(&tally)).accepted);
    const struct tct_queue_stats queue = stats_of(runtime, "servo").queue;
    ck_assert(queue.accepted == 3 && queue.dropped.at_stop == 3 && queue.depth == 0 && queue.dropped.not_running == 2);

    assert_ok(tct_start(runtime, NULL));
    ck_assert(dispatch(runtime, "servo", tallied(&tally)).accepted);
    assert_ok(tct_sim_advance(runtime, TCT_MS));
    ck_assert_uint_eq(tally.runs, 1);
    tct_close(runtime);
}

static int spend(void *runtime, const void *args, void *result)
{
    tct_sim_spend(runtime, *(const int64_t *)args);
    return 0;
}

static const struct {
    const char *queue;
    int64_t each_us;
    uint64_t per_tick;
} limits[] = {
    {"per_tick: 3", 0, 3}, {"budget: 30us", 10, 3}, {"budget: 31us", 10, 4}, {"", 100, 9}, {"budget: 1us", 500, 1},
};

TEST_EACH(a_tick_runs_its_share_of_the_queue, LENGTH(limits))
{
    struct tct_runtime *runtime = start_with_queue(limits[_i].queue);
    const int64_t each_ns = limits[_i].each_us * TCT_US;
    for (int i = 0; i < 50; i++)
        dispatch(runtime, "servo", (struct tct_task){spend, .context = runtime, &each_ns, sizeof each_ns});
    assert_ok(tct_sim_advance(runtime, 2 * TCT_MS));
    ck_assert_uint_eq(stats_of(runtime, "servo").queue.executed, 2 * limits[_i].per_tick);
    ck_assert_uint_eq(stats_of(runtime, "servo").deadline_misses, 0);
    tct_close(runtime);
}

static int return_error(void *context, const void *args, void *result)
{
    return 42;
}

TEST(a_late_tick_drops_expired_tasks_and_still_runs_one)
{
    static struct probe probe = {.spend_ns = {950 * TCT_US}};
    struct tct_runtime *runtime = open_sim("cycles: [{name: servo, rate: 1kHz, tasks: [{name: t}]}]");
    bind_probe(runtime, "servo.t", &probe);
    assert_ok(tct_start(runtime, NULL));
    struct tct_task_options options = {QUEUE, "servo", .deadline_ns = 949 * TCT_US};
    struct tct_task task = tallied(&tally);
    tct_dispatch_auto(runtime, &options, &task);
    tct_dispatch_auto(runtime, &options, &task);
    options.deadline_ns = 950 * TCT_US;
    tct_dispatch_auto(runtime, &options, &task);
    task.run = return_error;
    dispatch(runtime, "servo", task);

    assert_ok(tct_sim_advance(runtime, TCT_MS));
    ck_assert(tally.runs == 1 && tally.cleanups[TCT_EXPIRED] == 2 && tally.cleanups[TCT_TASK_FAILED] == 0);
    assert_ok(tct_sim_advance(runtime, TCT_MS));
    ck_assert_uint_eq(tally.cleanups[TCT_TASK_FAILED], 1);
    const struct tct_queue_stats queue = stats_of(runtime, "servo").queue;
    ck_assert(queue.accepted == 4 && queue.executed == 2 && queue.errors == 1 && queue.dropped.expired == 2);
    struct tct_event event;
    ck_assert_int_eq(drain_events(runtime, TCT_EVENT_TASK_ERROR, &event), 1);
    ck_assert_int_eq(event.code, 42);
    tct_close(runtime);
}

static int check_pattern(void *size, const void *args, void *result)
{
    ck_assert_uint_eq((uintptr_t)args % _Alignof(max_align_t), 0);
    for (size_t i = 0; i < *(size_t *)size; i++)
        ck_assert_int_eq(((const unsigned char *)args)[i], (unsigned char)(i + *(size_t *)size));
    tally.runs++;
    return 0;
}

static void count_any(void *context, enum tct_status outcome)
{
    tally.cleanups[outcome]++;
}

TEST(arguments_of_every_size_are_copied_whole)
{
    struct tct_runtime *runtime = start_with_queue("args: 152, per_tick: 256");
    static size_t sizes[153];
    for (size_t size = 0; size <= 152; size++) {
        unsigned char *args = malloc(size + (size == 0));
        for (size_t i = 0; i < size; i++)
            args[i] = (unsigned char)(i + size);
        sizes[size] = size;
        ck_assert(
            dispatch(runtime, "servo", (struct tct_task){check_pattern, count_any, &sizes[size], args, size}).accepted);
        free(args);
    }
    assert_ok(tct_sim_advance(runtime, TCT_MS));
    ck_assert(tally.runs == 153 && tally.cleanups[TCT_OK] == 153);
    tct_close(runtime);
}

static void name_of(int number, char name[TCT_NAME_SIZE])
{
    snprintf(name, TCT_NAME_SIZE, "%0*d", number % 63 + 1, number);
}

TEST(each_of_256_names_reaches_its_own_cycle)
{
    struct tct_runtime *runtime = open_sim("");
    assert_ok(tct_start(runtime, NULL));
    char name[TCT_NAME_SIZE];
    const struct tct_cycle_config config = {name, TCT_S};
    for (int i = 0; i <= TCT_MAX_CYCLES; i++) {
        name_of(i, name);
        assert_status(tct_cycle_add(runtime, &config, NULL), i < TCT_MAX_CYCLES ? TCT_OK : TCT_BAD_TABLE);
    }
    for (int i = 0; i < TCT_MAX_CYCLES; i++) {
        name_of(i, name);
        if (i % 8 == 0)
            assert_ok(tct_cycle_remove(runtime, name, NULL));
    }
    for (int i = 0; i < TCT_MAX_CYCLES; i++) {
        name_of(i, name);
        ck_assert_int_eq(dispatch(runtime, name, tallied(&tally)).accepted, i % 8 != 0);
        if (i % 8 != 0)
            ck_assert_uint_eq(stats_of(runtime, name).queue.accepted, 1);
    }
    tct_close(runtime);
}

TEST(a_handle_outlives_its_executor_and_never_means_another)
{
    struct tct_runtime *runtime = start_with_queue("");
    struct tct_runtime *other = start_with_queue("");
    struct tct_executor_handle handle;
    assert_status(tct_executor_resolve(runtime, "none", &handle), TCT_NOT_FOUND);
    assert_ok(tct_executor_resolve(runtime, "servo", &handle));
    const struct tct_task task = tallied(&tally);
    assert_status(tct_dispatch_to(other, handle, NULL, &task), TCT_NOT_FOUND);
    assert_ok(tct_dispatch_to(runtime, handle, NULL, &task));

    assert_ok(tct_cycle_remove(runtime, "servo", NULL));
    const struct tct_routing_decision last = tct_last_routing_decision();
    ck_assert_str_eq(last.executor, "servo");
    ck_assert_uint_eq(tally.cleanups[TCT_NOT_RUNNING], 1);
    assert_ok(tct_cycle_add(runtime, &(struct tct_cycle_config){"servo", TCT_MS}, NULL));
    assert_status(tct_dispatch_to(runtime, handle, NULL, &task), TCT_NOT_FOUND);
    ck_assert_uint_eq(stats_of(runtime, "servo").queue.accepted, 0);
    tct_close(runtime);
    tct_close(other);
}

static atomic_bool release_cleanups;

static void stall(void *context, enum tct_status outcome)
{
    await(release_cleanups);
    count_any(context, outcome);
}

TEST(stalled_cleanups_hold_up_only_tasks_that_have_one)
{
    struct tct_runtime *runtime = open_real("cycles: [{name: servo, rate: 1kHz, queue: {capacity: 64}}]");
    assert_ok(tct_start(runtime, NULL));
    uint64_t accepted = 0;
    while (accepted < 64 + 1024 + 1)
        accepted += dispatch(runtime, "servo", (struct tct_task){succeed, stall}).accepted ? 1 : (nap(), 0);
    await(stats_of(runtime, "servo").queue.executed == accepted);
    assert_status(dispatch(runtime, "servo", (struct tct_task){succeed, stall}).decision.status, TCT_FULL);
    ck_assert(dispatch(runtime, "servo", (struct tct_task){succeed}).accepted);
    release_cleanups = true;
    assert_ok(tct_stop(runtime, NULL));
    ck_assert_uint_eq(tally.cleanups[TCT_OK], accepted);
    tct_close(runtime);
}

/* Producers against stops, removals and restarts, on real threads. */
enum {
    PRODUCERS = 3
};

static struct tct_runtime *raced;
static atomic_bool race_over;
static _Thread_local bool runs_tasks;
static _Atomic uint64_t wrongs;

static struct producer {
    pthread_t thread;
    _Atomic uint64_t accepted;
    uint64_t last_run; /* the loop's */
    _Atomic uint64_t runs, cleanups;
} producers[PRODUCERS];

static int run_in_order(void *context, const void *args, void *result)
{
    struct producer *producer = context;
    runs_tasks = true;
    wrongs += *(const uint64_t *)args <= producer->last_run;
    producer->last_run = *(const uint64_t *)args;
    producer->runs++;
    return 0;
}

static void clean_off_the_loop(void *context, enum tct_status outcome)
{
    wrongs += runs_tasks;
    ((struct producer *)context)->cleanups++;
}

static void *produce(void *context)
{
    struct producer *producer = context;
    struct tct_executor_handle handle = {0};
    for (uint64_t number = 1; !race_over; number++) {
        const struct tct_task task = {run_in_order, clean_off_the_loop, producer, &number, sizeof number};
        if (number % 64 == 0)
            tct_executor_resolve(raced, "servo", &handle);
        bool taken =
            number % 2 ? dispatch(raced, "servo", task).accepted : !tct_dispatch_to(raced, handle, NULL, &task);
        producer->accepted += taken;
        struct tct_cycle_stats stats;
        if (!taken && tct_cycle_stats_read(raced, "servo", &stats) == TCT_OK)
            wrongs += stats.queue.depth > stats.queue.capacity;
        if (!taken)
            sched_yield();
    }
    return NULL;
}

TEST_EACH(producers_race_stops_and_removals_and_nothing_is_lost, 2)
{
    const struct tct_cycle_config servo = {"servo", 200 * TCT_US, .spin_ns = TCT_SPIN_OFF, .queue.capacity = {37}};
    raced = open_real("");
    assert_ok(tct_cycle_add(raced, &servo, NULL));
    assert_ok(tct_start(raced, NULL));
    for (int i = 0; i < PRODUCERS; i++)
        pthread_create(&producers[i].thread, NULL, produce, &producers[i]);

    for (int round = 0; round < 30; round++) {
        uint64_t executed = stats_of(raced, "servo").queue.executed;
        await(stats_of(raced, "servo").queue.executed > executed + 100);
        if (_i == 1) {
            assert_ok(tct_cycle_remove(raced, "servo", NULL));
            assert_ok(tct_cycle_add(raced, &servo, NULL));
            continue;
        }
        assert_ok(tct_stop(raced, NULL));
        const struct tct_queue_stats queue = stats_of(raced, "servo").queue;
        ck_assert_uint_eq(producers[0].cleanups + producers[1].cleanups + producers[2].cleanups, queue.accepted);
        ck_assert_uint_eq(producers[0].runs + producers[1].runs + producers[2].runs, queue.executed);
        ck_assert_uint_eq(queue.executed + queue.dropped.at_stop, queue.accepted);
        nap();
        ck_assert_uint_eq(stats_of(raced, "servo").queue.accepted, queue.accepted);
        assert_ok(tct_start(raced, NULL));
    }
    assert_ok(tct_stop(raced, NULL));
    race_over = true;
    for (int i = 0; i < PRODUCERS; i++) {
        pthread_join(producers[i].thread, NULL);
        ck_assert_uint_eq(producers[i].cleanups, producers[i].accepted);
    }
    ck_assert_uint_eq(wrongs, 0);
    tct_close(raced);
}
