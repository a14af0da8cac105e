/* Starting. A start goes: loop threads, supervisor, memory, other executors, hooks, epoch, ticks. One that fails is
 * undone by an ordinary stop. */
#include "runtime/start.h"

#include "base/error.h"
#include "executor/backends/backends.h"
#include "record/replay/replay.h"
#include "runtime/admission.h"
#include "runtime/ending.h"
#include "runtime/hooks.h"
#include "runtime/host.h"
#include "runtime/items.h"
#include "runtime/loop.h"
#include "runtime/replay.h"
#include "runtime/stop.h"

#include <tactus/runtime.h>

/* From letting the loops go to the first release, there is time for this many wakes beside one for each loop. */
static const int64_t LEAD_WAKES = 40;

static int64_t first_release_from_now(const struct manager *manager, struct cycles cycles)
{
    return manager_now(manager) + (LEAD_WAKES + (int64_t)cycles.count) * manager->runtime.kernel->wake_ns;
}

/* A grid that shared the phase of the kernel's tick would meet it on release after release. */
static int64_t first_epoch_ns(const struct manager *manager)
{
    if (manager->cycle_count == 0)
        return first_release_from_now(manager, manager_cycles(manager));
    const struct tct_cycle *fastest = manager->cycles[0];
    for (size_t i = 1; i < manager->cycle_count; i++)
        fastest = manager->cycles[i]->period_ns < fastest->period_ns ? manager->cycles[i] : fastest;
    const struct hal_tick tick = manager_host(manager)->cpu_tick(fastest->placement.cpu);
    return phase_first_epoch_ns(first_release_from_now(manager, manager_cycles(manager)), fastest->period_ns, tick);
}

/* CPUs may have come or gone since the open. The process's own mask is not read again, since its main thread may be
 * running a cycle by now. */
static void place_cycles(struct manager *manager)
{
    struct hal_cpus cpus;
    if (manager_host(manager)->cpus_probe(&cpus) == 0) {
        CPU_AND(&cpus.inherited, &manager->inherited_cpus, &cpus.allowed);
        if (CPU_COUNT(&cpus.inherited) == 0 && CPU_COUNT(&manager->inherited_cpus) > 0)
            cpus.inherited = cpus.allowed;
        manager->cpus = cpus;
    }
    neighbours_place(manager);
}

static enum tct_status take_irqs(struct manager *manager, struct cycles cycles, struct tct_error *error)
{
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < cycles.count && status == TCT_OK; i++)
        status = irqs_take(manager, cycles.at[i], false, error);
    return status;
}

enum tct_status start_stamping(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error)
{
    const int fd = atomic_load(&cycle->trigger.fd);
    const int failure =
        fd >= 0 ? arrivals_watch(&manager->arrivals, fd, cycle->trigger.setup.look_ns, &manager->spare_cpus) : 0;
    return failure ? FAIL_OS(error, failure, "cycle \"%s\": cannot watch descriptor %d", cycle->config.name, fd)
                   : TCT_OK;
}

static enum tct_status check_cycles(struct manager *manager, struct cycles cycles, struct tct_error *error)
{
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < cycles.count && status == TCT_OK; i++)
        status = admission_check(manager, cycles.at[i], NULL, error);
    for (size_t i = 0; i < cycles.count && status == TCT_OK; i++)
        status = hooks_check_bound(cycles.at[i], error);
    return status;
}

static enum tct_status launch_cycles(struct manager *manager, struct cycles cycles, struct tct_error *error)
{
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < cycles.count && status == TCT_OK; i++) {
        status = loop_launch(manager, cycles.at[i], error);
        if (status == TCT_OK)
            status = start_stamping(manager, cycles.at[i], error);
    }
    return status;
}

static enum tct_status lock_cycles(struct manager *manager, struct cycles cycles, struct tct_error *error)
{
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < cycles.count && status == TCT_OK; i++)
        status = host_lock_cycle(manager, cycles.at[i], error);
    return status;
}

static enum tct_status start_tasks(struct manager *manager, struct cycles cycles, struct tct_error *error)
{
    enum tct_status status = take_irqs(manager, cycles, error);
    for (size_t i = 0; i < cycles.count && status == TCT_OK; i++)
        queue_open(&cycles.at[i]->inbox.queue); /* so that a start hook can send a first command */
    for (size_t i = 0; i < cycles.count && status == TCT_OK; i++)
        status = hooks_start_cycle(manager, cycles.at[i], error);
    /* Again, since an interrupt may have no thread until a hook has opened its device. */
    return status == TCT_OK ? take_irqs(manager, cycles, error) : status;
}

enum tct_status start_cycle(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error)
{
    const struct cycles one = {&cycle, 1};
    enum tct_status status = check_cycles(manager, one, error);
    if (status == TCT_OK)
        status = launch_cycles(manager, one, error);
    if (status == TCT_OK)
        status = host_grant_supervisor(manager, error);
    if (status == TCT_OK)
        status = lock_cycles(manager, one, error);
    if (status == TCT_OK)
        status = start_tasks(manager, one, error);
    if (status == TCT_OK)
        loop_open(cycle, first_release_from_now(manager, one));
    return status;
}

