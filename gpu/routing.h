/* Where a task with both a CPU and a GPU function goes. Pure. */
#ifndef GPU_ROUTING_H
#define GPU_ROUTING_H

#include <tactus/executor.h>
#include <tactus/task.h>

struct routing_facts {
    bool has_cpu_function;
    size_t bytes;
    double intensity;
    int64_t cpu_ns, gpu_ns; /* as measured, or 0 */
};

struct preference {
    bool wants_gpu;
    enum tct_reason reason;
};

struct preference routing_prefer(const struct tct_task_options *options, const struct routing_facts *facts);

#endif
