/* The test double's entry points, as cuda.h declares them. */
#include "model.h"

#include <stdio.h>
#include <string.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cuda.h's names change between versions */

static CUresult enqueue(CUstream stream, struct operation operation)
{
    ADMIT(true);
    return stream_put(stream, operation);
}

CUresult cuInit(unsigned flags)
{
    is_initialised = true;
    return admit(false);
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
    *name = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    *text = "injected";
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = DOUBLE_VERSION;
    return admit(false);
}

CUresult cuDeviceGetCount(int *count)
{
    *count = DEVICES;
    return admit(false);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return ordinal < DEVICES ? admit(false) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    snprintf(name, (size_t)size, "Test double %d", device);
    return admit(false);
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device)
{
    *bytes = (size_t)8 << 30;
    return admit(false);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 8 : 0;
    return admit(false);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    ADMIT(false);
    *context = &contexts[device];
    contexts[device].retains++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    const int retains = contexts[device].retains--;
    require(retains > 0, "a context released too often");
    if (retains == 1)
        context_reset(&contexts[device]);
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    ADMIT(true);
    return context_synchronize(current);
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    ADMIT(false);
    current = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *most)
{
    *least = 0;
    *most = -5;
    return admit(true);
}

CUresult cuStreamCreateWithPriority(CUstream *created, unsigned flags, int priority)
{
    ADMIT(true);
    require(flags & CU_STREAM_NON_BLOCKING, "a stream that the default stream would hold up");
    *created = stream_create();
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream)
{
    return stream_destroy(stream);
}

/* The error is looked at last, since an operation that it cut short looks finished. */
static CUresult query(bool is_done)
{
    require(current != NULL, "a query without a current context");
    RETURN_ERROR(cuda_double.context_error);
    RETURN_ERROR(atomic_exchange(&cuda_double.query_error, 0));
    return is_done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamQuery(CUstream stream)
{
    RETURN_ERROR(stream_admit_query(stream));
    pthread_mutex_lock(&lock);
    const bool is_done = stream->done == stream->begun;
    pthread_mutex_unlock(&lock);
    return query(is_done);
}

CUresult cuEventQuery(CUevent event)
{
    RETURN_ERROR(admit_unsafe());
    pthread_mutex_lock(&lock);
    const struct CUevent_st state = *event;
    pthread_mutex_unlock(&lock);
    return state.is_captured ? CUDA_ERROR_CAPTURED_EVENT : query(state.pending == 0);
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    ADMIT(true);
    *event = make(sizeof **event);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    pthread_mutex_lock(&lock);
    while (event->pending > 0)
        pthread_cond_wait(&change, &lock);
    pthread_mutex_unlock(&lock);
    return unmake(event);
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    return enqueue(stream, (struct operation){EVENT, {.output = event}});
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    ADMIT(true);
    RETURN_ERROR(admit_unsafe());
    *address = (uintptr_t)allocate(size, false, false) | DEVICE_TAG;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address)
{
    RETURN_ERROR(admit_unsafe());
    return deallocate(follow(address, 0));
}

CUresult cuMemHostAlloc(void **memory, size_t size, unsigned flags)
{
    ADMIT(true);
    RETURN_ERROR(admit_unsafe());
    *memory = allocate(size, true, flags & CU_MEMHOSTALLOC_DEVICEMAP);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *memory)
{
    RETURN_ERROR(admit_unsafe());
    return deallocate(pinned(memory, 0));
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *memory, unsigned flags)
{
    ADMIT(true);
    *address = (uintptr_t)pinned(memory, 0) | DEVICE_TAG;
    return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t size, CUstream stream)
{
    return enqueue(stream, (struct operation){FILL, {NULL, follow(to, size), 0, size}, NULL, value});
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    return enqueue(stream, (struct operation){COPY, {pinned(from, size), follow(to, size), size, size}});
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    return enqueue(stream, (struct operation){COPY, {follow(from, size), pinned(to, size), size, size}});
}

#if DOUBLE_VERSION >= 11070
CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr to, cuuint32_t value, unsigned flags)
{
    if (cuda_double.refuses_words)
        return CUDA_ERROR_NOT_SUPPORTED;
    return enqueue(stream, (struct operation){WRITE_WORD, {.output = follow(to, sizeof value)}, NULL, value});
}
#endif

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    require(is_initialised, "a call before cuInit");
    const CUstreamCaptureMode earlier = thread_mode;
    thread_mode = *mode;
    *mode = earlier;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    ADMIT(true);
    pthread_mutex_lock(&lock);
    require(!stream->capture, "a second capture of one stream");
    stream->capture = make(sizeof *stream->capture);
    stream->capture_mode = mode;
    stream->capturer = pthread_self();
    stream->is_capture_spoilt = false;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    pthread_mutex_lock(&lock);
    *status = stream->is_capture_spoilt ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (!stream->capture)
        *status = CU_STREAM_CAPTURE_STATUS_NONE;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    pthread_mutex_lock(&lock);
    require(stream->capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED || pthread_equal(stream->capturer, pthread_self()),
            "a capture that is ended by another thread");
    const CUresult error = stream->is_capture_spoilt ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : admit(true);
    *graph = error ? NULL : stream->capture;
    if (error)
        unmake(stream->capture);
    stream->capture = NULL;
    pthread_mutex_unlock(&lock);
    return error;
}

#if DOUBLE_VERSION >= 11040
CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags)
{
    ADMIT(true);
    *executable = memcpy(make(sizeof *graph), graph, sizeof *graph);
    return CUDA_SUCCESS;
}
#endif

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    ADMIT(true);
    const struct CUgraph_st *graph = (const void *)executable;
    cuda_double.graphs_launched++;
    for (size_t i = 0; i < graph->count; i++)
        RETURN_ERROR(stream_put(stream, graph->operations[i]));
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    return unmake(graph);
}

CUresult cuGraphExecDestroy(CUgraphExec executable)
{
    return unmake(executable);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
