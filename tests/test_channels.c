/* Channels: latest, fifo and topic. */
#include "support/rig.h"

#include <poll.h>
#include <pthread.h>
#include <string.h>

static struct tct_runtime *runtime;
static struct tct_error error;

static enum tct_status put(struct tct_writer *writer, int64_t value)
{
    return tct_writer_write(writer, &value);
}

/* -1 if there is none. */
static int64_t get(struct tct_reader *reader)
{
    int64_t value = -1;
    tct_reader_read(reader, &value, NULL);
    return value;
}

static struct tct_channel_stats counts_of(const char *channel)
{
    struct tct_channel_stats stats;
    assert_ok(tct_channel_stats_read(runtime, channel, &stats));
    return stats;
}

TEST(mistakes_are_errors_at_set_up)
{
    runtime = open_sim("channels: [{name: state, kind: latest, size: 8, readers: 1}]");
    struct tct_writer *writer;
    struct tct_reader *reader;
    assert_status(tct_writer_open(runtime, "state", 12, &writer, &error), TCT_INVALID);
    assert_has(error.message, "has values of 8 bytes, not 12");
    assert_status(tct_reader_open(runtime, "stat", 8, &reader, &error), TCT_NOT_FOUND);
    assert_has(error.message, "the runtime has state");

    struct tct_writer *first = open_writer(runtime, "state", 8);
    assert_status(tct_writer_open(runtime, "state", 8, &writer, &error), TCT_BUSY);
    assert_has(error.message, "has one writer");
    struct tct_reader *only = open_reader(runtime, "state", 8);
    assert_status(tct_reader_open(runtime, "state", 8, &reader, &error), TCT_BUSY);
    assert_has(error.message, "raise its `readers`");
    ck_assert(!writer && !reader);

    assert_ok(put(first, 5));
    assert_ok(tct_writer_close(first));
    assert_status(tct_writer_close(first), TCT_STALE);
    assert_ok(tct_writer_close(open_writer(runtime, "state", 8)));
    assert_status(tct_channel_remove(runtime, "state", &error), TCT_BUSY);
    ck_assert_int_eq(get(only), 5);
    assert_ok(tct_reader_close(only));
    assert_ok(tct_channel_remove(runtime, "state", &error));
    assert_status(tct_channel_stats_read(runtime, "state", &(struct tct_channel_stats){0}), TCT_NOT_FOUND);
    tct_close(runtime);
}

TEST_EACH(channels_are_added_in_code_while_running, 2)
{
    runtime = (_i ? open_real : open_sim)("");
    assert_ok(tct_start(runtime, NULL));
    assert_status(tct_channel_add(runtime, &(struct tct_channel_config){"c", TCT_CHANNEL_FIFO}, &error), TCT_BAD_TABLE);
    assert_has(error.message, "needs the size");
    const struct tct_channel_config config = {"c", TCT_CHANNEL_FIFO, 8};
    assert_ok(tct_channel_add(runtime, &config, NULL));
    assert_status(tct_channel_add(runtime, &config, &error), TCT_BAD_TABLE);
    assert_ok(put(open_writer(runtime, "c", 8), 7));
    json_t *report = report_of(runtime);
    ck_assert_str_eq(text_at(report, "channels.0.kind"), "fifo");
    ck_assert(number_at(report, "channels.0.depth") == 1 && number_at(report, "channels.0.capacity") == 64);
    json_decref(report);
    ck_assert_int_eq(get(open_reader(runtime, "c", 8)), 7);
    tct_close(runtime);
}

