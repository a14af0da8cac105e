/* Many tasks through the pool and the graph. Every side has all the CPUs and its default number of threads. */
#include "bench.h"
#include "peers.h"

#include <pthread.h>
#include <string.h>

enum {
    BURST = 1000,
    MAX_PRODUCERS = 8,
    MAX_GRAPH = 100000
};

static struct tct_runtime *runtime;

static void start(int64_t capacity)
{
    struct tct_error error;
    const struct tct_table table = {.realtime = TCT_REALTIME_BEST_EFFORT, .pool.capacity = capacity};
    use_all_cpus(true);
    must(tct_open_table(&table, TCT_TIME_REAL, &runtime, &error), &error);
    must(tct_start(runtime, &error), &error);
}

static void finish(void)
{
    struct tct_pool_stats stats;
    must(tct_stop(runtime, NULL), NULL);
    must(tct_pool_stats_read(runtime, &stats), NULL);
    if (stats.completed != stats.accepted || stats.failed + stats.cancelled + stats.timed_out + stats.refused.full != 0)
        die("the pool's counters do not add up");
    tct_close(runtime);
    use_all_cpus(false);
}

static int run_burn(void *duration_ns, const void *args, void *result)
{
    (void)args, (void)result;
    burn(duration_ns ? *(const int64_t *)duration_ns : 0);
    return 0;
}

static void collect(const struct tct_future *futures, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        must(tct_future_wait(runtime, futures[i], -1, NULL, 0), NULL);
        must(tct_future_release(runtime, futures[i]), NULL);
    }
}

static void tactus_burst(size_t count, int64_t task_ns)
{
    struct tct_future futures[BURST];
    for (size_t i = 0; i < count; i++)
        must(tct_submit_auto(runtime, NULL, &(struct tct_task){.run = run_burn, .context = task_ns ? &task_ns : NULL},
                             &futures[i]),
             NULL);
    collect(futures, count);
}

static void tactus_batch(size_t count, int64_t task_ns)
{
    struct tct_future futures[BURST];
    struct tct_task tasks[BURST];
    for (size_t i = 0; i < count; i++)
        tasks[i] = (struct tct_task){.run = run_burn, .context = task_ns ? &task_ns : NULL};
    must(tct_submit_batch(runtime, NULL, tasks, count, futures), NULL);
    collect(futures, count);
}

struct load {
    void (*burst)(size_t count, int64_t task_ns);
    int64_t task_ns;
    int bursts;
};

static void *produce(void *argument)
{
    const struct load *load = argument;
    for (int i = 0; i < load->bursts; i++)
        load->burst(BURST, load->task_ns);
    return NULL;
}

static double time_load(struct load load, int producers)
{
    pthread_t threads[MAX_PRODUCERS];
    load.burst(BURST, 0);
    int64_t began_ns = now_ns();
    for (int i = 0; i < producers; i++)
        if (pthread_create(&threads[i], NULL, produce, &load) != 0)
            die("cannot start a producer");
    for (int i = 0; i < producers; i++)
        pthread_join(threads[i], NULL);
    return (double)(now_ns() - began_ns) / (producers * load.bursts * BURST);
}

static void bursts_round(json_t *figures)
{
    static const struct {
        const char *name;
        int64_t task_ns;
        int producers, bursts;
    } cases[] = {
        {"empty ns a task", 0, 1, 400},
        {"empty, 2 producers ns a task", 0, 2, 200},
        {"empty, 8 producers ns a task", 0, 8, 50},
        {"1 us ns a task", TCT_US, 1, 100},
        {"100 us ns a task", 100 * TCT_US, 1, 3},
    };
    start(MAX_PRODUCERS * BURST);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct load load = {tactus_burst, cases[i].task_ns, cases[i].bursts};
        add_figure(figures, "tactus", cases[i].name, time_load(load, cases[i].producers));
        load.burst = tactus_batch;
        if (i == 0)
            add_figure(figures, "tactus batch", cases[i].name, time_load(load, cases[i].producers));
        load.burst = tbb_burst;
        add_figure(figures, "oneTBB", cases[i].name, time_load(load, cases[i].producers));
        load.burst = glib_burst;
        add_figure(figures, "GLib", cases[i].name, time_load(load, cases[i].producers));
    }
    finish();
}

static int mark(void *ran, const void *args, void *result)
{
    (void)args, (void)result;
    *(unsigned char *)ran = 1;
    return 0;
}

static size_t tactus_graph(size_t count, bool is_chain)
{
    static unsigned char ran[MAX_GRAPH];
    memset(ran, 0, count);
    struct tct_future before;
    must(tct_submit_auto(runtime, NULL, &(struct tct_task){.run = mark, .context = ran}, &before), NULL);
    for (size_t i = 1; i < count; i++) {
        const struct tct_future previous = before;
        const struct tct_task task = {.run = mark, .context = &ran[i]};
        must(tct_submit_after(runtime, NULL, &task, &previous, 1, is_chain ? &before : NULL), NULL);
        if (is_chain)
            must(tct_future_release(runtime, previous), NULL);
    }
    must(tct_future_release(runtime, before), NULL);
    must(tct_wait_for_completion(runtime, -1), NULL);
    return memchr(ran, 0, count) ? 0 : count;
}

static void graph_round(json_t *figures)
{
    start(MAX_GRAPH);
    for (int shape = 0; shape < 4; shape++) {
        size_t count = shape % 2 ? MAX_GRAPH : MAX_GRAPH / 10;
        char name[64];
        snprintf(name, sizeof name, "%s of %zu ns a task", shape < 2 ? "chain" : "fan-out", count);
        for (int side = 0; side < 2; side++) {
            size_t done = 0;
            int64_t began_ns = now_ns();
            for (; done < 3 * (size_t)MAX_GRAPH; done += count)
                if ((side ? tbb_graph : tactus_graph)(count, shape < 2) != count)
                    die("a task of the graph did not run");
            add_figure(figures, side ? "oneTBB" : "tactus", name, (double)(now_ns() - began_ns) / (double)done);
        }
    }
    finish();
}

const struct benchmark pool_bursts = {
    "pool-bursts",
    "bursts of 1,000 tasks, each with a future",
    false,
    bursts_round,
    (const struct target[]){{"oneTBB empty ns a task", "tactus empty ns a task", 2, true}, {0}},
};

const struct benchmark graph = {
    "graph",
    "building and running a graph of empty tasks",
    false,
    graph_round,
    (const struct target[]){
        {"oneTBB chain of 100000 ns a task", "tactus chain of 100000 ns a task", 2, true},
        {"oneTBB fan-out of 100000 ns a task", "tactus fan-out of 100000 ns a task", 2, true},
        {"tactus chain of 100000 ns a task", "tactus chain of 10000 ns a task", 1.5, false},
        {0},
    },
};
