/* Channels between a runtime and its peers. */
#include "support/peer_rig.h"

#include "data/channels/port.h"
#include "data/channels/sealed.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static struct tct_error error;

TEST_EACH(values_pass_between_any_two_ends, 12)
{
    open_both(kinds[_i % 3], "type: int64, share: write");
    struct tct_writer *writer = writer_at(_i / 3 % 2 ? peer : NULL);
    struct tct_reader *reader = reader_at(_i / 6 ? peer : NULL);
    ck_assert_int_eq(get(reader), -1);
    for (int64_t value = 1; value <= 200; value++) {
        const int64_t measured_ns = tct_now(runtime) - TCT_S;
        assert_ok(tct_writer_write_at(writer, &value, measured_ns));
        ck_assert_int_eq(get(reader), value);
        ck_assert(sample.is_new && sample.sequence == (uint64_t)value);
        ck_assert(sample.time_ns == measured_ns && sample.age_ns >= TCT_S);
    }
    ck_assert_int_eq(get(reader), _i % 3 == 0 ? 200 : -1);
    assert_status(tct_writer_write_at(writer, &(int64_t){0}, tct_now(runtime) + 3600 * TCT_S), TCT_INVALID);

    const struct tct_channel_stats stats = counts();
    ck_assert(stats.written == 200 && stats.depth == 0 && stats.dropped == 0);
    ck_assert_uint_eq(stats.read, _i < 6 || _i % 3 == 1 ? 200 : 0);
    ck_assert_uint_eq(stats.age_ns.count, _i < 6 ? 200 : 0);
    ck_assert(_i >= 6 || stats.age_ns.min >= TCT_S);
    ck_assert(stats.peers == (_i >= 3) && stats.peer_readers == (_i >= 6) &&
              stats.peer_writers == (uint64_t)_i / 3 % 2);
    assert_ok(tct_peer_close(peer));
    await(counts().peers == 0);
    tct_close(runtime);
}

TEST(a_peer_is_told_why_it_cannot_have_a_channel)
{
    runtime = open_real("types: {pair: {a: int32, b: int32}, other: {a: int32, c: int32}}\n"
                        "channels: [{name: bytes, kind: latest, size: 8}, {name: typed, kind: latest, type: pair},\n"
                        "  {name: c, kind: latest, size: 8, share: write},\n"
                        "  {name: q, kind: fifo, size: 8, share: write, writers: 2},\n"
                        "  {name: far, kind: latest, size: 8, from: elsewhere}]");
    assert_ok(tct_peer_open("test", 0, &peer, NULL));
    struct tct_reader *reader;
    struct tct_writer *writer;
    assert_status(tct_peer_reader_open(peer, "bytes", 8, &reader, &error), TCT_INVALID);
    assert_has(error.message, "give it \"share: read\"");
    assert_status(tct_peer_writer_open(peer, "typed", 8, &writer, &error), TCT_INVALID);
    assert_has(error.message, "give it \"share: write\"");
    assert_status(tct_peer_reader_open(peer, "typo", 8, &reader, &error), TCT_NOT_FOUND);
    assert_has(error.message, "the runtime has bytes, typed");
    assert_status(tct_peer_reader_open(peer, "far", 8, &reader, &error), TCT_INVALID);
    assert_has(error.message, "is from runtime \"elsewhere\"");
    assert_status(tct_peer_writer_open(peer, "c", 12, &writer, &error), TCT_INVALID);
    assert_has(error.message, "8 bytes");

    const struct tct_field_config fields[] = {{"a", "int32"}, {"c", "int32"}};
    const struct tct_table table = {.types = &(struct tct_type_config){"pair", fields, 2}, .type_count = 1};
    struct tct_type *type;
    assert_ok(tct_type_resolve(&table, "pair", NULL, 0, &type, NULL));
    const struct tct_type_id id = tct_type_identify(type);
    assert_status(tct_peer_reader_open_as(peer, "typed", &id, &reader, &error), TCT_INVALID);
    assert_has(error.message, "\"b\"");
    assert_status(tct_reader_open_as(runtime, "typed", &id, &reader, &error), TCT_INVALID);
    assert_has(error.message, "\"b\"");
    tct_type_free(type);
    ck_assert(!reader && !writer && counts().peers == 0);

    struct tct_writer *first = writer_at(peer);
    assert_status(tct_peer_writer_open(peer, "c", 8, &writer, &error), TCT_BUSY);
    assert_status(tct_writer_open(runtime, "c", 8, &writer, &error), TCT_BUSY);
    assert_has(error.message, "has one writer, and that one is open in process ");
    assert_ok(put(first, 1));
    for (int i = 0; i < 3; i++)
        assert_status(tct_peer_writer_open(peer, "q", 8, &writer, &error), i < 2 ? TCT_OK : TCT_BUSY);
    assert_has(error.message, "2 writers in other processes");
    for (int i = 0; i < 64; i++)
        assert_status(tct_peer_reader_open(peer, "c", 8, &reader, &error), i < 63 ? TCT_OK : TCT_BUSY);
    close_both();
}

