/* Checks of what this process, and so a controller that is started like it, is allowed. */
#include "doctor/checks.h"

#include <limits.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>

#define LIMITS "/proc/self/limits"
#define CGROUPS "/sys/fs/cgroup"

/* The soft one: INT64_MAX if unlimited, or -1 if it cannot be read. */
static int64_t limit_of(struct exam *exam, const char *name)
{
    const char *value = host_field(&exam->host, LIMITS, name);
    if (value && strncmp(value, "unlimited", strlen("unlimited")) == 0)
        return INT64_MAX;
    return value && *value >= '0' && *value <= '9' ? strtoll(value, NULL, 10) : -1;
}

/* 1, 0, or -1 if it cannot be told. Inside a user namespace, which does not map every user, it counts for nothing. */
static int has_capability(struct exam *exam, int capability)
{
    const char *mask = host_field(&exam->host, "/proc/self/status", "CapEff");
    if (!mask || !(strtoull(mask, NULL, 16) >> capability & 1))
        return mask ? 0 : -1;
    const char *map = host_read(&exam->host, "/proc/self/uid_map");
    return map ? has_word(map, "4294967295") : -1;
}

static void raise_limit(struct exam *exam, const char *item, const char *value, const char *systemd, const char *docker)
{
    if (host_read(&exam->host, "/.dockerenv") || host_read(&exam->host, "/run/.containerenv"))
        fix(exam, "start the container with --ulimit %s=%s", item, docker);
    else
        fix(exam,
            "put \"@realtime - %s %s\" in /etc/security/limits.d/realtime.conf, join the group realtime and log in "
            "again; in a systemd unit, %s",
            item, value, systemd);
}

static enum severity priority(struct exam *exam)
{
    const int64_t limit = limit_of(exam, "Max realtime priority");
    const int capable = has_capability(exam, CAP_SYS_NICE);
    if (limit >= exam->priority || capable > 0)
        return found(exam, SEVERITY_OK, "%s allows priority %d", capable > 0 ? "CAP_SYS_NICE" : "RLIMIT_RTPRIO",
                     exam->priority);
    if (limit < 0 || capable < 0)
        return unreadable(exam, LIMITS ", status and uid_map");
    const bool is_high = exam->priority > 95;
    raise_limit(exam, "rtprio", is_high ? "99" : "95", is_high ? "LimitRTPRIO=99" : "LimitRTPRIO=95",
                is_high ? "99" : "95");
    return found(exam, SEVERITY_PROBLEM,
                 "RLIMIT_RTPRIO is %d, there is no CAP_SYS_NICE that counts, and priority %d is needed", (int)limit,
                 exam->priority);
}

static enum severity memory_lock(struct exam *exam)
{
    const int64_t limit = limit_of(exam, "Max locked memory");
    const int capable = has_capability(exam, CAP_IPC_LOCK);
    if (limit == INT64_MAX || capable > 0)
        return found(exam, SEVERITY_OK, "the whole process can be locked");
    if (limit < 0 || capable < 0)
        return unreadable(exam, LIMITS ", status and uid_map");
    raise_limit(exam, "memlock", "unlimited", "LimitMEMLOCK=infinity", "-1");
    const bool fits = limit >= 2 << 20; /* which the smallest runtime needs */
    return found(exam, fits ? SEVERITY_WARNING : SEVERITY_PROBLEM, "RLIMIT_MEMLOCK is %lldKiB, so %s",
                 (long long)(limit >> 10), fits ? "at best the runtime's own memory is locked" : "nothing is locked");
}

static enum severity run_time_limit(struct exam *exam)
{
    const int64_t limit_us = limit_of(exam, "Max realtime timeout");
    if (limit_us < 0)
        return unreadable(exam, LIMITS);
    if (limit_us == INT64_MAX)
        return found(exam, SEVERITY_OK, "there is no RLIMIT_RTTIME");
    fix(exam, "start the controller with prlimit --rttime=unlimited; in a systemd unit, LimitRTTIME=infinity");
    return found(exam, SEVERITY_NOTE, "RLIMIT_RTTIME is %lldus", (long long)limit_us);
}

static enum severity cpu_latency(struct exam *exam)
{
    if (!exam->cpu_latency_ns.given)
        return found(exam, SEVERITY_OK, "the table asks for none");
    if (host_may_write(&exam->host, "/dev/cpu_dma_latency"))
        return found(exam, SEVERITY_OK, "this user may ask for it");
    fix(exam, "put 'KERNEL==\"cpu_dma_latency\", GROUP=\"realtime\", MODE=\"0660\"' in "
              "/etc/udev/rules.d/99-realtime.rules and reboot; "
              "with Docker, --device /dev/cpu_dma_latency");
    return found(exam, SEVERITY_PROBLEM, "this user may not write to /dev/cpu_dma_latency");
}

struct cgroup {
    bool is_version_1;
    char directory[PATH_MAX];
};

/* A line reads "4:cpu,cpuacct:/path" in version 1, and "0::/path" in version 2. A container sees its group as
 * the root. */
