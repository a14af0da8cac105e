/* The thread that keeps a peer's handles attached, and the public calls that open them. */
#include "data/peers/keeper.h"

#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "base/util.h"
#include "data/peers/attach.h"
#include "data/types/type.h"
#include "hal/descriptor.h"

#include <sched.h>
#include <unistd.h>

/* A runtime that ends is noticed at once. These are for one that comes back, and for a channel that does. */
static const int64_t CONNECT_NS = 10 * TCT_MS;
static const int64_t LOOK_NS = 100 * TCT_MS;

int keeper_prepare(struct tct_peer *peer)
{
    return peer->handles.wake_fd < 0 ? hal_eventfd_open(&peer->handles.wake_fd) : 0;
}

void keeper_run(void *argument)
{
    struct tct_peer *peer = argument;
    while (!atomic_load(&peer->handles.quitting)) {
        pthread_mutex_lock(&peer->lock);
        const bool is_connected = handles_mend(peer);
        const bool is_waiting = !is_connected && peer->handles.list;
        struct pollfd fds[] = {{peer->handles.wake_fd, POLLIN, 0}, {is_connected ? peer->fd : -1, POLLRDHUP, 0}};
        pthread_mutex_unlock(&peer->lock);
        hal_poll(fds, 2, is_waiting ? CONNECT_NS : LOOK_NS);
        if (fds[0].revents)
            hal_eventfd_clear(peer->handles.wake_fd);
    }
}

void keeper_quit(struct tct_peer *peer)
{
    atomic_store(&peer->handles.quitting, true);
    hal_eventfd_signal(peer->handles.wake_fd);
}

void keeper_end(struct tct_peer *peer)
{
    if (peer->handles.has_own_thread) {
        keeper_quit(peer);
        hal_thread_join(&peer->handles.thread);
    }
    handles_free(peer);
    hal_close(&peer->handles.wake_fd);
}

static int start_own_thread(struct tct_peer *peer)
{
    struct handles *handles = &peer->handles;
    int failure = keeper_prepare(peer);
    if (failure || handles->has_own_thread)
        return failure;
    handles->thread = (struct hal_thread){keeper_run, peer, "tct-peer", .stack_bytes = KEEPER_STACK_BYTES};
    handles->thread.cpus = hal_program_cpus();
    failure = hal_thread_start(&handles->thread);
    handles->has_own_thread = !failure;
    return failure;
}

static enum tct_status open_handle(struct tct_peer *peer, const char *function, struct handle_request request,
                                   struct handle **handle, struct tct_error *error)
{
    const enum tct_status status = context_may_block(function, error);
    if (status != TCT_OK)
        return status;
    const char *objection = text_objection_to_name(request.channel, '.');
    if (objection)
        return FAIL(error, TCT_INVALID, "the channel's name \"%.64s\" %s", request.channel, objection);
    if (request.type.size > TYPE_MAX_BYTES)
        return FAIL(error, TCT_INVALID, "no channel has values of %zu bytes", request.type.size);
    pthread_mutex_lock(&peer->lock);
    const int failure = start_own_thread(peer);
    pthread_mutex_unlock(&peer->lock);
    return failure ? FAIL_OS(error, failure, "cannot start the thread that follows runtime \"%s\"", peer->name)
                   : handle_open(peer, &request, handle, error);
}

static enum tct_status open_reader(struct tct_peer *peer, const char *channel, const struct tct_type_id *type,
                                   enum handle_role role, struct tct_reader **reader, struct tct_error *error)
{
    if (!peer || !channel || !type || !reader)
        return FAIL(error, TCT_INVALID, "opening a reader needs a peer, a channel, its type and a pointer for it");
    struct handle *handle = NULL;
    const enum tct_status status = open_handle(peer, "tct_peer_reader_open",
                                               (struct handle_request){channel, role, .type = *type}, &handle, error);
    *reader = handle ? &handle->reader : NULL;
    return status;
}

enum tct_status tct_peer_reader_open_as(struct tct_peer *peer, const char *channel, const struct tct_type_id *type,
                                        struct tct_reader **reader, struct tct_error *error)
{
    return open_reader(peer, channel, type, HANDLE_READER, reader, error);
}

enum tct_status tct_peer_reader_open(struct tct_peer *peer, const char *channel, size_t size,
                                     struct tct_reader **reader, struct tct_error *error)
{
    return open_reader(peer, channel, &(struct tct_type_id){.size = size}, HANDLE_READER, reader, error);
}

enum tct_status tct_peer_watcher_open(struct tct_peer *peer, const char *channel, const struct tct_type_id *type,
                                      struct tct_reader **reader, struct tct_error *error)
{
    return open_reader(peer, channel, type, HANDLE_WATCHER, reader, error);
}

enum tct_status tct_peer_writer_open_as(struct tct_peer *peer, const char *channel, const struct tct_type_id *type,
                                        struct tct_writer **writer, struct tct_error *error)
{
    if (!peer || !channel || !type || !writer)
        return FAIL(error, TCT_INVALID, "opening a writer needs a peer, a channel, its type and a pointer for it");
    struct handle *handle = NULL;
    const enum tct_status status = open_handle(
        peer, "tct_peer_writer_open", (struct handle_request){channel, HANDLE_WRITER, .type = *type}, &handle, error);
    *writer = handle ? &handle->writer : NULL;
    return status;
}

enum tct_status tct_peer_writer_open(struct tct_peer *peer, const char *channel, size_t size,
                                     struct tct_writer **writer, struct tct_error *error)
{
    return tct_peer_writer_open_as(peer, channel, &(struct tct_type_id){.size = size}, writer, error);
}

enum tct_status tct_peer_check(struct tct_peer *peer, struct tct_error *error)
{
    enum tct_status status = peer ? context_may_block(__func__, error) : FAIL(error, TCT_INVALID, "there is no peer");
    if (status != TCT_OK)
        return status;
    pthread_mutex_lock(&peer->lock);
    struct tct_error trouble = {0};
    attach_connect(peer, &trouble);
    handles_mend(peer);
    for (const struct handle *handle = peer->handles.list; handle && trouble.status == TCT_OK; handle = handle->next)
        trouble = handle->trouble;
    pthread_mutex_unlock(&peer->lock);
    return error_pass(error, &trouble);
}

static enum tct_status check_port(struct port *port, const char *function, struct tct_error *error)
{
    const enum tct_status status =
        port ? port_may_block(port, function, error) : FAIL(error, TCT_INVALID, "%s was given NULL", function);
    if (status != TCT_OK || port->channel)
        return status;
    const struct handle *handle = CONTAINER_OF(port, struct handle, port);
    pthread_mutex_lock(&handle->peer->lock);
    handles_mend(handle->peer);
    const struct tct_error trouble = handle->trouble;
    pthread_mutex_unlock(&handle->peer->lock);
    return error_pass(error, &trouble);
}

enum tct_status tct_reader_check(struct tct_reader *reader, struct tct_error *error)
{
    return check_port(reader ? &reader->port : NULL, __func__, error);
}

enum tct_status tct_writer_check(struct tct_writer *writer, struct tct_error *error)
{
    return check_port(writer ? &writer->port : NULL, __func__, error);
}

enum tct_status tct_peer_restarts(struct tct_peer *peer, uint64_t *count)
{
    const enum tct_status status = peer && count ? context_may_block(__func__, NULL) : TCT_INVALID;
    if (status != TCT_OK)
        return status;
    pthread_mutex_lock(&peer->lock);
    *count = peer->restarts;
    pthread_mutex_unlock(&peer->lock);
    return TCT_OK;
}
