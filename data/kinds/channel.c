/* Making and freeing a channel and its readers. */
#include "data/kinds/channel.h"

#include "base/error.h"
#include "base/text.h"
#include "base/util.h"
#include "hal/descriptor.h"

#include <tactus/units.h>

/* Where each part of a channel's region starts. */
struct layout {
    size_t ring_count, cell_size, cell_count;
    size_t rings, slots, links, values, end;
};

static struct latest_shape latest_shape_of(const struct tct_channel_config *config)
{
    return (struct latest_shape){(size_t)config->size_bytes, (size_t)config->readers,
                                 config->publish == TCT_PUBLISH_AT_DEADLINE};
}

/* Cells are numbered: the writers' spare ones, one for each reader, then those of each ring. */
static struct layout layout_of(const struct tct_channel_config *config)
{
    struct layout layout = {.rings = sizeof(struct channel), .values = sizeof(struct channel)};
    if (config->kind == TCT_CHANNEL_LATEST) {
        layout.end = layout.values + latest_size(latest_shape_of(config));
        return layout;
    }
    layout.ring_count = config->kind == TCT_CHANNEL_TOPIC ? (size_t)config->readers : 1;
    size_t slot_count = layout.ring_count * (size_t)config->capacity;
    layout.cell_size = round_up(sizeof(struct cell) + (size_t)config->size_bytes, HAL_CACHE_LINE);
    layout.cell_count = (size_t)(config->writers + config->readers) + slot_count;
    layout.slots = layout.rings + layout.ring_count * sizeof(struct ring);
    layout.links = layout.slots + slot_count * sizeof(uint64_t);
    layout.values = round_up(layout.links + layout.cell_count * sizeof(uint32_t), HAL_CACHE_LINE);
    layout.end = layout.values + layout.cell_count * layout.cell_size;
    return layout;
}

size_t channel_footprint(const struct tct_channel_config *config)
{
    return hal_page_round(layout_of(config).end) + telemetry_type_size(&channel_record_type);
}

static void lay_out_rings(struct channel *channel, const struct layout *layout)
{
    char *base = channel->region.base;
    const size_t capacity = (size_t)channel->config.capacity;
    channel->rings = (void *)(base + layout->rings);
    channel->cells = base + layout->values;
    channel->cell_size = layout->cell_size;
    channel->spare_cells = (struct index_stack){NO_INDEX, (void *)(base + layout->links)};

    uint32_t cell = 0;
    while (cell < channel->config.writers)
        index_stack_push(&channel->spare_cells, cell++);
    for (size_t i = 0; i < (size_t)channel->config.readers; i++) {
        channel->readers[i].cell = cell++;
        channel->readers[i].ring = &channel->rings[channel->config.kind == TCT_CHANNEL_TOPIC ? i : 0];
    }
    for (size_t i = 0; i < layout->ring_count; i++)
        ring_init(&channel->rings[i], (_Atomic uint64_t *)(void *)(base + layout->slots) + i * capacity, capacity,
                  cell + (uint32_t)(i * capacity));
}

static void describe_refusal(const struct event_source *source, char *text, size_t size)
{
    text_format(text, size, "a value was refused: %s",
                source->first.status == TCT_FULL ? "the channel is full"
                                                 : "more threads are inside a write than its `writers`");
}

static void describe_drop(const struct event_source *source, char *text, size_t size)
{
    (void)source;
    text_format(text, size, "an unread value was dropped to make room");
}

static void describe_stale(const struct event_source *source, char *text, size_t size)
{
    text_format(text, size, "a value was read at the age of %s, past its max_age",
                tct_duration_format(source->first.amount_ns).text);
}

enum tct_status channel_create(struct tct_runtime *runtime, const struct tct_channel_config *config,
                               struct channel **created, struct tct_error *error)
{
    const struct layout layout = layout_of(config);
    struct hal_region region;
    int failure = hal_region_map(&region, layout.end);
    if (failure)
        return FAIL_OS(error, failure, "channel \"%s\": cannot map %zuKiB", config->name, layout.end >> 10);
    struct channel *channel = region.base;
    *channel = (struct channel){runtime, *config, .region = region, .wake_fd = -1, .writer = {channel, 0}};
    const struct channel_record initial = {
        .kind = config->kind, .size_bytes = (uint64_t)config->size_bytes, .capacity = (uint64_t)config->capacity};
    struct record *record;
    const enum tct_status status =
        telemetry_add(&runtime->telemetry, &channel_record_type, config->name, &initial, &record, error);
    if (status != TCT_OK) {
        hal_region_unmap(region);
        return status;
    }
    channel->record = (struct channel_record *)record;

    const char *name = channel->config.name = channel->record->head.name;
    event_source_init(&channel->events[CHANNEL_REFUSED], &runtime->events, TCT_EVENT_DROP, describe_refusal, name);
    event_source_init(&channel->events[CHANNEL_DROPPED], &runtime->events, TCT_EVENT_DROP, describe_drop, name);
    event_source_init(&channel->events[CHANNEL_STALE], &runtime->events, TCT_EVENT_TIMEOUT, describe_stale, name);
    for (size_t i = 0; i < LATEST_MAX_READERS; i++)
        channel->readers[i] = (struct tct_reader){channel, .slot = LATEST_NO_SLOT, .edges = -1};
    if (config->kind == TCT_CHANNEL_LATEST)
        latest_init(&channel->latest, latest_shape_of(config), (char *)region.base + layout.values);
    else
        lay_out_rings(channel, &layout);
    *created = channel;
    return TCT_OK;
}

void channel_destroy(struct channel *channel)
{
    for (size_t i = 0; i < CHANNEL_EVENTS; i++)
        event_source_retire(&channel->events[i]);
    for (size_t i = 0; i < LATEST_MAX_READERS; i++)
        hal_close(&channel->readers[i].edges);
    hal_close(&channel->wake_fd);
    telemetry_give_back(&channel->runtime->telemetry, &channel->record->head);
    hal_region_unmap(channel->region);
}

/* A topic's queue goes with its reader. A write that was under way at the close may add one more afterwards. */
static void discard_backlog(struct tct_reader *reader)
{
    if (reader->channel->config.kind != TCT_CHANNEL_TOPIC)
        return;
    for (uint64_t number; (number = ring_try_pop(reader->ring, &reader->cell)); reader->taken = number)
        counter_add_shared(&reader->channel->record->dropped, 1);
    reader->taken_before_open = reader->taken;
}

struct tct_reader *channel_open_reader(struct channel *channel)
{
    int index = __builtin_ctz(~atomic_load(&channel->open_readers));
    if (index >= channel->config.readers)
        return NULL;
    struct tct_reader *reader = &channel->readers[index];
    reader->seen = 0;
    discard_backlog(reader);
    atomic_fetch_add(&channel->open_readers, 1U << index);
    return reader;
}

void channel_close_reader(struct tct_reader *reader)
{
    struct channel *channel = reader->channel;
    atomic_fetch_and(&channel->open_readers, ~(1U << (reader - channel->readers)));
    discard_backlog(reader);
    latest_let_go(&channel->latest, &reader->slot);
    hal_close(&reader->edges);
}
