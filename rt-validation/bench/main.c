/* Runs the benchmarks, prints each figure and target, and keeps every round as JSON. */
#include "bench.h"

#include <getopt.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    MAX_ROUNDS = 99
};

static const struct benchmark *const benchmarks[] = {
    &release_1khz,
    &release_8khz,
    &tick_cost,
    &dispatch_cost,
    &low_latency_handoff,
    &pool_round_trip,
    &pool_bursts,
    &graph,
    &loop_beside_pool,
    &virtual_time,
    &latest_channel,
    &process_round_trip,
    &python_round_trip,
    &loop_with_peers,
    &watchdog_delay,
    &stop_gap,
    &miss_causes,
    &release_watched,
    &tick_watched,
    &black_box_write,
    &recording_rate,
    &hour_recorded,
#ifdef HAS_BRIDGE
    &bridge_round_trip,
#endif
    NULL,
};

static json_t *environment(void)
{
    char model[128] = "";
    FILE *file = fopen("/proc/cpuinfo", "re");
    for (char line[256]; file && fgets(line, sizeof line, file) && sscanf(line, "model name : %127[^\n]", model) != 1;)
        continue;
    if (file)
        fclose(file);
    struct utsname kernel;
    uname(&kernel);
    return json_pack("{ss ss ss ss si si sb sb ss}", "tactus", TCT_VERSION, "cpu", model, "kernel", kernel.release,
                     "kernel_build", kernel.version, "cpus", (int)sysconf(_SC_NPROCESSORS_ONLN), "loop_cpu",
                     host.last_cpu, "fifo", host.has_fifo, "cpu_latency_0us", host.has_cpu_latency, "compiler",
                     __VERSION__);
}

static double across_rounds(const json_t *figures, const char *name, double share)
{
    const json_t *rounds = json_object_get(figures, name);
    double values[MAX_ROUNDS];
    for (size_t i = 0; i < json_array_size(rounds); i++)
        values[i] = json_real_value(json_array_get(rounds, i));
    return quantile(values, json_array_size(rounds), share);
}

static json_t *judge(const struct target *target, const json_t *figures)
{
    double value = across_rounds(figures, target->figure, 0.5);
    if (target->baseline)
        value /= across_rounds(figures, target->baseline, 0.5);
    bool met = target->at_least ? value >= target->limit : value <= target->limit;
    printf("  %-6s %s%s%s = %.3g (target %s %g)\n", met ? "met" : "MISSED", target->figure,
           target->baseline ? " / " : "", target->baseline ? target->baseline : "", value,
           target->at_least ? ">=" : "<=", target->limit);
    return json_pack("{ss ss? so? sf sb}", "figure", target->figure, "baseline", target->baseline, "value",
                     json_real(value), "limit", target->limit, "met", met);
}

static json_t *run(const struct benchmark *benchmark, int rounds)
{
    printf("\n%s: %s\n", benchmark->name, benchmark->title);
    if (benchmark->needs_fifo && !host.has_fifo) {
        puts("  skipped: needs the right to SCHED_FIFO 90");
        return json_null();
    }
    if (benchmark == &recording_rate ||
        benchmark == &hour_recorded) /* each takes a minute or more, and gigabytes of disk */
        rounds = 1;
    json_t *figures = json_object();
    for (int round = 0; round < rounds; round++)
        benchmark->round(figures);

    printf("  %-44s %12s %12s %12s\n", "", "median", "least", "most");
    for (void *at = json_object_iter(figures); at; at = json_object_iter_next(figures, at)) {
        const char *name = json_object_iter_key(at);
        printf("  %-44s %12.1f %12.1f %12.1f\n", name, across_rounds(figures, name, 0.5),
               across_rounds(figures, name, 0.001), across_rounds(figures, name, 1));
    }
    json_t *targets = json_array();
    for (const struct target *target = benchmark->targets; target->figure; target++)
        json_array_append_new(targets, judge(target, figures));
    return json_pack("{so so}", "rounds", figures, "targets", targets);
}

static bool is_chosen(const char *name, int count, char **prefixes)
{
    for (int i = 0; i < count; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return count == 0;
}

int main(int argc, char **argv)
{
    long rounds = 5;
    const char *path = NULL;
    for (int option; (option = getopt(argc, argv, "r:o:")) != -1;) {
        rounds = option == 'r' ? strtol(optarg, NULL, 10) : rounds;
        path = option == 'o' ? optarg : path;
        if (option == '?' || rounds < 1 || rounds > MAX_ROUNDS)
            die("usage: tactus-bench [-r ROUNDS] [-o FILE.json] [NAME]...");
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    probe_host();

    json_t *results = json_object();
    for (const struct benchmark *const *benchmark = benchmarks; *benchmark; benchmark++)
        if (is_chosen((*benchmark)->name, argc - optind, argv + optind))
            json_object_set_new(results, (*benchmark)->name, run(*benchmark, (int)rounds));
    if (json_object_size(results) == 0)
        die("no benchmark's name starts with \"%s\"", argv[optind]);

    json_t *document = json_pack("{so so}", "environment", environment(), "benchmarks", results);
    if (path && json_dump_file(document, path, JSON_INDENT(1) | JSON_REAL_PRECISION(6)) != 0)
        die("cannot write %s", path);
    if (path)
        printf("\nEvery round is in %s\n", path);
    json_decref(document);
    return EXIT_SUCCESS;
}
