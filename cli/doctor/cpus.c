/* Checks of what else happens on the loops' CPUs. */
#include "doctor/checks.h"

#include <string.h>

enum {
    HARMLESS_IDLE_US = 10
};

/* The kernel needs one CPU for its own work, and CPU 0 is the one that it can always use. */
static enum severity lacking(struct exam *exam, const cpu_set_t *listed, enum severity severity, const char *parameter)
{
    const cpu_set_t missing = cpus_without(&exam->loops, listed);
    if (CPU_COUNT(&missing) == 0)
        return found(exam, SEVERITY_OK, "it covers the loops' CPUs");
    cpu_set_t wanted;
    CPU_OR(&wanted, listed, &exam->loops);
    if (cpus_has(&exam->loops, 0))
        fix(exam, "move the loops off CPU 0, and boot with %s followed by their CPUs", parameter);
    else
        fix(exam, "boot with %s%s", parameter, cpu_list(&wanted).text);
    return found(exam, severity, "it does not cover CPU %s", cpu_list(&missing).text);
}

static enum severity isolcpus(struct exam *exam)
{
    cpu_set_t isolated;
    cpu_set_t partitioned;
    if (!host_cpus(&exam->host, &isolated, CPUS "/isolated"))
        return unreadable(exam, CPUS "/isolated");
    host_cpus(&exam->host, &partitioned, "/sys/fs/cgroup/cpuset.cpus.isolated");
    CPU_OR(&isolated, &isolated, &partitioned);
    return lacking(exam, &isolated, SEVERITY_WARNING, "isolcpus=managed_irq,domain,");
}

/* Empty if the kernel was not given it. Returns false if that cannot be told. */
static bool boot_cpus(struct exam *exam, const char *parameter, cpu_set_t *cpus)
{
    CPU_ZERO(cpus);
    char *rest = host_read(&exam->host, "/proc/cmdline") ? exam->host.text : NULL;
    bool is_known = rest;
    for (const char *word; (word = strsep(&rest, " ")) && strcmp(word, "--") != 0;) {
        if (strncmp(word, parameter, strlen(parameter)) == 0)
            is_known =
                cpus_parse(strcmp(word + strlen(parameter), "all") == 0 ? "0-1023" : word + strlen(parameter), cpus);
    }
    return is_known;
}

/* The file says what took effect, and is missing or "(null)" where nothing did. */
static enum severity nohz_full(struct exam *exam)
{
    cpu_set_t tickless;
    if (!host_cpus(&exam->host, &tickless, CPUS "/nohz_full") && !host_read(&exam->host, CPUS "/online"))
        return unreadable(exam, CPUS);
    return lacking(exam, &tickless, SEVERITY_NOTE, "a kernel that has CONFIG_NO_HZ_FULL, and nohz_full=");
}

static enum severity rcu_nocbs(struct exam *exam)
{
    cpu_set_t offloaded;
    cpu_set_t tickless; /* which implies it */
    if (!boot_cpus(exam, "rcu_nocbs=", &offloaded))
        return unreadable(exam, "rcu_nocbs in /proc/cmdline");
    host_cpus(&exam->host, &tickless, CPUS "/nohz_full");
    CPU_OR(&offloaded, &offloaded, &tickless);
    return lacking(exam, &offloaded, SEVERITY_NOTE, "rcu_nocbs=");
}

static bool meets_loops(const struct exam *exam, cpu_set_t cpus)
{
    CPU_AND(&cpus, &cpus, &exam->loops);
    return CPU_COUNT(&cpus) > 0;
}

static enum severity interrupts(struct exam *exam)
{
    glob_t irqs;
    cpu_set_t cpus;
    if (!host_list(&exam->host, "/proc/irq/[0-9]*", &irqs))
        return unreadable(exam, "/proc/irq");
    char numbers[160] = "";
    size_t count = 0;
    bool all_read = true;
    for (char **irq = irqs.gl_pathv; *irq; irq++) {
        all_read &= host_cpus(&exam->host, &cpus, "%s/effective_affinity_list", *irq) ||
                    host_cpus(&exam->host, &cpus, "%s/smp_affinity_list", *irq);
        if (meets_loops(exam, cpus) && count++ < 16)
            snprintf(strchr(numbers, '\0'), sizeof numbers - strlen(numbers), " %.8s", strrchr(*irq, '/') + 1);
    }
    globfree(&irqs);
    if (count == 0)
        return all_read ? found(exam, SEVERITY_OK, "none goes to the loops' CPUs")
                        : unreadable(exam, "all of /proc/irq");
    host_cpus(&exam->host, &cpus, CPUS "/online");
    cpus = cpus_without(&cpus, &exam->loops);
    if (!cpus_has(&cpus, 0))
        fix(exam, "move the loops off CPU 0, and boot with irqaffinity=0");
    else
        fix(exam,
            "stop irqbalance and boot with irqaffinity=%s; for now, write %s to each /proc/irq/N/smp_affinity_list. "
            "Those that refuse, as disk and network queues do, follow isolcpus=managed_irq. "
            "The fieldbus's own may stay",
            cpu_list(&cpus).text, cpu_list(&cpus).text);
    return found(exam, SEVERITY_WARNING, "%zu can go to the loops' CPUs:%s%s", count, numbers,
                 count > 16 ? " and more" : "");
}

