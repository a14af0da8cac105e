/* What an executor and a stage both do with their lanes. */
#include "gpu/lanes.h"

#include "runtime/core/poll.h"
#include "runtime/core/util.h"

enum device_result lanes_open(struct lanes *lanes, const struct device *device, size_t count, struct lane_shape shape,
                              struct device_report *report)
{
    *lanes = (struct lanes){.device = device};
    enum device_result result = device->ops->enter(device, report);
    for (; result == DEVICE_OK && lanes->count < count; lanes->count++) {
        lanes->each[lanes->count] = (struct lane){.shape = shape, .index = (int)lanes->count};
        result = device->ops->open_lane(device, &lanes->each[lanes->count], report);
    }
    return result;
}

enum device_result lanes_launch(struct lanes *lanes, size_t index, const struct lane_work *work, int *code,
                                struct device_report *report)
{
    enum device_result result = lanes->device->ops->launch(lanes->device, &lanes->each[index], work, code, report);
    lanes->busy[index] = result != DEVICE_LOST;
    return result;
}

enum device_result lanes_poll(struct lanes *lanes, size_t index, bool thorough, struct device_report *report)
{
    enum device_result result = lanes->device->ops->poll(lanes->device, &lanes->each[index], thorough, report);
    lanes->busy[index] = result == DEVICE_PENDING;
    return result;
}

enum device_result lanes_await(struct lanes *lanes, size_t index, int64_t until_ns, struct device_report *report)
{
    enum device_result result;
    while ((result = lanes_poll(lanes, index, true, report)) == DEVICE_PENDING && poll_pause(until_ns))
        continue;
    return result;
}

size_t lanes_find_free(const struct lanes *lanes)
{
    size_t index = 0;
    while (index < lanes->count && lanes->busy[index])
        index++;
    return index;
}

bool lanes_close(struct lanes *lanes, int64_t until_ns)
{
    const size_t count = lanes->count;
    lanes->count = 0;
    for (size_t i = 0; i < count; i++)
        if (lanes->busy[i] && lanes_await(lanes, i, until_ns, &(struct device_report){0}) == DEVICE_PENDING)
            return false;
    for (size_t i = 0; i < count; i++)
        lanes->device->ops->close_lane(lanes->device, &lanes->each[i]);
    return true;
}

int64_t lanes_pause_ns(int64_t busy_ns, int64_t spin_ns)
{
    return busy_ns < spin_ns ? 0 : min_i64(max_i64(busy_ns / 16, 20 * TCT_US), TCT_MS);
}
