/* What the black box records, and what it says of what it has lost. */
#include "../support/program.h"
#include "recordings.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

#define FILE_PATH scratch("out.mcap")

static struct tct_error error;

static const char *box_path(void)
{
    static char path[512];
    snprintf(path, sizeof path, "%s/tactus-box.%u.test", getenv("TACTUS_SHM_DIR"), geteuid());
    return path;
}

static void write_numbers(struct tct_writer *writer, int64_t from, int64_t until)
{
    static int64_t value[1 << 13];
    for (value[0] = from; value[0] < until; value[0]++)
        ck_assert_int_eq(tct_writer_write(writer, value), TCT_OK);
}

/* Returns the first of them. */
static int64_t assert_counts_up_to(struct topic_values topic, int64_t last)
{
    const int64_t first = last + 1 - (int64_t)topic.count;
    for (size_t i = 0; i < topic.count; i++)
        if (number_in(topic, i) != first + (int64_t)i || topic.sequences[i] != (uint64_t)first + i)
            ck_abort_msg("value %zu of %zu is %lld", i, topic.count, (long long)number_in(topic, i));
    return first;
}

static struct tct_recorder *begin_recorder(void)
{
    struct tct_recorder *recorder;
    assert_ok(tct_recorder_open("test", 0, &recorder, NULL));
    assert_ok(tct_recorder_begin(recorder, FILE_PATH, false, NULL));
    assert_ok(tct_recorder_poll(recorder, NULL));
    return recorder;
}

TEST(a_table_has_one_if_it_has_a_typed_channel_and_does_not_say_off)
{
    static const struct {
        const char *table;
        bool has_one;
    } cases[] = {
        {"channels: [{name: c, kind: latest, type: int64}]", true},
        {"channels: [{name: c, kind: latest, type: int64}]\nrecord: off", false},
        {"channels: [{name: c, kind: latest, size: 8}]", false},
        {"record: on", true},
        {"record: {memory: 1MiB}", true},
        {"cycles: [{name: servo, period: 1ms, tasks: [{name: a, replay: true}]}]", true},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        runtime = open_real(cases[i].table);
        ck_assert_msg((access(box_path(), F_OK) == 0) == cases[i].has_one, "%s", cases[i].table);
        assert_ok(tct_close(runtime));
        ck_assert_int_ne(access(box_path(), F_OK), 0);
    }
}

TEST_EACH(only_peers_may_read_it_whoever_may_read_the_counters, 2)
{
    runtime = open_real(_i ? "record: on\npeers: group" : "record: on\ntelemetry: {readers: all}");
    struct stat file;
    ck_assert_int_eq(stat(box_path(), &file), 0);
    ck_assert_int_eq(file.st_mode & 0777, _i ? 0640 : 0600);
    tct_close(runtime);
}

TEST(a_wrong_record_section_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {
        {"record: {channels: [nobody]}", "there is no channel \"nobody\""},
        {"record: {memory: 1KiB}", "out of range"},
        {"record: maybe", "is not one of on, off"},
        {"record: {channels: [big]}\nchannels: [{name: big, kind: latest, size: 3MiB}]", "an eighth of `memory`"},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        char text[256];
        snprintf(text, sizeof text, "tactus: 1\n%s", cases[i][0]);
        assert_status(tct_sim_open(table_with(text), &runtime, &error), TCT_BAD_TABLE);
        assert_has(error.message, cases[i][1]);
    }
}

TEST_EACH(small_typed_channels_are_recorded_unless_the_table_names_others, 2)
{
    char text[512];
    snprintf(text, sizeof text,
             "channels: [{name: small, kind: topic, type: int64}, {name: large, kind: latest, type: 'uint8[65537]'},\n"
             "  {name: plain, kind: latest, size: 8}]\n%s",
             _i ? "record: {channels: [large, plain]}" : "");
    runtime = open_sim(text);
    assert_ok(tct_record_begin(runtime, FILE_PATH, false, NULL));
    assert_ok(tct_channel_add(runtime, &(struct tct_channel_config){"late", TCT_CHANNEL_FIFO, .type = "int64"}, NULL));
    write_numbers(open_writer(runtime, "plain", 8), 1, 4);
    write_numbers(open_writer(runtime, "late", 8), 1, 4);
    assert_ok(tct_close(runtime));
    ck_assert(has_topic(FILE_PATH, "small") == !_i && has_topic(FILE_PATH, "large") == _i);
    ck_assert_int_eq(assert_counts_up_to(topic_in(FILE_PATH, _i ? "plain" : "late"), 3), 1);
    ck_assert(!has_topic(FILE_PATH, _i ? "late" : "plain"));
}

