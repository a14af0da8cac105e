/* What a tick with one empty task costs in user space at 1 kHz, caches cold from the sleep included. */
#include "bench.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SLOTS = 2000
};

static _Thread_local bool is_timed;
static int64_t woke_ns;
static double samples[SLOTS];
static size_t sample_count;

/* Stands in for the C library's, through which the loop sleeps, to time all that lies between two sleeps. */
long syscall(long number, ...) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    static long (*real_syscall)(long number, ...);
    if (!real_syscall) { /* first from a library's constructor, before there are threads */
        void *symbol = dlsym(RTLD_NEXT, "syscall");
        memcpy(&real_syscall, &symbol, sizeof symbol);
    }
    va_list values;
    va_start(values, number);
    long a[6];
    for (int i = 0; i < 6; i++)
        a[i] = va_arg(values, long);
    va_end(values);

    bool sleeps = is_timed && number == SYS_futex && (int)a[1] == FUTEX_WAIT_BITSET_PRIVATE;
    if (sleeps && woke_ns != 0 && sample_count < SLOTS)
        samples[sample_count++] = (double)(now_ns() - woke_ns);
    long result = real_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    if (sleeps)
        woke_ns = now_ns();
    return result;
}

static int time_this_thread(const struct tct_tick *tick, void *context)
{
    (void)tick, (void)context;
    is_timed = true;
    return 0;
}

static int sample_entry(const struct tct_tick *tick, void *context)
{
    (void)context;
    int64_t entered_ns = now_ns();
    samples[sample_count++] = (double)(entered_ns - tick->start_ns);
    return 0;
}

static void measure(json_t *figures, const char *side, int64_t spin_ns, tct_tick_fn *task)
{
    sample_count = 0;
    woke_ns = 0;
    run_loop(open_loop((struct tct_cycle_config){.period_ns = TCT_MS, .spin_ns = spin_ns}, task, NULL), TCT_MS, SLOTS);
    add_figure(figures, side, "p50 ns", quantile(samples, sample_count, 0.5));
    add_figure(figures, side, "p99 ns", quantile(samples, sample_count, 0.99));
}

static void one_round(json_t *figures)
{
    add_figure(figures, "clock read", "ns", clock_read_ns());
    measure(figures, "before the task", TCT_SPIN_AUTO, sample_entry);
    measure(figures, "wake to next sleep", TCT_SPIN_OFF, time_this_thread);
}

static void round_watched(json_t *figures)
{
    readers_start();
    one_round(figures);
    readers_stop();
}

static const struct target targets[] = {
    {"before the task p50 ns", NULL, 150, false},
    {"wake to next sleep p50 ns", NULL, 2000, false},
    {0},
};

const struct benchmark tick_cost = {"tick", "a tick's own cost, with one empty task", true, one_round, targets};
const struct benchmark tick_watched = {"watched-tick", "a tick's own cost, with ten readers", true, round_watched,
                                       targets};
