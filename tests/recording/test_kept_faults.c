/* The time around a fault: keeping it, and saving it unasked. */
#include "../support/program.h"
#include "record/box/box.h"
#include "record/keeping.h"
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

static int read_late(const struct tct_tick *tick, void *reader)
{
    int64_t value[8];
    tct_sim_spend(runtime, 900 * TCT_US);
    return (int)tct_reader_read(reader, value, NULL);
}

static void bind_late_reader(void)
{
    bind_counter();
    assert_ok(tct_bind(runtime, "servo.read", read_late, open_reader(runtime, "c", 64), NULL));
}

TEST_EACH(kept_time_that_ends_inside_a_task_replays, 4)
{
    runtime = open_sim("record: {memory: 1MiB}\nchannels: [{name: c, kind: latest, type: 'int64[8]'}]\n"
                       "cycles: [{name: servo, rate: 1kHz, tasks: [{name: count, when: always, replay: true},\n"
                       "  {name: read, when: always, replay: true}]}]");
    assert_ok(tct_fault_handler(runtime, hear_fault, NULL, NULL));
    bind_late_reader();
    assert_ok(tct_start(runtime, NULL));
    fault_after(TCT_S + _i * 1250 * TCT_US, "first");
    assert_ok(tct_sim_advance(runtime, 10 * TCT_S));
    dump_own();
    assert_ok(tct_close(runtime));

    assert_ok(tct_replay_open(FILE_PATH, &runtime, NULL));
    bind_late_reader();
    const struct tct_replay_result result = finish_replay(runtime);
    assert_identical(result);
    ck_assert(has_note(&result, "no longer had the time after"));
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

/* As when the thread that keeps it gets no CPU for a while. Each entry has its number as its time. */
TEST(a_flood_after_a_fault_does_not_push_out_what_led_up_to_it)
{
    static struct keeping keeping;
    struct box_memory memory;
    struct box *box;
    ck_assert_int_eq(box_memory_create(&memory, box_shape_for(1 << 20, 4096), -1), 0);
    ck_assert_int_eq(box_create(&memory, (struct box_choice){.ring_bytes = 1 << 20}, false, &box), 0);
    for (int64_t i = 1; i <= 900; i++)
        box_put_bytes(box, (struct entry){.kind = ENTRY_REPORT, .time_ns = i}, (char[1000]){0}, 1000);
    keeping.memory = &box->lanes.memory;
    keeping_open(&keeping, 0, 200, TCT_FOREVER);
    ck_assert(keeping_advance(&keeping, 900));

    int64_t from_ns = TCT_FOREVER;
    int64_t until_ns = 0;
    for (size_t i = memory.shape.block_count; i < 2 * memory.shape.block_count; i++) {
        struct block_facts block;
        const uint64_t stamp = atomic_load(&box_head(&memory)->stamps[i]);
        if (stamp != 0 && box_read_facts(&memory, i, stamp, &block)) {
            from_ns = min_i64(from_ns, block.from_ns);
            until_ns = max_i64(until_ns, block.until_ns);
        }
    }
    ck_assert(from_ns == 1 && until_ns > 400 && until_ns < 600);
    box_destroy(box);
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

static bool crashes;

static int end_process(const struct tct_tick *tick, void *context)
{
    if (count == 300 && crashes)
        raise(SIGSEGV);
    if (count == 300) {
        tct_fault(runtime, 1, "the end");
        exit(3);
    }
    return count_up(tick, context);
}

/* A robot that has fallen is switched off, and has no next start with the same shared memory. */
TEST_EACH_IF(an_exit_or_a_crash_ends_the_recording_and_saves_the_fault, 4, need_forks)
{
    const bool is_virtual = _i / 2;
    crashes = _i % 2;
    const pid_t robot = fork();
    if (robot == 0) {
        open_counter(is_virtual ? open_sim : open_real, "1MiB", scratch("falls/deep"));
        assert_ok(tct_bind(runtime, "servo.count", end_process, NULL, NULL));
        assert_ok(tct_handle_signals(runtime, NULL));
        assert_ok(tct_record_begin(runtime, FILE_PATH, false, NULL));
        assert_ok(tct_start(runtime, NULL));
        tct_wait(runtime, -1, NULL);
        for (;;)
            pause();
    }
    ck_assert_int_eq(end_of(robot), crashes ? -SIGSEGV : 3);
    ck_assert(has_ticks(FILE_PATH, 1, 301));
    const struct tct_replay_result result = replay(FILE_PATH);
    ck_assert(!result.identical);
    assert_has(result.causes[!crashes], "in the recording it hung or crashed");
    if (is_virtual)
        return;
    open_counter(open_real, "1MiB", scratch("falls/deep"));
    ck_assert(find_saved() == 1 && is_any_saved_with(1, 301));
    assert_ok(tct_close(runtime));
    ck_assert_uint_eq(find_saved(), 1);
}

TEST_IF(a_crash_long_after_a_fault_is_saved_too, need_forks)
{
    const pid_t robot = fork();
    if (robot == 0) {
        open_counter(open_real, "1MiB", scratch("falls/deep"));
        assert_ok(tct_handle_signals(runtime, NULL));
        assert_ok(tct_start(runtime, NULL));
        tct_fault(runtime, 1, "the first");
        await(find_saved() == 1);
        raise(SIGSEGV);
    }
    ck_assert_int_eq(end_of(robot), -SIGSEGV);
    ck_assert_uint_eq(find_saved(), 2);
}

TEST_IF(a_forked_child_leaves_the_recording_to_its_parent, need_forks)
{
    open_counter(open_sim, "1MiB", NULL);
    assert_ok(tct_record_begin(runtime, FILE_PATH, false, NULL));
    assert_ok(tct_start_for(runtime, TCT_S, NULL));
    const pid_t copy = fork();
    assert_ok(tct_wait(runtime, -1, NULL));
    if (copy == 0)
        _exit(tct_record_end(runtime, NULL, NULL) != TCT_NOT_RUNNING || tct_close(runtime) != TCT_OK);
    ck_assert_int_eq(end_of(copy), 0);
    assert_ok(tct_close(runtime));
    ck_assert_uint_eq(topic_in(FILE_PATH, "c").count, 1000);
}
