/* Waiting for a channel's next value.
 *
 * A channel has one eventfd, which is never cleared, and each reader that waits has its own detector of that eventfd's
 * edges. So one call wakes any number of them, and a writer makes it only if a reader has armed the eventfd since it
 * was last signalled. A reader takes its edges, arms, and looks once more; a writer publishes and then looks for
 * arming. All of that is sequentially consistent, so one sees the other. */
#include "base/error.h"
#include "base/util.h"
#include "data/kinds/channel.h"
#include "data/kinds/channels.h"
#include "executor/runtime.h"
#include "hal/descriptor.h"

/* `rung` is stored after the eventfd write, so that a writer preempted here does not suppress another's wake. */
void channel_wake(struct channel *channel)
{
    uint32_t arms = atomic_load(&channel->arms);
    if (arms == atomic_load(&channel->rung))
        return;
    hal_eventfd_signal(channel->wake_fd);
    atomic_store(&channel->rung, arms);
}

static void arm(struct tct_reader *reader)
{
    hal_edges_take(reader->edges);
    atomic_fetch_add(&reader->channel->arms, 1);
}

/* On first use, so that readers in loops cost no descriptor. */
static enum tct_status open_edges(struct tct_reader *reader, struct tct_error *error)
{
    if (reader->edges >= 0)
        return TCT_OK;
    struct channel *channel = reader->channel;
    pthread_mutex_lock(&channels_of(channel->runtime)->lock);
    int failure = channel->wake_fd < 0 ? hal_eventfd_open(&channel->wake_fd) : 0;
    pthread_mutex_unlock(&channels_of(channel->runtime)->lock);
    if (!failure)
        failure = hal_edges_open(&reader->edges);
    if (!failure)
        failure = hal_edges_watch(reader->edges, channel->wake_fd);
    if (!failure)
        return TCT_OK;
    hal_close(&reader->edges);
    return FAIL_OS(error, failure, "channel \"%s\": cannot make a descriptor", channel->config.name);
}

int64_t channel_next_shown_ns(const struct tct_reader *reader, int64_t asked_ns)
{
    const struct latest *latest = &reader->channel->latest;
    return reader->ring ? INT64_MAX : latest_next_shown_ns(latest, latest_slot(latest, reader->slot), asked_ns);
}

int64_t channel_shown_ns(const struct tct_reader *reader, const struct tct_sample *taken)
{
    const struct latest *latest = &reader->channel->latest;
    return latest_shown_ns(latest_shown(latest, latest_slot(latest, reader->slot), taken->time_ns + taken->age_ns));
}

enum tct_status channel_await(struct tct_reader *reader, int64_t until_ns, const _Atomic uint32_t *interrupted,
                              const void **value, struct tct_sample *sample)
{
    struct kernel *kernel = reader->channel->runtime->kernel;
    enum tct_status status = channel_take(reader, true, value, sample);
    if (status != TCT_EMPTY || (status = open_edges(reader, NULL)) != TCT_OK)
        return status;
    for (;;) {
        arm(reader);
        bool stopped = atomic_load(interrupted);
        int64_t now_ns = kernel_now(kernel);
        status = channel_take(reader, true, value, sample);
        if (status != TCT_EMPTY)
            return status;
        if (stopped)
            return TCT_NOT_RUNNING;
        if (now_ns >= until_ns)
            return TCT_TIMED_OUT;
        int64_t wake_ns = min_i64(until_ns, channel_next_shown_ns(reader, now_ns));
        kernel->poll(kernel, &(struct pollfd){.fd = reader->edges, .events = POLLIN}, 1, wake_ns - now_ns);
    }
}

enum tct_status tct_reader_wait(struct tct_reader *reader, int64_t timeout_ns, void *value, struct tct_sample *sample)
{
    enum tct_status status =
        reader && value ? runtime_may_block(reader->channel->runtime, __func__, NULL) : TCT_INVALID;
    if (status != TCT_OK)
        return status;
    const struct kernel *kernel = reader->channel->runtime->kernel;
    /* Waiting for a value must not step a virtual clock, which may be another thread's to step. */
    const int64_t until_ns = kernel->is_virtual ? 0 : timeout_ends(kernel_now(kernel), timeout_ns);
    const void *found = NULL;
    status = channel_await(reader, until_ns, &channels_of(reader->channel->runtime)->stopped, &found, sample);
    if (found)
        memcpy(value, found, (size_t)reader->channel->config.size_bytes);
    return status;
}

static bool has_news(struct tct_reader *reader)
{
    if (reader->ring)
        return !ring_is_empty(reader->ring);
    return latest_hold(&reader->channel->latest, &reader->slot)->sequence > reader->seen;
}

enum tct_status tct_reader_fd(struct tct_reader *reader, int *fd, struct tct_error *error)
{
    if (!reader || !fd)
        return FAIL(error, TCT_INVALID, "%s needs a reader and a pointer for the descriptor", __func__);
    struct channel *channel = reader->channel;
    enum tct_status status = runtime_may_block(channel->runtime, __func__, error);
    if (status == TCT_OK && channel->config.publish == TCT_PUBLISH_AT_DEADLINE)
        return FAIL(error, TCT_INVALID,
                    "channel \"%s\" publishes at deadlines, which no descriptor follows; use "
                    "tct_reader_wait",
                    channel->config.name);
    if (status == TCT_OK)
        status = open_edges(reader, error);
    if (status != TCT_OK)
        return status;
    arm(reader);
    if (has_news(reader) || atomic_load(&channels_of(channel->runtime)->stopped))
        channel_wake(channel);
    *fd = reader->edges;
    return TCT_OK;
}
