/* Binding commands, and sending them. */
#include "data/commands/commands.h"

#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "data/params/limits.h"
#include "data/types/spelling.h"
#include "data/types/value.h"
#include "table/document.h"

#include <stdlib.h>
#include <tactus/dispatch.h>
#include <tactus/params.h>

struct tct_task command_task(struct command *command)
{
    pthread_mutex_lock(&command->lock);
    const struct tct_task task = {atomic_load(&command->run), .context = atomic_load(&command->context)};
    pthread_mutex_unlock(&command->lock);
    return task;
}

static enum tct_status refuse_unbound(const struct command *command, struct tct_error *error)
{
    return FAIL(error, TCT_UNBOUND, "command \"%s\" has no function; the program has to call tct_command_bind first",
                command->name);
}

struct command *commands_next(struct tct_runtime *runtime, const char *cycle, size_t *at)
{
    struct command *command;
    while ((command = slots_next(kind_items(runtime, &command_kind), at)) && strcmp(command->cycle, cycle) != 0)
        continue;
    return command;
}

const struct command *commands_recognize(struct tct_runtime *runtime, const char *cycle, command_fn *run,
                                         const void *context)
{
    const struct command *found = NULL;
    const struct slots *list = kind_items(runtime, &command_kind);
    size_t at = 0;
    for (const struct command *command; (command = slots_next(list, &at));)
        if (atomic_load(&command->run) == run && atomic_load(&command->context) == context &&
            strcmp(command->cycle, cycle) == 0 && (!found || command_size(command->type) > command_size(found->type)))
            found = command;
    return found;
}

enum tct_status commands_check_bound(struct tct_runtime *runtime, const char *cycle, struct tct_error *error)
{
    size_t at = 0;
    for (struct command *command; (command = commands_next(runtime, cycle, &at));)
        if (!command_task(command).run)
            return refuse_unbound(command, error);
    return TCT_OK;
}

json_t *commands_describe(struct tct_runtime *runtime)
{
    json_t *list = json_array();
    size_t at = 0;
    for (const struct command *command; (command = slots_next(kind_items(runtime, &command_kind), &at));) {
        json_t *entry = json_pack("{ss ss}", "name", command->name, "cycle", command->cycle);
        list = json_with_item(list, json_with_type(entry, command->type));
    }
    return list;
}

static enum tct_status check_has_no_fields(const struct command *command, const char *yaml, struct tct_error *error)
{
    yaml_document_t document;
    const enum tct_status status = document_parse(command->name, yaml, &document, error);
    if (status != TCT_OK)
        return status;
    const yaml_node_t *root = yaml_document_get_root_node(&document);
    const bool is_empty =
        !root || (root->type == YAML_MAPPING_NODE && root->data.mapping.pairs.top == root->data.mapping.pairs.start);
    yaml_document_delete(&document);
    return is_empty ? TCT_OK
                    : FAIL(error, TCT_INVALID, "command \"%s\" has no type, so it takes no fields", command->name);
}

static enum tct_status read_args(const struct command *command, const char *yaml, struct tct_task *task,
                                 struct tct_error *error)
{
    if (!command->type)
        return check_has_no_fields(command, yaml, error);
    void *args = malloc(command_size(command->type));
    if (!args)
        return FAIL_NO_MEMORY(error);
    enum tct_status status = value_from_text(command->type, command->name, yaml, args, error);
    if (status == TCT_OK)
        status = limits_check(&(struct limits){0}, command->type, command->name, args, error);
    if (status != TCT_OK) {
        free(args);
        return status;
    }
    task->args = args;
    task->args_size = command_size(command->type);
    return TCT_OK;
}

enum tct_status command_prepare(struct tct_runtime *runtime, const char *name, const char *yaml,
                                struct command **command, struct tct_task *task, struct tct_error *error)
{
    *command = kind_find(runtime, &command_kind, name);
    if (!*command) {
        kind_no_such_item(runtime, &command_kind, name, error);
        return TCT_NOT_FOUND;
    }
    *task = command_task(*command);
    return task->run ? read_args(*command, yaml, task, error) : refuse_unbound(*command, error);
}

