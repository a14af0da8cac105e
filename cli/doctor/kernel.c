/* Checks of the kernel's build and its scheduler's settings. */
#include "doctor/checks.h"

#include <stdlib.h>
#include <string.h>

/* Mainline has no /sys/kernel/realtime, and a release's name may say anything, so the build's words after '#' count. */
static enum severity preemption(struct exam *exam)
{
    int64_t flag;
    const bool is_flagged = host_number(&exam->host, &flag, "/sys/kernel/realtime") && flag == 1;
    const char *version = host_read(&exam->host, "/proc/version");
    const char *build = version ? strstr(version, " #") : NULL;
    if (is_flagged || has_word(build, "PREEMPT_RT") || has_word(build, "PREEMPT RT"))
        return found(exam, SEVERITY_OK, "the kernel has PREEMPT_RT");
    if (!build)
        return unreadable(exam, "/proc/version");
    const bool is_dynamic = has_word(build, "PREEMPT_DYNAMIC");
    const char *model = is_dynamic ? "PREEMPT_DYNAMIC" : has_word(build, "PREEMPT") ? "PREEMPT" : "no full preemption";
    const bool is_jetson = host_read(&exam->host, "/etc/nv_tegra_release");
    fix(exam, "boot a PREEMPT_RT kernel: %s%s",
        is_jetson ? "apt install nvidia-l4t-rt-kernel, from NVIDIA's rt-kernel repository"
                  : "apt install linux-image-rt-amd64 (or -arm64) on Debian, pro enable realtime-kernel on Ubuntu",
        is_dynamic ? ". Until then, boot with preempt=full" : "");
    return found(exam, SEVERITY_WARNING, "the kernel has %s, and not PREEMPT_RT", model);
}

static enum severity throttling(struct exam *exam)
{
    int64_t runtime_us;
    int64_t period_us;
    if (!host_number(&exam->host, &runtime_us, "/proc/sys/kernel/sched_rt_runtime_us") ||
        !host_number(&exam->host, &period_us, "/proc/sys/kernel/sched_rt_period_us") || period_us <= 0)
        return unreadable(exam, "/proc/sys/kernel/sched_rt_runtime_us and sched_rt_period_us");
    if (runtime_us < 0 || runtime_us >= period_us)
        return found(exam, SEVERITY_OK, "real-time threads are not throttled");
    const double share = (double)runtime_us / (double)period_us;
    fix(exam, "sysctl kernel.sched_rt_runtime_us=-1, once the loops have CPUs to themselves");
    return found(exam, share < exam->most_load ? SEVERITY_WARNING : SEVERITY_NOTE,
                 "real-time threads may use %.0f%% of a CPU", 100 * share);
}

static enum severity fair_server(struct exam *exam)
{
    const char *release = host_read(&exam->host, "/proc/sys/kernel/osrelease");
    char *end = NULL;
    const long major = release ? strtol(release, &end, 10) : 0;
    if (major <= 0 || *end != '.')
        return unreadable(exam, "/proc/sys/kernel/osrelease");
    if (major < 6 || (major == 6 && strtol(end + 1, NULL, 10) < 12))
        return found(exam, SEVERITY_OK, "kernels before 6.12 have none");
    FOR_EACH_LOOP_CPU(exam, cpu) {
        int64_t runtime_ns;
        if (!host_number(&exam->host, &runtime_ns, "/sys/kernel/debug/sched/fair_server/cpu%d/runtime", cpu))
            return unreadable(exam, "/sys/kernel/debug/sched/fair_server");
        if (runtime_ns == 0)
            continue;
        fix(exam, "keep ordinary threads off it, or: echo 0 > /sys/kernel/debug/sched/fair_server/cpu%d/runtime", cpu);
        return found(exam, SEVERITY_NOTE, "on CPU %d it may take %s at a time", cpu,
                     tct_duration_format(runtime_ns).text);
    }
    return found(exam, SEVERITY_OK, "it is off on the loops' CPUs");
}

static enum severity clocksource(struct exam *exam)
{
    const char *const path = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    const char *name = host_read(&exam->host, "%s", path);
    if (!name || !*name)
        return unreadable(exam, path);
    if (has_word("tsc arch_sys_counter", name))
        return found(exam, SEVERITY_OK, "it is %s", name);
    fix(exam,
        "see in dmesg why the CPU's own counter was passed over, and if it is listed in available_clocksource: echo "
        "tsc > %s",
        path);
    return found(exam, has_word("kvm-clock hyperv_clocksource_tsc_page", name) ? SEVERITY_NOTE : SEVERITY_WARNING,
                 "it is %.40s", name);
}

static enum severity swap(struct exam *exam)
{
    const char *swaps = host_read(&exam->host, "/proc/swaps");
    if (!swaps || !has_word(swaps, "Filename"))
        return unreadable(exam, "/proc/swaps");
    if (!strchr(swaps, '\n'))
        return found(exam, SEVERITY_OK, "there is none");
    fix(exam, "swapoff -a, and take it out of /etc/fstab or the service that sets up zram");
    return found(exam, SEVERITY_NOTE, "it is on");
}

static enum severity huge_pages(struct exam *exam)
{
    const char *const path = "/sys/kernel/mm/transparent_hugepage/enabled";
    const char *mode = host_read(&exam->host, "%s", path);
    if (has_word(mode, "[always]")) {
        fix(exam, "boot with transparent_hugepage=never, or for now: echo never > %s", path);
        return found(exam, SEVERITY_WARNING, "all memory may be turned into them");
    }
    if (has_word(mode, "[never]") || has_word(mode, "[madvise]"))
        return found(exam, SEVERITY_OK, "no memory is turned into them unasked");
    if (!mode && host_field(&exam->host, "/proc/meminfo", "MemTotal") &&
        !host_field(&exam->host, "/proc/meminfo", "AnonHugePages"))
        return found(exam, SEVERITY_OK, "the kernel was built without them");
    return unreadable(exam, path);
}

const struct check kernel_checks[] = {
    {"preemption", preemption, "Without PREEMPT_RT, a driver or the kernel can keep a loop waiting for milliseconds."},
    {"throttling", throttling, "Past that share the kernel stops every loop on the CPU for the rest of the second."},
    {"fair_server", fair_server, "It runs ordinary threads ahead of the loops once they have been starved."},
    {"clocksource", clocksource,
     "Loops spin on the clock and read it around each task; a slow one costs a microsecond a time."},
    {"swap", swap, "Memory that is not locked can be swapped out, and a loop that touches it waits for the disk."},
    {"huge_pages", huge_pages,
     "While the kernel merges pages into a transparent huge one, a loop that touches them waits."},
    {0},
};
