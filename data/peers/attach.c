/* Asking a runtime for a place on one of its channels. */
#include "data/peers/attach.h"

#include "base/error.h"
#include "base/text.h"
#include "data/types/type.h"

#include <stdlib.h>

/* A start hook, or the closing of this runtime, may be waiting for the lock meanwhile. */
static const int64_t PATIENCE_NS = TCT_S;

enum tct_status attach_connect(struct tct_peer *peer, struct tct_error *error)
{
    const enum tct_status status =
        peer_is_connected(peer) ? TCT_OK : peer_connect(peer, hal_now() + PATIENCE_NS, error);
    if (status == TCT_NOT_FOUND)
        return error->status = TCT_NOT_RUNNING;
    if (status == TCT_OK && peer->clock_offset_ns != 0)
        return FAIL(error, TCT_INVALID,
                    "runtime \"%s\" is in another time namespace, so the ages of its values would be wrong",
                    peer->name);
    return status;
}

static struct tct_type_id wanted_by(const struct handle *handle)
{
    return type_id_or_bytes(handle->type, handle->size);
}

static json_t *request_for(const struct handle *handle)
{
    const struct tct_type_id wanted = wanted_by(handle);
    return json_pack("{ss ss si sb sI si so*}", "op", "open", "channel", handle->name, "handle", (int)handle->number,
                     "writes", handle->role == HANDLE_WRITER, "size", (json_int_t)wanted.size, "kind",
                     (int)handle->kind, "hash", wanted.description ? json_integer((json_int_t)wanted.hash) : NULL);
}

static struct channel_shape shape_in(const json_t *object)
{
#define READ_FIELD(name) .name = (size_t)json_integer_value(json_object_get(object, #name)),
    return (struct channel_shape){CHANNEL_SHAPE(READ_FIELD)};
#undef READ_FIELD
}

static enum tct_status check_fit(const struct handle *handle, const struct channel_shape *shape,
                                 const struct tct_type *type, struct tct_error *error)
{
    char what[2 * TCT_NAME_SIZE + 32];
    text_format(what, sizeof what, "channel \"%s\" of runtime \"%s\"", handle->name, handle->peer->name);
    if (handle->kind && shape->kind != handle->kind)
        return FAIL(error, TCT_INVALID, "%s is a %s, and this opens it as a %s", what, channel_kind_word(shape->kind),
                    channel_kind_word(handle->kind));
    if (handle->role == HANDLE_INPUT && shape->shows_later)
        return FAIL(error, TCT_INVALID, "%s publishes at deadlines, so it cannot trigger a cycle", what);
    return type_check_id(what, type_id_or_bytes(type, shape->size), wanted_by(handle), error);
}

static enum tct_status map(const struct handle *handle, const struct channel_shape *shape, struct reply *reply,
                           struct store **mapped, struct tct_error *error)
{
    const size_t feed = (size_t)json_integer_value(json_object_get(reply->body, "feed"));
    if (reply->fd_count != 3 || shape->capacity == 0 || shape->peer_writers > STORE_PEER_WRITERS ||
        feed >= FEED_FIRST_PEERS + shape->peer_writers || (feed >= FEED_FIRST_PEERS) != (handle->role == HANDLE_WRITER))
        return FAIL_OS(error, EPROTO, "channel \"%s\": cannot use what its runtime has sent", handle->name);
    struct store *store = malloc(sizeof *store);
    if (!store)
        return FAIL_NO_MEMORY(error);
    const int failure =
        store_map(store, shape, (struct store_descriptors){reply->fds[0], reply->fds[1], reply->fds[2]}, feed);
    reply->fds[2] = -1;
    if (failure) {
        store_destroy(store);
        free(store);
        return FAIL_OS(error, failure, "channel \"%s\": cannot map it", handle->name);
    }
    *mapped = store;
    return TCT_OK;
}

enum tct_status attach(struct handle *handle, struct store **store, struct tct_error *error)
{
    struct reply reply = {0};
    enum tct_status status = peer_ask_within(handle->peer, request_for(handle), PATIENCE_NS, &reply, error);
    const struct channel_shape shape = shape_in(json_object_get(reply.body, "shape"));
    const char *description = json_string_value(json_object_get(reply.body, "type"));
    struct tct_type *type = NULL;
    if (status == TCT_OK && description)
        status = tct_type_load(description, &type, error);
    if (status == TCT_OK)
        status = check_fit(handle, &shape, type, error);
    if (status == TCT_OK)
        status = map(handle, &shape, &reply, store, error);
    if (status == TCT_OK) {
        handle->kind = (enum tct_channel_kind)shape.kind;
        handle->type = handle->type ? handle->type : type_retain(type);
        handle->generation = handle->peer->generation;
        store_set_type(*store, handle->type);
    }
    type_release(type);
    reply_clear(&reply);
    return status;
}
