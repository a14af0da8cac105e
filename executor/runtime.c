/* What every runtime has, and the public calls that need nothing more. */
#include "executor/runtime.h"

#include "base/context.h"
#include "base/error.h"
#include "base/rcu.h"
#include "base/text.h"

#include "base/journal.h"
#include "executor/router.h"

#include <sys/stat.h>
#include <tactus/runtime.h>
#include <tactus/units.h>

/* Rounds can come with every tick, and a reader of the telemetry's copy needs a pause between two refreshes. */
static const int64_t PUBLICATION_NS = 40 * TCT_MS;

enum tct_status runtime_init(struct tct_runtime *runtime, const struct runtime_options *options,
                             struct tct_error *error)
{
    rcu_prepare_thread();
    runtime->kernel = options->kernel;
    runtime->stop_timeout_ns = options->stop_timeout_ns;
    runtime->service = (struct service){
        .kernel = runtime->kernel,
        .events = &runtime->events,
        .duty = options->duty,
        .runtime = runtime,
    };
    runtime->drop_capabilities = options->drop_capabilities;
    runtime->sets_irq_priorities = options->sets_irq_priorities;
    registry_init(&runtime->registry);

    enum tct_status status = telemetry_init(&runtime->telemetry, &options->telemetry, error);
    if (status != TCT_OK)
        return status;
    int failure = events_init(&runtime->events, runtime->kernel, runtime->telemetry.run, options->gathers_events);
    if (failure)
        return FAIL_OS(error, failure, "cannot make the event descriptor");
    router_init(runtime);
    const char *name = runtime->telemetry.run->head.name;
    event_source_init(&runtime->log_overflow, &runtime->events, TCT_EVENT_DROP, event_describe_by_text, name);
    runtime->log_overflow.text = "a log line was dropped: too many were waiting";
    event_source_init(&runtime->name_lost, &runtime->events, TCT_EVENT_HOST, event_describe_by_text, name);
    runtime->name_lost.text = runtime->name_lost_text;
    return TCT_OK;
}

/* There is an event only when the outcome changes, so that each further logout does not raise another. */
static void keep_published(struct tct_runtime *runtime, int64_t now_ns)
{
    struct tct_error error = {0};
    const enum publication publication = telemetry_keep_published(&runtime->telemetry, &error);
    runtime->publication_due_ns = now_ns + (publication == PUBLISHED_NOTHING ? TCT_S : PUBLICATION_NS);
    if (publication == runtime->publication || !event_source_is_idle(&runtime->name_lost))
        return;
    runtime->publication = publication;
    text_format(runtime->name_lost_text, sizeof runtime->name_lost_text,
                "the telemetry's file was removed (if by a logout, set RemoveIPC=no in logind.conf), and %s%s",
                publication == PUBLISHED_NOTHING ? "no new reader can find it: " : "is published again as a copy",
                error.message);
    event_raise(&runtime->name_lost, &(struct occurrence){.status = TCT_NOT_FOUND});
}

void runtime_refresh_telemetry(struct tct_runtime *runtime)
{
    struct telemetry *telemetry = &runtime->telemetry;
    if (!telemetry->is_shared)
        return;
    const int64_t now_ns = hal_now();
    registry_publish_counters(&runtime->registry);
    counter_set(&telemetry->run->heard_ns, (uint64_t)now_ns);
    if (now_ns >= runtime->publication_due_ns)
        keep_published(runtime, now_ns);
}

void runtime_begin_close(struct tct_runtime *runtime)
{
    service_end(&runtime->service);
    if (runtime->telemetry.run)
        counter_set(&runtime->telemetry.run->closed, true);
}

void runtime_destroy(struct tct_runtime *runtime)
{
    cleanups_destroy(&runtime->service.cleanups);
    events_destroy(&runtime->events);
    if (runtime->telemetry.is_shared && telemetry_is_evidence(&runtime->telemetry))
        telemetry_keep_published(&runtime->telemetry, NULL);
    else
        telemetry_try_refresh_copy(&runtime->telemetry); /* for readers that have it open */
    telemetry_destroy(&runtime->telemetry);
}

void runtime_abandon(struct tct_runtime *runtime)
{
    service_quit(&runtime->service);
    events_set_callback(&runtime->events, NULL, NULL, hal_now() + runtime->stop_timeout_ns);
    side_thread_join(&runtime->service.thread, kernel_now(runtime->kernel) + SIDE_THREAD_QUIT_NS);
    telemetry_try_refresh_copy(&runtime->telemetry);
}

