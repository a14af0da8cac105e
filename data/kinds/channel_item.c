/* Making, stopping and removing a runtime's channels. */
#include "base/error.h"
#include "base/text.h"
#include "base/util.h"
#include "data/channels/wakeup.h"
#include "data/kinds/channels.h"
#include "data/peers/keeper.h"
#include "data/types/type.h"
#include "executor/runtime.h"
#include "hal/descriptor.h"

#include <stdlib.h>

/* Without other processes, as on virtual time, every channel is the runtime's own and private. */
static struct channel_shape shape_of(const struct tct_channel_config *given, bool has_peers)
{
    struct tct_channel_config config = *given;
    config.from = NULL;
    channel_kind.section.fill_defaults(&config);
    const bool is_latest = config.kind == TCT_CHANNEL_LATEST;
    const size_t peer_writers = is_latest ? 1 : (size_t)min_i64(config.writers, STORE_PEER_WRITERS);
    return (struct channel_shape){
        .kind = config.kind,
        .size = (size_t)config.size_bytes,
        .readers = (size_t)config.readers,
        .writers = (size_t)config.writers,
        .capacity = is_latest ? 1 : (size_t)config.capacity,
        .peer_writers = has_peers && config.share == TCT_SHARE_WRITE ? peer_writers : 0,
        .keeps_history = config.resolved != NULL,
        .is_shared = has_peers && config.share != TCT_SHARE_NONE,
        .shows_later = config.publish == TCT_PUBLISH_AT_DEADLINE,
        .rejects = config.when_full == TCT_WHEN_FULL_REJECT,
        .max_age_ns = (size_t)config.max_age_ns,
    };
}

static size_t head_size(void)
{
    return round_up(sizeof(struct channel_item), HAL_CACHE_LINE);
}

size_t channel_item_footprint(const void *config, const struct tct_telemetry_config *telemetry)
{
    (void)telemetry;
    const struct channel_shape shape = shape_of(config, true);
    const struct tct_channel_config *channel = config;
    if (channel->from) /* each handle locks its own memory, where it may */
        return hal_page_round(head_size()) + telemetry_type_size(&channel_record_type);
    return hal_page_round(head_size() + channel_own_size(&shape)) + store_size(&shape) +
           telemetry_type_size(&channel_record_type) +
           (ros_topic_of(&channel->ros) ? telemetry_type_size(&ros_record_type) : 0);
}

void channels_open(void *state, struct tct_runtime *runtime)
{
    *(struct channels *)state = (struct channels){
        PTHREAD_MUTEX_INITIALIZER,
        .host = {runtime->kernel, runtime, .is_inherited = &runtime->is_inherited, .relay_edges = -1}};
}

void channels_close(void *state)
{
    hal_close(&((struct channels *)state)->host.relay_edges);
}

void channels_set_stopped(struct tct_runtime *runtime, bool is_stopped)
{
    const struct slots *list = kind_items(runtime, &channel_kind);
    size_t at = 0;
    for (struct channel_item *item; is_stopped && (item = slots_next(list, &at));)
        if (item->channel)
            latest_show_all(&item->channel->latest, kernel_now(runtime->kernel));
    /* Afterwards, so that a reader which finds it has had the last value. */
    atomic_store(&channels_of(runtime)->host.is_stopped, is_stopped);
    at = 0;
    for (struct channel_item *item; is_stopped && (item = slots_next(list, &at));) {
        if (item->channel)
            wakeup_all(&item->channel->store);
        else
            handles_wake(&item->source->peer->handles);
    }
}

static void free_source(struct source *source)
{
    if (source->peer) {
        keeper_quit(source->peer);
        side_thread_join(&source->keeper, TCT_FOREVER);
        peer_destroy(source->peer);
    }
    free(source);
}

static enum tct_status start_source(struct tct_runtime *runtime, const char *name, struct source *source,
                                    struct tct_error *error)
{
    const enum tct_status status = peer_create(name, &source->peer, error);
    if (status != TCT_OK)
        return status;
    const struct side_thread_setup setup = {"tct-peer", KEEPER_STACK_BYTES, .cpus = &runtime->ordinary_cpus};
    int failure = keeper_prepare(source->peer);
    if (!failure)
        failure = side_thread_start(&source->keeper, runtime, setup, keeper_run, source->peer);
    return failure ? FAIL_OS(error, failure, "cannot start the thread that follows runtime \"%s\"", name) : TCT_OK;
}

static enum tct_status join_source(struct channel_item *item, const char *name, struct tct_error *error)
{
    struct channels *channels = channels_of(item->runtime);
    if (strcmp(name, item->runtime->telemetry.run->head.name) == 0)
        return FAIL(error, TCT_BAD_TABLE, "channel \"%s\": `from` names this runtime itself", item->config.name);
    struct source *source = channels->sources;
    while (source && strcmp(source->peer->name, name) != 0)
        source = source->next;
    if (!source) {
        source = calloc(1, sizeof *source);
        const enum tct_status status =
            source ? start_source(item->runtime, name, source, error) : FAIL_NO_MEMORY(error);
        if (status != TCT_OK) {
            if (source)
                free_source(source);
            return status;
        }
        source->next = channels->sources;
        channels->sources = source;
    }
    source->channels++;
    item->source = source;
    return TCT_OK;
}

