/* The benchmarks. Each runs Tactus and its peer in alternating rounds; a figure is its median over the rounds, and a
 * target is a ratio of two figures from the same run. */
#ifndef BENCH_H
#define BENCH_H

#include <jansson.h>
#include <pthread.h>
#include <sched.h>
#include <tactus/tactus.h>
#include <time.h>

/* Met if figure / baseline is at most `limit`, or with `at_least` no less. Without a baseline, the figure itself. */
struct target {
    const char *figure;
    const char *baseline;
    double limit;
    bool at_least;
};

struct benchmark {
    const char *name;
    const char *title;
    bool needs_fifo;
    void (*round)(json_t *figures); /* adds one value to each figure */
    const struct target *targets;   /* ends with a NULL figure */
};

extern const struct benchmark release_1khz, release_8khz, tick_cost, dispatch_cost, virtual_time;
extern const struct benchmark low_latency_handoff, pool_round_trip, pool_bursts, graph, loop_beside_pool;
extern const struct benchmark latest_channel, watchdog_delay, stop_gap, miss_causes, release_watched, tick_watched;
extern const struct benchmark process_round_trip, python_round_trip, loop_with_peers, black_box_write, recording_rate,
    hour_recorded, bridge_round_trip;

/* Loops go on the last CPU that the process has, and everything else on the first. */
struct host {
    cpu_set_t cpus;
    int first_cpu, last_cpu;
    bool has_fifo, has_cpu_latency;
};
extern struct host host;
void probe_host(void);

/* The calling thread, and those it starts, get every CPU; or it goes back to the first. */
void use_all_cpus(bool all);
void use_cpu(int cpu);

/* As fork. The child is killed if this process ends. */
pid_t fork_helper(void);
pthread_t start_on_last_cpu(void *(*run)(void *argument), void *argument);

#define LOOP_RUNTIME "tactus-bench"

enum {
    LOOP_PRIORITY = 90
};

void add_figure(json_t *figures, const char *side, const char *what, double value);

/* Sorts the samples, and gives the nearest-rank quantile. */
double quantile(double *samples, size_t count, double share);

/* These end the program: a run that went wrong must not yield a figure. */
__attribute__((noreturn, format(printf, 1, 2))) void die(const char *format, ...);
void must(enum tct_status status, const struct tct_error *error);

/* A real-time table of one cycle on the last CPU, not yet started. */
struct tct_runtime *open_loop(struct tct_cycle_config cycle, tct_tick_fn *task, void *context);

/* The same, with the rest of the table given. */
struct tct_runtime *open_loop_in(struct tct_table table, struct tct_cycle_config cycle, tct_tick_fn *task,
                                 void *context);

/* Runs it for this many slots, checks that each is accounted for, and closes it. */
struct tct_cycle_stats run_loop(struct tct_runtime *runtime, int64_t period_ns, size_t slots);

/* Ten processes that each read the loop's report ten times a second, as `tactus record` does. */
void readers_start(void);
void readers_stop(void);

double clock_read_ns(void);

static inline int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * TCT_S + now.tv_nsec;
}

static inline int64_t now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

#endif
