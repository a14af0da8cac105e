/* A runtime's lock, and its list of cycles. */
#include "cycle/manager/manager.h"

#include "cycle/manager/host.h"
#include "cycle/table/defaults.h"
#include "runtime/backends/backends.h"
#include "runtime/core/context.h"
#include "runtime/core/error.h"
#include "runtime/core/text.h"

/* Its address tells threads apart. */
static const void *this_thread(void)
{
    return &context_ticking;
}

static enum tct_status check_context(struct tct_runtime *runtime, const char *function, struct tct_error *error)
{
    if (!runtime)
        return FAIL(error, TCT_INVALID, "%s needs a runtime", function);
    if (atomic_load_explicit(&manager_of(runtime)->holder, memory_order_relaxed) == this_thread())
        return FAIL(error, TCT_BUSY, "%s cannot be called from a start or stop hook", function);
    if (context_serving == runtime)
        return FAIL(error, TCT_BUSY,
                    "%s cannot be called from a thread or task that a stop waits for; those can use tct_request_stop",
                    function);
    return context_may_block(function, error);
}

static void set_holder(struct manager *manager, const void *thread)
{
    atomic_store_explicit(&manager->holder, thread, memory_order_relaxed);
}

void manager_lock(struct manager *manager)
{
    pthread_mutex_lock(&manager->lock);
    set_holder(manager, this_thread());
}

bool manager_try_lock(struct manager *manager)
{
    if (pthread_mutex_trylock(&manager->lock) != 0)
        return false;
    set_holder(manager, this_thread());
    return true;
}

void manager_unlock(struct manager *manager)
{
    set_holder(manager, NULL);
    pthread_mutex_unlock(&manager->lock);
}

enum tct_status manager_take_turn(struct tct_runtime *runtime, const char *function, struct tct_error *error)
{
    enum tct_status status = check_context(runtime, function, error);
    return status != TCT_OK ? status : runtime_take_turn(runtime, error);
}

enum tct_status manager_enter(struct tct_runtime *runtime, const char *function, struct tct_error *error)
{
    enum tct_status status = manager_take_turn(runtime, function, error);
    if (status == TCT_OK)
        manager_lock(manager_of(runtime));
    return status;
}

void manager_leave(struct manager *manager)
{
    manager_unlock(manager);
    runtime_end_turn(&manager->runtime);
}

enum tct_status manager_may_wait(struct tct_runtime *runtime, const char *function, struct tct_error *error)
{
    enum tct_status status = check_context(runtime, function, error);
    if (status == TCT_OK && service_is_current(&runtime->service))
        return FAIL(error, TCT_BUSY, "%s cannot be called from a cleanup or the event callback", function);
    return status;
}

enum tct_status manager_append(struct manager *manager, const struct tct_cycle_config *config, struct tct_error *error)
{
    const struct tct_cycle_config effective = cycle_with_defaults(config);
    struct tct_cycle *cycle = NULL;
    enum tct_status status = cycle_create(&manager->runtime, &manager->run, &effective, &cycle, error);
    if (status != TCT_OK)
        return status;
    host_watch_cycle(cycle);
    if (!registry_add(&manager->runtime.registry, &cycle->executor)) {
        cycle_destroy(cycle);
        return FAIL(error, TCT_BAD_TABLE, "there is an executor \"%s\" already", config->name);
    }
    manager->cycles[manager->cycle_count++] = cycle;
    roster_replace(&manager->run.roster, NULL, cycle);
    return TCT_OK;
}

void manager_unlist(struct manager *manager, const struct tct_cycle *cycle)
{
    size_t kept = 0;
    for (size_t i = 0; i < manager->cycle_count; i++)
        if (manager->cycles[i] != cycle)
            manager->cycles[kept++] = manager->cycles[i];
    manager->cycle_count = kept;
    roster_replace(&manager->run.roster, cycle, NULL);
    manager->agenda.stale = true;
}

void manager_place(struct manager *manager)
{
    struct placement placements[TCT_MAX_CYCLES];
    for (size_t i = 0; i < manager->cycle_count; i++) {
        placements[i] = manager->cycles[i]->placement;
        placements[i].cpu_fixed |=
            manager->cycles[i]->phase != PHASE_AT_REST || atomic_load(&manager->cycles[i]->tid) != 0;
    }
    placement_assign(placements, manager->cycle_count, manager_is_virtual(manager) ? NULL : &manager->cpus);
    for (size_t i = 0; i < manager->cycle_count; i++) {
        manager->cycles[i]->placement.cpu = placements[i].cpu;
        host_set_priority(manager->cycles[i], placements[i].priority);
    }
    manager->spare_cpus = placement_spare_cpus(placements, manager->cycle_count, &manager->cpus);
    service_move(&manager->runtime.service, &manager->spare_cpus);
    side_thread_move(&manager->supervisor.thread, &manager->spare_cpus);
    gpus_move(&manager->gpus, &manager->spare_cpus);
    const cpu_set_t loop_cpus = placement_loop_cpus(placements, manager->cycle_count);
    backends_move(&manager->runtime, &manager->spare_cpus, &loop_cpus, &manager->cpus.allowed);
    manager->agenda.stale = true;
    manager_record_footprint(manager);
}

size_t manager_footprint(const struct manager *manager)
{
    size_t bytes = manager->region.size + telemetry_record_size(RECORD_RUN) + backends_footprint(&manager->runtime) +
                   channels_footprint(&manager->channels) + gpus_footprint(&manager->gpus) + SUPERVISOR_STACK_BYTES;
    for (size_t i = 0; i < manager->cycle_count; i++)
        bytes += cycle_footprint(&manager->cycles[i]->config, &manager->table.telemetry);
    return bytes;
}

void manager_record_footprint(struct manager *manager)
{
    struct telemetry *telemetry = &manager->runtime.telemetry;
    telemetry_begin_change(telemetry);
    telemetry->run->own_bytes = manager_footprint(manager);
    telemetry_end_change(telemetry);
}

enum tct_status manager_no_such_cycle(const struct manager *manager, const char *name, struct tct_error *error)
{
    char names[256] = "";
    for (size_t i = 0; i < manager->cycle_count; i++)
        text_join(names, sizeof names, ", ", "%s", manager->cycles[i]->config.name);
    return FAIL(error, TCT_NOT_FOUND, "there is no cycle \"%.64s\"; the runtime has %s", name ? name : "",
                *names ? names : "none");
}
