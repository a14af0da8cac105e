/* An existing sleep loop, ported to tct_cycle_wait. The loop was:
 *
 *     clock_gettime(CLOCK_MONOTONIC, &next);
 *     while (joint.time < 1) {
 *         step(&joint, 0.001);
 *         add_ns(&next, 1000000);
 *         clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
 *     }
 *
 * Its body stays where it was, on the main thread. It gains a priority and a CPU, a precise release, the true `dt`
 * after a lost slot, a watchdog, a clean stop on Ctrl-C, and counters. It exits 1 after a fault. */
#include <inttypes.h>
#include <tactus/tactus.h>

struct joint {
    double time, position, velocity;
};

static void step(struct joint *joint, double dt)
{
    double torque = 400 * (1 - joint->position) - 40 * joint->velocity;
    joint->velocity += torque * dt;
    joint->position += joint->velocity * dt;
    joint->time += dt;
}

int main(void)
{
    /* The same as a file with these keys, opened with tct_open. */
    const struct tct_cycle_config cycle = {.name = "servo", .period_ns = TCT_MS, .thread = TCT_THREAD_CALLER};
    const struct tct_table table = {.realtime = TCT_REALTIME_BEST_EFFORT, .cycles = &cycle, .cycle_count = 1};

    struct tct_runtime *runtime;
    struct tct_cycle *servo = NULL;
    struct tct_error error;
    if (tct_open_table(&table, TCT_TIME_REAL, &runtime, &error) || tct_handle_signals(runtime, &error) ||
        tct_cycle_attach(runtime, "servo", &servo, &error) || tct_start(runtime, &error)) {
        fprintf(stderr, "%s\n", error.message);
        tct_close(runtime);
        return 1;
    }

    struct joint joint = {0};
    struct tct_tick tick = {0};
    while (joint.time < 1 && tct_cycle_wait(servo, &tick) == TCT_OK) {
        /* Tactus cannot keep the caller's own code from running in the safe state, so the loop has to look. After a
         * long gap the tick is faulted, and its `dt_ns` is the whole gap. A robot would damp its joints here. */
        if (tick.faulted)
            break;
        step(&joint, (double)tick.dt_ns * 1e-9);
    }
    tct_cycle_detach(servo);
    tct_stop(runtime, NULL);

    struct tct_cycle_stats stats;
    tct_cycle_stats_read(runtime, "servo", &stats);
    printf("position %.3f after %" PRIu64 " ticks; %" PRIu64 " skipped, %" PRIu64 " overruns, p99 latency %s\n",
           joint.position, stats.ticks, stats.skipped, stats.overruns, tct_duration_format(stats.latency_ns.p99).text);
    for (struct tct_event event; tct_event_next(runtime, &event) == TCT_OK;)
        printf("%s: %s\n", tct_event_kind_name(event.kind), event.message);
    return tct_close(runtime) != TCT_OK || tick.faulted;
}
