/* Pipeline stages, against the test double of the driver. */
#include "cuda/double.h"
#include "support/gate.h"

#include <stdlib.h>
#include <string.h>

#define CHANNELS "channels: [{name: in, kind: latest, size: 4}, {name: out, kind: latest, size: 4}]\n"
#define TABLE(gpu, stage)                       \
    CHANNELS "gpus: [{name: cuda0, " gpu "}]\n" \
             "stages: [{name: policy, gpu: cuda0, input: in, output: out, " stage "}]\n"

enum {
    ILLEGAL_ADDRESS = 700,
    POISON = 13,     /* an input that the functions refuse */
    SLOW = 1000000,  /* one whose kernel waits at the gate */
    CPU_MARK = 1000, /* added by the CPU function, where the kernel adds 1 */
};

static struct tct_runtime *runtime;
static struct tct_writer *writer;
static struct tct_reader *reader;
static struct gate gate;
static struct tct_error error;
static _Atomic int starts, stops, gpu_code;

static void add_one(const struct double_arguments *on)
{
    if (*(const int *)on->input == SLOW)
        wait_at_gate(&gate, NULL, NULL);
    *(int *)on->output = *(const int *)on->input + 1;
}

static int on_gpu(const struct tct_gpu_job *job, void *waits)
{
    int code = double_launch(job->stream, add_one, (struct double_arguments){job->input, job->output, 4, 4});
    return code ? code : waits ? double_synchronize(job->stream) : gpu_code;
}

static int on_cpu(const void *input, void *output, void *context)
{
    *(int *)output = *(const int *)input + CPU_MARK;
    return *(const int *)input == POISON;
}

static int count_start(void *context)
{
    starts++;
    return 0;
}

static void count_stop(void *context)
{
    stops++;
}

static struct tct_stage_binding binding = {on_gpu, on_cpu, NULL, count_start, count_stop};

static void prepare(struct tct_runtime *opened)
{
    runtime = opened;
    assert_ok(tct_stage_bind(runtime, "policy", &binding, NULL));
    assert_ok(tct_writer_open(runtime, "in", sizeof(int), &writer, NULL));
    assert_ok(tct_reader_open(runtime, "out", sizeof(int), &reader, NULL));
}

static void start(const char *table)
{
    prepare(open_real(table));
    started(runtime);
}

static void put(int value)
{
    assert_ok(tct_writer_write(writer, &value));
}

static int next_output(void)
{
    int value;
    assert_ok(tct_reader_wait(reader, -1, &value, NULL));
    return value;
}

static struct tct_stage_stats stage_stats(void)
{
    struct tct_stage_stats stats;
    assert_ok(tct_stage_stats_read(runtime, "policy", &stats));
    return stats;
}

static void close_and_find_nothing_left(void)
{
    tct_close(runtime);
    ck_assert(cuda_double.resources == 0 && starts == stops);
}

TEST_EACH(a_warm_stage_replays_its_graph_and_an_output_has_its_inputs_time, 2)
{
    start(_i ? TABLE("", "in_flight: 2, transfer: mapped") : TABLE("", "in_flight: 2"));
    const int warm_up_launches = cuda_double.kernels_launched;
    ck_assert(warm_up_launches > 0 && starts == 1);
    assert_status(tct_reader_read(reader, &(int){0}, NULL), TCT_EMPTY);
    for (int i = 0, output; i < 200; i++) {
        const int64_t measured_ns = tct_now(runtime) - TCT_MS;
        *(int *)tct_writer_borrow(writer) = i;
        assert_ok(tct_writer_publish(writer, measured_ns));
        struct tct_sample sample;
        assert_ok(tct_reader_wait(reader, -1, &output, &sample));
        ck_assert(output == i + 1 && sample.time_ns == measured_ns);
    }
    assert_ok(tct_stop(runtime, NULL));
    const struct tct_stage_stats stats = stage_stats();
    ck_assert(stats.backend == TCT_STAGE_GPU && stats.is_graph && !stats.fell_back && stats.published == 200);
    ck_assert(stats.compute_ns.count == 200 && stats.wait_ns.min >= TCT_MS && stats.total_ns.min > stats.wait_ns.min);
    ck_assert(cuda_double.kernels_launched == warm_up_launches && (cuda_double.copies == 0) == _i);

    char *trace;
    FILE *memory = open_memstream(&trace, &(size_t){0});
    assert_ok(tct_trace_json(runtime, memory));
    fclose(memory);
    ck_assert(strstr(trace, "\"launch\"") && strstr(trace, "\"compute\"") && strstr(trace, "policy"));
    free(trace);
    started(runtime);
    put(7);
    ck_assert_int_eq(next_output(), 8);
    close_and_find_nothing_left();
}

