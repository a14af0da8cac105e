/* Which CPUs this process can have. */
#ifndef HAL_CPUS_H
#define HAL_CPUS_H

#include "hal/cpu_set.h"

struct hal_cpus {
    cpu_set_t allowed;   /* online and inside the cpuset: what the kernel would grant */
    cpu_set_t inherited; /* the process's own mask, as taskset or systemd left it */
    cpu_set_t isolated;  /* allowed, and kept from the scheduler by isolcpus */
};

/* Returns 0 or an errno. */
int hal_cpus_probe(struct hal_cpus *cpus);

/* The NUMA node of a CPU, or -1 where the host has no NUMA or forbids its calls. */
int hal_cpu_node(int cpu);

#endif
