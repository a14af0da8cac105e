/* Channels, as a kind. */
#include "data/kinds/channel.h"
#include "data/kinds/channels.h"
#include "data/types/catalog.h"
#include "executor/runtime.h"
#include "table/keys.h"

#define CHANNEL(field) offsetof(struct tct_channel_config, field)

enum {
    DEFAULT_READERS = 8,
    DEFAULT_CHANNEL_CAPACITY = 64,
    DEFAULT_WRITERS_BYTES = 64 * 1024, /* each thread inside a write needs room for a value */
};

static const struct word kind_words[] = {
    {"latest", TCT_CHANNEL_LATEST}, {"fifo", TCT_CHANNEL_FIFO}, {"topic", TCT_CHANNEL_TOPIC}, {0}};
static const struct word publish_words[] = {
    {"at-once", TCT_PUBLISH_AT_ONCE}, {"at-deadline", TCT_PUBLISH_AT_DEADLINE}, {0}};
static const struct word when_full_words[] = {
    {"reject", TCT_WHEN_FULL_REJECT}, {"drop-oldest", TCT_WHEN_FULL_DROP_OLDEST}, {0}};
static const struct key channel_keys[] = {
    {"name", KEY_NAME, .offset = CHANNEL(name)},
    {"kind", KEY_CHOICE, CHANNEL(kind), .words = kind_words},
    {"size", KEY_NUMBER, CHANNEL(size_bytes), SIZE(1, GIB / 4)},
    {"type", KEY_TEXT, .offset = CHANNEL(type)},
    {"bounds", KEY_LIST, CHANNEL(bounds), .max = TCT_MAX_BOUNDS, .section = &bound_section, CHANNEL(bound_count),
     .one_for_all = true, .by_name = true},
    {"readers", KEY_NUMBER, CHANNEL(readers), COUNT(1, LATEST_MAX_READERS)},
    {"max_age", KEY_NUMBER, CHANNEL(max_age_ns), DURATION(1, HOUR)},
    {"publish", KEY_CHOICE, CHANNEL(publish), .words = publish_words},
    {"capacity", KEY_NUMBER, CHANNEL(capacity), COUNT(1, 1 << 17)}, /* a topic's cells are numbered in INDEX_BITS */
    {"writers", KEY_NUMBER, CHANNEL(writers), COUNT(1, 4096)},
    {"when_full", KEY_CHOICE, CHANNEL(when_full), .words = when_full_words},
};

static void fill_defaults(void *config)
{
    struct tct_channel_config *channel = config;
    fill(&channel->readers, DEFAULT_READERS);
    if (channel->kind == TCT_CHANNEL_LATEST) {
        channel->publish = channel->publish ? channel->publish : TCT_PUBLISH_AT_ONCE;
        return;
    }
    fill(&channel->capacity, DEFAULT_CHANNEL_CAPACITY);
    fill(&channel->writers, min_i64(max_i64(DEFAULT_WRITERS_BYTES / max_i64(channel->size_bytes, 1), 8), 256));
    if (channel->kind == TCT_CHANNEL_FIFO && !channel->when_full)
        channel->when_full = TCT_WHEN_FULL_REJECT;
}

static enum tct_status check(const void *config, struct complaint *complaint)
{
    const struct tct_channel_config *channel = config;
    const bool is_latest = channel->kind == TCT_CHANNEL_LATEST;
    const struct rule rules[] = {
        {!channel->kind, channel, "needs a kind: latest, fifo or topic"},
        {!channel->size_bytes && !channel->type && !channel->resolved, channel,
         "needs the size of its values, or their type"},
        {channel->size_bytes && (channel->type || channel->resolved), &channel->size_bytes,
         "its type gives its size, so it takes only one of size and type"},
        {channel->bound_count > 0 && !channel->type, &channel->bounds, "bounds applies only with a type"},
        {channel->publish && !is_latest, &channel->publish, "publish applies only with kind: latest"},
        {channel->capacity && is_latest, &channel->capacity, "a latest keeps one value, so it takes no capacity"},
        {channel->writers && is_latest, &channel->writers, "a latest has one writer"},
        {channel->when_full && channel->kind != TCT_CHANNEL_FIFO, &channel->when_full,
         "when_full applies only with kind: fifo; the others lose their oldest value"},
    };
    return validate_rules(rules, COUNT_OF(rules), complaint);
}

static size_t footprint(const void *config, const struct tct_telemetry_config *telemetry)
{
    (void)telemetry;
    return channel_footprint(config);
}

static void open_channels(void *state, struct tct_runtime *runtime)
{
    (void)runtime;
    ((struct channels *)state)->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void set_stopped(struct tct_runtime *runtime, bool is_stopped)
{
    const struct slots *list = kind_items(runtime, &channel_kind);
    size_t at = 0;
    for (struct channel *channel; is_stopped && (channel = slots_next(list, &at));)
        if (channel->config.kind == TCT_CHANNEL_LATEST)
            latest_show_all(&channel->latest, kernel_now(runtime->kernel));
    /* Afterwards, so that a reader which finds it has had the last value. */
    atomic_store(&channels_of(runtime)->stopped, is_stopped);
    at = 0;
    for (struct channel *channel; is_stopped && (channel = slots_next(list, &at));)
        channel_wake(channel);
}

static enum tct_status create(struct tct_runtime *runtime, const void *config, void **item, struct tct_error *error)
{
    struct channel *channel = NULL;
    const enum tct_status status = channel_create(runtime, config, &channel, error);
    *item = channel;
    return status;
}

static struct item_facts facts(void *item)
{
    struct channel *channel = item;
    return (struct item_facts){&channel->config,
                               .regions = {channel->region, telemetry_region(&channel->record->head)}};
}

/* It leaves the list under the lock, so that nobody opens it after the check. */
static enum tct_status retire(void *item, struct tct_error *error)
{
    struct channel *channel = item;
    struct channels *channels = channels_of(channel->runtime);
    pthread_mutex_lock(&channels->lock);
    const bool is_open = channel->writer.opened > 0 || atomic_load(&channel->open_readers) != 0;
    if (!is_open)
        slots_remove(kind_items(channel->runtime, &channel_kind), channel);
    pthread_mutex_unlock(&channels->lock);
    if (is_open)
        return FAIL(error, TCT_BUSY, "channel \"%s\" is open; close its readers and writers first",
                    channel->config.name);
    return TCT_OK;
}

static void destroy(void *item)
{
    channel_destroy(item);
}

const struct kind channel_kind = {
    .section = {"channel", "under a channel", SECTION_OF(struct tct_channel_config, channel_keys),
                .fill_defaults = fill_defaults, .check = check},
    .plural = "channels",
    .typed = {CHANNEL(type), CHANNEL(resolved), CHANNEL(size_bytes), CHANNEL(bounds), CHANNEL(bound_count)},
    .footprint = footprint,
    .record = &channel_record_type,
    .state_size = sizeof(struct channels),
    .open = open_channels,
    .set_stopped = set_stopped,
    .create = create,
    .facts = facts,
    .retire = retire,
    .destroy = destroy,
};
