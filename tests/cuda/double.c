/* A test double of libcuda.so.1. One lock guards everything but the running of an operation. */
#include "double.h"

#include <cuda.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

enum {
    DEVICES = 2,
    MOST_OPERATIONS = 64,
    MOST_BLOCKS = 256,
};

static const uintptr_t DEVICE_TAG = UINT64_C(1) << 54; /* which makes an address that no host has */

struct operation {
    enum {
        COPY,
        FILL,
        WRITE_WORD,
        KERNEL,
        EVENT
    } kind;
    struct double_arguments on; /* with addresses that the host can follow */
    double_kernel *kernel;
    uint32_t value;
};

struct CUgraph_st {
    struct operation operations[MOST_OPERATIONS];
    size_t count;
};

struct CUctx_st {
    int retains;
};

struct CUstream_st {
    CUcontext context;
    pthread_t thread;
    struct operation queue[MOST_OPERATIONS];
    size_t begun, done;
    CUgraph capture;
    bool is_capture_spoilt, is_destroyed;
};

struct CUevent_st {
    int pending;
};

struct double_state cuda_double;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t change = PTHREAD_COND_INITIALIZER;
static struct CUctx_st contexts[DEVICES];
static _Thread_local CUcontext current;
static atomic_bool is_initialised;
static size_t unfinished;

static struct block {
    char *base;
    size_t size;
    bool is_pinned, is_mapped;
} blocks[MOST_BLOCKS];

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "the CUDA double: %s\n", what);
        abort();
    }
}

static CUresult admit(bool needs_context)
{
    require(is_initialised, "a call before cuInit");
    require((sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) != SCHED_FIFO, "a call from a real-time thread");
    require(!needs_context || (current && current->retains > 0), "a call without a current context");
    if (needs_context && cuda_double.context_error)
        return cuda_double.context_error;
    return cuda_double.failing_call_in > 0 && --cuda_double.failing_call_in == 0 ? CUDA_ERROR_OUT_OF_MEMORY
                                                                                 : CUDA_SUCCESS;
}

#define ADMIT(needs_context)                       \
    const CUresult refusal = admit(needs_context); \
    if (refusal)                                   \
    return refusal

/* Leaks are found by the count, since a device that has hung is meant to keep what it has. */
static void *make(size_t size)
{
    cuda_double.resources++;
    void *resource = calloc(1, size);
#ifdef __SANITIZE_ADDRESS__
    __lsan_ignore_object(resource);
#endif
    return resource;
}

static CUresult unmake(void *resource)
{
    cuda_double.resources--;
    free(resource);
    return CUDA_SUCCESS;
}

