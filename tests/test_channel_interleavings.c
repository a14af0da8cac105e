/* Channels, over all interleavings of small cases, with a peer that is killed at each of its steps. */
#include "support/preemptible.h"

#include "support/explorer.h"
#include "support/harness.h"

#include "data/channels/copying.h"
#include "data/channels/places.h"
#include "data/channels/wakeup.h"

#include <string.h>

/* A value is two halves with a step between them, so a cell that is used twice shows as a torn value. */
static struct {
    struct latest latest;
    alignas(HAL_CACHE_LINE) char memory[4 * HAL_CACHE_LINE];
    uint8_t published;
    bool wrong;
} newest;

static void set_up_latest(void)
{
    memset(&newest, 0, sizeof newest);
    ck_assert_uint_eq(latest_cell_count(2, false, false), 4);
    latest_init(&newest.latest, (struct cells){newest.memory + sizeof(struct cell_prefix), HAL_CACHE_LINE, 4}, false,
                NULL);
}

static void write_four_values(void)
{
    for (uint8_t value = 1; value <= 4; value++) {
        newest.wrong |= newest.latest.draft >= 4;
        latest_draft(&newest.latest)->value[0] = value;
        preemption_point();
        latest_draft(&newest.latest)->value[1] = value;
        latest_publish(&newest.latest, 0);
        newest.published = value;
    }
}

static void read_newest(int times)
{
    for (uint8_t held = LATEST_NO_CELL; times-- > 0;) {
        uint8_t at_least = newest.published;
        const struct cell *cell = latest_hold(&newest.latest, &held);
        uint8_t first_half = cell->value[0];
        preemption_point();
        newest.wrong |= first_half != cell->value[1] || first_half != cell->position || first_half < at_least;
    }
}

static void read_once(void)
{
    read_newest(1);
}

static void read_twice(void)
{
    read_newest(2);
}

static bool newest_is_right(void)
{
    return !newest.wrong;
}

TEST(a_latest_never_shows_half_a_value_or_an_old_one)
{
    assert_always_right((struct scenario){
        set_up_latest, {write_four_values, read_once, read_twice}, newest_is_right, {{&newest, sizeof newest}}});
}

static struct {
    struct ring ring;
    struct ring_marks marks;
    _Atomic uint64_t slots[2];
    alignas(max_align_t) char unused[sizeof(struct cell)]; /* every cell, since nothing here reads their positions */
    uint8_t cells[5];
    unsigned taken, lost, earlier[5], written;
    bool wrong;
} fifo;

static void set_up_ring(void)
{
    memset(&fifo, 0, sizeof fifo);
    fifo.ring = (struct ring){&fifo.marks, fifo.slots, 2, {fifo.unused, 0, 5}};
    ring_reset(&fifo.ring, 2, 3);
}

static void push_value(uint32_t *cell, uint8_t value)
{
    fifo.earlier[value] = fifo.written;
    fifo.cells[*cell] = value;
    if (ring_try_push(&fifo.ring, cell, true) == RING_PUSHED_OUT_OLDEST)
        fifo.lost += 1U << fifo.cells[*cell];
    fifo.written |= 1U << value;
}

static void push_1_2_and_3(void)
{
    uint32_t cell = 0;
    for (uint8_t value = 1; value <= 3; value++)
        push_value(&cell, value);
}

static void push_4(void)
{
    push_value(&(uint32_t){1}, 4);
}

static uint32_t readers_cell;

static bool pop_value(void)
{
    if (!ring_try_pop(&fifo.ring, &readers_cell, UINT64_MAX))
        return false;
    uint8_t value = fifo.cells[readers_cell];
    for (uint8_t later = 1; later <= 4; later++)
        fifo.wrong |= (fifo.taken & 1U << later) && (fifo.earlier[later] & 1U << value);
    fifo.taken += 1U << value;
    return true;
}

static void pop_twice(void)
{
    readers_cell = 2;
    pop_value();
    pop_value();
}

/* With room for two, value 3 cannot be lost: only one can come after it. */
static bool each_value_was_read_or_lost_once(void)
{
    while (pop_value())
        continue;
    return !fifo.wrong && fifo.taken + fifo.lost == 0x1e && !(fifo.taken & fifo.lost) && (fifo.taken & 1U << 3);
}

TEST(a_ring_that_drops_its_oldest_keeps_order_and_the_newest)
{
    assert_always_right((struct scenario){set_up_ring,
                                          {push_1_2_and_3, push_4, pop_twice},
                                          each_value_was_read_or_lost_once,
                                          {{&fifo, sizeof fifo}, {&readers_cell, sizeof readers_cell}}});
}

/* A whole channel, with its real readers and writers. A peer has a struct store of its own over the same memory. The
 * values are 1, 2, 3 and so on, so each must be its own sequence number. */