TEST(a_device_that_cannot_write_a_word_from_a_stream_gets_events)
{
    cuda_double.refuses_words = true;
    cuda_double.kernel_delay_ns = TCT_MS;
    start(TABLE("", "transfer: mapped"));
    put(1);
    ck_assert(next_output() == 2 && stage_stats().is_graph);
    close_and_find_nothing_left();
}

TEST_EACH(a_function_that_cannot_or_must_not_be_captured_is_called_for_each_input, 2)
{
    binding.no_graph = _i;
    binding.context = _i ? NULL : &binding;
    start(TABLE("", ""));
    const int launches = cuda_double.kernels_launched;
    put(1);
    ck_assert(next_output() == 2 && cuda_double.kernels_launched == launches + 1);
    ck_assert(!stage_stats().is_graph && stage_stats().backend == TCT_STAGE_GPU && !cuda_double.graphs_launched);
    close_and_find_nothing_left();
}

TEST(the_newest_input_wins)
{
    start(TABLE("", ""));
    put(SLOW);
    await(gate.entered);
    for (int i = 1; i <= 10; i++)
        put(i);
    gate.open = true;
    while (next_output() != 11)
        continue;
    assert_ok(tct_stop(runtime, NULL));
    ck_assert(stage_stats().published == 2 && stage_stats().superseded == 9);
    close_and_find_nothing_left();
}

TEST(a_result_that_is_overtaken_is_not_published)
{
    start(TABLE("", "in_flight: 2"));
    put(SLOW);
    await(gate.entered);
    put(1);
    ck_assert_int_eq(next_output(), 2);
    gate.open = true;
    await(stage_stats().superseded == 1);
    ck_assert_uint_eq(stage_stats().published, 1);
    close_and_find_nothing_left();
}

TEST(a_late_result_is_counted_while_it_is_awaited_and_never_published)
{
    start(TABLE("", "deadline: 300ms"));
    put(SLOW);
    await(stage_stats().late == 1);
    gate.open = true;
    await(stage_stats().total_ns.count == 1);
    assert_status(tct_reader_read(reader, &(int){0}, NULL), TCT_EMPTY);
    ck_assert(stage_stats().late == 1 && stage_stats().published == 0);
    close_and_find_nothing_left();
}

TEST(an_error_of_the_function_loses_only_that_input)
{
    binding.no_graph = true;
    start(TABLE("", ""));
    gpu_code = 5;
    put(1);
    await(stage_stats().errors == 1);
    gpu_code = 0;
    put(2);
    ck_assert_int_eq(next_output(), 3);
    close_and_find_nothing_left();
}

static const char *const failing_tables[] = {TABLE("", "fallback: cpu"), TABLE("", "fallback: cpu, transfer: mapped"),
                                             TABLE("", "")};

TEST_EACH(when_the_gpu_fails_in_mid_run_the_stage_falls_back_or_says_that_it_has_stopped, LENGTH(failing_tables))
{
    const bool falls_back = strstr(failing_tables[_i], "fallback");
    start(failing_tables[_i]);
    cuda_double.holds_kernels = true;
    const int begun = cuda_double.kernels_begun;
    put(1);
    await(cuda_double.kernels_begun > begun);
    cuda_double.context_error = ILLEGAL_ADDRESS;
    await(stage_stats().backend == (falls_back ? TCT_STAGE_CPU : TCT_STAGE_NONE));
    put(2);
    ck_assert(!falls_back || next_output() == 2 + CPU_MARK);
    await(stage_stats().errors == 2U - falls_back);
    assert_ok(tct_stop(runtime, NULL));

    json_t *report = report_of(runtime);
    ck_assert(json_is_true(json_at(report, "stages.0.fell_back")) == falls_back);
    ck_assert_int_eq(number_at(report, "stages.0.published"), falls_back);
    assert_has(text_at(report, "stages.0.reason"), "CUDA_ERROR_ILLEGAL_ADDRESS");
    ck_assert_str_eq(text_at(report, "gpus.0.state"), "failed");
    json_decref(report);
    close_and_find_nothing_left();
}

