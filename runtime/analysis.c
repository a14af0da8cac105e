/* A table's verdicts, and the reasons for them. */
#include "base/error.h"
#include "base/text.h"
#include "base/util.h"
#include "cycle/config.h"
#include "cycle/timing/response.h"
#include "cycle/timing/waiter.h"
#include "runtime/plan.h"

#include <tactus/analysis.h>
#include <tactus/units.h>

static const double THROTTLED_SHARE = 0.95;

/* The cycles of one CPU. */
struct sharers {
    size_t count;
    struct demand demands[TCT_MAX_CYCLES];
    const struct tct_cycle_config *cycles[TCT_MAX_CYCLES];
    double share; /* with their spinning */
};

static struct demand demand_of(const struct tct_cycle_config *given, int priority)
{
    const struct tct_cycle_config cycle = cycle_with_defaults(given);
    const int64_t period_ns = period_whole_ns(period_of(&cycle));
    const int64_t trim_ns =
        has_sync(&cycle) ? (int64_t)((double)period_ns * (double)cycle.sync.max_trim_ppb / 1e9) + 1 : 0;
    return (struct demand){
        .priority = priority,
        .period_ns = period_ns - trim_ns,
        .spin_ns = cycle.trigger == TCT_TRIGGER_FD ? 0 : waiter_most_spin_ns(cycle.spin_ns, period_ns),
        .queue_ns = cycle.queue.budget_ns,
        .tasks = cycle.tasks,
        .task_count = cycle.task_count,
    };
}

/* Returns whether there is something without a budget. */
static bool explain_gap(const struct tct_cycle_config *cycle, char *text, size_t size)
{
    for (const struct tct_task_config *task = cycle->tasks; task && task < cycle->tasks + cycle->task_count; task++) {
        if (task->budget_ns == 0) {
            text_format(text, size, "task \"%s.%s\" has no budget", cycle->name, task->name);
            return true;
        }
    }
    if (cycle->thread == TCT_THREAD_CALLER)
        text_format(text, size, "cycle \"%s\" runs in the caller's loop, whose code has no budget", cycle->name);
    return cycle->thread == TCT_THREAD_CALLER;
}

static void explain_miss(const struct sharers *sharers, size_t own, int64_t latency_ns,
                         struct tct_cycle_analysis *result)
{
    const int64_t own_ns = demand_of_ticks(&sharers->demands[own], 1);
    text_format(result->reason, sizeof result->reason, "its budgets take %s of its %s",
                tct_duration_format(own_ns).text, tct_duration_format(result->deadline_ns).text);
    if (latency_ns > 0)
        text_append(result->reason, sizeof result->reason, ", the host's latency %s",
                    tct_duration_format(latency_ns).text);
    size_t greatest = own;
    int64_t most_ns = 0;
    int64_t all_ns = 0;
    for (size_t i = 0; i < sharers->count && own_ns + latency_ns <= result->deadline_ns; i++) {
        const struct demand *other = &sharers->demands[i];
        const int64_t taken_ns = i == own || other->priority < result->priority ? 0
                                 : demand_share(other) > 1                      ? result->deadline_ns
                                                           : demand_within(other, result->deadline_ns, latency_ns);
        greatest = taken_ns > most_ns ? i : greatest;
        most_ns = max_i64(most_ns, taken_ns);
        all_ns += taken_ns;
    }
    if (greatest == own)
        return;
    text_append(result->reason, sizeof result->reason, ", and on CPU %d cycle \"%s\" takes up to %s of that time",
                result->cpu, sharers->cycles[greatest]->name, tct_duration_format(most_ns).text);
    if (sharers->demands[greatest].spin_ns > 0)
        text_append(result->reason, sizeof result->reason, " (spinning up to %s a tick)",
                    tct_duration_format(sharers->demands[greatest].spin_ns).text);
    if (all_ns > most_ns)
        text_append(result->reason, sizeof result->reason, " and others %s",
                    tct_duration_format(all_ns - most_ns).text);
}