TEST(a_value_has_the_time_that_a_reader_gets_and_a_refused_one_is_left_out)
{
    runtime = open_sim("channels: [{name: c, kind: fifo, type: int64, capacity: 2}]");
    struct tct_writer *writer = open_writer(runtime, "c", 8);
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, 50));
    assert_ok(tct_writer_write(writer, &(int64_t){1}));
    assert_ok(tct_writer_write_at(writer, &(int64_t){2}, 20));
    assert_status(tct_writer_write(writer, &(int64_t){3}), TCT_FULL);
    assert_ok(tct_record_begin(runtime, FILE_PATH, false, NULL));
    assert_status(tct_record_begin(runtime, scratch("other.mcap"), false, NULL), TCT_BUSY);
    assert_ok(tct_record_end(runtime, NULL, NULL));
    assert_status(tct_record_begin(runtime, FILE_PATH, false, NULL), TCT_BUSY);
    const struct topic_values topic = topic_in(FILE_PATH, "c");
    ck_assert(assert_counts_up_to(topic, 2) == 1 && topic.times_ns[0] == 50 && topic.times_ns[1] == 20);
    tct_close(runtime);
}

static const size_t sizes[] = {8, 264, 4040, 30000}; /* some of which end a block exactly, or span several */

static struct tct_writer *open_small_box(struct tct_runtime *(*open)(const char *), size_t size)
{
    char text[256];
    snprintf(text, sizeof text,
             "record: {memory: 256KiB, channels: [c]}\nchannels: [{name: c, kind: latest, size: %zu}]", size);
    runtime = open(text);
    return open_writer(runtime, "c", size);
}

TEST_EACH(on_virtual_time_nothing_is_lost_however_much_is_written_at_once, LENGTH(sizes))
{
    struct tct_writer *writer = open_small_box(open_sim, sizes[_i]);
    const int64_t count = 3000000 / (int64_t)(sizes[_i] + 32);
    struct tct_recorder_stats stats;
    assert_ok(tct_record_begin(runtime, FILE_PATH, false, NULL));
    write_numbers(writer, 1, count + 1);
    assert_ok(tct_record_end(runtime, &stats, NULL));
    ck_assert(stats.values == (uint64_t)count && stats.lost == 0);
    ck_assert_int_eq(assert_counts_up_to(topic_in(FILE_PATH, "c"), count), 1);
    tct_close(runtime);
}

TEST_EACH(a_dump_has_the_latest_values_and_nearly_as_many_as_fit, LENGTH(sizes))
{
    const int64_t fit = (256 << 10) / (int64_t)(sizes[_i] + 32);
    write_numbers(open_small_box(open_real, sizes[_i]), 1, 3 * fit + 1);
    ck_assert_uint_eq(dump("test", 0, FILE_PATH).lost, 0);
    const struct topic_values topic = topic_in(FILE_PATH, "c");
    assert_counts_up_to(topic, 3 * fit);
    ck_assert_int_ge(topic.count, fit * 9 / 10 - 1);
    tct_close(runtime);
}

TEST_EACH(what_a_slow_recorder_misses_is_counted_and_marked, LENGTH(sizes))
{
    struct tct_writer *writer = open_small_box(open_real, sizes[_i]);
    struct tct_recorder *recorder = begin_recorder();
    const int64_t lap = (256 << 10) / (int64_t)(sizes[_i] + 32);
    uint64_t seed = 7;
    int64_t next = 1;
    for (int round = 0; round < 12; round++) {
        const int64_t from = next;
        write_numbers(writer, from, next += round % 3 == 0 ? 2 * lap : (int64_t)random_below(&seed, lap / 2));
        assert_ok(tct_recorder_poll(recorder, NULL));
    }
    struct tct_recorder_stats stats;
    assert_ok(tct_recorder_close(recorder, &stats, NULL));
    ck_assert(stats.lost > 0 && stats.values + stats.lost == (uint64_t)next - 1);
    const struct topic_values topic = topic_in(FILE_PATH, "c");
    ck_assert_uint_eq(topic.count, stats.values);
    for (size_t i = 0; i < topic.count; i++)
        ck_assert((uint64_t)number_in(topic, i) == topic.sequences[i]);
    ck_assert_uint_eq(topic_in(FILE_PATH, "tactus/lost").count, 4);
    tct_close(runtime);
}