TEST_EACH(a_device_that_hangs_is_left_for_the_cpu_and_used_again_once_it_recovers, 2)
{
    start("stop_timeout: 400ms\n" TABLE("", "fallback: cpu"));
    put(SLOW);
    await(stage_stats().fell_back);
    for (int restart = 0; restart < 2 * _i; restart++) {
        put(1);
        ck_assert_int_eq(next_output(), 1 + CPU_MARK);
        assert_ok(tct_stop(runtime, NULL));
        started(runtime);
        ck_assert(stops == 0 && stage_stats().fell_back);
    }
    gate.open = true;
    assert_ok(tct_stop(runtime, NULL));
    started(runtime);
    ck_assert(stage_stats().backend == TCT_STAGE_GPU && stops == !_i);
    stops += _i;
    close_and_find_nothing_left();
}

TEST(a_task_that_hangs_the_device_does_not_hold_up_a_stages_stop)
{
    start("stop_timeout: 200ms\n" TABLE("", ""));
    const int slow = SLOW;
    const struct tct_gpu_work work = {on_gpu, &slow, sizeof slow, NULL, sizeof slow};
    const struct tct_task task = {.result_size = sizeof slow, &work};
    assert_ok(tct_submit_auto(runtime, &(struct tct_task_options){TCT_INTENT_CPU_OR_GPU}, &task, NULL));
    await(gate.entered);
    assert_ok(tct_stop(runtime, NULL));
    tct_close(runtime);
}

static int wait_in_lane_1(const struct tct_gpu_job *job, void *context)
{
    static int last_error; /* as the CUDA runtime keeps it */
    const int code = on_gpu(job, job->lane == 1 ? &last_error : NULL);
    const int earlier = last_error;
    last_error = code;
    return code ? code : earlier;
}

TEST(a_capture_that_fails_in_one_lane_leaves_no_graph_in_use_and_no_error)
{
    binding.gpu = wait_in_lane_1;
    start(TABLE("", "in_flight: 2"));
    put(1);
    ck_assert(next_output() == 2 && !stage_stats().is_graph && cuda_double.graphs_launched == 0);
    close_and_find_nothing_left();
}

TEST(a_start_without_a_usable_gpu_or_a_fallback_fails_and_names_the_cause)
{
    runtime = open_real(TABLE("device: 7", ""));
    assert_status(tct_start(runtime, &error), TCT_UNBOUND);
    prepare(runtime);
    assert_status(tct_start(runtime, &error), TCT_NO_GPU);
    assert_has(error.message, "stage \"policy\" cannot use GPU \"cuda0\": there is no device 7");
    close_and_find_nothing_left();

    gpu_code = 5;
    prepare(open_real(TABLE("", "")));
    assert_status(tct_start(runtime, &error), TCT_NO_GPU);
    assert_has(error.message, "in the warm-up, its GPU function returned 5");
    gpu_code = 0;
    started(runtime);
    close_and_find_nothing_left();
}

TEST_EACH(whichever_call_of_the_driver_fails_the_outputs_stay_right, 2)
{
    int failures = 0;
    for (bool was_reached = true; was_reached; failures++) {
        cuda_double.failing_call_in = failures + 1;
        start(_i ? TABLE("buffer: 4, streams: 1", "fallback: cpu, transfer: mapped")
                 : TABLE("buffer: 4, streams: 1", "fallback: cpu"));
        int output;
        do
            put(1);
        while (tct_reader_wait(reader, 10 * TCT_MS, &output, NULL) != TCT_OK);
        assert_ok(tct_stop(runtime, NULL));
        was_reached = cuda_double.failing_call_in == 0;
        ck_assert(output == 2 || (output == 1 + CPU_MARK && stage_stats().fell_back));
        ck_assert(was_reached || stage_stats().is_graph);
        close_and_find_nothing_left();
    }
    ck_assert_int_gt(failures, 40);
}

