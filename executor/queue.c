/* The queue's set-up and its consumer's side. */
#include "executor/queue.h"

#include "base/util.h"

#include <string.h>

/* The spare half keeps the offers that the consumer writes off the cache line that producers are about to read. */
static size_t ring_size_for(size_t capacity)
{
    return power_of_two_from(2 * capacity);
}

size_t queue_size(size_t capacity, size_t cell_size)
{
    return capacity * cell_size + (ring_size_for(capacity) + capacity) * sizeof(uint64_t);
}

static void offer(struct queue *queue, uint64_t index)
{
    uint64_t ticket = queue->offered++;
    /* Release: the cell has been read. Pairs with the acquire in queue_try_claim. */
    atomic_store_explicit(&queue->offers[ticket & queue->offer_mask], ticket << QUEUE_INDEX_BITS | index,
                          memory_order_release);
}

void queue_init(struct queue *queue, size_t capacity, size_t cell_size, void *memory)
{
    size_t ring_size = ring_size_for(capacity);
    char *offers = (char *)memory + capacity * cell_size;
    *queue = (struct queue){
        .offers = (void *)offers,
        .offer_mask = ring_size - 1,
        .cells = memory,
        .cell_size = cell_size,
        .tail = QUEUE_CLOSED,
        .stragglers = (void *)(offers + ring_size * sizeof(uint64_t)),
        .capacity = capacity,
    };
    /* The rest of the ring stays zero, which reads as an old offer of cell 0. */
    for (size_t index = 0; index < capacity; index++)
        offer(queue, index);
}

void queue_open(struct queue *queue)
{
    atomic_fetch_and_explicit(&queue->tail, ~QUEUE_CLOSED, memory_order_relaxed);
}

void queue_close(struct queue *queue)
{
    atomic_fetch_or_explicit(&queue->tail, QUEUE_CLOSED, memory_order_seq_cst);
}

bool queue_is_open(const struct queue *queue)
{
    return !(atomic_load_explicit(&queue->tail, memory_order_seq_cst) & QUEUE_CLOSED);
}

static bool is_stamped(const struct queue *queue, uint64_t offer)
{
    /* Acquire: pairs with the release in queue_publish. */
    return atomic_load_explicit(&queue_cell_of(queue, offer)->stamp, memory_order_acquire) == offer + 1;
}

/* The first stamped cell from the head on, which stays at the head. Those before it become stragglers. */
static struct queue_cell *advance_to_stamped(struct queue *queue, uint64_t claimed)
{
    for (; queue->head < claimed; queue->head++) {
        uint64_t offer = atomic_load_explicit(&queue->offers[queue->head & queue->offer_mask], memory_order_relaxed);
        if (is_stamped(queue, offer))
            return queue_cell_of(queue, offer);
        queue->stragglers[queue->straggler_count++] = offer;
    }
    return NULL;
}

/* Looks from the newest to the oldest. Every straggler older than the one chosen is thus found unstamped after the
 * chosen one was found stamped, so its call cannot have returned before the chosen one's began. */
static struct queue_cell *take_straggler(struct queue *queue)
{
    size_t oldest = queue->straggler_count;
    for (size_t i = queue->straggler_count; i-- > 0;)
        if (is_stamped(queue, queue->stragglers[i]))
            oldest = i;
    if (oldest == queue->straggler_count)
        return NULL;

    uint64_t *slot = &queue->stragglers[oldest];
    struct queue_cell *cell = queue_cell_of(queue, *slot);
    memmove(slot, slot + 1, (--queue->straggler_count - oldest) * sizeof *slot);
    return cell;
}

struct queue_cell *queue_try_take(struct queue *queue, uint64_t claimed)
{
    struct queue_cell *next = advance_to_stamped(queue, claimed);
    struct queue_cell *straggler = take_straggler(queue); /* second, for the reason given there */
    if (straggler)
        return straggler;
    queue->head += next != NULL;
    return next;
}

void queue_free(struct queue *queue, struct queue_cell *cell)
{
    offer(queue, (atomic_load_explicit(&cell->stamp, memory_order_relaxed) - 1) & (QUEUE_MAX_CAPACITY - 1));
}
