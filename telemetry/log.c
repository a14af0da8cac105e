/* The ring of log lines. */
#include "telemetry/log.h"

enum {
    BUSY = 1,  /* a writer is inside the slot */
    VOID = 2,  /* the number has no line */
    TAKEN = 4, /* by the service */
    FLAG_BITS = 3,
    MOST_TRIES = 2 * TCT_LOG_LINES, /* each is lost to another writer */
};

static uint64_t stamp_of(uint64_t number)
{
    return (number + 1) << FLAG_BITS;
}

/* Returns the slot, marked as busy, or NULL. Counts the waiting lines that it displaces in `*dropped`. */
static struct log_slot *claim_slot(struct log *log, uint64_t *claimed, uint64_t *dropped)
{
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        uint64_t number = counter_read(&log->next);
        struct log_slot *slot = &log->slots[number % TCT_LOG_LINES];
        uint64_t old = atomic_load_explicit(&slot->stamp, memory_order_relaxed);
        bool is_ours = false;
        *claimed = number;
        if (old < stamp_of(number)) {
            /* Acquire: the previous writer's words come before ours. Pairs with the release in log_write. */
            const uint64_t claim = stamp_of(number) | BUSY | (old & BUSY ? VOID : 0);
            if (!atomic_compare_exchange_strong_explicit(&slot->stamp, &old, claim, memory_order_acquire,
                                                         memory_order_relaxed))
                continue;
            *dropped += old != 0 && !(old & (VOID | TAKEN));
            is_ours = !(old & BUSY);
        }
        /* Release: whoever sees the next number also sees this one's stamp. Pairs with counter_read. */
        atomic_compare_exchange_strong_explicit(&log->next.value, &number, number + 1, memory_order_release,
                                                memory_order_relaxed);
        if (is_ours)
            return slot;
    }
    return NULL;
}

static void store_line(struct log_slot *slot, const struct log_line *line)
{
    words_store(slot->words, line, (offsetof(struct log_line, bytes) + line->used + 7) / sizeof(uint64_t));
}

/* Whoever has the log's slot is the only writer of the twin's. */
static void store_in_twin(struct log *twin, uint64_t number, const struct log_line *line)
{
    struct log_slot *slot = &twin->slots[number % TCT_LOG_LINES];
    atomic_store(&slot->stamp, stamp_of(number) | BUSY);
    store_line(slot, line);
    atomic_store(&slot->stamp, stamp_of(number));
}

/* With a twin, its line follows the first. */
static bool add_line(struct log *log, struct log *twin, bool *has_dropped, const struct log_line *lines)
{
    uint64_t number = 0;
    uint64_t dropped = 0;
    struct log_slot *slot = claim_slot(log, &number, &dropped);
    if (slot) {
        store_line(slot, &lines[0]);
        if (twin)
            store_in_twin(twin, number, &lines[1]);
        /* Release: publishes the words. If the number was made void meanwhile, this only frees the slot. */
        atomic_fetch_and_explicit(&slot->stamp, ~(uint64_t)BUSY, memory_order_release);
        counter_add_shared(&log->written, 1);
    } else {
        dropped++;
    }
    *has_dropped = dropped > 0;
    if (*has_dropped)
        counter_add_shared(&log->dropped, dropped);
    return slot != NULL;
}

bool log_write(struct log *log, bool *has_dropped, int64_t time_ns, const char *cycle, const char *task,
               const char *format, va_list values)
{
    struct log_line line = {.time_ns = time_ns};
    va_list own;
    va_copy(own, values);
    log_pack(&line, cycle, task, format, &own);
    va_end(own);
    return add_line(log, NULL, has_dropped, &line);
}

__attribute__((format(printf, 2, 3))) static void pack(struct log_line *line, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    log_pack(line, "", "", format, &values);
    va_end(values);
}

void log_write_twice(struct log *log, struct log *twin, bool *has_dropped, int64_t time_ns, const char *text,
                     const char *private_text)
{
    struct log_line lines[2] = {{.time_ns = time_ns}, {.time_ns = time_ns}};
    pack(&lines[0], "%s", text);
    pack(&lines[1], "%s", private_text);
    add_line(log, twin, has_dropped, lines);
}

static bool holds_line(const struct log_slot *slot, uint64_t number)
{
    return (atomic_load_explicit(&slot->stamp, memory_order_acquire) & ~(uint64_t)TAKEN) == stamp_of(number);
}

bool log_read(const struct log *log, uint64_t number, struct tct_event *event)
{
    const struct log_slot *slot = &log->slots[number % TCT_LOG_LINES];
    if (!holds_line(slot, number))
        return false;
    struct log_line line;
    words_load(&line, slot->words, WORDS_IN(line));
    if (!holds_line(slot, number))
        return false;
    *event = (struct tct_event){.sequence = number, .count = 1, .time_ns = line.time_ns, .kind = TCT_EVENT_LOG};
    log_unpack(&line, event);
    return true;
}

bool log_has_news(const struct log *log)
{
    const uint64_t number = counter_read(&log->delivered);
    return number < counter_read(&log->next) && atomic_load_explicit(&log->slots[number % TCT_LOG_LINES].stamp,
                                                                     memory_order_relaxed) != (stamp_of(number) | BUSY);
}

/* Either this marks a line as taken or a writer counts it as dropped, since both change its stamp. */
static bool try_take(struct log *log, uint64_t number, struct tct_event *event)
{
    uint64_t waiting = stamp_of(number);
    return (!event || log_read(log, number, event)) &&
           atomic_compare_exchange_strong_explicit(&log->slots[number % TCT_LOG_LINES].stamp, &waiting, waiting | TAKEN,
                                                   memory_order_relaxed, memory_order_relaxed);
}

bool log_take(struct log *log, uint64_t end, struct tct_event *event)
{
    const uint64_t next = counter_read(&log->next);
    if (next - counter_read(&log->delivered) > TCT_LOG_LINES)
        counter_set(&log->delivered, next - TCT_LOG_LINES);
    for (uint64_t number; (number = counter_read(&log->delivered)) < end && log_has_news(log);) {
        counter_set(&log->delivered, number + 1);
        if (try_take(log, number, event))
            return true;
    }
    return false;
}
