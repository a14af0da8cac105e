/* Changing what a runtime holds: adding and removing tasks and cycles.
 *
 * What is removed is freed after a grace period, which a frozen reader can make as long as it likes. That wait is made
 * without the manager's lock, so that it never holds up a stop; `edit_lock` keeps other edits out meanwhile. */
#include "runtime/edit.h"

#include "base/error.h"
#include "base/rcu.h"
#include "base/text.h"
#include "cycle/config.h"
#include "runtime/admission.h"
#include "runtime/caller.h"
#include "runtime/hooks.h"
#include "runtime/host.h"
#include "runtime/loop.h"
#include "runtime/start.h"
#include "runtime/stop.h"
#include "runtime/table.h"

#include <string.h>
#include <tactus/cycle.h>
#include <tactus/runtime.h>

enum tct_status edit_no_such_task(struct manager *manager, const char *cycle_dot_task, struct tct_error *error)
{
    const char *dot = cycle_dot_task ? strchr(cycle_dot_task, '.') : NULL;
    if (!dot)
        return FAIL(error, TCT_NOT_FOUND, "\"%.130s\" is not of the form \"cycle.task\"",
                    cycle_dot_task ? cycle_dot_task : "");
    char name[2 * TCT_NAME_SIZE];
    text_format(name, sizeof name, "%.*s", (int)(dot - cycle_dot_task), cycle_dot_task);
    struct tct_cycle *cycle = cycle_find(&manager->runtime, name);
    if (!cycle)
        return manager_no_such_cycle(manager, name, error);

    char names[256] = "";
    for (struct task *task = task_first(cycle); task; task = task_next(task))
        text_join(names, sizeof names, ", ", "%s", task_name(task));
    return FAIL(error, TCT_NOT_FOUND, "cycle \"%s\" declares no task \"%.64s\"; it has %s", name, dot + 1,
                *names ? names : "none");
}

static enum tct_status check_room_for_cycle(struct manager *manager, const struct tct_cycle_config *config,
                                            struct tct_error *error)
{
    struct complaint complaint = {0};
    if (validate_item(&cycle_kind.section, config, &complaint) != TCT_OK ||
        validate_stopping(config->tasks, config->task_count, manager->table.wind_down_ns, &complaint) != TCT_OK)
        return error_pass(error, &complaint.error);
    if (manager->cycle_count == TCT_MAX_CYCLES)
        return FAIL(error, TCT_BAD_TABLE, "cycle \"%s\": the limit is %d cycles", config->name, TCT_MAX_CYCLES);
    struct tct_cycle_config effective;
    if (manager_complete_cycle(manager, config, &effective, error) != TCT_OK)
        return TCT_BAD_TABLE;
    return validate_memory(manager_footprint(manager) + cycle_footprint(&effective, &manager->table.telemetry),
                           config->name, error);
}

void edit_await_readers(struct manager *manager, const struct executor *executor)
{
    manager_unlock(manager);
    if (executor)
        registry_await_readers(&manager->runtime.registry, executor);
    else
        rcu_wait_for_readers();
    manager_lock(manager);
}

static void discard(struct manager *manager, struct tct_cycle *cycle)
{
    registry_remove(&manager->runtime.registry, &cycle->executor);
    manager_unlist(manager, cycle);
    irqs_give_back(manager, cycle);
    if (manager_is_running(manager))
        neighbours_claim(manager, true);
    edit_await_readers(manager, &cycle->executor);
    cycle_destroy(cycle);
    manager_record_footprint(manager);
}

/* For a cycle whose start has failed or thrown. One whose thread could not be got back stays, halted, where a removal
 * or a stop will find it. */
static void take_back_cycle(struct tct_cycle **added)
{
    struct tct_cycle *cycle = *added;
    if (!cycle)
        return;
    struct manager *manager = manager_of(cycle->runtime);
    if (stop_cycle(manager, cycle, NULL) != TCT_OK)
        return;
    discard(manager, cycle);
    manager_place(manager);
    if (manager_is_running(manager)) /* the others may have moved back up */
        host_grant_supervisor(manager, NULL);
}