TEST(a_stage_is_added_and_removed_while_the_runtime_runs)
{
    runtime = started(open_real(CHANNELS "gpus: [{name: cuda0}]"));
    struct tct_stage_config config = {"policy", "cuda0", "in", "out"};
    assert_status(tct_stage_add(runtime, &config, NULL), TCT_UNBOUND);
    config.binding = binding;
    assert_ok(tct_writer_open(runtime, "in", sizeof(int), &writer, NULL));
    assert_ok(tct_reader_open(runtime, "out", sizeof(int), &reader, NULL));
    put(0);
    for (int round = 1; round < 4; round++) {
        assert_ok(tct_stage_add(runtime, &config, NULL));
        put(round);
        while (next_output() != round + 1)
            continue;
        assert_status(tct_stage_bind(runtime, "policy", &binding, NULL), TCT_RUNNING);
        assert_status(tct_gpu_remove(runtime, "cuda0", NULL), TCT_BUSY);
        ck_assert_uint_le(stage_stats().superseded, 1);
        assert_ok(tct_stage_remove(runtime, "policy", NULL));
        ck_assert_int_eq(stops, round);
    }
    close_and_find_nothing_left();
}

static int hold_at_gate(const void *input, void *output, void *context)
{
    return wait_at_gate(&gate, NULL, NULL);
}

TEST(a_stage_and_an_executor_that_are_stuck_are_named_and_a_later_stop_succeeds)
{
    binding = (struct tct_stage_binding){.cpu = hold_at_gate};
    start("stop_timeout: 50ms\nlow_latency: [{name: uplink}]\n" TABLE("", "fallback: cpu"));
    put(1);
    const struct tct_task held = gated(&gate);
    ck_assert(tct_dispatch_auto(runtime, &(struct tct_task_options){TCT_INTENT_LOW_LATENCY, "uplink"}, &held).accepted);
    await(gate.entered == 2);
    assert_status(tct_stage_remove(runtime, "policy", NULL), TCT_STUCK);
    assert_status(tct_low_latency_remove(runtime, "uplink", NULL), TCT_STUCK);
    assert_status(tct_stop(runtime, &error), TCT_STUCK);
    ck_assert(strstr(error.message, "stage \"policy\" has not returned") &&
              strstr(error.message, "executor \"uplink\""));
    gate.open = true;
    await(tct_stop(runtime, NULL) == TCT_OK);
    await(cuda_double.resources == 0); /* so short a stop may not have waited for the frees */
    close_and_find_nothing_left();
}

static int meddle(const void *input, void *output, void *context)
{
    assert_status(tct_stop(runtime, NULL), TCT_BUSY);
    assert_status(tct_stage_remove(runtime, "policy", NULL), TCT_BUSY);
    assert_status(tct_gpu_remove(runtime, "cuda0", NULL), TCT_BUSY);
    assert_status(tct_stage_bind(runtime, "policy", &binding, NULL), TCT_BUSY);
    assert_ok(tct_pool_resize(runtime, 1, 2, NULL));
    gate.entered++;
    return 0;
}

static int meddle_on_gpu(const struct tct_gpu_job *job, void *context)
{
    return meddle(NULL, NULL, NULL);
}

TEST_EACH(no_function_of_a_stage_or_a_gpu_task_can_deadlock_a_stop, 2)
{
    binding = (struct tct_stage_binding){_i ? meddle_on_gpu : NULL, meddle};
    start(TABLE("", "fallback: cpu"));
    put(1);
    next_output();
    const struct tct_gpu_work work = {meddle_on_gpu};
    struct tct_future future;
    assert_ok(tct_submit_auto(runtime, &(struct tct_task_options){TCT_INTENT_CPU_OR_GPU},
                              &(struct tct_task){.gpu = &work}, &future));
    assert_ok(outcome_of(runtime, future));
    ck_assert_int_ge(gate.entered, 2);
    close_and_find_nothing_left();
}

TEST(on_virtual_time_the_cpu_function_takes_its_budget)
{
    prepare(open_sim(TABLE("", "budget: 2ms, deadline: 3ms")));
    started(runtime);
    int output;
    struct tct_sample sample;
    put(1);
    assert_ok(tct_sim_advance(runtime, 2 * TCT_MS - 1));
    assert_status(tct_reader_read(reader, &output, NULL), TCT_EMPTY);
    assert_ok(tct_sim_advance(runtime, 1));
    assert_ok(tct_reader_read(reader, &output, &sample));
    ck_assert(output == 1 + CPU_MARK && sample.age_ns == 2 * TCT_MS);

    put(POISON);
    assert_ok(tct_sim_advance(runtime, TCT_US));
    put(2); /* which has to wait its turn, and so ends late */
    assert_ok(tct_sim_advance(runtime, 10 * TCT_MS));
    const struct tct_stage_stats stats = stage_stats();
    ck_assert(stats.published == 1 && stats.errors == 1 && stats.late == 1 && stats.fell_back);
    close_and_find_nothing_left();
}
