/* What readers and writers have in common. */
#include "data/channels/port.h"

#include "base/context.h"
#include "base/error.h"

enum tct_status port_may_block(const struct port *port, const char *function, struct tct_error *error)
{
    if (*port->host->is_inherited)
        return FAIL(error, TCT_INVALID, "%s: channel \"%s\" was opened by the parent process", function, port->name);
    return context_may_block(function, error);
}

enum tct_status port_open_edges(struct port *port, struct tct_error *error)
{
    const int failure = port->edges < 0 ? port->ops->watch_stores(port) : 0;
    return failure ? FAIL_OS(error, failure, "channel \"%s\": cannot make a descriptor", port->name) : TCT_OK;
}

static enum tct_status close_port(struct port *port, const char *function)
{
    const enum tct_status status = context_may_block(function, NULL);
    return !port || status != TCT_OK || *port->host->is_inherited ? status : port->ops->close(port);
}

enum tct_status tct_writer_close(struct tct_writer *writer)
{
    return close_port(writer ? &writer->port : NULL, __func__);
}

enum tct_status tct_writer_abandon(struct tct_writer *writer)
{
    if (writer && !writer->port.channel && context_may_block(__func__, NULL) == TCT_OK)
        writer->is_abandoned = true;
    return close_port(writer ? &writer->port : NULL, __func__);
}

enum tct_status tct_reader_close(struct tct_reader *reader)
{
    return close_port(reader ? &reader->port : NULL, __func__);
}
