/* The stop hooks that one cycle owes. */
#include "cycle/hooks/stop_hooks.h"

#include "base/context.h"
#include "base/util.h"

#include <tactus/units.h>

void stop_hooks_init(struct stop_hooks *hooks, struct tct_runtime *runtime)
{
    hooks->runtime = runtime;
    atomic_init(&hooks->began_ns, TCT_FOREVER);
    atomic_init(&hooks->edit_began_ns, TCT_FOREVER);
}

struct stop_hook *stop_hooks_add(struct stop_hooks *hooks, int64_t serial, const struct tct_binding *binding)
{
    size_t index = 0;
    while (atomic_load(&hooks->each[index].state) != 0)
        index++;
    struct stop_hook *hook = &hooks->each[index];
    hook->stop = binding->stop;
    hook->context = hooks_context_of(binding);
    if (index == atomic_load(&hooks->used))
        atomic_store(&hooks->used, index + 1);
    atomic_fetch_add(&hooks->functions, hook->stop != NULL);
    atomic_store(&hook->state, serial);
    return hook;
}

static bool try_claim(struct stop_hooks *hooks, struct stop_hook *hook, int64_t serial)
{
    if (!atomic_compare_exchange_strong(&hook->state, &(int64_t){serial}, -serial))
        return false;
    atomic_fetch_sub(&hooks->functions, hook->stop != NULL);
    return true;
}

static void end_edit(const struct stop_turn *turn)
{
    atomic_store(&turn->hooks->edit_began_ns, TCT_FOREVER);
    atomic_store(&turn->hook->state, 0);
}

/* It takes no turn, so that a stop which comes meanwhile need not wait with the cycle's other hooks. */
void stop_hooks_run_one(struct stop_hooks *hooks, struct stop_hook *hook, int64_t serial)
{
    atomic_store(&hooks->edit_began_ns, kernel_now(hooks->runtime->kernel));
    if (try_claim(hooks, hook, serial)) {
        ON_EXIT(end_edit) const struct stop_turn claimed = {.hooks = hooks, .hook = hook};
        if (claimed.hook->stop)
            claimed.hook->stop(claimed.hook->context);
    }
    atomic_store(&hooks->edit_began_ns, TCT_FOREVER);
    while (atomic_load(&hook->state) == -serial)
        kernel_pause(hooks->runtime->kernel, TCT_FOREVER);
}

static int64_t find_next(const struct stop_hooks *hooks, size_t *index)
{
    int64_t newest = 0;
    for (size_t i = 0; i < atomic_load(&hooks->used); i++) {
        const int64_t state = atomic_load(&hooks->each[i].state);
        if (state > newest) {
            newest = state;
            *index = i;
        }
    }
    return newest;
}

int64_t stop_hooks_next(const struct stop_hooks *hooks)
{
    return find_next(hooks, &(size_t){0});
}

static bool holds_back(const struct stop_hooks *hooks, int64_t began_ns, int64_t now_ns)
{
    return began_ns != TCT_FOREVER && now_ns - began_ns < hooks->runtime->stop_timeout_ns;
}

bool stop_hooks_are_busy(const struct stop_hooks *hooks, int64_t now_ns)
{
    return holds_back(hooks, atomic_load(&hooks->began_ns), now_ns);
}

bool stop_hooks_deserve_time(const struct stop_hooks *hooks, int64_t now_ns)
{
    return stop_hooks_are_busy(hooks, now_ns) || holds_back(hooks, atomic_load(&hooks->edit_began_ns), now_ns);
}

bool stop_hooks_are_running(const struct stop_hooks *hooks)
{
    for (size_t i = 0; i < atomic_load(&hooks->used); i++)
        if (atomic_load(&hooks->each[i].state) < 0)
            return true;
    return false;
}

static void let_next_go(struct stop_hooks *hooks, int64_t began_ns)
{
    atomic_compare_exchange_strong(&hooks->began_ns, &began_ns, TCT_FOREVER);
}

bool stop_hooks_try_take(struct stop_hooks *hooks, struct stop_turn *turn)
{
    const int64_t now_ns = kernel_now(hooks->runtime->kernel);
    int64_t earlier_ns = atomic_load(&hooks->began_ns);
    if (holds_back(hooks, earlier_ns, now_ns) || !atomic_compare_exchange_strong(&hooks->began_ns, &earlier_ns, now_ns))
        return false;
    size_t index = 0;
    const int64_t serial = find_next(hooks, &index);
    *turn = (struct stop_turn){hooks, &hooks->each[index], now_ns};
    if (serial > 0 && try_claim(hooks, turn->hook, serial))
        return true;
    let_next_go(hooks, now_ns);
    return false;
}

/* The entry is freed last, since the cycle may be destroyed from then on. */
static void end_turn(const struct stop_turn *turn)
{
    ((struct context *)context_address())->in_stop_hook = NULL;
    atomic_store(&turn->hooks->ended_ns, kernel_now(turn->hooks->runtime->kernel));
    let_next_go(turn->hooks, turn->began_ns);
    atomic_store(&turn->hook->state, 0);
}

void stop_hooks_run(const struct stop_turn *taken)
{
    ON_EXIT(end_turn) const struct stop_turn turn = *taken;
    ((struct context *)context_address())->in_stop_hook = turn.hooks;
    if (turn.hook->stop)
        turn.hook->stop(turn.hook->context);
}

void stop_hooks_run_next(struct stop_hooks *hooks)
{
    struct stop_turn turn;
    if (stop_hooks_try_take(hooks, &turn))
        stop_hooks_run(&turn);
}

void stop_hooks_give_way(struct stop_hooks *hooks)
{
    atomic_store(&hooks->began_ns, TCT_FOREVER);
}