struct peer {
    struct store store;
    struct tct_writer writer;
    struct tct_reader reader;
    alignas(HAL_CACHE_LINE) char copies[2 * HAL_CACHE_LINE];
};

static struct world {
    alignas(HAL_CACHE_LINE) char channel[sizeof(struct channel) + sizeof(struct tct_reader) + 3 * HAL_CACHE_LINE];
    struct peer peer;
    int64_t written;    /* by writes that have returned */
    int64_t highest[2]; /* that each reader has had */
    uint32_t got[2];    /* a bit for each value */
    bool is_replaced, wrong;
} world, first_world;

enum {
    OWNER,
    PEER,
    OWNERS_BYTES = 2048,
    FEED_BYTES = 512
};

static struct channel *const channel = (struct channel *)world.channel;
static char first_owners[OWNERS_BYTES], first_feed[FEED_BYTES];
static struct store_board first_board;
static struct tct_writer *writer;
static struct tct_reader *readers[2];
static struct port_host host = {&hal_linux, .is_inherited = &(const bool){false}, .relay_edges = -1};
static struct channel_record record;
static struct channel_counts counts;
static struct events events;
static int writes;

static void attach_writer(uint8_t number)
{
    size_t feed = 0;
    world.wrong |= places_open_writer(channel, (struct place){number}, &feed, NULL) != TCT_OK;
    struct store *store = &world.peer.store;
    *store = channel->store;
    store->own_feed = &store->feeds[feed];
    store->next_position = store->own_feed->ring.marks->tail;
    world.peer.writer = (struct tct_writer){{store, .host = &host}, store->shape.kind == TCT_CHANNEL_LATEST};
    writer = &world.peer.writer;
}

static void attach_reader(uint8_t number)
{
    places_open_reader(channel, (struct place){number});
    struct store *store = &world.peer.store;
    *store = channel->store;
    store_find_ends(store, &store->ends);
    readers[PEER] = &world.peer.reader;
    *readers[PEER] = (struct tct_reader){{store, .host = &host}};
    copying_init(readers[PEER], &store->shape, world.peer.copies);
    reader_begin(readers[PEER], &store->ends);
}

static void *feed_memory(void)
{
    return (void *)channel->store.feeds[FEED_FIRST_PEERS].ring.slots;
}

/* The counters and events stay as they are, since nothing depends on them. */
static void go_back_to_the_start(void)
{
    world = first_world;
    memcpy(channel->store.header, first_owners, OWNERS_BYTES);
    memcpy(channel->store.board, &first_board, sizeof first_board);
    memcpy(feed_memory(), first_feed, FEED_BYTES);
}

static const struct channel_shape shapes[] = {
    {TCT_CHANNEL_LATEST, 8, .readers = 1, .capacity = 1, .peer_writers = 1, .is_shared = true},
    {TCT_CHANNEL_FIFO, 8, .readers = 1, .writers = 2, .capacity = 2, .peer_writers = 1, .is_shared = true,
     .rejects = true},
    {TCT_CHANNEL_FIFO, 8, .readers = 1, .writers = 2, .capacity = 1, .peer_writers = 1, .is_shared = true},
    {TCT_CHANNEL_TOPIC, 8, .readers = 1, .writers = 2, .capacity = 1, .peer_writers = 1, .is_shared = true},
};

static void make_channel(const struct channel_shape *shape, int writing_side)
{
    ck_assert_uint_le(channel_own_size(shape), sizeof world.channel);
    static struct run_record run;
    ck_assert_int_eq(events_init(&events, &hal_linux, &run, false), 0);
    channel_counts_init(&counts, &record, &events);
    for (size_t i = 0; i < CHANNEL_EVENTS; i++)
        counts.events[i].unreported = 1; /* so that raising one takes the same steps in every run */
    ck_assert_int_eq(channel_init(channel, shape, &host, &counts), 0);
    const struct cells *cells = &channel->store.feeds[FEED_OWNERS].ring.cells;
    ck_assert((char *)cell_at(cells, cells->count) <= (char *)channel->store.header + OWNERS_BYTES);

    struct port *port;
    assert_ok((writing_side == OWNER ? channel_open_writer : channel_open_reader)(channel, &port, NULL));
    if (writing_side == OWNER) {
        writer = (struct tct_writer *)port;
        attach_reader(0);
    } else {
        readers[OWNER] = (struct tct_reader *)port;
        readers[OWNER]->port.counts = NULL;
        attach_writer(0);
    }
    first_world = world;
    memcpy(first_owners, channel->store.header, OWNERS_BYTES);
    memcpy(&first_board, channel->store.board, sizeof first_board);
    memcpy(first_feed, feed_memory(), FEED_BYTES);
}