TEST(a_latest_gives_the_newest_value_with_its_number_and_age)
{
    runtime = open_sim("channels: [{name: c, kind: latest, size: 8, max_age: 5ms}]");
    struct tct_writer *writer = open_writer(runtime, "c", 8);
    struct tct_reader *reader = open_reader(runtime, "c", 8);
    assert_ok(tct_start(runtime, NULL));
    int64_t value = -1;
    struct tct_sample sample;
    assert_status(tct_reader_read(reader, &value, &sample), TCT_EMPTY);
    ck_assert_int_eq(value, -1);

    assert_ok(put(writer, 10));
    assert_ok(tct_sim_advance(runtime, TCT_MS));
    assert_ok(put(writer, 20));
    assert_ok(tct_sim_advance(runtime, 5 * TCT_MS));
    assert_ok(tct_reader_read(reader, &value, &sample));
    ck_assert(value == 20 && sample.sequence == 2 && sample.time_ns == TCT_MS && sample.age_ns == 5 * TCT_MS);
    ck_assert(sample.is_new);

    assert_ok(tct_sim_advance(runtime, 1));
    value = -1;
    assert_status(tct_reader_read(reader, &value, &sample), TCT_STALE);
    ck_assert(value == 20 && !sample.is_new);

    assert_status(tct_writer_publish(writer, TCT_NOW), TCT_INVALID);
    *(int64_t *)tct_writer_borrow(writer) = 30;
    assert_status(tct_writer_publish(writer, TCT_S), TCT_INVALID);
    assert_ok(tct_writer_publish(writer, 4 * TCT_MS));
    assert_ok(tct_reader_read(reader, &value, &sample));
    ck_assert(value == 30 && sample.age_ns == 2 * TCT_MS + 1);
    const struct tct_channel_stats stats = counts_of("c");
    ck_assert(stats.written == 3 && stats.read == 2 && stats.stale == 1 && stats.depth == 0);
    ck_assert_uint_eq(tct_event_count(runtime, TCT_EVENT_TIMEOUT), 1);
    tct_close(runtime);
}

TEST_EACH(borrowed_values_stay_as_they_are_whatever_the_writer_does, 2)
{
    runtime = (_i ? open_real : open_sim)("channels: [{name: c, kind: latest, size: 8, readers: 16}]");
    struct tct_writer *writer = open_writer(runtime, "c", 8);
    const void *borrowed[16];
    for (int i = 0; i < 16; i++) {
        assert_ok(put(writer, i));
        assert_ok(tct_reader_borrow(open_reader(runtime, "c", 8), &borrowed[i], NULL));
    }
    for (int i = 0; i < 1000; i++)
        assert_ok(put(writer, -1));
    for (int i = 0; i < 16; i++)
        ck_assert_int_eq(*(const int64_t *)borrowed[i], i);
    tct_close(runtime);
}

TEST(a_wait_can_borrow_and_gives_each_value_once)
{
    runtime = open_sim("channels: [{name: c, kind: latest, size: 8}]");
    struct tct_reader *reader = open_reader(runtime, "c", 8);
    const void *borrowed = NULL;
    assert_ok(put(open_writer(runtime, "c", 8), 7));
    assert_ok(tct_reader_wait_borrow(reader, 0, &borrowed, NULL));
    ck_assert_int_eq(tct_reader_wait_borrow(reader, 0, &borrowed, NULL), TCT_TIMED_OUT);
    ck_assert_int_eq(*(const int64_t *)borrowed, 7);
    ck_assert_int_eq(tct_reader_wait_borrow(reader, 0, NULL, NULL), TCT_INVALID);
    tct_close(runtime);
}

/* A writer that takes a seeded time, and a reader five times as fast that notes what it sees. */
static struct {
    struct tct_writer *writer;
    struct tct_reader *reader;
    uint64_t seed;
    int64_t longest_ns, sync_error_ns;
    int64_t seen[500], ages[500];
} let;

static int write_slot(const struct tct_tick *tick, void *context)
{
    tct_sync_report(runtime, let.sync_error_ns, NULL);
    put(let.writer, -2); /* superseded within the tick */
    tct_sim_spend(runtime, (int64_t)random_below(&let.seed, (uint64_t)let.longest_ns + 1));
    return put(let.writer, (int64_t)tick->slot);
}

static int note_value(const struct tct_tick *tick, void *context)
{
    struct tct_sample sample = {0};
    let.seen[tick->slot] = -1;
    tct_reader_read(let.reader, &let.seen[tick->slot], &sample);
    let.ages[tick->slot] = sample.age_ns;
    return 0;
}

