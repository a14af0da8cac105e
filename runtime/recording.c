/* A runtime's black box, and the public calls by which it records itself. */
#include "runtime/recording.h"

#include "base/error.h"
#include "record/own_recording.h"
#include "record/replay/replay.h"
#include "runtime/report.h"
#include "runtime/table_file.h"

enum {
    ADDED_DEFINITIONS_BYTES = 1 << 20 /* for names, and for what the program adds to the table */
};

enum tct_status recording_open_box(struct manager *manager, const struct tct_table *table,
                                   const struct table_sizes *sizes, struct tct_error *error)
{
    const struct tct_record_config *record = &table->record;
    const size_t ring_bytes = record_ring_bytes(table, sizes, manager->runtime.kernel->is_virtual);
    struct block_name name = manager->runtime.telemetry.name;
    name.is_box = true;
    if (manager->runtime.telemetry.is_shared) /* an earlier process's box must not pass for this runtime's */
        sharing_clear(&name, NULL);
    if (ring_bytes == 0)
        return TCT_OK;
    char *text = NULL;
    enum tct_status status = table_to_text(table, ring_bytes, &text, error);
    if (status != TCT_OK)
        return status;
    const struct black_box_setup setup = {
        .choice = {record->channels, record->channel_count, ring_bytes},
        .definitions_room = 2 * (strlen(text) + sizes->description_bytes) + ADDED_DEFINITIONS_BYTES,
        .table = text,
        .save = record->save,
        .admits_group = table->peers == TCT_PEERS_GROUP,
        .must_be_shared = record->memory_bytes != 0,
        .report = report_of_runtime,
        .replayed = manager->replay ? recording_head_of(manager->replay->script.recording) : NULL,
    };
    status = black_box_open(&manager->runtime, &setup, &manager->black_box, error);
    free(text);
    return status;
}

static enum tct_status check_may_begin(struct manager *manager, const char *path, struct tct_error *error)
{
    if (!path)
        return FAIL(error, TCT_INVALID, "tct_record_begin needs a path");
    if (!manager->black_box)
        return FAIL(error, TCT_INVALID, "the runtime has no black box to record; give its table \"record: on\"");
    if (manager->replay && manager->replay->has_started)
        return FAIL(error, TCT_RUNNING, "a replay's outcome has to be recorded from before its start");
    if (manager->replay && recording_is_at(manager->replay->script.recording, path))
        return FAIL(error, TCT_BUSY, "%s is the recording that is being replayed; choose another file", path);
    return TCT_OK;
}

enum tct_status tct_record_begin(struct tct_runtime *runtime, const char *path, bool overwrites,
                                 struct tct_error *error)
{
    enum tct_status status = manager_take_turn(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    struct manager *manager = manager_of(runtime);
    status = check_may_begin(manager, path, error);
    if (status == TCT_OK)
        status = own_recording_open(manager->black_box, path, overwrites, error);
    if (status == TCT_OK) {
        manager_lock(manager);
        status = own_recording_start_thread(manager->black_box, error);
        manager_unlock(manager);
        if (status != TCT_OK)
            own_recording_close(manager->black_box, NULL, NULL);
    }
    runtime_end_turn(runtime);
    return status;
}

enum tct_status tct_record_end(struct tct_runtime *runtime, struct tct_recorder_stats *stats, struct tct_error *error)
{
    enum tct_status status = manager_enter(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    struct black_box *black_box = manager_of(runtime)->black_box;
    const bool was_recording = black_box && own_recording_stop_thread(black_box);
    manager_unlock(manager_of(runtime));
    status = was_recording ? own_recording_close(black_box, stats, error)
                           : FAIL(error, TCT_NOT_RUNNING, "the runtime is not being recorded");
    runtime_end_turn(runtime);
    return status;
}
