/* What the kernel has counted for the calling thread. */
#include "hal/usage.h"

#include "hal/clock.h"
#include "hal/descriptor.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* The file has the CPU time, the queued time and the number of turns. It has "0 0 0" where they are switched off. */
static int64_t read_queued_ns(int fd)
{
    char text[72];
    const ssize_t length = fd >= 0 ? pread(fd, text, sizeof text - 1, 0) : 0;
    text[length > 0 ? length : 0] = '\0';
    const char *second = strchr(text, ' ');
    return second && strcmp(text, "0 0 0\n") != 0 ? strtoll(second, NULL, 10) : -1;
}

/* The first read is made here, since the kernel allocates a buffer for it. */
int hal_schedstat_open(void)
{
    hal_fill_closed_streams();
    int fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (read_queued_ns(fd) < 0)
        hal_close(&fd);
    return fd;
}

int64_t hal_cpu_ns(void)
{
    struct timespec cpu = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
    return cpu.tv_sec * HAL_NS_PER_S + cpu.tv_nsec;
}

/* The CPU time that comes with the counts is only as of the thread's latest switch. The clock is read last, so that it
 * includes the other calls. */
struct hal_usage hal_usage(int schedstat_fd)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    const int64_t queued_ns = read_queued_ns(schedstat_fd);
    return (struct hal_usage){hal_cpu_ns(),    queued_ns,       usage.ru_nvcsw,
                              usage.ru_nivcsw, usage.ru_minflt, usage.ru_majflt};
}
