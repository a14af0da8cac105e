/* Which CPUs this process can have. */
#include "hal/cpus.h"

#include "hal/file.h"

#include <errno.h>
#include <numa.h>
#include <numaif.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

/* Asks for every CPU and sees which the kernel keeps, which needs no knowledge of cgroup versions or mounts. */
static int probe_allowed(cpu_set_t *allowed)
{
    cpu_set_t before;
    if (sched_getaffinity(0, sizeof before, &before) != 0)
        return errno;
    memset(allowed, 0xff, sizeof *allowed);
    if (sched_setaffinity(0, sizeof *allowed, allowed) != 0) {
        *allowed = before; /* a sandbox that forbids pinning: each loop reports that for itself */
        return 0;
    }
    int failure = sched_getaffinity(0, sizeof *allowed, allowed) != 0 ? errno : 0;
    return sched_setaffinity(0, sizeof before, &before) != 0 ? errno : failure;
}

int hal_cpus_probe(struct hal_cpus *cpus)
{
    if (sched_getaffinity(getpid(), sizeof cpus->inherited, &cpus->inherited) != 0)
        return errno;
    int failure = probe_allowed(&cpus->allowed);
    if (failure)
        return failure;

    char isolated[4096];
    hal_read_text("/sys/devices/system/cpu/isolated", isolated, sizeof isolated);
    cpus_parse(isolated, &cpus->isolated);
    CPU_AND(&cpus->isolated, &cpus->isolated, &cpus->allowed);
    return 0;
}

int hal_cpu_node(int cpu)
{
    /* libnuma fills its CPU-to-node cache without a lock. */
    static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;

    /* numa_available takes a container's EPERM for success, and later calls would then print. */
    if (get_mempolicy(NULL, NULL, 0, NULL, 0) != 0 || access("/sys/devices/system/node/online", R_OK) != 0)
        return -1;
    pthread_mutex_lock(&cache_lock);
    int node = numa_node_of_cpu(cpu);
    pthread_mutex_unlock(&cache_lock);
    return node;
}
