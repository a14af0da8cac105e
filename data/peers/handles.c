/* A peer's readers and writers. */
#include "data/peers/handles.h"

#include "base/error.h"
#include "base/text.h"
#include "base/util.h"
#include "data/channels/channel.h"
#include "data/channels/copying.h"
#include "data/channels/wakeup.h"
#include "data/peers/attach.h"
#include "data/types/type.h"
#include "hal/descriptor.h"

#include <stdlib.h>

/* A stop hook may be waiting for a close, and the runtime carries one out even if it is late. */
static const int64_t CLOSE_NS = 100 * TCT_MS;

static const bool yes = true, no = false;

void handles_init(struct handles *handles)
{
    *handles = (struct handles){PTHREAD_MUTEX_INITIALIZER, .host = {&hal_linux, .is_inherited = &no}, .wake_fd = -1};
}

void handles_leave_to_parent(struct handles *handles)
{
    static struct port_host parents = {&hal_linux, .is_inherited = &yes};
    for (struct handle *handle = handles->list; handle; handle = handle->next)
        handle->port.host = &parents;
    hal_close(&handles->wake_fd);
    handles_init(handles);
}

static struct handle *handle_of(struct port *port)
{
    return CONTAINER_OF(port, struct handle, port);
}

static void discard(const struct handle *handle, struct store *store)
{
    if (!store)
        return;
    if (handle->port.edges >= 0)
        hal_edges_unwatch(handle->port.edges, store->wake_fd);
    store_destroy(store);
    free(store);
}

/* With the list's lock, as are the next two. */
static void wake_user(const struct handle *handle)
{
    if (handle->earlier)
        wakeup_regardless(handle->earlier);
    wakeup_regardless(handle->newest);
}

static void offer(struct handle *handle, struct store *store)
{
    if (handle->port.edges >= 0) {
        hal_edges_watch(handle->port.edges, store->wake_fd);
        wakeup_arm_poller(store);
    }
    struct store *untaken = atomic_exchange(&handle->port.offered, store);
    discard(handle, untaken ? untaken : handle->earlier);
    handle->earlier = untaken ? handle->earlier : handle->newest;
    handle->newest = store;
    wake_user(handle);
}

static int watch(struct handle *handle, struct store *store)
{
    const int failure = store->wake_fd < 0 ? hal_eventfd_open(&store->wake_fd) : 0;
    return failure ? failure : hal_edges_watch(handle->port.edges, store->wake_fd);
}

static int watch_stores(struct port *port)
{
    struct handle *handle = handle_of(port);
    pthread_mutex_lock(&handle->peer->handles.lock);
    int failure = hal_edges_open(&port->edges);
    if (!failure)
        failure = watch(handle, handle->newest);
    if (!failure && handle->earlier)
        failure = watch(handle, handle->earlier);
    if (failure)
        hal_close(&port->edges);
    pthread_mutex_unlock(&handle->peer->handles.lock);
    return failure;
}

static void wake(struct port *port)
{
    struct handle *handle = handle_of(port);
    pthread_mutex_lock(&handle->peer->handles.lock);
    wake_user(handle);
    pthread_mutex_unlock(&handle->peer->handles.lock);
}

void handles_wake(struct handles *handles)
{
    pthread_mutex_lock(&handles->lock);
    for (const struct handle *handle = handles->list; handle; handle = handle->next)
        wake_user(handle);
    pthread_mutex_unlock(&handles->lock);
}

/* With either lock: a bit for each number that is in use. */
static uint64_t numbers_on(const struct handles *handles, const char *channel)
{
    uint64_t numbers = 0;
    for (const struct handle *handle = handles->list; handle; handle = handle->next)
        numbers |= (uint64_t)(strcmp(handle->name, channel) == 0) << handle->number;
    return numbers;
}

bool handles_have_open(struct handles *handles, const char *channel)
{
    pthread_mutex_lock(&handles->lock);
    const bool has_open = numbers_on(handles, channel) != 0;
    pthread_mutex_unlock(&handles->lock);
    return has_open;
}

void handles_find_trouble(struct handles *handles, const char *channel, struct tct_error *trouble)
{
    pthread_mutex_lock(&handles->lock);
    for (const struct handle *handle = handles->list; handle; handle = handle->next)
        if (strcmp(handle->name, channel) == 0)
            error_pass(trouble, &handle->trouble);
    pthread_mutex_unlock(&handles->lock);
}

static void free_handle(struct handle *handle)
{
    discard(handle, handle->earlier);
    discard(handle, handle->newest);
    hal_close(&handle->port.edges);
    type_release(handle->type);
    hal_region_unmap(handle->region);
}

