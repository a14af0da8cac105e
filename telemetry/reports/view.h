/* A telemetry block as a reader sees it: this process's own, or a mapping of another's that may hold any bytes at all
 * and may change at any moment. The records' headers are copied and checked here. The rest is read in place, and must
 * be neither trusted nor read twice. */
#ifndef TELEMETRY_REPORTS_VIEW_H
#define TELEMETRY_REPORTS_VIEW_H

#include "base/json.h"
#include "telemetry/records.h"

struct view_entry {
    struct record head; /* a copy, with a printable name */
    const void *record;
    struct spans spans; /* a history's, after view_copy_spans */
};

struct view {
    const struct record_types *types;
    const struct run_record *run;
    char name[TCT_NAME_SIZE];
    struct view_entry *entries; /* in order of creation, with each cycle followed by what belongs to it */
    size_t count, room;
    int64_t now_ns;    /* for a runtime that has ended, when it was last heard of */
    int64_t silent_ns; /* for one that lives, since it was last heard of */
    bool is_dead;
    const struct log *private_lines; /* the log's twin, in the runtime's own process; or NULL */
};

/* Start with the types, and otherwise zeros. Adding gives the record's size, or 0 if it is no whole record of at most
 * `most` bytes, or SIZE_MAX when out of memory. Spare records are left out. */
size_t view_add(struct view *view, const struct record *record, size_t most);
void view_sort(struct view *view);
void view_free(struct view *view);

/* Of all histories at once, since they move on while a trace is written. Returns false when out of memory. */
bool view_copy_spans(struct view *view);

/* The name of a cycle, with `cycle` 0, or of who ran in a cycle. NULL for one that has been removed. */
const char *view_name(const struct view *view, uint64_t cycle, uint64_t serial);

/* Who has been running in a cycle for over a period, or was when the process died, unless another thread is known to
 * have crashed; or WHO_NOBODY. A live loop is in one task or another much of the time, which says nothing. */
uint64_t view_unfinished(const struct view *view, const struct cycle_record *cycle, int64_t *since_ns);

/* Whether an entry is one of the cycle's tasks or its history. */
static inline bool view_belongs(const struct view *view, const struct view_entry *entry, const struct view_entry *cycle)
{
    return entry < view->entries + view->count && entry->head.parent == cycle->head.serial;
}

/* A time or duration from the block, within bounds in which a few of them can be added up. */
static inline int64_t view_time(int64_t time_ns)
{
    const int64_t most = INT64_C(1) << 60;
    return time_ns < -most ? -most : time_ns > most ? most : time_ns;
}

/* The events and then the log lines that are still there, each oldest first. */
typedef void view_event_fn(const struct tct_event *event, void *context);
void view_events(const struct view *view, view_event_fn *visit, void *context);
void view_log(const struct view *view, view_event_fn *visit, void *context);

#endif
