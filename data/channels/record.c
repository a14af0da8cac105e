/* A channel's counters, and its row in the report. */
#include "data/channels/record.h"

#include "telemetry/reports/values.h"

#include <tactus/table.h>

/* A value is counted as queued just after it can be read, so the depth may lag by the writes under way. */
struct tct_channel_stats channel_record_read(const struct channel_record *record)
{
    struct tct_channel_stats stats = {0};
    TCT_CHANNEL_COUNTERS(READ_COUNTER)
    uint64_t queued = counter_read(&record->queued);
    stats.depth = queued > stats.read + stats.dropped ? queued - stats.read - stats.dropped : 0;
    return stats;
}

static json_t *report(const void *bytes)
{
    const struct channel_record *record = bytes;
    static const char *const kinds[] = {
        [TCT_CHANNEL_LATEST] = "latest", [TCT_CHANNEL_FIFO] = "fifo", [TCT_CHANNEL_TOPIC] = "topic"};
    const struct tct_channel_stats stats = channel_record_read(record);
    const bool is_queue = record->kind != TCT_CHANNEL_LATEST;
    json_t *object =
        json_pack("{ss so so so}", "kind", REPORT_WORD(kinds, record->kind), "size_bytes",
                  report_count(record->size_bytes), "capacity", report_number_if(is_queue, (int64_t)record->capacity),
                  "depth", report_number_if(is_queue, (int64_t)stats.depth));
    TCT_CHANNEL_COUNTERS(REPORT_COUNTER)
    return object;
}

static const struct tct_metric metrics[] = {
    {"kind", TCT_METRIC_STATE, "Whether it is a latest, a fifo or a topic", "kind", .title = "kind"},
    {"depth", TCT_METRIC_GAUGE, "Values that are queued", .title = "depth"},
    TCT_CHANNEL_COUNTERS(COUNTER_METRIC){0},
};

const struct record_type channel_record_type = {"channel", sizeof(struct channel_record), report,
                                                .metrics = {"channel", "channels", "channel", .metrics = metrics}};
