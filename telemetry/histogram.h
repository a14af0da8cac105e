/* A histogram of durations with one writer. Each power of two has 64 buckets, so the middle of a bucket is within
 * 0.8% of any sample in it. All zeros is an empty histogram. */
#ifndef TELEMETRY_HISTOGRAM_H
#define TELEMETRY_HISTOGRAM_H

#include "telemetry/counter.h"

#include <tactus/stats.h>

enum {
    HISTOGRAM_STEP_BITS = 6,
    HISTOGRAM_RANGE_BITS = 42, /* 73 minutes; the last bucket takes the rest */
    HISTOGRAM_BUCKETS = (HISTOGRAM_RANGE_BITS - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS,
};

struct histogram {
    struct counter count, sum, min, max;
    struct counter buckets[HISTOGRAM_BUCKETS];
};

static inline size_t histogram_bucket(uint64_t value)
{
    int shift = 63 - __builtin_clzll(value | 1U << HISTOGRAM_STEP_BITS) - HISTOGRAM_STEP_BITS;
    size_t bucket = ((size_t)shift << HISTOGRAM_STEP_BITS) + (value >> shift);
    return bucket < HISTOGRAM_BUCKETS ? bucket : HISTOGRAM_BUCKETS - 1;
}

static inline void histogram_record(struct histogram *histogram, int64_t duration_ns)
{
    uint64_t value = (uint64_t)duration_ns;
    if (value < counter_read(&histogram->min) || counter_read(&histogram->count) == 0)
        counter_set(&histogram->min, value);
    if (value > counter_read(&histogram->max))
        counter_set(&histogram->max, value);
    counter_add(&histogram->buckets[histogram_bucket(value)], 1);
    counter_add(&histogram->sum, value);
    counter_add(&histogram->count, 1); /* last, so that a reader finds at least this many in the buckets */
}

int64_t histogram_bucket_start(size_t bucket);
struct tct_distribution histogram_summarize(const struct histogram *histogram);

#endif
