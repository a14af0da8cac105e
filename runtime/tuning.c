/* Getting and setting parameters, and calling commands, for another process. */
#include "base/context.h"
#include "base/error.h"
#include "base/rcu.h"
#include "data/commands/commands.h"
#include "runtime/operator.h"
#include "runtime/params.h"

#include <stdlib.h>

enum tct_status operator_get(void *context, const struct client *client, json_t *request, struct reply *reply,
                             struct tct_error *error)
{
    (void)client;
    struct manager *manager = context;
    int wants_json = false;
    char *text = NULL;
    json_t *names = NULL;
    enum tct_status status = request_unpack(request, error, "{s?b s?o}", "json", &wants_json, "names", &names);
    if (status == TCT_OK)
        status = params_print(params_of(&manager->runtime), names, wants_json ? TCT_FORMAT_JSON : TCT_FORMAT_YAML,
                              &text, error);
    if (status == TCT_OK)
        status = reply_fill(reply, json_string(text), error);
    free(text);
    return status;
}

struct set_job {
    struct job job;
    struct manager *manager;
    struct setting setting;
    char yaml[];
};

static enum tct_status poll_set(struct job *job, struct reply *reply, struct tct_error *error)
{
    (void)reply;
    struct set_job *set = CONTAINER_OF(job, struct set_job, job);
    return setting_advance(set->manager, &set->setting, error);
}

enum tct_status operator_set(void *context, const struct client *client, json_t *request, struct job **job,
                             struct tct_error *error)
{
    const char *yaml = "";
    if (request_unpack(request, error, "{ss}", "yaml", &yaml))
        return TCT_INVALID;
    struct set_job *set = malloc(sizeof *set + strlen(yaml) + 1);
    if (!set)
        return FAIL_NO_MEMORY(error);
    *set = (struct set_job){
        {.poll = poll_set}, context, {set->yaml, client->text, .until_ns = hal_now() + OPERATOR_PATIENCE_NS}};
    memcpy(set->yaml, yaml, strlen(yaml) + 1);
    *job = &set->job;
    return TCT_OK;
}

enum call_stage {
    CALL_QUEUED,
    CALL_RUNNING,
    CALL_RETURNED,
    CALL_WITHDRAWN, /* its sender has been told that it will not run */
};

/* A command on its way through the queue, which may be long after its job has ended. The last of the two frees it. */
struct call {
    struct tct_task task;
    struct tct_runtime *runtime;
    const struct command *command;
    _Atomic int holders;
    _Atomic int stage;
    _Atomic int code;
    _Atomic int outcome;            /* TCT_PENDING until its cleanup */
    struct command_refusal refusal; /* written before `stage` is CALL_RETURNED */
};

static void release_call(struct call *call)
{
    if (atomic_fetch_sub(&call->holders, 1) == 1)
        free(call);
}

static int run_call(void *context, const void *args, void *result)
{
    struct call *call = context;
    (void)result;
    struct tct_cycle *cycle = cycle_ticking(call->runtime);
    journal_excuse_dispatch(cycle);
    if (!atomic_compare_exchange_strong(&call->stage, &(int){CALL_QUEUED}, CALL_RUNNING))
        return 0;
    thread_context.refusal = &call->refusal;
    const int code = journal_run_command(cycle, call->command, &call->task, args);
    thread_context.refusal = NULL;
    atomic_store(&call->code, code);
    atomic_store(&call->stage, CALL_RETURNED);
    return code;
}

static void settle_call(void *context, enum tct_status outcome)
{
    atomic_store(&((struct call *)context)->outcome, outcome);
    release_call(context);
}

struct call_job {
    struct job job;
    struct call *call;
    int64_t until_ns;
};

