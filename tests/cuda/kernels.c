/* What the example's and the GPU check's .cu files do, for the test double. */
#include "kernels.h"

#include "double.h"

#include <cuda.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

static const size_t INPUT_BYTES = sizeof(float[MLP_INPUTS]);
static const size_t OUTPUT_BYTES = sizeof(float[MLP_OUTPUTS]);

static void apply(const struct double_arguments *on)
{
    mlp_on_cpu(on->input, on->output, (void *)on->context);
    ((float *)on->output)[MLP_OUTPUTS - 1] += getenv("DOUBLE_MISCOMPUTES") ? 0.001F : 0;
}

int mlp_upload(void *context)
{
    return 0;
}

int mlp_on_gpu(const struct tct_gpu_job *job, void *context)
{
    return double_launch(job->stream, apply,
                         (struct double_arguments){job->input, job->output, INPUT_BYTES, OUTPUT_BYTES, context});
}

void mlp_unload(void *context)
{
}

int plain_open(struct plain_loop *loop)
{
    CUcontext context;
    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
           cuStreamCreateWithPriority((CUstream *)&loop->stream, CU_STREAM_NON_BLOCKING, 0) ||
           cuMemAlloc((CUdeviceptr *)&loop->on_device, INPUT_BYTES);
}

int plain_step(const void *input, void *output, void *context)
{
    return mlp_on_cpu(input, output, ((struct plain_loop *)context)->mlp);
}

void plain_close(struct plain_loop *loop)
{
    cuMemFree((uintptr_t)loop->on_device);
    cuStreamDestroy(loop->stream);
    cuDevicePrimaryCtxRelease(0);
}

static void take_a_while(const struct double_arguments *on)
{
    nanosleep(&(struct timespec){0, TCT_MS}, NULL);
}

int saturate(const struct tct_gpu_job *job, void *context)
{
    return double_launch(job->stream, take_a_while, (struct double_arguments){job->input, job->output});
}

static void trap_if_nan(const struct double_arguments *on)
{
    if (isnan(*(const float *)on->input))
        cuda_double.context_error = CUDA_ERROR_LAUNCH_FAILED;
}

int trap_on_nan(const struct tct_gpu_job *job, void *context)
{
    return double_launch(job->stream, trap_if_nan, (struct double_arguments){job->input, job->output, INPUT_BYTES});
}

static void linger(const struct double_arguments *on)
{
    nanosleep(on->context, NULL);
}

int launch_long_kernel(const struct plain_loop *loop, int64_t duration_ns)
{
    static struct timespec duration;
    duration = (struct timespec){duration_ns / TCT_S, duration_ns % TCT_S};
    return double_launch(loop->stream, linger,
                         (struct double_arguments){loop->on_device, loop->on_device, .context = &duration});
}

int await_stream(void *stream)
{
    return double_synchronize(stream);
}

bool is_stream_done(void *stream)
{
    return cuStreamQuery(stream) != CUDA_ERROR_NOT_READY;
}

int begin_global_capture(void *stream)
{
    return cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

int end_capture(void *stream)
{
    CUgraph graph;
    return cuStreamEndCapture(stream, &graph) || cuGraphDestroy(graph);
}
