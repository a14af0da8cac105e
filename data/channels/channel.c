/* Making and freeing a channel, and opening it in its own process. */
#include "data/channels/channel.h"

#include "base/error.h"
#include "base/util.h"
#include "data/channels/accounts.h"
#include "data/channels/copying.h"
#include "data/channels/places.h"
#include "data/channels/wakeup.h"
#include "hal/descriptor.h"

#include <stdlib.h>

/* Where each part of the channel's own memory starts: after its readers come the spare cells' links, and the readers'
 * copies. */
struct layout {
    size_t links, copies, copy_size, end;
};

static struct layout layout_of(const struct channel_shape *shape)
{
    const size_t cells = store_cell_count(shape);
    struct layout layout = {.links = sizeof(struct channel) + shape->readers * sizeof(struct tct_reader),
                            .copy_size = shape->peer_writers > 0 ? copying_memory_size(shape) : 0};
    layout.copies = round_up(layout.links + cells * sizeof(uint32_t), HAL_CACHE_LINE);
    layout.end = layout.copies + shape->readers * layout.copy_size;
    return layout;
}

size_t channel_own_size(const struct channel_shape *shape)
{
    return layout_of(shape).end;
}

static int watch_store(struct port *port)
{
    pthread_mutex_lock(&port->channel->lock);
    int failure = port->store->wake_fd < 0 ? hal_eventfd_open(&port->store->wake_fd) : 0;
    pthread_mutex_unlock(&port->channel->lock);
    if (!failure)
        failure = hal_edges_open(&port->edges);
    if (!failure)
        failure = hal_edges_watch(port->edges, port->store->wake_fd);
    if (failure)
        hal_close(&port->edges);
    return failure;
}

/* A topic's queue goes with its reader. A write that was under way at the close may add one more afterwards. */
static void discard_backlog(struct tct_reader *reader)
{
    if (reader->port.store->shape.kind != TCT_CHANNEL_TOPIC)
        return;
    for (uint64_t position; (position = ring_try_pop(&reader->ring, &reader->cell, UINT64_MAX));) {
        counter_add_shared(&reader->port.counts->record->dropped, 1);
        reader->next_popped = position + 1;
    }
}

static enum tct_status close_reader(struct port *port)
{
    struct channel *channel = port->channel;
    struct tct_reader *reader = CONTAINER_OF(port, struct tct_reader, port);
    const uint32_t bit = 1U << (reader - channel->readers);
    pthread_mutex_lock(&channel->lock);
    const bool is_open = atomic_load(&channel->store.header->own_readers) & bit;
    if (is_open) {
        accounts_close_reader(channel, reader);
        atomic_fetch_and(&channel->store.header->own_readers, ~bit);
        discard_backlog(reader);
        latest_let_go(&channel->latest, &reader->pinned);
        hal_close(&port->edges);
    }
    pthread_mutex_unlock(&channel->lock);
    return is_open ? TCT_OK : TCT_STALE;
}

static enum tct_status close_writer(struct port *port)
{
    struct channel *channel = port->channel;
    pthread_mutex_lock(&channel->lock);
    const bool is_open = channel->writer.opened > 0;
    channel->writer.opened -= is_open;
    pthread_mutex_unlock(&channel->lock);
    return is_open ? TCT_OK : TCT_STALE;
}

static enum tct_status close_port(struct port *port)
{
    pthread_mutex_lock(&port->channel->lock);
    port->channel->ports--;
    pthread_mutex_unlock(&port->channel->lock);
    hal_close(&port->edges);
    free(port);
    return TCT_OK;
}

static void wake(struct port *port)
{
    wakeup_all(port->store);
}

static const struct port_ops reader_ops = {close_reader, watch_store, wake};
static const struct port_ops writer_ops = {close_writer, watch_store, wake};
static const struct port_ops port_ops = {close_port, watch_store, wake};

static struct port port_of(struct channel *channel, const struct port_ops *ops)
{
    return (struct port){
        &channel->store, NULL, channel->host, channel, channel->counts, ops, channel->counts->record->head.name, -1, 0};
}

