/* An ordinary thread of the runtime's. */
#include "runtime/core/side_thread.h"

#include "hal/privilege.h"
#include "runtime/core/context.h"
#include "runtime/core/poll.h"
#include "runtime/core/runtime.h"

#include <unistd.h>

static void enter(void *argument)
{
    struct side_thread *side = argument;
    context_serving = side->runtime;
    int failure = side->setup_errno =
        side->runtime->drop_capabilities ? hal_drop_capabilities(side->sets_priorities) : 0;
    atomic_store(&side->tid, gettid());
    if (!failure)
        side->run(side->argument);
    atomic_store(&side->returned, true);
}

int side_thread_start(struct side_thread *side, struct tct_runtime *runtime, struct side_thread_setup setup,
                      void (*run)(void *argument), void *argument)
{
    *side = (struct side_thread){runtime, run, argument, .sets_priorities = setup.sets_priorities};
    int failure = hal_stack_map(&side->stack, setup.stack_bytes + hal_tls_size());
    if (!failure)
        failure = hal_thread_start(&side->thread, setup.name, side->stack, setup.cpus, enter, side);
    if (failure) {
        hal_stack_unmap(side->stack);
        return failure;
    }
    side->started = true;
    while (atomic_load(&side->tid) == 0)
        poll_pause(TCT_FOREVER);
    if (side->setup_errno)
        side_thread_join(side, TCT_FOREVER);
    return side->setup_errno;
}

bool side_thread_join(struct side_thread *side, int64_t until_ns)
{
    if (!side->started)
        return true;
    while (!atomic_load(&side->returned))
        if (!poll_pause(until_ns))
            return false;
    hal_thread_join(&side->thread);
    hal_stack_unmap(side->stack);
    side->started = false;
    return true;
}

void side_thread_move(struct side_thread *side, const cpu_set_t *cpus)
{
    if (side->started && !atomic_load(&side->returned))
        hal_move(atomic_load(&side->tid), cpus);
}
