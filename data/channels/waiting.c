/* Waiting for a channel's next value. */
#include "base/error.h"
#include "base/util.h"
#include "data/channels/port.h"
#include "data/channels/wakeup.h"
#include "hal/descriptor.h"

#include <tactus/units.h>

static void arm_descriptor(const struct port *port)
{
    hal_edges_take(port->edges);
    wakeup_arm_poller(port->store);
}

enum tct_status reader_await(struct tct_reader *reader, int64_t until_ns, const _Atomic uint32_t *interrupted,
                             const void **value, struct tct_sample *sample)
{
    struct port *port = &reader->port;
    enum tct_status status = reader_take(reader, true, value, sample);
    if (status == TCT_EMPTY && until_ns == 0 && port->edges < 0 && !atomic_load(interrupted))
        return TCT_TIMED_OUT;
    while (status == TCT_EMPTY) {
        const struct store *store = port->store;
        const unsigned offers = port->offers_taken;
        const bool is_over = until_ns != TCT_FOREVER && kernel_now(store->kernel) >= until_ns;
        const struct sleep sleep = is_over ? (struct sleep){0} : wakeup_arm_sleeper(store, !port->channel);
        if (port->edges >= 0)
            arm_descriptor(port);
        const bool is_stopped = atomic_load(interrupted);
        reader->look_again_ns = TCT_FOREVER;
        status = reader_take(reader, true, value, sample);
        if (status != TCT_EMPTY || port->offers_taken != offers)
            continue;
        if (port->edges >= 0 && reader->look_again_ns != TCT_FOREVER)
            hal_eventfd_signal(store->wake_fd);
        if (is_stopped || is_over)
            return is_stopped ? TCT_NOT_RUNNING : TCT_TIMED_OUT;
        wakeup_sleep(store, sleep, min_i64(until_ns, reader->look_again_ns));
        status = reader_take(reader, true, value, sample);
    }
    return status;
}

static enum tct_status wait_for(const char *caller, struct tct_reader *reader, int64_t timeout_ns, const void **value,
                                struct tct_sample *sample)
{
    const enum tct_status status = reader ? port_may_block(&reader->port, caller, NULL) : TCT_INVALID;
    if (status != TCT_OK)
        return status;
    const struct port_host *host = reader->port.host;
    /* Waiting for a value must not step a virtual clock, which may be another thread's to step. */
    int64_t until_ns = timeout_ns == 0 || host->kernel->is_virtual ? 0 : TCT_FOREVER;
    if (until_ns != 0 && timeout_ns > 0)
        until_ns = time_after(kernel_now(host->kernel), timeout_ns);
    return reader_await(reader, until_ns, &host->is_stopped, value, sample);
}

enum tct_status tct_reader_wait_borrow(struct tct_reader *reader, int64_t timeout_ns, const void **value,
                                       struct tct_sample *sample)
{
    return value ? wait_for(__func__, reader, timeout_ns, value, sample) : TCT_INVALID;
}

enum tct_status tct_reader_wait(struct tct_reader *reader, int64_t timeout_ns, void *value, struct tct_sample *sample)
{
    const void *found = NULL;
    const enum tct_status status = value ? wait_for(__func__, reader, timeout_ns, &found, sample) : TCT_INVALID;
    if (found)
        copy_small(value, found, reader->port.store->shape.size);
    return status;
}

enum tct_status tct_reader_fd(struct tct_reader *reader, int *fd, struct tct_error *error)
{
    if (!reader || !fd)
        return FAIL(error, TCT_INVALID, "%s needs a reader and a pointer for the descriptor", __func__);
    struct port *port = &reader->port;
    enum tct_status status = port_may_block(port, __func__, error);
    if (status == TCT_OK && port->store->shape.shows_later)
        return FAIL(error, TCT_INVALID,
                    "channel \"%s\" publishes at deadlines, which no descriptor follows; use tct_reader_wait",
                    port->name);
    if (status == TCT_OK)
        status = port_open_edges(port, error);
    if (status != TCT_OK)
        return status;
    arm_descriptor(port);
    const unsigned offers = port->offers_taken;
    if (reader_has_news(reader) || port->offers_taken != offers || atomic_load(&port->host->is_stopped))
        hal_eventfd_signal(port->store->wake_fd);
    *fd = port->edges;
    return TCT_OK;
}