static void run_writer(const char *publish, const char *keys)
{
    char text[512];
    snprintf(text, sizeof text,
             "channels: [{name: c, kind: latest, size: 8, publish: %s}]\ncycles:\n"
             "- {name: w, rate: 1kHz, %s, tasks: [{name: t}]}\n- {name: r, rate: 5kHz, tasks: [{name: t}]}",
             publish, keys);
    runtime = open_sim(text);
    let.writer = open_writer(runtime, "c", 8);
    let.reader = open_reader(runtime, "c", 8);
    assert_ok(tct_bind(runtime, "w.t", write_slot, NULL, NULL));
    assert_ok(tct_bind(runtime, "r.t", note_value, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, 100 * TCT_MS));
}

TEST_EACH(at_deadline_what_a_reader_sees_does_not_depend_on_the_writers_time, 3)
{
    let.seed = (uint64_t)_i;
    let.longest_ns = _i * 300 * TCT_US;
    run_writer("at-deadline", "deadline: 600us");
    for (int64_t i = 0; i < 500; i++) {
        ck_assert_int_eq(let.seen[i], i < 3 ? -1 : (i - 3) / 5);
        ck_assert_int_eq(let.ages[i], i < 3 ? 0 : ((i - 3) % 5 + 3) * 200 * TCT_US);
    }
    ck_assert_uint_eq(counts_of("c").late, 0);
    tct_close(runtime);
}

TEST(at_once_it_does_and_no_value_shows_before_it_was_written)
{
    let.longest_ns = 600 * TCT_US;
    run_writer("at-once", "deadline: 600us");
    int early = 0;
    for (int64_t i = 0; i < 100; i++) {
        early += let.seen[5 * i + 2] == i;
        ck_assert_int_eq(let.seen[5 * i + 4], i);
    }
    ck_assert(early > 20 && early < 90);
    tct_close(runtime);
}

TEST(a_writer_whose_ticks_come_sooner_than_its_deadline_still_shows_every_value)
{
    let.sync_error_ns = 100 * TCT_US; /* which shortens its period */
    run_writer("at-deadline", "sync: on");
    for (int64_t i = 1; i < 100; i++)
        ck_assert_int_eq(let.seen[5 * i + 1], i - 1);
    tct_close(runtime);
}

TEST(a_value_that_misses_its_deadline_is_counted_late)
{
    let.longest_ns = 900 * TCT_US;
    run_writer("at-deadline", "deadline: 600us");
    ck_assert_uint_gt(counts_of("c").late, 0);
    ck_assert_uint_eq(counts_of("c").late, stats_of(runtime, "w").deadline_misses);
    tct_close(runtime);
}

TEST_EACH(a_fifo_holds_exactly_its_capacity, 6)
{
    const int capacity = (const int[]){1, 5, 1000}[_i % 3];
    const bool drops = _i >= 3;
    runtime = open_sim("");
    assert_ok(tct_channel_add(runtime,
                              &(struct tct_channel_config){"c", TCT_CHANNEL_FIFO, 8, .capacity = capacity,
                                                           .when_full = drops ? TCT_WHEN_FULL_DROP_OLDEST : 0},
                              NULL));
    struct tct_writer *writer = open_writer(runtime, "c", 8);
    struct tct_reader *readers[] = {open_reader(runtime, "c", 8), open_reader(runtime, "c", 8)};
    ck_assert_ptr_null(tct_writer_borrow(writer));
    assert_status(tct_writer_publish(writer, TCT_NOW), TCT_INVALID);
    for (int lap = 0; lap < 3; lap++) {
        for (int i = 0; i < capacity + 7; i++)
            assert_status(put(writer, i), drops || i < capacity ? TCT_OK : TCT_FULL);
        ck_assert_uint_eq(counts_of("c").depth, capacity);
        for (int i = 0; i < capacity; i++)
            ck_assert_int_eq(get(readers[i % 2]), drops ? i + 7 : i);
        ck_assert_int_eq(get(readers[0]), -1);
    }
    const struct tct_channel_stats stats = counts_of("c");
    ck_assert(stats.dropped == (drops ? 21 : 0) && stats.refused == (drops ? 0 : 21));
    ck_assert_uint_eq(stats.written, stats.read + stats.dropped);
    ck_assert_uint_eq(tct_event_count(runtime, TCT_EVENT_DROP), 21);
    tct_close(runtime);
}

