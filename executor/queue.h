/* A bounded queue of fixed-size cells: many producers, one consumer, no locks.
 *
 * The consumer offers each free cell under a ticket number. A producer claims the next ticket with one
 * compare-and-swap, which gives it both a cell of its own and its place in the order; it fills the cell and stamps it.
 * The consumer takes cells in ticket order, but steps over one that is claimed and not yet stamped, a straggler, and
 * comes back to it. So a producer that is frozen anywhere holds one cell and delays nobody, and since there are
 * exactly `capacity` cells, capacity is exact. */
#ifndef EXECUTOR_QUEUE_H
#define EXECUTOR_QUEUE_H

#include "hal/clock.h"

#include <stdalign.h>
#include <tactus/status.h>

enum {
    QUEUE_INDEX_BITS = 20,
    QUEUE_MAX_CAPACITY = 1 << QUEUE_INDEX_BITS,
    QUEUE_LOOKAHEAD = 4,
};

#define QUEUE_CLOSED (UINT64_C(1) << 63)

/* The start of every cell. The rest is the user's. */
struct queue_cell {
    _Atomic uint64_t stamp; /* its offer + 1, once it is filled */
};

/* An offer is one word: the ticket's low bits above a cell's index. */
struct queue {
    _Atomic uint64_t *offers; /* a ring, indexed by ticket */
    uint64_t offer_mask;
    char *cells;
    size_t cell_size;

    alignas(HAL_CACHE_LINE) _Atomic uint64_t tail; /* the next ticket to claim, and QUEUE_CLOSED */

    /* The consumer's own. */
    alignas(HAL_CACHE_LINE) uint64_t head; /* the next ticket to look at */
    uint64_t offered;                      /* the next ticket to offer */
    uint64_t *stragglers;                  /* their offers, oldest first */
    size_t straggler_count;
    size_t capacity;
};

struct queue_claim {
    struct queue_cell *cell;
    uint64_t offer;
};

/* `memory` is zeroed, aligned to a cache line, and queue_size bytes long. The queue starts closed. */
size_t queue_size(size_t capacity, size_t cell_size);
void queue_init(struct queue *queue, size_t capacity, size_t cell_size, void *memory);

/* Closing fails every claim from then on. Those already made still count as depth until they are taken. */
void queue_open(struct queue *queue);
void queue_close(struct queue *queue);
bool queue_is_open(const struct queue *queue);

/* How many cells have ever been claimed. */
static inline uint64_t queue_claimed(const struct queue *queue)
{
    return atomic_load_explicit(&queue->tail, memory_order_seq_cst) & ~QUEUE_CLOSED;
}

static inline struct queue_cell *queue_cell_of(const struct queue *queue, uint64_t offer)
{
    return (void *)(queue->cells + (offer & (QUEUE_MAX_CAPACITY - 1)) * queue->cell_size);
}

/* The consumer read that cell last. Taking its line back now spares a later call the wait. */
static inline void queue_prefetch(const struct queue *queue, uint64_t ticket)
{
    uint64_t offer = atomic_load_explicit(&queue->offers[ticket & queue->offer_mask], memory_order_relaxed);
    __builtin_prefetch(queue_cell_of(queue, offer), 1);
    __builtin_prefetch(&queue->offers[(ticket + 4 * QUEUE_LOOKAHEAD) & queue->offer_mask]);
}

/* Returns TCT_OK, TCT_FULL or TCT_NOT_RUNNING. It retries only when another producer has succeeded. */
static inline enum tct_status queue_try_claim(struct queue *queue, struct queue_claim *claim)
{
    uint64_t ticket = atomic_load_explicit(&queue->tail, memory_order_relaxed);
    while (!(ticket & QUEUE_CLOSED)) {
        /* Acquire: the consumer has finished with the cell. Pairs with the release in queue_free. */
        uint64_t offer = atomic_load_explicit(&queue->offers[ticket & queue->offer_mask], memory_order_acquire);
        if ((int64_t)(offer - (ticket << QUEUE_INDEX_BITS)) < 0)
            return TCT_FULL; /* an offer from the lap before: this ticket has no cell yet */

        /* An offer is overwritten only after its ticket is claimed, so if this succeeds `offer` was the right one.
         * Sequentially consistent for a consumer that parks: see inbox_park. */
        if (atomic_compare_exchange_weak_explicit(&queue->tail, &ticket, ticket + 1, memory_order_seq_cst,
                                                  memory_order_relaxed)) {
            *claim = (struct queue_claim){queue_cell_of(queue, offer), offer};
            queue_prefetch(queue, ticket + QUEUE_LOOKAHEAD);
            return TCT_OK;
        }
    }
    return TCT_NOT_RUNNING;
}

static inline void queue_publish(struct queue_claim claim)
{
    /* Release: publishes the cell's contents. Pairs with the acquire in is_stamped. */
    atomic_store_explicit(&claim.cell->stamp, claim.offer + 1, memory_order_release);
}

/* The consumer's side. `claimed` is a recent queue_claimed: later tickets are left for another time. */
struct queue_cell *queue_try_take(struct queue *queue, uint64_t claimed);
void queue_free(struct queue *queue, struct queue_cell *cell);

/* The ticket of a cell that has been taken. Its stamp has the low bits, and it is not far behind the head. */
static inline uint64_t queue_ticket_of(const struct queue *queue, const struct queue_cell *cell)
{
    uint64_t low = (atomic_load_explicit(&cell->stamp, memory_order_relaxed) - 1) >> QUEUE_INDEX_BITS;
    return queue->head - ((queue->head - low) & (UINT64_MAX >> QUEUE_INDEX_BITS));
}

/* The next cell in order, for a consumer that spins on it and not on the ticket word that producers need. */
struct queue_watch {
    const struct queue_cell *cell;
    uint64_t stamp;
};

static inline struct queue_watch queue_watch_head(const struct queue *queue)
{
    uint64_t offer = atomic_load_explicit(&queue->offers[queue->head & queue->offer_mask], memory_order_relaxed);
    /* If stragglers hold every cell there is none to watch. */
    return (struct queue_watch){queue_cell_of(queue, offer), queue->head < queue->offered ? offer + 1 : UINT64_MAX};
}

/* If so, `head + 1` is as good as queue_claimed for one take. */
static inline bool queue_watch_fired(struct queue_watch watch)
{
    return atomic_load_explicit(&watch.cell->stamp, memory_order_relaxed) == watch.stamp;
}

/* Of the first `claimed` tickets, those whose cells have not been freed. */
static inline uint64_t queue_depth(const struct queue *queue, uint64_t claimed)
{
    return claimed + queue->capacity - queue->offered;
}

#endif
