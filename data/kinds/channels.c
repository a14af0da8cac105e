/* The channels of a runtime: finding, opening and closing them. */
#include "data/kinds/channels.h"

#include "base/context.h"
#include "base/error.h"
#include "base/rcu.h"
#include "base/text.h"
#include "data/kinds/channel.h"
#include "executor/runtime.h"

#include <string.h>

/* On success the lock is held. */
static enum tct_status find_to_open(struct tct_runtime *runtime, const char *function, const char *name, size_t size,
                                    struct channel **found, struct tct_error *error)
{
    enum tct_status status = runtime_may_block(runtime, function, error);
    if (status != TCT_OK)
        return status;
    pthread_mutex_lock(&channels_of(runtime)->lock);
    const struct channel *channel = *found = kind_find(runtime, &channel_kind, name);
    if (!channel)
        status = kind_no_such_item(runtime, &channel_kind, name, error);
    else if (size != (size_t)channel->config.size_bytes)
        status = FAIL(error, TCT_INVALID, "channel \"%s\" has a size of %zu bytes, and this opens it for %zu", name,
                      (size_t)channel->config.size_bytes, size);
    if (status != TCT_OK)
        pthread_mutex_unlock(&channels_of(runtime)->lock);
    return status;
}

enum tct_status tct_writer_open(struct tct_runtime *runtime, const char *channel, size_t size,
                                struct tct_writer **writer, struct tct_error *error)
{
    if (!runtime || !writer)
        return FAIL(error, TCT_INVALID, "%s needs a runtime and a pointer for the writer", __func__);
    *writer = NULL;
    struct channel *found;
    enum tct_status status = find_to_open(runtime, __func__, channel, size, &found, error);
    if (status != TCT_OK)
        return status;
    if (found->config.kind != TCT_CHANNEL_LATEST || found->writer.opened == 0) {
        found->writer.opened++;
        *writer = &found->writer;
    }
    pthread_mutex_unlock(&channels_of(runtime)->lock);
    return *writer ? TCT_OK
                   : FAIL(error, TCT_BUSY, "channel \"%s\" is a `latest`, which has one writer, and that one is open",
                          channel);
}

enum tct_status tct_reader_open(struct tct_runtime *runtime, const char *channel, size_t size,
                                struct tct_reader **reader, struct tct_error *error)
{
    if (!runtime || !reader)
        return FAIL(error, TCT_INVALID, "%s needs a runtime and a pointer for the reader", __func__);
    *reader = NULL;
    struct channel *found;
    enum tct_status status = find_to_open(runtime, __func__, channel, size, &found, error);
    if (status != TCT_OK)
        return status;
    *reader = channel_open_reader(found);
    int readers = (int)found->config.readers;
    pthread_mutex_unlock(&channels_of(runtime)->lock);
    return *reader ? TCT_OK
                   : FAIL(error, TCT_BUSY, "channel \"%s\" has all of its %d readers open; raise its `readers`",
                          channel, readers);
}

enum tct_status tct_writer_close(struct tct_writer *writer)
{
    enum tct_status status = context_may_block(__func__, NULL);
    if (!writer || status != TCT_OK || writer->channel->runtime->is_inherited)
        return status;
    pthread_mutex_t *lock = &channels_of(writer->channel->runtime)->lock;
    pthread_mutex_lock(lock);
    status = writer->opened > 0 ? TCT_OK : TCT_STALE;
    writer->opened -= status == TCT_OK;
    pthread_mutex_unlock(lock);
    return status;
}

enum tct_status tct_reader_close(struct tct_reader *reader)
{
    enum tct_status status = context_may_block(__func__, NULL);
    if (!reader || status != TCT_OK || reader->channel->runtime->is_inherited)
        return status;
    pthread_mutex_t *lock = &channels_of(reader->channel->runtime)->lock;
    pthread_mutex_lock(lock);
    status =
        atomic_load(&reader->channel->open_readers) >> (reader - reader->channel->readers) & 1 ? TCT_OK : TCT_STALE;
    if (status == TCT_OK)
        channel_close_reader(reader);
    pthread_mutex_unlock(lock);
    return status;
}

enum tct_status tct_channel_stats_read(struct tct_runtime *runtime, const char *channel,
                                       struct tct_channel_stats *stats)
{
    if (!runtime || !channel || !stats)
        return TCT_INVALID;
    rcu_enter();
    const struct channel *found = kind_find(runtime, &channel_kind, channel);
    if (found)
        *stats = channel_record_read(found->record);
    rcu_leave();
    return found ? TCT_OK : TCT_NOT_FOUND;
}
