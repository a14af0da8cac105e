/* The set of findings: a list in the order of their first occurrence, and a hash table with open addressing that says
 * which are in it. Two findings with the same 64-bit hash count as one. */
#include "guard/findings.h"

#include "base/hash.h"
#include "guard/tally.h"

#include <string.h>

enum {
    SLOTS = 2 * MOST_FINDINGS
};

struct slot {
    _Atomic uint64_t hash; /* 0 while it is free */
    atomic_bool is_recent;
};

struct entry {
    _Atomic(struct slot *) slot; /* NULL until the finding is filled in */
    struct finding finding;
};

static struct slot slots[SLOTS];
static struct entry entries[MOST_FINDINGS];
static atomic_size_t count;
static atomic_bool is_used, has_overflowed;

static uint64_t hash_of(const struct finding *finding)
{
    uint64_t hash = hash_text(hash_step(hash_text(HASH_START, finding->cycle), '.'), finding->task);
    for (size_t i = 0; i < finding->depth; i++)
        hash = hash_step(hash, finding->frames[i]);
    return hash | 1;
}

/* Returns whether this is the first time. */
static bool overflow(void)
{
    const bool is_first = !atomic_exchange(&has_overflowed, true);
    if (is_first)
        atomic_fetch_add(&tally_get()->unjudged, 1);
    return is_first;
}

static bool append(const struct finding *finding, struct slot *slot)
{
    const size_t number = atomic_fetch_add(&count, 1);
    if (number >= MOST_FINDINGS)
        return overflow();
    atomic_fetch_add(&tally_get()->unjudged, 1);
    entries[number].finding = *finding;
    atomic_store(&entries[number].slot, slot); /* publishes the finding to findings_get */
    return true;
}

/* No slot is taken once the list is full, so a search always ends at a free one. */
bool findings_add(const struct finding *finding)
{
    const uint64_t hash = hash_of(finding);
    atomic_store(&is_used, true);
    for (size_t at = (hash >> 32) % SLOTS;; at = (at + 1) % SLOTS) {
        uint64_t present = atomic_load(&slots[at].hash);
        if (present == 0 && atomic_load(&count) >= MOST_FINDINGS)
            return overflow();
        const bool is_new = present == 0 && atomic_compare_exchange_strong(&slots[at].hash, &present, hash);
        if (is_new || present == hash) {
            atomic_store(&slots[at].is_recent, true);
            return is_new && append(finding, &slots[at]);
        }
    }
}

const struct finding *findings_get(size_t number)
{
    return number < MOST_FINDINGS && atomic_load(&entries[number].slot) ? &entries[number].finding : NULL;
}

bool findings_take_recent(size_t number)
{
    return atomic_exchange(&atomic_load(&entries[number].slot)->is_recent, false);
}

bool findings_have_overflowed(void)
{
    return atomic_load(&has_overflowed);
}

void findings_forget(void)
{
    if (!atomic_exchange(&is_used, false))
        return;
    memset(slots, 0, sizeof slots);
    for (size_t i = 0; i < atomic_load(&count) && i < MOST_FINDINGS; i++)
        atomic_store(&entries[i].slot, NULL);
    atomic_store(&count, 0);
    atomic_store(&has_overflowed, false);
}
