/* A runtime's lock, and its list of cycles. */
#include "runtime/manager.h"

#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "cycle/config.h"
#include "data/commands/commands.h"
#include "executor/backends/backends.h"
#include "executor/pool/pool.h"
#include "record/black_box.h"
#include "runtime/caller.h"
#include "runtime/host.h"
#include "runtime/items.h"
#include "runtime/loop.h"

static enum tct_status check_context(struct tct_runtime *runtime, const char *function, struct tct_error *error)
{
    if (runtime && thread_context.controlling == runtime)
        return FAIL(error, TCT_BUSY, "%s cannot be called from a start or stop hook", function);
    if (runtime && thread_context.serving == runtime)
        return FAIL(error, TCT_BUSY,
                    "%s cannot be called from a thread or task that a stop waits for; those can use tct_request_stop",
                    function);
    return runtime_may_block(runtime, function, error);
}

static void become_holder(struct manager *manager)
{
    struct context *context = context_address();
    manager->outer_controlling = context->controlling;
    context->controlling = &manager->runtime;
    atomic_store(&manager->holder, manager->runtime.kernel->tid(manager->runtime.kernel));
}

void manager_lock(struct manager *manager)
{
    lock_acquire(&manager->lock, manager->runtime.kernel);
    become_holder(manager);
}

bool manager_try_lock(struct manager *manager)
{
    if (!lock_try_acquire(&manager->lock))
        return false;
    become_holder(manager);
    return true;
}