TEST(a_value_that_does_not_fit_its_type_never_reaches_the_loop)
{
    open_both("latest", "type: \"int32[<=1]\", share: write");
    struct tct_writer *writer = writer_at(peer);
    assert_ok(tct_writer_write(writer, (uint32_t[]){1, 7}));
    assert_status(tct_writer_write(writer, (uint32_t[]){2, 8}), TCT_INVALID);
    uint32_t value[2];
    assert_ok(tct_reader_read(reader_at(NULL), value, NULL));
    ck_assert(value[0] == 1 && value[1] == 7);
    close_both();
}

TEST(the_owner_and_peers_take_turns_at_a_latest)
{
    open_both("latest", "size: 8, share: write");
    struct tct_reader *readers[] = {reader_at(NULL), reader_at(peer)};
    for (int64_t turn = 1; turn < 20; turn++) {
        struct tct_writer *writer = writer_at(turn % 3 ? peer : NULL);
        ck_assert_int_eq(get(readers[turn % 2]), turn > 1 ? turn - 1 : -1);
        *(int64_t *)tct_writer_borrow(writer) = turn;
        assert_ok(tct_writer_publish(writer, TCT_NOW));
        assert_ok(tct_writer_close(writer));
        assert_ok(tct_writer_close(writer_at(peer))); /* one that writes nothing */
        ck_assert_int_eq(get(readers[turn % 2]), turn);
        ck_assert(sample.is_new && sample.sequence == (uint64_t)turn);
    }
    ck_assert_uint_eq(counts().written, 19);
    close_both();
}

TEST_EACH(a_latest_is_stale_once_its_writer_has_died_but_not_once_it_has_closed, 2)
{
    open_both("latest", "size: 8, share: write");
    struct tct_reader *reader = reader_at(_i ? peer : NULL);
    for (int64_t turn = 0, value; turn < 12; turn++) {
        const bool dies = turn % 2;
        struct tct_peer *other;
        assert_ok(tct_peer_open("test", 0, &other, NULL));
        struct tct_writer *writer = writer_at(other);
        assert_ok(put(writer, turn));
        if (turn % 4 == 1)
            assert_ok(tct_writer_abandon(writer));
        if (turn % 4 == 3) {
            other->handles.quitting = true; /* or its thread could attach the writer again */
            drop_connection(other);
        }
        assert_ok(tct_peer_close(other));
        await(counts().peer_writers == 0);
        assert_status(tct_reader_read(reader, &value, NULL), dies ? TCT_STALE : TCT_OK);
        ck_assert_int_eq(value, turn);

        if (turn % 3 == 0) {
            struct tct_writer *own = writer_at(NULL);
            assert_ok(put(own, turn));
            assert_ok(tct_writer_close(own));
        }
        assert_ok(tct_writer_abandon(writer_at(peer))); /* having written nothing */
        await(counts().peer_writers == 0);
        assert_status(tct_reader_read(reader, &value, NULL), dies && turn % 3 != 0 ? TCT_STALE : TCT_OK);
    }
    close_both();
}

TEST_EACH(what_a_writer_leaves_in_a_queue_is_read_in_order_of_time, 2)
{
    open_both(kinds[1 + _i], "size: 8, share: write");
    struct tct_reader *reader = reader_at(NULL);
    struct tct_writer *lasting[] = {writer_at(NULL), writer_at(peer)};
    for (int64_t value = 0; value < 60; value++) {
        struct tct_writer *writer = value % 3 < 2 ? lasting[value % 3] : writer_at(peer);
        assert_ok(tct_writer_write_at(writer, &value, value));
        if (value % 3 == 2)
            assert_ok(tct_writer_close(writer));
    }
    ck_assert_uint_eq(counts().depth, 60);
    for (int64_t value = 0; value < 60; value++) {
        ck_assert_int_eq(get(reader), value);
        ck_assert_uint_eq(sample.sequence, value + 1);
    }
    ck_assert_uint_eq(counts().depth, 0);
    close_both();
}

