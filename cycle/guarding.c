/* The runtime's side of the guard: finding it, and telling it about ticks. */
#include "cycle/guarding.h"

#include "base/error.h"
#include "base/guard_interface.h"
#include "cycle/tick.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <tactus/guard.h>

static const struct guard_interface *guard;

/* The guard works only if it is loaded with the program, so one look is enough. The priority puts this ahead of the
 * constructors of a program that has the static library. */
__attribute__((constructor(101))) static void find_guard(void)
{
    guard = dlsym(RTLD_DEFAULT, GUARD_SYMBOL);
    dlerror(); /* which clears the error */
}

static enum tct_status check_guard(struct tct_error *error)
{
    if (!guard)
        return FAIL(error, TCT_NOT_FOUND,
                    "the guard is not loaded: link tactus::guard, or run the program with `tactus guard`; it cannot be "
                    "preloaded into a program that is fully static, is setuid or has file capabilities");
    if (strcmp(guard->version, TCT_VERSION) != 0)
        return FAIL(error, TCT_INVALID, "the guard is that of Tactus %s, and the program has Tactus " TCT_VERSION,
                    guard->version);
    return TCT_OK;
}

static bool is_excused(const struct tct_cycle *cycle)
{
    const struct guarding *guarding = &cycle->guarding;
    return guarding->excuses > 0 && guarding->excused_doing == cycle_doing(cycle) &&
           guarding->excused_slot == cycle->tick.slot && guarding->excused_start_ns == cycle->tick.start_ns;
}

/* Not instrumented, since the C library allocates in new threads before a sanitizer has set them up. */
__attribute__((no_sanitize("address", "thread"))) static bool is_ticking(void)
{
    return thread_context.ticking != NULL;
}

/* A crash is handled on the stack of the tick that crashed, and is no part of that tick. */
static struct guard_tick describe(void)
{
    const struct tct_cycle *cycle = cycle_ticking(thread_context.ticking);
    if (is_excused(cycle) || atomic_load(&cycle->runtime->has_crashed))
        return (struct guard_tick){.cycle = NULL};
    const int doing = cycle_doing(cycle);
    const struct tct_binding *binding = doing >= 0 ? cycle->task_slots[doing].binding : NULL;
    return (struct guard_tick){cycle->config.name, cycle_task_name(cycle, doing), doing == DOING_QUEUE,
                               binding ? (uintptr_t)binding->run : 0, cycle->trace.meter.schedstat_fd};
}

static bool calls_tasks(uintptr_t function)
{
    return function == (uintptr_t)tick_begin || function == (uintptr_t)journal_run_task ||
           function == (uintptr_t)inbox_run || function == (uintptr_t)journal_run_command ||
           function == (uintptr_t)cycle_ticking(thread_context.ticking)->inbox.run;
}

enum tct_status guarding_open(struct tct_cycle *cycle, struct tct_error *error)
{
    static struct guard_client client = {is_ticking, describe, calls_tasks, NULL};
    const char *required = getenv(GUARD_REQUIRED_VARIABLE);
    if (!guard && !(required && *required))
        return TCT_OK;
    enum tct_status status = check_guard(error);
    if (status == TCT_OK)
        status = guard->attach(&client, cycle->runtime->kernel->is_virtual, error);
    cycle->guarding.is_attached = status == TCT_OK;
    return status;
}

void guarding_close(struct tct_cycle *cycle)
{
    if (cycle->guarding.is_attached)
        guard->detach(cycle->runtime->kernel->is_virtual);
}

/* A cycle without tasks is there for its queue, or for the caller's loop. */
static bool has_only_stand_ins(struct tct_cycle *cycle)
{
    struct task *task = task_first(cycle);
    while (task && task_binding(task)->stand_in)
        task = task_next(task);
    return !task && task_first(cycle);
}

__attribute__((cold)) void guarding_note_tick(struct tct_cycle *cycle)
{
    if (guard && !has_only_stand_ins(cycle))
        guard->note_tick();
}

bool tct_guard_is_on(void)
{
    return guard != NULL;
}

enum tct_status tct_guard_check(struct tct_error *error)
{
    enum tct_status status = context_may_block(__func__, error);
    if (status == TCT_OK)
        status = check_guard(error);
    return status == TCT_OK ? guard->check(error) : status;
}

enum tct_status tct_guard_excuse(const char *place, struct tct_error *error)
{
    enum tct_status status = context_may_block(__func__, error);
    if (status != TCT_OK)
        return status;
    if (!place || !*place)
        return FAIL(error, TCT_INVALID, "an excuse needs a function, a file or a library");
    if (!guard)
        return TCT_OK;
    status = check_guard(error);
    return status == TCT_OK ? guard->excuse(place, error) : status;
}

void tct_guard_excuse_begin(void)
{
    struct tct_cycle *cycle = guard ? cycle_ticking(thread_context.ticking) : NULL;
    if (!cycle)
        return;
    struct guarding *guarding = &cycle->guarding;
    guarding->excuses = is_excused(cycle) ? guarding->excuses + 1 : 1;
    guarding->excused_doing = cycle_doing(cycle);
    guarding->excused_slot = cycle->tick.slot;
    guarding->excused_start_ns = cycle->tick.start_ns;
}

void tct_guard_excuse_end(void)
{
    struct tct_cycle *cycle = guard ? cycle_ticking(thread_context.ticking) : NULL;
    if (cycle && is_excused(cycle))
        cycle->guarding.excuses--;
}
