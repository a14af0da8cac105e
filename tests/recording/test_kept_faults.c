/* The time around a fault: keeping it, and saving it unasked. */
#include "../support/program.h"
#include "recordings.h"

#include <glob.h>
#include <stdlib.h>

#define FILE_PATH scratch("out.mcap")

static struct tct_writer *writer;
static int64_t count;

static int count_up(const struct tct_tick *tick, void *context)
{
    int64_t value[8] = {++count};
    return (int)tct_writer_write(writer, value);
}

static void bind_counter(void)
{
    count = 0;
    writer = open_writer(runtime, "c", 64);
    assert_ok(tct_bind(runtime, "servo.count", count_up, NULL, NULL));
    assert_ok(tct_state_keep(runtime, "servo", "count", &count, sizeof count, NULL));
}

static void hear_fault(const struct tct_fault_info *fault, void *context)
{
}

/* With 16MiB, the ring holds about a minute. */
static void open_counter(struct tct_runtime *(*open)(const char *), const char *memory, const char *save)
{
    char text[1024];
    snprintf(text, sizeof text,
             "record: {memory: %s%s%s}\nchannels: [{name: c, kind: latest, type: 'int64[8]'}]\n"
             "params: {kp: {type: float64, default: 60}}\n"
             "cycles: [{name: servo, rate: 1kHz, tasks: [{name: count, when: always, replay: true}]}]",
             memory, save ? ", save: " : "", save ? save : "");
    runtime = open(text);
    assert_ok(tct_fault_handler(runtime, hear_fault, NULL, NULL));
    bind_counter();
}

static void fault_after(int64_t duration_ns, const char *why)
{
    assert_ok(tct_sim_advance(runtime, duration_ns));
    tct_log(runtime, "about to fault: %s", why);
    assert_ok(tct_fault(runtime, 1, why));
    assert_ok(tct_sim_advance(runtime, 10 * TCT_MS));
    assert_ok(tct_rearm(runtime, NULL));
}

static void dump_own(void)
{
    assert_ok(tct_record_begin(runtime, FILE_PATH, true, NULL));
    assert_ok(tct_record_end(runtime, NULL, NULL));
}

/* Whether it has every tick of that time, in milliseconds. */
static bool has_ticks(const char *path, int64_t from, int64_t until)
{
    const struct topic_values topic = topic_in(path, "c");
    int64_t found = 0;
    for (size_t i = 0; i < topic.count; i++)
        found += number_in(topic, i) >= from && number_in(topic, i) < until;
    return found == until - from;
}

static struct tct_replay_result replay(const char *path)
{
    assert_ok(tct_replay_open(path, &runtime, NULL));
    bind_counter();
    return finish_replay(runtime);
}

TEST(the_time_around_each_fault_outlasts_the_ring_and_replays)
{
    open_counter(open_sim, "8MiB", NULL);
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_params_set(runtime, "kp: 70", NULL));
    fault_after(40 * TCT_S, "first");
    fault_after(40 * TCT_S, "second");
    for (int i = 0; i < 600; i++) { /* which pushes the earlier lines out of the log */
        tct_log(runtime, "later");
        assert_ok(tct_sim_advance(runtime, TCT_S / 10));
    }
    dump_own();
    assert_ok(tct_close(runtime));

    ck_assert(has_ticks(FILE_PATH, 30100, 42000) && has_ticks(FILE_PATH, 70100, 82000));
    ck_assert(has_ticks(FILE_PATH, 120000, 140000));
    ck_assert(!has_ticks(FILE_PATH, 50000, 50001) && !has_ticks(FILE_PATH, 90000, 90001));
    assert_has(lines_in(FILE_PATH, "tactus/log"), "about to fault: first");
    assert_has(lines_in(FILE_PATH, "tactus/faults"), "second");
    assert_has(lines_in(FILE_PATH, "tactus/params"), "70");
    assert_has(lines_in(FILE_PATH, "tactus/lost"), "\"was_overwritten\": true");
    ck_assert_uint_eq(topic_in(FILE_PATH, "tactus/lost").count, 2);
    const struct tct_replay_result result = replay(FILE_PATH);
    assert_identical(result);
    ck_assert_uint_gt(result.compared, 42000);
}

