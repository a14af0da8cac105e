/* The channels that release a cycle's ticks. The owner's writers note the time of the write that finds a poller armed.
 * What a peer writes is looked for in its feed, since nothing else that it says can be trusted. */
#include "data/channels/inputs.h"

#include "base/util.h"
#include "data/channels/wakeup.h"
#include "hal/descriptor.h"

#include <tactus/units.h>

/* In this order, or a write in between would be passed over, and leave the next one to find nobody armed. */
static void mark(struct input *input)
{
    const struct store *store = input->port->store;
    input->has_unseen = false;
    input->notices = atomic_load(&store->header->notices);
    for (uint32_t feeds = atomic_load(&store->header->peer_feeds); feeds; feeds &= feeds - 1) {
        const int feed = __builtin_ctz(feeds);
        input->next[feed] = feed_end(&store->feeds[feed], input->next[feed]);
    }
    wakeup_arm_poller(store);
}

static bool has_value(const struct store *store)
{
    if (store->shape.kind == TCT_CHANNEL_LATEST)
        return feed_newest(&store->feeds[FEED_OWNERS]).cell;
    return store_lets_peers_take(store) && feed_oldest(&store->feeds[FEED_QUEUE], store_head(store, FEED_QUEUE)).cell;
}

static void begin_watching(struct input *input)
{
    *input = (struct input){.port = input->port};
    mark(input);
    input->has_unseen = !input->port->channel && has_value(input->port->store);
}

enum tct_status inputs_add(struct inputs *inputs, struct port *port, struct tct_error *error)
{
    struct input *input = &inputs->each[inputs->count++];
    input->port = port;
    const enum tct_status status = port_open_edges(port, error);
    if (status == TCT_OK)
        begin_watching(input);
    return status;
}

void inputs_close(struct inputs *inputs)
{
    while (inputs->count > 0) {
        struct port *port = inputs->each[--inputs->count].port;
        port->ops->close(port);
    }
}

void inputs_mark(struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        mark(&inputs->each[i]);
}

static int64_t peers_written_ns(const struct store *store, size_t index, uint64_t next)
{
    const struct feed *feed = &store->feeds[index];
    const uint64_t first = atomic_load(&feed->ring.marks->first);
    next = next > first ? next : first;
    const struct feed_value oldest = feed_oldest(feed, next);
    if (!oldest.cell)
        return TCT_FOREVER;
    const struct cell *replaced = feed_draft(feed, next); /* a `latest` keeps a few */
    const int64_t replaced_ns = cell_shown_ns(replaced);
    return min_i64(cell_still_has(replaced, next) ? replaced_ns : cell_shown_ns(oldest.cell), TCT_FOREVER - 1);
}

static int64_t written_ns(struct input *input)
{
    if (port_take_offer(input->port))
        begin_watching(input);
    const struct store *store = input->port->store;
    int64_t first_ns = input->has_unseen ? TCT_FOREVER - 1 : TCT_FOREVER;
    if (atomic_load(&store->header->notices) != input->notices)
        first_ns = atomic_load_explicit(&store->header->notice_ns, memory_order_relaxed);
    for (uint32_t feeds = atomic_load(&store->header->peer_feeds); feeds; feeds &= feeds - 1) {
        const size_t feed = (size_t)__builtin_ctz(feeds);
        first_ns = min_i64(first_ns, peers_written_ns(store, feed, input->next[feed]));
    }
    return first_ns;
}

int64_t inputs_written_ns(struct inputs *inputs)
{
    int64_t first_ns = TCT_FOREVER;
    for (size_t i = 0; i < inputs->count; i++)
        first_ns = min_i64(first_ns, written_ns(&inputs->each[i]));
    return first_ns;
}

/* Edges are taken before the wait and not after it, so that no call lies between the wake and the tick. */
void inputs_wait(struct inputs *inputs, struct kernel *kernel, struct pollfd *other, int64_t timeout_ns)
{
    struct pollfd fds[TCT_MAX_INPUTS + 1] = {*other};
    for (size_t i = 0; i < inputs->count; i++) {
        struct input *input = &inputs->each[i];
        if (input->has_edge)
            hal_edges_take(input->port->edges);
        wakeup_arm_poller(input->port->store);
        fds[i + 1] = (struct pollfd){input->port->edges, POLLIN, 0};
    }
    kernel->poll(kernel, fds, inputs->count + 1, inputs_written_ns(inputs) == TCT_FOREVER ? timeout_ns : 0);
    *other = fds[0];
    for (size_t i = 0; i < inputs->count; i++)
        inputs->each[i].has_edge = fds[i + 1].revents;
}
