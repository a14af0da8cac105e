/* What a stage does when things go wrong on the device, or when the program uses the device too. The tests show these
 * against a double of the driver; here they meet the real one. */
#include "check.h"
#include "kernels.h"

#include <math.h>

static struct mlp mlp;
static struct tct_error error;
static struct tct_runtime *runtime;
static struct tct_writer *writer;
static struct tct_reader *reader;

static struct mlp own_mlp;
static struct plain_loop own = {.mlp = &own_mlp}; /* the program's own use of the device */

static void start(tct_gpu_fn *function)
{
    const struct tct_table table = {
        .realtime = TCT_REALTIME_BEST_EFFORT, .stop_timeout_ns = 400 * TCT_MS, .telemetry.readers = TCT_READERS_NONE};
    must(tct_open_table(&table, TCT_TIME_REAL, &runtime, &error), &error);
    struct tct_stage_config stage = {
        "policy", "cuda0", "in", "out", .in_flight = 2, .fallback = TCT_STAGE_FALLBACK_CPU, .binding = mlp_init(&mlp)};
    stage.binding.gpu = function;
    add_gpu_and_channels(runtime);
    must(tct_stage_add(runtime, &stage, &error), &error);
    must(tct_writer_open(runtime, "in", sizeof(float[MLP_INPUTS]), &writer, &error), &error);
    must(tct_reader_open(runtime, "out", sizeof(float[MLP_OUTPUTS]), &reader, &error), &error);
    must(tct_start(runtime, &error), &error);
}

static struct tct_stage_stats stats(void)
{
    struct tct_stage_stats stage;
    must(tct_stage_stats_read(runtime, "policy", &stage), NULL);
    return stage;
}

/* Sends a few inputs, and checks each output and where it was computed. */
static void expect_outputs(const char *name, enum tct_stage_backend backend, bool is_graph)
{
    static uint32_t seed = 11;
    for (int round = 0; round < 10; round++) {
        float input[MLP_INPUTS];
        float output[MLP_OUTPUTS];
        for (int i = 0; i < MLP_INPUTS; i++)
            input[i] = mlp_random(&seed);
        must(tct_writer_write(writer, input), NULL);
        if (tct_reader_wait(reader, 10 * TCT_S, output, NULL) != TCT_OK)
            die("%s: an input was not answered", name);
        compare_with_twin(name, &mlp, input, output);
    }
    if (stats().backend != backend || stats().is_graph != is_graph)
        die("%s: the stage did not run as it should", name);
}

static void open_own(void)
{
    if (plain_open(&own) != 0)
        die("the program cannot use the device itself");
}

static int run_and_wait(const struct tct_gpu_job *job, void *context)
{
    const int code = mlp_on_gpu(job, context);
    return code ? code : await_stream(job->stream);
}

static bool function_that_waits(bool unused)
{
    (void)unused;
    start(run_and_wait);
    expect_outputs("a function that waits", TCT_STAGE_GPU, false);
    must(tct_close(runtime), NULL);
    puts("A function that cannot be captured is called for each input.");
    return true;
}

static bool capture_of_the_program(bool unused)
{
    (void)unused;
    open_own();
    if (begin_global_capture(own.stream) != 0)
        die("the program cannot begin a capture");
    start(mlp_on_gpu);
    expect_outputs("beside a capture", TCT_STAGE_GPU, true);
    must(tct_close(runtime), NULL);
    if (end_capture(own.stream) != 0)
        die("the program's capture was spoilt");
    puts("A whole run leaves the program's own capture intact.");
    return true;
}

static bool long_kernel_of_the_program(bool unused)
{
    (void)unused;
    open_own();
    start(mlp_on_gpu);
    if (launch_long_kernel(&own, 1500 * TCT_MS) != 0)
        die("the program cannot launch a kernel");
    expect_outputs("beside a long kernel", TCT_STAGE_GPU, true);
    must(tct_close(runtime), NULL);
    if (is_stream_done(own.stream))
        die("the stage or its stop waited for the program's long kernel");
    puts("The program's own long kernel holds up neither an input nor the stop.");
    return await_stream(own.stream) == 0;
}

static int run_or_trap(const struct tct_gpu_job *job, void *context)
{
    const int code = trap_on_nan(job, context);
    return code ? code : mlp_on_gpu(job, context);
}

static bool kernel_that_fails(bool unused)
{
    (void)unused;
    start(run_or_trap);
    expect_outputs("before a failure", TCT_STAGE_GPU, true);
    const int64_t began_ns = now_ns();
    must(tct_writer_write(writer, (float[MLP_INPUTS]){NAN}), NULL);
    while (!stats().fell_back)
        if (nanosleep(&(struct timespec){0, TCT_MS}, NULL) != 0 || now_ns() - began_ns > 10 * TCT_S)
            die("the stage did not notice that its kernel had failed");
    const int64_t noticed_ns = now_ns() - began_ns;
    expect_outputs("after a failure", TCT_STAGE_CPU, false);
    struct tct_gpu_status gpu;
    must(tct_gpu_status_read(runtime, "cuda0", &gpu), NULL);
    must(tct_close(runtime), NULL);
    printf("%.0f ms after a kernel failed, the stage was on the CPU: %s\n", (double)noticed_ns / 1e6, gpu.reason);
    return gpu.state == TCT_GPU_FAILED;
}

void check_mishaps(void)
{
    if (!in_own_process(function_that_waits, false) || !in_own_process(capture_of_the_program, false) ||
        !in_own_process(long_kernel_of_the_program, false) || !in_own_process(kernel_that_fails, false))
        die("the stage did not get over a mishap");
}
