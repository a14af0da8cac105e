/* A device by the CUDA driver API. Each function is looked up by the name of the version whose signature is used here,
 * so a newer toolkit's header changes nothing.
 *
 * The driver is never unloaded, and the primary context is never released, as in the CUDA runtime. The last release
 * would reset the context: it would wait for the device, and destroy what the program's functions have made there. */
#include "gpu/device.h"

#include "base/text.h"
#include "base/util.h"

#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Our name, the driver's, the end of its symbol, and the version of its type. */
#define NEEDED_CALLS(X)                                           \
    X(init, cuInit, "", 2000)                                     \
    X(error_name, cuGetErrorName, "", 6000)                       \
    X(error_text, cuGetErrorString, "", 6000)                     \
    X(driver_version, cuDriverGetVersion, "", 2020)               \
    X(device_count, cuDeviceGetCount, "", 2000)                   \
    X(device_get, cuDeviceGet, "", 2000)                          \
    X(device_name, cuDeviceGetName, "", 2000)                     \
    X(device_memory, cuDeviceTotalMem, "_v2", 3020)               \
    X(device_attribute, cuDeviceGetAttribute, "", 2000)           \
    X(context_retain, cuDevicePrimaryCtxRetain, "", 7000)         \
    X(context_set, cuCtxSetCurrent, "", 4000)                     \
    X(priority_range, cuCtxGetStreamPriorityRange, "", 5050)      \
    X(stream_create, cuStreamCreateWithPriority, "", 5050)        \
    X(stream_destroy, cuStreamDestroy, "_v2", 4000)               \
    X(stream_query, cuStreamQuery, "", 2000)                      \
    X(event_create, cuEventCreate, "", 2000)                      \
    X(event_destroy, cuEventDestroy, "_v2", 4000)                 \
    X(event_record, cuEventRecord, "", 2000)                      \
    X(event_query, cuEventQuery, "", 2000)                        \
    X(device_alloc, cuMemAlloc, "_v2", 3020)                      \
    X(device_free, cuMemFree, "_v2", 3020)                        \
    X(host_alloc, cuMemHostAlloc, "", 2020)                       \
    X(host_free, cuMemFreeHost, "", 2000)                         \
    X(host_address, cuMemHostGetDevicePointer, "_v2", 3020)       \
    X(fill, cuMemsetD8Async, "", 3020)                            \
    X(copy_in, cuMemcpyHtoDAsync, "_v2", 3020)                    \
    X(copy_out, cuMemcpyDtoHAsync, "_v2", 3020)                   \
    X(capture_mode, cuThreadExchangeStreamCaptureMode, "", 10010) \
    X(capture_begin, cuStreamBeginCapture, "_v2", 10010)          \
    X(capture_end, cuStreamEndCapture, "", 10000)                 \
    X(graph_instantiate, cuGraphInstantiateWithFlags, "", 11040)  \
    X(graph_launch, cuGraphLaunch, "", 10000)                     \
    X(graph_destroy, cuGraphDestroy, "", 10000)                   \
    X(graph_exec_destroy, cuGraphExecDestroy, "", 10000)

/* From CUDA 11.7 on. Without it, a mapped lane is marked with an event as the others are. */
#define MAPPED_CALLS(X) X(write_word, cuStreamWriteValue32, "_v2", 8000)

struct cuda {
    struct device device;
    CUdevice handle;
    CUcontext context;
#define CALL_FIELD(field, call, suffix, version) PFN_##call##_v##version field;
    NEEDED_CALLS(CALL_FIELD)
    MAPPED_CALLS(CALL_FIELD)
};

static const struct cuda *cuda_of(const struct device *device)
{
    return CONTAINER_OF(device, const struct cuda, device);
}

/* The errors after which a context takes no more work. They are numbers, since older headers lack some of the names. */
static bool is_fatal(CUresult result)
{
    static const int fatal[] = {4, 214, 226, 700, 702, 709, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if ((int)result == fatal[i])
            return true;
    return false;
}

/* These say that a capture forbade the call, and nothing about the device. */
static bool is_capture_error(CUresult result)
{
    return result >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED && result <= CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
}

static bool succeeded(const struct cuda *cuda, const char *what, CUresult result, struct device_report *report)
{
    report->result = DEVICE_OK;
    if (result == CUDA_SUCCESS)
        return true;
    const char *name = NULL;
    const char *text = NULL;
    cuda->error_name(result, &name);
    cuda->error_text(result, &text);
    text_format(report->text, sizeof report->text, "CUDA's %s gave error %d, %s: %s", what, (int)result,
                name ? name : "unnamed", text ? text : "unexplained");
    report->result = is_fatal(result) ? DEVICE_LOST : DEVICE_ERROR;
    return false;
}

/* Needs `cuda` and `report` in scope. */
#define CALL(field, ...) succeeded(cuda, #field, cuda->field(__VA_ARGS__), report)

static CUdeviceptr address_of(const void *pointer)
{
    return (uintptr_t)pointer;
}

static void *pointer_to(CUdeviceptr address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr): it is what kernels take */
}