static void warn(const struct sharers *sharers, const struct tct_cycle_config *cycle, const struct hal_cpus *cpus,
                 struct tct_cycle_analysis *result)
{
    char allowed[96];
    cpus_format(&cpus->allowed, allowed, sizeof allowed);
    if (!cpus_has(&cpus->allowed, result->cpu))
        text_join(result->warning, sizeof result->warning, "; ", "this host allows CPUs %s, and not %d", allowed,
                  result->cpu);
    if (cycle->watchdog_ns != TCT_OFF && result->response_ns >= cycle_with_defaults(cycle).watchdog_ns)
        text_join(result->warning, sizeof result->warning, "; ", "a tick within its budgets can trip the watchdog");
    if (sharers->share > THROTTLED_SHARE && result->verdict != TCT_VERDICT_MISSES)
        text_join(result->warning, sizeof result->warning, "; ",
                  "with spinning its CPU is over 95%% busy, from where most kernels hold real-time threads back");
}

static void judge(const struct sharers *sharers, size_t own, int64_t latency_ns, struct tct_cycle_analysis *result)
{
    const struct demand *demand = &sharers->demands[own];
    result->spin_ns = demand->spin_ns;
    result->load = demand_share(demand);
    result->response_ns = worst_response(sharers->demands, sharers->count, demand, latency_ns);
    if (result->response_ns > result->deadline_ns) {
        result->verdict = TCT_VERDICT_MISSES;
        explain_miss(sharers, own, latency_ns, result);
        return;
    }
    bool has_gap = explain_gap(sharers->cycles[own], result->reason, sizeof result->reason);
    for (size_t i = 0; i < sharers->count && !has_gap; i++)
        has_gap = sharers->demands[i].priority >= demand->priority &&
                  explain_gap(sharers->cycles[i], result->reason, sizeof result->reason);
    result->verdict = has_gap ? TCT_VERDICT_UNKNOWN : TCT_VERDICT_MEETS;
}

static void analyze_cpu(const struct tct_table *table, int cpu, int64_t latency_ns, const struct hal_cpus *cpus,
                        struct tct_cycle_analysis *results)
{
    struct sharers sharers = {0};
    for (size_t i = 0; i < table->cycle_count; i++) {
        if (results[i].cpu != cpu)
            continue;
        const struct demand demand = sharers.demands[sharers.count] = demand_of(&table->cycles[i], results[i].priority);
        sharers.cycles[sharers.count++] = &table->cycles[i];
        sharers.share += demand_share_spinning(&demand);
    }
    for (size_t own = 0; own < sharers.count; own++) {
        struct tct_cycle_analysis *result = &results[sharers.cycles[own] - table->cycles];
        judge(&sharers, own, latency_ns, result);
        warn(&sharers, sharers.cycles[own], cpus, result);
    }
}

enum tct_status tct_table_analyze(const struct tct_table *table, int64_t latency_ns, struct tct_cycle_analysis *cycles,
                                  struct tct_error *error)
{
    if (!table || (!cycles && table->cycle_count > 0) || latency_ns < 0 || latency_ns > 3600 * TCT_S)
        return FAIL(error, TCT_INVALID, "%s needs a table, an entry for each cycle, and a latency of up to 1h",
                    __func__);
    struct plan plan;
    enum tct_status status = plan_make(table, __func__, &plan, error);
    if (status != TCT_OK)
        return status;
    for (size_t i = 0; i < table->cycle_count; i++)
        cycles[i] = (struct tct_cycle_analysis){
            .cpu = plan.placements[i].cpu,
            .priority = plan.placements[i].priority,
            .period_ns = period_whole_ns(period_of(&table->cycles[i])),
            .deadline_ns = plan.placements[i].deadline_ns,
        };
    const cpu_set_t used = placement_loop_cpus(plan.placements, table->cycle_count);
    for (int cpu = cpus_next(&used, 0); cpu >= 0; cpu = cpus_next(&used, cpu + 1))
        analyze_cpu(table, cpu, latency_ns, &plan.cpus, cycles);
    return TCT_OK;
}
