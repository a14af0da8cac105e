/* A device, and lanes of work on it: all that the rest knows of CUDA. Each lane belongs to one thread at a time,
 * which has entered the device. Opening and closing a lane may wait for all of the device's work; no other call does.
 */
#ifndef GPU_DEVICE_H
#define GPU_DEVICE_H

#include <stdatomic.h>
#include <tactus/gpu.h>

enum {
    DEVICE_STACK_BYTES = 8 * 1024 * 1024 /* as the driver and TensorRT expect of a thread */
};

/* What came of a call. After DEVICE_LOST, no other will succeed. */
enum device_result {
    DEVICE_OK,
    DEVICE_PENDING,
    DEVICE_ERROR,
    DEVICE_LOST,
};

struct device_report {
    enum device_result result;
    char text[sizeof((struct tct_gpu_status *)0)->reason];
};

struct lane_shape {
    size_t input_size, output_size;
    bool is_mapped; /* the device works on the pinned memory itself */
    bool is_urgent;
};

/* A stream, with a pinned and a device buffer for each direction. */
struct lane {
    struct lane_shape shape;
    int index;
    void *host_input, *host_output;

    /* The device's own. */
    void *stream, *event, *graph;
    void *device_input, *device_output, *device_word;
    void *host_word; /* where a lane without an event counts its finished launches */
    uint32_t launches;
    bool is_unmarked; /* the latest launch has no event or word behind it */
};

struct lane_work {
    tct_gpu_fn *run;
    void *context;
    const void *args;
    size_t input_size, output_size;
    bool replays; /* the lane's graph, in place of a call */
};

struct device;

/* Each gives the result that it leaves in the report. */
struct device_ops {
    enum device_result (*enter)(const struct device *device, struct device_report *report);
    void (*destroy)(struct device *device); /* makes no call of the driver */

    /* After a failure too, the lane has to be closed. */
    enum device_result (*open_lane)(const struct device *device, struct lane *lane, struct device_report *report);
    void (*close_lane)(const struct device *device, struct lane *lane);

    /* Records the work as a graph. DEVICE_ERROR leaves the lane as it was. */
    enum device_result (*capture)(const struct device *device, struct lane *lane, const struct lane_work *work,
                                  struct device_report *report);

    /* Input to the device, the function, output back. `*code` is the function's. Unless the device is lost, the lane is
     * busy afterwards until `poll` gives something other than DEVICE_PENDING. */
    enum device_result (*launch)(const struct device *device, struct lane *lane, const struct lane_work *work,
                                 int *code, struct device_report *report);

    /* Without `thorough`, a lane with a word looks at that only, which a failure never sets. */
    enum device_result (*poll)(const struct device *device, struct lane *lane, bool thorough,
                               struct device_report *report);
};

struct device {
    const struct device_ops *ops;
    struct tct_gpu_device about;
    _Atomic int users;
};

/* Loads the driver and retains the device's primary context. Returns NULL and the reason if it cannot. */
struct device *device_open(int ordinal, struct device_report *report);

static inline void device_retain(struct device *device)
{
    atomic_fetch_add(&device->users, 1);
}

/* Undoes device_open or device_retain. */
static inline void device_release(struct device *device)
{
    if (atomic_fetch_sub(&device->users, 1) == 1)
        device->ops->destroy(device);
}

#endif
