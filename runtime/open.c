/* Opening and closing a runtime. */
#include "runtime/open.h"

#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "executor/backends/backends.h"
#include "executor/router.h"
#include "hal/sim/sim.h"
#include "record/replay/replay.h"
#include "runtime/caller.h"
#include "runtime/ending.h"
#include "runtime/host.h"
#include "runtime/items.h"
#include "runtime/manager.h"
#include "runtime/process.h"
#include "runtime/recording.h"
#include "runtime/sim.h"
#include "runtime/stop.h"
#include "runtime/table.h"
#include "telemetry/reports/report.h"

#include <tactus/runtime.h>
#include <tactus/sim.h>
#include <tactus/units.h>

/* No other thread may use a runtime that is being closed, so the turn is free, and need not be ended. */
static void take_last_turn(struct manager *manager)
{
    if (manager->runtime.kernel)
        runtime_take_turn(&manager->runtime, NULL);
}

static void destroy(struct manager *manager)
{
    /* The threads come first, since they look at all the rest. */
    take_last_turn(manager);
    requests_end(manager, true);
    stop_thread_end(manager, true);
    black_box_end_threads(manager->black_box);
    runtime_begin_close(&manager->runtime);
    replay_destroy(manager->replay);
    for (size_t i = 0; i < manager->cycle_count; i++)
        cycle_destroy(manager->cycles[i]);
    items_destroy(&manager->runtime);
    catalog_close(&manager->catalog);
    backends_destroy(&manager->runtime);
    black_box_destroy(manager->black_box);
    supervisor_destroy(&manager->supervisor);
    runtime_destroy(&manager->runtime);
    if (manager->runtime.kernel && manager->runtime.kernel != &hal_linux)
        sim_destroy(manager->runtime.kernel);
    hal_region_unmap(manager->region);
}

static enum tct_status add_contents(struct manager *manager, const struct tct_table *table, struct tct_error *error)
{
    struct complaint complaint = {0};
    if (catalog_open(&manager->catalog, table, &complaint) != TCT_OK)
        return error_pass(error, &complaint.error);
    enum tct_status status = backends_create(&manager->runtime, &table->pool, error);
    if (status == TCT_OK)
        status = items_add_all(&manager->runtime, table, error);
    for (size_t i = 0; i < table->cycle_count && status == TCT_OK; i++)
        status = manager_append(manager, &table->cycles[i], error);
    return status;
}

/* What the program's own threads have, even if this one is another runtime's. */
static void take_heritage(struct manager *manager)
{
    struct tct_runtime *runtime = &manager->runtime;
    hal_thread_save(&runtime->heritage);
    runtime->heritage.cpus = manager->cpus.inherited;
    if (hal_heritage)
        runtime->heritage = *hal_heritage;
    runtime->ordinary_cpus = placement_spare_cpus(NULL, 0, &manager->cpus);
}

static struct runtime_options options_for(struct kernel *kernel, const struct tct_table *table, bool is_named)
{
    struct runtime_options options = {
        .kernel = kernel,
        .telemetry = {table->name, !is_named, kernel->is_virtual, kernel_now(kernel), table->telemetry,
                      table_record_types(), 0},
        .drop_capabilities = table->drop_capabilities,
        .gathers_events = true,
        .stop_timeout_ns = table->stop_timeout_ns,
        .duty = manager_duty,
    };
    for (size_t i = 0; i < table->cycle_count; i++)
        options.sets_irq_priorities |= table->cycles[i].irq_count > 0;
    options.telemetry.layout = report_layout(&options.telemetry.types);
    if (kernel->is_virtual) {
        options.telemetry.config.readers = TCT_READERS_NONE; /* a test must not take a robot's name */
        options.drop_capabilities = false;                   /* they would be the stepping thread's */
        options.gathers_events = false;                      /* a burst is over before the service can run */
    }
    return options;
}

static enum tct_status start_threads(struct manager *manager, struct tct_error *error)
{
    runtime_take_turn(&manager->runtime, NULL);
    int failure = service_start(&manager->runtime.service, &manager->spare_cpus);
    if (!failure)
        failure = stop_thread_start(manager);
    enum tct_status status = failure ? FAIL_OS(error, failure, "cannot start the runtime's threads") : TCT_OK;
    if (status == TCT_OK && manager->black_box)
        status = black_box_start(manager->black_box, &manager->spare_cpus, error);
    runtime_end_turn(&manager->runtime);
    return status;
}