static void leave_source(struct channel_item *item)
{
    struct source **link = &channels_of(item->runtime)->sources;
    while (*link != item->source)
        link = &(*link)->next;
    if (--item->source->channels > 0)
        return;
    *link = item->source->next;
    free_source(item->source);
}

static enum tct_status add_record(struct channel_item *item, bool is_remote, struct tct_error *error)
{
    const struct tct_channel_config *config = &item->config;
    struct channel_record initial = {.kind = config->kind,
                                     .size_bytes = (uint64_t)config->size_bytes,
                                     .capacity = is_remote ? 0 : shape_of(config, false).capacity};
    text_copy(initial.from, sizeof initial.from, config->from);
    struct record *added;
    const enum tct_status status =
        telemetry_add(&item->runtime->telemetry, &channel_record_type, config->name, &initial, &added, error);
    if (status != TCT_OK)
        return status;
    channel_counts_init(&item->counts, (struct channel_record *)added, &item->runtime->events);
    tap_init(&item->counts.tap, item->runtime->box, config->name, (size_t)config->size_bytes, config->resolved);
    return TCT_OK;
}

/* It keeps none of the caller's text. */
static void keep_config(struct channel_item *item, const struct tct_channel_config *config)
{
    item->config = *config;
    text_copy(item->name, sizeof item->name, config->name);
    text_copy(item->from, sizeof item->from, config->from);
    item->config.name = item->name;
    item->config.from = config->from ? item->from : NULL;
    item->config.type = NULL;
    item->config.bounds = NULL;
    item->config.bound_count = 0;
    item->config.resolved = type_retain(config->resolved);
}

static enum tct_status own_channel(struct channel_item *item, const struct channel_shape *shape,
                                   struct tct_error *error)
{
    struct channel *channel = (void *)((char *)item + head_size());
    const int failure = channel_init(channel, shape, &channels_of(item->runtime)->host, &item->counts);
    if (failure == EMFILE)
        return FAIL_OS(error, failure,
                       "channel \"%s\": each shared channel takes three descriptors, so raise `ulimit -n` or give some "
                       "\"share: none\"",
                       item->name);
    if (failure)
        return FAIL_OS(error, failure, "channel \"%s\": cannot map %zuKiB%s", item->name, store_size(shape) >> 10,
                       shape->is_shared ? " to share" : "");
    store_set_type(&channel->store, item->config.resolved);
    item->channel = channel;
    return TCT_OK;
}

enum tct_status channel_item_create(struct tct_runtime *runtime, const void *given, void **created,
                                    struct tct_error *error)
{
    const struct tct_channel_config *config = given;
    const bool has_peers = !runtime->kernel->is_virtual;
    const bool is_remote = has_peers && config->from;
    const struct channel_shape shape = shape_of(config, has_peers);
    struct hal_region region;
    const int failure = hal_region_map(&region, head_size() + (is_remote ? 0 : channel_own_size(&shape)));
    if (failure)
        return FAIL_OS(error, failure, "channel \"%s\": cannot make room for it", config->name);
    struct channel_item *item = region.base;
    *item = (struct channel_item){runtime, .region = region};
    keep_config(item, config);
    enum tct_status status = add_record(item, is_remote, error);
    if (status == TCT_OK)
        status = ros_topic_open(&item->ros, runtime, &item->config, error);
    if (status == TCT_OK)
        status = is_remote ? join_source(item, config->from, error) : own_channel(item, &shape, error);
    if (status == TCT_OK)
        *created = item;
    else
        channel_item_destroy(item);
    return status;
}

struct item_facts channel_item_facts(void *given)
{
    struct channel_item *item = given;
    struct item_facts facts = {&item->config, .regions = {item->region, telemetry_region(&item->counts.record->head)}};
    if (item->source) {
        facts.thread = &item->source->keeper;
    } else {
        facts.regions[2] = item->channel->store.owners;
        facts.regions[3] = item->channel->store.peers;
    }
    return facts;
}

enum tct_status channel_item_start(void *given, const cpu_set_t *cpus, struct tct_error *error)
{
    (void)error;
    struct channel_item *item = given;
    if (item->source)
        side_thread_move(&item->source->keeper, cpus);
    return TCT_OK;
}

/* It leaves the list under the lock, so that nobody opens it after the check. */
enum tct_status channel_item_retire(void *given, struct tct_error *error)
{
    struct channel_item *item = given;
    struct channels *channels = channels_of(item->runtime);
    pthread_mutex_lock(&channels->lock);
    const bool is_open =
        item->users > 0 ||
        (item->channel ? channel_is_open(item->channel) : handles_have_open(&item->source->peer->handles, item->name));
    if (!is_open)
        slots_remove(kind_items(item->runtime, &channel_kind), item);
    pthread_mutex_unlock(&channels->lock);
    if (is_open)
        return FAIL(error, TCT_BUSY,
                    "channel \"%s\" is open; close its readers and writers, and remove the cycles that it triggers",
                    item->name);
    return TCT_OK;
}

void channel_item_destroy(void *given)
{
    struct channel_item *item = given;
    if (item->channel)
        channel_destroy(item->channel);
    if (item->source) {
        handles_close_all(item->source->peer, item->name);
        leave_source(item);
    }
    if (item->counts.record) {
        channel_counts_retire(&item->counts);
        telemetry_give_back(&item->runtime->telemetry, &item->counts.record->head);
    }
    ros_topic_close(&item->ros, item->runtime);
    type_release((struct tct_type *)item->config.resolved);
    hal_region_unmap(item->region);
}
