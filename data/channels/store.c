/* Laying a channel out, and mapping it. */
#include "data/channels/store.h"

#include "base/util.h"
#include "data/channels/latest.h"
#include "data/channels/sealed.h"
#include "hal/descriptor.h"
#include "hal/shared.h"

/* A cell goes from ring to ring, so the two rings that peers follow must never have the same positions. */
static const uint64_t FIRST_COPY_POSITION = UINT64_C(1) << 62;

/* Where each part starts in its segment, and the sizes of those that repeat. */
struct layout {
    size_t ring_count; /* with the one for peers, which comes last */
    size_t marks, slots, cells, cell_stride, cell_count, owners_end;
    size_t feeds, feed_cells, feed_cell_count, feed_stride, peers_end;
};

/* Otherwise it is one mapping, with the board after the header. */
static bool has_segments(const struct channel_shape *shape)
{
    return shape->is_shared || shape->peer_writers > 0;
}

size_t store_copy_size(const struct channel_shape *shape)
{
    return round_up(sizeof(struct cell_prefix) + sizeof(struct cell) + shape->size, HAL_CACHE_LINE);
}

/* The cells of a fifo or topic are numbered: the writers' spare ones, one for each reader, then those of each ring. */
static void lay_out_owners(const struct channel_shape *shape, struct layout *layout)
{
    if (shape->kind == TCT_CHANNEL_LATEST) {
        layout->ring_count = 1;
        layout->cell_stride = store_copy_size(shape);
        layout->cell_count = latest_cell_count(shape->readers, shape->shows_later, shape->is_shared);
    } else {
        layout->ring_count = (shape->kind == TCT_CHANNEL_TOPIC ? shape->readers : 1) + shape->is_shared;
        layout->cell_stride = round_up(sizeof(struct cell) + shape->size, HAL_CACHE_LINE);
        layout->cell_count = shape->writers + shape->readers + layout->ring_count * shape->capacity;
    }
    layout->marks = sizeof(struct store_header) + (has_segments(shape) ? 0 : sizeof(struct store_board));
    layout->slots = layout->marks + (layout->ring_count + shape->peer_writers) * sizeof(struct ring_marks);
    layout->cells = round_up(layout->slots + layout->ring_count * shape->capacity * sizeof(uint64_t), HAL_CACHE_LINE);
    layout->owners_end = layout->cells + layout->cell_count * layout->cell_stride;
}

/* The black box gets a peer's values some milliseconds late, so a `latest` that it may record keeps the recent ones. */
static size_t feed_cell_count(const struct channel_shape *shape)
{
    const int64_t history = shape->keeps_history ? min_i64(64, (256 << 10) / (int64_t)store_copy_size(shape)) : 0;
    return shape->kind == TCT_CHANNEL_LATEST ? (size_t)max_i64(history, LATEST_IN_TURN) : shape->capacity + 1;
}

static struct layout layout_of(const struct channel_shape *shape)
{
    struct layout layout = {
        .feeds = hal_page_round(sizeof(struct store_board)),
        .feed_cells = round_up(shape->capacity * sizeof(uint64_t), HAL_CACHE_LINE),
        .feed_cell_count = feed_cell_count(shape),
    };
    lay_out_owners(shape, &layout);
    layout.feed_stride = hal_page_round(layout.feed_cells + layout.feed_cell_count * store_copy_size(shape));
    layout.peers_end = layout.feeds + shape->peer_writers * layout.feed_stride;
    return layout;
}

size_t store_size(const struct channel_shape *shape)
{
    const struct layout layout = layout_of(shape);
    return hal_page_round(layout.owners_end) + (has_segments(shape) ? layout.peers_end : 0);
}

size_t store_cell_count(const struct channel_shape *shape)
{
    return layout_of(shape).cell_count;
}

static struct ring_marks *marks_at(const struct store *store, const struct layout *layout, size_t index)
{
    return (struct ring_marks *)(void *)((char *)store->owners.base + layout->marks) + index;
}

struct ring store_ring(const struct store *store, size_t index)
{
    const struct channel_shape *shape = &store->shape;
    const struct layout layout = layout_of(shape);
    char *base = store->owners.base;
    const size_t prefix = shape->kind == TCT_CHANNEL_LATEST ? sizeof(struct cell_prefix) : 0;
    return (struct ring){marks_at(store, &layout, index),
                         (_Atomic uint64_t *)(void *)(base + layout.slots) + index * shape->capacity,
                         shape->capacity,
                         {base + layout.cells + prefix, layout.cell_stride, layout.cell_count}};
}

static void find_parts(struct store *store, const struct layout *layout)
{
    const struct channel_shape *shape = &store->shape;
    store->header = store->owners.base;
    store->board = has_segments(shape) ? store->peers.base : store->header + 1;
    store->feeds[FEED_QUEUE] = (struct feed){store_ring(store, 0), shape->size, false, NULL, 0};
    store->feeds[FEED_OWNERS] = (struct feed){store_ring(store, layout->ring_count - 1), shape->size, false, NULL, 0};
    for (size_t i = 0; i < shape->peer_writers; i++) {
        char *base = (char *)store->peers.base + layout->feeds + i * layout->feed_stride;
        const struct cells cells = {base + layout->feed_cells + STORE_COPY_OFFSET, store_copy_size(shape),
                                    layout->feed_cell_count};
        const struct ring ring = {marks_at(store, layout, layout->ring_count + i), (void *)base, shape->capacity,
                                  cells};
        const uint64_t key = (uint64_t)store->header->id * STORE_PEER_WRITERS + i;
        store->feeds[FEED_FIRST_PEERS + i] = (struct feed){ring, shape->size, true, NULL, key};
    }
}