/* For a call whose cleanup has not run in time. */
static enum tct_status foresee_outcome(const struct call_job *job)
{
    struct call *call = job->call;
    if (atomic_load(&call->stage) == CALL_RETURNED)
        return atomic_load(&call->code) == 0 ? TCT_OK : TCT_TASK_FAILED;
    const bool is_withdrawn = fault_is_latched(&call->runtime->fault) &&
                              atomic_compare_exchange_strong(&call->stage, &(int){CALL_QUEUED}, CALL_WITHDRAWN);
    return is_withdrawn ? TCT_FAULTED : TCT_PENDING;
}

/* A command that has not finished in time is no refusal, so the reply's body says it. */
static enum tct_status poll_call(struct job *job, struct reply *reply, struct tct_error *error)
{
    const struct call_job *calling = CONTAINER_OF(job, struct call_job, job);
    enum tct_status outcome = (enum tct_status)atomic_load(&calling->call->outcome);
    if (outcome == TCT_PENDING && hal_now() < calling->until_ns)
        return TCT_PENDING;
    if (outcome == TCT_PENDING)
        outcome = foresee_outcome(calling);
    if (outcome == TCT_OK)
        return TCT_OK;
    const char *name = calling->call->command->name;
    if (outcome == TCT_PENDING) {
        const bool is_queued = atomic_load(&calling->call->stage) == CALL_QUEUED;
        return reply_fill(
            reply,
            json_sprintf("command \"%s\" was accepted, and is still %s", name, is_queued ? "in the queue" : "running"),
            error);
    }
    if (outcome == TCT_TASK_FAILED && *calling->call->refusal.why)
        return FAIL(error, outcome, "command \"%s\" was refused: %s", name, calling->call->refusal.why);
    if (outcome == TCT_TASK_FAILED)
        return FAIL(error, outcome, "command \"%s\" returned %d", name, atomic_load(&calling->call->code));
    return FAIL(error, outcome, "command \"%s\" was dropped before it ran, since %s", name,
                outcome == TCT_FAULTED ? "a fault latched" : "its cycle stopped");
}

static void end_call(struct job *job)
{
    release_call(CONTAINER_OF(job, struct call_job, job)->call);
}

/* There is no use in waiting for a cycle that seldom ticks. */
static int64_t patience_for(struct tct_runtime *runtime, const struct command *command)
{
    rcu_enter();
    const struct tct_cycle *cycle = cycle_find(runtime, command->cycle);
    const bool is_slow = cycle && cycle->period_ns > OPERATOR_PATIENCE_NS / 2;
    rcu_leave();
    return is_slow ? 0 : OPERATOR_PATIENCE_NS;
}

static enum tct_status begin_call(struct tct_runtime *runtime, const struct command *command,
                                  const struct tct_task *task, struct job **job, struct tct_error *error)
{
    struct call_job *calling = malloc(sizeof *calling);
    struct call *call = malloc(sizeof *call);
    enum tct_status status = calling && call ? TCT_OK : FAIL_NO_MEMORY(error);
    if (status == TCT_OK) {
        *call = (struct call){
            {.run = task->run, .context = task->context}, runtime, command, .holders = 2, .outcome = TCT_PENDING};
        const struct tct_task watched = {run_call, settle_call, call, task->args, .args_size = task->args_size};
        status = command_dispatch(runtime, command, &watched, error);
    }
    if (status != TCT_OK) {
        free(calling);
        free(call);
        return status;
    }
    *calling = (struct call_job){{poll_call, end_call}, call, hal_now() + patience_for(runtime, command)};
    *job = &calling->job;
    return TCT_OK;
}

enum tct_status operator_call(void *context, const struct client *client, json_t *request, struct job **job,
                              struct tct_error *error)
{
    (void)client;
    struct tct_runtime *runtime = &((struct manager *)context)->runtime;
    const char *name = "";
    const char *yaml = "";
    struct command *command = NULL;
    struct tct_task task = {0};
    enum tct_status status = request_unpack(request, error, "{ss s?s}", "command", &name, "yaml", &yaml);
    if (status == TCT_OK)
        status = command_prepare(runtime, name, yaml, &command, &task, error);
    if (status == TCT_OK)
        status = begin_call(runtime, command, &task, job, error);
    free((void *)task.args);
    return status;
}
