/* The log: a ring of lines that any thread writes, unformatted. Since it lies in the telemetry block, the last lines
 * before a crash are there to be read, and whoever reads a line formats it.
 *
 * A new line always takes the place of the oldest. Its writer claims the slot by one compare-and-swap of the stamp, and
 * any thread then moves `next` on. If the slot's previous writer is still inside, a whole lap behind, that number is
 * made void and the next is tried. So a thread that is frozen while it logs costs only its own line. */
#ifndef TELEMETRY_LOG_H
#define TELEMETRY_LOG_H

#include "hal/clock.h"
#include "telemetry/counter.h"
#include "telemetry/log_line.h"
#include "telemetry/words.h"

#include <stdalign.h>
#include <tactus/log.h>

struct log_slot {
    _Atomic uint64_t stamp; /* the line's number + 1, above the flags that log.c has; 0 until it is first used */
    _Atomic uint64_t words[WORDS_IN(struct log_line)];
};

struct log {
    alignas(HAL_CACHE_LINE) struct counter next; /* the number for a new line */
    struct counter written;
    struct counter dropped;   /* lines that the service never took */
    struct counter delivered; /* the number that the service looks at next */
    alignas(HAL_CACHE_LINE) struct log_slot slots[TCT_LOG_LINES];
};

/* The source is "cycle", "cycle.task" or "". Returns false if it found no slot. Sets `*has_dropped` if this or an older
 * line will not reach the service. rt-safe */
__attribute__((format(printf, 6, 0))) bool log_write(struct log *log, bool *has_dropped, int64_t time_ns,
                                                     const char *cycle, const char *task, const char *format,
                                                     va_list values);

/* Writes a line in two forms. `twin` is in private memory, and gets `private_text` under the number that `text` gets in
 * the log, so that log_read on it turns the one into the other. It may be NULL. */
void log_write_twice(struct log *log, struct log *twin, bool *has_dropped, int64_t time_ns, const char *text,
                     const char *private_text);

/* Formats a line as an event. Returns false if it is unfinished or overwritten. Any bytes at all are safe to read. */
bool log_read(const struct log *log, uint64_t number, struct tct_event *event);

/* The service's. Takes the oldest waiting line whose number is below `end`, and formats it unless `event` is NULL.
 * Returns false if there is none, or if it is still being written. */
bool log_take(struct log *log, uint64_t end, struct tct_event *event);

/* Whether log_take would move on. */
bool log_has_news(const struct log *log);

#endif
