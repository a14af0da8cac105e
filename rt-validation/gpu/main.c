/* Usage: tactus-gpu-check [--quick]. Exits 0 if every result was right, 1 if not, and 77 without a GPU. */
#include "check.h"

#include <string.h>

enum {
    EXIT_SKIPPED = 77,
    ROUNDS = 5,
};

static const struct trial trials[] = {
    {"plain loop", .is_plain = true},
    {"plain loop, spinning", .is_plain = true, .spins = true},
    {"stage, no graph", .no_graph = true},
    {"stage, copy", .transfer = TCT_TRANSFER_COPY},
    {"stage, mapped", .transfer = TCT_TRANSFER_MAPPED},
    {"stage, GPU saturated", .is_saturated = true},
    {"GPU idle", .is_idle = true},
};

enum {
    TRIALS = sizeof trials / sizeof *trials
};

static void measure(size_t rounds, size_t slots)
{
    double p50_ns[TRIALS][ROUNDS];
    double p99_ns[TRIALS][ROUNDS];
    double loop_ns[TRIALS][ROUNDS];
    bool is_realtime = true;
    for (size_t round = 0; round < rounds; round++) {
        for (size_t i = 0; i < TRIALS; i++) {
            const struct outcome outcome = run_trial(&trials[i], slots);
            p50_ns[i][round] = outcome.p50_ns;
            p99_ns[i][round] = outcome.p99_ns;
            loop_ns[i][round] = outcome.loop_p99_ns;
            is_realtime &= outcome.is_realtime;
        }
    }
    printf("\nFrom input to readable output at 100 Hz, and the 1 kHz loop's release latency (%s SCHED_FIFO).\n"
           "Microseconds, medians of %zu rounds. The target is 2x below the plain loop.\n\n"
           "%-22s %9s %9s %7s %7s %9s\n",
           is_realtime ? "with" : "WITHOUT", rounds, "", "p50", "p99", "p50 x", "p99 x", "loop p99");
    for (size_t i = 0; i < TRIALS; i++) {
        const double p50 = quantile(p50_ns[i], rounds, 0.5);
        const double p99 = quantile(p99_ns[i], rounds, 0.5);
        if (trials[i].is_idle)
            printf("%-58s", trials[i].name);
        else
            printf("%-22s %9.1f %9.1f %7.2f %7.2f", trials[i].name, p50 / 1e3, p99 / 1e3,
                   quantile(p50_ns[0], rounds, 0.5) / p50, quantile(p99_ns[0], rounds, 0.5) / p99);
        printf(" %9.2f\n", quantile(loop_ns[i], rounds, 0.5) / 1e3);
    }
}

int main(int argc, char **argv)
{
    const bool is_quick = argc == 2 && strcmp(argv[1], "--quick") == 0;
    if (argc > 1 && !is_quick)
        die("the one option is --quick");
    probe_host();
    if (!probe_device())
        return EXIT_SKIPPED;
    probe_driver_threads();
    probe_memory_locking();
    use_all_cpus(true);
    check_mishaps();
    check_tasks(is_quick ? 100 : 1000);
    measure(is_quick ? 1 : ROUNDS, is_quick ? 300 : 5000);
    puts("\nAll results agree with the CPU twin.");
    return 0;
}