static void *pointer_to(uintptr_t address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Under the lock. */
static struct block *block_of(const void *start, size_t size)
{
    for (struct block *block = blocks; block < blocks + MOST_BLOCKS; block++)
        if (block->base && (const char *)start >= block->base &&
            (const char *)start + size + !size <= block->base + block->size)
            return block;
    require(false, "memory that is not the driver's, or too little of it");
    return NULL;
}

static void *follow(uintptr_t address, size_t size)
{
    require(address & DEVICE_TAG, "a host address where the device's belongs");
    void *memory = pointer_to(address & ~DEVICE_TAG);
    pthread_mutex_lock(&lock);
    const struct block *block = block_of(memory, size);
    require(!block->is_pinned || block->is_mapped, "pinned memory that was not mapped");
    pthread_mutex_unlock(&lock);
    return memory;
}

static void *pinned(const void *memory, size_t size)
{
    pthread_mutex_lock(&lock);
    require(block_of(memory, size)->is_pinned, "an asynchronous copy of memory that is not pinned");
    pthread_mutex_unlock(&lock);
    return (void *)memory;
}

/* It is not zeroed. */
static void *allocate(struct block block)
{
    block.base = memset(make(block.size), 0xa5, block.size);
    pthread_mutex_lock(&lock);
    struct block *place = blocks;
    while (place->base)
        require(++place < blocks + MOST_BLOCKS, "too many allocations");
    *place = block;
    pthread_mutex_unlock(&lock);
    return block.base;
}

/* As in the driver, it waits for all work. */
static CUresult deallocate(void *memory)
{
    pthread_mutex_lock(&lock);
    while (unfinished > 0)
        pthread_cond_wait(&change, &lock);
    block_of(memory, 0)->base = NULL;
    pthread_mutex_unlock(&lock);
    return unmake(memory);
}

static void perform(const struct operation *operation)
{
    if (operation->kind == KERNEL) {
        cuda_double.kernels_begun++;
        while (cuda_double.holds_kernels && !cuda_double.context_error)
            usleep(200);
        if (cuda_double.kernel_delay_ns)
            usleep((useconds_t)(cuda_double.kernel_delay_ns / 1000));
    }
    if (cuda_double.context_error)
        return;
    if (operation->kind == KERNEL)
        operation->kernel(&operation->on);
    else if (operation->kind == COPY)
        memcpy(operation->on.output, operation->on.input, operation->on.output_size), cuda_double.copies++;
    else if (operation->kind == FILL)
        memset(operation->on.output, (int)operation->value, operation->on.output_size);
    else if (operation->kind == WRITE_WORD)
        atomic_store((_Atomic uint32_t *)operation->on.output, operation->value);
}

static void *run_stream(void *argument)
{
    CUstream stream = argument;
    pthread_mutex_lock(&lock);
    while (stream->done < stream->begun || !stream->is_destroyed) {
        if (stream->done == stream->begun) {
            pthread_cond_wait(&change, &lock);
            continue;
        }
        const struct operation operation = stream->queue[stream->done % MOST_OPERATIONS];
        pthread_mutex_unlock(&lock);
        perform(&operation);
        pthread_mutex_lock(&lock);
        if (operation.kind == EVENT)
            ((CUevent)operation.on.output)->pending--;
        stream->done++;
        unfinished--;
        pthread_cond_broadcast(&change);
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void put(CUstream stream, struct operation operation)
{
    require(stream->context == current, "a stream of another context");
    if (stream->capture) {
        stream->capture->operations[stream->capture->count++] = operation;
        return;
    }
    pthread_mutex_lock(&lock);
    require(stream->begun - stream->done < MOST_OPERATIONS, "work piles up on a stream");
    if (operation.kind == EVENT)
        ((CUevent)operation.on.output)->pending++;
    stream->queue[stream->begun++ % MOST_OPERATIONS] = operation;
    unfinished++;
    pthread_cond_broadcast(&change);
    pthread_mutex_unlock(&lock);
}

static CUresult enqueue(CUstream stream, struct operation operation)
{
    ADMIT(true);
    put(stream, operation);
    return CUDA_SUCCESS;
}

int double_launch(void *stream, double_kernel *kernel, struct double_arguments arguments)
{
    cuda_double.kernels_launched++;
    arguments.input = follow((uintptr_t)arguments.input, arguments.input_size);
    arguments.output = follow((uintptr_t)arguments.output, arguments.output_size);
    return enqueue(stream, (struct operation){KERNEL, arguments, kernel});
}

int double_synchronize(void *handle)
{
    CUstream stream = handle;
    stream->is_capture_spoilt = stream->capture;
    if (stream->capture)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    pthread_mutex_lock(&lock);
    while (stream->done < stream->begun)
        pthread_cond_wait(&change, &lock);
    pthread_mutex_unlock(&lock);
    return cuda_double.context_error;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cuda.h's names change between versions */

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
    *version = CUDA_VERSION;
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
    cuda_double.resources++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    require(contexts[device].retains-- > 0, "a context released too often");
    return unmake(NULL);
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
    CUstream stream = *created = make(sizeof *stream);
    stream->context = current;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 20);
    require(pthread_create(&stream->thread, &small, run_stream, stream) == 0, "no thread for a stream");
    pthread_attr_destroy(&small);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream)
{
    pthread_mutex_lock(&lock);
    stream->is_destroyed = true;
    pthread_cond_broadcast(&change);
    pthread_mutex_unlock(&lock);
    pthread_join(stream->thread, NULL);
    return unmake(stream);
}

/* The error is looked at last, since an operation that it cut short looks finished. */
static CUresult query(bool is_done)
{
    require(current != NULL, "a query without a current context");
    if (cuda_double.context_error)
        return cuda_double.context_error;
    return is_done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamQuery(CUstream stream)
{
    pthread_mutex_lock(&lock);
    const bool is_done = stream->done == stream->begun;
    pthread_mutex_unlock(&lock);
    return query(is_done);
}

CUresult cuEventQuery(CUevent event)
{
    pthread_mutex_lock(&lock);
    const bool is_done = event->pending == 0;
    pthread_mutex_unlock(&lock);
    return query(is_done);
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
    *address = (uintptr_t)allocate((struct block){.size = size}) | DEVICE_TAG;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address)
{
    return deallocate(follow(address, 0));
}

CUresult cuMemHostAlloc(void **memory, size_t size, unsigned flags)
{
    ADMIT(true);
    *memory = allocate((struct block){NULL, size, true, flags & CU_MEMHOSTALLOC_DEVICEMAP});
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *memory)
{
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

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr to, cuuint32_t value, unsigned flags)
{
    return enqueue(stream, (struct operation){WRITE_WORD, {.output = follow(to, sizeof value)}, NULL, value});
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    ADMIT(true);
    require(mode != CU_STREAM_CAPTURE_MODE_GLOBAL, "a capture that other threads' calls would spoil");
    stream->capture = make(sizeof *stream->capture);
    stream->is_capture_spoilt = false;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    const CUresult error = stream->is_capture_spoilt ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : admit(true);
    *graph = error ? NULL : stream->capture;
    if (error)
        unmake(stream->capture);
    stream->capture = NULL;
    return error;
}

#ifndef DOUBLE_IS_OLD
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
        put(stream, graph->operations[i]);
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
