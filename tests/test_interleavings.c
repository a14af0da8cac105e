/* The lock-free protocols, over all interleavings of small cases. */
#include "support/preemptible.h"

#include "support/explorer.h"
#include "support/harness.h"

#include "executor/inbox.h"
#include "executor/pool/pool.h"

/* Items are numbered from 1, and sets of them are bits. */
static struct {
    struct inbox inbox;
    alignas(HAL_CACHE_LINE) char memory[3 * HAL_CACHE_LINE];
    struct queue_counters counters;
    unsigned accepted, taken;
    bool wrong;
} world;

static struct tct_runtime runtime;
static struct queue *const queue = &world.inbox.queue;

struct item {
    struct queue_cell cell;
    unsigned number;
    unsigned earlier; /* those whose calls had returned when this one's began */
};

static void set_up_queue(void)
{
    memset(&world, 0, sizeof world);
    runtime.kernel = &hal_linux;
    world.inbox.runtime = &runtime;
    world.inbox.counters = &world.counters;
    world.counters.capacity = 2;
    queue_init(queue, 2, HAL_CACHE_LINE, world.memory);
    queue_open(queue);
}

static void put(unsigned number)
{
    unsigned earlier = world.accepted;
    struct queue_claim claim;
    if (queue_try_claim(queue, &claim) != TCT_OK)
        return;
    struct item *item = (struct item *)claim.cell;
    world.wrong |= item->number != 0; /* the cell is somebody else's */
    item->number = number;
    item->earlier = earlier;
    queue_publish(claim);
    world.accepted |= 1U << number;
}

static void note_taken(unsigned number)
{
    world.wrong |= number == 0 || (world.taken & 1U << number);
    world.taken |= 1U << number;
}

static bool take(void)
{
    unsigned waiting = world.accepted & ~world.taken;
    struct item *item = (struct item *)queue_try_take(queue, queue_claimed(queue));
    if (!item) {
        world.wrong |= waiting != 0; /* an unfinished producer hid a finished one */
        return false;
    }
    world.wrong |= (item->earlier & ~world.taken) != 0;
    note_taken(item->number);
    item->number = item->earlier = 0;
    queue_free(queue, &item->cell);
    return true;
}

static void put_1_and_2(void)
{
    put(1);
    put(2);
}

static void put_1(void)
{
    put(1);
}

static void put_3(void)
{
    put(3);
}

static void take_twice(void)
{
    take();
    take();
}

static bool all_taken(void)
{
    return !world.wrong && world.taken == world.accepted;
}

static bool all_taken_in_the_end(void)
{
    while (take())
        continue;
    return all_taken() && queue_depth(queue, queue_claimed(queue)) == 0;
}

TEST(the_queue_hands_out_each_item_once_in_order_and_hides_none)
{
    assert_always_right((struct scenario){
        set_up_queue, {put_1_and_2, put_3, take_twice}, all_taken_in_the_end, {{&world, sizeof world}}});
}

static void close_and_drain(void)
{
    queue_close(queue);
    while (take() || queue_depth(queue, queue_claimed(queue)) > 0)
        continue;
}

TEST(nothing_lands_after_a_stops_drain)
{
    assert_always_right(
        (struct scenario){set_up_queue, {put_1, put_3, close_and_drain}, all_taken, {{&world, sizeof world}}});
}

static int run_task(void *context, const void *args, void *result)
{
    note_taken(1);
    return 0;
}

static void dispatch_one(void)
{
    if (inbox_put(&world.inbox, &(struct tct_task_options){0}, &(struct tct_task){run_task}) == TCT_OK)
        world.accepted |= 2;
}

static void dispatch_and_close(void)
{
    dispatch_one();
    queue_close(queue);
    inbox_unpark(&world.inbox);
}

static void park_until_taken(void)
{
    while (!world.taken && !inbox_try_run_one(&world.inbox, false))
        inbox_park(&world.inbox);
}

static void park_until_closed(void)
{
    while (inbox_park(&world.inbox))
        continue;
}

TEST(a_parking_consumer_misses_neither_a_task_nor_the_stop)
{
    assert_always_right(
        (struct scenario){set_up_queue, {dispatch_one, park_until_taken}, all_taken, {{&world, sizeof world}}});
    assert_always_right(
        (struct scenario){set_up_queue, {dispatch_and_close, park_until_closed}, all_taken, {{&world, sizeof world}}});
}

static void park_without_a_second_look(void)
{
    while (!inbox_try_run_one(&world.inbox, false)) {
        uint32_t wakes = atomic_load(&world.inbox.wakes);
        atomic_store(&world.inbox.parked, true);
        hal_wait(&world.inbox.wakes, wakes, TCT_FOREVER);
    }
}

static void drain_without_waiting(void)
{
    queue_close(queue);
    while (take())
        continue;
}

