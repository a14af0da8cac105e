/* The log: a ring of lines that any thread writes, unformatted. Since it lies in the telemetry block, the last lines
 * before a crash are there to be read, and whoever reads a line formats it. */
#ifndef TELEMETRY_LOG_H
#define TELEMETRY_LOG_H

#include "hal/clock.h"
#include "telemetry/counter.h"
#include "telemetry/log_line.h"
#include "telemetry/words.h"

#include <stdalign.h>
#include <tactus/log.h>

struct log_slot {
    _Atomic uint64_t stamp; /* the line's number + 1, or 0 while it is being written */
    _Atomic uint64_t words[WORDS_IN(struct log_line)];
};

struct log {
    alignas(HAL_CACHE_LINE) struct counter written;
    struct counter dropped;
    struct counter delivered; /* by the service; no later line is overwritten */
    alignas(HAL_CACHE_LINE) struct log_slot slots[TCT_LOG_LINES];
};

/* The source is "cycle", "cycle.task" or "". Returns false if the line was dropped. rt-safe */
__attribute__((format(printf, 5, 0))) bool log_write(struct log *log, int64_t time_ns, const char *cycle,
                                                     const char *task, const char *format, va_list values);

/* Formats a line as an event. Returns false if it is unfinished or overwritten. Any bytes at all are safe to read. */
bool log_read(const struct log *log, uint64_t number, struct tct_event *event);

static inline bool log_has_news(const struct log *log)
{
    uint64_t next = counter_read(&log->delivered);
    return atomic_load_explicit(&log->slots[next % TCT_LOG_LINES].stamp, memory_order_acquire) == next + 1;
}

#endif
