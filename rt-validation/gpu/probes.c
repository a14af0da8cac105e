/* What the driver does to its host. Each probe has a process to itself, since CUDA cannot be started twice. */
#include "check.h"
#include "kernels.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

bool in_own_process(bool (*probe)(bool variant), bool variant)
{
    fflush(stdout);
    const pid_t pid = fork();
    if (pid == 0) {
        const bool passed = probe(variant);
        fflush(stdout);
        _exit(!passed);
    }
    int status;
    return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

static bool describe_device(bool unused)
{
    (void)unused;
    struct tct_runtime *runtime = open_gpu();
    struct tct_error error;
    struct tct_gpu_status gpu;
    must(tct_start(runtime, &error), &error);
    must(tct_gpu_status_read(runtime, "cuda0", &gpu), NULL);
    tct_close(runtime);
    if (gpu.state != TCT_GPU_READY)
        printf("SKIPPED the GPU check: %s\n", gpu.reason);
    else
        printf("%s, compute capability %d.%d, driver for CUDA %d.%d\n", gpu.device.name, gpu.device.compute_major,
               gpu.device.compute_minor, gpu.device.driver_version / 1000, gpu.device.driver_version % 1000 / 10);
    return gpu.state == TCT_GPU_READY;
}

bool probe_device(void)
{
    return in_own_process(describe_device, false);
}

static bool use_cuda(void)
{
    static struct mlp mlp;
    static struct plain_loop loop = {.mlp = &mlp};
    int error = plain_open(&loop);
    error = error ? error : plain_step((float[MLP_INPUTS]){0}, (float[MLP_OUTPUTS]){0}, &loop);
    if (error)
        printf("The CUDA runtime gave error %d; 35 says that the driver is older than the toolkit that built this.\n",
               error);
    return error == 0;
}

/* SCHED_BATCH needs no privilege, and is inherited as SCHED_FIFO is. */
static bool list_threads(bool unused)
{
    (void)unused;
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    DIR *threads = use_cuda() ? opendir("/proc/self/task") : NULL;
    int count = 0;
    int with_policy = 0;
    int with_cpu = 0;
    for (const struct dirent *entry; threads && (entry = readdir(threads));) {
        const pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        cpu_set_t cpus;
        if (thread == 0 || thread == getpid() || sched_getaffinity(thread, sizeof cpus, &cpus) != 0)
            continue;
        count++;
        with_policy += sched_getscheduler(thread) == SCHED_BATCH;
        with_cpu += CPU_COUNT(&cpus) == 1 && CPU_ISSET((size_t)host.first_cpu, &cpus);
    }
    printf("The driver started %d threads: %d took the policy of the thread that first called it, and %d its CPU.\n",
           count, with_policy, with_cpu);
    return threads && closedir(threads) == 0;
}

void probe_driver_threads(void)
{
    if (!in_own_process(list_threads, false))
        die("the driver's threads could not be listed");
}

static bool lock_and_use_cuda(bool locks_first)
{
    bool works = locks_first || use_cuda();
    const int refusal = mlockall(MCL_CURRENT | MCL_FUTURE) == 0 ? 0 : errno;
    works = works && use_cuda();
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("mlockall %s CUDA's start: %s, CUDA %s, and %ld MiB were resident.\n", locks_first ? "before" : "after",
           refusal ? strerror(refusal) : "granted", works ? "works" : "FAILS", usage.ru_maxrss / 1024);
    return true;
}

void probe_memory_locking(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (limit.rlim_cur != RLIM_INFINITY)
        printf("RLIMIT_MEMLOCK is %ju KiB, which binds unless the process has CAP_IPC_LOCK.\n",
               (uintmax_t)limit.rlim_cur / 1024);
    for (int locks_first = 0; locks_first < 2; locks_first++)
        if (!in_own_process(lock_and_use_cuda, locks_first))
            printf("mlockall %s CUDA's start: the process died.\n", locks_first ? "before" : "after");
}
