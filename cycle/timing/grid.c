/* When slots are released, and which one runs next. */
#include "cycle/timing/grid.h"

__extension__ typedef __int128 wide;

static int64_t release_time(const struct grid *grid, uint64_t slot)
{
    int64_t slots = (int64_t)(slot - grid->anchor_slot);
    if (grid->period.divisor == 1)
        return grid->anchor_ns + slots * grid->period.ns;
    return grid->anchor_ns + (int64_t)((wide)slots * grid->period.ns / grid->period.divisor);
}

struct release grid_release(const struct grid *grid, uint64_t slot)
{
    return (struct release){slot, release_time(grid, slot), release_time(grid, slot + 1), *grid};
}

uint64_t grid_first_from(const struct grid *grid, int64_t time_ns)
{
    if (time_ns <= grid->anchor_ns)
        return grid->anchor_slot;
    wide scaled = (wide)(time_ns - grid->anchor_ns) * grid->period.divisor;
    return grid->anchor_slot + (uint64_t)((scaled + grid->period.ns - 1) / grid->period.ns);
}

static struct release newest_at(const struct grid *grid, int64_t now_ns)
{
    return grid_release(grid, grid_first_from(grid, now_ns + 1) - 1);
}

struct release release_on_wake(const struct release *planned, const struct overrun_rule *rule, int64_t now_ns)
{
    if (now_ns < planned->following_ns)
        return *planned;
    struct release newest = newest_at(&planned->grid, now_ns);
    if (rule->policy != TCT_OVERRUN_CATCH_UP)
        return newest;
    if (newest.slot - planned->slot < rule->max_catch_up)
        return *planned;
    return grid_release(&planned->grid, newest.slot - rule->max_catch_up + 1);
}

void release_step(struct release *release)
{
    release->at_ns = release->following_ns;
    release->following_ns = release_time(&release->grid, ++release->slot + 1);
}

struct release release_after(const struct release *ran, const struct overrun_rule *rule, int64_t now_ns)
{
    const struct grid *grid = &ran->grid;
    struct release next = *ran;
    release_step(&next);
    if (now_ns <= next.at_ns)
        return next;

    const struct release due = release_on_wake(&next, rule, now_ns);
    if (rule->policy == TCT_OVERRUN_REBASE)
        return grid_release(&(struct grid){grid->period, now_ns, due.slot}, due.slot);
    if (rule->policy == TCT_OVERRUN_SKIP && now_ns - due.at_ns > rule->grace_ns)
        return grid_release(grid, due.slot + 1);
    return due;
}
