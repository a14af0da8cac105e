/* The ring of log lines. */
#include "telemetry/log.h"

bool log_write(struct log *log, int64_t time_ns, const char *cycle, const char *task, const char *format,
               va_list values)
{
    struct log_line line = {.time_ns = time_ns};
    va_list own;
    va_copy(own, values);
    log_pack(&line, cycle, task, format, &own);
    va_end(own);

    uint64_t number = counter_read(&log->written);
    do {
        if ((int64_t)(number - counter_read(&log->delivered)) >= TCT_LOG_LINES) {
            counter_add_shared(&log->dropped, 1);
            return false;
        }
    } while (!atomic_compare_exchange_weak_explicit(&log->written.value, &number, number + 1, memory_order_relaxed,
                                                    memory_order_relaxed));
    struct log_slot *slot = &log->slots[number % TCT_LOG_LINES];
    atomic_store_explicit(&slot->stamp, 0, memory_order_relaxed);
    words_store(slot->words, &line, (offsetof(struct log_line, bytes) + line.used + 7) / sizeof(uint64_t));
    atomic_store_explicit(&slot->stamp, number + 1, memory_order_release);
    return true;
}

bool log_read(const struct log *log, uint64_t number, struct tct_event *event)
{
    const struct log_slot *slot = &log->slots[number % TCT_LOG_LINES];
    if (atomic_load_explicit(&slot->stamp, memory_order_acquire) != number + 1)
        return false;
    struct log_line line;
    words_load(&line, slot->words, WORDS_IN(line));
    if (atomic_load_explicit(&slot->stamp, memory_order_relaxed) != number + 1)
        return false;
    *event = (struct tct_event){.sequence = number, .count = 1, .time_ns = line.time_ns, .kind = TCT_EVENT_LOG};
    log_unpack(&line, event);
    return true;
}