static enum tct_status start_supervisor(struct manager *manager, struct tct_error *error)
{
    int failure = supervisor_start(&manager->supervisor, &manager->spare_cpus);
    return failure ? FAIL_OS(error, failure, "cannot start the supervisor's thread")
                   : host_grant_supervisor(manager, error);
}

/* All that can fail. No task has ticked when it does. */
static enum tct_status make_ready(struct manager *manager, struct tct_error *error)
{
    const struct cycles cycles = manager_cycles(manager);
    place_cycles(manager);
    enum tct_status status = check_cycles(manager, cycles, error);
    for (size_t i = 0; i < cycles.count && status == TCT_OK; i++)
        status = cycle_fit_history(cycles.at[i], error);
    if (status == TCT_OK)
        status = launch_cycles(manager, cycles, error);
    if (status == TCT_OK)
        status = start_supervisor(manager, error);
    if (status == TCT_OK)
        status = host_acquire(manager, error);
    if (status == TCT_OK)
        status = lock_cycles(manager, cycles, error);
    if (status == TCT_OK)
        status = backends_start(&manager->runtime, error);
    if (status == TCT_OK)
        status = items_start(&manager->runtime, &manager->spare_cpus, error);
    if (status == TCT_OK)
        status = start_tasks(manager, cycles, error);
    if (status != TCT_OK)
        return status;
    host_lock_process(manager); /* again, for what the hooks have loaded and allocated */
    irqs_name_the_starved(manager);
    return TCT_OK;
}

static void let_cycles_go(struct manager *manager, int64_t duration_ns)
{
    neighbours_fit_epoch(manager, first_epoch_ns);
    atomic_store(&manager->run.planned_ns, time_after(manager->run.epoch_ns, duration_ns));
    supervisor_begin(&manager->supervisor);
    for (size_t i = 0; i < manager->cycle_count; i++)
        loop_open(manager->cycles[i], manager->run.epoch_ns);
    manager_record_run(manager, true);
}

static void let_replay_go(struct manager *manager, int64_t duration_ns)
{
    manager->run.epoch_ns = manager_now(manager);
    atomic_store(&manager->run.planned_ns, time_after(manager->run.epoch_ns, duration_ns));
    replay_let_go(manager->replay);
    manager_record_run(manager, true);
}

/* Also when a start hook throws. */
static void undo_unless_running(struct manager **starting)
{
    struct manager *manager = *starting;
    if (!manager_is_running(manager))
        stop_run(manager, NULL);
    atomic_store(&manager->is_starting, false);
    runtime_alert(&manager->runtime); /* the stop thread has the run's end to learn */
}

/* Being cancelled is what answers a request. One that comes while a failed start is undone waits for the next. */
static enum tct_status check_not_cancelled(struct manager *manager, struct tct_error *error)
{
    if (!tct_stop_is_pending(&manager->runtime))
        return TCT_OK;
    atomic_store(&manager->run.requests, 0);
    return FAIL(error, TCT_CANCELLED, "a stop was requested before the first tick");
}

static enum tct_status start_run(struct manager *stopped, int64_t duration_ns, struct tct_error *error)
{
    ON_EXIT(undo_unless_running) struct manager *manager = stopped;
    atomic_store(&manager->is_starting, true);
    enum tct_status status = check_not_cancelled(manager, error);
    if (status != TCT_OK)
        return status;

    ending_note_start(false);
    if (!hal_heritage) /* what the runtime's threads start has the signal mask of the program's thread */
        pthread_sigmask(SIG_SETMASK, NULL, &manager->runtime.heritage.blocked);
    items_set_stopped(&manager->runtime, false);
    status = (manager->replay ? replay_make_ready : make_ready)(manager, error);
    /* Before the last look: a stop that is asked for after that look has its wind-down. */
    if (status == TCT_OK && !manager->replay)
        atomic_store(&manager->run.wind_down_ns, manager->table.wind_down_ns);
    if (check_not_cancelled(manager, error) != TCT_OK)
        return TCT_CANCELLED;
    if (status == TCT_OK) {
        ending_note_start(true);
        (manager->replay ? let_replay_go : let_cycles_go)(manager, duration_ns);
    }
    return status;
}

static enum tct_status start(struct manager *manager, int64_t duration_ns, struct tct_error *error)
{
    if (atomic_load(&manager->closing))
        return FAIL(error, TCT_BUSY, "the runtime is being closed");
    if (manager_is_running(manager) && manager_now(manager) < run_end_ns(&manager->run))
        return FAIL(error, TCT_RUNNING, "the runtime is running already");
    enum tct_status status = stop_run(manager, error); /* whatever the previous run left */
    return status == TCT_OK ? start_run(manager, duration_ns, error) : status;
}

enum tct_status tct_start_for(struct tct_runtime *runtime, int64_t duration_ns, struct tct_error *error)
{
    if (duration_ns <= 0)
        return FAIL(error, TCT_INVALID, "the duration of a run must be more than 0");
    enum tct_status status = manager_enter(runtime, "tct_start", error);
    if (status != TCT_OK)
        return status;
    ON_EXIT(manager_leave_scope) struct manager *manager = manager_of(runtime);
    return start(manager, duration_ns, error);
}

enum tct_status tct_start(struct tct_runtime *runtime, struct tct_error *error)
{
    return tct_start_for(runtime, TCT_FOREVER, error);
}