enum {
    THREADS = 4,
    THREAD_VALUES = 30000,
    WORDS = 24,
};

static _Atomic int64_t threads_begun, threads_done;

static void *write_from_thread(void *writer)
{
    const int64_t thread = threads_begun++;
    for (int64_t i = 0, value[WORDS]; i < THREAD_VALUES; i++) {
        for (int word = 0; word < WORDS; word++)
            value[word] = i * THREADS + thread;
        tct_writer_write(writer, value);
    }
    threads_done++;
    return NULL;
}

TEST(values_from_many_threads_are_whole_in_order_and_all_accounted_for)
{
    runtime = open_real("record: {memory: 256KiB}\nchannels: [{name: c, kind: topic, type: 'int64[24]'}]");
    struct tct_writer *writer = open_writer(runtime, "c", WORDS * sizeof(int64_t));
    struct tct_recorder *recorder = begin_recorder();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, write_from_thread, writer);
    while (threads_done < THREADS)
        ck_assert_int_eq(tct_recorder_poll(recorder, NULL), TCT_OK);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    struct tct_recorder_stats stats;
    assert_ok(tct_recorder_close(recorder, &stats, NULL));
    ck_assert_uint_eq(stats.values + stats.lost, (uint64_t)THREADS * THREAD_VALUES);

    const struct topic_values topic = topic_in(FILE_PATH, "c");
    int64_t latest[THREADS] = {-1, -1, -1, -1};
    for (size_t i = 0; i < topic.count; i++) {
        const int64_t *value = (const void *)(topic.values + i * topic.size);
        if (memcmp(value, value + 1, topic.size - sizeof *value) != 0 || *value <= latest[*value % THREADS])
            ck_abort_msg("value %zu is torn or out of order", i);
        latest[*value % THREADS] = *value;
    }
    tct_close(runtime);
}

static const char *const kinds[] = {"latest", "fifo", "topic"};

/* Whether nothing reads them, every one is read, or only some are. */
TEST_EACH(each_value_that_a_peer_writes_is_recorded_once, 9)
{
    char text[256];
    snprintf(text, sizeof text, "channels: [{name: c, kind: %s, type: int64, share: write}]", kinds[_i % 3]);
    runtime = open_real(text);
    struct tct_reader *readers[] = {open_reader(runtime, "c", 8), open_reader(runtime, "c", 8)};
    assert_ok(tct_record_begin(runtime, FILE_PATH, false, NULL));
    for (int64_t next = 1; next <= 60;) {
        struct tct_peer *peer;
        struct tct_writer *writer;
        assert_ok(tct_peer_open("test", 0, &peer, NULL));
        assert_ok(tct_peer_writer_open(peer, "c", 8, &writer, NULL));
        for (int i = 0; i < 20; i++, next++) {
            write_numbers(writer, next, next + 1);
            for (int r = 0; r < 2 && _i / 3 > 0 && next % (_i / 3 == 1 ? 1 : 3) == 0; r++)
                tct_reader_read(readers[r], &(int64_t){0}, NULL);
        }
        assert_ok(tct_peer_close(peer));
    }
    assert_ok(tct_close(runtime));
    ck_assert_int_eq(assert_counts_up_to(topic_in(FILE_PATH, "c"), 60), 1);
}

