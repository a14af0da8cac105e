/* What the kernel has counted for the calling thread. */
#ifndef HAL_USAGE_H
#define HAL_USAGE_H

#include <stdint.h>

struct hal_usage {
    int64_t cpu_ns;
    int64_t waits;       /* times it gave up the CPU */
    int64_t preemptions; /* times it lost the CPU */
    int64_t minor_faults, major_faults;
};

/* Two system calls, since the CPU time that comes with the counts is from the thread's latest switch. */
struct hal_usage hal_usage(void);

#endif