static bool find_cgroup(struct exam *exam, const char *controller, struct cgroup *group)
{
    *group = (struct cgroup){0};
    char *rest = host_read(&exam->host, "/proc/self/cgroup") ? exam->host.text : NULL;
    for (char *line; !group->is_version_1 && (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (!controllers || !line)
            continue;
        for (char *comma = controllers; (comma = strchr(comma, ','));)
            *comma = ' ';
        group->is_version_1 = has_word(controllers, controller);
        if (group->is_version_1 || !*controllers)
            snprintf(group->directory, sizeof group->directory, CGROUPS "%s%s%s", *controllers ? "/" : "",
                     *controllers ? controller : "", strcmp(line, "/") == 0 ? "" : line);
    }
    if (group->is_version_1 && !host_read(&exam->host, "%s/cgroup.procs", group->directory))
        snprintf(group->directory, sizeof group->directory, CGROUPS "/%s", controller);
    return *group->directory;
}

/* 1, 0, or -1 if it cannot be told. */
static int has_group_scheduling(struct exam *exam)
{
    char release[128];
    const char *text = host_read(&exam->host, "/proc/sys/kernel/osrelease");
    snprintf(release, sizeof release, "%.100s", text ? text : "");
    text = host_read(&exam->host, "/boot/config-%s", release);
    return text && strstr(text, "CONFIG_") ? has_word(text, "CONFIG_RT_GROUP_SCHED=y") : -1;
}

static enum severity cgroup_budget(struct exam *exam)
{
    struct cgroup group;
    int64_t budget_us;
    if (host_number(&exam->host, &budget_us, "/proc/sys/kernel/sched_rt_runtime_us") && budget_us < 0)
        return found(exam, SEVERITY_OK, "with throttling off, no group needs one");
    if (!find_cgroup(exam, "cpu", &group))
        return unreadable(exam, "/proc/self/cgroup");
    if (group.is_version_1 && host_number(&exam->host, &budget_us, "%s/cpu.rt_runtime_us", group.directory)) {
        fix(exam,
            "write 950000 to cpu.rt_runtime_us in %.200s and each group above it; with Docker, --cpu-rt-runtime=950000",
            group.directory);
        return budget_us != 0 ? found(exam, SEVERITY_OK, "this cgroup has one")
                              : found(exam, SEVERITY_PROBLEM, "this cgroup's is 0");
    }
    const char *controllers = group.is_version_1 ? NULL : host_read(&exam->host, CGROUPS "/cgroup.subtree_control");
    const bool is_split = has_word(controllers, "cpu");
    const bool is_nested = host_read(&exam->host, CGROUPS "/cgroup.type"); /* which the true root lacks */
    if (controllers && !is_nested && (!is_split || strcmp(group.directory, CGROUPS) == 0))
        return found(exam, SEVERITY_OK, "this process is in the CPU controller's root group");
    const int is_built_in = has_group_scheduling(exam);
    if (is_built_in == 0)
        return found(exam, SEVERITY_OK, "this kernel's cgroups need none");
    if (is_built_in < 0 || !controllers)
        return unreadable(exam, "the kernel's configuration in /boot, or this cgroup");
    fix(exam, "sysctl kernel.sched_rt_runtime_us=-1, or boot a kernel without CONFIG_RT_GROUP_SCHED");
    return found(exam, SEVERITY_PROBLEM,
                 "the kernel has CONFIG_RT_GROUP_SCHED, and version 2 cgroups cannot be given one");
}

/* A group without the controller has the CPUs of the nearest above it that has. */
static enum severity cpuset(struct exam *exam)
{
    struct cgroup group;
    cpu_set_t allowed;
    if (!find_cgroup(exam, "cpuset", &group))
        return unreadable(exam, "/proc/self/cgroup");
    const char *file = group.is_version_1 ? "cpuset.effective_cpus" : "cpuset.cpus.effective";
    while (!host_cpus(&exam->host, &allowed, "%s/%s", group.directory, file)) {
        if (strcmp(group.directory, CGROUPS) == 0)
            return unreadable(exam, "this cgroup's cpuset");
        *strrchr(group.directory, '/') = '\0';
    }
    const cpu_set_t missing = cpus_without(&exam->loops, &allowed);
    if (CPU_COUNT(&missing) == 0)
        return found(exam, SEVERITY_OK, "it has the loops' CPUs");
    cpu_set_t absent;
    host_cpus(&exam->host, &absent, CPUS "/online");
    absent = cpus_without(&missing, &absent);
    fix(exam, "give the cycles other CPUs%s",
        CPU_COUNT(&absent) > 0 ? ", since not all of these are online"
                               : ", or widen it: AllowedCPUs= in a systemd unit, --cpuset-cpus with Docker");
    return found(exam, SEVERITY_PROBLEM, "it has CPUs %s, and not %s", cpu_list(&allowed).text,
                 cpu_list(&missing).text);
}

const struct check limit_checks[] = {
    {"priority", priority, "Without SCHED_FIFO, any other thread can delay a loop."},
    {"memory_lock", memory_lock, "A loop that touches memory which is not locked can take a page fault."},
    {"run_time_limit", run_time_limit, "The kernel kills the process if one task runs that long without a sleep."},
    {"cpu_latency", cpu_latency, "The table's cpu_latency is requested through that device."},
    {"cgroup_budget", cgroup_budget,
     "Where cgroups have a real-time budget, one without is refused SCHED_FIFO, even for root."},
    {"cpuset", cpuset, "A loop cannot be pinned to a CPU that is offline or outside its cpuset."},
    {0},
};
