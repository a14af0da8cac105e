/* What peers ask of a runtime's channels. */
#include "data/kinds/channel_requests.h"

#include "base/error.h"
#include "base/util.h"
#include "data/channels/accounts.h"
#include "data/channels/places.h"
#include "data/channels/wakeup.h"
#include "data/kinds/channels.h"
#include "data/peers/peer.h"
#include "data/types/spelling.h"
#include "executor/runtime.h"
#include "hal/descriptor.h"

#include <assert.h>
#include <fcntl.h>
#include <unistd.h>

static_assert((int)TCT_MAX_PEERS <= (int)CHANNEL_MAX_PEERS, "each peer has its places in a channel");

static const char *const share_words[] = {
    [TCT_SHARE_NONE] = "none", [TCT_SHARE_READ] = "read", [TCT_SHARE_WRITE] = "write"};

struct wanted {
    const char *channel;
    int handle, writes, kind;
    json_int_t size;
    json_t *hash; /* or NULL */
};

static enum tct_status check_permitted(const struct channel_item *item, bool writes, struct tct_error *error)
{
    const enum tct_share share = item->config.share;
    if (item->source)
        return FAIL(error, TCT_INVALID, "channel \"%s\" is from runtime \"%s\", so open it there", item->name,
                    item->from);
    if (share == TCT_SHARE_NONE || (writes && share != TCT_SHARE_WRITE))
        return FAIL(error, TCT_INVALID, "other processes may not %s channel \"%s\"; give it \"share: %s\" in its table",
                    writes ? "write" : "read", item->name, writes ? "write" : "read");
    return TCT_OK;
}

static bool is_as_wanted(const struct channel_item *item, const struct wanted *wanted)
{
    const struct tct_type_id type = channel_type_id(item);
    return (wanted->kind == 0 || wanted->kind == (int)item->config.kind) && (size_t)wanted->size == type.size &&
           (!wanted->hash || !type.description || (uint64_t)json_integer_value(wanted->hash) == type.hash);
}

static json_t *shape_json(const struct channel_shape *shape)
{
    json_t *object = json_object();
#define WRITE_FIELD(name) object = json_with(object, #name, json_integer((json_int_t)shape->name));
    CHANNEL_SHAPE(WRITE_FIELD)
#undef WRITE_FIELD
    return object;
}

