/* The newest of one writer's values, for several readers. */
#include "data/channels/latest.h"

#include "base/util.h"

#include <assert.h>

enum {
    ONE_READER = 1 << 8,
};

static_assert(LATEST_MAX_SLOTS <= 64, "sets of slots are the bits of one word");

static size_t slot_size(struct latest_shape shape)
{
    return round_up(sizeof(struct latest_slot) + shape.value_size, HAL_CACHE_LINE);
}

/* Each reader may hold a different slot from the current one, and the draft is one more. */
static size_t slot_count(struct latest_shape shape)
{
    return (shape.readers + 1) * (shape.shows_later ? LATEST_MAX_OLDER + 1 : 1) + 1;
}

size_t latest_size(struct latest_shape shape)
{
    return slot_count(shape) * slot_size(shape);
}

void latest_init(struct latest *latest, struct latest_shape shape, void *memory)
{
    *latest = (struct latest){memory, slot_size(shape), slot_count(shape), shape.shows_later, .draft = 1};
    latest_set_shown_ns(latest_slot(latest, 0), INT64_MIN);
}

static uint64_t with_its_older(const struct latest *latest, uint8_t index)
{
    uint64_t slots = UINT64_C(1) << index;
    const struct latest_slot *slot = latest_slot(latest, index);
    for (size_t i = 0; latest->shows_later && i < slot->older_count; i++)
        slots |= UINT64_C(1) << slot->older[i];
    return slots;
}

/* Keeps the values that show before the draft does, back to the one that shows at `earliest_ns`. If they are too many
 * the newest goes, so that however fast values come, each one kept gets its turn. */
static void link_older(const struct latest *latest, struct latest_slot *draft, int64_t earliest_ns)
{
    const struct latest_slot *newest = latest_slot(latest, latest->newest);
    uint8_t needed[LATEST_MAX_OLDER + 1];
    size_t count = 0;
    int64_t shown_ns = latest_shown_ns(draft);
    for (size_t i = 0; i <= newest->older_count && shown_ns > earliest_ns; i++) {
        uint8_t index = i == 0 ? latest->newest : newest->older[i - 1];
        if (latest_shown_ns(latest_slot(latest, index)) < shown_ns) {
            shown_ns = latest_shown_ns(latest_slot(latest, index));
            needed[count++] = index;
        }
    }
    size_t excess = count > LATEST_MAX_OLDER;
    draft->older_count = (uint8_t)(count - excess);
    memcpy(draft->older, needed + excess, draft->older_count);
}

/* The lowest free slot, so that the same few stay in the cache. */
static uint8_t find_free(struct latest *latest)
{
    uint64_t busy = with_its_older(latest, latest->newest);
    for (uint64_t rest = latest->pinned; rest; rest &= rest - 1) {
        uint8_t index = (uint8_t)__builtin_ctzll(rest);
        /* Acquire: those readers have finished with the slot. Pairs with the release in latest_let_go. */
        if (atomic_load_explicit(&latest->left[index], memory_order_acquire) == latest->entered[index])
            latest->pinned &= ~(UINT64_C(1) << index);
        else
            busy |= with_its_older(latest, index);
    }
    return (uint8_t)__builtin_ctzll(~busy);
}

void latest_publish(struct latest *latest, int64_t earliest_ns)
{
    struct latest_slot *draft = latest_draft(latest);
    draft->sequence = ++latest->sequence;
    if (latest->shows_later)
        link_older(latest, draft, earliest_ns);

    /* Publishes the draft to latest_hold. Sequentially consistent for a reader that goes to sleep: see waiting.c. */
    uint32_t entered = atomic_exchange(&latest->current, latest->draft) / ONE_READER;
    latest->entered[latest->newest] = (uint8_t)(latest->entered[latest->newest] + entered);
    latest->pinned |= UINT64_C(1) << latest->newest;
    latest->newest = latest->draft;
    latest->draft = find_free(latest);
}

void latest_let_go(struct latest *latest, uint8_t *held)
{
    if (*held != LATEST_NO_SLOT)
        atomic_fetch_add_explicit(&latest->left[*held], 1, memory_order_release);
    *held = LATEST_NO_SLOT;
}

const struct latest_slot *latest_hold(struct latest *latest, uint8_t *held)
{
    /* A slot that is held is not used again, so the same index is the same value. */
    if ((uint8_t)atomic_load(&latest->current) != *held) {
        latest_let_go(latest, held);
        *held = (uint8_t)atomic_fetch_add(&latest->current, ONE_READER);
    }
    return latest_slot(latest, *held);
}

const struct latest_slot *latest_shown(const struct latest *latest, const struct latest_slot *newest, int64_t now_ns)
{
    const struct latest_slot *slot = newest;
    for (size_t i = 0; i < newest->older_count && latest_shown_ns(slot) > now_ns; i++)
        slot = latest_slot(latest, newest->older[i]);
    return slot;
}

void latest_show_all(struct latest *latest, int64_t now_ns)
{
    for (uint8_t index = 0; latest->shows_later && index < latest->slot_count; index++) {
        struct latest_slot *slot = latest_slot(latest, index);
        int64_t shown_ns = latest_shown_ns(slot);
        if (shown_ns > now_ns)
            atomic_compare_exchange_strong(&slot->shown_ns, &shown_ns, now_ns); /* unless the writer has reused it */
    }
}

int64_t latest_next_shown_ns(const struct latest *latest, const struct latest_slot *newest, int64_t now_ns)
{
    int64_t next_ns = latest_shown_ns(newest) > now_ns ? latest_shown_ns(newest) : INT64_MAX;
    for (size_t i = 0; i < newest->older_count && latest_shown_ns(latest_slot(latest, newest->older[i])) > now_ns; i++)
        next_ns = latest_shown_ns(latest_slot(latest, newest->older[i]));
    return next_ns;
}
