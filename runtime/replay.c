/* Opening and starting a replay, and its public calls. */
#include "runtime/replay.h"

#include "base/error.h"
#include "base/text.h"
#include "record/replay/replay.h"
#include "runtime/edit.h"
#include "runtime/hooks.h"
#include "runtime/open.h"
#include "runtime/table.h"
#include "table/file.h"

#include <tactus/replay.h>

/* The recording has each item's type, since the .msg files that the table names need not be on this host. */
static void give_types(struct tct_table *table, const struct definitions *definitions)
{
    for (size_t i = 0; i < table->channel_count; i++) {
        struct tct_channel_config *channel = (struct tct_channel_config *)&table->channels[i];
        const struct box_definition *known =
            channel->name ? definitions_find(definitions, DEFINES_CHANNEL, channel->name) : NULL;
        if (known && (channel->resolved = known->type))
            channel->size_bytes = 0;
        channel->type = NULL;
        channel->bound_count = 0;
    }
    for (size_t i = 0; i < table->param_count; i++) {
        struct tct_param_config *param = (struct tct_param_config *)&table->params[i];
        const struct box_definition *known = definitions_find(definitions, DEFINES_PARAM, param->name);
        param->resolved = known ? known->type : NULL;
        param->type = NULL;
        param->bound_count = 0;
    }
    for (size_t i = 0; i < table->command_count; i++) {
        struct tct_command_config *command = (struct tct_command_config *)&table->commands[i];
        const struct box_definition *known =
            command->name ? definitions_find(definitions, DEFINES_COMMAND, command->name) : NULL;
        command->resolved = known ? known->type : NULL;
        command->type = NULL;
        command->bound_count = 0;
    }
}

static enum tct_status read_table(const char *path, const struct script *script, struct tct_table **table,
                                  struct tct_error *error)
{
    char label[256];
    text_format(label, sizeof label, "the table in %s", path);
    const enum tct_status status =
        table_parse(&table_section, label, recording_head_of(script->recording)->table, table, error);
    if (status != TCT_OK)
        return status;
    give_types(*table, &script->definitions);
    (*table)->record.use = TCT_RECORD_ON;
    (*table)->record.save = NULL;
    (*table)->msg_path_count = 0;
    /* Its own types are only for channels that the program adds, and may name messages that are not on this host. */
    if (table_section.check(*table, &(struct complaint){0}) != TCT_OK)
        (*table)->type_count = 0;
    return TCT_OK;
}

enum tct_status tct_replay_open(const char *recording, struct tct_runtime **runtime, struct tct_error *error)
{
    if (!recording || !runtime)
        return FAIL(error, TCT_INVALID, "%s needs a path and a pointer for the runtime", __func__);
    *runtime = NULL;
    struct replay *replay = NULL;
    struct tct_table *table = NULL;
    enum tct_status status = context_may_block(__func__, error);
    if (status == TCT_OK)
        status = replay_open(recording, &replay, error);
    if (status == TCT_OK)
        status = read_table(recording, &replay->script, &table, error);
    if (status == TCT_OK)
        status = open_runtime(table, TCT_TIME_VIRTUAL, replay, runtime, error);
    else
        replay_destroy(replay);
    tct_table_free(table);
    return status;
}

bool tct_is_replay(struct tct_runtime *runtime)
{
    return runtime && manager_of(runtime)->replay;
}

static bool is_bound_for_replay(const struct task *task)
{
    return task->is_replayed && task_binding(task)->run;
}

/* One that has no function matters only if the recording has it, which a stand-in's has not. */
enum tct_status replay_make_ready(struct manager *manager, struct tct_error *error)
{
    if (manager->replay->has_started)
        return FAIL(error, TCT_INVALID, "a replay runs only once; open the recording again");
    char names[256] = "";
    bool is_any_bound = false;
    for (size_t i = 0; i < manager->cycle_count; i++) {
        for (struct task *task = task_first(manager->cycles[i]); task; task = task_next(task)) {
            if (task->is_replayed)
                text_join(names, sizeof names, ", ", "%s.%s", manager->cycles[i]->config.name, task_name(task));
            const enum tct_status status = is_bound_for_replay(task) ? hooks_start_task(manager, task, error) : TCT_OK;
            if (status != TCT_OK)
                return status;
            is_any_bound |= is_bound_for_replay(task);
        }
    }
    if (!is_any_bound)
        return FAIL(error, TCT_UNBOUND, "no replayed task has a function; the table has %s", *names ? names : "none");
    return replay_start(manager->replay, error);
}

static enum tct_status check_is_replay(struct tct_runtime *runtime, const char *function, const void *argument,
                                       struct tct_error *error)
{
    const enum tct_status status = runtime_may_block(runtime, function, error);
    if (status == TCT_OK && (!argument || !tct_is_replay(runtime)))
        return FAIL(error, TCT_INVALID, "%s needs its struct, and a runtime from tct_replay_open", function);
    return status;
}

static const struct tct_cycle *fastest_replayed(const struct manager *manager)
{
    const struct tct_cycle *fastest = NULL;
    for (size_t i = 0; i < manager->cycle_count; i++)
        if (cycle_is_replayed(manager->cycles[i]) && (!fastest || manager->cycles[i]->period_ns < fastest->period_ns))
            fastest = manager->cycles[i];
    return fastest;
}

static enum tct_status configure(struct manager *manager, const struct tct_replay_options *options,
                                 struct tct_error *error)
{
    struct replay *replay = manager->replay;
    if (replay->has_started)
        return FAIL(error, TCT_RUNNING, "tct_replay_configure has to be called before the start");
    const struct tct_cycle *cycle =
        options->until_cycle ? cycle_find(&manager->runtime, options->until_cycle) : fastest_replayed(manager);
    if (options->has_until && !cycle)
        return manager_no_such_cycle(manager, options->until_cycle, error);
    if (options->has_until && !cycle_is_replayed(cycle))
        return FAIL(error, TCT_INVALID, "cycle \"%s\" has no replayed task, so the recording has none of its slots",
                    cycle->config.name);
    text_copy(replay->until_cycle, sizeof replay->until_cycle, options->has_until ? cycle->config.name : "");
    replay->until_slot = options->until_slot;
    replay->restores_at_start = options->restores_at_start;
    return TCT_OK;
}

enum tct_status tct_replay_configure(struct tct_runtime *runtime, const struct tct_replay_options *options,
                                     struct tct_error *error)
{
    enum tct_status status = check_is_replay(runtime, __func__, options, error);
    if (status == TCT_OK)
        status = edit_enter(runtime, __func__, error);
    return status != TCT_OK ? status : edit_leave(runtime, configure(manager_of(runtime), options, error));
}

enum tct_status tct_replay_result(struct tct_runtime *runtime, struct tct_replay_result *result,
                                  struct tct_error *error)
{
    enum tct_status status = check_is_replay(runtime, __func__, result, error);
    if (status == TCT_OK)
        status = runtime_take_turn(runtime, error);
    if (status != TCT_OK)
        return status;
    const struct replay *replay = manager_of(runtime)->replay;
    struct tct_recording_info info;
    tct_recording_describe(replay->script.recording, &info);
    verdict_read(&replay->verdict, result);
    result->progress = result->has_ended ? 1 : info.progress;
    runtime_end_turn(runtime);
    return TCT_OK;
}
