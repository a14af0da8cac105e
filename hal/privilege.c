/* What the host lets this thread do. */
#include "hal/privilege.h"

#include "hal/descriptor.h"
#include "hal/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/resource.h>
#include <unistd.h>

static uint64_t soft_limit(__rlimit_resource_t resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ? HAL_UNLIMITED : limit.rlim_cur;
}

static bool has(cap_t capabilities, cap_value_t capability)
{
    cap_flag_value_t value = CAP_CLEAR;
    return capabilities && cap_get_flag(capabilities, capability, CAP_EFFECTIVE, &value) == 0 && value == CAP_SET;
}

/* Only the initial namespace maps every user. */
static bool in_user_namespace(void)
{
    char map[256];
    return hal_read_text("/proc/self/uid_map", map, sizeof map) && !strstr(map, "4294967295");
}

/* Only version 1 of the cpu controller shows the budget. Its line reads "4:cpu,cpuacct:/path" or "4:cpu:/path". */
static bool cgroup_has_no_budget(void)
{
    char groups[4096];
    hal_read_text("/proc/self/cgroup", groups, sizeof groups);
    const char *line = strstr(groups, ":cpu,");
    line = line ? line : strstr(groups, ":cpu:");
    const char *colon = line ? strchr(line + 1, ':') : NULL;
    if (!colon)
        return false;

    char path[PATH_MAX];
    char budget[32];
    snprintf(path, sizeof path, "/sys/fs/cgroup/cpu%.*s/cpu.rt_runtime_us", (int)strcspn(colon + 1, "\n"), colon + 1);
    if (!hal_read_text(path, budget, sizeof budget)) /* a container sees its own group as the root */
        hal_read_text("/sys/fs/cgroup/cpu/cpu.rt_runtime_us", budget, sizeof budget);
    return budget[0] == '0';
}

struct hal_privilege hal_privilege_probe(void)
{
    cap_t capabilities = cap_get_proc();
    struct hal_privilege privilege = {
        .rtprio_limit = soft_limit(RLIMIT_RTPRIO),
        .memlock_limit_bytes = soft_limit(RLIMIT_MEMLOCK),
        .is_root = geteuid() == 0,
        .has_sys_nice = has(capabilities, CAP_SYS_NICE),
        .in_user_namespace = in_user_namespace(),
        .cgroup_has_no_budget = cgroup_has_no_budget(),
    };
    cap_free(capabilities);
    return privilege;
}

uint64_t hal_rttime_limit_us(void)
{
    return soft_limit(RLIMIT_RTTIME);
}

bool hal_throttles_real_time(void)
{
    char runtime_us[32];
    hal_read_text("/proc/sys/kernel/sched_rt_runtime_us", runtime_us, sizeof runtime_us);
    return runtime_us[0] != '-';
}

int hal_drop_capabilities(bool keep_sys_nice)
{
    cap_t capabilities = cap_get_proc();
    if (!capabilities)
        return errno;
    const cap_value_t kept[] = {CAP_IPC_LOCK, CAP_SYS_NICE};
    const bool keep[] = {has(capabilities, kept[0]), has(capabilities, kept[1]) && keep_sys_nice};
    cap_clear(capabilities);
    for (size_t i = 0; i < 2; i++) {
        cap_set_flag(capabilities, CAP_PERMITTED, 1, &kept[i], keep[i] ? CAP_SET : CAP_CLEAR);
        cap_set_flag(capabilities, CAP_EFFECTIVE, 1, &kept[i], keep[i] ? CAP_SET : CAP_CLEAR);
    }
    int failure = cap_set_proc(capabilities) != 0 ? errno : 0;
    cap_free(capabilities);
    return failure;
}

int hal_hold_cpu_latency(int32_t latency_us, int *fd)
{
    hal_fill_closed_streams();
    int held = open("/dev/cpu_dma_latency", O_WRONLY | O_CLOEXEC);
    if (held < 0)
        return errno;
    if (write(held, &latency_us, sizeof latency_us) != sizeof latency_us) {
        int failure = errno;
        close(held);
        return failure;
    }
    *fd = held;
    return 0;
}
