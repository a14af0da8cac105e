/* Reading percentiles from a histogram that may be written meanwhile. */
#include "telemetry/histogram.h"

#include "base/util.h"

int64_t histogram_bucket_start(size_t bucket)
{
    size_t octave = bucket >> HISTOGRAM_STEP_BITS;
    size_t shift = octave > 0 ? octave - 1 : 0;
    return (int64_t)((bucket - (shift << HISTOGRAM_STEP_BITS)) << shift);
}

static int64_t middle_of(size_t bucket)
{
    return (histogram_bucket_start(bucket) + histogram_bucket_start(bucket + 1)) / 2;
}

struct walk {
    const struct histogram *histogram;
    size_t bucket;
    uint64_t below; /* samples in earlier buckets */
};

/* The nearest-rank percentile. Calls go in rising order and share one pass over the buckets. */
static int64_t percentile(struct walk *walk, const struct tct_distribution *all, uint64_t per_mille)
{
    uint64_t rank = all->count - all->count * (1000 - per_mille) / 1000;
    for (size_t last = histogram_bucket((uint64_t)all->max); walk->bucket < last; walk->bucket++) {
        uint64_t through = walk->below + counter_read(&walk->histogram->buckets[walk->bucket]);
        if (through >= rank)
            break;
        walk->below = through;
    }
    return rank == all->count ? all->max : min_i64(max_i64(middle_of(walk->bucket), all->min), all->max);
}

struct tct_distribution histogram_summarize(const struct histogram *histogram)
{
    struct tct_distribution all = {.count = counter_read(&histogram->count)};
    if (all.count == 0)
        return all;
    all.min = (int64_t)counter_read(&histogram->min);
    all.max = (int64_t)counter_read(&histogram->max);
    const uint64_t total = counter_read(&histogram->sum);
    all.total = (int64_t)total;
    all.mean = min_i64((int64_t)(total / all.count), all.max);

    struct walk walk = {histogram, histogram_bucket((uint64_t)all.min), 0};
    all.p50 = percentile(&walk, &all, 500);
    all.p99 = percentile(&walk, &all, 990);
    all.p999 = percentile(&walk, &all, 999);
    return all;
}