TEST(what_a_peer_writes_faster_than_it_can_be_copied_is_counted)
{
    runtime = open_real("channels: [{name: c, kind: latest, type: int64, share: write}]");
    struct tct_peer *peer;
    struct tct_writer *writer;
    struct tct_recorder_stats stats;
    assert_ok(tct_record_begin(runtime, FILE_PATH, false, NULL));
    assert_ok(tct_peer_open("test", 0, &peer, NULL));
    assert_ok(tct_peer_writer_open(peer, "c", 8, &writer, NULL));
    for (int64_t value = 1; value <= 20000; value++)
        tct_writer_write(writer, &value);
    assert_ok(tct_record_end(runtime, &stats, NULL));
    ck_assert_uint_eq(stats.values + stats.lost, 20000);
    const struct topic_values topic = topic_in(FILE_PATH, "c");
    for (size_t i = 0; i < topic.count; i++)
        ck_assert((uint64_t)number_in(topic, i) == topic.sequences[i]);
    tct_peer_close(peer);
    tct_close(runtime);
}

TEST(of_another_runtimes_channel_it_has_what_was_read_and_written_here)
{
    struct tct_runtime *owner = open_real("name: owner\nchannels: [{name: in, kind: latest, type: int64},\n"
                                          "  {name: out, kind: topic, type: int64, share: write}]");
    runtime = open_real("channels: [{name: in, kind: latest, type: int64, from: owner},\n"
                        "  {name: out, kind: topic, type: int64, from: owner}]");
    struct tct_writer *in = open_writer(owner, "in", 8);
    struct tct_writer *out = open_writer(runtime, "out", 8);
    struct tct_reader *readers[] = {open_reader(runtime, "in", 8), open_reader(runtime, "in", 8),
                                    open_reader(runtime, "out", 8)};
    for (int64_t next = 1; next <= 5; next++) {
        write_numbers(in, next, next + 1);
        write_numbers(out, next, next + 1);
        for (int i = 0; i < 6; i++)
            tct_reader_read(readers[i / 2], &(int64_t){0}, NULL);
    }
    dump("test", 0, FILE_PATH);
    ck_assert_int_eq(assert_counts_up_to(topic_in(FILE_PATH, "in"), 5), 1);
    ck_assert_int_eq(assert_counts_up_to(topic_in(FILE_PATH, "out"), 5), 1);
    tct_close(runtime);
    tct_close(owner);
}

TEST(a_value_of_another_runtimes_that_is_older_than_one_written_here_is_recorded_once)
{
    struct tct_runtime *owner = open_real("name: owner\nchannels: [{name: c, kind: topic, type: int64, share: write}]");
    runtime = open_real("channels: [{name: c, kind: topic, type: int64, from: owner}]");
    struct tct_reader *readers[] = {open_reader(runtime, "c", 8), open_reader(runtime, "c", 8)};
    write_numbers(open_writer(owner, "c", 8), 1, 3);
    write_numbers(open_writer(runtime, "c", 8), 3, 4);
    for (int i = 0; i < 8; i++)
        tct_reader_read(readers[i / 4], &(int64_t){0}, NULL);
    dump("test", 0, FILE_PATH);
    const struct topic_values topic = topic_in(FILE_PATH, "c");
    ck_assert(topic.count == 3 && number_in(topic, 0) == 3 && number_in(topic, 1) == 1 && number_in(topic, 2) == 2);
    tct_close(runtime);
    tct_close(owner);
}

static int write_next(const struct tct_tick *tick, void *writer)
{
    static int64_t value[1 << 13];
    value[0]++;
    return (int)tct_writer_write(writer, value);
}

TEST(it_has_what_a_replayed_task_of_another_runtime_writes)
{
    runtime = open_real("channels: [{name: c, kind: latest, type: int64}]");
    struct tct_runtime *other = open_sim("cycles: [{name: servo, period: 1ms, tasks: [{name: a, replay: true}]}]");
    assert_ok(tct_bind(other, "servo.a", write_next, open_writer(runtime, "c", 8), NULL));
    assert_ok(tct_start_for(other, 5 * TCT_MS, NULL));
    assert_ok(tct_wait(other, -1, NULL));
    dump("test", 0, FILE_PATH);
    ck_assert_int_eq(assert_counts_up_to(topic_in(FILE_PATH, "c"), 5), 1);
    tct_close(other);
    tct_close(runtime);
}

