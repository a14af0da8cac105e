/* One stretch of a recording, thinned for the page: the whole of it, or the time around a fault. */
#ifndef CLI_PAGE_VIEW_H
#define CLI_PAGE_VIEW_H

#include "page/cadence.h"
#include "page/entries.h"
#include "page/envelope.h"
#include "page/timeline.h"
#include "recordings/progress_line.h"

struct view {
    struct timeline timeline;
    size_t count; /* of the channels that are plotted, each of which has one of both */
    struct envelope envelopes[MOST_SIGNALS];
    struct cadence cadences[MOST_SIGNALS];
};

/* What all views of one recording are read from. */
struct view_source {
    struct tct_recording *recording;
    struct tct_recording_info info;
    const struct signals *signals;
    struct entry_topics topics;
    struct progress_line progress;
};

/* For a report, `entry` is NULL. */
typedef void view_entry_fn(enum entry_kind kind, json_t *entry, const struct tct_message *message, void *context);

struct view_request {
    struct axis axis;
    int64_t from_ns, until_ns;
    view_entry_fn *on_entry; /* may be NULL */
    void *context;
};

/* Replaces `*view`, which may be NULL. After a failure too, it has to be freed. */
enum exit_status view_read(struct view **view, struct view_source *source, const struct view_request *request);
void view_free(struct view *view); /* takes NULL */

/* A time on the runtime's clock as a field log has it. */
static inline double view_seconds(const struct view_source *source, int64_t time_ns)
{
    return ((double)time_ns + (double)source->info.wall_offset_ns) / (double)TCT_S;
}

#endif
