/* Empty ticks a second on virtual time, for one cycle and for many with unrelated, inexact rates. */
#include "bench.h"

enum {
    TICKS = 3000000
};

static int count_tick(const struct tct_tick *tick, void *count)
{
    (void)tick;
    ++*(uint64_t *)count;
    return 0;
}

static void measure(json_t *figures, const char *side, int cycle_count, int64_t steps)
{
    struct tct_runtime *runtime;
    struct tct_error error;
    must(tct_sim_open(NULL, &runtime, &error), &error);
    uint64_t ticks = 0;
    int64_t total_hz = 0;
    for (int64_t i = 0; i < cycle_count; i++) {
        char name[TCT_NAME_SIZE];
        snprintf(name, sizeof name, "cycle_%d", (int)i);
        const struct tct_task_config task = {.name = "task", .binding = {.run = count_tick, .context = &ticks}};
        const struct tct_cycle_config cycle = {
            .name = name, .rate_uhz = (1000 + 37 * i) * TCT_HZ, .tasks = &task, .task_count = 1};
        must(tct_cycle_add(runtime, &cycle, &error), &error);
        total_hz += cycle.rate_uhz / TCT_HZ;
    }
    must(tct_start(runtime, &error), &error);

    int64_t seconds = TICKS / total_hz;
    int64_t began_ns = now_ns();
    for (int64_t step = 0; step < steps; step++)
        must(tct_sim_advance(runtime, seconds * TCT_S / steps), NULL);
    int64_t took_ns = now_ns() - began_ns;
    tct_close(runtime);
    if (ticks != (uint64_t)(seconds * total_hz))
        die("%s: the wrong number of ticks ran", side);
    add_figure(figures, side, "million ticks/s", 1000 * (double)ticks / (double)took_ns);
}

static void one_round(json_t *figures)
{
    measure(figures, "1 cycle", 1, 1);
    measure(figures, "1 cycle in lockstep", 1, TICKS);
    measure(figures, "3 cycles", 3, 1);
    measure(figures, "256 cycles", TCT_MAX_CYCLES, 1);
}

const struct benchmark virtual_time = {
    "virtual",
    "empty ticks on virtual time",
    false,
    one_round,
    (const struct target[]){
        {"1 cycle million ticks/s", NULL, 5, true},
        {"256 cycles million ticks/s", NULL, 5, true},
        {0},
    },
};
