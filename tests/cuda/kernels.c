/* What the example's and the GPU check's .cu files do, for the test double. */
#include "kernels.h"

#include "double.h"

#include <cuda.h>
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
    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context);
}

int plain_step(const void *input, void *output, void *context)
{
    return mlp_on_cpu(input, output, ((struct plain_loop *)context)->mlp);
}

void plain_close(struct plain_loop *loop)
{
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
