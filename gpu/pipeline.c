/* A stage's thread. */
#include "base/text.h"
#include "base/util.h"
#include "gpu/stage.h"

#include <tactus/units.h>

enum {
    WARM_UP_RUNS = 2, /* of each lane, before the capture and again after it */
    CAPTURE_TRIES = 3,
    HUNG_DEADLINES = 10,
};

static const int64_t WARM_UP_NS = 60 * TCT_S; /* the first launch may compile its kernels */
static const int64_t LEAST_HUNG_NS = TCT_S;
static const int64_t LONGEST_WAIT_NS = 100 * TCT_MS;

static struct lane_work work_of(const struct stage *stage)
{
    return (struct lane_work){stage->config.binding.gpu, stage->config.binding.context,         NULL, stage->input_size,
                              stage->output_size,        counter_read(&stage->record->is_graph)};
}

static bool give_up(struct device_report *report, const char *what, int code)
{
    text_format(report->text, sizeof report->text, code ? "%s returned %d" : "%s", what, code);
    report->result = DEVICE_ERROR;
    return false;
}

/* The first `forgiven` runs may give an error code. */
static bool run_on_zeros(struct stage *stage, int forgiven, struct device_report *report)
{
    const struct lane_work work = work_of(stage);
    for (int run = 0, code; run < WARM_UP_RUNS * (int)stage->lanes.count; run++) {
        const size_t lane = (size_t)run / WARM_UP_RUNS;
        if (lanes_launch(&stage->lanes, lane, &work, &code, report) != DEVICE_OK)
            return false;
        if (lanes_await(&stage->lanes, lane, hal_now() + WARM_UP_NS, report) != DEVICE_OK)
            return report->result == DEVICE_PENDING ? give_up(report, "its warm-up did not finish", 0) : false;
        if (code != 0 && run >= forgiven)
            return give_up(report, "in the warm-up, its GPU function", code);
    }
    return true;
}

/* Returns whether every lane has its graph. */
static bool capture_lanes(struct stage *stage, struct device_report *report)
{
    const struct device *device = stage->gpu->device;
    const struct lane_work work = work_of(stage);
    for (struct lane *lane = stage->lanes.each; lane < stage->lanes.each + stage->lanes.count; lane++)
        if (!lane->graph && device->ops->capture(device, lane, &work, report) != DEVICE_OK)
            return false;
    return true;
}

/* A function that cannot be captured is called for each input instead, and the report says so. One failure does not
 * show that, since any thread that synchronizes the device spoils a capture. The CUDA runtime keeps a failed capture's
 * error for whoever asks next, which is that function. */
static bool warm_up(struct stage *stage, struct device_report *report)
{
    counter_set(&stage->record->is_graph, false);
    if (!run_on_zeros(stage, 0, report))
        return false;
    if (stage->config.binding.no_graph)
        return run_on_zeros(stage, 0, report);
    bool is_graph = false;
    for (int tries = 0; tries < CAPTURE_TRIES && !is_graph; tries++) {
        is_graph = capture_lanes(stage, report);
        counter_set(&stage->record->is_graph, is_graph);
        if (report->result == DEVICE_LOST || !run_on_zeros(stage, !is_graph, report))
            return false;
    }
    return true;
}

static bool is_quitting(const struct stage *stage)
{
    return atomic_load(&stage->quitting);
}

/* Waking a thread takes as long as a small model does. So around the time at which the next input is expected, it
 * spins. */
static const void *await_input(struct stage *stage, int64_t until_ns, struct tct_sample *sample)
{
    const struct kernel *kernel = stage->runtime->kernel;
    const int64_t spin_ns = kernel_spin_ns(kernel, min_i64(stage->config.spin_ns.value, stage->spacing_ns / 8));
    const int64_t expected_ns = stage->arrived_ns + stage->spacing_ns;
    const int64_t now_ns = kernel_now(kernel);
    const void *input = NULL;
    if (now_ns >= until_ns || (now_ns >= expected_ns - spin_ns && now_ns < expected_ns + spin_ns))
        reader_take(stage->input, true, &input, sample);
    else
        reader_await(stage->input,
                     now_ns < expected_ns - spin_ns && spin_ns > 0 ? min_i64(until_ns, expected_ns - spin_ns)
                                                                   : until_ns,
                     &stage->quitting, &input, sample);
    if (input) {
        stage->spacing_ns = (sample->time_ns - stage->input_time_ns) / (int64_t)(sample->sequence - stage->taken);
        stage->input_time_ns = sample->time_ns;
        stage->arrived_ns = borrowed_shown_ns(input);
    }
    return input;
}

/* These three give false, with the reason in the report, once the GPU is of no more use. */
static bool launch(struct stage *stage, size_t lane, const void *input, const struct tct_sample *sample,
                   struct device_report *report)
{
    struct flight *flight = &stage->flights[lane];
    if (!stage_begin_flight(stage, flight, sample))
        return true;
    memcpy(stage->lanes.each[lane].host_input, input, stage->input_size);
    const struct lane_work work = work_of(stage);
    int code;
    const enum device_result result = lanes_launch(&stage->lanes, lane, &work, &code, report);
    flight->launched_ns = hal_now();
    if (result != DEVICE_OK || code != 0)
        stage_fail_flight(stage, flight, result != DEVICE_OK ? TCT_GPU_ERROR : TCT_TASK_FAILED, code);
    return result == DEVICE_OK;
}

