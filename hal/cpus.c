/* Sets of CPUs, and which of them this process can have. */
#include "hal/cpus.h"

#include "hal/file.h"

#include <errno.h>
#include <numa.h>
#include <numaif.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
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

static const char *parse_cpu(const char *text, int *cpu)
{
    if (*text < '0' || *text > '9')
        return NULL;
    char *end;
    unsigned long number = strtoul(text, &end, 10);
    *cpu = (int)number;
    return number < HAL_MAX_CPUS ? end : NULL;
}

/* libnuma's parser is not used: it prints, and refuses CPUs outside the mask that the process started with. */
bool cpus_parse(const char *list, cpu_set_t *set)
{
    CPU_ZERO(set);
    while (*list && *list != '\n') {
        int first = 0;
        list = parse_cpu(list, &first);
        int last = first;
        if (list && *list == '-')
            list = parse_cpu(list + 1, &last);
        if (!list || last < first) {
            CPU_ZERO(set);
            return false;
        }
        while (first <= last)
            cpus_add(set, first++);
        list += strspn(list, ", ");
    }
    return true;
}

void cpus_format(const cpu_set_t *set, char *list, size_t size)
{
    size_t used = 0;
    list[0] = '\0';
    for (int first = cpus_next(set, 0); first >= 0 && used < size;) {
        int last = first;
        while (cpus_has(set, last + 1))
            last++;
        used += (size_t)snprintf(list + used, size - used, "%s%d", used ? "," : "", first);
        if (last > first && used < size)
            used += (size_t)snprintf(list + used, size - used, "-%d", last);
        first = cpus_next(set, last + 1);
    }
}

cpu_set_t cpus_only(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    cpus_add(&set, cpu);
    return set;
}

cpu_set_t cpus_without(const cpu_set_t *set, const cpu_set_t *removed)
{
    cpu_set_t rest;
    CPU_XOR(&rest, set, removed);
    CPU_AND(&rest, &rest, set);
    return rest;
}

int cpus_next(const cpu_set_t *set, int cpu)
{
    while (cpu < HAL_MAX_CPUS && !cpus_has(set, cpu))
        cpu++;
    return cpu < HAL_MAX_CPUS ? cpu : -1;
}