static enum tct_status add_cycle(struct manager *manager, const struct tct_cycle_config *config,
                                 struct tct_error *error)
{
    enum tct_status status = config ? check_room_for_cycle(manager, config, error)
                                    : FAIL(error, TCT_INVALID, "adding a cycle needs its configuration");
    const struct tct_runtime *runtime = &manager->runtime;
    if (status == TCT_OK && config->irq_count > 0 && runtime->drop_capabilities && !runtime->sets_irq_priorities)
        status = FAIL(error, TCT_BAD_TABLE,
                      "under drop_capabilities, a cycle with irqs can be added only if the table had one");
    if (status == TCT_OK)
        status = manager_append(manager, config, error);
    if (status != TCT_OK)
        return status;

    ON_EXIT(take_back_cycle) struct tct_cycle *cycle = manager->cycles[manager->cycle_count - 1];
    (manager_is_running(manager) ? neighbours_place : manager_place)(manager);
    status = manager_is_running(manager) ? start_cycle(manager, cycle, error) : TCT_OK;
    if (status == TCT_OK && manager_is_running(manager))
        neighbours_claim(manager, true); /* with the priority that it has been granted */
    if (status == TCT_OK)
        cycle = NULL;
    return status;
}

static enum tct_status remove_cycle(struct manager *manager, const char *name, struct tct_error *error)
{
    struct tct_cycle *cycle = cycle_find(&manager->runtime, name);
    if (!cycle)
        return manager_no_such_cycle(manager, name, error);
    if (caller_attached() == cycle)
        return FAIL(error, TCT_BUSY, "cycle \"%s\": this thread is attached to it; detach first", name);
    enum tct_status status = stop_cycle(manager, cycle, error);
    if (status != TCT_OK)
        return status;
    if (!caller_await_detach(cycle, hal_now() + manager->runtime.stop_timeout_ns))
        return FAIL(error, TCT_STUCK, "cycle \"%s\" has stopped, but its thread has not called tct_cycle_detach", name);

    discard(manager, cycle);
    return TCT_OK;
}

static enum tct_status check_room_for_task(struct manager *manager, struct tct_cycle *cycle,
                                           const struct tct_task_config *config, struct tct_error *error)
{
    const char *name = cycle->config.name;
    struct complaint complaint = {0};
    if (validate_item(&task_section, config, &complaint) != TCT_OK ||
        validate_stopping(config, 1, manager->table.wind_down_ns, &complaint) != TCT_OK)
        return error_pass(error, &complaint.error);
    if (cycle_find_task(cycle, config->name))
        return FAIL(error, TCT_BAD_TABLE, "cycle \"%s\" has a task \"%s\" already", name, config->name);
    if (cycle->config.task_count == TCT_MAX_TASKS)
        return FAIL(error, TCT_BAD_TABLE, "cycle \"%s\": the limit is %d tasks", name, TCT_MAX_TASKS);
    if (cycle->phase == PHASE_OPEN && !config->binding.run)
        return FAIL(error, TCT_UNBOUND, "task \"%s.%s\" joins a running cycle, so it must come with its binding", name,
                    config->name);
    return validate_memory(manager_footprint(manager) + telemetry_record_size(RECORD_TASK), name, error);
}

/* For one that no reader can reach. Takes NULL. */
static void drop_task(struct task **task)
{
    if (!*task)
        return;
    struct manager *manager = manager_of((*task)->cycle->runtime);
    task_destroy(*task);
    manager_record_footprint(manager);
}

static void drop_unlinked_task(struct task **task)
{
    edit_await_readers(manager_of((*task)->cycle->runtime), NULL);
    drop_task(task);
}

