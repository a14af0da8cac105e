/* A stage's life, and what becomes of each input. */
#include "gpu/stage.h"

#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "base/util.h"
#include "data/kinds/channels.h"

enum {
    SPANS_PER_FLIGHT = 3,
};

size_t stage_footprint(const struct tct_telemetry_config *telemetry)
{
    return hal_page_round(sizeof(struct stage)) + telemetry_type_size(&stage_record_type) +
           telemetry_history_size((size_t)telemetry->history, SPANS_PER_FLIGHT);
}

static void describe_loss(const struct event_source *source, char *text, size_t size)
{
    text_format(text, size, "%s: %s", source->first.code ? "runs on the CPU" : "has stopped", source->text);
}

static void describe_error(const struct event_source *source, char *text, size_t size)
{
    if (source->first.status == TCT_TASK_FAILED)
        text_format(text, size, "its function returned %d", source->first.code);
    else
        text_format(text, size, "an input was lost to an error of the GPU");
}

static void describe_late(const struct event_source *source, char *text, size_t size)
{
    text_format(text, size, "a result was not there %s after its input, and was dropped",
                tct_duration_format(source->first.amount_ns).text);
}

static enum tct_status open_channels(struct stage *stage, const struct tct_stage_config *config,
                                     struct tct_error *error)
{
    struct tct_runtime *runtime = stage->runtime;
    const char *const names[] = {config->input, config->output};
    size_t *const sizes[] = {&stage->input_size, &stage->output_size};
    for (size_t i = 0; i < 2; i++) {
        const struct channel_item *channel = kind_find(runtime, &channel_kind, names[i]);
        if (!channel || channel->config.kind != TCT_CHANNEL_LATEST)
            return FAIL(error, TCT_BAD_TABLE, "stage \"%s\": there is no `latest` channel \"%.64s\"", config->name,
                        names[i]);
        *sizes[i] = (size_t)channel->config.size_bytes;
    }
    enum tct_status status = tct_reader_open(runtime, config->input, stage->input_size, &stage->input, error);
    return status != TCT_OK ? status
                            : tct_writer_open(runtime, config->output, stage->output_size, &stage->output, error);
}

static enum tct_status take_records(struct stage *stage, const char *name, struct tct_error *error)
{
    struct tct_runtime *runtime = stage->runtime;
    struct record *record;
    const enum tct_status status = telemetry_add(&runtime->telemetry, &stage_record_type, name, NULL, &record, error);
    if (status != TCT_OK)
        return status;
    stage->record = (struct stage_record *)record;
    const int failure =
        telemetry_add_history(&runtime->telemetry, record, SPANS_PER_FLIGHT, &stage->history, &stage->recording);
    if (failure)
        return telemetry_explain(&runtime->telemetry, failure, "stage", name, error);

    stage->config.name = name = record->name;
    counter_set(&stage->record->deadline_ns, (uint64_t)stage->config.deadline_ns);
    counter_set(&stage->record->budget_ns, (uint64_t)stage->config.budget_ns);
    event_source_init(&stage->events[STAGE_LOST_GPU], &runtime->events, TCT_EVENT_GPU_ERROR, describe_loss, name);
    stage->events[STAGE_LOST_GPU].text = stage->record->reason;
    event_source_init(&stage->events[STAGE_ERROR], &runtime->events, TCT_EVENT_TASK_ERROR, describe_error, name);
    event_source_init(&stage->events[STAGE_LATE], &runtime->events, TCT_EVENT_TIMEOUT, describe_late, name);
    return TCT_OK;
}

enum tct_status stage_create(struct tct_runtime *runtime, const struct tct_stage_config *config, struct gpu *gpu,
                             struct stage **created, struct tct_error *error)
{
    struct hal_region region;
    int failure = hal_region_map(&region, sizeof(struct stage));
    if (failure)
        return FAIL_OS(error, failure, "stage \"%s\": cannot make room for it", config->name);
    struct stage *stage = region.base;
    *stage = (struct stage){runtime, *config, .region = region, .gpu = gpu};
    stage->config.gpu = stage->config.input = stage->config.output = NULL;
    enum tct_status status = open_channels(stage, config, error);
    if (status == TCT_OK)
        status = take_records(stage, config->name, error);
    if (status == TCT_OK && (config->binding.gpu || config->binding.cpu))
        status = stage_bind(stage, &config->binding, error);
    if (status == TCT_OK)
        *created = stage;
    else
        stage_destroy(stage);
    return status;
}