/* While another thread captures a graph in the global mode, as PyTorch does, a thread in the default mode may not
 * query, allocate or free, and spoils that capture if it tries. In this mode only the thread's own capture restricts
 * it. */
static bool ignore_other_captures(const struct cuda *cuda, struct device_report *report)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
    return CALL(capture_mode, &mode);
}

/* Only the runtime's own threads call the driver, so nothing has to be restored afterwards. */
static bool take_thread(const struct cuda *cuda, struct device_report *report)
{
    return ignore_other_captures(cuda, report) && CALL(context_set, cuda->context);
}

static enum device_result enter(const struct device *device, struct device_report *report)
{
    take_thread(cuda_of(device), report);
    return report->result;
}

static void destroy(struct device *device)
{
    free(CONTAINER_OF(device, struct cuda, device));
}

static bool open_buffers(const struct cuda *cuda, bool is_mapped, size_t size, void **host, void **device,
                         struct device_report *report)
{
    CUdeviceptr address = 0;
    bool opened = CALL(host_alloc, host, size, is_mapped ? CU_MEMHOSTALLOC_DEVICEMAP : 0) &&
                  (is_mapped ? CALL(host_address, &address, *host, 0) : CALL(device_alloc, &address, size));
    if (opened)
        memset(*host, 0, size);
    *device = pointer_to(address);
    return opened;
}

/* What marks the end of a launch: a word that the host can watch without a call, or else an event. A driver that has
 * the function for the word may still refuse it for this device, which a first write shows. */
static bool open_mark(const struct cuda *cuda, struct lane *lane, CUstream stream, struct device_report *report)
{
    if (lane->shape.is_mapped && cuda->write_word) {
        if (!open_buffers(cuda, true, sizeof(uint32_t), &lane->host_word, &lane->device_word, report))
            return false;
        const CUresult result = cuda->write_word(stream, address_of(lane->device_word), 0, 0);
        if (result != CUDA_ERROR_NOT_SUPPORTED)
            return succeeded(cuda, "write_word", result, report);
    }
    CUevent event = NULL;
    const bool created = CALL(event_create, &event, CU_EVENT_DISABLE_TIMING);
    lane->event = event;
    return created;
}

static enum device_result open_lane(const struct device *device, struct lane *lane, struct device_report *report)
{
    const struct cuda *cuda = cuda_of(device);
    const struct lane_shape *shape = &lane->shape;
    int least = 0;
    int most = 0;
    CUstream stream = NULL;
    (void)(CALL(priority_range, &least, &most) &&
           CALL(stream_create, &stream, CU_STREAM_NON_BLOCKING, shape->is_urgent ? most : least) &&
           open_buffers(cuda, shape->is_mapped, shape->input_size, &lane->host_input, &lane->device_input, report) &&
           open_buffers(cuda, shape->is_mapped, shape->output_size, &lane->host_output, &lane->device_output, report) &&
           (shape->is_mapped || CALL(fill, address_of(lane->device_output), 0, shape->output_size, stream)) &&
           open_mark(cuda, lane, stream, report));
    lane->stream = stream;
    return report->result;
}

static void close_lane(const struct device *device, struct lane *lane)
{
    const struct cuda *cuda = cuda_of(device);
    if (lane->graph)
        cuda->graph_exec_destroy(lane->graph);
    if (lane->event)
        cuda->event_destroy(lane->event);
    if (lane->stream)
        cuda->stream_destroy(lane->stream);
    void *const on_device[] = {lane->device_input, lane->device_output};
    for (size_t i = 0; i < COUNT_OF(on_device) && !lane->shape.is_mapped; i++)
        if (on_device[i])
            cuda->device_free(address_of(on_device[i]));
    void *const on_host[] = {lane->host_input, lane->host_output, lane->host_word};
    for (size_t i = 0; i < COUNT_OF(on_host); i++)
        if (on_host[i])
            cuda->host_free(on_host[i]);
}

static bool enqueue(const struct cuda *cuda, const struct lane *lane, const struct lane_work *work, int *code,
                    struct device_report *report)
{
    const bool copies = !lane->shape.is_mapped;
    report->result = DEVICE_OK;
    if (copies && work->input_size > 0 &&
        !CALL(copy_in, address_of(lane->device_input), lane->host_input, work->input_size, lane->stream))
        return false;
    const struct tct_gpu_job job = {lane->stream,      lane->device_input, lane->device_output, work->input_size,
                                    work->output_size, work->args,         lane->index};
    *code = work->run(&job, work->context);
    /* The function may have switched to another device or capture mode. */
    return take_thread(cuda, report) &&
           (!copies || work->output_size == 0 || *code != 0 ||
            CALL(copy_out, lane->host_output, address_of(lane->device_output), work->output_size, lane->stream));
}