static void make_empty(struct store *store, const struct layout *layout)
{
    const struct channel_shape *shape = &store->shape;
    for (size_t i = 0; i < layout->ring_count; i++) {
        const struct ring ring = store_ring(store, i);
        const bool has_copies = shape->kind != TCT_CHANNEL_LATEST && shape->is_shared && i == layout->ring_count - 1;
        ring_reset(&ring, has_copies ? FIRST_COPY_POSITION : shape->capacity,
                   (uint32_t)(shape->writers + shape->readers + i * shape->capacity));
    }
    for (size_t i = 0; i < shape->peer_writers; i++)
        ring_reset(&store->feeds[FEED_FIRST_PEERS + i].ring, shape->capacity, 0);
    atomic_init(&store->header->peers_take, shape->is_shared && shape->kind == TCT_CHANNEL_FIFO);
    sealed_store(&store->board->direct.armed, 0);
    sealed_store(&store->board->relayed.armed, 0);
    sealed_store(&store->board->dropped, 0);
    sealed_store(&store->board->pollers_on_owner, 0);
    sealed_store(&store->board->pollers_on_peers, 0);
}

static int make_segments(struct store *store, const struct layout *layout, const char *name)
{
    if (!store->shape.is_shared) {
        const int failure = hal_region_map(&store->owners, layout->owners_end);
        return failure || !has_segments(&store->shape) ? failure : hal_region_map(&store->peers, layout->peers_end);
    }
    const int failure = hal_shared_create(name, layout->owners_end, false, &store->owners, &store->owners_fd);
    return failure ? failure : hal_shared_create(name, layout->peers_end, true, &store->peers, &store->peers_fd);
}

int store_create(struct store *store, const struct channel_shape *shape, struct kernel *kernel, const char *name)
{
    *store = (struct store){*shape, kernel, .wake_fd = -1, .owners_fd = -1, .peers_fd = -1};
    const struct layout layout = layout_of(shape);
    const int failure = make_segments(store, &layout, name);
    if (failure)
        return failure;
    ((struct store_header *)store->owners.base)->id = hal_now();
    find_parts(store, &layout);
    make_empty(store, &layout);
    return 0;
}

static struct hal_region own_feeds_pages(const struct store *store)
{
    return (struct hal_region){(void *)store->own_feed->ring.slots, layout_of(&store->shape).feed_stride};
}

int store_map(struct store *store, const struct channel_shape *shape, struct store_descriptors from, size_t own_feed)
{
    *store = (struct store){*shape, &hal_linux, .wake_fd = from.wake_fd, .owners_fd = -1, .peers_fd = -1};
    const struct layout layout = layout_of(shape);
    int failure = hal_shared_map(from.owners_fd, layout.owners_end, &store->owners);
    if (!failure)
        failure = hal_shared_map(from.peers_fd, layout.peers_end, &store->peers);
    if (!failure)
        failure = hal_shared_allow_writing((struct hal_region){store->peers.base, layout.feeds});
    if (failure)
        return failure;
    find_parts(store, &layout);
    store_find_ends(store, &store->ends);
    if (own_feed == 0)
        return 0;
    store->own_feed = &store->feeds[own_feed];
    store->next_position = atomic_load(&store->own_feed->ring.marks->tail);
    return hal_shared_allow_writing(own_feeds_pages(store));
}

int store_create_stand_in(struct store *store, enum tct_channel_kind kind, size_t size, bool is_written)
{
    const struct channel_shape shape = {kind, size, .readers = 1, .capacity = 1, .peer_writers = is_written};
    const int failure = store_create(store, &shape, &hal_linux, NULL);
    atomic_init(&store->is_lost, true);
    if (!failure && is_written) {
        store->own_feed = &store->feeds[FEED_FIRST_PEERS];
        (void)hal_region_lock(store->peers);
    }
    return failure;
}

void store_set_type(struct store *store, const struct tct_type *type)
{
    for (size_t i = FEED_FIRST_PEERS; i < FEEDS; i++)
        store->feeds[i].type = type;
}

void store_lose(struct store *store)
{
    atomic_store(&store->is_lost, true);
    if (store->own_feed)
        hal_shared_leave(own_feeds_pages(store));
}

void store_destroy(struct store *store)
{
    hal_region_unmap(store->owners);
    hal_region_unmap(store->peers);
    hal_close(&store->owners_fd);
    hal_close(&store->peers_fd);
    hal_close(&store->wake_fd);
}

void store_find_ends(const struct store *store, struct feed_ends *ends)
{
    *ends = (struct feed_ends){{0}, {0}};
    for (size_t i = 0; i < store_feed_count(store); i++) {
        ends->writers[i] = atomic_load(&store->feeds[i].ring.marks->writers);
        ends->positions[i] = feed_end(&store->feeds[i], 0);
    }
}

uint64_t store_head(const struct store *store, size_t feed)
{
    const uint64_t head = atomic_load(&store->feeds[feed].ring.marks->head);
    return store_lets_peers_take(store) ? sealed_load(&store->board->taken[feed], head) : head;
}