static enum tct_status add_task(struct manager *manager, const char *name, const struct tct_task_config *config,
                                struct tct_error *error)
{
    struct tct_cycle *cycle = cycle_find(&manager->runtime, name);
    if (!cycle)
        return manager_no_such_cycle(manager, name, error);
    ON_EXIT(drop_task) struct task *task = NULL;
    enum tct_status status = config ? check_room_for_task(manager, cycle, config, error)
                                    : FAIL(error, TCT_INVALID, "adding a task needs its configuration");
    if (status == TCT_OK && cycle->phase == PHASE_OPEN)
        status = admission_check(manager, cycle, config, error);
    if (status == TCT_OK)
        status = task_create(cycle, config, &task, error);
    if (status != TCT_OK)
        return status;

    if (cycle->phase == PHASE_OPEN) {
        status = host_lock_region(manager, cycle, telemetry_region(&task->record->head), error);
        if (status == TCT_OK)
            status = hooks_start_task(manager, task, error);
    }
    if (status != TCT_OK)
        return status;
    task_link(task);
    task = NULL;
    manager_record_footprint(manager);
    return TCT_OK;
}

static enum tct_status remove_task(struct manager *manager, const char *cycle_dot_task, struct tct_error *error)
{
    struct task *task = cycle_find_dotted(&manager->runtime, cycle_dot_task);
    if (!task)
        return edit_no_such_task(manager, cycle_dot_task, error);
    if (!task_unlink(task, loop_patience_ends(task->cycle, manager_now(manager)))) {
        char stuck[256] = "";
        loop_describe_stuck(task->cycle, stuck, sizeof stuck);
        return FAIL(error, TCT_STUCK, "%s, so task \"%s\" was not removed", stuck, cycle_dot_task);
    }
    ON_EXIT(drop_unlinked_task) struct task *unlinked = task;
    hooks_stop_task(manager, unlinked);
    return TCT_OK;
}

enum tct_status edit_enter(struct tct_runtime *runtime, const char *function, struct tct_error *error)
{
    enum tct_status status = manager_take_turn(runtime, function, error);
    if (status != TCT_OK)
        return status;
    struct manager *manager = manager_of(runtime);
    lock_acquire(&manager->edit_lock, runtime->kernel);
    manager_lock(manager);
    if (manager->replay && manager_is_running(manager))
        return edit_leave(runtime, FAIL(error, TCT_RUNNING, "%s cannot change a replay while it runs", function));
    return TCT_OK;
}

enum tct_status edit_leave(struct tct_runtime *runtime, enum tct_status status)
{
    lock_release(&manager_of(runtime)->edit_lock, runtime->kernel);
    manager_leave(manager_of(runtime));
    return status;
}

void edit_leave_scope(struct manager **manager)
{
    edit_leave(&(*manager)->runtime, TCT_OK);
}

enum tct_status tct_cycle_add(struct tct_runtime *runtime, const struct tct_cycle_config *config,
                              struct tct_error *error)
{
    enum tct_status status = edit_enter(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    ON_EXIT(edit_leave_scope) struct manager *manager = manager_of(runtime);
    return add_cycle(manager, config, error);
}

enum tct_status tct_cycle_remove(struct tct_runtime *runtime, const char *name, struct tct_error *error)
{
    enum tct_status status = edit_enter(runtime, __func__, error);
    if (status == TCT_OK) {
        ON_EXIT(edit_leave_scope) struct manager *manager = manager_of(runtime);
        status = remove_cycle(manager, name, error);
    }
    return status != TCT_OK ? status : runtime_flush(runtime, error);
}

enum tct_status tct_task_add(struct tct_runtime *runtime, const char *cycle, const struct tct_task_config *config,
                             struct tct_error *error)
{
    enum tct_status status = edit_enter(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    ON_EXIT(edit_leave_scope) struct manager *manager = manager_of(runtime);
    return add_task(manager, cycle, config, error);
}

enum tct_status tct_task_remove(struct tct_runtime *runtime, const char *cycle_dot_task, struct tct_error *error)
{
    enum tct_status status = edit_enter(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    ON_EXIT(edit_leave_scope) struct manager *manager = manager_of(runtime);
    return remove_task(manager, cycle_dot_task, error);
}
