/* Tables' verdicts, and the reasons for them. */
#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "base/util.h"
#include "cycle/config.h"
#include "cycle/timing/response.h"
#include "cycle/timing/waiter.h"
#include "runtime/plan.h"

#include <stdlib.h>
#include <tactus/analysis.h>
#include <tactus/units.h>

static const double THROTTLED_SHARE = 0.95;

/* What a tick costs beside its tasks, with room to spare: by itself, and with a switch of threads each way. */
static const int64_t LONE_TICK_NS = TCT_US;
static const int64_t SHARED_TICK_NS = 5 * TCT_US;

/* A cycle of one of the tables. */
struct member {
    const struct tct_cycle_config *config;
    int epoch;
    char name[2 * TCT_NAME_SIZE]; /* "table/cycle" if there are several tables */
    struct tct_cycle_analysis *result;
};

/* The cycles of one CPU. */
struct sharers {
    size_t count;
    struct demand demands[TCT_MAX_CYCLES];
    struct demand with_tick_cost[TCT_MAX_CYCLES];
    const struct member *members[TCT_MAX_CYCLES];
    double share; /* with their spinning */
};

static struct demand demand_of(const struct member *member)
{
    const struct tct_cycle_config cycle = cycle_with_defaults(member->config);
    const int64_t period_ns = period_whole_ns(period_of(&cycle));
    const int64_t trim_ns =
        has_sync(&cycle) ? (int64_t)((double)period_ns * (double)cycle.sync.max_trim_ppb / 1e9) + 1 : 0;
    return (struct demand){
        .priority = member->result->priority,
        .period_ns = period_ns - trim_ns,
        .spin_ns = cycle.trigger != TCT_TRIGGER_TIMER ? 0 : waiter_most_spin_ns(cycle.spin_ns, period_ns),
        .queue_ns = cycle.queue.budget_ns,
        .tasks = cycle.tasks,
        .task_count = cycle.task_count,
        .epoch = keeps_to_the_epoch(&cycle) ? member->epoch : 0,
        .offset_ns = cycle.offset_ns,
    };
}

/* Returns whether there is something without a budget. */
static bool explain_gap(const struct member *member, char *text, size_t size)
{
    const struct tct_cycle_config *cycle = member->config;
    for (const struct tct_task_config *task = cycle->tasks; task && task < cycle->tasks + cycle->task_count; task++) {
        if (task->budget_ns == 0) {
            text_format(text, size, "task \"%s.%s\" has no budget", member->name, task->name);
            return true;
        }
    }
    if (cycle->thread == TCT_THREAD_CALLER)
        text_format(text, size, "cycle \"%s\" runs in the caller's loop, whose code has no budget", member->name);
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
                result->cpu, sharers->members[greatest]->name, tct_duration_format(most_ns).text);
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
    const int64_t real_ns =
        worst_response(sharers->with_tick_cost, sharers->count, &sharers->with_tick_cost[own], latency_ns);
    if (real_ns > result->deadline_ns) {
        result->verdict = TCT_VERDICT_MISSES;
        text_format(result->reason, sizeof result->reason,
                    "the budgets alone fit, but a tick itself can take %s, and with that %s%s",
                    tct_duration_format(sharers->with_tick_cost[own].queue_ns - demand->queue_ns).text,
                    real_ns == TCT_FOREVER ? "its CPU may never catch up" : "its response is ",
                    real_ns == TCT_FOREVER ? "" : tct_duration_format(real_ns).text);
        return;
    }
    bool has_gap = explain_gap(sharers->members[own], result->reason, sizeof result->reason);
    for (size_t i = 0; i < sharers->count && !has_gap; i++)
        has_gap = sharers->demands[i].priority >= demand->priority &&
                  explain_gap(sharers->members[i], result->reason, sizeof result->reason);
    result->verdict = has_gap ? TCT_VERDICT_UNKNOWN : TCT_VERDICT_MEETS;
}

struct analysis {
    int64_t latency_ns;
    struct plan plan; /* of the latest table */
    size_t count;
    struct placement placements[TCT_MAX_CYCLES];
    struct member members[TCT_MAX_CYCLES];
    struct sharers sharers;
};

