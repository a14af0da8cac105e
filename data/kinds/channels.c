/* Opening a runtime's channels by name, for its own program. */
#include "data/kinds/channels.h"

#include "base/error.h"
#include "base/journal.h"
#include "base/rcu.h"
#include "base/text.h"
#include "data/peers/handles.h"
#include "data/types/type.h"
#include "executor/runtime.h"

/* Keeps the channel from being removed without holding the lock, since opening another runtime's may take a while. */
static enum tct_status pin(struct tct_runtime *runtime, const char *name, struct channel_item **item,
                           struct tct_error *error)
{
    pthread_mutex_lock(&channels_of(runtime)->lock);
    *item = kind_find(runtime, &channel_kind, name);
    if (*item)
        (*item)->users++;
    else
        kind_no_such_item(runtime, &channel_kind, name, error);
    pthread_mutex_unlock(&channels_of(runtime)->lock);
    return *item ? TCT_OK : TCT_NOT_FOUND;
}

static void unpin(struct channel_item *item)
{
    pthread_mutex_lock(&channels_of(item->runtime)->lock);
    item->users--;
    pthread_mutex_unlock(&channels_of(item->runtime)->lock);
}

static enum tct_status open_remote(struct channel_item *item, enum handle_role role, struct port **port,
                                   struct tct_error *error)
{
    const struct handle_request request = {item->name,
                                           role,
                                           channel_type_id(item),
                                           item->config.kind,
                                           &channels_of(item->runtime)->host,
                                           &item->counts,
                                           item->config.max_age_ns};
    struct handle *handle = NULL;
    const enum tct_status status = handle_open(item->source->peer, &request, &handle, error);
    *port = handle ? &handle->port : NULL;
    return status;
}

static enum tct_status open_item(struct channel_item *item, enum handle_role role, const struct tct_type_id *type,
                                 struct port **port, struct tct_error *error)
{
    char what[TCT_NAME_SIZE + 16];
    text_format(what, sizeof what, "channel \"%s\"", item->name);
    if (type && type_check_id(what, channel_type_id(item), *type, error) != TCT_OK)
        return TCT_INVALID;
    if (item->source)
        return open_remote(item, role, port, error);
    if (role == HANDLE_INPUT && item->config.publish == TCT_PUBLISH_AT_DEADLINE)
        return FAIL(error, TCT_BAD_TABLE, "%s publishes at deadlines, so it cannot trigger a cycle", what);
    if (role == HANDLE_INPUT)
        return channel_open_port(item->channel, port, error);
    return (role == HANDLE_WRITER ? channel_open_writer : channel_open_reader)(item->channel, port, error);
}

static enum tct_status open_named(struct tct_runtime *runtime, const char *name, enum handle_role role,
                                  const struct tct_type_id *type, struct port **port, struct tct_error *error)
{
    struct channel_item *item;
    if (pin(runtime, name, &item, error) != TCT_OK)
        return TCT_NOT_FOUND;
    const enum tct_status status = open_item(item, role, type, port, error);
    unpin(item);
    return status;
}

enum tct_status channels_open_input(struct tct_runtime *runtime, const char *name, struct port **port,
                                    struct tct_error *error)
{
    return open_named(runtime, name, HANDLE_INPUT, NULL, port, error);
}

enum tct_status tct_writer_open_as(struct tct_runtime *runtime, const char *channel, const struct tct_type_id *type,
                                   struct tct_writer **writer, struct tct_error *error)
{
    if (!runtime || !type || !writer)
        return FAIL(error, TCT_INVALID, "opening a writer needs a runtime, a type and a pointer for the writer");
    struct port *port = NULL;
    enum tct_status status = runtime_may_block(runtime, "tct_writer_open", error);
    if (status == TCT_OK)
        status = open_named(runtime, channel, HANDLE_WRITER, type, &port, error);
    *writer = (struct tct_writer *)port; /* which is its first member */
    return status;
}

enum tct_status tct_reader_open_as(struct tct_runtime *runtime, const char *channel, const struct tct_type_id *type,
                                   struct tct_reader **reader, struct tct_error *error)
{
    if (!runtime || !type || !reader)
        return FAIL(error, TCT_INVALID, "opening a reader needs a runtime, a type and a pointer for the reader");
    struct port *port = NULL;
    enum tct_status status = runtime_may_block(runtime, "tct_reader_open", error);
    if (status == TCT_OK)
        status = open_named(runtime, channel, HANDLE_READER, type, &port, error);
    *reader = (struct tct_reader *)port; /* which is its first member */
    return status;
}

enum tct_status tct_writer_open(struct tct_runtime *runtime, const char *channel, size_t size,
                                struct tct_writer **writer, struct tct_error *error)
{
    return tct_writer_open_as(runtime, channel, &(struct tct_type_id){.size = size}, writer, error);
}

enum tct_status tct_reader_open(struct tct_runtime *runtime, const char *channel, size_t size,
                                struct tct_reader **reader, struct tct_error *error)
{
    return tct_reader_open_as(runtime, channel, &(struct tct_type_id){.size = size}, reader, error);
}

enum tct_status tct_channel_stats_read(struct tct_runtime *runtime, const char *channel,
                                       struct tct_channel_stats *stats)
{
    if (!runtime || !channel || !stats)
        return TCT_INVALID;
    rcu_enter();
    const struct channel_item *found = kind_find(runtime, &channel_kind, channel);
    if (found)
        *stats = channel_record_read(found->counts.record);
    rcu_leave();
    return journal_status(CALL_STATS, found ? TCT_OK : TCT_NOT_FOUND, stats, sizeof *stats);
}