static void publish_connection(const struct handle *handle)
{
    bool is_any = false;
    bool are_all = true;
    for (const struct handle *other = handle->peer->handles.list; other; other = other->next) {
        is_any |= other->port.counts == handle->port.counts;
        are_all &= other->port.counts != handle->port.counts || other->generation != 0;
    }
    if (handle->port.counts)
        counter_set(&handle->port.counts->record->is_connected, is_any && are_all);
}

/* With the peer's lock. The mappings go before the place does, since the next writer gets the same memory. */
static void free_and_give_back(struct handle *handle)
{
    struct tct_peer *peer = handle->peer;
    json_t *request = json_pack("{ss ss si sb}", "op", "close", "channel", handle->name, "handle", (int)handle->number,
                                "failed", handle->role == HANDLE_WRITER && handle->writer.is_abandoned);
    free_handle(handle);
    peer_ask_within(peer, request, CLOSE_NS, NULL, NULL);
}

void handles_free(struct tct_peer *peer)
{
    for (struct handle *handle; (handle = peer->handles.list);) {
        peer->handles.list = handle->next;
        if (handle->role == HANDLE_WRITER && handle->kind == TCT_CHANNEL_LATEST)
            free_and_give_back(handle);
        else
            free_handle(handle);
    }
}

static enum tct_status close_handle(struct port *port)
{
    struct handle *handle = handle_of(port);
    struct tct_peer *peer = handle->peer;
    pthread_mutex_lock(&peer->lock);
    pthread_mutex_lock(&peer->handles.lock);
    struct handle **link = &peer->handles.list;
    while (*link != handle)
        link = &(*link)->next;
    *link = handle->next;
    pthread_mutex_unlock(&peer->handles.lock);
    publish_connection(handle);
    free_and_give_back(handle);
    pthread_mutex_unlock(&peer->lock);
    return TCT_OK;
}

void handles_close_all(struct tct_peer *peer, const char *channel)
{
    for (;;) {
        pthread_mutex_lock(&peer->handles.lock);
        struct handle *handle = peer->handles.list;
        while (handle && strcmp(handle->name, channel) != 0)
            handle = handle->next;
        pthread_mutex_unlock(&peer->handles.lock);
        if (!handle)
            return;
        close_handle(&handle->port);
    }
}

static const struct port_ops ops = {close_handle, watch_stores, wake};

static bool may_pass(enum tct_status status)
{
    return status == TCT_NOT_RUNNING || status == TCT_TIMED_OUT;
}

/* A refusal is news if its words are. A runtime that stays away is news only once. */
static void note_trouble(struct handle *handle, const struct tct_error *trouble)
{
    const bool is_news = may_pass(trouble->status) ? !may_pass(handle->trouble.status)
                                                   : strcmp(trouble->message, handle->trouble.message) != 0;
    if (is_news && handle->port.counts)
        count_unreached(handle->port.counts, trouble->message);
    handle->generation = 0;
    pthread_mutex_lock(&handle->peer->handles.lock);
    handle->trouble = *trouble;
    pthread_mutex_unlock(&handle->peer->handles.lock);
}

static void check_attached(struct handle *handle, bool is_connected)
{
    const struct tct_peer *peer = handle->peer;
    const bool is_same_run = is_connected && handle->generation == peer->generation;
    if (handle->generation == 0 || (is_same_run && !store_is_lost(handle->newest)))
        return;
    struct tct_error trouble;
    error_set(&trouble, TCT_NOT_RUNNING, 0,
              is_same_run ? "runtime \"%s\" has removed the channel, or is closing"
                          : "runtime \"%s\" has closed, or its process has ended",
              peer->name);
    store_lose(handle->newest);
    note_trouble(handle, &trouble);
}

static void attach_again(struct handle *handle, struct tct_error *trouble)
{
    struct store *store = NULL;
    if (trouble->status != TCT_OK || attach(handle, &store, trouble) != TCT_OK) {
        note_trouble(handle, trouble);
        return;
    }
    pthread_mutex_lock(&handle->peer->handles.lock);
    offer(handle, store);
    handle->trouble = (struct tct_error){0};
    pthread_mutex_unlock(&handle->peer->handles.lock);
}

static void free_left_stores(struct handles *handles)
{
    pthread_mutex_lock(&handles->lock);
    for (struct handle *handle = handles->list; handle; handle = handle->next) {
        if (!atomic_load(&handle->port.offered)) {
            discard(handle, handle->earlier);
            handle->earlier = NULL;
        }
    }
    pthread_mutex_unlock(&handles->lock);
}