static void explore_channel(void (*first)(void), void (*second)(void), void (*after_kill)(void), bool (*is_right)(void))
{
    assert_always_right((struct scenario){go_back_to_the_start,
                                          {first, second},
                                          is_right,
                                          {{&world, sizeof world},
                                           {channel->store.header, OWNERS_BYTES},
                                           {channel->store.board, sizeof first_board},
                                           {feed_memory(), FEED_BYTES}},
                                          after_kill});
}

static bool write_next(void)
{
    const bool is_accepted = tct_writer_write(writer, &(int64_t){world.written + 1}) == TCT_OK;
    world.written += is_accepted;
    return is_accepted;
}

static void write_some(void)
{
    for (int i = 0; i < writes; i++)
        write_next();
}

/* Returns whether it got a new value. */
static bool read_next(int side)
{
    const bool is_latest = channel->store.shape.kind == TCT_CHANNEL_LATEST;
    const int64_t written = world.written;
    int64_t value = 0;
    struct tct_sample sample = {0};
    tct_reader_read(readers[side], &value, &sample);
    world.wrong |= is_latest ? value < written : !world.is_replaced && value == 0 && written > world.highest[side];
    if (!sample.is_new)
        return false;
    world.wrong |= value <= world.highest[side] || (!world.is_replaced && sample.sequence != (uint64_t)value);
    world.highest[side] = value;
    world.got[side] |= 1U << value;
    return true;
}

static void owner_reads_twice(void)
{
    read_next(OWNER);
    read_next(OWNER);
}

/* The next writer numbers its values by the position that it is given, so one that is lost or repeated shows. */
static void replace_writer(void)
{
    places_take_back(channel, 0);
    attach_writer(1);
    const int64_t published = (int64_t)(world.peer.store.next_position - channel->store.shape.capacity);
    world.wrong |= published != world.written && published != world.written + 1;
    world.written = published;
}

static void replace_writer_and_write(void)
{
    replace_writer();
    write_next();
}

/* The channel still works, and one that rejects has lost nothing but `excused` values. */
static bool all_arrives(int side, int excused)
{
    while (read_next(side))
        continue;
    for (size_t i = 0; i < channel->store.shape.capacity; i++)
        world.wrong |= !write_next();
    while (read_next(side))
        continue;
    const int lost = (int)world.written - __builtin_popcount(world.got[OWNER] | world.got[PEER]);
    return !world.wrong && world.highest[side] == world.written && (!channel->store.shape.rejects || lost <= excused);
}

static bool all_reaches_the_owner(void)
{
    return all_arrives(OWNER, 0);
}

TEST_EACH(a_peer_that_is_killed_in_a_write_tears_nothing_and_leaves_its_place, LENGTH(shapes))
{
    writes = _i == 0 ? 2 : 3;
    make_channel(&shapes[_i], PEER);
    explore_channel(write_some, owner_reads_twice, replace_writer_and_write, all_reaches_the_owner);
}

static void peer_reads_twice(void)
{
    read_next(PEER);
    read_next(PEER);
}

static void replace_reader(void)
{
    places_take_back(channel, 0);
    attach_reader(1);
    world.is_replaced = true;
}

static bool all_reaches_the_peer(void)
{
    if (world.is_replaced && channel->store.shape.kind == TCT_CHANNEL_LATEST)
        world.highest[PEER] = 0;
    return all_arrives(PEER, world.is_replaced);
}

TEST_EACH(a_peer_that_is_killed_in_a_read_holds_nothing, LENGTH(shapes))
{
    writes = 2;
    make_channel(&shapes[_i], OWNER);
    explore_channel(peer_reads_twice, write_some, replace_reader, all_reaches_the_peer);
}

TEST_EACH(a_copy_of_a_latest_is_whole_though_the_writer_comes_round_to_its_cell, 2)
{
    writes = 5;
    make_channel(&shapes[0], _i ? OWNER : PEER);
    explore_channel(write_some, _i ? peer_reads_twice : owner_reads_twice, NULL,
                    _i ? all_reaches_the_peer : all_reaches_the_owner);
}

static void owner_waits(void)
{
    int64_t value = 0;
    tct_reader_wait(readers[OWNER], -1, &value, NULL);
    world.wrong |= value != 1;
}

static void replace_writer_and_write_unless_done(void)
{
    replace_writer();
    if (world.written == 0)
        write_next();
}

static bool nothing_was_wrong(void)
{
    return !world.wrong;
}

TEST_EACH(no_sleeper_misses_a_value_even_if_its_writer_is_killed_before_the_wake, LENGTH(shapes))
{
    writes = 1;
    make_channel(&shapes[_i], PEER);
    explore_channel(write_some, owner_waits, replace_writer_and_write_unless_done, nothing_was_wrong);
}
