/* Which priority and CPU each cycle gets. */
#include "cycle/placement.h"

#include "base/util.h"
#include "cycle/config.h"
#include "cycle/timing/response.h"
#include "cycle/timing/waiter.h"
#include "table/schema.h"

#include <math.h>
#include <tactus/units.h>

enum {
    TOP_PRIORITY = 90,
    LOWEST_HEEDED = 81, /* of another runtime's priorities, since anyone can claim to have one */
};

/* Added to each cycle's load, so that cycles without budgets spread out too. */
static const double LEAST_LOAD = 0.01;

struct placement placement_of(const struct tct_cycle_config *cycle)
{
    const struct demand demand = {.period_ns = period_whole_ns(period_of(cycle)),
                                  .queue_ns = cycle->queue.budget_ns,
                                  .tasks = cycle->tasks,
                                  .task_count = cycle->task_count};
    const int64_t spin_ns =
        cycle->trigger != TCT_TRIGGER_TIMER ? 0 : waiter_most_spin_ns(cycle->spin_ns, demand.period_ns);
    return (struct placement){
        .deadline_ns = cycle->deadline_ns,
        .load = demand_share(&demand),
        .priority = (int)cycle->priority,
        .cpu = optional_is_set(cycle->cpu) ? (int)cycle->cpu.value : -1,
        .priority_fixed = cycle->priority != 0,
        .cpu_fixed = optional_is_set(cycle->cpu),
        .tick_ns = demand_of_ticks(&demand, 1),
        .spin_ns = spin_ns,
        .spin_load = (double)spin_ns / (double)demand.period_ns,
    };
}

