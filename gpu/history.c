/* How long each task has taken on either side. */
#include "gpu/history.h"

#include "base/util.h"

enum {
    PROBES = 8
};

static uint64_t key_of(const char *name, size_t bytes)
{
    uint64_t hash = (uint64_t)(64 - __builtin_clzll(bytes | 1));
    for (const char *at = name; *at && at < name + TCT_NAME_SIZE; at++)
        hash = ((hash << 8 | hash >> 56) ^ (unsigned char)*at) * UINT64_C(0x9e3779b97f4a7c15);
    return hash | 1;
}

uint32_t history_slot(struct history *history, const char *name, size_t bytes)
{
    if (!name)
        return 0;
    const uint64_t key = key_of(name, bytes);
    const uint32_t first = (uint32_t)(key >> 32) % HISTORY_SLOTS;
    for (uint32_t probe = 0; probe < PROBES; probe++) {
        const uint32_t slot = (first + probe) % HISTORY_SLOTS;
        uint64_t held = atomic_load(&history->slots[slot].key);
        if ((held == 0 && atomic_compare_exchange_strong(&history->slots[slot].key, &held, key)) || held == key)
            return slot + 1;
    }
    atomic_store(&history->slots[first].samples[ON_CPU], 0);
    atomic_store(&history->slots[first].samples[ON_GPU], 0);
    atomic_store(&history->slots[first].key, key);
    return first + 1;
}

void history_note(struct history *history, uint32_t slot, enum side side, int64_t duration_ns)
{
    if (slot == 0)
        return;
    _Atomic int64_t *estimate_ns = &history->slots[slot - 1].estimate_ns[side];
    const int64_t samples = atomic_fetch_add(&history->slots[slot - 1].samples[side], 1);
    const int64_t before_ns = samples > 0 ? atomic_load(estimate_ns) : duration_ns;
    atomic_store(estimate_ns, samples < HISTORY_SAMPLES ? min_i64(before_ns, duration_ns)
                                                        : before_ns + (duration_ns - before_ns) / 8);
}

int64_t history_estimate_ns(const struct history *history, uint32_t slot, enum side side)
{
    if (slot == 0 || atomic_load(&history->slots[slot - 1].samples[side]) < HISTORY_SAMPLES)
        return 0;
    return max_i64(atomic_load(&history->slots[slot - 1].estimate_ns[side]), 1);
}
