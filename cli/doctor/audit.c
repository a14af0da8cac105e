/* The audit of a host. */
#include "doctor/audit.h"

#include "doctor/checks.h"
#include "fields.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum {
    DEFAULT_PRIORITY = 90
};

static const char *const severities[] = {[SEVERITY_OK] = "ok",
                                         [SEVERITY_NOTE] = "note",
                                         [SEVERITY_UNKNOWN] = "unknown",
                                         [SEVERITY_WARNING] = "warning",
                                         [SEVERITY_PROBLEM] = "problem"};

enum severity found(struct exam *exam, enum severity severity, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(exam->found, sizeof exam->found, format, values);
    va_end(values);
    return severity;
}

void fix(struct exam *exam, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(exam->fix, sizeof exam->fix, format, values);
    va_end(values);
}

enum severity unreadable(struct exam *exam, const char *path)
{
    fix(exam, "to find out, run this as root and outside any container%s",
        strstr(path, "/debug/") ? ", after: mount -t debugfs none /sys/kernel/debug" : "");
    return found(exam, SEVERITY_UNKNOWN, "cannot read %s", path);
}

static enum exit_status learn_needs(struct exam *exam, const struct tct_table *table)
{
    static struct tct_cycle_analysis cycles[TCT_MAX_CYCLES];
    struct tct_error error;
    if (tct_table_analyze(table, 0, cycles, &error) != TCT_OK)
        return cli_report(&error);
    double loads[HAL_MAX_CPUS] = {0};
    for (const struct tct_cycle_analysis *cycle = cycles; cycle < cycles + table->cycle_count; cycle++) {
        cpus_add(&exam->loops, cycle->cpu);
        exam->can_miss |= cycle->verdict == TCT_VERDICT_MISSES;
        exam->priority = cycle->priority >= exam->priority ? cycle->priority + 1 : exam->priority;
        loads[cycle->cpu] += cycle->load + (double)cycle->spin_ns / (double)cycle->period_ns;
        exam->most_load = fmax(exam->most_load, loads[cycle->cpu]);
    }
    for (size_t i = 0; i < table->stage_count; i++)
        exam->needs_gpu |= table->stages[i].fallback == TCT_STAGE_FALLBACK_NONE;
    exam->has_table = true;
    exam->uses_gpu = table->gpu_count > 0;
    exam->cpu_latency_ns = table->cpu_latency_ns;
    return EXIT_DONE;
}

static void assume_needs(struct exam *exam)
{
    exam->priority = DEFAULT_PRIORITY + 1;
    if (host_cpus(&exam->host, &exam->loops, CPUS "/isolated") && CPU_COUNT(&exam->loops) > 0)
        return;
    cpu_set_t online;
    host_cpus(&exam->host, &online, CPUS "/online");
    int last = HAL_MAX_CPUS - 1;
    while (last > 0 && !cpus_has(&online, last))
        last--;
    exam->loops = cpus_only(last);
}

enum exit_status audit_run(const char *root, const struct tct_table *table, json_t **audit)
{
    static const struct check *const groups[] = {kernel_checks, limit_checks, cpu_checks, machine_checks, NULL};
    static struct exam exam;
    exam.host.root = root;
    enum exit_status status = table ? learn_needs(&exam, table) : EXIT_DONE;
    if (status != EXIT_DONE)
        return status;
    if (CPU_COUNT(&exam.loops) == 0)
        assume_needs(&exam);

    json_t *findings = json_array();
    int problems = 0;
    for (const struct check *const *group = groups; *group; group++) {
        for (const struct check *check = *group; check->name; check++) {
            const enum severity severity = check->examine(&exam);
            problems += severity == SEVERITY_PROBLEM;
            json_array_append_new(findings, json_pack("{ss ss ss ss ss?}", "name", check->name, "severity",
                                                      severities[severity], "found", exam.found, "why", check->why,
                                                      "fix", severity == SEVERITY_OK ? NULL : exam.fix));
        }
    }
    *audit = json_pack("{sb ss si so}", "table_can_miss", exam.can_miss, "loop_cpus", cpu_list(&exam.loops).text,
                       "problems", problems, "findings", findings);
    return EXIT_DONE;
}

void audit_print(FILE *out, const json_t *audit, bool with_ok)
{
    if (json_is_true(value_at(audit, "table_can_miss")))
        fputs("Whatever the host, the table's budgets can miss a deadline: see tactus check.\n\n", out);
    fprintf(out, "The host, for loops on CPU %s:\n\n", text_at(audit, "loop_cpus"));
    for (int severity = SEVERITY_PROBLEM; severity >= (with_ok ? SEVERITY_OK : SEVERITY_NOTE); severity--) {
        size_t index;
        const json_t *finding;
        json_array_foreach(value_at(audit, "findings"), index, finding) {
            if (!text_is(finding, "severity", severities[severity]))
                continue;
            fprintf(out, "%-8s %s: %s\n", severities[severity], text_at(finding, "name"), text_at(finding, "found"));
            if (severity != SEVERITY_OK)
                fprintf(out, "%9s%s\n%9sFix: %s\n\n", "", text_at(finding, "why"), "", text_at(finding, "fix"));
        }
    }
}
