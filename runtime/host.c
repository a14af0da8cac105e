/* Asking the host for real-time settings, and explaining its refusals. Each is tried first and diagnosed after: there
 * are too many ways to be allowed for a check beforehand to be right. */
#include "runtime/host.h"

#include "base/error.h"
#include "base/text.h"
#include "executor/pool/pool.h"
#include "hal/descriptor.h"
#include "hal/privilege.h"
#include "record/box/box.h"
#include "runtime/items.h"
#include "table/schema.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* A setting, as the place where its refusal is recorded and the source that reports it. */
struct setting {
    struct refusal *refusal;
    struct event_source *source;
};

static struct setting run_setting(struct manager *manager, enum run_setting which)
{
    return (struct setting){&manager->runtime.telemetry.run->refusals[which], &manager->refusals[which]};
}

static struct setting loop_setting(struct tct_cycle *cycle, enum loop_setting which)
{
    return (struct setting){&cycle->record->refusals[which], &cycle->refusals[which]};
}

/* Events are described under their own lock, so a refusal's text is written under both. */
static void record(struct manager *manager, struct setting setting, const char *text)
{
    struct tct_runtime *runtime = &manager->runtime;
    event_source_retire(setting.source);
    telemetry_begin_change(&runtime->telemetry);
    pthread_mutex_lock(&runtime->events.lock);
    text_format(setting.refusal->text, sizeof setting.refusal->text, "%s", text);
    pthread_mutex_unlock(&runtime->events.lock);
    telemetry_end_change(&runtime->telemetry);
}

/* `why` is all zeros if the setting was granted. */
static enum tct_status conclude(struct manager *manager, struct setting setting, const struct tct_error *why,
                                struct tct_error *error)
{
    record(manager, setting, why->message);
    if (why->status == TCT_OK)
        return TCT_OK;
    event_raise(setting.source, &(struct occurrence){.status = why->status});
    return manager->table.realtime == TCT_REALTIME_REQUIRED ? error_pass(error, why) : TCT_OK;
}

static void watch(struct tct_runtime *runtime, struct setting setting, const char *owner)
{
    event_source_init(setting.source, &runtime->events, TCT_EVENT_NOT_GRANTED, event_describe_by_text, owner);
    setting.source->text = setting.refusal->text;
}

void host_watch_run(struct manager *manager)
{
    for (enum run_setting which = 0; which < RUN_SETTINGS; which++)
        watch(&manager->runtime, run_setting(manager, which), manager->runtime.telemetry.run->head.name);
}

void host_watch_cycle(struct tct_cycle *cycle)
{
    for (enum loop_setting which = 0; which < LOOP_SETTINGS; which++)
        watch(cycle->runtime, loop_setting(cycle, which), cycle->config.name);
    settings_init_cycle(cycle);
    event_source_init(&cycle->irq_events, &cycle->runtime->events, TCT_EVENT_HOST, event_describe_by_text,
                      cycle->config.name);
    cycle->irq_events.text = cycle->irq_news;
}

static struct tct_error refusal_with(int os_errno)
{
    return (struct tct_error){.status = os_errno ? TCT_HOST_REFUSED : TCT_OK, .os_errno = os_errno};
}

#define SAY(why, ...) text_append((why).message, sizeof(why).message, __VA_ARGS__)

static void say_cpu_refused(struct tct_error *why, const struct manager *manager, int cpu)
{
    char allowed[128];
    cpus_format(&manager->cpus.allowed, allowed, sizeof allowed);
    SAY(*why, "CPU %d refused: %s; the allowed CPUs are %s", cpu,
        why->os_errno == EINVAL ? "it is offline or outside this process's cpuset" : strerrordesc_np(why->os_errno),
        allowed);
}

static struct tct_error explain_pin(const struct manager *manager, const struct tct_cycle *cycle, int failure)
{
    struct tct_error why = refusal_with(failure);
    if (failure) {
        SAY(why, "cycle \"%s\": ", cycle->config.name);
        say_cpu_refused(&why, manager, cycle->placement.cpu);
    }
    return why;
}

