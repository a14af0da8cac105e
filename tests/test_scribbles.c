/* What a peer can do to a channel's memory, one thing at a time. The storm does them all at random. */
#include "support/peer_rig.h"

#include "data/channels/port.h"

#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Calls `visit` for each mapping of a channel in this process. */
static int visit_mappings(void (*visit)(char *from, char *to, bool is_writable))
{
    char line[512];
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps)) {
        void *from, *to;
        char rights[8];
        if (strstr(line, "memfd:tactus.c") && sscanf(line, "%p-%p %7s", &from, &to, rights) == 3) {
            visit(from, to, rights[1] == 'w');
            count++;
        }
    }
    fclose(maps);
    return count;
}

static size_t writable_bytes, sealed_mappings;

static void try_to_write(char *from, char *to, bool is_writable)
{
    writable_bytes += is_writable ? (size_t)(to - from) : 0;
    sealed_mappings += !is_writable && mprotect(from, (size_t)(to - from), PROT_READ | PROT_WRITE) != 0;
}

TEST(a_peer_that_reads_can_write_one_page_and_no_value)
{
    open_both("latest", "type: int64");
    reader_at(peer);
    tct_close(runtime);
    ck_assert_int_eq(visit_mappings(try_to_write), 2);
    ck_assert(writable_bytes == (size_t)getpagesize() && sealed_mappings == 1);
    tct_peer_close(peer);
}

TEST_EACH(a_damaged_value_is_dropped_and_counted, 3)
{
    open_both(kinds[_i], "size: 8, share: write");
    struct tct_reader *reader = reader_at(NULL);
    struct tct_writer *writer = writer_at(peer);
    const struct store *store = writer->port.store;
    for (int64_t value = 0; value < 64; value++) {
        assert_ok(put(writer, 1000));
        ck_assert_int_eq(get(reader), 1000);
        assert_ok(put(writer, value));
        feed_draft(store->own_feed, store->next_position - 1)->value[value / 8] ^= 1 << value % 8;
        ck_assert_int_eq(get(reader), _i == 0 ? 1000 : -1);
    }
    ck_assert_uint_eq(counts().dropped, 64);
    struct tct_event event;
    await(drain_events(runtime, TCT_EVENT_DROP, &event) > 0);
    assert_has(event.message, "has overwritten its memory");
    close_both();
}

TEST_EACH(a_feed_that_is_wiped_or_put_back_costs_the_next_writer_nothing, 12)
{
    open_both(kinds[_i % 3], _i % 3 ? "size: 8, share: write, capacity: 4" : "size: 8, share: write");
    struct tct_reader *reader = reader_at(_i / 3 % 2 ? peer : NULL);
    for (int64_t round = 0; round < 3; round++) {
        struct tct_writer *writer = writer_at(peer);
        void *feed = (void *)writer->port.store->own_feed->ring.slots;
        char earlier[4096];
        memcpy(earlier, feed, sizeof earlier);
        assert_ok(put(writer, round));
        ck_assert_int_eq(get(reader), round);
        if (_i < 6)
            memset(earlier, (int)round * 0x7f, sizeof earlier);
        memcpy(feed, earlier, sizeof earlier);
        if (round != 1)
            ck_assert_int_eq(get(reader), _i % 3 == 0 ? round : -1);
        assert_ok(tct_writer_close(writer));
    }
    assert_ok(put(writer_at(NULL), 99));
    ck_assert(get(reader) == 99 && sample.sequence == 4);
    close_both();
}

TEST(a_value_that_was_read_before_its_writer_died_publishing_it_is_stale_too)
{
    open_both("latest", "size: 8, share: write");
    struct tct_reader *reader = reader_at(NULL);
    struct tct_writer *writer = writer_at(peer);
    assert_ok(put(writer, 1));
    ck_assert(get(reader) == 1 && sample.is_new);
    ck_assert(get(reader) == 1 && !sample.is_new);
    _Atomic uint64_t *slot = writer->port.store->own_feed->ring.slots;
    const uint64_t earlier = *slot;
    assert_ok(put(writer, 2));
    *slot = earlier; /* as if it had not got to its last step */
    ck_assert_int_eq(get(reader), 2);
    assert_ok(tct_writer_abandon(writer));
    await(counts().peer_writers == 0);
    assert_status(tct_reader_read(reader, &(int64_t){0}, NULL), TCT_STALE);
    ck_assert_int_eq(get(reader_at(NULL)), 2);
    close_both();
}

TEST(a_board_that_is_put_back_does_not_silence_a_poller_for_good)
{
    open_both("topic", "size: 8, share: read");
    struct store_board *board = reader_at(peer)->port.store->board;
    char earlier[sizeof *board];
    memcpy(earlier, board, sizeof earlier);
    int fd;
    assert_ok(tct_reader_fd(reader_at(NULL), &fd, NULL));
    memcpy(board, earlier, sizeof earlier);
    assert_ok(put(writer_at(NULL), 1));
    ck_assert_int_eq(poll(&(struct pollfd){fd, POLLIN}, 1, -1), 1);
    close_both();
}

TEST(garbage_in_the_board_loses_and_repeats_nothing_of_a_fifo)
{
    open_both("fifo", "size: 8, share: read, capacity: 4");
    struct tct_reader *taker = reader_at(peer);
    struct tct_writer *writer = writer_at(NULL);
    struct store_board *board = taker->port.store->board;
    for (int64_t value = 0; value < 60; value++) {
        assert_ok(put(writer, value));
        ck_assert_int_eq(get(taker), value);
        board->taken[FEED_QUEUE] = value % 2 ? board->direct.armed : (uint64_t)value * 0x0101010101010101;
        if (value % 3 == 0)
            counts();
        ck_assert_int_eq(get(taker), -1);
    }
    ck_assert_uint_eq(counts().read, 60);
    close_both();
}

TEST_EACH(a_connection_that_is_dropped_repeats_nothing, 3)
{
    open_both(kinds[_i], "size: 8, share: read");
    struct tct_reader *reader = reader_at(peer);
    struct tct_writer *writer = writer_at(NULL);
    assert_ok(put(writer, 1));
    ck_assert_int_eq(get(reader), 1);
    drop_connection(peer);
    await(tct_peer_check(peer, NULL) == TCT_OK);
    assert_ok(put(writer, 2));
    ck_assert(get(reader) == 2 && sample.sequence == 2);
    assert_status(tct_reader_wait(reader, 0, &(int64_t){0}, NULL), TCT_TIMED_OUT);
    close_both();
}