TEST(the_explorer_finds_a_lost_wake_and_a_late_arrival)
{
    const struct scenario careless_park = {
        set_up_queue, {dispatch_one, park_without_a_second_look}, all_taken, {{&world, sizeof world}}};
    const struct scenario careless_stop = {
        set_up_queue, {put_1, drain_without_waiting}, all_taken, {{&world, sizeof world}}};
    ck_assert_uint_gt(explore(&careless_park).deadlocks, 0);
    ck_assert_uint_gt(explore(&careless_stop).wrong_endings, 0);
}

/* The pool, with one seat and no nodes. */
static struct pool pool;
static struct {
    _Atomic uint64_t slots[POOL_PRIORITIES][4];
    _Atomic uint32_t deque_slots[4], links[4];
} arrays;

#define POOL_STATE                                                                            \
    {                                                                                         \
        {&pool.sleepers, offsetof(struct pool, cancelled) - offsetof(struct pool, sleepers)}, \
            {pool.slots, offsetof(struct thread_slot, thread)}, {&arrays, sizeof arrays},     \
            {&world.accepted, sizeof world - offsetof(__typeof__(world), accepted)},          \
    }

static void set_up_pool(void)
{
    set_up_queue();
    memset(&pool, 0, offsetof(struct pool, slots[1]));
    memset(&arrays, 0, sizeof arrays);
    pool.runtime = &runtime;
    pool.threads = pool.min_threads = pool.max_threads = 1;
    pool.slots[0].pool = &pool;
    pool.slots[0].deque.slots = arrays.deque_slots;
    pool.slots[0].deque.mask = 3;
    for (size_t i = 0; i < POOL_PRIORITIES; i++)
        index_ring_init(&pool.ready[i], arrays.slots[i], 4);
    free_list_fill(&pool.free_nodes, arrays.links, 3);
}

static void submit(uint32_t number)
{
    index_ring_push(&pool.ready[0], number);
    world.accepted |= 1U << number;
    pool_notify(&pool);
}

static void submit_1(void)
{
    submit(1);
}

static void submit_2(void)
{
    submit(2);
}

static void serve_two(void)
{
    while (world.taken != 6) {
        uint64_t position;
        uint32_t number = index_ring_pop(&pool.ready[0], &position);
        if (number != NO_INDEX)
            note_taken(number);
        else
            pool_sleep(&pool, pool.slots);
    }
}

TEST(a_pool_thread_going_to_sleep_misses_no_task)
{
    assert_always_right((struct scenario){set_up_pool, {submit_1, submit_2, serve_two}, all_taken, POOL_STATE});
}

static void note_unless_none(uint32_t number)
{
    if (number != NO_INDEX)
        note_taken(number);
}

static void push_and_pop(void)
{
    world.accepted = 6;
    index_deque_push(&pool.slots[0].deque, 1);
    index_deque_push(&pool.slots[0].deque, 2);
    note_unless_none(index_deque_pop(&pool.slots[0].deque));
    note_unless_none(index_deque_pop(&pool.slots[0].deque));
}

static void steal(void)
{
    note_unless_none(index_deque_steal(&pool.slots[0].deque));
}

TEST(a_task_goes_to_its_owner_or_to_one_thief)
{
    assert_always_right((struct scenario){set_up_pool, {push_and_pop, steal, steal}, all_taken, POOL_STATE});
}

static uint32_t borrow(void)
{
    uint32_t index = free_list_take(&pool.free_nodes);
    note_unless_none(index == NO_INDEX ? index : index + 1);
    return index;
}

static void borrow_two_and_return_the_first(void)
{
    uint32_t first = borrow();
    borrow();
    world.taken &= ~(2U << first % 4);
    free_list_give(&pool.free_nodes, first, true);
}

static void borrow_one(void)
{
    borrow();
}

static bool each_place_was_borrowed_once(void)
{
    while (!world.wrong && borrow() != NO_INDEX)
        continue;
    return !world.wrong && world.taken == 14;
}

/* Three places, of which one is out for good and each thread wants one at a time: there is always one to have. */
static void borrow_and_return_twice(void)
{
    for (int as_taker = 0; as_taker < 2; as_taker++) {
        uint32_t index = borrow();
        world.wrong |= index == NO_INDEX;
        if (index == NO_INDEX)
            return;
        world.taken &= ~(2U << index % 4);
        free_list_give(&pool.free_nodes, index, as_taker);
    }
}

static void set_up_two_places(void)
{
    set_up_pool();
    borrow();
}

TEST(no_place_is_handed_out_twice_or_overlooked)
{
    assert_always_right((struct scenario){set_up_two_places,
                                          {borrow_and_return_twice, borrow_and_return_twice},
                                          each_place_was_borrowed_once,
                                          POOL_STATE});
    assert_always_right((struct scenario){
        set_up_pool, {borrow_two_and_return_the_first, borrow_one}, each_place_was_borrowed_once, POOL_STATE});
}