void manager_unlock(struct manager *manager)
{
    atomic_store(&manager->holder, 0);
    ((struct context *)context_address())->controlling = manager->outer_controlling;
    lock_release(&manager->lock, manager->runtime.kernel);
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

void manager_leave_scope(struct manager **manager)
{
    manager_leave(*manager);
}

enum tct_status manager_may_wait(struct tct_runtime *runtime, const char *function, struct tct_error *error)
{
    enum tct_status status = check_context(runtime, function, error);
    if (status == TCT_OK && service_is_current(&runtime->service))
        return FAIL(error, TCT_BUSY, "%s cannot be called from a cleanup or the event callback", function);
    return status;
}

/* A wait that times out at the very end of the run, or with events due, lets those happen first. On virtual time that
 * is common, since a step leaves what else is due at its last instant to the next one. */
static void end_wait(struct manager *manager, uint32_t changes)
{
    const bool is_over = manager_now(manager) == run_end_ns(&manager->run);
    if (is_over) {
        runtime_alert(&manager->runtime);
        run_wake_loops(&manager->run);
    }
    if (is_over || events_due(&manager->runtime.events))
        kernel_wait(manager->runtime.kernel, &manager->changes, changes, manager_now(manager));
}

static void await_change(struct manager *manager, uint32_t changes, int64_t until_ns)
{
    struct kernel *kernel = manager->runtime.kernel;
    do
        kernel_wait(kernel, &manager->changes, changes, until_ns);
    while (atomic_load(&manager->changes) == changes && kernel_now(kernel) < until_ns);
    if (atomic_load(&manager->changes) == changes)
        end_wait(manager, changes);
}

enum tct_status manager_await_stop(struct manager *manager, int64_t until_ns, struct tct_error *error)
{
    enum tct_status status = runtime_take_turn(&manager->runtime, error);
    if (status != TCT_OK)
        return status;
    const uint32_t changes = atomic_load(&manager->changes);
    const bool is_running = changes % 2 == 1;
    const struct tct_cycle *attached = caller_attached();
    if (is_running && attached && attached->runtime == &manager->runtime && attached->ticks_unattached)
        status = FAIL(error, TCT_BUSY, "this thread is attached to cycle \"%s\", so tct_cycle_wait steps the clock",
                      attached->config.name);
    else if (is_running)
        await_change(manager, changes, until_ns);
    runtime_end_turn(&manager->runtime);
    if (status == TCT_OK && is_running && atomic_load(&manager->changes) == changes)
        return FAIL(error, TCT_TIMED_OUT, "the runtime is still running");
    return status;
}

int64_t manager_duty(struct tct_runtime *runtime)
{
    struct manager *manager = manager_of(runtime);
    const int64_t wanted_ns = pool_poll(runtime->pool);
    supervisor_print_unheard_fault(&manager->supervisor);
    upkeep_do(manager);
    counter_set(&runtime->telemetry.run->stopping, manager_now(manager) >= run_wind_ns(&manager->run));
    runtime_refresh_telemetry(runtime);
    return wanted_ns;
}

void manager_record_run(struct manager *manager, bool running)
{
    struct telemetry *telemetry = &manager->runtime.telemetry;
    telemetry_begin_change(telemetry);
    telemetry->run->running = running;
    telemetry->run->epoch_ns = manager->run.epoch_ns;
    counter_set(&telemetry->run->stopping, false);
    if (!running)
        telemetry->run->finished_ns += max_i64(manager->stopped_ns - manager->run.epoch_ns, 0);
    telemetry_end_change(telemetry);
    kernel_signal(manager->runtime.kernel, &manager->changes);
}

void manager_note_step(struct manager *manager, int64_t until_ns)
{
    atomic_store(&manager->run.progress_ns,
                 max_i64(atomic_load(&manager->run.progress_ns), until_ns - manager->runtime.stop_timeout_ns));
}

int64_t manager_begin_step(struct manager *manager, int64_t extra_ns)
{
    const int64_t until_ns = manager_now(manager) + manager->runtime.stop_timeout_ns + extra_ns;
    manager_note_step(manager, until_ns);
    return until_ns;
}

enum tct_status manager_complete_cycle(struct manager *manager, const struct tct_cycle_config *config,
                                       struct tct_cycle_config *effective, struct tct_error *error)
{
    struct complaint complaint = {0};
    *effective = cycle_with_defaults(config);
    size_t at = 0;
    for (const struct command *command; (command = commands_next(&manager->runtime, config->name, &at));)
        if (cycle_fit_command(config, effective, command->name, command_size(command->type), &complaint) != TCT_OK)
            break;
    return error_pass(error, &complaint.error);
}

enum tct_status manager_append(struct manager *manager, const struct tct_cycle_config *config, struct tct_error *error)
{
    struct tct_cycle_config effective;
    struct tct_cycle *cycle = NULL;
    enum tct_status status = manager_complete_cycle(manager, config, &effective, error);
    if (status == TCT_OK)
        status = cycle_create(&manager->runtime, &manager->run, &effective, &cycle, error);
    if (status != TCT_OK)
        return status;
    host_watch_cycle(cycle);
    if (!registry_add(&manager->runtime.registry, &cycle->executor)) {
        cycle_destroy(cycle);
        return FAIL(error, TCT_BAD_TABLE, "there is an executor \"%s\" already", config->name);
    }
    manager->cycles[manager->cycle_count++] = cycle;
    slots_add(&manager->run.cycles, cycle);
    slots_add(&manager->run.traces, &cycle->trace);
    return TCT_OK;
}

void manager_unlist(struct manager *manager, const struct tct_cycle *cycle)
{
    size_t kept = 0;
    for (size_t i = 0; i < manager->cycle_count; i++)
        if (manager->cycles[i] != cycle)
            manager->cycles[kept++] = manager->cycles[i];
    manager->cycle_count = kept;
    slots_remove(&manager->run.cycles, cycle);
    slots_remove(&manager->run.traces, &cycle->trace);
}

void manager_place(struct manager *manager)
{
    struct placement placements[TCT_MAX_CYCLES];
    for (size_t i = 0; i < manager->cycle_count; i++) {
        placements[i] = manager->cycles[i]->placement;
        placements[i].cpu_fixed |=
            manager->cycles[i]->phase != PHASE_AT_REST || atomic_load(&manager->cycles[i]->is_attached);
    }
    placement_assign(placements, manager->cycle_count, &manager->cpus, neighbours_as_others(&manager->neighbours));
    for (size_t i = 0; i < manager->cycle_count; i++) {
        manager->cycles[i]->placement.cpu = placements[i].cpu;
        if (manager_is_running(manager))
            host_keep_supervisor_above(manager, placements[i].priority);
        host_set_priority(manager->cycles[i], placements[i].priority);
    }
    manager_move_threads(manager);
}

void manager_move_threads(struct manager *manager)
{
    struct placement placements[TCT_MAX_CYCLES];
    for (size_t i = 0; i < manager->cycle_count; i++)
        placements[i] = manager->cycles[i]->placement;
    manager->spare_cpus = placement_spare_cpus(placements, manager->cycle_count, &manager->cpus);
    service_move(&manager->runtime.service, &manager->spare_cpus);
    side_thread_move(&manager->supervisor.thread, &manager->spare_cpus);
    side_thread_move(&manager->arrivals.thread, &manager->spare_cpus);
    side_thread_move(&manager->stop_thread, &manager->spare_cpus);
    side_thread_move(&manager->requests.thread, &manager->spare_cpus);
    black_box_move_threads(manager->black_box, &manager->spare_cpus);
    for (struct item_walk walk = {0}; items_next(&manager->runtime, &walk);)
        if (walk.facts.thread)
            side_thread_move(walk.facts.thread, &manager->spare_cpus);
    const cpu_set_t loop_cpus = placement_loop_cpus(placements, manager->cycle_count);
    backends_move(&manager->runtime, &manager->spare_cpus, &loop_cpus, &manager->cpus.allowed);
    manager_record_footprint(manager);
}

size_t manager_footprint(struct manager *manager)
{
    const size_t thread_data_bytes = 16 << 10; /* an allowance for what lies on top of each stack */
    size_t bytes = thread_data_bytes + manager->region.size + telemetry_record_size(RECORD_RUN) +
                   pool_footprint(&manager->runtime.pool->config) + SUPERVISOR_STACK_BYTES;
    for (struct item_walk walk = {0}; items_next(&manager->runtime, &walk);)
        bytes += walk.kind->footprint(walk.facts.config, &manager->table.telemetry);
    bytes += manager->runtime.box ? box_footprint(manager->runtime.box->choice) : 0;
    bool has_trigger = false;
    for (size_t i = 0; i < manager->cycle_count; i++) {
        bytes += cycle_footprint(&manager->cycles[i]->config, &manager->table.telemetry) + thread_data_bytes;
        has_trigger |= manager->cycles[i]->config.trigger == TCT_TRIGGER_FD;
    }
    return bytes + (has_trigger ? ARRIVALS_STACK_BYTES + thread_data_bytes : 0);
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
    size_t at = 0;
    for (const struct tct_cycle *cycle; (cycle = slots_next(&manager->run.cycles, &at));)
        text_join(names, sizeof names, ", ", "%s", cycle->config.name);
    return FAIL(error, TCT_NOT_FOUND, "there is no cycle \"%.64s\"; the runtime has %s", name ? name : "",
                *names ? names : "none");
}
