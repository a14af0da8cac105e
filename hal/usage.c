/* What the kernel has counted for the calling thread. */
#include "hal/usage.h"

#include "hal/clock.h"

#include <sys/resource.h>

struct hal_usage hal_usage(void)
{
    struct rusage usage = {0};
    struct timespec cpu = {0};
    getrusage(RUSAGE_THREAD, &usage);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
    return (struct hal_usage){cpu.tv_sec * HAL_NS_PER_S + cpu.tv_nsec, usage.ru_nvcsw, usage.ru_nivcsw, usage.ru_minflt,
                              usage.ru_majflt};
}
