/* Threads that run stop hooks in place of a cycle's own. */
#include "cycle/hooks/stand_ins.h"

#include "base/context.h"

#include <tactus/units.h>

enum {
    STACK_BYTES = 1024 * 1024
};

enum order {
    ORDER_NONE,
    ORDER_RUN,
    ORDER_QUIT,
};

static void obey(void *argument)
{
    struct stand_in *stand_in = argument;
    struct tct_runtime *runtime = stand_in->thread.runtime;
    thread_context.serving = NULL;
    thread_context.controlling = runtime;
    for (uint32_t order; (order = atomic_exchange(&stand_in->order, ORDER_NONE)) != ORDER_QUIT;) {
        if (order == ORDER_RUN) {
            stop_hooks_run(&stand_in->turn);
            atomic_store(&stand_in->is_taken, false);
        }
        kernel_wait(runtime->kernel, &stand_in->order, ORDER_NONE, TCT_FOREVER);
    }
}

static void give_order(struct stand_in *stand_in, enum order order)
{
    struct kernel *kernel = stand_in->thread.runtime->kernel;
    atomic_store(&stand_in->order, order);
    kernel->wake(kernel, &stand_in->order);
}

/* For one that the caller has taken. */
static int start_if_need_be(struct stand_in *stand_in, struct tct_runtime *runtime)
{
    const struct side_thread_setup setup = {"tct-stop-hook", STACK_BYTES, .cpus = &runtime->ordinary_cpus};
    return stand_in->thread.started ? 0 : side_thread_start(&stand_in->thread, runtime, setup, obey, stand_in);
}

int stand_ins_prepare(struct stand_ins *stand_ins, struct tct_runtime *runtime)
{
    struct stand_in *first = stand_ins->each;
    if (atomic_exchange(&first->is_taken, true))
        return 0;
    const int failure = start_if_need_be(first, runtime);
    atomic_store(&first->is_taken, false);
    return failure;
}

static struct stand_in *take_one(struct stand_ins *stand_ins, struct tct_runtime *runtime)
{
    for (struct stand_in *stand_in = stand_ins->each; stand_in < stand_ins->each + MOST_STAND_INS; stand_in++) {
        if (atomic_exchange(&stand_in->is_taken, true))
            continue;
        if (start_if_need_be(stand_in, runtime) == 0)
            return stand_in;
        atomic_store(&stand_in->is_taken, false);
    }
    return NULL;
}

void stand_ins_run_next(struct stand_ins *stand_ins, struct stop_hooks *hooks)
{
    struct stop_turn turn;
    if (!stop_hooks_try_take(hooks, &turn))
        return;
    struct stand_in *stand_in = turn.hook->stop ? take_one(stand_ins, hooks->runtime) : NULL;
    if (!stand_in) {
        stop_hooks_run(&turn);
        return;
    }
    stand_in->turn = turn;
    give_order(stand_in, ORDER_RUN);
}

void stand_ins_end(struct stand_ins *stand_ins)
{
    for (struct stand_in *stand_in = stand_ins->each; stand_in < stand_ins->each + MOST_STAND_INS; stand_in++) {
        if (stand_in->thread.started)
            give_order(stand_in, ORDER_QUIT);
        side_thread_join(&stand_in->thread, TCT_FOREVER);
    }
}
