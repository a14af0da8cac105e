/* Channels, as a kind: their keys, defaults and rules. */
#include "base/text.h"
#include "data/kinds/channels.h"
#include "data/types/catalog.h"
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
static const struct word share_words[] = {
    {"none", TCT_SHARE_NONE}, {"read", TCT_SHARE_READ}, {"write", TCT_SHARE_WRITE}, {0}};
static const struct key channel_keys[] = {
    {"name", KEY_NAME, .offset = CHANNEL(name)},
    {"kind", KEY_CHOICE, CHANNEL(kind), .words = kind_words},
    {"size", KEY_NUMBER, CHANNEL(size_bytes), SIZE(1, GIB / 4)},
    {"type", KEY_TEXT, .offset = CHANNEL(type), .instead_of = "size"},
    {"bounds", KEY_LIST, CHANNEL(bounds), .max = TCT_MAX_BOUNDS, .section = &bound_section, CHANNEL(bound_count),
     .one_for_all = true, .by_name = true},
    {"readers", KEY_NUMBER, CHANNEL(readers), COUNT(1, LATEST_MAX_READERS)},
    {"max_age", KEY_NUMBER, CHANNEL(max_age_ns), DURATION(1, HOUR)},
    {"publish", KEY_CHOICE, CHANNEL(publish), .words = publish_words},
    {"capacity", KEY_NUMBER, CHANNEL(capacity), COUNT(1, 1 << 17)}, /* a topic's cells are numbered in INDEX_BITS */
    {"writers", KEY_NUMBER, CHANNEL(writers), COUNT(1, 4096)},
    {"when_full", KEY_CHOICE, CHANNEL(when_full), .words = when_full_words},
    {"share", KEY_CHOICE, CHANNEL(share), .words = share_words},
    {"from", KEY_NAME, .offset = CHANNEL(from)},
    {"ros", KEY_SECTION, CHANNEL(ros), .section = &ros_topic_section},
};

static void fill_defaults(void *config)
{
    struct tct_channel_config *channel = config;
    ros_fill_defaults(channel);
    if (!channel->share)
        channel->share = (channel->type || channel->resolved) && !channel->from ? TCT_SHARE_READ : TCT_SHARE_NONE;
    if (channel->from)
        return;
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

/* The rest is for the table of the runtime that owns it to say. */
static enum tct_status check_from(const struct tct_channel_config *channel, struct complaint *complaint)
{
    const char *objection = text_objection_to_name(channel->from, '/');
    if (objection)
        return COMPLAIN(complaint, &channel->from, "from: the name \"%.64s\" %s", channel->from, objection);
#define OWNERS(field)                                                                                       \
    {                                                                                                       \
        channel->field != 0, &channel->field, #field " belongs in the table of the runtime that it is from" \
    }
    const struct rule rules[] = {
        OWNERS(readers),
        OWNERS(publish),
        OWNERS(capacity),
        OWNERS(writers),
        OWNERS(when_full),
        {channel->share > TCT_SHARE_NONE, &channel->share, "share belongs in the table of the runtime that it is from"},
    };
#undef OWNERS
    return validate_rules(rules, COUNT_OF(rules), complaint);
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
        {channel->publish == TCT_PUBLISH_AT_DEADLINE && channel->share == TCT_SHARE_WRITE, &channel->share,
         "another process has no deadline here to publish at, so it cannot write a channel with publish: at-deadline"},
    };
    if (validate_rules(rules, COUNT_OF(rules), complaint) != TCT_OK || ros_check(channel, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    return channel->from ? check_from(channel, complaint) : TCT_OK;
}

static enum tct_status check_in_table(const struct tct_table *table, const void *config, struct complaint *complaint)
{
    const struct tct_channel_config *channel = config;
    if (channel->from && table->name && strcmp(channel->from, table->name) == 0)
        return COMPLAIN(complaint, &channel->from, "from names this runtime itself; leave it out");
    return TCT_OK;
}

const struct kind channel_kind = {
    .section = {"channel", "under a channel", SECTION_OF(struct tct_channel_config, channel_keys),
                .fill_defaults = fill_defaults, .check = check, .check_in_table = check_in_table},
    .plural = "channels",
    .typed = {CHANNEL(type), CHANNEL(resolved), CHANNEL(size_bytes), CHANNEL(bounds), CHANNEL(bound_count)},
    .footprint = channel_item_footprint,
    .record = &channel_record_type,
    .state_size = sizeof(struct channels),
    .open = channels_open,
    .close = channels_close,
    .set_stopped = channels_set_stopped,
    .create = channel_item_create,
    .facts = channel_item_facts,
    .start = channel_item_start,
    .retire = channel_item_retire,
    .destroy = channel_item_destroy,
};