/* Its value and its outcome are two entries, and with values so large a block begins between them. */
TEST(a_replayed_tasks_write_that_is_half_overwritten_is_counted)
{
    runtime = open_real("record: {memory: 256KiB, channels: [c]}\nchannels: [{name: c, kind: latest, size: 30000}]\n"
                        "cycles: [{name: servo, period: 1ms, tasks: [{name: a, replay: true}]}]");
    assert_ok(tct_bind(runtime, "servo.a", write_next, open_writer(runtime, "c", 30000), NULL));
    struct tct_recorder *recorder = begin_recorder();
    assert_ok(tct_start(runtime, NULL));
    await(stats_of(runtime, "servo").ticks > 30);
    assert_ok(tct_stop(runtime, NULL));
    struct tct_recorder_stats stats;
    assert_ok(tct_recorder_close(recorder, &stats, NULL));
    const struct topic_values topic = topic_in(FILE_PATH, "c");
    ck_assert(stats.lost > 0 && stats.values + stats.lost == (uint64_t)number_in(topic, topic.count - 1));
    tct_close(runtime);
}

/* The copy is brought up to date block by block, so it can have the last value before those in the middle. */
static bool has_a_lap_up_to(struct topic_values topic, uint64_t last)
{
    return topic.count > 5000 && topic.sequences[0] == last + 1 - topic.count && topic.sequences[0] > 10;
}

TEST(it_gets_its_name_back_after_a_logout_and_then_outlasts_a_kill)
{
    const pid_t robot = fork();
    if (robot == 0) {
        struct tct_writer *writer = open_small_box(open_real, 8);
        write_numbers(writer, 1, 10);
        unlink(box_path());
        await(access(box_path(), F_OK) == 0);
        write_numbers(writer, 10, 20000);
        await(dump("test", 0, FILE_PATH).values > 0 && has_a_lap_up_to(topic_in(FILE_PATH, "c"), 19999));
        raise(SIGKILL);
    }
    waitpid(robot, NULL, 0);
    ck_assert(dump("test", 0, FILE_PATH).has_ended);
    ck_assert_int_lt(assert_counts_up_to(topic_in(FILE_PATH, "c"), 19999), 15000);
}

TEST_IF(the_default_shrinks_to_what_can_be_locked, need_real_locking)
{
    limit_locked_memory(8 << 20);
    runtime = open_real("channels: [{name: c, kind: latest, type: int64}]\n" SERVO);
    assert_ok(tct_bind(runtime, "servo.a", do_nothing, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    json_t *report = report_of(runtime);
    ck_assert_str_eq(text_at(report, "memory.locked"), "own");
    ck_assert_int_gt(number_at(report, "memory.own_bytes"), 3 << 20);
    json_decref(report);
    tct_close(runtime);
}

TEST(a_box_with_any_bytes_changed_is_dumped_or_refused)
{
    const pid_t robot = fork();
    if (robot == 0) {
        write_numbers(open_small_box(open_real, 264), 1, 3000);
        raise(SIGKILL);
    }
    waitpid(robot, NULL, 0);
    FILE *file = fopen(box_path(), "r+");
    uint64_t seed = 1;
    int dumped = 0;
    for (int round = 0; round < 40; round++) {
        for (int i = 0; i < 200; i++) { /* most of them among the stamps and the blocks' heads */
            const uint64_t block = random_below(&seed, 70) * 4096;
            fseek(file, (long)(block + (block ? 0 : 64) + random_below(&seed, i % 4 ? 96 : 4096)), SEEK_SET);
            fputc((int)random_below(&seed, 256), file);
        }
        fflush(file);
        struct tct_recorder *recorder;
        assert_ok(tct_recorder_open("test", 0, &recorder, NULL));
        dumped += tct_recorder_begin(recorder, "/dev/null", false, NULL) == TCT_OK;
        tct_recorder_close(recorder, NULL, NULL);
    }
    ck_assert_int_gt(dumped, 0);
    ck_assert_int_eq(ftruncate(fileno(file), 100000), 0);
    assert_status(tct_recorder_open("test", 0, &(struct tct_recorder *){NULL}, &error), TCT_IO_ERROR);
    assert_has(error.message, "cut short");
    fclose(file);
}
