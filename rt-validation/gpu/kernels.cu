/* The GPU check's own device code. */
#include "kernels.h"

#include <cstring>
#include <cuda_runtime.h>

static const size_t INPUT_BYTES = sizeof(float[MLP_INPUTS]);
static const size_t OUTPUT_BYTES = sizeof(float[MLP_OUTPUTS]);

int plain_open(plain_loop *loop)
{
    cudaStream_t stream = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    loop->stream = stream;
    cudaMallocHost(&loop->on_host, INPUT_BYTES + OUTPUT_BYTES);
    cudaMalloc(&loop->on_device, INPUT_BYTES + OUTPUT_BYTES);
    const int error = cudaGetLastError();
    return error ? error : mlp_upload(loop->mlp);
}

int plain_step(const void *input, void *output, void *context)
{
    auto *loop = static_cast<plain_loop *>(context);
    auto stream = static_cast<cudaStream_t>(loop->stream);
    const tct_gpu_job job = {stream, loop->on_device, loop->on_device + MLP_INPUTS, INPUT_BYTES, OUTPUT_BYTES, nullptr,
                             0};
    memcpy(loop->on_host, input, INPUT_BYTES);
    cudaMemcpyAsync(loop->on_device, loop->on_host, INPUT_BYTES, cudaMemcpyHostToDevice, stream);
    const int error = mlp_on_gpu(&job, loop->mlp);
    cudaMemcpyAsync(loop->on_host + MLP_INPUTS, job.output, OUTPUT_BYTES, cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
    memcpy(output, loop->on_host + MLP_INPUTS, OUTPUT_BYTES);
    return error ? error : cudaGetLastError();
}

void plain_close(plain_loop *loop)
{
    mlp_unload(loop->mlp);
    cudaFree(loop->on_device);
    cudaFreeHost(loop->on_host);
    cudaStreamDestroy(static_cast<cudaStream_t>(loop->stream));
}

__global__ static void churn(float *output)
{
    float value = threadIdx.x;
    for (int i = 0; i < 20000; i++)
        value = fmaf(value, 0.999F, 1);
    if (value < 0) /* never, but the compiler cannot tell */
        *output = value;
}

int saturate(const tct_gpu_job *job, void *)
{
    churn<<<8192, 256, 0, static_cast<cudaStream_t>(job->stream)>>>(static_cast<float *>(job->output));
    return cudaGetLastError();
}

__global__ static void trap_if_nan(const float *input)
{
    if (isnan(*input))
        __trap();
}

int trap_on_nan(const tct_gpu_job *job, void *)
{
    trap_if_nan<<<1, 1, 0, static_cast<cudaStream_t>(job->stream)>>>(static_cast<const float *>(job->input));
    return cudaGetLastError();
}

__device__ static int64_t device_now_ns()
{
    int64_t now_ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_ns));
    return now_ns;
}

__global__ static void linger(int64_t duration_ns)
{
    for (const int64_t began_ns = device_now_ns(); device_now_ns() - began_ns < duration_ns;)
        continue;
}

int launch_long_kernel(const plain_loop *loop, int64_t duration_ns)
{
    linger<<<1, 1, 0, static_cast<cudaStream_t>(loop->stream)>>>(duration_ns);
    return cudaGetLastError();
}

int await_stream(void *stream)
{
    return cudaStreamSynchronize(static_cast<cudaStream_t>(stream));
}

bool is_stream_done(void *stream)
{
    return cudaStreamQuery(static_cast<cudaStream_t>(stream)) != cudaErrorNotReady;
}

int begin_global_capture(void *stream)
{
    return cudaStreamBeginCapture(static_cast<cudaStream_t>(stream), cudaStreamCaptureModeGlobal);
}

int end_capture(void *stream)
{
    cudaGraph_t graph = nullptr;
    const cudaError_t error = cudaStreamEndCapture(static_cast<cudaStream_t>(stream), &graph);
    return error ? error : cudaGraphDestroy(graph);
}