static struct tct_error explain_fifo(const char *kind, const char *name, int priority, int failure)
{
    struct tct_error why = refusal_with(failure);
    if (!failure)
        return why;
    const struct hal_privilege privilege = hal_privilege_probe();
    bool capable = privilege.has_sys_nice && !privilege.in_user_namespace;
    bool permitted = capable || privilege.rtprio_limit >= (uint64_t)priority;

    SAY(why, "%s \"%s\": SCHED_FIFO %d refused: ", kind, name, priority);
    if (failure != EPERM)
        SAY(why, "%s", strerrordesc_np(failure));
    else if (privilege.cgroup_has_no_budget)
        SAY(why, "this process's cgroup has no real-time budget (cpu.rt_runtime_us is 0); give it one, as with "
                 "docker run --cpu-rt-runtime=950000");
    else if (permitted)
        SAY(why, "the process has the right to it, so its cgroup has no real-time budget or a sandbox forbids the "
                 "call; run it in the root cgroup, or set kernel.sched_rt_runtime_us to -1");
    else if (privilege.has_sys_nice)
        SAY(why, "CAP_SYS_NICE does not count inside a user namespace; start the container with --ulimit rtprio=99");
    else if (privilege.is_root)
        SAY(why, "this root process lacks CAP_SYS_NICE; add it, as with docker run --cap-add=SYS_NICE or "
                 "systemd's CapabilityBoundingSet=");
    else
        SAY(why, "RLIMIT_RTPRIO is %" PRIu64 "; add \"@realtime - rtprio %d\" to limits.conf or grant CAP_SYS_NICE",
            privilege.rtprio_limit, priority >= 95 ? 99 : 95);
    return why;
}

static enum tct_status grant_priority(struct manager *manager, struct tct_cycle *cycle, pid_t tid,
                                      struct tct_error *error)
{
    struct kernel *kernel = manager->runtime.kernel;
    int failure = kernel->set_fifo(kernel, tid, cycle->placement.priority);
    cycle_set_priority(cycle, kernel->fifo_priority(kernel, tid));
    const struct tct_error why = explain_fifo("cycle", cycle->config.name, cycle->placement.priority, failure);
    return conclude(manager, loop_setting(cycle, LOOP_POLICY), &why, error);
}

/* Under the lock of its settings. */
static int set_supervisor_priority(struct manager *manager, int priority)
{
    struct kernel *kernel = manager->runtime.kernel;
    struct settings_watch *settings = &manager->supervisor.settings;
    settings->arrivals_tid = manager->arrivals.thread.started ? atomic_load(&manager->arrivals.thread.tid) : 0;
    if (settings->arrivals_tid != 0)
        kernel->set_fifo(kernel, settings->arrivals_tid, priority);
    return kernel->set_fifo(kernel, atomic_load(&manager->supervisor.thread.tid), priority);
}

void host_keep_supervisor_above(struct manager *manager, int priority)
{
    struct settings_watch *settings = &manager->supervisor.settings;
    pthread_mutex_lock(&settings->lock);
    if (settings->priority > 0 && settings->priority <= priority && set_supervisor_priority(manager, priority + 1) == 0)
        settings->priority = priority + 1;
    pthread_mutex_unlock(&settings->lock);
}

