/* The channels that release a cycle's ticks. The owner's writers count their writes, and note the time of one that
 * finds a poller armed. What a peer writes is looked for in its feed, since nothing else that it says can be trusted.
 */
#include "data/channels/inputs.h"

#include "base/util.h"
#include "data/channels/wakeup.h"
#include "hal/descriptor.h"

#include <tactus/units.h>

static uint64_t next_in(struct input *input, size_t index)
{
    const struct feed *feed = &input->port->store->feeds[index];
    return input->next[index] = feed_resume_in_order(feed, &input->writers[index], input->next[index]);
}

/* In this order, or a write in between would be passed over, and leave the next one to find nobody armed. */
static void mark(struct input *input)
{
    const struct store *store = input->port->store;
    input->has_unseen = false;
    input->writes = atomic_load(&store->header->writes);
    for (uint32_t feeds = atomic_load(&store->header->peer_feeds); feeds; feeds &= feeds - 1) {
        const size_t feed = (size_t)__builtin_ctz(feeds);
        input->next[feed] = feed_end(&store->feeds[feed], next_in(input, feed));
    }
    wakeup_arm_poller(store);
}

static bool has_been_written(const struct store *store)
{
    if (store->shape.kind == TCT_CHANNEL_LATEST && feed_newest(&store->feeds[FEED_OWNERS]).cell)
        return true;
    for (size_t i = 0; i < store_feed_count(store); i++)
        if (feed_end(&store->feeds[i], 0) > atomic_load(&store->feeds[i].ring.marks->first))
            return true;
    return false;
}

/* `looks_back` is for a store that the cycle's readers may have values from already. */
static void begin_watching(struct input *input, bool looks_back)
{
    *input = (struct input){.port = input->port};
    mark(input);
    input->has_unseen = looks_back && has_been_written(input->port->store);
}

enum tct_status inputs_add(struct inputs *inputs, struct port *port, struct tct_error *error)
{
    struct input *input = &inputs->each[inputs->count++];
    input->port = port;
    const enum tct_status status = port_open_edges(port, error);
    if (status == TCT_OK)
        begin_watching(input, !port->channel && port->store->shape.kind != TCT_CHANNEL_TOPIC);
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

static int64_t peers_written_ns(const struct feed *feed, uint64_t next)
{
    const struct feed_value oldest = feed_oldest(feed, next);
    if (!oldest.cell)
        return TCT_FOREVER;
    const struct cell *replaced = feed_draft(feed, next); /* a `latest` keeps a few */
    const int64_t replaced_ns = cell_shown_ns(replaced);
    return min_i64(cell_still_has(replaced, next) ? replaced_ns : cell_shown_ns(oldest.cell), TCT_FOREVER - 1);
}

static int64_t written_ns(struct input *input)
{
    const struct store *store = input->port->store;
    int64_t first_ns = input->has_unseen ? TCT_FOREVER - 1 : TCT_FOREVER;
    if (atomic_load(&store->header->writes) != input->writes)
        first_ns = atomic_load_explicit(&store->header->written_ns, memory_order_relaxed);
    for (uint32_t feeds = atomic_load(&store->header->peer_feeds); feeds; feeds &= feeds - 1) {
        const size_t feed = (size_t)__builtin_ctz(feeds);
        first_ns = min_i64(first_ns, peers_written_ns(&store->feeds[feed], next_in(input, feed)));
    }
    return first_ns;
}

int64_t inputs_written_ns(struct inputs *inputs)
{
    int64_t first_ns = TCT_FOREVER;
    for (struct input *input = inputs->each; input < inputs->each + inputs->count; input++) {
        int64_t own_ns = written_ns(input);
        if (own_ns == TCT_FOREVER && port_take_offer(input->port)) {
            begin_watching(input, true);
            own_ns = written_ns(input);
        }
        first_ns = min_i64(first_ns, own_ns);
    }
    return first_ns;
}

/* Edges are taken before the wait and not after it, so that no call lies between the wake and the tick. */
bool inputs_wait(struct inputs *inputs, struct kernel *kernel, struct pollfd *other, int64_t timeout_ns)
{
    struct pollfd fds[TCT_MAX_INPUTS + 1] = {*other};
    for (size_t i = 0; i < inputs->count; i++) {
        struct input *input = &inputs->each[i];
        if (input->has_edge)
            hal_edges_take(input->port->edges);
        wakeup_arm_poller(input->port->store);
        fds[i + 1] = (struct pollfd){input->port->edges, POLLIN, 0};
    }
    bool is_signalled = inputs_written_ns(inputs) != TCT_FOREVER;
    kernel->poll(kernel, fds, inputs->count + 1, is_signalled ? 0 : timeout_ns);
    *other = fds[0];
    for (size_t i = 0; i < inputs->count; i++) {
        inputs->each[i].has_edge = fds[i + 1].revents;
        is_signalled |= inputs->each[i].has_edge;
    }
    return is_signalled;
}
