/* A runtime's report and trace from inside its own process, and the public calls that need every type of record. */
#include "runtime/report.h"

#include "base/context.h"
#include "data/kinds/channel_requests.h"
#include "executor/runtime.h"
#include "runtime/table.h"
#include "telemetry/reports/monitor.h"
#include "telemetry/reports/report.h"

#include <stdlib.h>

static enum tct_status check_call(const struct tct_runtime *runtime, const FILE *out)
{
    return runtime && out ? context_may_block("", NULL) : TCT_INVALID;
}

/* On success the telemetry's lock is held. */
static enum tct_status open_view(struct tct_runtime *runtime, struct view *view)
{
    registry_publish_counters(&runtime->registry);
    if (!runtime->is_inherited)
        channels_count_peers(runtime);
    struct telemetry *telemetry = &runtime->telemetry;
    pthread_mutex_lock(&telemetry->lock);
    *view = (struct view){&telemetry->types, .now_ns = kernel_now(runtime->kernel),
                          .private_lines = atomic_load(&runtime->events.private_lines)};
    for (size_t i = 0; i < telemetry->record_count; i++) {
        if (view_add(view, telemetry->records[i], SIZE_MAX) == SIZE_MAX) {
            pthread_mutex_unlock(&telemetry->lock);
            view_free(view);
            return TCT_NO_MEMORY;
        }
    }
    view_sort(view);
    return TCT_OK;
}

static void close_view(struct tct_runtime *runtime, struct view *view)
{
    pthread_mutex_unlock(&runtime->telemetry.lock);
    view_free(view);
}

json_t *report_of_runtime(struct tct_runtime *runtime)
{
    struct view view;
    if (open_view(runtime, &view) != TCT_OK)
        return NULL;
    json_t *report = report_build(&view);
    close_view(runtime, &view);
    return report;
}

enum tct_status tct_report_json(struct tct_runtime *runtime, FILE *out)
{
    const enum tct_status status = check_call(runtime, out);
    return status != TCT_OK ? status : json_write(report_of_runtime(runtime), out);
}

/* Through memory, so that a stream that blocks does not hold the lock that a stop needs. */
enum tct_status tct_trace_json(struct tct_runtime *runtime, FILE *out)
{
    struct view view;
    enum tct_status status = check_call(runtime, out);
    if (status == TCT_OK)
        status = open_view(runtime, &view);
    if (status != TCT_OK)
        return status;
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    status = memory && view_copy_spans(&view) && trace_write(&view, memory) == TCT_OK ? TCT_OK : TCT_NO_MEMORY;
    close_view(runtime, &view);
    if (status == TCT_OK && (fwrite(text, 1, size, out) != size || fflush(out) != 0))
        status = TCT_IO_ERROR;
    if (memory)
        fclose(memory);
    free(text);
    return status;
}

enum tct_status tct_monitor_open(const char *name, bool previous, struct tct_monitor **monitor, struct tct_error *error)
{
    return monitor_open(table_record_types(), name, previous, monitor, error);
}

enum tct_status tct_monitor_open_previous(const char *name, unsigned previous, struct tct_monitor **monitor,
                                          struct tct_error *error)
{
    return monitor_open(table_record_types(), name, previous, monitor, error);
}

const struct tct_metric_group *tct_metric_group(size_t index)
{
    const struct record_types types = table_record_types();
    return report_metric_group(&types, index);
}