/* Shortest first, and otherwise in the order given. */
static void sort_by_deadline(struct placement *placements, size_t count, struct placement **sorted)
{
    for (size_t i = 0; i < count; i++) {
        size_t at = i;
        for (; at > 0 && sorted[at - 1]->deadline_ns > placements[i].deadline_ns; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = &placements[i];
    }
}

static bool is_heeded(const struct placement *own, const struct placement *other)
{
    return !own->priority_fixed && other->cpu == own->cpu && other->priority >= LOWEST_HEEDED;
}

/* A priority above the defaults was given in order to be above them. */
static int most_below_given(const struct placement *placement, int most)
{
    const bool is_above = placement->priority_fixed && placement->priority > TOP_PRIORITY;
    return is_above && placement->priority <= most ? placement->priority - 1 : most;
}

/* High enough for each cycle to be above other runtimes' with longer deadlines, unless those were given theirs. */
static int top_priority(struct placement **sorted, size_t count, struct others others)
{
    int wanted = 0;
    int most = others.most_priority;
    for (size_t i = 0, rank = 0; i < count; i++) {
        rank += i > 0 && sorted[i]->deadline_ns > sorted[i - 1]->deadline_ns;
        most = most_below_given(sorted[i], most);
        for (const struct placement *other = others.at; other && other < others.at + others.count; other++) {
            most = is_heeded(sorted[i], other) ? most_below_given(other, most) : most;
            if (is_heeded(sorted[i], other) && !other->priority_fixed && other->deadline_ns > sorted[i]->deadline_ns)
                wanted = (int)max_i64(wanted, other->priority + 1 + (int64_t)rank);
        }
    }
    return (int)max_i64(TOP_PRIORITY, min_i64(wanted, most));
}

/* Below other runtimes' cycles with shorter deadlines. Where that leaves no room above a longer one, it ties with a
 * short one, whose ticks it waits less for. A claim rounds a deadline down to a microsecond. */
static int priority_among(const struct placement *own, struct others others)
{
    int faster = own->priority + 1;
    int slower = 0;
    for (const struct placement *other = others.at; other && other < others.at + others.count; other++) {
        if (is_heeded(own, other) && other->deadline_ns < own->deadline_ns - TCT_US)
            faster = (int)min_i64(faster, other->priority);
        else if (is_heeded(own, other) && !other->priority_fixed && other->deadline_ns > own->deadline_ns)
            slower = (int)max_i64(slower, other->priority);
    }
    return faster <= own->priority && faster - 1 == slower ? faster : faster - 1;
}

/* Each goes just below every cycle with a shorter deadline, whether that one's priority was given or not. Of other
 * runtimes' cycles, only those on its CPU count. */
static void assign_priorities(struct placement **sorted, size_t count, struct others others)
{
    int next = top_priority(sorted, count, others);
    int lowest = next + 1;
    for (size_t i = 0; i < count; i++) {
        struct placement *own = sorted[i];
        if (i > 0 && own->deadline_ns > sorted[i - 1]->deadline_ns)
            next = lowest > 1 ? lowest - 1 : 1;
        if (!own->priority_fixed)
            own->priority = next;
        own->priority = priority_among(own, others);
        lowest = own->priority < lowest ? own->priority : lowest;
    }
}

static cpu_set_t cpus_taken(const struct placement *placements, size_t count, bool fixed_only)
{
    cpu_set_t taken;
    CPU_ZERO(&taken);
    for (size_t i = 0; i < count; i++)
        if ((placements[i].cpu_fixed || !fixed_only) && placements[i].cpu >= 0)
            cpus_add(&taken, placements[i].cpu);
    return taken;
}

/* What the cycles that have been placed ask of one CPU. */
struct burden {
    double load, spin_load;
    int64_t burst_ns; /* one tick of each, with its spin */
    double core_load; /* of all its hardware threads; in the first one's entry */
};

struct board {
    const struct hal_cpus *cpus;
    struct burden burdens[HAL_MAX_CPUS];
};

static void add_burden(struct board *board, const struct placement *placement)
{
    struct burden *burden = &board->burdens[placement->cpu];
    burden->load += placement->load + LEAST_LOAD;
    burden->spin_load += placement->spin_load;
    burden->burst_ns += placement->tick_ns + placement->spin_ns;
    board->burdens[hal_core_of(board->cpus, placement->cpu)].core_load += placement->load + LEAST_LOAD;
}

/* The one to leave to the other threads: an ordinary one if there is any, a slow one if there is any, and the lowest.
 */
static int choose_spare(const struct hal_cpus *cpus, const cpu_set_t *candidates, const cpu_set_t *fixed)
{
    const cpu_set_t ordinary = cpus_without(candidates, &cpus->isolated);
    cpu_set_t choices = cpus_without(CPU_COUNT(&ordinary) > 0 ? &ordinary : candidates, fixed);
    const cpu_set_t unclaimed = cpus_without(&choices, &cpus->claimed);
    choices = CPU_COUNT(&unclaimed) > 0 ? unclaimed : choices;
    cpu_set_t slow;
    CPU_AND(&slow, &choices, &cpus->slow);
    return cpus_next(CPU_COUNT(&slow) > 0 ? &slow : &choices, 0);
}

/* The process's own CPUs and the isolated ones, less one for other threads. A process that was given some of the
 * isolated ones keeps to those. */
static cpu_set_t list_candidates(struct board *board, const cpu_set_t *fixed)
{
    const struct hal_cpus *cpus = board->cpus;
    cpu_set_t candidates;
    CPU_AND(&candidates, &cpus->inherited, &cpus->isolated);
    CPU_OR(&candidates, &cpus->inherited, CPU_COUNT(&candidates) > 0 ? &cpus->inherited : &cpus->isolated);
    const cpu_set_t ordinary = cpus_without(&cpus->allowed, &cpus->isolated);
    const int spare = CPU_COUNT(&candidates) > 1 ? choose_spare(cpus, &candidates, fixed) : -1;
    if (spare >= 0 && (!cpus_has(&cpus->isolated, spare) || CPU_COUNT(&ordinary) == 0)) {
        CPU_CLR((size_t)spare, &candidates);
        board->burdens[hal_core_of(cpus, spare)].core_load += LEAST_LOAD / 2;
    }
    for (int cpu = cpus_next(&cpus->claimed, 0); cpu >= 0; cpu = cpus_next(&cpus->claimed, cpu + 1))
        board->burdens[hal_core_of(cpus, cpu)].core_load += LEAST_LOAD;
    return candidates;
}

enum {
    DRAWBACKS = 7
};

/* What speaks against a CPU for a cycle, weightiest first. */
struct drawbacks {
    double each[DRAWBACKS];
};

static struct drawbacks drawbacks_of(const struct board *board, const struct placement *placement, int cpu)
{
    const struct hal_cpus *cpus = board->cpus;
    const struct burden *burden = &board->burdens[cpu];
    /* A quick bound on the response, with the others as a burst and then a steady flow. */
    const double left_ns = (double)placement->deadline_ns * (1 - burden->load - burden->spin_load);
    return (struct drawbacks){{
        burden->load > 0 && burden->load + placement->load > 1,
        cpus_has(&cpus->claimed, cpu),
        burden->load > 0 && (double)(placement->tick_ns + burden->burst_ns) > left_ns,
        !cpus_has(&cpus->isolated, cpu),
        burden->load,
        board->burdens[hal_core_of(cpus, cpu)].core_load,
        cpus_has(&cpus->slow, cpu),
    }};
}

static bool is_worse(const struct drawbacks *one, const struct drawbacks *other)
{
    size_t i = 0;
    while (i < DRAWBACKS - 1 && one->each[i] == other->each[i])
        i++;
    return one->each[i] > other->each[i];
}

/* The most urgent cycle chooses first. Of CPUs that are as good as each other, it takes the highest. */
static void assign_cpus(struct placement **sorted, size_t count, const struct hal_cpus *cpus, const cpu_set_t *fixed)
{
    struct board board = {.cpus = cpus};
    const cpu_set_t candidates = list_candidates(&board, fixed);
    for (size_t i = 0; i < count; i++)
        if (sorted[i]->cpu_fixed && sorted[i]->cpu >= 0)
            add_burden(&board, sorted[i]);
    for (size_t i = 0; i < count && CPU_COUNT(&candidates) > 0; i++) {
        if (sorted[i]->cpu_fixed)
            continue;
        struct drawbacks least = {{INFINITY}};
        for (int cpu = cpus_next(&candidates, 0); cpu >= 0; cpu = cpus_next(&candidates, cpu + 1)) {
            const struct drawbacks drawbacks = drawbacks_of(&board, sorted[i], cpu);
            if (!is_worse(&drawbacks, &least)) {
                least = drawbacks;
                sorted[i]->cpu = cpu;
            }
        }
        add_burden(&board, sorted[i]);
    }
}

void placement_assign(struct placement *placements, size_t count, const struct hal_cpus *cpus, struct others others)
{
    struct placement *sorted[TCT_MAX_CYCLES];
    sort_by_deadline(placements, count, sorted);
    if (cpus) {
        const cpu_set_t fixed = cpus_taken(placements, count, true);
        assign_cpus(sorted, count, cpus, &fixed);
    }
    assign_priorities(sorted, count, others);
}

cpu_set_t placement_loop_cpus(const struct placement *placements, size_t count)
{
    return cpus_taken(placements, count, false);
}

static cpu_set_t with_siblings(const cpu_set_t *some, const struct hal_cpus *cpus)
{
    cpu_set_t cores = {0};
    cpu_set_t all = *some;
    for (int cpu = cpus_next(some, 0); cpu >= 0; cpu = cpus_next(some, cpu + 1))
        cpus_add(&cores, hal_core_of(cpus, cpu));
    for (int cpu = cpus_next(&cpus->inherited, 0); cpu >= 0; cpu = cpus_next(&cpus->inherited, cpu + 1))
        if (cpus_has(&cores, hal_core_of(cpus, cpu)))
            cpus_add(&all, cpu);
    return all;
}

cpu_set_t placement_spare_cpus(const struct placement *placements, size_t count, const struct hal_cpus *cpus)
{
    const cpu_set_t loops = cpus_taken(placements, count, false);
    cpu_set_t avoided;
    CPU_OR(&avoided, &loops, &cpus->isolated);
    cpu_set_t near_any_loop;
    CPU_OR(&near_any_loop, &loops, &cpus->claimed);
    near_any_loop = with_siblings(&near_any_loop, cpus);
    CPU_OR(&near_any_loop, &near_any_loop, &avoided);
    const cpu_set_t choices[] = {
        cpus_without(&cpus->inherited, &near_any_loop),
        cpus_without(&cpus->inherited, &avoided),
        cpus_without(&cpus->allowed, &avoided),
        cpus_without(&cpus->allowed, &loops),
    };
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
        if (CPU_COUNT(&choices[i]) > 0)
            return choices[i];
    return cpus->allowed;
}