TEST(a_slow_subscriber_loses_only_its_own_messages)
{
    runtime = open_sim("channels: [{name: c, kind: topic, size: 8, capacity: 4}]");
    struct tct_writer *writer = open_writer(runtime, "c", 8);
    assert_ok(put(writer, 99)); /* to nobody */
    struct tct_reader *slow = open_reader(runtime, "c", 8);
    struct tct_reader *fast = open_reader(runtime, "c", 8);
    for (int i = 0; i < 10; i++) {
        assert_ok(put(writer, i));
        ck_assert_int_eq(get(fast), i);
    }
    int64_t value;
    struct tct_sample sample;
    assert_ok(tct_reader_read(slow, &value, &sample));
    ck_assert(value == 6 && sample.sequence == 7);
    ck_assert(counts_of("c").dropped == 6 && counts_of("c").depth == 3);

    assert_ok(tct_reader_close(slow));
    struct tct_reader *late = open_reader(runtime, "c", 8);
    ck_assert_int_eq(get(late), -1);
    assert_ok(put(writer, 10));
    assert_ok(tct_reader_read(late, &value, &sample));
    ck_assert(value == 10 && sample.sequence == 1 && sample.is_new);
    tct_close(runtime);
}

/* Values whose every word is the same, from several threads at once. */
enum {
    WORDS = 64,
    WRITES = SANITIZED ? 5000 : 100000,
    WRITERS = 3
};

static const char *const crowded[] = {
    "channels: [{name: c, kind: latest, size: 512}]",
    "channels: [{name: c, kind: fifo, size: 512, capacity: 1, when_full: drop-oldest}]",
    "channels: [{name: c, kind: fifo, size: 512, capacity: 5}]",
    "channels: [{name: c, kind: topic, size: 512, capacity: 3}]",
};

static struct tct_writer *shared_writer;

static void *write_many(void *index)
{
    for (int64_t n = 1; n <= WRITES; n++) {
        int64_t value[WORDS];
        for (int i = 0; i < WORDS; i++)
            value[i] = n * WRITERS + *(int *)index;
        tct_writer_write(shared_writer, value);
    }
    return NULL;
}

struct tally_of_reads {
    struct tct_reader *reader;
    int64_t newest[WRITERS];
    uint64_t count;
    bool wrong;
};

static void *read_until_the_stop(void *argument)
{
    struct tally_of_reads *reads = argument;
    for (int64_t value[WORDS]; tct_reader_wait(reads->reader, -1, value, NULL) == TCT_OK; reads->count++) {
        reads->wrong |= memcmp(value, value + 1, sizeof value - 8) != 0;
        reads->wrong |= value[0] <= reads->newest[value[0] % WRITERS];
        reads->newest[value[0] % WRITERS] = value[0];
    }
    return NULL;
}

TEST_EACH(under_contention_values_are_whole_in_order_and_accounted_for, LENGTH(crowded))
{
    runtime = open_real(crowded[_i]);
    shared_writer = open_writer(runtime, "c", 512);
    assert_ok(tct_start(runtime, NULL));
    struct tally_of_reads reads[2] = {{open_reader(runtime, "c", 512)}, {open_reader(runtime, "c", 512)}};
    pthread_t readers[2], writers[WRITERS];
    int indices[WRITERS] = {0, 1, 2};
    const int writer_count = _i == 0 ? 1 : WRITERS;
    for (int i = 0; i < 2; i++)
        pthread_create(&readers[i], NULL, read_until_the_stop, &reads[i]);
    for (int i = 0; i < writer_count; i++)
        pthread_create(&writers[i], NULL, write_many, &indices[i]);
    for (int i = 0; i < writer_count; i++)
        pthread_join(writers[i], NULL);
    assert_ok(tct_stop(runtime, NULL));
    for (int i = 0; i < 2; i++)
        pthread_join(readers[i], NULL);

    const struct tct_channel_stats stats = counts_of("c");
    ck_assert(!reads[0].wrong && !reads[1].wrong);
    ck_assert_uint_eq(stats.written + stats.refused, writer_count * WRITES);
    ck_assert_uint_eq(stats.read, reads[0].count + reads[1].count);
    if (_i > 0)
        ck_assert_uint_eq(stats.read + stats.dropped, stats.written * (_i == 3 ? 2 : 1));
    bool last_arrived = false;
    for (int i = 0; i < 2 * WRITERS; i++)
        last_arrived |= reads[i % 2].newest[i / 2] >= WRITES * WRITERS;
    ck_assert(_i == 2 || (last_arrived && stats.refused == 0));
    tct_close(runtime);
}

