/* Faulting, stopping and re-arming for another process. */
#include "runtime/operator.h"

#include "base/error.h"
#include "base/text.h"
#include "runtime/manager.h"

#include <stdlib.h>
#include <tactus/log.h>

/* The log has the whole note, and has it even if an earlier fault is latched. */
enum tct_status operator_fault(void *context, const struct client *client, json_t *request, struct reply *reply,
                               struct tct_error *error)
{
    (void)reply;
    struct manager *manager = context;
    const char *note = "";
    if (request_unpack(request, error, "{s?s}", "note", &note))
        return TCT_INVALID;
    struct fault_cause cause = {.reason = TCT_FAULT_USER, .amount = FAULT_AMOUNT_PEER};
    text_format(cause.note, sizeof cause.note, "%s%s%s", client->text, *note ? ": " : "", note);
    runtime_latch_fault(&manager->runtime, &cause);
    manager->requests.faults_asked++;
    tct_log(&manager->runtime, "fault asked for by %s%s%s", client->text, *note ? ": " : "", note);
    return TCT_OK;
}

enum tct_status operator_stop(void *context, const struct client *client, json_t *request, struct reply *reply,
                              struct tct_error *error)
{
    (void)reply;
    struct manager *manager = context;
    int cuts_short = false;
    if (request_unpack(request, error, "{s?b}", "cuts_short", &cuts_short))
        return TCT_INVALID;
    tct_log(&manager->runtime, "stop%s asked for by %s", cuts_short ? " without a wind-down" : "", client->text);
    run_request_stop(&manager->run, false);
    if (cuts_short)
        run_cut_short(&manager->run);
    return TCT_OK;
}

/* It waits for the fault handler. */
struct rearming {
    struct job job;
    struct manager *manager;
    const struct client *client;
    uint64_t fault; /* the number of the one that the operator meant */
    uint64_t faults_asked;
    int64_t until_ns;
    struct tct_error obstacle; /* to the latest attempt */
};

/* It makes no attempt once its time is up, since the process may have been frozen for hours meanwhile. */
static enum tct_status try_to_rearm(struct job *job, struct reply *reply, struct tct_error *error)
{
    (void)reply;
    struct rearming *rearming = CONTAINER_OF(job, struct rearming, job);
    struct manager *manager = rearming->manager;
    const uint64_t fault = fault_read(&manager->runtime.fault, NULL);
    if (fault == 0)
        return TCT_OK;
    if (fault != rearming->fault)
        return FAIL(error, TCT_FAULTED, "another fault has latched since this request");
    if (manager->requests.faults_asked != rearming->faults_asked)
        return FAIL(error, TCT_FAULTED, "a peer has asked for a fault since this request");
    if (hal_now() >= rearming->until_ns)
        return error_pass(error, &rearming->obstacle);
    const enum tct_status status = supervisor_rearm(&manager->supervisor, 0, &rearming->obstacle);
    if (status == TCT_OK)
        tct_log(&manager->runtime, "re-armed by %s", rearming->client->text);
    if (status == TCT_OK || status == TCT_STUCK)
        return status == TCT_OK ? TCT_OK : TCT_PENDING;
    return error_pass(error, &rearming->obstacle);
}

enum tct_status operator_rearm(void *context, const struct client *client, json_t *request, struct job **job,
                               struct tct_error *error)
{
    (void)request;
    struct manager *manager = context;
    if (manager->table.rearm != TCT_REARM_OPERATOR)
        return FAIL(
            error, TCT_INVALID,
            "only the program itself may re-arm this runtime, since its table does not say \"rearm: operator\"");
    struct rearming *rearming = malloc(sizeof *rearming);
    if (!rearming)
        return FAIL_NO_MEMORY(error);
    *rearming = (struct rearming){
        {.poll = try_to_rearm},
        manager,
        client,
        fault_read(&manager->runtime.fault, NULL),
        manager->requests.faults_asked,
        hal_now() + OPERATOR_PATIENCE_NS,
        {TCT_TIMED_OUT, 0, "the runtime was not re-armed, since its process was held up for too long"}};
    *job = &rearming->job;
    return TCT_OK;
}