TEST(newer_faults_take_the_room_of_the_oldest)
{
    open_counter(open_sim, "1MiB", NULL);
    assert_ok(tct_start(runtime, NULL));
    for (int i = 0; i < 5; i++)
        fault_after(9990 * TCT_MS, "again");
    assert_ok(tct_sim_advance(runtime, 10 * TCT_S));
    dump_own();
    ck_assert(has_ticks(FILE_PATH, 49000, 50200) && has_ticks(FILE_PATH, 39000, 40200));
    ck_assert(!has_ticks(FILE_PATH, 9900, 9901));
    tct_close(runtime);
}

static glob_t saved;

static size_t find_saved(void)
{
    globfree(&saved);
    saved = (glob_t){0};
    glob(scratch("falls/deep/test-*.mcap"), 0, NULL, &saved);
    return saved.gl_pathc;
}

static bool is_any_saved_with(int64_t from, int64_t until)
{
    for (size_t i = 0; i < saved.gl_pathc; i++)
        if (has_ticks(saved.gl_pathv[i], from, until))
            return true;
    return false;
}

TEST(each_fault_is_saved_and_one_just_before_the_close_too)
{
    open_counter(open_sim, "16MiB", scratch("falls/deep"));
    assert_ok(tct_start(runtime, NULL));
    fault_after(20 * TCT_S, "first");
    ck_assert_uint_eq(find_saved(), 0);
    fault_after(20 * TCT_S, "second");
    ck_assert_uint_eq(find_saved(), 1);
    ck_assert(is_any_saved_with(10100, 22000) && !is_any_saved_with(9000, 9001));
    assert_ok(tct_close(runtime));
    ck_assert_uint_eq(find_saved(), 2);
    ck_assert(is_any_saved_with(30100, 40010));
    for (size_t i = 0; i < 2; i++) {
        const struct tct_replay_result result = replay(saved.gl_pathv[i]);
        assert_identical(result);
    }
    ck_assert_uint_eq(find_saved(), 2);
}

TEST(a_flood_of_faults_is_saved_in_a_few_files_that_leave_nothing_out)
{
    open_counter(open_sim, "16MiB", scratch("falls/deep"));
    assert_ok(tct_start(runtime, NULL));
    for (int i = 0; i < 250; i++)
        fault_after(10 * TCT_MS, "again");
    assert_ok(tct_close(runtime));
    ck_assert_uint_eq(find_saved(), 3);
    for (int64_t from = 1; from < 4900; from += 100)
        ck_assert(is_any_saved_with(from, from + 100));
}

TEST(a_directory_that_cannot_be_written_is_an_event)
{
    open_counter(open_sim, "1MiB", "/dev/null/falls");
    assert_ok(tct_start(runtime, NULL));
    fault_after(TCT_S, "once");
    assert_ok(tct_sim_advance(runtime, 3 * TCT_S));
    struct tct_event event;
    ck_assert_int_eq(drain_events(runtime, TCT_EVENT_HOST, &event), 1);
    assert_has(event.message, "could not be saved");
    tct_close(runtime);
}

static int die(const struct tct_tick *tick, void *context)
{
    if (count == 300)
        raise(SIGKILL);
    return count_up(tick, context);
}

TEST(the_next_start_saves_what_a_killed_process_left_once)
{
    const pid_t robot = fork();
    if (robot == 0) {
        open_counter(open_real, "1MiB", scratch("falls/deep"));
        assert_ok(tct_bind(runtime, "servo.count", die, NULL, NULL));
        assert_ok(tct_start(runtime, NULL));
        tct_wait(runtime, -1, NULL);
    }
    waitpid(robot, NULL, 0);
    for (int start = 0; start < 2; start++) {
        open_counter(open_real, "1MiB", scratch("falls/deep"));
        dump("test", 1, FILE_PATH);
        assert_ok(tct_close(runtime));
        ck_assert_uint_eq(find_saved(), 1);
    }
    ck_assert(is_any_saved_with(1, 301) && has_ticks(FILE_PATH, 1, 301));
    ck_assert_uint_gt(topic_in(saved.gl_pathv[0], "tactus/counters").count, 0);
}