static struct tct_reader *ping;

static void *echo(void *pong)
{
    for (int64_t value; tct_reader_wait(ping, -1, &value, NULL) == TCT_OK;)
        put(pong, value);
    return NULL;
}

TEST(no_wake_up_is_lost)
{
    runtime = open_real("channels: [{name: ping, kind: latest, size: 8}, {name: pong, kind: fifo, size: 8}]");
    struct tct_writer *out = open_writer(runtime, "ping", 8);
    struct tct_reader *in = open_reader(runtime, "pong", 8);
    ping = open_reader(runtime, "ping", 8);
    pthread_t thread;
    pthread_create(&thread, NULL, echo, open_writer(runtime, "pong", 8)); /* a wait outlasts the start */
    assert_ok(tct_start(runtime, NULL));
    for (int64_t sent = 0, back; sent < WRITES / 2; sent++)
        if (put(out, sent) != TCT_OK || tct_reader_wait(in, -1, &back, NULL) != TCT_OK || back != sent)
            ck_abort();
    assert_status(tct_reader_wait(in, TCT_MS, &(int64_t){0}, NULL), TCT_TIMED_OUT);
    assert_ok(tct_stop(runtime, NULL));
    pthread_join(thread, NULL);
    tct_close(runtime);
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) == 1;
}

TEST(each_subscribers_descriptor_follows_its_own_queue)
{
    runtime = open_real("channels: [{name: c, kind: topic, size: 8}]");
    struct tct_writer *writer = open_writer(runtime, "c", 8);
    struct tct_reader *readers[] = {open_reader(runtime, "c", 8), open_reader(runtime, "c", 8)};
    int fds[2];
    assert_ok(tct_reader_fd(readers[0], &fds[0], NULL));
    ck_assert(!is_readable(fds[0]));
    assert_ok(put(writer, 1));
    assert_ok(put(writer, 2));
    assert_ok(tct_reader_fd(readers[1], &fds[1], NULL));
    for (int i = 0; i < 2; i++) {
        for (int64_t wanted = 1, value; wanted <= 2; wanted++) {
            ck_assert(is_readable(fds[i]));
            assert_ok(tct_reader_wait(readers[i], 0, &value, NULL));
            ck_assert_int_eq(value, wanted);
        }
        assert_status(tct_reader_wait(readers[i], 0, &(int64_t){0}, NULL), TCT_TIMED_OUT);
        ck_assert(!is_readable(fds[i]));
    }
    assert_ok(put(writer, 3));
    ck_assert(is_readable(fds[0]) && is_readable(fds[1]));
    tct_close(runtime);
}

static int write_release(const struct tct_tick *tick, void *writer)
{
    return put(writer, tick->release_ns);
}

TEST(a_wait_on_an_at_deadline_channel_ends_at_the_deadline)
{
    runtime = open_real("channels: [{name: c, kind: latest, size: 8, publish: at-deadline}]\n"
                        "cycles: [{name: w, period: 1h, deadline: 50ms, tasks: [{name: t}]}]");
    struct tct_reader *reader = open_reader(runtime, "c", 8);
    assert_status(tct_reader_fd(reader, &(int){0}, NULL), TCT_INVALID);
    assert_ok(tct_bind(runtime, "w.t", write_release, open_writer(runtime, "c", 8), NULL));
    assert_ok(tct_start(runtime, NULL));
    int64_t release_ns;
    assert_ok(tct_reader_wait(reader, -1, &release_ns, NULL));
    ck_assert_int_ge(tct_now(runtime), release_ns + 50 * TCT_MS);
    tct_close(runtime);
}