TEST_EACH(a_fifo_holds_its_capacity_and_gives_each_value_once_wherever_its_ends_are, 8)
{
    const bool drops = _i & 4;
    open_both("fifo", drops ? "size: 8, share: write, capacity: 5, when_full: drop-oldest"
                            : "size: 8, share: write, capacity: 5");
    struct tct_writer *writer = writer_at(_i & 1 ? peer : NULL);
    struct tct_reader *readers[] = {reader_at(_i & 2 ? peer : NULL), reader_at(_i & 2 ? peer : NULL)};
    for (int lap = 0; lap < 3; lap++) {
        for (int i = 0; i < 12; i++)
            assert_status(put(writer, i), drops || i < 5 ? TCT_OK : TCT_FULL);
        if (lap == 1)
            ck_assert_uint_eq(counts().depth, 5);
        for (int i = 0; i < 5; i++)
            ck_assert_int_eq(get(readers[i % 2]), drops ? i + 7 : i);
        ck_assert_int_eq(get(readers[0]), -1);
    }
    const struct tct_channel_stats stats = counts();
    ck_assert(stats.refused == (drops ? 0 : 21) && stats.depth == 0);
    ck_assert_uint_eq(stats.written, stats.read + stats.dropped);
    ck_assert(drops || stats.read == 15);
    close_both();
}

TEST_EACH(a_peer_takes_nothing_from_a_fifo_that_it_watches_or_that_the_owner_reads, 2)
{
    open_both("fifo", "size: 8, share: write, capacity: 4");
    struct tct_writer *writer = writer_at(_i ? peer : NULL);
    struct tct_reader *watcher;
    assert_ok(tct_peer_watcher_open(peer, "c", &(struct tct_type_id){8}, &watcher, NULL));
    struct tct_reader *taker = reader_at(peer);
    assert_ok(put(writer, 1));
    assert_ok(put(writer, 2));
    ck_assert(get(watcher) == 1 && get(taker) == 1);
    ck_assert_int_eq(get(watcher), 2);

    struct tct_reader *own = reader_at(NULL);
    ck_assert_int_eq(get(own), 2);
    get(taker);
    for (int64_t value = 3; value < 20; value++) {
        assert_ok(put(writer, value));
        ck_assert(get(taker) == value && get(own) == value && get(watcher) == value);
    }
    assert_ok(put(writer, 20));
    assert_ok(tct_reader_close(own));
    ck_assert(get(taker) == 20 && get(watcher) == 20);
    ck_assert_int_eq(get(taker), -1);
    ck_assert_int_eq(get(reader_at(NULL)), 20); /* as in the start hook after a stop */
    ck_assert_uint_eq(counts().read, 20);
    close_both();
}

TEST_EACH(a_slow_reader_of_a_topic_loses_only_its_own_oldest_values, 3)
{
    open_both("topic", "size: 8, share: write, capacity: 4");
    struct tct_writer *writer = writer_at(_i > 0 ? peer : NULL);
    assert_ok(put(writer, 99)); /* to nobody */
    struct tct_reader *slow = reader_at(_i < 2 ? peer : NULL);
    struct tct_reader *fast = reader_at(peer);
    for (int i = 0; i < 10; i++) {
        assert_ok(put(writer, i));
        ck_assert_int_eq(get(fast), i);
    }
    ck_assert(get(slow) == 6 && sample.sequence == 7);
    ck_assert_uint_eq(counts().peer_dropped, _i < 2 ? 6 : 0);
    ck_assert(_i < 2 || (counts().dropped == 6 && counts().depth == 3));
    assert_ok(tct_reader_close(slow));
    ck_assert(counts().depth == 0 && counts().dropped == (_i < 2 ? 0 : 9));
    close_both();
}

static int write_release(const struct tct_tick *tick, void *writer)
{
    return put(writer, tick->release_ns);
}

TEST(a_peer_sees_a_value_only_from_its_deadline)
{
    runtime = open_real("channels: [{name: c, kind: latest, type: int64, publish: at-deadline}]\n"
                        "cycles: [{name: w, period: 20ms, tasks: [{name: t}]}]");
    assert_ok(tct_peer_open("test", 0, &peer, NULL));
    struct tct_reader *reader = reader_at(peer);
    assert_ok(tct_bind(runtime, "w.t", write_release, writer_at(NULL), NULL));
    assert_ok(tct_start(runtime, NULL));
    for (int64_t i = 0, release_ns; i < 5; i++) {
        assert_ok(tct_reader_wait(reader, -1, &release_ns, NULL));
        ck_assert_int_ge(tct_now(runtime), release_ns + 20 * TCT_MS);
    }
    close_both();
}

