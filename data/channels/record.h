/* A channel's counters and events. */
#ifndef DATA_CHANNELS_RECORD_H
#define DATA_CHANNELS_RECORD_H

#include "data/channels/tap.h"
#include "telemetry/events.h"
#include "telemetry/records.h"

/* Each has a cache line to itself, since writers raise some and readers others. */
#define CHANNEL_COUNTER(name, help) alignas(HAL_CACHE_LINE) struct counter name;

struct channel_record {
    struct record head;
    uint32_t kind;
    uint64_t size_bytes, capacity;
    char from[TCT_NAME_SIZE]; /* the runtime that owns it, or "" */
    struct counter is_connected, peers, peer_readers, peer_writers;
    struct counter in_peers_feeds; /* values that wait there, and are not yet counted as queued */
    alignas(HAL_CACHE_LINE) struct counter queued;
    TCT_CHANNEL_COUNTERS(CHANNEL_COUNTER) /* `read` has only what peers took; the histogram counts the rest */
    alignas(HAL_CACHE_LINE) struct coarse_histogram age_ns;
};

extern const struct record_type channel_record_type;

/* Such as "fifo". */
const char *channel_kind_word(size_t kind);

/* rt-safe, and safe on any bytes at all. */
struct tct_channel_stats channel_record_read(const struct channel_record *record);

enum channel_event {
    CHANNEL_REFUSED,
    CHANNEL_DROPPED,
    CHANNEL_STALE,
    CHANNEL_UNREACHED,
    CHANNEL_EVENTS
};

/* Where a runtime counts and records what becomes of a channel's values. */
struct channel_counts {
    struct tap tap;
    struct channel_record *record;
    struct event_source events[CHANNEL_EVENTS];
    char unreached_text[sizeof(struct tct_event){0}.message];
};

void channel_counts_init(struct channel_counts *counts, struct channel_record *record, struct events *events);
void channel_counts_retire(struct channel_counts *counts);

/* These are rt-safe. Values are dropped with TCT_FULL to make room, and with TCT_INVALID if they are damaged. */
void count_refused(struct channel_counts *counts, uint64_t values, enum tct_status why);
void count_dropped(struct channel_counts *counts, uint64_t values, enum tct_status why);
void count_dropped_by_peers(struct channel_counts *counts, uint64_t values);
void count_stale(struct channel_counts *counts, int64_t age_ns); /* or -1 if its owner or writer has gone */

/* For a channel that is another runtime's: why a handle cannot reach it. It may block. */
void count_unreached(struct channel_counts *counts, const char *why);

#endif
