/* The newest of one writer's values, for several readers. */
#include "data/channels/latest.h"

#include <assert.h>
#include <string.h>

enum {
    ONE_READER = 1 << 8,
};

static_assert(LATEST_MAX_CELLS <= 64, "sets of cells are the bits of one word");

/* Each reader may hold a different cell from the current one, and the draft is one more. */
size_t latest_cell_count(size_t readers, bool shows_later, bool is_shared)
{
    return (readers + 1) * (shows_later ? CELL_MAX_OLDER + 1 : 1) + 1 + (is_shared ? LATEST_RESTING : 0);
}

void latest_init(struct latest *latest, struct cells cells, bool shows_later, _Atomic uint64_t *shared_slot)
{
    *latest = (struct latest){cells, shared_slot, shows_later, .draft = 1};
    cell_set_shown_ns(cell_at(&cells, 0), INT64_MIN);
}

static uint64_t with_its_older(const struct latest *latest, uint8_t index)
{
    uint64_t cells = UINT64_C(1) << index;
    const struct cell_prefix *prefix = cell_prefix(cell_at(&latest->cells, index));
    for (size_t i = 0; latest->shows_later && i < prefix->older_count; i++)
        cells |= UINT64_C(1) << prefix->older[i];
    return cells;
}

/* Keeps the values that show before the draft does, back to the one that shows at `earliest_ns`. If they are too many
 * the newest goes, so that however fast values come, each one kept gets its turn. */
static void link_older(const struct latest *latest, struct cell *draft, int64_t earliest_ns)
{
    const struct cell_prefix *newest = cell_prefix(cell_at(&latest->cells, latest->newest));
    uint8_t needed[CELL_MAX_OLDER + 1];
    size_t count = 0;
    int64_t shown_ns = cell_shown_ns(draft);
    for (size_t i = 0; i <= newest->older_count && shown_ns > earliest_ns; i++) {
        const uint8_t index = i == 0 ? latest->newest : newest->older[i - 1];
        if (cell_shown_ns(cell_at(&latest->cells, index)) < shown_ns) {
            shown_ns = cell_shown_ns(cell_at(&latest->cells, index));
            needed[count++] = index;
        }
    }
    const size_t excess = count > CELL_MAX_OLDER;
    cell_prefix(draft)->older_count = (uint8_t)(count - excess);
    memcpy(cell_prefix(draft)->older, needed + excess, count - excess);
}

/* The lowest free cell, so that the same few stay in the cache. */
static uint8_t find_free(struct latest *latest)
{
    uint64_t busy = with_its_older(latest, latest->newest);
    for (size_t i = 0; latest->shared_slot && i < LATEST_RESTING; i++)
        busy |= UINT64_C(1) << latest->resting[i];
    for (uint64_t rest = latest->pinned; rest; rest &= rest - 1) {
        const uint8_t index = (uint8_t)__builtin_ctzll(rest);
        /* Acquire: those readers have finished with the cell. Pairs with the release in latest_let_go. */
        if (atomic_load_explicit(&latest->left[index], memory_order_acquire) == latest->entered[index])
            latest->pinned &= ~(UINT64_C(1) << index);
        else
            busy |= with_its_older(latest, index);
    }
    return (uint8_t)__builtin_ctzll(~busy);
}

void latest_publish(struct latest *latest, int64_t earliest_ns)
{
    struct cell *draft = latest_draft(latest);
    if (latest->shows_later)
        link_older(latest, draft, earliest_ns);
    cell_finish(draft, ++latest->position);

    /* These publish the draft. They are sequentially consistent for a reader that goes to sleep: see wakeup.h. */
    if (latest->shared_slot)
        atomic_store(latest->shared_slot, slot_word(latest->position, SLOT_FULL, latest->draft));
    const uint32_t entered = atomic_exchange(&latest->current, latest->draft) / ONE_READER;
    latest->entered[latest->newest] = (uint8_t)(latest->entered[latest->newest] + entered);
    latest->pinned |= UINT64_C(1) << latest->newest;
    latest->resting[latest->position % LATEST_RESTING] = latest->newest;
    latest->newest = latest->draft;
    latest->draft = find_free(latest);
}

void latest_let_go(struct latest *latest, uint8_t *held)
{
    if (*held != LATEST_NO_CELL)
        atomic_fetch_add_explicit(&latest->left[*held], 1, memory_order_release);
    *held = LATEST_NO_CELL;
}

const struct cell *latest_hold(struct latest *latest, uint8_t *held)
{
    /* A cell that is held is not used again, so the same index is the same value. */
    if ((uint8_t)atomic_load(&latest->current) != *held) {
        latest_let_go(latest, held);
        *held = (uint8_t)atomic_fetch_add(&latest->current, ONE_READER);
    }
    return cell_at(&latest->cells, *held);
}

const struct cell *latest_shown(const struct cells *cells, const struct cell *newest, int64_t now_ns, int64_t *next_ns)
{
    const struct cell *cell = newest;
    for (size_t i = 0; cell_shown_ns(cell) > now_ns && i < cell_prefix(newest)->older_count; i++) {
        *next_ns = cell_shown_ns(cell);
        cell = cell_at(cells, cell_prefix(newest)->older[i]);
    }
    return cell;
}

void latest_show_all(struct latest *latest, int64_t now_ns)
{
    for (size_t index = 0; latest->shows_later && index < latest->cells.count; index++) {
        struct cell *cell = cell_at(&latest->cells, index);
        int64_t shown_ns = cell_shown_ns(cell);
        if (shown_ns > now_ns) /* unless the writer has used it again */
            atomic_compare_exchange_strong(&cell_prefix(cell)->shown_ns, &shown_ns, now_ns);
    }
}