static struct tct_reader *ping;
enum {
    ROUND_TRIPS = 3000
};

static void *echo(void *pong)
{
    for (int64_t value = 0; value < ROUND_TRIPS - 1 && tct_reader_wait(ping, -1, &value, NULL) == TCT_OK;)
        put(pong, value);
    return NULL;
}

TEST_EACH(no_wake_up_is_lost_between_processes, 3)
{
    char text[256];
    snprintf(text, sizeof text,
             "channels: [{name: c, kind: %s, type: int64}, {name: pong, kind: %s, size: 8, share: write}]", kinds[_i],
             kinds[_i]);
    runtime = open_real(text);
    assert_ok(tct_peer_open("test", 0, &peer, NULL));
    struct tct_writer *out = writer_at(NULL), *pong;
    struct tct_reader *in;
    ping = reader_at(peer);
    assert_ok(tct_peer_writer_open(peer, "pong", 8, &pong, NULL));
    assert_ok(tct_reader_open(runtime, "pong", 8, &in, NULL));
    pthread_t thread;
    pthread_create(&thread, NULL, echo, pong);
    for (int64_t sent = 0, back; sent < ROUND_TRIPS; sent++)
        if (put(out, sent) != TCT_OK || tct_reader_wait(in, -1, &back, NULL) != TCT_OK || back != sent)
            ck_abort();
    pthread_join(thread, NULL);
    close_both();
}

static _Atomic int64_t values_had;

static void *wait_for_each(void *reader)
{
    for (int64_t value = 0; value < ROUND_TRIPS / 10 && tct_reader_wait(reader, -1, &value, NULL) == TCT_OK;)
        values_had++;
    return NULL;
}

/* The owner's periodic wake raises both futexes, and a relayed one only the second. */
TEST_EACH(a_crowd_of_sleepers_is_woken_through_the_owner, 2)
{
    open_both("topic", "size: 8, share: write");
    struct tct_writer *writer = writer_at(_i ? peer : NULL);
    pthread_t threads[4];
    for (int i = 0; i < LENGTH(threads); i++)
        pthread_create(&threads[i], NULL, wait_for_each, reader_at(peer));
    const struct store_board *board = writer->port.store->board;
    await(!holds_seal(&board->relayed.armed));
    for (int64_t value = 1; value <= ROUND_TRIPS / 10; value++) {
        assert_ok(put(writer, value));
        while (values_had < value * LENGTH(threads))
            sched_yield();
    }
    for (int i = 0; i < LENGTH(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_gt(board->relayed.futex, board->direct.futex + 1);
    close_both();
}

TEST(a_runtime_without_a_socket_gets_one_with_its_first_shared_channel)
{
    runtime = open_real("telemetry: {readers: none}");
    assert_status(tct_peer_open("test", 0, &peer, NULL), TCT_NOT_FOUND);
    assert_ok(tct_channel_add(runtime, &(struct tct_channel_config){"c", TCT_CHANNEL_FIFO, 8, .share = TCT_SHARE_READ},
                              NULL));
    assert_ok(put(writer_at(NULL), 4));
    assert_ok(tct_peer_open("test", 0, &peer, NULL));
    ck_assert_int_eq(get(reader_at(peer)), 4);
    close_both();
}

TEST(a_forked_child_takes_nothing_and_holds_no_place)
{
    open_both("fifo", "size: 8, share: write");
    struct tct_writer *writer = writer_at(peer);
    struct tct_reader *readers[] = {reader_at(NULL), reader_at(peer)};
    assert_ok(put(writer, 1));
    assert_ok(put(writer_at(NULL), 2));
    const pid_t child = fork();
    if (child == 0)
        _exit(get(readers[0]) != -1 || get(readers[1]) != -1 || put(writer, 3) != TCT_INVALID ||
              tct_writer_close(writer) != TCT_OK || tct_peer_close(peer) != TCT_OK);
    int status;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    for (int i = 1; i <= 3; i++)
        ck_assert_int_eq(get(readers[0]), i < 3 ? i : -1);
    ck_assert_uint_eq(counts().peer_writers, 1);
    close_both();
}
