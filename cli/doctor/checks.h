/* The audit's checks. Each looks at one thing, and says what it found and how to mend it. */
#ifndef CLI_DOCTOR_CHECKS_H
#define CLI_DOCTOR_CHECKS_H

#include "doctor/host.h"

#include <tactus/tactus.h>

enum severity {
    SEVERITY_OK,
    SEVERITY_NOTE,    /* worth changing for the last microseconds */
    SEVERITY_UNKNOWN, /* what it would take could not be read */
    SEVERITY_WARNING, /* likely to cost deadlines */
    SEVERITY_PROBLEM, /* the table will not start in real time */
};

struct exam {
    struct host host;

    /* What the table needs. */
    cpu_set_t loops;
    int priority; /* the supervisor's */
    double most_load;
    struct tct_optional cpu_latency_ns;
    bool has_table, uses_gpu, needs_gpu, can_miss;

    /* Of the check under way. */
    char found[512], fix[512];
};

struct check {
    const char *name;
    enum severity (*examine)(struct exam *exam);
    const char *why;
};

/* Each ends with a NULL name. */
extern const struct check kernel_checks[], limit_checks[], cpu_checks[], machine_checks[];

__attribute__((format(printf, 3, 4))) enum severity found(struct exam *exam, enum severity severity, const char *format,
                                                          ...);
__attribute__((format(printf, 2, 3))) void fix(struct exam *exam, const char *format, ...);
enum severity unreadable(struct exam *exam, const char *path);

#define FOR_EACH_LOOP_CPU(exam, cpu) \
    for (int(cpu) = cpus_next(&(exam)->loops, 0); (cpu) >= 0; (cpu) = cpus_next(&(exam)->loops, (cpu) + 1))

#define CPUS "/sys/devices/system/cpu"

#endif