/* A replay's clock begins where its recording does. */
static struct kernel *virtual_kernel_for(struct manager *manager)
{
    struct kernel *kernel = sim_kernel_for(manager);
    struct tct_recording_info info;
    if (kernel && manager->replay && tct_recording_describe(manager->replay->script.recording, &info) == TCT_OK)
        sim_skip_to(kernel, min_i64(max_i64(info.begin_ns, 0), SIM_HORIZON_NS / 2));
    return kernel;
}

static enum tct_status build(struct manager *manager, const struct tct_table *table, const struct table_sizes *sizes,
                             bool is_named, bool is_virtual, struct tct_error *error)
{
    struct kernel *kernel = manager->runtime.kernel = is_virtual ? virtual_kernel_for(manager) : &hal_linux;
    if (!kernel)
        return FAIL_NO_MEMORY(error);
    const int failure = kernel->host->cpus_probe(&manager->cpus);
    if (failure)
        return FAIL_OS(error, failure, "cannot tell which CPUs are allowed");
    manager->inherited_cpus = manager->cpus.inherited;
    take_heritage(manager);
    const struct runtime_options options = options_for(kernel, table, is_named);
    enum tct_status status = runtime_init(&manager->runtime, &options, error);
    if (status != TCT_OK)
        return status;
    manager->run.runtime = &manager->runtime;
    manager->run.ticks_unattached = is_virtual;
    run_reset(&manager->run);
    arrivals_init(&manager->arrivals, &manager->run);
    supervisor_init(&manager->supervisor, &manager->runtime, &manager->run);
    settings_init(&manager->supervisor.settings, &manager->runtime, &manager->run,
                  table->realtime == TCT_REALTIME_REQUIRED);
    items_init(&manager->runtime, (char *)(manager + 1));
    status = recording_open_box(manager, table, sizes, error);
    if (status == TCT_OK)
        status = add_contents(manager, table, error);
    if (status == TCT_OK && manager->replay)
        status = replay_attach(manager->replay, &manager->run, manager->black_box, error);
    if (status != TCT_OK)
        return status;

    host_watch_run(manager);
    upkeep_init(manager);
    neighbours_init(manager);
    manager_place(manager);
    status = start_threads(manager, error);
    return status != TCT_OK ? status : requests_start(manager, table, error);
}

enum tct_status open_runtime(const struct tct_table *table, enum tct_time time, struct replay *replay,
                             struct tct_runtime **runtime, struct tct_error *error)
{
    struct table_sizes sizes;
    struct hal_region region;
    enum tct_status status = table_measure(table, &sizes, error);
    const int failure = status == TCT_OK ? hal_region_map(&region, sizeof(struct manager) + items_state_size()) : 0;
    if (status != TCT_OK || failure) {
        replay_destroy(replay);
        return failure ? FAIL_OS(error, failure, "cannot make room for a runtime") : status;
    }
    const struct tct_table effective = table_with_defaults(table);
    struct manager *manager = region.base;
    manager->region = region;
    manager->replay = replay;
    static atomic_uint last_serial;
    manager->serial = atomic_fetch_add(&last_serial, 1);
    manager->cpu_latency_fd = -1;
    manager->has_threads = time != TCT_TIME_VIRTUAL;
    manager->table = effective;
    manager->table.name = NULL;
    for (size_t i = 0; table_list(i); i++)
        key_set_list(table_list(i), &manager->table, (struct list){0});
    manager->table.pool.cpus = NULL;
    manager->table.types = NULL;
    manager->table.msg_path = NULL;
    manager->table.record = (struct tct_record_config){0};
    manager->table.ros.package = NULL;
    text_copy(manager->ros_package, sizeof manager->ros_package, table->ros.package ? table->ros.package : "");
    manager->table.type_count = manager->table.msg_path_count = 0;

    status = build(manager, &effective, &sizes, table->name != NULL, time == TCT_TIME_VIRTUAL, error);
    if (status != TCT_OK) {
        destroy(manager);
        return status;
    }
    process_add(manager);
    if (manager->has_threads)
        ending_note_open();
    *runtime = &manager->runtime;
    return TCT_OK;
}

