/* Where a task with both a CPU and a GPU function goes. */
#include "gpu/routing.h"

enum {
    LEAST_GPU_BYTES = 1024 * 1024
};

static const double LEAST_GPU_INTENSITY = 2.0;

struct preference routing_prefer(const struct tct_task_options *options, const struct routing_facts *facts)
{
    if (options->fallback == TCT_FALLBACK_REQUIRE_BACKEND)
        return (struct preference){true, TCT_REASON_PREFERRED_EXECUTOR};
    if (options->prefer_gpu || !facts->has_cpu_function)
        return (struct preference){true, TCT_REASON_EXPLICIT_INTENT};
    if (facts->cpu_ns > 0 && facts->gpu_ns > 0)
        return (struct preference){facts->gpu_ns < facts->cpu_ns, TCT_REASON_ADAPTIVE_HISTORY};
    return (struct preference){facts->bytes >= LEAST_GPU_BYTES && facts->intensity >= LEAST_GPU_INTENSITY,
                               TCT_REASON_GPU_HEURISTIC};
}