/* Lowers `*pause_ns` to when the lane is worth another look. */
static bool poll_lane(struct stage *stage, size_t lane, int64_t *pause_ns, struct device_report *report)
{
    struct flight *flight = &stage->flights[lane];
    const int64_t busy_ns = hal_now() - flight->launched_ns;
    const int64_t own_pause_ns = lanes_pause_ns(busy_ns, stage->config.spin_ns.value);
    const enum device_result result = lanes_poll(&stage->lanes, lane, own_pause_ns > 0, report);
    if (result == DEVICE_OK) {
        stage_end_flight(stage, flight, lane, stage->lanes.each[lane].host_output, hal_now());
    } else if (result == DEVICE_PENDING) {
        stage_drop_if_late(stage, flight, hal_now());
        *pause_ns = min_i64(*pause_ns, own_pause_ns);
        if (busy_ns >
            max_i64(LEAST_HUNG_NS, HUNG_DEADLINES * max_i64(stage->config.deadline_ns, stage->config.budget_ns)))
            return give_up(report, "the device has hung on an input", 0);
    } else {
        stage_fail_flight(stage, flight, TCT_GPU_ERROR, 0);
    }
    return result != DEVICE_LOST;
}

static bool serve_on_gpu(struct stage *stage, struct device_report *report)
{
    while (!is_quitting(stage)) {
        int64_t pause_ns = LONGEST_WAIT_NS;
        for (size_t lane = 0; lane < stage->lanes.count; lane++)
            if (stage->lanes.busy[lane] && !poll_lane(stage, lane, &pause_ns, report))
                return false;
        if (gpu_state(stage->gpu) != TCT_GPU_READY)
            return give_up(report, "", 0);

        const size_t lane = lanes_find_free(&stage->lanes);
        struct tct_sample sample;
        const void *input = lane < stage->lanes.count ? await_input(stage, hal_now() + pause_ns, &sample) : NULL;
        if (input && !launch(stage, lane, input, &sample, report))
            return false;
        if (lane == stage->lanes.count)
            hal_sleep(pause_ns);
    }
    for (size_t lane = 0; lane < stage->lanes.count; lane++)
        counter_add(&stage->record->superseded, stage->lanes.busy[lane] && !stage->flights[lane].is_spent);
    return true;
}

/* Returns whether it is to go on, on the CPU. */
static bool leave_gpu(struct stage *stage, struct device_report *report)
{
    for (size_t lane = 0; lane < stage->lanes.count; lane++)
        if (stage->lanes.busy[lane] && atomic_load(&stage->has_answered))
            stage_fail_flight(stage, &stage->flights[lane], TCT_GPU_ERROR, 0);
    if (report->result == DEVICE_LOST)
        gpu_fail(stage->gpu, report->text);
    struct tct_gpu_status status;
    gpu_read_status(stage->gpu, &status);
    return stage_lose_gpu(stage, status.state == TCT_GPU_READY ? report->text : status.reason);
}

static bool prepare_gpu(struct stage *stage, bool *has_started, struct device_report *report)
{
    const struct tct_stage_binding *binding = &stage->config.binding;
    if (gpu_state(stage->gpu) != TCT_GPU_READY || !binding->gpu)
        return give_up(report, "its binding has no GPU function", 0);
    if (!gpu_try_close_lanes(stage->gpu, &stage->lanes))
        return give_up(report, "the device has not finished its work of an earlier run", 0);
    const struct lane_shape shape = {stage->input_size, stage->output_size,
                                     stage->config.transfer == TCT_TRANSFER_MAPPED, true};
    if (gpu_open_lanes(stage->gpu, &stage->lanes, (size_t)stage->config.in_flight, shape, report) != DEVICE_OK)
        return false;
    const int code = binding->gpu_start ? binding->gpu_start(binding->context) : 0;
    *has_started = code == 0;
    return code == 0 ? warm_up(stage, report) : give_up(report, "its gpu_start", code);
}

void stage_run_thread(void *argument)
{
    struct stage *stage = argument;
    struct device_report report;
    bool has_started = false;
    const bool is_on_gpu = prepare_gpu(stage, &has_started, &report);
    bool is_on_cpu = !is_on_gpu && leave_gpu(stage, &report);
    if (is_on_gpu)
        counter_set(&stage->record->backend, TCT_STAGE_GPU);
    atomic_store(&stage->has_answered, true);

    if (is_on_gpu && !serve_on_gpu(stage, &report))
        is_on_cpu = leave_gpu(stage, &report);
    while (stage->start_result.status == TCT_OK && !is_quitting(stage)) {
        lanes_poll_all(&stage->lanes); /* others need to know if the device gets over a hang */
        struct tct_sample sample;
        const void *input = await_input(stage, kernel_now(stage->runtime->kernel) + LONGEST_WAIT_NS, &sample);
        if (input && is_on_cpu)
            stage_compute_on_cpu(stage, input, &sample);
        else if (input && stage_begin_flight(stage, stage->flights, &sample))
            stage_fail_flight(stage, stage->flights, TCT_GPU_ERROR, 0);
    }

    /* What the device may still be using is left alone, by the program's own hook too. */
    if (gpu_close_lanes(stage->gpu, &stage->lanes) && has_started && stage->config.binding.gpu_stop)
        stage->config.binding.gpu_stop(stage->config.binding.context);
}