static enum tct_status add_descriptors(const struct store *store, struct reply *reply, struct tct_error *error)
{
    const int fds[] = {store->owners_fd, store->peers_fd, store->wake_fd};
    for (; reply->fd_count < COUNT_OF(fds); reply->fd_count++) {
        reply->fds[reply->fd_count] = fcntl(fds[reply->fd_count], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        const int failure = reply->fds[reply->fd_count] < 0 ? errno : 0;
        if (failure)
            return FAIL_OS(error, failure, "the runtime cannot pass the channel on");
    }
    return TCT_OK;
}

/* One that is not as wanted is only described, so that the peer can say how it differs. */
static enum tct_status grant(struct channel_item *item, struct place place, const struct wanted *wanted,
                             struct reply *reply, struct tct_error *error)
{
    enum tct_status status = check_permitted(item, wanted->writes, error);
    size_t feed = 0;
    if (status == TCT_OK && is_as_wanted(item, wanted)) {
        if (wanted->writes)
            status = places_open_writer(item->channel, place, &feed, error);
        else
            places_open_reader(item->channel, place);
        if (status == TCT_OK)
            status = add_descriptors(&item->channel->store, reply, error);
    }
    if (status != TCT_OK)
        return status;
    return reply_fill(reply,
                      json_pack("{so ss? si}", "shape", shape_json(&item->channel->store.shape), "type",
                                channel_type_id(item).description, "feed", (int)feed),
                      error);
}

static enum tct_status check_handle(int handle, struct tct_error *error)
{
    return handle >= 0 && handle < CHANNEL_PEER_HANDLES
               ? TCT_OK
               : FAIL(error, TCT_INVALID, "the handle %d is out of range", handle);
}

enum tct_status channels_open_for_peer(void *context, const struct client *client, json_t *request, struct reply *reply,
                                       struct tct_error *error)
{
    struct tct_runtime *runtime = context;
    struct wanted wanted = {0};
    if (request_unpack(request, error, "{ss si sb sI s?i s?o}", "channel", &wanted.channel, "handle", &wanted.handle,
                       "writes", &wanted.writes, "size", &wanted.size, "kind", &wanted.kind, "hash", &wanted.hash) ||
        check_handle(wanted.handle, error))
        return TCT_INVALID;
    pthread_mutex_lock(&channels_of(runtime)->lock);
    struct channel_item *item = kind_find(runtime, &channel_kind, wanted.channel);
    const struct place place = {(uint8_t)client->number, (uint8_t)wanted.handle, client->pid};
    const enum tct_status status = item ? grant(item, place, &wanted, reply, error)
                                        : kind_no_such_item(runtime, &channel_kind, wanted.channel, error);
    pthread_mutex_unlock(&channels_of(runtime)->lock);
    return status;
}

enum tct_status channels_close_for_peer(void *context, const struct client *client, json_t *request,
                                        struct reply *reply, struct tct_error *error)
{
    (void)reply;
    struct tct_runtime *runtime = context;
    const char *name = NULL;
    int handle = 0;
    int has_failed = 0;
    if (request_unpack(request, error, "{ss si s?b}", "channel", &name, "handle", &handle, "failed", &has_failed) ||
        check_handle(handle, error))
        return TCT_INVALID;
    pthread_mutex_lock(&channels_of(runtime)->lock);
    const struct channel_item *item = kind_find(runtime, &channel_kind, name);
    if (item && item->channel)
        places_close(item->channel, (struct place){(uint8_t)client->number, (uint8_t)handle, client->pid}, has_failed);
    pthread_mutex_unlock(&channels_of(runtime)->lock);
    return TCT_OK;
}

void channels_forget_peer(void *context, const struct client *client)
{
    struct tct_runtime *runtime = context;
    size_t at = 0;
    pthread_mutex_lock(&channels_of(runtime)->lock);
    for (const struct channel_item *item; (item = slots_next(kind_items(runtime, &channel_kind), &at));)
        if (item->channel)
            places_take_back(item->channel, client->number);
    pthread_mutex_unlock(&channels_of(runtime)->lock);
    ros_topics_forget_peer(runtime, client);
}

static void for_each_own(struct tct_runtime *runtime, void (*visit)(struct channel *channel))
{
    size_t at = 0;
    pthread_mutex_lock(&channels_of(runtime)->lock);
    for (const struct channel_item *item; (item = slots_next(kind_items(runtime, &channel_kind), &at));)
        if (item->channel)
            visit(item->channel);
    pthread_mutex_unlock(&channels_of(runtime)->lock);
}

void channels_count_peers(struct tct_runtime *runtime)
{
    for_each_own(runtime, accounts_update);
}

void channels_look_after_peers(void *context)
{
    for_each_own(context, accounts_look_after);
}

double channels_sweep(struct tct_runtime *runtime)
{
    double fullest = -1;
    size_t at = 0;
    pthread_mutex_lock(&channels_of(runtime)->lock);
    for (struct channel_item *item; (item = slots_next(kind_items(runtime, &channel_kind), &at));) {
        if (!item->channel || !item->counts.tap.is_recorded || item->channel->store.shape.peer_writers == 0)
            continue;
        const double share = tap_sweep(&item->counts.tap, &item->channel->store);
        fullest = share > fullest ? share : fullest;
    }
    pthread_mutex_unlock(&channels_of(runtime)->lock);
    return fullest;
}

static void relay(struct channel *channel)
{
    wakeup_relay(&channel->store);
}

void channels_relay_wakes(void *context)
{
    hal_edges_take_all(channels_of(context)->host.relay_edges, (int[HAL_MOST_EDGES]){0});
    for_each_own(context, relay);
}

static json_t *describe_peers(struct channel *channel, const struct server *server)
{
    json_t *list = json_array();
    size_t at = 0;
    for (const struct client *client; channel && (client = server_next_client(server, &at));) {
        const struct peer_places open =
            client->has_place ? places_of(channel, client->number) : (struct peer_places){0};
        if (open.readers + open.writers > 0)
            list = json_with_item(list, json_pack("{ss si si si}", "program", client->program, "pid", client->pid,
                                                  "readers", (int)open.readers, "writers", (int)open.writers));
    }
    return list;
}

/* Why a channel that is from another runtime is not attached, or null. */
static json_t *describe_trouble(const struct channel_item *item)
{
    struct tct_error trouble = {0};
    if (item->source)
        handles_find_trouble(&item->source->peer->handles, item->name, &trouble);
    return trouble.status != TCT_OK ? json_string(trouble.message) : json_null();
}

json_t *channels_describe(struct tct_runtime *runtime, const struct server *server)
{
    json_t *list = json_array();
    size_t at = 0;
    pthread_mutex_lock(&channels_of(runtime)->lock);
    for (const struct channel_item *item; (item = slots_next(kind_items(runtime, &channel_kind), &at));) {
        const struct tct_channel_config *config = &item->config;
        json_t *entry = json_pack("{ss ss sI ss ss? so}", "name", item->name, "kind", channel_kind_word(config->kind),
                                  "size_bytes", (json_int_t)config->size_bytes, "share", share_words[config->share],
                                  "from", config->from, "peers", describe_peers(item->channel, server));
        entry = json_with(entry, "trouble", describe_trouble(item));
        entry = json_with(entry, "ros", ros_describe(&config->ros));
        list = json_with_item(list, json_with_type(entry, config->resolved));
    }
    pthread_mutex_unlock(&channels_of(runtime)->lock);
    return list;
}