bool handles_mend(struct tct_peer *peer)
{
    const bool was_connected = peer_is_connected(peer);
    bool is_any_loose = false;
    for (struct handle *handle = peer->handles.list; handle; handle = handle->next) {
        check_attached(handle, was_connected);
        is_any_loose |= handle->generation == 0;
    }
    struct tct_error unreached = {0};
    if (is_any_loose)
        attach_connect(peer, &unreached);

    /* Inputs come last, so that the tick which one releases finds the cycle's readers attached. */
    for (int inputs = 0; inputs < 2; inputs++) {
        for (struct handle *handle = peer->handles.list; handle; handle = handle->next) {
            struct tct_error trouble = unreached;
            if (handle->generation == 0 && (handle->role == HANDLE_INPUT) == inputs)
                attach_again(handle, &trouble);
            if (may_pass(trouble.status))
                unreached = trouble;
        }
    }
    for (const struct handle *handle = peer->handles.list; handle && is_any_loose; handle = handle->next)
        publish_connection(handle);
    free_left_stores(&peer->handles);
    return peer_is_connected(peer);
}

static enum tct_status create(struct tct_peer *peer, const struct handle_request *request, struct handle **created,
                              struct tct_error *error)
{
    const uint64_t numbers = numbers_on(&peer->handles, request->channel);
    if (numbers == UINT64_MAX)
        return FAIL(error, TCT_BUSY, "channel \"%s\": this peer has %d readers and writers of it, which is the limit",
                    request->channel, CHANNEL_PEER_HANDLES);
    const bool reads = request->role == HANDLE_READER || request->role == HANDLE_WATCHER;
    const struct channel_shape most = {TCT_CHANNEL_LATEST, .size = request->type.size};
    struct hal_region region;
    const int failure = hal_region_map(&region, sizeof(struct handle) + (reads ? copying_memory_size(&most) : 0));
    if (failure)
        return FAIL_OS(error, failure, "channel \"%s\": cannot make room for its values", request->channel);

    struct handle *handle = *created = region.base;
    *handle = (struct handle){.peer = peer,
                              .role = request->role,
                              .number = (unsigned)__builtin_ctzll(~numbers),
                              .region = region,
                              .kind = request->kind,
                              .size = request->type.size};
    text_copy(handle->name, sizeof handle->name, request->channel);
    handle->port = (struct port){.host = request->host ? request->host : &peer->handles.host,
                                 .counts = request->counts,
                                 .ops = &ops,
                                 .name = handle->name,
                                 .edges = -1};
    return request->type.description ? tct_type_load(request->type.description, &handle->type, error) : TCT_OK;
}

static enum tct_status find_first_store(struct handle *handle, bool may_wait, struct tct_error *error)
{
    enum tct_status status = attach_connect(handle->peer, &handle->trouble);
    if (status == TCT_OK)
        status = attach(handle, &handle->newest, &handle->trouble);
    if (!may_wait || !may_pass(status))
        return status == TCT_OK ? TCT_OK : error_pass(error, &handle->trouble);
    count_unreached(handle->port.counts, handle->trouble.message);
    handle->newest = malloc(sizeof *handle->newest);
    const int failure = handle->newest ? store_create_stand_in(handle->newest, handle->kind, handle->size,
                                                               handle->role == HANDLE_WRITER)
                                       : ENOMEM;
    return failure ? FAIL_OS(error, failure, "channel \"%s\": cannot make room for its values", handle->name) : TCT_OK;
}

static void make_ready(struct handle *handle, int64_t max_age_ns)
{
    const struct store *store = handle->port.store = handle->newest;
    size_t used = sizeof *handle;
    if (handle->role == HANDLE_WRITER) {
        handle->writer.is_latest = handle->kind == TCT_CHANNEL_LATEST;
    } else if (handle->role != HANDLE_INPUT) {
        handle->reader.only_watches = handle->role == HANDLE_WATCHER;
        handle->reader.number = (uint8_t)handle->number;
        handle->reader.max_age_ns = max_age_ns;
        copying_init(&handle->reader, &store->shape, (char *)(handle + 1));
        reader_begin(&handle->reader, &store->ends);
        used += copying_memory_size(&store->shape);
    }
    (void)hal_region_lock((struct hal_region){handle, hal_page_round(used)});
}

enum tct_status handle_open(struct tct_peer *peer, const struct handle_request *request, struct handle **opened,
                            struct tct_error *error)
{
    struct handle *handle = NULL;
    pthread_mutex_lock(&peer->lock);
    enum tct_status status = create(peer, request, &handle, error);
    if (status == TCT_OK)
        status = find_first_store(handle, request->host, error);
    if (status == TCT_OK) {
        make_ready(*opened = handle, request->max_age_ns);
        pthread_mutex_lock(&peer->handles.lock);
        handle->next = peer->handles.list;
        peer->handles.list = handle;
        pthread_mutex_unlock(&peer->handles.lock);
        publish_connection(handle);
        hal_eventfd_signal(peer->handles.wake_fd); /* there may be a new connection to watch */
    } else if (handle) {
        free_and_give_back(handle);
    }
    pthread_mutex_unlock(&peer->lock);
    return status;
}