static void analyze_cpu(struct analysis *analysis, int cpu)
{
    struct sharers *sharers = &analysis->sharers;
    sharers->count = 0;
    sharers->share = 0;
    for (const struct member *member = analysis->members; member < analysis->members + analysis->count; member++) {
        if (member->result->cpu != cpu)
            continue;
        sharers->members[sharers->count] = member;
        sharers->demands[sharers->count] = demand_of(member);
        sharers->share += demand_share_spinning(&sharers->demands[sharers->count++]);
    }
    for (size_t i = 0; i < sharers->count; i++) {
        sharers->with_tick_cost[i] = sharers->demands[i];
        sharers->with_tick_cost[i].queue_ns += sharers->count > 1 ? SHARED_TICK_NS : LONE_TICK_NS;
    }
    for (size_t own = 0; own < sharers->count; own++) {
        const struct member *member = sharers->members[own];
        judge(sharers, own, analysis->latency_ns, member->result);
        warn(sharers, member->config, &analysis->plan.cpus, member->result);
    }
}

/* For a table that has just been planned. Each runtime has an epoch of its own. */
static void add_members(struct analysis *analysis, const struct tct_table *table, const char *prefix,
                        struct tct_cycle_analysis *results)
{
    const int epoch = (int)analysis->count + 1;
    for (size_t i = 0; i < table->cycle_count; i++, analysis->count++) {
        const struct placement *placement = &analysis->plan.placements[i];
        struct member *member = &analysis->members[analysis->count];
        *member = (struct member){&table->cycles[i], epoch, .result = &results[analysis->count]};
        text_format(member->name, sizeof member->name, "%s%s%s", prefix, *prefix ? "/" : "", table->cycles[i].name);
        *member->result = (struct tct_cycle_analysis){
            .cpu = placement->cpu,
            .priority = placement->priority,
            .period_ns = period_whole_ns(period_of(member->config)),
            .deadline_ns = placement->deadline_ns,
        };
        analysis->placements[analysis->count] = *placement;
    }
}

static enum tct_status analyze(const char *function, const struct tct_table *const *tables, size_t count,
                               int64_t latency_ns, struct tct_cycle_analysis *cycles, struct tct_error *error)
{
    bool is_valid = tables && latency_ns >= 0 && latency_ns <= 3600 * TCT_S;
    for (size_t i = 0; i < count && is_valid; i++)
        is_valid = tables[i] && (cycles || tables[i]->cycle_count == 0);
    if (!is_valid)
        return FAIL(error, TCT_INVALID, "%s needs a table, an entry for each cycle, and a latency of up to 1h",
                    function);
    enum tct_status status = context_may_block(function, error);
    if (status != TCT_OK)
        return status;
    struct analysis *analysis = calloc(1, sizeof *analysis);
    if (!analysis)
        return FAIL_NO_MEMORY(error);

    analysis->latency_ns = latency_ns;
    for (size_t i = 0; i < count && status == TCT_OK; i++) {
        const struct others others = {analysis->placements, analysis->count, MOST_DEFAULT_PRIORITY};
        status = plan_make(tables[i], others, function, &analysis->plan, error);
        if (status == TCT_OK && analysis->count + tables[i]->cycle_count > TCT_MAX_CYCLES)
            status =
                FAIL(error, TCT_BAD_TABLE, "the tables have more cycles together than the limit of %d", TCT_MAX_CYCLES);
        if (status == TCT_OK)
            add_members(analysis, tables[i], count > 1 && tables[i]->name ? tables[i]->name : "", cycles);
    }
    const cpu_set_t used = placement_loop_cpus(analysis->placements, analysis->count);
    for (int cpu = cpus_next(&used, 0); cpu >= 0 && status == TCT_OK; cpu = cpus_next(&used, cpu + 1))
        analyze_cpu(analysis, cpu);
    free(analysis);
    return status;
}

enum tct_status tct_table_analyze(const struct tct_table *table, int64_t latency_ns, struct tct_cycle_analysis *cycles,
                                  struct tct_error *error)
{
    return analyze(__func__, &table, 1, latency_ns, cycles, error);
}

enum tct_status tct_tables_analyze(const struct tct_table *const *tables, size_t count, int64_t latency_ns,
                                   struct tct_cycle_analysis *cycles, struct tct_error *error)
{
    return analyze(__func__, tables, count, latency_ns, cycles, error);
}
