/* Finding what is new in a runtime's successive reports, whose lists of recent things overlap. Recordings and field
 * logs both use it, so it depends on nothing but jansson. */
#ifndef RECORD_NOTES_NEWS_H
#define RECORD_NOTES_NEWS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum news_kind {
    NEWS_EVENT,
    NEWS_LOG,
    NEWS_MISS,
    NEWS_SKIP,
    NEWS_KIND_COUNT
};

struct news {
    enum news_kind kind;
    const char *type;    /* "event", "log", "miss" or "skip" */
    const char *cycle;   /* NULL for an event or a log line */
    json_t *entry;       /* as the report has it */
    int64_t lost_before; /* entries of its list that went by unseen just before it */
};

typedef void news_fn(const struct news *news, void *context);

/* Visits the entries that are new, and takes their lists out of the report. `cursors` is an object that starts empty
 * for each runtime. `allowances`, if not NULL, has the most that may be visited of each kind, and is counted down. What
 * it holds back is still new in the next report. */
void news_take(json_t *cursors, json_t *report, int64_t allowances[NEWS_KIND_COUNT], news_fn *visit, void *context);

/* Moves the cursor `key` past an entry with this sequence, and returns how many entries it passed over. A negative
 * result means that the entry has been seen. */
int64_t news_advance(json_t *cursors, const char *key, int64_t sequence);

#endif