void stage_destroy(struct stage *stage)
{
    for (size_t i = 0; i < STAGE_EVENTS; i++)
        event_source_retire(&stage->events[i]);
    tct_reader_close(stage->input);
    tct_writer_close(stage->output);
    if (stage->history)
        telemetry_give_back(&stage->runtime->telemetry, &stage->history->head);
    if (stage->record)
        telemetry_give_back(&stage->runtime->telemetry, &stage->record->head);
    hal_region_unmap(stage->region);
}

enum tct_status stage_bind(struct stage *stage, const struct tct_stage_binding *binding, struct tct_error *error)
{
    const char *name = stage->config.name;
    if (stage->is_started)
        return FAIL(error, TCT_RUNNING, "stage \"%s\" cannot be bound while it runs; stop first", name);
    if (!binding || (!binding->gpu && !binding->cpu))
        return FAIL(error, TCT_INVALID, "stage \"%s\": a binding needs a function", name);
    if (!binding->cpu && stage->config.fallback == TCT_STAGE_FALLBACK_CPU)
        return FAIL(error, TCT_INVALID, "stage \"%s\" has \"fallback: cpu\", so its binding needs a CPU function",
                    name);
    stage->config.binding = *binding;
    counter_set(&stage->record->stand_in, binding->stand_in);
    return TCT_OK;
}

static void set_reason(struct stage *stage, const char *reason)
{
    telemetry_begin_change(&stage->runtime->telemetry);
    events_copy_text(&stage->runtime->events, stage->record->reason, sizeof stage->record->reason, reason);
    telemetry_end_change(&stage->runtime->telemetry);
}

bool stage_lose_gpu(struct stage *stage, const char *reason)
{
    const bool may_fall_back = stage->config.fallback == TCT_STAGE_FALLBACK_CPU || gpu_is_simulated(stage->gpu);
    const bool falls_back = may_fall_back && stage->config.binding.cpu;
    set_reason(stage, reason);
    counter_set(&stage->record->is_graph, false);
    counter_set(&stage->record->backend, falls_back ? TCT_STAGE_CPU : TCT_STAGE_NONE);
    event_raise(&stage->events[STAGE_LOST_GPU], &(struct occurrence){.status = TCT_NO_GPU, .code = falls_back});
    if (!falls_back && !atomic_load(&stage->has_answered))
        error_set(&stage->start_result, TCT_NO_GPU, 0, "stage \"%s\" cannot use GPU \"%s\": %s; %s", stage->config.name,
                  stage->gpu->config.name, reason,
                  may_fall_back ? "bind a CPU function" : "with \"fallback: cpu\" it would run without");
    return falls_back;
}

enum tct_status stage_start(struct stage *stage, const cpu_set_t *cpus, struct tct_error *error)
{
    if (!stage->config.binding.gpu && !stage->config.binding.cpu)
        return FAIL(error, TCT_UNBOUND, "stage \"%s\" has no function; call tct_stage_bind first", stage->config.name);
    event_source_retire(&stage->events[STAGE_LOST_GPU]);
    set_reason(stage, "");
    stage->is_started = true;
    stage->start_result.status = TCT_OK;
    atomic_store(&stage->quitting, false);
    atomic_store(&stage->has_answered, false);
    int failure = side_thread_start(
        &stage->thread, stage->runtime,
        (struct side_thread_setup){stage->config.name, DEVICE_STACK_BYTES, .cpus = cpus, .is_punctual = true},
        stage_run_thread, stage);
    if (failure)
        return FAIL_OS(error, failure, "stage \"%s\": cannot start its thread", stage->config.name);
    while (!atomic_load(&stage->has_answered))
        kernel_pause(stage->runtime->kernel, TCT_FOREVER);
    return error_pass(error, &stage->start_result);
}