static enum severity smt(struct exam *exam)
{
    FOR_EACH_LOOP_CPU(exam, cpu) {
        cpu_set_t siblings;
        if (!host_cpus(&exam->host, &siblings, CPUS "/cpu%d/topology/thread_siblings_list", cpu))
            return unreadable(exam, "the topology in " CPUS);
        CPU_CLR((size_t)cpu, &siblings);
        if (CPU_COUNT(&siblings) == 0)
            continue;
        fix(exam, "boot with nosmt, or for now: echo off > " CPUS "/smt/control");
        return found(exam, SEVERITY_WARNING, "CPU %d shares its core with CPU %s", cpu, cpu_list(&siblings).text);
    }
    return found(exam, SEVERITY_OK, "each loop's CPU is a whole core");
}

static enum severity governor(struct exam *exam)
{
    FOR_EACH_LOOP_CPU(exam, cpu) {
        int64_t least_khz;
        int64_t most_khz;
        if (host_number(&exam->host, &least_khz, CPUS "/cpu%d/cpufreq/scaling_min_freq", cpu) &&
            host_number(&exam->host, &most_khz, CPUS "/cpu%d/cpufreq/scaling_max_freq", cpu) && least_khz == most_khz)
            continue;
        const bool is_jetson = host_read(&exam->host, "/etc/nv_tegra_release");
        const char *name = host_read(&exam->host, CPUS "/cpu%d/cpufreq/scaling_governor", cpu);
        if (!name) {
            fix(exam, "if the firmware or a hypervisor sets the frequency, fix it there");
            return found(exam, SEVERITY_UNKNOWN, "CPU %d shows no governor", cpu);
        }
        if (strcmp(name, "performance") == 0)
            continue;
        if (is_jetson)
            fix(exam, "choose the fastest power mode with nvpmodel, and run jetson_clocks");
        else
            fix(exam, "cpupower -c %s frequency-set -g performance", cpu_list(&exam->loops).text);
        return found(exam, SEVERITY_WARNING, "CPU %d has the governor %.40s", cpu, name);
    }
    return found(exam, SEVERITY_OK, "the loops' CPUs keep their speed");
}

/* The longest that a state which it may enter takes to leave, or -1 if that cannot be told. */
static int64_t deepest_idle_us(struct exam *exam, int cpu)
{
    int64_t deepest_us = -1;
    int64_t latency_us;
    for (int state = 0; host_number(&exam->host, &latency_us, CPUS "/cpu%d/cpuidle/state%d/latency", cpu, state);
         state++) {
        int64_t is_disabled;
        host_number(&exam->host, &is_disabled, CPUS "/cpu%d/cpuidle/state%d/disable", cpu, state);
        if (is_disabled || (exam->cpu_latency_ns.given && latency_us > exam->cpu_latency_ns.value / TCT_US))
            latency_us = 0;
        deepest_us = latency_us > deepest_us ? latency_us : deepest_us;
    }
    return deepest_us;
}

static enum severity idle_states(struct exam *exam)
{
    if (has_word(host_read(&exam->host, CPUS "/cpuidle/current_driver"), "none"))
        return found(exam, SEVERITY_OK, "the kernel uses none");
    FOR_EACH_LOOP_CPU(exam, cpu) {
        const int64_t deepest_us = deepest_idle_us(exam, cpu);
        if (deepest_us < 0)
            return unreadable(exam, "the idle states in " CPUS);
        if (deepest_us <= HARMLESS_IDLE_US)
            continue;
        fix(exam, "add \"cpu_latency: 0us\" to the table, or: cpupower -c %s idle-set -D %d",
            cpu_list(&exam->loops).text, HARMLESS_IDLE_US);
        return found(exam, SEVERITY_WARNING, "CPU %d can sleep so deeply that it takes %lldus to wake", cpu,
                     (long long)deepest_us);
    }
    return found(exam, SEVERITY_OK, "the loops' CPUs wake within %dus%s", HARMLESS_IDLE_US,
                 exam->cpu_latency_ns.given ? ", given the table's cpu_latency" : "");
}

const struct check cpu_checks[] = {
    {"isolcpus", isolcpus,
     "Other threads on a loop's CPU empty its caches, and enter the kernel where it must wait for them."},
    {"nohz_full", nohz_full,
     "The kernel's tick interrupts a loop up to a thousand times a second, for microseconds each."},
    {"rcu_nocbs", rcu_nocbs, "The kernel's deferred frees run in batches on the CPU that asked for them."},
    {"interrupts", interrupts, "A device's interrupt comes before any loop."},
    {"smt", smt, "Work on the sibling slows a loop's tasks, by up to half."},
    {"governor", governor, "A loop that mostly sleeps is given a low frequency, and its tasks' times vary with it."},
    {"idle_states", idle_states, "A loop sleeps before each release, and so wakes that much later, with cold caches."},
    {0},
};