static enum device_result capture(const struct device *device, struct lane *lane, const struct lane_work *work,
                                  struct device_report *report)
{
    const struct cuda *cuda = cuda_of(device);
    if (!CALL(capture_begin, lane->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL))
        return report->result;
    int code = 0;
    const bool enqueued = enqueue(cuda, lane, work, &code, report) && code == 0;
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    if (CALL(capture_end, lane->stream, &graph) && enqueued && CALL(graph_instantiate, &executable, graph, 0))
        lane->graph = executable;
    else if (report->result == DEVICE_OK)
        report->result = DEVICE_ERROR;
    if (graph)
        cuda->graph_destroy(graph);
    return report->result;
}

static enum device_result launch(const struct device *device, struct lane *lane, const struct lane_work *work,
                                 int *code, struct device_report *report)
{
    const struct cuda *cuda = cuda_of(device);
    *code = 0;
    const bool enqueued =
        work->replays ? CALL(graph_launch, lane->graph, lane->stream) : enqueue(cuda, lane, work, code, report);

    /* After an error some of the work may be on the stream even so, and then only the stream can say when it
     * is done. */
    lane->is_unmarked = !enqueued || !(lane->event ? CALL(event_record, lane->event, lane->stream)
                                                   : CALL(write_word, lane->stream, address_of(lane->device_word),
                                                          ++lane->launches, 0));
    return report->result;
}

/* A query that a capture forbids can be made again later. Any other error is a failure of work that had been accepted,
 * and the context does not survive those. */
static enum device_result poll_lane(const struct device *device, struct lane *lane, bool thorough,
                                    struct device_report *report)
{
    const struct cuda *cuda = cuda_of(device);
    if (!lane->event && !lane->is_unmarked) {
        /* Acquire: the device writes the word behind a barrier, after its output. */
        if (atomic_load_explicit((_Atomic uint32_t *)lane->host_word, memory_order_acquire) == lane->launches)
            return report->result = DEVICE_OK;
        if (!thorough)
            return report->result = DEVICE_PENDING;
    }
    const CUresult result =
        !lane->event || lane->is_unmarked ? cuda->stream_query(lane->stream) : cuda->event_query(lane->event);
    if (result == CUDA_ERROR_NOT_READY || is_capture_error(result))
        return report->result = DEVICE_PENDING;
    return succeeded(cuda, "work on the device", result, report) ? DEVICE_OK : (report->result = DEVICE_LOST);
}

static bool load_driver(struct cuda *cuda, struct device_report *report)
{
    static const struct {
        const char *symbol;
        size_t offset;
        bool is_needed;
    } calls[] = {
#define NEEDED_CALL(field, call, suffix, version) {#call suffix, offsetof(struct cuda, field), true},
#define MAPPED_CALL(field, call, suffix, version) {#call suffix, offsetof(struct cuda, field), false},
        NEEDED_CALLS(NEEDED_CALL) MAPPED_CALLS(MAPPED_CALL)};
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!driver)
        text_format(report->text, sizeof report->text, "there is no NVIDIA driver: %s", dlerror());
    for (size_t i = 0; driver && i < COUNT_OF(calls); i++) {
        void *function = dlsym(driver, calls[i].symbol);
        if (!function && calls[i].is_needed) {
            text_format(report->text, sizeof report->text,
                        "the NVIDIA driver lacks %s; one for CUDA 11.4 or later has it", calls[i].symbol);
            return false;
        }
        memcpy((char *)cuda + calls[i].offset, &function, sizeof function);
    }
    return driver != NULL;
}

static bool find_device(struct cuda *cuda, int ordinal, struct device_report *report)
{
    int count = 0;
    if (!CALL(init, 0) || !CALL(device_count, &count))
        return false;
    if (ordinal >= count) {
        text_format(report->text, sizeof report->text, "there is no device %d; the driver has %d", ordinal, count);
        return false;
    }
    struct tct_gpu_device *about = &cuda->device.about;
    size_t memory = 0;
    bool found =
        CALL(device_get, &cuda->handle, ordinal) && CALL(driver_version, &about->driver_version) &&
        CALL(device_name, about->name, (int)sizeof about->name - 1, cuda->handle) &&
        CALL(device_memory, &memory, cuda->handle) &&
        CALL(device_attribute, &about->compute_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, cuda->handle) &&
        CALL(device_attribute, &about->compute_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, cuda->handle) &&
        CALL(device_attribute, &about->multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, cuda->handle) &&
        CALL(device_attribute, &about->is_integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED, cuda->handle);
    about->memory_bytes = memory;
    return found;
}

struct device *device_open(int ordinal, struct device_report *report)
{
    static const struct device_ops ops = {enter, destroy, open_lane, close_lane, capture, launch, poll_lane};
    struct cuda *cuda = calloc(1, sizeof *cuda);
    text_copy(report->text, sizeof report->text, "out of memory");
    if (cuda && load_driver(cuda, report) && find_device(cuda, ordinal, report) &&
        ignore_other_captures(cuda, report) && CALL(context_retain, &cuda->context, cuda->handle)) {
        cuda->device.ops = &ops;
        atomic_init(&cuda->device.users, 1);
        return &cuda->device;
    }
    free(cuda);
    report->result = DEVICE_ERROR;
    return NULL;
}
