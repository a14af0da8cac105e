/* One line of the log: printf's arguments as a loop copies them, and as a reader formats them. */
#ifndef TELEMETRY_LOG_LINE_H
#define TELEMETRY_LOG_LINE_H

#include <stdarg.h>
#include <tactus/events.h>

/* The source, the format and the arguments follow each other in `bytes`. */
struct log_line {
    int64_t time_ns;
    uint64_t used;
    char bytes[296];
};

/* rt-safe */
void log_pack(struct log_line *line, const char *cycle, const char *task, const char *format, va_list *values);

/* Fills in the event's source and message. Any bytes at all are safe to read. */
void log_unpack(const struct log_line *line, struct tct_event *event);

#endif