enum tct_status command_dispatch(struct tct_runtime *runtime, const struct command *command,
                                 const struct tct_task *task, struct tct_error *error)
{
    const struct tct_task_options options = {TCT_INTENT_REALTIME_QUEUE, command->cycle, .name = command->name};
    const enum tct_status status = tct_dispatch_auto(runtime, &options, task).decision.status;
    if (status == TCT_OK)
        return TCT_OK;
    struct tct_fault_info fault;
    if (status == TCT_FAULTED && fault_read(&runtime->fault, &fault))
        return FAIL(error, status, "command \"%s\" was refused: a fault is latched (%s)", command->name, fault.message);
    if (status == TCT_NOT_FOUND || status == TCT_WRONG_INTENT)
        return FAIL(error, TCT_NOT_FOUND, "command \"%s\" was refused: its cycle \"%s\" has been removed",
                    command->name, command->cycle);
    return FAIL(error, status, "command \"%s\" was refused by cycle \"%s\": %s", command->name, command->cycle,
                tct_status_text(status));
}

enum tct_status tct_command_bind(struct tct_runtime *runtime, const char *command,
                                 int (*run)(void *context, const void *args, void *result), void *context,
                                 struct tct_error *error)
{
    const enum tct_status status = runtime_may_block(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    struct command *found = kind_find(runtime, &command_kind, command);
    if (!found)
        return kind_no_such_item(runtime, &command_kind, command, error);
    if (!run)
        return FAIL(error, TCT_INVALID, "command \"%s\": a binding needs a function", command);
    pthread_mutex_lock(&found->lock);
    atomic_store(&found->run, run);
    atomic_store(&found->context, context);
    pthread_mutex_unlock(&found->lock);
    return TCT_OK;
}

static enum tct_status check_type(const struct command *command, const struct tct_type_id *wanted,
                                  struct tct_error *error)
{
    char what[2 * TCT_NAME_SIZE];
    text_format(what, sizeof what, "command \"%s\"", command->name);
    if (command->type && wanted)
        return type_check_id(what, tct_type_identify(command->type), *wanted, error);
    if (command->type)
        return FAIL(error, TCT_INVALID, "%s has the type %s, but the program was built for one without a type", what,
                    type_spell(command->type).text);
    return wanted ? FAIL(error, TCT_INVALID, "%s has no type, but the program was built for one", what) : TCT_OK;
}

enum tct_status tct_command_bind_as(struct tct_runtime *runtime, const char *command,
                                    int (*run)(void *context, const void *args, void *result), void *context,
                                    const struct tct_type_id *type, struct tct_error *error)
{
    enum tct_status status = runtime_may_block(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    const struct command *found = kind_find(runtime, &command_kind, command);
    status = found ? check_type(found, type, error) : kind_no_such_item(runtime, &command_kind, command, error);
    return status != TCT_OK ? status : tct_command_bind(runtime, command, run, context, error);
}

const char *tct_command_cycle(struct tct_runtime *runtime, const char *command)
{
    const struct command *found = runtime ? kind_find(runtime, &command_kind, command) : NULL;
    return found ? found->cycle : NULL;
}

int tct_refuse(const char *why)
{
    struct command_refusal *refusal = thread_context.refusal;
    if (refusal && why)
        text_copy(refusal->why, sizeof refusal->why, why);
    return 1;
}

enum tct_status tct_command_send(struct tct_runtime *runtime, const char *command, const char *yaml,
                                 struct tct_error *error)
{
    struct command *found = NULL;
    struct tct_task task = {0};
    enum tct_status status = runtime_may_block(runtime, __func__, error);
    if (status == TCT_OK)
        status = command_prepare(runtime, command, yaml ? yaml : "", &found, &task, error);
    if (status != TCT_OK)
        return status;
    status = command_dispatch(runtime, found, &task, error);
    free((void *)task.args);
    return status;
}
