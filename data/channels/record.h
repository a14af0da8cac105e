/* A channel's counters. */
#ifndef DATA_CHANNELS_RECORD_H
#define DATA_CHANNELS_RECORD_H

#include "telemetry/records.h"

/* Each has a cache line to itself, since writers raise some and readers others. */
#define CHANNEL_COUNTER(name, help) alignas(HAL_CACHE_LINE) struct counter name;

struct channel_record {
    struct record head;
    uint32_t kind;
    uint64_t size_bytes, capacity;
    struct counter queued;
    TCT_CHANNEL_COUNTERS(CHANNEL_COUNTER)
};

extern const struct record_type channel_record_type;

/* rt-safe, and safe on any bytes at all. */
struct tct_channel_stats channel_record_read(const struct channel_record *record);

#endif