void runtime_alert(struct tct_runtime *runtime)
{
    kernel_signal(runtime->kernel, &runtime->alerts);
}

void runtime_latch_fault(struct tct_runtime *runtime, struct fault_cause *cause)
{
    cause->time_ns = kernel_now(runtime->kernel);
    if (!fault_try_latch(&runtime->fault, cause))
        return;
    fault_publish(&runtime->fault, &runtime->telemetry.run->fault);
    runtime_alert(runtime);
}

void runtime_log_values(struct tct_runtime *runtime, const char *for_all, const char *for_owner)
{
    const bool has_other_readers = runtime->telemetry.mode & (S_IRGRP | S_IROTH);
    bool has_dropped;
    log_write_twice(runtime->events.lines, events_make_private_lines(&runtime->events), &has_dropped,
                    kernel_now(runtime->kernel), has_other_readers ? for_all : for_owner, for_owner);
    if (has_dropped)
        event_raise(&runtime->log_overflow, &(struct occurrence){.status = TCT_FULL});
}

enum tct_status runtime_may_block(const struct tct_runtime *runtime, const char *function, struct tct_error *error)
{
    if (!runtime)
        return FAIL(error, TCT_INVALID, "%s needs a runtime", function);
    if (runtime->is_inherited)
        return FAIL(error, TCT_INVALID, "%s: this runtime belongs to the process that forked this one", function);
    return context_may_block(function, error);
}

enum tct_status runtime_take_turn(struct tct_runtime *runtime, struct tct_error *error)
{
    if (runtime->kernel->try_take_turn(runtime->kernel))
        return TCT_OK;
    return FAIL(error, TCT_BUSY, "another thread is stepping or changing this runtime, which is on virtual time");
}

void runtime_end_turn(struct tct_runtime *runtime)
{
    runtime->kernel->end_turn(runtime->kernel);
}

enum tct_status runtime_flush(struct tct_runtime *runtime, struct tct_error *error)
{
    enum tct_status status = runtime_take_turn(runtime, error);
    if (status != TCT_OK)
        return status;
    bool flushed = service_flush(&runtime->service, runtime->stop_timeout_ns);
    runtime_end_turn(runtime);
    if (flushed)
        return TCT_OK;
    return FAIL(error, TCT_STUCK, "a cleanup or the event callback has not returned after %s",
                tct_duration_format(runtime->stop_timeout_ns).text);
}

int64_t tct_now(struct tct_runtime *runtime)
{
    int64_t now_ns = runtime ? kernel_now(runtime->kernel) : 0;
    journal_answer(CALL_NOW, &now_ns, sizeof now_ns);
    return now_ns;
}

enum tct_status tct_thread_prepare(void)
{
    enum tct_status status = context_may_block(__func__, NULL);
    if (status != TCT_OK)
        return status;
    rcu_prepare_thread();
    return hal_signal_stack_keep() == 0 ? TCT_OK : TCT_NO_MEMORY;
}

enum tct_status tct_event_callback(struct tct_runtime *runtime, tct_event_fn *callback, void *context)
{
    enum tct_status status = runtime_may_block(runtime, __func__, NULL);
    if (status != TCT_OK)
        return status;
    bool is_the_callback = service_is_current(&runtime->service);
    int64_t until_ns = is_the_callback ? 0 : hal_now() + runtime->stop_timeout_ns;
    return events_set_callback(&runtime->events, callback, context, until_ns) || is_the_callback ? TCT_OK : TCT_STUCK;
}

enum tct_status tct_event_next(struct tct_runtime *runtime, struct tct_event *event)
{
    enum tct_status status = event ? runtime_may_block(runtime, __func__, NULL) : TCT_INVALID;
    if (status != TCT_OK)
        return status;
    return events_next(&runtime->events, event) ? TCT_OK : TCT_EMPTY;
}

int tct_event_fd(struct tct_runtime *runtime)
{
    return runtime ? runtime->events.fd : -1;
}

uint64_t tct_event_count(struct tct_runtime *runtime, enum tct_event_kind kind)
{
    bool valid = runtime && (size_t)kind < TCT_EVENT_KIND_COUNT;
    uint64_t count = 0;
    if (valid)
        count = counter_read(kind == TCT_EVENT_LOG ? &runtime->events.lines->written
                                                   : &runtime->events.log->occurrences[kind]);
    journal_answer(CALL_STATS, &count, sizeof count);
    return count;
}