bool stage_stop(struct stage *stage, int64_t until_ns)
{
    atomic_store(&stage->quitting, true);
    stage->input->port.ops->wake(&stage->input->port);
    stage->is_started = !side_thread_join(&stage->thread, until_ns);
    return !stage->is_started;
}

bool stage_drop_if_late(struct stage *stage, struct flight *flight, int64_t now_ns)
{
    if (flight->is_spent || stage->config.deadline_ns == 0 ||
        now_ns - flight->input.time_ns <= stage->config.deadline_ns)
        return flight->is_spent;
    counter_add(&stage->record->late, 1);
    event_raise(&stage->events[STAGE_LATE],
                &(struct occurrence){.status = TCT_EXPIRED, .amount_ns = stage->config.deadline_ns});
    return flight->is_spent = true;
}

bool stage_begin_flight(struct stage *stage, struct flight *flight, const struct tct_sample *input)
{
    counter_add(&stage->record->superseded, stage->taken ? input->sequence - stage->taken - 1 : 0);
    stage->taken = input->sequence;
    const int64_t now_ns = input->time_ns + input->age_ns;
    *flight = (struct flight){*input, now_ns, now_ns, false};
    return !stage_drop_if_late(stage, flight, now_ns);
}

void stage_fail_flight(struct stage *stage, struct flight *flight, enum tct_status status, int code)
{
    if (flight->is_spent)
        return;
    flight->is_spent = true;
    counter_add(&stage->record->errors, 1);
    event_raise(&stage->events[STAGE_ERROR], &(struct occurrence){.status = status, .code = code});
}

static void record_flight(struct stage *stage, const struct flight *flight, size_t lane, int64_t now_ns)
{
    struct stage_record *record = stage->record;
    const int64_t launch_ns = flight->launched_ns - flight->taken_ns;
    const int64_t compute_ns = now_ns - flight->launched_ns;
    histogram_record(&record->wait_ns, flight->input.age_ns);
    histogram_record(&record->launch_ns, launch_ns);
    histogram_record(&record->compute_ns, compute_ns);
    histogram_record(&record->total_ns, now_ns - flight->input.time_ns);
    if (stage->config.budget_ns > 0 && launch_ns + compute_ns > stage->config.budget_ns)
        counter_add(&record->over_budget, 1);

    const struct span spans[SPANS_PER_FLIGHT] = {
        {.start_ns = flight->taken_ns, .duration_ns = launch_ns, .number = WHO_LAUNCH},
        {.start_ns = flight->launched_ns, .duration_ns = compute_ns, .number = WHO_COMPUTE},
        {flight->taken_ns, launch_ns + compute_ns, flight->input.sequence,
         (uint32_t)min_i64(flight->input.age_ns, UINT32_MAX), .flags = SPAN_TICK | (flight->is_spent ? SPAN_MISSED : 0),
         .detail = (uint8_t)lane},
    };
    for (size_t i = 0; i < SPANS_PER_FLIGHT; i++)
        recording_add(&stage->recording, &spans[i]);
}

void stage_end_flight(struct stage *stage, struct flight *flight, size_t lane, const void *result, int64_t now_ns)
{
    if (!stage_drop_if_late(stage, flight, now_ns) && flight->input.sequence < stage->published) {
        counter_add(&stage->record->superseded, 1); /* by one that overtook it in another lane */
    } else if (!flight->is_spent) {
        if (result)
            memcpy(tct_writer_borrow(stage->output), result, stage->output_size);
        tct_writer_publish(stage->output, flight->input.time_ns);
        stage->published = flight->input.sequence;
        counter_add(&stage->record->published, 1);
    }
    record_flight(stage, flight, lane, now_ns);
}

void stage_compute_on_cpu(struct stage *stage, const void *input, const struct tct_sample *sample)
{
    struct flight flight;
    if (!stage_begin_flight(stage, &flight, sample))
        return;
    struct kernel *kernel = stage->runtime->kernel;
    const int code = stage->config.binding.cpu(input, tct_writer_borrow(stage->output), stage->config.binding.context);
    kernel->account(kernel, &stage->quitting, false, stage->config.budget_ns);
    if (code != 0)
        stage_fail_flight(stage, &flight, TCT_TASK_FAILED, code);
    stage_end_flight(stage, &flight, 0, NULL, kernel_now(kernel));
}
