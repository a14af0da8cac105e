/* Writing to standard error without holding up a run. */
#include "run/notices.h"

#include "cli.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 100 /* a reader that makes no room for this long has stalled */
};

static struct tct_runtime *virtual_runtime;
static bool is_terminal;
static atomic_bool has_stalled;
static atomic_ullong dropped;
static const char *_Atomic fault_advice;

/* What cannot wait for the report, which after a crash never comes. A plugin may set a callback of its own in this
 * one's place. */
static void print_event(const struct tct_event *event, void *runtime)
{
    struct tct_fault_info fault;
    if (event->kind == TCT_EVENT_LOG || event->kind == TCT_EVENT_STALL || event->kind == TCT_EVENT_HOST)
        notice_say("%s%s%s", event->source, *event->source ? ": " : "", event->message);
    else if (event->kind == TCT_EVENT_FAULT && tct_fault_read(runtime, &fault) == TCT_OK &&
             fault.reason == TCT_FAULT_CRASH)
        notice_fault(&fault);
}

void notices_begin(struct tct_runtime *runtime, bool is_virtual)
{
    virtual_runtime = is_virtual ? runtime : NULL;
    is_terminal = isatty(STDERR_FILENO);
    tct_event_callback(runtime, print_event, runtime);
}

/* A reader that has stalled is not waited for again until it has made room. */
static bool await_room(void)
{
    struct pollfd output = {STDERR_FILENO, POLLOUT, 0};
    int ready;
    do
        ready = poll(&output, 1, atomic_load(&has_stalled) ? 0 : PATIENCE_MS);
    while (ready <= 0 && virtual_runtime && !tct_stop_is_pending(virtual_runtime));
    atomic_store(&has_stalled, ready <= 0);
    return ready > 0;
}

/* Returns whether all of it was written. A pipe that polls writable takes up to PIPE_BUF bytes without blocking. */
static bool try_write(const char *text)
{
    while (*text && await_room()) {
        const ssize_t count = write(STDERR_FILENO, text, strlen(text));
        if (count < 0 && errno != EINTR)
            return false;
        text += count > 0 ? count : 0;
    }
    return !*text;
}

static bool try_write_line(const char *line)
{
    char text[CLI_LINE_SIZE + 8];
    snprintf(text, sizeof text, "%s%s\n", is_terminal ? "\r\033[K" : "", line);
    return try_write(text);
}

void notices_say_dropped(void)
{
    const unsigned long long count = atomic_exchange(&dropped, 0);
    if (count == 0)
        return;
    char line[100];
    snprintf(line, sizeof line, "tactus: lines left out while standard error was not being read: %llu", count);
    if (!try_write_line(line))
        atomic_fetch_add(&dropped, count);
}

void notice_say(const char *format, ...)
{
    char line[CLI_LINE_SIZE];
    va_list values;
    va_start(values, format);
    cli_format_line(line, format, values);
    va_end(values);
    notices_say_dropped();
    if (!try_write_line(line))
        atomic_fetch_add(&dropped, 1);
}

void notices_advise_after_fault(const char *advice)
{
    atomic_store(&fault_advice, advice);
}

void notice_fault(const struct tct_fault_info *fault)
{
    notice_say("tactus: fault (%s): %s", tct_fault_reason_name(fault->reason), fault->message);
    const char *advice = atomic_load(&fault_advice);
    if (advice)
        notice_say("tactus: %s", advice);
}

void notice_show_progress(const char *line)
{
    char text[CLI_LINE_SIZE];
    snprintf(text, sizeof text, "\r%s\033[K", line);
    if (is_terminal)
        try_write(text);
}