enum tct_status host_grant_supervisor(struct manager *manager, struct tct_error *error)
{
    if (manager->cycle_count == 0)
        return TCT_OK;
    int priority = 0;
    bool said_already = true;
    for (size_t i = 0; i < manager->cycle_count; i++) {
        struct tct_cycle *cycle = manager->cycles[i];
        priority = (int)max_i64(priority, cycle->placement.priority + 1);
        said_already &= cycle_priority(cycle) == 0;
    }
    said_already &= manager->table.realtime == TCT_REALTIME_BEST_EFFORT; /* each loop reports its own refusal */
    struct settings_watch *settings = &manager->supervisor.settings;
    pthread_mutex_lock(&settings->lock);
    const int failure = set_supervisor_priority(manager, priority);
    settings->priority = failure ? 0 : priority;
    atomic_store(&settings->is_demoted, false);
    counter_set(&manager->runtime.telemetry.run->supervisor_is_demoted, false);
    pthread_mutex_unlock(&settings->lock);
    const struct tct_error why = explain_fifo("the supervisor of", manager->runtime.telemetry.run->head.name, priority,
                                              said_already ? 0 : failure);
    return conclude(manager, run_setting(manager, RUN_SUPERVISOR), &why, error);
}

enum tct_status host_grant_thread(struct manager *manager, struct tct_cycle *cycle, pid_t tid, struct tct_error *error)
{
    struct kernel *kernel = manager->runtime.kernel;
    settings_forget_losses(cycle);
    int failure = kernel->pin(kernel, tid, cycle->placement.cpu);
    cycle_set_cpu(cycle, failure ? -1 : cycle->placement.cpu);
    const struct tct_error why = explain_pin(manager, cycle, failure);
    enum tct_status status = conclude(manager, loop_setting(cycle, LOOP_CPU), &why, error);
    if (status == TCT_OK)
        status = grant_priority(manager, cycle, tid, error);

    const struct waiter_setup setup = {
        .spin_ns =
            trigger_has_source(&cycle->trigger) || kernel->longest_spin_ns == 0 ? TCT_SPIN_OFF : cycle->config.spin_ns,
        .period_ns = cycle->period_ns,
        .has_priority = cycle_priority(cycle) > 0,
        .rttime_limit_us = kernel->host->rttime_limit_us(),
    };
    cycle->waiter = waiter_make(kernel, setup);
    return status;
}

enum tct_status host_grant_own_thread(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error)
{
    struct kernel *kernel = manager->runtime.kernel;
    const pid_t tid = atomic_load(&cycle->thread.tid);
    const bool ticks = cycle->config.thread == TCT_THREAD_OWN || cycle->ticks_unattached;
    if (atomic_load(&cycle->is_attached)) {
        kernel->set_fifo(kernel, tid, cycle->placement.priority);
        if (ticks)
            kernel->pin(kernel, tid, cycle->placement.cpu);
        return TCT_OK;
    }
    /* For a caller's cycle this is also a trial, so that a refusal fails the start and not a later attach. */
    enum tct_status status = host_grant_thread(manager, cycle, tid, error);
    if (ticks) {
        atomic_store(&cycle->tid, tid);
    } else {
        kernel->move(kernel, tid, &manager->spare_cpus);
        cycle_set_priority(cycle, 0);
        cycle_set_cpu(cycle, -1);
    }
    return status;
}

void host_set_priority(struct tct_cycle *cycle, int priority)
{
    struct kernel *kernel = cycle->runtime->kernel;
    if (priority == cycle->placement.priority)
        return;
    cycle->placement.priority = priority;
    pthread_mutex_lock(&cycle->thread_lock);
    const pid_t tid = atomic_load(&cycle->tid);
    const bool is_demoted =
        tid != 0 && atomic_load(&cycle->settings.demoted); /* it gets the priority when it is back */
    if (!is_demoted && tid != 0 && kernel->fifo_priority(kernel, tid) > 0)
        grant_priority(manager_of(cycle->runtime), cycle, tid, NULL); /* a refusal is raised, and the loop runs on */
    else if (is_demoted)
        cycle_set_priority(cycle, priority);
    if (cycle->config.thread == TCT_THREAD_CALLER && cycle->phase == PHASE_OPEN)
        kernel->set_fifo(kernel, atomic_load(&cycle->thread.tid), priority);
    pthread_mutex_unlock(&cycle->thread_lock);
}

