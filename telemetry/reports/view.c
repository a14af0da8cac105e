/* A telemetry block as a reader sees it. */
#include "telemetry/reports/view.h"

#include "base/text.h"

#include <stdlib.h>

size_t view_add(struct view *view, const struct record *record, size_t most)
{
    struct record head;
    if (most < sizeof head)
        return 0;
    memcpy(&head, record, sizeof head);
    const size_t least = record_least_size(view->types, head.kind);
    if (least == 0 || head.size < least || head.size > most || head.size % HAL_CACHE_LINE != 0)
        return 0;
    char name[TCT_NAME_SIZE];
    text_format(name, sizeof name, "%.63s", head.name);
    memcpy(head.name, name, sizeof name);
    if (head.kind == RECORD_RUN && !view->run) {
        view->run = (const struct run_record *)record;
        memcpy(view->name, name, sizeof name);
    }
    if (head.kind == RECORD_RUN || head.serial == 0)
        return head.size;

    if (view->count == view->room) {
        struct view_entry *entries = reallocarray(view->entries, 2 * view->room + 16, sizeof *entries);
        if (!entries)
            return SIZE_MAX;
        view->entries = entries;
        view->room = 2 * view->room + 16;
    }
    view->entries[view->count++] = (struct view_entry){head, .record = record};
    return head.size;
}

static int compare_entries(const void *left, const void *right)
{
    const struct record *a = &((const struct view_entry *)left)->head;
    const struct record *b = &((const struct view_entry *)right)->head;
    uint64_t a_cycle = a->parent ? a->parent : a->serial;
    uint64_t b_cycle = b->parent ? b->parent : b->serial;
    if (a_cycle != b_cycle)
        return a_cycle < b_cycle ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

void view_sort(struct view *view)
{
    if (view->count > 0)
        qsort(view->entries, view->count, sizeof *view->entries, compare_entries);
}

bool view_copy_spans(struct view *view)
{
    for (struct view_entry *entry = view->entries; entry && entry < view->entries + view->count; entry++)
        if (entry->head.kind == RECORD_HISTORY &&
            !recorder_copy(record_recorder(entry->record), entry->head.size - sizeof(struct history_record),
                           &entry->spans))
            return false;
    return true;
}

void view_free(struct view *view)
{
    for (size_t i = 0; i < view->count; i++)
        free(view->entries[i].spans.each);
    free(view->entries);
}

const char *view_name(const struct view *view, uint64_t cycle, uint64_t serial)
{
    if (serial >= WHO_LAUNCH)
        return record_part_name(serial);
    const struct view_entry wanted = {.head = {.serial = serial, .parent = cycle}};
    const struct view_entry *found =
        view->count ? bsearch(&wanted, view->entries, view->count, sizeof wanted, compare_entries) : NULL;
    return found ? found->head.name : NULL;
}

uint64_t view_unfinished(const struct view *view, const struct cycle_record *cycle, int64_t *since_ns)
{
    const uint64_t who = counter_read(&cycle->running_who);
    *since_ns = view_time((int64_t)counter_read(&cycle->running_since_ns));
    const struct crash_record *crash = &view->run->crash;
    const bool may_have_died_in_it =
        view->is_dead && (!atomic_load(&crash->signal) || strncmp(crash->cycle, cycle->head.name, TCT_NAME_SIZE) == 0);
    return may_have_died_in_it || view->now_ns - *since_ns > cycle->period_ns ? who : WHO_NOBODY;
}

void view_events(const struct view *view, view_event_fn *visit, void *context)
{
    const struct event_log *log = &view->run->events;
    const uint64_t written = counter_read(&log->written);
    for (uint64_t sequence = written > TCT_EVENT_HISTORY ? written - TCT_EVENT_HISTORY : 0; sequence < written;
         sequence++) {
        struct tct_event event;
        words_load(&event, log->history[sequence % TCT_EVENT_HISTORY], WORDS_IN(event));
        if (counter_read(&log->begun) - sequence <= TCT_EVENT_HISTORY)
            visit(&event, context);
    }
}

void view_log(const struct view *view, view_event_fn *visit, void *context)
{
    const uint64_t next = counter_read(&view->run->log.next);
    struct tct_event line;
    for (uint64_t number = next > TCT_LOG_LINES ? next - TCT_LOG_LINES : 0; number < next; number++)
        if ((view->private_lines && log_read(view->private_lines, number, &line)) ||
            log_read(&view->run->log, number, &line))
            visit(&line, context);
}
