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
    tct_log(&manager->runtime, "fault asked for by %s%s%s", client->text, *note ? ": " : "", note);
    return TCT_OK;
}

enum tct_status operator_stop(void *context, const struct client *client, json_t *request, struct reply *reply,
                              struct tct_error *error)
{
    (void)request, (void)reply, (void)error;
    struct manager *manager = context;
    tct_log(&manager->runtime, "stop asked for by %s", client->text);
    run_request_stop(&manager->run, true);
    return TCT_OK;
}

/* It waits for the fault handler. */
struct rearming {
    struct job job;
    struct manager *manager;
    const struct client *client;
    uint64_t fault; /* the number of the one that the operator meant */
    int64_t until_ns;
};

static enum tct_status try_to_rearm(struct job *job, struct reply *reply, struct tct_error *error)
{
    (void)reply;
    const struct rearming *rearming = CONTAINER_OF(job, struct rearming, job);
    struct manager *manager = rearming->manager;
    const uint64_t fault = fault_read(&manager->runtime.fault, NULL);
    if (fault == 0)
        return TCT_OK;
    if (fault != rearming->fault)
        return FAIL(error, TCT_FAULTED, "another fault has latched since this request");
    const enum tct_status status = supervisor_rearm(&manager->supervisor, 0, error);
    if (status == TCT_OK)
        tct_log(&manager->runtime, "re-armed by %s", rearming->client->text);
    return status == TCT_STUCK && hal_now() < rearming->until_ns ? TCT_PENDING : status;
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
    *rearming = (struct rearming){{.poll = try_to_rearm},
                                  manager,
                                  client,
                                  fault_read(&manager->runtime.fault, NULL),
                                  hal_now() + OPERATOR_PATIENCE_NS};
    *job = &rearming->job;
    return TCT_OK;
}