enum tct_status tct_open_table(const struct tct_table *table, enum tct_time time, struct tct_runtime **runtime,
                               struct tct_error *error)
{
    if (!table || !runtime)
        return FAIL(error, TCT_INVALID, "opening needs a table and a pointer for the runtime");
    *runtime = NULL;
    const enum tct_status status = context_may_block(__func__, error);
    return status != TCT_OK ? status : open_runtime(table, time, NULL, runtime, error);
}

static enum tct_status open_file(const char *path, enum tct_time time, struct tct_runtime **runtime,
                                 struct tct_error *error)
{
    if (runtime)
        *runtime = NULL;
    struct tct_table *table = NULL;
    enum tct_status status = path ? tct_table_read(path, &table, error) : TCT_OK;
    if (status == TCT_OK)
        status = tct_open_table(table ? table : &(struct tct_table){.telemetry.readers = TCT_READERS_NONE}, time,
                                runtime, error);
    tct_table_free(table);
    return status;
}

enum tct_status tct_open(const char *table_path, struct tct_runtime **runtime, struct tct_error *error)
{
    return open_file(table_path, TCT_TIME_REAL, runtime, error);
}

enum tct_status tct_sim_open(const char *table_path, struct tct_runtime **runtime, struct tct_error *error)
{
    return open_file(table_path, TCT_TIME_VIRTUAL, runtime, error);
}

/* Returns TCT_OK once nothing can touch the runtime any more. */
static enum tct_status stop_for_good(struct manager *manager)
{
    atomic_store(&manager->closing, true);
    enum tct_status status = tct_stop(&manager->runtime, NULL);
    const int64_t until_ns = hal_now() + manager->runtime.stop_timeout_ns;
    for (size_t i = 0; i < manager->cycle_count && status == TCT_OK; i++)
        status = caller_await_detach(manager->cycles[i], until_ns) ? TCT_OK : TCT_STUCK;
    return status;
}

/* Frees nothing, since stuck code may still use it, but sees to it that none of the program's code starts. */
static void abandon(struct manager *manager)
{
    take_last_turn(manager);
    requests_end(manager, false);
    stop_thread_end(manager, false);
    black_box_end_threads(manager->black_box);
    runtime_abandon(&manager->runtime);
}

struct close_hook {
    struct close_hook *next;
    void (*run)(void *context);
    void *context;
};

enum tct_status tct_close_hook(struct tct_runtime *runtime, void (*hook)(void *context), void *context,
                               struct tct_error *error)
{
    if (!hook)
        return FAIL(error, TCT_INVALID, "%s needs a function", __func__);
    const enum tct_status status = manager_enter(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    struct manager *manager = manager_of(runtime);
    struct close_hook *added = malloc(sizeof *added);
    if (added) {
        *added = (struct close_hook){manager->close_hooks, hook, context};
        manager->close_hooks = added;
    }
    manager_leave(manager);
    return added ? TCT_OK : FAIL_NO_MEMORY(error);
}

static void destroy_and_run_hooks(struct manager *manager)
{
    struct close_hook *next = manager->close_hooks;
    destroy(manager);
    while (next) {
        const struct close_hook hook = *next;
        free(next);
        next = hook.next;
        hook.run(hook.context);
    }
}

enum tct_status tct_close(struct tct_runtime *runtime)
{
    if (!runtime || runtime->is_inherited) /* a forked child has none of the threads, and nothing to stop */
        return TCT_OK;
    struct manager *manager = manager_of(runtime);
    caller_detach_from(runtime);
    enum tct_status status = manager_may_wait(runtime, __func__, NULL);
    if (status == TCT_OK)
        status = stop_for_good(manager);
    if (status != TCT_OK && status != TCT_STUCK) {
        router_reject_call(runtime, __func__);
        run_ask_to_stop(&manager->run);
        return status;
    }
    if (manager->has_threads) /* while an exit or a crash on another thread would still wait for that */
        black_box_end_with_process(manager->black_box, TCT_FOREVER);
    process_remove(manager);
    if (status == TCT_OK)
        destroy_and_run_hooks(manager);
    else
        abandon(manager);
    return status;
}