enum tct_status host_conclude_irqs(struct manager *manager, struct tct_cycle *cycle, const struct tct_error *why,
                                   struct tct_error *error)
{
    const struct setting setting = loop_setting(cycle, LOOP_IRQS);
    if (strncmp(setting.refusal->text, why->message, sizeof setting.refusal->text - 1) != 0)
        return conclude(manager, setting, why, error);
    return manager->table.realtime == TCT_REALTIME_REQUIRED ? error_pass(error, why) : TCT_OK;
}

static void record_lock(struct manager *manager, enum memory_lock lock)
{
    struct telemetry *telemetry = &manager->runtime.telemetry;
    telemetry_begin_change(telemetry);
    telemetry->run->memory_lock = lock;
    telemetry_end_change(telemetry);
}

enum tct_status host_lock_region(struct manager *manager, struct tct_cycle *cycle, struct hal_region region,
                                 struct tct_error *error)
{
    if (!region.base)
        return TCT_OK;
    if (cycle)
        hal_region_place(region, cycle->record->numa_node);
    int failure = manager_host(manager)->region_lock(region);
    if (!failure)
        return TCT_OK;
    bool said_already = run_setting(manager, RUN_MEMORY_LOCK).refusal->text[0] != '\0';
    if (said_already && manager->table.realtime == TCT_REALTIME_BEST_EFFORT)
        return TCT_OK;

    struct tct_error why = refusal_with(failure);
    uint64_t limit = hal_privilege_probe().memlock_limit_bytes;
    SAY(why, "memory lock refused: the runtime needs %zuKiB", manager_footprint(manager) >> 10);
    if (limit == HAL_UNLIMITED)
        SAY(why, ": %s", strerrordesc_np(failure));
    else
        SAY(why,
            " and RLIMIT_MEMLOCK is %" PRIu64 "KiB; add \"@realtime - memlock unlimited\" to limits.conf or grant "
            "CAP_IPC_LOCK",
            limit >> 10);
    const uint64_t lock = manager->runtime.telemetry.run->memory_lock;
    if (limit != HAL_UNLIMITED && (lock == MEMORY_TOUCHED_LOCKED || lock == MEMORY_PROCESS_LOCKED))
        SAY(why, "; the whole process was locked before it gave that up, and counts against the limit unless the table "
                 "has \"lock_memory: own\"");
    record_lock(manager, MEMORY_UNLOCKED);
    return conclude(manager, run_setting(manager, RUN_MEMORY_LOCK), &why, error);
}

static enum tct_status lock_regions(struct manager *manager, struct tct_cycle *cycle, const struct hal_region *regions,
                                    size_t count, struct tct_error *error)
{
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < count && status == TCT_OK; i++)
        status = host_lock_region(manager, cycle, regions[i], error);
    return status;
}

enum tct_status host_lock_item(struct manager *manager, const struct item_facts *facts, struct tct_error *error)
{
    return lock_regions(manager, NULL, facts->regions, ITEM_REGIONS, error);
}

enum tct_status host_lock_cycle(struct manager *manager, struct tct_cycle *cycle, struct tct_error *error)
{
    int node = manager_host(manager)->cpu_node(cycle->placement.cpu);
    node = hal_region_place(cycle->region, node) ? node : -1;
    telemetry_begin_change(&manager->runtime.telemetry);
    cycle->record->numa_node = node;
    telemetry_end_change(&manager->runtime.telemetry);

    const struct hal_region regions[] = {cycle->region, cycle->thread.thread.stack, cycle->inbox.cleanups->region,
                                         telemetry_region(&cycle->record->head),
                                         telemetry_region(&cycle->history->head)};
    enum tct_status status = lock_regions(manager, cycle, regions, COUNT_OF(regions), error);
    if (status == TCT_OK && trigger_has_fd(&cycle->trigger))
        status = host_lock_region(manager, NULL, manager->arrivals.thread.thread.stack, error);
    for (struct task *task = task_first(cycle); task && status == TCT_OK; task = task_next(task))
        status = host_lock_region(manager, cycle, telemetry_region(&task->record->head), error);
    return status;
}