static void lay_out(struct channel *channel, const struct layout *layout)
{
    const struct store *store = &channel->store;
    const struct channel_shape *shape = &store->shape;
    char *base = (char *)channel;
    channel->writer =
        (struct tct_writer){port_of(channel, &writer_ops), .is_latest = shape->kind == TCT_CHANNEL_LATEST};
    if (shape->kind == TCT_CHANNEL_LATEST) {
        const struct ring *ring = &store->feeds[FEED_OWNERS].ring;
        latest_init(&channel->latest, ring->cells, shape->shows_later, shape->is_shared ? ring->slots : NULL);
    }
    channel->spare_cells = (struct index_stack){NO_INDEX, (void *)(base + layout->links)};
    for (uint32_t cell = 0; cell < shape->writers; cell++)
        index_stack_push(&channel->spare_cells, cell);
    for (size_t i = 0; i < shape->readers; i++) {
        struct tct_reader *reader = &channel->readers[i];
        *reader = (struct tct_reader){
            port_of(channel, &reader_ops),          .ring = store_ring(store, shape->kind == TCT_CHANNEL_TOPIC ? i : 0),
            .cell = (uint32_t)(shape->writers + i), .pinned = LATEST_NO_CELL,
            .next_popped = shape->capacity,         .number = (uint8_t)i};
        if (layout->copy_size > 0)
            copying_init(reader, shape, base + layout->copies + i * layout->copy_size);
    }
}

int channel_init(struct channel *channel, const struct channel_shape *shape, struct port_host *host,
                 struct channel_counts *counts)
{
    *channel = (struct channel){.host = host, .counts = counts, .lock = PTHREAD_MUTEX_INITIALIZER};
    int failure = store_create(&channel->store, shape, host->kernel, counts->record->head.name);
    if (!failure && shape->is_shared)
        failure = hal_eventfd_open(&channel->store.wake_fd);
    if (failure) {
        store_destroy(&channel->store);
        return failure;
    }
    const struct layout layout = layout_of(shape);
    lay_out(channel, &layout);
    return 0;
}

void channel_destroy(struct channel *channel)
{
    atomic_store(&channel->store.header->is_closed, true);
    if (channel->store.shape.is_shared)
        hal_edges_unwatch(channel->host->relay_edges, channel->store.wake_fd);
    for (size_t i = 0; i < channel->store.shape.readers; i++)
        hal_close(&channel->readers[i].port.edges);
    store_destroy(&channel->store);
}

static void begin_reader(struct channel *channel, struct tct_reader *reader)
{
    struct store *store = &channel->store;
    struct feed_ends ends;
    store_find_ends(store, &ends);
    discard_backlog(reader);
    if (store->shape.kind == TCT_CHANNEL_FIFO)
        reader->next_popped = store->shape.capacity;
    reader_begin(reader, &ends);
    atomic_fetch_or(&store->header->own_readers, 1U << (reader - channel->readers));
    if (atomic_exchange(&store->header->peers_take, false))
        accounts_collect_taken(channel);
}

enum tct_status channel_open_reader(struct channel *channel, struct port **port, struct tct_error *error)
{
    const size_t limit = channel->store.shape.readers;
    pthread_mutex_lock(&channel->lock);
    const size_t index = (size_t)__builtin_ctz(~atomic_load(&channel->store.header->own_readers));
    if (index < limit) {
        begin_reader(channel, &channel->readers[index]);
        *port = &channel->readers[index].port;
    }
    pthread_mutex_unlock(&channel->lock);
    if (index < limit)
        return TCT_OK;
    return FAIL(error, TCT_BUSY, "channel \"%s\" has all of its %zu readers open; raise its `readers`",
                channel->writer.port.name, limit);
}

enum tct_status channel_open_writer(struct channel *channel, struct port **port, struct tct_error *error)
{
    pthread_mutex_lock(&channel->lock);
    const enum tct_status status = places_admit_writer(channel, error);
    if (status == TCT_OK) {
        channel->writer.opened++;
        *port = &channel->writer.port;
    }
    pthread_mutex_unlock(&channel->lock);
    return status;
}

enum tct_status channel_open_port(struct channel *channel, struct port **port, struct tct_error *error)
{
    *port = malloc(sizeof **port);
    if (!*port)
        return FAIL_NO_MEMORY(error);
    **port = port_of(channel, &port_ops);
    pthread_mutex_lock(&channel->lock);
    channel->ports++;
    atomic_store(&channel->store.header->has_inputs, true);
    pthread_mutex_unlock(&channel->lock);
    return TCT_OK;
}

bool channel_is_open(struct channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    const bool is_open = channel->writer.opened || channel->ports || atomic_load(&channel->store.header->own_readers);
    pthread_mutex_unlock(&channel->lock);
    return is_open;
}
