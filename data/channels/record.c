/* A channel's counters and events, and its row in the report. */
#include "data/channels/record.h"

#include "base/text.h"
#include "telemetry/reports/values.h"

#include <tactus/table.h>
#include <tactus/units.h>

static void describe_refusal(const struct event_source *source, char *text, size_t size)
{
    const enum tct_status why = source->first.status;
    const char *cause = "more threads are inside a write than its `writers`";
    if (why == TCT_FULL)
        cause = "the channel is full";
    if (why == TCT_NOT_RUNNING)
        cause = "the runtime that owns the channel is not there, or has refused this writer";
    if (why == TCT_INVALID)
        cause = "a count is past its bound, a string has no end, or a bool is neither 0 nor 1";
    text_format(text, size, "a value was refused: %s", cause);
}

static void describe_drop(const struct event_source *source, char *text, size_t size)
{
    const char *cause = "to make room";
    if (source->first.status == TCT_INVALID)
        cause = "because the process that wrote it has overwritten its memory";
    if (source->first.status == TCT_TIMED_OUT)
        cause = "for a reader in another process, which had fallen behind";
    text_format(text, size, "an unread value was dropped %s", cause);
}

static void describe_stale(const struct event_source *source, char *text, size_t size)
{
    if (source->first.amount_ns < 0)
        text_format(text, size, "a value was read whose writer has died, or whose runtime has gone");
    else
        text_format(text, size, "a value was read at the age of %s, past its max_age",
                    tct_duration_format(source->first.amount_ns).text);
}

void channel_counts_init(struct channel_counts *counts, struct channel_record *record, struct events *events)
{
    const char *name = record->head.name;
    counts->record = record;
    coarse_histogram_share(&record->age_ns);
    event_source_init(&counts->events[CHANNEL_REFUSED], events, TCT_EVENT_DROP, describe_refusal, name);
    event_source_init(&counts->events[CHANNEL_DROPPED], events, TCT_EVENT_DROP, describe_drop, name);
    event_source_init(&counts->events[CHANNEL_STALE], events, TCT_EVENT_TIMEOUT, describe_stale, name);
    event_source_init(&counts->events[CHANNEL_UNREACHED], events, TCT_EVENT_TIMEOUT, event_describe_by_text, name);
    counts->events[CHANNEL_UNREACHED].text = counts->unreached_text;
}

void channel_counts_retire(struct channel_counts *counts)
{
    for (size_t i = 0; i < CHANNEL_EVENTS; i++)
        event_source_retire(&counts->events[i]);
}

void count_refused(struct channel_counts *counts, uint64_t values, enum tct_status why)
{
    counter_add_shared(&counts->record->refused, values);
    event_raise(&counts->events[CHANNEL_REFUSED], &(struct occurrence){.status = why});
}

void count_dropped(struct channel_counts *counts, uint64_t values, enum tct_status why)
{
    counter_add_shared(&counts->record->dropped, values);
    event_raise(&counts->events[CHANNEL_DROPPED], &(struct occurrence){.status = why});
}

void count_dropped_by_peers(struct channel_counts *counts, uint64_t values)
{
    counter_add_shared(&counts->record->peer_dropped, values);
    event_raise(&counts->events[CHANNEL_DROPPED], &(struct occurrence){.status = TCT_TIMED_OUT});
}

void count_stale(struct channel_counts *counts, int64_t age_ns)
{
    counter_add_shared(&counts->record->stale, 1);
    event_raise(&counts->events[CHANNEL_STALE], &(struct occurrence){.status = TCT_STALE, .amount_ns = age_ns});
}

void count_unreached(struct channel_counts *counts, const char *why)
{
    event_raise_text(&counts->events[CHANNEL_UNREACHED], counts->unreached_text, sizeof counts->unreached_text, why);
}

/* A value is counted as queued just after it can be read, so the depth may lag by the writes under way. */
struct tct_channel_stats channel_record_read(const struct channel_record *record)
{
    struct tct_channel_stats stats = {
        .peers = counter_read(&record->peers),
        .peer_readers = counter_read(&record->peer_readers),
        .peer_writers = counter_read(&record->peer_writers),
        .age_ns = coarse_histogram_summarize(&record->age_ns),
    };
    TCT_CHANNEL_COUNTERS(READ_COUNTER)
    stats.read += stats.age_ns.count;
    const uint64_t queued = counter_read(&record->queued);
    stats.depth = queued > stats.read + stats.dropped ? queued - stats.read - stats.dropped : 0;
    stats.depth += counter_read(&record->in_peers_feeds);
    return stats;
}

const char *channel_kind_word(size_t kind)
{
    static const char *const kinds[] = {
        [TCT_CHANNEL_LATEST] = "latest", [TCT_CHANNEL_FIFO] = "fifo", [TCT_CHANNEL_TOPIC] = "topic"};
    return REPORT_WORD(kinds, kind);
}

static json_t *report(const void *bytes)
{
    const struct channel_record *record = bytes;
    const struct tct_channel_stats stats = channel_record_read(record);
    const bool is_queue = record->kind != TCT_CHANNEL_LATEST && record->capacity > 0;
    json_t *object =
        json_pack("{ss so so so}", "kind", channel_kind_word(record->kind), "size_bytes",
                  report_count(record->size_bytes), "capacity", report_number_if(is_queue, (int64_t)record->capacity),
                  "depth", report_number_if(is_queue, (int64_t)stats.depth));
    TCT_CHANNEL_COUNTERS(REPORT_COUNTER)
    REPORT_COUNTER(peers, "")
    REPORT_COUNTER(peer_readers, "")
    REPORT_COUNTER(peer_writers, "")
    REPORT_DISTRIBUTION(age_ns, "")
    object = json_with(object, "from", report_text_if_any(record->from, sizeof record->from));
    return json_with(object, "connected",
                     *record->from ? json_boolean(counter_read(&record->is_connected)) : json_null());
}

static const struct tct_metric metrics[] = {
    {"kind", TCT_METRIC_STATE, "Whether it is a latest, a fifo or a topic", "kind", .title = "kind"},
    {"depth", TCT_METRIC_GAUGE, "Values that are queued", .title = "depth"},
    TCT_CHANNEL_COUNTERS(COUNTER_METRIC){"peers", TCT_METRIC_GAUGE, "Other processes that have it open",
                                         .title = "peers"},
    {"peer_readers", TCT_METRIC_GAUGE, .help = "Readers that other processes have open"},
    {"peer_writers", TCT_METRIC_GAUGE, .help = "Writers that other processes have open"},
    {"connected", TCT_METRIC_GAUGE, "Whether the runtime that it is from is there", .title = "connected"},
    {"age_ns", TCT_METRIC_DISTRIBUTION, .help = "The age of each value when a reader in this runtime first got it"},
    {0},
};

const struct record_type channel_record_type = {"channel", sizeof(struct channel_record), report,
                                                .metrics = {"channel", "channels", "channel", .metrics = metrics}};