static enum tct_status hold_cpu_latency(struct manager *manager, struct tct_error *error)
{
    if (!optional_is_set(manager->table.cpu_latency_ns))
        return TCT_OK;
    int failure = manager_host(manager)->hold_cpu_latency((int32_t)(manager->table.cpu_latency_ns.value / TCT_US),
                                                          &manager->cpu_latency_fd);
    struct tct_error why = refusal_with(failure);
    if (failure)
        SAY(why, "cpu_latency refused: /dev/cpu_dma_latency: %s; give this user write access to it, or remove the key",
            strerrordesc_np(failure));
    return conclude(manager, run_setting(manager, RUN_CPU_LATENCY), &why, error);
}

enum tct_status host_check_other_cpus(struct manager *manager, struct tct_error *error)
{
    cpu_set_t given = manager->runtime.pool->given_cpus;
    for (struct item_walk walk = {0}; items_next(&manager->runtime, &walk);)
        if (walk.facts.cpu.given)
            cpus_add(&given, (int)walk.facts.cpu.value);
    const cpu_set_t missing = cpus_without(&given, &manager->cpus.allowed);
    struct tct_error why = refusal_with(CPU_COUNT(&missing) > 0 ? EINVAL : 0);
    if (why.status != TCT_OK) {
        SAY(why, "the pool or a low-latency executor: ");
        say_cpu_refused(&why, manager, cpus_next(&missing, 0));
    }
    return conclude(manager, run_setting(manager, RUN_OTHER_CPUS), &why, error);
}

static bool holds_a_task(struct hal_region pages, void *context)
{
    const struct manager *manager = context;
    for (size_t i = 0; i < manager->cycle_count; i++)
        for (struct task *task = task_first(manager->cycles[i]); task; task = task_next(task))
            if ((uintptr_t)task_binding(task)->run - (uintptr_t)pages.base < pages.size)
                return true;
    return false;
}

enum memory_lock host_lock_process(struct manager *manager)
{
    static const enum memory_lock locks[] = {[TCT_LOCK_TOUCHED] = MEMORY_TOUCHED_LOCKED,
                                             [TCT_LOCK_PROCESS] = MEMORY_PROCESS_LOCKED,
                                             [TCT_LOCK_OWN] = MEMORY_OWN_LOCKED};
    return manager_host(manager)->lock_process(locks[manager->table.lock_memory], holds_a_task, manager);
}

enum tct_status host_lock_runtime(struct manager *manager, struct tct_error *error)
{
    record(manager, run_setting(manager, RUN_MEMORY_LOCK), "");
    record_lock(manager, host_lock_process(manager));
    struct tct_runtime *runtime = &manager->runtime;
    const struct hal_region regions[] = {manager->region, telemetry_region(&runtime->telemetry.run->head),
                                         runtime->pool->region, telemetry_region(&runtime->pool->record->head),
                                         manager->supervisor.thread.thread.stack};
    enum tct_status status = lock_regions(manager, NULL, regions, COUNT_OF(regions), error);
    if (status == TCT_OK && runtime->box) {
        const struct box_memory *memory = &runtime->box->lanes.memory;
        const struct hal_region box[] = {runtime->box->region, {memory->region.base, box_locked_size(memory->shape)}};
        status = lock_regions(manager, NULL, box, COUNT_OF(box), error);
    }
    for (struct item_walk walk = {0}; status == TCT_OK && items_next(runtime, &walk);)
        status = host_lock_item(manager, &walk.facts, error);
    return status;
}

enum tct_status host_acquire(struct manager *manager, struct tct_error *error)
{
    enum tct_status status = host_check_other_cpus(manager, error);
    if (status == TCT_OK)
        status = hold_cpu_latency(manager, error);
    if (status == TCT_OK)
        status = host_lock_runtime(manager, error);
    upkeep_begin(manager);
    return status;
}

void host_release(struct manager *manager)
{
    hal_close(&manager->cpu_latency_fd);
    neighbours_withdraw(&manager->neighbours);
}
