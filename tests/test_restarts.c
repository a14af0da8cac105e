/* Handles on a runtime that comes and goes, at a peer and in a runtime whose channel is `from` it. */
#include "support/peer_rig.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>

static struct tct_error error;

static void *wait_for_seven(void *reader)
{
    int64_t value = 0;
    assert_ok(tct_reader_wait(reader, -1, &value, NULL));
    ck_assert_int_eq(value, 7);
    return NULL;
}

static void await_readable(int fd)
{
    ck_assert_int_eq(poll(&(struct pollfd){fd, POLLIN}, 1, -1), 1);
}

TEST_EACH(handles_follow_the_owners_restart, 3)
{
    open_both(kinds[_i], "type: int64, share: write");
    struct tct_writer *writer = writer_at(peer);
    struct tct_reader *reader, *polled, *waiting;
    struct tct_reader **readers[] = {&reader, &polled, &waiting, NULL};
    for (int i = 0; readers[i]; i++)
        assert_ok(tct_peer_watcher_open(peer, "c", &(struct tct_type_id){8}, readers[i], NULL));
    int fd;
    int64_t value;
    assert_ok(tct_reader_fd(polled, &fd, NULL));
    for (uint64_t round = 0; round < 3; round++) {
        assert_ok(put(writer, 5));
        ck_assert(get(waiting) == 5 && get(polled) == 5);
        assert_status(tct_reader_wait(polled, 0, &value, NULL), TCT_TIMED_OUT);
        pthread_t thread;
        pthread_create(&thread, NULL, wait_for_seven, waiting);
        tct_close(runtime);
        assert_status(put(writer, 6), TCT_NOT_RUNNING);
        assert_status(tct_peer_check(peer, &error), TCT_NOT_RUNNING);
        assert_status(tct_reader_read(reader, &value, &sample), _i == 0 ? TCT_STALE : TCT_OK);
        ck_assert(value == 5 && sample.sequence == 2 * round + 1);

        open_owner(kinds[_i], "type: int64, share: write");
        await(counts().peer_readers == 3 && counts().peer_writers == 1);
        assert_ok(tct_peer_check(peer, NULL));
        assert_status(tct_reader_read(reader, &value, NULL), _i == 0 ? TCT_STALE : TCT_EMPTY);
        assert_ok(put(writer, 7));
        assert_ok(tct_reader_read(reader, &value, &sample));
        ck_assert(value == 7 && sample.is_new && sample.sequence == 2 * round + 2);
        await_readable(fd);
        assert_ok(tct_reader_wait(polled, 0, &value, NULL));
        pthread_join(thread, NULL);
    }
    close_both();
}

TEST(a_handle_stays_away_from_a_channel_that_comes_back_with_other_fields)
{
    open_both("latest", "type: int64");
    struct tct_reader *reader = reader_at(peer);
    struct tct_writer *writer = writer_at(NULL);
    assert_ok(put(writer, 1));
    assert_ok(tct_writer_close(writer));
    for (int64_t round = 2; round < 4; round++) {
        assert_ok(tct_channel_remove(runtime, "c", NULL));
        const struct tct_channel_config config = {"c", TCT_CHANNEL_LATEST, .type = round == 2 ? "float64" : "int64"};
        assert_ok(tct_channel_add(runtime, &config, NULL));
        assert_ok(put(writer = writer_at(NULL), round));
        assert_ok(tct_writer_close(writer));
        assert_status(tct_peer_check(peer, &error), round == 2 ? TCT_INVALID : TCT_OK);
        int64_t value;
        assert_status(tct_reader_read(reader, &value, NULL), round == 2 ? TCT_STALE : TCT_OK);
        ck_assert_int_eq(value, round == 2 ? 1 : 3);
    }
    assert_has(error.message, "float64");
    close_both();
}

static struct tct_runtime *open_user(enum tct_time time, enum tct_channel_kind kind, const char *type)
{
    const struct tct_channel_config channel = {"c", kind, .type = type, .from = "test"};
    const struct tct_table table = {"user", TCT_REALTIME_BEST_EFFORT, .channels = &channel, .channel_count = 1};
    struct tct_runtime *user;
    assert_ok(tct_open_table(&table, time, &user, NULL));
    return user;
}

static bool is_connected(struct tct_runtime *user)
{
    json_t *report = report_of(user);
    const bool connected = json_is_true(json_at(report, "channels.0.connected"));
    json_decref(report);
    return connected;
}

TEST_EACH(a_runtime_can_start_before_the_one_that_its_channel_is_from, 3)
{
    struct tct_runtime *user = open_user(TCT_TIME_REAL, TCT_CHANNEL_LATEST + _i, "int64");
    struct tct_writer *writer;
    struct tct_reader *reader;
    assert_ok(tct_writer_open(user, "c", 8, &writer, NULL));
    assert_ok(tct_reader_open(user, "c", 8, &reader, NULL));
    assert_ok(tct_start(user, NULL));
    assert_status(put(writer, 1), TCT_NOT_RUNNING);
    ck_assert(get(reader) == -1 && !is_connected(user));
    assert_status(tct_channel_remove(user, "c", NULL), TCT_BUSY);
    char *description;
    assert_ok(tct_peer_open("user", 0, &peer, NULL));
    assert_ok(tct_peer_describe(peer, &description, NULL));
    assert_has(description, "\"trouble\": \"");
    free(description);
    tct_peer_close(peer);

    open_owner(kinds[_i], "type: int64, share: write");
    await(is_connected(user));
    assert_ok(put(writer, 2));
    ck_assert_int_eq(get(reader), 2);
    struct tct_channel_stats stats;
    assert_ok(tct_channel_stats_read(user, "c", &stats));
    ck_assert(stats.written == 1 && stats.refused == 1 && stats.read == 1 && stats.age_ns.count == 1);

    tct_close(runtime);
    await(!is_connected(user));
    assert_ok(tct_stop(user, NULL));
    assert_status(tct_reader_wait(reader, -1, &(int64_t){0}, NULL), TCT_NOT_RUNNING);
    struct tct_event event;
    ck_assert_int_ge(drain_events(user, TCT_EVENT_TIMEOUT, &event), 1);
    assert_has(event.message, "runtime \"test\" has");
    tct_close(user);
}

TEST(a_channel_that_differs_from_its_owners_is_refused)
{
    open_owner("latest", "type: int64");
    struct tct_reader *reader;
    struct tct_runtime *user = open_user(TCT_TIME_REAL, TCT_CHANNEL_TOPIC, "int64");
    assert_status(tct_reader_open(user, "c", 8, &reader, &error), TCT_INVALID);
    assert_has(error.message, "is a latest, and this opens it as a topic");
    tct_close(user);
    user = open_user(TCT_TIME_REAL, TCT_CHANNEL_LATEST, "uint64");
    assert_status(tct_reader_open(user, "c", 8, &reader, &error), TCT_INVALID);
    assert_has(error.message, "uint64");
    tct_close(user);
    tct_close(runtime);
}

TEST(on_virtual_time_a_channel_from_elsewhere_is_the_tests_to_write)
{
    runtime = open_user(TCT_TIME_VIRTUAL, TCT_CHANNEL_FIFO, "int64");
    assert_ok(put(writer_at(NULL), 3));
    ck_assert_int_eq(get(reader_at(NULL)), 3);
    tct_close(runtime);
}
