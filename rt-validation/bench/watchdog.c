/* From a watchdog's expiry to the fault handler, with a task that spins at its real-time priority until then. */
#include "bench.h"

#include <stdatomic.h>
#include <unistd.h>

enum {
    TRIALS = 300,
    WATCHDOG_NS = 2 * TCT_MS,
};

static _Atomic int64_t expiry_ns, handled_ns;
static atomic_bool hangs, was_the_task;

static int hang_if_told(const struct tct_tick *tick, void *context)
{
    (void)context;
    if (!atomic_load(&hangs) || tick->skipped > 0) /* then the watchdog counts from an earlier slot */
        return 0;
    atomic_store(&expiry_ns, tick->release_ns + WATCHDOG_NS);
    while (atomic_load(&hangs))
        continue;
    return 0;
}

static void handle(const struct tct_fault_info *fault, void *context)
{
    (void)context;
    int64_t entered_ns = now_ns();
    atomic_store(&was_the_task, fault->reason == TCT_FAULT_WATCHDOG && *fault->task);
    atomic_store(&handled_ns, entered_ns);
    atomic_store(&hangs, false);
}

static void measure(json_t *figures, const char *side)
{
    struct tct_runtime *runtime =
        open_loop((struct tct_cycle_config){.period_ns = TCT_MS, .watchdog_ns = WATCHDOG_NS}, hang_if_told, NULL);
    struct tct_error error;
    must(tct_fault_handler(runtime, handle, NULL, &error), &error);
    must(tct_start(runtime, &error), &error);

    double samples[TRIALS];
    for (size_t count = 0; count < TRIALS;) {
        atomic_store(&expiry_ns, 0);
        atomic_store(&hangs, true);
        while (tct_fault_read(runtime, NULL) != TCT_OK || tct_rearm(runtime, NULL) != TCT_OK)
            usleep(3000);
        atomic_store(&hangs, false);
        /* Otherwise the host held the loop up for so long that the watchdog expired before the trial began. */
        if (atomic_load(&was_the_task) && atomic_load(&expiry_ns) != 0)
            samples[count++] = (double)(atomic_load(&handled_ns) - atomic_load(&expiry_ns)) / 1e3;
        usleep(2000);
    }
    tct_close(runtime);
    add_figure(figures, side, "p50 us", quantile(samples, TRIALS, 0.5));
    add_figure(figures, side, "p99 us", quantile(samples, TRIALS, 0.99));
    add_figure(figures, side, "max us", quantile(samples, TRIALS, 1));
}

static void one_round(json_t *figures)
{
    measure(figures, "to the handler");
}

const struct benchmark watchdog_delay = {
    "watchdog",
    "from a watchdog's expiry to the fault handler",
    true,
    one_round,
    (const struct target[]){{"to the handler p99 us", NULL, 200, false}, {0}},
};
